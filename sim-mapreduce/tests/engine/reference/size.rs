//! Growing and shrinking, by the rules of each platform.

use std::cmp::Reverse;

use sim_mapreduce::cluster::NodeState::{self, Absent, Booting, Down, Draining, Up};
use sim_mapreduce::model::{Output, Victim};

use super::nodes::{Exit, Node};
use super::{NEVER, Reference};

impl Reference<'_> {
    /// A spot node that is awaited counts as booting.
    pub(super) fn nodes_that_are(&self, state: NodeState) -> impl DoubleEndedIterator<Item = usize> {
        let state_of = |node: &Node| if node.replaced_at < NEVER { Booting } else { node.state };
        (0..self.nodes.len()).filter(move |&node| state_of(&self.nodes[node]) == state)
    }

    pub(super) fn resize(&mut self, from: u32, to: u32) {
        (to..from).for_each(|_| self.shrink());
        (from..to).for_each(|_| self.grow());
        self.send_crews();
    }

    fn shrink(&mut self) {
        let (departure, loads, up) = (self.model.departure(), self.loads(), || self.nodes_that_are(Up));
        let [booting, down] = [Booting, Down].map(|state| self.nodes_that_are(state).next_back());
        let unused = match departure.victim {
            Victim::Idle if up().any(|it| loads[it] == 0 && self.is_due(self.expiry(it))) => down,
            Victim::Idle => down.or(booting),
            _ => booting.or(down),
        };
        if let Some(node) = unused {
            return self.remove(node, Exit::Released);
        }
        let emptiest = up().min_by_key(|&node| (loads[node], Reverse(node)));
        let victim = match departure.victim {
            Victim::Emptiest => emptiest,
            Victim::Blind => up().max_by_key(|&node| self.nodes[node].seniority),
            Victim::Idle => {
                up().rev().filter(|&it| loads[it] == 0).min_by_key(|&it| self.expiry(it).to_bits()).or(emptiest)
            }
        };
        let spot = [victim, up().next_back()].into_iter().flatten().find(|&node| self.spot_pool(node).is_some());
        let node = spot.or(victim).unwrap();
        if self.is_due(self.needed_until(node)) {
            return self.remove(node, Exit::Released);
        }
        self.set_state(node, Draining);
        self.nodes[node].drain_ends = self.now + departure.timeout.unwrap_or(NEVER);
    }

    pub(super) fn grow(&mut self) {
        let (draining, absent) = (self.nodes_that_are(Draining).next(), self.nodes_that_are(Absent).next());
        if let Some(node) = draining.filter(|_| self.model.departure().recalls) {
            self.nodes[node].drain_ends = NEVER;
            return self.set_state(node, Up);
        }
        self.nodes.extend(absent.is_none().then_some(Node::ABSENT));
        self.boot(absent.unwrap_or(self.nodes.len() - 1));
    }

    pub(super) fn note_idle_nodes(&mut self) {
        for (load, node) in self.loads().into_iter().zip(&mut self.nodes) {
            node.idle_since = (load == 0 && node.is_running()).then(|| node.idle_since.unwrap_or(self.now));
        }
    }

    /// When Spark would let an idle node go.
    fn expiry(&self, node: usize) -> f64 {
        let Node { idle_since, wrote_for, .. } = &self.nodes[node];
        let ends =
            wrote_for.iter().map(|&job| self.jobs[job].fate).map(|job| job.finish.or(job.failure).unwrap_or(NEVER));
        self.model.departure().expiry(idle_since.unwrap_or(self.now), ends.reduce(f64::max))
    }

    /// When a node that is to leave may, if nothing else happens.
    pub(super) fn needed_until(&self, node: usize) -> f64 {
        let departure = self.model.departure();
        match departure.victim {
            _ if self.loads()[node] > 0 || (departure.output == Output::Holds && self.holds_output(node)) => NEVER,
            Victim::Idle => self.expiry(node).max(self.now),
            _ => self.now,
        }
    }

    pub(super) fn release_drained_nodes(&mut self) {
        for node in Vec::from_iter(self.nodes_that_are(Draining)) {
            if self.is_due(self.needed_until(node)) {
                self.remove(node, Exit::Released);
            }
        }
    }
}
