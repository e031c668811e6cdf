//! Rule 8: the workload depends on the seed alone, and the results on nothing but the model.

use std::collections::HashMap;

use proptest::prelude::*;
use rayon::ThreadPoolBuilder;
use sim_core::Level;
use sim_mapreduce::Metric;
use sim_mapreduce::cluster::{Event, EventKind, NodeState, Simulation};
use sim_mapreduce::experiment::{Experiment, Precision};
use sim_mapreduce::model::{JobClass, Recovery, Scheduler, Slots, Spec, Stage, Until};

use crate::scenarios::{Shape, seeded};
use crate::specs::*;

fn busy_cluster() -> Spec {
    let mut report = JobClass::new("report", vec![Stage::map(exp(5.0), exp(2.0))]);
    report.links[0].stages.push(Stage::reduce(exp(2.0), exp(1.0), exp(1.0)));
    (report.links[0].setup, report.size) = (exp(1.0), exp(1.0));
    let classes = vec![report, one_task("query", exp(1.0))];
    let mut spec = until(Spec::new(poisson(0.5), classes, Level::fixed(6)), Until::Time(2000.0));
    spec.cluster.slots = Slots::Shared(2);
    spec
}

/// The work of each task when it first started, by job, phase and number.
fn task_works(events: &[Event]) -> HashMap<(u64, usize, u32), f64> {
    let mut works = HashMap::new();
    for event in events {
        if let EventKind::TaskStarted { run, work } = event.kind {
            works.entry((run.job, run.phase as usize, run.task)).or_insert(work);
        }
    }
    works
}

#[test]
fn changing_the_cluster_leaves_arrivals_and_work_as_they_were() {
    let changes: [fn(&mut Spec); 6] = [
        |spec| spec.cluster.scheduler = Scheduler::Fair,
        |spec| spec.cluster.scheduler = Scheduler::ReduceFirst,
        |spec| (spec.cluster.nodes, spec.cluster.boot) = (steps(&[(0.0, 4), (500.0, 9)]), exp(30.0)),
        |spec| spec.failures.breakdowns = breakdowns(exp(100.0), exp(10.0)),
        |spec| (spec.failures.breakdowns, spec.failures.recovery) = (breakdowns(exp(50.0), exp(5.0)), Recovery::Resume),
        |spec| spec.admission.max_jobs = Some(Level::fixed(5)),
    ];
    let before = events(&busy_cluster());
    let works = task_works(&before);
    for change in changes {
        let mut spec = busy_cluster();
        change(&mut spec);
        let after = events(&spec);
        assert_ne!(after, before, "the change should matter");
        assert_eq!(submissions(&after), submissions(&before));
        let mut shared = task_works(&after);
        shared.retain(|task, _| works.contains_key(task));
        assert!(shared.len() > works.len() / 2);
        assert!(shared.iter().all(|(task, work)| works[task] == *work));
    }
}

#[test]
fn a_client_submits_the_same_jobs_to_any_cluster() {
    let works_on = |nodes| {
        let mut spec = until(busy_cluster(), Until::Time(500.0));
        (spec.workload.arrivals, spec.cluster.nodes) = (clients(1, exp(3.0)), Level::fixed(nodes));
        task_works(&events(&spec))
    };
    let (slow, fast) = (works_on(1), works_on(8));
    assert!(slow.len() > 50 && slow.len() < fast.len());
    assert!(slow.iter().all(|(task, work)| fast[task] == *work));
}

#[test]
fn a_node_fails_at_the_same_times_whatever_the_workload() {
    let failures_at = |rate| {
        let mut spec = busy_cluster();
        (spec.workload.arrivals, spec.failures.breakdowns) = (poisson(rate), breakdowns(exp(100.0), exp(10.0)));
        let mut events = events(&spec);
        events.retain(|event| matches!(event.kind, EventKind::Node { state: NodeState::Down, .. }));
        events
    };
    assert!(failures_at(0.1).len() > 50);
    assert_eq!(failures_at(0.1), failures_at(0.5));
}

#[test]
fn seeds_and_replications_share_no_arrival() {
    let mut firsts = Vec::new();
    for (seed, replication) in (1..=10).flat_map(|seed| (0..10).map(move |replication| (seed, replication))) {
        let mut spec = mm1(0.5, 1);
        spec.run.seed = seed;
        let mut simulation = Simulation::new(&model(&spec), replication);
        simulation.advance_to(f64::INFINITY).unwrap();
        assert!(!firsts.contains(&simulation.time()));
        firsts.push(simulation.time());
    }
}

#[test]
fn one_thread_and_four_give_the_same_results() {
    let mut spec = until(busy_cluster(), Until::Jobs(300));
    spec.failures.breakdowns = breakdowns(exp(100.0), exp(10.0));
    let precision = Precision::new(Metric::ResponseTime, 1e-6, 80);
    let model = model(&spec);
    let on = |threads| {
        let pool = ThreadPoolBuilder::new().num_threads(threads).build().unwrap();
        let results = pool.install(|| Experiment::new(&model).precision(Some(precision)).run()).unwrap();
        (Metric::all().map(|metric| results.estimate(metric)).collect::<Vec<_>>(), results.totals(), results.warnings())
    };
    assert_eq!(on(1), on(4));
}

pub(crate) fn assert_pausing_changes_nothing(spec: &Spec) {
    let (mut quiet, mut whole, mut paused) = (Simulation::new(&model(spec), 0), recording(spec), recording(spec));
    let outcome = quiet.advance_to(100.0);
    assert_eq!(whole.advance_to(100.0), outcome);
    assert_eq!((0..=200).try_for_each(|halves| paused.advance_to(f64::from(halves) / 2.0)), outcome);
    assert_eq!([whole.totals(), paused.totals()], [quiet.totals(); 2]);
    assert!(whole.take_events().eq(paused.take_events()));
}

proptest! {
    #![proptest_config(seeded(200))]

    #[test]
    fn pausing_and_recording_change_nothing(
        spec in any::<bool>().prop_flat_map(|grid| Shape { grid, chance: !grid, ..Shape::SMALL }.spec()),
    ) {
        assert_pausing_changes_nothing(&spec);
    }
}

#[test]
fn no_two_tasks_draw_the_same_work() {
    let mut works = Vec::from_iter(task_works(&events(&busy_cluster())).into_values());
    works.sort_by(f64::total_cmp);
    assert!(works.len() > 1000 && works.is_sorted_by(|a, b| a < b));
}
