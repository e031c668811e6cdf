//! Whether a prediction and a simulation agree: an equivalence test on the relative error.
//!
//! Asking whether the interval covers the prediction would reward short runs. Here agreement has to
//! be shown: the whole interval of the error must lie within the tolerance. So has a difference, by a
//! wider interval that allows for the number of checks. A bound shows no agreement, and only a lower one a difference.

use std::collections::BTreeMap;
use std::fmt::{self, Display};

use serde::{Deserialize, Serialize};
use sim_core::stats::Estimate;
use sim_mapreduce::Metric;
use sim_mapreduce::experiment::{Method, Results, Trust};
use sim_mapreduce::theory::Solution;

/// The normal quantile of a 95% interval.
const Z: f64 = 1.96;

/// Below this, a difference from a prediction of 0 is rounding.
const NEGLIGIBLE: f64 = 1e-12;

/// How a prediction stands to the simulation.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
pub enum Verdict {
    /// The error's interval lies inside the tolerance.
    Agrees,
    /// It lies wholly outside, even when widened to allow for the number of checks.
    Differs,
    /// It straddles the tolerance, or the estimate is doubtful.
    Inconclusive,
}

impl Verdict {
    /// Of a value beside an estimate whose interval already allows for the number of checks.
    pub(super) fn of(predicted: f64, simulated: Estimate, tolerance: f64) -> Self {
        let (widened, simulated) = (simulated.interval(), Some(simulated));
        Test { predicted, simulated, widened, is_doubtful: false, least: None, exact: false, tolerance }.verdict()
    }
}

impl Display for Verdict {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        out.pad(match self {
            Self::Agrees => "agrees",
            Self::Differs => "differs",
            Self::Inconclusive => "inconclusive",
        })
    }
}

/// One model's values, and how they fared if there was a simulation.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Prediction {
    /// The model's name.
    pub model: String,
    /// Whether it claims to be exact here.
    pub exact: bool,
    /// If not, why.
    pub broken_assumptions: Vec<String>,
    /// Its values.
    pub metrics: BTreeMap<Metric, f64>,
    /// One minus each availability, with all its digits.
    pub unavailability: BTreeMap<Metric, f64>,
    /// Each value beside the simulation's.
    pub checks: Vec<PredictionCheck>,
}

/// One predicted value beside the simulation's. An availability's error is that of its complement.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct PredictionCheck {
    /// What is predicted.
    pub metric: Metric,
    /// The model's value.
    pub predicted: f64,
    /// Predicted over simulated, minus 1. None if the simulation gave 0, only a bound, or nothing.
    pub error: Option<f64>,
    /// The lower end of the error's 95% interval, if it has one.
    pub error_low: Option<f64>,
    /// The upper end, if it has one.
    pub error_high: Option<f64>,
    /// The outcome.
    pub verdict: Verdict,
    /// If inconclusive, about how many jobs in all would decide it.
    pub jobs_needed: Option<f64>,
}

impl From<&Solution> for Prediction {
    fn from(solution: &Solution) -> Self {
        Self {
            model: solution.model.to_owned(),
            exact: solution.exact,
            broken_assumptions: solution.broken_assumptions.clone(),
            metrics: solution.metrics.clone(),
            unavailability: solution.unavailability.clone(),
            checks: Vec::new(),
        }
    }
}

impl Prediction {
    /// The user's `own` models and then the built-in ones. Results are looked up by name, so no two may share one.
    pub(super) fn all(own: &[Self], solutions: &[Solution]) -> Vec<Self> {
        let apart = |solution: &Solution| {
            let mark = if own.iter().any(|it| it.model == solution.model) { " (built in)" } else { "" };
            Self { model: format!("{}{mark}", solution.model), ..solution.into() }
        };
        own.iter().cloned().chain(solutions.iter().map(apart)).collect()
    }

    /// A model's values, to be judged.
    pub fn new(model: impl Into<String>, exact: bool, metrics: BTreeMap<Metric, f64>) -> Self {
        let availabilities = metrics.iter().filter(|(metric, _)| metric.is_availability());
        let unavailability = availabilities.map(|(&metric, value)| (metric, 1.0 - value)).collect();
        Self { model: model.into(), exact, metrics, unavailability, ..Self::default() }
    }

