//! Early reduces: those that start before their maps are done. On shared slots they must leave room for maps.

use super::AttemptId;
use super::attempts::Stage;
use super::jobs::Tasks;
use super::speculation::Pace;
use crate::cluster::job::JobId;
use crate::cluster::{NodeState, Phase, Simulation};
use crate::model::Slots;

/// Keeps a product such as 0.07 × 100 on the whole number that was meant.
const ROUNDING: f64 = 1e-9;

impl Simulation {
    pub(super) fn is_past_slow_start(&self, maps: &Tasks) -> bool {
        f64::from(maps.done) >= self.model.hadoop.slow_start * f64::from(maps.count) - ROUNDING
    }

    /// A share of the slots that take tasks, short of the last one. None if maps have slots of their own.
    fn shared_slots(&self, share: f64) -> Option<usize> {
        let Slots::Shared(each) = self.model.cluster.slots else { return None };
        let slots = each as usize * self.roster.count(NodeState::Up) as usize;
        Some(((share * slots as f64 + ROUNDING) as usize).min(slots.saturating_sub(1)))
    }

    pub(super) fn has_room_for_early_reduce(&self) -> bool {
        self.shared_slots(self.model.hadoop.ramp_up).is_none_or(|most| self.tracker.early.len() < most)
    }

    /// Whether a job's next reduce goes before its waiting maps.
    pub(super) fn ramps_up(&self, id: JobId) -> bool {
        let job = &self.tracker.jobs[id];
        let progress = f64::from(job[Phase::Map].done) / f64::from(job[Phase::Map].count);
        self.shared_slots(progress).is_some_and(|most| job.early.len() < most)
    }

    /// Says whether an attempt is an early reduce, and counts it if so.
    pub(super) fn note_if_early(&mut self, id: AttemptId) -> bool {
        let attempt = &self.tracker.attempts[id];
        let job = &mut self.tracker.jobs[attempt.job];
        let is_early = attempt.run.phase == Phase::Reduce && !job[Phase::Map].are_done();
        if is_early {
            job.early.insert(id);
            self.tracker.early.insert(id);
        }
        is_early
    }

    pub(super) fn release_early_reduces(&mut self, job: JobId) {
        for id in std::mem::take(&mut self.tracker.jobs[job].early) {
            self.tracker.early.remove(&id);
            self.tracker.attempts[id].pace = Pace::new(self.now);
            if self.tracker.attempts[id].stage == Stage::Waiting {
                self.proceed(id);
            }
        }
    }

    /// Kills the youngest early reduce if there are too many, as after the loss of a node. Says whether it did.
    pub(super) fn preempt_early_reduce(&mut self) -> bool {
        let too_many = self.shared_slots(self.model.hadoop.ramp_up).is_some_and(|most| self.tracker.early.len() > most);
        let Some(&id) = self.tracker.early.last().filter(|_| too_many) else { return false };
        let attempt = self.kill(id);
        self.retry(&attempt, 0.0);
        true
    }
}
