//! Breakdowns, repair crews and listed outages. A node is up when neither cause holds it down.

use std::collections::BTreeMap;

use sim_core::{Seed, Stream};

use super::instant::Timer;
use super::streams::{Draw, Owner};
use super::{Cause, NodeState, Simulation};

pub(super) struct Health {
    seed: Seed,
    nodes: Vec<NodeHealth>,
    /// Broken nodes without a crew, by the number of their breakdown.
    waiting: BTreeMap<u64, usize>,
    busy_crews: u32,
    next_outage: usize,
    pub(super) breakdowns: u64,
}

struct NodeHealth {
    uptime: Stream,
    repair: Stream,
    fault: Option<Fault>,
    outage_end: Option<f64>,
}

enum Fault {
    Waiting(u64),
    InRepair,
}

impl Health {
    pub(super) fn new(replication: Seed) -> Self {
        let seed = Owner::Nodes.seed(replication);
        Self { seed, nodes: Vec::new(), waiting: BTreeMap::new(), busy_crews: 0, next_outage: 0, breakdowns: 0 }
    }

    pub(super) fn awaits_crew(&self, node: usize) -> bool {
        matches!(self.nodes.get(node), Some(NodeHealth { fault: Some(Fault::Waiting(_)), .. }))
    }

    pub(super) fn grow(&mut self, count: usize) {
        self.nodes.extend((self.nodes.len()..count).map(|node| {
            let seed = self.seed.child(node as u64);
            NodeHealth {
                uptime: Draw::Uptime.stream(seed),
                repair: Draw::Repair.stream(seed),
                fault: None,
                outage_end: None,
            }
        }));
    }
}

impl Simulation {
    pub(super) fn start_uptime(&mut self, node: usize) {
        if let Some(breakdowns) = &self.model.failures.breakdowns {
            let uptime = breakdowns.uptime.sample(&mut self.health.nodes[node].uptime);
            self.timers.schedule(Timer::Breakdown(node), self.now + uptime);
        }
    }

    pub(super) fn break_down(&mut self, node: usize) {
        self.health.breakdowns += 1;
        if self.take_down(node) {
            if let Some(storage) = &mut self.storage
                && let Some(loss) = storage.risk_disk(self.now, &mut self.timers, node)
            {
                self.log.note_cause(self.now, || loss);
            }
            self.health.nodes[node].fault = Some(Fault::Waiting(self.health.breakdowns));
            self.health.waiting.insert(self.health.breakdowns, node);
            self.send_crews();
        }
    }

    pub(super) fn send_crews(&mut self) {
        let (Some(breakdowns), health) = (&self.model.failures.breakdowns, &mut self.health) else { return };
        while breakdowns.crews.is_none_or(|crews| health.busy_crews < crews)
            && let Some((_, node)) = health.waiting.pop_first()
        {
            health.busy_crews += 1;
            health.nodes[node].fault = Some(Fault::InRepair);
            let repair = breakdowns.repair.sample(&mut health.nodes[node].repair);
            self.timers.schedule(Timer::RepairEnd(node), self.now + repair);
            self.log.note_cause(self.now, || Cause::Repairing { node: node as u32, until: self.now + repair });
        }
    }

    pub(super) fn end_repair(&mut self, node: usize) {
        self.health.busy_crews -= 1;
        self.health.nodes[node].fault = None;
        self.bring_up_if_sound(node);
        self.send_crews();
    }

    pub(super) fn schedule_outages(&mut self) {
        if let Some(outage) = self.model.failures.outages.get(self.health.next_outage) {
            self.timers.schedule(Timer::Outages, outage.at);
        }
    }

    pub(super) fn start_outages(&mut self) {
        while let Some(&outage) = self.model.failures.outages.get(self.health.next_outage)
            && outage.at <= self.instant_end
        {
            self.health.next_outage += 1;
            self.hold_down(outage.node as usize, outage.at + outage.down);
        }
        self.schedule_outages();
    }

    /// Starts or lengthens a node's outage.
    pub(super) fn hold_down(&mut self, node: usize, until: f64) {
        self.log.note_cause(self.now, || Cause::Outage { node: node as u32, until });
        if self.take_down(node) {
            let end = self.health.nodes[node].outage_end.unwrap_or(0.0).max(until);
            self.health.nodes[node].outage_end = Some(end);
            self.timers.schedule(Timer::OutageEnd(node), end);
        }
    }

    pub(super) fn end_outage(&mut self, node: usize) {
        self.health.nodes[node].outage_end = None;
        self.bring_up_if_sound(node);
    }

    /// Returns whether the node is now down, as opposed to gone or not yet there.
    fn take_down(&mut self, node: usize) -> bool {
        match self.roster.state(node) {
            NodeState::Absent | NodeState::Booting | NodeState::Down => {}
            NodeState::Up => {
                self.timers.cancel(Timer::Breakdown(node));
                self.set_node_state(node, NodeState::Down);
                self.interrupt_tasks(node);
            }
            NodeState::Draining => {
                self.interrupt_tasks(node);
                self.retire(node);
            }
        }
        self.roster.state(node) == NodeState::Down
    }

    fn bring_up_if_sound(&mut self, node: usize) {
        if let NodeHealth { fault: None, outage_end: None, .. } = self.health.nodes[node] {
            self.bring_up(node);
        }
    }

    /// Drops everything pending for a node that leaves, and frees its crew.
    pub(super) fn forget_failures(&mut self, node: usize) {
        for timer in [Timer::Breakdown(node), Timer::RepairEnd(node), Timer::OutageEnd(node)] {
            self.timers.cancel(timer);
        }
        self.health.nodes[node].outage_end = None;
        match self.health.nodes[node].fault.take() {
            Some(Fault::Waiting(number)) => _ = self.health.waiting.remove(&number),
            Some(Fault::InRepair) => self.health.busy_crews -= 1,
            None => {}
        }
    }
}
