//! The stops that an attempt may make in its slot: for a heartbeat, a launch, its block, its maps, and its report.

use super::Engine;
use crate::engine::ids::{AttemptId, StageId};
use crate::engine::jobs::{Attempt, AttemptState};
use crate::engine::observers::{Cause, EventKind};
use crate::engine::profile::{Features as F, Profile};

/// Its multiples, modulo 1, are spread evenly however many nodes there are.
const GOLDEN_RATIO: f64 = 0.618_033_988_749_894_9;

impl Engine {
    /// The node's first heartbeat in this instant or after it. One with nothing to say is no event.
    #[inline(always)]
    fn next_heartbeat(&self, p: impl Profile, node: usize) -> f64 {
        if !p.has(F::PAUSES) {
            return self.clock.now();
        }
        let multiple = node as f64 * GOLDEN_RATIO;
        self.clock.next_tick(
            self.model.hadoop.heartbeat_among(self.fleet.roster().size()),
            multiple - f64::from(multiple as u32),
        )
    }

    /// Begins the launch of an attempt that comes after so many `repeats`.
    #[inline(never)]
    pub(super) fn launch(&mut self, p: impl Profile, id: AttemptId, repeats: u32) {
        let Attempt { task, node, work, done, .. } = self.attempts[id];
        if p.has(F::SPECULATION) {
            self.speculator.note_start(self.clock.now(), id);
        }
        if p.has(F::PAUSES | F::MISHAPS) {
            let (stage, job) = (&self.jobs[task.stage], &self.jobs.job_of(task.stage).origin);
            let draws = self.source.attempt_draws(p, job, (stage.number, stage.slot), task.number, repeats);
            if draws.slowdown != 1.0 {
                self.attempts.slow_down(id, draws.slowdown);
                self.explain(|engine| Cause::Straggler { run: engine.task_run(task, node), factor: draws.slowdown });
            }
            if let Some(share) = draws.failure {
                self.attempts.revise(id, work, (done + share * (work - done)).min(work));
                self.explain(|engine| Cause::Doomed { run: engine.task_run(task, node), share });
            }
            let heartbeat = self.next_heartbeat(p, node);
            if !self.clock.is_due(heartbeat + draws.launch) {
                self.note_if_early(p, id);
                self.attempts.put_off(id, heartbeat);
                return self.attempts.pause(id, heartbeat + draws.launch);
            }
        }
        self.read_input(p, id);
    }

    #[inline(always)]
    pub(super) fn end_pauses(&mut self, p: impl Profile) {
        self.attempts.gather_due(&self.clock);
        while !self.stopping.is_stopped()
            && let Some(id) = self.attempts.next_due()
        {
            self.meter.count_event();
            match self.attempts[id].state {
                AttemptState::Launching => self.read_input(p, id),
                AttemptState::Blocked => _ = self.report(p, id),
                state => {
                    debug_assert_eq!(state, AttemptState::Reporting);
                    self.conclude(p, id);
                }
            }
        }
    }

    #[inline(always)]
    fn read_input(&mut self, p: impl Profile, id: AttemptId) {
        let Attempt { task, node, work, done, .. } = self.attempts[id];
        if let Some(blocks) = self.blocks.as_mut().filter(|_| self.jobs[task.stage].is_maps) {
            let Some(factor) = blocks.read(self.locality.block(blocks, task), node as u32) else {
                self.attempts.pause(id, self.clock.now() + blocks.settings().read_timeout);
                self.attempts.set_state(id, AttemptState::Blocked);
                self.attempts.revise(id, work, done);
                return self.explain(|engine| Cause::BlockedRead { run: engine.task_run(task, node) });
            };
            self.attempts.slow_down(id, factor);
            if factor > 1.0 {
                self.explain(|engine| Cause::RemoteRead { run: engine.task_run(task, node), factor });
            }
        }
        self.proceed(p, id, false);
    }

    /// Sets an attempt to whatever work it can do.
    #[inline(always)]
    fn proceed(&mut self, p: impl Profile, id: AttemptId, has_shuffled: bool) {
        let (state, goal) = if self.note_if_early(p, id) {
            let goal = if has_shuffled { 0.0 } else { self.early_work(id) };
            if self.attempts[id].done >= goal {
                return self.attempts.set_state(id, AttemptState::Waiting);
            }
            (AttemptState::Shuffling, goal)
        } else {
            p.has(F::SPECULATION).then(|| self.speculator.start_timing(self.clock.now(), &self.attempts[id]));
            (AttemptState::Working, self.attempts[id].work)
        };
        self.start_stretch(p, id, state, goal);
    }

