//! The attempts that the master knows of, by node and by stage.
//!
//! ```text
//! Launching ─▶ Shuffling ─▶ Waiting ─▶ Working ─▶ Reporting ─▶ Forgotten
//!     │        └─ a reduce whose maps ─┘              ▲
//!     │             are not done                      │        From any of them: ─▶ Lost ─▶ Forgotten
//!     └──────────────────▶ Blocked ───────────────────┘
//! ```
//!
//! An attempt skips what its scenario does not have. Where it can only work and no rule asks after it, it needs no
//! record here, and is a label on a processor. A *stretch* is a time for which it is on the cores without a break.

use std::ops::Index;

use sim_core::{Calendar, Slab};

use super::lists::Lists;
use crate::engine::ids::{AttemptId, StageId, Task};
use crate::engine::kernel::{Clock, earlier};
use crate::engine::profile::{Features as F, Profile};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum AttemptState {
    Launching,
    /// Fetching the output of the maps that finish before the last.
    Shuffling,
    /// Waiting for the last map.
    Waiting,
    Working,
    /// Over, and waiting for a heartbeat to say so.
    Reporting,
    /// Trying to read a block that is unavailable.
    Blocked,
    /// Gone with its node, which the master does not know yet.
    Lost,
    Forgotten,
}

#[derive(Clone, Copy)]
pub(crate) struct Attempt {
    pub(crate) id: AttemptId,
    pub(crate) task: Task,
    pub(crate) node: usize,
    pub(crate) state: AttemptState,
    /// Whether it is a reduce whose maps are not done.
    pub(crate) is_early: bool,
    /// When its launch begins.
    pub(crate) launch: f64,
    /// The task's whole work, and what of it comes first for a first wave or a cold start.
    pub(crate) work: f64,
    warming: f64,
    /// The work done before it began, and in all. During a stretch, that is by the end of it.
    pub(crate) inherited: f64,
    pub(crate) done: f64,
    /// The core-seconds that each second of work takes.
    pub(crate) slowdown: f64,
    /// During a stretch, where it ends on the node's virtual clock.
    pub(crate) mark: Option<f64>,
    /// It fails on having done this much; infinite if it will not.
    pub(crate) fails_at: f64,
    /// The other attempt of its task, if there are two.
    pub(crate) twin: Option<AttemptId>,
}

impl Attempt {
    /// One that begins to launch `now` with so much of its `work` done, and will not fail.
    #[inline(always)]
    pub(crate) fn new(now: f64, task: Task, node: usize, [work, warming, done]: [f64; 3], slowdown: f64) -> Self {
        Self {
            id: AttemptId(0),
            task,
            node,
            state: AttemptState::Launching,
            is_early: false,
            launch: now,
            work,
            warming,
            inherited: done,
            done,
            slowdown,
            mark: None,
            fails_at: f64::INFINITY,
            twin: None,
        }
    }

    /// What it would leave to the next attempt, having `done` so much. Warming up is of no use to that one.
    #[inline]
    pub(crate) fn left(&self, done: f64) -> f64 {
        // Rounding can take the second below 0, where a job's key would sort last.
        earlier(self.work - done, self.work - self.warming - self.inherited).max(0.0)
    }

    /// How much of its task it has done, if its node's virtual clock reads `served`.
    #[inline(always)]
    pub(crate) fn done_at(&self, served: f64) -> f64 {
        match self.mark {
            Some(mark) if mark > served => (self.done - (mark - served) / self.slowdown).max(0.0),
            _ => self.done,
        }
    }
}

/// The attempts of one stage.
#[derive(Clone, Copy, Default)]
pub(crate) struct Counts {
    pub(crate) attempts: u32,
    pub(crate) most_attempts: u32,
    pub(crate) early: u32,
    /// Tasks that have ever finished.
    pub(crate) finished: u32,
}

#[derive(Clone)]
pub(crate) struct Attempts {
    stored: Slab<Attempt>,
    started: u64,
    /// Without phases a node's processor knows them, so they are listed only once they are lost.
    by_node: Lists,
    by_stage: Lists,
    counts: Vec<Counts>,
    /// When each that holds a slot without a core goes on. Most attempts pause twice, so these are not sparse timers.
    pauses: Calendar,
    /// Those whose pause ends in this pass, youngest first.
    due: Vec<AttemptId>,
}

