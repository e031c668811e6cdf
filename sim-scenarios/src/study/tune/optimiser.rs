//! CMA-ES (Hansen, 2016), asked for a generation and told its order.
//!
//! It moves by ranks alone and averages over many candidates, so noise and plateaus do it little harm.

use std::convert::Infallible;

use basin::{CmaEs, CostFunction, DenseMatrix, PopulationProgress, Problem, Solver};

/// Candidates in a generation, the centre among them: half as many again as is usual without noise.
pub(in crate::study) const GENERATION: u32 = 12;

/// The first generation's spread, as a share of each range, if nothing is known of them.
const SPREAD: f64 = 0.25;

/// `basin` asks for costs one point at a time. It is given none, so that a whole generation can be
/// simulated at once and ranked afterwards.
struct NoCost;

impl CostFunction for NoCost {
    type Error = Infallible;
    type Output = f64;
    type Param = Vec<f64>;

    fn cost(&self, _: &Vec<f64>) -> Result<f64, Infallible> {
        Ok(0.0)
    }
}

pub(in crate::study) struct Optimiser {
    solver: CmaEs<Vec<f64>, DenseMatrix>,
    population: PopulationProgress<Vec<f64>>,
}

impl Optimiser {
    pub(in crate::study) fn new(origin: &[f64], seed: u64) -> Self {
        Self::after_survey(origin, 0, seed)
    }

    /// Starts at the best of so many `places` that were spread over the ranges, and looks half way to its neighbours.
    pub(super) fn after_survey(origin: &[f64], places: u32, seed: u64) -> Self {
        let spread = (0.5 / f64::from(places).powf(1.0 / origin.len() as f64)).min(SPREAD);
        let mut solver = CmaEs::new(seed, spread).with_lambda(GENERATION as usize - 1);
        let mut population = PopulationProgress::from_point(origin.to_vec());
        let Ok(_) = solver.init(&mut Problem::new(NoCost), &mut population);
        Self { solver, population }
    }

    /// The places to try. The last is their centre.
    pub(in crate::study) fn ask(&self) -> Vec<Vec<f64>> {
        self.population.candidates().iter().chain(self.solver.mean()).cloned().collect()
    }

    /// Takes the positions of those places, best first. False if it can go no further.
    pub(in crate::study) fn tell(&mut self, order: &[usize]) -> bool {
        let places: Vec<_> = order.iter().filter_map(|&at| self.population.candidates().get(at).cloned()).collect();
        let ranks = (0..places.len()).map(|rank| rank as f64).collect();
        self.population.replace(places, ranks).expect("each place has a rank");
        let Ok(step) = self.solver.next_iter(&mut Problem::new(NoCost), &mut self.population);
        step.termination.is_none() && self.ask().iter().flatten().all(|place| place.is_finite())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn ranks_alone_lead_to_the_bottom_of_a_tilted_valley() {
        let height = |x: &[f64]| (x[0] + x[1] - 1.0).powi(2) + 100.0 * (x[0] - x[1] - 0.6).powi(2);
        let mut optimiser = Optimiser::new(&[0.1, 0.9], 1);
        for _ in 0..60 {
            let places = optimiser.ask();
            let mut order: Vec<_> = (0..places.len()).collect();
            order.sort_by(|&a, &b| height(&places[a]).total_cmp(&height(&places[b])));
            assert!(optimiser.tell(&order));
        }
        let centre = optimiser.ask().pop().unwrap();
        assert!((centre[0] - 0.8).abs() < 1e-3 && (centre[1] - 0.2).abs() < 1e-3, "{centre:?}");
    }
}
