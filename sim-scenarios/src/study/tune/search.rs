//! The search: a survey of the ranges, and then generations of candidates near the best.

use std::collections::BTreeMap;

use serde::Serialize;
use sim_mapreduce::Metric;

use super::evaluator::{Evaluation, Evaluator};
use super::finals::Finalist;
use super::goal::{EstimatePart, Fitness, Goal};
use super::optimiser::{GENERATION, Optimiser};
use super::schedule::Schedule;
use crate::Result;
use crate::study::Target;

/// The search ends when so many generations in a row have not saved this share of the cost.
const STALE_GENERATIONS: usize = 3;
const GAIN: f64 = 0.02;
/// A candidate that costs this many times as much as the best so far needs no second look.
const TOO_DEAR: f64 = 1.15;

/// One setting that the search tried. Its figures rest on few replications.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct Candidate {
    /// Its generation, from 0.
    pub generation: u32,
    /// A value for each field.
    pub values: Vec<f64>,
    /// Those that its figures rest on. One that was dropped early has fewer than the others.
    pub replications: u32,
    /// The cost and the targets' metrics, averaged over the scenarios.
    pub metrics: BTreeMap<Metric, f64>,
    /// Whether it met every target in every scenario.
    pub feasible: bool,
    /// Why it has no figures, if it is invalid or halted.
    pub error: Option<String>,
    /// Whether it missed a target that its average of [`front_metric`](super::Tuning::front_metric) does not show.
    #[serde(skip)]
    pub(crate) misses_another: bool,
    #[serde(skip)]
    pub(super) place: Vec<f64>,
    #[serde(skip)]
    pub(super) fitness: Fitness,
    /// By the worse end of each interval.
    #[serde(skip)]
    pub(super) cautious: Fitness,
}

/// How a search ended.
pub(super) enum Winner {
    Interrupted,
    Start,
    Values(Vec<f64>),
}

pub(super) struct Search<'a> {
    pub(super) evaluator: &'a Evaluator<'a>,
    pub(super) goal: &'a Goal,
    pub(super) schedule: Schedule,
    /// The metrics to keep of each candidate.
    pub(super) shown: &'a [Metric],
    pub(super) candidates: Vec<Candidate>,
    pub(super) curve: Vec<Finalist>,
}

impl<'a> Search<'a> {
    pub(super) fn new(evaluator: &'a Evaluator<'a>, goal: &'a Goal, schedule: Schedule, shown: &'a [Metric]) -> Self {
        Self { evaluator, goal, schedule, shown, candidates: Vec::new(), curve: Vec::new() }
    }

    pub(super) fn run(&mut self) -> Result<Winner> {
        let (mut start, rungs) = (Evaluation::new(None), self.schedule.the_final());
        if !self.evaluator.run(vec![&mut start], rungs[if self.goal.needs_start() { rungs.len() - 1 } else { 0 }])? {
            return Ok(Winner::Interrupted);
        }
        let targets = self.goal.targets_in_each(self.evaluator.scenarios, &start.measures)?;
        let space = self.evaluator.space;
        for generation in 0..self.schedule.surveys {
            let probes = (generation * GENERATION..).take(GENERATION as usize);
            let places: Vec<_> = probes.map(|number| space.probe(number)).collect();
            let Some(tried) = self.try_places(&places, generation, &targets)? else { return Ok(Winner::Interrupted) };
            self.candidates.extend(tried);
        }
        let best = self.candidates.iter().min_by(|a, b| a.fitness.order(&b.fitness));
        let surveyed = if self.schedule.races { self.candidates.len() as u32 } else { 0 };
        let origin = best.map_or(&space.origin, |best| &best.place);
        let mut optimiser = Optimiser::after_survey(origin, surveyed, self.schedule.seed);
        for generation in self.schedule.surveys..self.schedule.generations {
            let places = optimiser.ask();
            let Some(tried) = self.try_places(&places, generation, &targets)? else { return Ok(Winner::Interrupted) };
            // Among those that failed, the nearer to a valid place is the better.
            let distance = |at: usize| -> f64 {
                places[at].iter().zip(&space.origin).map(|(x, origin)| (x - origin).powi(2)).sum()
            };
            let mut order: Vec<_> = (0..places.len()).collect();
            order.sort_by(|&a, &b| tried[a].fitness.order(&tried[b].fitness).then(distance(a).total_cmp(&distance(b))));
            self.candidates.extend(tried);
            if !optimiser.tell(&order) || self.has_stalled() {
                let each = self.schedule.generation(0).last().map_or(0, |all| all.replications);
                self.evaluator.skip((self.schedule.generations - generation - 1) * GENERATION * each);
                break;
            }
        }
        self.hold_final(start, &targets)
    }

