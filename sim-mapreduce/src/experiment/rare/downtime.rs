//! The time for which the cluster, its nodes or its data are away, by [trees that force outages](Tree).

use super::problem::{Fractions, Problem};
use super::restart::{Cut, Terms};
use super::{Grow, Pilot};
use crate::Metric;
use crate::experiment::outages::{Gains, Limits, Moves, RAREST, Tree};

/// The work in which the pilot learns what to force, and its most as a share of the pilot's budget. A fork costs in
/// proportion to the fleet, so beyond so many nodes that work grows too.
const PILOT_WORK: f64 = 2e6;
const PILOT_SHARE: f64 = 0.2;
const SMALL_FLEET: f64 = 200.0;

/// Runs the pilot, and returns it with so many `trees`, which grow by work and not by seconds. None if it saw no loss, or
/// less than the [`RAREST`] that trees look for.
pub(super) fn plant<'a>(terms: Terms<'a>, moves: &'a Moves, trees: u32) -> Result<Option<(Pilot, Vec<Tree<'a>>)>, Cut> {
    let (Problem { model, metrics, .. }, none) = (terms.problem, Gains::default());
    let interest = match metrics[0] {
        Metric::DataAvailability => Gains { data: 1.0, ..none },
        Metric::NodesUp => Gains { nodes: 1.0, ..none },
        _ => Gains { cluster: 1.0, ..none },
    };
    let work = PILOT_WORK * (f64::from(model.cluster.nodes.max()) / SMALL_FLEET).max(1.0);
    let (mut tree, work) = (Tree::new(model, moves, trees, interest), work.min(PILOT_SHARE * terms.budget));
    let mut has_lost = false;
    // A loss that lies many moves deep takes longer to come upon.
    for work in [work, 3.0 * work] {
        has_lost = has_lost || Grow::grow(&mut tree, work, terms).map(|[(lost, all), ..]| lost > RAREST * all)?;
    }
    let pilot = Pilot {
        work: tree.work(),
        warmup: 0.0,
        work_rate: 1.0,
        variance_rate: 0.0,
        slowest_cause: 0.0,
        is_complete: true,
    };
    Ok(has_lost.then(|| (pilot, (0..trees).map(|number| tree.seedling(number)).collect())))
}

impl Grow for Tree<'_> {
    fn work(&self) -> f64 {
        self.work()
    }

    fn grow(&mut self, work: f64, terms: Terms) -> Result<Fractions, Cut> {
        let limits = Limits { progress: terms.progress, most: terms.budget };
        Ok(terms.problem.fractions(&self.grow(work, limits)?))
    }

    fn seconds_of_shocks(&self) -> Option<f64> {
        Some(self.seconds_of_shocks())
    }
}
