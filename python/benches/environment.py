"""Steps a second of the Gymnasium environment on the testbed's day, with `gymnasium.make`'s wrappers and resets."""

import statistics
import time
from collections.abc import Callable

import gymnasium
import numpy

EPISODES = 20
ROUNDS = 5


def measure(name: str, policy: Callable[[int], int]) -> None:
    environment = gymnasium.make("mrsim.gym:mrsim/Cluster-v0", scenario="day")
    cpu_rates, wall_rates = [], []
    for seed in range(ROUNDS):
        steps, cpu, wall = 0, time.process_time(), time.perf_counter()
        for episode in range(EPISODES):
            environment.reset(seed=None if episode else seed)
            is_over = False
            while not is_over:
                _, _, terminated, truncated, _ = environment.step(policy(steps))
                steps, is_over = steps + 1, terminated or truncated
        cpu_rates.append(steps / (time.process_time() - cpu))
        wall_rates.append(steps / (time.perf_counter() - wall))
    print(
        f"{name:14} {statistics.median(cpu_rates):7,.0f} steps a CPU second "
        f"({min(cpu_rates):,.0f} to {max(cpu_rates):,.0f}), {statistics.median(wall_rates):,.0f} by the clock"
    )


if __name__ == "__main__":
    sizes = numpy.random.default_rng(1).integers(1, 61, 10_000).tolist()
    measure("30 nodes", lambda _: 30)
    measure("random sizes", lambda step: int(sizes[step % len(sizes)]))
