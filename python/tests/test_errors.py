"""Bad input, and Ctrl-C."""

import _thread
import itertools
import threading

import pytest
from support import SHORT, command, flags, wait_until

import mrsim

RATE = "workload.arrivals.rate"


@pytest.mark.parametrize(
    ("scenario", "settings", "kind", "code"),
    [
        ("mm2", {}, mrsim.InputError, 2),
        ("missing.ron", {}, mrsim.InputError, 2),
        ("typo.ron", {}, mrsim.InputError, 2),
        ("mm1", {"cluster.nodse": 2}, mrsim.InputError, 2),
        ("mm1", {RATE: float("nan")}, mrsim.InputError, 2),
        ("mm1", {RATE: 1e7, "run.replications": 1, "run.warmup": "Off"}, mrsim.RunError, 3),
    ],
)
def test_exceptions_have_the_command_s_messages(scenario, settings, kind, code, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "typo.ron").write_text(mrsim.examples()["mm1"].replace("cluster", "clustr"))
    with pytest.raises(kind) as caught:
        mrsim.run(scenario, set=settings, plots=False)
    done = command("run", scenario, *flags(settings))
    assert (done.returncode, done.stderr) == (code, f"error: {caught.value}\n")


@pytest.mark.parametrize(
    ("call", "kind", "message"),
    [
        (lambda: mrsim.run("(workload: ("), mrsim.InputError, "closing bracket"),
        (lambda: mrsim.run("mm1", threads=0), mrsim.InputError, "`threads` is 0"),
        (lambda: mrsim.run("mm1", threads="2"), mrsim.InputError, "`threads` is '2'"),
        (lambda: mrsim.run("mm1", max_replications=2.5), mrsim.InputError, "`max_replications` is 2.5"),
        (lambda: mrsim.run("mm1", seed=-1), mrsim.InputError, "run.seed=-1"),
        (lambda: mrsim.run("mm1", precision=5), mrsim.InputError, "not a share"),
        (lambda: mrsim.run("mm1", precision=0.1, precision_of="thruput"), mrsim.InputError, "mean `throughput`"),
        (lambda: mrsim.run("mm1", set="cluster.nodes=2"), TypeError, "a dict of paths"),
        (lambda: mrsim.run("mm1", set={"": 2}), mrsim.InputError, "not a path"),
        (lambda: mrsim.run("mm1", set={"cluster.nodes": object()}), TypeError, "cannot hold"),
        (lambda: mrsim.run("mm1", set=SHORT, plots=False).to_html(), mrsim.InputError, "plots=False"),
        (lambda: mrsim.sweep("mm1", {}), mrsim.InputError, "nothing is varied"),
        (lambda: mrsim.sweep("mm1", {RATE: []}), mrsim.InputError, "no values"),
        (lambda: mrsim.sweep("mm1", {RATE: 0.5}), TypeError, "a list of values"),
        (lambda: mrsim.sweep("mm1", {RATE: itertools.count()}), mrsim.InputError, "limit of 100000"),
        (lambda: mrsim.sweep("mm1", {RATE: range(999), "run.seed": range(999)}), mrsim.InputError, "limit of 100000"),
        (lambda: mrsim.sweep("mm1", {"cluster.nodse": [1, 2]}), mrsim.InputError, "mean `nodes`"),
        (lambda: mrsim.sweep("mm1", {RATE: [0.5]}, mode="guess"), mrsim.InputError, "unknown mode"),
        (lambda: mrsim.validate("mm1", predictions={"respons_time": 2}), mrsim.InputError, "predictions:1"),
        (lambda: mrsim.sweep("mm1", {RATE: [0.5]}, executor=4), TypeError, "`executor` takes an object"),
        (lambda: mrsim.sweep("mm1", {RATE: [0.5]}, metrics=None), mrsim.InputError, "`metrics` is empty"),
        (lambda: mrsim.validate("mm1", predictions=[]), mrsim.InputError, "no rows"),
        (lambda: mrsim.sweep("mm1", "cluster.nodes=1,2"), TypeError, "not 'cluster.nodes=1,2'"),
        (lambda: mrsim.tune("day", {"control.law.kp": 3}), mrsim.InputError, "not a range"),
        (lambda: mrsim.tune("mm1"), mrsim.InputError, "no control law"),
    ],
)
def test_a_wrong_argument_is_named(call, kind, message):
    with pytest.raises(kind, match=message):
        call()


def test_another_thread_runs_meanwhile_and_its_ctrl_c_stops_the_run(tmp_path):
    def interrupt_once_under_way():
        # The run has opened its hidden file. Were the GIL held, this thread could never see that.
        wait_until(lambda: any(tmp_path.iterdir()))
        _thread.interrupt_main()

    threading.Thread(target=interrupt_once_under_way).start()
    with pytest.raises(KeyboardInterrupt):
        mrsim.run("mm1", set={"run.until": "Jobs(1e11)", "run.warmup": "Off"}, states_csv=tmp_path / "states.csv")
    # The file goes only when the simulation has ended.
    wait_until(lambda: not any(tmp_path.iterdir()))


def test_ctrl_c_does_not_wait_for_a_controller_that_is_stuck():
    released = threading.Event()

    class Stuck:
        def decide(self, seen):
            _thread.interrupt_main()
            released.wait()

    with pytest.raises(KeyboardInterrupt):
        mrsim.run("day", controller=Stuck(), threads=1)
    released.set()
