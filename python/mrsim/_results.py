"""What the studies return: typed views of the command line's JSON. A number that is undefined is NaN.

Users' pickles name this module and its classes, so they stay here. A new field of a dataclass needs a default.
"""

from __future__ import annotations

import json
import math
import warnings
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any, Literal, NamedTuple, TypeVar

from . import _notebook, _tables
from ._errors import InputError, ResultWarning
from ._tables import Json

if TYPE_CHECKING:
    import pandas

    from ._native import Outcome, Page

_Key = TypeVar("_Key")


class Estimate(NamedTuple):
    """A simulated figure and its 95% confidence interval."""

    mean: float
    low: float
    high: float


@dataclass(frozen=True, kw_only=True)
class Check:
    """One predicted value beside the simulation's. An availability's error is that of its distance from 1."""

    verdict: Literal["agrees", "differs", "inconclusive"]
    predicted: float
    error: Estimate
    """Predicted over simulated, minus 1."""
    jobs_needed: float
    """If inconclusive, about how many jobs in all would decide it."""


@dataclass(frozen=True, kw_only=True)
class Prediction:
    """One model's values, and how they fared if there was a simulation."""

    exact: bool
    broken_assumptions: list[str]
    metrics: dict[str, float]
    unavailability: dict[str, float]
    """One minus each availability, with all its digits."""
    checks: dict[str, Check]


@dataclass(frozen=True, kw_only=True)
class Point:
    """One point of a sweep. What its mode leaves out is empty."""

    set: dict[str, float | str]
    error: str | None
    """Why it has no results, if it has none."""
    replications: int
    jobs: dict[str, int]
    metrics: dict[str, Estimate]
    classes: dict[str, dict[str, Estimate]]
    """Empty unless there are several."""
    models: dict[str, Prediction]
    warnings: list[str]
    doubtful: frozenset[str] = frozenset()
    """The metrics of which the run supports only a bound. The open end of each is NaN."""
    unavailability: dict[str, Estimate] = field(default_factory=dict)
    """What splitting estimated. An availability is given as its distance from 1."""
    estimators: dict[str, str] = field(default_factory=dict)
    """For the metrics that were not estimated plainly, "controlled", "stratified" or "splitting"."""
    divergent: dict[str, str] = field(default_factory=dict)
    """The metrics that have no finite value, each "infinite" or "no_steady_state". Their estimates are NaN."""


@dataclass(frozen=True, kw_only=True)
class Judgement:
    """A tuning's winner beside its starting point, in one scenario and on fresh seeds."""

    name: str
    held_out: bool
    feasible: bool
    start: dict[str, Estimate]
    tuned: dict[str, Estimate]
    difference: dict[str, Estimate]
    """Tuned minus start, paired by replication."""
    error: str | None
    doubtful: frozenset[str] = frozenset()
    """The metrics of `tuned` whose intervals may not hold the truth."""


def _number(value: float | None) -> float:
    return math.nan if value is None else value


def _estimates(metrics: dict[_Key, Any]) -> dict[_Key, Estimate]:
    return {
        name: Estimate(*(_number((one or {}).get(key)) for key in Estimate._fields)) for name, one in metrics.items()
    }


def _doubtful(metrics: Json) -> frozenset[str]:
    return frozenset(name for name, one in metrics.items() if one and one.get("doubtful"))


def _classes(data: Json) -> dict[str, dict[str, Estimate]]:
    return {one["name"]: _estimates(one["metrics"]) for one in data["classes"]}


def _check(data: Json) -> Check:
    return Check(
        verdict=data["verdict"],
        predicted=_number(data["predicted"]),
        error=Estimate(*(_number(data[key]) for key in ("error", "error_low", "error_high"))),
        jobs_needed=_number(data["jobs_needed"]),
    )


def _models(data: Json) -> dict[str, Prediction]:
    models: dict[str, Prediction] = {}
    for model in data["models"]:
        prediction = Prediction(
            exact=model["exact"],
            broken_assumptions=model["broken_assumptions"],
            metrics={name: _number(value) for name, value in model["metrics"].items()},
            unavailability=model["unavailability"],
            checks={check["metric"]: _check(check) for check in model.get("checks", [])},
        )
        # One's own model comes first, and keeps its name.
        models.setdefault(model["model"], prediction)
    return models


