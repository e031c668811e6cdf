//! Learns how long nodes take to boot and to be repaired, and foresees how many will be up.

use std::collections::VecDeque;

use super::average::Average;
use super::time_scales::{LONG, TimeScales};
use crate::control::Observation;

pub(super) struct Fleet {
    times: TimeScales,
    now: f64,
    size: u32,
    booting: u32,
    draining: u32,
    down: u32,
    /// When nodes that still boot were ordered, and how many; oldest first.
    orders: VecDeque<(f64, u32)>,
    boot: Average,
    /// The longest that any node has been seen to boot.
    longest_wait: f64,
    repair: Average,
}

impl Fleet {
    pub(super) fn new(times: TimeScales) -> Self {
        let (orders, boot, repair) = Default::default();
        Self { times, now: 0.0, size: 0, booting: 0, draining: 0, down: 0, orders, boot, longest_wait: 0.0, repair }
    }

    pub(super) fn observe(&mut self, seen: &Observation) {
        let keep = self.times.keep(LONG);
        let mut booted = self.booting.saturating_sub(seen.nodes_booting);
        while let Some((ordered, nodes)) = self.orders.front_mut().filter(|_| booted > 0) {
            let up = booted.min(*nodes);
            self.boot.add(keep, f64::from(up) * (seen.time - *ordered), up.into());
            (booted, *nodes) = (booted - up, *nodes - up);
            self.orders.pop_front_if(|(_, nodes)| *nodes == 0);
        }
        self.longest_wait = self.longest_wait.max(self.orders.front().map_or(0.0, |&(ordered, _)| seen.time - ordered));
        // Little's law.
        self.repair.add(
            keep,
            f64::from(self.down) * self.times.period,
            self.down.saturating_sub(seen.nodes_down).into(),
        );
        (self.now, self.size) = (seen.time, seen.nodes);
        (self.booting, self.draining, self.down) = (seen.nodes_booting, seen.nodes_draining, seen.nodes_down);
    }

    /// Notes an order, so that the nodes it cancels do not count as having come up.
    pub(super) fn order(&mut self, size: u32) {
        let [_, down, booting, new] = self.split(size);
        self.orders = self.oldest_orders(booting).chain([(self.now, new)]).filter(|&(_, nodes)| nodes > 0).collect();
        (self.booting, self.down) = (booting + new, down);
    }

    fn oldest_orders(&self, nodes: u32) -> impl Iterator<Item = (f64, u32)> {
        self.orders.iter().scan(nodes, |left, &(ordered, nodes)| Some((ordered, take(left, nodes))))
    }

    /// Seconds from an order until its nodes are seen to be up. Until some are, the first are taken to be half way.
    pub(super) fn boot(&self) -> f64 {
        self.boot.get().unwrap_or(2.0 * self.longest_wait).max(self.times.period)
    }

    /// The nodes that are up, down, booting and new after an order. Shrinking takes the booting ones first, then
    /// those that are down; growing takes back the draining ones first.
    fn split(&self, size: u32) -> [u32; 4] {
        let up = self.size.saturating_sub(self.booting + self.down) + self.draining.min(size.saturating_sub(self.size));
        let mut left = size;
        [up, self.down, self.booting, size].map(|nodes| take(&mut left, nodes))
    }

    /// The mean number of nodes at work over `seconds`, starting `from` seconds after ordering `size`.
    pub(super) fn working(&self, size: u32, from: f64, seconds: f64) -> f64 {
        let [up, down, booting, new] = self.split(size);
        let repaired = self.repair.get().map_or(0.0, |repair| 1.0 - (-from / repair).exp());
        let boot = self.boot();
        let at_work = |(ordered, nodes): (f64, u32)| {
            f64::from(nodes) * ((from + seconds - (ordered + boot - self.now).max(0.0)) / seconds).clamp(0.0, 1.0)
        };
        let coming: f64 = self.oldest_orders(booting).chain([(self.now, new)]).map(at_work).sum();
        f64::from(up) + f64::from(down) * repaired + coming
    }
}

/// Takes up to `wanted` from what is `left`.
fn take(left: &mut u32, wanted: u32) -> u32 {
    let taken = wanted.min(*left);
    *left -= taken;
    taken
}
