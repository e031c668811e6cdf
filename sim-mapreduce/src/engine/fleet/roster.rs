//! The nodes in each state, and the time for which they were up.

use sim_core::BitSet;
use sim_core::stats::TimeIntegral;

use crate::engine::ids::NodeState;

const STATES: usize = 5;

#[derive(Clone)]
pub(crate) struct Roster {
    counts: [u32; STATES],
    /// Every node, as `state << node_bits | node`.
    members: BitSet,
    node_bits: u32,
    up: TimeIntegral,
    min_up: u32,
    has_master: bool,
    spares: u32,
    /// The nodes that await a crew or are in repair. A spare stands in for each, while there are any.
    broken: u32,
    /// 1 while the cluster is unavailable. Kept as such, since it can be a tiny share of the time.
    blackout: TimeIntegral,
    /// Those that have ended, and when the present one began.
    blackouts: u64,
    blackout_began: Option<f64>,
}

impl Roster {
    pub(super) fn new(min_up: u32, spares: u32) -> Self {
        let (counts, up, mut blackout): (_, _, TimeIntegral) = Default::default();
        blackout.set(0.0, 1.0);
        Self {
            counts,
            members: BitSet::new(STATES),
            node_bits: 0,
            up,
            min_up,
            has_master: true,
            spares,
            broken: 0,
            blackout,
            blackouts: 0,
            blackout_began: None,
        }
    }

    /// Makes room for nodes `0..count`. New ones are absent.
    pub(super) fn grow(&mut self, count: usize) {
        if count > 1 << self.node_bits {
            let (old_bits, node_bits) = (self.node_bits, count.next_power_of_two().ilog2());
            let old = std::mem::replace(&mut self.members, BitSet::new(STATES << node_bits));
            for member in std::iter::successors(old.first(), |member| old.first_from(member + 1)) {
                self.members.insert(member >> old_bits << node_bits | member & ((1 << old_bits) - 1));
            }
            self.node_bits = node_bits;
        }
        for node in self.counts.iter().sum::<u32>() as usize..count {
            self.members.insert(self.member(NodeState::Absent, node));
            self.counts[NodeState::Absent as usize] += 1;
        }
    }

    fn member(&self, state: NodeState, node: usize) -> usize {
        (state as usize) << self.node_bits | node
    }

    fn mask(&self) -> usize {
        (1 << self.node_bits) - 1
    }

    pub(super) fn set(&mut self, now: f64, node: usize, before: NodeState, after: NodeState) {
        self.members.assign(self.member(before, node), false);
        self.members.insert(self.member(after, node));
        self.counts[before as usize] -= 1;
        self.counts[after as usize] += 1;
        self.up.set(now, self.up().into());
        self.follow_blackout(now);
    }

    pub(super) fn set_has_master(&mut self, now: f64, has_master: bool) {
        self.has_master = has_master;
        self.follow_blackout(now);
    }

    fn follow_blackout(&mut self, now: f64) {
        let is_out = self.up() < self.min_up || !self.has_master;
        if is_out != (self.blackout.value() > 0.0) {
            (self.blackouts, self.blackout_began) = (self.blackouts(now).1, is_out.then_some(now));
            self.blackout.set(now, is_out.into());
        }
    }

    #[inline]
    pub(crate) fn has_master(&self) -> bool {
        self.has_master
    }

    pub(super) fn count_broken(&mut self, change: i32) {
        self.broken = self.broken.wrapping_add_signed(change);
    }

    /// Whether there is a spare for every node that is broken.
    pub(crate) fn are_all_replaced(&self) -> bool {
        self.broken <= self.spares
    }

    pub(crate) fn spares_left(&self) -> u32 {
        self.spares.saturating_sub(self.broken)
    }

    #[inline]
    pub(crate) fn count(&self, state: NodeState) -> u32 {
        self.counts[state as usize]
    }

    /// Nodes up or draining.
    #[inline]
    pub(crate) fn up(&self) -> u32 {
        self.count(NodeState::Up) + self.count(NodeState::Draining)
    }

    /// The size that was ordered: every node but the draining ones, and those that a spare stands in for.
    #[inline]
    pub(crate) fn size(&self) -> u32 {
        self.count(NodeState::Booting) + self.count(NodeState::Up) + self.count(NodeState::Down)
            - self.broken.min(self.spares)
    }

    pub(crate) fn lowest(&self, state: NodeState) -> Option<usize> {
        (self.count(state) > 0).then(|| Some(self.members.first_from(self.member(state, 0))? & self.mask()))?
    }

    pub(crate) fn all(&self, state: NodeState) -> impl Iterator<Item = usize> {
        let members =
            std::iter::successors(self.members.first_from(self.member(state, 0)), |it| self.members.first_from(it + 1));
        members.take(self.count(state) as usize).map(|member| member & self.mask())
    }

    pub(crate) fn highest(&self, state: NodeState) -> Option<usize> {
        (self.count(state) > 0)
            .then(|| Some(self.members.last_up_to(self.member(state, self.mask()))? & self.mask()))?
    }

    pub(crate) fn up_seconds(&self, now: f64) -> f64 {
        self.up.until(now)
    }

    /// The time for which the cluster was unavailable, and how often. A spare that boots at once leaves no outage.
    pub(crate) fn blackouts(&self, now: f64) -> (f64, u64) {
        (self.blackout.until(now), self.blackouts + u64::from(self.blackout_began.is_some_and(|began| began < now)))
    }
}