def _point(data: Json) -> Point:
    return Point(
        set=data["set"],
        error=data["error"],
        replications=data["replications"],
        jobs=data["jobs"] or {},
        metrics=_estimates(data["metrics"]),
        classes=_classes(data),
        models=_models(data),
        warnings=data["warnings"],
        doubtful=_doubtful(data["metrics"]),
        divergent=data.get("divergent", {}),
        unavailability=_estimates(data.get("unavailability", {})),
        estimators=data.get("estimators", {}),
    )


def _judgement(data: Json) -> Judgement:
    return Judgement(
        name=data["name"],
        held_out=data["held_out"],
        feasible=data["feasible"],
        start=_estimates(data["start"]),
        tuned=_estimates(data["tuned"]),
        difference=_estimates(data["difference"]),
        doubtful=_doubtful(data["tuned"]),
        error=data["error"],
    )


class Result:
    """What any study returns. It prints as the command's table, and shows its plots in a notebook."""

    name: str
    """That of its scenario, or empty if it has no one scenario."""
    warnings: list[str]

    def __init__(self, outcome: Outcome) -> None:
        self._outcome = outcome
        self._read(self.to_dict())

    def _read(self, data: Json) -> None:
        self.name, self.warnings = data.get("name", ""), data["warnings"]

    def to_dict(self) -> dict[str, Any]:
        """Everything, as the command prints it with `--json`."""
        data: Json = json.loads(self._outcome["json"])
        return data

    def to_html(self) -> str:
        """The page that the command writes with `--report`. Save it as UTF-8."""
        return self._page()["html"]

    def figures(self) -> dict[str, str]:
        """Each plot's name and SVG."""
        return {name: svg for name, _, svg in self._page()["figures"]}

    def _page(self) -> Page:
        if self._outcome["page"] is None:
            raise InputError("this result has no plots, since it is an export or was made with plots=False")
        return self._outcome["page"]

    def __reduce__(self) -> tuple[type[Result], tuple[Outcome]]:
        # The JSON has a format, and a later release reads its own attributes from it.
        return type(self), (self._outcome,)

    def __eq__(self, other: object) -> bool:
        return self._outcome["json"] == other._outcome["json"] if isinstance(other, Result) else NotImplemented

    def __repr__(self) -> str:
        return self._outcome["table"]

    def _repr_html_(self) -> str:
        return _notebook.fragment(self._outcome["page"], self._outcome["table"], self.warnings)


_Result = TypeVar("_Result", bound=Result)


def warned(result: _Result) -> _Result:
    """Gives its warnings to the caller of the study."""
    for warning in result.warnings:
        warnings.warn(warning, ResultWarning, stacklevel=3)
    return result


class Run(Result):
    """The result of `run`."""

    seed: int
    replications: int
    jobs: dict[str, int]
    """`arrived`, and of those `completed`, `rejected`, `failed` and `unfinished`, warm-up included."""
    metrics: dict[str, Estimate]
    classes: dict[str, dict[str, Estimate]]
    """The metrics about jobs, for each class."""
    doubtful: frozenset[str]
    """The metrics of which the run supports only a bound. The open end of each is NaN."""
    doubtful_by_class: dict[str, frozenset[str]]
    divergent: dict[str, str]
    """The metrics that have no finite value, each "infinite" or "no_steady_state". Their estimates are NaN."""
    unavailability: dict[str, Estimate]
    """What splitting estimated. An availability is given as its distance from 1."""
    estimators: dict[str, str]
    """For the metrics that were not estimated plainly, "controlled", "stratified" or "splitting"."""
    tail: dict[float, Estimate]
    """The response time at each percentile of the report's figure. The open end of a bound is NaN."""
    scenario: str
    """The text that was run, with all settings written in."""

    def _read(self, data: Json) -> None:
        super()._read(data)
        self.seed, self.replications, self.scenario = data["seed"], data["replications"], data["scenario"]
        self.jobs, self.metrics, self.classes = data["jobs"], _estimates(data["metrics"]), _classes(data)
        self.unavailability, self.estimators = _estimates(data.get("unavailability", {})), data.get("estimators", {})
        self.doubtful, self.divergent = _doubtful(data["metrics"]), data.get("divergent", {})
        self.doubtful_by_class = {one["name"]: _doubtful(one["metrics"]) for one in data["classes"]}
        self.tail = _estimates({point["percentile"]: point for point in data.get("tail", [])})

    def to_pandas(self) -> pandas.DataFrame:
        """A row for each metric, and then for each class's if there are several."""
        return _tables.tidy(_tables.figures(self.to_dict()), _tables.RUN)


