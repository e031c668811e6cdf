"""w3: 40 maps and 10 reduces a job, on 20 nodes of two cores, three map slots and one reduce slot."""

from bisect import insort
from heapq import heappop, heappush
from math import log
from random import random
from typing import Any

import simpy

NODES, MAP_SLOTS = 20, 3
MAP, SHUFFLE, REDUCE = range(3)
MEAN_WORK = (8.0, 4.0, 6.0)
# Of each task, by the tasks on its node.
SPEED = (1.0, 1.0, 1.0, 2 / 3, 0.5)
# A job is a list, which the heap orders by its first item.
ARRIVAL, WAITING, UNFINISHED = range(3)
Job = list[float]


def mean_response(jobs: int) -> float:
    env = simpy.Environment()
    after, end = env.timeout, env.event()
    # A task ends when its node's virtual clock, `served`, reaches the task's mark.
    tasks: list[list[tuple[float, int, Job]]] = [[] for _ in range(NODES)]
    served, since, maps = [0.0] * NODES, [0.0] * NODES, [0] * NODES
    due: list[Any] = [None] * NODES
    lines: tuple[list[Job], list[Job]] = ([], [])
    # Sets of nodes, as bits: with a free slot for a map or a shuffle, and with so many tasks.
    everyone = (1 << NODES) - 1
    free, at_load = [everyone, everyone], [everyone, 0, 0, 0, 0]
    completed, total = 0, 0.0

    def dispatch(now: float, changed: list[int]) -> None:
        for stage in (SHUFFLE, MAP):
            line = lines[stage]
            while line and free[stage]:
                job = line[0]
                job[WAITING] -= 1
                if not job[WAITING]:
                    heappop(line)
                load = 0
                while not (idlest := at_load[load] & free[stage]):
                    load += 1
                bit = idlest & -idlest
                node = bit.bit_length() - 1
                if node not in changed:
                    changed.append(node)
                served[node] += (now - since[node]) * SPEED[load]
                since[node] = now
                insort(tasks[node], (served[node] - log(1 - random()) * MEAN_WORK[stage], stage, job))
                at_load[load] ^= bit
                at_load[load + 1] |= bit
                maps[node] += stage == MAP
                if stage == SHUFFLE or maps[node] == MAP_SLOTS:
                    free[stage] ^= bit
        for node in changed:
            if sharing := tasks[node]:
                if due[node] is not None:
                    due[node].callbacks.clear()
                left = (sharing[0][0] - served[node]) / SPEED[len(sharing)]
                due[node] = after(left if left > 0 else 0.0, node)
                due[node].callbacks.append(finish)

    def finish(event: Any) -> None:
        nonlocal completed, total
        node, now = event.value, env.now
        sharing = tasks[node]
        served[node], stage, job = sharing.pop(0)
        due[node], since[node] = None, now
        if stage == SHUFFLE:
            insort(sharing, (served[node] - log(1 - random()) * MEAN_WORK[REDUCE], REDUCE, job))
            return dispatch(now, [node])
        bit = 1 << node
        at_load[len(sharing) + 1] ^= bit
        at_load[len(sharing)] |= bit
        job[UNFINISHED] -= 1
        if stage == MAP:
            maps[node] -= 1
            free[MAP] |= bit
            if not job[UNFINISHED]:
                job[WAITING] = job[UNFINISHED] = 10
                heappush(lines[SHUFFLE], job)
        else:
            free[SHUFFLE] |= bit
            if not job[UNFINISHED]:
                completed += 1
                total += now - job[ARRIVAL]
                if completed == jobs:
                    end.succeed()
        return dispatch(now, [node])

    def arrive(_: object) -> None:
        heappush(lines[MAP], [env.now, 40, 40])
        after(-log(1 - random()) / 0.08).callbacks.append(arrive)
        dispatch(env.now, [])

    arrive(None)
    env.run(end)
    return total / jobs
