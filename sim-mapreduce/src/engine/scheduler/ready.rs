//! The jobs that want a slot, in a ready queue for each pool.

use super::queue::{Queue, Rank};
use super::{Discipline, Shares};
use crate::engine::ids::{JobId, Pool, StageId};
use crate::engine::jobs::Jobs;
use crate::engine::profile::{Features as F, Profile};

/// What a stage asks of the scheduler.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) enum Want {
    #[default]
    Nothing,
    /// It has waiting tasks, and for now passes up free slots.
    Later,
    Slot,
    /// A slot for a speculative copy.
    Copy,
}

const NOBODY: StageId = StageId(u32::MAX);
const NO_TURN: u32 = u32::MAX;
const COPY: u32 = 1 << 31;

impl Want {
    #[inline(always)]
    fn is_queued(self) -> bool {
        matches!(self, Self::Later | Self::Slot)
    }

    /// Among the stages of one job the least turn goes first: tasks before copies, and each in the stages' order.
    #[inline(always)]
    fn turn(self, stage: StageId) -> u32 {
        match self {
            Self::Nothing | Self::Later => NO_TURN,
            Self::Slot => stage.0,
            Self::Copy => stage.0 | COPY,
        }
    }
}

/// How a job stands in the queues.
#[derive(Clone, Copy, Debug)]
struct Standing {
    /// One that changes with stages or tasks is kept up only while the job is in a queue.
    key: u32,
    /// For each pool, its stages that have a turn, and the least turn.
    turns: [u32; 2],
    next_turn: [u32; 2],
    /// Its stages with waiting tasks.
    queued: u32,
}

impl Standing {
    const APART: Self = Self { key: 0, turns: [0; 2], next_turn: [NO_TURN; 2], queued: 0 };
}

#[derive(Clone)]
pub(crate) struct ReadyQueues {
    discipline: Discipline,
    queues: [Queue; 2],
    /// Where the cluster has queues of its own, the jobs wait there. Those above then hold only the job to serve next.
    shares: Option<Box<Shares>>,
    /// A stage that became ready in this pass, with nobody waiting and a slot free. It mostly never joins a queue.
    newcomer: StageId,
    /// Of each job, where keys are fixed or stages take turns.
    standings: Vec<Standing>,
    /// Where stages take turns: of each stage, and the jobs with a waiting task.
    wants: Vec<Want>,
    queued_jobs: u32,
}

impl ReadyQueues {
    pub(crate) fn new(discipline: Discipline, shares: Option<Box<Shares>>) -> Self {
        let (queues, standings, wants) = Default::default();
        Self { discipline, queues, shares, newcomer: NOBODY, standings, wants, queued_jobs: 0 }
    }

    pub(crate) fn discipline(&self) -> Discipline {
        self.discipline
    }

    /// Makes room for every job and stage. Those that have left want nothing, so their places need no clearing.
    #[inline(always)]
    pub(crate) fn grow(&mut self, p: impl Profile, jobs: &Jobs) {
        let (job_room, stage_room) = jobs.room();
        if p.has(F::TURNS | F::FIXED_KEYS) && self.wants.len() < stage_room {
            self.standings.resize(job_room, Standing::APART);
            self.wants.resize(stage_room, Want::Nothing);
        }
    }

    /// The jobs with a waiting task.
    pub(crate) fn queued_jobs(&self, p: impl Profile) -> u32 {
        if p.has(F::TURNS) { self.queued_jobs } else { self.members(p) + u32::from(self.newcomer != NOBODY) }
    }

    #[inline(always)]
    fn members(&self, p: impl Profile) -> u32 {
        self.queues[0].len() + if p.has(F::SPLIT_SLOTS) { self.queues[1].len() } else { 0 }
    }

    #[inline(always)]
    pub(crate) fn has_waiting(&self, pool: Pool) -> bool {
        self.queues[pool as usize].len() > 0
    }

    #[inline(always)]
    fn next_turn(&self, p: impl Profile, pool: Pool) -> u32 {
        let member = self.queues[pool as usize].first(p).member();
        if p.has(F::TURNS) { self.standings[member as usize].next_turn[pool as usize] } else { member }
    }

    /// The stage to serve first in a queue that is not empty.
    #[inline(always)]
    pub(crate) fn first_stage(&self, p: impl Profile, pool: Pool) -> StageId {
        StageId(self.next_turn(p, pool) & if p.has(F::SPECULATION) { !COPY } else { u32::MAX })
    }

