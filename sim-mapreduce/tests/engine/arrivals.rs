//! Random arrivals come at the rate they were given.

use sim_core::Level;
use sim_mapreduce::Metric;
use sim_mapreduce::model::{Arrivals, Slots, Spec, Until};

use crate::specs::*;

fn arrival_times(arrivals: Arrivals, end: f64) -> Vec<f64> {
    let spec = until(queue(arrivals, fixed(0.0), 1), Until::Time(end));
    submissions(&events(&spec)).into_iter().map(|submission| submission.0).collect()
}

/// A Poisson count's variance is its mean. Four deviations are passed once in 16,000 checks.
#[track_caller]
fn assert_poisson(count: usize, mean: f64) {
    assert!((count as f64 - mean).abs() <= 4.0 * mean.sqrt(), "{count} arrivals where {mean} were expected");
}

#[test]
fn each_step_of_a_rate_gets_its_integral() {
    let rate = steps(&[(0.0, 2.0), (5000.0, 0.0), (6000.0, 30.0), (7000.0, 0.5)]);
    let times = arrival_times(Arrivals::Poisson { rate }, 20_000.0);
    for (span, mean) in [(0.0..5e3, 10_000.0), (5e3..6e3, 0.0), (6e3..7e3, 30_000.0), (7e3..2e4, 6500.0)] {
        assert_poisson(times.iter().filter(|time| span.contains(*time)).count(), mean);
    }
}

#[test]
fn each_part_of_a_cycle_gets_its_integral_even_if_most_cycles_are_empty() {
    for (factor, cycles) in [(1.0, 2e3), (1e-4, 2e7)] {
        let rate = Level::cycle(10.0, vec![(0.0, factor), (2.0, 0.0), (7.0, 4.0 * factor)]).unwrap();
        let times = arrival_times(Arrivals::Poisson { rate }, 10.0 * cycles);
        for (span, mean) in [(0.0..1.0, 2e3), (1.0..2.0, 2e3), (2.0..7.0, 0.0), (7.0..8.0, 8e3), (8.0..10.0, 16e3)] {
            assert_poisson(times.iter().filter(|&time| span.contains(&(time % 10.0))).count(), mean);
        }
    }
}

#[test]
fn counts_in_a_cycle_vary_as_poisson_counts_do() {
    let rate = Level::cycle(4.0, vec![(0.0, 2.0), (1.0, 1.0)]).unwrap();
    let mut counts = vec![0.0_f64; 10_000];
    for time in arrival_times(Arrivals::Poisson { rate }, 40_000.0) {
        counts[(time / 4.0) as usize] += 1.0;
    }
    let variance = counts.iter().map(|count| (count - 5.0).powi(2)).sum::<f64>() / 1e4;
    // A squared deviation has variance mean + 2 mean².
    assert!((variance - 5.0).abs() < 4.0 * (55.0_f64 / 1e4).sqrt(), "{variance}");
}

#[test]
fn exponential_gaps_and_thinking_clients_are_poisson_too() {
    assert_poisson(arrival_times(Arrivals::Renewal { gap: exp(0.5) }, 10_000.0).len(), 20_000.0);
    assert_poisson(arrival_times(clients(10, exp(5.0)), 10_000.0).len(), 20_000.0);
}

#[track_caller]
fn assert_covers(spec: &Spec, expected: &[(Metric, f64)]) {
    let results = results(spec);
    for &(metric, exact) in expected {
        let estimate = results.estimate(metric).unwrap();
        let half_width = estimate.half_width().unwrap();
        assert!(
            (estimate.mean - exact).abs() < 2.0 * half_width && half_width < 0.04 * exact,
            "{metric}: {estimate:?}"
        );
    }
}

/// With processor sharing this is a product-form network, so the sessions' bursts do not matter.
#[test]
fn sessions_on_a_shared_core_see_only_the_mean_load() {
    let arrivals = Arrivals::sessions(Level::fixed(0.12), fixed(5.0), fixed(3.0), fixed(1.0));
    let mut spec = until(queue(arrivals, exp(1.0), 1), Until::Jobs(50_000));
    spec.cluster.slots = Slots::Shared(1000);
    assert_covers(&spec, &[(Metric::Throughput, 0.6), (Metric::ResponseTime, 1.0 / (1.0 - 0.6))]);
}

#[test]
fn a_session_completes_its_jobs_though_some_are_rejected_first() {
    let rate = steps(&[(0.0, 1.0), (500.0, 0.0)]);
    let arrivals = Arrivals::sessions(rate.clone(), fixed(3.0), exp(1.0), exp(2.0));
    let mut spec = until(queue(arrivals, exp(0.2), 1), Until::Drained);
    (spec.admission.max_jobs, spec.run.replications) = (Some(Level::fixed(1)), 1);
    let jobs = results(&spec).totals().jobs;
    assert_eq!(jobs.completed as usize, 3 * arrival_times(Arrivals::Poisson { rate }, 500.0).len());
    assert!(jobs.rejected > 0);
}

/// Arrivals at 2 a second for a mean of 1 s, then none for 1 s, to one server of rate 1 and no queue. The chain on
/// (source on, server busy) spends 3/14, 4/14, 5/14 and 2/14 in (on, idle), (on, busy), (off, idle) and (off, busy).
#[test]
fn bursts_lose_more_jobs_than_their_mean_rate_would() {
    let rate = Level::markov(&[(1.0, 2.0), (1.0, 0.0)]).unwrap();
    let mut spec = until(queue(Arrivals::Poisson { rate }, exp(1.0), 1), Until::Jobs(20_000));
    spec.admission.max_jobs = Some(Level::fixed(1));
    assert_covers(&spec, &[(Metric::ServiceAvailability, 3.0 / 7.0), (Metric::Throughput, 3.0 / 7.0)]);
}
