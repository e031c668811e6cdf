//! What an experiment chose for a scenario that gives no `run.until`.

use serde::{Deserialize, Serialize};

use super::Results;
use super::strata::Strata;
use super::warmup::Choice;
use crate::Metric;
use crate::model::{Model, Run, Until};

/// How the replications of an experiment are run.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub(super) struct Design {
    pub(super) until: Until,
    pub(super) warmup: Choice,
    pub(super) replications: u32,
    /// The whole cycles that each measures, and their period.
    pub(super) cycles: Option<(u64, f64)>,
    /// If given, each samples a history of outages. The end and the warm-up then serve only to watch plain ones.
    pub(super) strata: Option<Strata>,
}

impl Design {
    pub(super) fn plain(until: Until, warmup: Choice, replications: u32) -> Self {
        Self { until, warmup, replications, cycles: None, strata: None }
    }

    pub(super) fn run(&self, model: &Model) -> Run {
        Run { until: self.until, warmup: self.warmup.length, ..model.run }
    }

    pub(super) fn forces_outages(&self) -> bool {
        self.strata.is_some_and(|strata| strata.is_forced)
    }

    pub(super) fn is_valid_for(&self, model: &Model) -> bool {
        model.with_run(self.run(model)).is_some()
    }
}

impl Results {
    /// What was chosen, if the model left the length of the run open.
    pub fn run_length(&self) -> Option<RunLength> {
        let measured = match (self.design.strata, self.design.cycles, self.design.until) {
            (Some(strata), ..) => Extent::Outages { count: strata.outages() as u64 },
            (_, Some((count, period)), _) => Extent::Cycles { count, period },
            (.., Until::Jobs(jobs)) => Extent::Jobs(jobs),
            _ => return None,
        };
        let metric = self.precision.filter(|it| !it.is_rare).map_or(Metric::ResponseTime, |it| it.metric);
        let precision = self.marked(metric).filter(|marked| !marked.doubtful).and_then(|_| self.precision_of(metric));
        Some(RunLength { measured, ending: self.ending?, precision })
    }

    /// The model with the end and the warm-up of the replications that can be watched.
    #[doc(hidden)]
    pub fn watched_model(&self) -> Model {
        self.model.with_run(self.design.run(&self.model)).unwrap_or_else(|| self.model.clone())
    }
}

/// What each replication measured, and why it was no more.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct RunLength {
    /// What each replication measured after its warm-up.
    pub measured: Extent,
    /// Why the search for a length ended there.
    pub ending: Ending,
    /// The half-width reached, as a share of the estimate that was aimed at. None if that is only a bound.
    pub precision: Option<f64>,
}

/// How much one replication measured.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Extent {
    /// So many jobs.
    Jobs(u64),
    /// Whole cycles of the scenario's timetable.
    Cycles {
        /// How many.
        count: u64,
        /// The seconds in one.
        period: f64,
    },
    /// Stretches picked from a long history of outages, which stand for all of it.
    Outages {
        /// The outages in that history.
        count: u64,
    },
}

/// Why an experiment did not lengthen its replications further.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Ending {
    /// It had the precision that it aimed at.
    Reached,
    /// The budget of events was spent.
    BudgetSpent,
    /// No run within the budget would have said more.
    Futile,
}
