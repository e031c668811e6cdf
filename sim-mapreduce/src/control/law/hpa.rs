use std::collections::VecDeque;

use super::signal::{self, Gauge, Signal};
use crate::check::{ModelError, within};
use crate::control::{Action, ControlError, Controller, HUGE, Journal, Observation, Setup, has_passed};

/// The rule of the Kubernetes Horizontal Pod Autoscaler, with nodes for pods:
/// `desired = ceil(current · signal / target)`.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Hpa {
    /// What is watched.
    pub signal: Signal,
    /// The level to hold. By default 0.9 for CPU, 0.5 for clients per node, and 92% of the SLO's
    /// response time.
    pub target: Option<f64>,
    /// Nothing changes while the signal is within this share of the target.
    pub tolerance: f64,
    /// The cluster shrinks only to the largest size recommended in this many seconds.
    pub stabilization: f64,
}

impl Default for Hpa {
    fn default() -> Self {
        Self { signal: Signal::default(), target: None, tolerance: 0.1, stabilization: 300.0 }
    }
}

impl Hpa {
    pub(super) fn build(&self, setup: &Setup) -> Result<HpaController, ModelError> {
        self.signal.check("target", self.target)?;
        within("tolerance", self.tolerance, 0.0, 1.0)?;
        within("stabilization", self.stabilization, 0.0, HUGE)?;
        let target = match self.signal {
            Signal::Cpu => self.target.unwrap_or(0.9),
            Signal::ClientsPerNode => self.target.unwrap_or(0.5),
            Signal::ResponseTime => super::reference("target", self.target, setup)?,
        };
        Ok(HpaController {
            gauge: Gauge::new(self.signal, target, setup),
            law: self.clone(),
            setup: setup.clone(),
            target,
            peaks: [(0.0, setup.nodes.into())].into(),
        })
    }
}

pub(super) struct HpaController {
    law: Hpa,
    setup: Setup,
    gauge: Gauge,
    target: f64,
    /// Recent recommendations that no later one exceeds, with their times. The first is the largest.
    peaks: VecDeque<(f64, f64)>,
}

impl HpaController {
    fn recommend(&self, seen: &Observation, ratio: f64) -> f64 {
        // Keeps rounding error from adding a node to a whole number.
        const SLACK: f64 = 1e-9;
        let current = f64::from(seen.nodes.max(1));
        let unready = f64::from(seen.nodes_booting + seen.nodes_down).min(current);
        // Nodes with no reading count as idle on the way up and as on target on the way down.
        let needed = match self.law.signal {
            Signal::ClientsPerNode => current * ratio,
            _ if ratio > 1.0 => ((current - unready) * ratio).max(current),
            _ => (current - unready) * ratio + unready,
        };
        let is_close = (needed / current - 1.0).abs() <= self.law.tolerance + SLACK;
        if is_close { seen.nodes.into() } else { (needed - SLACK).ceil() }
    }

    /// The largest recommendation within the stabilisation window, `latest` included.
    fn peak(&mut self, time: f64, latest: f64) -> f64 {
        while self.peaks.pop_front_if(|(then, _)| has_passed(self.law.stabilization, time - *then)).is_some() {}
        while self.peaks.pop_back_if(|(_, nodes)| *nodes <= latest).is_some() {}
        self.peaks.push_back((time, latest));
        self.peaks[0].1
    }
}

impl Controller for HpaController {
    fn decide(&mut self, seen: &Observation, _: &mut Journal) -> Result<Action, ControlError> {
        let current = f64::from(seen.nodes);
        let recommended = self.gauge.read(seen).map_or(current, |value| self.recommend(seen, value / self.target));
        let recommended = recommended.max(signal::must_wake(seen).into());
        let peak = self.peak(seen.time, recommended);
        // Kubernetes grows by at most 100% or 4 at a time, whichever is more.
        let nodes = if recommended > current { recommended.min(current + current.max(4.0)) } else { peak.min(current) };
        Ok(Action::resize(self.setup.nearest_size(nodes)))
    }
}
