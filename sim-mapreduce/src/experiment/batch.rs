//! An experiment in pieces, which can be run apart.

use serde::{Deserialize, Serialize};

use super::length::Design;
use super::sample::{GROUPS, Replication};
use super::warmup::Choice;
use super::{Ending, Results};
use crate::model::Model;

/// Consecutive replications of an experiment, from [`Experiment::run_batch`](super::Experiment::run_batch).
///
/// It may hold infinite numbers, which JSON cannot.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Batch {
    warmup: Choice,
    /// If the model left its length open. Shards from before it could do that ran the usual length.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    chosen: Option<Box<(Design, Option<Ending>)>>,
    first: u32,
    replications: Vec<Replication>,
}

impl Batch {
    pub(super) fn new(design: Design, ending: Option<Option<Ending>>, first: u32) -> Self {
        Self {
            warmup: design.warmup,
            chosen: ending.map(|ending| Box::new((design, ending))),
            first,
            replications: Vec::new(),
        }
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
    /// None if a replication is missing or out of order, or if the lengths or the warm-ups differ.
    #[doc(hidden)]
    pub fn from_batches(model: &Model, batches: impl IntoIterator<Item = Batch>) -> Option<Self> {
        let mut batches = batches.into_iter().peekable();
        let (warmup, chosen) = batches.peek().map(|first| (first.warmup, first.chosen.as_deref().copied()))?;
        let mut results = match chosen {
            Some((design, ending)) => Self { design, ending, ..Self::new(model, None) },
            None => Self::new(&model.with_run(model.run)?, None),
        };
        results.design.warmup = warmup;
        let copies = if model.is_random() { 1 } else { results.design.replications };
        for batch in batches {
            if (batch.first, batch.warmup, batch.chosen.as_deref().copied()) != (results.replications(), warmup, chosen)
            {
                return None;
            }
            for replication in &batch.replications {
                (0..copies).for_each(|_| results.add(replication));
            }
        }
        (results.replications() == results.design.replications).then(|| results.split_outages(&()))?;
        Some(results)
    }
}
