//! The time that Hadoop adds to the work of a job.

use std::cmp::Reverse;
use std::collections::BinaryHeap;

use serde::Serialize;

/// Times are seconds.
#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
pub(crate) struct Overheads {
    /// What an idle cluster needs before a job's first task and after its last, besides setup and cleanup tasks.
    pub(crate) job: f64,
    /// What a job of several maps needs more: their nodes do not all ask for work at once.
    pub(crate) spread: f64,
    /// How long a task holds its slot before it works.
    pub(crate) launch: f64,
    /// Likewise for a reduce, if the training jobs show it.
    pub(crate) reduce_launch: Option<f64>,
    /// Hadoop's default, or 0 if slots were seen not to wait for it.
    pub(crate) heartbeat: f64,
    /// The share of a job's maps after which its reduces may start.
    pub(crate) slow_start: f64,
    /// If the master prepares only two jobs at once: the time from one starting its first task, to the job that
    /// takes its place doing so.
    pub(crate) gate: Option<f64>,
}

/// The default `maximum-initialized-jobs-per-user` of Hadoop 1's capacity scheduler.
const GATE_PLACES: usize = 2;

impl Overheads {
    pub(super) const NONE: Self =
        Self { job: 0.0, spread: 0.0, launch: 0.0, reduce_launch: None, heartbeat: 0.0, slow_start: 1.0, gate: None };

    /// What is left of a job's delay once the engine has added its share: one launch, and on average half a
    /// heartbeat at each end.
    pub(super) fn setup(self) -> f64 {
        (self.job - self.launch - self.heartbeat).max(0.0)
    }

    pub(super) fn spread_of(self, job: &super::Demand) -> f64 {
        if job.map.len() > 1 { self.spread } else { 0.0 }
    }
}

/// The places at the gate, taken by jobs in the order of submission.
#[derive(Default)]
pub(super) struct Gate {
    /// When each taken place is given up, in milliseconds.
    taken: BinaryHeap<Reverse<i64>>,
}

impl Gate {
    /// When the next job's place was given up, unless it was never taken.
    pub(super) fn next(&mut self) -> Option<f64> {
        let earliest = if self.taken.len() < GATE_PLACES { None } else { self.taken.pop() };
        earliest.map(|Reverse(time)| super::job::seconds(time))
    }

    pub(super) fn hold_until(&mut self, time: f64) {
        self.taken.push(Reverse((time * 1000.0).round() as i64));
    }
}
