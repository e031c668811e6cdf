//! Speculative copies, by the rule of YARN's `DefaultSpeculator`: back up the task with the most to gain.
//!
//! Hadoop looks at every task each second. Here each attempt has a timer, which doubles.

use std::collections::BTreeSet;

use super::AttemptId;
use super::jobs::TrackedJob;
use crate::cluster::instant::Timer;
use crate::cluster::job::JobId;
use crate::cluster::{Cause, Phase, Simulation};

/// The share of a phase's tasks that must have finished, to say how long a fresh attempt takes.
const SAMPLE_SHARE: f64 = 0.05;

/// A phase may have this many copies, or one for so many tasks, or one for so many attempts under way.
const COPIES: usize = 10;
const TASKS_PER_COPY: usize = 100;
const ATTEMPTS_PER_COPY: usize = 10;

/// How an attempt is getting on.
pub(super) struct Pace {
    /// When it took its slot; for an early reduce, when its maps were done.
    began: f64,
    /// When its last stretch of work began, and what it had done by then.
    timed_from: (f64, f64),
    /// Its estimated end as bits, while it is among the candidates.
    end: Option<u64>,
}

impl Pace {
    pub(super) fn new(now: f64) -> Self {
        Self { began: now, timed_from: (now, 0.0), end: None }
    }
}

/// How the attempts of one phase compare.
#[derive(Default)]
pub(super) struct Race {
    finished: u64,
    finished_seconds: f64,
    /// The attempts without a twin, by their estimated end.
    candidates: BTreeSet<(u64, AttemptId)>,
    copies: usize,
}

impl Race {
    pub(super) fn note_finish(&mut self, now: f64, pace: &Pace) {
        self.finished += 1;
        self.finished_seconds += now - pace.began;
    }
}

impl Simulation {
    pub(super) fn start_timing(&mut self, id: AttemptId) {
        if let Some(speculation) = self.model.hadoop.speculation {
            let attempt = &mut self.tracker.attempts[id];
            attempt.pace.timed_from = (self.now, attempt.done);
            self.timers.schedule(Timer::Estimate(id), self.now + speculation.after);
        }
    }

    /// Extrapolates an attempt's progress.
    pub(in crate::cluster) fn estimate_end(&mut self, id: AttemptId) {
        self.withdraw_candidate(id);
        let (now, done, attempt) = (self.now, self.work_done(id), &mut self.tracker.attempts[id]);
        let (job, (since, done_before)) = (attempt.job, attempt.pace.timed_from);
        if attempt.twin.is_none() {
            let progress = done - done_before;
            let left = if progress > 0.0 { (now - since) * (attempt.work - done) / progress } else { f64::INFINITY };
            let end = *attempt.pace.end.insert((now + left).to_bits());
            self.tracker.jobs[job][attempt.run.phase].race.candidates.insert((end, id));
        }
        if now + (now - since) > self.instant_end {
            self.timers.schedule(Timer::Estimate(id), now + (now - since));
        }
        self.line_up(job);
    }

    fn withdraw_candidate(&mut self, id: AttemptId) {
        let attempt = &mut self.tracker.attempts[id];
        if let Some(end) = attempt.pace.end.take() {
            self.tracker.jobs[attempt.job][attempt.run.phase].race.candidates.remove(&(end, id));
        }
    }

    /// Drops an attempt that is about to be forgotten from the race.
    pub(super) fn stop_speculating(&mut self, id: AttemptId) {
        if self.model.hadoop.speculation.is_some() {
            self.timers.cancel(Timer::Estimate(id));
            self.withdraw_candidate(id);
            let attempt = &self.tracker.attempts[id];
            if let Some(twin) = attempt.twin {
                self.tracker.jobs[attempt.job][attempt.run.phase].race.copies -= 1;
                self.tracker.attempts[twin].twin = None;
            }
        }
    }

    /// The attempt that a copy started now would beat by the most, if the phase may have one.
    pub(super) fn attempt_to_copy(&self, job: &TrackedJob, phase: Phase) -> Option<AttemptId> {
        let (tasks, race) = (&job[phase], &job[phase].race);
        let &(end, id) = race.candidates.last()?;
        let is_held_up = match phase {
            Phase::Map => job.input.has_parked_maps(),
            Phase::Reduce => !job[Phase::Map].are_done(),
        };
        let most = COPIES.max(tasks.count as usize / TASKS_PER_COPY).max(tasks.attempts.len() / ATTEMPTS_PER_COPY);
        let is_allowed = !is_held_up && !tasks.are_waiting() && race.copies < most;
        let has_sample = race.finished as f64 >= (SAMPLE_SHARE * f64::from(tasks.count)).max(1.0);
        let fresh_end = self.instant_end + race.finished_seconds / race.finished as f64;
        (is_allowed && has_sample && f64::from_bits(end) > fresh_end).then_some(id)
    }

    /// Returns false if the only free slots are on the slow attempt's own node.
    pub(super) fn start_copy(&mut self, job: JobId, phase: Phase) -> bool {
        if let Some(slow) = self.attempt_to_copy(&self.tracker.jobs[job], phase) {
            let run = self.tracker.attempts[slow].run;
            let Some(node) = self.nodes.best_but(self.nodes.placement.pool(phase), run.node as usize) else {
                return false;
            };
            self.withdraw_candidate(slow);
            self.log.note_cause(self.now, || Cause::Speculation { run });
            let copy = self.start_attempt(job, phase, run.task, node);
            (self.tracker.attempts[slow].twin, self.tracker.attempts[copy].twin) = (Some(copy), Some(slow));
            self.tracker.jobs[job][phase].race.copies += 1;
            self.meter.attempts.copies += 1;
        }
        self.line_up(job);
        true
    }
}
