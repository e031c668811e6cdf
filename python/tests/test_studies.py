"""Each function against the command line, and against theory."""

import datetime
import json
import math
import pickle
import shutil
import subprocess
import sysconfig
from pathlib import Path

import numpy
import pandas
import pytest
from support import MORNING, SHORT, command, command_json, flags

import mrsim

RATE = "workload.arrivals.rate"


def test_the_installed_command_is_the_command_line():
    program = shutil.which("mrsim", path=sysconfig.get_path("scripts"))
    assert subprocess.check_output([program, "--version"], text=True) == f"mrsim {mrsim.__version__}\n"
    assert subprocess.run([program, "run", "no-such"], capture_output=True, check=False).returncode == 2


def test_a_run_is_the_command_s(tmp_path):
    result = mrsim.run("queries-and-batch", set=SHORT, seed=7, jobs_csv=tmp_path / "a.csv")
    arguments = ["run", "queries-and-batch", *flags(SHORT), "--seed=7"]
    assert result.to_dict() == command_json(*arguments, "--jobs-csv", tmp_path / "b.csv", "--report", tmp_path / "page")
    assert f"{result}\n" == command(*arguments).stdout
    assert result.to_html() == (tmp_path / "page").read_text(encoding="utf-8")
    assert (tmp_path / "a.csv").read_bytes() == (tmp_path / "b.csv").read_bytes()
    assert result == mrsim.run("queries-and-batch", set=SHORT, seed=7, threads=1, plots=False)
    assert result != mrsim.run("queries-and-batch", set=SHORT, seed=8, plots=False)


def test_the_other_studies_are_the_command_s():
    assert mrsim.solve("ke-three-nodes").to_dict() == command_json("solve", "ke-three-nodes")
    validation = mrsim.validate("erlang-loss", set=SHORT, tolerance="5%", precision=0.02, precision_of="throughput")
    precision = ["--precision=2%", "--precision-of=throughput"]
    assert validation.to_dict() == command_json("validate", "erlang-loss", *flags(SHORT), "--tolerance=5%", *precision)


def test_a_tuning_is_the_command_s(tmp_path):
    tuning = mrsim.tune(
        "day",
        {"control.law.kp": (-0.5, -0.01), "sensors.window": (datetime.timedelta(minutes=2), "20min")},
        targets="slo_violation_time<=1h",
        budget=24,
        replications=2,
        final_replications=4,
        set=MORNING,
        out=tmp_path / "tuned.ron",
    )
    search = ["--vary=control.law.kp=-0.5..-0.01,sensors.window=2min..20min", "--target=slo_violation_time<=1h"]
    effort = ["--budget=24", "--replications=2", "--final-replications=4"]
    assert tuning.to_dict() == command_json("tune", "day", *search, *effort, *flags(MORNING))
    assert tuning.feasible and -0.5 <= tuning.values["control.law.kp"] <= -0.01
    again = mrsim.run(tmp_path / "tuned.ron", seed=tuning.to_dict()["fresh_seed"], set={"run.replications": 4})
    assert again.metrics["node_hours"] == tuning.judgements[0].tuned["node_hours"]
    assert tuning.to_pandas()["sensors.window"].between(120, 1200).all()


def test_figures_read_as_theory_says():
    result = mrsim.run("mm1", set={RATE: 0.5})
    mean, low, high = result.metrics["response_time"]
    assert low < mean < high and abs(mean - 2) < 2 * (high - low) < 0.1
    assert math.isnan(result.metrics["data_loss"].mean)
    assert result.to_pandas().set_index("metric").loc["throughput", "value"] == result.metrics["throughput"].mean
    exact = next(iter(mrsim.solve("mm1", set={RATE: 0.5}).models.values()))
    assert exact.exact and exact.metrics["response_time"] == pytest.approx(2)


