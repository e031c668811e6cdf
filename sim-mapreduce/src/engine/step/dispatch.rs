//! Carries out the scheduler's decisions: gives free slots to the jobs that wait, and takes slots from others.

use super::Engine;
use crate::engine::ids::{AttemptId, JobId, Pool, StageId, Task};
use crate::engine::jobs::Attempt;
use crate::engine::observers::Cause;
use crate::engine::profile::{Features as F, Profile};
use crate::engine::scheduler::Want;
use crate::model::limits;

const NO_NODE: usize = i32::MAX as usize;

impl Engine {
    /// Gives a job with so many tasks the key that comes with its stages.
    #[inline(never)]
    pub(super) fn fix_key(&mut self, id: JobId, tasks: u64) {
        let (discipline, origin, mut work) = (self.queues.discipline(), self.jobs[id].origin, 0.0);
        if discipline.foresees_work() {
            // Each task draws the same again when it starts. Here, a large job takes as long as that many events.
            for stage in self.jobs[id].stages().map(|stage| &self.jobs[stage]) {
                let tasks = 0..stage.tasks.min(limits::TASKS);
                work = tasks.fold(work, |sum, task| {
                    sum + self.source.work(self.features, &origin, stage.stage_plan, task).total
                });
            }
            self.stopping.spend(tasks);
        }
        self.queues.set_key(&self.jobs, id, discipline.fixed_key(|| self.source.priority(&origin), work));
        if self.features.has(F::WORK_KEYS) {
            self.work_left.open(&self.jobs, id, work);
        }
        self.explain(|engine| match discipline.foresees_work() {
            true => Cause::TotalWork { job: origin.number, work },
            false => Cause::Priority { job: origin.number, priority: engine.source.priority(&origin) },
        });
    }

    /// Starts tasks while one fits a free slot.
    #[inline(always)]
    pub(super) fn fill_slots(&mut self, p: impl Profile) {
        if self.lacks_master(p) {
            if let Some(stage) = self.queues.take_newcomer(p, &self.jobs) {
                self.queues.join(p, &self.jobs, stage);
            }
        } else if let Some(stage) = self.queues.take_newcomer(p, &self.jobs) {
            let pool = self.jobs.pool(p, stage);
            while let Some(node) = self.placement.choose(p, pool) {
                self.take_slot(p, node, pool);
                if !self.start_next(p, stage, node) {
                    return;
                }
            }
            self.queues.join(p, &self.jobs, stage);
        } else if self.queues.next_pool(p, self.placement.has_free_slot(p)).is_some()
            || p.has(F::PREEMPTION)
            || (p.has(F::PHASES)
                && (self.speculator.has_set_aside() || self.slow_start.has_starved() || self.locality.has_delayed()))
        {
            self.serve_queues(p);
        }
    }

    #[inline(never)]
    fn serve_queues(&mut self, p: impl Profile) {
        loop {
            if p.has(F::BLOCKS) {
                self.locality.make_offers().into_iter().for_each(|stage| self.review(stage));
            }
            while let Some(pool) = self.next_pool(p) {
                let first = self.queues.first_stage(p, pool);
                if p.has(F::SPECULATION) && self.queues.want(first) == Want::Copy {
                    self.start_copy(first, pool);
                    continue;
                }
                let ramps_up = p.has(F::PHASES) && !p.has(F::SPLIT_SLOTS);
                let reduces = ramps_up.then(|| self.slow_start.reduces_to_ramp_up(view!(self), &self.queues, first));
                let stage = reduces.flatten().unwrap_or(first);
                let are_more = if p.has(F::BLOCKS) && self.jobs[stage].is_maps {
                    self.start_map(p.phases(), stage)
                } else {
                    self.start_while_first(p, stage, pool)
                };
                // While tasks are left to take, a start changes nobody's wants. It may end a starvation.
                if p.has(F::PHASES) && (!are_more || self.slow_start.has_starved()) {
                    self.review(first);
                } else if !are_more {
                    self.queues.dismiss(p, &self.jobs, stage, pool);
                }
            }
            if !(p.has(F::PHASES) && self.slow_start.has_starved() && self.preempt_early_reduces()
                || p.has(F::PREEMPTION) && self.preempt_for_better_job())
            {
                return self.work_left.rest();
            }
        }
    }

