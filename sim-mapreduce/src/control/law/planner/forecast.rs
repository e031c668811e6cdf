//! The readings that a size would lead to, and the risk that they break the SLO.

use super::fleet::Fleet;
use super::history::History;
use super::queue::{Disturbance, NOMINAL, Queue};
use super::time_scales::TimeScales;

/// The steps of a forecast.
const STEPS: usize = 12;
/// How many standard deviations make a disturbance adverse, as in the second forecast.
pub(super) const SIGMAS: f64 = 2.0;
/// The excess is taken this many standard deviations above the likely reading.
const EXCESS_AT: f64 = 1.5;
/// The most variance that the sizes of jobs add to the log of a reading. Giants are wide, so they take far less
/// than their work in proportion.
const MOST_SAMPLING: f64 = 0.05;

/// What a size would lead to, as means over the horizon.
#[derive(Clone, Copy, Debug)]
pub(super) struct Prediction {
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
    times: TimeScales,
    queue: Queue,
    fleet: &'a Fleet,
    history: &'a History,
    /// The seconds of a step.
    step: f64,
    adverse: [Disturbance; STEPS],
}

impl<'a> Forecast<'a> {
    /// Looks `spans` past the time that new nodes take to boot.
    pub(super) fn new(times: TimeScales, queue: Queue, fleet: &'a Fleet, history: &'a History, spans: f64) -> Self {
        let step = (fleet.boot() + spans * times.span) / STEPS as f64;
        let mut forecast = Self { times, queue, fleet, history, step, adverse: [NOMINAL; STEPS] };
        forecast.adverse = std::array::from_fn(|index| forecast.adverse(index as f64 * step));
        forecast
    }

    /// The disturbance of the step that starts at `from`, such that the work offered up to any instant is `SIGMAS`
    /// deviations too high.
    fn adverse(&self, from: f64) -> Disturbance {
        let (Queue { service, demand, .. }, times) = (self.queue, self.times);
        // The share of a client's cycle spent thinking is how much the load feels the think times.
        let thinking = demand.clients.map_or(1.0, |_| 1.0 / (1.0 + demand.rate.value * times.target));
        let rate = demand.rate.value * thinking * demand.clients.map_or(1.0, |clients| clients.value);
        // A change of the load goes unanswered for one boot, and spoils that share of a window.
        let boot = self.fleet.boot();
        let wander = demand.volatility * boot * (boot / times.span).min(1.0);
        // For each factor: its weight in the load, its variance for one job, and its lasting variance.
        let sources = [
            (1.0, service.spread, service.work.cv_squared),
            (thinking, demand.dispersion, demand.rate.cv_squared + demand.clients.map_or(wander, |_| 0.0)),
            (1.0, 0.0, demand.clients.map_or(0.0, |clients| clients.cv_squared + wander)),
        ];
        // The likeliest way for a sum of normal variables to be high shares the surplus by their variances.
        let surplus = |time: f64| {
            let jobs = (rate * time.min(times.span)).max(1.0);
            let variances = sources.map(|(weight, each, lasting)| (weight, each / jobs + lasting));
            let total = variances.iter().map(|(weight, variance)| weight * weight * variance).sum::<f64>().sqrt();
            variances.map(|(weight, variance)| time * weight * variance / total.max(f64::MIN_POSITIVE))
        };
        let (before, after) = (surplus(from), surplus(from + self.step));
        [0, 1, 2].map(|source| 1.0 + SIGMAS * ((after[source] - before[source]) / self.step).clamp(0.0, 1.0))
    }

    /// The window at the end of each step, and the queue at the end of the last.
    fn readings(&self, nodes: &[f64; STEPS], disturbance: &[Disturbance; STEPS]) -> ([Reading; STEPS], Queue) {
        let (mut queue, mut ages, age_ratio) = (self.queue, self.history.ages, self.history.age_ratio());
        // The running totals of completions and of their response times.
        let mut totals = [[0.0; 2]; STEPS + 1];
        let readings = std::array::from_fn(|index| {
            let done = queue.advance(nodes[index], self.step, disturbance[index]);
            // Every second that a job spends in the cluster ends up in a response time.
            let (jobs, owed) = (queue.jobs.max(1e-9), ages + queue.jobs * self.step);
            ages = owed / (1.0 + age_ratio * done / jobs);
            totals[index + 1] = [totals[index][0] + done, totals[index][1] + owed - ages];

            let start = (index + 1) as f64 * self.step - self.times.window;
            let ([past, past_sum], steps) = (self.history.latest(-start), (start / self.step).max(0.0));
            let first = (steps as usize).min(index);
            let [future, future_sum] = [0, 1].map(|part| {
                let [low, high] = [totals[first][part], totals[first + 1][part]];
                totals[index + 1][part] - low - (steps - first as f64) * (high - low)
            });
            // A window with no completion is judged by the age of the jobs.
            let missing = (1.0 - past - future).max(0.0) * jobs.min(1.0);
            let judged = past + future + missing;
            let mean = (past_sum + future_sum + missing * age_ratio * ages / jobs) / judged;
            Reading {
                mean: mean.max(1e-6 * self.times.target),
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
    pub(super) fn predict(&self, size: u32) -> Prediction {
        let Self { times, queue: Queue { service, .. }, step, .. } = *self;
        let nodes = std::array::from_fn(|index| self.fleet.working(size, index as f64 * step, step));
        let [(likely, end), (stressed, _)] =
            [&[NOMINAL; STEPS], &self.adverse].map(|disturbance| self.readings(&nodes, disturbance));
        let (mut chance, mut excess) = (0.0, 0.0);
        for (Reading { mean, completions, future, presence }, bad) in likely.into_iter().zip(stressed) {
            let (skew, skew_variance) = self.history.skew(future / completions);
            let queueing = ((bad.mean / mean).ln() / SIGMAS).powi(2);
            // Even with nodes to spare, the jobs that happen to finish differ in size.
            let sampling = (service.spread * future / (completions * completions)).min(MOST_SAMPLING);
            let deviation = (queueing.max(sampling) + skew_variance).sqrt().max(0.01);
            let over = (mean / times.target).ln() + skew;
            chance += presence * normal_below(over / deviation);
            // In units of the best that can be had, or a target out of reach would be worth any number of nodes.
            let unit = (service.floor() * skew.exp() / times.target).max(1.0);
            excess += presence * (over + EXCESS_AT * deviation).exp_m1().max(0.0) / unit;
        }
        let deferred = end.debt(times.target.max(service.floor())) / times.span;
        Prediction { chance: chance / STEPS as f64, excess: excess / STEPS as f64, deferred }
    }
}

/// The standard normal distribution function, by the approximation of Page (1977).
fn normal_below(z: f64) -> f64 {
    1.0 / (1.0 + (-z * (1.5976 + 0.070_566 * z * z)).exp())
}
