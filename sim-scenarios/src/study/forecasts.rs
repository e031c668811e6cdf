//! Replays Spark applications, each alone, and says where a prediction is weak.

use sim_mapreduce::experiment::Progress;

use super::ReplayOptions;
use crate::Result;
use crate::history::some_of;
use crate::history::spark::{Application, FURTHEST, Forecast};
use crate::output::format::percent;
use crate::study::argument::{SET, TRAIN};

/// Up to this many tasks in all, trying other sizes takes a moment, so it is done without a report too.
const FEW_TASKS: usize = 100_000;
/// A replay at the recorded size that is further off lacks something that matters.
const LARGEST_MISS: f64 = 0.1;
const MUCH_FETCH_WAIT: f64 = 0.1;
const MUCH_WORK: f64 = 0.25;

fn doubts(application: &Application, forecast: &Forecast) -> impl Iterator<Item = String> {
    let miss = forecast.replayed / forecast.measured - 1.0;
    let ratio_to = |executors: u32| f64::from(forecast.prediction.executors) / f64::from(executors);
    let is_resized = !forecast.is_under_a_policy && forecast.prediction.executors != forecast.executors;
    let mut recorded = forecast.trained_on.iter().map(|run| run.executors).chain([forecast.executors]);
    let is_far = recorded.all(|executors| ratio_to(executors).max(ratio_to(executors).recip()) > FURTHEST.into());
    let [cost, job_time, _] =
        [0, 1, 2].map(|at| forecast.simulated.values()[at] / forecast.recorded.values()[at] - 1.0);
    let doubts = [
        (miss.abs() > LARGEST_MISS).then(|| {
            format!(
                "on its own executors it is simulated {:.0}% too {}, so the range is wider; tasks may have waited for \
                 locality, or run more or fewer to an executor than the log says",
                100.0 * miss.abs(),
                if miss < 0.0 { "fast" } else { "slow" }
            )
        }),
        (forecast.has_policy && (cost.abs() > LARGEST_MISS || job_time.abs() > 2.0 * LARGEST_MISS)).then(|| {
            format!(
                "under its own policy the simulation is off by {} in cost and {} in mean job time, so the ranges are \
                 wider; the room in the cluster may have changed, or tasks may have waited for locality",
                percent(cost),
                percent(job_time)
            )
        }),
        (forecast.is_under_a_policy && !forecast.has_policy).then(|| {
            format!(
                "it had no dynamic allocation, so the log shows little of how executors come and go; {SET} cluster.boot \
                 and cluster.release if you know them"
            )
        }),
        (is_far && !forecast.is_under_a_policy).then(|| {
            format!("the range is untested over {FURTHEST} times the recorded size or under it; add a nearer run with {TRAIN}")
        }),
        (is_resized && forecast.fetch_wait > MUCH_FETCH_WAIT).then(|| {
            let share = 100.0 * forecast.fetch_wait;
            format!("its tasks waited for shuffle data {share:.0}% of their time, which changes erratically with the size")
        }),
        (is_resized && application.share_cut_to_fit() > MUCH_WORK).then(|| {
            "much of its work was cut into one task for each slot; on other executors Spark may cut it differently"
                .to_owned()
        }),
    ];
    doubts.into_iter().flatten()
}

/// A forecast for each of `applications`, helped by the runs of the same application among `training`.
pub(super) fn forecasts(
    applications: &[Application],
    training: &[Application],
    options: &ReplayOptions,
    warnings: &mut Vec<String>,
    progress: &dyn Progress,
) -> Result<Vec<Forecast>> {
    let is_replayed = |run: &&Application| applications.iter().any(|own| (&own.id, own.start) == (&run.id, run.start));
    let training: Vec<_> = training.iter().filter(|run| !is_replayed(run)).collect();
    let strangers = training.iter().filter(|run| !applications.iter().any(|own| own.is_like(run)));
    let strangers: Vec<_> = strangers.map(|run| &run.id).collect();
    if !strangers.is_empty() {
        let strangers = some_of("application", &strangers);
        warnings.push(format!("left {strangers} out of training, for stages or work unlike those of a replayed one"));
    }
    let sets = |field| options.settings.iter().any(|setting| setting.is_within(field));
    if !applications.is_empty() && sets("cluster.slots") && !sets("cluster.cores") {
        warnings.push(format!("an executor has a core for each slot: {SET} both cluster.cores and cluster.slots"));
    }

    let wants_sizes = options.pictures || applications.iter().map(Application::tasks).sum::<usize>() <= FEW_TASKS;
    let forecast = |application: &Application| {
        let others: Vec<_> = training.iter().copied().filter(|run| application.is_like(run)).collect();
        let forecast = Forecast::new(application, &others, &options.settings, wants_sizes, progress)?;
        if forecast.trained_on.len() < others.len() {
            warnings.push(format!("{}: {TRAIN} helps only to predict a batch on a fixed size", application.id));
        }
        warnings.extend(doubts(application, &forecast).map(|doubt| format!("{}: {doubt}", application.id)));
        Ok(forecast)
    };
    applications.iter().map(forecast).collect()
}
