//! The gate in front of the cluster.

use sim_core::{Level, LevelCursor, Seed};

use crate::engine::kernel::LevelStream;
use crate::model::Admission;

#[derive(Clone)]
pub(crate) struct Proxy {
    level: Option<LevelCursor<u32>>,
    /// The limit in force, which the level, the controller and the caller all set.
    max_jobs: Option<u32>,
}

impl Proxy {
    pub(crate) fn new(admission: &Admission, replication: Seed) -> Self {
        let limit = admission.max_jobs.as_ref();
        Self {
            level: limit.map(|limit| LevelStream::MaxJobs.cursor(limit, replication)),
            max_jobs: limit.map(Level::initial),
        }
    }

    /// Whether a cluster with so many jobs takes one more.
    #[inline(always)]
    pub(crate) fn admits(&self, jobs: u32) -> bool {
        self.max_jobs.is_none_or(|limit| jobs < limit)
    }

    pub(crate) fn max_jobs(&self) -> Option<u32> {
        self.max_jobs
    }

    pub(crate) fn set_max_jobs(&mut self, max_jobs: Option<u32>) {
        self.max_jobs = max_jobs;
    }

    /// When the level next changes, or infinity.
    pub(crate) fn next_step(&self) -> f64 {
        self.level.as_ref().map_or(f64::INFINITY, LevelCursor::next_time)
    }

    /// Moves the level to its next value, and returns that.
    pub(crate) fn step(&mut self) -> Option<u32> {
        let level = self.level.as_mut()?;
        level.advance();
        Some(level.value())
    }

    pub(crate) fn fork(&mut self, now: f64, fork: Seed) {
        self.level.iter_mut().for_each(|level| level.redraw(now, LevelStream::MaxJobs.seed(fork)));
    }
}
