//! What one writes by hand: a binary heap, with cancelled events left in it.

use std::cmp::Ordering;
use std::collections::BinaryHeap;

use super::{Clock, Generations};
use crate::models::Model;

struct Event {
    /// The bits of a time that is not negative sort as the time does.
    time: u64,
    timer: u32,
    generation: u32,
}

/// By time alone, and the earliest is the greatest.
impl Ord for Event {
    #[inline(always)]
    fn cmp(&self, other: &Self) -> Ordering {
        other.time.cmp(&self.time)
    }
}

impl PartialOrd for Event {
    #[inline(always)]
    fn partial_cmp(&self, other: &Self) -> Option<Ordering> {
        Some(self.cmp(other))
    }
}

impl PartialEq for Event {
    fn eq(&self, other: &Self) -> bool {
        self.time == other.time
    }
}

impl Eq for Event {}

struct Heap {
    now: f64,
    events: BinaryHeap<Event>,
    generations: Generations,
}

impl Clock for Heap {
    #[inline(always)]
    fn now(&self) -> f64 {
        self.now
    }

    #[inline(always)]
    fn set(&mut self, timer: usize, delay: f64) {
        let generation = self.generations.renew(timer);
        self.events.push(Event { time: (self.now + delay).to_bits(), timer: timer as u32, generation });
    }

    #[inline(always)]
    fn cancel(&mut self, timer: usize) {
        self.generations.renew(timer);
    }
}

pub(super) fn run(mut model: impl Model) -> f64 {
    let mut heap = Heap { now: 0.0, events: BinaryHeap::new(), generations: Generations::new(model.timers()) };
    model.start(&mut heap);
    while !model.tally().is_full() {
        let event = heap.events.pop().expect("an arrival is always pending");
        if heap.generations.is_current(event.timer as usize, event.generation) {
            heap.now = f64::from_bits(event.time);
            model.handle(&mut heap, event.timer as usize);
        }
    }
    model.tally().mean()
}
