//! The engine agrees with the reference on every job and every metric.

use proptest::prelude::*;
use sim_mapreduce::Metric;
use sim_mapreduce::cluster::{Detail, Event, EventKind, Simulation};
use sim_mapreduce::experiment::Experiment;
use sim_mapreduce::model::{Model, Platform, Spec};

use crate::reference::{Chance, Fate, Reference, Start};
use crate::scenarios::{Shape, seeded};
use crate::specs::{close, model, recording};

/// Some scenarios never end. They are compared up to this time.
const HORIZON: f64 = 120.0;

/// The widest bucket of the histogram, as a share of its values.
const BUCKET: f64 = 1e-3;

/// What became of each job, and when and where each attempt started.
fn outcome(events: impl Iterator<Item = Event>, chance: &mut Chance) -> (Vec<Fate>, Vec<Start>) {
    let (mut fates, mut starts) = (Vec::new(), Vec::new());
    for Event { time, kind } in events {
        chance.read(kind);
        match kind {
            EventKind::Admitted { job, class } | EventKind::Rejected { job, class } => {
                assert_eq!(job, fates.len() as u64, "jobs are numbered in order of arrival");
                let rejected = matches!(kind, EventKind::Rejected { .. });
                fates.push(Fate { class: class as usize, arrival: time, rejected, ..Fate::default() });
            }
            EventKind::Started { job } => fates[job as usize].start = Some(time),
            EventKind::Completed { job, .. } => fates[job as usize].finish = Some(time),
            EventKind::Failed { job, .. } => fates[job as usize].failure = Some(time),
            EventKind::TaskStarted { run, .. } => {
                starts.push((time, [run.job as u32, run.stage, run.task, run.node].map(|it| it as usize)));
            }
            _ => {}
        }
    }
    (fates, starts)
}

fn alike(a: Option<f64>, b: Option<f64>, tolerance: f64) -> bool {
    a.zip(b).map_or(a == b, |(a, b)| close(a, b) || (a - b).abs() <= tolerance * b)
}

pub(crate) fn assert_agreement(spec: &Spec) {
    let mut simulation = recording(spec);
    simulation.record(Detail::Causes);
    let blocks = 0..spec.storage.as_ref().map_or(0, |storage| storage.blocks);
    let mut chance = Chance::new(blocks.clone().map(|block| simulation.replicas(block).to_vec()).collect());
    let halt = simulation.advance_to(HORIZON).err();
    let events = Vec::from_iter(simulation.take_events());
    let (actual, starts) = outcome(events.iter().copied(), &mut chance);
    let model = model(spec);
    let reference = Reference::run(&model, HORIZON, chance);
    let expected = reference.fates();

    for (a, e) in starts.iter().zip(&reference.starts) {
        let log =
            || events.iter().take_while(|event| event.time <= a.0.min(e.0) + 1e-6).map(|event| format!("{event:?}\n"));
        let is_same = close(a.0, e.0) && a.1 == e.1;
        assert!(
            is_same,
            "the start of job, stage, task and node {a:?} should be {e:?}, after\n{}",
            String::from_iter(log())
        );
    }
    for (job, (a, e)) in actual.iter().zip(&expected).enumerate() {
        // After a halt, the reference goes on alone.
        let seen = |time: Option<f64>| time.filter(|&time| halt.as_ref().is_none_or(|halt| time < halt.time - 1e-6));
        let times =
            [(Some(a.arrival), Some(e.arrival)), (a.start, e.start), (a.finish, e.finish), (a.failure, e.failure)];
        let same_times =
            times.into_iter().all(|(a, e)| alike(a, e, 0.0) || (a.is_none() && seen(e).is_none() && halt.is_some()));
        assert!(same_times && (a.class, a.rejected) == (e.class, e.rejected), "job {job}: {a:?} should be {e:?}");
    }
    if let Some(halt) = halt {
        return assert!(!reference.ended, "{halt}, but the reference ended at {}", reference.now);
    }
    assert_eq!((actual.len(), simulation.is_over()), (expected.len(), reference.ended), "jobs, and whether it ended");
    assert_eq!(starts.len(), reference.starts.len(), "the starts of tasks");
    assert!(close(simulation.time(), reference.now), "the clock: {} should be {}", simulation.time(), reference.now);
    for block in blocks {
        assert_eq!(simulation.replicas(block), reference.replicas(block as usize), "the replicas of block {block}");
    }
    // A log has the engine run in its most general form. Without one, it is compiled for what the scenario uses.
    let mut unlogged = Simulation::new(&model, 0);
    unlogged.advance_to(HORIZON).unwrap();
    assert_eq!((unlogged.totals(), unlogged.snapshot()), (simulation.totals(), simulation.snapshot()));
    if reference.ended && !model.is_random() && model.cluster.platform != Some(Platform::Spark) {
        assert_same_metrics(&model, &reference);
    }
}

fn assert_same_metrics(model: &Model, reference: &Reference) {
    let mut spec = model.to_spec();
    spec.run.replications = 2;
    let results = Experiment::new(&crate::specs::model(&spec)).run().unwrap();
    // `sensors.rs` has these two, worked by hand.
    for metric in
        Metric::of(model).filter(|metric| ![Metric::ClientResponseTime, Metric::SloViolationTime].contains(metric))
    {
        let classes = (0..model.workload.class_names().len()).filter(|_| metric.is_per_class());
        for class in classes.map(Some).chain([None]) {
            let estimate =
                class.map_or_else(|| results.estimate(metric), |class| results.class_estimate(class, metric));
            let (actual, expected) = (estimate.map(|estimate| estimate.mean), reference.metric(metric, class));
            let tolerance = if metric.quantile().is_some() { BUCKET } else { 0.0 };
            assert!(
                alike(actual, expected, tolerance),
                "{metric} of class {class:?}: {actual:?} should be {expected:?}"
            );
        }
    }
}

fn with_and_without_ties(shape: Shape) -> impl Strategy<Value = Spec> {
    prop_oneof![shape.spec(), Shape { grid: true, ..shape }.spec()]
}

proptest! {
    #![proptest_config(seeded(1500))]

    #[test]
    fn at_generic_times(spec in Shape::SMALL.spec()) {
        assert_agreement(&spec);
    }

    #[test]
    fn on_a_grid_full_of_ties(spec in Shape { grid: true, ..Shape::SMALL }.spec()) {
        assert_agreement(&spec);
    }
}

proptest! {
    #![proptest_config(seeded(100))]

    #[test]
    fn with_a_dozen_tasks_on_a_node(spec in with_and_without_ties(Shape { slots: 12, tasks: 20, ..Shape::SMALL })) {
        assert_agreement(&spec);
    }

    #[test]
    fn on_crowded_nodes(spec in with_and_without_ties(Shape { nodes: 2, slots: 150, tasks: 100, ..Shape::SMALL })) {
        assert_agreement(&spec);
    }

    #[test]
    fn on_many_nodes(spec in with_and_without_ties(Shape { nodes: 150, tasks: 100, ..Shape::SMALL })) {
        assert_agreement(&spec);
    }
}
