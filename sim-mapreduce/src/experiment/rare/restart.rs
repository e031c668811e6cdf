//! RESTART (Villén-Altamirano and Villén-Altamirano, 1991), with a factor of two between levels.
//!
//! A trial at level `n` has the weight `2^-n`. Each time it rises a level it forks a retrial, which ends when it
//! falls below that level again. The weighted totals are unbiased for any importance; a good one makes them precise.

use sim_core::Seed;

use super::problem::{Cell, Fractions, Problem};
use crate::cluster::Halt;
use crate::engine::{Engine, Pause};
use crate::experiment::Progress;

/// A trial changes its level once the importance is this far from it. More than a half keeps it from flickering.
const HYSTERESIS: f64 = 0.75;

/// No weight is below 2 to the minus this.
const TOP_LEVEL: u32 = 80;

/// A leg ends after so many looks even if the cell is the same.
const LOOKS_PER_LEG: u32 = 256;

/// A stretch of one trial in one cell.
pub(super) struct Leg {
    pub(super) from: Cell,
    pub(super) to: Cell,
    pub(super) weight: f64,
    pub(super) seconds: f64,
    pub(super) gains: Fractions,
    /// What it cost in plain events, and what a fork at its end would.
    pub(super) work: f64,
    pub(super) fork_cost: f64,
}

/// Says where to split, and counts what happens.
pub(super) trait Guide {
    /// The level that suits a cell. None to keep the present one.
    fn importance(&self, cell: Cell) -> Option<f64>;

    fn count(&mut self, leg: &Leg);
}

/// Why a walk ended early.
pub(in crate::experiment) enum Cut {
    OutOfBudget,
    Interrupted,
    Halted(Halt),
}

#[derive(Clone)]
struct Trial {
    engine: Engine,
    cell: Cell,
    level: u32,
}

/// One main path, which never ends, and the retrials that branch off it.
#[derive(Clone)]
pub(super) struct Tree {
    main: Trial,
    spent: Spent,
}

#[derive(Clone, Copy)]
struct Spent {
    seeds: Seed,
    forks: u64,

    work: f64,
}

/// What a tree is grown under.
#[derive(Clone, Copy)]
pub(super) struct Terms<'a> {
    pub(super) problem: &'a Problem,
    pub(super) progress: &'a dyn Progress,
    /// The most work that the tree may have cost in all.
    pub(super) budget: f64,
    /// Without forks, the main path only keeps track of its level, as it must during a warm-up.
    pub(super) forks: bool,
}

impl Terms<'_> {
    /// Ends a tree that has cost so much `work`, if it has to end.
    pub(super) fn check(&self, work: f64) -> Result<(), Cut> {
        match () {
            () if work > self.budget => Err(Cut::OutOfBudget),
            () if self.progress.is_interrupted() => Err(Cut::Interrupted),
            () => Ok(()),
        }
    }
}

/// Takes an engine through the events at `time`.
#[inline]
pub(in crate::experiment) fn advance(engine: &mut Engine, time: f64) -> Result<(), Cut> {
    while engine.advance_toward(time).map_err(Cut::Halted)? != Pause::Arrived {}
    Ok(())
}

impl Tree {
    pub(super) fn new(problem: &Problem, number: u32) -> Self {
        let (engine, cell) = problem.start(number);
        let spent = Spent { seeds: problem.fork_seeds(number), forks: 0, work: 0.0 };
        Self { main: Trial { engine, cell, level: 0 }, spent }
    }

    pub(super) fn time(&self) -> f64 {
        self.main.engine.time()
    }

    /// What it has cost, in plain events.
    pub(super) fn work(&self) -> f64 {
        self.spent.work
    }

    /// Takes the main path one leg on, but not past `end`, and follows the retrials that this starts to their ends.
    pub(super) fn step(&mut self, end: f64, terms: Terms, guide: &mut impl Guide) -> Result<(), Cut> {
        let mut walk = Walk { terms, guide, spent: &mut self.spent };
        walk.leg(&mut self.main, end)?;
        walk.follow_importance(&mut self.main)
    }

    pub(super) fn grow_to(&mut self, end: f64, terms: Terms, guide: &mut impl Guide) -> Result<(), Cut> {
        while self.time() < end {
            self.step(end, terms, guide)?;
        }
        Ok(())
    }
}

struct Walk<'a, G> {
    terms: Terms<'a>,
    guide: &'a mut G,
    spent: &'a mut Spent,
}

impl<G: Guide> Walk<'_, G> {
    /// Moves a trial to the level of its cell, with a retrial for each level that it rises.
    fn follow_importance(&mut self, trial: &mut Trial) -> Result<(), Cut> {
        while let Some(importance) = self.guide.importance(trial.cell) {
            let excess = importance - f64::from(trial.level);
            if excess >= HYSTERESIS && trial.level < TOP_LEVEL {
                trial.level += 1;
                if self.terms.forks {
                    self.retry(trial)?;
                }
            } else {
                trial.level = trial.level.min((importance + HYSTERESIS).max(0.0) as u32);
                break;
            }
        }
        Ok(())
    }

    fn retry(&mut self, parent: &Trial) -> Result<(), Cut> {
        self.spent.forks += 1;
        self.spent.work += parent.engine.fork_cost();
        let engine = parent.engine.fork(self.spent.seeds.child(self.spent.forks));
        // Boxed, since retrials nest as deep as there are levels.
        let mut trial = Box::new(Trial { engine, ..*parent });
        self.follow_importance(&mut trial)?;
        while trial.level >= parent.level {
            self.leg(&mut trial, f64::INFINITY)?;
            self.follow_importance(&mut trial)?;
        }
        Ok(())
    }

    #[inline(never)]
    fn leg(&mut self, Trial { engine, cell, level }: &mut Trial, end: f64) -> Result<(), Cut> {
        self.terms.check(self.spent.work)?;
        let (problem, from, before) = (self.terms.problem, *cell, engine.totals());
        let mut due = problem.locate(engine, from).1;
        for _ in 0..LOOKS_PER_LEG {
            let stop = engine.next_event_time().max(engine.time() + problem.stride).min(due).min(end);
            advance(engine, stop)?;
            (*cell, due) = problem.locate(engine, from);
            if *cell != from || stop >= end {
                break;
            }
        }
        engine.take_responses().for_each(drop);
        let gained = engine.totals() - before;
        let (work, mut gains) = (1.0 + problem.work(&gained), problem.fractions(&gained));
        // A job that gives up counts as the chance that it would, which is there in every job that waits.
        let (expected, counted) = engine.take_give_ups();
        gains[0].0 = (gains[0].0 - counted) + expected;
        self.spent.work += work;
        let (weight, fork_cost) = (0.5_f64.powi(*level as i32), engine.fork_cost());
        self.guide.count(&Leg { from, to: *cell, weight, seconds: gained.seconds, gains, work, fork_cost });
        Ok(())
    }
}
