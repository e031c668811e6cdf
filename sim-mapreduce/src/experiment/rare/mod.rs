//! Rare events by splitting: forks of the engine are tried again from the states that have come near the event.
//!
//! ```text
//! problem ─▶ survey ─▶ importance ─▶ 32 trees of RESTART ─▶ jackknife
//! (cells)    (a pilot)  (a level for    (independent, and
//!                        each cell)      grown in rounds)
//! ```
//!
//! Where no state lies on the way, failures are forced instead: for the loss of data in [`forcing`], and for the time
//! that the cluster is away in [`downtime`].

mod aim;
mod downtime;
mod forcing;
mod importance;
mod lateness;
mod ordinary;
mod problem;
mod restart;
mod survey;

use std::sync::Mutex;

use importance::Importance;
use ordinary::Ordinary;
use problem::{Cell, Fractions, Problem};
pub(super) use problem::{DELAYS, obstacle};
pub(super) use restart::{Cut, advance};
use restart::{Guide, Leg, Terms, Tree};
use sim_core::replicate;
use sim_core::stats::{Estimate, Jackknife};
use survey::Survey;

use super::runner::Stop;
use super::{Progress, Results};
use crate::Metric;
use crate::cluster::Halt;

/// The independent trees, which give the interval.
const TREES: u32 = 32;

/// The pilot's share of the budget, at most.
const PILOT_SHARE: f64 = 0.25;

/// The main paths must together see so many of the slowest cause.
const CAUSES: f64 = 100.0;

/// They must also see as many losses in ordinary states, if those may be this share of all.
const ORDINARY_SHARE: f64 = 0.02;

/// Beyond this standard error, as a share of the estimate, a few trees decide it and its interval is unreliable.
const ROUGHEST: f64 = 0.2;

/// A standard error that is this many times smaller than the pilot foresaw has missed something.
const TOO_GOOD: f64 = 3.0;

/// Splitting stops when its interval is first narrow enough, which favours one that is too narrow by chance. This
/// factor makes up for that: without it, 89 of 100 intervals held.
const STOPPING: f64 = 1.2;

const NOT_MET: &str = "splitting did not come upon the event within its budget";

/// When splitting stops.
#[derive(Clone, Copy)]
pub(super) struct Goal<'a> {
    pub(super) metric: Metric,
    /// The half-width wanted as a share of the estimate, given that estimate. An availability is its distance from 1.
    pub(super) relative: &'a (dyn Fn(f64) -> f64 + Sync),
    /// The most work, in plain events.
    pub(super) budget: f64,
    /// It stops at a sound estimate as soon as the precision seems to need more than this many budgets.
    pub(super) hope: f64,
}

/// A metric by splitting. An availability comes as its distance from 1.
#[derive(Clone, Debug)]
pub(super) struct Split {
    pub(super) ratio: Jackknife,
    /// Why its interval may not hold, if there is a reason.
    pub(super) doubt: Option<&'static str>,
}

impl Split {
    pub(super) fn estimate(&self) -> Estimate {
        match self.ratio.value() {
            0.0 => Estimate { mean: 0.0, low: None, high: None },
            mean => self.ratio.skewed_estimate().map(|value| (mean + STOPPING * (value - mean)).max(0.0)),
        }
    }

    /// The half-width as a share of the estimate.
    pub(super) fn precision(&self) -> f64 {
        self.estimate().half_width().map_or(f64::INFINITY, |half_width| half_width / self.ratio.value())
    }
}

/// What a pilot found out about the trees to come.
struct Pilot {
    /// What it cost, in plain events.
    work: f64,
    /// The seconds in which a main path forgets its start.
    warmup: f64,
    /// For each second of a main path, the work, and the variance as a share of the squared mean. 0 if not known.
    work_rate: f64,
    variance_rate: f64,
    /// The mean time between the rarest of the causes that the main paths have to meet by chance.
    slowest_cause: f64,
    /// Whether it saw all that it was after.
    is_complete: bool,
}

/// A main path with its forks.
trait Grow: Send {
    /// What it has cost, in plain events.
    fn work(&self) -> f64;

    /// Takes it so many seconds further, and returns its weighted totals over them.
    fn grow(&mut self, seconds: f64, terms: Terms) -> Result<Fractions, Cut>;

    /// If it forces shocks, the time in which chance would bring as many.
    fn seconds_of_shocks(&self) -> Option<f64> {
        None
    }
}

impl Grow for (Tree, &Importance) {
    fn work(&self) -> f64 {
        self.0.work()
    }

