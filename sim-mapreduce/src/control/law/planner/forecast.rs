//! The readings that a size would lead to, and the risk that they break the SLO.

use super::clock::Clock;
use super::fleet::Fleet;
use super::history::History;
use super::queue::{AS_EXPECTED, Luck, Queue};

/// The steps of a forecast.
const STEPS: usize = 12;
/// How many standard deviations count as bad luck, as in the second forecast.
pub(super) const BAD_LUCK: f64 = 2.0;
/// The excess is taken this many standard deviations above the likely reading.
const EXCESS_AT: f64 = 1.5;
/// The most variance that the sizes of jobs add to the log of a reading. Giants are wide, so they take far less
/// than their work in proportion.
const MOST_SAMPLING: f64 = 0.05;

/// What a size would lead to, as means over the horizon.
#[derive(Clone, Copy, Debug)]
pub(super) struct Outlook {
    /// The chance of a reading over the target.
    pub(super) chance: f64,
    /// By what share of the target a reading may be over it. Unlike the chance, it tells bad from worse.
    pub(super) excess: f64,
    /// The nodes that would clear in one span what is left undone at the end.
    pub(super) deferred: f64,
}

/// A window to come.
#[derive(Clone, Copy)]
struct Reading {
    mean: f64,
    completions: f64,
    /// Those of the completions that have yet to happen.
    future: f64,
    /// The chance that there is any job to judge by.
    presence: f64,
}

/// All that is known at one sample.
pub(super) struct Forecast<'a> {
    clock: Clock,
    queue: Queue,
    fleet: &'a Fleet,
    history: &'a History,
    /// The seconds of a step.
    step: f64,
    bad_luck: [Luck; STEPS],
}

impl<'a> Forecast<'a> {
    /// Looks `spans` past the time that new nodes take to boot.
    pub(super) fn new(clock: Clock, queue: Queue, fleet: &'a Fleet, history: &'a History, spans: f64) -> Self {
        let step = (fleet.boot() + spans * clock.span) / STEPS as f64;
        let mut forecast = Self { clock, queue, fleet, history, step, bad_luck: [AS_EXPECTED; STEPS] };
        forecast.bad_luck = std::array::from_fn(|index| forecast.bad_luck(index as f64 * step));
        forecast
    }

    /// The luck of the step that starts at `from`, such that the work offered up to any instant is `BAD_LUCK`
    /// deviations too high.
    fn bad_luck(&self, from: f64) -> Luck {
        let (Queue { service, demand, .. }, clock) = (self.queue, self.clock);
        // The share of a client's cycle spent thinking is how much the load feels the think times.
        let thinking = demand.clients.map_or(1.0, |_| 1.0 / (1.0 + demand.rate.value * clock.target));
        let rate = demand.rate.value * thinking * demand.clients.map_or(1.0, |clients| clients.value);
        // A change of the load goes unanswered for one boot, and spoils that share of a window.
        let boot = self.fleet.boot();
        let wander = demand.volatility * boot * (boot / clock.span).min(1.0);
        // For each factor: its weight in the load, its variance for one job, and its lasting variance.
        let sources = [
            (1.0, service.spread, service.work.doubt),
            (thinking, demand.dispersion, demand.rate.doubt + demand.clients.map_or(wander, |_| 0.0)),
            (1.0, 0.0, demand.clients.map_or(0.0, |clients| clients.doubt + wander)),
        ];
        // The likeliest way for a sum of normal variables to be high shares the surplus by their variances.
        let surplus = |time: f64| {
            let jobs = (rate * time.min(clock.span)).max(1.0);
            let variances = sources.map(|(weight, each, lasting)| (weight, each / jobs + lasting));
            let total = variances.iter().map(|(weight, variance)| weight * weight * variance).sum::<f64>().sqrt();
            variances.map(|(weight, variance)| time * weight * variance / total.max(f64::MIN_POSITIVE))
        };
        let (before, after) = (surplus(from), surplus(from + self.step));
        [0, 1, 2].map(|source| 1.0 + BAD_LUCK * ((after[source] - before[source]) / self.step).clamp(0.0, 1.0))
    }

