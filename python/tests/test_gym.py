import gymnasium
import numpy
import pytest
from gymnasium.utils.env_checker import check_env
from support import Pi

import mrsim
from mrsim.gym import FEATURES, ClusterEnv, features

# One job of 100 s at time 0, and an SLO of 50 s. Samples are 30 s apart.
ONE_JOB = """(
    workload: (arrivals: Listed([(at: 0, map: [100])])),
    cluster: (nodes: 1),
    slo: (response_time: 50),
    control: (max_nodes: 4),
)"""


def episode(environment, policy, seed=None):
    steps = [environment.reset(seed=seed)]
    while len(steps) == 1 or not (steps[-1][2] or steps[-1][3]):
        steps.append(environment.step(policy(environment.reading)))
    return steps


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("scenario", ["day", "open-day"])
def test_it_passes_gymnasium_s_checks(scenario):
    environment = gymnasium.make("mrsim/Cluster-v0", scenario=scenario).unwrapped
    # The checks reset it and sample an action before they give a seed.
    environment.np_random = numpy.random.default_rng(1)
    environment.action_space.seed(1)
    check_env(environment)


def test_an_episode_worked_by_hand():
    environment = ClusterEnv(ONE_JOB, slo_penalty=10)
    (first, info), *steps = episode(environment, lambda _: 2, seed=1)
    seen = dict(zip(FEATURES, first.tolist(), strict=True))
    assert info == {"time": 30} and seen.pop("arrival_rate") == pytest.approx(1 / 30)
    assert seen == dict.fromkeys(["availability", "jobs", "cpu_utilization", "nodes", "nodes_up"], 1) | {
        "response_time": 30,
        "clients": 0,
        "queue": 0,
        "nodes_booting": 0,
    }
    # The sample at 60 s is the first to break the SLO, and the job ends at 100 s.
    assert [reward * -3600 for _, reward, *_ in steps] == pytest.approx([2 * 30, (2 + 10) * 30, (2 + 10) * 10])
    assert [step[2:4] for step in steps] == [(False, False), (False, False), (True, False)]
    assert [step[4]["reconfigurations"] for step in steps] == [1, 0, 0]
    with pytest.raises(mrsim.RunError, match="reset"):
        environment.step(1)


def test_episodes_are_the_replications_of_a_run():
    # With no boot ending on a sample, it makes no difference where in that instant an order is given.
    settings = {"cluster.boot": 40.5, "run.warmup": "Off", "run.until": "Time(7210)", "run.replications": 2}
    environment, totals = ClusterEnv("day", set=settings), []
    for seed in (5, None):
        controller = Pi()
        controller.start(environment.setup)
        _, *steps = episode(environment, controller.decide, seed)
        assert steps[-1][2:4] == (False, True)
        assert all(step[0] in environment.observation_space for step in steps)
        totals += [step[4] for step in steps]
    run = mrsim.run("day", set=settings, seed=5)
    # An episode starts at the first sample.
    for metric, before in [("node_hours", 20 * 30 / 3600), ("slo_violation_time", 0), ("reconfigurations", 0)]:
        assert before + sum(info[metric] for info in totals) / 2 == pytest.approx(run.metrics[metric].mean, rel=1e-9)


def test_a_seed_fixes_the_episodes_that_follow():
    def last(environment, seed=None):
        return episode(environment, lambda _: 20, seed)[-1][0].tolist()

    one, other = (ClusterEnv(set={"run.until": "Time(3600)"}) for _ in range(2))
    # Until a seed is given, each draws one from its own generator.
    one.np_random, other.np_random = map(numpy.random.default_rng, (1, 2))
    assert last(one) != last(other)
    ones = [last(one, 3), last(one), last(one, 4)]
    assert ones == [last(other, 3), last(other), last(other, 4)]
    assert ones[0] != ones[1] != ones[2] != ones[0]


def test_it_runs_in_other_processes():
    environments = gymnasium.make_vec("mrsim/Cluster-v0", 2, "async", {"context": "spawn"})
    environments.reset(seed=1)
    observations, *_ = environments.step(numpy.array([10, 30]))
    environments.close()
    alone = ClusterEnv()
    alone.reset(seed=2)
    assert observations[1].tolist() == alone.step(30)[0].tolist() == features(alone.reading).tolist()


def test_it_works_under_the_usual_wrappers():
    settings = {"run.until": "Time(300)", "run.warmup": "Off"}
    environments = gymnasium.make_vec("mrsim/Cluster-v0", 2, "sync", set=settings, slo_penalty=0, render_mode=None)
    wrappers = gymnasium.wrappers.vector
    environments = wrappers.NormalizeObservation(wrappers.RecordEpisodeStatistics(environments))
    environments.reset(seed=1)
    infos = [environments.step(numpy.array([20, 20]))[-1] for _ in range(19)]
    # Nine steps, one that resets, and nine more.
    assert [step for step, info in enumerate(infos) if "episode" in info] == [8, 18]
    assert infos[8]["episode"]["r"] == pytest.approx([-20 * 270 / 3600] * 2)


def test_misuse_is_named():
    with pytest.raises(mrsim.InputError, match="no bounds"):
        ClusterEnv("mm1")
    with pytest.raises(mrsim.InputError, match="no `slo`"):
        ClusterEnv("mm1", set={"control.max_nodes": 2})
    with pytest.raises(mrsim.InputError, match="over by its first sample"):
        ClusterEnv(ONE_JOB, set={"sensors.period": 200}).reset(seed=1)
    environment = ClusterEnv(ONE_JOB)
    with pytest.raises(mrsim.RunError, match="reset"):
        environment.step(1)
    environment.reset(seed=1)
    with pytest.raises(mrsim.InputError, match="from 0 to 4"):
        environment.step(5)
    assert environment.step(0)[0][FEATURES.index("nodes")] == 1