    fn grow(&mut self, seconds: f64, terms: Terms) -> Result<Fractions, Cut> {
        let mut tally = Tally { importance: self.1, sums: Fractions::default() };
        self.0.grow_to(self.0.time() + seconds, terms, &mut tally).map(|()| tally.sums)
    }
}

/// The weighted totals of one tree.
struct Tally<'a> {
    importance: &'a Importance,
    sums: Fractions,
}

impl Guide for Tally<'_> {
    #[inline]
    fn importance(&self, cell: Cell) -> Option<f64> {
        self.importance.levels.get(&cell).copied()
    }

    #[inline]
    fn count(&mut self, leg: &Leg) {
        for (sum, gain) in self.sums.iter_mut().zip(leg.gains) {
            *sum = (sum.0 + leg.weight * gain.0, sum.1 + leg.weight * gain.1);
        }
    }
}

/// Estimates the goal's metric, and those that come with it, after a plain run. Nothing if there is an [`obstacle`].
pub(super) fn estimate(
    plain: &Results,
    goal: Goal,
    progress: &dyn Progress,
) -> Result<Vec<(Metric, Split)>, Stop<Halt>> {
    let Some(problem) = Problem::new(&plain.model, goal.metric, &plain.sample.measured) else { return Ok(Vec::new()) };
    let terms = Terms { problem: &problem, progress, budget: goal.budget, forks: true };
    let (of_pilot, ordinary) = (
        Terms { budget: PILOT_SHARE * goal.budget, ..terms },
        Ordinary::of(plain, goal.metric).filter(|_| !problem.can_be_forced()),
    );
    let unseen = |doubt| vec![(goal.metric, Split { ratio: Jackknife::new(0.0, []), doubt: Some(doubt) })];
    let by_restart = |survey: Survey| {
        let Some(importance) = Importance::of(&survey) else {
            return Ok(unseen(NOT_MET));
        };
        let pilot = Pilot {
            work: survey.work,
            warmup: problem.memory() + survey.seconds / f64::from(TREES),
            work_rate: importance.work_rate,
            variance_rate: importance.variance_rate,
            slowest_cause: problem.slowest_cause(),
            is_complete: survey.is_complete,
        };
        let trees = (0..TREES).map(|number| (Tree::new(&problem, number), &importance)).collect();
        Forest::new(terms, pilot, trees, ordinary).grow(goal)
    };
    let splits = match problem::forced_moves(&plain.model, goal.metric) {
        Some(moves) => downtime::plant(of_pilot, &moves, TREES).and_then(|planted| match planted {
            Some((pilot, trees)) => Forest::new(terms, pilot, trees, ordinary).grow(goal),
            None => Ok(unseen(
                "splitting did not come upon the event within its budget, or it takes under 1e-24 of the time",
            )),
        }),
        None if problem.can_be_forced() => forcing::plant(of_pilot, TREES)
            .and_then(|(pilot, trees)| Forest::new(terms, pilot, trees, ordinary).grow(goal)),
        None => Survey::run(of_pilot, TREES).and_then(by_restart),
    };
    match splits {
        Ok(splits) => Ok(splits),
        Err(Cut::OutOfBudget) => Ok(unseen("the budget of splitting was spent before it had measured anything")),
        Err(Cut::Interrupted) => Err(Stop::Interrupted),
        Err(Cut::Halted(halt)) => Err(Stop::Failed(halt)),
    }
}

struct Forest<'a, T> {
    terms: Terms<'a>,
    pilot: Pilot,
    trees: Vec<Mutex<T>>,
    /// Of each tree, the totals of the rounds that all trees finished.
    sums: Vec<Fractions>,
    /// The time that each has measured in those rounds.
    seconds: f64,
    ordinary: Option<Ordinary>,
}

impl<'a, T: Grow> Forest<'a, T> {
    fn new(terms: Terms<'a>, pilot: Pilot, trees: Vec<T>, ordinary: Option<Ordinary>) -> Self {
        let (sums, trees) = (vec![Fractions::default(); trees.len()], trees.into_iter().map(Mutex::new).collect());
        Self { terms, pilot, trees, sums, seconds: 0.0, ordinary }
    }

    fn work(&self) -> f64 {
        self.trees.iter().map(|tree| tree.lock().expect("no tree has panicked").work()).sum()
    }

    fn budget_left(&self) -> f64 {
        self.terms.budget - self.pilot.work - self.work()
    }

