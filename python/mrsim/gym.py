"""A Gymnasium environment in which the agent sizes the cluster. Importing this registers `mrsim/Cluster-v0`."""

from __future__ import annotations

import math
import operator
import warnings
from typing import Any, SupportsIndex

try:
    import gymnasium
except ModuleNotFoundError as error:
    raise ModuleNotFoundError("mrsim.gym needs Gymnasium: pip install gymnasium", name=error.name) from error
import numpy
from numpy.typing import NDArray

from . import _control, _native
from ._control import Observation, Setup
from ._errors import InputError, ResultWarning
from ._scenario import FilePath, Settings, Source

__all__ = ["FEATURES", "ClusterEnv", "features"]

FEATURES = (
    "response_time",
    "availability",
    "clients",
    "arrival_rate",
    "jobs",
    "queue",
    "cpu_utilization",
    "nodes",
    "nodes_up",
    "nodes_booting",
)
"""The entries of an observation, in order."""

_HOUR = 3600


def features(seen: Observation) -> NDArray[numpy.float32]:
    """A sample as the environment shows it. With this, a trained policy can be a `controller`."""
    period = seen.period
    values = (
        # A starved cluster completes nothing, so the oldest job's age stands in, as it does for the SLO.
        (seen.oldest_job_age or 0.0) if seen.response_time is None else seen.response_time,
        1.0 if seen.availability is None else seen.availability,
        seen.clients or 0,
        period.arrivals / period.duration,
        seen.jobs,
        seen.queue,
        min(period.busy_core_seconds / period.up_core_seconds, 1.0) if period.up_core_seconds > 0 else 0.0,
        seen.nodes,
        seen.nodes_up,
        seen.nodes_booting,
    )
    return numpy.array(values, dtype=numpy.float32)


class ClusterEnv(gymnasium.Env[NDArray[numpy.float32], SupportsIndex]):
    """An episode is one replication, and a step is one period of the sensors.

    The observation has the `FEATURES`, and the action is the size to order. The reward is minus the step's node-hours,
    minus `slo_penalty` times its hours over the SLO.

    Args:
        scenario: A path, RON text or a built-in name. It needs `control.max_nodes` and an `slo`; its law is not used.
        set: Changes to it, as for `mrsim.run`.
        slo_penalty: The nodes that cost as much as being over the SLO. By default twice `max_nodes`, so that no saving
            of nodes pays for it. With 0, no `slo` is needed.
        render_mode: Always None.
    """

    setup: Setup
    """The bounds, the period and the SLO."""
    reading: Observation
    """The latest sample in full."""

    def __init__(
        self,
        scenario: FilePath = "day",
        *,
        set: Settings | None = None,
        slo_penalty: float | None = None,
        render_mode: None = None,
    ) -> None:
        if render_mode is not None:
            # Learners that ask for pictures try again without them after a TypeError.
            raise TypeError(f"the environment draws nothing, so `render_mode` cannot be {render_mode!r}")
        self._episodes = _native.Episodes(Source.of(scenario, set, None))
        for warning in self._episodes.warnings:
            warnings.warn(warning, ResultWarning, stacklevel=2)
        self.setup = Setup(**self._episodes.setup())
        self._penalty = 2.0 * self.setup.max_nodes if slo_penalty is None else float(slo_penalty)
        if not 0 <= self._penalty < math.inf:
            raise InputError(f"`slo_penalty` is {slo_penalty}, but must be a number of at least 0")
        if self._penalty and self.setup.slo_response_time is None and self.setup.slo_availability is None:
            raise InputError("with no `slo`, the smallest cluster always wins; add one, or give slo_penalty=0")
        high = [1 if name in ("availability", "cpu_utilization") else numpy.finfo("float32").max for name in FEATURES]
        self.observation_space = gymnasium.spaces.Box(0, numpy.array(high, dtype=numpy.float32))
        self.action_space = gymnasium.spaces.Discrete(self.setup.max_nodes + 1)
        self._seed: int | None = None
        self._replication = 0

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[NDArray[numpy.float32], dict[str, Any]]:
        """With a seed, starts the first replication of `mrsim.run` with that seed. Without one, starts the next."""
        super().reset(seed=seed)
        if seed is None and self._seed is not None:
            self._replication += 1
        else:
            self._seed = int(self.np_random.integers(2**63)) if seed is None else seed
            self._replication = 0
        self._episodes.reset(self._seed, self._replication)
        return self._observe(), {"time": self.reading.time}

    def step(self, action: SupportsIndex) -> tuple[NDArray[numpy.float32], float, bool, bool, dict[str, Any]]:
        """Orders a size, and simulates through the next sample."""
        nodes = operator.index(action)
        if not 0 <= nodes <= self.setup.max_nodes:
            raise InputError(f"the action is {nodes}, but must be a size from 0 to {self.setup.max_nodes}")
        time, node_seconds, violation, reconfigurations, terminated, truncated = self._episodes.step(nodes)
        info = {
            "time": time,
            "node_hours": node_seconds / _HOUR,
            "slo_violation_time": violation,
            "reconfigurations": reconfigurations,
        }
        return self._observe(), -(node_seconds + self._penalty * violation) / _HOUR, terminated, truncated, info

    def _observe(self) -> NDArray[numpy.float32]:
        self.reading = _control.observation(*self._episodes.reading())
        return features(self.reading)


gymnasium.register("mrsim/Cluster-v0", entry_point="mrsim.gym:ClusterEnv")
