//! Learns how the load moves with the time of day.

use std::collections::VecDeque;

use super::average::Average;
use super::time_scales::TimeScales;

const DAY: f64 = 86_400.0;
/// The parts of a day for which the load is kept, and the days that are kept.
const BINS: usize = 144;
const BIN: f64 = DAY / BINS as f64;
const DAYS: usize = 8;
/// The usual load at a time of day is a mean over this many bins to either side.
const SMOOTHING: usize = 5;
/// The earlier days are judged by how well they foretell the change over this many bins.
const TEST: usize = 12;

/// The shape that earlier days give to the load, as far as they have been right about it.
pub(super) struct Cycle {
    /// The events and the exposure in each bin, newest first. The first is still being filled.
    bins: VecDeque<[f64; 2]>,
    /// The number of that bin, since the start.
    bin: u64,
    /// The regression of the changes of the log of the load on those that were foretold.
    trust: Average,
    /// The bins by which the load is foreseen.
    lead: usize,
    /// The factor of the time of day. Only its changes mean anything.
    pub(super) factor: f64,
    /// The load to prepare for, over the present one.
    pub(super) growth: f64,
}

impl Cycle {
    /// None if the law is too slow to follow a day.
    pub(super) fn new(times: TimeScales) -> Option<Self> {
        let (bins, trust) = ([[0.0; 2]].into(), Average::default());
        (times.span <= TEST as f64 * BIN).then_some(Self { bins, bin: 0, trust, lead: 1, factor: 1.0, growth: 1.0 })
    }

    /// Takes the `events` of a sample, and looks `lead` seconds ahead.
    pub(super) fn observe(&mut self, time: f64, events: f64, exposure: f64, lead: f64) {
        self.bins[0] = [self.bins[0][0] + events, self.bins[0][1] + exposure];
        self.lead = ((lead / BIN).round() as usize).clamp(1, TEST);
        let passed = ((time / BIN) as u64).saturating_sub(self.bin);
        self.bin += passed;
        (0..passed.min((DAYS * BINS) as u64)).for_each(|_| self.next_bin());
    }

    fn next_bin(&mut self) {
        self.bins.push_front([0.0; 2]);
        self.bins.truncate(DAYS * BINS);
        let [earlier, later] = [SMOOTHING + TEST, SMOOTHING];
        let seen = self.load(later, 0..1).zip(self.load(earlier, 0..1)).map(|(to, from)| (to / from).ln());
        if let Some((seen, foretold)) = seen.zip(self.usual_change(BINS + earlier, BINS + later)) {
            self.trust.add(1.0 - 1.0 / (DAYS * BINS) as f64, seen * foretold, foretold * foretold);
        }
        let trust = self.trust.toward(0.5, 1.0).clamp(0.0, 1.0);
        let change = |cycle: &Self, from, to| (trust * cycle.usual_change(from, to).unwrap_or(0.0)).exp();
        self.factor = (self.factor * change(self, BINS + 1, BINS)).clamp(1e-3, 1e3);
        self.growth = change(self, BINS, BINS - self.lead);
    }

    /// The log of the change from one bin to a later one, by their ages, and at the same times on all days before.
    fn usual_change(&self, from: usize, to: usize) -> Option<f64> {
        let days = 0..self.bins.len().checked_sub(from + 1)? / BINS + 1;
        Some((self.load(to, days.clone())? / self.load(from, days)?).ln())
    }

    /// The mean load about the bin of this `age`, on each of some `days` before it.
    fn load(&self, age: usize, days: std::ops::Range<usize>) -> Option<f64> {
        let mut mean = Average::default();
        for centre in days.map(|day| age + day * BINS) {
            for near in centre - SMOOTHING..=centre + SMOOTHING {
                let weight = (SMOOTHING + 1 - near.abs_diff(centre)) as f64;
                let [events, exposure] = self.bins.get(near).copied().unwrap_or_default();
                // A quiet night must not make the morning seem to grow without bound.
                mean.add(1.0, weight * (events + f64::from(exposure > 0.0)), weight * exposure);
            }
        }
        mean.get()
    }
}
