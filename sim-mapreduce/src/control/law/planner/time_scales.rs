//! The time scales. All follow from the sensors and the SLO, so the law has no constant in seconds.

use super::rate::Rate;

/// Memories, in spans: for what moves with the size, for the shape of the jobs, and for rare events.
pub(super) const SHORT: f64 = 2.0;
pub(super) const MEDIUM: f64 = 6.0;
pub(super) const LONG: f64 = 16.0;

#[derive(Clone, Copy, Debug)]
pub(super) struct TimeScales {
    pub(super) period: f64,
    pub(super) window: f64,
    /// The response time to stay under.
    pub(super) target: f64,
    /// The unit of memories and of the horizon: the window, unless that holds too few jobs' lives or samples.
    pub(super) span: f64,
}

impl TimeScales {
    pub(super) fn new(period: f64, window: f64, target: f64) -> Self {
        Self { period, window, target, span: window.max(4.0 * target).max(10.0 * period) }
    }

    /// The share that a memory of this many spans keeps from one sample to the next.
    pub(super) fn keep(self, spans: f64) -> f64 {
        (-self.period / (spans * self.span)).exp()
    }

    /// A rate that is expected to jump once in a medium memory.
    pub(super) fn rate(self) -> Rate {
        let samples = MEDIUM * self.span / self.period;
        Rate::new(1.0 / samples, samples)
    }
}

/// The ages in samples that are worth a look, below `limit`, each with the number that it stands for. They grow by a
/// quarter.
pub(super) fn ages(limit: usize) -> impl Iterator<Item = (usize, usize)> {
    let with_stride = |age: usize| Some((age, 1 + age / 4));
    std::iter::successors(with_stride(1), move |(age, stride)| with_stride(age + stride))
        .take_while(move |&(age, _)| age < limit)
}
