//! Nodes fail, come back, are ordered and leave, and the other parts follow.

use super::Engine;
use crate::engine::fleet::{Hold, NodeEvent};
use crate::engine::ids::NodeState;
use crate::engine::kernel::Timer;
use crate::engine::observers::{Cause, Detail, EventKind};
use crate::engine::profile::{Features as F, Profile};
use crate::model::{Output, Victim, limits};

impl Engine {
    /// Puts up the nodes that are there at time 0, with the data on them.
    pub(super) fn start_fleet(&mut self) {
        let count = self.model.cluster.nodes.initial() as usize;
        self.make_room(count);
        for node in 0..count {
            let change = self.fleet.install(&mut self.clock, node);
            self.follow_node(node, NodeEvent::BootEnd, change);
        }
        self.blocks.iter_mut().for_each(|blocks| blocks.write_all());
    }

    fn make_room(&mut self, count: usize) {
        let count = count + self.model.failures.spares as usize;
        self.fleet.grow(count);
        self.workers.grow(count, &self.model.cluster);
        self.placement.grow(self.features, &self.workers);
        if self.features.has(F::OUTPUTS) {
            self.outputs.grow(count);
        }
        if let Some(blocks) = &mut self.blocks {
            blocks.grow(count);
            self.locality.grow(&self.workers);
        }
    }

    /// Every change to a node goes through here.
    pub(super) fn move_node(&mut self, node: usize, event: NodeEvent) {
        let [before, after] = self.fleet.apply(&mut self.clock, node, event);
        if before != after {
            self.follow_node(node, event, [before, after]);
        } else if event == NodeEvent::Expiry {
            self.give_up_node(node);
        }
    }

    /// Draws the consequences of a node's new state for the other parts.
    fn follow_node(&mut self, node: usize, event: NodeEvent, [before, after]: [NodeState; 2]) {
        let (p, has_stopped) = (self.features, before.is_running() && !after.is_running());
        self.note(p, Detail::Jobs, |_| EventKind::Node { node: node as u32, state: after });
        self.workers.set_takes_tasks(node, after == NodeState::Up);
        self.placement.list(p, node, self.workers.load(node));
        self.work_left.rouse();
        if p.has(F::COLD_START) && after.is_running() && !before.is_running() {
            self.cold_starts.note_up(node);
        }
        if p.has(F::SHARES) {
            self.queues.share_out(self.fleet.roster().count(NodeState::Up));
        }
        if has_stopped {
            self.interrupt_tasks(node);
        }
        if p.has(F::IDLE_TIMES) {
            let load = self.workers.load(node);
            match after.is_running() {
                true => self.idle_times.follow(self.clock.now(), node, load.takes_tasks, load.tasks() == 0),
                false => self.idle_times.reset(node),
            }
        }
        if p.has(F::OUTPUTS) && !after.is_running() {
            self.part_with_outputs(node, event, after == NodeState::Absent);
        }
        let is_silent = after == NodeState::Down && self.model.hadoop.node_expiry > 0.0;
        if p.has(F::RECORDS) && (has_stopped || before == NodeState::Down) && !is_silent {
            self.give_up_node(node);
        }
        if let Some(blocks) = &mut self.blocks {
            blocks.follow_node(&mut self.clock, node, after, event != NodeEvent::Reclaim);
            self.locality.follow_node(&self.workers, node);
            self.explain_replicas();
        }
    }

    pub(super) fn explain_replicas(&mut self) {
        for (block, node) in self.blocks.as_mut().map(|blocks| blocks.take_written()).unwrap_or_default() {
            self.explain(|_| Cause::BlockCopied { block, node });
        }
    }

    fn part_with_outputs(&mut self, node: usize, event: NodeEvent, has_left: bool) {
        let departure = self.fleet.departure();
        let are_lost = match event {
            NodeEvent::Reclaim => departure.reclaim_loses_output,
            NodeEvent::Breakdown | NodeEvent::Outage(..) if self.model.hadoop.rerun_maps => true,
            _ => has_left && departure.output != Output::Survives,
        };
        if are_lost {
            self.lose_outputs(node);
        } else if has_left {
            self.outputs.hand_over(node);
        }
    }

    /// For an event that may need a crew, or free one.
    pub(super) fn move_node_and_crews(&mut self, node: usize, event: NodeEvent) {
        self.move_node(node, event);
        self.send_crews();
    }

    pub(super) fn send_crews(&mut self) {
        while let Some((node, until)) = self.fleet.send_crew(&mut self.clock) {
            self.explain(|_| Cause::Repairing { node: node as u32, until });
        }
    }

    pub(super) fn break_down(&mut self, node: usize) {
        self.move_node(node, NodeEvent::Breakdown);
        let blocks = self.blocks.as_mut().filter(|_| self.fleet.state(node) == NodeState::Down);
        if let Some((replicas, lost_blocks)) = blocks.and_then(|blocks| blocks.risk_disk(&mut self.clock, node)) {
            self.explain(|_| Cause::DiskLost { node: node as u32, replicas, lost_blocks });
        }
        if self.fleet.state(node) == NodeState::Down {
            self.call_spare();
        }
        self.send_crews();
    }

    fn hold_down(&mut self, node: usize, hold: Hold, until: f64) {
        self.explain(|_| Cause::Outage { node: node as u32, until });
        self.move_node(node, NodeEvent::Outage(hold, until));
    }

