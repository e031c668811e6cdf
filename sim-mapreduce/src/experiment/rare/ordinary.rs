//! The losses that one unlucky draw brings about in an ordinary state, where no splitting makes them more common.

use statrs::function::factorial::ln_binomial;

use crate::Metric;
use crate::experiment::Results;
use crate::metric::YEAR;
use crate::model::draws::{Draw, Draws, Role};
use crate::model::{Model, Scheduler, is_continuous};

#[derive(Clone, Copy)]
pub(super) struct Ordinary {
    /// About how much they add to the metric, and how many there are for each unit of its bottom.
    pub(super) value: f64,
    pub(super) count: f64,
    /// What to say if splitting has seen too few.
    pub(super) doubt: &'static str,
}

const IMPATIENT: &str = "jobs also give up when no queue is long, and splitting saw too few of those within its budget";
const LARGE: &str =
    "jobs also miss the deadline by their size alone, and splitting saw too few of those within its budget";
const STRUCK: &str = "one shock can also strike a whole block, and splitting saw too few of those within its budget";

impl Ordinary {
    pub(super) fn of(results: &Results, metric: Metric) -> Option<Self> {
        let (model, each) = (&results.model, |share, doubt| Self { value: share, count: share, doubt });
        Some(match metric {
            Metric::JobFailures | Metric::NetAvailability => each(impatient(results), IMPATIENT),
            Metric::DeadlineMisses => each(large(results), LARGE),
            Metric::DataAvailability => {
                let (count, repair) = (strikes(model, 1.0)?, model.failures.breakdowns.as_ref()?.repair.mean());
                Self { value: count * repair, count, doubt: STRUCK }
            }
            Metric::DataLoss => each(YEAR * strikes(model, model.storage.as_ref()?.disk_loss)?, STRUCK),
            _ => return None,
        })
    }
}

/// How often in a second one shock takes too many of a block's pieces, if it takes a struck one with this `chance`.
fn strikes(model: &Model, chance: f64) -> Option<f64> {
    let (storage, nodes) = (model.storage.as_ref()?, u64::from(model.cluster.nodes.max()));
    let (pieces, fatal) = (u64::from(storage.pieces()), u64::from(storage.pieces() - storage.needed() + 1));
    // The mean number of fatal sets of pieces that are taken, which is about the chance of one.
    let sets =
        |struck: u64| (ln_binomial(pieces, fatal) + ln_binomial(struck, fatal) - ln_binomial(nodes, fatal)).exp();
    let rates =
        model.failures.shocks.iter().map(|shock| {
            (sets(nodes.min(shock.nodes.into())) * chance.powi(fatal as i32)).min(1.0) / shock.every.mean()
        });
    Some(rates.sum())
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
