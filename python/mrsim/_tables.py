"""Results as tidy tables, with the columns of `mrsim sweep --csv`."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from typing import TYPE_CHECKING, Any, TypeAlias

if TYPE_CHECKING:
    import pandas

Json: TypeAlias = dict[str, Any]

_ESTIMATE = ["class", "metric", "value", "low", "high"]
RUN = [*_ESTIMATE, "doubtful"]
SOLVED = ["source", "exact", "metric", "value", "unavailability"]
_JUDGED = ["source", "exact", *_ESTIMATE, "unavailability", "error", "verdict", "jobs_needed"]
JUDGED = [*_JUDGED, "doubtful"]
SWEPT = [*_JUDGED, "note", "doubtful"]

_NUMBERS = {"value", "low", "high", "unavailability", "error", "jobs_needed"}


def frame(rows: Iterable[Json], columns: list[str]) -> pandas.DataFrame:
    try:
        import pandas
    except ModuleNotFoundError as error:
        raise ModuleNotFoundError("to_pandas() needs pandas: pip install pandas", name=error.name) from error
    return pandas.DataFrame(list(rows), columns=columns)


def tidy(rows: Iterable[Json], columns: list[str]) -> pandas.DataFrame:
    """A column of numbers is one even if it is empty."""
    return frame(rows, columns).astype({column: float for column in columns if column in _NUMBERS})


def estimate(given: Json | None) -> Json:
    """The columns of an estimate. A bound has no value."""
    if given is None:
        return {"value": None}
    low, high, is_doubtful = given["low"], given["high"], given.get("doubtful", False)
    value = None if is_doubtful and None in (low, high) else given["mean"]
    return {"value": value, "low": low, "high": high, "doubtful": is_doubtful}


def figures(point: Json) -> Iterator[Json]:
    """A row for each source and metric of a run, a solution or a sweep's point."""
    if point.get("error") is not None:
        yield {"source": "failed", "note": point["error"]}
    classes = point.get("classes", [])
    groups = [(None, point.get("metrics", {}))] + [(one["name"], one["metrics"]) for one in classes if len(classes) > 1]
    for name, metrics in groups:
        for metric, given in metrics.items():
            row = {"source": "simulation", "class": name, "metric": metric} | estimate(given)
            if given is None:
                row["note"] = point.get("divergent", {}).get(metric)
            elif metric.endswith("_availability") and row["value"] is not None:
                rare = point.get("unavailability", {}).get(metric) if name is None else None
                row["unavailability"] = rare["mean"] if rare else 1 - given["mean"]
            yield row
    for model in point.get("models", []):
        checks = {check["metric"]: check for check in model.get("checks", [])}
        for metric, value in model["metrics"].items():
            row = {"source": model["model"], "exact": model["exact"], "metric": metric, "value": value}
            yield row | {"unavailability": model["unavailability"].get(metric)} | checks.get(metric, {})
