//! Puts maps beside their data, with delay scheduling (Zaharia and others, 2010).
//!
//! Each waiting map is tried once on the nodes that hold its block. If none has a free slot it is parked at those
//! nodes, so that a slot that comes free finds its maps without a search.

use std::collections::{BTreeMap, BTreeSet};

use rand::RngExt;
use sim_core::Seed;

use crate::cluster::instant::Timer;
use crate::cluster::job::JobId;
use crate::cluster::streams::Draw;
use crate::cluster::{Phase, Simulation};
use crate::model::Storage;

#[derive(Default)]
pub(super) struct Locality {
    /// A node, and a job with a map parked there.
    parked: BTreeSet<(usize, JobId)>,
    /// The nodes with a free map slot, after their racks.
    free: BTreeSet<(usize, usize)>,
    /// Those of them at which maps may be parked.
    offers: BTreeSet<usize>,
    /// Counts the times that nodes may have joined `offers`.
    round: u64,
    /// The jobs that have passed up the free slots.
    delayed: BTreeSet<JobId>,
}

impl Locality {
    /// The first job from `from` on with a map parked at `node`.
    fn parked_at(&self, node: usize, from: JobId) -> Option<JobId> {
        self.parked.range((node, from)..).next().filter(|entry| entry.0 == node).map(|entry| entry.1)
    }
}

/// The least member from `from` on of both `set` and another set, in which `seek` finds the same.
///
/// Each set skips the other ahead, so the smaller of the two bounds the cost.
fn first_in_both<T: Copy + Ord>(set: &BTreeSet<T>, mut from: T, seek: impl Fn(T) -> Option<T>) -> Option<T> {
    loop {
        let member = *set.range(from..).next()?;
        from = seek(member)?;
        if from == member {
            return Some(member);
        }
    }
}

/// What a job reads, and how long it has waited to be near it.
pub(super) struct Input {
    first_block: u32,
    /// Its parked maps, and where.
    parked: BTreeMap<u32, Box<[u32]>>,
    /// The same, as a node and a map.
    by_node: BTreeSet<(usize, u32)>,
    /// In this round, none is parked at an offer below this node.
    searched: (u64, usize),
    patience: Patience,
    is_delayed: bool,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Patience {
    Whole,
    Running,
    Spent,
}

impl Input {
    pub(super) fn new(job: Seed, storage: Option<&Storage>) -> Self {
        let first_block = storage.map_or(0, |storage| Draw::FirstBlock.stream(job).random_range(..storage.blocks));
        let (parked, by_node) = Default::default();
        Self { first_block, parked, by_node, searched: (0, 0), patience: Patience::Whole, is_delayed: false }
    }

    /// The first node from `node` on with a parked map, and the first map there.
    fn parked_from(&self, node: usize) -> Option<(usize, u32)> {
        self.by_node.range((node, 0)..).next().copied()
    }

    pub(super) fn block(&self, map: u32, storage: &Storage) -> u32 {
        (self.first_block + map) % storage.blocks
    }

    pub(super) fn has_parked_maps(&self) -> bool {
        !self.parked.is_empty()
    }

    pub(super) fn wants_a_slot(&self) -> bool {
        self.has_parked_maps() && !self.is_delayed
    }
}

impl Simulation {
    /// Takes note of any change to a node's slots.
    pub(super) fn note_map_slots(&mut self, node: usize) {
        if self.storage.is_none() {
            return;
        }
        let (locality, entry) = (&mut self.tracker.locality, (node % self.model.cluster.racks as usize, node));
        if !self.nodes.has_map_slot(node) {
            locality.free.remove(&entry);
            locality.offers.remove(&node);
        } else if locality.free.insert(entry) {
            locality.offers.insert(node);
        }
    }

    /// Puts back in line the delayed jobs with a map parked at a node that has come free.
    pub(super) fn offer_slots_to_delayed_jobs(&mut self) {
        self.tracker.locality.round += 1;
        let mut from = 0;
        while let Some(&node) = self.tracker.locality.offers.range(from..).next() {
            if self.tracker.locality.parked_at(node, JobId(0)).is_none() {
                self.tracker.locality.offers.remove(&node);
            }
            let mut job = JobId(0);
            while let locality = &self.tracker.locality
                && let Some(next) = first_in_both(&locality.delayed, job, |job| locality.parked_at(node, job))
            {
                job = next;
                self.set_delayed(job, false);
                self.line_up(job);
            }
            from = node + 1;
        }
    }

