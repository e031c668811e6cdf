//! Overload, and events so rare that subtracting from 1 would lose them.

use sim_mapreduce::Metric::{
    ClusterAvailability, JobsInSystem, ResponseTime, ServiceAvailability, Throughput, WaitingTime,
};
use sim_mapreduce::model::Slots;

use crate::specs::{
    Edit, assert_close, assert_gives, bursty, exact, exp, fixed, ke, poisson, queue, solution, sound_ke,
};

#[test]
fn an_overloaded_queue_is_mm1_seen_from_its_limit() {
    // The free places are geometric with the ratio 1/load, and load to the power of the limit overflows.
    for load in [1.5, 1e3, 1e8] {
        let spec = queue(poisson(load), exp(1.0), 1).limit(10_000);
        assert_gives(&spec, "mmck", &[(Throughput, 1.0), (ServiceAvailability, 1.0 / load)]);
        assert_gives(&spec, "mmck", &[(JobsInSystem, 10_000.0 - 1.0 / (load - 1.0))]);
    }
}

#[test]
fn an_overloaded_cluster_serves_what_its_nodes_up_can() {
    // Equation 5.1 at f/r = 0.1 has the weights 1, 0.3, 0.06 and 0.006, and a node ends 1.75 jobs a second.
    let throughput = 1.75 * (3.0 + 2.0 * 0.3 + 0.06) / 1.366;
    for (rate, limit) in [(10.0, 500), (1e8, 500), (10.0, 4_000_000_000)] {
        for name in ["cluster-chain", "ke-joint-chain", "ke-product-form"] {
            let metrics = solution(&ke(3, 0.01, 0.1).arrivals(poisson(rate)).limit(limit), name).metrics;
            assert_close(metrics[&Throughput], throughput);
            assert_close(metrics[&ServiceAvailability], throughput / rate);
            assert!((0.0..1.0).contains(&(f64::from(limit) - metrics[&JobsInSystem])), "{name}: {metrics:?}");
        }
    }
}

#[test]
fn a_load_of_exactly_one_spreads_the_queue_evenly() {
    assert_gives(&queue(poisson(1.0), exp(1.0), 1).limit(1_000), "mmck", &[(JobsInSystem, 500.0)]);
}

#[test]
fn a_chain_without_a_limit_keeps_its_digits_near_saturation() {
    // One node is M/G/1, and two equal phases have a mean square of 3/2 times the square of their mean.
    let load = 1.0 - 1e-5;
    let spec = sound_ke(1).unlimited().arrivals(poisson(1.75 * load));
    for name in ["cluster-chain", "ke-joint-chain"] {
        assert_gives(&spec, name, &[(ResponseTime, (1.0 + 0.75 * load / (1.0 - load)) / 1.75)]);
    }
}

#[test]
fn twelve_nines_and_more_keep_their_digits() {
    for ratio in [5.5e-5f64, 1e-10] {
        let weights = [1.0, 3.0 * ratio, 6.0 * ratio.powi(2), 6.0 * ratio.powi(3)];
        let none_up = weights[3] / weights.iter().sum::<f64>();
        assert!(none_up < 1e-12);
        let spec = ke(3, ratio, 1.0);
        for name in ["node-chain", "ke-product-form", "ke-joint-chain", "cluster-chain"] {
            assert_close(solution(&spec, name).unavailability[&ClusterAvailability], none_up);
        }
        // These come from the states of the large chains, and not from the node chain.
        for name in ["ke-joint-chain", "cluster-chain"] {
            assert_close(solution(&spec, name).by_failed_nodes[3].probability, none_up);
        }
        let independent = (ratio / (1.0 + ratio)).powi(3);
        assert_close(solution(&spec, "mttf-baseline").unavailability[&ClusterAvailability], independent);
    }
}

#[test]
fn rare_rejections_keep_their_digits() {
    for limit in [39, 500] {
        let full = 1.0 / (2f64.powi(limit as i32 + 1) - 1.0);
        let spec = queue(poisson(0.5), exp(1.0), 1).limit(limit);
        assert_close(exact(&spec, "mmck").unavailability[&ServiceAvailability], full);
        // Repairs that take no time leave the same queue, but bring in the block solver.
        let spec = spec.failing(exp(1.0), fixed(0.0), None);
        assert_close(solution(&spec, "cluster-chain").unavailability[&ServiceAvailability], full);
    }
}

#[test]
fn erlang_loss_with_many_slots_matches_erlangs_recursion() {
    let blocked = (1..=10_000).fold(1.0, |blocked, slots| 9_300.0 * blocked / (f64::from(slots) + 9_300.0 * blocked));
    let spec = queue(poisson(9_300.0), exp(1.0), 10_000).limit(10_000);
    assert!(blocked < 1e-12);
    assert_close(exact(&spec, "erlang-loss").unavailability[&ServiceAvailability], blocked);
}

#[test]
fn rare_waits_and_rejections_are_not_predicted_from_the_mean_work() {
    let spec = |work| queue(poisson(1.0), work, 1).node(20, Slots::Shared(20)).limit(25);
    assert!(exact(&spec(exp(1.0)), "mmck").unavailability[&ServiceAvailability] > 0.0);
    let general = exact(&spec(bursty(1.0)), "mmck");
    assert_close(general.metrics[&ResponseTime], 1.0);
    assert!(general.unavailability.is_empty() && !general.metrics.contains_key(&WaitingTime));
}
