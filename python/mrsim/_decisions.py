"""The commands that choose a size or a law, design one, and hand it over.

Users' pickles name this module and its results, so they stay here.
"""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Literal

from . import _native, _requests, _tables
from ._control import Controller, Law
from ._requests import BUDGET, METRIC, Grid, RunArguments, Variation
from ._results import Estimate, Point, Result, _estimates, _point, warned
from ._scenario import FilePath, Settings, Source, word
from ._tables import Json

if TYPE_CHECKING:
    import pandas


class Comparison(Result):
    """The result of `compare`. Each scenario goes by its label in the table."""

    seed: int
    runs: dict[str, Point]
    """The baseline first."""
    differences: dict[str, dict[str, Estimate]]
    """Each later scenario minus the baseline, paired by replication."""
    ranking: list[str]
    """From best to worst. Empty unless all have an SLO."""
    recommended: str | None
    """The cheapest that keeps to the SLO's budget, if they are rivals and one does."""

    def _read(self, data: Json) -> None:
        super()._read(data)
        self.seed, self.recommended = data["seed"], data["recommended"]
        self.runs = {run["name"]: _point({"set": {}, "error": None, "models": []} | run) for run in data["runs"]}
        self.differences = {one["name"]: _estimates(one["metrics"]) for one in data["differences"]}
        self.ranking = [standing["name"] for standing in data.get("ranking", [])]

    def to_pandas(self) -> pandas.DataFrame:
        """A row for each scenario and metric, and then for each difference, which names its `baseline`."""
        data = self.to_dict()
        rows = (
            {"scenario": one["name"], "baseline": one.get("baseline")} | row
            for one in [*data["runs"], *data["differences"]]
            for row in _tables.figures(one)
        )
        return _tables.tidy(rows, ["scenario", "baseline", *_tables.RUN])


def compare(
    scenarios: FilePath | Iterable[FilePath],
    vary: Variation | pandas.DataFrame | None = None,
    *,
    controller: Controller | Mapping[str, Controller] | None = None,
    set: Settings | None = None,
    seed: int | None = None,
    replications: int | None = None,
    precision: float | str | None = None,
    precision_of: str = METRIC,
    max_replications: int = BUDGET,
    threads: int | None = None,
    plots: bool = True,
) -> Comparison:
    """Simulates scenarios on the same random numbers, and gives their differences from the first.

    Args:
        scenarios: One or several. Each is compared at every point of `vary`.
        vary: A grid or its points, as for `sweep`.
        controller: A further rival on the first scenario, or several by their names.

    The other arguments are those of `run`.
    """
    given = _requests.some("scenarios", scenarios)
    sources = [Source.of(one, set, seed, replications=replications) for one in given]
    # Texts have no file names to be told apart by.
    sources = [one if one.text is None else replace(one, name=f"scenario {at}") for at, one in enumerate(sources, 1)]
    if isinstance(controller, Mapping):
        laws = [Law(one, name) for name, one in controller.items()]
    else:
        laws = [] if controller is None else [Law(controller)]
    simulation = RunArguments.of(threads, precision, precision_of, max_replications, plots, None)
    grid = Grid([], []) if vary is None else _requests.grid(vary)
    return warned(Comparison(_native.compare(sources, grid, laws, simulation)))


@dataclass(frozen=True)
class SizeArguments:
    threads: int
    targets: list[str]
    find: str
    max: int | None
    max_replications: int | None


class Sizing(Result):
    """The result of `size`."""

    size: int | None
    """The fewest that are shown to meet every target, if any do."""
    conclusion: str
    scenario: str

    def _read(self, data: Json) -> None:
        super()._read(data)
        self.size, self.conclusion, self.scenario = data["size"], data["conclusion"], data["scenario"]

    def to_pandas(self) -> pandas.DataFrame:
        """A row for each size that was tried and each target. `met` is None where that is undecided."""
        rows = (
            {"size": trial["size"]} | finding | _tables.estimate(finding["value"])
            for trial in self.to_dict()["trials"]
            for finding in trial["targets"]
        )
        return _tables.tidy(rows, ["size", "target", "value", "low", "high", "doubtful", "source", "met"])


