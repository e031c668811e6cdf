//! Waiting jobs that take slots from running ones.

use sim_mapreduce::model::Scheduler;

use super::Reference;
use super::attempts::AttemptState;

impl Reference<'_> {
    pub(super) fn work_left(&self, job: usize) -> f64 {
        let waiting = self.jobs[job].stages.iter().flat_map(|stage| stage.waiting().map(|task| &stage.tasks[task]));
        let attempts = self.attempts.iter().filter(|attempt| attempt.stage.0 == job);
        let originals = attempts.filter(|attempt| self.twin(attempt).is_none_or(|twin| attempt.number < twin));
        waiting.map(|task| task.work - task.kept).chain(originals.map(|it| self.left_of(it))).fold(0.0, |a, b| a + b)
    }

    /// Suspends the youngest task of the job that ranks last, for the first that waits. Says whether it did.
    pub(super) fn preempt(&mut self) -> bool {
        let scheduler = self.model.cluster.scheduler;
        if scheduler != Scheduler::PreemptivePriority && !(scheduler == Scheduler::ShortestRemaining && self.is_roused)
        {
            return false;
        }
        let pools = if self.shares_slots() { vec![[true, true]] } else { vec![[true, false], [false, true]] };
        let victim = pools.into_iter().find_map(|pool| {
            let (_, (first, _)) = self.first_wish(pool, false)?;
            let holders = self.attempts.iter().filter(|it| {
                pool[self.stage(it.stage).slot as usize]
                    && !matches!(it.state, AttemptState::Lost | AttemptState::Reporting(_))
                    && self.nodes[it.node].takes_tasks()
            });
            let ranked = holders.map(|it| ((self.rank(it.stage.0), self.jobs[it.stage.0].ticket, it.number), *it));
            ranked.filter(|(place, _)| place.0 > self.rank(first)).max_by(|a, b| a.0.partial_cmp(&b.0).unwrap())
        });
        victim.inspect(|(_, attempt)| self.suspend(attempt)).is_some()
    }
}
