//! Prediction-error minimisation at fixed delays.

use std::convert::Infallible;

use basin::{DenseMatrix, Executor, Jacobian, LevenbergMarquardt, LmDamping, PointState, Residual};
use nalgebra::{DMatrix, DVector};

use super::fit::respond;
use super::{Experiment, Fit};
use crate::control::linear::TransferFunction;

/// The data, and whether the level is among the unknowns.
///
/// A channel of order n has 2n unknowns: a₁ to aₙ, and n coefficients that `1 + z⁻¹` multiplies to
/// give the numerator. Order 1 is thus the form of 7.1. A free lead is one more unknown, the first coefficient alone.
pub(super) struct Objective<'a> {
    pub(super) experiments: &'a [Experiment],
    pub(super) fits_level: bool,
    pub(super) frees_lead: bool,
}

/// One unknown. The numbers are a channel and a power of z⁻¹.
#[derive(Clone, Copy)]
enum Unknown {
    Level,
    Lead(usize),
    Numerator(usize, usize),
    Denominator(usize, usize),
}

impl Objective<'_> {
    /// The best numerators and level for the denominators of `start`, and the squared error.
    /// The output is linear in them, so the normal equations give them.
    pub(super) fn fit_numerators(&self, start: &Fit) -> Option<(Fit, f64)> {
        let problem = Problem { experiments: self.experiments, start, unknowns: self.unknowns(start, false) };
        let (jacobian, residuals) = (problem.derivatives(start), DVector::from(problem.residuals(start)));
        // A slight ridge settles an unknown that the data leave open.
        let mut gram = jacobian.tr_mul(&jacobian);
        gram.set_diagonal(&gram.map_diagonal(|term| if term > 0.0 { term * (1.0 + 1e-12) } else { 1.0 }));
        problem.with_error(gram.cholesky()?.solve(&-jacobian.tr_mul(&residuals)).as_slice())
    }

    /// The nearest minimum of the output error, by the method of Levenberg and Marquardt.
    pub(super) fn minimize(&self, start: (Fit, f64)) -> (Fit, f64) {
        const MAX_STEPS: u64 = 100;
        let unknowns = self.unknowns(&start.0, true);
        let origin = PointState::new(vec![0.0; unknowns.len()]);
        let problem = Problem { experiments: self.experiments, start: &start.0, unknowns };
        // Only a relative test gives the same fit in any unit.
        let solver = LevenbergMarquardt::<Vec<f64>, DenseMatrix>::new()
            .with_damping(LmDamping::Nielsen)
            .with_absolute_gradient_infinity_tolerance(None)
            .with_relative_model_reduction_tolerance(1e-11);
        let Ok(end) = Executor::new(problem.clone(), solver, origin).max_iter(MAX_STEPS).run();
        problem.with_error(end.param()).unwrap_or(start)
    }

    fn unknowns(&self, fit: &Fit, with_poles: bool) -> Vec<Unknown> {
        let mut unknowns = Vec::from_iter(self.fits_level.then_some(Unknown::Level));
        for (channel, function) in fit.channels.iter().enumerate() {
            unknowns.extend(self.frees_lead.then_some(Unknown::Lead(channel)));
            for lag in 1..function.denominator.len() {
                unknowns.push(Unknown::Numerator(channel, lag - 1));
                unknowns.extend(with_poles.then_some(Unknown::Denominator(channel, lag)));
            }
        }
        unknowns
    }
}

/// The errors of prediction, as a function of what is added to each unknown of `start`.
#[derive(Clone)]
struct Problem<'a> {
    experiments: &'a [Experiment],
    start: &'a Fit,
    unknowns: Vec<Unknown>,
}

impl Problem<'_> {
    fn moved(&self, steps: &[f64]) -> Fit {
        let mut fit = self.start.clone();
        for (&unknown, step) in self.unknowns.iter().zip(steps) {
            match unknown {
                Unknown::Level => fit.level += step,
                Unknown::Lead(channel) => fit.channels[channel].numerator[0] += step,
                Unknown::Numerator(channel, lag) => {
                    fit.channels[channel].numerator[lag..=lag + 1].iter_mut().for_each(|term| *term += step);
                }
                Unknown::Denominator(channel, lag) => fit.channels[channel].denominator[lag] += step,
            }
        }
        fit
    }

    /// The model after these `steps` and its squared error, unless it is unstable.
    fn with_error(&self, steps: &[f64]) -> Option<(Fit, f64)> {
        let fit = Some(self.moved(steps)).filter(is_stable)?;
        let error = fit.squared_error(self.experiments);
        error.is_finite().then_some((fit, error))
    }

    /// The prediction less the measurement, for each measured sample of each experiment.
    fn residuals(&self, fit: &Fit) -> Vec<f64> {
        let mut residuals = Vec::new();
        for experiment in self.experiments {
            let predicted = fit.predict(experiment);
            residuals.extend(experiment.measured().map(|(sample, value)| predicted[sample] - value));
        }
        residuals
    }

    /// A row for each residual, and a column for each unknown.
    fn derivatives(&self, fit: &Fit) -> DMatrix<f64> {
        let mut columns = Vec::new();
        for &unknown in &self.unknowns {
            for experiment in self.experiments {
                let all = derivative(fit, experiment, unknown);
                columns.extend(experiment.measured().map(|(sample, _)| all[sample]));
            }
        }
        DMatrix::from_vec(columns.len() / self.unknowns.len(), self.unknowns.len(), columns)
    }
}

