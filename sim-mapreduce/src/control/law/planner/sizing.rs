//! Weighs nodes against risk, and decides when a better size is worth a reconfiguration.

use std::ops::RangeInclusive;

use super::Planner;
use super::average::Average;
use super::budget::Budget;
use super::bursts::Bursts;
use super::forecast::{Forecast, Prediction};
use super::service::Service;
use super::time_scales::{LONG, SHORT, TimeScales};
use crate::control::{Observation, Setup};

/// Work that is put off counts this many times, so that giving up never pays.
const INTEREST: f64 = 2.0;
/// The spans for which a gain is trusted to last.
const TRUST: f64 = 0.35;
/// Each node that is missing from the reserve for bursts counts as this many that are paid for.
const SHORTFALL: f64 = 3.0;
/// The factor on the caution with open arrivals, which do not slow down for a cluster that falls behind.
const OPEN: f64 = 2.0;
/// A boot that lasts a whole span adds this many times the caution.
const SLOW_BOOT: f64 = 4.0;
/// At this many reconfigurations in a window, over this many spans, their price is doubled.
const CALM: f64 = 0.72;
const CALM_OVER: f64 = 8.0;

pub(super) struct Sizing {
    times: TimeScales,
    caution: f64,
    patience: f64,
    /// The nodes that the work keeps busy in the long run.
    usual: Average,
    budget: Budget,
    /// The recent reconfigurations for each window.
    changes: Average,
    /// The best size at the last sample.
    best: u32,
    /// What not having that size has cost so far.
    regret: f64,
}

impl Sizing {
    pub(super) fn new(law: &Planner, times: TimeScales, setup: &Setup) -> Self {
        let budget = Budget::new(times, setup.slo_budget);
        let (usual, changes) = Default::default();
        Self {
            times,
            caution: law.caution,
            patience: law.patience,
            usual,
            budget,
            changes,
            best: setup.nodes,
            regret: 0.0,
        }
    }

    /// The share by which recent reconfigurations raise the price of another.
    pub(super) fn churn(&self) -> f64 {
        (self.changes.toward(0.0, CALM_OVER / 2.0 * self.times.span) / CALM).powi(4)
    }

    /// The price of risk at this sample.
    fn caution(&self, seen: &Observation, service: &Service, boot: f64) -> f64 {
        let TimeScales { period, span, .. } = self.times;
        let (of_boot, thinness) = (SLOW_BOOT * (boot - period) / span, self.budget.thinness(seen.time));
        // A thin budget counts as far as a violation can come unforeseen. Clients bring one only by outrunning a boot.
        let exposure =
            if seen.clients.is_none() { OPEN * thinness * (1.0 + of_boot) } else { 1.0 + thinness * of_boot };
        // The forecast overstates the risk from jobs of very unequal sizes.
        self.caution * self.budget.price() * exposure / service.spread.max(1.0).sqrt()
    }

    /// The size to order.
    pub(super) fn choose(
        &mut self,
        seen: &Observation,
        service: &Service,
        forecast: &Forecast<'_>,
        bursts: &Bursts,
        sizes: &RangeInclusive<u32>,
    ) -> u32 {
        let times = self.times;
        let is_over = seen.response_time.or(seen.oldest_job_age).is_some_and(|reading| reading > times.target);
        let is_avoidable = service.floor() < times.target && seen.nodes < *sizes.end();
        self.budget.spend(is_avoidable && is_over);
        let caution = self.caution(seen, service, forecast.boot());
        let reserve = bursts.reserve(service, self.budget.for_bursts());
        self.usual.add(times.keep(LONG), seen.period.busy_core_seconds / service.node_cores, times.period);
        let usual = self.usual.get().unwrap_or(0.0).max(1.0);
        let cost = |size: u32| {
            let Prediction { chance, excess, deferred } = forecast.predict(size);
            // Near the usual size this counts nodes in units of that size. Far above it, it counts ratios.
            let nodes = f64::from(size) + INTEREST * deferred + SHORTFALL * (reserve - f64::from(size)).max(0.0);
            2.0 * (nodes + usual).ln() + caution * (chance + excess)
        };

        let size = seen.nodes.clamp(*sizes.start(), *sizes.end());
        let hints = [self.best, size.saturating_mul(2), size.saturating_sub(seen.nodes_down + seen.nodes_booting)];
        let (best, gain) = descend(cost, size, hints, sizes);
        if best.cmp(&size) != self.best.cmp(&size) {
            self.regret = 0.0;
        }
        // Rent until the rent paid would have bought (Karlin et al. 1988): noise cancels before it adds up.
        (self.best, self.regret) = (best, self.regret * times.keep(SHORT) + gain * times.period / times.span);
        let patience = self.patience * (1.0 + self.churn());
        let chosen = if self.regret + TRUST * gain > patience { best } else { size };
        self.changes.add(times.keep(CALM_OVER), f64::from(chosen != size) * times.window, times.period);
        chosen
    }
}

/// A size of locally least cost, by a pattern search from the best of `start` and the `hints`, and its gain on `start`.
fn descend(cost: impl Fn(u32) -> f64, start: u32, hints: [u32; 3], sizes: &RangeInclusive<u32>) -> (u32, f64) {
    let at_start = cost(start);
    let mut best = (start, at_start);
    let improves = |best: &mut (u32, f64), size: u32| {
        let size = size.clamp(*sizes.start(), *sizes.end());
        let better = (size != best.0 && size != start).then(|| (size, cost(size))).filter(|tried| tried.1 < best.1);
        better.map(|better| *best = better).is_some()
    };
    hints.into_iter().for_each(|size| _ = improves(&mut best, size));
    let mut step = (best.0 / 8).max(1);
    loop {
        let from = best.0;
        if improves(&mut best, from.saturating_add(step)) || improves(&mut best, from.saturating_sub(step)) {
            step = step.saturating_mul(2);
        } else if step > (from / 100).max(1) {
            step = (step / 4).max(1);
        } else {
            return (best.0, (at_start - best.1).max(0.0));
        }
    }
}
