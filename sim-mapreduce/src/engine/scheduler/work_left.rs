//! The keys of `ShortestRemaining`, which fall as work gets done.
//!
//! Every decision goes by the work that is left at that moment. But adding up a job's attempts is slow, so a key is
//! reckoned only when it could change a decision. In between it is an upper bound, and the job's most attempts, all at
//! full speed, give a lower one.

use super::{Discipline, Holders, ReadyQueues, View};
use crate::engine::ids::{JobId, Pool};
use crate::engine::jobs::Jobs;

/// What rounding can leave of a job's work, as a share of it.
const ROUNDING: f64 = 1e-10;

#[derive(Clone, Default)]
pub(crate) struct WorkLeft {
    jobs: Vec<Account>,
    /// The jobs whose key may be too low, or is too high while they are in a queue.
    unsettled: Vec<JobId>,
    /// The most work that an attempt has done in a second.
    top_speed: f64,
    /// Whether something has happened in this pass that calls for a look at who should have the slots.
    is_roused: bool,
}

#[derive(Clone, Copy, Default)]
struct Account {
    total: f64,
    /// The work of its tasks that have no attempt.
    waiting: f64,
    /// What was left when it was last reckoned, at what time, and its most attempts since.
    left: f64,
    time: f64,
    most_running: u32,
    /// Whether its work left has changed since then other than by running.
    has_jumped: bool,
    is_listed: bool,
}

impl WorkLeft {
    pub(crate) fn open(&mut self, jobs: &Jobs, id: JobId, total: f64) {
        self.jobs.resize(jobs.room().0, Account::default());
        let account = &mut self.jobs[id.0 as usize];
        *account = Account { total, waiting: total, left: total, is_listed: account.is_listed, ..Account::default() };
    }

    /// An attempt starts, for so much of the waiting `work`.
    #[inline]
    pub(crate) fn note_start(&mut self, jobs: &Jobs, id: JobId, work: f64, speed: f64) {
        let account = &mut self.jobs[id.0 as usize];
        account.waiting = Some(account.waiting - work).filter(|&left| left > ROUNDING * account.total).unwrap_or(0.0);
        account.most_running = account.most_running.max(jobs[id].running);
        self.top_speed = self.top_speed.max(speed);
        self.list(id);
    }

    /// A task waits again, with so much `work` to do.
    pub(crate) fn note_wait(&mut self, id: JobId, work: f64) {
        self.jobs[id.0 as usize].waiting += work;
        self.is_roused = true;
    }

    pub(crate) fn note_jump(&mut self, id: JobId) {
        self.jobs[id.0 as usize].has_jumped = true;
        self.list(id);
    }

    /// A job may have joined a queue.
    #[inline]
    pub(crate) fn list(&mut self, id: JobId) {
        if !std::mem::replace(&mut self.jobs[id.0 as usize].is_listed, true) {
            self.unsettled.push(id);
        }
    }

    /// Keys overtake each other as time passes, but only an event of the cluster's own makes the scheduler look.
    /// So a reading of the sensors changes nothing.
    #[inline(always)]
    pub(crate) fn rouse(&mut self) {
        self.is_roused = true;
    }

    #[inline(always)]
    pub(crate) fn is_roused(&self) -> bool {
        self.is_roused
    }

    #[inline(always)]
    pub(crate) fn rest(&mut self) {
        self.is_roused = false;
    }

    /// The least that a job's key can be by now.
    #[inline]
    pub(super) fn least_key(&self, view: View, id: JobId) -> u32 {
        let Account { left, time, most_running, .. } = self.jobs[id.0 as usize];
        let most_done = (view.now - time) * f64::from(most_running) * self.top_speed;
        Discipline::work_key((left - most_done * (1.0 + ROUNDING)).max(0.0))
    }

    /// Gives a job the key of now. Says whether it may have had another.
    pub(super) fn reckon(&mut self, view: View, queues: &mut ReadyQueues, holders: &mut Holders, id: JobId) -> bool {
        let (account, job) = (&mut self.jobs[id.0 as usize], &view.jobs[id]);
        let was_exact = !account.has_jumped && (account.time == view.now || account.most_running == 0);
        if !was_exact {
            let attempts = job.stages().flat_map(|stage| view.attempts.in_stage(stage));
            let originals = attempts.filter(|attempt| attempt.twin.is_none_or(|twin| attempt.id < twin));
            account.left = account.waiting + originals.map(|it| it.left(view.work_done(it))).sum::<f64>();
            (account.time, account.most_running, account.has_jumped) = (view.now, job.running, false);
            queues.set_key(view.jobs, id, Discipline::work_key(account.left));
            holders.rerank(id, queues.rank(view.jobs, id));
        }
        !was_exact
    }

    /// Reckons as many keys as it takes to know the first job of each queue, and which of those two goes first.
    #[inline]
    pub(crate) fn settle(&mut self, view: View, queues: &mut ReadyQueues, holders: &mut Holders, both_pools: bool) {
        let mut unsettled = std::mem::take(&mut self.unsettled);
        unsettled.retain(|&id| {
            let (is_queued, is_running) = (queues.pools_of(id).next().is_some(), view.jobs[id].running > 0);
            if self.jobs[id.0 as usize].has_jumped || (is_queued && !is_running) {
                self.reckon(view, queues, holders, id);
            }
            self.jobs[id.0 as usize].is_listed = is_queued && is_running;
            is_queued && is_running
        });
        // Any that is passed over ranks behind what was first then, or is first itself and is reckoned with the next.
        for &id in &unsettled {
            let may_pass = |first: JobId| id != first && self.least_key(view, id) <= queues.key(first);
            if queues.pools_of(id).any(|pool| may_pass(queues.first_job(pool))) {
                self.reckon_firsts(view, queues, holders);
                self.reckon(view, queues, holders, id);
            }
        }
        if both_pools && Pool::ALL.iter().all(|&pool| queues.has_waiting(pool)) {
            self.reckon_firsts(view, queues, holders);
        }
        self.unsettled = unsettled;
    }

    /// Both are looked up beforehand, since a job that is reckoned for one queue may come first in the other.
    fn reckon_firsts(&mut self, view: View, queues: &mut ReadyQueues, holders: &mut Holders) {
        let firsts = Pool::ALL.map(|pool| queues.has_waiting(pool).then(|| queues.first_job(pool)));
        firsts.into_iter().flatten().for_each(|first| _ = self.reckon(view, queues, holders, first));
    }
}
