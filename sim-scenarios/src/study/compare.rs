use serde::Serialize;
use sim_core::stats::Estimate;
use sim_mapreduce::Metric;
use sim_mapreduce::experiment::{Marked, Precision, Progress, Results, Trust};

use super::argument::RARE;
use super::assumptions::{Assumptions, Change, StressTest, share_platform};
use super::ranking::{self, Standing};
use super::recommendation::{are_what_ifs, keeps_budget, recommend};
use super::{Header, Metrics, Outcome, Run, RunOptions};
use crate::output::printable;
use crate::study::argument::VARY;
use crate::{Error, Result, Scenario, Setting};

/// Several scenarios on the same random numbers, each set against the first.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct Comparison {
    /// The output's version.
    #[serde(flatten)]
    pub header: Header,
    /// The seed that all share.
    pub seed: u64,
    /// Whether it was interrupted.
    pub partial: bool,
    /// Each scenario's own results, under its label.
    pub runs: Vec<Run>,
    /// Each later scenario minus the first.
    pub differences: Vec<Difference>,
    /// The scenarios from best to worst, if all have an SLO.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub ranking: Vec<Standing>,
    /// The label of the cheapest that keeps to the SLO's budget, if they are ranked and one does.
    pub recommended: Option<String>,
    /// That choice in words, with what it saves and risks. None unless they share a workload and an SLO, and differ
    /// only in what is chosen or paid for.
    pub recommendation: Option<String>,
    /// What the recommended scenario takes for granted, or else the first that has a law.
    pub assumptions: Option<Assumptions>,
    /// Reasons for doubt.
    pub warnings: Vec<String>,
    /// The scenarios' own names, which their labels may leave out.
    #[serde(skip)]
    pub(crate) names: Vec<String>,
}

/// One scenario minus the baseline, replication by replication.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct Difference {
    /// The scenario's label.
    pub name: String,
    /// The baseline's label.
    pub baseline: String,
    /// The difference in each metric.
    pub metrics: Metrics,
}

/// How to compare.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct CompareOptions {
    /// Add replications until an interval of the first scenario is this tight.
    pub precision: Option<Precision>,
    /// Keep what a report needs for its time series.
    pub pictures: bool,
}

/// Simulates labelled scenarios with the first one's seed and number of replications. If any has a law, those that
/// name no platform run on one and the same.
pub fn compare(
    scenarios: &[(String, Scenario)],
    options: &CompareOptions,
    progress: &dyn Progress,
) -> Result<Comparison> {
    let mut scenarios = scenarios.to_vec();
    let mut changes = Vec::from_iter(share_platform(&mut scenarios)?);
    let [(_, first), _, ..] = &scenarios[..] else {
        return Err(Error::input("there is nothing to compare with")
            .help(format_args!("name two or more scenarios, or use {VARY}")));
    };
    if options.precision.is_some_and(|precision| precision.is_rare) {
        return Err(Error::input(format_args!("{RARE} gives no replications to pair"))
            .help(format_args!("run each scenario with {RARE}, or sweep with it")));
    }
    // At a given length, differences come from the plain estimates, whose noise the pairs share.
    let later = RunOptions { pictures: options.pictures, is_judged: Some(false), ..RunOptions::default() };
    let seed = first.model().run.seed;
    let mut compared = Comparison {
        header: Header::CURRENT,
        seed,
        partial: false,
        runs: Vec::new(),
        differences: Vec::new(),
        ranking: Vec::new(),
        recommended: None,
        recommendation: None,
        assumptions: None,
        warnings: Vec::new(),
        names: scenarios.iter().map(|(_, scenario)| scenario.name().to_owned()).collect(),
    };
    for (label, scenario) in &scenarios {
        let was_too_short = compared.runs.first().is_some_and(|baseline| baseline.lengthened.is_some());
        let lengthened = was_too_short && scenario.model().run.until == first.model().run.until;
        let lengthened = lengthened.then(|| scenario.with(&super::run::open_length())).transpose()?;
        let scenario = lengthened.as_ref().unwrap_or(scenario);
        let own = scenario.model().run;
        let mut run = match compared.runs.first().map(|baseline| baseline.replications) {
            None => super::run(scenario, &RunOptions { precision: options.precision, ..later.clone() }, progress),
            Some(replications) if (own.seed, own.replications) == (seed, replications) => {
                super::run(scenario, &later, progress)
            }
            Some(replications) => {
                if (own.seed, own.replications) != (seed, first.model().run.replications) {
                    compared.warnings.push(format!(
                        "{label:?} was given the first scenario's seed and replications, so that they pair"
                    ));
                }
                let paired =
                    scenario.with(&[Setting::new("run.seed", seed), Setting::new("run.replications", replications)])?;
                super::run(&paired, &later, progress)
            }
        }
        .map_err(|error| error.within(label))?;
        run.name.clone_from(label);
        compared.partial = run.partial;
        compared.warnings.extend(run.warnings.iter().map(|warning| format!("{}: {warning}", printable(label))));
        if let Some(baseline) = compared.runs.first().filter(|_| !run.partial) {
            compared.differences.push(Difference {
                name: label.clone(),
                baseline: baseline.name.clone(),
                metrics: differences(&run.results, &baseline.results),
            });
        }
        compared.runs.push(run);
        if compared.partial {
            break;
        }
    }
    if !compared.partial {
        compared.ranking = ranking::rank(&compared.runs, &mut compared.warnings);
    }
    if !compared.ranking.is_empty() && ranking::are_rivals(&compared.runs) && !are_what_ifs(&compared.runs) {
        let (name, words) = recommend(&compared.runs);
        (compared.recommended, compared.recommendation) = (name, Some(words));
    }
    if compared
        .runs
        .iter()
        .zip(&scenarios)
        .any(|(run, (_, own))| (seed, run.replications) != (own.model().run.seed, own.model().run.replications))
    {
        changes.extend([
            Change::new("run.seed", seed, ""),
            Change::new("run.replications", compared.runs[0].replications, ""),
        ]);
    }
    let has_law = |scenario: &Scenario| scenario.model().control.is_some();
    let chosen = scenarios.iter().position(|(label, one)| compared.recommended.as_ref() == Some(label) && has_law(one));
    let described = chosen.or_else(|| scenarios.iter().position(|(_, scenario)| has_law(scenario)));
    compared.assumptions = described.and_then(|at| Assumptions::of(&scenarios[at].1, changes));
    if let Some((assumed, chosen)) = compared.assumptions.as_mut().zip(chosen) {
        assumed.stresses = StressTest::all(compared.runs[chosen].results.model(), keeps_budget, progress);
    }
    Ok(compared)
}