    /// The window at the end of each step, and the queue at the end of the last.
    fn readings(&self, nodes: &[f64; STEPS], luck: &[Luck; STEPS]) -> ([Reading; STEPS], Queue) {
        let (mut queue, mut ages, ripeness) = (self.queue, self.history.ages, self.history.ripeness());
        // The running totals of completions and of their response times.
        let mut totals = [[0.0; 2]; STEPS + 1];
        let readings = std::array::from_fn(|index| {
            let done = queue.advance(nodes[index], self.step, luck[index]);
            // Every second that a job spends in the cluster ends up in a response time.
            let (jobs, owed) = (queue.jobs.max(1e-9), ages + queue.jobs * self.step);
            ages = owed / (1.0 + ripeness * done / jobs);
            totals[index + 1] = [totals[index][0] + done, totals[index][1] + owed - ages];

            let start = (index + 1) as f64 * self.step - self.clock.window;
            let ([past, past_sum], steps) = (self.history.latest(-start), (start / self.step).max(0.0));
            let first = (steps as usize).min(index);
            let [future, future_sum] = [0, 1].map(|part| {
                let [low, high] = [totals[first][part], totals[first + 1][part]];
                totals[index + 1][part] - low - (steps - first as f64) * (high - low)
            });
            // A window with no completion is judged by the age of the jobs.
            let missing = (1.0 - past - future).max(0.0) * jobs.min(1.0);
            let judged = past + future + missing;
            let mean = (past_sum + future_sum + missing * ripeness * ages / jobs) / judged;
            Reading {
                mean: mean.max(1e-6 * self.clock.target),
                completions: (past + future).max(1.0),
                future,
                presence: judged.min(1.0),
            }
        });
        (readings, queue)
    }

    pub(super) fn boot(&self) -> f64 {
        self.fleet.boot()
    }

    /// What would come of ordering `size` nodes now and keeping them.
    pub(super) fn outlook(&self, size: u32) -> Outlook {
        let Self { clock, queue: Queue { service, .. }, step, .. } = *self;
        let nodes = std::array::from_fn(|index| self.fleet.working(size, index as f64 * step, step));
        let [(likely, end), (unlucky, _)] =
            [&[AS_EXPECTED; STEPS], &self.bad_luck].map(|luck| self.readings(&nodes, luck));
        let (mut chance, mut excess) = (0.0, 0.0);
        for (Reading { mean, completions, future, presence }, bad) in likely.into_iter().zip(unlucky) {
            let (skew, skew_variance) = self.history.skew(future / completions);
            let queueing = ((bad.mean / mean).ln() / BAD_LUCK).powi(2);
            // Even with nodes to spare, the jobs that happen to finish differ in size.
            let sampling = (service.spread * future / (completions * completions)).min(MOST_SAMPLING);
            let deviation = (queueing.max(sampling) + skew_variance).sqrt().max(0.01);
            let over = (mean / clock.target).ln() + skew;
            chance += presence * normal_below(over / deviation);
            // In units of the best that can be had, or a target out of reach would be worth any number of nodes.
            let unit = (service.floor() * skew.exp() / clock.target).max(1.0);
            excess += presence * (over + EXCESS_AT * deviation).exp_m1().max(0.0) / unit;
        }
        let deferred = end.debt(clock.target.max(service.floor())) / clock.span;
        Outlook { chance: chance / STEPS as f64, excess: excess / STEPS as f64, deferred }
    }
}

/// The standard normal distribution function, by the approximation of Page (1977).
fn normal_below(z: f64) -> f64 {
    1.0 / (1.0 + (-z * (1.5976 + 0.070_566 * z * z)).exp())
}
