//! What simulating costs, in the events of a small cluster under the plain rules.

use super::{OfferedLoad, Results};
use crate::model::{Arrivals, Model, Run, Until};

/// How many plain events take as long as one of this model's.
pub(super) fn event_cost(model: &Model) -> f64 {
    let of_size = (f64::from(model.size_range().1).log10() - 1.0).clamp(1.0, 3.0);
    of_size * if model.tracked_settings().next().is_some() { 2.5 } else { 1.0 }
}

/// What a second of one replication brings.
pub(super) struct Pace {
    /// Completed jobs.
    pub(super) jobs: f64,
    pub(super) cost: f64,
    /// The cost of all the time before the last step.
    pub(super) before_last_step: f64,
}

impl Pace {
    /// In a model whose cycles have this `period`, and whose steps end at `last_step`.
    pub(super) fn of(results: &Results, period: Option<f64>, last_step: Option<f64>) -> Self {
        let (model, whole, seen) = (&results.model, &results.sample.whole, &results.sample.measured);
        let seen = if seen.seconds > 0.0 && results.design.strata.is_none() { seen } else { whole };
        let (jobs, events) = ((seen.jobs.completed as f64).max(1.0) / seen.seconds, seen.events as f64 / seen.seconds);
        // The first round has seen only the start of a timetable, so the scenario's means stand in for the rest.
        let by_means = |model: &Model| {
            let load = OfferedLoad::of(model);
            let clients =
                if let Arrivals::Clients { count, .. } = &model.workload.arrivals { Some(count) } else { None };
            let more = clients.map_or(1.0, |count| f64::from(count.max()) / f64::from(count.initial().max(1)));
            let rate = load.arrival_rate.unwrap_or((jobs * more).min(load.capacity.unwrap_or(f64::INFINITY)));
            let readings = model.active_sensors().map_or(0.0, |sensors| 1.0 / sensors.period);
            (rate, readings + rate * (events / jobs).min(3.0 * (load.tasks_per_job + 2.0)))
        };
        let has_seen_all = period.is_none_or(|_| results.design.cycles.is_some())
            && last_step.is_none_or(|last| results.warmup_length() >= last * (1.0 - 1e-9));
        let (jobs, events) = if has_seen_all { (jobs, events) } else { by_means(model) };
        let early = last_step.and_then(|last| Some(last * by_means(&model.with_run(Run::new(Until::Time(last)))?).1));
        let weight = event_cost(model);
        Self { jobs, cost: events * weight, before_last_step: early.unwrap_or(0.0) * weight }
    }
}
