//! How many of one [`Source`]'s units are down, in the machine-repair chain with the scenario's mean times.

use std::ops::Deref;

use sim_core::Distribution;

use super::Source;
use crate::experiment::OfferedLoad;
use crate::model::draws::Draws;
use crate::model::{Breakdowns, Model};

/// States that are rarer than this are left out.
const RAREST: f64 = 1e-40;

pub(in crate::experiment) struct RepairChain {
    source: Source,
    /// The share of time with each number down, from none on.
    shares: Vec<f64>,
}

impl Deref for RepairChain {
    type Target = Source;

    fn deref(&self) -> &Source {
        &self.source
    }
}

/// The spells with at least so many down, beyond those in reserve.
#[derive(Clone, Copy)]
pub(in crate::experiment) struct Spells {
    pub(in crate::experiment) down: usize,
    /// How many begin in a second.
    pub(in crate::experiment) rate: f64,
    /// Their mean length.
    pub(in crate::experiment) seconds: f64,
}

impl RepairChain {
    /// One for each source in a cluster of so many `nodes`, and one for each pair that can overload it together.
    pub(in crate::experiment) fn all(model: &Model, draws: &Draws, nodes: f64) -> Vec<Self> {
        let mut chains = Vec::from_iter(Source::all(model, draws, nodes).into_iter().filter_map(Self::new));
        if chains.len() > 1 {
            let offered = OfferedLoad::of(model);
            let spare = 1.0 - offered.offered_load.unwrap_or(0.0) * offered.nodes_up / offered.nodes;
            let pairs = chains.iter().enumerate().flat_map(|(at, one)| chains[..at].iter().map(move |it| (one, it)));
            chains.extend(Vec::from_iter(pairs.filter_map(|(one, other)| Self::new(one.with(other, spare)?))));
        }
        chains
    }

    /// The commonest way in which two chains together take the `spare` share of the cluster, and neither does alone.
    fn with(&self, other: &Self, spare: f64) -> Option<Source> {
        let harmless = |chain: &Self| {
            let spells = chain.spells().map(|spells| (spells, spells.down as f64 * chain.weight));
            Vec::from_iter(spells.filter(|it| it.1 < spare - 1e-9 && it.0.rate * it.0.seconds < 0.5))
        };
        let (own, others) = (harmless(self), harmless(other));
        let fewest = |one: &(Spells, f64)| Some((*one, *others.iter().rfind(|it| one.1 + it.1 >= spare - 1e-9)?));
        let share =
            |(one, other): &((Spells, f64), (Spells, f64))| one.0.rate * one.0.seconds * other.0.rate * other.0.seconds;
        let pair @ ((one, lost), (two, more)) =
            own.iter().filter_map(fewest).max_by(|a, b| share(a).total_cmp(&share(b)))?;
        let seconds = 1.0 / (1.0 / one.seconds + 1.0 / two.seconds);
        let away = Distribution::exponential(seconds).ok()?;
        Some(Source::lone(self.mode, "node", seconds / share(&pair), away, (lost + more).min(1.0)))
    }

    /// None if nothing is ever down.
    fn new(source: Source) -> Option<Self> {
        Self { source, shares: vec![0.0] }.solved()
    }

    fn solved(mut self) -> Option<Self> {
        let repair = Some(self.breakdowns.repair.mean()).filter(|&repair| repair > 0.0 && self.weight > 0.0)?;
        let mut highest = 0.0_f64;
        for down in 0..self.units + self.spares {
            let log = self.shares[down] + (self.failures(down) * repair / self.crews(down + 1) as f64).ln();
            highest = highest.max(log);
            if log - highest < RAREST.ln() {
                break;
            }
            self.shares.push(log);
        }
        let total: f64 = self.shares.iter().map(|log| (log - highest).exp()).sum();
        self.shares.iter_mut().for_each(|log| *log = (*log - highest).exp() / total);
        Some(self)
    }

    fn failures(&self, down: usize) -> f64 {
        self.units.min(self.units + self.spares - down) as f64 / self.breakdowns.uptime.mean()
    }

    /// The crews at work.
    pub(in crate::experiment) fn crews(&self, down: usize) -> usize {
        self.breakdowns.crews.map_or(down, |crews| down.min(crews as usize))
    }

    /// From the most down to one, without the numbers that it never falls below.
    pub(in crate::experiment) fn spells(&self) -> impl Iterator<Item = Spells> {
        let mut share = 0.0;
        (self.reserve + 1..self.shares.len()).rev().take_while(|down| self.shares[down - 1] > RAREST).map(move |down| {
            share += self.shares[down];
            let rate = self.shares[down - 1] * self.failures(down - 1);
            Spells { down: down - self.reserve, rate, seconds: share / rate }
        })
    }

    fn mean_of(&self, value: impl Fn(f64) -> f64) -> f64 {
        self.shares.iter().enumerate().map(|(down, share)| share * value(down as f64)).sum()
    }

    /// The variance that the integral of a `value` of the number down gains in a second (Whitt, 1992, for birth-death
    /// processes).
    fn asymptotic_variance(&self, value: impl Fn(f64) -> f64) -> f64 {
        let (mean, mut partial) = (self.mean_of(&value), 0.0);
        let terms = self.shares[..self.shares.len() - 1].iter().enumerate().map(|(down, &share)| {
            partial += (value(down as f64) - mean) * share;
            // Far from the mean, the partial sum is rounding.
            if share > 1e-12 { partial * partial / (share * self.failures(down)) } else { 0.0 }
        });
        2.0 * terms.sum::<f64>()
    }

    /// Likewise for the share of the mean capacity that is up. Variable repairs add to it, up to a point beyond
    /// which single long repairs count for more than their variance.
    pub(in crate::experiment) fn capacity_variance(&self) -> f64 {
        let (repair, lost) = (&self.breakdowns.repair, |down: f64| (down - self.reserve as f64).max(0.0));
        let repairs = (repair.second_moment() / repair.mean().powi(2)).min(101.0) / 2.0;
        repairs * self.asymptotic_variance(lost) / (1.0 / self.weight - self.mean_of(lost)).powi(2)
    }

    /// The time for which the number down remembers its past.
    pub(in crate::experiment) fn memory(&self) -> f64 {
        let Breakdowns { uptime, repair, .. } = &self.breakdowns;
        let mean = self.mean_of(|down| down);
        let of_one = 1.0 / (1.0 / uptime.mean() + 1.0 / repair.mean());
        of_one.max(self.asymptotic_variance(|down| down) / (2.0 * self.mean_of(|down| (down - mean).powi(2))))
    }
}
