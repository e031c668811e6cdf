use std::collections::BTreeMap;

use sim_core::Level;

use super::Spec;
use super::platform::{Departure, Output};
use crate::control::{Instability, Law, Observation, Setup};

/// What the service promises. Either part may be left out.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub struct Slo {
    /// The most that the sensors' response time may be.
    pub response_time: Option<f64>,
    /// The least share of the window's jobs that must be admitted.
    pub availability: Option<f64>,
    /// The time between the readings that judge it. By default the sensors'.
    pub period: Option<f64>,
    /// How far back those readings look. By default the sensors'.
    pub window: Option<f64>,
    /// How they make one number of the response times. By default the sensors'.
    pub statistic: Option<Statistic>,
    /// The share of the time that may be over it.
    pub budget: f64,
}

impl Default for Slo {
    fn default() -> Self {
        let budget = Setup::new(1, 1).slo_budget;
        Self { response_time: None, availability: None, period: None, window: None, statistic: None, budget }
    }
}

impl Slo {
    /// Whether a reading breaks the promise. A window with no completion breaks it if a job in the
    /// cluster is already older than the target.
    pub fn is_broken_by(&self, reading: &Observation) -> bool {
        // A reading that is on the target but for rounding keeps the promise.
        let exceeds = |value: Option<f64>, bound: Option<f64>| {
            value.zip(bound).is_some_and(|(value, bound)| value > bound * (1.0 + 1e-9))
        };
        exceeds(reading.response_time.or(reading.oldest_job_age), self.response_time)
            || exceeds(self.availability, reading.availability)
    }
}

/// How the cluster is measured for the controller, and for the SLO unless that says otherwise.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub struct Sensors {
    /// The time between readings. The first is taken one period after the start.
    pub period: f64,
    /// How far back a reading looks.
    pub window: f64,
    /// How the window's response times become one number.
    pub statistic: Statistic,
}

impl Default for Sensors {
    fn default() -> Self {
        let Setup { period, window, .. } = Setup::new(1, 1);
        Self { period, window, statistic: Statistic::Mean }
    }
}

/// How several response times become one number.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub enum Statistic {
    /// Their mean.
    Mean,
    /// Their mean without this share, rounded down to whole jobs, at each end.
    TrimmedMean(f64),
    /// The least of them that this many percent do not exceed.
    Percentile(f64),
}

/// A law that sets the cluster's size, and perhaps the proxy's limit, after each reading.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Control {
    /// The law and its settings.
    pub law: Law,
    /// The smallest size it can order.
    pub min_nodes: u32,
    /// The largest size it can order.
    pub max_nodes: u32,
    /// The smallest size at each time, if that changes.
    pub min_schedule: Option<Level<u32>>,
    /// The settings of a law of one's own, by name.
    pub parameters: BTreeMap<String, f64>,
    /// Whether a law that has a period of its own reads at the sensors' default one all the same. It always reads at
    /// any other.
    pub follows_sensors: bool,
}

impl Control {
    /// A law that can order from 1 to `max_nodes` nodes.
    pub fn new(law: Law, max_nodes: u32) -> Self {
        Self { law, min_nodes: 1, max_nodes, min_schedule: None, parameters: BTreeMap::new(), follows_sensors: false }
    }
}

impl Spec {
    pub(super) fn law(&self) -> Option<&Law> {
        self.control.as_ref().map(|control| &control.law)
    }

    /// The period of the law's own system, unless the sensors were given one.
    fn own_period(&self) -> Option<f64> {
        let is_usual = self.sensors.is_none_or(|sensors| sensors.period == Sensors::default().period);
        self.control.as_ref().filter(|control| is_usual && !control.follows_sensors)?.law.period()
    }

    /// The period at which the law glances at the counts of tasks and nodes, if it does so between the readings.
    #[doc(hidden)]
    pub fn glance_period(&self) -> Option<f64> {
        self.own_period().filter(|_| matches!(self.law(), Some(Law::DynamicAllocation(_))))
    }

    /// The sensors that run: those given, or the default ones if an SLO or a law needs any, at the law's own period.
    #[doc(hidden)]
    pub fn active_sensors(&self) -> Option<Sensors> {
        let sensors = self.sensors.or_else(|| (self.slo.is_some() || self.control.is_some()).then(Sensors::default))?;
        let own = self.own_period().filter(|_| self.glance_period().is_none());
        Some(Sensors { period: own.unwrap_or(sensors.period), ..sensors })
    }

    /// The sensors that judge the SLO, if there is one.
    #[doc(hidden)]
    pub fn slo_sensors(&self) -> Option<Sensors> {
        let (slo, shared) = (self.slo?, self.sensors.unwrap_or_default());
        Some(Sensors {
            period: slo.period.unwrap_or(shared.period),
            window: slo.window.unwrap_or(shared.window),
            statistic: slo.statistic.unwrap_or(shared.statistic),
        })
    }

    /// The smallest and the largest size that can be ordered.
    #[doc(hidden)]
    pub fn size_range(&self) -> (u32, u32) {
        let given = || (self.cluster.nodes.min(), self.cluster.nodes.max());
        self.control.as_ref().map_or_else(given, |control| match control.law {
            Law::Off => {
                (given().0, given().1.max(control.min_schedule.as_ref().map_or(0, Level::max)).min(control.max_nodes))
            }
            _ => (control.min_nodes, control.max_nodes),
        })
    }

    /// What a controller of this cluster is told before its first reading.
    pub fn setup(&self) -> Setup {
        let (Sensors { period, window, .. }, slo) = (self.sensors.unwrap_or_default(), self.slo.unwrap_or_default());
        let (min_nodes, max_nodes) = self.size_range();
        let Departure { output, timeout, .. } = self.departure();
        let kills_early = timeout.zip(slo.response_time).is_some_and(|(timeout, target)| timeout < target);
        Setup {
            period: self.own_period().unwrap_or(period),
            window,
            min_nodes,
            max_nodes,
            nodes: self.cluster.nodes.initial(),
            max_jobs: self.admission.max_jobs.as_ref().map(|limit| limit.initial()),
            slo_response_time: slo.response_time,
            slo_availability: slo.availability,
            slo_budget: slo.budget,
            slots: self.cluster.slots.for_maps(),
            parameters: self.control.as_ref().map(|control| control.parameters.clone()).unwrap_or_default(),
            min_schedule: self.control.as_ref().and_then(|control| control.min_schedule.clone()),
            start_time: 0.0,
            release: self.cluster.release,
            shrinking_loses_work: output == Output::Lost || kills_early,
        }
    }

    /// Whether the loop is unstable on the law's own model.
    #[doc(hidden)]
    pub fn instability(&self) -> Option<Instability> {
        self.control.as_ref()?.law.instability(&self.setup())
    }

    /// Whether a law sets the proxy's limit.
    pub(crate) fn limit_is_controlled(&self) -> bool {
        self.control.as_ref().is_some_and(|control| control.law.sets_limit(&self.setup()))
    }
}
