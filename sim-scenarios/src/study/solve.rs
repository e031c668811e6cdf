use std::path::PathBuf;

use serde::Serialize;
use sim_mapreduce::Metric;
use sim_mapreduce::experiment::{OfferedLoad, Progress};
use sim_mapreduce::theory::{self, Chain, Effort, Horizon, Refusal, Sensitivity, Solutions};

use super::{Header, Outcome, OverTime};
use crate::output::chain::Export;
use crate::output::file::{OutputFile, check_distinct};
use crate::{Error, Result, Scenario};

/// What is wanted of the generated chain, beyond its metrics.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct SolveOptions {
    /// Where to write its states with their probabilities.
    pub states_csv: Option<PathBuf>,
    /// Where to write it for other tools, each file in the format of its extension.
    pub exports: Vec<PathBuf>,
    /// Whether to find the elasticity of each metric to each rate.
    pub sensitivities: bool,
    /// The times at which to give the cluster's state, from a start.
    pub horizon: Option<Horizon>,
}

impl SolveOptions {
    fn exports(&self) -> Result<Vec<Export>> {
        let exports = self.exports.iter().map(|path| Export::of(path)).collect::<Result<Vec<_>>>()?;
        Ok(exports.into_iter().flatten().chain(self.states_csv.as_deref().map(Export::states)).collect())
    }

    /// The files that will be written.
    pub fn outputs(&self) -> Result<Vec<PathBuf>> {
        Ok(self.exports()?.into_iter().map(|export| export.path).collect())
    }
}

/// What theory predicts for a scenario.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct Solved {
    /// The output's version.
    #[serde(flatten)]
    pub header: Header,
    /// The scenario's name.
    pub name: String,
    /// The models that fit.
    #[serde(flatten)]
    pub solutions: Solutions,
    /// How the metrics of the generated chain answer to each rate, if that was asked. The weightiest comes first.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    #[doc(hidden)]
    pub sensitivities: Vec<Sensitivity>,
    /// The cluster from a start, if that was asked.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[doc(hidden)]
    pub over_time: Option<OverTime>,
    /// Whether it was interrupted.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub partial: bool,
    /// Models that have no answer, and why.
    pub warnings: Vec<String>,
    /// The scenario's text.
    pub scenario: String,
    /// The offered load, if it makes the backlog grow without end.
    #[serde(skip)]
    pub(crate) overload: Option<f64>,
}

/// Solves every analytical model that fits a scenario. It tries the generated chain only where that is small.
pub fn solve(scenario: &Scenario) -> Solved {
    Solved::new(scenario, theory::solve(scenario.model()))
}

/// Likewise with a generated chain of any size, and does with that what `options` ask.
pub fn solve_with(scenario: &Scenario, options: &SolveOptions, progress: &dyn Progress) -> Result<Solved> {
    let (model, exports) = (scenario.model(), options.exports()?);
    check_distinct(scenario.files(), exports.iter().map(|export| &export.path))?;
    let mut files = exports.iter().map(|export| OutputFile::create(&export.path)).collect::<Result<Vec<_>>>()?;
    let over_time = options.horizon.map(|horizon| OverTime::solve(model, horizon, progress)).transpose()?;
    let needs_chain = options.sensitivities || !exports.is_empty();
    let (solutions, chain) =
        theory::solve_with(model, if needs_chain { Effort::Utmost } else { Effort::Thorough }, progress);
    let mut solved = Solved { over_time, partial: progress.is_interrupted(), ..Solved::new(scenario, solutions) };
    solved.warnings.extend(solved.over_time.iter().flat_map(OverTime::warnings));
    if needs_chain {
        let skipped = solved.solutions.skipped.iter().find(|skipped| skipped.model == Chain::NAME);
        let chain = match (chain, skipped) {
            (Some(chain), _) => chain,
            (None, Some(skipped)) => return Err(no_chain(&skipped.reason)),
            (None, None) => generate(scenario, progress)?,
        };
        if options.sensitivities {
            solved.sensitivities = chain.sensitivities(progress).map_err(|refusal| no_chain(&refusal.to_string()))?;
            let chief = if model.has_jobs() { Metric::ResponseTime } else { Metric::ClusterAvailability };
            let size = |of: &Sensitivity| of.elasticities.get(&chief).map_or(0.0, |value| value.abs());
            solved.sensitivities.sort_by(|a, b| size(b).total_cmp(&size(a)));
        }
        exports.iter().zip(&mut files).try_for_each(|(export, file)| export.write(&chain, file, progress))?;
        files.into_iter().try_for_each(OutputFile::commit)?;
    }
    Ok(solved)
}

/// A scenario's generated chain, solved.
pub(crate) fn generate(scenario: &Scenario, progress: &dyn Progress) -> Result<Chain> {
    let chain = Chain::new(scenario.model(), Effort::Utmost.limit(scenario.model()), progress);
    chain.map_err(|refusal: Refusal| no_chain(&refusal.to_string()))
}

fn no_chain(reason: &str) -> Error {
    Error::run(format_args!("{} has no answer: {reason}", Chain::NAME))
}

impl Solved {
    fn new(scenario: &Scenario, solutions: Solutions) -> Self {
        let load = OfferedLoad::of(scenario.model());
        Self {
            header: Header::CURRENT,
            name: scenario.name().to_owned(),
            warnings: scenario.warnings().iter().cloned().chain(warnings(scenario, &solutions)).collect(),
            solutions,
            sensitivities: Vec::new(),
            over_time: None,
            partial: false,
            scenario: scenario.text().to_owned(),
            overload: load.offered_load.filter(|_| load.overloads),
        }
    }
}

/// Why there are fewer answers than one might expect.
pub(super) fn warnings(scenario: &Scenario, solutions: &Solutions) -> impl Iterator<Item = String> {
    let has_jobs = solutions.models.iter().any(|model| model.metrics.contains_key(&Metric::ResponseTime));
    let none_fits = (!has_jobs && scenario.model().has_jobs() && solutions.skipped.is_empty()).then(|| {
        let what = if solutions.models.is_empty() { "this scenario" } else { "the jobs" };
        format!("no analytical model fits {what}: {}", theory::obstacle(scenario.model()))
    });
    solutions
        .skipped
        .iter()
        .map(|skipped| format!("{} has no answer: {}", skipped.model, skipped.reason))
        .chain(none_fits)
}

impl Outcome for Solved {
    fn warnings(&self) -> &[String] {
        &self.warnings
    }

    fn is_partial(&self) -> bool {
        self.partial
    }
}
