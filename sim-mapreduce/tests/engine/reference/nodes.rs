//! Nodes that fail, are repaired, boot and are taken away.

use sim_mapreduce::cluster::NodeState::{self, Absent, Booting, Down, Draining, Up};
use sim_mapreduce::model::{Output, Spot};

use super::{INSTANT, NEVER, Reference, constant};

#[derive(Clone)]
pub(super) struct Node {
    pub(super) state: NodeState,
    ordered_at: f64,
    /// How many times nodes had come up before it last did.
    pub(super) seniority: usize,
    /// When a spot node that was taken away can be had again. Until then it is absent, but counts toward the size.
    pub(super) replaced_at: f64,
    /// Since it came up.
    pub(super) tasks_started: u32,
    boot_ends: f64,
    lifetime_ends: f64,
    uptime_ends: f64,
    repair_ends: f64,
    outage_ends: f64,
    pub(super) drain_ends: f64,
    expires: f64,
    /// When its replicas count as missing.
    pub(super) dies: f64,
    pub(super) idle_since: Option<f64>,
    /// The jobs that it has written output for since it came up.
    pub(super) wrote_for: Vec<usize>,
}

impl Node {
    pub(super) const ABSENT: Self = Self {
        state: Absent,
        tasks_started: 0,
        ordered_at: 0.0,
        seniority: 0,
        replaced_at: NEVER,
        boot_ends: NEVER,
        lifetime_ends: NEVER,
        uptime_ends: NEVER,
        repair_ends: NEVER,
        outage_ends: NEVER,
        drain_ends: NEVER,
        expires: NEVER,
        dies: NEVER,
        idle_since: None,
        wrote_for: Vec::new(),
    };

    pub(super) fn takes_tasks(&self) -> bool {
        self.state == Up
    }

    pub(super) fn is_running(&self) -> bool {
        matches!(self.state, Up | Draining)
    }
}

/// Why a node leaves.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Exit {
    Released,
    Failed,
    Reclaimed,
}

