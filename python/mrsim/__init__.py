"""A discrete-event simulator of a MapReduce cluster.

>>> import mrsim
>>> result = mrsim.run("mm1", set={"workload.arrivals.rate": 0.5})
>>> round(result.metrics["response_time"].mean, 1)
2.0
"""

from ._chain import Chain, chain
from ._control import Action, Activity, Controller, Observation, Setup
from ._decisions import Comparison, Exported, Identified, Sizing, compare, export, identify, size
from ._errors import Error, InputError, ResultWarning, RunError
from ._histories import Application, Imported, Replay, RunSummary, import_, replay
from ._live import Live
from ._native import VERSION as _VERSION
from ._results import (
    Check,
    Estimate,
    Judgement,
    Point,
    Prediction,
    Result,
    Run,
    Solved,
    Sweep,
    Tuning,
    Validation,
)
from ._studies import examples, run, solve, sweep, tune, validate

__version__: str = _VERSION

__all__ = [
    "Action",
    "Activity",
    "Application",
    "Chain",
    "Check",
    "Comparison",
    "Controller",
    "Error",
    "Estimate",
    "Exported",
    "Identified",
    "Imported",
    "InputError",
    "Judgement",
    "Live",
    "Observation",
    "Point",
    "Prediction",
    "Replay",
    "Result",
    "ResultWarning",
    "Run",
    "RunError",
    "RunSummary",
    "Setup",
    "Sizing",
    "Solved",
    "Sweep",
    "Tuning",
    "Validation",
    "chain",
    "compare",
    "examples",
    "export",
    "identify",
    "import_",
    "replay",
    "run",
    "size",
    "solve",
    "sweep",
    "tune",
    "validate",
]
