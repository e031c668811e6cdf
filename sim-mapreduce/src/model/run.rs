use serde::{Deserialize, Serialize};
use sim_core::MAX_TIME;

use super::limits;
use crate::Metric;
use crate::check::{Checked, require, within, within_if_given};

/// How long and how often to simulate.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub struct Run {
    /// When a replication ends.
    pub until: Until,
    /// The start of each replication that the metrics leave out.
    pub warmup: Warmup,
    /// The number of independent replications.
    pub replications: u32,
    /// The root of all random streams.
    pub seed: u64,
    /// The most states of the generated Markov chain. `None` leaves that to the command.
    pub max_states: Option<u32>,
    /// How means are estimated.
    pub estimator: Estimator,
}

impl Run {
    /// Under [`Until::Auto`], the jobs of a replication that is run by itself, and those that a total is given for.
    pub const USUAL_JOBS: u64 = 100_000;

    /// The defaults that go with `until`.
    pub fn new(until: Until) -> Self {
        let warmup = if matches!(until, Until::Jobs(_) | Until::Auto) { Warmup::Auto } else { Warmup::Off };
        Self { until, warmup, replications: 16, seed: 1, max_states: None, estimator: Estimator::Auto }
    }
}

/// What is measured of the slowest jobs, beyond the usual metrics. A scenario gives it in `run`.
#[derive(Clone, Debug, Default, PartialEq)]
#[non_exhaustive]
pub struct Tail {
    /// Further percentiles of response time, such as 99.9.
    pub percentiles: Vec<f64>,
    /// A job that takes longer counts toward [`Metric::DeadlineMisses`].
    pub deadline: Option<f64>,
}

impl Tail {
    /// The metrics of its percentiles.
    pub(crate) fn metrics(&self) -> impl Iterator<Item = Metric> {
        self.percentiles.iter().copied().filter_map(Metric::percentile)
    }

    pub(super) fn check(&self) -> Checked {
        within("run.percentiles", self.percentiles.len() as f64, 0.0, limits::PERCENTILES)?;
        for (index, &percent) in self.percentiles.iter().enumerate() {
            require(
                Metric::percentile(percent).is_some(),
                format_args!("run.percentiles[{index}]"),
                format_args!("{percent} is no percentile from 1 to 99.9999999"),
                "give it in percent, as in 99.9",
            )?;
        }
        within_if_given("run.deadline", self.deadline, 0.0, MAX_TIME)
    }
}

/// When a replication ends.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
pub enum Until {
    /// At this many completions after the warm-up.
    Jobs(u64),
    /// After the events at this time, which counts the warm-up in.
    Time(f64),
    /// When the last job leaves.
    Drained,
    /// When an [experiment](crate::experiment::Experiment) finds that it has measured the long run well enough.
    Auto,
}

/// The start of each replication that the metrics leave out.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
pub enum Warmup {
    /// A number of jobs chosen from pilot runs.
    Auto,
    /// None.
    Off,
    /// Up to this many completions.
    Jobs(u64),
    /// Up to and including the events at this time.
    Time(f64),
}

/// How means are estimated.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Estimator {
    /// `Controlled` where the length is left open, an answer is judged or a precision is asked for. Elsewhere `Plain`.
    Auto,
    /// From the totals of the replications alone.
    Plain,
    /// With control variates, for each mean that they soundly make sharper.
    Controlled,
}
