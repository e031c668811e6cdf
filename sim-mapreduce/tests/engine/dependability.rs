//! Quorums, spares, shocks, masters and codes: theory against closed forms, and simulation against theory.

use sim_core::{Distribution, Family, Level};
use sim_mapreduce::Metric::{self, ClusterAvailability, DataAvailability, NodesUp};
use sim_mapreduce::experiment::{Experiment, Precision};
use sim_mapreduce::model::*;
use sim_mapreduce::theory::{self, Solution};

use crate::specs::{events, exp, fixed, listed, mm1, model, responses, results};

fn erlang(mean: f64) -> Distribution {
    Distribution::new(Family::Erlang { k: 2, mean }).unwrap()
}

fn hyper(mean: f64) -> Distribution {
    Distribution::new(Family::HyperExp { mean, cv: 2.0 }).unwrap()
}

/// Nodes without jobs that are up for 1000 s and repaired in 10 s, unless that is changed.
fn fleet(nodes: u32, min_up: u32, crews: Option<u32>, change: impl FnOnce(&mut Spec)) -> Spec {
    let mut spec = Spec::without_jobs(Level::fixed(nodes));
    (spec.cluster.min_up, spec.failures.breakdowns) = (min_up, Some(Breakdowns::new(exp(1000.0), exp(10.0), crews)));
    change(&mut spec);
    spec
}

fn master(uptime: Distribution, repair: Distribution, standbys: u32, failover: Distribution) -> Option<Master> {
    let mut master = Master::new(uptime, repair);
    (master.standbys, master.failover, master.coverage) = (standbys, failover, 0.95);
    Some(master)
}

fn group(nodes: u32, uptime: Distribution, repair: Option<Distribution>) -> NodeGroup {
    let mut group = NodeGroup::new(nodes, 1.0);
    (group.uptime, group.repair) = (Some(uptime), repair);
    group
}

fn coded(blocks: u32, data: u32, parity: u32) -> Option<Storage> {
    let mut storage = Storage::new(blocks);
    (storage.placement, storage.code) = (ReplicaPlacement::Random, Some(Code::new(data, parity)));
    Some(storage)
}

fn exact(spec: &Spec) -> Solution {
    let solutions = theory::solve(&model(spec));
    solutions.get("fleet-chain").filter(|it| it.exact).unwrap_or_else(|| panic!("{solutions:#?}")).clone()
}

/// Each with its unavailability, from a small chain written out by hand or from the binomial distribution.
fn published() -> [(Spec, Metric, f64); 5] {
    let groups = vec![group(1, exp(100.0), None), group(1, erlang(500.0), Some(hyper(2.0)))];
    let shocks = fleet(5, 3, Some(1), |it| it.failures.shocks = vec![Shock::new(exp(20_000.0), 2)]);
    let pair = master(exp(1000.0), exp(10.0), 1, exp(2.0));
    let masters = fleet(5, 1, None, |it| (it.failures.breakdowns, it.failures.master) = (None, pair));
    [
        (shocks, ClusterAvailability, 1.009_814_164e-4),
        (fleet(5, 5, Some(1), |it| it.failures.spares = 2), ClusterAvailability, 1.236_455_46e-4),
        (masters, ClusterAvailability, 2.132_877_502e-3),
        (fleet(3, 1, None, |it| it.cluster.groups = groups), ClusterAvailability, 1.0 / 11.0 / 251.0 / 101.0),
        (fleet(12, 1, None, |it| it.storage = coded(50, 6, 3)), DataAvailability, 1.163_665_995e-6),
    ]
}

#[test]
fn every_exact_model_gives_the_known_unavailability() {
    for (spec, metric, expected) in published() {
        assert!(exact(&spec).unavailability.contains_key(&metric));
        for solution in theory::solve(&model(&spec)).models.iter().filter(|it| it.exact) {
            let lost = solution.unavailability.get(&metric).unwrap_or(&expected);
            assert!((lost / expected - 1.0).abs() < 1e-8, "{}: {lost} should be {expected}", solution.model);
        }
    }
}

