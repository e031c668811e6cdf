"""w1: one server at load 0.9."""

from collections import deque
from math import log
from random import random

import simpy


def mean_response(jobs: int) -> float:
    env = simpy.Environment()
    after, end = env.timeout, env.event()
    line: deque[float] = deque()
    completed, total = 0, 0.0

    def arrive(_: object) -> None:
        if not line:
            after(-log(1 - random())).callbacks.append(depart)
        line.append(env.now)
        after(-log(1 - random()) / 0.9).callbacks.append(arrive)

    def depart(_: object) -> None:
        nonlocal completed, total
        total += env.now - line.popleft()
        completed += 1
        if completed == jobs:
            end.succeed()
        elif line:
            after(-log(1 - random())).callbacks.append(depart)

    arrive(None)
    env.run(end)
    return total / jobs
