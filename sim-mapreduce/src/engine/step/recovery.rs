//! What a node takes with it, and how the tasks that this undoes come to run again.

use super::Engine;
use crate::engine::ids::{StageId, Task};
use crate::engine::jobs::{AttemptState, Past};
use crate::engine::observers::EventKind;
use crate::engine::profile::{Features as F, Profile};
use crate::model::Recovery;

impl Engine {
    /// Takes the tasks off a node that has stopped running. Those with a record stay on the master's books until
    /// [`Self::give_up_node`]. Where the master can be slow to learn, all have one.
    pub(super) fn interrupt_tasks(&mut self, node: usize) {
        let (p, now) = (self.features, self.clock.now());
        if self.workers.load(node).tasks() == 0 {
            return;
        }
        if p.has(F::RECORDS) && !p.has(F::PHASES) {
            self.attempts.list_on_node(node, self.workers.labels(now, node));
        }
        for id in Vec::from_iter(self.attempts.on_node(node).map(|attempt| attempt.id)) {
            self.break_off(id, |run, left| EventKind::TaskInterrupted { run, left });
            if p.has(F::SPECULATION) && self.attempts[id].state != AttemptState::Working {
                self.speculator.start_timing(now, &self.attempts[id]);
            }
            self.attempts.set_state(id, AttemptState::Lost);
        }
        if !p.has(F::RECORDS) {
            for (label, left) in self.workers.lift(p, now, node) {
                let task = Task::from_label(label);
                self.note_task(p, task, node, |run| EventKind::TaskInterrupted { run, left });
                self.recover(task, label, Some(left));
            }
            self.workers.clear(now, node);
        }
    }

    /// Destroys the output on a node. Later stages miss it at once, though it does not run again until the master knows.
    pub(super) fn lose_outputs(&mut self, node: usize) {
        for task in self.outputs.lose(node) {
            self.note_task(self.features, task, node, |run| EventKind::OutputLost { run });
            self.settle_work(task).has_finished = true;
            if self.jobs.count_loss(task.stage) {
                self.reopen_stage(task.stage);
            }
            self.review(task.stage);
        }
    }

    /// A stage that was done has lost output, so those that wait for it wait again.
    fn reopen_stage(&mut self, id: StageId) {
        let job = self.jobs[id].job;
        for edge in self.jobs.feeds(id) {
            let next = self.jobs.follow(job, edge);
            if self.jobs.withdraw_input(next) {
                self.queues.rerank(self.features, F::STAGE_KEYS, &self.jobs, job);
                self.review(next);
            }
        }
    }

    /// A stage has ended, and needs no more of the output that it read.
    #[inline(never)]
    pub(super) fn release_inputs(&mut self, id: StageId) {
        let job = self.jobs[id].job;
        self.jobs.waive_inputs(id);
        self.queues.rerank(self.features, F::STAGE_KEYS, &self.jobs, job);
        for edge in self.jobs.stage_plan(id).inputs.clone() {
            self.outputs.note_read(self.jobs.follow(job, edge)).into_iter().for_each(|node| self.check_drain(node));
        }
    }

    /// The master learns what a node lost, if anything, and has it run again.
    pub(super) fn give_up_node(&mut self, node: usize) {
        while let Some(lost) = { self.attempts.on_node(node).next().copied() } {
            debug_assert_eq!(lost.state, AttemptState::Lost);
            self.recover(lost.task, lost.id.0, lost.twin.is_none().then(|| lost.left(lost.done)));
        }
        if self.features.has(F::OUTPUTS) {
            self.outputs.take_lost(node).into_iter().for_each(|task| self.retry(task, false));
        }
    }

    /// Forgets an attempt that lost its node. Unless its twin goes on, its task waits again as `failures.recovery` says,
    /// having had so much `left` to do.
    fn recover(&mut self, task: Task, label: u64, left: Option<f64>) {
        self.forget(self.features, task.stage, label);
        match (left, self.model.failures.recovery) {
            (None, _) => {}
            (Some(_), Recovery::Restart) => self.repeat(task),
            (Some(left), Recovery::Resume) => self.suspend(task, left),
            (Some(_), Recovery::Redraw) => {
                let stage = &self.jobs[task.stage];
                let (job, past) = (&self.jobs[stage.job].origin, self.history.entry(stage.job, task));
                past.redraws = past.redraws.wrapping_add(1);
                past.work =
                    Some(self.source.redrawn_work(self.features, job, stage.stage_plan, task.number, past.redraws));
                past.is_settled = false;
                self.wait_again(task, None);
            }
        }
        self.features.has(F::TURNS).then(|| self.review(task.stage));
    }

    /// Has the task of an attempt that came to nothing start over, unless its other attempt goes on.
    pub(super) fn retry(&mut self, task: Task, has_twin: bool) {
        if !has_twin {
            self.repeat(task);
        }
        self.review(task.stage);
    }

    /// Has a task wait to do what it has `left`.
    pub(super) fn suspend(&mut self, task: Task, left: f64) {
        self.remember_work(task);
        self.wait_again(task, Some(left));
    }

    /// Has a task wait to do the same work again.
    fn repeat(&mut self, task: Task) {
        self.settle_work(task);
        self.wait_again(task, None);
    }

    /// Where stages take turns, a review follows.
    fn wait_again(&mut self, task: Task, left: Option<f64>) {
        let (p, job) = (self.features, self.jobs[task.stage].job);
        self.history.put_back(job, task, left);
        self.jobs.put_back(p, task.stage);
        if p.has(F::WORK_KEYS) {
            self.work_left.note_wait(job, left.unwrap_or_else(|| self.work_of(task).total));
            left.is_none().then(|| self.work_left.note_jump(job));
        }
        if !p.has(F::TURNS) && self.jobs[task.stage].waiting == 1 {
            self.queues.join(p, &self.jobs, task.stage);
        }
    }

    /// Keeps a task's work where a change of the job's seed does not reach it.
    pub(super) fn remember_work(&mut self, task: Task) -> &mut Past {
        let work = self.work_of(task);
        let past = self.history.entry(self.jobs[task.stage].job, task);
        past.work = Some(work);
        past
    }

    /// Makes a task's work part of the past.
    pub(super) fn settle_work(&mut self, task: Task) -> &mut Past {
        let past = self.remember_work(task);
        past.is_settled = true;
        past
    }
}
