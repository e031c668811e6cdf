//! The search, and the final among its best.

use std::collections::BTreeMap;

use serde::Serialize;
use sim_mapreduce::Metric;

use super::bench::{Bench, Measured, Round};
use super::goal::{Goal, Judged, Standing};
use super::optimiser::{GENERATION, Optimiser};
use super::schedule::Schedule;
use crate::study::Target;
use crate::{Result, Scenario};

/// One setting that the search tried. Its figures rest on few replications.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct Candidate {
    /// Its generation, from 0.
    pub generation: u32,
    /// A value for each field.
    pub values: Vec<f64>,
    /// The cost and the targets' metrics, averaged over the scenarios.
    pub metrics: BTreeMap<Metric, f64>,
    /// Whether it met every target in every scenario.
    pub feasible: bool,
    /// Why it has no figures, if it is invalid or halted.
    pub error: Option<String>,
    #[serde(skip)]
    standing: Standing,
    /// By the worse end of each interval.
    #[serde(skip)]
    cautious: Standing,
}

/// How a search ended.
pub(super) enum Winner {
    Interrupted,
    Start,
    Values(Vec<f64>),
}

pub(super) struct Search<'a> {
    pub(super) bench: &'a Bench<'a>,
    pub(super) goal: &'a Goal,
    pub(super) schedule: Schedule,
    /// The metrics to keep of each candidate.
    pub(super) shown: &'a [Metric],
    pub(super) candidates: Vec<Candidate>,
}

impl Search<'_> {
    pub(super) fn run(&mut self) -> Result<Winner> {
        let Some(start) = self.bench.measure(&[None], self.schedule.the_final())?.and_then(|mut all| all.pop()) else {
            return Ok(Winner::Interrupted);
        };
        let targets = self.goal.targets_in_each(self.bench.scenarios, &start)?;
        let mut optimiser = Optimiser::new(&self.bench.space.origin, self.schedule.seed);
        for generation in 0..self.schedule.generations {
            let places = optimiser.ask();
            let Some(tried) = self.try_places(&places, generation, &targets)? else { return Ok(Winner::Interrupted) };
            // Among those that failed, the nearer to a valid place is the better.
            let distance = |at: usize| -> f64 {
                places[at].iter().zip(&self.bench.space.origin).map(|(x, origin)| (x - origin).powi(2)).sum()
            };
            let mut order: Vec<_> = (0..places.len()).collect();
            order.sort_by(|&a, &b| {
                tried[a].standing.order(&tried[b].standing).then(distance(a).total_cmp(&distance(b)))
            });
            self.candidates.extend(tried);
            if !optimiser.tell(&order) {
                break;
            }
        }
        self.hold_final(&start, &targets, self.schedule.the_final())
    }

    fn try_places(
        &self,
        places: &[Vec<f64>],
        generation: u32,
        targets: &[Vec<Target>],
    ) -> Result<Option<Vec<Candidate>>> {
        let values: Vec<_> = places.iter().map(|place| self.bench.space.values(place)).collect();
        let entries: Vec<_> = values.iter().map(|values| Some(&values[..])).collect();
        let candidate = |(values, measures): (&Vec<f64>, Vec<Measured>)| {
            let mean = |&metric: &Metric| {
                let sum: Option<f64> = measures.iter().map(|of| Some(of.as_ref().ok()?.get(metric)?.mean)).sum();
                Some((metric, sum? / measures.len() as f64))
            };
            let standing = self.goal.standing(&measures, targets, Judged::Mean);
            Candidate {
                generation,
                values: values.clone(),
                metrics: self.shown.iter().filter_map(mean).collect(),
                feasible: standing.is_feasible(),
                cautious: self.goal.standing(&measures, targets, Judged::Interval),
                error: measures.into_iter().find_map(Result::err),
                standing,
            }
        };
        let measures = self.bench.measure(&entries, self.schedule.generation(generation))?;
        Ok(measures.map(|measures| values.iter().zip(measures).map(candidate).collect()))
    }

    /// In turn: the best, which luck may have chosen; a late centre, which it did not; and the best
    /// of those with room to spare, in case the others all sit on a bound.
    fn finalists(&self) -> Vec<&[f64]> {
        let centres: Vec<_> = self.candidates.iter().rev().step_by(GENERATION as usize).collect();
        let ranked = |standing: fn(&Candidate) -> Standing| {
            let mut ranked: Vec<_> = self.candidates.iter().collect();
            ranked.sort_by(|a, b| standing(a).order(&standing(b)));
            ranked
        };
        let lists = [ranked(|candidate| candidate.standing), centres, ranked(|candidate| candidate.cautious)];
        let in_turn = (0..self.candidates.len()).flat_map(|rank| lists.iter().filter_map(move |list| list.get(rank)));
        let mut finalists = Vec::new();
        for candidate in in_turn.filter(|candidate| candidate.error.is_none()) {
            if finalists.len() < self.schedule.finalists as usize && !finalists.contains(&&candidate.values[..]) {
                finalists.push(&candidate.values[..]);
            }
        }
        finalists
    }

    /// The cheapest whose intervals meet the targets, since one that only just meets them would fail
    /// on fresh seeds half the time. Failing that, the one that comes nearest.
    fn hold_final(&self, start: &[Measured], targets: &[Vec<Target>], round: Round) -> Result<Winner> {
        let finalists: Vec<_> = self.finalists().into_iter().map(Some).collect();
        let Some(measures) = self.bench.measure(&finalists, round)? else { return Ok(Winner::Interrupted) };
        // The start need not beat itself.
        let fixed = |scenario: &Scenario| self.goal.targets(scenario.model(), None, Judged::Mean);
        let fixed: Vec<_> = self.bench.scenarios.iter().map(fixed).collect();
        let others = finalists.iter().zip(&measures).map(|(&values, measures)| (values, &measures[..], targets));
        let best = std::iter::once((None, start, &fixed[..]))
            .chain(others)
            .map(|(values, measures, targets)| {
                let misses = !self.goal.standing(measures, targets, Judged::Mean).is_feasible();
                (
                    values,
                    misses,
                    self.goal.standing(measures, targets, if misses { Judged::Mean } else { Judged::Interval }),
                )
            })
            .min_by(|a, b| a.1.cmp(&b.1).then(a.2.order(&b.2)));
        Ok(best.and_then(|best| best.0).map_or(Winner::Start, |values| Winner::Values(values.to_vec())))
    }
}

/// The candidates that no other beats in both `cost` and `against`, by rising `against`. One that
/// rejects more jobs than it may is on no front.
pub(super) fn front(candidates: &[Candidate], cost: Metric, against: Metric) -> Vec<usize> {
    let point = |(at, candidate): (usize, &Candidate)| {
        let point = (*candidate.metrics.get(&against)?, *candidate.metrics.get(&cost)?, at);
        (candidate.standing.rejection == 0.0).then_some(point)
    };
    let mut points: Vec<_> = candidates.iter().enumerate().filter_map(point).collect();
    points.sort_by(|a, b| a.0.total_cmp(&b.0).then(a.1.total_cmp(&b.1)));
    points.dedup_by(|next, kept| next.1 >= kept.1);
    points.into_iter().map(|point| point.2).collect()
}
