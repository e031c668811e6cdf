//! `w3` and `w3-large`: 40 maps and 10 reduces a job, on nodes of 2 cores, 3 map slots and 1 reduce slot.

mod jobs;
mod node;
mod sets;

use jobs::Jobs;
use node::{Node, SLOTS};
use sets::NodeSet;
pub(crate) use sets::WideSet;

use super::{Model, Random, Tally};
use crate::engines::{ARRIVAL, Clock, FIRST_NODE};

const MAP: usize = 0;
const REDUCE: usize = 1;

/// The mean gap between jobs, times the number of nodes.
const NODE_GAP: f64 = 250.0;
/// The mean work that a task of each phase starts with: a map, or a shuffle.
const FIRST_WORK: [f64; 2] = [8.0, 4.0];
const REDUCE_WORK: f64 = 6.0;

pub(crate) struct MapReduce<S> {
    random: Random,
    tally: Tally,
    gap: f64,
    jobs: Jobs,
    nodes: Vec<Node>,
    /// By phase and then by load, the nodes with a free slot.
    free: [[S; SLOTS]; 2],
    /// Nodes that were given a task in this event, so that each one's timer is set only once.
    changed: Vec<usize>,
}

impl<S: NodeSet> MapReduce<S> {
    pub(crate) fn new(tally: Tally, nodes: usize) -> Self {
        let mut model = Self {
            random: Random::new(),
            tally,
            gap: NODE_GAP / nodes as f64,
            jobs: Jobs::default(),
            nodes: vec![Node::IDLE; nodes],
            free: std::array::from_fn(|_| std::array::from_fn(|_| S::new(nodes))),
            changed: Vec::new(),
        };
        (0..nodes).for_each(|node| model.toggle_listing(node));
        model
    }

    /// Puts a node into the sets that its state calls for, or takes it out of them.
    #[inline(always)]
    fn toggle_listing(&mut self, number: usize) {
        let node = &self.nodes[number];
        for phase in [MAP, REDUCE] {
            self.free[phase][node.load() % SLOTS].toggle_if(node.has_room(phase), number);
        }
    }

    #[inline(always)]
    fn finish_stage(&mut self, now: f64, number: usize) {
        let node = &mut self.nodes[number];
        node.reach_next_finish(now);
        if node.is_ending_shuffle() {
            return node.start_reducing(self.random.exponential(REDUCE_WORK));
        }
        self.toggle_listing(number);
        let (job, phase) = self.nodes[number].remove_finished();
        self.toggle_listing(number);
        if let Some(arrival) = self.jobs.finish_task(job, phase) {
            self.tally.add(now - arrival);
        }
    }

    /// Starts waiting tasks of one phase. The timer of the node `in_hand` will be set in any case.
    #[inline(always)]
    fn fill_slots(&mut self, now: f64, phase: usize, in_hand: usize) {
        while self.jobs.has_waiting(phase)
            && let Some(number) = self.free[phase].iter().find_map(S::first)
        {
            self.toggle_listing(number);
            let (node, job) = (&mut self.nodes[number], self.jobs.start_task(phase));
            node.add(now, job, phase, self.random.exponential(FIRST_WORK[phase]));
            if number != in_hand && !std::mem::replace(&mut node.is_changed, true) {
                self.changed.push(number);
            }
            self.toggle_listing(number);
        }
    }

    #[inline(always)]
    fn set_timer(&mut self, clock: &mut impl Clock, number: usize) {
        if let Some(delay) = self.nodes[number].plan_next_finish() {
            clock.set(FIRST_NODE + number, delay);
        }
    }
}

impl<S: NodeSet> Model for MapReduce<S> {
    fn timers(&self) -> usize {
        FIRST_NODE + self.nodes.len()
    }

    fn start(&mut self, clock: &mut impl Clock) {
        clock.set(ARRIVAL, self.random.exponential(self.gap));
    }

    #[inline(always)]
    fn handle(&mut self, clock: &mut impl Clock, timer: usize) {
        let (now, node) = (clock.now(), timer.wrapping_sub(FIRST_NODE));
        if timer == ARRIVAL {
            self.jobs.admit(now);
            clock.set(ARRIVAL, self.random.exponential(self.gap));
        } else {
            self.finish_stage(now, node);
        }
        self.fill_slots(now, REDUCE, node);
        self.fill_slots(now, MAP, node);
        if timer != ARRIVAL {
            self.set_timer(clock, node);
        }
        while let Some(node) = self.changed.pop() {
            self.nodes[node].is_changed = false;
            self.set_timer(clock, node);
        }
    }

    fn tally(&self) -> &Tally {
        &self.tally
    }
}
