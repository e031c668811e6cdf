"""Prints sim-scenarios/src/reproduce/lanl.json: what the study keeps of LANL's log.

Usage: lanl_summary.py MRSIM LA-UR-05-7318-failure-data-1996-2005.csv
"""

import json
import re
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import Any

CREDIT = "Los Alamos National Laboratory, LA-UR-05-7318"
# The five systems with the most outages, and their sizes by the log's `nodes` column.
SYSTEMS = {2: 49, 16: 16, 18: 1024, 19: 1024, 20: 512}
SIMULATED = [2, 16]
TASK_DAYS = [1, 2, 4, 7, 14]


def mrsim(*arguments: object) -> Any:
    command = [sys.argv[1], *map(str, arguments), "--json"]
    return json.loads(subprocess.run(command, capture_output=True, check=True).stdout)


def short(number: float | None) -> float | None:
    return number and float(f"{number:.5g}")


def kept(fit: dict[str, Any]) -> dict[str, object]:
    figures = ["mean", "cv", "distance", "exponential_distance"]
    written = " ".join(fit["distribution"].split())
    return {"distribution": written, **{key: short(fit[key]) for key in figures}}


def trial(scenario: Path, arrivals: str, work: str) -> dict[str, object]:
    """A workload of one-task jobs, and how it fares under the logged outages."""
    workload = f"(arrivals: {arrivals}, jobs: [(map: (tasks: 1, work: {work}))])"
    settings = ["--set", f"workload={workload}", "--set", "run.replications=8"]
    metrics = mrsim("run", scenario, *settings)["metrics"]
    logged = {key: short(metrics[key]["mean"]) for key in ["response_time", "nodes_up"]}
    return {"workload": workload, **logged}


def summary(system: int, nodes: int, scenario: Path) -> dict[str, object]:
    log = ["import", sys.argv[2], "--where", f"system={system}", "--nodes", nodes]
    fitted = mrsim(*log)
    uptime, repair = fitted["fits"]
    result = {
        "system": system,
        "nodes": nodes,
        "days": int(re.findall(r'Time\("(\d+)days', fitted["scenario"])[0]),
        "outages": repair["samples"],
        "uptime": kept(uptime),
        "repair": kept(repair),
    }
    if system in SIMULATED:
        mrsim(*log, "--outages", "--out", scenario)
        arrivals = f'Poisson(rate: "{0.8 * nodes:.1f}/h")'
        result["busy"] = trial(scenario, arrivals, 'Exp(mean: "1h")')
        result["long"] = [[days, trial(scenario, f"Clients(count: {nodes})", f'"{days}days"')] for days in TASK_DAYS]
    return result


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        scenario = Path(folder) / "logged.ron"
        systems = [summary(*system, scenario) for system in SYSTEMS.items()]
    print(json.dumps({"credit": CREDIT, "systems": systems}, indent=1))
