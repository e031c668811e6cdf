//! The number of nodes up.

use sim_core::Distribution;
use sim_mapreduce::Metric::{ClusterAvailability, NodesUp};
use sim_mapreduce::model::Spec;
use sim_mapreduce::theory::{availability_ceiling, node_chain};

use crate::specs::{Edit, assert_close, assert_gives, bursty, exact, exp, fixed, model, poisson, queue};

fn nodes(count: u32, uptime: Distribution, repair: Distribution, crews: Option<u32>) -> Spec {
    queue(poisson(0.1), exp(1.0), count).failing(uptime, repair, crews)
}

#[test]
fn three_nodes_with_two_crews() {
    // At f/r = 1/2, none to three down have the weights 1, 3/2, 3/4 and 3/16, which add up to 55/16.
    let spec = nodes(3, exp(2.0), exp(1.0), Some(2));
    assert_gives(&spec, "node-chain", &[(ClusterAvailability, 52.0 / 55.0), (NodesUp, 108.0 / 55.0)]);
    assert_close(exact(&spec, "node-chain").figures["cluster_outage_rate"], 2.0 * 3.0 / 55.0);
}

#[test]
fn with_a_crew_each_nodes_are_independent_and_only_means_count() {
    for crews in [None, Some(3)] {
        for name in ["node-chain", "mttf-baseline"] {
            let spec = nodes(3, bursty(9.0), fixed(1.0), crews);
            assert_gives(&spec, name, &[(ClusterAvailability, 0.999), (NodesUp, 2.7)]);
        }
    }
}

#[test]
fn spares_bring_availability_up_to_the_crews_ceiling_and_no_further() {
    for (crews, uptime) in [(1, 0.5), (1, 10.0), (3, 0.5)] {
        let ceiling = 1.0 - (-f64::from(crews) * uptime).exp();
        let spec = |count| nodes(count, exp(uptime), exp(1.0), Some(crews));
        assert_close(availability_ceiling(spec(1).failures.breakdowns.as_ref().unwrap()), ceiling);

        let availability = |count| node_chain(&model(&spec(count))).unwrap().metrics[&ClusterAvailability];
        let rising = [1, 2, 3, 5, 10].map(availability);
        assert!(rising.is_sorted_by(|a, b| a < b) && rising[4] < ceiling, "{rising:?} for {ceiling}");
        [100, 1_000_000].into_iter().for_each(|count| assert_close(availability(count), ceiling));
    }
}

#[test]
fn unlimited_crews_set_no_ceiling() {
    assert_eq!(availability_ceiling(&nodes(1, exp(1.0), exp(9.0), None).failures.breakdowns.unwrap()), 1.0);
}
