//! Puts maps beside their data, with delay scheduling (Zaharia and others, 2010).
//!
//! Each waiting map is tried once on the nodes that hold its block. If none has a free slot it is parked at those
//! nodes, so that a slot that comes free finds its maps without a search.

use std::collections::{BTreeMap, BTreeSet};
use std::ops::Range;

use sim_core::BitSet;

use crate::engine::fleet::Workers;
use crate::engine::ids::{StageId, Task};
use crate::engine::kernel::{Clock, Timer};
use crate::engine::storage::Blocks;

#[derive(Clone)]
pub(crate) struct Locality {
    racks: usize,
    /// The most nodes on a rack that there is room for.
    rack_size: usize,
    inputs: Vec<Input>,
    /// A node, and a stage with a map parked there, where stages can be delayed.
    parked: BTreeSet<(usize, StageId)>,
    /// The nodes with a free map slot, rack by rack.
    free: BitSet,
    /// Where each node is in that order.
    places: Vec<u32>,
    /// Those of them at which maps may be parked.
    offers: BitSet,
    /// Counts the times that nodes may have joined `offers`.
    round: u64,
    /// The stages that have passed up the free slots.
    delayed: BTreeSet<StageId>,
}

/// What a stage reads, and how long it has waited to be near it.
#[derive(Clone, Default)]
struct Input {
    first_block: u32,
    /// Its parked maps, each with the stretch of `holders` that says where.
    parked: BTreeMap<u32, Range<u32>>,
    holders: Vec<u32>,
    /// The same, each as a [`berth`].
    by_node: BTreeSet<u64>,
    /// In this round, none is parked at an offer below this node.
    searched: (u64, usize),
    wait: Wait,
    is_delayed: bool,
}

#[derive(Clone, Copy, Default, PartialEq, Eq)]
enum Wait {
    #[default]
    NotBegun,
    Running,
    Over,
}

fn least_loaded(workers: &Workers, nodes: impl Iterator<Item = usize>) -> Option<usize> {
    nodes.filter(|&node| workers.has_map_slot(node)).min_by_key(|&node| (workers.load(node).tasks(), node))
}

/// The least member from `from` on of two sets, each given by a search for that.
///
/// Each set skips the other ahead, so the smaller of the two bounds the cost.
fn first_in_both<T: Copy + Ord>(
    mut from: T,
    one: impl Fn(T) -> Option<T>,
    mut other: impl FnMut(T) -> Option<T>,
) -> Option<T> {
    loop {
        let member = one(from)?;
        from = other(member)?;
        if from == member {
            return Some(member);
        }
    }
}

/// A node and a map that is parked there, in a form that is quick to compare.
fn berth(node: usize, map: u32) -> u64 {
    (node as u64) << 32 | u64::from(map)
}

impl Input {
    /// The first node from `node` on with a parked map, and the first map there.
    fn parked_from(&self, node: usize) -> Option<(usize, u32)> {
        self.by_node.range(berth(node, 0)..).next().map(|&berth| ((berth >> 32) as usize, berth as u32))
    }
}

impl Locality {
    pub(crate) fn new(racks: u32) -> Self {
        let (inputs, parked, places, delayed) = Default::default();
        let (free, offers) = (BitSet::new(0), BitSet::new(0));
        Self { racks: racks as usize, rack_size: 0, inputs, parked, free, places, offers, round: 0, delayed }
    }

    /// Makes room for as many nodes as `workers` has room for.
    pub(crate) fn grow(&mut self, workers: &Workers) {
        let nodes = workers.loads().len();
        if nodes > self.racks * self.rack_size {
            self.rack_size = nodes.div_ceil(self.racks);
            [self.free, self.offers] = [(); 2].map(|()| BitSet::new(self.racks * self.rack_size));
            let place = |node: usize| (node % self.racks * self.rack_size + node / self.racks) as u32;
            self.places = (0..self.racks * self.rack_size).map(place).collect();
            (0..nodes).for_each(|node| self.follow_node(workers, node));
        }
    }

    fn input(&mut self, stage: StageId) -> &mut Input {
        &mut self.inputs[stage.0 as usize]
    }

    /// Begins a stage, which is one of `room`.
    pub(crate) fn open(&mut self, stage: StageId, room: usize, first_block: u32) {
        self.inputs.resize_with(room, Input::default);
        // It was closed with no map parked, and keeps its memory.
        let input = self.input(stage);
        (input.first_block, input.searched, input.wait, input.is_delayed) =
            (first_block, (0, 0), Wait::NotBegun, false);
    }

    pub(crate) fn close(&mut self, clock: &mut Clock, stage: StageId) {
        while let Some((&number, _)) = self.input(stage).parked.first_key_value() {
            self.unpark(Task { stage, number });
        }
        self.call_off_wait(clock, stage);
    }

    #[inline]
    pub(crate) fn block(&self, blocks: &Blocks, map: Task) -> u32 {
        (self.inputs[map.stage.0 as usize].first_block + map.number) % blocks.settings().blocks
    }

    #[inline]
    pub(crate) fn is_delayed(&self, stage: StageId) -> bool {
        self.inputs[stage.0 as usize].is_delayed
    }

    #[inline(always)]
    pub(crate) fn has_delayed(&self) -> bool {
        !self.delayed.is_empty()
    }

    fn set_delayed(&mut self, stage: StageId, is_delayed: bool) {
        self.input(stage).is_delayed = is_delayed;
        _ = if is_delayed { self.delayed.insert(stage) } else { self.delayed.remove(&stage) };
    }

