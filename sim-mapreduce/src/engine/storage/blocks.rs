//! Blocks and their replicas: which can be read, and which are lost. A piece of a coded block counts as a replica.

use std::collections::BTreeSet;

use rand::RngExt;
use sim_core::stats::TimeIntegral;
use sim_core::{Seed, Stream};

use super::placement::UpNodes;
use super::replication::Copies;
use crate::engine::ids::NodeState;
use crate::engine::kernel::{BlockTimer, Clock, Draw, Owner, Timer};
use crate::engine::totals::DataTotals;
use crate::model::{self, Model};

#[derive(Clone)]
pub(crate) struct Blocks {
    pub(super) settings: model::Storage,
    pub(super) blocks: Vec<Block>,
    pub(super) disks: Vec<Disk>,
    pub(super) up: UpNodes,
    pub(super) copies: Copies,
    node_seeds: Seed,
    pub(super) placing: Stream,
    pub(super) copying: Stream,
    unavailable: TimeIntegral,
    replicas: TimeIntegral,
    counts: DataTotals,
    /// The blocks that got a replica since this was last asked, and where.
    written: Vec<(u32, u32)>,
    /// For each number of replicas, the blocks that have so many on nodes that are up, and on disk.
    census: Vec<[u32; 2]>,
    /// Whether the next breakdown destroys its disk, if that is not left to chance.
    next_loss: Option<bool>,
}

#[derive(Clone, Default)]
pub(super) struct Block {
    /// The nodes that have it on disk, up or not.
    pub(super) holders: Vec<u32>,
    /// Destroyed replicas that the master still counts.
    pub(super) unreported: u32,
    is_unavailable: bool,
    pub(super) is_being_copied: bool,
    /// Its place in the census, unless it is lost.
    counted: Option<[u8; 2]>,
}

#[derive(Clone)]
pub(super) struct Disk {
    pub(super) state: DiskState,
    pub(super) blocks: BTreeSet<u32>,
    /// The blocks it lost, until the master knows.
    destroyed: BTreeSet<u32>,
    losses: Stream,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum DiskState {
    Up,
    /// Down, and still counted by the master.
    Silent,
    /// Down for long, or not in the cluster.
    Dead,
}

impl Blocks {
    pub(crate) fn of(model: &Model, replication: Seed) -> Option<Self> {
        let (settings, seed) = (model.storage.clone()?, Owner::Storage.seed(replication));
        Some(Self {
            blocks: vec![Block::default(); settings.blocks as usize],
            census: vec![[0; 2]; settings.pieces() as usize + 1],
            settings,
            disks: Vec::new(),
            up: UpNodes::new(model.cluster.racks),
            copies: Copies::default(),
            node_seeds: Owner::Nodes.seed(replication),
            placing: Draw::Placement.stream(seed),
            copying: Draw::Copying.stream(seed),
            unavailable: TimeIntegral::default(),
            replicas: TimeIntegral::default(),
            counts: DataTotals::default(),
            written: Vec::new(),
            next_loss: None,
        })
    }

    pub(crate) fn grow(&mut self, count: usize) {
        self.disks.extend((self.disks.len()..count).map(|node| Disk {
            state: DiskState::Dead,
            blocks: BTreeSet::new(),
            destroyed: BTreeSet::new(),
            losses: Draw::DiskLoss.stream(self.node_seeds.child(node as u64)),
        }));
    }

    pub(crate) fn fork(&mut self, fork: Seed) {
        let seed = Owner::Storage.seed(fork);
        (self.placing, self.copying) = (Draw::Placement.stream(seed), Draw::Copying.stream(seed));
        self.node_seeds = Owner::Nodes.seed(fork);
        for (node, disk) in (0..).zip(&mut self.disks) {
            disk.losses = Draw::DiskLoss.stream(self.node_seeds.child(node));
        }
    }

    pub(crate) fn fire(&mut self, clock: &mut Clock, timer: BlockTimer) {
        match timer {
            BlockTimer::Death(node) => self.set_state(clock, node as usize, DiskState::Dead),
            BlockTimer::CopyEnd(block) => self.end_copy(clock, block),
            BlockTimer::Restore(block) => self.restore(clock, block),
        }
        self.start_copies(clock);
    }

    /// Puts the data on the nodes that are there at time 0.
    pub(crate) fn write_all(&mut self) {
        (0..self.settings.blocks).for_each(|block| self.write(0.0, block));
        self.written = Vec::new();
    }

