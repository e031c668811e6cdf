//! Processor sharing by virtual time: the work that each task on the node has been given so far.

use std::hint::select_unpredictable;

use super::{MAP, REDUCE};

/// Three slots for maps, and then one for a reduce.
pub(super) const SLOTS: usize = 4;
const REDUCE_SLOT: usize = 3;

/// By load, each task's speed on two cores, and its inverse.
const SPEED: [f64; SLOTS + 1] = [1.0, 1.0, 1.0, 2.0 / 3.0, 0.5];
const SLOWDOWN: [f64; SLOTS + 1] = [1.0, 1.0, 1.0, 1.5, 2.0];

#[derive(Clone, Copy)]
pub(super) struct Node {
    virtual_time: f64,
    updated: f64,
    /// The virtual time at which each slot's task ends its stage; infinite if the slot is free.
    ends: [f64; SLOTS],
    jobs: [u32; SLOTS],
    /// A bit for each slot in use.
    used: u8,
    load: u8,
    /// The slot that the node's timer is set for.
    next: u8,
    is_shuffling: bool,
    pub(super) is_changed: bool,
}

impl Node {
    pub(super) const IDLE: Self = Self {
        virtual_time: 0.0,
        updated: 0.0,
        ends: [f64::INFINITY; SLOTS],
        jobs: [0; SLOTS],
        used: 0,
        load: 0,
        next: 0,
        is_shuffling: false,
        is_changed: false,
    };

    #[inline(always)]
    pub(super) fn load(&self) -> usize {
        self.load.into()
    }

    #[inline(always)]
    pub(super) fn has_room(&self, phase: usize) -> bool {
        !self.used & [0b0111, 0b1000][phase] != 0
    }

    #[inline(always)]
    fn next_slot(&self) -> usize {
        usize::from(self.next) % SLOTS
    }

    #[inline(always)]
    pub(super) fn add(&mut self, now: f64, job: u32, phase: usize, work: f64) {
        self.virtual_time += (now - self.updated) * SPEED[self.load()];
        self.updated = now;
        let slot = if phase == MAP { self.used.trailing_ones() as usize % SLOTS } else { REDUCE_SLOT };
        (self.ends[slot], self.jobs[slot]) = (self.virtual_time + work, job);
        self.used |= 1 << slot;
        self.load += 1;
        self.is_shuffling |= phase == REDUCE;
    }

    /// The time until a task ends its stage, unless the node is idle.
    #[inline(always)]
    pub(super) fn plan_next_finish(&mut self) -> Option<f64> {
        let earlier =
            |a: (u8, f64), b: (u8, f64)| (select_unpredictable(b.1 < a.1, b.0, a.0), if b.1 < a.1 { b.1 } else { a.1 });
        let [a, b, c, d] = self.ends;
        let (slot, end) = earlier(earlier((0, a), (1, b)), earlier((2, c), (3, d)));
        self.next = slot;
        (self.load > 0).then(|| ((end - self.virtual_time) * SLOWDOWN[self.load()]).max(0.0))
    }

    #[inline(always)]
    pub(super) fn reach_next_finish(&mut self, now: f64) {
        (self.virtual_time, self.updated) = (self.ends[self.next_slot()], now);
    }

    #[inline(always)]
    pub(super) fn is_ending_shuffle(&self) -> bool {
        (self.next_slot() == REDUCE_SLOT) & self.is_shuffling
    }

    #[inline(always)]
    pub(super) fn start_reducing(&mut self, work: f64) {
        (self.ends[REDUCE_SLOT], self.is_shuffling) = (self.virtual_time + work, false);
    }

    /// Frees the slot of the task that just ended, and returns its job and phase.
    #[inline(always)]
    pub(super) fn remove_finished(&mut self) -> (u32, usize) {
        let slot = self.next_slot();
        self.ends[slot] = f64::INFINITY;
        self.used ^= 1 << slot;
        self.load -= 1;
        (self.jobs[slot], if slot == REDUCE_SLOT { REDUCE } else { MAP })
    }
}
