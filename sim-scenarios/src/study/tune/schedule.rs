//! How the budget is spent, and on which seeds.

use sim_mapreduce::model::limits;

use super::TuneOptions;
use super::evaluator::Round;
use super::optimiser::GENERATION;
use crate::study::argument;
use crate::{Error, Result};

const MAX_BUDGET: u32 = 100_000;
/// As a multiple of the final's replications.
const LONGEST_JUDGEMENT: u32 = 16;

/// The distance between the seeds of two rounds, so that tunings with nearby seeds share none.
const STRIDE: u64 = 1_000_003;

/// The number of the round in which the winner is judged.
pub(super) const FRESH: u64 = 1;

pub(super) fn seed_of_round(seed: u64, number: u64) -> u64 {
    seed.wrapping_add(number * STRIDE)
}

#[derive(Clone, Copy)]
pub(super) struct Schedule {
    pub(super) seed: u64,
    pub(super) generations: u32,
    /// The first of those, which are spread over all the ranges.
    pub(super) surveys: u32,
    pub(super) finalists: u32,
    /// Further finalists, from along the front.
    pub(super) spread: u32,
    /// Whether candidates are dropped as soon as they look hopeless, and the search ends once it gains nothing.
    pub(super) races: bool,
    replications: u32,
    final_replications: u32,
}

impl Schedule {
    pub(super) fn new(options: &TuneOptions, seed: u64) -> Result<Self> {
        let TuneOptions { budget, replications, final_replications, .. } = *options;
        for (argument, value, least, most) in [
            (argument::BUDGET, budget, GENERATION, MAX_BUDGET),
            (argument::REPLICATIONS, replications, 1, limits::REPLICATIONS),
            (argument::FINAL_REPLICATIONS, final_replications, 2, limits::REPLICATIONS),
        ] {
            if !(least..=most).contains(&value) {
                return Err(Error::input(format_args!("{argument} cannot be {value}"))
                    .help(format_args!("use {least} to {most}")));
            }
        }
        let generations = budget / GENERATION;
        let (surveys, finalists) = ((generations + 2) / 6, (generations / 2).clamp(3, 12));
        Ok(Self {
            seed,
            generations,
            surveys,
            finalists,
            spread: finalists * 2 / 3,
            races: true,
            replications,
            final_replications,
        })
    }

    /// The search that wrote checkpoints of an older `format`, which hold nothing else.
    pub(super) fn as_in(self, format: u32) -> Self {
        match format {
            1 => Self { surveys: 0, spread: 0, races: false, ..self },
            2 => Self { races: false, ..self },
            _ => self,
        }
    }

    /// `round` in the rungs of successive halving, each of which has all the replications of the one before: a share of
    /// them, a larger one, and all, but no fewer than `least`.
    fn rungs(self, round: Round, shares: [u32; 2], least: u32) -> Vec<Round> {
        let shares = shares.into_iter().filter(|_| self.races).chain([1]);
        let counts = shares.map(|share| (round.replications / share).max(least).min(round.replications));
        let mut rungs: Vec<_> = counts.map(|replications| Round { replications, ..round }).collect();
        rungs.dedup_by_key(|rung| rung.replications);
        rungs
    }

    fn round(self, number: u64, replications: u32) -> Round {
        Round { seed: seed_of_round(self.seed, number), replications }
    }

    /// Where the winner is judged. Nothing is chosen by it.
    pub(super) fn fresh(self) -> Round {
        self.round(FRESH, self.final_replications)
    }

    /// A judgement with more replications, for when one in `round` cannot tell. A good law breaks its SLO too seldom
    /// for a few to show how often.
    pub(super) fn longer(self, round: Round) -> Option<Round> {
        let most = (LONGEST_JUDGEMENT * self.final_replications).min(limits::REPLICATIONS);
        Some(Round { replications: 4 * round.replications, ..round }).filter(|longer| longer.replications <= most)
    }

    pub(super) fn the_final(self) -> Vec<Round> {
        self.rungs(self.round(2, self.final_replications), [8, 3], (self.final_replications / 6).clamp(2, 4))
    }

    /// Each generation has a seed of its own, so that the search cannot fit one seed's luck.
    pub(super) fn generation(self, number: u32) -> Vec<Round> {
        self.rungs(self.round(3 + u64::from(number), self.replications), [6, 2], 1)
    }

    /// Where the largest size is tried.
    pub(super) fn ceiling(self) -> Round {
        self.round(2, self.replications.clamp(2, 4))
    }

    /// The most replications that each scenario takes before the winner is judged. Those that are saved count as done.
    pub(super) fn replications_to_choose(self) -> u32 {
        let search = (self.generations * GENERATION).saturating_mul(self.replications);
        search.saturating_add((self.finalists + self.spread + 1) * self.final_replications)
    }
}
