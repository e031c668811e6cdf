//! What the rules leave to chance, or leave open. The reference takes it from the engine's log, as given.

use std::collections::{BTreeMap, VecDeque};

use sim_mapreduce::cluster::{Cause, EventKind};

use super::stages::StageId;

#[derive(Default)]
pub(crate) struct Chance {
    /// The nodes that hold each block at time 0.
    pub(super) holders: Vec<Vec<u32>>,
    /// The nodes that got each block later, in order.
    targets: BTreeMap<usize, VecDeque<usize>>,
    /// The block that each stage reads first, at each link of its job.
    first_blocks: BTreeMap<(StageId, usize), usize>,
    /// The class of each job, and the link that it has come to.
    jobs: Vec<(usize, usize)>,
    attempts: Vec<AttemptDraws>,
    /// The nodes that shocks failed, and whether each failure of an active master was covered.
    pub(super) victims: VecDeque<usize>,
    pub(super) failovers: VecDeque<bool>,
    /// The rules do not order jobs that finish together, so they are counted in this order.
    completions: Vec<usize>,
}

#[derive(Clone, Copy)]
pub(super) struct AttemptDraws {
    /// It counts only where tasks are placed at random, and only if that node has a free slot.
    pub(super) node: Option<usize>,
    pub(super) slowdown: f64,
    pub(super) failure: Option<f64>,
}

const NO_LUCK: AttemptDraws = AttemptDraws { node: None, slowdown: 1.0, failure: None };

impl Chance {
    pub(crate) fn new(holders: Vec<Vec<u32>>) -> Self {
        Self { holders, ..Self::default() }
    }

    pub(crate) fn read(&mut self, event: EventKind) {
        match event {
            EventKind::Admitted { class, .. } | EventKind::Rejected { class, .. } => {
                self.jobs.push((class as usize, 0))
            }
            EventKind::Cause(Cause::Struck { node }) => self.victims.push_back(node as usize),
            EventKind::Cause(Cause::MasterFailed { was_active: true, fails_over, .. }) => {
                self.failovers.push_back(fails_over)
            }
            EventKind::Chained { job, .. } => self.jobs[job as usize].1 += 1,
            EventKind::Completed { job, .. } => self.completions.push(job as usize),
            EventKind::TaskStarted { run, .. } => {
                self.attempts.push(AttemptDraws { node: Some(run.node as usize), ..NO_LUCK })
            }
            EventKind::Cause(Cause::Straggler { factor, .. }) => self.attempts.last_mut().unwrap().slowdown = factor,
            EventKind::Cause(Cause::Doomed { share, .. }) => self.attempts.last_mut().unwrap().failure = Some(share),
            EventKind::Cause(Cause::Input { job, stage, first_block }) => {
                let link = self.jobs[job as usize].1;
                self.first_blocks.insert(((job as usize, stage as usize), link), first_block as usize);
            }
            EventKind::Cause(Cause::BlockCopied { block, node }) => {
                self.targets.entry(block as usize).or_default().push_back(node as usize);
            }
            _ => {}
        }
    }

    pub(super) fn class(&self, job: usize) -> usize {
        self.jobs.get(job).map_or(0, |job| job.0)
    }

    pub(super) fn attempt_draws(&self, attempt: usize) -> AttemptDraws {
        self.attempts.get(attempt).copied().unwrap_or(NO_LUCK)
    }

    pub(super) fn first_block(&self, stage: StageId, link: usize) -> usize {
        self.first_blocks.get(&(stage, link)).copied().unwrap_or(0)
    }

    pub(super) fn next_target(&mut self, block: usize) -> Option<usize> {
        self.targets.get_mut(&block)?.pop_front()
    }

    pub(super) fn place_among_completions(&self, job: usize) -> usize {
        self.completions.iter().position(|&other| other == job).unwrap_or(usize::MAX)
    }
}
