"""A sweep as shards on someone else's scheduler."""

from __future__ import annotations

import tempfile
import uuid
from concurrent.futures import Executor, Future
from dataclasses import dataclass, replace
from pathlib import Path

from . import _native
from ._errors import InputError
from ._requests import RunArguments, SweepArguments
from ._scenario import Source

# Every task carries the whole design and checks it, so their number is bounded.
_MOST_TASKS = 1000


@dataclass(frozen=True)
class _Task:
    source: Source
    simulation: RunArguments
    arguments: SweepArguments
    count: int
    stop: str
    """A file whose appearance ends the task. Workers on other machines never see it."""


def mrsim_shard(task: _Task, number: int) -> str:
    """Runs on a worker. Dask shows its name."""
    return _native.sweep_shard(task.source, task.simulation, task.arguments, number, task.count, task.stop)


def spread(executor: Executor, source: Source, simulation: RunArguments, arguments: SweepArguments) -> _native.Outcome:
    if isinstance(executor, type) or not hasattr(executor, "submit"):
        raise TypeError(f"`executor` takes an object such as ProcessPoolExecutor(), not {executor!r}")
    if arguments.checkpoint is not None:
        raise InputError("workers cannot share a checkpoint; leave out `checkpoint` or `executor`")
    count = min(_native.count_points(simulation, arguments), _MOST_TASKS)
    stop = Path(tempfile.gettempdir(), f"mrsim-{uuid.uuid4()}.stop")
    # The executor already keeps the cores busy.
    task = _Task(source.portable(), replace(simulation, threads=simulation.threads or 1), arguments, count, str(stop))
    futures: list[Future[str]] = []
    try:
        futures.extend(executor.submit(mrsim_shard, task, number) for number in range(1, count + 1))
        parts = [(f"task {number}", future.result()) for number, future in enumerate(futures, 1)]
    except BaseException:
        _abandon(futures, stop)
        raise
    return _native.merge(parts, simulation.plots)


def _abandon(futures: list[Future[str]], stop: Path) -> None:
    """An executor cannot cancel a task that is running or next in line, and would wait for it when it shuts down."""
    begun = [future for future in futures if not future.cancel()]

    def tidy_up(_: object) -> None:
        if all(future.done() for future in begun):
            stop.unlink(missing_ok=True)

    if begun:
        stop.touch()
    for future in begun:
        future.add_done_callback(tidy_up)
