//! The state of every node, and the time spent in each.

use std::collections::BTreeSet;

use serde::{Deserialize, Serialize};
use sim_core::stats::TimeIntegral;

/// Where a node is in its life.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
pub enum NodeState {
    /// Not part of the cluster.
    Absent,
    /// Ordered, and not yet up.
    Booting,
    /// Taking tasks.
    Up,
    /// Finishing its tasks before it leaves.
    Draining,
    /// Failed, or in a listed outage.
    Down,
}

#[derive(Default)]
pub(super) struct Roster {
    states: Vec<NodeState>,
    members: [BTreeSet<usize>; 5],
    /// Nodes up or draining.
    pub(super) up: TimeIntegral,
    pub(super) paid: TimeIntegral,
    /// 1 while no node is up. Kept as such, since it can be a tiny share of the time.
    pub(super) blackout: TimeIntegral,
    pub(super) blackouts: u64,
}

impl Roster {
    pub(super) fn new() -> Self {
        let mut roster = Self::default();
        roster.blackout.set(0.0, 1.0);
        roster
    }

    /// Makes room for nodes `0..count`. New ones are absent.
    pub(super) fn grow(&mut self, count: usize) {
        self.members[NodeState::Absent as usize].extend(self.states.len()..count);
        self.states.resize(count.max(self.states.len()), NodeState::Absent);
    }

    /// No node has a number this high.
    pub(super) fn room(&self) -> usize {
        self.states.len()
    }

    pub(super) fn state(&self, node: usize) -> NodeState {
        self.states.get(node).copied().unwrap_or(NodeState::Absent)
    }

    pub(super) fn count(&self, state: NodeState) -> u32 {
        self.members[state as usize].len() as u32
    }

    /// The size that was ordered: every node but the draining ones.
    pub(super) fn size(&self) -> u32 {
        self.count(NodeState::Booting) + self.count(NodeState::Up) + self.count(NodeState::Down)
    }

    pub(super) fn lowest(&self, state: NodeState) -> Option<usize> {
        self.members[state as usize].first().copied()
    }

    pub(super) fn highest(&self, state: NodeState) -> Option<usize> {
        self.members[state as usize].last().copied()
    }

    pub(super) fn set(&mut self, now: f64, node: usize, state: NodeState) {
        let before = std::mem::replace(&mut self.states[node], state);
        self.members[before as usize].remove(&node);
        self.members[state as usize].insert(node);
        let up = self.count(NodeState::Up) + self.count(NodeState::Draining);
        self.blackouts += u64::from(up == 0 && self.up.value() > 0.0);
        self.up.set(now, up.into());
        self.blackout.set(now, f64::from(up == 0));
        self.paid.set(now, f64::from(self.size() + self.count(NodeState::Draining)));
    }
}
