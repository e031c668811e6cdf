//! The life of an attempt, from taking a slot to giving it back. `phases.rs` has the stops that it may make on the way.

use super::Engine;
use crate::engine::fleet::Load;
use crate::engine::ids::{AttemptId, Pool, StageId, Task, Work};
use crate::engine::jobs::{Attempt, AttemptState, Past};
use crate::engine::observers::{Detail, EventKind, TaskRun};
use crate::engine::profile::{Features as F, Profile};
use crate::model::PatientUntil;

/// An attempt that is about to start in a slot that was taken for it.
#[derive(Clone, Copy)]
struct Start {
    task: Task,
    node: usize,
    /// The task's work, and how much of it earlier attempts have done for good.
    work: f64,
    done: f64,
    /// The attempts at this task before it.
    repeats: u32,
    is_copy: bool,
}

impl Engine {
    #[inline(always)]
    pub(super) fn take_slot(&mut self, p: impl Profile, node: usize, pool: Pool) {
        self.change_slots(p, node, pool, 1);
    }

    #[inline(always)]
    pub(super) fn free_slot(&mut self, p: impl Profile, node: usize, pool: Pool) {
        if !self.change_slots(p, node, pool, -1).takes_tasks {
            self.check_drain(node);
        }
    }

    #[inline(always)]
    fn change_slots(&mut self, p: impl Profile, node: usize, pool: Pool, change: i32) -> Load {
        let [before, after] = self.workers.change_slots(p, self.clock.now(), (node, pool), change);
        self.placement.relist(p, node, [before, after], change);
        if p.has(F::BLOCKS) {
            self.locality.follow_node(&self.workers, node);
        }
        if p.has(F::IDLE_TIMES) && before.tasks().min(after.tasks()) == 0 {
            self.idle_times.follow(self.clock.now(), node, after.takes_tasks, change < 0);
        }
        after
    }

    /// Starts a stage's lowest-numbered waiting task in a slot that was taken for it. Says whether more are waiting.
    #[inline(always)]
    pub(super) fn start_next(&mut self, p: impl Profile, id: StageId, node: usize) -> bool {
        if self.jobs[id].again > 0 {
            let task = self.take_task(id);
            self.start_taken(p.phases(), task, node, false);
            return p.has(F::MANY_TASKS) && self.jobs[id].waiting > 0;
        }
        let are_more = p.has(F::MANY_TASKS) && self.jobs[id].waiting > 1;
        let (task, work) = self.jobs.take_fresh(p, id);
        self.start_attempt(p, Start { task, node, work, done: 0.0, repeats: 0, is_copy: false });
        if are_more {
            let (work, job, stage_plan, task) = self.jobs.next_draw(id);
            *work = self.source.work(p, job, stage_plan, task).total;
        }
        are_more
    }

    /// Takes the lowest-numbered waiting task that was not taken yet. One that has run is lower than any that has not.
    #[cold]
    pub(super) fn take_task(&mut self, id: StageId) -> Task {
        if self.jobs[id].again == 0 {
            return self.jobs.take_fresh(self.features, id).0;
        }
        self.jobs.take_again(id);
        self.history.take_again(id)
    }

    /// Starts a task that was taken, or a copy of a running one, whatever its past. Returns its label.
    #[inline(never)]
    pub(super) fn start_taken(&mut self, p: impl Profile, task: Task, node: usize, is_copy: bool) -> u64 {
        let mut start = Start { task, node, work: self.work_of(task).total, done: 0.0, repeats: 0, is_copy };
        if is_copy || self.past_of(task).is_some() {
            let past = self.history.entry(self.jobs[task.stage].job, task);
            past.repeats = past.repeats.wrapping_add(1).max(1);
            (start.repeats, start.done) = (past.repeats, past.left.map_or(0.0, |left| (start.work - left).max(0.0)));
        }
        self.start_attempt(p, start)
    }

    #[inline(always)]
    pub(super) fn past_of(&self, task: Task) -> Option<&Past> {
        self.history.of(self.jobs[task.stage].job, task)
    }

    /// The work of a task, whatever its past.
    pub(super) fn work_of(&self, task: Task) -> Work {
        let (job, stage_plan) = (&self.jobs.job_of(task.stage).origin, self.jobs[task.stage].stage_plan);
        let kept = self.past_of(task).and_then(|past| past.work);
        kept.unwrap_or_else(|| self.source.work(self.features, job, stage_plan, task.number))
    }

