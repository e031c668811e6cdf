"""w2: a map and a reduce on ten failing nodes with one crew."""

from collections import deque
from collections.abc import Generator
from math import log
from random import random
from typing import Any

import simpy

NODES, MAX_JOBS = 10, 500


def mean_response(jobs: int) -> float:
    env = simpy.Environment()
    after, end, crew = env.timeout, env.event(), simpy.Resource(env)
    maps: deque[float] = deque()
    reduces: deque[float] = deque()
    free = list(range(NODES))
    running: list[Any] = [None] * NODES
    inside, completed, total = 0, 0, 0.0

    def dispatch() -> None:
        while free and (line := reduces or maps):
            node = free.pop()
            task = running[node] = after(-log(1 - random()) / 3.5, (node, line.popleft(), line))
            task.callbacks.append(finish)

    def finish(task: Any) -> None:
        nonlocal inside, completed, total
        node, arrival, line = task.value
        free.append(node)
        running[node] = None
        if line is maps:
            reduces.append(arrival)
        else:
            inside -= 1
            completed += 1
            total += env.now - arrival
            if completed == jobs:
                end.succeed()
        dispatch()

    def arrive(_: object) -> None:
        nonlocal inside
        if inside < MAX_JOBS:
            inside += 1
            maps.append(env.now)
            dispatch()
        after(-log(1 - random()) / 3).callbacks.append(arrive)

    def fail_and_recover(node: int) -> Generator[simpy.Event, None, None]:
        while True:
            yield after(-log(1 - random()) * 100)
            if (task := running[node]) is None:
                free.remove(node)
            else:
                # The work left is exponential, so it can be drawn anew.
                task.callbacks.clear()
                _, arrival, line = task.value
                line.appendleft(arrival)
                running[node] = None
                dispatch()
            with crew.request() as turn:
                yield turn
                yield after(-log(1 - random()) * 10)
            free.append(node)
            dispatch()

    for node in range(NODES):
        env.process(fail_and_recover(node))
    arrive(None)
    env.run(end)
    return total / jobs
