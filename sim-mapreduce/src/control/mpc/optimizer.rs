use nalgebra::{DMatrix, DVector, Vector3};

use super::qp;
use crate::control::linear::StateSpace;

/// The weights of 6.16, each on a square at one step of the horizon.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Weights {
    /// On the errors of response time and of availability.
    pub(crate) errors: [f64; 2],
    /// On the changes of the size and of the limit.
    pub(crate) moves: [f64; 2],
    /// On the size itself.
    pub(crate) nodes: f64,
}

/// One sample's optimisation. Inputs are in the deviations that the state is in.
pub(crate) struct Problem {
    /// Each step's two errors if the inputs stay as they are: the free response minus the references.
    pub(crate) errors: DVector<f64>,
    /// The size and the limit as they are.
    pub(crate) inputs: [f64; 2],
    /// The least and the most of each.
    pub(crate) bounds: [[f64; 2]; 2],
    /// The size as it is, in whole rather than as a deviation.
    pub(crate) nodes: f64,
}

/// Finds the sizes and limits that minimise 6.16 over a horizon.
pub(crate) struct Optimizer {
    system: StateSpace,
    weights: Weights,
    /// `Δ'Q`, where Δ takes changes of the inputs to changes of the outputs (6.19).
    weighted_response: DMatrix<f64>,
    /// `Δ'QΔ + D'RD`, where D takes first differences, plus the weight on the size.
    hessian: DMatrix<f64>,
    /// The last plan, a size and a limit for each step. Inputs at a bound are infinite, to follow it if it moves.
    warm_start: DVector<f64>,
}

impl Optimizer {
    pub(crate) fn new(system: StateSpace, weights: Weights, steps: usize) -> Self {
        let square = DMatrix::zeros(2 * steps, 2 * steps);
        let warm_start = DVector::zeros(2 * steps);
        let mut optimizer = Self { system, weights, weighted_response: square.clone(), hessian: square, warm_start };
        optimizer.condense();
        optimizer
    }

    pub(crate) fn system(&self) -> &StateSpace {
        &self.system
    }

    pub(crate) fn steps(&self) -> usize {
        self.warm_start.len() / 2
    }

    /// Makes the gains of nodes and of clients on response time these multiples of the model's.
    pub(crate) fn scale_gains(&mut self, factors: [f64; 2]) {
        let mut response = self.system.c.row_mut(0);
        response.iter_mut().filter(|share| **share != 0.0).zip(factors).for_each(|(share, factor)| *share = factor);
        self.condense();
    }

    /// Both outputs at each step of the horizon, if the size, the limit and the clients stay at `inputs`.
    pub(crate) fn predict(&self, state: &DVector<f64>, inputs: [f64; 3]) -> DVector<f64> {
        let StateSpace { a, b, c } = &self.system;
        let drive = b * Vector3::from(inputs);
        let (mut state, mut outputs) = (state.clone(), Vec::new());
        for _ in 0..self.steps() {
            state = a * &state + &drive;
            outputs.extend((c * &state).iter());
        }
        outputs.into()
    }

    /// The best size and limit for each step in turn. Absent if the solver gives up.
    pub(crate) fn solve(&mut self, problem: &Problem, max_iterations: u32) -> Option<DVector<f64>> {
        let size = self.warm_start.len();
        let held = DVector::from_fn(size, |i, _| problem.inputs[i % 2]);
        let linear = self.slope(&problem.errors, problem.nodes) - &self.hessian * held;
        let mut plan = self.warm_start.clone();
        let solved = qp::minimize(&self.hessian, &linear, |i| problem.bounds[i % 2], &mut plan, max_iterations);
        for i in 0..size {
            let next = plan[if i + 2 < size { i + 2 } else { i }];
            self.warm_start[i] = match problem.bounds[i % 2] {
                [low, _] if next == low => f64::NEG_INFINITY,
                [_, high] if next == high => f64::INFINITY,
                _ => next,
            };
        }
        solved.map(|_| plan)
    }

    /// The modulus of the largest pole of the loop without bounds.
    pub(crate) fn spectral_radius(&self) -> Option<f64> {
        let StateSpace { a, b, .. } = &self.system;
        let (states, factor) = (a.nrows(), self.hessian.clone().cholesky()?);
        // The loop's state is the model's and the two inputs. Each column is one step from a unit vector.
        let mut matrix = DMatrix::<f64>::identity(states + 2, states + 2);
        for mut column in matrix.column_iter_mut() {
            let (state, nodes, limit) = (column.rows(0, states).into_owned(), column[states], column[states + 1]);
            let change = -factor.solve(&self.slope(&self.predict(&state, [nodes, limit, 0.0]), nodes));
            let inputs = Vector3::new(nodes + change[0], limit + change[1], 0.0);
            column.rows_mut(0, states).copy_from(&(a * state + b * inputs));
            (column[states], column[states + 1]) = (inputs[0], inputs[1]);
        }
        // Gelfand's formula, by repeated squaring. The delays' repeated poles upset an eigenvalue search.
        let mut log_radius = 0.0;
        for squarings in 0..40 {
            log_radius += matrix.try_normalize_mut(0.0)?.ln() / 2_f64.powi(squarings);
            matrix = &matrix * &matrix;
        }
        Some(log_radius.exp())
    }

    /// Half the cost's gradient at the plan that changes nothing.
    fn slope(&self, errors: &DVector<f64>, nodes: f64) -> DVector<f64> {
        let mut slope = &self.weighted_response * errors;
        slope.iter_mut().step_by(2).for_each(|slope| *slope += self.weights.nodes * nodes);
        slope
    }

