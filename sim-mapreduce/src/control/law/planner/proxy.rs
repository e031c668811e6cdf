//! Turns jobs away when nodes have run out, as far as the promised availability allows.

use super::average::Average;
use super::queue::{NOMINAL, Queue};
use super::time_scales::{LONG, TimeScales};
use crate::control::{Limit, Observation};

/// The share of the allowed rejections that is planned for. The rest is for chance.
const BUDGET: f64 = 0.85;
/// What is left of the budget is spread over this share of a window.
const PACE: f64 = 0.125;

pub(super) struct Proxy {
    times: TimeScales,
    availability: f64,
    /// The clients that the limit in force is meant to keep out.
    shut_out: f64,
    /// Rejections a period for each of them. It is high if they retry soon.
    retries: Average,
}

impl Proxy {
    pub(super) fn new(times: TimeScales, availability: f64) -> Self {
        Self { times, availability, shut_out: 0.0, retries: Average::default() }
    }

    /// The limit for the next period. `shortage` is the queue, the nodes at work and the mean response time to
    /// hold, if the largest size is not enough.
    pub(super) fn limit(&mut self, seen: &Observation, shortage: Option<(Queue, f64, f64)>) -> Limit {
        if self.shut_out > 0.0 {
            self.retries.add(self.times.keep(LONG), seen.period.rejections as f64, std::mem::take(&mut self.shut_out));
        }
        shortage
            .and_then(|(queue, nodes, response)| self.shed(seen, queue, nodes, response))
            .map_or(Limit::Off, Limit::Jobs)
    }

    fn shed(&mut self, seen: &Observation, mut queue: Queue, nodes: f64, response: f64) -> Option<u32> {
        let (times, window) = (self.times, seen.window);
        let crowd = crowd(&queue, nodes, response)?;
        // Rejections count as submissions too, but to budget on them would feed on itself.
        let admitted = (window.arrivals - window.rejections) as f64;
        let left =
            BUDGET * admitted * (1.0 - self.availability) / self.availability.max(0.01) - window.rejections as f64;
        // Chance alone may bring this many more arrivals in a period.
        if left < (admitted * times.period / window.duration).sqrt().max(1.0) {
            return None;
        }
        let allowed = left * (times.period / (PACE * times.window)).min(1.0);
        if queue.demand.clients.is_none() {
            queue.advance(nodes, times.period, NOMINAL);
            return Some(crowd.max((queue.jobs - allowed).ceil()) as u32);
        }
        queue.advance(nodes, LONG * times.span, NOMINAL);
        // One client is kept out to learn how soon they retry, and then at most twice as many at a time.
        let affordable = self.retries.get().map_or(1.0, |retries| allowed / retries.max(1e-9));
        let before = seen.max_jobs.map_or(0.0, |limit| (queue.jobs - f64::from(limit)).max(0.0));
        let limit = crowd.max((queue.jobs - affordable.min(2.0 * before + 1.0)).round());
        self.shut_out = (queue.jobs - limit).max(0.0);
        (self.shut_out >= 0.5).then_some(limit as u32)
    }
}

/// The most jobs that `nodes` serve within `response` seconds, by Little's law. None if even one takes longer.
fn crowd(queue: &Queue, nodes: f64, response: f64) -> Option<f64> {
    let completed = |jobs: f64| response * queue.service.busy(jobs, nodes).0 / queue.service.work.value;
    // The iteration falls from the saturated bound to the largest fixed point.
    let saturated = response * nodes * queue.service.node_cores / queue.service.work.value;
    let jobs = (0..20).fold(saturated, |jobs, _| completed(jobs)).floor();
    (jobs >= 1.0 && queue.service.floor() < response).then_some(jobs)
}