impl Attempts {
    pub(crate) fn new() -> Self {
        let (stored, by_node, by_stage, counts, due) = Default::default();
        Self { stored, started: 0, by_node, by_stage, counts, pauses: Calendar::new(0), due }
    }

    /// Begins the counts of a stage, which is one of `room`.
    pub(crate) fn open(&mut self, stage: StageId, room: usize) {
        self.counts.resize(room, Counts::default());
        self.counts[stage.0 as usize] = Counts::default();
    }

    #[inline(always)]
    pub(crate) fn of(&self, stage: StageId) -> Counts {
        self.counts[stage.0 as usize]
    }

    #[inline(always)]
    pub(crate) fn count_finished(&mut self, stage: StageId) {
        self.counts[stage.0 as usize].finished += 1;
    }

    #[inline(always)]
    fn get_mut(&mut self, id: AttemptId) -> &mut Attempt {
        &mut self.stored[id.place()]
    }

    /// Stores an attempt, and gives it its `id`.
    #[inline(always)]
    pub(crate) fn insert(&mut self, p: impl Profile, attempt: Attempt) -> AttemptId {
        let (place, stored) = self.stored.claim(|| attempt);
        let id = AttemptId::new(self.started, place);
        (*stored, self.started) = (Attempt { id, ..attempt }, self.started + 1);
        p.has(F::PHASES).then(|| self.by_node.push(attempt.node, place));
        self.by_stage.push(attempt.task.stage.0 as usize, place);
        let counts = &mut self.counts[attempt.task.stage.0 as usize];
        counts.attempts += 1;
        counts.most_attempts = counts.most_attempts.max(counts.attempts);
        id
    }

    /// Forgets an attempt that has left its slot. It can be read until the next one starts.
    #[inline(always)]
    pub(crate) fn remove(&mut self, p: impl Profile, id: AttemptId) {
        let attempt = self.stored.remove(id.place());
        debug_assert!(attempt.state != AttemptState::Forgotten && !attempt.is_early);
        let is_listed =
            std::mem::replace(&mut attempt.state, AttemptState::Forgotten) == AttemptState::Lost || p.has(F::PHASES);
        let (stage, twin) = (attempt.task.stage, attempt.twin.filter(|_| p.has(F::SPECULATION)));
        twin.into_iter().for_each(|twin| self.get_mut(twin).twin = None);
        is_listed.then(|| self.by_node.remove(id.place()));
        self.by_stage.remove(id.place());
        self.counts[stage.0 as usize].attempts -= 1;
    }

    pub(crate) fn pair(&mut self, slow: AttemptId, copy: AttemptId) {
        (self.get_mut(slow).twin, self.get_mut(copy).twin) = (Some(copy), Some(slow));
    }

    #[inline(always)]
    pub(crate) fn set_early(&mut self, id: AttemptId, is_early: bool) {
        if std::mem::replace(&mut self.get_mut(id).is_early, is_early) != is_early {
            let stage = self[id].task.stage;
            let early = &mut self.counts[stage.0 as usize].early;
            *early = if is_early { *early + 1 } else { *early - 1 };
        }
    }

    /// Has an attempt that is off the cores do something that has no end of its own.
    #[inline(always)]
    pub(crate) fn set_state(&mut self, id: AttemptId, state: AttemptState) {
        self.get_mut(id).state = state;
    }

    /// Has an attempt's launch begin at a later time.
    #[inline(always)]
    pub(crate) fn put_off(&mut self, id: AttemptId, launch: f64) {
        self.get_mut(id).launch = launch;
    }

    #[inline(always)]
    pub(crate) fn slow_down(&mut self, id: AttemptId, factor: f64) {
        self.get_mut(id).slowdown *= factor;
    }

    /// Gives an attempt that is off the cores other work, and another point at which it fails.
    pub(crate) fn revise(&mut self, id: AttemptId, work: f64, fails_at: f64) {
        let attempt = self.get_mut(id);
        (attempt.work, attempt.fails_at) = (work, fails_at);
    }

