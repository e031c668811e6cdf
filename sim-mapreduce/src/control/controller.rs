use std::collections::BTreeMap;

use serde::Serialize;
use sim_core::Level;

use super::{HUGE, Journal, MIN_PERIOD, Observation, THESIS_PERIOD, TINY};
use crate::check::{Checked, require, within, within_if_given};

/// A control law at work on one run. Each replication gets its own, made from the run's [`Setup`].
pub trait Controller: Send {
    /// Answers one sample. Samples come in order, [`Setup::period`] apart.
    ///
    /// # Errors
    ///
    /// An error ends the run. A law that can go on should hold, and say so in the `journal`.
    fn decide(&mut self, observation: &Observation, journal: &mut Journal) -> Result<Action, ControlError>;

    /// For a law that glances: until this time, a sample with the same counts as the last would change nothing, and
    /// may be skipped.
    #[doc(hidden)]
    fn next_deadline(&self) -> f64 {
        0.0
    }
}

/// Why a controller cannot go on.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{}", .0.message)]
pub struct ControlError(Box<Details>);

#[derive(Clone, Debug, PartialEq, Eq)]
struct Details {
    message: String,
    help: String,
    note: Option<String>,
}

impl ControlError {
    /// An error with the given message.
    pub fn new(message: impl Into<String>) -> Self {
        Self(Box::new(Details { message: message.into(), help: "check the law and its settings".into(), note: None }))
    }

    /// Says what to try.
    #[must_use]
    pub fn with_help(mut self, help: impl Into<String>) -> Self {
        self.0.help = help.into();
        self
    }

    /// Adds a few lines of evidence, such as the end of a log.
    #[must_use]
    pub fn with_note(mut self, note: impl Into<String>) -> Self {
        self.0.note = Some(note.into());
        self
    }

    /// What to try.
    pub fn help(&self) -> &str {
        &self.0.help
    }

    /// The evidence, if there is any.
    pub fn note(&self) -> Option<&str> {
        self.0.note.as_deref()
    }
}

/// What a controller is told before its first sample.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[non_exhaustive]
pub struct Setup {
    /// Seconds between samples.
    pub period: f64,
    /// Seconds covered by the sensors' sliding window.
    pub window: f64,
    /// The smallest size that can be ordered.
    pub min_nodes: u32,
    /// The largest size that can be ordered.
    pub max_nodes: u32,
    /// The size at the start.
    pub nodes: u32,
    /// The proxy's limit at the start, if it has one.
    pub max_jobs: Option<u32>,
    /// The response time that the SLO allows, in seconds.
    pub slo_response_time: Option<f64>,
    /// The availability that the SLO demands, as a fraction.
    pub slo_availability: Option<f64>,
    /// The share of the time that may be over the SLO.
    pub slo_budget: f64,
    /// The slots of one node. Where maps and reduces have their own, those of the maps.
    pub slots: u32,
    /// The settings of a law of one's own, by name.
    pub parameters: BTreeMap<String, f64>,
    /// The smallest size at each time, if that changes. It is never below `min_nodes`.
    #[serde(skip)]
    pub min_schedule: Option<Level<u32>>,
    /// What the schedule's clock shows at the start.
    #[doc(hidden)]
    #[serde(skip)]
    pub start_time: f64,
    /// The seconds that a node takes to go once it has drained.
    #[doc(hidden)]
    #[serde(skip)]
    pub release: f64,
    /// Whether a node that leaves takes output along, or has its tasks killed before the SLO's response time is up.
    #[doc(hidden)]
    #[serde(skip)]
    pub shrinking_loses_work: bool,
}

impl Setup {
    /// A cluster that starts with `nodes`, sampled every 30 s over 15 min, with no limit and no SLO.
    pub fn new(nodes: u32, max_nodes: u32) -> Self {
        Self {
            period: THESIS_PERIOD,
            window: 900.0,
            min_nodes: 1,
            max_nodes,
            nodes,
            max_jobs: None,
            slo_response_time: None,
            slo_availability: None,
            slo_budget: 0.01,
            slots: 1,
            parameters: BTreeMap::new(),
            min_schedule: None,
            start_time: 0.0,
            release: 0.0,
            shrinking_loses_work: false,
        }
    }

    /// The smallest size that can be ordered at `time`.
    pub fn min_nodes_at(&self, time: f64) -> u32 {
        self.min_schedule.as_ref().map_or(0, |schedule| schedule.at(self.start_time + time)).max(self.min_nodes)
    }

    /// The size within the bounds that is nearest to `nodes`. Halves round up.
    pub fn nearest_size(&self, nodes: f64) -> u32 {
        ((nodes + 0.5).floor() as u32).min(self.max_nodes).max(self.min_nodes)
    }

    /// Checks the period and the window that `section` gives.
    pub(crate) fn check_sampling(section: &str, period: f64, window: f64) -> Checked {
        within(format_args!("{section}.period"), period, MIN_PERIOD, HUGE)?;
        within(format_args!("{section}.window"), window, TINY, HUGE)
    }

    pub(crate) fn check(&self) -> Checked {
        Self::check_sampling("sensors", self.period, self.window)?;
        within_if_given("slo.response_time", self.slo_response_time, TINY, HUGE)?;
        within_if_given("slo.availability", self.slo_availability, 0.0, 1.0)?;
        within("slo.budget", self.slo_budget, 0.0, 1.0)?;
        within("cluster.slots", self.slots, 1.0, u32::MAX)?;
        let is_planned = !self.min_schedule.as_ref().is_some_and(Level::is_random);
        require(is_planned, "control.min_nodes", "a bound cannot be left to chance", "use Steps or Cycle")?;
        let least = self.min_schedule.as_ref().map_or(0, Level::max).max(self.min_nodes);
        let reason = format_args!("{} is below `min_nodes`, which is {least}", self.max_nodes);
        require(least <= self.max_nodes, "control.max_nodes", reason, "raise it, or lower `min_nodes`")
    }
}

/// What a controller orders. Whatever it leaves out stays as it is.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Action {
    /// The cluster's size. The plant brings it within the bounds.
    pub nodes: Option<u32>,
    /// The proxy's limit.
    pub max_jobs: Option<Limit>,
}

impl Action {
    /// Changes nothing.
    pub const HOLD: Self = Self { nodes: None, max_jobs: None };

    /// Orders a size.
    pub fn resize(nodes: u32) -> Self {
        Self { nodes: Some(nodes), ..Self::HOLD }
    }

    /// Also sets the proxy's limit.
    #[must_use]
    pub fn with_limit(self, limit: Limit) -> Self {
        Self { max_jobs: Some(limit), ..self }
    }
}

/// A setting of the proxy.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Limit {
    /// Every job is admitted.
    Off,
    /// A job is rejected if this many are in the cluster.
    Jobs(u32),
}

impl Limit {
    /// The most jobs let in, as [`Observation::max_jobs`] reports it.
    pub fn jobs(self) -> Option<u32> {
        match self {
            Self::Off => None,
            Self::Jobs(jobs) => Some(jobs),
        }
    }
}