def test_a_scenario_is_a_name_a_path_or_text(tmp_path):
    text = mrsim.examples()["mm1"]
    path = tmp_path / "mine (1).ron"
    path.write_text(text, encoding="utf-8")
    one_line = " ".join(text.splitlines()[1:])
    sources = ["mm1", path, str(path), text, "\ufeff" + text.replace("\n", "\r\n"), one_line]
    assert len({mrsim.run(source, set=SHORT).metrics["response_time"] for source in sources}) == 1


@pytest.mark.parametrize(
    ("path", "value", "typed"),
    [
        ("cluster.nodes", numpy.int64(2), "2"),
        (RATE, numpy.float32(0.5), "0.5"),
        (RATE, "30/min", "0.5"),
        ("cluster.scheduler", "Fair", "Fair"),
        ("name", "Fair (2)", "Fair (2)"),
        ("admission.max_jobs", None, "None"),
        ("run.until", {"Time": datetime.timedelta(hours=1)}, "Time(3600)"),
        ("workload.jobs[0].map.work", {"Erlang": {"k": 2, "mean": "500ms"}}, "Erlang(k: 2, mean: 0.5)"),
        ("workload.jobs[0].map.work", {"Empirical": numpy.array([0.25, 1e-5])}, "Empirical([0.25, 0.00001])"),
        ("cluster.nodes", {"Steps": [(0, 1), ("5min", 2)]}, "Steps([(0, 1), (300, 2)])"),
        ("cluster", {"nodes": 2, "slots": "Shared(2)"}, "(nodes: 2, slots: Shared(2))"),
        (
            "workload.jobs",
            [{"name": 'say "Fair"', "map": {"tasks": 1, "work": 0.5}}],
            r'[(name: "say \"Fair\"", map: (tasks: 1, work: 0.5))]',
        ),
    ],
)
def test_python_values_mean_what_one_would_type(path, value, typed):
    ours = mrsim.run("mm1", set=SHORT | {path: value}, plots=False).to_dict()
    theirs = command_json("run", "mm1", *flags(SHORT | {path: typed}))
    assert ours | {"scenario": ""} == theirs | {"scenario": ""}


def test_a_sweep_s_table_is_the_command_s_csv(tmp_path):
    result = mrsim.sweep("queries-and-batch", {"cluster.nodes": [0.5, 40]}, set=SHORT)
    command("sweep", "queries-and-batch", "--vary=cluster.nodes=0.5,40", *flags(SHORT), "--csv", tmp_path / "a.csv")
    judged = mrsim.sweep("mm1", {RATE: "0.2..0.6:0.4"}, mode="both", set=SHORT)
    command("sweep", "mm1", f"--vary={RATE}=0.2,0.6", "--mode=both", *flags(SHORT), "--csv", tmp_path / "b.csv")
    for sweep, name in [(result, "a.csv"), (judged, "b.csv")]:
        # The file guards text against spreadsheets.
        written = pandas.read_csv(tmp_path / name).replace("^'", "", regex=True)
        ours, theirs = (json.loads(table.to_json(double_precision=15)) for table in (sweep.to_pandas(), written))
        assert list(ours.items()) == list(theirs.items())
    assert "cluster.nodes" in result.points[0].error and result.points[1].error is None


def test_a_sweep_takes_a_grid_or_its_points():
    grid = mrsim.sweep("mm1", {"cluster.nodes": range(1, 3), RATE: numpy.array([0.25, 0.5])}, mode="solve")
    points = [{"cluster.nodes": nodes, RATE: rate} for nodes in (1, 2) for rate in (0.25, 0.5)]
    assert [point.set for point in grid.points] == points
    assert (
        grid == mrsim.sweep("mm1", points, mode="solve") == mrsim.sweep("mm1", pandas.DataFrame(points), mode="solve")
    )


def test_a_table_s_named_index_is_a_column_and_its_empty_cells_are_left_out():
    points = [{RATE: 0.25, "admission.max_jobs": 2.0}, {RATE: 0.5}]
    table = pandas.DataFrame(points).set_index(RATE)
    assert [point.set for point in mrsim.sweep("mm1", table, mode="solve").points] == points


