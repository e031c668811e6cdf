//! One path of a [tree](super::tree): its engine, its weight and its damage.

use std::ops::Range;

use sim_core::Seed;

use crate::cluster::Totals;
use crate::engine::{Downtime, Engine};

/// Watches every path of a tree, with a state that forks along with it.
pub(in crate::experiment) trait Follower {
    type State: Clone;

    fn begin(&mut self, engine: &mut Engine) -> Self::State;

    /// When the state changes, if no event comes first.
    fn due(&self, _: &Self::State) -> f64 {
        f64::INFINITY
    }

    /// Catches up with a path of this weight, which may have stopped because that was due. Returns the harm that ended.
    fn pass(&mut self, _: &mut Self::State, _: &mut Engine, _weight: f64, _is_due: bool) -> f64 {
        0.0
    }

    /// The path is about to end, or to change from this weight.
    fn part(&mut self, _: &mut Self::State, _weight: f64) {}

    /// Whether an episode may end.
    fn is_settled(&self, _: &Self::State) -> bool {
        true
    }
}

impl Follower for () {
    type State = ();

    fn begin(&mut self, _: &mut Engine) {}
}

pub(super) struct Path<F: Follower> {
    pub(super) engine: Engine,
    pub(super) state: F::State,
    pub(super) is_main: bool,
    pub(super) weight: f64,
    pub(super) totals: Totals,
    /// How many of each kind of thing are down, and then how many downtimes of each long class are under way.
    pub(super) damage: Vec<u32>,
    /// The numbers of those classes among the moves, and the class and the end of each such downtime.
    classes: Range<usize>,
    long: Vec<(usize, f64)>,
    /// The downtimes of this instant that are yet to be classed, each with the first class of its distribution.
    pub(super) unclassed: Vec<(Downtime, usize)>,
    /// What it has cost, without its forks.
    pub(super) steps: f64,
}

impl<F: Follower> Path<F> {
    pub(super) fn main(mut engine: Engine, follower: &mut F, classes: Range<usize>) -> Box<Self> {
        let (state, totals, (damage, long, unclassed)) =
            (follower.begin(&mut engine), engine.totals(), Default::default());
        let mut path =
            Self { engine, state, is_main: true, weight: 1.0, totals, damage, classes, long, unclassed, steps: 0.0 };
        path.take_stock();
        Box::new(path)
    }

    /// Boxed, since forks nest. It has no weight yet, and has cost so many `steps`.
    #[inline(never)]
    pub(super) fn fork(&self, seed: Seed, steps: f64) -> Box<Self> {
        Box::new(Self {
            engine: self.engine.fork_keeping_draws(seed),
            state: self.state.clone(),
            is_main: false,
            weight: 0.0,
            totals: self.totals,
            damage: self.damage.clone(),
            classes: self.classes.clone(),
            long: self.long.clone(),
            unclassed: self.unclassed.clone(),
            steps,
        })
    }

    /// A downtime of this `class` begins, and lasts so many `seconds`.
    pub(super) fn note_long(&mut self, class: usize, seconds: f64) {
        self.long.push((class, self.engine.time() + seconds));
        self.take_stock();
    }

    pub(super) fn take_stock(&mut self) {
        let Self { engine, damage, classes, long, .. } = self;
        damage.clear();
        engine.count_down(damage);
        long.retain(|it| it.1 > sim_core::instant_end(engine.time()));
        damage.extend(classes.clone().map(|class| long.iter().filter(|it| it.0 == class).count() as u32));
    }

    /// Whether no part of its damage is above that of `most`.
    pub(super) fn is_within(&self, most: &[u32]) -> bool {
        self.damage.iter().zip(most).all(|(count, most)| count <= most)
    }

    /// The least bound on both its damage and `other`.
    pub(super) fn bound_with(&self, other: &[u32]) -> Vec<u32> {
        self.damage.iter().zip(other).map(|(count, other)| *count.max(other)).collect()
    }
}
