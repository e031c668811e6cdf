//! The pilot, which finds the ways to the rare event with no knowledge of them.
//!
//! It splits wherever it has seldom been, until each layer and each cell has had an equal share of the simulated
//! time (flatPERM: Prellberg and Krawczyk, 2004). What it counts serves only to choose the importance.

use std::collections::BTreeMap;

use rustc_hash::FxHashMap;

use super::problem::{Cell, DELAYS, Layer, Problem};
use super::restart::{Cut, Guide, Leg, Terms, Tree};

/// The pilot goes on until it has seen so many of the slowest cause, and done so much work. A large budget is for a
/// precise estimate, which repays a longer pilot, so it also spends this share of its own budget.
const CAUSES: f64 = 24.0;
const LEAST_WORK: f64 = 2e6;
const LEAST_SHARE: f64 = 1.0 / 32.0;

/// It also needs as good as this many equal and independent sightings of the event.
const SIGHTINGS: f64 = 8.0;

/// It does not look for cells with less than this share of the time, or of that in the cells where the event is.
const RAREST: f64 = 1e-20;
const RAREST_BESIDE_THE_EVENT: f64 = 1e-3;

/// Likewise for the cells that could add to a mean delay.
const RAREST_FOR_DELAYS: f64 = 1e-10;

/// No cell is split in once it has had this share of the pilot's budget.
const MOST_FOR_A_CELL: f64 = 1.0 / 16.0;

/// Further cells are not told apart from where they were entered.
const MOST_CELLS: usize = 2000;

/// What was seen in one cell. All but the last two are weighted.
#[derive(Default)]
pub(super) struct Visits {
    pub(super) seconds: f64,
    /// The gain in the top of the guiding metric.
    pub(super) score: f64,
    /// Over the legs, the sums of score², score × seconds and seconds².
    pub(super) squares: [f64; 3],
    /// The work, with a fork at each exit.
    pub(super) cost: f64,
    pub(super) exits: BTreeMap<Cell, f64>,
    pub(super) legs: u64,
    work: f64,
}

pub(super) struct Survey {
    pub(super) cells: FxHashMap<Cell, Visits>,
    pub(super) layer_seconds: FxHashMap<Layer, f64>,
    pub(super) seconds: f64,
    pub(super) score: f64,
    /// The time in cells after they were first seen to score.
    scoring_seconds: f64,
    /// The gain in the bottom of the guiding metric.
    base: f64,
    /// The least room in the proxy that it has met.
    least_room: u32,
    /// The sum of the squares of what each step of the main path scored, with its retrials.
    squares: f64,
    /// The largest [`Self::presence`]. Importance counts from there, or retrials would never end.
    most_present: f64,
    milestones: f64,
    is_of_delays: bool,
    most_for_a_cell: f64,
    /// What it cost, in plain events.
    pub(super) work: f64,
    /// Whether it saw all that it was after.
    pub(super) is_complete: bool,
}

impl Survey {
    pub(super) fn run(terms: Terms, path: u32) -> Result<Self, Cut> {
        let (mut survey, mut tree) = (Self::new(terms.problem, terms.budget), Tree::new(terms.problem, path));
        let (least_seconds, mut least_work) =
            (CAUSES * terms.problem.slowest_cause(), LEAST_WORK.clamp(LEAST_SHARE * terms.budget, terms.budget / 4.0));
        while !survey.is_complete {
            let (before, least_room) = (survey.score, survey.least_room);
            match tree.step(f64::INFINITY, terms, &mut survey) {
                Err(Cut::OutOfBudget) => break,
                other => other?,
            }
            survey.squares += (survey.score - before).powi(2);
            // Where every wait scores, a steady score does not show that the longest queues have been found.
            if survey.least_room < least_room && terms.problem.weighs_give_ups() {
                least_work = least_work.max(1.5 * tree.work());
            }
            survey.is_complete = tree.time() >= least_seconds
                && tree.work() >= least_work
                && survey.score.powi(2) > SIGHTINGS * survey.squares;
        }
        survey.work = tree.work();
        Ok(survey)
    }

    fn new(problem: &Problem, budget: f64) -> Self {
        Self {
            cells: FxHashMap::default(),
            layer_seconds: FxHashMap::default(),
            seconds: 0.0,
            score: 0.0,
            scoring_seconds: 0.0,
            base: 0.0,
            least_room: u32::MAX,
            squares: 0.0,
            most_present: 0.0,
            milestones: problem.milestones(),
            is_of_delays: DELAYS.contains(&problem.metrics[0]),
            most_for_a_cell: MOST_FOR_A_CELL * budget,
            work: 0.0,
            is_complete: false,
        }
    }

    /// The time in a cell, on a scale on which all the cells of a layer count as much as one layer.
    fn presence(&self, cell: Cell, visits: &Visits) -> f64 {
        (self.milestones * visits.seconds).min(self.layer_seconds[&cell.layer])
    }
}

impl Guide for Survey {
    fn importance(&self, cell: Cell) -> Option<f64> {
        let visits = self.cells.get(&cell).filter(|visits| visits.seconds > 0.0)?;
        let least = match self.is_of_delays {
            true => RAREST_FOR_DELAYS * self.seconds,
            false => {
                // A cell can add no more to a share than its own share of the time.
                let event = self.scoring_seconds.min(self.seconds * self.score / self.base);
                (RAREST * self.seconds).max(RAREST_BESIDE_THE_EVENT * event)
            }
        };
        // A cell that has had its share gets trials ever more seldom.
        let excess = (visits.work / self.most_for_a_cell - 1.0).max(0.0);
        Some((self.most_present / self.presence(cell, visits).max(least)).log2() - 4.0 * excess)
    }

    fn count(&mut self, &Leg { from, to, weight, seconds, gains, work, fork_cost }: &Leg) {
        self.seconds += weight * seconds;
        let score = gains[0].0;
        (self.score, self.base) = (self.score + weight * score, self.base + weight * gains[0].1);
        self.least_room = self.least_room.min(to.milestone);
        if self.cells.len() >= MOST_CELLS && !self.cells.contains_key(&from) {
            return;
        }
        *self.layer_seconds.entry(from.layer).or_default() += weight * seconds;
        let visits = self.cells.entry(from).or_default();
        visits.seconds += weight * seconds;
        visits.score += weight * score;
        let squares = [score * score, score * seconds, seconds * seconds];
        visits.squares = std::array::from_fn(|term| visits.squares[term] + weight * squares[term]);
        (visits.legs, visits.work, visits.cost) = (visits.legs + 1, visits.work + work, visits.cost + weight * work);
        if to != from {
            *visits.exits.entry(to).or_default() += weight;
            (visits.work, visits.cost) = (visits.work + fork_cost, visits.cost + weight * fork_cost);
        }
        if visits.score > 0.0 {
            self.scoring_seconds += weight * seconds;
        }
        self.most_present = self.most_present.max(self.presence(from, &self.cells[&from]));
    }
}
