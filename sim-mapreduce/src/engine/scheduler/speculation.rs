//! Speculative copies, by the rule of YARN's `DefaultSpeculator`: back up the task with the most to gain.
//!
//! Hadoop looks at every task each second. Here an attempt's end is estimated each time its age doubles.

use std::collections::{BTreeSet, BinaryHeap};

use sim_core::Calendar;

use super::{Placement, View, Want};
use crate::engine::ids::{AttemptId, Pool, StageId};
use crate::engine::jobs::{Attempt, Attempts};
use crate::engine::kernel::{Clock, Timer};

/// The share of a stage's tasks that must have finished, to say how long a fresh attempt takes.
const SAMPLE_SHARE: f64 = 0.05;

/// A stage may have this many copies, or one for so many tasks, or one for so many attempts under way.
const COPIES: u32 = 10;
const TASKS_PER_COPY: u32 = 100;
const ATTEMPTS_PER_COPY: u32 = 10;

/// The seconds for which the speculator sleeps after it starts a copy: `retry-after-speculate`.
const SLEEP: f64 = 15.0;

/// How an attempt is getting on.
#[derive(Clone, Copy, Default)]
struct Pace {
    /// When it took its slot; for an early reduce, when its maps were done.
    began: f64,
    /// When its last stretch of work began, and what it had done by then.
    timed_from: (f64, f64),
    /// Its estimated end as bits, while it is among the candidates.
    end: Option<u64>,
}

/// A stage whose copy finds no slot: its pool, and the node that will not do.
type Aside = (Pool, usize, StageId);

/// How the attempts of one stage compare.
#[derive(Clone, Default)]
struct Race {
    finished: u64,
    finished_seconds: f64,
    /// The attempts without a twin, by their estimated end. An estimate that no longer holds is dropped when it is met.
    candidates: BinaryHeap<(u64, AttemptId)>,
    /// Those that have yet to join them, and their latest end. Most are out of date before any could matter.
    entrants: Vec<(u64, AttemptId)>,
    latest_entrant: u64,
    copies: u32,
    /// The nodes on which an attempt got a copy.
    slow_nodes: BTreeSet<usize>,
    is_asleep: bool,
    wakes_at: f64,
    aside: Option<Aside>,
}

#[derive(Clone)]
pub(crate) struct Speculator {
    /// How long an attempt works before it is first estimated.
    after: f64,
    races: Vec<Race>,
    /// Of each attempt, by its place: its pace, and when it is next estimated.
    paces: Vec<Pace>,
    estimates: Calendar,
    /// Out of the queue until another node has a free slot. In it, each would be tried again at every event.
    aside: BTreeSet<Aside>,
}

fn still_holds(&(end, id): &(u64, AttemptId), paces: &[Pace], attempts: &Attempts) -> bool {
    paces[id.place() as usize].end == Some(end) && attempts.get(id).is_some()
}

impl Race {
    /// From the `next` on, the first estimate of an attempt that has worked `since` a time that is not replaced before
    /// the speculator wakes.
    #[inline(always)]
    fn first_to_count(&self, mut next: f64, since: f64) -> f64 {
        while next + (next - since) < self.wakes_at && next > since {
            next += next - since;
        }
        next
    }

    #[cold]
    fn drop_stale(&mut self, paces: &[Pace], attempts: &Attempts) {
        self.candidates.retain(|candidate| still_holds(candidate, paces, attempts));
        self.admit_entrants(paces, attempts);
    }

    #[inline(never)]
    fn admit_entrants(&mut self, paces: &[Pace], attempts: &Attempts) {
        self.candidates.extend(self.entrants.drain(..).filter(|entrant| still_holds(entrant, paces, attempts)));
        self.latest_entrant = 0;
    }
}

impl Speculator {
    pub(crate) fn new(after: f64) -> Self {
        Self { after, races: Vec::new(), paces: Vec::new(), estimates: Calendar::new(0), aside: BTreeSet::new() }
    }

    #[inline(always)]
    pub(crate) fn next_estimate(&self) -> f64 {
        self.estimates.next_time()
    }

    fn race(&mut self, stage: StageId) -> &mut Race {
        &mut self.races[stage.0 as usize]
    }

    fn pace(&mut self, id: AttemptId) -> &mut Pace {
        &mut self.paces[id.place() as usize]
    }

    /// Begins the race of a stage, which is one of `room`.
    pub(crate) fn open(&mut self, stage: StageId, room: usize) {
        self.races.resize_with(room, Race::default);
        let Race { mut candidates, mut entrants, .. } = std::mem::take(self.race(stage));
        candidates.clear();
        entrants.clear();
        *self.race(stage) = Race { candidates, entrants, ..Race::default() };
    }

    pub(crate) fn close(&mut self, clock: &mut Clock, stage: StageId) {
        self.recall(stage);
        if self.race(stage).is_asleep {
            clock.cancel(Timer::SpeculatorWakes(stage));
        }
    }

    pub(crate) fn wake(&mut self, stage: StageId) {
        self.race(stage).is_asleep = false;
    }

    #[inline(always)]
    fn recall(&mut self, stage: StageId) {
        if let Some(aside) = self.race(stage).aside {
            self.race(stage).aside = None;
            self.aside.remove(&aside);
        }
    }

    #[inline]
    pub(crate) fn note_start(&mut self, now: f64, id: AttemptId) {
        if id.place() as usize >= self.paces.len() {
            self.paces.resize(id.place() as usize + 1, Pace::default());
            self.estimates.grow(self.paces.len());
        }
        *self.pace(id) = Pace { began: now, timed_from: (now, 0.0), end: None };
    }