    /// Goes on where the job's last search ended, since a whole wave of slots can come free at once.
    fn offer_for(&mut self, job: JobId) -> Option<(usize, u32)> {
        let (locality, input) = (&self.tracker.locality, &mut self.tracker.jobs[job].input);
        let from = if input.searched.0 == locality.round { input.searched.1 } else { 0 };
        let node = first_in_both(&locality.offers, from, |node| Some(input.parked_from(node)?.0));
        input.searched = (locality.round, node.unwrap_or(usize::MAX));
        input.parked_from(node?)
    }

    /// Picks a job's next map and its node, or delays the job. `best` is where a task without data would go.
    pub(super) fn place_map(&mut self, job: JobId, best: usize) -> Option<(u32, usize)> {
        if let Some((node, map)) = self.offer_for(job).or_else(|| self.try_waiting_maps(job)) {
            self.unpark(job, map);
            self.renew_patience(job);
            return Some((map, node));
        }
        let (storage, settings) = (self.storage.as_ref()?, self.model.storage.as_ref()?);
        let input = &mut self.tracker.jobs[job].input;
        if settings.locality_wait > 0.0 && input.patience != Patience::Spent {
            if std::mem::replace(&mut input.patience, Patience::Running) == Patience::Whole {
                self.timers.schedule(Timer::LocalityWait(job), self.now + settings.locality_wait);
            }
            self.set_delayed(job, true);
            return None;
        }
        let map = *input.parked.first_key_value()?.0;
        let free_on = |rack| self.tracker.locality.free.range((rack, 0)..(rack + 1, 0)).next().map(|entry| entry.1);
        let near = self
            .least_loaded(storage.source_racks(self.tracker.jobs[job].input.block(map, settings)).filter_map(free_on));
        self.unpark(job, map);
        if !self.tracker.jobs[job].input.has_parked_maps() {
            self.renew_patience(job);
        }
        Some((map, near.unwrap_or(best)))
    }

    fn least_loaded(&self, nodes: impl Iterator<Item = usize>) -> Option<usize> {
        nodes.filter(|&node| self.nodes.has_map_slot(node)).min_by_key(|&node| (self.nodes.load(node), node))
    }

    /// Parks waiting maps until one finds a free slot beside its block.
    fn try_waiting_maps(&mut self, job: JobId) -> Option<(usize, u32)> {
        let (storage, settings) = (self.storage.as_ref()?, self.model.storage.as_ref()?);
        loop {
            let map = self.tracker.jobs[job][Phase::Map].take()?;
            let holders = storage.holders(self.tracker.jobs[job].input.block(map, settings));
            if let Some(node) = self.least_loaded(holders.iter().map(|&node| node as usize)) {
                return Some((node, map));
            }
            self.tracker.locality.parked.extend(holders.iter().map(|&node| (node as usize, job)));
            let input = &mut self.tracker.jobs[job].input;
            input.by_node.extend(holders.iter().map(|&node| (node as usize, map)));
            input.parked.insert(map, holders.into());
        }
    }

    fn unpark(&mut self, job: JobId, map: u32) {
        let input = &mut self.tracker.jobs[job].input;
        for node in input.parked.remove(&map).into_iter().flatten().map(|node| node as usize) {
            input.by_node.remove(&(node, map));
            if input.parked_from(node).is_none_or(|next| next.0 != node) {
                self.tracker.locality.parked.remove(&(node, job));
            }
        }
    }

    pub(super) fn unpark_all(&mut self, job: JobId) {
        while let Some((&map, _)) = self.tracker.jobs[job].input.parked.first_key_value() {
            self.unpark(job, map);
        }
        self.renew_patience(job);
    }

    fn renew_patience(&mut self, job: JobId) {
        if std::mem::replace(&mut self.tracker.jobs[job].input.patience, Patience::Whole) == Patience::Running {
            self.timers.cancel(Timer::LocalityWait(job));
            self.set_delayed(job, false);
        }
    }

    pub(in crate::cluster) fn end_locality_wait(&mut self, job: JobId) {
        self.tracker.jobs[job].input.patience = Patience::Spent;
        self.set_delayed(job, false);
        self.line_up(job);
    }

    fn set_delayed(&mut self, job: JobId, is_delayed: bool) {
        self.tracker.jobs[job].input.is_delayed = is_delayed;
        let delayed = &mut self.tracker.locality.delayed;
        _ = if is_delayed { delayed.insert(job) } else { delayed.remove(&job) };
    }
}
