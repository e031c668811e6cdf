//! Quadratic programs with bounds only, by the primal active-set method
//! (Nocedal and Wright, Numerical Optimization, algorithm 16.3).

use nalgebra::{DMatrix, DVector};

/// Minimises `½x'Hx + f'x` with `H` positive definite and `x[i]` within `bounds(i)`, starting from `x`.
///
/// Each iteration moves one variable onto or off a bound, so a start near the answer needs only a
/// few. Returns how many it took. If it gives up, `x` is still feasible and no worse than the start.
pub(super) fn minimize(
    hessian: &DMatrix<f64>,
    linear: &DVector<f64>,
    bounds: impl Fn(usize) -> [f64; 2],
    x: &mut DVector<f64>,
    max_iterations: u32,
) -> Option<u32> {
    let count = x.len();
    for i in 0..count {
        x[i] = x[i].max(bounds(i)[0]).min(bounds(i)[1]);
    }
    let mut is_held: Vec<_> = (0..count).map(|i| bounds(i).contains(&x[i])).collect();
    for iteration in 1..=max_iterations {
        let free: Vec<_> = (0..count).filter(|&i| !is_held[i]).collect();
        let gradient = hessian * &*x + linear;
        if !gradient.iter().all(|slope| slope.is_finite()) {
            return None;
        }
        let reduced = DMatrix::from_fn(free.len(), free.len(), |row, column| hessian[(free[row], free[column])]);
        let step = -reduced.cholesky()?.solve(&gradient.select_rows(&free));
        let moves = || free.iter().copied().zip(step.iter().copied());
        let ahead = |i, step: f64| bounds(i)[usize::from(step > 0.0)];
        let room = moves().filter(|&(_, step)| step != 0.0).map(|(i, step)| ((ahead(i, step) - x[i]) / step, i, step));
        let blocker = room.filter(|&(length, ..)| length < 1.0).min_by(|a, b| a.0.total_cmp(&b.0));
        let length = blocker.map_or(1.0, |(length, ..)| length);
        moves().for_each(|(i, step)| x[i] = (x[i] + length * step).clamp(bounds(i)[0], bounds(i)[1]));
        if let Some((_, i, step)) = blocker {
            (x[i], is_held[i]) = (ahead(i, step), true);
            continue;
        }
        let curvature = hessian * &*x;
        let tolerance = 1e-12 * (curvature.amax() + linear.amax());
        let pull_inward = |i: usize| match bounds(i) {
            [low, high] if low == high => 0.0,
            [low, _] if x[i] == low => -(curvature[i] + linear[i]),
            _ => curvature[i] + linear[i],
        };
        let wrongly_held = (0..count).filter(|&i| is_held[i] && pull_inward(i) > tolerance);
        match wrongly_held.max_by(|&a, &b| pull_inward(a).total_cmp(&pull_inward(b))) {
            Some(i) => is_held[i] = false,
            None => return Some(iteration),
        }
    }
    None
}

#[cfg(test)]
mod tests {
    use clarabel::algebra::CscMatrix;
    use clarabel::solver::{DefaultSettings, DefaultSolver, IPSolver, NonnegativeConeT, SolverStatus};
    use sim_core::{Distribution, Seed, Stream};

    use super::*;

    struct Program {
        hessian: DMatrix<f64>,
        linear: DVector<f64>,
        bounds: Vec<[f64; 2]>,
    }

    impl Program {
        /// Like the controller's: a product of low rank, made definite by a small ridge.
        fn random(size: usize, stream: &mut Stream) -> Self {
            let exponential = Distribution::exponential(1.0).unwrap();
            let mut draw = || exponential.sample(stream) - exponential.sample(stream);
            let factor = DMatrix::from_fn(size * 3 / 4, size, |_, _| draw());
            Self {
                hessian: factor.tr_mul(&factor) + DMatrix::identity(size, size) * 0.01,
                linear: DVector::from_fn(size, |_, _| 20.0 * draw()),
                bounds: (0..size)
                    .map(|i| (draw(), if i % 7 == 6 { 0.0 } else { draw().abs() }))
                    .map(|(low, width)| [low, low + width])
                    .collect(),
            }
        }

        fn solve(&self, x: &mut DVector<f64>, max_iterations: u32) -> Option<u32> {
            minimize(&self.hessian, &self.linear, |i| self.bounds[i], x, max_iterations)
        }

        fn cost(&self, x: &DVector<f64>) -> f64 {
            x.dot(&(&self.hessian * x)) / 2.0 + self.linear.dot(x)
        }

        fn clarabel(&self) -> DVector<f64> {
            let size = self.linear.len();
            let sparse = |dense: DMatrix<f64>| CscMatrix::from(dense.transpose().as_slice().chunks(size));
            let sides = DMatrix::from_fn(2 * size, size, |row, i| f64::from(row / 2 == i) * [-1.0, 1.0][row % 2]);
            let limits: Vec<_> = self.bounds.iter().flat_map(|&[low, high]| [-low, high]).collect();
            let settings =
                DefaultSettings { verbose: false, tol_gap_abs: 1e-11, tol_gap_rel: 1e-11, ..Default::default() };
            let (hessian, cones) = (sparse(self.hessian.upper_triangle()), [NonnegativeConeT(2 * size)]);
            let mut solver =
                DefaultSolver::new(&hessian, self.linear.as_slice(), &sparse(sides), &limits, &cones, settings)
                    .unwrap();
            solver.solve();
            assert_eq!(solver.solution.status, SolverStatus::Solved);
            solver.solution.x.into()
        }
    }

    #[test]
    fn agrees_with_clarabel() {
        let mut stream = Seed::new(1).stream();
        for size in (1..=60).chain(1..=60) {
            let program = Program::random(size, &mut stream);
            let (mut ours, theirs) = (DVector::zeros(size), program.clarabel());
            program.solve(&mut ours, 1000).unwrap();
            assert!(ours.iter().zip(&program.bounds).all(|(x, [low, high])| (low..=high).contains(&x)));
            assert!((program.cost(&ours) - program.cost(&theirs)).abs() < 1e-7 * (1.0 + program.cost(&theirs).abs()));
            assert!((&ours - &theirs).amax() < 1e-3, "{size}: {}", (ours - theirs).amax());
        }
    }

    #[test]
    fn a_warm_start_saves_most_iterations() {
        let mut program = Program::random(60, &mut Seed::new(1).stream());
        let mut x = DVector::zeros(60);
        let cold = program.solve(&mut x, 1000).unwrap();
        assert_eq!(program.solve(&mut x, 1000), Some(1));
        program.linear *= 1.01;
        assert!(5 * program.solve(&mut x, 1000).unwrap() < cold);
    }

    #[test]
    fn gives_up_when_iterations_run_out_or_the_data_are_not_numbers() {
        let mut program = Program::random(60, &mut Seed::new(1).stream());
        assert_eq!(program.solve(&mut DVector::zeros(60), 2), None);
        program.linear[0] = f64::NAN;
        assert_eq!(program.solve(&mut DVector::zeros(60), 1000), None);
    }
}