    pub(super) fn start_outages(&mut self) {
        while let Some(outage) = self.outages.take_due(&mut self.clock) {
            self.hold_down(outage.node as usize, Hold::Listed, outage.at + outage.down);
        }
    }

    pub(super) fn nodes_on(&self, rack: usize) -> impl Iterator<Item = usize> + use<> {
        (rack..self.fleet.room()).step_by(self.model.cluster.racks as usize)
    }

    fn hold_rack_down(&mut self, rack: usize, hold: Hold, until: f64) {
        self.explain(|_| Cause::RackOutage { rack: rack as u32 });
        self.nodes_on(rack).for_each(|node| self.hold_down(node, hold, until));
    }

    pub(super) fn break_rack(&mut self, rack: usize) {
        let until = self.outages.break_rack(&mut self.clock, rack);
        self.hold_rack_down(rack, Hold::Rack, until);
    }

    pub(super) fn start_rack_outages(&mut self) {
        while let Some(outage) = self.outages.take_due_of_rack(&mut self.clock) {
            self.hold_rack_down(outage.rack as usize, Hold::Listed, outage.at + outage.down);
        }
    }

    /// Fails a node that is up or draining, between two instants. Where nodes do not break down by themselves, it is
    /// down for `outage` seconds.
    pub(crate) fn fail_node(&mut self, node: usize, outage: f64) {
        if self.fleet.state(node).is_running() {
            self.intervene(|engine| match engine.model.failures.breakdowns {
                Some(_) => engine.break_down(node),
                None => engine.hold_down(node, Hold::Listed, engine.clock.now() + outage.max(0.0)),
            });
        }
    }

    /// Orders a size between two instants, within the limits on nodes and slots.
    pub(crate) fn set_size(&mut self, nodes: u32) {
        let most = limits::SLOTS / u64::from(self.model.cluster.slots.total());
        self.intervene(|engine| engine.resize(nodes.min(limits::NODES).min(most as u32)));
    }

    pub(crate) fn resize(&mut self, size: u32) {
        let (before, draining) = (self.fleet.roster().size(), self.fleet.roster().count(NodeState::Draining));
        if size == before {
            return;
        }
        self.meter.count_reconfiguration();
        self.explain(|_| Cause::Resized { from: before, to: size });
        // Where draining nodes are taken back first, no number at or above the size is ever new.
        let recalls = self.fleet.departure().recalls;
        self.make_room((if recalls || size < before { size } else { size + draining }) as usize);
        for _ in before..size {
            match self.fleet.roster().lowest(NodeState::Draining).filter(|_| recalls) {
                Some(node) => self.move_node(node, NodeEvent::Recall),
                None => self
                    .move_node(self.fleet.roster().lowest(NodeState::Absent).expect("room was made"), NodeEvent::Order),
            }
        }
        while self.fleet.roster().size() > size {
            self.remove_node();
        }
        self.send_crews();
    }

    fn remove_node(&mut self) {
        let roster = self.fleet.roster();
        let (booting, down) = (roster.highest(NodeState::Booting), roster.highest(NodeState::Down));
        let has_expired = || self.idle_times.first().is_some_and(|it| self.clock.is_due(self.idle_times.expiry(it)));
        let unused = match self.fleet.departure().victim {
            // An executor that has been granted comes, while one that has timed out goes.
            Victim::Idle => down.or(booting.filter(|_| !has_expired())),
            Victim::Emptiest | Victim::Blind => booting.or(down),
        };
        if let Some(node) = unused {
            return self.move_node(node, NodeEvent::Leave);
        }
        let victim = match self.fleet.departure().victim {
            Victim::Emptiest => self.placement.emptiest(),
            Victim::Blind => self.fleet.newest(),
            Victim::Idle => self.idle_times.first().or_else(|| self.placement.emptiest()),
        };
        // If no node has a free slot, all run equally many tasks.
        let node = victim.or(roster.highest(NodeState::Up)).expect("a cluster that shrinks has a node");
        let node = self.fleet.spare_on_demand(node);
        let event = if self.is_needed(node) { NodeEvent::Drain } else { NodeEvent::Leave };
        self.move_node(node, event);
    }

    /// Whether a node that is to leave has tasks, or anything else that holds it. If so, it will be checked again.
    fn is_needed(&mut self, node: usize) -> bool {
        let p = self.features;
        if self.workers.load(node).tasks() > 0 {
            return true;
        }
        if p.has(F::IDLE_TIMES) && !self.clock.is_due(self.idle_times.expiry(node)) {
            self.clock.at(self.idle_times.expiry(node), Timer::Drained(node));
            return true;
        }
        p.has(F::OUTPUTS) && self.fleet.departure().output == Output::Holds && self.outputs.hold(node)
    }

    /// Something that held a node has ended. A timer looks into it, so that no node leaves in the middle of a step.
    #[cold]
    pub(super) fn check_drain(&mut self, node: usize) {
        if self.fleet.state(node) == NodeState::Draining && self.workers.load(node).tasks() == 0 {
            self.clock.at(self.clock.now(), Timer::Drained(node));
        }
    }

    pub(super) fn let_go_if_drained(&mut self, node: usize) {
        if !self.is_needed(node) {
            self.move_node(node, NodeEvent::Leave);
        }
    }
}
