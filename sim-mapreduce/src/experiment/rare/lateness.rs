//! How near some job is to a deadline: the age of the oldest, and the length of the queue behind it.

use crate::cluster::Totals;
use crate::model::limits;

/// The deadline is cut into so many ages. A share of 1e-9 then falls by about half from one to the next.
const AGES: f64 = 24.0;

/// No age is more than this many times the one before, since a heavy tail falls by powers.
const AGE_RATIO: f64 = std::f64::consts::SQRT_2;

/// Jobs that are older than this many deadlines are not told apart.
const OLDEST: f64 = 1000.0;

/// Far above the usual number of jobs, a step is this share of the excess.
const JOBS_STEP: f64 = 1.0 / 16.0;

/// Rising milestones, of which the first is 0.
pub(super) struct Ladder(Vec<f64>);

impl Ladder {
    fn new(first: f64, last: f64, next: impl Fn(f64) -> f64) -> Self {
        let rungs = std::iter::successors(Some(first), |&rung| (rung < last).then(|| next(rung)));
        Self([0.0].into_iter().chain(rungs).collect())
    }

    /// The milestone that `value` has last touched, if that was `before` at the last look.
    pub(super) fn touched(&self, before: u32, value: f64) -> u32 {
        let below = self.0.partition_point(|&rung| rung <= value).max(1) - 1;
        before.clamp(below as u32, (below + usize::from(self.0[below] < value)) as u32)
    }

    /// The value of the milestone after this one.
    pub(super) fn above(&self, milestone: u32) -> f64 {
        self.0.get(milestone as usize + 1).copied().unwrap_or(f64::INFINITY)
    }
}

pub(super) struct Lateness {
    pub(super) ages: Ladder,
    pub(super) jobs: Ladder,
    /// The jobs from one milestone to the next, near their usual number.
    pub(super) spacing: u32,
}

impl Lateness {
    /// For a cluster in which a plain run has `seen` so much.
    pub(super) fn new(deadline: f64, seen: &Totals) -> Self {
        let (deadline, response) = (deadline.max(sim_core::RESOLUTION), seen.jobs.response_seconds);
        let youngest = (response / seen.jobs.completed as f64).min(deadline / 2.0).max(1e-6 * deadline);
        let older = |age: f64| match age < deadline {
            true => (AGE_RATIO * age).min(age + deadline / AGES),
            false => age + (age - deadline).max(deadline / AGES) * (AGE_RATIO - 1.0) * 2.0,
        };
        // About the spread of the number of jobs: a queue's is its mean, and that of those in service is Poisson's.
        let [jobs, waiting] = [seen.jobs.job_seconds, seen.jobs.waiting_seconds].map(|it| (it / seen.seconds).max(0.0));
        let spacing = (waiting + (jobs - waiting).max(0.0).sqrt() / 2.0).round().max(1.0);
        let more = |count: f64| count + (JOBS_STEP * (count - jobs)).floor().max(spacing);
        Self {
            ages: Ladder::new(youngest, OLDEST * deadline, older),
            jobs: Ladder::new(spacing, limits::BACKLOG.into(), more),
            spacing: spacing as u32,
        }
    }
}