class Validation(Run):
    """The result of `validate` at one point."""

    models: dict[str, Prediction]
    """One's own, then the built-in ones."""

    def _read(self, data: Json) -> None:
        super()._read(data)
        self.models = _models(data)

    def to_pandas(self) -> pandas.DataFrame:
        """A row for each source and metric."""
        return _tables.tidy(_tables.figures(self.to_dict()), _tables.JUDGED)


class Solved(Result):
    """The result of `solve`."""

    models: dict[str, Prediction]
    """The models that fit, exact ones first."""
    scenario: str

    def _read(self, data: Json) -> None:
        super()._read(data)
        self.models, self.scenario = _models(data), data["scenario"]

    @property
    def sensitivities(self) -> dict[str, dict[str, float]]:
        """By rate and metric, the elasticities, if they were asked for. An availability's is that of its complement."""
        return {one["rate"]: one["elasticities"] for one in self.to_dict().get("sensitivities", [])}

    @property
    def over_time(self) -> Json | None:
        """The `moments` and the `first_outage`, if `over` was given."""
        return self.to_dict().get("over_time")

    def to_pandas(self) -> pandas.DataFrame:
        """A row for each model and metric."""
        return _tables.tidy(_tables.figures(self.to_dict()), _tables.SOLVED)


class Sweep(Result):
    """The result of `sweep`, and of `validate` with a table of predictions."""

    seed: int
    points: list[Point]
    scenario: str
    """The text before each point's settings."""

    def _read(self, data: Json) -> None:
        super()._read(data)
        self.seed, self.points, self.scenario = data["seed"], list(map(_point, data["points"])), data["scenario"]

    def to_pandas(self) -> pandas.DataFrame:
        """The table of `--csv`, with a row for each point, source and metric."""
        points = self.to_dict()["points"]
        paths = dict.fromkeys(path for point in points for path in point["set"])
        rows = (
            {"point": number, **point["set"], **row}
            for number, point in enumerate(points)
            for row in _tables.figures(point)
        )
        return _tables.tidy(rows, ["point", *paths, *_tables.SWEPT])


class Tuning(Result):
    """The result of `tune`."""

    feasible: bool
    """Whether, on fresh seeds, the winner meets the targets in every scenario that is not held out."""
    conclusion: str
    values: dict[str, float]
    """The winner's value of each field. Empty if nothing beat the start."""
    judgements: list[Judgement]
    scenarios: list[str]
    """Each scenario's text with the winner's settings, feasible or not."""

    def _read(self, data: Json) -> None:
        super()._read(data)
        self.feasible, self.conclusion, self.scenarios = data["feasible"], data["conclusion"], data["scenarios"]
        self.values = {one["path"]: one["tuned"] for one in data["fields"] if one["tuned"] is not None}
        self.judgements = list(map(_judgement, data["judgements"]))

    def to_pandas(self) -> pandas.DataFrame:
        """A row for each candidate that the search tried."""
        data = self.to_dict()
        paths = [one["path"] for one in data["fields"]]
        metrics = dict.fromkeys(metric for one in data["candidates"] for metric in one["metrics"])
        rows = (one | dict(zip(paths, one["values"], strict=True)) | one["metrics"] for one in data["candidates"])
        return _tables.frame(rows, ["generation", *paths, *metrics, "feasible", "error"])