    /// Has an attempt shuffle or work until it reaches `goal` or fails. Returns its node, the core-seconds that this
    /// takes there, and the place for their mark.
    #[inline(always)]
    pub(crate) fn start_stretch(&mut self, id: AttemptId, state: AttemptState, goal: f64) -> (usize, f64, &mut f64) {
        let attempt = self.get_mut(id);
        let goal = earlier(goal, attempt.fails_at);
        let core_seconds = if goal > attempt.done { (goal - attempt.done) * attempt.slowdown } else { 0.0 };
        (attempt.state, attempt.done) = (state, goal);
        (attempt.node, core_seconds, attempt.mark.insert(0.0))
    }

    /// An attempt leaves the cores, having `done` so much in all.
    #[inline(always)]
    pub(crate) fn end_stretch(&mut self, id: AttemptId, done: f64) {
        let attempt = self.get_mut(id);
        (attempt.done, attempt.mark) = (done, None);
    }

    /// The attempt, unless it is forgotten.
    #[inline]
    pub(crate) fn get(&self, id: AttemptId) -> Option<&Attempt> {
        Some(&self.stored[id.place()]).filter(|attempt| attempt.id == id && attempt.state != AttemptState::Forgotten)
    }

    /// The attempt that is stored at a place.
    #[inline]
    pub(crate) fn at(&self, place: usize) -> &Attempt {
        &self.stored[place as u32]
    }

    pub(crate) fn all(&self) -> impl Iterator<Item = &Attempt> {
        self.stored.places().filter(|attempt| attempt.state != AttemptState::Forgotten)
    }

    /// Lists attempts without phases, which their node is about to lose.
    pub(crate) fn list_on_node(&mut self, node: usize, labels: impl Iterator<Item = u64>) {
        let mut ids = Vec::from_iter(labels.map(AttemptId));
        ids.sort_unstable();
        ids.into_iter().for_each(|id| self.by_node.push(node, id.place()));
    }

    /// Oldest first.
    pub(crate) fn on_node(&self, node: usize) -> impl Iterator<Item = &Attempt> {
        self.by_node.members(node).map(|place| &self.stored[place])
    }

    /// Oldest first.
    pub(crate) fn in_stage(&self, stage: StageId) -> impl Iterator<Item = &Attempt> {
        self.by_stage.members(stage.0 as usize).map(|place| &self.stored[place])
    }

    /// Youngest first.
    pub(crate) fn latest_in_stage(&self, stage: StageId) -> impl Iterator<Item = &Attempt> {
        self.by_stage.latest_members(stage.0 as usize).map(|place| &self.stored[place])
    }

    #[inline(always)]
    pub(crate) fn next_pause_end(&self) -> f64 {
        self.pauses.next_time()
    }

    pub(crate) fn pause_end(&self, id: AttemptId) -> f64 {
        self.pauses.time_of(id.place() as usize)
    }

    /// Has an attempt that is off the cores do something `until` a time. Infinity calls that off.
    #[inline]
    pub(crate) fn pause(&mut self, id: AttemptId, until: f64) {
        self.pauses.grow(self.stored.room());
        self.pauses.set(id.place() as usize, until);
    }

    /// Lines up the attempts whose pause ends in this instant, for [`Self::next_due`].
    #[inline]
    pub(crate) fn gather_due(&mut self, clock: &Clock) {
        while clock.is_due(self.pauses.next_time()) {
            self.due.push(self.at(self.pauses.next_source()).id);
            self.pauses.clear(self.pauses.next_source());
        }
        self.due.sort_unstable_by(|a, b| b.cmp(a));
    }

    /// The oldest of them that the master still knows of.
    #[inline]
    pub(crate) fn next_due(&mut self) -> Option<AttemptId> {
        while let Some(id) = self.due.pop() {
            if self.get(id).is_some() {
                return Some(id);
            }
        }
        None
    }
}

impl Index<AttemptId> for Attempts {
    type Output = Attempt;

    #[inline(always)]
    fn index(&self, id: AttemptId) -> &Attempt {
        debug_assert_eq!(self.stored[id.place()].id, id, "its place was taken");
        &self.stored[id.place()]
    }
}
