"""The commands that read Spark's event logs, Hadoop's histories and failure logs.

Users' pickles name this module and its results, so they stay here.
"""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import TYPE_CHECKING, Literal, NamedTuple

from . import _native, _requests, _tables
from ._requests import several
from ._results import Result, warned
from ._scenario import FilePath, Settings, word, written
from ._tables import Json

if TYPE_CHECKING:
    import pandas

Kind = Literal["batch", "stream"]


@dataclass(frozen=True)
class Logs:
    files: list[FilePath]
    kind: str | None
    settings: list[tuple[str, str]]

    @staticmethod
    def of(files: FilePath | Iterable[FilePath], kind: Kind | None, settings: Settings | None) -> Logs:
        return Logs(_requests.some("files", files), kind, written({} if settings is None else settings))


class RunSummary(NamedTuple):
    """What a run of Spark cost, and the seconds that its jobs took."""

    executor_seconds: float
    mean_job_time: float
    p95_job_time: float


@dataclass(frozen=True, kw_only=True)
class Application:
    """A Spark application as it ran, as it is simulated under its own policy, and as predicted with the settings."""

    id: str
    kind: Kind
    recorded: RunSummary
    simulated: RunSummary
    predicted: RunSummary
    predicted_low: RunSummary
    predicted_high: RunSummary
    knee: int | None
    """The number of executors beyond which more do not pay, or the largest that was tried."""


def _application(data: Json) -> Application:
    keys = ["recorded", "simulated", "predicted", "predicted_low", "predicted_high"]
    figures = {key: RunSummary(*(data[key][name] for name in RunSummary._fields)) for key in keys}
    return Application(id=data["id"], kind=data["kind"], knee=data["knee"], **figures)


class Replay(Result):
    """The result of `replay`."""

    jobs: list[Json]
    """Each Hadoop job or Spark application, with its `id`, its `measured` and `simulated` seconds, and its `outcome`."""
    error: dict[str, float]
    """The `median` and the `p90` of their relative errors on the recorded cluster, whatever was set."""
    applications: list[Application]

    def _read(self, data: Json) -> None:
        super()._read(data)
        self.jobs, self.error = data["jobs"], data["error"]
        self.applications = list(map(_application, data["applications"]))

    def to_pandas(self) -> pandas.DataFrame:
        """A row for each of `jobs`. Only a Spark application has a range."""
        return _tables.tidy(self.jobs, ["id", "measured", "simulated", "low", "high", "outcome"])


def replay(
    files: FilePath | Iterable[FilePath],
    *,
    train: FilePath | Iterable[FilePath] = (),
    as_: Kind | None = None,
    set: Settings | None = None,
    plots: bool = True,
) -> Replay:
    """Simulates recorded jobs, and compares their times with the measured ones.

    Args:
        files: Spark event logs, or Rumen, .jhist or SLS files, or folders of them.
        train: Other runs of a Spark application, or the histories in which Hadoop's overheads are measured.
        as_: Take Spark's applications for batches or for streams, in place of what each log suggests.
        set: Changes to `cluster`, to `hadoop` or to Spark's `control`, as in `{"cluster.nodes": 8}`.
        plots: False saves the time that they take, and for logs of over 100,000 tasks that of trying other sizes.
    """
    return warned(Replay(_native.replay(Logs.of(files, as_, set), several(train), bool(plots))))


@dataclass(frozen=True)
class ImportArguments:
    out: FilePath | None
    fit: bool
    outages: bool
    nodes: int | None
    node_column: str | None
    start_column: str | None
    end_column: str | None
    time_format: str | None
    zone: str | None
    only: list[tuple[str, str]]


class Imported(Result):
    """The result of `import_`."""

    scenario: str
    """The text, which every other function takes."""
    error: dict[str, float] | None
    """The `median` and the `p90` of the listed jobs' relative errors."""

    def _read(self, data: Json) -> None:
        super()._read(data)
        self.scenario, self.error = data["scenario"], data["error"]

    def to_pandas(self) -> pandas.DataFrame:
        """A row for each file, with its format and what was counted in it."""
        files = self.to_dict()["files"]
        return _tables.frame(files, list(dict.fromkeys(key for file in files for key in file)))


def import_(
    files: FilePath | Iterable[FilePath],
    *,
    out: FilePath | None = None,
    fit: bool = False,
    outages: bool = False,
    nodes: int | None = None,
    as_: Kind | None = None,
    node_column: str | None = None,
    start_column: str | None = None,
    end_column: str | None = None,
    time_format: str | None = None,
    zone: str | None = None,
    where: Mapping[str, object] | None = None,
    set: Settings | None = None,
    plots: bool = True,
) -> Imported:
    """Makes a scenario from Spark's event logs, Hadoop's histories and failure logs.

    Args:
        files: Any of those, or topologies, or folders of them; plain or packed.
        out: Write the scenario here too.
        fit: Fit job classes and arrivals, in place of listing the jobs.
        outages: List the logged outages, in place of fitting uptimes and repairs.
        nodes: How many the cluster had. By default as many as the files name.
        as_: Take Spark's applications for batches or for streams, in place of what each log suggests.
        node_column: The heading of the column of a failure log that names the node. The next two are likewise for
            the start and the end of each outage.
        time_format: The unit of a failure log's times, as in "ms", or the format of its dates, as in "%d/%m/%Y".
        zone: The time zone of its dates, as in "Europe/Paris". By default UTC.
        where: Keep only its rows that have, in each of these columns, that value or one of a list of values.
        set: Changes to the scenario.
        plots: False saves the time that they take.
    """
    arguments = ImportArguments(
        out=out,
        fit=bool(fit),
        outages=bool(outages),
        nodes=_requests.count_if_given("nodes", nodes, _native.MAX_NODES),
        node_column=node_column,
        start_column=start_column,
        end_column=end_column,
        time_format=time_format,
        zone=zone,
        only=[(column, word(one)) for column, kept in (where or {}).items() for one in _requests.some(column, kept)],
    )
    return warned(Imported(_native.import_(Logs.of(files, as_, set), arguments, bool(plots))))