    /// Among the pools with a free slot, the one whose first stage goes first.
    #[inline(always)]
    pub(crate) fn next_pool(&self, p: impl Profile, has_free_slot: [bool; 2]) -> Option<Pool> {
        let main = has_free_slot[0] & self.has_waiting(Pool::Main);
        let reduce = p.has(F::SPLIT_SLOTS) && has_free_slot[1] & self.has_waiting(Pool::Reduce);
        let place = |pool: Pool| (self.queues[pool as usize].first(p), self.next_turn(p, pool));
        let reduce_wins = if main & reduce { place(Pool::Reduce) < place(Pool::Main) } else { reduce };
        (main | reduce).then_some(if reduce_wins { Pool::Reduce } else { Pool::Main })
    }

    /// A stage has just become ready, in a pool that `has_free_slot` or not.
    #[inline(always)]
    pub(crate) fn welcome(&mut self, p: impl Profile, jobs: &Jobs, id: StageId, has_free_slot: bool) {
        match !p.has(F::TURNS) && has_free_slot && self.members(p) == 0 && self.newcomer == NOBODY {
            true => self.newcomer = id,
            false => self.join(p, jobs, id),
        }
    }

    /// Takes out the newcomer, if it is still the only stage that waits. Otherwise it joins its queue.
    #[inline(always)]
    pub(crate) fn take_newcomer(&mut self, p: impl Profile, jobs: &Jobs) -> Option<StageId> {
        let newcomer = Some(self.newcomer).filter(|&stage| !p.has(F::TURNS) && stage != NOBODY)?;
        self.newcomer = NOBODY;
        if self.members(p) > 0 {
            std::hint::cold_path();
            self.join(p, jobs, newcomer);
            return None;
        }
        Some(newcomer)
    }

    /// A stage that wanted nothing has a task for a slot.
    #[inline(always)]
    pub(crate) fn join(&mut self, p: impl Profile, jobs: &Jobs, id: StageId) {
        if p.has(F::TURNS) {
            return self.set_want(p, jobs, id, Want::Slot);
        }
        let (job_id, job) = (jobs[id].job, jobs.job_of(id));
        let key = match (p.has(F::FIXED_KEYS), p.has(F::STAGE_KEYS)) {
            (true, _) => self.key(job_id),
            (_, true) => self.discipline.present_key(p, job, jobs[id].number > 0),
            _ => 0,
        };
        self.queues[jobs.pool(p, id) as usize].insert(p, Rank::new(key, job.ticket, id.0));
    }

    /// The first stage in a pool has started its last waiting task.
    #[inline(always)]
    pub(crate) fn dismiss(&mut self, p: impl Profile, jobs: &Jobs, id: StageId, pool: Pool) {
        if p.has(F::TURNS) {
            self.set_want(p, jobs, id, Want::Nothing)
        } else {
            self.queues[pool as usize].remove(p, id.0)
        }
    }
}

/// Where the cluster's queues share the slots.
impl ReadyQueues {
    /// Changes the queue that a job waits in.
    #[inline(always)]
    fn change(&mut self, jobs: &Jobs, id: JobId, pool: Pool, change: impl FnOnce(&mut Queue)) {
        let Some(shares) = &mut self.shares else { return change(&mut self.queues[pool as usize]) };
        change(shares.ready(jobs[id].origin.class, pool));
        self.choose_share(pool);
    }

    /// An attempt at a task of `stage` has started, or stopped.
    #[inline(always)]
    pub(crate) fn count_running(&mut self, p: impl Profile, jobs: &Jobs, stage: StageId, change: i32) {
        if let Some(shares) = self.shares.as_mut().filter(|_| p.has(F::SHARES)) {
            shares.count_running(jobs.job_of(stage).origin.class, jobs.pool(p, stage), change);
            self.choose_share(jobs.pool(p, stage));
        }
    }

    /// So many nodes take tasks from here on.
    pub(crate) fn share_out(&mut self, nodes: u32) {
        self.shares.iter_mut().for_each(|shares| shares.set_nodes(nodes));
        Pool::ALL.into_iter().for_each(|pool| self.choose_share(pool));
    }

    #[inline(never)]
    fn choose_share(&mut self, pool: Pool) {
        let (Some(shares), next) = (&self.shares, &mut self.queues[pool as usize]) else { return };
        if next.len() > 0 {
            next.remove(F::SHIFTS, next.first(F::SHIFTS).member());
        }
        shares.first(pool).into_iter().for_each(|rank| next.insert(F::SHIFTS, rank));
    }
}

