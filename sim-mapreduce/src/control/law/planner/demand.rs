//! Learns how jobs arrive.

use super::average::Average;
use super::cycle::Cycle;
use super::forecast::SIGMAS;
use super::rate::{Belief, Noise, Rate};
use super::time_scales::{LONG, SHORT, TimeScales};
use crate::control::Observation;

/// The variance that the log of the clients is expected to gain in a span, and the spans that this prior counts for.
const CLIENTS_WANDER: (f64, f64) = (0.015, 30.0);
/// The daily cycle is foreseen this many spans past the boot.
const LEAD: f64 = 0.25;

/// How jobs arrive.
#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Demand {
    /// The clients, if arrivals are closed.
    pub(super) clients: Option<Belief>,
    /// Submissions a second: of each client who is thinking, or else in all.
    pub(super) rate: Belief,
    /// The variance of a count of submissions over its mean.
    pub(super) dispersion: f64,
    /// The variance that the log of the load gains in a second.
    pub(super) volatility: f64,
}

/// The variance of white noise on a level, over that level. It is minus the covariance of successive
/// differences, to which steps and drifts add nothing.
#[derive(Default)]
struct Scatter {
    last: Option<f64>,
    change: f64,
    average: Average,
}

impl Scatter {
    fn add(&mut self, keep: f64, value: f64) {
        let change = value - self.last.replace(value).unwrap_or(value);
        self.average.add(keep, -change * std::mem::replace(&mut self.change, change), value);
    }
}

pub(super) struct DemandLearner {
    times: TimeScales,
    clients: Rate,
    submissions: Rate,
    scatter: Scatter,
    /// Jobs in the cluster whose clients have left.
    orphans: Average,
    volatility: Average,
    cycle: Option<Cycle>,
    /// The demand without the factor of the time of day.
    demand: Demand,
}

impl DemandLearner {
    pub(super) fn new(times: TimeScales) -> Self {
        Self {
            times,
            clients: times.rate(),
            submissions: times.rate(),
            scatter: Scatter::default(),
            orphans: Average::default(),
            volatility: Average::default(),
            cycle: Cycle::new(times),
            demand: Demand::default(),
        }
    }

    /// The demand to prepare for, if new nodes take `boot` seconds and open arrivals have this `dispersion`.
    pub(super) fn update(&mut self, seen: &Observation, boot: f64, dispersion: f64) -> Demand {
        let before = self.demand;
        let season = |cycle: &Option<Cycle>| cycle.as_ref().map_or([1.0; 2], |cycle| [cycle.factor, cycle.growth]);
        match seen.clients {
            Some(clients) => self.closed(seen, clients.into()),
            None => self.open(seen, season(&self.cycle)[0], dispersion),
        }
        let [old, new] = [before, self.demand].map(|demand| demand.clients.unwrap_or(demand.rate).value);
        if old > 0.0 {
            let change = 2.0 * (new - old) / (new + old);
            self.volatility.add(self.times.keep(LONG), change * change, self.times.period);
        }
        let (prior, spans) = if seen.clients.is_some() { CLIENTS_WANDER } else { (0.0, 1.0) };
        self.demand.volatility = self.volatility.toward(prior / self.times.span, spans * self.times.span);
        if let Some(cycle) = &mut self.cycle {
            let (events, exposure) = match seen.clients {
                Some(clients) => (clients.into(), 1.0),
                None => (seen.period.arrivals as f64, seen.period.duration),
            };
            cycle.observe(seen.time, events, exposure, boot + LEAD * self.times.span);
        }
        let ([factor, growth], mut demand) = (season(&self.cycle), self.demand);
        match &mut demand.clients {
            Some(clients) => clients.value *= growth,
            None => demand.rate.value *= factor * growth,
        }
        demand
    }

    fn open(&mut self, seen: &Observation, season: f64, slow_dispersion: f64) {
        let arrivals = seen.period.arrivals as f64;
        self.scatter.add(self.times.keep(LONG), arrivals);
        // The scatter is itself noisy, so arrivals count as Poisson for a span, and never as more regular.
        let samples = self.times.span / self.times.period;
        let dispersion = self.scatter.average.toward(1.0, samples * arrivals.max(1.0)).max(1.0);
        let dispersion = dispersion.max(slow_dispersion - 1.0);
        let rate = self.submissions.update(arrivals, season * seen.period.duration, Noise { dispersion, edges: 0.0 });
        self.demand = Demand { rate: rate.unwrap_or_default(), dispersion, ..self.demand };
    }

    fn closed(&mut self, seen: &Observation, clients: f64) {
        let period = seen.period;
        let earlier = self.scatter.last.unwrap_or(clients);
        self.scatter.add(self.times.keep(SHORT), clients);
        let dispersion = self.scatter.average.get().unwrap_or(0.0).max(0.0);
        let mut level = self.clients.update(clients, 1.0, Noise { dispersion, edges: 0.0 }).unwrap_or_default();
        let thinking = earlier - period.job_seconds / period.duration;
        // Only the coming and going leaves orphans for good; those of a step down soon finish.
        self.orphans.add(self.times.keep(SHORT), (-thinking).clamp(0.0, SIGMAS * (dispersion * earlier).sqrt()), 1.0);
        level.value += self.orphans.get().unwrap_or(0.0);
        // A client who waits to retry is not thinking.
        if seen.window.rejections == 0 || self.demand.rate.value == 0.0 {
            let exposure = thinking.max(1e-3 * earlier) * period.duration;
            let noise = Noise { dispersion: 1.0, edges: 0.0 };
            self.demand.rate = self.submissions.update(period.arrivals as f64, exposure, noise).unwrap_or_default();
        }
        self.demand = Demand { clients: Some(level), dispersion: 1.0, ..self.demand };
    }
}
