//! Chooses one warm-up for all replications: MSER-5 on the average of pilot runs.
//!
//! Cutting each replication by its own data would favour quiet stretches and bias the mean.

use serde::{Deserialize, Serialize};
use sim_core::replicate;
use sim_core::stats::{MSER_BATCH, mser};

use super::runner::{Stop, step};
use super::{OfferedLoad, Progress};
use crate::cluster::{Detail, EventKind, Halt, HaltCause, Purpose, Simulation};
use crate::model::{Model, Run, Until, Warmup};

const PILOTS: u32 = 8;
const SHORTEST_PILOT: u64 = 200;
const LONGEST_PILOT: u64 = 2_000_000;

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub(super) struct Choice {
    pub(super) length: Warmup,
    /// If the pilots were still drifting, the jobs in each.
    pub(super) unsettled_after: Option<usize>,
}

impl Choice {
    pub(super) fn given(length: Warmup) -> Self {
        Self { length, unsettled_after: None }
    }
}

pub(super) fn choose(model: &Model, progress: &dyn Progress) -> Result<Choice, Stop<Halt>> {
    if model.run.warmup != Warmup::Auto {
        return Ok(Choice::given(model.run.warmup));
    }
    if OfferedLoad::of(model).overloads {
        // There is no steady state to wait for.
        return Ok(Choice::given(Warmup::Off));
    }
    let jobs = if let Until::Jobs(jobs) = model.run.until { jobs } else { 100_000 };
    let longest = jobs.max(100_000.min(16 * jobs)).clamp(5_000, LONGEST_PILOT);
    let mut length = (jobs / 10).clamp(SHORTEST_PILOT, 50_000);
    loop {
        let series = average_pilot(model, length as usize, progress)?;
        let (cut, seen) = (mser(&series), series.len() * MSER_BATCH);
        let ran_out = seen + MSER_BATCH <= length as usize;
        if cut.settled || ran_out || length == longest {
            let length = Warmup::Jobs((cut.batches * MSER_BATCH) as u64);
            return Ok(Choice { length, unsettled_after: (!cut.settled).then_some(seen) });
        }
        length = longest.min(4 * length);
    }
}

/// The pilots' batch sums of response time, added up, as far as the shortest pilot got.
fn average_pilot(model: &Model, jobs: usize, progress: &dyn Progress) -> Result<Vec<f64>, Stop<Halt>> {
    let mut total = vec![0.0; jobs / MSER_BATCH];
    let add = |batches: Vec<f64>| {
        total.truncate(batches.len());
        total.iter_mut().zip(batches).for_each(|(sum, batch)| *sum += batch);
        Ok(())
    };
    replicate(0..if model.is_random() { PILOTS } else { 1 }, |number| pilot(model, number, jobs, progress), add)?;
    Ok(total)
}

fn pilot(model: &Model, number: u32, jobs: usize, progress: &dyn Progress) -> Result<Vec<f64>, Stop<Halt>> {
    let until = if let Until::Jobs(_) = model.run.until { Until::Jobs(jobs as u64) } else { model.run.until };
    let run = Run { until, warmup: Warmup::Off, ..model.run };
    let mut simulation = Simulation::planned(model, run, Purpose::Pilot, number);
    simulation.record(Detail::Jobs);
    let (mut batches, mut seen) = (vec![0.0; jobs / MSER_BATCH], 0);
    while !simulation.is_over() && seen < batches.len() * MSER_BATCH {
        match step(&mut simulation, f64::INFINITY, progress) {
            Err(Stop::Failed(halt))
                if matches!(halt.cause, HaltCause::Stuck | HaltCause::OutputLost | HaltCause::JobsFail)
                    && seen == 0 =>
            {
                return Err(Stop::Failed(halt));
            }
            Err(Stop::Failed(halt @ Halt { cause: HaltCause::Controller(_), .. })) => return Err(Stop::Failed(halt)),
            // A pilot may ask for more jobs than the run does, so its dead end proves nothing.
            Ok(()) | Err(Stop::Failed(_)) => {}
            Err(Stop::Interrupted) => return Err(Stop::Interrupted),
        }
        for event in simulation.take_events() {
            if let (EventKind::Completed { arrival, .. }, Some(batch)) =
                (event.kind, batches.get_mut(seen / MSER_BATCH))
            {
                *batch += event.time - arrival;
                seen += 1;
            }
        }
    }
    batches.truncate(seen / MSER_BATCH);
    Ok(batches)
}
