//! How well a metric is to be known, and whether it is yet.

use super::{Results, Trust};
use crate::Metric;

/// Simulate until one metric's interval is tight enough, and beyond doubt.
///
/// That adds replications. If they are too short for the long run, their length and warm-up are chosen afresh.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub struct Precision {
    /// The metric. An availability is judged by its distance from 1.
    pub metric: Metric,
    /// The half-width wanted, as a share of the estimate.
    pub relative: f64,
    /// The most replications to run. If the model leaves their length open, each stands for 500,000 events.
    pub budget: u32,
    /// Whether the metric is estimated by splitting, after the model's own replications.
    pub is_rare: bool,
}

impl Precision {
    /// Until the half-width of `metric` is this share of it, or the budget is spent.
    pub fn new(metric: Metric, relative: f64, budget: u32) -> Self {
        Self { metric, relative, budget, is_rare: false }
    }

    /// Likewise by splitting, for a metric that counts a rare event. Each replication of the budget stands for
    /// 500,000 events.
    pub fn rare(metric: Metric, relative: f64, budget: u32) -> Self {
        Self { metric, relative, budget, is_rare: true }
    }

    /// From a user's options. A `rare` metric takes the place of `metric`, and is estimated to 10% by default.
    pub fn asked(metric: Metric, relative: Option<f64>, rare: Option<Metric>, budget: u32) -> Option<Self> {
        let rare = rare.map(|metric| Self::rare(metric, relative.unwrap_or(0.1), budget));
        rare.or(relative.map(|relative| Self::new(metric, relative, budget)))
    }
}

impl Results {
    /// The metric and how many times too wide its interval is, unless it is sound and within the share `relative` of its
    /// estimate. An interval counts as it will be when the run has all its replications.
    #[doc(hidden)]
    pub fn shortfall(&self, metric: Metric, relative: f64) -> Option<(Metric, f64)> {
        self.estimate(metric)?;
        let narrowing = (f64::from(self.replications()) / f64::from(self.design.replications)).sqrt();
        let excess = self.precision_of(metric).map_or(0.0, |reached| reached * narrowing / relative);
        (excess > 1.0 || self.trust(metric) != Trust::Sound).then_some((metric, excess))
    }

    /// Whether another round of the given length is called for, within a `budget` of replications.
    pub(super) fn needs_more(&self, budget: u32) -> bool {
        let Some(Precision { metric, .. }) = self.precision.filter(|_| self.model.is_random()) else { return false };
        if self.partial || self.ending.is_some() || self.replications() >= budget {
            return false;
        }
        let room = f64::from(budget) / f64::from(self.replications());
        match self.trust(metric) {
            Trust::Sound => !self.is_precise(),
            Trust::Rough => true,
            // A narrower interval around a wrong value is of no use.
            Trust::Biased => self.growth_needed(metric).is_some_and(|growth| growth <= room),
        }
    }
}
