//! A law that learns a queueing model of the cluster while it runs, and orders the size that the model favours.
//!
//! [`demand`], [`service`], [`fleet`] and [`history`] learn from each sample. [`forecast`] runs the [`queue`] they
//! describe, [`sizing`] picks a size from those forecasts, within the [`budget`] and with a reserve for [`bursts`], and [`proxy`] a limit.
//! A [`surge`] overrides that size while a burst lasts, and [`scale_in`] while a shrink would make jobs late.

mod average;
mod budget;
mod bursts;
mod cycle;
mod demand;
mod fleet;
mod forecast;
mod history;
mod proxy;
mod queue;
mod rate;
mod scale_in;
mod service;
mod sizing;
mod surge;
mod time_scales;

use bursts::Bursts;
use demand::DemandLearner;
use fleet::Fleet;
use forecast::{Forecast, SIGMAS};
use history::History;
use proxy::Proxy;
use queue::Queue;
use scale_in::ScaleIn;
use service::ServiceLearner;
use sizing::Sizing;
use time_scales::TimeScales;

use crate::check::{ModelError, within};
use crate::control::{Action, ControlError, Controller, Journal, Observation, Setup};

/// Sizes the cluster from a queueing model that it learns as it runs. It needs only an SLO and the bounds.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Planner {
    /// The price of risk: one more percent of the time over the SLO weighs as much as this many percent more nodes.
    pub caution: f64,
    /// The price of a reconfiguration, as a share of the usual size paid for one window.
    pub patience: f64,
    /// It aims this share below the SLO's response time, on top of the room it leaves for noise.
    pub margin: f64,
    /// How many windows it looks past the boot delay.
    pub horizon: f64,
}

impl Default for Planner {
    fn default() -> Self {
        Self { caution: 1.4, patience: 0.11, margin: 0.0, horizon: 1.25 }
    }
}

impl Planner {
    /// The availability to keep, if the SLO lets any job be rejected.
    pub(super) fn availability(setup: &Setup) -> Option<f64> {
        setup.slo_availability.filter(|&share| share < 1.0)
    }

    pub(super) fn build(&self, setup: &Setup) -> Result<PlannerController, ModelError> {
        within("caution", self.caution, 0.01, 1000.0)?;
        within("patience", self.patience, 0.0, 1000.0)?;
        within("margin", self.margin, 0.0, 0.9)?;
        within("horizon", self.horizon, 0.25, 10.0)?;
        let slo = setup.slo_response_time.ok_or_else(|| {
            ModelError::new("", "the law has no response time to aim at", "add `slo: (response_time: …)`")
        })?;
        let times = TimeScales::new(setup.period, setup.window, slo * (1.0 - self.margin));
        Ok(PlannerController {
            setup: setup.clone(),
            times,
            horizon: self.horizon,
            demand: DemandLearner::new(times),
            service: ServiceLearner::new(times),
            fleet: Fleet::new(times),
            history: History::new(times),
            sizing: Sizing::new(self, times, setup),
            bursts: Bursts::new(times),
            scale_in: ScaleIn::new(setup, times.target),
            planned: None,
            proxy: Self::availability(setup).map(|availability| Proxy::new(times, availability)),
        })
    }
}

pub(super) struct PlannerController {
    setup: Setup,
    times: TimeScales,
    horizon: f64,
    demand: DemandLearner,
    service: ServiceLearner,
    fleet: Fleet,
    history: History,
    sizing: Sizing,
    bursts: Bursts,
    scale_in: ScaleIn,
    /// The size that `sizing` chose, while a larger one is ordered.
    planned: Option<u32>,
    proxy: Option<Proxy>,
}

impl PlannerController {
    /// The size until a job has finished: it doubles while jobs are late and held up, and is 0 if none comes.
    fn first_guess(&self, seen: &Observation) -> u32 {
        if seen.jobs == 0 && seen.window.arrivals == 0 && seen.time >= self.times.span {
            return 0;
        }
        let is_late = seen.oldest_job_age.is_some_and(|age| age > self.times.target / 2.0);
        let is_full = seen.queue > 0 || u64::from(seen.running_tasks) > seen.busy_cores;
        if is_late && is_full && seen.nodes_booting == 0 { seen.nodes.saturating_mul(2) } else { seen.nodes }
    }

    /// The mean response time that keeps the reading under the target even under an adverse disturbance.
    fn safe_response(&self, seen: &Observation, queue: &Queue) -> f64 {
        let (skew, variance) = self.history.skew(1.0);
        let sampling = queue.service.spread / (seen.window.completions as f64).max(1.0);
        self.times.target * (-skew - SIGMAS * (variance + sampling).sqrt()).exp()
    }
}

impl Controller for PlannerController {
    fn decide(&mut self, seen: &Observation, journal: &mut Journal) -> Result<Action, ControlError> {
        let (times, most) = (self.times, self.setup.max_nodes);
        if seen.nodes_up > 0 && seen.cores_up == 0 {
            journal.warn("Planner holds its size, since this plant does not measure cores, tasks or work");
        }
        let service = self.service.update(seen);
        self.fleet.observe(seen);
        if seen.clients.is_none() {
            self.bursts.observe(seen, service, self.fleet.boot());
        }
        let demand = self.demand.update(seen, self.fleet.boot(), self.bursts.dispersion());
        self.history.observe(seen);

        let sizes = self.setup.min_nodes_at(seen.time).max(seen.jobs.min(1)).min(most)..=most;
        let (mut size, mut shortage) = (self.first_guess(seen).clamp(*sizes.start(), most), None);
        if let Some(service) = service {
            let queue = Queue { service, demand, jobs: seen.jobs.into() };
            // A size that is to stay longer must suit a longer time.
            let horizon = self.horizon * (1.0 + self.sizing.churn().min(1.0));
            let forecast = Forecast::new(times, queue, &self.fleet, &self.history, horizon);
            let as_planned = Observation { nodes: self.planned.unwrap_or(seen.nodes), ..seen.clone() };
            let planned = self.sizing.choose(&as_planned, &service, &forecast, &self.bursts, &sizes);
            let needed = surge::needed(seen, &service, &self.fleet, &self.bursts, most);
            // A surge only grows until the burst is over, to spare reconfigurations.
            size = if needed > planned { needed.max(self.planned.map_or(0, |_| seen.nodes)) } else { planned };
            size = self.scale_in.size(size, seen, self.bursts.slack(&service)).min(most);
            self.planned = (size > planned).then_some(planned);
            shortage = (size == most)
                .then(|| (queue, self.fleet.working(size, 0.0, times.target), self.safe_response(seen, &queue)));
        }
        self.fleet.order(size);
        let action = Action::resize(size);
        Ok(self.proxy.as_mut().map_or(action, |proxy| action.with_limit(proxy.limit(seen, shortage))))
    }
}
