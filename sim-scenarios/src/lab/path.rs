//! The sample path of the one count that the page plots over time.

use serde_json::{Value, json};
use sim_mapreduce::cluster::Snapshot;

use super::chain::Chain;

/// A frame with more changes than this has an even sample of them.
const FRAME_CHANGES: usize = 16;

pub(super) struct SamplePath {
    pub(super) label: &'static str,
    count: fn(&Snapshot) -> u32,
    latest: Option<u32>,
    /// The times and the new counts that the page has not had yet.
    changes: Vec<(f64, u32)>,
}

impl SamplePath {
    pub(super) fn new(start: &Snapshot, chain: Option<&Chain>) -> Self {
        let (label, count): (_, fn(&Snapshot) -> u32) = if chain.is_some_and(Chain::counts_nodes) {
            ("Nodes up", |snapshot| snapshot.nodes_up)
        } else if start.clients == Some(1) {
            // A lone client always has one job inside.
            ("Tasks running", |snapshot| snapshot.running_tasks)
        } else {
            ("Jobs inside", |snapshot| snapshot.jobs)
        };
        Self { label, count, latest: None, changes: Vec::new() }
    }

    pub(super) fn follow(&mut self, now: f64, snapshot: &Snapshot) {
        let count = (self.count)(snapshot);
        if self.latest.replace(count) != Some(count) {
            self.changes.push((now, count));
        }
    }

    /// The changes since the last frame. A sample of them always has the last.
    pub(super) fn frame(&mut self) -> Value {
        let stride = self.changes.len().div_ceil(FRAME_CHANGES).max(1);
        json!(self.changes.drain(..).rev().step_by(stride).rev().collect::<Vec<_>>())
    }
}