    #[inline(never)]
    fn proceed_after_shuffle(&mut self, p: impl Profile, id: AttemptId) {
        self.proceed(p, id, true);
    }

    /// How much of its work a reduce can do before its maps are done.
    pub(super) fn early_work(&self, id: AttemptId) -> f64 {
        let task = self.attempts[id].task;
        let maps = self.jobs.maps_of(task.stage).map_or(1, |maps| self.jobs[maps].tasks);
        self.work_of(task).shuffle * (1.0 - 1.0 / f64::from(maps))
    }

    /// Says whether an attempt is a reduce whose maps are not done, and counts it if so.
    #[inline(always)]
    fn note_if_early(&mut self, p: impl Profile, id: AttemptId) -> bool {
        let reduces = self.attempts[id].task.stage;
        let Some(maps) = self.jobs.maps_of(reduces).filter(|_| self.jobs[reduces].inputs_left > 0) else {
            return false;
        };
        self.attempts.set_early(id, true);
        self.slow_start.review(p, view!(self), maps, reduces);
        true
    }

    /// The maps of these reduces are done.
    #[inline(never)]
    pub(super) fn release_early_reduces(&mut self, p: impl Profile, reduces: StageId) {
        if self.attempts.of(reduces).early == 0 {
            return;
        }
        let mut early = Vec::with_capacity(self.attempts.of(reduces).early as usize);
        early.extend(self.attempts.in_stage(reduces).filter(|attempt| attempt.is_early).map(|attempt| attempt.id));
        for id in early {
            self.attempts.set_early(id, false);
            p.has(F::SPECULATION).then(|| self.speculator.note_release(self.clock.now(), id));
            if self.attempts[id].state == AttemptState::Waiting {
                self.proceed_after_shuffle(p, id);
            }
        }
    }

    /// An attempt's stretch has come to its end. Returns true if that settled the whole instant.
    #[inline(always)]
    pub(super) fn leave_cores(&mut self, p: impl Profile, id: AttemptId) -> bool {
        let Attempt { task, node, state, done, fails_at, .. } = self.attempts[id];
        self.attempts.end_stretch(id, done);
        self.note_task(p, task, node, |run| EventKind::TaskIdle { run });
        if state == AttemptState::Shuffling && done < fails_at {
            self.meter.count_event();
            self.proceed_after_shuffle(p, id);
            return false;
        }
        self.report(p, id)
    }

    #[inline(always)]
    fn report(&mut self, p: impl Profile, id: AttemptId) -> bool {
        let heartbeat = self.next_heartbeat(p, self.attempts[id].node);
        self.attempts.set_state(id, AttemptState::Reporting);
        if self.clock.is_due(heartbeat) {
            return self.conclude(p, id);
        }
        self.attempts.pause(id, heartbeat);
        false
    }

    /// The master hears that an attempt is over.
    #[inline(never)]
    fn conclude(&mut self, p: impl Profile, id: AttemptId) -> bool {
        let Attempt { task, node, fails_at, .. } = self.attempts[id];
        if fails_at.is_finite() {
            self.fail_attempt(id);
            return false;
        }
        p.has(F::SPECULATION).then(|| self.speculator.note_finish(self.clock.now(), &self.attempts[id]));
        self.attempts.set_early(id, false);
        self.finish_task(p, task, node, id.0, false)
    }

    #[cold]
    fn fail_attempt(&mut self, id: AttemptId) {
        let (Attempt { task, twin, .. }, job) = (self.attempts[id], self.jobs[self.attempts[id].task.stage].job);
        self.break_off(id, |run, _| EventKind::TaskFailed { run });
        self.forget(self.features, task.stage, id.0);
        self.meter.count_attempt(|attempts| &mut attempts.failed);
        self.meter.count_event();
        let past = self.history.entry(job, task);
        past.failures = past.failures.saturating_add(1);
        if self.model.hadoop.max_attempts.is_some_and(|most| past.failures >= most) {
            return self.fail_job(job);
        }
        self.retry(task, twin.is_some());
    }
}
