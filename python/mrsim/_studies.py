"""The commands as functions."""

from __future__ import annotations

import csv
import datetime
import math
import numbers
import os
import tempfile
from collections.abc import Iterable, Mapping
from concurrent.futures import Executor
from pathlib import Path
from typing import TYPE_CHECKING, Literal, overload

from . import _executor, _native, _requests
from ._control import Controller
from ._errors import InputError
from ._requests import (
    BUDGET,
    METRIC,
    Ranges,
    Recording,
    RunArguments,
    SolveArguments,
    TuneArguments,
    Variation,
    several,
)
from ._results import Run, Solved, Sweep, Tuning, Validation, warned
from ._scenario import FilePath, Settings, Source, word

if TYPE_CHECKING:
    import pandas

_TOLERANCE = 0.02


def examples() -> dict[str, str]:
    """Each built-in scenario's name and text."""
    return dict(_native.examples())


def run(
    scenario: FilePath,
    *,
    set: Settings | None = None,
    seed: int | None = None,
    replications: int | None = None,
    controller: Controller | None = None,
    precision: float | str | None = None,
    precision_of: str = METRIC,
    rare: str | None = None,
    max_replications: int = BUDGET,
    jobs_csv: FilePath | None = None,
    series_csv: FilePath | None = None,
    series_step: float | str | datetime.timedelta | None = None,
    states_csv: FilePath | None = None,
    threads: int | None = None,
    plots: bool = True,
) -> Run:
    """Simulates a scenario.

    Args:
        scenario: A path, RON text, or the name of a built-in scenario.
        set: Changes to it, as in `{"cluster.nodes": 8, "sensors.window": "5min"}`.
        seed: The root of the random streams, in place of the scenario's.
        replications: Their number, in place of the scenario's.
        controller: An object that takes the place of the scenario's law.
        precision: Add replications until the interval's half-width is this share of the estimate.
        precision_of: The metric that `precision` is about.
        rare: Estimate this availability, "data_loss" or "job_failures" by splitting, to `precision` or else to 10%.
        max_replications: The budget of `precision`. Under `rare`, each stands for 500,000 events.
        jobs_csv: Write a row for each job here.
        series_csv: Write load, queue, nodes, utilisation and response over time here.
        series_step: The time between the rows of that series.
        states_csv: Write the share of time in each state of (jobs, jobs reducing, nodes up) here.
        threads: All cores by default. The results do not depend on it.
        plots: False saves the time and the memory that they take.
    """
    simulation = RunArguments.of(threads, precision, precision_of, max_replications, plots, rare)
    recording = Recording(jobs_csv, series_csv, None if series_step is None else word(series_step), states_csv)
    return warned(Run(_native.run(Source.of(scenario, set, seed, controller, replications), simulation, recording)))


def solve(
    scenario: FilePath,
    *,
    set: Settings | None = None,
    sensitivities: bool = False,
    over: float | str | datetime.timedelta | None = None,
    steps: int = 20,
    start_jobs: int = 0,
    start_down: int = 0,
    min_nodes: int = 1,
    export: FilePath | Iterable[FilePath] = (),
    states_csv: FilePath | None = None,
    plots: bool = True,
) -> Solved:
    """Solves the analytical models that fit a scenario.

    Args:
        sensitivities: Whether to find the elasticity of each metric to each rate.
        over: How long to follow availability and jobs from the start, in so many `steps`.
        start_jobs: Jobs that are submitted at time 0.
        start_down: Nodes that fail at time 0.
        min_nodes: There is an outage while fewer nodes than this are up.
        export: Files for the generated chain, in the formats of their extensions: .drn, .prism, .tra or .mtx.
        states_csv: A file for its states and their stationary probabilities.

    The other arguments are those of `run`.
    """
    given = {"steps": steps, "start_jobs": start_jobs, "start_down": start_down, "min_nodes": min_nodes}
    arguments = SolveArguments(
        sensitivities=bool(sensitivities),
        over=None if over is None else word(over),
        counts=[_requests.count(name, count, 0, 2**32 - 1) for name, count in given.items()],
        exports=[Path(path) for path in several(export)],
        states_csv=None if states_csv is None else Path(states_csv),
    )
    return warned(Solved(_native.solve(Source.of(scenario, set, None), arguments, bool(plots))))


@overload
def validate(
    scenario: FilePath,
    *,
    predictions: Settings | None = None,
    tolerance: float | str = ...,
    set: Settings | None = ...,
    seed: int | None = ...,
    precision: float | str | None = ...,
    precision_of: str = ...,
    rare: str | None = ...,
    max_replications: int = ...,
    threads: int | None = ...,
    plots: bool = ...,
) -> Validation: ...


@overload
def validate(
    scenario: FilePath,
    *,
    predictions: FilePath | Iterable[Settings] | pandas.DataFrame,
    tolerance: float | str = ...,
    set: Settings | None = ...,
    seed: int | None = ...,
    precision: float | str | None = ...,
    precision_of: str = ...,
    rare: str | None = ...,
    max_replications: int = ...,
    threads: int | None = ...,
    plots: bool = ...,
) -> Sweep: ...


