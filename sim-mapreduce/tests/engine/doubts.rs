//! Each warning comes when it should, and an event that was merely not seen never gives ±0.

use std::sync::atomic::{AtomicU32, Ordering};

use sim_core::{Distribution, Family, Level};
use sim_mapreduce::Metric;
use sim_mapreduce::experiment::{Claim, Experiment, Precision, Progress, Results};
use sim_mapreduce::model::{Arrivals, Spec, Until, Warmup};

use crate::specs::*;

#[track_caller]
fn assert_warns(results: &Results, words: &str) {
    let warnings = results.warnings();
    assert!(warnings.iter().any(|warning| warning.contains(words)), "no {words:?} in {warnings:#?}");
}

/// A metric has only a bound, for a reason that is given to whoever asks.
#[track_caller]
fn assert_bounded(results: &Results, metric: Metric, words: &str) {
    let (marked, reasons) = (results.marked(metric).unwrap(), results.warnings_about(metric));
    assert!(matches!(marked.claim(), Claim::AtLeast(_) | Claim::AtMost(_)), "{marked:?}");
    assert!(reasons.iter().any(|reason| reason.contains(words)), "no {words:?} in {reasons:#?}");
}

#[track_caller]
fn assert_quiet(results: &Results) {
    assert_eq!(results.warnings(), [""; 0]);
}

fn interval(results: &Results, metric: Metric) -> Option<(f64, f64)> {
    results.estimate(metric).unwrap().interval()
}

fn to_precision(spec: &Spec, metric: Metric, relative: f64, budget: u32) -> Results {
    Experiment::new(&model(spec)).precision(Some(Precision::new(metric, relative, budget))).run().unwrap()
}

/// 1,000 s a replication of light traffic on nodes that fail.
fn failing(nodes: u32, uptime: f64, repair: f64) -> Spec {
    let mut spec = until(queue(poisson(0.5), exp(1.0), nodes), Until::Time(1000.0));
    spec.failures.breakdowns = breakdowns(exp(uptime), exp(repair));
    spec
}

#[test]
fn an_ordinary_run_has_no_warning() {
    assert_quiet(&results(&mm1(0.9, 100_000)));
    for seed in 1..=10 {
        let mut spec = mm1(0.9, 10_000);
        spec.run.seed = seed;
        assert_quiet(&results(&spec));
    }
    assert_quiet(&results(&failing(1, 50.0, 1.0)));
}

#[test]
fn a_run_without_chance_is_exact() {
    let results = results(&listed(&[(0.0, &[2.0]), (1.0, &[2.0])], 1));
    assert_quiet(&results);
    assert_eq!(interval(&results, Metric::ResponseTime), Some((2.5, 2.5)));
}

#[test]
fn what_cannot_happen_keeps_an_interval_of_no_width() {
    let results = results(&until(queue(clients(2, exp(1.0)), exp(1.0), 2), Until::Jobs(1000)));
    assert_eq!(interval(&results, Metric::WaitingTime), Some((0.0, 0.0)));
    assert_eq!(interval(&results, Metric::ServiceAvailability), Some((1.0, 1.0)));
    assert_eq!(interval(&results, Metric::ClusterAvailability), Some((1.0, 1.0)));
}

#[test]
fn overload_has_no_steady_state_and_no_warm_up() {
    let results = results(&mm1(1.5, 1000));
    assert_warns(&results, "overloaded (offered load 1.50");
    assert_eq!(results.warmup(), Warmup::Off);
}

#[test]
fn an_overload_that_only_restarts_cause_shows_in_the_backlog() {
    let mut spec = until(queue(poisson(0.8), fixed(1.0), 1), Until::Time(3000.0));
    spec.failures.breakdowns = breakdowns(exp(1.0), fixed(0.01));
    assert_warns(&results(&spec), "backlog was still growing");
}

#[test]
fn a_queue_that_is_still_filling_has_not_settled() {
    let mut spec = mm1(1.5, 100);
    spec.admission.max_jobs = Some(Level::fixed(1_000_000));
    assert_warns(&results(&spec), "still drifting");
}

#[test]
fn nodes_that_outlive_the_run_have_not_settled() {
    assert_warns(&results(&until(failing(20, 1e5, 1e4), Until::Jobs(500))), "did not settle the nodes");
}

#[test]
fn a_run_may_measure_nothing() {
    let mut spec = listed(&[(0.0, &[1.0])], 1);
    spec.run.warmup = Warmup::Jobs(5);
    let results = results(&spec);
    assert_warns(&results, "16 replications ended within the warm-up");
    assert!(Metric::all().all(|metric| results.estimate(metric).is_none()));
}

#[test]
fn no_completion_bounds_the_throughput() {
    let results = results(&until(queue(poisson(1e-9), exp(1.0), 1), Until::Time(10.0)));
    assert_warns(&results, "no job completed");
    assert_eq!(results.estimate(Metric::ResponseTime), None);
    let (low, high) = interval(&results, Metric::Throughput).unwrap();
    assert!(low == 0.0 && (high - 3.0 / 160.0).abs() < 1e-15, "{low} to {high}");
}

#[test]
fn no_random_load_is_called_zero_for_want_of_an_arrival() {
    let results = results(&until(queue(poisson(1e-9), exp(1.0), 1), Until::Time(10.0)));
    for metric in [Metric::JobsInSystem, Metric::SlotUtilization, Metric::CpuUtilization] {
        assert_eq!(interval(&results, metric), None, "{metric}");
    }
}

#[test]
fn no_rejection_bounds_the_availability_by_the_rule_of_three() {
    let mut spec = mm1(0.5, 1000);
    spec.admission.max_jobs = Some(Level::fixed(100));
    let results = results(&spec);
    assert_bounded(&results, Metric::ServiceAvailability, "no rejection was seen");
    assert_quiet(&results);
    let bound = 3.0 / results.measured().jobs.arrived as f64;
    assert_eq!(interval(&results, Metric::ServiceAvailability), Some((1.0 - bound, 1.0)));
}

