//! The `run` section.

use std::collections::BTreeSet;

use sim_mapreduce::Metric;
use sim_mapreduce::experiment::OfferedLoad;
use sim_mapreduce::model::{Arrivals, Estimator, Model, Run, Tail, Until, Warmup};

use super::form::Form;
use super::kind::{Choice, List, Nothing, OneOf, Scalar, Wrapped, case};
use super::quantities::{COUNT, LARGE_COUNT, NUMBER, TIME};
use crate::output::format::tidy;
use crate::{Error, Result, Scenario, Setting};

/// The share of a run that may lie past the end of a recorded level without a warning, to let a backlog clear.
const MOST_OVERRUN: f64 = 0.2;

/// Arrivals that do not end by themselves end with the longest recorded level, if there is one.
pub(super) fn default_end(usual: Until, recordings: &[(String, f64)]) -> Until {
    let longest = recordings.iter().map(|recording| recording.1).reduce(f64::max);
    longest.filter(|_| usual != Until::Drained).map_or(usual, Until::Time)
}

/// A warning if much of the run comes after `end`, where the level from `file` has only its last row to go on.
pub(super) fn overrun(model: &Model, file: &str, end: f64) -> Option<String> {
    let covered = match (model.run.until, &model.workload.arrivals) {
        (Until::Time(time), _) => end / time,
        (Until::Jobs(jobs), Arrivals::Listed(list)) => end / list.jobs.iter().take(jobs as usize).next_back()?.at,
        (_, Arrivals::Listed(list)) => end / list.jobs.last()?.at,
        (Until::Jobs(jobs), _) => {
            let mut recorded = model.to_spec();
            recorded.run = Run::new(Until::Time(end));
            let load = OfferedLoad::of(&Model::new(recorded).ok()?);
            load.arrival_rate.or(load.capacity)? * end / jobs as f64
        }
        _ => return None,
    };
    (1.0 - covered > MOST_OVERRUN).then(|| {
        format!(
            "{file} ends after {end} s, so its last row holds for about {:.0}% of the run; to end with the file, set \
             `run.until` to Time({end})",
            100.0 * (1.0 - covered),
            end = tidy(end)
        )
    })
}

const ESTIMATOR: Choice<Estimator> = Choice(
    "estimator",
    &[("Auto", Estimator::Auto), ("Plain", Estimator::Plain), ("Controlled", Estimator::Controlled)],
);

/// As in `99.9` or `"99.9%"`.
const PERCENT: Scalar<f64> =
    Scalar { read: |value| value.number().or_else(|_| value.fraction().map(|share| tidy(100.0 * share))), ..NUMBER };

pub(super) fn declare(form: &mut Form<'_, (Run, Tail)>) {
    let (jobs, time) = (|| Wrapped("Jobs(100_000)", LARGE_COUNT), || Wrapped("Time(\"8h\")", TIME));
    let ends = vec![
        case!("Auto", Nothing, () => Until::Auto),
        case!("Jobs", jobs(), jobs => Until::Jobs(jobs)),
        case!("Time", time(), time => Until::Time(time)),
        case!("Drained", Nothing, () => Until::Drained),
    ];
    let warmups = vec![
        case!("Auto", Nothing, () => Warmup::Auto),
        case!("Off", Nothing, () => Warmup::Off),
        case!("Jobs", jobs(), jobs => Warmup::Jobs(jobs)),
        case!("Time", time(), time => Warmup::Time(time)),
    ];
    form.field("until", |(run, _)| &mut run.until, OneOf("end", ends));
    // The usual warm-up depends on the kind of end.
    form.value.0 = Run::new(form.value.0.until);
    form.field("warmup", |(run, _)| &mut run.warmup, OneOf("warm-up", warmups));
    form.field("replications", |(run, _)| &mut run.replications, COUNT);
    form.field("seed", |(run, _)| &mut run.seed, LARGE_COUNT);
    form.optional("max_states", |(run, _)| &mut run.max_states, COUNT);
    form.field("estimator", |(run, _)| &mut run.estimator, ESTIMATOR);
    form.field("percentiles", |(_, tail)| &mut tail.percentiles, List(PERCENT));
    form.optional("deadline", |(_, tail)| &mut tail.deadline, TIME);
}

impl Scenario {
    /// This scenario with the percentiles among `metrics` that it does not ask for itself.
    pub(crate) fn measuring(&self, metrics: impl IntoIterator<Item = Metric>) -> Result<Self> {
        let (model, metrics) = (self.model(), BTreeSet::from_iter(metrics));
        if metrics.contains(&Metric::DeadlineMisses) && model.tail.deadline.is_none() {
            let error = Error::input("there is no deadline to miss").help("set `run.deadline` to a time");
            return Err(error.within(self.name()));
        }
        let lacking = metrics.into_iter().filter(|&metric| Metric::of(model).all(|own| own != metric));
        let lacking = Vec::from_iter(lacking.filter_map(Metric::further_percent));
        if lacking.is_empty() {
            return Ok(self.clone());
        }
        self.with(&[Setting::new("run.percentiles", format!("{:?}", [&model.tail.percentiles[..], &lacking].concat()))])
    }
}