def size(
    scenario: FilePath,
    targets: str | Iterable[str],
    *,
    find: Literal["nodes", "crews", "spares"] = "nodes",
    max: int | None = None,
    max_replications: int | None = None,
    set: Settings | None = None,
    seed: int | None = None,
    replications: int | None = None,
    threads: int | None = None,
    plots: bool = True,
) -> Sizing:
    """Finds the fewest nodes, repair crews or spares that meet some targets.

    Args:
        targets: What must hold, as in "response_time_p95<=2".
        find: What to find the fewest of.
        max: The largest size to try. This and the next default to the command's.
        max_replications: The most to spend on a size whose interval straddles a target.

    The other arguments are those of `run`.
    """
    arguments = SizeArguments(
        threads=_requests.thread_count(threads),
        targets=_requests.names(_requests.some("targets", targets)),
        find=find,
        max=_requests.count_if_given("max", max, _native.MAX_NODES),
        max_replications=_requests.count_if_given("max_replications", max_replications),
    )
    return warned(
        Sizing(_native.size(Source.of(scenario, set, seed, replications=replications), arguments, bool(plots)))
    )


@dataclass(frozen=True)
class IdentifyArguments:
    threads: int
    order: int
    phase_margin: int
    noise: str
    adopt: bool
    out: FilePath | None


class Identified(Result):
    """The result of `identify`."""

    model: Json
    """The `period`, the `operating_point`, and the `delay`, `numerator` and `denominator` of each input."""
    pi: Json | None
    """The gains `kp` and `ki` of a PI law for it, with its poles and margins, if one could be designed."""

    def _read(self, data: Json) -> None:
        super()._read(data)
        self.model, self.pi = data["model"], data["pi"]

    def to_pandas(self) -> pandas.DataFrame:
        """A row for each order of model, with its fit in percent to the training data and to the held-out data."""
        return _tables.frame(self.to_dict()["fits"], ["order", "training", "held_out", "held_out_error"])


def identify(
    sources: FilePath | Iterable[FilePath],
    *,
    out: FilePath | None = None,
    order: int = 1,
    phase_margin: int = 60,
    noise: float | str = 0.05,
    adopt: bool = False,
    set: Settings | None = None,
    seed: int | None = None,
    replications: int | None = None,
    threads: int | None = None,
    plots: bool = True,
) -> Identified:
    """Fits a linear model to step responses or to measurements, and designs a PI law on it.

    Args:
        sources: A scenario; or .csv, .tsv or .txt tables of time, nodes, clients and response_time.
        out: Write the model here, for a law to name.
        order: Poles for each input in the model that is kept.
        phase_margin: The degrees that the PI gains are designed for.
        noise: The deviation of the readings that the suggested window allows, as a share of their mean.
        adopt: Experiment at the suggested size and window, in place of the scenario's own.

    The other arguments are those of `run`.
    """
    arguments = IdentifyArguments(
        threads=_requests.thread_count(threads),
        order=_requests.count("order", order, 1, 4),
        phase_margin=_requests.count("phase_margin", phase_margin, 1, 89),
        noise=word(noise),
        adopt=bool(adopt),
        out=out,
    )
    given = [Source.of(one, set, seed, replications=replications) for one in _requests.some("sources", sources)]
    return warned(Identified(_native.identify(given, arguments, bool(plots))))


class Exported(Result):
    """The result of `export`. It has no plots."""

    text: str
    """The policy file."""

    def _read(self, data: Json) -> None:
        super()._read(data)
        self.text = data["yaml"]


def export(scenario: FilePath, *, out: FilePath | None = None, set: Settings | None = None) -> Exported:
    """Writes a scenario's `Hpa`, `Keda`, `Dataproc` or `DynamicAllocation` as that system's own policy file.

    Args:
        out: Write the policy here too.

    The other arguments are those of `run`.
    """
    return warned(Exported(_native.export(Source.of(scenario, set, None), out)))
