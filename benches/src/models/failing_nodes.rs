//! `w2`: jobs of one map and one reduce, reduces first, on ten nodes that share a repair crew.

use std::collections::VecDeque;

use super::{Model, Random, Tally};
use crate::engines::{ARRIVAL, Clock, FIRST_NODE, SERVER};

const NODES: usize = 10;
const MAX_JOBS: u32 = 500;
const GAP: f64 = 1.0 / 3.0;
const WORK: f64 = 1.0 / 3.5;
const UPTIME: f64 = 100.0;
const REPAIR: f64 = 10.0;

/// Each node has a timer for its task and, from this number up, one for its uptime.
const FIRST_UPTIME: usize = FIRST_NODE + NODES;

const MAP: usize = 0;
const REDUCE: usize = 1;

pub(crate) struct FailingNodes {
    random: Random,
    tally: Tally,
    jobs: u32,
    /// For each phase, when each waiting job arrived.
    waiting: [VecDeque<f64>; 2],
    /// The arrival and the phase of each busy node's job.
    running: [(f64, usize); NODES],
    /// A bit for each node that is up and has no task.
    idle: u32,
    /// Failed nodes. The crew is at the first.
    down: VecDeque<usize>,
}

impl FailingNodes {
    pub(crate) fn new(tally: Tally) -> Self {
        Self {
            random: Random::new(),
            tally,
            jobs: 0,
            waiting: Default::default(),
            running: Default::default(),
            idle: 0,
            down: VecDeque::new(),
        }
    }

    #[inline(always)]
    fn arrive(&mut self, clock: &mut impl Clock) {
        if self.jobs < MAX_JOBS {
            self.jobs += 1;
            self.waiting[MAP].push_back(clock.now());
        }
        clock.set(ARRIVAL, self.random.exponential(GAP));
    }

    #[inline(always)]
    fn finish_task(&mut self, now: f64, node: usize) {
        let (arrival, phase) = self.running[node];
        self.idle |= 1 << node;
        if phase == MAP {
            self.waiting[REDUCE].push_back(arrival);
        } else {
            self.jobs -= 1;
            self.tally.add(now - arrival);
        }
    }

    #[inline(always)]
    fn fail(&mut self, clock: &mut impl Clock, node: usize) {
        if self.idle & 1 << node == 0 {
            // Exponential work has no memory, so drawing it again is the same as resuming.
            let (arrival, phase) = self.running[node];
            self.waiting[phase].push_front(arrival);
            clock.cancel(FIRST_NODE + node);
        }
        self.idle &= !(1 << node);
        self.down.push_back(node);
        if self.down.len() == 1 {
            clock.set(SERVER, self.random.exponential(REPAIR));
        }
    }

    #[inline(always)]
    fn end_repair(&mut self, clock: &mut impl Clock) {
        let node = self.down.pop_front().expect("a node was in repair");
        self.bring_up(clock, node);
        if !self.down.is_empty() {
            clock.set(SERVER, self.random.exponential(REPAIR));
        }
    }

    #[inline(always)]
    fn bring_up(&mut self, clock: &mut impl Clock, node: usize) {
        self.idle |= 1 << node;
        clock.set(FIRST_UPTIME + node, self.random.exponential(UPTIME));
    }

    #[inline(always)]
    fn fill_nodes(&mut self, clock: &mut impl Clock) {
        while self.idle != 0 {
            let phase = if self.waiting[REDUCE].is_empty() { MAP } else { REDUCE };
            let Some(arrival) = self.waiting[phase].pop_front() else { break };
            let node = self.idle.trailing_zeros() as usize;
            self.idle &= self.idle - 1;
            self.running[node] = (arrival, phase);
            clock.set(FIRST_NODE + node, self.random.exponential(WORK));
        }
    }
}

impl Model for FailingNodes {
    fn timers(&self) -> usize {
        FIRST_UPTIME + NODES
    }

    fn start(&mut self, clock: &mut impl Clock) {
        clock.set(ARRIVAL, self.random.exponential(GAP));
        (0..NODES).for_each(|node| self.bring_up(clock, node));
    }

    #[inline(always)]
    fn handle(&mut self, clock: &mut impl Clock, timer: usize) {
        match timer {
            ARRIVAL => self.arrive(clock),
            SERVER => self.end_repair(clock),
            FIRST_NODE..FIRST_UPTIME => self.finish_task(clock.now(), timer - FIRST_NODE),
            _ => self.fail(clock, timer - FIRST_UPTIME),
        }
        self.fill_nodes(clock);
    }

    fn tally(&self) -> &Tally {
        &self.tally
    }
}
