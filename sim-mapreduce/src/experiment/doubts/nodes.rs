//! How many nodes or racks are down, in the machine-repair chain with the scenario's mean times.

use super::queue::variability;
use crate::model::draws::{Draw, Draws, Role, Unit};
use crate::model::{Breakdowns, Model};

/// States that are rarer than this are left out.
const RAREST: f64 = 1e-40;

pub(super) struct RepairChain {
    pub(super) noun: &'static str,
    pub(super) breakdowns: Breakdowns,
    pub(super) units: usize,
    /// The share of the cluster that one of them is.
    pub(super) weight: f64,
    /// The share of time with each number down, from none on.
    shares: Vec<f64>,
}

/// The spells with at least so many down.
pub(super) struct Spells {
    pub(super) down: usize,
    /// How many begin in a second.
    pub(super) rate: f64,
    /// Their mean length.
    pub(super) seconds: f64,
}

impl RepairChain {
    /// One for each time for which a node or a rack of a cluster of so many `nodes` can be away.
    pub(super) fn all(model: &Model, draws: &Draws, nodes: f64) -> Vec<Self> {
        let chain = |away: &Draw| {
            let unit = match away.role {
                Role::Downtime(unit) => unit,
                Role::Boot => Unit::Spot,
                _ => return None,
            };
            let uptime = draws.fields.iter().find(|draw| draw.role == Role::Uptime(unit))?.distribution;
            let racks = f64::from(model.cluster.racks).min(nodes);
            let (noun, units, weight, crews) = match unit {
                Unit::Node => ("node", nodes, 1.0 / nodes, model.failures.breakdowns.as_ref()?.crews),
                Unit::Group(number) => (
                    "node",
                    nodes.min(model.cluster.groups[number].nodes.into()),
                    1.0 / nodes,
                    model.failures.breakdowns.as_ref()?.crews,
                ),
                Unit::Rack => ("rack", racks, 1.0 / racks, None),
                // Nothing runs while the active one is away, however many stand by.
                Unit::Master => ("master", 1.0, 1.0, None),
                Unit::Shock => {
                    let most = model.failures.shocks.iter().map(|shock| shock.nodes).max()?;
                    ("struck node", 1.0, (f64::from(most) / nodes).min(1.0), None)
                }
                Unit::Spot => {
                    ("spot node", nodes - f64::from(model.cluster.spot.as_ref()?.on_demand), 1.0 / nodes, None)
                }
            };
            let breakdowns = Breakdowns::new(uptime.clone(), away.distribution.clone(), crews);
            let weight = weight * units / units.round();
            Self { noun, breakdowns, units: units.round() as usize, weight, shares: vec![0.0] }.solved()
        };
        draws.fields.iter().filter_map(chain).collect()
    }

    /// None if nothing is ever down.
    fn solved(mut self) -> Option<Self> {
        let repair = self.breakdowns.repair.mean();
        if self.units == 0 || repair == 0.0 {
            return None;
        }
        let mut highest = 0.0_f64;
        for down in 0..self.units {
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
        (self.units - down) as f64 / self.breakdowns.uptime.mean()
    }

    /// The crews at work.
    pub(super) fn crews(&self, down: usize) -> usize {
        self.breakdowns.crews.map_or(down, |crews| down.min(crews as usize))
    }

    /// From the most down to one, without the numbers that it never falls below.
    pub(super) fn spells(&self) -> impl Iterator<Item = Spells> {
        let mut share = 0.0;
        (1..self.shares.len()).rev().take_while(|down| self.shares[down - 1] > RAREST).map(move |down| {
            share += self.shares[down];
            let rate = self.shares[down - 1] * self.failures(down - 1);
            Spells { down, rate, seconds: share / rate }
        })
    }

    fn mean_of(&self, value: impl Fn(f64) -> f64) -> f64 {
        self.shares.iter().enumerate().map(|(down, share)| share * value(down as f64)).sum()
    }

    /// The variance that the integral of the number down gains in a second (Whitt, 1992, for birth-death processes).
    fn asymptotic_variance(&self) -> f64 {
        let (mean, mut partial) = (self.mean_of(|down| down), 0.0);
        let terms = self.shares[..self.shares.len() - 1].iter().enumerate().map(|(down, &share)| {
            partial += (down as f64 - mean) * share;
            // Far from the mean, the partial sum is rounding.
            if share > 1e-12 { partial * partial / (share * self.failures(down)) } else { 0.0 }
        });
        2.0 * terms.sum::<f64>()
    }

    /// Likewise for the share of the mean capacity that is up. Variable repairs add to it, up to a point beyond
    /// which single long repairs count for more than their variance.
    pub(super) fn capacity_variance(&self) -> f64 {
        let repairs = (1.0 + variability(&self.breakdowns.repair).min(100.0)) / 2.0;
        repairs * self.asymptotic_variance() / (1.0 / self.weight - self.mean_of(|down| down)).powi(2)
    }

    /// The time for which the number down remembers its past.
    pub(super) fn memory(&self) -> f64 {
        let Breakdowns { uptime, repair, .. } = &self.breakdowns;
        let mean = self.mean_of(|down| down);
        let of_one = 1.0 / (1.0 / uptime.mean() + 1.0 / repair.mean());
        of_one.max(self.asymptotic_variance() / (2.0 * self.mean_of(|down| (down - mean).powi(2))))
    }
}
