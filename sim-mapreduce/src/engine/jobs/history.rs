//! The past of the tasks that have one. Most run once, and have none.

use std::collections::BTreeSet;

use rustc_hash::FxHashMap;

use crate::engine::ids::{JobId, StageId, Task, Work};

#[derive(Clone, Copy, Default)]
pub(crate) struct Past {
    /// Its work, where the job's seed may no longer tell.
    pub(crate) work: Option<Work>,
    /// Whether that work has shown, so that a fork may not draw it again.
    pub(crate) is_settled: bool,
    /// What its next attempt has to do, if not all.
    pub(crate) left: Option<f64>,
    /// Its attempts after the first, and its failed ones.
    pub(crate) repeats: u32,
    pub(crate) failures: u32,
    /// How often its work was drawn afresh after the loss of its node.
    pub(crate) redraws: u32,
    pub(crate) has_finished: bool,
}

#[derive(Clone, Default)]
pub(crate) struct History {
    /// Each with the task of the same job that got a past before it.
    pasts: FxHashMap<Task, (Past, Option<Task>)>,
    /// For each job, the task that got one last.
    latest: Vec<Option<Task>>,
    /// The tasks that wait for a slot again.
    again: BTreeSet<Task>,
}

impl History {
    #[inline(always)]
    pub(crate) fn is_empty(&self) -> bool {
        self.pasts.is_empty()
    }

    /// The past of a task of `job`.
    #[inline(always)]
    pub(crate) fn of(&self, job: JobId, task: Task) -> Option<&Past> {
        self.latest.get(job.0 as usize)?.and_then(|_| self.look_up(task))
    }

    #[inline(never)]
    fn look_up(&self, task: Task) -> Option<&Past> {
        self.pasts.get(&task).map(|(past, _)| past)
    }

    /// The past of a task of `job`, to be added to.
    pub(crate) fn entry(&mut self, job: JobId, task: Task) -> &mut Past {
        self.latest.resize(self.latest.len().max(job.0 as usize + 1), None);
        &mut self.pasts.entry(task).or_insert_with(|| (Past::default(), self.latest[job.0 as usize].replace(task))).0
    }

    /// Has a task wait again, with so much `left` to do or else all of it.
    pub(crate) fn put_back(&mut self, job: JobId, task: Task, left: Option<f64>) {
        self.entry(job, task).left = left;
        let is_new = self.again.insert(task);
        debug_assert!(is_new, "a task waits once");
    }

    /// Takes the lowest-numbered task that waits again, of a stage that has one.
    pub(crate) fn take_again(&mut self, stage: StageId) -> Task {
        let task = *self.again.range(Task { stage, number: 0 }..).next().expect("it was counted");
        self.again.remove(&task);
        task
    }

    pub(crate) fn waiting_again(&self) -> impl Iterator<Item = Task> {
        self.again.iter().copied()
    }

    /// Forgets the past of a job's tasks.
    #[inline(always)]
    pub(crate) fn forget(&mut self, job: JobId) {
        if !self.is_empty() {
            self.forget_tasks(job);
        }
    }

    #[inline(never)]
    fn forget_tasks(&mut self, job: JobId) {
        let mut next = self.latest.get_mut(job.0 as usize).and_then(Option::take);
        while let Some(task) = next {
            self.again.remove(&task);
            next = self.pasts.remove(&task).and_then(|(_, before)| before);
        }
    }
}
