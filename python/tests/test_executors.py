"""One sweep gives the same numbers however it is spread."""

import multiprocessing
import os
import signal
import subprocess
import sys
import tempfile
import threading
from concurrent.futures import ProcessPoolExecutor, ThreadPoolExecutor
from pathlib import Path

import distributed
import pytest
from support import MORNING, SHORT, Announcer, FatalPi, command_json, flags, wait_until

import mrsim

GRID = {"cluster.nodes": [12, 16, 20, 24], "cluster.scheduler": ["Fifo", "Fair"]}
ARGUMENTS = ["sweep", "day", "--vary=cluster.nodes=12..24:4", "--vary=cluster.scheduler=Fifo,Fair", *flags(MORNING)]


@pytest.fixture
def dask(tmp_path):
    """A scheduler and two worker processes on loopback. No nanny replaces a worker that dies."""
    loopback = {"host": "127.0.0.1", "dashboard_address": None}
    with distributed.LocalCluster(n_workers=0, **loopback) as cluster, distributed.Client(cluster) as client:
        words = [sys.executable, "-m", "distributed.cli.dask_worker", cluster.scheduler_address, "--nthreads=1"]
        words += ["--no-nanny", "--no-dashboard", "--host=127.0.0.1", "--dashboard-address=127.0.0.1:0"]
        environment = os.environ | {"PYTHONPATH": str(Path(__file__).parent)}
        workers = [subprocess.Popen(words, env=environment, cwd=tmp_path) for _ in range(2)]
        try:
            client.wait_for_workers(2, timeout=300)
            yield client, workers
        finally:
            for worker in workers:
                worker.kill()
                worker.wait()


def test_python_the_command_shards_and_dask_agree_even_if_a_worker_is_lost(dask, tmp_path):
    client, workers = dask
    expected = command_json(*ARGUMENTS)
    assert len({point["metrics"]["node_hours"]["mean"] for point in expected["points"]}) == 8
    assert mrsim.sweep("day", GRID, set=MORNING).to_dict() == expected

    shards = [tmp_path / f"{number}.json" for number in (1, 2, 3)]
    for shard in shards:
        command_json(*ARGUMENTS, f"--shard={shard.stem}/3", "--out", shard)
    assert command_json("merge", *shards) == expected

    assert mrsim.sweep("day", GRID, set=MORNING, executor=client.get_executor()).to_dict() == expected

    # One point only, so that the two workers cannot both meet their end.
    fatal = FatalPi(nodes=20, marker=tmp_path / "died")
    points = [point["set"] for point in expected["points"] if point["set"] != dict(zip(GRID, [20, "Fifo"]))]
    survived = mrsim.sweep("day", points, set=MORNING, controller=fatal, executor=client.get_executor())
    assert survived.to_dict()["points"] == [point for point in expected["points"] if point["set"] in points]
    wait_until(lambda: {worker.poll() for worker in workers} == {None, FatalPi.EXIT})
    assert len(client.nthreads()) == 1


def test_workers_in_another_folder_find_a_scenario_s_files(tmp_path, monkeypatch):
    (tmp_path / "study").mkdir()
    (tmp_path / "study/jobs.csv").write_text("arrival,maps,map_time\n0,2,10\n")
    text = '(workload: (arrivals: Trace(path: "jobs.csv")), cluster: (nodes: 1))'
    (tmp_path / "study/replay.ron").write_text(text)
    context = multiprocessing.get_context("spawn")
    with ProcessPoolExecutor(1, context, initializer=os.chdir, initargs=[Path(__file__).parent]) as pool:
        for folder, scenario in [(tmp_path, "study/replay.ron"), (tmp_path / "study", text)]:
            monkeypatch.chdir(folder)
            result = mrsim.sweep(scenario, {"cluster.nodes": [1, 2]}, executor=pool)
            assert [point.metrics["response_time"].mean for point in result.points] == [20, 10]
            assert result == mrsim.sweep(scenario, {"cluster.nodes": [1, 2]})


def test_failures_are_those_of_a_sweep_without_an_executor(tmp_path):
    with ThreadPoolExecutor(2) as pool:
        vary = {"cluster.nodes": [-1, 2]}
        spread = mrsim.sweep("mm1", vary, set=SHORT, mode="both", executor=pool)
        alone = mrsim.sweep("mm1", vary, set=SHORT, mode="both")
        assert spread == alone and spread.to_html() == alone.to_html() and spread.points[0].error
        with pytest.raises(mrsim.InputError, match="mean `nodes`"):
            mrsim.sweep("mm1", {"cluster.nodse": [1, 2]}, executor=pool)
        with pytest.raises(mrsim.InputError, match="checkpoint"):
            mrsim.sweep("mm1", vary, executor=pool, checkpoint=tmp_path / "kept")


@pytest.mark.skipif(sys.platform == "win32", reason="it has no signal for a thread")
@pytest.mark.parametrize("kind", ["threads", "processes"])
def test_ctrl_c_stops_the_tasks_that_a_pool_has_begun(kind, tmp_path, monkeypatch):
    def interrupt_once_under_way():
        # The caller has handed out all its tasks, and waits for the first.
        wait_until(lambda: marker.exists() and sys._current_frames()[caller].f_back.f_code.co_name == "result")
        signal.pthread_kill(caller, signal.SIGINT)

    caller, marker, spawn = threading.get_ident(), tmp_path / "begun", multiprocessing.get_context("spawn")
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path))
    threading.Thread(target=interrupt_once_under_way).start()
    # Leaving the block waits for the tasks, each of which would simulate three centuries.
    with ThreadPoolExecutor(1) if kind == "threads" else ProcessPoolExecutor(1, spawn) as pool:
        endless = {"run.until": "Time(1e10)"}
        with pytest.raises(KeyboardInterrupt):
            mrsim.sweep("day", {"run.seed": range(5)}, set=endless, controller=Announcer(marker), executor=pool)
    assert list(tmp_path.iterdir()) == [marker]


def test_more_points_than_tasks_keep_their_order():
    vary = {"workload.arrivals.rate": [number / 2000 for number in range(1, 26)], "cluster.nodes": range(1, 4)}
    with pytest.MonkeyPatch.context() as patch, ThreadPoolExecutor(2) as pool:
        patch.setattr("mrsim._executor._MOST_TASKS", 7)
        assert mrsim.sweep("mm1", vary, mode="solve", executor=pool) == mrsim.sweep("mm1", vary, mode="solve")
