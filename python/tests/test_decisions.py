"""`compare`, `size`, `identify` and `export`, against the command line and against theory."""

import pickle

import pytest
from support import INPUTS, MORNING, SHORT, Pi, assert_is_the_command_s, command_json, flags

import mrsim

RATE = "workload.arrivals.rate"


def test_a_comparison_is_the_command_s(tmp_path):
    result = mrsim.compare("day", {"control.law": ["Pi", "Hpa"]}, set=MORNING, seed=3, replications=2)
    arguments = ["compare", "day", "--vary=control.law=Pi,Hpa", *flags(MORNING), "--seed=3", "--replications=2"]
    assert_is_the_command_s(result, arguments, tmp_path)
    assert list(result.runs) == ["control.law=Pi", "control.law=Hpa"] and set(result.ranking) == set(result.runs)
    assert pickle.loads(pickle.dumps(result)).ranking == result.ranking


def test_a_second_server_saves_what_erlang_says():
    # At a rate of 0.5, M/M/1 takes 2 s and M/M/2 takes 16/15 s.
    result = mrsim.compare(
        "mm1", [{"cluster.nodes": 1}, {"cluster.nodes": 2}], set=SHORT | {RATE: 0.5}, replications=32
    )
    mean, low, high = result.differences["cluster.nodes=2"]["response_time"]
    assert abs(mean - (16 / 15 - 2)) < high - low < 0.2
    rows = result.to_pandas().query("metric == 'response_time'")
    assert list(rows["value"]) == [*(run.metrics["response_time"].mean for run in result.runs.values()), mean]
    assert list(rows["baseline"].notna()) == [False, False, True]


def test_texts_of_one_name_are_told_apart():
    result = mrsim.compare([mrsim.examples()["mm1"]] * 2, set=SHORT | {"name": "queue"}, plots=False)
    assert list(result.runs) == ["scenario 1", "scenario 2"]


def test_controllers_are_rivals_of_the_scenario_s_law():
    class Large:
        def decide(self, seen):
            return 60

    result = mrsim.compare("day", controller={"same": Pi(), "large": Large()}, set=MORNING, plots=False)
    assert list(result.runs) == ["Pi", "controller `same`", "controller `large`"]
    same, large = (difference["node_hours"] for difference in result.differences.values())
    assert same.mean == 0 and large.low > 0
    assert list(mrsim.compare("day", controller=Large(), set=MORNING, plots=False).runs) == ["Pi", "controller `Large`"]


def test_a_sizing_is_the_command_s(tmp_path):
    result = mrsim.size("mm1", "response_time<=2", max=50)
    assert_is_the_command_s(result, ["size", "mm1", "--target=response_time<=2", "--max=50"], tmp_path)
    # At a rate of 0.9, M/M/1 takes 10 s and M/M/2 takes 1 / (1 - 0.45²) s.
    rows = result.to_pandas()
    assert result.size == 2 and list(rows["met"]) == [False, True]
    assert list(rows["value"]) == pytest.approx([10, 1 / (1 - 0.45**2)])
    assert mrsim.size("mm1", ["response_time<=0.5"], plots=False).size is None
    crews = mrsim.size("ke-three-nodes", "cluster_availability>=0.5", find="crews")
    assert crews.to_dict() == command_json(
        "size", "ke-three-nodes", "--target=cluster_availability>=0.5", "--find=crews"
    )


def test_a_model_of_measurements_is_the_command_s(tmp_path):
    result = mrsim.identify(INPUTS / "measured.csv", phase_margin=45)
    assert_is_the_command_s(result, ["identify", INPUTS / "measured.csv", "--phase-margin=45"], tmp_path)
    assert result.pi["phase_margin"] == pytest.approx(45) and 1 in list(result.to_pandas()["order"])


def test_a_model_of_a_scenario_is_the_command_s(tmp_path):
    result = mrsim.identify("load-step", noise="10%", replications=2, out=tmp_path / "a.ron", plots=False)
    arguments = ["load-step", "--noise=10%", "--replications=2", "--out", tmp_path / "b.ron"]
    assert result.to_dict() == command_json("identify", *arguments)
    assert (tmp_path / "a.ron").read_bytes() == (tmp_path / "b.ron").read_bytes()
    # More nodes shorten the response.
    assert result.pi["kp"] < 0 and result.pi["phase_margin"] == pytest.approx(60)


def test_an_export_is_the_command_s(tmp_path):
    result = mrsim.export("day", set={"control.law": "Hpa"}, out=tmp_path / "hpa.yaml")
    assert result.to_dict() == command_json("export", "day", "--set=control.law=Hpa")
    assert "kind: HorizontalPodAutoscaler" in result.text == (tmp_path / "hpa.yaml").read_text(encoding="utf-8")
    with pytest.raises(mrsim.InputError, match="no plots"):
        result.figures()


@pytest.mark.parametrize(
    ("call", "cause"),
    [
        (lambda: mrsim.compare("mm1"), "nothing to compare with"),
        (lambda: mrsim.compare([]), "`scenarios` is empty"),
        (lambda: mrsim.size("mm1", []), "`targets` is empty"),
        (lambda: mrsim.size("mm1", "response_time<=2", find="racks"), "nodes, crews or spares"),
        (lambda: mrsim.size("mm1", "response_time<=2", max=0), "`max` is 0"),
        (lambda: mrsim.identify(["day", "load-step"]), "one cluster"),
        (lambda: mrsim.identify(INPUTS / "measured.csv", seed=1), "are for a scenario"),
        (lambda: mrsim.identify("day", order=5), "from 1 to 4"),
        (lambda: mrsim.export("day"), "Pi"),
    ],
)
def test_bad_input_names_its_cause(call, cause):
    with pytest.raises(mrsim.InputError, match=cause):
        call()
