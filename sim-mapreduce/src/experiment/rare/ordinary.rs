//! The losses that one unlucky draw brings about in an ordinary state, where no splitting makes them more common.

use crate::Metric;
use crate::experiment::Results;
use crate::model::draws::{Draw, Draws, Role};
use crate::model::{Scheduler, is_continuous};

/// About what share of the jobs they take, and the doubt if splitting has seen too few of them.
pub(super) fn losses(results: &Results, metric: Metric) -> (f64, &'static str) {
    match metric {
        Metric::JobFailures | Metric::NetAvailability => (
            impatient(results),
            "jobs also give up when no queue is long, and splitting saw too few of those within its budget",
        ),
        Metric::DeadlineMisses => (
            large(results),
            "jobs also miss the deadline by a size that is drawn at once, and splitting saw too few of those within \
             its budget",
        ),
        _ => (0.0, ""),
    }
}

/// The jobs whose patience has no hazard to count, and runs out. A job's whole time stands for its wait.
fn impatient(results: &Results) -> f64 {
    let patience = results.model.workload.jobs.iter().flat_map(|class| &class.patience);
    let responses = results.sample.responses(None);
    let times = (1..100).filter_map(|percent| responses.whole.quantile(f64::from(percent) / 100.0));
    let share = |patience: &sim_core::Distribution| {
        times.clone().map(|time| 1.0 - patience.survival(time.low)).sum::<f64>() / 99.0
    };
    patience.filter(|it| !is_continuous(&it.time)).map(|it| share(&it.time)).fold(0.0, f64::max)
}

/// The jobs that are late by one draw which a fork keeps, if their time is in proportion to it.
fn large(results: &Results) -> f64 {
    let (model, jobs) = (&results.model, results.sample.measured.jobs);
    let stretch =
        model.tail.deadline.unwrap_or(0.0) * jobs.completed as f64 / (jobs.response_seconds - jobs.waiting_seconds);
    let shows_work = matches!(model.cluster.scheduler, Scheduler::ShortestFirst | Scheduler::ShortestRemaining)
        || model.hadoop.speculation.is_some()
        || model.hadoop.attempt_failure > 0.0
        || model.cluster.cold_start > 0.0;
    let is_kept = |draw: &&Draw| match draw.role {
        Role::Work => shows_work,
        role => matches!(role, Role::Size | Role::Tasks),
    };
    let chance = |draw: &Draw| draw.distribution.survival(stretch * draw.distribution.mean());
    Draws::of(model).random().filter(|_| stretch.is_finite()).filter(is_kept).map(chance).fold(0.0, f64::max)
}
