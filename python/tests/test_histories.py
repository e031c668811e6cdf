"""`replay` and `import_`, against the command line and against what really ran."""

import pickle
import shutil

import pytest
from support import INPUTS, SPARK, assert_is_the_command_s, command_json

import mrsim

IDLE = "control.law.executorIdleTimeout"


def test_a_replay_of_spark_is_the_command_s(tmp_path):
    result = mrsim.replay(SPARK / "trickle.xz", as_="stream", set={IDLE: 5})
    assert_is_the_command_s(result, ["replay", SPARK / "trickle.xz", "--as=stream", f"--set={IDLE}=5"], tmp_path)
    (application,) = pickle.loads(pickle.dumps(result)).applications
    assert application.kind == "stream" and application.recorded.executor_seconds == pytest.approx(1065, abs=1)
    assert application.predicted_low < application.predicted < application.predicted_high < application.recorded


def test_a_replay_of_hadoop_is_the_command_s(tmp_path):
    result = mrsim.replay([INPUTS / "tuesday.json"], train=INPUTS / "monday.json")
    assert_is_the_command_s(result, ["replay", INPUTS / "tuesday.json", "--train", INPUTS / "monday.json"], tmp_path)
    rows = result.to_pandas()
    assert (rows["simulated"] / rows["measured"] - 1).abs().median() == pytest.approx(result.error["median"])


def test_an_import_is_the_command_s(tmp_path):
    result = mrsim.import_(INPUTS / "monday.json", fit=True, nodes=3, set={"cluster.scheduler": "Fair"})
    arguments = ["import", INPUTS / "monday.json", "--fit", "--nodes=3", "--set=cluster.scheduler=Fair"]
    assert_is_the_command_s(result, arguments, tmp_path)
    assert list(result.to_pandas()["path"]) == [str(INPUTS / "monday.json")]


def test_a_failure_log_is_read_by_its_named_columns(tmp_path):
    log = tmp_path / "log.csv"
    log.write_text("box,went,came,hall\na,0,60,1\nb,100,130,2\nc,200,210,3\na,300,400,1\n")
    columns = {"node_column": "box", "start_column": "went", "end_column": "came", "time_format": "min"}
    result = mrsim.import_(log, outages=True, where={"hall": [1, 2]}, **columns)
    named = [f"--{key.replace('_', '-')}={value}" for key, value in columns.items()]
    assert result.to_dict() == command_json("import", log, "--outages", "--where=hall=1", "--where=hall=2", *named)
    assert result.to_dict()["shape"]["nodes"] == 2


def test_a_log_becomes_a_tuned_policy(tmp_path):
    imported = mrsim.import_(SPARK / "trickle.xz", as_="stream", set={"cluster.nodes": 1}, out=tmp_path / "app.ron")
    assert imported.scenario == (tmp_path / "app.ron").read_text(encoding="utf-8")
    effort = {"budget": 12, "replications": 2, "final_replications": 8}
    conf = tmp_path / "spark-defaults.conf"
    tuning = mrsim.tune(imported.scenario, {IDLE: (5, 60)}, targets="response_time<=10", export=conf, **effort)
    assert f"executorIdleTimeout {tuning.values.get(IDLE, 30):.0f}s" in conf.read_text(encoding="utf-8")
    assert mrsim.export(tuning.scenarios[0]).text == conf.read_text(encoding="utf-8")


def test_bad_input_names_its_cause_and_loses_nothing(tmp_path):
    log = shutil.copy(SPARK / "fair.xz", tmp_path)
    for call, cause in [
        (lambda: mrsim.replay([]), "`files` is empty"),
        (lambda: mrsim.replay(tmp_path / "absent"), "absent"),
        (lambda: mrsim.replay(log, as_="server"), "batch or stream"),
        (lambda: mrsim.import_(log, out=log), "fair.xz"),
    ]:
        with pytest.raises(mrsim.InputError, match=cause):
            call()
    assert (tmp_path / "fair.xz").read_bytes() == (SPARK / "fair.xz").read_bytes()