    /// An early reduce has got its input.
    pub(crate) fn note_release(&mut self, now: f64, id: AttemptId) {
        self.pace(id).began = now;
    }

    /// An attempt begins to work, or is lost before it could.
    #[inline]
    pub(crate) fn start_timing(&mut self, now: f64, attempt: &Attempt) {
        self.pace(attempt.id).timed_from = (now, attempt.done);
        let next = self.races[attempt.task.stage.0 as usize].first_to_count(now + self.after, now);
        self.estimates.set(attempt.id.place() as usize, next);
    }

    #[inline]
    pub(crate) fn note_finish(&mut self, now: f64, attempt: &Attempt) {
        let seconds = now - self.pace(attempt.id).began;
        let race = self.race(attempt.task.stage);
        (race.finished, race.finished_seconds) = (race.finished + 1, race.finished_seconds + seconds);
    }

    /// Drops an attempt that is about to be forgotten from the race.
    #[inline]
    pub(crate) fn forget(&mut self, attempt: &Attempt) {
        self.estimates.clear(attempt.id.place() as usize);
        self.race(attempt.task.stage).copies -= u32::from(attempt.twin.is_some());
    }

    /// Extrapolates the progress of the attempt whose estimate is due first, and returns its stage.
    #[inline(always)]
    pub(crate) fn estimate(&mut self, clock: &Clock, view: View) -> StageId {
        let (now, place) = (view.now, self.estimates.next_source());
        let (attempt, (since, done_before)) = (view.attempts.at(place), self.paces[place].timed_from);
        let (stage, done) = (attempt.task.stage, view.work_done(attempt));
        let progress = done - done_before;
        let left = if progress > 0.0 { (now - since) * (attempt.work - done) / progress } else { f64::INFINITY };
        self.paces[place].end = attempt.twin.is_none().then(|| (now + left).to_bits());
        if let Some(end) = self.paces[place].end {
            let race = &mut self.races[stage.0 as usize];
            if race.candidates.len() + race.entrants.len() > 8 * view.attempts.of(stage).attempts as usize + 256 {
                race.drop_stale(&self.paces, view.attempts);
            }
            race.entrants.push((end, attempt.id));
            race.latest_entrant = race.latest_entrant.max(end);
        }
        let next = now + (now - since);
        let race = &self.races[stage.0 as usize];
        self.estimates.set(place, if clock.is_due(next) { f64::INFINITY } else { race.first_to_count(next, since) });
        stage
    }

    /// The attempt that a copy started now would beat by the most, if its stage may have one.
    #[inline(always)]
    pub(crate) fn slowest(&mut self, clock: &Clock, view: View, stage: StageId) -> Option<AttemptId> {
        let (race, tasks) = (&mut self.races[stage.0 as usize], view.jobs[stage].tasks);
        (!race.is_asleep && race.finished as f64 >= (SAMPLE_SHARE * f64::from(tasks)).max(1.0)).then_some(())?;
        let most = || (tasks / TASKS_PER_COPY).max(view.attempts.of(stage).attempts / ATTEMPTS_PER_COPY);
        (race.copies < COPIES || race.copies < most()).then_some(())?;
        let fresh_end = clock.instant_end() + race.finished_seconds / race.finished as f64;
        if f64::from_bits(race.latest_entrant) > fresh_end {
            race.admit_entrants(&self.paces, view.attempts);
        }
        loop {
            let candidate = race.candidates.peek().filter(|(end, _)| f64::from_bits(*end) > fresh_end)?;
            if still_holds(candidate, &self.paces, view.attempts) {
                return Some(candidate.1);
            }
            race.candidates.pop();
        }
    }

    /// What a stage wants that has its input and no waiting task.
    #[inline(always)]
    pub(crate) fn want(&mut self, clock: &Clock, view: View, stage: StageId) -> Want {
        self.recall(stage);
        if self.slowest(clock, view, stage).is_some() { Want::Copy } else { Want::Nothing }
    }

    /// The node for a copy of a `slow` attempt. One other than its own must have a free slot.
    pub(crate) fn place_copy(&mut self, clock: &mut Clock, placement: &Placement, slow: &Attempt, pool: Pool) -> usize {
        let (stage, beside) = (slow.task.stage, slow.node);
        let race = &mut self.races[stage.0 as usize];
        // Left to the placement rule, a copy would favour a slow node that earlier copies have emptied.
        let unsuspected = placement.least_busy(pool, |node| node != beside && !race.slow_nodes.contains(&node));
        let node = unsuspected.or_else(|| placement.least_busy(pool, |node| node != beside)).expect("a slot is free");
        race.slow_nodes.insert(beside);
        (race.copies, race.is_asleep, race.wakes_at) = (race.copies + 1, true, clock.now() + SLEEP);
        clock.after(SLEEP, Timer::SpeculatorWakes(stage));
        self.pace(slow.id).end = None;
        node
    }

    #[inline(always)]
    pub(crate) fn has_set_aside(&self) -> bool {
        !self.aside.is_empty()
    }

    /// Keeps a stage in mind until a node other than `but` has a free slot.
    pub(crate) fn set_aside(&mut self, stage: StageId, pool: Pool, but: usize) {
        self.race(stage).aside = Some((pool, but, stage));
        self.aside.insert((pool, but, stage));
    }

    /// Takes back a stage that was set aside, and for which there now is such a node.
    pub(crate) fn take_back(&mut self, placement: &Placement) -> Option<StageId> {
        let mut from = (Pool::Main, 0, StageId(0));
        loop {
            let &(pool, node, stage) = self.aside.range(from..).next()?;
            if placement.has_slot_apart_from(pool, node) {
                self.recall(stage);
                return Some(stage);
            }
            from = (pool, node + 1, StageId(0));
        }
    }
}
