//! A model that is too large, or has no steady state, says so and leaves the others to answer.

use sim_core::{Distribution, Family};
use sim_mapreduce::model::{Slots, Spec};
use sim_mapreduce::theory;

use crate::specs::{Edit, alone, exp, ke, model, poisson, queue, retrying, solve, sound_ke, tandem};

#[track_caller]
fn assert_skips(spec: &Spec, name: &str, words: &str, answering: &[&str]) {
    let solutions = solve(spec);
    let skipped = solutions.skipped.iter().find(|skipped| skipped.model == name);
    assert!(skipped.is_some_and(|skipped| skipped.reason.contains(words)), "{name}: {:?}", solutions.skipped);
    assert!(solutions.get(name).is_none());
    answering.iter().for_each(|other| assert!(solutions.get(other).is_some(), "{other} should answer"));
}

#[test]
fn as_the_cluster_grows_the_chains_drop_out_one_by_one() {
    let failing = |nodes| ke(nodes, 1e-4, 1.0);
    assert_skips(&failing(15), "cluster-chain", "limit of 14", &["ke-joint-chain", "ke-product-form", "node-chain"]);
    assert_skips(&failing(101), "ke-joint-chain", "limit of 100", &["ke-product-form", "ke-stable-states"]);
    for nodes in [501, 1_000_000] {
        for name in ["ke-product-form", "ke-stable-states"] {
            assert_skips(&failing(nodes), name, "limit of 500", &["node-chain", "mttf-baseline"]);
        }
    }
    assert_eq!(theory::states(&model(&failing(15))), None);
}

#[test]
fn the_other_size_limits() {
    let maps_only = queue(poisson(1.0), exp(1.0), 201).failing(exp(100.0), exp(1.0), None);
    assert_skips(&maps_only, "cluster-chain", "limit of 200", &["mmck", "node-chain"]);
    assert_skips(&sound_ke(501), "cluster-chain", "limit of 400", &["erlang-loss"]);
    assert_skips(&tandem(poisson(0.5), exp(1.0), exp(1.0)).limit(5_001), "tandem", "limit of 5000", &[]);
    assert_skips(&queue(poisson(2.0), exp(1.0), 1).limit(5_000_001), "mmck", "limit of 5000000", &[]);
    let crowd = |limit| queue(retrying(5_000, exp(1.0), exp(2.0)), exp(1.0), 1).limit(limit);
    assert_skips(&crowd(2_001), "closed-clients", "limit of 2000", &[]);
    assert_skips(&crowd(100), "closed-clients", "clients beyond `max_jobs`", &[]);
}

#[test]
fn overload_without_a_limit_has_no_steady_state() {
    for name in ["mmck", "mg1"] {
        assert_skips(&queue(poisson(1.0), exp(1.0), 1), name, "no steady state", &[]);
    }
    // Two sound nodes could carry this load, but they are up only two thirds of the time.
    let spec = sound_ke(2).unlimited().failing(exp(2.0), exp(1.0), None);
    for name in ["cluster-chain", "ke-joint-chain", "ke-product-form"] {
        assert_skips(&spec, name, "no steady state", &["node-chain", "ke-stable-states"]);
    }
}

#[test]
fn a_tandem_does_not_promise_more_work_than_the_cores_can_do() {
    let spec = tandem(poisson(0.8), exp(1.0), exp(1.0)).node(1, Slots::Split { map: 1, reduce: 1 });
    assert_skips(&spec, "tandem", "1.600 cores busy", &[]);
}

#[test]
fn an_infinite_mean_is_not_passed_off_as_a_number() {
    let heavy = Distribution::new(Family::Pareto { shape: 1.5, mean: 1.0 }).unwrap();
    assert_skips(&queue(poisson(0.5), heavy.clone(), 1), "mg1", "infinite", &[]);
    for work in [heavy, exp(20.0)] {
        let spec = alone(work, 1).failing(exp(20.0), exp(1.0), None).restarting();
        assert_skips(&spec, "task-restart", "infinite", &["node-chain"]);
    }
}