impl Residual for Problem<'_> {
    type Error = Infallible;
    type Output = Vec<f64>;
    type Param = Vec<f64>;

    /// An unstable model is infinitely wrong, so a step that leads to one is turned down.
    fn residual(&self, steps: &Vec<f64>) -> Result<Vec<f64>, Infallible> {
        let fit = self.moved(steps);
        let mut residuals = self.residuals(&fit);
        if !is_stable(&fit) {
            residuals.fill(f64::INFINITY);
        }
        Ok(residuals)
    }
}

impl Jacobian for Problem<'_> {
    type Jacobian = DenseMatrix;

    fn jacobian(&self, steps: &Vec<f64>) -> Result<DenseMatrix, Infallible> {
        let matrix = self.derivatives(&self.moved(steps));
        Ok(DenseMatrix::from_fn(matrix.nrows(), matrix.ncols(), |row, column| matrix[(row, column)]))
    }
}

fn is_stable(fit: &Fit) -> bool {
    fit.channels.iter().all(TransferFunction::is_stable)
}

/// The derivative of each predicted sample with respect to `unknown`.
fn derivative(fit: &Fit, experiment: &Experiment, unknown: Unknown) -> Vec<f64> {
    let (channel, lag) = match unknown {
        Unknown::Level => return vec![1.0; experiment.output.len()],
        Unknown::Lead(channel) => (channel, 0),
        Unknown::Numerator(channel, lag) | Unknown::Denominator(channel, lag) => (channel, lag),
    };
    let function = &fit.channels[channel];
    let over_poles =
        |delay, numerator| TransferFunction { delay, numerator, denominator: function.denominator.clone() };
    let sensitivity = match unknown {
        Unknown::Denominator(..) => function.then(&over_poles(lag, vec![-1.0])),
        Unknown::Lead(_) => over_poles(function.delay, vec![1.0]),
        _ => over_poles(function.delay + lag, vec![1.0, 1.0]),
    };
    respond(&sensitivity, &experiment.inputs[channel], fit.origin[channel])
}

/// The first-order model with the least equation error (5.13 to 5.15), as deviations from `rest`.
///
/// Noise on the output biases it, so it only serves as a start.
pub(in crate::control) fn arx(
    experiment: &Experiment,
    input: usize,
    delay: usize,
    rest: [f64; 2],
) -> Option<TransferFunction> {
    let (mut curvature, mut slope) = (DMatrix::zeros(3, 3), DVector::zeros(3));
    let inputs = &experiment.inputs[input];
    for (sample, value) in experiment.measured().filter(|&(sample, _)| sample > delay) {
        if let Some(before) = experiment.output[sample - 1] {
            let row = DVector::from(vec![
                rest[1] - before,
                inputs[sample - delay] - rest[0],
                inputs[sample - delay - 1] - rest[0],
            ]);
            curvature.ger(1.0, &row, &row, 1.0);
            slope.axpy(value - rest[1], &row, 1.0);
        }
    }
    let solution = curvature.cholesky()?.solve(&slope);
    Some(TransferFunction { delay, numerator: vec![solution[1], solution[2]], denominator: vec![1.0, solution[0]] })
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::control::vectors::{assert_close, numbers, vector};

    #[test]
    fn arx_matches_the_reference() {
        let file = vector("identification");
        let series = |name: &str| numbers(&file[name]).into_iter().map(Some).collect();
        for name in ["y_arx", "y_oe"] {
            let fitted = arx(&Experiment::new(vec![series("u")], series(name)).unwrap(), 0, 5, [0.0; 2]).unwrap();
            let parameters = [fitted.denominator[1], fitted.numerator[0], fitted.numerator[1]];
            assert_close(name, &parameters, &file[format!("arx_on_{name}")], &file["abs_tol"]["arx"]);
        }
    }
}
