//! What a lesson must pass before the lab shows it.

use std::sync::atomic::{AtomicU32, Ordering};

use sim_mapreduce::Metric;
use sim_mapreduce::cluster::Simulation;
use sim_mapreduce::experiment::Progress;
use sim_mapreduce::model::{Arrivals, Model, Until, Warmup};

use super::{limits, measure};
use crate::scenario::lesson::{Lesson, LessonChecks, Plot};
use crate::{Error, Result, Scenario};

pub(super) const CHECKS: LessonChecks = LessonChecks { scenario: gets_going, plot: is_drawn };

/// Enough to show that jobs come and go.
const FIRST_JOBS: u64 = 5;
/// The slices of simulation, of a few milliseconds each, that are spent on looking for a plot's first point.
const SLICES: u32 = 300;

/// Interrupts once it has been asked so many times.
pub(super) struct Countdown(pub(super) AtomicU32);

impl Progress for Countdown {
    fn is_interrupted(&self) -> bool {
        self.0.fetch_update(Ordering::Relaxed, Ordering::Relaxed, |left| left.checked_sub(1)).is_err()
    }
}

/// A run that waits for jobs which never come, as at a load of 0, halts at once.
fn gets_going(scenario: &Scenario) -> Result<()> {
    limits::vet(scenario)?;
    let mut spec = scenario.model().to_spec();
    if let Until::Jobs(jobs) = scenario.model().run.until {
        (spec.run.until, spec.run.warmup) = (Until::Jobs(jobs.min(FIRST_JOBS)), Warmup::Off);
        let outcome = Simulation::new(&Model::new(spec)?, 0).advance_toward(f64::INFINITY);
        outcome.map_err(|halt| standstill(scenario).unwrap_or_else(|| halt.into()))?;
    }
    Ok(())
}

/// An error at the field whose zero lets no job run, if there is one.
fn standstill(scenario: &Scenario) -> Option<Error> {
    let model = scenario.model();
    let has_no_arrivals = match &model.workload.arrivals {
        Arrivals::Poisson { rate } | Arrivals::Sessions { rate, .. } => rate.max() == 0.0,
        Arrivals::Clients { count, .. } => count.max() == 0,
        _ => false,
    };
    let admits_none = model.admission.max_jobs.as_ref().is_some_and(|limit| limit.max() == 0);
    let zeros = [
        (model.size_range().1 == 0, "cluster.nodes", "the cluster has no node"),
        (has_no_arrivals, "workload.arrivals", "no job ever arrives"),
        (admits_none, "admission.max_jobs", "the proxy turns every job away"),
    ];
    let (_, path, cause) = zeros.into_iter().find(|zero| zero.0)?;
    Some(scenario.error_at(path, cause.to_owned()).help("raise it above 0"))
}

fn is_drawn(lesson: &Lesson, index: usize) -> Result<()> {
    let plot = &lesson.plots[index];
    let metric = if let Plot::Curve(curve) = plot { curve.metric } else { Metric::ResponseTime };
    let (fuse, mut is_ever_steady) = (Countdown(SLICES.into()), false);
    for scenario in lesson.scenarios() {
        let scenario = scenario?;
        if !metric.applies_to(scenario.model()) {
            is_ever_steady = true;
        } else if matches!(plot, Plot::Runs { .. }) {
            return Ok(());
        } else if !measure::has_no_steady_state(scenario.model()) {
            is_ever_steady = true;
            match measure::points(lesson, &scenario, 1, &fuse) {
                Ok(Some(points)) if points[index].is_some() => return Ok(()),
                // The search is over, and has proved nothing.
                Err(_) if fuse.is_interrupted() => return Ok(()),
                outcome => _ = outcome?,
            }
        }
    }
    let standstills: Option<Vec<_>> = lesson.scenarios().flatten().map(|scenario| standstill(&scenario)).collect();
    if let Some(cause) = standstills.and_then(|causes| causes.into_iter().next()) {
        return Err(cause);
    }
    Err(match is_ever_steady {
        true => Error::input(format_args!("this plot would stay empty, as the lesson never measures {metric}")).help(
            "plot another metric, or give the scenario what it measures: an `slo`, `storage`, jobs that fail or finish",
        ),
        false => Error::input("this plot would stay empty, as the cluster is overloaded wherever the knobs stand")
            .help("lower the load, or end the run with `until: Time(…)`"),
    })
}
