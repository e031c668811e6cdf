//! An experiment in pieces, which can be run apart.

use serde::{Deserialize, Serialize};

use super::Results;
use super::sample::{GROUPS, Replication};
use super::warmup::Choice;
use crate::model::Model;

/// Consecutive replications of an experiment, from [`Experiment::run_batch`](super::Experiment::run_batch).
///
/// It may hold infinite numbers, which JSON cannot.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Batch {
    warmup: Choice,
    first: u32,
    replications: Vec<Replication>,
}

impl Batch {
    pub(super) fn new(warmup: Choice, first: u32) -> Self {
        Self { warmup, first, replications: Vec::new() }
    }

    pub(super) fn push(&mut self, mut replication: Replication) {
        let group = self.replications.len() % GROUPS;
        if let Some(first_of_group) = self.replications.get_mut(group) {
            first_of_group.take_histograms(&mut replication);
        }
        self.replications.push(replication);
    }
}

impl Results {
    /// The very results of the whole experiment on `model`, from its batches in order. Without
    /// chance, the first replication stands for all.
    ///
    /// None if a replication is missing or out of order, or if the warm-ups differ.
    #[doc(hidden)]
    pub fn from_batches(model: &Model, batches: impl IntoIterator<Item = Batch>) -> Option<Self> {
        let mut results = Self::new(model, None);
        let copies = if model.is_random() { 1 } else { model.run.replications };
        for batch in batches {
            if batch.first != results.replications() || (batch.first > 0 && batch.warmup != results.warmup) {
                return None;
            }
            results.warmup = batch.warmup;
            for replication in &batch.replications {
                (0..copies).for_each(|_| results.sample.add(replication));
            }
        }
        (results.replications() == model.run.replications).then_some(results)
    }
}
