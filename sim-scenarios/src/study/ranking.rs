//! Control laws in order of merit.

use std::collections::BTreeMap;

use serde::Serialize;
use sim_mapreduce::Metric;
use sim_mapreduce::experiment::Marked;

use super::compare::difference;
use super::recommendation::{cost, is_within_budget};
use super::{Metrics, Run};

/// What a law is judged by, the weightiest first. Less is better.
pub(crate) const CRITERIA: [Metric; 3] = [Metric::SloViolationTime, Metric::NodeHours, Metric::Reconfigurations];

/// How one scenario of a comparison stands against the others.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct Standing {
    /// Its label.
    pub name: String,
    /// The three criteria, and the share of the jobs that it admitted.
    pub metrics: Metrics,
    /// Whether it is over the SLO for no more than `slo.budget`, and rejects no job unless the SLO allows that.
    pub within_budget: bool,
    /// For each criterion, 1 plus the number of others that are lower by a paired test.
    pub ranks: BTreeMap<Metric, usize>,
    /// The others that are better by some criterion and worse by none, availability included.
    pub beaten_by: Vec<String>,
}

/// Whether the runs have the same workload, SLO and length, so that one can be chosen in place of another.
pub(super) fn are_rivals(runs: &[Run]) -> bool {
    let terms = |run: &Run| {
        let model = run.results.model();
        let targets = model.slo.map(|slo| (slo.response_time, slo.availability));
        // Money cannot be set against node-hours.
        (
            model.cluster.price.is_some(),
            model.workload.clone(),
            targets,
            model.slo_sensors(),
            model.run.until,
            model.run.warmup,
        )
    };
    runs.iter().all(|run| terms(run) == terms(&runs[0]))
}

/// The runs within their budgets by cost, and then the others by their ranks; none unless all have an SLO.
pub(crate) fn rank(runs: &[Run], warnings: &mut Vec<String>) -> Vec<Standing> {
    if runs.iter().any(|run| run.metrics[&Metric::SloViolationTime].is_none()) {
        return Vec::new();
    }
    if !are_rivals(runs) {
        warnings
            .push("the scenarios differ in workload, SLO or length, or only some have a price, so the ranking is not of the laws alone".into());
    }
    let is_lower = |one: &Run, other: &Run, metric| {
        difference(&one.results, &other.results, metric).is_some_and(|change| change.high.unwrap_or(change.mean) < 0.0)
    };
    let is_better_somehow = |one: &Run, other: &Run| {
        CRITERIA.into_iter().any(|metric| is_lower(one, other, metric))
            || is_lower(other, one, Metric::ServiceAvailability)
            || is_lower(other, one, Metric::NetAvailability)
    };
    let standing = |run: &Run| {
        let rank = |metric| 1 + runs.iter().filter(|other| is_lower(other, run, metric)).count();
        let betters = runs.iter().filter(|other| is_better_somehow(other, run) && !is_better_somehow(run, other));
        let shown = CRITERIA.into_iter().chain([Metric::ServiceAvailability]);
        Standing {
            name: run.name.clone(),
            metrics: shown.map(|metric| (metric, run.metrics[&metric])).collect(),
            within_budget: is_within_budget(run),
            ranks: CRITERIA.map(|metric| (metric, rank(metric))).into(),
            beaten_by: betters.map(|other| other.name.clone()).collect(),
        }
    };
    let mut standings: Vec<_> =
        runs.iter().map(|run| (if is_within_budget(run) { cost(run) } else { f64::INFINITY }, standing(run))).collect();
    let ranks = |standing: &Standing| CRITERIA.map(|metric| standing.ranks[&metric]);
    standings.sort_by(|a, b| a.0.total_cmp(&b.0).then(ranks(&a.1).cmp(&ranks(&b.1))));
    standings.into_iter().map(|(_, standing)| standing).collect()
}

impl Standing {
    /// The criteria, with the violation in minutes.
    pub(crate) fn figures(&self) -> [Option<Marked>; 3] {
        let [seconds, node_hours, changes] = CRITERIA.map(|metric| self.metrics[&metric]);
        [seconds.map(|seconds| seconds.map(|seconds| seconds / 60.0)), node_hours, changes]
    }

    /// The share of the jobs that it turned away, if any.
    pub(crate) fn rejected(&self) -> Option<String> {
        let lost = 1.0 - self.metrics[&Metric::ServiceAvailability]?.mean;
        (lost > 0.0).then(|| format!("{:.2}%", (100.0 * lost).max(0.01)))
    }
}
