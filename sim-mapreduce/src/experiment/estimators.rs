//! Which estimator gives each metric: the plain one, control variates or splitting.

use serde::{Deserialize, Serialize};
use sim_core::stats::{Estimate, Jackknife};

use super::doubts::{self, Kind};
use super::rare::{self, DELAYS, Goal, Split};
use super::runner::Stop;
use super::{Marked, Precision, Progress, Results, Trust, controls};
use crate::Metric;
use crate::cluster::Halt;
use crate::model::{Estimator, Model};

/// In a budget that is spent by events, a replication stands for so many.
pub(super) const EVENTS_PER_REPLICATION: f64 = 5e5;

/// Splitting that nobody asked for may cost so many times the events of the run, and no more than so many.
const UNASKED_FACTOR: f64 = 100.0;
const UNASKED_EVENTS: f64 = 5e8;

/// Where there are no jobs, events are so few that it may cost this many times as many.
const OUTAGES_FACTOR: f64 = 1000.0;

/// It then aims at this share of what is lost, unless a precision was asked for.
const OUTAGES_PRECISION: f64 = 0.1;

/// With a smaller budget than this, its pilot would find nothing that the run has not.
const LEAST_EVENTS: f64 = 2e7;

/// How an estimate was made.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
pub enum Method {
    /// From the totals of the replications.
    Plain,
    /// From the same, with control variates.
    Controlled,
    /// By splitting, apart from the replications.
    Splitting,
    /// From stretches that were sampled from a long history of outages.
    Stratified,
}

impl Precision {
    /// Why it cannot be had of `model`, if it is rare and splitting cannot estimate its metric there.
    pub fn obstacle(&self, model: &Model) -> Option<&'static str> {
        rare::obstacle(model, self.metric).filter(|_| self.is_rare)
    }
}

impl Results {
    /// How a metric was estimated.
    pub fn method(&self, metric: Metric) -> Method {
        match () {
            () if self.splits.contains_key(&metric) => Method::Splitting,
            () if self.controlled_ratio(metric).is_some() => Method::Controlled,
            () if self.design.strata.is_some() && metric.applies_to(&self.model) => Method::Stratified,
            () => Method::Plain,
        }
    }

    /// A metric that was estimated as a rare one, with all its digits: an availability comes as its distance from 1.
    pub fn rare_estimate(&self, metric: Metric) -> Option<Marked> {
        if self.is_found_in_storms(metric) {
            return self.loss(metric, None).map(Marked::from);
        }
        let (split, estimate) = self.splits.get(&metric).map(|split| (split, split.estimate()))?;
        Some(if split.doubt.is_some() { Marked::at_least(estimate.mean, estimate.low) } else { estimate.into() })
    }

    /// The ratio that replaces the plain one, if any. An availability comes as its distance from 1.
    pub(super) fn sharper_ratio(&self, metric: Metric) -> Option<&Jackknife> {
        self.splits.get(&metric).map(|split| &split.ratio).or_else(|| self.controlled_ratio(metric))
    }

    /// The ratio with control variates, if it is sound.
    pub(super) fn controlled_ratio(&self, metric: Metric) -> Option<&Jackknife> {
        self.sample.controlled(metric, &self.model).filter(|_| self.judgement().controlled.contains_key(&metric))
    }

    /// The estimate from that ratio.
    pub(super) fn sharper_estimate(&self, metric: Metric) -> Option<Estimate> {
        let controlled = || self.controlled_ratio(metric).and_then(|_| self.controlled_estimate(metric));
        self.splits.get(&metric).map(Split::estimate).or_else(controlled)
    }

    /// The estimate with control variates, before it is judged.
    pub(super) fn controlled_estimate(&self, metric: Metric) -> Option<Estimate> {
        let (ratio, plain) =
            (self.sample.controlled(metric, &self.model)?, self.sample.ratio(metric, None, &self.model)?);
        Some(controls::estimate(ratio, &plain, &self.sample.measured, &self.model))
    }

    /// The rare share of the jobs that was asked for, if sampled outages bring it about. One long outage has no states on
    /// the way to it at which to split.
    fn rare_in_storms(&self) -> Option<Precision> {
        let is_seen = |metric: Metric| metric.is_per_class() && self.loss(metric, None).is_some_and(|it| it.mean > 0.0);
        self.precision.filter(|it| it.is_rare && self.design.strata.is_some() && is_seen(it.metric))
    }

