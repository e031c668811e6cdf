//! What an entry of the leaderboard is measured by, and whether it qualifies.

use sim_mapreduce::Metric::{NodeHours, Reconfigurations, ServiceAvailability, SloViolationTime};
use sim_mapreduce::experiment::{Claim, Marked, Progress};

use super::interrupted;
use crate::report::figure::plain;
use crate::study::{self, RunOptions, Target, TuneOptions};
use crate::{Result, Scenario, Setting};

/// The reconfigurations an hour that an entry may have.
pub(super) const CHANGES: f64 = 5.0;

pub(super) struct Score {
    /// Of the time, over the SLO.
    pub(super) percent_over: Marked,
    pub(super) node_hours: Marked,
    pub(super) reconfigurations: Marked,
    rejects_jobs: bool,
}

/// The terms of one day or week.
#[derive(Clone, Copy)]
pub(super) struct Rules {
    /// The time after the warm-up.
    pub(super) seconds: f64,
    /// The share of it that may be over the SLO.
    pub(super) budget: f64,
    pub(super) replications: u32,
}

impl Rules {
    pub(super) fn hours(self) -> f64 {
        self.seconds / 3600.0
    }

    /// What the rivals are tuned for.
    pub(super) fn targets(self) -> Result<Vec<Target>> {
        let (over, changes) = (self.budget * self.seconds, CHANGES * self.hours());
        Ok(vec![format!("slo_violation_time<={over}").parse()?, format!("reconfigurations<={changes}").parse()?])
    }

    /// Simulates `scenario` on the seeds that no tuning sees. More replications refine only the time over the SLO, so
    /// that all costs rest on the same draws.
    pub(super) fn score(self, scenario: &Scenario, progress: &dyn Progress) -> Result<Score> {
        let mut score = self.simulate(scenario, self.replications, progress)?;
        for factor in [4, 16] {
            if self.faults(&score) == [UNDECIDED] {
                score.percent_over = self.simulate(scenario, factor * self.replications, progress)?.percent_over;
            }
        }
        Ok(score)
    }

    fn simulate(self, scenario: &Scenario, replications: u32, progress: &dyn Progress) -> Result<Score> {
        let settings = [
            Setting::new("run.seed", TuneOptions::fresh_seed(scenario)),
            Setting::new("run.replications", replications),
        ];
        let run = study::run(&scenario.with(&settings)?, &RunOptions::default(), progress)?;
        if run.partial {
            return Err(interrupted());
        }
        let of = |metric| run.results.marked(metric).unwrap_or(Marked::new(plain(f64::NAN), true));
        Ok(Score {
            percent_over: of(SloViolationTime).map(|seconds| 100.0 * seconds / self.seconds),
            node_hours: of(NodeHours),
            reconfigurations: of(Reconfigurations),
            rejects_jobs: of(ServiceAvailability).mean < 1.0,
        })
    }

    /// An estimate must be within the budget. Of a bound, only an upper one that is within it will do.
    pub(super) fn keeps_budget(self, score: &Score) -> bool {
        let over = score.percent_over;
        (if over.doubtful { over.high } else { Some(over.mean) }).is_some_and(|over| over <= 100.0 * self.budget)
    }

    /// What keeps an entry from qualifying.
    pub(super) fn faults(self, score: &Score) -> Vec<&'static str> {
        let is_over = score.percent_over.mean > 100.0 * self.budget;
        let checks = [
            (!self.keeps_budget(score), if is_over { "over the SLO" } else { UNDECIDED }),
            (score.reconfigurations.mean > CHANGES * self.hours(), "restless"),
            (score.rejects_jobs, "rejects jobs"),
        ];
        checks.into_iter().filter(|check| check.0).map(|check| check.1).collect()
    }

    pub(super) fn cell(self, score: &Score) -> String {
        let figures = [(score.percent_over, 1), (score.node_hours, 0), (score.reconfigurations, 0)];
        let figures = figures.map(|(value, digits)| with_half_width(value, digits)).join(" / ");
        match self.faults(score).join(", ") {
            faults if faults.is_empty() => format!("**{figures}**"),
            faults => format!("{figures} ({faults})"),
        }
    }
}

const UNDECIDED: &str = "may be over the SLO";

/// As in `12.3 ± 0.4`, with a further digit if the half-width needs one. A bound is given as one.
pub(super) fn with_half_width(value: Marked, digits: usize) -> String {
    let unit = 0.1_f64.powi(digits as i32);
    match (value.claim(), value.half_width()) {
        (Claim::AtMost(high), _) => format!("at most {:.digits$}", (high / unit).ceil() * unit),
        (Claim::AtLeast(low), _) => format!("at least {:.digits$}", (low / unit).floor() * unit),
        (Claim::Unknown, _) => "unknown".to_owned(),
        (_, Some(half)) if half > 1e-9 * value.mean.abs() => {
            let digits = digits + usize::from(half <= unit / 2.0);
            format!("{:.digits$} ± {:.digits$}", value.mean, half.max(unit / 10.0))
        }
        _ => format!("{:.digits$}", value.mean),
    }
}

#[cfg(test)]
mod tests {
    use sim_core::stats::Estimate;

    use super::*;

    #[test]
    fn a_figure_says_what_is_known_of_it() {
        for (mean, low, high, doubtful, expected) in [
            (216.2, Some(214.0), Some(218.0), false, "216 ± 2"),
            (216.2, Some(215.9), Some(216.5), false, "216.2 ± 0.3"),
            (216.2, Some(216.19), Some(216.21), false, "216.2 ± 0.1"),
            (296.0, Some(296.0), Some(296.0), false, "296"),
            (480.0, None, None, false, "480"),
            (480.0, None, None, true, "unknown"),
            (0.0, None, Some(0.3), true, "at most 1"),
            (9.0, Some(7.8), None, true, "at least 7"),
        ] {
            assert_eq!(with_half_width(Marked::new(Estimate { mean, low, high }, doubtful), 0), expected);
        }
    }

    #[test]
    fn only_an_estimate_or_an_upper_bound_within_the_budget_qualifies() {
        let rules = Rules { seconds: 3600.0, budget: 0.03, replications: 2 };
        for (mean, low, high, doubtful, faults) in [
            (2.5, Some(1.0), Some(4.0), false, &[][..]),
            (0.0, None, Some(1.6), true, &[]),
            (1.0, None, Some(5.1), true, &[UNDECIDED]),
            (0.6, Some(0.2), None, true, &[UNDECIDED]),
            (9.0, Some(8.0), None, true, &["over the SLO"]),
        ] {
            let (percent_over, none) = (Marked::new(Estimate { mean, low, high }, doubtful), plain(0.0).into());
            let score = Score { percent_over, node_hours: none, reconfigurations: none, rejects_jobs: false };
            assert_eq!(rules.faults(&score), faults);
        }
    }
}