def validate(
    scenario: FilePath,
    *,
    predictions: Settings | FilePath | Iterable[Settings] | pandas.DataFrame | None = None,
    tolerance: float | str = _TOLERANCE,
    set: Settings | None = None,
    seed: int | None = None,
    precision: float | str | None = None,
    precision_of: str = METRIC,
    rare: str | None = None,
    max_replications: int = BUDGET,
    threads: int | None = None,
    plots: bool = True,
) -> Validation | Sweep:
    """Simulates a scenario, and judges each model's predictions by it.

    Args:
        predictions: One's own model, as in `{"response_time": 2.0}`. For several points, give a list of such dicts, a
            DataFrame or a CSV file, with a column for each path that varies; the result is then a `Sweep`. The
            model is called "own", or after the file, unless there is a `model` column.
        tolerance: The relative error within which a prediction agrees.

    The other arguments are those of `run`.
    """
    source, share = Source.of(scenario, set, seed), word(tolerance)
    simulation = RunArguments.of(threads, precision, precision_of, max_replications, plots, rare)
    if predictions is None:
        return warned(Validation(_native.validate(source, simulation, share, None, False)))
    if isinstance(predictions, str | os.PathLike):
        return warned(Sweep(_native.validate(source, simulation, share, Path(predictions), True)))
    if isinstance(predictions, Mapping):
        return warned(Validation(_validate_rows(source, simulation, share, [predictions], False)))
    return warned(Sweep(_validate_rows(source, simulation, share, _requests.rows(predictions), True)))


def _validate_rows(
    source: Source, simulation: RunArguments, tolerance: str, rows: list[Settings], is_table: bool
) -> _native.Outcome:
    """Through a file, so that one reader checks all predictions."""

    def cell(value: object) -> str:
        return "" if value is None or (isinstance(value, numbers.Real) and math.isnan(value)) else word(value)

    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "own")
        with path.open("w", encoding="utf-8", newline="") as file:
            writer = csv.DictWriter(file, list(dict.fromkeys(key for row in rows for key in row)))
            writer.writeheader()
            writer.writerows({key: cell(value) for key, value in row.items()} for row in rows)
        try:
            return _native.validate(source, simulation, tolerance, path, is_table)
        except InputError as error:
            raise InputError(str(error).replace(str(path), "predictions")) from None


def sweep(
    scenario: FilePath,
    vary: Variation | pandas.DataFrame,
    *,
    mode: Literal["simulate", "solve", "both"] = "simulate",
    metrics: str | Iterable[str] = METRIC,
    tolerance: float | str = _TOLERANCE,
    executor: Executor | None = None,
    checkpoint: FilePath | None = None,
    set: Settings | None = None,
    seed: int | None = None,
    controller: Controller | None = None,
    precision: float | str | None = None,
    precision_of: str = METRIC,
    rare: str | None = None,
    max_replications: int = BUDGET,
    threads: int | None = None,
    plots: bool = True,
) -> Sweep:
    """Simulates or solves a scenario at many settings.

    Args:
        vary: A grid, as in `{"cluster.nodes": [2, 4], "workload.arrivals.rate": "0.1..0.9:0.2"}`. Or the points
            themselves, as a list of dicts or a DataFrame.
        mode: What to do at each point.
        metrics: Those to print and to plot. The result has them all.
        tolerance: The relative error within which a prediction agrees.
        executor: Does the points, as Dask's `client.get_executor()` can. `threads` is then for each task, and 1 by
            default.
        checkpoint: Keep finished points in this file, and resume from it.

    The other arguments are those of `run`. A point that fails has its reason in `error`, and gives a warning.
    """
    source = Source.of(scenario, set, seed, controller)
    simulation = RunArguments.of(threads, precision, precision_of, max_replications, plots, rare)
    arguments = _requests.sweep_arguments(vary, mode, metrics, tolerance, checkpoint)
    if executor is None:
        return warned(Sweep(_native.sweep(source, simulation, arguments)))
    return warned(Sweep(_executor.spread(executor, source, simulation, arguments)))


def tune(
    scenario: FilePath | Iterable[FilePath],
    vary: Ranges = (),
    *,
    targets: str | Iterable[str] = (),
    cost: str | None = None,
    hold_out: FilePath | Iterable[FilePath] = (),
    budget: int | None = None,
    replications: int | None = None,
    final_replications: int | None = None,
    out: FilePath | Iterable[FilePath] | None = None,
    export: FilePath | None = None,
    checkpoint: FilePath | None = None,
    set: Settings | None = None,
    seed: int | None = None,
    controller: Controller | None = None,
    threads: int | None = None,
) -> Tuning:
    """Finds the settings of a control law that cost least and meet some targets.

    Args:
        scenario: One or several, all with the same law.
        vary: The fields to search, as in `{"sensors.window": ("1min", "30min")}`. A range of None, or a list of paths,
            means their usual ranges. By default, the law's usual fields.
        targets: What must hold, as in "slo_violation_time<=5min". By default the scenario's `slo.budget`, or if it gives
            none, no longer over the SLO than at the start.
        cost: The metric to minimise. By default "cost" if the nodes have a price, or else "node_hours".
        hold_out: Scenarios in which the winner is judged too, and which the search never sees.
        budget: The most candidates to try. This and the next two default to the command's.
        replications: Of each candidate in each scenario.
        final_replications: Of each finalist, and then of the winner on fresh seeds.
        out: Write the tuned scenarios here, if the winner is feasible.
        export: Likewise, the tuned law as its own system's policy file.
        checkpoint: Keep results in this file, and resume from it.
        controller: Tune this in place of the scenario's law. `control.parameters.NAME` sets its attribute `NAME`.

    The other arguments are those of `run`.
    """
    arguments = TuneArguments(
        threads=_requests.thread_count(threads),
        fields=_requests.fields(vary),
        cost=cost,
        targets=_requests.names(targets),
        budget=_requests.count_if_given("budget", budget),
        replications=_requests.count_if_given("replications", replications),
        final_replications=_requests.count_if_given("final_replications", final_replications),
        out=several(out),
        export=export,
        checkpoint=checkpoint,
    )
    seen, unseen = ([Source.of(one, set, seed, controller) for one in several(group)] for group in (scenario, hold_out))
    return warned(Tuning(_native.tune(seen, unseen, arguments)))
