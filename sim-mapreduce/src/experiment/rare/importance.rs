//! The importance of each cell, from the pilot's counts.
//!
//! The counts make a Markov chain over the cells. Its Poisson equation gives each cell's *value*: how much more than
//! usual a trial from there goes on to score. The best number of trials in a cell is in proportion to the root of the
//! variance that the value gains there for each unit of work (Aristoff and Zuckerman, 2020).

use std::collections::BTreeMap;

use rustc_hash::FxHashMap;

use super::problem::{Cell, Layer};
use super::survey::Survey;

/// A cell that was seen less often than this is left without an importance.
const ENOUGH_LEGS: u64 = 4;

pub(super) struct Importance {
    pub(super) levels: FxHashMap<Cell, f64>,
    /// By the chain, the work for each second of a main path.
    pub(super) work_rate: f64,
    /// Likewise the variance of the score, as a share of the square of its mean in one second.
    pub(super) variance_rate: f64,
}

impl Importance {
    /// None if the pilot saw no score.
    pub(super) fn of(survey: &Survey) -> Option<Self> {
        let mut cells: Vec<_> = survey.cells.keys().copied().collect();
        cells.sort_unstable();
        let visits: Vec<_> = cells.iter().map(|cell| &survey.cells[cell]).collect();
        let home = (0..cells.len()).max_by(|&a, &b| visits[a].seconds.total_cmp(&visits[b].seconds))?;
        let (flows, mean) = (flows(survey, &cells), survey.score / survey.seconds);
        let values = values(&flows, visits.iter().map(|it| it.score - mean * it.seconds).collect(), home);
        let variance = |from: usize| {
            let [scores, both, seconds] = visits[from].squares;
            let of_moves = flows[from].iter().map(|&(to, flow)| flow * (values[to] - values[from]).powi(2));
            of_moves.sum::<f64>() + (scores - 2.0 * mean * both + mean * mean * seconds).max(0.0)
        };
        let at_home = variance(home) / visits[home].cost;
        let mut importance = Self { levels: FxHashMap::default(), work_rate: 0.0, variance_rate: 0.0 };
        for (number, visits) in visits.iter().enumerate().filter(|(_, visits)| visits.legs >= ENOUGH_LEGS) {
            let trials = (variance(number) / visits.cost / at_home).sqrt().max(1.0);
            importance.levels.insert(cells[number], trials.log2());
            importance.work_rate += visits.cost * trials / survey.seconds;
            importance.variance_rate += variance(number) / trials / (survey.seconds * mean * mean);
        }
        (mean > 0.0 && at_home > 0.0 && importance.work_rate > 0.0).then_some(importance)
    }
}

/// For each of the sorted `cells`, the weighted moves to the others.
///
/// Nodes fail whatever the jobs do, so all cells of a layer share its rate of failures, also those that saw none.
fn flows(survey: &Survey, cells: &[Cell]) -> Vec<Vec<(usize, f64)>> {
    let is_failure = |from: &Cell, to: &Cell| to.layer.nodes_up < from.layer.nodes_up;
    let mut failures: BTreeMap<Layer, BTreeMap<Layer, f64>> = BTreeMap::new();
    for from in cells {
        for (to, flow) in survey.cells[from].exits.iter().filter(|(to, _)| is_failure(from, to)) {
            *failures.entry(from.layer).or_default().entry(to.layer).or_default() += flow;
        }
    }
    let of_cell = |from: &Cell| {
        let visits = &survey.cells[from];
        let share = visits.seconds / survey.layer_seconds[&from.layer].max(f64::MIN_POSITIVE);
        let nearest = |layer: Layer| {
            let in_layer = (0..cells.len()).filter(|&to| cells[to].layer == layer);
            in_layer.min_by_key(|&to| cells[to].milestone.abs_diff(from.milestone) + cells[to].age.abs_diff(from.age))
        };
        let pooled = failures.get(&from.layer).into_iter().flatten();
        let own = visits.exits.iter().filter(|(to, _)| !is_failure(from, to));
        own.filter_map(|(to, &flow)| Some((cells.binary_search(to).ok()?, flow)))
            .chain(pooled.filter_map(|(&layer, flow)| Some((nearest(layer)?, share * flow))))
            .collect()
    };
    cells.iter().map(of_cell).collect()
}

/// The reward that is collected from each state until the chain is `home`.
///
/// It takes the states out one by one, and subtracts no flow from another (Grassmann, Taksar and Heyman, 1985), so
/// values that differ by many orders of magnitude all keep their digits.
fn values(flows: &[Vec<(usize, f64)>], mut rewards: Vec<f64>, home: usize) -> Vec<f64> {
    let mut rows = vec![BTreeMap::<usize, f64>::new(); flows.len()];
    for (row, flows) in rows.iter_mut().zip(flows) {
        flows.iter().filter(|flow| flow.1 > 0.0).for_each(|&(to, flow)| *row.entry(to).or_default() += flow);
    }
    let states = (0..flows.len()).filter(|&state| state != home);
    for state in states.clone() {
        let (done, later) = rows.split_at_mut(state + 1);
        let row = &mut done[state];
        row.remove(&state);
        if row.is_empty() {
            // The pilot never saw a way out, so nothing is known of its value.
            (*row, rewards[state]) = (BTreeMap::from([(home, 1.0)]), 0.0);
        }
        let out: f64 = row.values().sum();
        row.values_mut().for_each(|flow| *flow /= out);
        rewards[state] /= out;
        for (other, flows) in (state + 1..).zip(later) {
            if let Some(flow) = flows.remove(&state) {
                row.iter().for_each(|(&to, share)| *flows.entry(to).or_default() += flow * share);
                rewards[other] += flow * rewards[state];
            }
        }
    }
    let mut values = vec![0.0; flows.len()];
    for state in states.rev() {
        values[state] = rewards[state] + rows[state].iter().map(|(&to, share)| share * values[to]).sum::<f64>();
    }
    values
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_values_of_a_walk_with_drift_are_those_of_the_gamblers_ruin() {
        // Each step is up with odds of 1 to 1000. The top pays 1 and leads home.
        let mut flows: Vec<_> = (0..10_usize).map(|at| vec![(at.saturating_sub(1), 1000.0), (at + 1, 1.0)]).collect();
        flows.push(vec![(0, 1.0)]);
        let values = values(&flows, (0..=10).map(|at| f64::from(at == 10)).collect(), 0);
        for (at, value) in (0..).zip(values) {
            let exact = (1000_f64.powi(at) - 1.0) / (1000_f64.powi(10) - 1.0);
            assert!((value - exact).abs() <= 1e-12 * exact, "{value} for {exact} at {at}");
        }
    }
}