    /// The blocks that got a replica since the last call, each with its node.
    pub(crate) fn take_written(&mut self) -> Vec<(u32, u32)> {
        std::mem::take(&mut self.written)
    }

    pub(super) fn write(&mut self, now: f64, block: u32) {
        (0..self.settings.pieces()).for_each(|_| self.add_replica(now, block));
        self.recount(block);
    }

    pub(crate) fn totals(&self, now: f64) -> DataTotals {
        let [unavailable_block_seconds, replica_seconds] = [&self.unavailable, &self.replicas].map(|it| it.until(now));
        DataTotals { unavailable_block_seconds, replica_seconds, ..self.counts }
    }

    pub(crate) fn settings(&self) -> &model::Storage {
        &self.settings
    }

    pub(crate) fn holders(&self, block: u32) -> &[u32] {
        &self.blocks[block as usize].holders
    }

    /// The fewest replicas that any block has on nodes that are up, and on disk. Lost blocks are left out.
    pub(crate) fn fewest_replicas(&self) -> [u32; 2] {
        let whole = self.settings.pieces();
        [0, 1].map(|kind| (0..whole).find(|&count| self.census[count as usize][kind] > 0).unwrap_or(whole))
    }

    /// Whether a node holds one of the blocks that have the fewest replicas on disk.
    pub(crate) fn holds_weakest(&self, node: usize) -> bool {
        let fewest = self.fewest_replicas()[1] as u8;
        self.disks[node]
            .blocks
            .iter()
            .any(|&block| self.blocks[block as usize].counted.is_some_and(|it| it[1] == fewest))
    }

    /// Says whether the next breakdown destroys its disk.
    pub(crate) fn decide_next_loss(&mut self, is_lost: bool) {
        self.next_loss = Some(is_lost);
    }

    /// Moves a block to its present place in the census.
    fn recount(&mut self, block: u32) {
        let counts = [self.sources(block).count(), self.holders(block).len()];
        let counts = (counts[1] > 0).then(|| counts.map(|count| count.min(self.settings.pieces() as usize) as u8));
        let before = std::mem::replace(&mut self.blocks[block as usize].counted, counts);
        for kind in [0, 1] {
            before.inspect(|counts| self.census[usize::from(counts[kind])][kind] -= 1);
            counts.inspect(|counts| self.census[usize::from(counts[kind])][kind] += 1);
        }
    }

    /// The holders that are up.
    pub(super) fn sources(&self, block: u32) -> impl Iterator<Item = u32> + Clone {
        self.holders(block).iter().copied().filter(|&node| self.disks[node as usize].state == DiskState::Up)
    }

    fn is_readable(&self, block: u32) -> bool {
        self.sources(block).nth(self.settings.needed() as usize - 1).is_some()
    }

    /// The racks on which a block can be read.
    pub(crate) fn source_racks(&self, block: u32) -> impl Iterator<Item = usize> + Clone {
        self.sources(block).map(|node| self.up.rack(node))
    }

    /// Reads a block on `node`, and returns the factor on the map's time. None if the block is unavailable.
    pub(crate) fn read(&mut self, block: u32, node: u32) -> Option<f64> {
        self.is_readable(block).then_some(())?;
        // A coded block is put together from several nodes.
        let is_whole = self.settings.needed() == 1;
        let is_local = is_whole && self.holders(block).contains(&node);
        self.counts.reads += 1;
        self.counts.local_reads += u64::from(is_local);
        Some(match is_whole && self.source_racks(block).any(|rack| rack == self.up.rack(node)) {
            _ if is_local => 1.0,
            true => self.settings.rack_read,
            false => self.settings.remote_read,
        })
    }

    /// A node that leaves `in_good_order` hands its replicas over first, if it was up.
    pub(crate) fn follow_node(&mut self, clock: &mut Clock, node: usize, state: NodeState, in_good_order: bool) {
        let was_up = self.disks[node].state == DiskState::Up;
        match state {
            NodeState::Up if !was_up => {
                self.set_state(clock, node, DiskState::Up);
                self.retry_stalled(clock);
            }
            NodeState::Down => {
                self.set_state(clock, node, DiskState::Silent);
                if let Some(copying) = &self.settings.re_replication {
                    clock.after(copying.after, Timer::Blocks(BlockTimer::Death(node as u32)));
                }
            }
            NodeState::Absent => {
                let blocks = std::mem::take(&mut self.disks[node].blocks);
                self.set_state(clock, node, DiskState::Dead);
                self.remove_replicas(clock, node, &blocks, was_up && in_good_order);
            }
            NodeState::Up | NodeState::Draining | NodeState::Booting => {}
        }
        self.start_copies(clock);
    }

