"""Controllers written in Python. Times are seconds, and shares are fractions."""

from __future__ import annotations

import copy
import sys
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any, Literal, Protocol, TypeAlias

from ._errors import InputError, RunError

_MOST = 2**32 - 1


@dataclass(frozen=True, slots=True, kw_only=True)
class Setup:
    """What a controller is told before its first sample."""

    period: float
    """The time between samples."""
    window: float
    """The length of the sensors' sliding window."""
    min_nodes: int
    max_nodes: int
    nodes: int
    """The size at the start."""
    max_jobs: int | None
    """The proxy's limit at the start."""
    slo_response_time: float | None
    slo_availability: float | None
    slo_budget: float = 0.01
    """The share of the time that may be over the SLO."""
    slots: int = 1
    """The slots of one node; with `Split` slots, those for maps."""
    parameters: dict[str, float] = field(default_factory=dict, hash=False)
    """The numbers in `control.parameters`."""


# These two are made at every sample, and frozen ones take three times as long to make.
@dataclass(slots=True, kw_only=True)
class Activity:
    """Totals over a span of time."""

    duration: float
    arrivals: int
    """Jobs submitted, rejected ones included."""
    rejections: int
    completions: int
    finished_tasks: int
    response_seconds: float
    """The sum of the completed jobs' response times."""
    work_seconds: float
    """The sum of their work, in core-seconds."""
    work_squares: float
    """The sum of the squares of their work."""
    job_seconds: float
    """The area under the number of jobs in the cluster."""
    busy_core_seconds: float
    up_core_seconds: float


@dataclass(slots=True, kw_only=True)
class Observation:
    """One sample of the sensors."""

    time: float
    response_time: float | None
    """The sensors' statistic over the jobs completed in the window, if there were any."""
    availability: float | None
    """Admitted over submitted in the window, if any job was submitted."""
    clients: int | None
    """Clients connected. None with open arrivals."""
    jobs: int
    queue: int
    """Jobs with a task that waits for a slot."""
    oldest_job_age: float | None
    tasks: int
    """Unfinished tasks of the jobs in the cluster."""
    running_tasks: int
    busy_cores: int
    cores_up: int
    nodes: int
    """The ordered size."""
    nodes_up: int
    """Draining nodes count as up."""
    nodes_booting: int
    nodes_draining: int
    nodes_down: int
    max_jobs: int | None
    """The proxy's limit."""
    period: Activity
    """What happened since the last sample."""
    window: Activity
    """What happened in the sliding window."""
    waiting_tasks: int = 0
    """Tasks that wait only for a slot."""
    free_slots: int = 0
    idle_nodes: int = 0


@dataclass(frozen=True, slots=True, kw_only=True)
class Action:
    """An order for the size and the proxy's limit. What is None stays as it is."""

    nodes: int | None = None
    max_jobs: int | Literal["off"] | None = None
    """To set it, a controller needs the attribute `sets_limit = True`."""


class Controller(Protocol):
    """Any object with a `decide` method.

    Each replication works on its own `copy.deepcopy` of the object, and first calls `start(setup)` on that copy if it
    has such a method. Before that, each of the scenario's `control.parameters` replaces the attribute of its name.
    """

    def decide(self, observation: Observation, /) -> int | Action | None:
        """The size to order, an `Action`, or None to change nothing."""


Fields: TypeAlias = dict[str, Any]
Decision: TypeAlias = tuple[int | None, int | None, bool]
"""The size, the limit, and whether to lift the limit."""


def observation(fields: Fields, period: Fields, window: Fields) -> Observation:
    return Observation(**fields, period=Activity(**period), window=Activity(**window))


class Law:
    """A controller as the simulator uses it."""

    def __init__(self, controller: Controller, name: str | None = None) -> None:
        if isinstance(controller, type):
            raise TypeError(f"`controller` takes an object, not a class; write {controller.__name__}()")
        if not callable(getattr(controller, "decide", None)):
            raise TypeError(f"`controller` takes an object with a method decide(observation), not {controller!r}")
        self.controller = controller
        self.name = f"controller `{name or type(controller).__name__}`"
        self.sets_limit = bool(getattr(controller, "sets_limit", False))

    def start(self, setup: Fields) -> Callable[[Fields, Fields, Fields], Decision]:
        """The decisions of one replication."""
        try:
            own = copy.deepcopy(self.controller)
        except TypeError as error:
            advice = "open files and make locks in its start(), or define __deepcopy__"
            raise InputError(f"each replication needs a copy of {self.name}: {error}; {advice}") from error
        for name, value in setup["parameters"].items():
            if hasattr(own, name):
                # A frozen dataclass refuses `setattr`, and this is our own copy.
                object.__setattr__(own, name, value)
            elif not hasattr(own, "start"):
                raise InputError(f"{self.name} has no attribute `{name}` for `control.parameters` to set")
        if hasattr(own, "start"):
            own.start(Setup(**setup))

        def decide(fields: Fields, period: Fields, window: Fields) -> Decision:
            try:
                answer = own.decide(observation(fields, period, window))
            except Exception as error:
                if sys.version_info >= (3, 11):
                    error.add_note(f"in {self.name}, at the sample at {fields['time']:g} s")
                raise
            return self._order(answer, fields["time"])

        return decide

    def _order(self, answer: object, time: float) -> Decision:
        def refusal(reason: str) -> RunError:
            return RunError(f"at {time:g} s, {self.name} returned {answer!r}, but {reason}")

        def count(name: str, value: object) -> int | None:
            if value is None:
                return None
            if hasattr(value, "tolist"):  # as a trained policy returns it
                value = value.tolist()
            if isinstance(value, int | float) and not isinstance(value, bool) and value >= 0 and value % 1 == 0:
                return min(int(value), _MOST)
            raise refusal(f"`{name}` should be a whole number of at least 0; round it, and keep it from going negative")

        if not isinstance(answer, Action):
            return count("nodes", answer), None, False
        if answer.max_jobs is not None and not self.sets_limit:
            raise refusal("it may not set `max_jobs`; allow that with the attribute `sets_limit = True`")
        is_off = answer.max_jobs == "off"
        return count("nodes", answer.nodes), None if is_off else count("max_jobs", answer.max_jobs), is_off
