//! Availability and jobs over time, and the first outage: by the generated chain, and by simulating many short paths.

use serde::Serialize;
use sim_core::stats::Estimate;
use sim_core::{Level, MAX_TIME, replicate};
use sim_mapreduce::cluster::Simulation;
use sim_mapreduce::experiment::Progress;
use sim_mapreduce::model::{Arrivals, Model, Until, Warmup};
use sim_mapreduce::theory::{Effort, Horizon, Transient, TransientPoint};

use super::Verdict;
use super::argument::{MIN_NODES, OVER, START_DOWN, START_JOBS, STEPS};
use crate::{Error, Result};

/// Intervals reach this many standard errors, so that the hundreds of a table hold together 99 times in 100.
const ERRORS: f64 = 4.0;
const MOST_STEPS: u32 = 1_000;
const MOST_START_JOBS: u32 = 100_000;
/// Paths are followed to their first outage if each of so many gets there within so many instants.
const PILOTS: (u32, u64) = (8, 100_000);

/// The measures at one time, by their names.
pub(crate) const MEASURES: [&str; 4] = ["unavailability", "unreliability", "nodes_up", "jobs_in_system"];

/// The values of [`MEASURES`].
pub(crate) fn measures(moment: &TransientPoint) -> [Option<f64>; 4] {
    [Some(moment.unavailability), Some(moment.unreliability), Some(moment.nodes_up), moment.jobs_in_system]
}

/// The cluster from a given start.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct OverTime {
    /// The times and the start.
    #[serde(flatten)]
    pub horizon: Horizon,
    /// What the generated chain expects.
    #[serde(flatten)]
    pub transient: Transient,
    /// How many paths were simulated.
    pub paths: u32,
    /// Each expected value beside that of the paths.
    pub checks: Vec<PathCheck>,
}

/// One value of the chain beside the simulation's.
#[derive(Clone, Copy, Debug, Serialize)]
#[non_exhaustive]
pub struct PathCheck {
    /// A field of a moment, or `first_outage` for the mean time to it.
    pub measure: &'static str,
    /// The time of the moment.
    pub time: Option<f64>,
    /// Whether the chain claims to be exact in this.
    pub exact: bool,
    /// The chain's value.
    pub predicted: f64,
    /// The mean over the paths, give or take four standard errors.
    pub simulated: Estimate,
    /// The outcome.
    pub verdict: Verdict,
}

/// Sums over paths.
#[derive(Clone, Copy, Default)]
struct Tally {
    sum: f64,
    squares: f64,
}

impl Tally {
    fn add(&mut self, value: f64) {
        (self.sum, self.squares) = (self.sum + value, self.squares + value * value);
    }

    /// The last term makes it at least as wide as Wilson's interval for a share, and allows for what no path showed.
    fn estimate(self, paths: u32) -> Estimate {
        let (count, mean) = (f64::from(paths), self.sum / f64::from(paths));
        let error = ((self.squares / count - mean * mean).max(0.0) / (count - 1.0)).sqrt();
        let reach = ERRORS * error + ERRORS * ERRORS / count;
        Estimate { mean, low: Some((mean - reach).max(0.0)), high: Some(mean + reach) }
    }
}

pub(super) fn check(model: &Model, Horizon { until, steps, start, min_nodes }: Horizon) -> Result<()> {
    let (nodes, is_open) =
        (&model.cluster.nodes, matches!(model.workload.arrivals, Arrivals::Poisson { .. } | Arrivals::Renewal { .. }));
    let (cause, help) = match () {
        () if !(until > 0.0 && until <= MAX_TIME) => {
            (format!("{OVER} is {until} s"), format!("give a time above 0, up to {MAX_TIME:e} s"))
        }
        () if !(1..=MOST_STEPS).contains(&steps) => {
            (format!("{STEPS} is {steps}"), format!("give from 1 to {MOST_STEPS}"))
        }
        () if start.down > nodes.initial() => {
            (format!("{START_DOWN} is {}", start.down), format!("give at most the {} nodes", nodes.initial()))
        }
        () if !(1..=nodes.max()).contains(&min_nodes) => {
            (format!("{MIN_NODES} is {min_nodes}"), format!("give from 1 to the {} nodes", nodes.max()))
        }
        () if start.down > 0 && model.failures.breakdowns.is_none() => {
            (format!("{START_DOWN} needs a repair time"), "set `failures.uptime` and `failures.repair`".to_owned())
        }
        () if start.jobs > 0 && !is_open => {
            (format!("{START_JOBS} needs Poisson or Renewal arrivals"), "leave it out".to_owned())
        }
        () if start.jobs > MOST_START_JOBS => {
            (format!("{START_JOBS} is {}", start.jobs), format!("give at most {MOST_START_JOBS}"))
        }
        () => return Ok(()),
    };
    Err(Error::input(cause).help(help))
}

impl OverTime {
    /// By the chain alone.
    pub(super) fn solve(model: &Model, horizon: Horizon, progress: &dyn Progress) -> Result<Self> {
        check(model, horizon)?;
        let horizon = Horizon { min_nodes: horizon.min_nodes.max(model.cluster.min_up), ..horizon };
        let transient = Transient::new(model, horizon, Effort::Utmost.limit(model), progress);
        let transient = transient
            .map_err(|refusal| Error::run(format_args!("the chain cannot be followed over time: {refusal}")))?;
        Ok(Self { horizon, transient, paths: 0, checks: Vec::new() })
    }

    /// What is missing from it.
    pub(super) fn warnings(&self) -> impl Iterator<Item = String> {
        let jobs =
            self.transient.without_jobs.iter().map(|reason| format!("the jobs were not followed over time: {reason}"));
        let is_unjudged = self.paths > 0
            && self.transient.first_outage.is_some()
            && self.checks.iter().all(|check| check.time.is_some());
        jobs.chain(
            is_unjudged.then(|| "the first outage is too far off to simulate, so its mean is not judged".to_owned()),
        )
    }

