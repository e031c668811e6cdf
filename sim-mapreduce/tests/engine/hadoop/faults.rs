//! Lost nodes, failing attempts and racks, worked by hand.

use sim_mapreduce::Metric;
use sim_mapreduce::cluster::{HaltCause, Simulation};
use sim_mapreduce::model::{Hadoop, RackOutage, Slo, Spot, Stage, Until};

use super::*;
use crate::specs::{
    assert_close, breakdowns, clients, fixed, mm1, model, queue, responses, results, submissions, until,
};

#[test]
fn a_lost_task_waits_for_its_node_to_expire_or_return() {
    let mut spec = job(&[10.0], &[], 2);
    (spec.hadoop.node_expiry, spec.failures.outages) = (600.0, vec![outage(0, 4.0, 1000.0)]);
    // The master looks every 200 s, and at 600 the node has been silent for only 596.
    assert_times(completions(&spec), &[810.0]);
    spec.failures.outages[0].down = 50.0;
    assert_times(completions(&spec), &[64.0]);
}

#[test]
fn a_finished_map_runs_again_while_a_reduce_needs_it() {
    // Node 0 finishes its map at 2 and fails at 5. The other map ends at 10.
    let mut spec = job(&[2.0, 10.0], &[(0.0, 3.0)], 2);
    spec.failures.outages = vec![outage(0, 5.0, 1000.0)];
    assert_times(completions(&spec), &[13.0]);
    spec.hadoop.rerun_maps = true;
    assert_times(completions(&spec), &[15.0]);
    spec.hadoop.node_expiry = 21.0;
    assert_times(starts(&spec, Phase::Map), &[0.0, 0.0, 28.0]);
    assert_times(completions(&spec), &[33.0]);
}

#[test]
fn a_node_stays_while_a_job_needs_its_output_or_until_the_timeout() {
    let mut spec = job(&[10.0; 10], &[(300.0, 300.0)], 10);
    (spec.hadoop.rerun_maps, spec.cluster.nodes) = (true, crate::specs::steps(&[(0.0, 10), (11.0, 1)]));
    let node_seconds = |spec: &Spec| results(spec).estimate(Metric::NodeHours).unwrap().mean * 3600.0;
    assert_close(node_seconds(&spec), 10.0 * 610.0);
    // Nine nodes leave at 21. The reduce has its input by then, and outruns their maps.
    spec.cluster.drain_timeout = Some(10.0);
    assert_close(node_seconds(&spec), 9.0 * 21.0 + 610.0);
    assert_times(times(&spec, |kind| matches!(kind, EventKind::OutputLost { .. })), &[21.0; 9]);
}

#[test]
fn maps_run_again_if_their_node_leaves_before_the_reduces_have_begun() {
    // Node 1 leaves at 7 with the output of its map, which node 0 makes again from 10 to 12.
    let mut spec = job(&[10.0, 2.0], &[(0.0, 3.0)], 2);
    (spec.hadoop.rerun_maps, spec.cluster.nodes) = (true, crate::specs::steps(&[(0.0, 2), (4.0, 1)]));
    spec.cluster.drain_timeout = Some(3.0);
    assert_times(completions(&spec), &[15.0]);
}

#[test]
fn the_drain_timeout_interrupts_a_task_under_the_plain_rules() {
    let mut spec = job(&[10.0, 10.0], &[], 2);
    (spec.cluster.nodes, spec.cluster.drain_timeout) = (crate::specs::steps(&[(0.0, 2), (4.0, 1)]), Some(3.0));
    assert_times(completions(&spec), &[20.0]);
    spec.failures.recovery = sim_mapreduce::model::Recovery::Resume;
    assert_times(completions(&spec), &[13.0]);
}

#[test]
fn the_output_of_a_job_without_reduces_is_safe() {
    let mut spec = job(&[2.0, 10.0], &[], 2);
    (spec.hadoop.rerun_maps, spec.failures.outages) = (true, vec![outage(0, 5.0, 1000.0)]);
    assert_times(completions(&spec), &[10.0]);
}

