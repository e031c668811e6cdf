use nalgebra::{Complex, ComplexField};

use crate::control::linear::{Filter, TransferFunction, polynomial};

/// A Luenberger observer (6.24) of one output's dynamic states and of a constant offset.
///
/// It is kept in innovations form. With `A` the model's denominator times `1 − z⁻¹` and `C` the
/// polynomial of the observer's poles, what the open-loop model misses is `C/A` times the
/// innovations. That places the poles without a gain matrix, even where two states have equal poles.
#[derive(Clone, Debug)]
pub(crate) struct Observer {
    /// `z(C/A − 1)`: from each innovation to the miss expected at the next sample.
    predictor: Filter,
}

impl Observer {
    /// The states' errors fade `speed` times as fast as the model's poles, the offset's by `offset_pole`.
    pub(crate) fn new(model: &TransferFunction, speed: f64, offset_pole: f64) -> Self {
        let faster = |poles: Vec<Complex<f64>>| {
            polynomial::with_roots(poles.into_iter().map(|pole| pole * pole.modulus().powf(speed - 1.0)))
        };
        let states = model.poles().map_or_else(|| model.denominator.clone(), faster);
        let placed = polynomial::product(&states, &[1.0, -offset_pole]);
        let denominator = polynomial::product(&model.denominator, &[1.0, -1.0]);
        let numerator = placed.iter().zip(&denominator).skip(1).map(|(c, a)| c - a).collect();
        Self { predictor: TransferFunction { delay: 0, numerator, denominator }.settled(0.0) }
    }

    /// Takes this sample's measurement minus the model's output, if there is a measurement, and
    /// returns the miss expected at each of the next `steps` samples.
    pub(crate) fn update(&mut self, miss: Option<f64>, steps: usize) -> Vec<f64> {
        let innovation = miss.map_or(0.0, |miss| miss - self.predictor.output());
        let next = self.predictor.step(innovation);
        let mut future = self.predictor.clone();
        std::iter::successors(Some(next), |_| Some(future.step(0.0))).take(steps).collect()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn equals_the_state_space_observer_with_the_same_poles() {
        // For x⁺ = px, d⁺ = d and y = x + d, these gains give A − LC the poles p² and q.
        let (p, q) = (0.9_f64, 0.7);
        let gains = [(p - p * p) * (p - q) / (p - 1.0), (1.0 - p * p) * (1.0 - q) / (1.0 - p)];
        let mut observer = Observer::new(&TransferFunction::first_order(1.0, p, 1), 2.0, q);
        let (mut state, mut offset) = (0.0, 0.0);
        for k in 0..50 {
            let miss = (k % 9 != 8).then(|| 3.0 + f64::from(k).sin());
            let innovation = miss.map_or(0.0, |miss| miss - state - offset);
            (state, offset) = (p * state + gains[0] * innovation, offset + gains[1] * innovation);
            for (ahead, expected) in (0..).zip(observer.update(miss, 4)) {
                assert!((expected - p.powi(ahead) * state - offset).abs() < 1e-9);
            }
        }
    }
}