    pub(crate) fn end_wait(&mut self, stage: StageId) {
        self.input(stage).wait = Wait::Over;
        self.set_delayed(stage, false);
    }

    /// Takes note of any change to a node's slots.
    #[inline(always)]
    pub(crate) fn follow_node(&mut self, workers: &Workers, node: usize) {
        let is_free = workers.has_map_slot(node);
        self.free.assign(self.places[node] as usize, is_free);
        self.offers.assign(node, is_free);
    }

    /// The lowest-numbered node of a rack that has a free map slot.
    fn first_free_on(&self, rack: usize) -> Option<usize> {
        let place = self.free.first_from(rack * self.rack_size)? - rack * self.rack_size;
        (place < self.rack_size).then(|| place * self.racks + rack)
    }

    /// The first stage from `from` on with a map parked at `node`.
    fn parked_at(&self, node: usize, from: StageId) -> Option<StageId> {
        self.parked.range((node, from)..).next().filter(|entry| entry.0 == node).map(|entry| entry.1)
    }

    /// Ends the delay of the stages with a map parked at a node that has come free, and returns them.
    #[inline]
    pub(crate) fn make_offers(&mut self) -> Vec<StageId> {
        self.round += 1;
        let (mut from, mut stages) = (0, Vec::new());
        while !self.delayed.is_empty()
            && let Some(node) = self.offers.first_from(from)
        {
            if self.parked_at(node, StageId(0)).is_none() {
                self.offers.assign(node, false);
            }
            let mut stage = StageId(0);
            while let Some(next) =
                first_in_both(stage, |it| self.delayed.range(it..).next().copied(), |it| self.parked_at(node, it))
            {
                stage = next;
                self.set_delayed(stage, false);
                stages.push(stage);
            }
            from = node + 1;
        }
        stages
    }

    /// A parked map of a stage, and a node that has its block and has come free.
    ///
    /// It goes on where the stage's last search ended, since a whole wave of slots can come free at once.
    #[inline]
    pub(crate) fn offer_for(&mut self, stage: StageId) -> Option<(Task, usize)> {
        let input = Some(&mut self.inputs[stage.0 as usize]).filter(|input| !input.parked.is_empty())?;
        let (from, mut number) = (if input.searched.0 == self.round { input.searched.1 } else { 0 }, 0);
        let parked_from = |node| input.parked_from(node).inspect(|found| number = found.1).map(|found| found.0);
        let node = first_in_both(from, |node| self.offers.first_from(node), parked_from);
        input.searched = (self.round, node.unwrap_or(usize::MAX));
        Some((Task { stage, number }, node?))
    }

    /// A node with a free slot beside a map's block. If there is none, the map is parked.
    #[inline]
    pub(crate) fn try_map(&mut self, workers: &Workers, blocks: &Blocks, map: Task) -> Option<usize> {
        let holders = blocks.holders(self.block(blocks, map));
        let nodes = holders.iter().map(|&node| node as usize);
        let node = least_loaded(workers, nodes.clone());
        if node.is_none() {
            if blocks.settings().locality_wait > 0.0 {
                self.parked.extend(nodes.clone().map(|node| (node, map.stage)));
            }
            let input = self.input(map.stage);
            input.by_node.extend(nodes.map(|node| berth(node, map.number)));
            let start = input.holders.len() as u32;
            input.holders.extend_from_slice(holders);
            input.parked.insert(map.number, start..input.holders.len() as u32);
        }
        node
    }

    /// A map is about to start beside its block.
    #[inline]
    pub(crate) fn accept(&mut self, clock: &mut Clock, map: Task) {
        self.unpark(map);
        self.call_off_wait(clock, map.stage);
    }

    /// For a stage whose waiting maps are all parked: the first, and a node on a rack with its block if one has a free
    /// slot. None if the stage would rather wait.
    pub(crate) fn settle_for_less(
        &mut self,
        clock: &mut Clock,
        workers: &Workers,
        blocks: &Blocks,
        stage: StageId,
    ) -> Option<(Task, Option<usize>)> {
        let (input, locality_wait) = (self.input(stage), blocks.settings().locality_wait);
        if locality_wait > 0.0 && input.wait != Wait::Over {
            if std::mem::replace(&mut input.wait, Wait::Running) == Wait::NotBegun {
                clock.after(locality_wait, Timer::LocalityWait(stage));
            }
            self.set_delayed(stage, true);
            return None;
        }
        let map = Task { stage, number: *input.parked.first_key_value()?.0 };
        let racks = blocks.source_racks(self.block(blocks, map));
        let near = least_loaded(workers, racks.filter_map(|rack| self.first_free_on(rack)));
        self.unpark(map);
        if self.input(stage).parked.is_empty() {
            self.call_off_wait(clock, stage);
        }
        Some((map, near))
    }

    fn unpark(&mut self, Task { stage, number }: Task) {
        let input = &mut self.inputs[stage.0 as usize];
        let Some(stretch) = input.parked.remove(&number) else { return };
        for node in stretch.map(|place| input.holders[place as usize] as usize) {
            input.by_node.remove(&berth(node, number));
            if !self.parked.is_empty() && input.parked_from(node).is_none_or(|next| next.0 != node) {
                self.parked.remove(&(node, stage));
            }
        }
        if input.parked.is_empty() {
            input.holders.clear();
        }
    }

    fn call_off_wait(&mut self, clock: &mut Clock, stage: StageId) {
        if std::mem::take(&mut self.input(stage).wait) == Wait::Running {
            clock.cancel(Timer::LocalityWait(stage));
            self.set_delayed(stage, false);
        }
    }
}
