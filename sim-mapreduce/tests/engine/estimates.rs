//! From replications to estimates: the warm-up, pooling and precision.

use std::collections::BTreeSet;
use std::sync::{Arc, Mutex};

use sim_mapreduce::Metric;
use sim_mapreduce::cluster::{Detail, Simulation};
use sim_mapreduce::control::Action;
use sim_mapreduce::experiment::{Experiment, Precision};
use sim_mapreduce::model::{Arrivals, Control, Outage, Until, Warmup};

use crate::specs::*;

#[test]
fn the_warm_up_ends_where_a_backlog_is_cleared() {
    // Job k comes at k, and until the 199th it ends at 100 + k / 2.
    let mut spec = until(queue(Arrivals::Renewal { gap: fixed(1.0) }, fixed(0.5), 1), Until::Jobs(10_000));
    spec.failures.outages = vec![Outage::new(0, 0.0, 100.0)];
    assert_eq!(results(&spec).warmup(), Warmup::Jobs(200));
}

#[test]
fn the_pilots_see_none_of_the_paths_that_are_measured() {
    let paths = Arc::new(Mutex::new(BTreeSet::new()));
    let (mut spec, seen_paths) = (mm1(0.5, 100), paths.clone());
    let law = own_law(move |seen| {
        seen_paths.lock().unwrap().extend((seen.time == 30.0).then_some(seen.period.job_seconds.to_bits()));
        Action::HOLD
    });
    spec.control = Some(Control::new(law, 1));
    results(&spec);
    assert_eq!(paths.lock().unwrap().len(), 8 + 16);
}

#[test]
fn replications_that_share_a_group_all_count() {
    let mut spec = until(mm1(0.5, 1), Until::Time(9.0));
    (spec.run.replications, spec.run.warmup) = (150, Warmup::Off);
    let of_replication = |number| {
        let mut simulation = Simulation::new(&model(&spec), number);
        simulation.record(Detail::Jobs);
        simulation.advance_to(9.0).unwrap();
        responses(simulation.take_events())
    };
    let (all, results) = (Vec::from_iter((0..150).flat_map(of_replication)), results(&spec));
    assert_close(results.estimate(Metric::NodeHours).unwrap().mean, 9.0 / 3600.0);
    for share in [0.2, 0.5, 0.8] {
        let quantile = results.response_quantile(share).unwrap().mean;
        let below = all.iter().filter(|&&response| response <= quantile).count();
        assert!((below as f64 - share * all.len() as f64).abs() <= 2.0, "{below} of {} for {share}", all.len());
    }
}

#[test]
fn the_precision_of_an_availability_is_that_of_its_distance_from_one() {
    let mut spec = mm1(0.5, 200);
    spec.admission.max_jobs = Some(sim_core::Level::fixed(5));
    let precision = Precision::new(Metric::ServiceAvailability, 0.1, 4096);
    let results = Experiment::new(&model(&spec)).precision(Some(precision)).run().unwrap();
    let estimate = results.estimate(Metric::ServiceAvailability).unwrap();
    assert!(estimate.half_width().unwrap() <= 0.1 * (1.0 - estimate.mean), "{estimate:?}");
}

#[test]
fn a_blackout_counts_once_whatever_happens_in_it() {
    let mut spec = listed(&[(0.0, &[30.0])], 1);
    (spec.cluster.nodes, spec.cluster.boot) = (steps(&[(0.0, 1), (5.0, 3)]), fixed(20.0));
    (spec.failures.outages, spec.run.replications) = (vec![Outage::new(0, 1.0, 10.0)], 1);
    let totals = results(&spec).totals();
    assert_eq!((totals.blackouts, totals.blackout_seconds), (1, 10.0));
}

#[test]
fn a_random_boot_alone_makes_replications_differ() {
    let mut spec = listed(&[(0.0, &[1.0])], 0);
    (spec.cluster.nodes, spec.cluster.boot) = (steps(&[(0.0, 0), (1.0, 1)]), exp(10.0));
    let (low, high) = results(&spec).estimate(Metric::ResponseTime).unwrap().interval().unwrap();
    assert!(high - low > 1.0, "{low} to {high}");
}
