//! One path of a [tree](super::tree): its engine, its weight and its damage.

use std::ops::Range;

use sim_core::Seed;

use super::history::Cutter;
use crate::cluster::Totals;
use crate::engine::{Downtime, Engine};

pub(super) struct Path {
    pub(super) engine: Engine,
    /// Where it stands in the history, if one is kept.
    pub(super) cutter: Cutter,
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

impl Path {
    pub(super) fn main(engine: Engine, cutter: Cutter, classes: Range<usize>) -> Box<Self> {
        let (totals, (damage, long, unclassed)) = (engine.totals(), Default::default());
        let mut path =
            Self { engine, cutter, is_main: true, weight: 1.0, totals, damage, classes, long, unclassed, steps: 0.0 };
        path.take_stock();
        Box::new(path)
    }

    /// Boxed, since forks nest. It has no weight yet, and has cost so many `steps`.
    #[inline(never)]
    pub(super) fn fork(&self, seed: Seed, time: f64, steps: f64) -> Box<Self> {
        Box::new(Self {
            engine: self.engine.fork_keeping_downtimes(seed, time),
            cutter: self.cutter.clone(),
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
