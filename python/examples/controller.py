"""Sets a controller written in Python against the built-in PI law, on the same day and the same random numbers."""

import math

import mrsim


class NodesPerClient:
    """Sizes the cluster in proportion to its clients, and learns the proportion slowly from the response time."""

    def __init__(self, ratio: float = 2.0, gain: float = 0.005) -> None:
        self.ratio, self.gain = ratio, gain

    def start(self, setup: mrsim.Setup) -> None:
        assert setup.slo_response_time is not None
        self.reference = 0.9 * setup.slo_response_time

    def decide(self, seen: mrsim.Observation) -> int | None:
        if seen.response_time is None or seen.clients is None:
            return None
        self.ratio *= 1 + self.gain * (seen.response_time / self.reference - 1)
        return math.ceil(self.ratio * seen.clients)


few = {"run.replications": 8}
results = {"PI": mrsim.run("day", set=few), "Python": mrsim.run("day", set=few, controller=NodesPerClient())}

for metric in ("node_hours", "slo_violation_time", "reconfigurations"):
    for name, result in results.items():
        mean, low, high = result.metrics[metric]
        print(f"{metric:20} {name:8} {mean:7.1f}  ({low:.1f} to {high:.1f})")