    /// Its [shortfall](Self::shortfall), unless its doubts would take over so many `events` to lift.
    pub(super) fn shortfall_in_storms(&self, events: f64) -> Option<(Metric, f64)> {
        let Precision { metric, relative, .. } = self.rare_in_storms()?;
        let is_near = self.growth_needed(metric)? * (self.totals().events as f64) < events;
        self.shortfall(metric, relative).filter(|_| is_near)
    }

    fn is_found_in_storms(&self, metric: Metric) -> bool {
        let is_known = |it: Precision| it.metric == metric && self.shortfall(metric, it.relative).is_none();
        !self.splits.contains_key(&metric) && self.rare_in_storms().is_some_and(is_known)
    }

    /// Estimates the metric of a rare `precision` by splitting, whatever comes of it, unless sampled outages gave it.
    pub(super) fn split_for(&mut self, precision: Precision, progress: &dyn Progress) -> Result<(), Stop<Halt>> {
        if self.is_found_in_storms(precision.metric) {
            return Ok(());
        }
        let budget = EVENTS_PER_REPLICATION * f64::from(precision.budget);
        let goal = Goal { metric: precision.metric, relative: &|_| precision.relative, budget, hope: f64::INFINITY };
        self.splits.extend(rare::estimate(self, goal, progress)?);
        self.judgement.take();
        Ok(())
    }

    /// Without jobs, the nodes' metrics are the answer. So those that the replications left in doubt are split for.
    pub(super) fn split_outages(&mut self, progress: &dyn Progress) {
        let nodes = f64::from(self.model.size_range().1);
        for metric in [Metric::ClusterAvailability, Metric::DataAvailability, Metric::NodesUp] {
            let is_open = !self.splits.contains_key(&metric) && self.trust(metric) != Trust::Sound;
            if is_open && !self.model.has_jobs() && doubts::is_long_run(&self.model) {
                let share = self.precision.filter(|it| it.metric == metric).map_or(OUTAGES_PRECISION, |it| it.relative);
                let relative = |value: f64| share * if metric == Metric::NodesUp { nodes / value - 1.0 } else { 1.0 };
                self.split_within(OUTAGES_FACTOR, metric, &relative, progress);
            }
        }
    }

    /// Tries splitting on a metric that these results leave undecided, and keeps what is sound and better.
    ///
    /// `relative` gives the half-width that would decide it, as a share of an estimate that it is handed. An
    /// availability is its distance from 1 there.
    #[doc(hidden)]
    pub fn try_splitting(&mut self, metric: Metric, relative: &(dyn Fn(f64) -> f64 + Sync), progress: &dyn Progress) {
        self.split_within(UNASKED_FACTOR, metric, relative, progress);
    }

    /// The same, for up to `factor` times the events of the run.
    fn split_within(
        &mut self,
        factor: f64,
        metric: Metric,
        relative: &(dyn Fn(f64) -> f64 + Sync),
        progress: &dyn Progress,
    ) {
        let mut budget = (factor * self.totals().events as f64).min(UNASKED_EVENTS);
        // Splitting does nothing for the ordinary noise of a delay.
        let is_in_vain = DELAYS.contains(&metric) && !self.lacks(Kind::Outages, metric);
        let is_barred = self.partial || self.model.run.estimator == Estimator::Plain || budget < LEAST_EVENTS;
        if is_in_vain || is_barred || self.splits.contains_key(&metric) {
            return;
        }
        // A delay that lacks outages is wrong and not just rough, and its first intervals overstate the work left.
        let mut hope = 1.0;
        if DELAYS.contains(&metric) {
            (budget, hope) = (2.0 * budget, 16.0);
        }
        let outcome = rare::estimate(self, Goal { metric, relative, budget, hope }, progress);
        self.partial = matches!(outcome, Err(Stop::Interrupted));
        let is_better = |(metric, split): &(Metric, Split)| {
            let width = self.estimate(*metric).and_then(|estimate| estimate.half_width()).unwrap_or(f64::INFINITY);
            let is_narrower = split.estimate().half_width().is_some_and(|own| own < width);
            split.doubt.is_none() && (is_narrower || self.trust(*metric) != Trust::Sound)
        };
        // A run that went well is not failed by a path of splitting that halts.
        let better: Vec<_> = outcome.unwrap_or_default().into_iter().filter(is_better).collect();
        self.splits.extend(better);
        self.judgement.take();
    }
}
