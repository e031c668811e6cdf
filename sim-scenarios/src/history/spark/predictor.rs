//! Simulates an application on other executors or under another policy, and says how sure that is.

use std::slice::from_ref;

use sim_core::Level;
use sim_mapreduce::experiment::Progress;
use sim_mapreduce::model::Spec;

use super::application::Application;
use super::requests::ApplicationKind;
use super::simulated::{RunSummary, SimulatedRun, simulate};
use crate::{Error, Result};

/// The half-width of a prediction's range, in the logarithm of time, is the sum of these. They were set so that about
/// nine in ten runs of two TPC-DS queries on 3, 10, 13 and 24 executors lie in the range that another of them gives.
/// The first is how runs of one size differ.
const WIDTH: f64 = 0.05;
/// For each unit of the logarithm of the ratio of the sizes.
const WIDTH_BY_DISTANCE: f64 = 0.025;
/// For each unit of the share of fetch wait, which can all but vanish or double at another size.
const WIDTH_BY_FETCH_WAIT: f64 = 0.8;
/// Under a policy, boots and placement are random. It is simulated this often, or less to stay within so many tasks.
const REPLICATIONS: usize = 16;
const MOST_TASKS: usize = 500_000;

/// A figure with the range in which a real run is expected.
#[derive(Clone, Copy)]
pub(super) struct WithRange<T> {
    pub(super) low: T,
    pub(super) usual: T,
    pub(super) high: T,
}

pub(super) struct SizedRuns {
    /// The most at once.
    pub(super) executors: u32,
    pub(super) time: WithRange<f64>,
    pub(super) figures: WithRange<RunSummary>,
    /// Those of the replayed run, with its own work. There is at least one.
    pub(super) passages: Vec<SimulatedRun>,
}

/// A recorded run, with its simulation on the executors that it had.
pub(super) struct ReferenceRun<'a> {
    pub(super) application: &'a Application,
    pub(super) replay: SimulatedRun,
}

/// The logarithm of the factor by which a simulation is off. What it misses as recorded, it will miss elsewhere.
fn miss(simulated: f64, measured: f64) -> f64 {
    (simulated.max(1e-3) / measured.max(1e-3)).ln().abs()
}

fn average(passages: &[SimulatedRun], of: impl Fn(&SimulatedRun) -> f64) -> f64 {
    passages.iter().map(of).sum::<f64>() / passages.len() as f64
}

pub(super) fn average_time(passages: &[SimulatedRun]) -> f64 {
    average(passages, |simulated_run| simulated_run.time)
}

pub(super) fn average_figures(passages: &[SimulatedRun]) -> RunSummary {
    RunSummary::from_fn(|place| average(passages, |simulated_run| simulated_run.figures.values()[place]))
}

fn on(cluster: &Spec, nodes: Level<u32>) -> Spec {
    let mut spec = cluster.clone();
    spec.cluster.nodes = nodes;
    spec
}

impl<'a> ReferenceRun<'a> {
    pub(super) fn new(application: &'a Application, progress: &dyn Progress) -> Result<Self> {
        let spec = on(&application.frame(false).spec, application.nodes(None));
        Ok(Self { application, replay: simulate(application, &spec, 0, progress)? })
    }

    fn distance(&self, slots: f64) -> f64 {
        let executors = &self.application.executors;
        (slots / (f64::from(executors.peak()) * f64::from(executors.slots))).ln().abs()
    }

    /// How unsure its tasks' times are on a cluster of this many `slots` in all.
    fn width(&self, slots: f64) -> f64 {
        WIDTH + WIDTH_BY_DISTANCE * self.distance(slots) + WIDTH_BY_FETCH_WAIT * self.application.fetch_wait
    }
}

/// Predicts from one run, and from others of the same application.
pub(super) struct Predictor<'a> {
    /// The replayed run is first.
    pub(super) runs: Vec<ReferenceRun<'a>>,
    /// Its simulations under its own policy, or the one on its own executors.
    pub(super) as_recorded: Vec<SimulatedRun>,
    progress: &'a dyn Progress,
}

impl<'a> Predictor<'a> {
    pub(super) fn new(runs: Vec<ReferenceRun<'a>>, progress: &'a dyn Progress) -> Result<Self> {
        let (application, as_recorded) = (runs[0].application, vec![runs[0].replay.clone()]);
        let mut predictor = Self { runs, as_recorded, progress };
        if application.policy.is_on {
            predictor.as_recorded = predictor.passages(&application.frame(true).spec, 1.0, REPLICATIONS)?;
        }
        Ok(predictor)
    }

    /// Up to `count` simulations of the replayed run, with its work times `scale`.
    fn passages(&self, spec: &Spec, scale: f64, count: usize) -> Result<Vec<SimulatedRun>> {
        let (application, mut spec) = (self.runs[0].application, spec.clone());
        spec.workload.scale = Level::fixed(scale);
        let count = if spec.control.is_some() { (MOST_TASKS / application.tasks().max(1)).clamp(1, count) } else { 1 };
        (0..count as u32).map(|replication| simulate(application, &spec, replication, self.progress)).collect()
    }