    /// Starts a task of the first stage in a pool, and more while it is sure to be served next. Says whether any wait.
    #[inline(always)]
    fn start_while_first(&mut self, p: impl Profile, stage: StageId, pool: Pool) -> bool {
        let mut node = self.placement.choose(p, pool).expect("a slot is free");
        let stays_first = !p.has(F::PHASES | F::TASK_KEYS | F::WORK_KEYS | F::SHARES);
        loop {
            self.take_slot(p, node, pool);
            if !self.start_next(p, stage, node) {
                return false;
            }
            match stays_first.then(|| self.placement.choose(p, pool)).flatten() {
                Some(next) => node = next,
                None => return true,
            }
        }
    }

    #[inline(always)]
    fn next_pool(&mut self, p: impl Profile) -> Option<Pool> {
        while p.has(F::SPECULATION)
            && self.speculator.has_set_aside()
            && let Some(stage) = self.speculator.take_back(&self.placement)
        {
            self.review(stage);
        }
        let has_free_slot = self.placement.has_free_slot(p);
        if p.has(F::SHARES) && p.has(F::SPECULATION) {
            self.drop_idle_wishes(has_free_slot);
        }
        if p.has(F::WORK_KEYS) {
            self.work_left.settle(view!(self), &mut self.queues, &mut self.holders, has_free_slot == [true; 2]);
        }
        self.queues.next_pool(p, has_free_slot)
    }

    /// A wish for a copy that cannot be made must not stand for its pool: under shares, a better job may wait behind it.
    #[cold]
    fn drop_idle_wishes(&mut self, has_free_slot: [bool; 2]) {
        for pool in Pool::ALL.into_iter().filter(|&pool| has_free_slot[pool as usize]) {
            while let Some(first) = self.queues.has_waiting(pool).then(|| self.queues.first_stage(self.features, pool))
                && self.queues.want(first) == Want::Copy
                && self.attempt_to_copy(first, pool).is_none()
            {}
        }
    }

    /// Gives a slot that is already taken on `node` to the first in a queue.
    #[inline(always)]
    pub(super) fn serve_queue(&mut self, p: impl Profile, pool: Pool, node: usize) {
        let stage = self.queues.first_stage(p, pool);
        if !self.start_next(p, stage, node) {
            if p.has(F::PHASES) { self.review(stage) } else { self.queues.dismiss(p, &self.jobs, stage, pool) }
        }
    }

    /// Starts a map, beside its block if it can, or has its stage pass up the free slots. Says whether maps are left
    /// that were never tried.
    fn start_map(&mut self, p: impl Profile, id: StageId) -> bool {
        if let Some((map, node)) = self.place_map(id) {
            self.take_slot(p, node, Pool::Main);
            self.start_taken(p, map, node, false);
        }
        self.jobs[id].has_untaken()
    }

    fn place_map(&mut self, id: StageId) -> Option<(Task, usize)> {
        let mut local = self.locality.offer_for(id);
        while local.is_none() && self.jobs[id].has_untaken() {
            let map = self.take_task(id);
            local = self.locality.try_map(&self.workers, self.blocks.as_ref()?, map).map(|node| (map, node));
        }
        if let Some((map, _)) = local {
            self.locality.accept(&mut self.clock, map);
            return local;
        }
        let (map, near) = self.locality.settle_for_less(&mut self.clock, &self.workers, self.blocks.as_ref()?, id)?;
        Some((map, near.or_else(|| self.placement.choose(self.features, Pool::Main))?))
    }

    /// Brings the queues up to date after any change to a stage, where stages take turns.
    #[inline(never)]
    pub(super) fn review(&mut self, id: StageId) {
        self.review_in_line(self.features, id);
    }

    /// The same without a call, for the end of every task.
    #[inline(always)]
    pub(super) fn review_in_line(&mut self, p: impl Profile, id: StageId) {
        self.review_want(p, id);
        if let Some(reduces) = self.jobs.reduces_of(id).filter(|_| p.has(F::PHASES)) {
            self.review_want(p, reduces);
            self.slow_start.review(p, view!(self), id, reduces);
        }
    }

    /// [`Self::review`] of a stage that has its input back.
    #[cold]
    pub(super) fn review_after_loss(&mut self, id: StageId) {
        self.work_left.rouse();
        self.review(id);
    }

