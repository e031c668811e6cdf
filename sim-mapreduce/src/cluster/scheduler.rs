//! Which job gets the next slot.

use std::cmp::Reverse;
use std::collections::{BinaryHeap, VecDeque};

use priority_queue::PriorityQueue;
use rustc_hash::FxBuildHasher;

use super::job::{Job, JobId, Jobs, Phase};
use super::placement::Pool;
use super::{Cause, Simulation};
use crate::model::Scheduler;

/// A job's place in line: the scheduler's key, then its number, then where it is stored.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
struct Rank(u128);

impl Rank {
    const NOBODY: Self = Self(u128::MAX);

    #[inline]
    fn job(self) -> JobId {
        JobId(self.0 as u32)
    }
}

/// Ranks that never change. Most come in rising order, and so pass through in O(1).
#[derive(Default)]
struct Line {
    rising: VecDeque<Rank>,
    others: BinaryHeap<Reverse<Rank>>,
}

impl Line {
    #[inline]
    fn push(&mut self, rank: Rank) {
        match self.rising.back() {
            Some(&last) if rank < last => self.others.push(Reverse(rank)),
            _ => self.rising.push_back(rank),
        }
    }

    /// The last of `rising` ranks behind all `others`, so it never runs out first.
    #[inline]
    fn pop(&mut self) -> Option<Rank> {
        match self.others.peek() {
            Some(other) if other.0 < self.rising[0] => self.others.pop().map(|rank| rank.0),
            _ => self.rising.pop_front(),
        }
    }
}

/// The jobs with waiting tasks, in a line for each pool of slots.
pub(super) struct ReadyJobs {
    scheduler: Scheduler,
    /// The first of each line, kept apart because it is asked for at every event.
    heads: [Rank; 2],
    /// Everyone behind the head, where ranks never change.
    behind: [Line; 2],
    /// Everyone, under `Fair`, whose ranks change with each start and finish.
    fair: [PriorityQueue<JobId, Reverse<Rank>, FxBuildHasher>; 2],
    /// A job that became ready in this pass with nobody in line. It mostly starts at once, and never lines up.
    newcomer: Option<(Pool, JobId)>,
    count: u32,
}

impl ReadyJobs {
    pub(super) fn new(scheduler: Scheduler) -> Self {
        Self {
            scheduler,
            heads: [Rank::NOBODY; 2],
            behind: Default::default(),
            fair: Default::default(),
            newcomer: None,
            count: 0,
        }
    }

    pub(super) fn count(&self) -> u32 {
        self.count
    }

    #[inline]
    fn rank(&self, id: JobId, job: &Job) -> Rank {
        let key = match self.scheduler {
            Scheduler::Fifo | Scheduler::ShortestFirst | Scheduler::Priority => job.key,
            Scheduler::Fair => job.running,
            Scheduler::ReduceFirst => u32::from(job.phase == Phase::Map),
        };
        Rank(u128::from(key) << 96 | u128::from(job.number) << 32 | u128::from(id.0))
    }

    #[inline]
    pub(super) fn has_waiting(&self, pool: Pool) -> bool {
        self.head(pool) != Rank::NOBODY.job()
    }

    /// The first job in a line that is not empty.
    #[inline]
    pub(super) fn head(&self, pool: Pool) -> JobId {
        self.heads[pool as usize].job()
    }

    /// Among the pools with a free slot, the one whose first job ranks best.
    #[inline]
    pub(super) fn next_pool(&self, has_free_slot: [bool; 2]) -> Option<Pool> {
        let [first, second] =
            [Pool::Main, Pool::Reduce].map(|pool| has_free_slot[pool as usize] & self.has_waiting(pool));
        let second_wins = second & (!first | (self.heads[1] < self.heads[0]));
        (first | second).then_some(if second_wins { Pool::Reduce } else { Pool::Main })
    }

    /// Adds a job that runs no task.
    #[inline(always)]
    pub(super) fn welcome(&mut self, pool: Pool, id: JobId, jobs: &Jobs) {
        match self.count {
            0 => (self.newcomer, self.count) = (Some((pool, id)), 1),
            _ => self.push(pool, id, jobs),
        }
    }

    /// Takes out the only ready job, if it has not lined up. Until then the lines are empty.
    #[inline(always)]
    pub(super) fn take_newcomer(&mut self) -> Option<(Pool, JobId)> {
        self.newcomer.take().inspect(|_| self.count = 0)
    }

    /// Adds a job that is not in line.
    #[inline(never)]
    pub(super) fn push(&mut self, pool: Pool, id: JobId, jobs: &Jobs) {
        if let Some((pool, id)) = self.take_newcomer() {
            self.push(pool, id, jobs);
        }
        let job = &jobs[id];
        self.count += 1;
        if self.scheduler == Scheduler::Fair {
            return self.place_fairly(pool, id, job);
        }
        let (rank, head) = (self.rank(id, job), self.heads[pool as usize]);
        self.heads[pool as usize] = rank.min(head);
        if head != Rank::NOBODY {
            self.behind[pool as usize].push(rank.max(head));
        }
    }

    /// Removes the first job of a line.
    #[inline]
    pub(super) fn pop(&mut self, pool: Pool) {
        self.count -= 1;
        let next = match self.scheduler {
            Scheduler::Fair => self.pop_fairly(pool),
            _ => self.behind[pool as usize].pop(),
        };
        self.heads[pool as usize] = next.unwrap_or(Rank::NOBODY);
    }

    /// Takes note that a job's running tasks changed, if it is in line.
    #[inline]
    pub(super) fn rerank(&mut self, pool: Pool, id: JobId, job: &Job) {
        if self.scheduler == Scheduler::Fair && job.waiting > 0 {
            self.place_fairly(pool, id, job);
        }
    }

    #[inline(never)]
    fn place_fairly(&mut self, pool: Pool, id: JobId, job: &Job) {
        let rank = self.rank(id, job);
        let line = &mut self.fair[pool as usize];
        line.push(id, Reverse(rank));
        self.heads[pool as usize] = line.peek().map_or(rank, |(_, first)| first.0);
    }

    #[inline(never)]
    fn pop_fairly(&mut self, pool: Pool) -> Option<Rank> {
        let line = &mut self.fair[pool as usize];
        line.pop();
        line.peek().map(|(_, next)| next.0)
    }
}

impl Simulation {
    /// Gives a job whose tasks are all still to run its [`Job::key`].
    #[inline(always)]
    pub(super) fn settle_key(&mut self, id: JobId) {
        match self.ready.scheduler {
            Scheduler::Fifo | Scheduler::Fair | Scheduler::ReduceFirst => {}
            Scheduler::Priority => {
                let job = &mut self.jobs[id];
                let priority = self.source.priority(job);
                job.key = !priority;
                self.log.note_cause(self.now, || Cause::Priority { job: job.number, priority });
            }
            Scheduler::ShortestFirst => {
                let job = &mut self.jobs[id];
                let work = self.source.total_work(job);
                self.log.note_cause(self.now, || Cause::TotalWork { job: job.number, work });
                // Single precision keeps rounding in the sum from breaking a tie. Its bits sort as its values do.
                job.key = (work as f32).to_bits();
                self.passes_left = self.passes_left.saturating_sub(job.waiting.saturating_add(job.reduces));
            }
        }
    }
}
