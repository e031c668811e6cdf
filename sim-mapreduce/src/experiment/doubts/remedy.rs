//! What would lift a doubt. Only the search for a length makes replications longer, so a length that was given is left to it.

use super::{Doubt, Results, is_long_run};
use crate::Metric;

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
}

/// Up to two significant figures, since it is only an estimate.
pub(in crate::experiment) fn rounded_up(value: f64) -> f64 {
    let unit = 10_f64.powf(value.log10().floor() - 1.0);
    format!("{:.1e}", (value / unit - 1e-9).ceil() * unit).parse().unwrap_or(value)
}

impl Remedy {
    pub(super) fn change(advice: &str) -> Self {
        Self::Change(advice.to_owned())
    }

    pub(in crate::experiment) fn effort(&self) -> Option<Effort> {
        if let Self::Simulate(effort) = *self { Some(effort) } else { None }
    }

    pub(in crate::experiment) fn scale(&mut self, factor: f64) {
        if let Self::Simulate(Effort { growth, length, warmup }) = self {
            [growth, length, warmup].into_iter().for_each(|part| *part *= factor);
        }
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

    /// What lifts all the doubts about a metric. None if one of them is beyond simulation.
    fn effort_needed(&self, metric: Metric) -> Option<Effort> {
        self.doubts_of(metric, None).try_fold(Effort::default(), |sum, doubt| match doubt.remedy {
            // A round of so many times the size either shows the event, or tightens its bound as much.
            Remedy::Search => Some(sum.and(Effort::more(16.0))),
            _ => Some(sum.and(doubt.remedy.effort()?)),
        })
    }

    /// By what factor the measured time must grow to lift the doubts about a metric. None if no factor will.
    #[doc(hidden)]
    pub fn growth_needed(&self, metric: Metric) -> Option<f64> {
        self.effort_needed(metric).map(|effort| effort.growth.max(effort.length / self.length()))
    }

    /// Whether it takes longer replications, and not just so many `replications` of these, to know a metric to within the
    /// share `relative`. Only in the long run does a longer one measure the same thing, and only a rate or a mean.
    #[doc(hidden)]
    pub fn is_too_short(&self, metric: Metric, relative: f64, replications: u32) -> bool {
        let is_early = |it: &Doubt| it.metric == metric && it.remedy.effort().is_some_and(|effort| effort.warmup > 0.0);
        let is_blurred =
            self.allowance(metric).iter().sum::<f64>() > relative * self.loss(metric, None).map_or(0.0, |it| it.mean);
        let starts_late = self.judgement().doubts.iter().any(|doubt| is_early(doubt) && (doubt.stands || is_blurred));
        let is_short =
            |effort: Effort| starts_late || effort.growth * f64::from(self.replications()) > replications.into();
        is_long_run(&self.model) && !metric.is_total() && self.effort_needed(metric).is_some_and(is_short)
    }
}