    /// Sets each value beside the simulation's. A right value differs with at most the chance `risk`.
    pub(super) fn judge(&mut self, results: &Results, tolerance: f64, risk: f64) {
        let compare = |(&metric, &predicted): (&Metric, &f64)| {
            let marked = results.marked(metric).map(|it| if metric.is_availability() { it.complement() } else { it });
            let test = Test {
                predicted: self.unavailability.get(&metric).copied().unwrap_or(predicted),
                simulated: results.estimate(metric).map(|estimate| telling(metric, estimate)),
                widened: results
                    .estimate_at_risk(metric, risk)
                    .and_then(|estimate| telling(metric, estimate).interval()),
                is_doubtful: results.trust(metric) != Trust::Sound,
                least: marked.filter(|it| it.doubtful).and_then(|it| it.low),
                exact: self.exact,
                tolerance,
            };
            let [error, error_low, error_high] = if test.is_doubtful { [None; 3] } else { test.errors() };
            let verdict = test.verdict();
            // More jobs would not sharpen what splitting found.
            let needs_jobs = verdict == Verdict::Inconclusive
                && !matches!(results.method(metric), Method::Splitting | Method::Stratified);
            let growth = test.growth_needed().filter(|_| needs_jobs);
            let growth = growth.zip(results.growth_needed(metric)).map(|(to_decide, to_trust)| to_decide.max(to_trust));
            let jobs_needed = growth.map(|growth| rounded_up(growth * results.measured().jobs.completed as f64));
            PredictionCheck {
                metric,
                predicted,
                error,
                error_low,
                error_high,
                verdict,
                jobs_needed: jobs_needed.filter(|jobs| jobs.is_normal()),
            }
        };
        self.checks = self.metrics.iter().map(compare).collect();
    }

    /// How many checks had this verdict.
    pub fn count(&self, verdict: Verdict) -> usize {
        self.checks.iter().filter(|check| check.verdict == verdict).count()
    }

    /// Whether it claims to be exact, and differs.
    pub fn is_refuted(&self) -> bool {
        self.exact && self.count(Verdict::Differs) > 0
    }
}

/// What tells most about a metric: for an availability its distance from 1, and else its own value.
pub(crate) fn telling(metric: Metric, estimate: Estimate) -> Estimate {
    if metric.is_availability() { estimate.complement() } else { estimate }
}

/// Up to two significant figures, since it is only an estimate.
fn rounded_up(jobs: f64) -> f64 {
    let unit = 10_f64.powi((jobs.log10().floor().clamp(1.0, 300.0)) as i32 - 1);
    (jobs / unit).ceil() * unit
}

#[derive(Clone, Copy)]
struct Test {
    predicted: f64,
    simulated: Option<Estimate>,
    /// The interval that allows for the number of checks.
    widened: Option<(f64, f64)>,
    is_doubtful: bool,
    /// The lower bound, if the run supports no more than that.
    least: Option<f64>,
    exact: bool,
    tolerance: f64,
}

impl Test {
    fn both_are_zero(&self) -> bool {
        !self.is_doubtful
            && self.predicted == 0.0
            && self.simulated.is_some_and(|simulated| simulated.mean < NEGLIGIBLE)
    }

    /// The error and the ends of its interval. The larger simulated value gives the lower end.
    fn errors(&self) -> [Option<f64>; 3] {
        let error = |simulated: f64| (simulated > 0.0).then(|| self.predicted / simulated - 1.0);
        match self.simulated {
            _ if self.both_are_zero() => [Some(0.0); 3],
            Some(Estimate { mean, low, high }) => [error(mean), high.and_then(error), low.and_then(error)],
            None => [None; 3],
        }
    }

