//! Metrics by job class.

use sim_mapreduce::Metric;
use sim_mapreduce::experiment::Results;
use sim_mapreduce::model::Until;

use crate::specs::*;

/// M/G/1 at load 0.5: three jobs in four take 1 s, and the others 2 s on average.
fn two_classes() -> Results {
    let mut spec = until(queue(poisson(0.4), fixed(1.0), 1), Until::Jobs(20_000));
    spec.workload.jobs[0].weight = 3.0;
    spec.workload.jobs.push(one_task("long", exp(2.0)));
    results(&spec)
}

#[test]
fn each_class_agrees_with_pollaczek_and_khinchine() {
    let results = two_classes();
    let wait = 0.4 * (0.75 * 1.0 + 0.25 * 8.0) / (2.0 * (1.0 - 0.5));
    for (class, rate, work) in [(0, 0.3, 1.0), (1, 0.1, 2.0)] {
        for (metric, truth) in [
            (Metric::WaitingTime, wait),
            (Metric::ResponseTime, wait + work),
            (Metric::Throughput, rate),
            (Metric::JobsInSystem, rate * (wait + work)),
        ] {
            // Twice the 95% interval is a 99.9% one, which eight checks call for.
            let estimate = results.class_estimate(class, metric).unwrap();
            let margin = 2.0 * estimate.half_width().unwrap();
            assert!(
                (estimate.mean - truth).abs() < margin && margin < 0.1 * truth,
                "{metric}: {estimate:?}, not {truth}"
            );
        }
    }
}

#[test]
fn the_classes_add_up_and_have_no_metrics_of_the_cluster() {
    let results = two_classes();
    for metric in [Metric::Throughput, Metric::JobsInSystem] {
        let sum = [0, 1].map(|class| results.class_estimate(class, metric).unwrap().mean).iter().sum();
        assert_close(results.estimate(metric).unwrap().mean, sum);
    }
    assert_eq!(results.class_estimate(0, Metric::NodesUp), None);
    assert_eq!(results.class_estimate(2, Metric::ResponseTime), None);
}
