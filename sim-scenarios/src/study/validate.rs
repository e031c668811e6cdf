use std::collections::BTreeSet;

use serde::Serialize;
use sim_mapreduce::Metric;
use sim_mapreduce::experiment::Progress;
use sim_mapreduce::theory::{self, Effort, Horizon};

use super::{Outcome, OverTime, Prediction, Run, RunOptions, Verdict, solve};
use crate::error::keeping;
use crate::{Result, Scenario};

/// The relative error within which a prediction agrees, unless another is given.
pub const TOLERANCE: f64 = 0.02;

/// The chance of refuting a right model, which the checks share (Bonferroni). It is half of the one in a hundred that
/// is promised, because the far ends of a t interval are only roughly right.
const RISK: f64 = 0.005;

/// A simulation with every prediction set beside it.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct Validation {
    /// The simulation.
    #[serde(flatten)]
    pub run: Run,
    /// The relative error within which a prediction agrees.
    pub tolerance: f64,
    /// The user's own models, then the built-in ones.
    pub models: Vec<Prediction>,
    /// The cluster from a start, if that was asked.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[doc(hidden)]
    pub over_time: Option<OverTime>,
    /// Whether it is shown as the demo is, without the table of checks.
    #[serde(skip)]
    pub(crate) is_brief: bool,
}

/// Simulates a scenario, and judges the predictions in `own` and those of every model that fits.
pub fn validate(
    scenario: &Scenario,
    own: &[Prediction],
    tolerance: f64,
    options: &RunOptions,
    progress: &dyn Progress,
) -> Result<Validation> {
    one_of(1, scenario, own, tolerance, options, progress)
}

/// Like [`validate`], at one of so many `points`, which share the risk of refuting a right model.
pub(super) fn one_of(
    points: usize,
    scenario: &Scenario,
    own: &[Prediction],
    tolerance: f64,
    options: &RunOptions,
    progress: &dyn Progress,
) -> Result<Validation> {
    let predicted = own.iter().flat_map(|model| model.metrics.keys().copied());
    let scenario = &scenario.measuring(predicted.chain(options.precision.map(|precision| precision.metric)))?;
    let effort = if points == 1 { Effort::Modest } else { Effort::Glance };
    let solve = || theory::solve_with(scenario.model(), effort, progress).0;
    let (run, solutions) =
        rayon::join(|| super::run::run_and_write(scenario, &options.judged(tolerance), progress), solve);
    let (mut run, written) = run?;
    let mut models = Prediction::all(own, &solutions.models);
    // Right models predict the same, so each metric is one chance to be unlucky, however many of them predict it.
    let metrics: BTreeSet<_> = models.iter().flat_map(|model| model.metrics.keys()).collect();
    let risk = RISK / (points * metrics.len().max(1)) as f64;
    models.iter_mut().for_each(|model| model.judge(&run.results, tolerance, risk));
    let checks = models.iter().flat_map(|model| &model.checks);
    let open: BTreeSet<_> = checks.filter(|it| it.verdict == Verdict::Inconclusive).map(|it| it.metric).collect();
    // At every point of a sweep it would take many times as long as the sweep itself.
    if !open.is_empty() && (points == 1 || !own.is_empty()) {
        // Half the tolerance leaves room for the estimate to wander. Models of a delay often lie just outside it.
        let parts = |metric: Metric| if metric.is_share() || metric == Metric::DataLoss { 2.0 } else { 4.0 };
        run = run.revised(scenario, |results| {
            open.iter().for_each(|&metric| results.try_splitting(metric, &|_| tolerance / parts(metric), progress));
        });
        models.iter_mut().for_each(|model| model.judge(&run.results, tolerance, risk));
    }
    if own.is_empty() || !solutions.skipped.is_empty() {
        run.warnings.extend(solve::warnings(scenario, &solutions));
    }
    if run.replications == 1 {
        run.warnings
            .push("one replication has no interval, so nothing can be judged; raise `run.replications`".to_owned());
    }
    keeping(written, Validation { run, tolerance, models, over_time: None, is_brief: false })
}

/// Adds to what `validate` gives the generated chain's course over a horizon, judged by so many simulated paths.
pub(crate) fn validate_over_time(
    scenario: &Scenario,
    (horizon, paths): (Horizon, u32),
    progress: &dyn Progress,
    validate: impl FnOnce() -> Result<Validation>,
) -> Result<Validation> {
    let mut over_time = OverTime::solve(scenario.model(), horizon, progress)?;
    let mut validation = validate()?;
    if !validation.is_partial() {
        over_time.judge(scenario.model(), paths.max(2), validation.tolerance, progress)?;
    }
    validation.run.warnings.extend(over_time.warnings());
    Ok(Validation { over_time: Some(over_time), ..validation })
}

impl Outcome for Validation {
    fn warnings(&self) -> &[String] {
        &self.run.warnings
    }

    fn is_partial(&self) -> bool {
        self.run.partial
    }

    fn has_failed(&self) -> bool {
        self.models.iter().any(Prediction::is_refuted) || self.over_time.as_ref().is_some_and(OverTime::is_refuted)
    }
}
