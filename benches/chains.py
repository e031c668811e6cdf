"""Runs random scenarios that have an exact chain, and lists each interval that misses by over three half-widths.

Usage: chains.py [MRSIM [SCENARIOS [FIRST_SEED]]]

Lower seeds were used to design the rules, so these start at 20001.
"""

import itertools
import json
import subprocess
import sys
import tempfile
from collections import Counter
from collections.abc import Iterator
from pathlib import Path
from random import Random
from typing import Any

# Each scenario is run in one of these ways, in turn.
WAYS = [
    [],
    ["--precision", "2%"],
    ["--set", "run.until=Jobs(300)"],
    ["--set", "run.until=Jobs(4000)"],
    ["--set", "run.until=Jobs(4000)", "--set", "run.estimator=Controlled"],
]
RARE = ["--rare", "service_availability", "--precision", "30%", "--max-replications", "16"]


def time(random: Random, mean: float) -> str:
    family = random.choice(["Exp(", "Exp(", "Exp(", "Erlang(k: 2, ", "HyperExp(cv: 1.5, ", "HyperExp(cv: 4, "])
    return f"{family}mean: {mean:.4g})"


def job_class(random: Random, number: int) -> tuple[str, float]:
    """Its text, and its mean work."""
    maps, work = random.choice([1, 1, 1, 2, 3]), random.uniform(0.2, 2)
    fields, total = [f"priority: {number}", f"map: (tasks: {maps}, work: {time(random, work)})"], maps * work
    if random.random() < 0.3:
        fields.append(f"reduce: (tasks: 1, work: {time(random, 0.5)})")
        total += 0.5
    if random.random() < 0.15:
        fields.append(f"setup: {time(random, 0.3)}")
    if random.random() < 0.15:
        fields.append(f"patience: {time(random, 10 ** random.uniform(0.5, 4))}")
    return f"({', '.join(fields)})", total


def scenario(seed: int) -> str:
    random = Random(seed)
    classes = [job_class(random, number) for number in range(random.choice([1, 1, 2]))]
    nodes, work = random.choice([1, 1, 2, 3, 5]), sum(work for _, work in classes) / len(classes)
    limit = random.choice([2, 4, 8, 20, 60, None])
    rate = random.choice([0.1, 0.3, 0.5, 0.7, 0.9, 1.1 if limit else 0.97]) * nodes / work
    stay = 10 ** random.uniform(0.5, 3.5)
    arrivals = random.choice(
        [
            f"Poisson(rate: {rate:.4g})",
            f"Poisson(rate: {rate:.4g})",
            f"Poisson(rate: Markov([({2 * stay:.4g}, {0.75 * rate:.4g}), ({stay:.4g}, {1.5 * rate:.4g})]))",
            f"Renewal(gap: {time(random, 1 / rate)})",
            f"Clients(count: {nodes + 2}, think: {time(random, (nodes + 2) / rate)})",
        ]
    )
    scheduler = random.choice(["Fifo", "Fifo", "Fair", "ReduceFirst", "Priority"])
    sections = [
        f"workload: (arrivals: {arrivals}, jobs: [{', '.join(text for text, _ in classes)}])",
        f"cluster: (nodes: {nodes}, slots: Shared({random.choice([1, 1, 1, 2])}), scheduler: {scheduler})",
        f"run: (seed: {seed}, max_states: 4000)",
    ]
    if limit:
        sections.append(f"admission: (max_jobs: {limit})")
    if random.random() < 0.5:
        uptime = 10 ** random.uniform(1.5, 6)
        repair = min(1000, uptime * 10 ** random.uniform(-3.5, -1))
        rest = f"crews: {random.choice([1, 5])}, recovery: {random.choice(['Resume', 'Redraw'])}"
        sections.append(f"failures: (uptime: {time(random, uptime)}, repair: {time(random, repair)}, {rest})")
    return f"({', '.join(sections)})"


def call(program: str, command: str, text: str, *arguments: str) -> Any:
    with tempfile.TemporaryDirectory() as folder:
        file = Path(folder, "a.ron")
        file.write_text(text)
        line = [program, command, str(file), "--json", *arguments]
        return json.loads(subprocess.run(line, capture_output=True, check=True).stdout)


def solved(program: str, first: int) -> Iterator[tuple[int, dict[str, float]]]:
    """The seeds whose scenarios have an exact chain, each with its metrics."""
    for seed in itertools.count(first):
        models = call(program, "solve", scenario(seed))["models"]
        yield from ((seed, it["metrics"]) for it in models if it["exact"] and it["model"] == "generated-chain")


def check(program: str, number: int, seed: int, truths: dict[str, float], tally: Counter[tuple[str, bool]]) -> None:
    """Counts the intervals of each estimator, and the bounds, by whether they held."""
    way = WAYS[number % len(WAYS)]
    if number % 10 == 3 and 0 < 1 - truths.get("service_availability", 1) < 1e-3:
        way = way + RARE
    run = call(program, "run", scenario(seed), "--threads", "1", *way)
    for metric, truth in truths.items():
        found = run["metrics"][metric]
        if found is None or (found["low"] is None and found["high"] is None):
            continue
        # The chain is solved to about nine digits.
        below = -1 if found["low"] is None else found["low"] - truth * (1 + 1e-8) - 1e-9
        above = -1 if found["high"] is None else truth * (1 - 1e-8) - 1e-9 - found["high"]
        kind = "bound" if "doubtful" in found else run.get("estimators", {}).get(metric, "plain")
        if kind != "plain" or found["low"] < found["high"] or max(below, above) > 0:
            tally[kind, max(below, above) <= 0] += 1
        if kind != "bound" and max(below, above) > found["high"] - found["low"]:
            print(f"{metric} is {truth}, and {kind} gave {found}: {scenario(seed)} {' '.join(way)}", flush=True)
            tally["far off", False] += 1


def main(program: str = "mrsim", count: str = "500", first: str = "20001") -> None:
    tally: Counter[tuple[str, bool]] = Counter()
    for number, (seed, truths) in zip(range(int(count)), solved(program, int(first)), strict=False):
        check(program, number, seed, truths, tally)
    for kind in ["plain", "controlled", "stratified", "splitting", "bound"]:
        print(f"{kind:12}{tally[kind, True]} of {tally[kind, True] + tally[kind, False]} held")
    print(f"{tally['far off', False]} missed by over three half-widths")


if __name__ == "__main__":
    main(*sys.argv[1:])