    /// Simulates so many paths, and sets each value beside theirs.
    pub(super) fn judge(&mut self, model: &Model, paths: u32, tolerance: f64, progress: &dyn Progress) -> Result<()> {
        let (transient, sampler) = (&self.transient, PathSampler::new(model, self.horizon, progress)?);
        let mut is_near = transient.first_outage.is_some();
        for pilot in paths..paths + PILOTS.0 {
            is_near = is_near && sampler.first_outage(pilot, PILOTS.1)?.is_some();
        }
        let (mut tallies, mut first) =
            (vec![[Tally::default(); 4]; transient.moments.len()], is_near.then(Tally::default));
        progress.plan(1);
        let walk = |path| {
            let outage = sampler.first_outage(path, if is_near { 100 * PILOTS.1 } else { 0 })?;
            progress.advance(1.0 / f64::from(paths));
            Ok::<_, Error>((sampler.moments(path, outage)?, outage))
        };
        replicate(0..paths, walk, |(moments, outage)| {
            tallies.iter_mut().flatten().zip(moments.into_iter().flatten()).for_each(|(tally, value)| tally.add(value));
            first = first.zip(outage).map(|(mut tally, time)| {
                tally.add(time);
                tally
            });
            Ok(())
        })?;
        let check = |measure, time, predicted, tally: Tally| {
            let broken = if measure == MEASURES[3] { &transient.broken_for_jobs } else { &transient.broken_for_nodes };
            let (exact, simulated) = (broken.is_empty(), tally.estimate(paths));
            PathCheck {
                measure,
                time,
                exact,
                predicted,
                simulated,
                verdict: Verdict::of(predicted, simulated, tolerance),
            }
        };
        for (moment, tallies) in transient.moments.iter().zip(tallies) {
            let values = MEASURES.into_iter().zip(measures(moment)).zip(tallies);
            self.checks.extend(
                values.filter_map(|((name, value), tally)| Some(check(name, Some(moment.time), value?, tally))),
            );
        }
        let outage = transient.first_outage.as_ref().zip(first);
        self.checks.extend(outage.map(|(outage, tally)| check("first_outage", None, outage.mean, tally)));
        self.paths = paths;
        Ok(())
    }

    /// Whether the chain claims to be exact in something that differs.
    pub(crate) fn is_refuted(&self) -> bool {
        self.checks.iter().any(|check| check.exact && check.verdict == Verdict::Differs)
    }
}

/// Simulates paths from the start.
struct PathSampler<'a> {
    whole: Model,
    /// Without jobs if they cannot bear on the nodes, which then have the same path at a fraction of the cost.
    of_nodes: Model,
    horizon: Horizon,
    progress: &'a dyn Progress,
}

impl<'a> PathSampler<'a> {
    fn new(model: &Model, horizon: Horizon, progress: &'a dyn Progress) -> Result<Self> {
        let mut spec = model.to_spec();
        (spec.run.until, spec.run.warmup) = (Until::Time(horizon.until), Warmup::Off);
        let whole = Model::new(spec.clone())?;
        spec.run.until = Until::Time(MAX_TIME);
        if spec.control.is_none() && spec.cluster.nodes.constant().is_some() && !spec.workload.jobs.is_empty() {
            (spec.workload.arrivals, spec.slo, spec.sensors) =
                (Arrivals::Poisson { rate: Level::fixed(0.0) }, None, None);
        }
        Ok(Self { of_nodes: Model::new(spec).unwrap_or_else(|_| whole.clone()), whole, horizon, progress })
    }

    fn start(&self, model: &Model, path: u32) -> Simulation {
        let mut simulation = Simulation::new(model, path);
        (0..self.horizon.start.down).for_each(|node| simulation.fail_node(node, 0.0));
        if self.horizon.start.jobs > 0 {
            simulation.submit_jobs(self.horizon.start.jobs);
        }
        simulation
    }

    fn advance(&self, simulation: &mut Simulation, time: f64) -> Result<()> {
        while !self.progress.is_interrupted() {
            if simulation.advance_toward(time)? {
                return Ok(());
            }
        }
        Err(Error::run("interrupted before the paths were simulated"))
    }

    fn is_out(&self, simulation: &Simulation) -> bool {
        simulation.snapshot().nodes_up < self.horizon.min_nodes || !simulation.has_master()
    }

    /// Looks to the end of the horizon, and beyond it up to so many instants in all.
    fn first_outage(&self, path: u32, instants: u64) -> Result<Option<f64>> {
        let (mut simulation, mut time) = (self.start(&self.of_nodes, path), 0.0);
        for instant in 0.. {
            if simulation.is_over() || time > if instant < instants { MAX_TIME } else { self.horizon.until } {
                break;
            }
            self.advance(&mut simulation, time)?;
            if self.is_out(&simulation) {
                return Ok(Some(time));
            }
            time = simulation.next_event_time();
        }
        Ok(None)
    }

    /// The [`MEASURES`] at each time.
    fn moments(&self, path: u32, outage: Option<f64>) -> Result<Vec<[f64; 4]>> {
        let mut simulation = self.start(&self.whole, path);
        let at = |time| {
            self.advance(&mut simulation, time)?;
            let now = simulation.snapshot();
            let (is_out, has_been) = (self.is_out(&simulation), outage.is_some_and(|first| first <= time));
            Ok([is_out.into(), has_been.into(), now.nodes_up.into(), now.jobs.into()])
        };
        self.horizon.times().map(at).collect()
    }
}