    /// Returns the attempt's label: its `AttemptId` if it has a record, and otherwise its task.
    #[inline(always)]
    fn start_attempt(&mut self, p: impl Profile, start: Start) -> u64 {
        let (now, Start { task, node, mut work, done, repeats, is_copy }) = (self.clock.now(), start);
        let (stage, job) = (task.stage, self.jobs[task.stage].job);
        if p.has(F::FIRST_WAVE) && self.attempts.of(stage).attempts == self.attempts.of(stage).most_attempts {
            work += self.jobs.stage_plan(stage).first_wave * self.jobs[job].origin.factor;
        }
        if p.has(F::COLD_START) {
            work += self.cold_starts.take(node);
        }
        let slowdown = self.workers.slowdown(p, node);
        if p.has(F::PATIENCE) && self.jobs[job].start > now {
            self.satisfy(job, PatientUntil::Start);
        }
        if p.has(F::LOG) {
            self.note_start(task, node, work - done, slowdown);
        }
        if let Some(controls) = self.controls.as_mut().filter(|_| p.has(F::CONTROLS) && repeats == 0) {
            let factor = if p.has(F::SIZES) { self.jobs[job].origin.factor } else { 1.0 };
            controls.note_start(
                now,
                self.jobs[stage].slot,
                work,
                controls.expected_work(self.jobs[stage].stage_plan, factor),
            );
        }
        self.jobs.count_start(p, now, stage, if repeats == 0 { work } else { 0.0 }, is_copy);
        self.queues.rerank(p, F::TASK_KEYS, &self.jobs, job);
        self.queues.count_running(p, &self.jobs, stage, 1);
        if !p.has(F::RECORDS) {
            self.workers.start(p, now, node, task.label(), (work - done) * slowdown);
            return task.label();
        }
        let id = self.attempts.insert(p, Attempt::new(now, task, node, [work, work - start.work, done], slowdown));
        if p.has(F::PHASES) {
            self.launch(p.phases(), id, repeats)
        } else {
            self.start_stretch(p, id, AttemptState::Working, work)
        }
        if p.has(F::PREEMPTION) {
            self.holders.note_start(&self.queues, &self.jobs, job, self.jobs.pool(p, stage));
        }
        if p.has(F::WORK_KEYS) {
            let waiting = if is_copy { 0.0 } else { start.work - done };
            self.work_left.note_start(&self.jobs, job, waiting, 1.0 / self.attempts[id].slowdown);
        }
        id.0
    }

    #[cold]
    fn note_start(&mut self, task: Task, node: usize, work: f64, slowdown: f64) {
        let (p, job) = (self.features, *self.jobs.job_of(task.stage));
        if job.start > self.clock.now() {
            self.note(p, Detail::Jobs, |_| EventKind::Started { job: job.origin.number });
        }
        self.note_task(p, task, node, |run| EventKind::TaskStarted { run, work });
        if slowdown != 1.0 && !p.has(F::PHASES) {
            self.note_task(p, task, node, |run| EventKind::TaskBusy { run, work: work * slowdown });
        }
    }

    /// Has an attempt with a record shuffle or work, until it has done so much or fails.
    #[inline(always)]
    pub(super) fn start_stretch(&mut self, p: impl Profile, id: AttemptId, state: AttemptState, goal: f64) {
        let (node, work, mark) = self.attempts.start_stretch(id, state, goal);
        *mark = self.workers.start(p, self.clock.now(), node, id.0, work);
        if p.has(F::PHASES) && p.has(F::LOG) {
            self.note_task(p, self.attempts[id].task, self.attempts[id].node, |run| EventKind::TaskBusy { run, work });
        }
    }

    /// Takes an attempt with a record off the cores, if it is on them.
    pub(super) fn stop_stretch(&mut self, id: AttemptId) {
        let attempt = &self.attempts[id];
        if let Some(mark) = attempt.mark {
            let (node, done) = (attempt.node, view!(self).work_done(attempt));
            self.attempts.end_stretch(id, done);
            self.workers.stop(self.features, self.clock.now(), node, id.0, mark);
        }
    }

    /// Ends the work that is due first. Returns true if that settled the whole instant, which it can only if nothing
    /// but finishes is due: if it `may_be_alone`.
    #[inline(always)]
    pub(super) fn end_stretch(&mut self, p: impl Profile, may_be_alone: bool) -> bool {
        let (node, label) = self.workers.finish(p, self.clock.now());
        if p.has(F::PHASES) {
            self.workers.reschedule(p, node);
            return self.leave_cores(p.phases(), AttemptId(label));
        }
        let task = if p.has(F::RECORDS) { self.attempts[AttemptId(label)].task } else { Task::from_label(label) };
        self.finish_task(p, task, node, label, may_be_alone)
    }