#[test]
fn splitting_finds_the_known_unavailability() {
    for (mut spec, metric, expected) in published() {
        spec.run = Run::new(Until::Time(1e5));
        let model = model(&spec);
        let results = Experiment::new(&model).precision(Some(Precision::rare(metric, 0.1, 200))).run().unwrap();
        let found = results.rare_estimate(metric).unwrap();
        let (mean, half_width) = (found.estimate.mean, found.estimate.half_width().unwrap());
        assert!(!found.doubtful && half_width <= 0.1 * mean, "{found:?}");
        assert!((mean - expected).abs() <= 2.0 * half_width, "{found:?} should be {expected}");
    }
}

#[test]
fn the_chain_of_the_fleet_agrees_with_simulation() {
    let often = |uptime, repair, crews| Some(Breakdowns::new(uptime, repair, crews));
    let specs = [
        fleet(4, 4, None, |it| {
            (it.failures.breakdowns, it.failures.spares) = (often(hyper(100.0), erlang(15.0), Some(2)), 2);
            (it.failures.shocks, it.cluster.boot) = (vec![Shock::new(erlang(150.0), 3)], erlang(3.0));
        }),
        fleet(5, 3, None, |it| {
            (it.failures.breakdowns, it.storage) = (often(exp(100.0), exp(10.0), Some(1)), coded(4, 2, 1));
            (it.failures.racks, it.cluster.racks) = (often(exp(200.0), erlang(20.0), None), 2);
            it.failures.shocks = vec![Shock::new(exp(300.0), 2)];
        }),
        fleet(7, 5, None, |it| {
            (it.failures.breakdowns, it.storage) = (often(erlang(60.0), exp(10.0), None), coded(3, 3, 2));
            (it.failures.racks, it.cluster.racks) = (often(hyper(200.0), exp(20.0), None), 3);
        }),
        fleet(2, 2, Some(1), |it| it.failures.master = master(hyper(50.0), erlang(20.0), 2, erlang(4.0))),
        fleet(3, 3, Some(1), |it| {
            it.cluster.groups = vec![group(1, exp(40.0), None), group(3, erlang(300.0), Some(exp(30.0)))];
            (it.failures.spares, it.failures.shocks) = (2, vec![Shock::new(exp(300.0), 2)]);
        }),
        fleet(5, 4, None, |it| {
            (it.cluster.groups, it.storage) = (vec![group(3, exp(60.0), Some(exp(5.0)))], coded(30, 2, 1));
            (it.failures.racks, it.cluster.racks) = (often(exp(200.0), exp(20.0), None), 2);
        }),
    ];
    for mut spec in specs {
        spec.run.until = Until::Time(1e5);
        let (solution, results) = (exact(&spec), results(&spec));
        for (&metric, expected) in solution.metrics.iter().filter(|entry| *entry.0 != Metric::Storage) {
            let found = results.estimate(metric).unwrap();
            let half_width = found.half_width().unwrap();
            assert!(half_width < 0.01 * expected, "{metric}: {found:?}");
            assert!((found.mean - expected).abs() <= 2.0 * half_width, "{metric}: {found:?} should be {expected}");
        }
    }
}

#[test]
fn no_model_of_the_jobs_is_exact_where_it_leaves_a_mechanism_out() {
    let changes: [fn(&mut Spec); 4] = [
        |it| it.failures.spares = 1,
        |it| it.failures.shocks = vec![Shock::new(exp(500.0), 1)],
        |it| it.failures.master = Some(Master::new(exp(500.0), exp(5.0))),
        |it| it.cluster.groups = vec![group(1, exp(500.0), None)],
    ];
    for change in changes {
        let mut spec = mm1(0.5, 1000);
        (spec.failures.breakdowns, spec.failures.recovery) =
            (Some(Breakdowns::new(exp(100.0), exp(1.0), None)), Recovery::Resume);
        change(&mut spec);
        let exact = theory::solve(&model(&spec)).models.into_iter().filter(|it| it.exact);
        assert_eq!(Vec::from_iter(exact.map(|it| it.model)), [theory::Chain::NAME, "fleet-chain"]);
    }
}

