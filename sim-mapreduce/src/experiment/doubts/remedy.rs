//! What would lift a doubt: in words for the user, and as a run for the studies that act on it.

use super::{Doubt, Results};
use crate::Metric;
use crate::model::{Run, Until, Warmup};

/// How much more a study tries in search of an event.
const SEARCH_GROWTH: f64 = 16.0;

#[derive(Clone, Debug)]
pub(in crate::experiment) enum Remedy {
    /// More simulation.
    Simulate(Effort),
    /// More simulation, of which nothing tells how much, since the event was never seen.
    Search,
    /// No amount of simulation will do, and this may.
    Change(String),
}

/// The least that a run needs.
#[derive(Clone, Copy, Debug, Default)]
pub(in crate::experiment) struct Effort {
    /// The factor on the time measured in all replications together.
    pub(in crate::experiment) growth: f64,
    /// The seconds measured in each.
    pub(in crate::experiment) length: f64,
    /// The seconds of warm-up.
    pub(in crate::experiment) warmup: f64,
}

impl Effort {
    pub(in crate::experiment) fn more(growth: f64) -> Self {
        Self { growth, ..Self::default() }
    }

    pub(in crate::experiment) fn and(self, other: Self) -> Self {
        Self {
            growth: self.growth.max(other.growth),
            length: self.length.max(other.length),
            warmup: self.warmup.max(other.warmup),
        }
    }

    /// What lifts all the doubts about some metrics. None if one of them is beyond simulation.
    pub(in crate::experiment) fn to_lift(doubts: &[Doubt], metrics: &[Metric]) -> Option<Self> {
        let mut doubts = doubts.iter().filter(|doubt| metrics.iter().any(|&metric| doubt.concerns(metric, None)));
        doubts.try_fold(Self::default(), |sum, doubt| match doubt.remedy {
            Remedy::Simulate(effort) => Some(sum.and(effort)),
            Remedy::Search => Some(sum.and(Self::more(SEARCH_GROWTH))),
            Remedy::Change(_) => None,
        })
    }
}

/// Up to two significant figures, since it is only an estimate.
pub(in crate::experiment) fn rounded_up(value: f64) -> f64 {
    let unit = 10_f64.powf(value.log10().floor() - 1.0);
    format!("{:.1e}", (value / unit - 1e-9).ceil() * unit).parse().unwrap_or(value)
}

/// An estimate for a message.
pub(super) fn roughly(value: f64) -> String {
    let value = rounded_up(value);
    if (1e-3..1e6).contains(&value) { value.to_string() } else { format!("{value:e}") }
}

impl Remedy {
    pub(super) fn change(advice: &str) -> Self {
        Self::Change(advice.to_owned())
    }

    /// Replications that warm up for so many seconds, and measure as many.
    pub(super) fn wait(seconds: f64) -> Self {
        Self::Simulate(Effort { growth: 0.0, length: seconds, warmup: seconds })
    }

    pub(in crate::experiment) fn effort(&self) -> Option<Effort> {
        if let Self::Simulate(effort) = *self { Some(effort) } else { None }
    }

    pub(in crate::experiment) fn scale(&mut self, factor: f64) {
        if let Self::Simulate(Effort { growth, length, warmup }) = self {
            [growth, length, warmup].into_iter().for_each(|part| *part *= factor);
        }
    }

    pub(super) fn more(growth: f64) -> Self {
        Self::Simulate(Effort::more(growth))
    }

    pub(super) fn advice(&self, results: &Results) -> String {
        let effort = match self {
            Self::Change(advice) => return advice.clone(),
            Self::Search => return "to see one, make `run.until` longer or add replications".to_owned(),
            Self::Simulate(effort) => *effort,
        };
        if results.design.strata.is_some() {
            return "ask for it with `--precision`, which has a larger budget".to_owned();
        }
        if effort.length.max(effort.warmup) == 0.0 && !results.model.chooses_length() {
            let times = roughly(effort.growth.ceil());
            return format!("simulate about {times} times as much, by a longer `run.until` or more replications");
        }
        let length = effort.length.max(effort.growth * results.length());
        let Run { until, warmup, .. } = results.lengthened(length, effort.warmup);
        format!("use `run.until={until:?}` and `run.warmup={warmup:?}`")
    }
}

impl Results {
    /// The mean seconds that a replication measured, or each stretch between outages if those are sampled.
    pub(in crate::experiment) fn length(&self) -> f64 {
        self.design.strata.map_or(self.sample.measured.seconds / f64::from(self.replications()), |strata| strata.piece)
    }

    /// The mean seconds of a replication's warm-up.
    pub(in crate::experiment) fn warmup_length(&self) -> f64 {
        let unmeasured = self.sample.whole.seconds - self.sample.measured.seconds;
        self.design.strata.map_or(unmeasured / f64::from(self.replications()), |strata| strata.lead)
    }

    /// The same run with at least so many seconds of measurement and of warm-up, in the terms that it was given in.
    fn lengthened(&self, length: f64, warmup: f64) -> Run {
        let rate = self.sample.measured.jobs.completed as f64 / self.sample.measured.seconds;
        let (mut run, jobs) = (Run { until: self.design.until, ..self.model.run }, |seconds: f64| {
            rounded_up(seconds * rate).ceil() as u64
        });
        let (is_longer, starts_later) = (length > self.length(), warmup > self.warmup_length());
        match run.until {
            Until::Jobs(_) => {
                run.until = if is_longer { Until::Jobs(jobs(length)) } else { run.until };
                run.warmup = if starts_later { Warmup::Jobs(jobs(warmup)) } else { self.warmup() };
            }
            _ if is_longer || starts_later => {
                let warmup = if starts_later { rounded_up(warmup) } else { self.warmup_length() };
                run.until = Until::Time(rounded_up(warmup + length.max(self.length())));
                run.warmup = if starts_later { Warmup::Time(warmup) } else { self.warmup() };
            }
            _ => {}
        }
        run
    }

    /// By what factor the measured time must grow to lift the doubts about a metric. None if no factor will.
    #[doc(hidden)]
    pub fn growth_needed(&self, metric: Metric) -> Option<f64> {
        Effort::to_lift(&self.judgement().doubts, &[metric])
            .map(|effort| effort.growth.max(effort.length / self.length()))
    }

    /// A run that should leave no doubt about `metrics`, even when their intervals have shrunk to the share
    /// `narrowing` of their widths. None if that takes more than `replications`, or more than `seconds` of
    /// simulated time in all. It is the present run if there is no doubt.
    #[doc(hidden)]
    pub fn sounder_run(&self, metrics: &[Metric], narrowing: f64, replications: u32, seconds: f64) -> Option<Run> {
        let effort = Effort::to_lift(&self.judge(narrowing).doubts, metrics)?;
        let total = effort.growth * self.sample.measured.seconds;
        let length = effort.length.max(total / f64::from(replications)).max(self.length());
        let warmup = effort.warmup.max(self.warmup_length());
        let needed = (total / length).ceil().clamp(self.replications().min(replications).into(), replications.into());
        // Only in the long run does a longer replication measure the same thing, and only a rate or a mean.
        let may_lengthen = super::queue::is_long_run(&self.model) && !metrics.iter().any(|metric| metric.is_total());
        let is_longer = length > self.length() || warmup > self.warmup_length();
        let run = if is_longer { self.lengthened(length, warmup) } else { self.model.run };
        ((may_lengthen || !is_longer) && needed * (length + warmup) <= seconds)
            .then_some(Run { replications: needed as u32, ..run })
    }
}