    #[inline(always)]
    fn review_want(&mut self, p: impl Profile, id: StageId) {
        let stage = &self.jobs[id];
        if p.has(F::WORK_KEYS) {
            self.work_left.list(stage.job);
        }
        let want = match stage.waiting {
            0 if p.has(F::SPECULATION) && stage.has_input() => self.speculator.want(&self.clock, view!(self), id),
            0 => Want::Nothing,
            _ if !stage.has_input() && p.has(F::PHASES) => self.slow_start.want(p, &self.jobs, id),
            _ if !stage.has_input() => Want::Nothing,
            _ if stage.has_untaken() || !self.locality.is_delayed(id) => Want::Slot,
            _ => Want::Later,
        };
        self.queues.set_want(p, &self.jobs, id, want);
    }

    /// Extrapolates the progress of the attempt whose estimate is due first.
    #[inline(always)]
    pub(super) fn estimate_end(&mut self, p: impl Profile) {
        let stage = self.speculator.estimate(&self.clock, view!(self));
        self.meter.count_event();
        if self.jobs[stage].waiting == 0 {
            self.review_want(p, stage);
        }
    }

    /// A stage's slowest attempt, if a copy of it can start. Otherwise the stage steps out of the queue.
    fn attempt_to_copy(&mut self, stage: StageId, pool: Pool) -> Option<Attempt> {
        let Some(id) = self.speculator.slowest(&self.clock, view!(self), stage) else {
            self.review(stage);
            return None;
        };
        let slow = self.attempts[id];
        if !self.placement.has_slot_apart_from(pool, slow.node) {
            self.speculator.set_aside(stage, pool, slow.node);
            self.queues.set_want(self.features, &self.jobs, stage, Want::Nothing);
            return None;
        }
        Some(slow)
    }

    fn start_copy(&mut self, stage: StageId, pool: Pool) {
        let Some(slow) = self.attempt_to_copy(stage, pool) else { return };
        let node = self.speculator.place_copy(&mut self.clock, &self.placement, &slow, pool);
        self.explain(|engine| Cause::Speculation { run: engine.task_run(slow.task, slow.node) });
        self.take_slot(self.features, node, pool);
        let copy = self.start_taken(self.features, slow.task, node, true);
        self.attempts.pair(slow.id, AttemptId(copy));
        self.meter.count_attempt(|attempts| &mut attempts.copies);
        self.review(stage);
    }

    /// If no slot is free, has one starved job kill its youngest early reduces. Says whether there was such a job.
    fn preempt_early_reduces(&mut self) -> bool {
        let is_full = !self.placement.has_free_slot(self.features)[Pool::Main as usize];
        let Some((maps, victims)) = is_full.then(|| self.slow_start.victims(view!(self))).flatten() else {
            return false;
        };
        for id in victims {
            let Attempt { task, twin, .. } = self.attempts[id];
            self.kill(id);
            self.retry(task, twin.is_some());
        }
        self.review(maps);
        true
    }

    /// Suspends one task to free a slot for the first in some queue. Says whether the queues changed.
    #[inline(never)]
    fn preempt_for_better_job(&mut self) -> bool {
        let p = self.features;
        if p.has(F::WORK_KEYS) && !self.work_left.is_roused() {
            return false;
        }
        // A copy takes nobody's slot, and must not hide the tasks behind it that may.
        for pool in Pool::ALL {
            let first = self.queues.has_waiting(pool).then(|| self.queues.first_stage(p, pool));
            if let Some(first) = first.filter(|&first| self.queues.want(first) == Want::Copy) {
                self.speculator.set_aside(first, pool, NO_NODE);
                self.queues.set_want(p, &self.jobs, first, Want::Nothing);
                return true;
            }
        }
        let victim = |pool| self.holders.victim(p, view!(self), &mut self.queues, &mut self.work_left, pool);
        let Some(id) = Pool::ALL.into_iter().find_map(victim) else { return false };
        let Attempt { task, node, twin, .. } = self.attempts[id];
        self.explain(|engine| Cause::Preempted { run: engine.task_run(task, node) });
        self.kill(id);
        if twin.is_none() {
            self.suspend(task, self.attempts[id].left(self.attempts[id].done));
        }
        self.review(task.stage);
        true
    }
}
