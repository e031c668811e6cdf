//! Weighs nodes against risk, and decides when a better size is worth a reconfiguration.

use std::ops::RangeInclusive;

use super::Planner;
use super::average::Average;
use super::clock::{Clock, LONG, SHORT};
use super::forecast::{Forecast, Outlook};
use super::service::Service;
use crate::control::Observation;

/// The caution doubles when this share of the recent past was at risk, and grows with the square of that share.
const TOLERATED: f64 = 0.015;
/// The weight of the foreseen risk in that share. It warns earlier than violations do.
const FORESEEN: f64 = 0.3;
/// The most that the caution is multiplied by.
const MOST_ALARM: f64 = 16.0;
/// Work that is put off counts this many times, so that giving up never pays.
const INTEREST: f64 = 2.0;
/// The spans for which a gain is trusted to last.
const TRUST: f64 = 0.35;

pub(super) struct Sizing {
    clock: Clock,
    caution: f64,
    patience: f64,
    /// The nodes that the work keeps busy in the long run.
    usual: Average,
    /// The share of the time at a risk that more nodes might have avoided.
    at_risk: Average,
    /// The best size at the last sample.
    best: u32,
    /// What not having that size has cost so far.
    regret: f64,
}

impl Sizing {
    pub(super) fn new(law: &Planner, clock: Clock, nodes: u32) -> Self {
        let (usual, at_risk) = Default::default();
        Self { clock, caution: law.caution, patience: law.patience, usual, at_risk, best: nodes, regret: 0.0 }
    }

    /// The size to order.
    pub(super) fn choose(
        &mut self,
        seen: &Observation,
        service: &Service,
        forecast: &Forecast<'_>,
        sizes: &RangeInclusive<u32>,
    ) -> u32 {
        let clock = self.clock;
        let alarm = self.alarm(seen, service, forecast, sizes);
        self.usual.add(clock.keep(LONG), seen.period.busy_core_seconds / service.node_cores, clock.period);
        let usual = self.usual.get().unwrap_or(0.0).max(1.0);
        let cost = |size: u32| {
            let Outlook { chance, excess, deferred } = forecast.outlook(size);
            // Near the usual size this counts nodes in units of that size. Far above it, it counts ratios.
            2.0 * (f64::from(size) + INTEREST * deferred + usual).ln() + self.caution * alarm * (chance + excess)
        };

        let size = seen.nodes.clamp(*sizes.start(), *sizes.end());
        let hints = [self.best, size.saturating_mul(2), size.saturating_sub(seen.nodes_down + seen.nodes_booting)];
        let (best, gain) = descend(cost, size, hints, sizes);
        if best.cmp(&size) != self.best.cmp(&size) {
            self.regret = 0.0;
        }
        // Rent until the rent paid would have bought (Karlin et al. 1988): noise cancels before it adds up.
        (self.best, self.regret) = (best, self.regret * clock.keep(SHORT) + gain * clock.period / clock.span);
        if self.regret + TRUST * gain > self.patience * alarm.sqrt() { best } else { size }
    }

    /// The factor on the caution. Violations are the evidence of whatever the model misses.
    fn alarm(
        &mut self,
        seen: &Observation,
        service: &Service,
        forecast: &Forecast<'_>,
        sizes: &RangeInclusive<u32>,
    ) -> f64 {
        let clock = self.clock;
        let is_over = seen.response_time.or(seen.oldest_job_age).is_some_and(|reading| reading > clock.target);
        let risk = (1.0 - FORESEEN) * f64::from(is_over) + FORESEEN * forecast.outlook(self.best).chance;
        let is_avoidable = service.floor() < clock.target && seen.nodes < *sizes.end();
        self.at_risk.add(clock.keep(LONG), f64::from(is_avoidable) * risk * clock.period, clock.period);
        (1.0 + (self.at_risk.toward(0.0, LONG / 2.0 * clock.span) / TOLERATED).powi(2)).min(MOST_ALARM)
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
