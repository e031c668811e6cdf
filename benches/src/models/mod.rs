//! The workloads, each written for itself alone.

mod failing_nodes;
mod mapreduce;
mod mm1;

pub(crate) use failing_nodes::FailingNodes;
pub(crate) use mapreduce::{MapReduce, WideSet};
pub(crate) use mm1::Mm1;
use rand::SeedableRng;
use rand_distr::{Distribution, Exp1};
use rand_xoshiro::Xoshiro256PlusPlus;

use crate::engines::Clock;

/// What an engine asks of a model.
pub(crate) trait Model: 'static {
    /// How many timers it uses.
    fn timers(&self) -> usize;
    fn start(&mut self, clock: &mut impl Clock);
    fn handle(&mut self, clock: &mut impl Clock, timer: usize);
    fn tally(&self) -> &Tally;
}

/// The mean response time of a given number of jobs.
pub(crate) struct Tally {
    wanted: u64,
    jobs: u64,
    sum: f64,
}

impl Tally {
    pub(crate) fn new(wanted: u64) -> Self {
        Self { wanted, jobs: 0, sum: 0.0 }
    }

    #[inline(always)]
    fn add(&mut self, response: f64) {
        self.jobs += 1;
        self.sum += response;
    }

    #[inline(always)]
    pub(crate) fn is_full(&self) -> bool {
        self.jobs >= self.wanted
    }

    pub(crate) fn mean(&self) -> f64 {
        self.sum / self.jobs as f64
    }
}

/// One stream for all draws.
struct Random(Xoshiro256PlusPlus);

impl Random {
    fn new() -> Self {
        Self(Xoshiro256PlusPlus::seed_from_u64(1))
    }

    #[inline(always)]
    fn exponential(&mut self, mean: f64) -> f64 {
        mean * Distribution::<f64>::sample(&Exp1, &mut self.0)
    }
}