impl Reference<'_> {
    pub(super) fn next_node_event(&self) -> f64 {
        let timers = |it: &Node| {
            let of_failures = [it.uptime_ends, it.repair_ends, it.outage_ends, it.expires];
            of_failures.into_iter().chain([it.boot_ends, it.drain_ends, it.lifetime_ends, it.replaced_at])
        };
        let outage = self.model.failures.outages.get(self.outages_begun).map_or(NEVER, |outage| outage.at);
        let of_rack = self.model.failures.rack_outages.get(self.rack_outages_begun).map_or(NEVER, |outage| outage.at);
        let drained = self.nodes_that_are(Draining).map(|node| self.needed_until(node));
        let releases = self.releases.iter().map(|release| release.0).filter(|&end| !self.is_due(end));
        let others = drained.chain(releases).chain(self.rack_uptime_ends.iter().copied());
        self.nodes.iter().flat_map(timers).chain(others).fold(outage.min(of_rack), f64::min)
    }

    pub(super) fn spot_pool(&self, node: usize) -> Option<&Spot> {
        self.model.cluster.spot.as_ref().filter(|spot| node >= spot.on_demand as usize)
    }

    pub(super) fn set_state(&mut self, node: usize, state: NodeState) {
        if matches!(state, Booting | Down) {
            self.nodes[node].tasks_started = 0;
        }
        (self.nodes[node].state, self.is_roused) = (state, true);
        if state == Up {
            (self.nodes[node].seniority, self.comings_up) = (self.comings_up, self.comings_up + 1);
        }
    }

    /// Has each node whose timer is due `act`, lowest number first.
    fn when_due(&mut self, timer: fn(&mut Node) -> &mut f64, act: fn(&mut Self, usize)) {
        for node in 0..self.nodes.len() {
            if *timer(&mut self.nodes[node]) <= self.now + INSTANT {
                *timer(&mut self.nodes[node]) = NEVER;
                act(self, node);
            }
        }
    }

    pub(super) fn boot(&mut self, node: usize) {
        let boot_ends = self.now + constant(&self.model.cluster.boot);
        self.nodes[node] = Node { boot_ends, ordered_at: self.now, ..Node::ABSENT };
        self.set_state(node, Booting);
    }

    pub(super) fn install(&mut self, node: usize) {
        self.nodes[node].lifetime_ends = self.now + self.spot_pool(node).map_or(NEVER, |spot| constant(&spot.lifetime));
        self.set_state(node, Up);
        self.start_uptime(node);
    }

    fn group(&self, node: usize) -> Option<&sim_mapreduce::model::NodeGroup> {
        self.model.cluster.groups.iter().flat_map(|group| vec![group; group.nodes as usize]).nth(node)
    }

    fn start_uptime(&mut self, node: usize) {
        let usual = self.model.failures.breakdowns.as_ref().map(|breakdowns| &breakdowns.uptime);
        let uptime = self.group(node).and_then(|group| group.uptime.as_ref()).or(usual).map_or(NEVER, constant);
        self.nodes[node].uptime_ends = self.now + uptime;
    }

    fn bring_up_if_sound(&mut self, node: usize) {
        let Node { repair_ends, outage_ends, .. } = self.nodes[node];
        if repair_ends == NEVER && outage_ends == NEVER && !self.repair_queue.contains(&node) {
            self.nodes[node].expires = NEVER;
            self.give_up_node(node);
            self.set_state(node, Up);
            self.start_uptime(node);
            self.follow_disk(node);
        }
    }

    /// Takes a node out of service, and says whether it stays in the cluster.
    fn take_down(&mut self, node: usize) -> bool {
        if self.nodes[node].state == Draining {
            self.remove(node, Exit::Failed);
        } else if self.nodes[node].state == Up {
            self.stop_attempts(node);
            if self.model.hadoop.rerun_maps {
                self.remove_output(node, true);
            }
            self.set_state(node, Down);
            let it = &mut self.nodes[node];
            (it.uptime_ends, it.idle_since, it.wrote_for) = (NEVER, None, Vec::new());
            // The master looks three times within `node_expiry`.
            let expiry = self.model.hadoop.node_expiry;
            let mut checks = (0..).map(|check| f64::from(check) * expiry / 3.0);
            match expiry {
                0.0 => self.give_up_node(node),
                _ => it.expires = checks.find(|&check| check >= self.now + expiry - INSTANT).unwrap(),
            }
            self.follow_disk(node);
        }
        self.nodes[node].state == Down
    }

    pub(super) fn remove(&mut self, node: usize, exit: Exit) {
        let (departure, was) = (self.model.departure(), std::mem::replace(&mut self.nodes[node], Node::ABSENT));
        if was.state == Absent {
            return;
        }
        let loses_output = exit == Exit::Reclaimed
            || departure.output != Output::Survives
            || (exit == Exit::Failed && self.model.hadoop.rerun_maps);
        self.stop_attempts(node);
        self.remove_output(node, loses_output);
        self.give_up_node(node);
        self.set_state(node, Absent);
        self.repair_queue.retain(|&other| other != node);
        self.empty_disk(node, was.is_running() && exit != Exit::Reclaimed);
        self.follow_disk(node);
        if exit != Exit::Reclaimed {
            let gone = self.now + if was.state == Booting { 0.0 } else { departure.release };
            self.releases.push((gone, self.price(node)));
            self.top_up(node, self.model.cluster.billing_minimum - (gone - was.ordered_at));
        }
    }

    /// Whether a spare is left over when one stands in for each broken node.
    fn has_spare(&self) -> bool {
        let broken = self.repair_queue.len() + self.nodes.iter().filter(|node| node.repair_ends < NEVER).count();
        broken < self.model.failures.spares as usize
    }

    pub(super) fn break_down(&mut self, node: usize) {
        if self.take_down(node) {
            self.risk_disk(node);
            if self.has_spare() {
                self.grow();
            }
            self.repair_queue.push(node);
            self.send_crews();
        }
    }

    pub(super) fn fail_nodes(&mut self) {
        self.when_due(|node| &mut node.uptime_ends, Self::break_down);
        self.strike();
        self.when_due(|node| &mut node.lifetime_ends, Self::reclaim);
        let failures = &self.model.failures;
        while let Some(outage) = failures.outages.get(self.outages_begun).filter(|it| self.is_due(it.at)) {
            self.outages_begun += 1;
            self.start_outage(outage.node as usize, outage.at + outage.down);
        }
        for rack in 0..self.rack_uptime_ends.len() {
            if let Some(racks) = failures.racks.as_ref().filter(|_| self.is_due(self.rack_uptime_ends[rack])) {
                self.rack_uptime_ends[rack] = self.now + constant(&racks.repair) + constant(&racks.uptime);
                self.start_rack_outage(rack, self.now + constant(&racks.repair));
            }
        }
        while let Some(outage) = failures.rack_outages.get(self.rack_outages_begun).filter(|it| self.is_due(it.at)) {
            self.rack_outages_begun += 1;
            self.start_rack_outage(outage.rack as usize, outage.at + outage.down);
        }
    }

    fn reclaim(&mut self, node: usize) {
        let is_wanted = self.nodes[node].state != Draining;
        self.remove(node, Exit::Reclaimed);
        self.send_crews();
        if is_wanted {
            self.nodes[node].replaced_at = self.now + constant(&self.spot_pool(node).unwrap().gone);
        }
    }

    fn start_rack_outage(&mut self, rack: usize, end: f64) {
        (rack..self.nodes.len())
            .step_by(self.model.cluster.racks as usize)
            .for_each(|node| self.start_outage(node, end));
    }

    fn start_outage(&mut self, node: usize, end: f64) {
        if node < self.nodes.len() && self.take_down(node) {
            let ends = &mut self.nodes[node].outage_ends;
            *ends = if *ends == NEVER { end } else { ends.max(end) };
        }
    }

    pub(super) fn send_crews(&mut self) {
        let Some(breakdowns) = &self.model.failures.breakdowns else { return };
        let busy = self.nodes.iter().filter(|node| node.repair_ends < NEVER).count();
        let idle = breakdowns.crews.map_or(usize::MAX, |crews| crews as usize - busy);
        for node in Vec::from_iter(self.repair_queue.drain(..idle.min(self.repair_queue.len()))) {
            let repair = self.group(node).and_then(|group| group.repair.as_ref()).unwrap_or(&breakdowns.repair);
            self.nodes[node].repair_ends = self.now + constant(repair);
        }
    }

    pub(super) fn repair_nodes(&mut self) {
        let end_repair = |this: &mut Self, node| {
            this.bring_up_if_sound(node);
            if this.has_spare() {
                this.remove(node, Exit::Released);
            }
            this.send_crews();
        };
        self.when_due(|node| &mut node.repair_ends, end_repair);
        self.when_due(|node| &mut node.outage_ends, Self::bring_up_if_sound);
    }

    pub(super) fn end_boots(&mut self) {
        let end_boot = |this: &mut Self, node| {
            this.install(node);
            this.follow_disk(node);
        };
        self.when_due(|node| &mut node.replaced_at, Self::boot);
        self.when_due(|node| &mut node.boot_ends, end_boot);
    }

    pub(super) fn end_drains_and_expiries(&mut self) {
        self.when_due(|node| &mut node.drain_ends, |this, node| this.remove(node, Exit::Released));
        self.when_due(|node| &mut node.expires, Self::give_up_node);
    }
}
