//! Three ways to keep the pending events, behind one interface of numbered timers.

mod desque;
mod heap;
mod tournament;

use crate::models::Model;

/// The timer of the next arrival. It is never cancelled, nor set while it is pending.
pub(crate) const ARRIVAL: usize = 0;
/// The timer of a single server, such as a repair crew. The same holds of it.
pub(crate) const SERVER: usize = 1;
/// Timers from this number up may be cancelled or set anew at any time.
pub(crate) const FIRST_NODE: usize = 2;

/// What a model asks of an engine.
pub(crate) trait Clock {
    fn now(&self) -> f64;
    fn set(&mut self, timer: usize, delay: f64);
    fn cancel(&mut self, timer: usize);
}

/// What runs a hand-written model.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Engine {
    /// The `desque` crate, a general engine with boxed events.
    Desque,
    /// A plain loop over the standard library's binary heap.
    Heap,
    /// A loop over a tournament tree, with one leaf for each timer.
    Tournament,
}

impl Engine {
    /// Every engine.
    pub const ALL: [Self; 3] = [Self::Desque, Self::Heap, Self::Tournament];

    /// Runs the model until its tally is full, and returns the mean response time.
    pub(crate) fn run(self, model: impl Model) -> f64 {
        match self {
            Self::Desque => desque::run(model),
            Self::Heap => heap::run(model),
            Self::Tournament => tournament::run(model),
        }
    }
}

/// Lazy cancellation: an event counts only if its timer was left alone since it was queued.
struct Generations(Vec<u32>);

impl Generations {
    fn new(timers: usize) -> Self {
        Self(vec![0; timers])
    }

    /// Voids the timer's pending event, and returns the generation of its next.
    #[inline(always)]
    fn renew(&mut self, timer: usize) -> u32 {
        if timer < FIRST_NODE {
            return 0;
        }
        self.0[timer] = self.0[timer].wrapping_add(1);
        self.0[timer]
    }

    #[inline(always)]
    fn is_current(&self, timer: usize, generation: u32) -> bool {
        timer < FIRST_NODE || self.0[timer] == generation
    }
}
