//! Short ways to write a model and to run it.

use std::sync::Arc;

use sim_core::{Distribution, Level};
use sim_mapreduce::cluster::{Detail, Event, EventKind, Simulation};
use sim_mapreduce::control::{Action, ControlError, Controller, Custom, Journal, Law, Observation};
use sim_mapreduce::experiment::{Experiment, Results};
use sim_mapreduce::model::{
    Arrivals, Breakdowns, JobClass, JobList, ListedJob, ListedStage, Model, Run, Spec, Stage, TaskList, Until,
};

pub(crate) fn fixed(value: f64) -> Distribution {
    Distribution::fixed(value).unwrap()
}

pub(crate) fn exp(mean: f64) -> Distribution {
    Distribution::exponential(mean).unwrap()
}

pub(crate) fn steps<T: Copy + PartialOrd>(steps: &[(f64, T)]) -> Level<T> {
    Level::steps(steps.to_vec()).unwrap()
}

pub(crate) fn poisson(rate: f64) -> Arrivals {
    Arrivals::Poisson { rate: Level::fixed(rate) }
}

pub(crate) fn clients(count: u32, think: Distribution) -> Arrivals {
    Arrivals::clients(Level::fixed(count), think.clone(), think)
}

pub(crate) fn breakdowns(uptime: Distribution, repair: Distribution) -> Option<Breakdowns> {
    Some(Breakdowns::new(uptime, repair, None))
}

pub(crate) fn one_task(name: &str, work: Distribution) -> JobClass {
    JobClass::new(name, vec![Stage::map(fixed(1.0), work)])
}

/// Jobs of one task each, on nodes of one slot each.
pub(crate) fn queue(arrivals: Arrivals, work: Distribution, nodes: u32) -> Spec {
    Spec::new(arrivals, vec![one_task("job", work)], Level::fixed(nodes))
}

/// M/M/1 with a mean service time of 1, for `jobs` jobs a replication.
pub(crate) fn mm1(load: f64, jobs: u64) -> Spec {
    until(queue(poisson(load), exp(1.0), 1), Until::Jobs(jobs))
}

/// Map-only jobs, each given as its arrival and the work of its tasks.
pub(crate) fn listed(jobs: &[(f64, &[f64])], nodes: u32) -> Spec {
    let jobs = jobs
        .iter()
        .map(|&(at, works)| ListedJob::new(at, vec![ListedStage::map(TaskList::Each(works.into()))]))
        .collect();
    let list = JobList::new(vec!["job".to_owned()], jobs);
    Spec::new(Arrivals::Listed(Arc::new(list)), Vec::new(), Level::fixed(nodes))
}

/// A law without a memory. It may set the proxy's limit.
pub(crate) fn own_law(answer: impl Fn(&Observation) -> Action + Clone + Send + Sync + 'static) -> Law {
    struct Own<F>(F);
    impl<F: Fn(&Observation) -> Action + Send> Controller for Own<F> {
        fn decide(&mut self, seen: &Observation, _: &mut Journal) -> Result<Action, ControlError> {
            Ok(self.0(seen))
        }
    }
    Law::Custom(Custom::new("own", move |_| Own(answer.clone())).setting_limit())
}

/// Sets the end, and the run's defaults that go with it.
pub(crate) fn until(mut spec: Spec, until: Until) -> Spec {
    spec.run = Run::new(until);
    spec
}

pub(crate) fn model(spec: &Spec) -> Model {
    Model::new(spec.clone()).unwrap()
}

pub(crate) fn results(spec: &Spec) -> Results {
    Experiment::new(&model(spec)).run().unwrap()
}

/// The first replication, set to record everything.
pub(crate) fn recording(spec: &Spec) -> Simulation {
    let mut simulation = Simulation::new(&model(spec), 0);
    simulation.record(Detail::Tasks);
    simulation
}

/// Everything that happens in the first replication.
pub(crate) fn events(spec: &Spec) -> Vec<Event> {
    let mut simulation = recording(spec);
    simulation.advance_to(f64::INFINITY).unwrap();
    simulation.take_events().collect()
}

/// The response times among `events`, in the order of completion.
pub(crate) fn responses(events: impl IntoIterator<Item = Event>) -> Vec<f64> {
    let response = |event: Event| match event.kind {
        EventKind::Completed { arrival, .. } => Some(event.time - arrival),
        _ => None,
    };
    events.into_iter().filter_map(response).collect()
}

/// When each job was submitted, and its class.
pub(crate) fn submissions(events: &[Event]) -> Vec<(f64, u32)> {
    let submission = |event: &Event| match event.kind {
        EventKind::Admitted { class, .. } | EventKind::Rejected { class, .. } => Some((event.time, class)),
        _ => None,
    };
    events.iter().filter_map(submission).collect()
}

/// Whether two figures differ by no more than rounding can explain.
pub(crate) fn close(a: f64, b: f64) -> bool {
    (a - b).abs() <= 1e-7 * a.abs().max(b.abs()).max(1.0)
}

#[track_caller]
pub(crate) fn assert_close(actual: f64, expected: f64) {
    assert!(close(actual, expected), "{actual} should be {expected}");
}
