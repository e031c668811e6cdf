//! Which node gets the next task.

use rand::RngExt;
use sim_core::{BitSet, Seed, Stream};

use crate::engine::fleet::{Load, Workers};
use crate::engine::ids::Pool;
use crate::engine::kernel::Owner;
use crate::engine::profile::{Features as F, Profile};
use crate::model::Slots;

/// The nodes with a free slot in each pool.
#[derive(Clone)]
pub(crate) struct Placement {
    /// Ordered by running tasks and then by number: members are `tasks << node_bits | node`.
    free: [BitSet; 2],
    node_bits: u32,
    slots: [u32; 2],
    /// Where tasks are placed at random, the same nodes in no order.
    sets: [NodeSet; 2],
    stream: Stream,
}

/// A set of nodes to draw from.
#[derive(Clone, Default)]
struct NodeSet {
    nodes: Vec<usize>,
    /// Where each is in `nodes`.
    places: Vec<Option<u32>>,
}

impl NodeSet {
    fn assign(&mut self, node: usize, is_present: bool) {
        self.places.resize(self.places.len().max(node + 1), None);
        match (self.places[node], is_present) {
            (None, true) => {
                self.places[node] = Some(self.nodes.len() as u32);
                self.nodes.push(node);
            }
            (Some(place), false) => {
                self.places[*self.nodes.last().expect("it has this node")] = Some(place);
                self.places[self.nodes.swap_remove(place as usize)] = None;
            }
            _ => {}
        }
    }
}

impl Placement {
    /// With room for no node yet.
    pub(crate) fn new(slots: Slots, replication: Seed) -> Self {
        let (slots, stream) =
            ([slots.for_maps(), slots.total() - slots.for_maps()], Owner::Placement.seed(replication).stream());
        Self { free: Self::index(slots, 0), node_bits: 0, slots, sets: Default::default(), stream }
    }

    fn index(slots: [u32; 2], node_bits: u32) -> [BitSet; 2] {
        let capacity = ((slots[0] + slots[1] + 1) as usize) << node_bits;
        slots.map(|count| BitSet::new(if count > 0 { capacity } else { 0 }))
    }

    /// Makes room for as many nodes as `workers` has room for.
    pub(crate) fn grow(&mut self, p: impl Profile, workers: &Workers) {
        if workers.loads().len() > 1 << self.node_bits {
            self.node_bits = workers.loads().len().ilog2();
            self.free = Self::index(self.slots, self.node_bits);
            workers.loads().enumerate().for_each(|(node, load)| self.list(p, node, load));
        }
    }

    pub(crate) fn fork(&mut self, fork: Seed) {
        self.stream = Owner::Placement.seed(fork).stream();
    }

    #[inline(always)]
    fn mask(&self) -> usize {
        (1 << self.node_bits) - 1
    }

    #[inline(always)]
    fn member(&self, node: usize, load: Load) -> usize {
        (load.tasks() as usize) << self.node_bits | node
    }

    #[inline(always)]
    fn has_room(&self, load: Load, pool: usize) -> bool {
        load.takes_tasks & (load.used[pool] < self.slots[pool])
    }

    /// The nodes that take tasks and have none.
    pub(crate) fn idle_nodes(&self) -> u32 {
        self.free[0].count_below(1 << self.node_bits)
    }

    #[inline(always)]
    pub(crate) fn has_free_slot(&self, p: impl Profile) -> [bool; 2] {
        [!self.free[0].is_empty(), p.has(F::SPLIT_SLOTS) && !self.free[1].is_empty()]
    }

    /// Takes note that a node begins or ceases to take tasks.
    pub(crate) fn list(&mut self, p: impl Profile, node: usize, load: Load) {
        for pool in 0..1 + usize::from(p.has(F::SPLIT_SLOTS)) {
            self.free[pool].assign(self.member(node, load), self.has_room(load, pool));
        }
        self.follow_sets(p, node, load);
    }

    /// Takes note that a node took a slot or gave one back.
    #[inline(always)]
    pub(crate) fn relist(&mut self, p: impl Profile, node: usize, [before, after]: [Load; 2], change: i32) {
        if !p.has(F::MANY_SLOTS) {
            self.free[0].assign(node, change < 0 && after.takes_tasks);
        } else {
            let (old, new) = (self.member(node, before), self.member(node, after));
            self.free[0].replace(old, new, self.has_room(after, 0));
            if p.has(F::SPLIT_SLOTS) {
                self.free[1].replace(old, new, self.has_room(after, 1));
            }
        }
        self.follow_sets(p, node, after);
    }

    #[inline(always)]
    fn follow_sets(&mut self, p: impl Profile, node: usize, load: Load) {
        if p.has(F::RANDOM_PLACEMENT) {
            (0..2)
                .for_each(|pool| self.sets[pool].assign(node, load.takes_tasks & (load.used[pool] < self.slots[pool])));
        }
    }

    /// The node for a task, if `pool` has a free slot: one at random, or the lowest-numbered with the fewest tasks.
    #[inline(always)]
    pub(crate) fn choose(&mut self, p: impl Profile, pool: Pool) -> Option<usize> {
        let first = self.free[pool as usize].first()?;
        Some(match p.has(F::RANDOM_PLACEMENT) {
            true => self.draw(pool),
            false if p.has(F::MANY_SLOTS) => first & self.mask(),
            false => first,
        })
    }

    #[inline(never)]
    fn draw(&mut self, pool: Pool) -> usize {
        let nodes = &self.sets[pool as usize].nodes;
        nodes[self.stream.random_range(..nodes.len())]
    }

    /// Of the nodes with a free slot in `pool` that `fit`, the lowest-numbered with the fewest tasks.
    pub(super) fn least_busy(&self, pool: Pool, fits: impl Fn(usize) -> bool) -> Option<usize> {
        let free = &self.free[pool as usize];
        let members = std::iter::successors(free.first(), |member| free.first_from(member + 1));
        members.map(|member| member & self.mask()).find(|&node| fits(node))
    }

    pub(crate) fn has_slot_apart_from(&self, pool: Pool, node: usize) -> bool {
        self.least_busy(pool, |other| other != node).is_some()
    }

    /// Of the nodes with any free slot, the highest-numbered with the fewest tasks.
    pub(crate) fn emptiest(&self) -> Option<usize> {
        let last_at_least_load = self.free.iter().filter_map(BitSet::first).min()? | self.mask();
        let listed = self.free.iter().filter(|free| !free.is_empty());
        listed.filter_map(|free| free.last_up_to(last_at_least_load)).max().map(|member| member & self.mask())
    }
}
