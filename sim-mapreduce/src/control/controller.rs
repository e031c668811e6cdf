use serde::Serialize;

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
        }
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
        let reason = format_args!("{} is below `min_nodes`, which is {}", self.max_nodes, self.min_nodes);
        require(self.min_nodes <= self.max_nodes, "control.max_nodes", reason, "raise it, or lower `min_nodes`")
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
