//! The final: the most promising candidates on many replications, the winner among them, and their curve.

use serde::Serialize;
use sim_core::stats::Estimate;
use sim_mapreduce::Metric;

use super::evaluator::Evaluation;
use super::goal::{EstimatePart, Fitness};
use super::optimiser::GENERATION;
use super::search::{Candidate, Search, Winner, front, unbeaten};
use crate::study::{Metrics, Target};
use crate::{Result, Scenario};

/// Where the last tries lie, on the way from the winner so far to a cheaper finalist that misses a target.
const BETWEEN: [f64; 3] = [0.25, 0.5, 0.75];

/// A step of the winner along one field, as a share of its range, and the most such steps.
const STEP: f64 = 0.1;
const MOST_STEPS: usize = 5;
/// A setting that misses its targets by a larger factor is no choice, and is left off the curve.
const FAR: f64 = 10.0;

/// One setting, as it was measured when the winner was chosen.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct Finalist {
    /// A value for each field.
    pub values: Vec<f64>,
    /// Those that its figures rest on: fewer than the winner's, if it was clearly too dear or missed a target.
    pub replications: u32,
    /// The cost and the targets' metrics. Averages over several scenarios have no interval.
    pub metrics: Metrics,
}

struct Entry {
    /// None for the starting point.
    place: Option<Vec<f64>>,
    evaluation: Evaluation,
    /// Whether a mean misses its target. If none does, it stands by its intervals.
    misses: bool,
    fitness: Fitness,
}

impl Entry {
    fn new(evaluation: Evaluation, place: Option<Vec<f64>>) -> Self {
        Self { place, evaluation, misses: false, fitness: Fitness::default() }
    }
}

/// The cheapest whose intervals meet the targets, since one that only just meets them would fail on fresh seeds half
/// the time. Failing that, the one that comes nearest.
fn best(entries: &[Entry]) -> &Entry {
    let order = |a: &&Entry, b: &&Entry| a.misses.cmp(&b.misses).then(a.fitness.order(&b.fitness));
    let most = entries.iter().filter(|entry| !entry.misses).map(|entry| entry.evaluation.replications).max();
    let is_proven = |entry: &&Entry| entry.misses || Some(entry.evaluation.replications) == most;
    entries.iter().filter(is_proven).min_by(order).expect("the start is among them")
}

