//! How often each move is forced in each state, from what its episodes have brought so far.
//!
//! A move gets episodes in proportion to its share of a loss, over the root of their cost (Neyman, 1934). One that has
//! brought nothing yet keeps a little of the work, for as long as the time in its episodes could hide a loss.

use std::ops::{AddAssign, Mul};

use derive_more::Add;
use rustc_hash::FxHashMap;

use super::moves::Move;

/// A move is forced if that makes it at least so many times as common.
const LEAST_GAIN: f64 = 4.0;

/// Until it has had so many episodes, all the time in them is taken to be lost.
const FIRST_EPISODES: f64 = 4.0;

/// A move that has brought nothing may cost this share of the main path's work, and all such moves so many times it.
const SEARCH_SHARE: f64 = 0.1;
const SEARCH_WORK: f64 = 8.0;

/// No loss is looked for below this share of the time.
pub(in crate::experiment) const RAREST: f64 = 1e-24;

/// Weighted time, and the losses in it.
#[derive(Clone, Copy, Default, Add)]
pub(in crate::experiment) struct Gains {
    pub(in crate::experiment) seconds: f64,
    /// The seconds for which the cluster, the mean block and the mean node were away.
    pub(in crate::experiment) cluster: f64,
    pub(in crate::experiment) data: f64,
    pub(in crate::experiment) nodes: f64,
    /// The job-seconds of the storms, if a [history](super::History) is kept.
    pub(in crate::experiment) harm: f64,
}

impl Gains {
    fn losses(self) -> [f64; 4] {
        [self.cluster, self.data, self.nodes, self.harm]
    }
}

impl AddAssign for Gains {
    fn add_assign(&mut self, other: Self) {
        *self = *self + other;
    }
}

impl Mul<f64> for Gains {
    type Output = Self;

    fn mul(self, factor: f64) -> Self {
        let [cluster, data, nodes, harm] = self.losses().map(|loss| factor * loss);
        Self { seconds: factor * self.seconds, cluster, data, nodes, harm }
    }
}

/// What is known of one move in one state.
#[derive(Clone, Copy, Default)]
pub(super) struct Record {
    /// The weighted seconds in the state, or the weighted draws.
    pub(super) exposure: f64,
    /// The episodes that were forced.
    pub(super) forced: f64,
    /// The episodes that have ended: their number, their weight, their own steps, and the gains with those of their forks.
    episodes: f64,
    weight: f64,
    steps: f64,
    gains: Gains,
}

impl Record {
    pub(super) fn add(&mut self, weight: f64, steps: f64, gains: Gains) {
        (self.episodes, self.weight, self.steps) = (self.episodes + 1.0, self.weight + weight, self.steps + steps);
        self.gains += gains;
    }
}

#[derive(Clone)]
pub(super) struct Guide {
    /// How much each loss matters, from 0 to 1.
    interest: Gains,
    /// Each state's first record. It has one for each move.
    states: FxHashMap<Vec<u32>, usize>,
    pub(super) records: Vec<Record>,
    /// Of all paths so far.
    pub(super) gains: Gains,
    pub(super) main_steps: f64,
}

impl Guide {
    pub(super) fn new(interest: Gains) -> Self {
        Self { interest, states: FxHashMap::default(), records: Vec::new(), gains: Gains::default(), main_steps: 1.0 }
    }

    /// The first of the records of so many `moves` in the state with this `damage`.
    pub(super) fn first_record(&mut self, damage: &[u32], moves: usize) -> usize {
        self.states.get(damage).copied().unwrap_or_else(|| {
            let first = self.records.len();
            self.states.insert(damage.to_vec(), first);
            self.records.resize(first + moves, Record::default());
            first
        })
    }

    /// The episodes that a move should have had by now, if a path of this `weight` is to force it. `steps` is a guess at
    /// what one costs, and `backlog` at the most jobs that it could hold up at a time.
    pub(super) fn quota(&self, record: usize, of: &Move, [steps, backlog]: [f64; 2], weight: f64) -> Option<f64> {
        let (record, interest, all) = (&self.records[record], self.interest.losses(), self.gains.losses());
        let (expected, steps) = (of.rate * record.exposure, (steps + record.steps) / (1.0 + record.episodes));
        if LEAST_GAIN * expected >= weight * self.main_steps {
            return None;
        }
        let watched = (0..3).filter(|&loss| interest[loss] > 0.0);
        // The seconds of such episodes that could double a loss. The harm of one grows with the square of its length.
        let least = watched.map(|loss| all[loss]).fold(self.gains.harm / backlog, f64::min);
        let least = least.max(RAREST * self.gains.seconds);
        let share = if record.episodes < FIRST_EPISODES {
            (expected * of.seconds / least).min(1.0) / steps.sqrt()
        } else {
            let own = record.gains * (expected / record.weight);
            let seen = (0..4).filter(|&loss| all[loss] > 0.0);
            let of_loss =
                seen.map(|loss| interest[loss] * (own.losses()[loss] / all[loss]).min(1.0)).fold(0.0, f64::max);
            let search = SEARCH_SHARE.min(SEARCH_WORK / self.states.len() as f64) * (own.seconds / least).min(1.0);
            (of_loss / steps.sqrt()).max(search / steps)
        };
        let quota = share * self.main_steps;
        // A state that is new gains exposure so fast that it would overshoot.
        let excess = (record.forced / (2.0 * quota + FIRST_EPISODES)).max(1.0);
        (LEAST_GAIN * expected < weight * quota).then_some(quota / excess.powi(2))
    }
}
