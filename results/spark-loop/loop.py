"""Tunes dynamic allocation on a real run of Spark, runs the result, and writes both into this folder's page.

Usage: loop.py FOLDER MRSIM. FOLDER gets each run's settings and event log. A run that is already there is not repeated.
"""

import json
import os
import re
import shutil
import statistics
import subprocess
import sys
import time
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from matplotlib import rc_context
from matplotlib.figure import Figure

HERE = Path(__file__).parent
CONF = "spark-defaults.conf"
# The tuned policy may lengthen the mean job time by this factor.
SLACK = 1.5
# The usual fields, and the executors that are kept in any case.
FIELDS = "control.min_nodes=1..4," + ",".join(
    f"control.law.{name}"
    for name in ["schedulerBacklogTimeout", "executorIdleTimeout", "executorAllocationRatio", "shuffleTrackingTimeout"]
)
RECORDED = """\
spark.dynamicAllocation.enabled true
spark.dynamicAllocation.minExecutors 1
spark.dynamicAllocation.maxExecutors 4
"""
# Policies that nothing was tuned for: a title, Spark's settings, and the same for `mrsim replay`.
OTHERS = {
    "timeouts": (
        "Timeouts of 15 s, from 2 executors",
        RECORDED.replace("minExecutors 1", "minExecutors 2")
        + "spark.dynamicAllocation.executorIdleTimeout 15s\nspark.dynamicAllocation.shuffleTracking.timeout 15s\n",
        ["control.min_nodes=2", "control.law.executorIdleTimeout=15", "control.law.shuffleTrackingTimeout=15"],
    ),
    "fixed": ("3 executors throughout", "spark.cores.max 9\n", ["cluster.nodes=3"]),
}
FIGURES = {"executor_seconds": ".0f", "mean_job_time": ".1f", "p95_job_time": ".1f"}


@dataclass
class Run:
    """A real run as `mrsim replay` reads it, beside its prediction from the recorded run alone."""

    title: str
    real: Any
    forecast: Any
    load: float

    def cells(self, key: str) -> str:
        measured, predicted = self.real["recorded"][key], self.forecast["predicted"][key]
        return f"{measured:{FIGURES[key]}} | {error(predicted, measured)}"

    def own_error(self, key: str) -> str:
        return error(self.real["simulated"][key], self.real["recorded"][key])


def error(simulated: float, measured: float) -> str:
    percent = round(100 * (simulated / measured - 1))
    return f"{percent:+}%".replace("-", "\N{MINUS SIGN}") if percent else "0%"


def mrsim(*words: object) -> Any:
    done = subprocess.run([sys.argv[2], *map(str, words), "--json"], stdout=subprocess.PIPE, check=True)
    return json.loads(done.stdout)


def run_on_spark(folder: Path) -> float:
    """Runs the stream under the folder's settings, and gives the machine's mean load meanwhile."""
    load = folder / "load"
    if not load.exists():
        # A JVM reads its defaults once, so each run has a process of its own.
        with subprocess.Popen([sys.executable, HERE / "stream.py", folder]) as process:
            loads = []
            while process.poll() is None:
                loads.append(os.getloadavg()[0])
                time.sleep(1)
        if process.returncode != 0:
            sys.exit(f"Spark failed in {folder}")
        load.write_text(str(statistics.mean(loads)))
    return float(load.read_text())


def trial(title: str, folder: Path, settings: list[str]) -> Run:
    load, flags = run_on_spark(folder), [f"--set={setting}" for setting in settings]
    forecast = mrsim("replay", folder.parent / "recorded" / "events", *flags)["applications"][0]
    # Only under a policy does a run of a fixed size list its executors over time.
    real = mrsim("replay", folder / "events", "--set=control.max_nodes=4")["applications"][0]
    return Run(title, real, forecast, load)


def tune(root: Path, target: float) -> list[str]:
    """Exports the cheapest policy that meets the target, and gives its settings."""
    scenario, stored = root / "bursts.ron", root / "tuned" / "tuning.json"
    if not stored.exists():
        mrsim("import", root / "recorded" / "events", "--out", scenario)
        flags = [f"--vary={FIELDS}", f"--target=response_time<={target}", f"--export={root / 'tuned' / CONF}"]
        tuning = mrsim("tune", scenario, *flags)
        stored.write_text(json.dumps(tuning))
    fields = json.loads(stored.read_text())["fields"]
    return [f"{field['path']}={field['tuned']}" for field in fields if field["tuned"] is not None]


