//! Blocks and their replicas: which can be read, and which are lost.

mod placement;
mod replication;

use std::collections::BTreeSet;

use placement::UpNodes;
use rand::RngExt;
use replication::Copies;
use sim_core::stats::TimeIntegral;
use sim_core::{Seed, Stream, Timers};

use super::instant::Timer;
use super::streams::{Draw, Owner};
use super::{Cause, DataTotals, NodeState, Simulation};
use crate::model::{self, Model};

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(super) enum StorageTimer {
    /// A node has been down for long enough to count as dead.
    Death(u32),
    CopyEnd(u32),
    Restore(u32),
}

pub(super) struct Storage {
    settings: model::Storage,
    blocks: Vec<Block>,
    disks: Vec<Disk>,
    up: UpNodes,
    copies: Copies,
    node_seeds: Seed,
    placing: Stream,
    copying: Stream,
    unavailable: TimeIntegral,
    replicas: TimeIntegral,
    counts: DataTotals,
}

#[derive(Clone, Default)]
struct Block {
    /// The nodes that have it on disk, up or not.
    holders: Vec<u32>,
    /// Destroyed replicas that the master still counts.
    unreported: u32,
    is_unavailable: bool,
    is_being_copied: bool,
}

struct Disk {
    state: DiskState,
    blocks: BTreeSet<u32>,
    /// The blocks it lost, until the master knows.
    destroyed: BTreeSet<u32>,
    losses: Stream,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum DiskState {
    Up,
    /// Down, and still counted by the master.
    Silent,
    /// Down for long, or not in the cluster.
    Dead,
}

impl Storage {
    pub(super) fn of(model: &Model, replication: Seed) -> Option<Self> {
        let (settings, seed) = (model.storage.clone()?, Owner::Storage.seed(replication));
        Some(Self {
            blocks: vec![Block::default(); settings.blocks as usize],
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
        })
    }

    pub(super) fn grow(&mut self, count: usize) {
        self.disks.extend((self.disks.len()..count).map(|node| Disk {
            state: DiskState::Dead,
            blocks: BTreeSet::new(),
            destroyed: BTreeSet::new(),
            losses: Draw::DiskLoss.stream(self.node_seeds.child(node as u64)),
        }));
    }

    /// Puts the data on the nodes that are there at time 0.
    pub(super) fn write_all(&mut self) {
        (0..self.settings.blocks).for_each(|block| self.write(0.0, block));
    }

    fn write(&mut self, now: f64, block: u32) {
        (0..self.settings.replicas).for_each(|_| self.add_replica(now, block));
    }

    pub(super) fn totals(&self, now: f64) -> DataTotals {
        let [unavailable_block_seconds, replica_seconds] = [&self.unavailable, &self.replicas].map(|it| it.until(now));
        DataTotals { unavailable_block_seconds, replica_seconds, ..self.counts }
    }

    pub(super) fn holders(&self, block: u32) -> &[u32] {
        &self.blocks[block as usize].holders
    }

    /// The holders that are up.
    fn sources(&self, block: u32) -> impl Iterator<Item = u32> + Clone {
        self.holders(block).iter().copied().filter(|&node| self.disks[node as usize].state == DiskState::Up)
    }

    /// The racks on which a block can be read.
    pub(super) fn source_racks(&self, block: u32) -> impl Iterator<Item = usize> + Clone {
        self.sources(block).map(|node| self.up.rack(node))
    }

    /// Reads a block on `node`, and returns the factor on the map's time. None if the block is unavailable.
    pub(super) fn read(&mut self, block: u32, node: u32) -> Option<f64> {
        self.sources(block).next()?;
        let is_local = self.holders(block).contains(&node);
        self.counts.reads += 1;
        self.counts.local_reads += u64::from(is_local);
        Some(match self.source_racks(block).any(|rack| rack == self.up.rack(node)) {
            _ if is_local => 1.0,
            true => self.settings.rack_read,
            false => self.settings.remote_read,
        })
    }

    pub(super) fn follow_node(&mut self, now: f64, timers: &mut Timers<Timer>, node: usize, state: NodeState) {
        let was_up = self.disks[node].state == DiskState::Up;
        match state {
            NodeState::Up if !was_up => {
                self.set_state(now, timers, node, DiskState::Up);
                self.retry_stalled(now, timers);
            }
            NodeState::Down => {
                self.set_state(now, timers, node, DiskState::Silent);
                if let Some(copying) = &self.settings.re_replication {
                    timers.schedule(Timer::Storage(StorageTimer::Death(node as u32)), now + copying.after);
                }
            }
            NodeState::Absent => {
                // A node that leaves in good order hands its replicas over first.
                let blocks = std::mem::take(&mut self.disks[node].blocks);
                self.set_state(now, timers, node, DiskState::Dead);
                self.remove_replicas(now, timers, node, &blocks, was_up);
            }
            NodeState::Up | NodeState::Draining | NodeState::Booting => {}
        }
        self.start_copies(now, timers);
    }

