//! The winner beside the starting point, on seeds that chose nothing.

use serde::Serialize;
use sim_mapreduce::experiment::{Marked, Progress};

use super::evaluator::{Observed, Performance, Round};
use super::goal::{EstimatePart, Goal, excess};
use super::space::reason;
use crate::study::compare::differences;
use crate::study::sub_progress::SubProgress;
use crate::study::{self, Metrics, Run, RunOptions, Target};
use crate::{Error, Result, Scenario};

/// The winner and the starting point in one scenario, on fresh seeds.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct Judgement {
    /// The scenario's name.
    pub name: String,
    /// Whether the search never saw it.
    pub held_out: bool,
    /// Whether the winner meets all the targets here.
    pub feasible: bool,
    /// The time that one replication measures. 0 if neither the start nor the winner ran.
    pub seconds: f64,
    /// How each target stands.
    pub targets: Vec<TargetResult>,
    /// The starting point's estimates. Empty if it halted.
    pub start: Metrics,
    /// The winner's estimates. Empty if it has an `error`.
    pub tuned: Metrics,
    /// The winner minus the starting point, replication by replication. Empty if either is.
    pub difference: Metrics,
    /// Why the winner is invalid here, or halted.
    pub error: Option<String>,
    /// Reasons for doubt.
    pub warnings: Vec<String>,
}

/// One target in one scenario.
#[derive(Clone, Copy, Debug, Serialize)]
#[non_exhaustive]
pub struct TargetResult {
    /// The target.
    pub target: Target,
    /// The winner's estimate of what it bounds.
    pub value: Option<Marked>,
    /// Whether the winner's mean meets it, and can be trusted.
    pub met: bool,
    /// Whether that cannot be told, because the winner's estimate is doubtful.
    pub doubtful: bool,
    /// Whether the winner's whole interval does.
    pub clearly_met: bool,
    /// Whether the starting point's mean does.
    pub met_at_start: bool,
}

/// Those of `run`, but for any that concerns only a percentile with no part in the `goal`.
fn warnings_that_matter(run: &Run, goal: &Goal) -> Vec<String> {
    let of_results = run.results.warnings();
    let others = run.warnings.iter().filter(|warning| !of_results.contains(warning)).cloned();
    others.chain(run.results.warnings_for(|metric| metric.quantile().is_none() || goal.concerns(metric))).collect()
}

/// Sets `tuned` against `start`. None if that was interrupted.
///
/// A scenario that is held out comes with the seconds of the first that was tuned on, for which the targets were set.
pub(super) fn judge(
    start: &Scenario,
    tuned: &Result<Scenario>,
    held_out: Option<f64>,
    goal: &Goal,
    round: Round,
    progress: &dyn Progress,
) -> Option<Judgement> {
    let progress = SubProgress::new(progress, 2 * round.replications, 2 * round.replications);
    let [before, after] = [Ok(start), tuned.as_ref().map_err(Error::clone)]
        .map(|scenario| study::run(&round.of(scenario?)?, &RunOptions::default(), &progress));
    if [&before, &after].into_iter().flatten().any(|run| run.partial) {
        return None;
    }
    let difference = match (&before, &after) {
        (Ok(before), Ok(after)) => differences(&after.results, &before.results),
        _ => Metrics::new(),
    };
    let halt = before.as_ref().err().map(|error| format!("the starting point halted: {}", reason(error)));
    let warnings = halt.into_iter().chain(after.iter().flat_map(|run| warnings_that_matter(run, goal))).collect();
    let [start_metrics, tuned] =
        [&before, &after].map(|run| run.as_ref().map(|run| run.metrics.clone()).unwrap_or_default());
    let results = after.as_ref().ok().map(|run| run.results.clone());
    let [before, after] = [before, after]
        .map(|run| run.map(|run| Performance::of(&run.results, start.model())).map_err(|error| reason(&error)));
    let seconds = after.iter().chain(&before).next().map_or(0.0, |measure| measure.seconds);
    let goal = goal.stretched(held_out.map(|usual| seconds / usual).filter(|factor| factor.is_normal()).unwrap_or(1.0));
    let rule = |target: Target| {
        let meets =
            |measured: &Observed, by| measured.as_ref().is_ok_and(|measure| excess(&target, measure, by) == 0.0);
        let (met, met_at_start) = (meets(&after, EstimatePart::Mean), meets(&before, EstimatePart::Mean));
        let doubtful = met && results.as_ref().is_some_and(|results| goal.is_in_doubt(&target, results));
        let clearly_met = !doubtful && meets(&after, EstimatePart::Interval);
        let value = results.as_ref().and_then(|results| target.value(results));
        TargetResult { target, value, met: met && !doubtful, doubtful, clearly_met, met_at_start }
    };
    let targets: Vec<_> =
        goal.targets(start.model(), before.as_ref().ok(), EstimatePart::Mean).into_iter().map(rule).collect();
    let error = after.as_ref().err().cloned();
    Some(Judgement {
        name: start.name().to_owned(),
        held_out: held_out.is_some(),
        seconds,
        feasible: error.is_none() && targets.iter().all(|ruling| ruling.met),
        targets,
        start: start_metrics,
        tuned,
        difference,
        error,
        warnings,
    })
}
