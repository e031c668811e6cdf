//! Growing and shrinking: boot and drain.

use sim_core::{Seed, Stream};

use super::instant::Timer;
use super::streams::{Draw, Owner};
use super::{Cause, EventKind, NodeState, Simulation};

/// The boot times of each node number.
pub(super) struct Boots {
    seed: Seed,
    streams: Vec<Stream>,
}

impl Boots {
    pub(super) fn new(replication: Seed) -> Self {
        Self { seed: Owner::Nodes.seed(replication), streams: Vec::new() }
    }

    fn grow(&mut self, count: usize) {
        let new = self.streams.len()..count;
        self.streams.extend(new.map(|node| Draw::Boot.stream(self.seed.child(node as u64))));
    }
}

impl Simulation {
    /// Puts up the nodes that are there at time 0.
    pub(super) fn start_nodes(&mut self, count: usize) {
        self.make_room(count);
        (0..count).for_each(|node| self.bring_up(node));
    }

    fn make_room(&mut self, count: usize) {
        self.nodes.grow(count);
        self.roster.grow(count);
        self.boots.grow(count);
        self.health.grow(count);
        self.tracker.grow(count, &self.model.cluster);
        self.storage.iter_mut().for_each(|storage| storage.grow(count));
    }

    pub(super) fn resize(&mut self, size: u32) {
        let before = self.roster.size();
        self.meter.reconfigurations += u64::from(size != before);
        if size != before {
            self.log.note_cause(self.now, || Cause::Resized { from: before, to: size });
        }
        // Draining nodes are taken back first, so no number at or above the size is ever new.
        self.make_room(size as usize);
        (before..size).for_each(|_| self.add_node());
        (size..before).for_each(|_| self.remove_node());
        self.send_crews();
    }

    fn add_node(&mut self) {
        if let Some(node) = self.roster.lowest(NodeState::Draining) {
            return self.set_node_state(node, NodeState::Up);
        }
        let node = self.roster.lowest(NodeState::Absent).expect("room was made");
        let boot = self.model.cluster.boot.sample(&mut self.boots.streams[node]);
        self.timers.schedule(Timer::BootEnd(node), self.now + boot);
        self.set_node_state(node, NodeState::Booting);
    }

    fn remove_node(&mut self) {
        if let Some(node) = self.roster.highest(NodeState::Booting).or(self.roster.highest(NodeState::Down)) {
            return self.retire(node);
        }
        // If no node has a free slot, all run equally many tasks.
        let idlest = self.nodes.placement.idlest().or(self.roster.highest(NodeState::Up));
        let node = idlest.expect("a cluster that shrinks has a node");
        match self.nodes.is_idle(node) {
            true => self.retire(node),
            false => self.set_node_state(node, NodeState::Draining),
        }
    }

    /// Ends a boot, a repair or an outage.
    pub(super) fn bring_up(&mut self, node: usize) {
        self.set_node_state(node, NodeState::Up);
        self.start_uptime(node);
    }

    /// Takes a node without tasks out of the cluster.
    #[cold]
    pub(super) fn retire(&mut self, node: usize) {
        self.timers.cancel(Timer::BootEnd(node));
        self.forget_failures(node);
        self.set_node_state(node, NodeState::Absent);
    }

    pub(super) fn set_node_state(&mut self, node: usize, state: NodeState) {
        self.roster.set(self.now, node, state);
        self.nodes.set_takes_tasks(node, state == NodeState::Up);
        self.log.note(self.now, || EventKind::Node { node: node as u32, state });
        if self.tracker.is_on {
            self.follow_node(node, state);
        }
    }
}
