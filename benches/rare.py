"""How often `--rare` holds the exact value, and what it costs. Usage: rare.py [MRSIM [SEEDS [PART_OF_A_NAME]]]

Lower seeds were used to design the method, so these start at 2001.
"""

import json
import math
import re
import resource
import subprocess
import sys
from pathlib import Path
from statistics import median

HERE = Path(__file__).parent
CASES = [*HERE.parent.glob("sim-scenarios/tests/rare/*.ron"), *HERE.glob("dependability/*.ron")]


def trial(program: str, case: Path, seed: int) -> tuple[bool, bool, float, float]:
    """Whether the interval holds, whether it is marked, its relative half-width, and the command's CPU seconds."""
    ((metric, exact),) = re.findall(r"expect (?:1-)?(\w+) (\S+)", case.read_text())
    command = [program, "run", str(case), "--rare", metric, "--seed", str(seed), "--threads", "1", "--json"]
    before = resource.getrusage(resource.RUSAGE_CHILDREN).ru_utime
    found = json.loads(subprocess.run(command, capture_output=True, check=True).stdout)["unavailability"][metric]
    seconds = resource.getrusage(resource.RUSAGE_CHILDREN).ru_utime - before
    low, high = found["low"] or 0.0, found["high"] or math.inf
    return low <= float(exact) <= high, "doubtful" in found, (high - low) / 2 / found["mean"], seconds


def main(program: str = "mrsim", seeds: str = "50", part: str = "") -> None:
    print(f"{'case':16}{'held':>6}{'marked':>8}{'widest':>8}{'median CPU (s)':>16}{'most (s)':>10}")
    for case in sorted(path for path in CASES if part in path.stem):
        held, marked, widths, seconds = zip(*(trial(program, case, 2001 + n) for n in range(int(seeds))), strict=True)
        times = f"{median(seconds):16.1f}{max(seconds):10.1f}"
        print(f"{case.stem:16}{sum(held):6}{sum(marked):8}{max(widths):8.1%}{times}", flush=True)


if __name__ == "__main__":
    main(*sys.argv[1:])
