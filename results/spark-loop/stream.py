"""Runs a fixed stream of jobs on real Spark, on this machine alone.

Usage: stream.py FOLDER. The policy is the `spark-defaults.conf` there, and the event log goes to its `events`. The first
run leaves an archive of Java's classes beside FOLDER, from which executors start with less work.
"""

import multiprocessing
import os
import random
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

import pyspark

HOME = Path(pyspark.__file__).parent
JARS = str(HOME / "jars" / "*")
SECONDS = 280
# Each burst's start and end in seconds, and its jobs a second.
BURSTS = [(0, 45, 0.25), (110, 150, 0.35), (210, 245, 0.25)]
# One machine stands in for four, so its JVMs must start with little work.
LIGHT = "-XX:TieredStopAtLevel=1 -XX:+UseSerialGC -XX:+UnlockDiagnosticVMOptions -XX:-BytecodeVerificationRemote"
MACHINE = {
    "spark.master": "local-cluster[4,3,512]",
    "spark.app.name": "bursts",
    "spark.executor.memory": "512m",
    "spark.executor.cores": "3",
    "spark.executor.extraClassPath": JARS,
    "spark.driver.extraJavaOptions": LIGHT,
    "spark.ui.enabled": "false",
    "spark.ui.showConsoleProgress": "false",
    "spark.master.rest.enabled": "false",
    "spark.shuffle.readHostLocalDisk": "false",
    "spark.eventLog.compress": "false",
    "spark.eventLog.rolling.enabled": "false",
    "spark.log.level": "ERROR",
}


def jobs() -> list[tuple[float, list[float], int]]:
    """Each job's arrival, the seconds of its first stage's tasks, and the number of tasks in its second."""
    draws, stream = random.Random(1), []
    for start, end, rate in BURSTS:
        at = float(start)
        while (at := at + draws.expovariate(rate)) < end:
            tasks = [draws.lognormvariate(1.0, 0.3) for _ in range(draws.randint(4, 9))]
            stream.append((at, tasks, draws.randint(2, 3)))
    return stream


def drive(settings: dict[str, str], stream: list[tuple[float, list[float], int]], seconds: float) -> None:
    with pyspark.SparkContext(conf=pyspark.SparkConf().setAll([*(MACHINE | settings).items()])) as context:
        # Tasks in Python would each need an interpreter. These only sleep, so that they need no core.
        java: Any = context._jsc

        def run(tasks: list[float], reduces: int) -> None:
            lengths = java.parallelize([f"{length:.3f}" for length in tasks], len(tasks))
            lengths.pipe(["sh", "-c", "read length; sleep $length"]).repartition(reduces).pipe("sleep 1.5").count()

        # The stream's clock starts when the first executor works.
        run([0.1, 0.1], 2)
        start, submitted = time.monotonic(), []
        with ThreadPoolExecutor(64) as threads:
            for at, tasks, reduces in stream:
                time.sleep(max(0.0, start + at - time.monotonic()))
                submitted.append(threads.submit(run, tasks, reduces))
        for job in submitted:
            job.result()
        time.sleep(max(0.0, start + seconds - time.monotonic()))


def archive_classes(archive: Path) -> None:
    """Java's class data sharing, for the classes that one executor loads in one job."""
    classes = archive.with_suffix(".txt")
    options = f"{LIGHT} -XX:DumpLoadedClassList={classes}"
    settings = {"spark.master": "local-cluster[1,3,512]", "spark.executor.extraJavaOptions": options}
    # A process can start only one driver's JVM.
    process = multiprocessing.get_context("spawn").Process(target=drive, args=(settings, [], 0))
    process.start()
    process.join()
    files = [f"-XX:SharedClassListFile={classes}", f"-XX:SharedArchiveFile={archive}"]
    subprocess.run(["java", "-Xshare:dump", *files, "-cp", JARS], stdout=subprocess.DEVNULL, check=True)


def main(folder: Path) -> None:
    (folder / "events").mkdir()
    os.environ.update(
        SPARK_CONF_DIR=str(folder),
        SPARK_HOME=str(HOME),
        SPARK_SCALA_VERSION="2.13",
        SPARK_LOCAL_IP="127.0.0.1",
        SPARK_LOCAL_HOSTNAME="127.0.0.1",
        SPARK_WORKER_DIR=str(folder / "work"),
    )
    archive = folder.parent / "classes.jsa"
    if not archive.exists():
        archive_classes(archive)
    settings = {
        "spark.executor.extraJavaOptions": f"{LIGHT} -XX:SharedArchiveFile={archive}",
        "spark.eventLog.enabled": "true",
        "spark.eventLog.dir": str(folder / "events"),
    }
    drive(settings, jobs(), SECONDS)


if __name__ == "__main__":
    main(Path(sys.argv[1]).resolve())