    fn verdict(&self) -> Verdict {
        let (low, high) = match self.simulated.and_then(|simulated| simulated.interval()) {
            _ if self.is_doubtful => {
                let least = self.least.zip(self.widened).map(|(least, (low, _))| least.min(low));
                let is_below = least.is_some_and(|least| self.predicted / (1.0 - self.tolerance) < least);
                return if is_below { Verdict::Differs } else { Verdict::Inconclusive };
            }
            _ if self.both_are_zero() => return Verdict::Agrees,
            // Theory's 1e-20 and a certain 0 are the same to any simulation.
            Some((_, 0.0)) if self.predicted < NEGLIGIBLE => return Verdict::Agrees,
            Some(interval) => interval,
            None => return Verdict::Inconclusive,
        };
        // The simulated values that would put the error within the tolerance.
        let (least, most) = (self.predicted / (1.0 + self.tolerance), self.predicted / (1.0 - self.tolerance));
        if least <= low && high <= most {
            Verdict::Agrees
        } else if self.widened.is_some_and(|(low, high)| high < least || most < low) {
            Verdict::Differs
        } else {
            Verdict::Inconclusive
        }
    }

    /// By what factor the run must grow for a verdict, as intervals shrink with its square root.
    fn growth_needed(&self) -> Option<f64> {
        let (simulated, error) = (self.simulated?, self.errors()[0]);
        // An exact model's true error is 0, and half the tolerance leaves room for the estimate to wander.
        let margin = match error {
            // A difference must show in an interval about twice as wide.
            Some(error) if !self.exact => {
                let gap = (error.abs() - self.tolerance).abs().clamp(self.tolerance / 10.0, 0.5);
                gap / if error.abs() > self.tolerance { 3.0 } else { 2.0 }
            }
            _ => self.tolerance / 2.0,
        };
        let relative_width = match simulated.mean {
            // The bound on an unseen event is three events' worth, which says how many were expected.
            0.0 => Z / (3.0 * self.predicted / simulated.high?).sqrt(),
            mean => simulated.half_width()? / mean,
        };
        Some((relative_width / margin).powi(2).max(2.0))
    }
}

#[cfg(test)]
mod tests {
    use super::Verdict::{Agrees, Differs, Inconclusive};
    use super::*;

    fn test(predicted: f64, [low, mean, high]: [f64; 3], is_doubtful: bool) -> Test {
        let simulated = Some(Estimate { mean, low: Some(low), high: Some(high) });
        let widened = Some((2.0 * low - mean, 2.0 * high - mean));
        Test { predicted, simulated, widened, is_doubtful, least: None, exact: true, tolerance: 0.02 }
    }

    #[test]
    fn agreement_takes_the_whole_interval_and_a_difference_the_widened_one() {
        let verdicts =
            [100.0, 100.9, 102.0, 103.1, 104.1, 96.0].map(|value| test(value, [99.0, 100.0, 101.0], false).verdict());
        assert_eq!(verdicts, [Agrees, Agrees, Inconclusive, Inconclusive, Differs, Differs]);
    }

    #[test]
    fn a_wide_interval_proves_nothing_and_says_what_would() {
        let wide = test(100.0, [90.0, 100.0, 110.0], false);
        assert_eq!(wide.verdict(), Inconclusive);
        assert!((wide.growth_needed().unwrap() - 100.0).abs() < 1e-9);
    }

    #[test]
    fn a_lower_bound_refutes_only_what_lies_below_it() {
        let bounded = |value| Test { least: Some(17.0), ..test(value, [17.0, 18.0, 19.0], true) }.verdict();
        assert_eq!([5.0, 16.5, 18.0, 1000.0].map(bounded), [Differs, Inconclusive, Inconclusive, Inconclusive]);
    }

    #[test]
    fn a_doubtful_estimate_decides_nothing() {
        let unseen = [0.0, 1e-9, 1e-5, 0.02].map(|value| test(value, [0.0, 0.0, 1e-6], true).verdict());
        assert_eq!(unseen, [Inconclusive; 4]);
        assert_eq!([0.91, 9.15].map(|value| test(value, [0.90, 0.91, 0.92], true).verdict()), [Inconclusive; 2]);
    }
}