    fn set_state(&mut self, now: f64, timers: &mut Timers<Timer>, node: usize, state: DiskState) {
        let disk = &mut self.disks[node];
        match (std::mem::replace(&mut disk.state, state), state) {
            (DiskState::Up, _) => self.up.remove(node as u32),
            (_, DiskState::Up) => self.up.insert(node as u32),
            _ => {}
        }
        timers.cancel(Timer::Storage(StorageTimer::Death(node as u32)));
        let destroyed = std::mem::take(&mut disk.destroyed);
        destroyed.iter().for_each(|&block| self.blocks[block as usize].unreported -= 1);
        for block in Vec::from_iter(destroyed.into_iter().chain(disk.blocks.iter().copied())) {
            self.review(now, timers, block);
        }
    }

    /// Lets chance decide whether a node that just broke down keeps its disk.
    pub(super) fn risk_disk(&mut self, now: f64, timers: &mut Timers<Timer>, node: usize) -> Option<Cause> {
        (self.disks[node].losses.random::<f64>() < self.settings.disk_loss).then(|| {
            let lost_before = self.counts.lost_blocks;
            let blocks = std::mem::take(&mut self.disks[node].blocks);
            blocks.iter().for_each(|&block| self.blocks[block as usize].unreported += 1);
            self.remove_replicas(now, timers, node, &blocks, false);
            let (replicas, lost_blocks) = (blocks.len() as u32, (self.counts.lost_blocks - lost_before) as u32);
            self.disks[node].destroyed = blocks;
            Cause::DiskLost { node: node as u32, replicas, lost_blocks }
        })
    }

    fn remove_replicas(
        &mut self,
        now: f64,
        timers: &mut Timers<Timer>,
        node: usize,
        blocks: &BTreeSet<u32>,
        hands_over: bool,
    ) {
        let lost_before = self.counts.lost_blocks;
        for &block in blocks {
            self.remove_replica(now, block, node as u32);
            if hands_over {
                self.add_replica(now, block);
            }
            if self.holders(block).is_empty() {
                self.counts.lost_blocks += 1;
                if let Some(restore) = &self.settings.restore {
                    timers.schedule(
                        Timer::Storage(StorageTimer::Restore(block)),
                        now + restore.sample(&mut self.copying),
                    );
                }
            }
            self.review(now, timers, block);
        }
        self.counts.losses += u64::from(self.counts.lost_blocks > lost_before);
    }

    /// Adds a replica, if a node can take it.
    fn add_replica(&mut self, now: f64, block: u32) {
        if let Some(node) = self.choose_node(block) {
            self.blocks[block as usize].holders.push(node);
            self.disks[node as usize].blocks.insert(block);
            self.replicas.add(now, 1.0);
        }
    }

    fn remove_replica(&mut self, now: f64, block: u32, node: u32) {
        self.blocks[block as usize].holders.retain(|&holder| holder != node);
        self.disks[node as usize].blocks.remove(&block);
        self.replicas.add(now, -1.0);
    }

    /// Draws the consequences of any change to a block's replicas or their nodes.
    fn review(&mut self, now: f64, timers: &mut Timers<Timer>, block: u32) {
        while self.sources(block).count() > self.settings.replicas as usize {
            self.remove_replica(now, block, self.choose_excess(block));
        }
        let is_unavailable = self.sources(block).next().is_none();
        if std::mem::replace(&mut self.blocks[block as usize].is_unavailable, is_unavailable) != is_unavailable {
            self.counts.outages += u64::from(self.unavailable.value() == 0.0);
            self.unavailable.add(now, if is_unavailable { 1.0 } else { -1.0 });
        }
        self.review_copy(timers, block);
    }
}

impl Simulation {
    /// The nodes that have a block on disk, up or not. Empty if it is lost, or if there is no such block.
    #[doc(hidden)]
    pub fn replicas(&self, block: u32) -> &[u32] {
        self.storage.as_ref().filter(|storage| block < storage.settings.blocks).map_or(&[], |it| it.holders(block))
    }

    pub(super) fn fire_storage_timer(&mut self, timer: StorageTimer) {
        let (Some(storage), now, timers) = (&mut self.storage, self.now, &mut self.timers) else { return };
        match timer {
            StorageTimer::Death(node) => storage.set_state(now, timers, node as usize, DiskState::Dead),
            StorageTimer::CopyEnd(block) => storage.end_copy(now, timers, block),
            StorageTimer::Restore(block) => storage.restore(now, timers, block),
        }
        storage.start_copies(now, timers);
    }
}