#[test]
fn spares_on_racks_that_fail_have_an_exact_model() {
    let spec = fleet(3, 2, Some(1), |it| {
        (it.failures.breakdowns, it.failures.spares) = (Some(Breakdowns::new(exp(50.0), exp(10.0), Some(1))), 1);
        (it.failures.racks, it.cluster.racks) = (Some(Breakdowns::new(exp(100.0), exp(20.0), None)), 2);
        (it.cluster.boot, it.run.until) = (exp(3.0), Until::Time(1e5));
    });
    let (best, results) =
        (&theory::solve_with(&model(&spec), theory::Effort::Thorough, &()).0.models[0], results(&spec));
    assert!(best.exact && best.metrics.len() == 2, "{best:?}");
    for (&metric, expected) in &best.metrics {
        let found = results.estimate(metric).unwrap();
        assert!(found.half_width().unwrap() < 0.05 * expected, "{found:?} is too wide to tell");
        assert!((found.mean - expected).abs() <= 2.0 * found.half_width().unwrap(), "{found:?} should be {expected}");
    }
}

#[test]
fn all_exact_models_count_the_same_quorum() {
    let mut spec = fleet(3, 2, Some(1), |it| it.failures.recovery = Recovery::Resume);
    (spec.workload, spec.admission.max_jobs) = (mm1(0.5, 1).workload, Some(Level::fixed(4)));
    spec.run.max_states = Some(10_000);
    let expected = (6e-4 + 6e-6) / (1.0 + 3e-2 + 6e-4 + 6e-6);
    let exact = theory::solve(&model(&spec)).models.into_iter().filter(|it| it.exact);
    let found = Vec::from_iter(exact.filter_map(|it| Some((it.model, *it.unavailability.get(&ClusterAvailability)?))));
    assert!(found.len() >= 3 && found.iter().all(|it| (it.1 / expected - 1.0).abs() < 1e-8), "{found:?}");
}

#[test]
fn tasks_run_on_without_a_master_and_none_starts() {
    // The master is down from 5 s to 15 s. The first task ends at 8 s, and the second must wait.
    let mut spec = listed(&[(0.0, &[8.0]), (1.0, &[2.0])], 1);
    spec.failures.master = Some(Master::new(fixed(5.0), fixed(10.0)));
    assert_eq!(responses(events(&spec)), [8.0, 16.0]);
}

#[test]
fn without_jobs_only_the_nodes_are_measured_and_the_length_is_chosen() {
    let results = results(&fleet(2, 1, None, |it| it.run.replications = 4));
    let found = results.estimate(NodesUp).unwrap();
    assert!(found.half_width().unwrap() < 0.01, "{found:?} is too wide to tell");
    assert!((found.mean - 2.0 / 1.01).abs() <= 2.0 * found.half_width().unwrap(), "{found:?}");
    assert!(results.estimate(Metric::Throughput).is_none() && results.estimate(Metric::ResponseTime).is_none());
}

#[test]
fn what_cannot_work_is_refused_at_its_field() {
    type Change = fn(&mut Spec);
    let cases: [(&str, Change); 7] = [
        ("cluster.min_up", |it| it.cluster.min_up = 6),
        ("failures.spares", |it| (it.failures.spares, it.storage) = (1, Some(Storage::new(1)))),
        ("failures.shocks[0].nodes", |it| it.failures.shocks = vec![Shock::new(exp(9.0), 0)]),
        ("failures.master.uptime", |it| it.failures.master = Some(Master::new(fixed(0.0), exp(1.0)))),
        ("cluster.groups[0].uptime", |it| it.cluster.groups = vec![group(1, fixed(0.0), None)]),
        ("storage.code", |it| it.storage = coded(1, 4, 2)),
        ("run.until", |it| it.run.until = Until::Jobs(9)),
    ];
    for (path, change) in cases {
        assert_eq!(Model::new(fleet(5, 1, None, change)).unwrap_err().path, path);
    }
}
