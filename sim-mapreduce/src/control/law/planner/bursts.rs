//! Learns how bursty open arrivals are, and the nodes that must stand ready for a burst that is over within a boot.

use std::collections::VecDeque;

use super::average::Average;
use super::service::Service;
use super::time_scales::{SHORT, TimeScales, ages};
use crate::control::Observation;

/// The spans for which bursts are remembered.
const MEMORY: f64 = 200.0;
/// Arrivals whose counts vary this many times as much as Poisson ones get the whole reserve, and Poisson ones none.
const BURSTY: f64 = 3.0;
/// A job's own run may take this many times the mean. What is left of the target is for waiting.
const SLOW_JOB: f64 = 1.2;
/// The share of a burst's need that must stand ready. A [surge](super::surge) brings the rest.
const READY: f64 = 0.8;

pub(super) struct Bursts {
    times: TimeScales,
    /// The running total of arrivals at each sample of the last span, newest first.
    totals: VecDeque<f64>,
    dispersion: Average,
    /// The arrivals a second, over some spans.
    level: Average,
    /// The root of that level at each sample of the last boot, newest first.
    scales: VecDeque<f64>,
    /// The largest need over the scale in the stretch under way, and the seconds that the stretch has lasted.
    peak: f64,
    stretch: f64,
    /// The mean and the mean square of such peaks.
    peaks: [Average; 2],
}

impl Bursts {
    pub(super) fn new(times: TimeScales) -> Self {
        let (dispersion, level, scales, peaks) = Default::default();
        Self { times, totals: [0.0].into(), dispersion, level, scales, peak: 0.0, stretch: 0.0, peaks }
    }

    /// The variance of a count of arrivals over its mean, at the time scale of the target.
    pub(super) fn dispersion(&self) -> f64 {
        let arrivals_in_a_span = self.level.get().unwrap_or(0.0).max(1e-9) * self.times.span;
        self.dispersion.toward(1.0, arrivals_in_a_span * self.block() as f64)
    }

    /// From 0 for Poisson arrivals to 1.
    fn burstiness(&self) -> f64 {
        ((self.dispersion() - 1.0) / (BURSTY - 1.0)).clamp(0.0, 1.0)
    }

    /// The seconds that a job may wait.
    pub(super) fn slack(&self, service: &Service) -> f64 {
        (self.times.target - SLOW_JOB * service.floor()).max(0.1 * self.times.target)
    }

    /// The arrivals a second in the last `seconds`. None unless they are more bursty than not, since it is only noise then.
    pub(super) fn latest_rate(&self, seconds: f64) -> Option<f64> {
        let age = ((seconds / self.times.period) as usize).max(1);
        let before = self.totals.get(age).filter(|_| self.burstiness() >= 0.5)?;
        Some((self.totals[0] - before) / (age as f64 * self.times.period))
    }

    fn block(&self) -> usize {
        (self.times.target / self.times.period).ceil() as usize
    }

    /// Takes a sample. A change of size takes `boot` seconds to act.
    pub(super) fn observe(&mut self, seen: &Observation, service: Option<Service>, boot: f64) {
        let (times, block, arrivals) = (self.times, self.block(), seen.period.arrivals as f64);
        self.totals.push_front(self.totals[0] + arrivals);
        self.totals.truncate((times.span / times.period) as usize + 1);
        if self.totals.len() > 3 * block {
            // A second difference has six times the variance of a count, and a trend adds nothing to it.
            let [last, middle, first] = [0, 1, 2].map(|at| self.totals[at * block] - self.totals[(at + 1) * block]);
            self.dispersion.add(
                times.keep(MEMORY),
                (last - 2.0 * middle + first).powi(2) / 6.0,
                (last + middle + first) / 3.0,
            );
        }
        self.level.add(times.keep(SHORT), arrivals, seen.period.duration);
        self.scales.push_front(self.level.toward(1.0 / times.span, times.period).sqrt());
        self.scales.truncate((boot / times.period) as usize + 1);
        let Some(service) = service.filter(|_| seen.time >= times.span) else { return };

        // The rate of service that keeps every wait within the slack is the effective bandwidth of the arrivals.
        let slack = self.slack(&service);
        let need = ages(self.totals.len())
            .map(|(age, _)| (self.totals[0] - self.totals[age]) / (age as f64 * times.period + slack));
        self.peak = self.peak.max(need.fold(0.0, f64::max) / self.scales[self.scales.len() - 1]);
        self.stretch += times.period;
        // One burst spoils about this many seconds of readings.
        if self.stretch >= times.window + times.target {
            let (peak, keep) = (std::mem::take(&mut self.peak), (-self.stretch / (MEMORY * times.span)).exp());
            self.peaks[0].add(keep, peak, 1.0);
            self.peaks[1].add(keep, peak * peak, 1.0);
            self.stretch = 0.0;
        }
    }

    /// The nodes that bursts would overwhelm for no more than this `share` of the time.
    ///
    /// The peaks are maxima, so they are given Gumbel's distribution, fitted by its moments.
    pub(super) fn reserve(&self, service: &Service, share: f64) -> f64 {
        let (Some(mean), Some(square)) = (self.peaks[0].get(), self.peaks[1].get()) else { return 0.0 };
        let spread = (6.0 * (square - mean * mean).max(0.0)).sqrt() / std::f64::consts::PI;
        let peak = mean + spread * (-share.max(1e-6).ln() - std::f64::consts::EULER_GAMMA);
        READY * self.burstiness() * peak * self.scales[0] * service.work.value / service.node_cores
    }
}
