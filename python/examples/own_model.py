"""Judges a model of one's own by the simulator: Kingman's approximation for a single server.

It is exact for Poisson arrivals, and here meets arrivals that are more regular.
"""

import mrsim

SCENARIO = """(
    name: "Regular arrivals",
    workload: (arrivals: Poisson(rate: 0.5), jobs: [(map: (tasks: 1, work: Exp(mean: 1)))]),
    cluster: (nodes: 1),
)"""


def kingman(load: float, stages: int) -> float:
    """The mean response time, for Erlang gaps of `stages` stages and exponential work of mean 1."""
    return 1 + load / (1 - load) * (1 / stages + 1) / 2


predictions = [
    {
        "workload.arrivals": f"Renewal(gap: Erlang(k: {stages}, mean: {1 / load}))",
        "model": "kingman",
        "response_time": kingman(load, stages),
    }
    for stages in (1, 4)
    for load in (0.25, 0.5)
]
result = mrsim.validate(SCENARIO, predictions=predictions)

for point in result.points:
    check = point.models["kingman"].checks["response_time"]
    print(f"{point.set['workload.arrivals']:40} {check.error.mean:+7.1%}  {check.verdict}")
