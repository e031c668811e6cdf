//! A chosen law under more load, and with a slower boot.

use std::sync::Arc;

use serde::Serialize;
use sim_core::{Distribution, Family, Level};
use sim_mapreduce::Metric;
use sim_mapreduce::experiment::{Experiment, Marked, Progress, Results, Trust};
use sim_mapreduce::model::{Arrivals, ClassArrivals, Model, Spec};

use crate::study::recommendation::measured_seconds;

const MORE_LOAD: f64 = 1.3;
/// The answer is a yes or a no, which needs fewer replications than a choice does.
const MOST_REPLICATIONS: u32 = 8;

/// How the conditions are made worse.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Perturbation {
    /// 30% more jobs, or clients.
    MoreLoad,
    /// Twice the boot.
    SlowerBoot,
}

/// How a choice fared under a strain.
#[derive(Clone, Copy, Debug, Serialize)]
#[non_exhaustive]
pub struct StressTest {
    /// What was changed.
    pub strain: Perturbation,
    /// Whether its means still keep the budget, or the targets on the service. One that halts does not.
    pub holds: bool,
    /// The share of the time over the SLO, if there is one.
    pub over_slo: Option<Marked>,
}

fn raised<T: Copy + PartialOrd>(level: &Level<T>, raise: impl Fn(T) -> T) -> Option<Level<T>> {
    let (steps, period) = level.parts();
    let steps = steps.iter().map(|&(time, value)| (time, raise(value))).collect();
    match period {
        _ if level.is_random() => {
            Level::markov(&level.stays().map(|(stay, value)| (stay, raise(value))).collect::<Vec<_>>())
        }
        Some(period) => Level::cycle(period, steps),
        None => Level::steps(steps),
    }
    .ok()
}

/// The distribution of `factor` times a draw.
fn stretched(time: &Distribution, factor: f64) -> Option<Distribution> {
    let mut family = time.family().clone();
    match &mut family {
        Family::Fixed(mean)
        | Family::Exp { mean }
        | Family::Erlang { mean, .. }
        | Family::HyperExp { mean, .. }
        | Family::LogNormal { mean, .. }
        | Family::Weibull { mean, .. }
        | Family::Pareto { mean, .. }
        | Family::Gamma { mean, .. } => *mean *= factor,
        Family::Uniform { low, high } | Family::BoundedPareto { low, high, .. } => {
            (*low, *high) = (*low * factor, *high * factor);
        }
        Family::Empirical(values) => values.iter_mut().for_each(|value| *value *= factor),
        Family::PhaseType { rates, .. } => rates.iter_mut().flatten().for_each(|rate| *rate /= factor),
        Family::Mix(parts) => {
            parts.iter_mut().try_for_each(|part| stretched(&part.1, factor).map(|new| part.1 = new))?
        }
        _ => return None,
    }
    Distribution::new(family).ok()
}

/// Listed jobs and timetables come that much faster.
fn add_load(spec: &mut Spec) -> Option<()> {
    let faster = |rate: &Level<f64>| raised(rate, |rate| rate * MORE_LOAD);
    match &mut spec.workload.arrivals {
        Arrivals::Poisson { rate } | Arrivals::Sessions { rate, .. } => *rate = faster(rate)?,
        Arrivals::Renewal { gap } => *gap = stretched(gap, 1.0 / MORE_LOAD)?,
        Arrivals::Clients { count, .. } => {
            *count = raised(count, |count| (f64::from(count) * MORE_LOAD).round() as u32)?
        }
        Arrivals::Listed(list) => Arc::make_mut(list).jobs.iter_mut().for_each(|job| job.at /= MORE_LOAD),
        _ => return None,
    }
    for own in spec.workload.jobs.iter_mut().filter_map(|class| class.arrivals.as_mut()) {
        match own {
            ClassArrivals::Poisson(rate) => *rate = faster(rate)?,
            ClassArrivals::Renewal(gap) => *gap = stretched(gap, 1.0 / MORE_LOAD)?,
            ClassArrivals::Timetable { period, at } => {
                at.iter_mut().chain([period]).for_each(|time| *time /= MORE_LOAD)
            }
            _ => return None,
        }
    }
    Some(())
}

impl Perturbation {
    /// None if it would change nothing, or cannot be applied.
    fn applied(self, model: &Model) -> Option<Model> {
        let mut spec = model.to_spec();
        match self {
            Self::MoreLoad => add_load(&mut spec)?,
            Self::SlowerBoot => spec.cluster.boot = stretched(&spec.cluster.boot, 2.0)?,
        }
        let is_changed = spec != **model;
        spec.run.replications = spec.run.replications.min(MOST_REPLICATIONS);
        Model::new(spec).ok().filter(|_| is_changed)
    }
}

impl StressTest {
    /// Runs `model` under each strain, and asks whether the results `hold`. An interruption leaves out the rest.
    pub(in crate::study) fn all(model: &Model, hold: impl Fn(&Results) -> bool, progress: &dyn Progress) -> Vec<Self> {
        let stress = |strain: Perturbation| {
            let strained = strain.applied(model)?;
            let Ok(results) = Experiment::new(&strained).progress(progress).run() else {
                return Some(Self { strain, holds: false, over_slo: None });
            };
            let over_slo = results.estimate(Metric::SloViolationTime).map(|time| {
                let is_doubtful = results.trust(Metric::SloViolationTime) != Trust::Sound;
                Marked::new(time.map(|time| time / measured_seconds(&results)), is_doubtful)
            });
            (!results.is_partial()).then(|| Self { strain, holds: hold(&results), over_slo })
        };
        [Perturbation::MoreLoad, Perturbation::SlowerBoot].into_iter().filter_map(stress).collect()
    }
}