    fn set_state(&mut self, clock: &mut Clock, node: usize, state: DiskState) {
        let disk = &mut self.disks[node];
        match (std::mem::replace(&mut disk.state, state), state) {
            (DiskState::Up, _) => self.up.remove(node as u32),
            (_, DiskState::Up) => self.up.insert(node as u32),
            _ => {}
        }
        clock.cancel(Timer::Blocks(BlockTimer::Death(node as u32)));
        let destroyed = std::mem::take(&mut disk.destroyed);
        destroyed.iter().for_each(|&block| self.blocks[block as usize].unreported -= 1);
        for block in Vec::from_iter(destroyed.into_iter().chain(disk.blocks.iter().copied())) {
            self.review(clock, block);
        }
    }

    /// Lets chance decide whether a node that just broke down keeps its disk. If not, returns how many replicas it
    /// had, and how many blocks are lost with them.
    pub(crate) fn risk_disk(&mut self, clock: &mut Clock, node: usize) -> Option<(u32, u32)> {
        let by_chance = self.disks[node].losses.random::<f64>() < self.settings.disk_loss;
        self.next_loss.take().unwrap_or(by_chance).then(|| {
            let lost_before = self.counts.lost_blocks;
            let blocks = std::mem::take(&mut self.disks[node].blocks);
            blocks.iter().for_each(|&block| self.blocks[block as usize].unreported += 1);
            self.remove_replicas(clock, node, &blocks, false);
            let (replicas, lost_blocks) = (blocks.len() as u32, (self.counts.lost_blocks - lost_before) as u32);
            self.disks[node].destroyed = blocks;
            (replicas, lost_blocks)
        })
    }

    fn remove_replicas(&mut self, clock: &mut Clock, node: usize, blocks: &BTreeSet<u32>, hands_over: bool) {
        let lost_before = self.counts.lost_blocks;
        for &block in blocks {
            self.remove_replica(clock.now(), block, node as u32);
            if hands_over {
                self.add_replica(clock.now(), block);
            }
            if self.holders(block).len() < self.settings.needed() as usize {
                // The pieces that are left are of no use.
                self.holders(block).to_vec().into_iter().for_each(|node| self.remove_replica(clock.now(), block, node));
                self.counts.lost_blocks += 1;
                if let Some(restore) = &self.settings.restore {
                    clock.after(restore.sample(&mut self.copying), Timer::Blocks(BlockTimer::Restore(block)));
                }
            }
            self.review(clock, block);
        }
        self.counts.losses += u64::from(self.counts.lost_blocks > lost_before);
    }

    /// Adds a replica, if a node can take it.
    pub(super) fn add_replica(&mut self, now: f64, block: u32) {
        if let Some(node) = self.choose_node(block) {
            self.blocks[block as usize].holders.push(node);
            self.disks[node as usize].blocks.insert(block);
            self.replicas.add(now, 1.0);
            self.written.push((block, node));
        }
    }

    fn remove_replica(&mut self, now: f64, block: u32, node: u32) {
        self.blocks[block as usize].holders.retain(|&holder| holder != node);
        self.disks[node as usize].blocks.remove(&block);
        self.replicas.add(now, -1.0);
    }

    /// Draws the consequences of any change to a block's replicas or their nodes.
    pub(super) fn review(&mut self, clock: &mut Clock, block: u32) {
        while self.sources(block).count() > self.settings.pieces() as usize {
            self.remove_replica(clock.now(), block, self.choose_excess(block));
        }
        self.recount(block);
        let is_unavailable = !self.is_readable(block);
        if std::mem::replace(&mut self.blocks[block as usize].is_unavailable, is_unavailable) != is_unavailable {
            self.counts.outages += u64::from(self.unavailable.value() == 0.0);
            self.unavailable.add(clock.now(), if is_unavailable { 1.0 } else { -1.0 });
        }
        self.review_copy(clock, block);
    }
}