#[test]
fn a_reduce_that_has_its_input_outruns_a_lost_map() {
    let mut spec = job(&[10.0, 10.0], &[(0.0, 3.0)], 3);
    (spec.hadoop.rerun_maps, spec.failures.outages) = (true, vec![outage(1, 11.0, 1000.0)]);
    assert_times(starts(&spec, Phase::Map), &[0.0, 0.0, 11.0]);
    assert_times(kills(&spec), &[13.0]);
    assert_times(completions(&spec), &[13.0]);
}

#[test]
fn a_job_fails_with_the_last_attempt_of_a_task() {
    // Attempts without work fail as their launch ends. The second task's fourth is killed.
    let mut spec = job(&[0.0, 0.0], &[], 2);
    (spec.hadoop.attempt_failure, spec.hadoop.max_attempts, spec.hadoop.task_launch) = (1.0, Some(4), fixed(5.0));
    assert_times(times(&spec, |kind| matches!(kind, EventKind::Failed { .. })), &[20.0]);
    assert_times(kills(&spec), &[20.0]);
    let totals = results(&spec).totals();
    assert_eq!((totals.jobs.failed, totals.jobs.completed, totals.attempts.failed), (16, 0, 16 * 7));
}

#[test]
fn the_sensors_count_each_tasks_work_once_and_forget_the_tasks_of_failed_jobs() {
    let mut spec = until(queue(clients(1, fixed(0.0)), fixed(1.0), 1), Until::Time(600.0));
    spec.workload.jobs[0].links.extend_from_within(..);
    (spec.hadoop.attempt_failure, spec.hadoop.max_attempts) = (0.5, Some(2));
    spec.sensors = Some(Default::default());
    let mut simulation = Simulation::new(&model(&spec), 0);
    simulation.advance_to(600.0).unwrap();
    let jobs = simulation.totals().jobs;
    assert!(jobs.failed > 0 && jobs.completed > 0);
    assert_close(jobs.work_seconds, 2.0 * jobs.completed as f64);
    assert_eq!(simulation.reading().unwrap().tasks, 1);
}

#[test]
fn jobs_fail_as_often_as_their_attempts_say() {
    let mut spec = until(queue(clients(1, fixed(0.0)), fixed(1.0), 1), Until::Time(4000.0));
    (spec.hadoop.attempt_failure, spec.hadoop.max_attempts) = (0.5, Some(3));
    spec.slo.insert(Slo::default()).response_time = Some(60.0);
    let results = results(&spec);
    // 1/8 fail. A job has 7/8 of a whole attempt and 7/8 of a failed one, which takes half as long.
    for (metric, exact) in
        [(Metric::JobFailures, 0.125), (Metric::NetAvailability, 0.875), (Metric::Throughput, 1.0 / 1.5)]
    {
        let estimate = results.estimate(metric).unwrap();
        assert!((estimate.mean - exact).abs() < 2.0 * estimate.half_width().unwrap(), "{metric}: {estimate:?}");
        assert!(estimate.half_width().unwrap() < 0.01);
    }
    // A failed job that the sensors took to be still there would break the SLO by its age.
    assert_eq!(results.estimate(Metric::SloViolationTime).unwrap().mean, 0.0);
}

/// One job at a time. The rejections are the cheapest way to the watchdog's count of events.
fn halt(change: impl FnOnce(&mut Spec)) -> HaltCause {
    let mut spec = queue(Arrivals::Renewal { gap: fixed(1e-3) }, fixed(1.0), 1);
    spec.admission.max_jobs = Some(sim_core::Level::fixed(1));
    change(&mut spec);
    Simulation::new(&model(&spec), 0).advance_to(1e5).unwrap_err().cause
}

#[test]
fn a_run_whose_jobs_all_fail_stops() {
    let cause = halt(|spec| (spec.hadoop.attempt_failure, spec.hadoop.max_attempts) = (1.0, Some(2)));
    assert_eq!(cause, HaltCause::JobsFail);
}