    /// Takes every tree so many seconds further, and returns what each gained.
    fn round(&self, seconds: f64, forks: bool) -> Result<Vec<Fractions>, Cut> {
        // A tree may cost several times its share, as when it meets the event early and often.
        let allowance =
            self.budget_left().max(0.1 * self.terms.budget) * if forks { 8.0 } else { 1.0 } / f64::from(TREES);
        let grow = |number: u32| {
            let mut tree = self.trees[number as usize].lock().expect("no tree has panicked");
            let terms = Terms { budget: tree.work() + allowance, forks, ..self.terms };
            let sums = tree.grow(seconds, terms)?;
            self.terms.progress.advance(1.0);
            Ok(sums)
        };
        self.terms.progress.plan(TREES);
        let mut gains = Vec::new();
        replicate(0..TREES, grow, |sums| {
            gains.push(sums);
            Ok(())
        })?;
        Ok(gains)
    }

    /// Warms the trees up, and grows them in rounds until the goal is met or the budget is spent.
    fn grow(mut self, goal: Goal) -> Result<Vec<(Metric, Split)>, Cut> {
        let (problem, trees) = (self.terms.problem, f64::from(TREES));
        self.round(self.pilot.warmup, false)?;
        let (warmup_work, asked) = (self.work(), problem.metrics.iter().position(|&it| it == goal.metric).unwrap_or(0));
        let mut seconds = (self.pilot.work / 2.0).min(self.budget_left() / 4.0) / (trees * self.pilot.work_rate);
        if seconds <= 0.0 {
            return Err(Cut::OutOfBudget);
        }
        let overrun = loop {
            let gains = match self.round(seconds, true) {
                Err(Cut::OutOfBudget) if self.seconds > 0.0 => break true,
                gains => gains?,
            };
            for (sum, gain) in self.sums.as_flattened_mut().iter_mut().zip(gains.as_flattened()) {
                *sum = (sum.0 + gain.0, sum.1 + gain.1);
            }
            self.seconds += seconds;
            let split = self.split(asked);
            let needed = (split.precision() / (goal.relative)(split.ratio.value())).powi(2);
            let affordable = 1.0 + self.budget_left() / (self.work() - warmup_work);
            let is_done = needed <= 1.0 || needed > goal.hope * affordable;
            if (is_done && self.weakness(&split.ratio).is_none()) || affordable < 1.1 {
                break false;
            }
            let growth = if is_done || needed.is_nan() { 2.0 } else { (1.05 * needed).clamp(1.2, 3.0) };
            seconds = self.seconds * (growth.min(affordable) - 1.0);
        };
        // The round that was given up may have been about to add a large part.
        let doubt = overrun.then_some("a path of splitting branched beyond the budget");
        let split = |number| Split { doubt: self.split(number).doubt.or(doubt), ..self.split(number) };
        Ok(problem.metrics.iter().enumerate().map(|(number, &metric)| (metric, split(number))).collect())
    }

    fn ratio(&self, number: usize) -> Jackknife {
        Jackknife::ratio(self.sums.iter().map(|sums| sums[number])).unwrap_or_else(|| Jackknife::new(0.0, []))
    }

    fn split(&self, number: usize) -> Split {
        let unsurveyed = (!self.pilot.is_complete).then_some("the pilot of splitting saw too little within its budget");
        Split { doubt: self.weakness(&self.ratio(number)).or(unsurveyed), ratio: self.ratio(number) }
    }

    /// The bottom of the guiding metric, in which ordinary losses could have been met.
    fn exposure(&self) -> f64 {
        let blocks = self.terms.problem.model.storage.as_ref().map_or(1.0, |storage| storage.blocks.into());
        let forced = |tree: &Mutex<T>| Some(blocks * tree.lock().expect("no tree has panicked").seconds_of_shocks()?);
        self.trees.iter().zip(&self.sums).map(|(tree, sums)| forced(tree).unwrap_or(sums[0].1)).sum()
    }

    /// A doubt about one of the ratios that more rounds would lift.
    fn weakness(&self, ratio: &Jackknife) -> Option<&'static str> {
        let (seconds, error) = (self.seconds * f64::from(TREES), |it: &Jackknife| it.standard_error() / it.value());
        let scored = self.sums.iter().filter(|sums| sums[0].0 > 0.0).count();
        if 2 * scored < self.sums.len() || ratio.value() == 0.0 || error(ratio) > ROUGHEST {
            Some("too few paths of splitting reached the event within its budget")
        } else if let Some(ordinary) = self.ordinary.filter(|it| it.value > ORDINARY_SHARE * ratio.value())
            && ordinary.count * self.exposure() < CAUSES
        {
            Some(ordinary.doubt)
        } else if seconds < CAUSES * self.pilot.slowest_cause {
            Some("splitting saw too few breakdowns or switches of a level within its budget")
        } else if TOO_GOOD * error(&self.ratio(0)) < (self.pilot.variance_rate / seconds).sqrt() {
            Some("splitting has not met all that its pilot did")
        } else {
            None
        }
    }
}