def draw(runs: list[Run]) -> None:
    figure = Figure(figsize=(8, 1.7 * len(runs)), layout="constrained")
    for axes, run in zip(figure.subplots(len(runs), sharex=True, sharey=True), runs, strict=True):
        measured, predicted = run.real["executors_over_time"], run.forecast["executors_over_time"]
        times, counts = [step["time"] for step in measured], [step["recorded"] for step in measured]
        axes.fill_between(times, counts, step="post", color="#c8c8c8", label="measured")
        times, counts = [step["time"] for step in predicted], [step["predicted"] for step in predicted]
        axes.step(times, counts, where="post", color="#0072b2", label="predicted from the recorded run")
        axes.set_title(run.title, loc="left", fontsize="medium")
        axes.set(ylabel="executors", yticks=range(5), ylim=(0, 4.3), xmargin=0)
        axes.spines[["top", "right"]].set_visible(False)
    axes.set_xlabel("seconds since the application's start")
    figure.legend(*axes.get_legend_handles_labels(), loc="outside upper right", ncols=2, frameon=False)
    with rc_context({"svg.fonttype": "none"}):
        figure.savefig(HERE / "executors.svg", metadata={"Date": None, "Creator": None})


def result(runs: list[Run], target: float) -> str:
    before, promised, measured = runs[0].real["recorded"], runs[1].forecast["predicted"], runs[1].real["recorded"]
    low, usual, high, real = (
        1 - figures["executor_seconds"] / before["executor_seconds"]
        for figures in (runs[1].forecast["predicted_high"], promised, runs[1].forecast["predicted_low"], measured)
    )
    verdict = "meets" if measured["mean_job_time"] <= target else "misses"
    predictions = "\n".join(f"| {run.title} | {' | '.join(map(run.cells, FIGURES))} |" for run in runs)
    replays = "\n".join(f"| {run.title} | {' | '.join(map(run.own_error, FIGURES))} | {run.load:.1f} |" for run in runs)
    return f"""\
The [tuned policy]({CONF}) was promised to save **{usual:.0%}** of the executor-seconds, in a range of {low:.0%} to
{high:.0%}, and it saved **{real:.0%}**. Its jobs took {measured["mean_job_time"]:.1f} s on average,
which {verdict} the target of {target:.1f} s.

This is what each run measured, and the error of its prediction from the recorded run.

| Policy | Executor-seconds | Error | Mean job time (s) | Error | 95th percentile (s) | Error |
|---|--:|--:|--:|--:|--:|--:|
{predictions}

These are the errors when each run is simulated from its own log, and so with its own boots and its own tasks' times.
The load is the mean number of threads that wanted one of the machine's {os.cpu_count()} cores during the run.

| Policy | Executor-seconds | Mean job time | 95th percentile | Load |
|---|--:|--:|--:|--:|
{replays}"""


def main(root: Path) -> None:
    for name, settings in [("recorded", RECORDED), *((name, other[1]) for name, other in OTHERS.items())]:
        (root / name).mkdir(parents=True, exist_ok=True)
        (root / name / CONF).write_text(settings)
    (root / "tuned").mkdir(exist_ok=True)
    runs = [trial("Recorded: Spark's defaults", root / "recorded", [])]
    target = round(SLACK * runs[0].real["recorded"]["mean_job_time"], 1)
    runs.append(trial("Tuned", root / "tuned", tune(root, target)))
    runs += [trial(title, root / name, settings) for name, (title, _, settings) in OTHERS.items()]

    draw(runs)
    shutil.copy(root / "tuned" / CONF, HERE)
    text, page = result(runs, target), HERE / "README.md"
    page.write_text(re.sub(r"(?s)(?<=## Result\n\n).*?(?=\n\n!\[)", text, page.read_text()))
    print(text)


if __name__ == "__main__":
    main(Path(sys.argv[1]).resolve())