#[test]
fn a_few_rejections_are_too_few() {
    // Every 1,500th job or so finds the cluster full.
    let mut spec = until(queue(poisson(1.0), exp(1.0), 6), Until::Jobs(1500));
    spec.admission.max_jobs = Some(Level::fixed(6));
    assert_bounded(&results(&spec), Metric::ServiceAvailability, "too few rejections");
}

#[test]
fn no_failure_bounds_the_time_down_by_three_repairs() {
    let results = results(&failing(2, 1e12, 16.0));
    assert_bounded(&results, Metric::NodesUp, "no node failure was seen");
    assert_close(interval(&results, Metric::NodesUp).unwrap().0, 2.0 - 0.003);
    assert_close(interval(&results, Metric::ClusterAvailability).unwrap().0, 1.0 - 0.003);
}

#[test]
fn a_few_failures_are_too_few() {
    assert_bounded(&results(&failing(1, 1500.0, 1.0)), Metric::NodesUp, "too few node failures");
}

#[test]
fn failures_that_never_coincide_leave_the_clusters_availability_in_doubt() {
    let results = results(&failing(8, 100.0, 1.0));
    assert_bounded(&results, Metric::ClusterAvailability, "no whole-cluster outage was seen");
    assert!(interval(&results, Metric::ClusterAvailability).unwrap().0 < 1.0);
}

#[test]
fn a_wait_that_was_never_seen_is_not_ruled_out() {
    let (low, high) =
        interval(&results(&until(queue(poisson(1.0), exp(1.0), 50), Until::Jobs(1000))), Metric::WaitingTime).unwrap();
    assert!(low == 0.0 && high > 0.0 && high < 1e-3);
}

#[test]
fn a_slow_job_that_was_never_drawn_is_not_ruled_out() {
    let work = Distribution::new(Family::Mix(vec![(1.0, fixed(1.0)), (1e-12, fixed(100.0))])).unwrap();
    let results = results(&until(queue(Arrivals::Renewal { gap: fixed(2.0) }, work, 1), Until::Jobs(1000)));
    let (low, high) = interval(&results, Metric::ResponseTime).unwrap();
    assert!(low <= 1.0 && high > 1.0 + 1e-8 && high < 1.01);
}

#[test]
fn a_queue_that_never_formed_leaves_fixed_work_inexact() {
    let results = results(&until(queue(poisson(1.0), fixed(1.0), 50), Until::Jobs(1000)));
    assert_eq!(results.marked(Metric::ResponseTime).unwrap().claim(), Claim::Estimate);
}

#[test]
fn equal_counts_of_random_jobs_leave_the_throughput_a_margin() {
    let results = results(&until(queue(Arrivals::Renewal { gap: fixed(10.0) }, exp(0.1), 1), Until::Time(1005.0)));
    let (low, high) = interval(&results, Metric::Throughput).unwrap();
    assert_close(low * 16.0 * 1005.0, 1600.0 - 3.0);
    assert_close(high * 16.0 * 1005.0, 1600.0 + 3.0);
}

#[test]
fn a_short_run_has_too_thin_a_tail() {
    assert_warns(&results(&mm1(0.5, 100)), "too few jobs completed (1600)");
}

#[test]
fn one_replication_gives_no_interval() {
    let mut spec = mm1(0.5, 5000);
    spec.run.replications = 1;
    let results = results(&spec);
    assert!(results.estimate(Metric::ResponseTime).is_some());
    assert!(Metric::all().filter_map(|metric| results.estimate(metric)).all(|estimate| estimate.interval().is_none()));
}

#[test]
fn a_precision_is_reached_in_whole_rounds() {
    let results = to_precision(&mm1(0.5, 1000), Metric::ResponseTime, 0.01, 10_000);
    let estimate = results.estimate(Metric::ResponseTime).unwrap();
    assert_quiet(&results);
    assert!(results.replications() > 16 && results.replications().is_multiple_of(16));
    assert!(estimate.half_width().unwrap() <= 0.01 * estimate.mean);
}

#[test]
fn a_spent_budget_says_what_it_would_take() {
    let results = to_precision(&mm1(0.5, 1000), Metric::ResponseTime, 0.001, 20);
    assert_eq!(results.replications(), 20);
    assert_warns(&results, "the budget of 20 replications was spent with response_time at");
    let mut spec = mm1(0.5, 1000);
    spec.admission.max_jobs = Some(Level::fixed(100));
    assert_warns(
        &to_precision(&spec, Metric::ServiceAvailability, 0.1, 20),
        "20 replications give no estimate of service_availability",
    );
}

#[test]
fn an_interruption_keeps_the_finished_replications() {
    struct InSecondRound(AtomicU32);
    impl Progress for InSecondRound {
        fn plan(&self, _: u32) {
            self.0.fetch_add(1, Ordering::Relaxed);
        }
        fn is_interrupted(&self) -> bool {
            self.0.load(Ordering::Relaxed) > 1
        }
    }
    let (mut spec, progress) = (mm1(0.5, 1000), InSecondRound(AtomicU32::new(0)));
    spec.run.estimator = sim_mapreduce::model::Estimator::Plain;
    let precision = Precision::new(Metric::ResponseTime, 1e-6, 100);
    let partial = Experiment::new(&model(&spec)).precision(Some(precision)).progress(&progress).run().unwrap();
    assert_warns(&partial, "partial, from the 16 replications");
    assert_eq!(partial.estimate(Metric::ResponseTime), results(&spec).estimate(Metric::ResponseTime));
}