/// Where keys are fixed, or stages take turns.
impl ReadyQueues {
    #[inline(always)]
    pub(crate) fn key(&self, id: JobId) -> u32 {
        self.standings[id.0 as usize].key
    }

    #[inline(always)]
    pub(super) fn rank(&self, jobs: &Jobs, id: JobId) -> Rank {
        Rank::new(self.key(id), jobs[id].ticket, id.0)
    }

    #[inline(always)]
    pub(crate) fn want(&self, id: StageId) -> Want {
        self.wants[id.0 as usize]
    }

    /// The pools in whose queues a job is.
    #[inline(always)]
    pub(super) fn pools_of(&self, id: JobId) -> impl Iterator<Item = Pool> + use<> {
        let turns = self.standings[id.0 as usize].turns;
        Pool::ALL.into_iter().filter(move |&pool| turns[pool as usize] > 0)
    }

    /// The first job of a queue that is not empty.
    #[inline(always)]
    pub(super) fn first_job(&self, pool: Pool) -> JobId {
        JobId(self.queues[pool as usize].first(F::SHIFTS).member())
    }

    /// Gives a job a key, and moves it if it is in a queue.
    #[inline(always)]
    pub(crate) fn set_key(&mut self, jobs: &Jobs, id: JobId, key: u32) {
        if std::mem::replace(&mut self.standings[id.0 as usize].key, key) != key {
            let rank = self.rank(jobs, id);
            self.pools_of(id).for_each(|pool| self.change(jobs, id, pool, |queue| queue.shift(id.0, Some(rank))));
        }
    }

    /// Moves a job that is in a queue, if the scheduler's `keys` are of a kind that may just have changed.
    #[inline(always)]
    pub(crate) fn rerank(&mut self, p: impl Profile, keys: F, jobs: &Jobs, id: JobId) {
        if p.has(keys) && p.has(F::SHIFTS) && self.standings[id.0 as usize].turns != [0; 2] {
            self.set_key(jobs, id, self.discipline.present_key(p, &jobs[id], jobs[id].stages_fed > 0));
        }
    }

    /// Puts a stage's job where it belongs in the queues.
    #[inline(always)]
    pub(crate) fn set_want(&mut self, p: impl Profile, jobs: &Jobs, id: StageId, want: Want) {
        if self.want(id) != want {
            self.change_want(p.at_run_time(), jobs, id, want);
        }
    }

    #[inline(never)]
    fn change_want(&mut self, p: F, jobs: &Jobs, id: StageId, want: Want) {
        let before = std::mem::replace(&mut self.wants[id.0 as usize], want);
        let (job, pool) = (jobs[id].job, jobs.pool(p, id));
        let standing = &mut self.standings[job.0 as usize];
        if p.has(F::STAGE_KEYS | F::TASK_KEYS) && standing.turns == [0; 2] {
            standing.key = self.discipline.present_key(p, &jobs[job], jobs[job].stages_fed > 0);
        }
        self.queued_jobs -= u32::from(standing.queued > 0);
        standing.queued = standing.queued + u32::from(want.is_queued()) - u32::from(before.is_queued());
        self.queued_jobs += u32::from(standing.queued > 0);

        let (old_turn, new_turn, rank) =
            (before.turn(id), want.turn(id), Rank::new(standing.key, jobs[job].ticket, job.0));
        let (turns, next) = (&mut standing.turns[pool as usize], &mut standing.next_turn[pool as usize]);
        *turns = *turns + u32::from(new_turn != NO_TURN) - u32::from(old_turn != NO_TURN);
        if new_turn < *next {
            if std::mem::replace(next, new_turn) == NO_TURN {
                self.change(jobs, job, pool, |queue| queue.insert(p, rank));
            }
        } else if old_turn == *next && old_turn != new_turn {
            if *turns == 0 {
                *next = NO_TURN;
                self.change(jobs, job, pool, |queue| queue.remove(p, job.0));
            } else {
                // No stage before this one wants a slot here for a task.
                let find = |want: Want, skip: u32| {
                    let mut stages = jobs[job].stages().skip(skip as usize);
                    stages
                        .find(|&id| self.wants[id.0 as usize] == want && jobs.pool(p, id) == pool)
                        .map(|id| want.turn(id))
                };
                *next =
                    find(Want::Slot, jobs[id].number).or_else(|| find(Want::Copy, 0)).expect("some stage has a turn");
            }
        }
    }
}
