//! Jobs that give up, jobs that take slots from others, and work that is drawn again, worked by hand.

use std::sync::Arc;

use sim_core::Level;
use sim_mapreduce::Metric;
use sim_mapreduce::cluster::EventKind;
use sim_mapreduce::model::*;

use crate::specs::*;

fn failures(spec: &Spec) -> Vec<f64> {
    events(spec).into_iter().filter(|event| matches!(event.kind, EventKind::Failed { .. })).map(|it| it.time).collect()
}

/// Two clients submit a ten-second job each to one node, at time 0.
fn two_clients(patience: Patience) -> Spec {
    let arrivals = Arrivals::clients(steps(&[(0.0, 2), (0.5, 0)]), fixed(0.0), fixed(1.0));
    let mut spec = until(queue(arrivals, fixed(10.0), 1), Until::Drained);
    spec.workload.jobs[0].patience = Some(patience);
    spec
}

#[test]
fn a_job_that_has_not_started_gives_up_and_may_come_again() {
    let mut patience = Patience::new(fixed(3.0));
    assert_eq!(failures(&two_clients(patience.clone())), [3.0]);
    // It comes again at 4 and at 8, and the slot is free at 10.
    (patience.retries, patience.pause) = (5, fixed(1.0));
    let spec = two_clients(patience);
    assert_eq!((failures(&spec), responses(events(&spec))), (vec![3.0, 7.0], vec![10.0, 12.0]));
}

#[test]
fn a_deadline_kills_running_tasks() {
    let mut patience = Patience::new(fixed(12.0));
    patience.until = PatientUntil::Finish;
    let spec = two_clients(patience);
    assert_eq!(failures(&spec), [12.0]);
    assert_close(results(&spec).estimate(Metric::JobFailures).unwrap().mean, 0.5);
}

#[test]
fn a_rejection_uses_up_a_retry() {
    let mut patience = Patience::new(fixed(3.0));
    (patience.retries, patience.pause) = (2, fixed(1.0));
    let mut spec = two_clients(patience);
    spec.admission.max_jobs = Some(steps(&[(0.0, 2), (1.0, 1)]));
    assert_eq!(submissions(&events(&spec)), [(0.0, 0), (0.0, 0), (4.0, 0), (5.0, 0)]);
}

#[test]
fn a_higher_priority_suspends_a_task_which_keeps_its_work() {
    let mut spec = listed(&[(0.0, &[10.0]), (4.0, &[8.0]), (5.0, &[1.0])], 1);
    let Arrivals::Listed(list) = &mut spec.workload.arrivals else { unreachable!() };
    Arc::make_mut(list).jobs[1..].iter_mut().for_each(|job| job.priority = 1);
    spec.cluster.scheduler = Scheduler::PreemptivePriority;
    assert_eq!(responses(events(&spec)), [8.0, 8.0, 19.0]);
}

#[test]
fn a_run_is_drained_as_soon_as_its_last_job_gives_up() {
    let client = Arrivals::clients(steps(&[(0.0, 1), (1.0, 0)]), fixed(0.0), fixed(1.0));
    let mut spec = until(queue(client, fixed(9.0), 1), Until::Drained);
    spec.workload.jobs[0].patience.insert(Patience::new(fixed(2.0))).until = PatientUntil::Finish;
    // The step comes later in that instant.
    spec.cluster.nodes = steps(&[(0.0, 1), (2.0, 2)]);
    assert_eq!(results(&spec).estimate(Metric::Reconfigurations).unwrap().mean, 0.0);
}

#[test]
fn the_least_work_left_goes_first() {
    // At 4 the first job has 6 s left, and keeps its slot against 8 s. At 5 it loses it to 1 s.
    let mut spec = listed(&[(0.0, &[10.0]), (4.0, &[8.0]), (5.0, &[1.0])], 1);
    spec.cluster.scheduler = Scheduler::ShortestRemaining;
    assert_eq!(responses(events(&spec)), [1.0, 11.0, 15.0]);
}

#[test]
fn a_cold_start_is_no_part_of_the_work_left() {
    // The first job warms its node until 5, and is not suspended for one of 11 s, as it would be with 14 s left.
    let mut spec = listed(&[(0.0, &[10.0]), (1.0, &[11.0])], 1);
    (spec.cluster.scheduler, spec.cluster.cold_start) = (Scheduler::ShortestRemaining, 5.0);
    assert_eq!(responses(events(&spec)), [15.0, 25.0]);
}

#[test]
fn a_task_that_is_interrupted_in_a_cold_start_keeps_its_earlier_work() {
    // It does 8 s of its 10 by 13. From 14 it warms up for a second, and from 16 for five.
    let mut spec = listed(&[(0.0, &[10.0])], 1);
    (spec.failures.recovery, spec.cluster.cold_start) = (Recovery::Resume, 5.0);
    spec.failures.outages = [13.0, 15.0].map(|at| Outage::new(0, at, 1.0)).into();
    assert_eq!(responses(events(&spec)), [23.0]);
}

#[test]
fn the_least_work_left_gets_each_kind_of_slot() {
    // At 10 the reduce slot comes free, and a job arrives that would take the third's map slot if that had not worked.
    // The second job has 30 s left by then, and the third 41.
    let job = |at, maps: &[f64], reduces: &[f64]| {
        let mut stages = [maps, reduces].map(|work| ListedStage::new("maps", TaskList::Each(work.into())));
        (stages[1].name, stages[1].slot) = (Some("beside".to_owned()), Phase::Reduce);
        ListedJob::new(at, stages.into_iter().filter(|stage| stage.work.count() > 0).collect())
    };
    let jobs =
        [job(0.0, &[], &[10.0]), job(0.0, &[20.0; 2], &[10.0]), job(0.0, &[20.0; 2], &[11.0]), job(10.0, &[45.0], &[])];
    let mut spec = listed(&[(0.0, &[1.0])], 1);
    spec.workload.arrivals = Arrivals::Listed(Arc::new(JobList::new(vec!["job".to_owned()], jobs.into())));
    (spec.cluster.cores, spec.cluster.slots) = (4, Slots::Split { map: 3, reduce: 1 });
    spec.cluster.scheduler = Scheduler::ShortestRemaining;
    assert_eq!(responses(events(&spec)), [10.0, 20.0, 40.0, 55.0]);
    assert!(events(&spec).iter().all(|event| !matches!(event.kind, EventKind::TaskKilled { .. })));
}

#[test]
fn exponential_work_that_is_drawn_again_takes_as_long_as_work_that_resumes() {
    // A second of work meets half a failure on average, and each costs a second.
    let mut spec = until(queue(clients(1, fixed(0.0)), exp(1.0), 1), Until::Jobs(5_000));
    (spec.failures.breakdowns, spec.failures.recovery) = (breakdowns(exp(2.0), fixed(1.0)), Recovery::Redraw);
    spec.cluster.nodes = Level::fixed(1);
    let estimate = results(&spec).estimate(Metric::ResponseTime).unwrap();
    assert!((estimate.mean - 1.5).abs() < 2.0 * estimate.half_width().unwrap(), "{estimate:?}");
    assert!(estimate.half_width().unwrap() < 0.03);
}
