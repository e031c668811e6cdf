//! Takes slots from jobs that rank behind a waiting one, under the schedulers that do so.

use std::collections::BTreeSet;
use std::ops::Bound;

use super::queue::Rank;
use super::{ReadyQueues, View, WorkLeft};
use crate::engine::ids::{AttemptId, JobId, Pool};
use crate::engine::jobs::{AttemptState, Jobs};
use crate::engine::profile::{Features as F, Profile};

/// The jobs that have attempts in each pool, by rank.
#[derive(Clone, Default)]
pub(crate) struct Holders {
    ranks: [BTreeSet<Rank>; 2],
    /// For each job, its attempts in each pool, and the rank that it is listed under.
    jobs: Vec<([u32; 2], Rank)>,
}

impl Holders {
    #[inline]
    pub(crate) fn note_start(&mut self, queues: &ReadyQueues, jobs: &Jobs, id: JobId, pool: Pool) {
        self.jobs.resize(jobs.room().0, Default::default());
        let (attempts, rank) = &mut self.jobs[id.0 as usize];
        attempts[pool as usize] += 1;
        if attempts[pool as usize] == 1 {
            *rank = queues.rank(jobs, id);
            self.ranks[pool as usize].insert(*rank);
        }
    }

    #[inline]
    pub(crate) fn note_stop(&mut self, id: JobId, pool: Pool) {
        let (attempts, rank) = &mut self.jobs[id.0 as usize];
        attempts[pool as usize] -= 1;
        if attempts[pool as usize] == 0 {
            self.ranks[pool as usize].remove(rank);
        }
    }

    pub(super) fn rerank(&mut self, id: JobId, new: Rank) {
        let Some((attempts, rank)) = self.jobs.get_mut(id.0 as usize).filter(|job| job.1 != new) else { return };
        for (ranks, _) in self.ranks.iter_mut().zip(*attempts).filter(|(_, attempts)| *attempts > 0) {
            ranks.remove(rank);
            ranks.insert(new);
        }
        *rank = new;
    }

    /// The youngest attempt of the job that ranks last in a pool, if the first in its queue has a better key.
    #[inline]
    pub(crate) fn victim(
        &mut self,
        p: impl Profile,
        view: View,
        queues: &mut ReadyQueues,
        work_left: &mut WorkLeft,
        pool: Pool,
    ) -> Option<AttemptId> {
        queues.has_waiting(pool).then_some(())?;
        let (first, mut below) = (queues.first_job(pool), Bound::Unbounded);
        loop {
            let rank =
                *self.ranks[pool as usize].range((Bound::Unbounded, below)).rfind(|it| it.member() != first.0)?;
            let (holder, follows_work) = (JobId(rank.member()), p.has(F::WORK_KEYS));
            (rank.key() > if follows_work { work_left.least_key(view, first) } else { queues.key(first) })
                .then_some(())?;
            // A key that was reckoned earlier may have fallen since, so look again once both are those of now.
            if follows_work && [first, holder].into_iter().any(|job| work_left.reckon(view, queues, self, job)) {
                continue;
            }
            let stages = view.jobs[holder].stages().filter(|&stage| view.jobs.pool(p, stage) == pool);
            let youngest = stages.filter_map(|stage| {
                view.attempts.latest_in_stage(stage).find(|attempt| {
                    !matches!(attempt.state, AttemptState::Lost | AttemptState::Reporting)
                        && view.workers.load(attempt.node).takes_tasks
                })
            });
            match youngest.map(|attempt| attempt.id).max() {
                Some(id) => return Some(id),
                None => below = Bound::Excluded(rank),
            }
        }
    }
}