    /// Whether the centres of the latest generations, which luck did not choose, are no better than those before.
    fn has_stalled(&self) -> bool {
        let evolved = &self.candidates[(self.schedule.surveys * GENERATION) as usize..];
        let mut centres = evolved.iter().rev().step_by(GENERATION as usize).map(|centre| centre.fitness);
        let [latest, earlier] = [(); 2].map(|()| centres.by_ref().take(STALE_GENERATIONS).collect::<Vec<_>>());
        let cost = |of: &[Fitness]| of.iter().map(|centre| centre.cost).sum::<f64>() / of.len() as f64;
        self.schedule.races
            && earlier.len() == STALE_GENERATIONS
            && latest.iter().any(Fitness::is_feasible)
            && cost(&latest) >= (1.0 - GAIN) * cost(&earlier)
    }

    /// A generation by successive halving (Jamieson and Talwalkar, 2016): only the best go on to more replications.
    fn try_places(
        &self,
        places: &[Vec<f64>],
        generation: u32,
        targets: &[Vec<Target>],
    ) -> Result<Option<Vec<Candidate>>> {
        let values: Vec<_> = places.iter().map(|place| self.evaluator.space.values(place)).collect();
        let mut evaluations: Vec<_> = values.iter().map(|values| Evaluation::new(Some(values.clone()))).collect();
        let fitness = |evaluation: &Evaluation| self.goal.fitness(&evaluation.measures, targets, EstimatePart::Mean);
        let (rungs, mut field) = (self.schedule.generation(generation), Vec::from_iter(&mut evaluations));
        let all = rungs.last().map_or(0, |rung| rung.replications);
        let proven = self.candidates.iter().filter(|candidate| candidate.feasible && candidate.replications == all);
        let dearest = TOO_DEAR * proven.map(|candidate| candidate.fitness.cost).fold(f64::INFINITY, f64::min);
        for (&rung, most) in rungs.iter().zip([GENERATION, GENERATION / 3, GENERATION / 6]) {
            field.sort_by(|a, b| fitness(a).order(&fitness(b)));
            field.truncate(most as usize);
            field.retain(|evaluation| evaluation.replications == 0 || fitness(evaluation).cost <= dearest);
            if !self.evaluator.run(field.iter_mut().map(|evaluation| &mut **evaluation).collect(), rung)? {
                return Ok(None);
            }
        }
        self.evaluator.skip(evaluations.iter().map(|evaluation| all - evaluation.replications).sum());
        let is_drawn = |target: &Target| targets.len() == 1 && target.metric == self.shown[1] && target.class.is_none();
        let others: Vec<Vec<_>> =
            targets.iter().map(|of| of.iter().copied().filter(|target| !is_drawn(target)).collect()).collect();
        let candidate = |((values, place), evaluation): ((Vec<f64>, &Vec<f64>), Evaluation)| {
            let measures = &evaluation.measures;
            let mean = |&metric: &Metric| {
                let sum: Option<f64> = measures.iter().map(|of| Some(of.as_ref().ok()?.get(metric)?.mean)).sum();
                Some((metric, sum? / measures.len() as f64))
            };
            Candidate {
                generation,
                values,
                place: place.clone(),
                replications: evaluation.replications,
                metrics: self.shown.iter().filter_map(mean).collect(),
                feasible: fitness(&evaluation).is_feasible(),
                misses_another: !self.goal.fitness(measures, &others, EstimatePart::Mean).is_feasible(),
                fitness: fitness(&evaluation),
                cautious: self.goal.fitness(measures, targets, EstimatePart::Interval),
                error: evaluation.measures.into_iter().find_map(Result::err),
            }
        };
        Ok(Some(values.into_iter().zip(places).zip(evaluations).map(candidate).collect()))
    }
}

/// The candidates that no other beats in both `cost` and `against`, by rising `against`. One that
/// rejects more jobs than it may is on no front.
pub(super) fn front(candidates: &[Candidate], cost: Metric, against: Metric) -> Vec<usize> {
    let point = |(at, candidate): (usize, &Candidate)| {
        let point = (*candidate.metrics.get(&against)?, *candidate.metrics.get(&cost)?);
        (candidate.fitness.rejection == 0.0).then_some((point, at))
    };
    unbeaten(candidates.iter().enumerate().filter_map(point).collect())
}

/// The items whose points no other beats in both coordinates, by the first.
pub(super) fn unbeaten<T>(mut items: Vec<((f64, f64), T)>) -> Vec<T> {
    items.sort_by(|(a, _), (b, _)| a.0.total_cmp(&b.0).then(a.1.total_cmp(&b.1)));
    items.dedup_by(|(next, _), (kept, _)| next.1 >= kept.1);
    items.into_iter().map(|(_, item)| item).collect()
}
