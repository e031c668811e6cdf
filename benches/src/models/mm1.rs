//! `w1`: M/M/1 at load 0.9.

use std::collections::VecDeque;

use super::{Model, Random, Tally};
use crate::engines::{ARRIVAL, Clock, FIRST_NODE, SERVER};

const GAP: f64 = 1.0 / 0.9;
const WORK: f64 = 1.0;

pub(crate) struct Mm1 {
    random: Random,
    tally: Tally,
    /// When each job arrived. The first is in service.
    queue: VecDeque<f64>,
}

impl Mm1 {
    pub(crate) fn new(tally: Tally) -> Self {
        Self { random: Random::new(), tally, queue: VecDeque::new() }
    }
}

impl Model for Mm1 {
    fn timers(&self) -> usize {
        FIRST_NODE
    }

    fn start(&mut self, clock: &mut impl Clock) {
        clock.set(ARRIVAL, self.random.exponential(GAP));
    }

    #[inline(always)]
    fn handle(&mut self, clock: &mut impl Clock, timer: usize) {
        if timer == ARRIVAL {
            self.queue.push_back(clock.now());
            if self.queue.len() == 1 {
                clock.set(SERVER, self.random.exponential(WORK));
            }
            clock.set(ARRIVAL, self.random.exponential(GAP));
        } else {
            self.tally.add(clock.now() - self.queue.pop_front().expect("a job was in service"));
            if !self.queue.is_empty() {
                clock.set(SERVER, self.random.exponential(WORK));
            }
        }
    }

    fn tally(&self) -> &Tally {
        &self.tally
    }
}