def test_a_sweep_resumes(tmp_path):
    first, second = (mrsim.sweep("mm1", {RATE: [0.1, 0.2]}, set=SHORT, checkpoint=tmp_path / "kept") for _ in range(2))
    assert first == second and "2 of them from the checkpoint" in str(second)


def test_own_predictions_are_judged(tmp_path):
    one = mrsim.validate("mm1", set={RATE: 0.5}, predictions={"response_time": 2.125, "throughput": 0.5})
    checks = one.models["own"].checks
    assert (checks["response_time"].verdict, checks["throughput"].verdict) == ("differs", "agrees")
    assert checks["response_time"].error.mean == 2.125 / one.metrics["response_time"].mean - 1

    table = pandas.DataFrame({RATE: [0.25, 0.5], "response_time": [4 / 3, 2], "throughput": [None, 0.5]})
    table.to_csv(tmp_path / "own.csv", index=False)
    many = mrsim.validate("mm1", set=SHORT, predictions=table)
    assert many.points[0].models["own"].metrics == {"response_time": 4 / 3}
    assert many == mrsim.validate("mm1", set=SHORT, predictions=tmp_path / "own.csv")
    assert many.to_dict() == command_json("validate", "mm1", *flags(SHORT), "--predictions", tmp_path / "own.csv")


def test_a_result_survives_pickling():
    result = mrsim.run("mm1", set=SHORT)
    copy = pickle.loads(pickle.dumps(result))
    assert copy == result and copy.figures() == result.figures() != {} and copy.metrics == result.metrics


@pytest.mark.parametrize("release", ["0.1.0", "0.2.0", "0.3.0"])
def test_the_pickles_of_each_release_still_load(release):
    # Of mm1 at a rate of 0.5, with SHORT.
    solved, validation, sweep, point = pickle.loads(Path(__file__).with_name(f"stored-{release}.pickle").read_bytes())
    assert solved.figures() and solved.to_html() and solved.to_pandas()["exact"].any()
    assert validation.metrics["throughput"] == sweep.points[0].metrics["throughput"] == point.metrics["throughput"]
    assert point.metrics["throughput"].mean == pytest.approx(0.5, rel=0.05)
    for models in (solved.models, validation.models, point.models):
        assert next(iter(models.values())).metrics["response_time"] == pytest.approx(2)


def test_doubts_are_warnings_at_the_caller_s_line():
    with pytest.warns(mrsim.ResultWarning, match="steady state") as caught:
        result = mrsim.run("mm1", set=SHORT | {RATE: 2})
    assert [str(warning.message) for warning in caught] == result.warnings
    assert Path(caught[0].filename) == Path(__file__)


def test_percentiles_a_deadline_and_the_tail_reach_python():
    settings = {"workload.arrivals.rate": 0.5, "run.percentiles": [99.9], "run.deadline": 4}
    run = mrsim.run("mm1", set=settings)
    # The response time is exponential, with a mean of 2 s.
    assert run.metrics["deadline_misses"].mean == pytest.approx(math.exp(-2), rel=0.1)
    assert run.metrics["response_time_p99_9"].mean == pytest.approx(2 * math.log(1000), rel=0.1)
    assert run.tail[99.9].mean == run.metrics["response_time_p99_9"].mean


def test_a_rare_event_and_the_estimators_reach_python():
    limited = {"workload.arrivals.rate": 0.5, "admission.max_jobs": 30, "run.until": "Jobs(2000)"}
    run = mrsim.run("mm1", set=limited, rare="service_availability", precision="30%")
    mean, low, high = run.unavailability["service_availability"]
    assert abs(mean - 0.5**31 / (1 - 0.5**31)) < high - low < mean
    assert run.estimators == {"service_availability": "splitting"}
    point = mrsim.sweep("mm1", {"run.estimator": ["Controlled"]}, set=limited).points[0]
    assert point.estimators["response_time"] == "controlled"