#[test]
fn maps_that_run_again_for_ever_are_no_progress() {
    let cause = halt(|spec| {
        spec.workload.jobs[0].links[0].stages.push(Stage::reduce(fixed(1.0), fixed(0.0), fixed(10.0)));
        (spec.hadoop.rerun_maps, spec.failures.breakdowns) = (true, breakdowns(fixed(4.0), fixed(1.0)));
    });
    assert_eq!(cause, HaltCause::OutputLost);
}

#[test]
fn a_rack_takes_its_nodes_down_together() {
    // Rack 1 has nodes 1 and 3. Their maps start again when it is back.
    let mut spec = job(&[10.0; 4], &[], 4);
    (spec.cluster.racks, spec.failures.rack_outages) = (2, vec![RackOutage::new(1, 3.0, 2.0)]);
    assert_times(starts(&spec, Phase::Map), &[0.0, 0.0, 0.0, 0.0, 5.0, 5.0]);
    let mut spec = until(spec, Until::Time(100.0));
    (spec.failures.rack_outages, spec.failures.racks) = (Vec::new(), breakdowns(fixed(15.0), fixed(5.0)));
    assert_close(results(&spec).estimate(Metric::ClusterAvailability).unwrap().mean, 0.75);
}

#[test]
fn no_mechanism_changes_the_workload() {
    let plain = until(mm1(0.3, 1), Until::Time(300.0));
    let mut loaded = plain.clone();
    loaded.hadoop = Hadoop::yarn();
    (loaded.hadoop.attempt_failure, loaded.hadoop.task_launch) = (0.2, crate::specs::exp(0.1));
    loaded.storage = Some(sim_mapreduce::model::Storage::new(9));
    loaded.cluster.nodes = sim_core::Level::fixed(3);
    loaded.failures.racks = breakdowns(crate::specs::exp(50.0), fixed(1.0));
    let works = |spec: &Spec| {
        let work = |event: Event| match event.kind {
            EventKind::TaskStarted { run, work } if run.job < 50 => Some((run.job, work.to_bits())),
            _ => None,
        };
        events(spec).into_iter().filter_map(work).collect::<std::collections::BTreeSet<_>>()
    };
    assert_eq!(submissions(&events(&plain)), submissions(&events(&loaded)));
    assert_eq!((works(&plain).len(), works(&plain)), (50, works(&loaded)));
}

#[test]
fn a_lost_task_runs_again_as_soon_as_its_node_is_removed() {
    let mut spec = job(&[10.0], &[], 2);
    (spec.hadoop.node_expiry, spec.failures.outages) = (600.0, vec![outage(0, 4.0, 1000.0)]);
    spec.cluster.nodes = crate::specs::steps(&[(0.0, 2), (20.0, 1)]);
    assert_times(completions(&spec), &[30.0]);
}

#[test]
fn a_rejected_job_is_no_failure_but_counts_against_net_availability() {
    // Each attempt fails as its launch ends, so of every three jobs one fails and two are rejected.
    let mut spec = until(queue(Arrivals::Renewal { gap: fixed(1.0) }, fixed(0.0), 1), Until::Time(30.75));
    (spec.hadoop.attempt_failure, spec.hadoop.max_attempts, spec.hadoop.task_launch) = (1.0, Some(1), fixed(2.5));
    spec.admission.max_jobs = Some(sim_core::Level::fixed(1));
    let results = results(&spec);
    let expected =
        [(Metric::ServiceAvailability, 1.0 / 3.0), (Metric::JobFailures, 1.0), (Metric::NetAvailability, 0.0)];
    expected.into_iter().for_each(|(metric, exact)| assert_close(results.estimate(metric).unwrap().mean, exact));
}

#[test]
fn a_spot_node_that_is_taken_away_while_it_is_down_loses_its_tasks_once() {
    let mut spec = listed(&[(0.0, &[10.0, 10.0]), (210.0, &[10.0])], 1);
    (spec.cluster.price, spec.cluster.spot) = (Some(1.0), Some(Spot::new(1.0, fixed(50.0))));
    (spec.failures.outages, spec.hadoop.node_expiry) = (vec![Outage::new(0, 5.0, 100.0)], 600.0);
    assert_times(responses(events(&spec)), &[70.0, 10.0]);
}
