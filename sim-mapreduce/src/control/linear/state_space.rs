use nalgebra::DMatrix;

use super::{PlantModel, TransferFunction};

/// `x(k+1) = A·x(k) + B·u(k)` and `y(k) = C·x(k)` (5.10), in deviations from a steady state.
///
/// The inputs are nodes, the limit and clients, with the limit at most the clients (5.8). The outputs
/// are response time in seconds and availability in percentage points. The state holds the recent
/// outputs of the model's three transfer functions, and then their recent inputs (6.23).
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct StateSpace {
    /// How the state evolves.
    pub a: DMatrix<f64>,
    /// How the inputs enter it.
    pub b: DMatrix<f64>,
    /// How the outputs are read from it.
    pub c: DMatrix<f64>,
}

/// For each transfer function, its input as a mix of nodes, limit and clients, and the output it adds to.
const WIRING: [([f64; 3], usize); 3] = [([1.0, 0.0, 0.0], 0), ([0.0, 1.0, 0.0], 0), ([0.0, -1.0, 1.0], 1)];

impl PlantModel {
    /// The state-space form, with the dead times as shift registers.
    #[doc(hidden)]
    pub fn state_space(&self) -> StateSpace {
        let model = self.at_period(self.period);
        let outputs_kept = |channel: &TransferFunction| (channel.denominator.len() - 1).max(1);
        let inputs_kept = |channel: &TransferFunction| channel.delay + channel.numerator.len() - 2;
        let mut past_outputs = 0;
        let mut past_inputs: usize = model.channels().map(outputs_kept).iter().sum();
        let states = past_inputs + model.channels().map(inputs_kept).iter().sum::<usize>();
        let (mut a, mut b, mut c) =
            (DMatrix::zeros(states, states), DMatrix::zeros(states, 3), DMatrix::zeros(2, states));
        for (channel, (mix, output)) in model.channels().into_iter().zip(WIRING) {
            c[(output, past_outputs)] = 1.0;
            for (age, term) in channel.denominator[1..].iter().enumerate() {
                a[(past_outputs, past_outputs + age)] = -term;
            }
            for (age, &term) in (channel.delay - 1..).zip(&channel.numerator) {
                match age {
                    0 => b.row_mut(past_outputs).copy_from_slice(&mix.map(|share| share * term)),
                    _ => a[(past_outputs, past_inputs + age - 1)] = term,
                }
            }
            if inputs_kept(channel) > 0 {
                b.row_mut(past_inputs).copy_from_slice(&mix);
            }
            for (first, kept) in [(past_outputs, outputs_kept(channel)), (past_inputs, inputs_kept(channel))] {
                (first + 1..first + kept).for_each(|state| a[(state, state - 1)] = 1.0);
            }
            past_outputs += outputs_kept(channel);
            past_inputs += inputs_kept(channel);
        }
        StateSpace { a, b, c }
    }
}
