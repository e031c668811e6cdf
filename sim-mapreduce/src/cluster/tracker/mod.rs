//! Follows each attempt of each task, as Hadoop's master does.
//!
//! The plain rules need only count a job's tasks. With any of Hadoop's mechanisms on, a task can hold a slot without
//! a core, be stopped, or run in both phases at once, and this module takes over from the end of a job's setup.
//!
//! ```text
//! dispatch ─▶ Launching ─▶ Shuffling ─▶ Waiting ─▶ Working ─▶ Reporting ─▶ jobs
//!                          └─ a reduce whose maps ─┘
//!                               are not done
//! ```

mod attempts;
mod cores;
mod dispatch;
mod heartbeat;
mod jobs;
mod locality;
mod lost_nodes;
mod slow_start;
mod speculation;

use std::collections::BTreeSet;
use std::hash::Hash;
use std::ops::{Index, IndexMut};

use attempts::Attempt;
pub(super) use attempts::AttemptId;
use cores::Cores;
use dispatch::Lines;
use jobs::TrackedJob;
use locality::Locality;
use lost_nodes::Outputs;
use rustc_hash::FxHashMap;
use sim_core::Speeds;

use super::job::JobId;
use crate::model::{Cluster, Model};

pub(super) struct Tracker {
    pub(super) is_on: bool,
    jobs: Table<JobId, TrackedJob>,
    jobs_opened: u64,
    attempts: Table<AttemptId, Attempt>,
    attempts_started: u64,
    workers: Vec<Worker>,
    speeds: Speeds,
    lines: Lines,
    locality: Locality,
    /// The reduces in slots whose maps are not done.
    early: BTreeSet<AttemptId>,
}

/// A node, as the tracker sees it.
#[derive(Default)]
struct Worker {
    speed: f64,
    attempts: BTreeSet<AttemptId>,
    cores: Cores,
    outputs: Outputs,
}

impl Tracker {
    pub(super) fn new(model: &Model) -> Self {
        Self {
            is_on: model.tracked_settings().next().is_some(),
            jobs: Table(FxHashMap::default()),
            attempts: Table(FxHashMap::default()),
            jobs_opened: 0,
            attempts_started: 0,
            workers: Vec::new(),
            speeds: Speeds::new(model.cluster.cores, model.cluster.contention),
            lines: Lines::default(),
            locality: Locality::default(),
            early: BTreeSet::new(),
        }
    }

    pub(super) fn grow(&mut self, nodes: usize, cluster: &Cluster) {
        if self.is_on && nodes > self.workers.len() {
            // Doubling keeps the walk over the groups rare.
            let speeds = cluster.speeds().take(nodes.max(2 * self.workers.len())).skip(self.workers.len());
            self.workers.extend(speeds.map(|speed| Worker { speed, ..Worker::default() }));
        }
    }

    /// Jobs with a task that waits for a slot.
    pub(super) fn queued_jobs(&self) -> u32 {
        self.lines.queued_jobs
    }
}

/// A map whose keys are known to be in it.
struct Table<K, V>(FxHashMap<K, V>);

impl<K: Hash + Eq, V> Table<K, V> {
    fn take(&mut self, key: K) -> V {
        self.0.remove(&key).expect("it is tracked")
    }
}

impl<K: Hash + Eq, V> Index<K> for Table<K, V> {
    type Output = V;

    fn index(&self, key: K) -> &V {
        &self.0[&key]
    }
}

impl<K: Hash + Eq, V> IndexMut<K> for Table<K, V> {
    fn index_mut(&mut self, key: K) -> &mut V {
        self.0.get_mut(&key).expect("it is tracked")
    }
}
