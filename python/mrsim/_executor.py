"""A sweep as shards on someone else's scheduler."""

from __future__ import annotations

from concurrent.futures import Executor, Future
from dataclasses import dataclass, replace

from . import _native
from ._errors import InputError
from ._requests import Design, Effort
from ._scenario import Source

# Every task carries the whole design and checks it, so their number is bounded.
_MOST_TASKS = 1000


@dataclass(frozen=True)
class _Task:
    source: Source
    effort: Effort
    design: Design
    count: int


def mrsim_shard(task: _Task, number: int) -> str:
    """Runs on a worker. Dask shows its name."""
    return _native.sweep_shard(task.source, task.effort, task.design, number, task.count)


def spread(executor: Executor, source: Source, effort: Effort, design: Design) -> _native.Outcome:
    if design.checkpoint is not None:
        raise InputError("workers cannot share a checkpoint; leave out `checkpoint` or `executor`")
    count = min(_native.count_points(effort, design), _MOST_TASKS)
    # The executor already keeps the cores busy.
    task = _Task(source.portable(), replace(effort, threads=effort.threads or 1), design, count)
    futures: list[Future[str]] = []
    try:
        futures.extend(executor.submit(mrsim_shard, task, number) for number in range(1, count + 1))
        parts = [(f"task {number}", future.result()) for number, future in enumerate(futures, 1)]
    except BaseException:
        for future in futures:
            future.cancel()
        raise
    return _native.merge(parts, effort.plots)
