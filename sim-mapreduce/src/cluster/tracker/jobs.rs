//! Which of a job's tasks wait, run and are done, from its launch to its end.

use std::collections::BTreeSet;
use std::ops::{Index, IndexMut};

use super::AttemptId;
use super::attempts::Attempt;
use super::dispatch::Standing;
use crate::cluster::instant::Timer;
use crate::cluster::job::JobId;
use crate::cluster::streams::Draw;
use crate::cluster::{EventKind, Phase, Simulation};

/// A job whose tasks are ready.
#[derive(Default)]
pub(super) struct TrackedJob {
    phases: [Tasks; 2],
    pub(super) standing: Option<Standing>,
    /// Its reduces in slots, while its maps are not done.
    pub(super) early: BTreeSet<AttemptId>,
}

/// The tasks of one phase.
#[derive(Default)]
pub(super) struct Tasks {
    pub(super) count: u32,
    pub(super) done: u32,
    /// One for each task that was ever taken. The others wait, and cost no memory.
    pub(super) records: Vec<Record>,
    /// The tasks that wait again.
    again: BTreeSet<u32>,
    pub(super) attempts: BTreeSet<AttemptId>,
}

#[derive(Default)]
pub(super) struct Record {
    pub(super) attempts: u32,
    /// The work that its next attempt need not do.
    pub(super) kept: f64,
}

impl Tasks {
    pub(super) fn are_done(&self) -> bool {
        self.done == self.count
    }

    pub(super) fn are_waiting(&self) -> bool {
        self.records.len() < self.count as usize || !self.again.is_empty()
    }

    /// Takes the lowest-numbered waiting task.
    pub(super) fn take(&mut self) -> Option<u32> {
        let fresh = self.records.len() as u32;
        self.again.pop_first().or_else(|| {
            (fresh < self.count).then(|| self.records.push(Record::default()))?;
            Some(fresh)
        })
    }

    pub(super) fn put_back(&mut self, task: u32, kept: f64) {
        self.records[task as usize].kept = kept;
        self.again.insert(task);
    }
}

impl Index<Phase> for TrackedJob {
    type Output = Tasks;

    fn index(&self, phase: Phase) -> &Tasks {
        &self.phases[phase as usize]
    }
}

impl IndexMut<Phase> for TrackedJob {
    fn index_mut(&mut self, phase: Phase) -> &mut Tasks {
        &mut self.phases[phase as usize]
    }
}

impl Simulation {
    #[inline(never)]
    pub(in crate::cluster) fn launch_job(&mut self, id: JobId) {
        match self.model.hadoop.job_launch.sample_once(|| Draw::JobLaunch.stream(self.jobs[id].seed)) {
            0.0 => self.open_job(id),
            delay => self.timers.schedule(Timer::LaunchEnd(id), self.now + delay),
        }
    }

    /// Makes a job's maps ready. Its own counts of tasks stay as they are until it leaves.
    pub(in crate::cluster) fn open_job(&mut self, id: JobId) {
        let phases = [self.jobs[id].waiting, self.jobs[id].reduces].map(|count| Tasks { count, ..Tasks::default() });
        self.tracker.jobs.0.insert(id, TrackedJob { phases, ..TrackedJob::default() });
        self.line_up(id);
    }

    /// Has the task of an attempt that came to nothing wait again.
    pub(super) fn retry(&mut self, attempt: &Attempt, kept: f64) {
        self.tracker.jobs[attempt.job][attempt.run.phase].put_back(attempt.run.task, kept);
        self.line_up(attempt.job);
    }

    pub(super) fn finish_tracked_task(&mut self, attempt: &Attempt) {
        let (id, phase) = (attempt.job, attempt.run.phase);
        let tracked = &mut self.tracker.jobs[id];
        tracked[phase].done += 1;
        self.meter.tasks[phase as usize] += 1;
        if tracked[phase].are_done() && tracked[Phase::Reduce].are_done() {
            return self.clean_up(id);
        }
        if tracked[phase].are_done() {
            self.jobs[id].phase = Phase::Reduce;
            self.log.note(self.now, || EventKind::Reducing { job: attempt.run.job });
            self.release_early_reduces(id);
        }
        self.line_up(id);
    }

    fn clean_up(&mut self, id: JobId) {
        self.close_job(id);
        match self.model.hadoop.job_cleanup.sample_once(|| Draw::JobCleanup.stream(self.jobs[id].seed)) {
            0.0 => self.end_cleanup(id),
            delay => self.timers.schedule(Timer::CleanupEnd(id), self.now + delay),
        }
    }

    /// Stops tracking a job.
    fn close_job(&mut self, id: JobId) {
        let standing = self.tracker.jobs.take(id).standing;
        self.tracker.lines.change(standing, None);
    }

    pub(in crate::cluster) fn end_cleanup(&mut self, id: JobId) {
        self.jobs[id].waiting = 0;
        self.complete(id);
    }
}