    fn condense(&mut self) {
        let (size, Weights { errors, moves, nodes }) = (self.warm_start.len(), self.weights);
        let rest = DVector::zeros(self.system.a.nrows());
        let steps = [[1.0, 0.0, 0.0], [0.0, 1.0, 0.0]].map(|inputs| self.predict(&rest, inputs));
        let response = DMatrix::from_fn(size, size, |output, input| {
            let after = |lag| output.checked_sub(2 * lag).map_or(0.0, |row| steps[input % 2][row]);
            after(input / 2) - after(input / 2 + 1)
        });
        self.weighted_response =
            DMatrix::from_fn(size, size, |input, output| errors[output % 2] * response[(output, input)]);
        self.hessian = &self.weighted_response * response;
        for i in 0..size {
            self.hessian[(i, i)] += moves[i % 2] + [nodes, 0.0][i % 2];
            if i >= 2 {
                self.hessian[(i - 2, i - 2)] += moves[i % 2];
                self.hessian[(i - 2, i)] -= moves[i % 2];
                self.hessian[(i, i - 2)] -= moves[i % 2];
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use serde_json::Value;

    use super::*;
    use crate::control::linear::PlantModel;
    use crate::control::vectors::{assert_close, cases, number, numbers, vector};

    struct Case {
        optimizer: Optimizer,
        clients: f64,
    }

    impl Case {
        fn new(case: &Value) -> Self {
            let pair = |name: &str| numbers(&case[name]).try_into().unwrap();
            let weights = Weights { errors: pair("q"), moves: pair("r"), nodes: 0.0 };
            Self {
                optimizer: Optimizer::new(PlantModel::default().state_space(), weights, 30),
                clients: number(&case["c"]),
            }
        }

        fn plan(&mut self, state: &DVector<f64>) -> DVector<f64> {
            let inputs = [state[3], state[8]];
            let errors = self.optimizer.predict(state, [inputs[0], inputs[1], self.clients]);
            let bounds = [[-19.0, 20.0], [-8.0, self.clients + 1.0]];
            self.optimizer.solve(&Problem { errors, inputs, bounds, nodes: 20.0 + inputs[0] }, 1000).unwrap()
        }

        fn step(&self, state: &DVector<f64>, inputs: &[f64]) -> DVector<f64> {
            let StateSpace { a, b, .. } = self.optimizer.system();
            a * state + b * Vector3::new(inputs[0], inputs[1], self.clients)
        }

        /// 6.16 summed along the trajectory, with none of the optimiser's matrices.
        fn cost(&self, mut state: DVector<f64>, plan: &DVector<f64>) -> f64 {
            let Weights { errors, moves, .. } = self.optimizer.weights;
            let step_cost = |inputs: &[f64]| {
                let changes = [inputs[0] - state[3], inputs[1] - state[8]];
                state = self.step(&state, inputs);
                let outputs = &self.optimizer.system().c * &state;
                (0..2).map(|i| errors[i] * outputs[i].powi(2) + moves[i] * changes[i].powi(2)).sum::<f64>()
            };
            plan.as_slice().chunks(2).map(step_cost).sum()
        }
    }

    #[test]
    fn plans_and_costs_match_the_reference() {
        let file = vector("mpc");
        for (name, expected) in cases(&file) {
            let starts = [("from_zero", vec![0.0; 16]), ("from_k10", numbers(&expected["from_k10"]["x"]))];
            for (start, state) in starts {
                let (mut case, state, expected) = (Case::new(expected), DVector::from(state), &expected[start]);
                let plan = case.plan(&state);
                assert_close(name, &plan.as_slice()[..2], &expected["first_move"], &file["abs_tol"]);
                if start == "from_zero" {
                    assert_close(name, plan.as_slice(), &expected["plan"], &file["abs_tol"]);
                }
                let error = case.cost(state, &plan) / number(&expected["cost"]) - 1.0;
                assert!(error.abs() <= number(&file["cost_rel_tol"]), "{name} {start}: {error}");
            }
        }
    }

    #[test]
    fn closed_loops_match_the_reference() {
        let file = vector("mpc");
        for (name, expected) in cases(&file) {
            let (mut case, mut state) = (Case::new(expected), DVector::zeros(16));
            let (mut inputs, mut outputs) = (Vec::new(), Vec::new());
            for _ in 0..40 {
                outputs.extend((&case.optimizer.system().c * &state).iter());
                let plan = case.plan(&state);
                inputs.extend(plan.iter().take(2));
                state = case.step(&state, plan.as_slice());
            }
            assert_close(name, &inputs, &expected["closed_loop_u"], &file["abs_tol"]);
            assert_close(name, &outputs, &expected["closed_loop_y"], &file["abs_tol"]);
        }
    }

    #[test]
    fn the_spectral_radius_is_the_rate_at_which_the_loop_settles() {
        let settings = serde_json::json!({"q": [0.01, 1.0], "r": [1000.0, 1000.0], "c": 0.0});
        let (mut case, mut state) = (Case::new(&settings), DVector::from_element(16, 0.1));
        let mut sizes = Vec::new();
        for _ in 0..600 {
            let plan = case.plan(&state);
            state = case.step(&state, plan.as_slice());
            sizes.push(state.norm());
        }
        let peak = |from: usize| sizes[from..from + 100].iter().copied().fold(0.0, f64::max);
        let rate = (peak(500) / peak(200)).powf(1.0 / 300.0);
        assert!((case.optimizer.spectral_radius().unwrap() - rate).abs() < 0.002, "{rate}");
    }
}