    /// On `cluster`, with the executors that `nodes` gives each run.
    pub(super) fn on(&self, cluster: &Spec, nodes: impl Fn(&Application) -> Level<u32>) -> Result<SizedRuns> {
        let application = self.runs[0].application;
        let own = nodes(application);
        let slots = f64::from(own.max().max(1)) * f64::from(cluster.cluster.slots.total());
        if let Some((stage, tasks)) = application.barrier.as_ref().filter(|barrier| barrier.1 as f64 > slots) {
            let cause = format_args!(
                "on {slots} slots Spark fails {}: {stage} is a barrier stage, whose {tasks} tasks must run at once",
                application.id
            );
            return Err(Error::input(cause).help(format_args!("give it at least {tasks} slots")));
        }
        if application.kind == ApplicationKind::Stream {
            let outlook =
                self.stressed(&on(cluster, own.clone()), self.runs[0].width(slots), from_ref(&self.runs[0].replay))?;
            return Ok(SizedRuns { executors: own.max(), ..outlook });
        }
        let simulate =
            |run: &ReferenceRun<'_>| simulate(run.application, &on(cluster, nodes(run.application)), 0, self.progress);
        Ok(self.blended(self.runs.iter().map(simulate).collect::<Result<_>>()?, &own, slots))
    }

    /// Under the law of `spec`.
    pub(super) fn under(&self, spec: &Spec) -> Result<SizedRuns> {
        let application = self.runs[0].application;
        if let Some((stage, _)) = &application.barrier {
            let cause = format_args!("under a policy Spark fails {}: {stage} is a barrier stage", application.id);
            return Err(Error::input(cause).help("give it a fixed number of executors, with cluster.nodes"));
        }
        let mut outlook =
            self.stressed(spec, WIDTH + WIDTH_BY_FETCH_WAIT * application.fetch_wait, &self.as_recorded)?;
        // The cost follows boots and timeouts more than the tasks' times, so stressing those understates how it varies.
        let WithRange { low, usual, high } = &mut outlook.figures;
        low.executor_seconds = low.executor_seconds.min(usual.executor_seconds / WIDTH.exp());
        high.executor_seconds = high.executor_seconds.max(usual.executor_seconds * WIDTH.exp());
        Ok(outlook)
    }

    /// Each run gives a time and a range. Their logarithms are averaged, by the inverse of the squared width and of
    /// the distance.
    fn blended(&self, mut passages: Vec<SimulatedRun>, nodes: &Level<u32>, slots: f64) -> SizedRuns {
        let trust = |run: &ReferenceRun<'_>| {
            let width = run.width(slots) + miss(run.replay.time, run.application.measured);
            (width, (width * width * run.distance(slots).max(1e-9)).recip())
        };
        let trusts: Vec<_> = self.runs.iter().map(trust).collect();
        let weights: f64 = trusts.iter().map(|trust| trust.1).sum();
        let (mut time, mut width) = (1.0, 0.0);
        for (simulated_run, (own_width, weight)) in passages.iter().zip(trusts) {
            time *= simulated_run.time.powf(weight / weights);
            width += own_width * weight / weights;
        }
        passages.truncate(1);
        let SimulatedRun { time: own_time, figures, .. } = passages[0];
        let [low, high] = [time / f64::exp(width), time * f64::exp(width)];
        let executors = &self.runs[0].application.executors;
        let loading = executors.loading * f64::from(nodes.at(executors.first_arrival()));
        let at = |time: f64| RunSummary {
            executor_seconds: if time > 0.0 { loading + nodes.mean(time) * time } else { 0.0 },
            ..RunSummary::from_fn(|place| figures.values()[place] * time / own_time.max(f64::MIN_POSITIVE))
        };
        let figures = WithRange { low: at(low), usual: at(time), high: at(high) };
        SizedRuns { executors: nodes.max(), time: WithRange { low, usual: time, high }, figures, passages }
    }

    /// Queues magnify a change in the tasks' times, and a clock hides it. So the range is that of simulations with
    /// the work divided and multiplied by e^`width`, widened by what the simulation misses `as_recorded`.
    fn stressed(&self, spec: &Spec, width: f64, as_recorded: &[SimulatedRun]) -> Result<SizedRuns> {
        let application = self.runs[0].application;
        let passages = self.passages(spec, 1.0, REPLICATIONS)?;
        let light = self.passages(spec, f64::exp(-width), REPLICATIONS / 4)?;
        let heavy = self.passages(spec, f64::exp(width), REPLICATIONS / 4)?;
        let ranged = |of: &dyn Fn(&SimulatedRun) -> f64, measured: f64| {
            let tried = passages.iter().map(of).chain([average(&light, of), average(&heavy, of)]);
            let (low, high) = tried.fold((f64::INFINITY, 0.0_f64), |(low, high), it| (low.min(it), high.max(it)));
            let widening = miss(average(as_recorded, of), measured).exp();
            WithRange { low: low / widening, usual: average(&passages, of), high: high * widening }
        };
        let recorded = application.figures().values();
        let each: [_; 3] = std::array::from_fn(|place| ranged(&|it| it.figures.values()[place], recorded[place]));
        let side = |of: fn(WithRange<f64>) -> f64| RunSummary::from_fn(|place| of(each[place]));
        let counts = passages.iter().flat_map(|simulated_run| &simulated_run.executors).map(|step| step.1);
        Ok(SizedRuns {
            executors: counts.max().unwrap_or(0),
            time: ranged(&|simulated_run| simulated_run.time, application.measured),
            figures: WithRange { low: side(|it| it.low), usual: side(|it| it.usual), high: side(|it| it.high) },
            passages,
        })
    }
}
