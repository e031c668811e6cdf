"""The studies' options as plain data, which the native module reads and an executor can pickle."""

from __future__ import annotations

import itertools
import numbers
import reprlib
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, TypeAlias, TypeVar

from ._errors import InputError
from ._scenario import FilePath, Settings, checked_path, word, written

if TYPE_CHECKING:
    import pandas

T = TypeVar("T")

# The command line's limits.
_MAX_POINTS = 100_000
_MAX_THREADS = 1024
MAX_REPLICATIONS = 1_000_000
# Its defaults.
METRIC = "response_time"
BUDGET = 4096

Variation: TypeAlias = Mapping[str, str | Iterable[object]] | Iterable[Settings]
Ranges: TypeAlias = Mapping[str, str | tuple[object, object] | None] | Iterable[str]


@dataclass(frozen=True)
class RunArguments:
    threads: int
    """0 for all cores."""
    precision: str | None
    precision_of: str
    max_replications: int
    plots: bool
    rare: str | None

    @staticmethod
    def of(
        threads: int | None,
        precision: float | str | None,
        precision_of: str,
        budget: int,
        plots: bool,
        rare: str | None,
    ) -> RunArguments:
        share = None if precision is None else word(precision)
        budget = count("max_replications", budget, 2, MAX_REPLICATIONS)
        return RunArguments(thread_count(threads), share, precision_of, budget, bool(plots), rare)


@dataclass(frozen=True)
class Recording:
    jobs_csv: FilePath | None
    series_csv: FilePath | None
    series_step: str | None
    states_csv: FilePath | None


@dataclass(frozen=True)
class SolveArguments:
    """What `solve` is to do with the generated chain."""

    sensitivities: bool
    over: str | None
    counts: list[int]
    """The steps, the jobs and the nodes down at the start, and the least nodes outside an outage."""
    exports: list[FilePath]
    states_csv: FilePath | None


@dataclass(frozen=True)
class Grid:
    """Every combination of the `axes`, or else the `points`."""

    axes: list[tuple[str, str | list[str]]]
    points: list[list[tuple[str, str]]]


@dataclass(frozen=True)
class SweepArguments:
    """A sweep."""

    grid: Grid
    mode: str
    metrics: list[str]
    tolerance: str
    checkpoint: FilePath | None


@dataclass(frozen=True)
class TuneArguments:
    threads: int
    fields: list[str]
    cost: str | None
    targets: list[str]
    budget: int | None
    replications: int | None
    final_replications: int | None
    out: list[FilePath]
    export: FilePath | None
    checkpoint: FilePath | None


def count(name: str, value: int, least: int, most: int) -> int:
    """`1e4` is as good as `10_000`, as it is in a scenario."""
    given: Any = value
    if not (isinstance(given, numbers.Real) and least <= value <= most and value % 1 == 0):
        raise InputError(f"`{name}` is {value!r}, but must be a whole number from {least} to {most}")
    return int(value)


def count_if_given(name: str, value: int | None, most: int = MAX_REPLICATIONS) -> int | None:
    return None if value is None else count(name, value, 1, most)


def thread_count(threads: int | None) -> int:
    return 0 if threads is None else count("threads", threads, 1, _MAX_THREADS)


def several(items: FilePath | Iterable[Any] | None) -> list[Any]:
    """One name, path or number stands for a list of one."""
    if items is None:
        return []
    return list(items) if isinstance(items, Iterable) and not isinstance(items, str) else [items]


def some(name: str, items: object) -> list[Any]:
    """Likewise, but at least one."""
    given: Any = items
    if not (found := several(given)):
        raise InputError(f"`{name}` is empty")
    return found


def names(items: str | Iterable[str]) -> list[str]:
    """As on the command line, commas separate too."""
    return [name.strip() for item in several(items) for name in item.split(",")]


def rows(table: Iterable[Settings] | pandas.DataFrame) -> list[Settings]:
    """A list of dicts, from that or from a DataFrame."""
    given: Any = table
    found = _bounded(_records(given) if hasattr(given, "columns") else given, "the table has no rows")
    if not all(isinstance(row, Mapping) for row in found):
        raise TypeError(f"expected a dict, a list of dicts or a DataFrame, not {reprlib.repr(table)}")
    return found


def _records(table: pandas.DataFrame) -> Iterator[Settings]:
    """An index with a name counts as a column, and an empty cell as left out."""
    table = table.reset_index([name for name in table.index.names if name is not None])
    for row, is_filled in zip(table.to_dict("records"), table.notna().to_dict("records"), strict=True):
        yield {str(column): value for column, value in row.items() if is_filled[column]}


def _bounded(items: Iterable[T], if_empty: str) -> list[T]:
    found = list(itertools.islice(items, _MAX_POINTS + 1))
    if len(found) > _MAX_POINTS:
        raise InputError(f"the sweep is over the limit of {_MAX_POINTS} points; use fewer values")
    if not found:
        raise InputError(if_empty)
    return found


def sweep_arguments(
    vary: Variation | pandas.DataFrame,
    mode: str,
    metrics: str | Iterable[str],
    tolerance: float | str,
    checkpoint: FilePath | None,
) -> SweepArguments:
    return SweepArguments(grid(vary), mode, _bounded(names(metrics), "`metrics` is empty"), word(tolerance), checkpoint)


def grid(vary: Variation | pandas.DataFrame) -> Grid:
    if not isinstance(vary, Mapping):
        return Grid([], [written(point) for point in rows(vary)])
    axes = _bounded(vary.items(), "nothing is varied")
    return Grid([(checked_path(path), _axis(path, values)) for path, values in axes], [])


def _axis(path: str, values: str | Iterable[object]) -> str | list[str]:
    if isinstance(values, str):
        return values
    if isinstance(values, Mapping) or not isinstance(values, Iterable):
        raise TypeError(f"`{path}` needs a list of values, not {values!r}; a single value belongs in `set`")
    if "," in path:
        raise InputError(
            f"`{path}` is several paths; to move them together, give `vary` a list with a dict for each point"
        )
    return [word(value) for value in _bounded(values, f"`{path}` has no values")]


def fields(vary: Ranges) -> list[str]:
    """As `tune --vary` takes them."""
    if not isinstance(vary, Mapping):
        return names(vary)
    return [path if ends is None else f"{path}={'..'.join(map(word, several(ends)))}" for path, ends in vary.items()]