/// The difference in each metric. It is doubtful if either side is biased, or if both saw too little.
pub(crate) fn differences(other: &Results, baseline: &Results) -> Metrics {
    let marked = |metric: Metric| {
        let trusts = [other, baseline].map(|results| results.trust(metric));
        let doubtful = trusts.contains(&Trust::Biased) || !trusts.contains(&Trust::Sound);
        let change = difference(other, baseline, metric)?;
        // If neither saw the event, their own bounds still bound the difference.
        let is_open = trusts.contains(&Trust::Biased) || (doubtful && change.mean != 0.0);
        Some(Marked::new(if is_open { Estimate { low: None, high: None, ..change } } else { change }, doubtful))
    };
    let shared = Metric::of(baseline.model()).filter(|&metric| Metric::of(other.model()).any(|own| own == metric));
    shared.map(|metric| (metric, marked(metric))).collect()
}

pub(crate) fn difference(other: &Results, baseline: &Results, metric: Metric) -> Option<Estimate> {
    // Two time averages of one constant differ by rounding alone.
    let minus = |a: f64, b: f64| if (a - b).abs() <= 1e-13 * a.abs() { 0.0 } else { a - b };
    let paired = other.jackknife(metric)?.zip(&baseline.jackknife(metric)?, minus)?.estimate();
    let unseen = [other, baseline].iter().any(|results| results.trust(metric) != Trust::Sound);
    if unseen && paired.half_width() == Some(0.0) {
        // Neither saw the event, which is no proof that they are alike; their own bounds are all there is.
        let both = other.estimate(metric)?.interval().zip(baseline.estimate(metric)?.interval());
        let (low, high) = both.map(|(other, baseline)| (other.0 - baseline.1, other.1 - baseline.0)).unzip();
        return Some(Estimate { low, high, ..paired });
    }
    // What either run has not seen is no noise, so pairing does not cancel it.
    let [other, baseline] = [other, baseline].map(|results| results.allowance(metric));
    let (below, above) = (other[0] + baseline[1], other[1] + baseline[0]);
    Some(Estimate { low: paired.low.map(|low| low - below), high: paired.high.map(|high| high + above), ..paired })
}

impl Outcome for Comparison {
    fn warnings(&self) -> &[String] {
        &self.warnings
    }

    fn is_partial(&self) -> bool {
        self.partial
    }
}