impl Search<'_> {
    /// In turn: the best, which luck may have chosen; a late centre, which it did not; and the best
    /// of those with room to spare, in case the others all sit on a bound. Then some from all along the front.
    fn finalists(&self) -> Vec<Vec<f64>> {
        let centres: Vec<_> = self.candidates.iter().rev().step_by(GENERATION as usize).collect();
        let ranked = |fitness: fn(&Candidate) -> Fitness| {
            let mut ranked: Vec<_> = self.candidates.iter().collect();
            ranked.sort_by(|a, b| b.replications.cmp(&a.replications).then(fitness(a).order(&fitness(b))));
            ranked
        };
        let lists = [ranked(|candidate| candidate.fitness), centres, ranked(|candidate| candidate.cautious)];
        let in_turn = (0..self.candidates.len()).flat_map(|rank| lists.iter().filter_map(move |list| list.get(rank)));
        let (mut finalists, most) = (Vec::<&Candidate>::new(), self.schedule.finalists as usize);
        let is_new = |chosen: &[&Candidate], next: &Candidate| chosen.iter().all(|known| known.values != next.values);
        for candidate in in_turn.filter(|candidate| candidate.error.is_none()) {
            if finalists.len() < most && is_new(&finalists, candidate) {
                finalists.push(candidate);
            }
        }
        let mut front = front(&self.candidates, self.shown[0], self.shown[1]);
        front.retain(|&at| !self.schedule.races || self.candidates[at].fitness.excess <= FAR.ln());
        let spread = self.schedule.spread as usize;
        for at in (0..spread).filter_map(|step| front.get(step * front.len() / spread)) {
            if is_new(&finalists, &self.candidates[*at]) {
                finalists.push(&self.candidates[*at]);
            }
        }
        finalists.into_iter().map(|candidate| candidate.place.clone()).collect()
    }

    /// The start need not beat itself, so it is held only to the targets that were given.
    fn judge(&self, entry: &mut Entry, targets: &[Vec<Target>]) {
        let fixed = |scenario: &Scenario| self.goal.targets(scenario.model(), None, EstimatePart::Mean);
        let fixed: Vec<_> = self.evaluator.scenarios.iter().map(fixed).collect();
        let (measures, targets) = (&entry.evaluation.measures, if entry.place.is_some() { targets } else { &fixed });
        entry.misses = !self.goal.fitness(measures, targets, EstimatePart::Mean).is_feasible();
        let by = if entry.misses { EstimatePart::Mean } else { EstimatePart::Interval };
        entry.fitness = self.goal.fitness(measures, targets, by);
    }

    /// Adds `places` to the `entries`, and finds the cheapest that meets the targets. All run the first rung. Then,
    /// from the cheapest up, each goes on until its mean misses a target, or its interval meets them all in the last
    /// rung. In the first rung one bad replication can decide a mean, and all share it, so a near miss goes on too.
    /// False if that was interrupted.
    fn enter(&self, entries: &mut Vec<Entry>, places: Vec<Vec<f64>>, targets: &[Vec<Target>]) -> Result<bool> {
        let rungs = self.schedule.the_final();
        entries.extend(
            places
                .into_iter()
                .map(|place| Entry::new(Evaluation::new(Some(self.evaluator.space.values(&place))), Some(place))),
        );
        if !self.evaluator.run(entries.iter_mut().map(|entry| &mut entry.evaluation).collect(), rungs[0])? {
            return Ok(false);
        }
        entries.iter_mut().for_each(|entry| self.judge(entry, targets));
        let mut by_cost = Vec::from_iter(entries);
        by_cost.sort_by(|a, b| a.fitness.cost.total_cmp(&b.fitness.cost));
        for entry in by_cost {
            for &rung in &rungs[1..] {
                let has_hope = entry.evaluation.replications == rungs[0].replications
                    && self.goal.fitness(&entry.evaluation.measures, targets, EstimatePart::Hopeful).is_feasible();
                if (has_hope || !entry.misses) && !self.evaluator.run(vec![&mut entry.evaluation], rung)? {
                    return Ok(false);
                }
                self.judge(entry, targets);
            }
            entry.evaluation.retire();
            if !entry.misses && entry.fitness.is_feasible() {
                break;
            }
        }
        Ok(true)
    }

    /// Moves the winner one field at a time, and on in the same way while that saves (Hooke and Jeeves, 1961). An
    /// evolution that has crept up to a cliff in one field takes steps too small for the others. False if interrupted.
    fn polish(&self, entries: &mut Vec<Entry>, targets: &[Vec<Target>]) -> Result<bool> {
        let space = self.evaluator.space;
        let place = |entry: &Entry| {
            let place = entry.place.as_ref().unwrap_or(&space.origin);
            space.between(place, place, 0.0)
        };
        let mut steps: Vec<_> = (0..space.fields.len()).flat_map(|axis| [(axis, -STEP), (axis, STEP)]).collect();
        for _ in 0..MOST_STEPS {
            let from = place(best(entries));
            let moved = |&(axis, step): &(usize, f64)| {
                let mut to = from.clone();
                to[axis] = (to[axis] + step).clamp(0.0, 1.0);
                to
            };
            let is_new = |to: &Vec<f64>| entries.iter().all(|entry| space.values(&place(entry)) != space.values(to));
            let places = steps.iter().map(moved).filter(is_new).collect();
            if !self.enter(entries, places, targets)? {
                return Ok(false);
            }
            let winner = place(best(entries));
            steps.retain(|step| space.values(&moved(step)) == space.values(&winner) && winner != from);
        }
        Ok(true)
    }

    /// Places between the best entry and the nearest miss that is cheaper. The bound runs between the two.
    fn between(&self, entries: &[Entry]) -> Vec<Vec<f64>> {
        let winner = best(entries);
        let cheaper = entries.iter().filter(|entry| entry.fitness.cost < winner.fitness.cost && entry.place.is_some());
        let miss = cheaper.min_by(|a, b| a.misses.cmp(&b.misses).then(a.fitness.order(&b.fitness)));
        let Some(to) = miss.and_then(|miss| miss.place.as_ref()).filter(|_| self.schedule.spread > 0) else {
            return Vec::new();
        };
        let from = winner.place.as_ref().unwrap_or(&self.evaluator.space.origin);
        BETWEEN.map(|share| self.evaluator.space.between(from, to, share)).into()
    }

    pub(super) fn hold_final(&mut self, start: Evaluation, targets: &[Vec<Target>]) -> Result<Winner> {
        let mut entries = vec![Entry::new(start, None)];
        if !self.enter(&mut entries, self.finalists(), targets)? {
            return Ok(Winner::Interrupted);
        }
        if self.schedule.races && !self.polish(&mut entries, targets)? {
            return Ok(Winner::Interrupted);
        }
        let between = self.between(&entries);
        if !self.enter(&mut entries, between, targets)? {
            return Ok(Winner::Interrupted);
        }
        let (all, planned) = (self.schedule.fresh().replications, self.schedule.finalists + self.schedule.spread + 1);
        self.evaluator
            .skip((planned * all).saturating_sub(entries.iter().map(|entry| entry.evaluation.replications).sum()));
        self.curve = self.curve_of(&entries);
        Ok(best(&entries)
            .place
            .as_ref()
            .map_or(Winner::Start, |place| Winner::Values(self.evaluator.space.values(place))))
    }

    /// The finalists that no other beats in both the cost and what it is traded against.
    fn curve_of(&self, entries: &[Entry]) -> Vec<Finalist> {
        let far = best(entries).fitness.excess + FAR.ln();
        let finalist = |entry: &Entry| {
            let average = |metric: Metric| {
                let each = entry.evaluation.measures.iter().map(|of| of.as_ref().ok()?.get(metric));
                match &each.collect::<Option<Vec<_>>>()?[..] {
                    [only] => Some(*only),
                    all => {
                        let mean = all.iter().map(|estimate| estimate.mean).sum::<f64>() / all.len() as f64;
                        Some(Estimate { mean, low: None, high: None })
                    }
                }
            };
            let is_choice = entry.fitness.rejection == 0.0 && (entry.fitness.excess <= far || !self.schedule.races);
            let values = self.evaluator.space.values(entry.place.as_ref().filter(|_| is_choice)?);
            let point = (average(self.shown[1])?.mean, average(self.shown[0])?.mean);
            let metrics = self.shown.iter().map(|&of| (of, average(of).map(Into::into))).collect();
            Some((point, Finalist { values, replications: entry.evaluation.replications, metrics }))
        };
        unbeaten(entries.iter().filter_map(finalist).collect())
    }
}