    /// The master hears that an attempt has done its task.
    ///
    /// Under a backlog, its slot is usually handed straight on, which settles the instant and returns true. If nothing
    /// else is due and tasks wait for this kind of slot, then no other such slot is free, and the next task must start
    /// in this one. That leaves the placement as it is.
    #[inline(always)]
    pub(super) fn finish_task(
        &mut self,
        p: impl Profile,
        task: Task,
        node: usize,
        label: u64,
        may_be_alone: bool,
    ) -> bool {
        let (stage, pool) = (task.stage, self.jobs.pool(p, task.stage));
        self.note_task(p, task, node, |run| EventKind::TaskFinished { run });
        self.forget(p, stage, label);
        if let Some(twin) = p.has(F::SPECULATION).then(|| self.attempts[AttemptId(label)].twin).flatten() {
            self.kill(twin);
        }
        if p.has(F::OUTPUTS) {
            self.outputs.keep(task, node);
        }
        if p.has(F::IDLE_TIMES) && !self.jobs.feeds(stage).is_empty() {
            self.idle_times.note_output(self.jobs[stage].job, node);
        }
        if p.has(F::IDLE_TIMES) && self.jobs.stage_plan(stage).caches {
            self.idle_times.note_cache(node);
        }
        // A map that runs again is no progress, and must not look like any to the watchdog.
        if p.has(F::OUTPUTS) && self.past_of(task).is_some_and(|past| past.has_finished) {
            self.meter.count_attempt(|attempts| &mut attempts.reruns);
            self.meter.count_event();
        } else {
            self.meter.count_finish(self.jobs[stage].slot);
            p.has(F::RECORDS).then(|| self.attempts.count_finished(stage));
        }
        let ends_stage = self.jobs.count_finish(p, stage);
        if p.has(F::PHASES) {
            self.review_in_line(p, stage);
        }
        // The end of a stage can ready tasks for the other pool, which may go first, or free more slots by killing.
        let mut keeps_slot = !p.has(F::PREEMPTION | F::MASTER | F::SHARES)
            && self.queues.has_waiting(pool)
            && self.workers.load(node).takes_tasks & !(ends_stage && p.has(F::SPLIT_SLOTS | F::RECORDS))
            && match p.has(F::PHASES) {
                true => self.is_only_slot_to_fill(p),
                false => may_be_alone && self.workers.finished_alone(p, node, self.clock.instant_end()),
            };
        if !keeps_slot {
            self.give_back(p, node, pool);
        }
        if ends_stage {
            self.end_stage(p, stage);
            let has_stirred =
                p.has(F::CLIENTS | F::DELAYS | F::CHAINS | F::IDLE_TIMES) && self.is_more_than_a_finish_due(p);
            if keeps_slot && (self.stopping.is_stopped() || has_stirred) {
                self.give_back_after_all(node, pool);
                keeps_slot = false;
            }
        }
        if keeps_slot {
            self.serve_queue(p, pool, node);
        }
        keeps_slot
    }

    /// Where attempts have phases, whether nothing else can happen in this instant before a slot just done with is
    /// filled, and any task may fill it. On shared slots, reduces may take the turn of their maps.
    #[inline(always)]
    fn is_only_slot_to_fill(&self, p: impl Profile) -> bool {
        p.has(F::SPLIT_SLOTS)
            && !p.has(F::PAUSES | F::SPECULATION | F::BLOCKS)
            && self.queues.next_pool(p, self.placement.has_free_slot(p)).is_none()
            && !self.clock.is_due(self.workers.next_finish())
            && !self.is_more_than_a_finish_due(p)
    }

    /// Frees the slot of an attempt whose work has ended.
    #[inline(always)]
    fn give_back(&mut self, p: impl Profile, node: usize, pool: Pool) {
        if !p.has(F::PHASES) {
            self.workers.reschedule(p, node);
        }
        self.free_slot(p, node, pool);
    }

    #[cold]
    fn give_back_after_all(&mut self, node: usize, pool: Pool) {
        self.give_back(self.features, node, pool);
    }

    /// Takes an attempt at a task of `stage` off the master's books.
    #[inline(always)]
    pub(super) fn forget(&mut self, p: impl Profile, stage: StageId, label: u64) {
        if !p.has(F::RUNNING) {
            return;
        }
        let (id, job) = (AttemptId(label), self.jobs[stage].job);
        if p.has(F::SPECULATION) {
            self.speculator.forget(&self.attempts[id]);
        }
        if p.has(F::PREEMPTION) {
            self.holders.note_stop(job, self.jobs.pool(p, stage));
        }
        if p.has(F::WORK_KEYS) {
            self.work_left.rouse();
            self.attempts[id].twin.inspect(|_| self.work_left.note_jump(job));
        }
        if p.has(F::RECORDS) {
            self.attempts.remove(p, id);
        }
        self.jobs.count_stop(job);
        self.queues.count_running(p, &self.jobs, stage, -1);
        self.queues.rerank(p, F::TASK_KEYS, &self.jobs, job);
    }

    /// Stops an attempt with a record in the middle of whatever it does, and takes it off its node.
    pub(super) fn break_off(&mut self, id: AttemptId, event: impl FnOnce(TaskRun, f64) -> EventKind) {
        let p = self.features;
        self.stop_stretch(id);
        if p.has(F::PHASES) {
            self.attempts.pause(id, f64::INFINITY);
            self.attempts.set_early(id, false);
        }
        let Attempt { task, node, work, done, .. } = self.attempts[id];
        self.free_slot(p, node, self.jobs.pool(p, task.stage));
        self.note_task(p, task, node, |run| event(run, work - done));
    }

    pub(super) fn kill(&mut self, id: AttemptId) {
        if self.attempts[id].state != AttemptState::Lost {
            self.meter.count_attempt(|attempts| &mut attempts.killed);
            self.break_off(id, |run, _| EventKind::TaskKilled { run });
        }
        self.forget(self.features, self.attempts[id].task.stage, id.0);
    }
}
