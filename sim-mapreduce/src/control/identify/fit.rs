use super::Experiment;
use crate::control::linear::TransferFunction;

/// A fitted model: the output is `level` plus each channel's response to its input minus its origin.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Fit {
    /// A transfer function for each input.
    pub channels: Vec<TransferFunction>,
    /// The inputs at the start of the first experiment.
    pub origin: Vec<f64>,
    /// The steady output there.
    pub level: f64,
}

impl Fit {
    /// The output at every sample, simulated from the experiment's inputs alone.
    pub fn predict(&self, experiment: &Experiment) -> Vec<f64> {
        let mut output = vec![self.level; experiment.output.len()];
        for ((channel, origin), input) in self.channels.iter().zip(&self.origin).zip(&experiment.inputs) {
            output.iter_mut().zip(respond(channel, input, *origin)).for_each(|(sum, effect)| *sum += effect);
        }
        output
    }

    /// The sum of the squared errors of those predictions (5.15).
    pub fn squared_error(&self, experiments: &[Experiment]) -> f64 {
        let of_one = |experiment: &Experiment| {
            let predicted = self.predict(experiment);
            experiment.measured().map(|(sample, value)| (value - predicted[sample]).powi(2)).sum::<f64>()
        };
        experiments.iter().map(of_one).sum()
    }

    /// The fit that the thesis quotes, `100 · (1 − |y − ŷ| / |y − mean(y)|)`: 100 is perfect, and 0 is
    /// no better than a constant. Absent if the output never varies.
    pub fn percent(&self, experiments: &[Experiment]) -> Option<f64> {
        let values = || experiments.iter().flat_map(Experiment::measured).map(|(_, value)| value);
        let first = values().next()?;
        let mean = values().sum::<f64>() / values().count() as f64;
        let spread: f64 = values().map(|value| (value - mean).powi(2)).sum();
        values().any(|value| value != first).then(|| 100.0 * (1.0 - (self.squared_error(experiments) / spread).sqrt()))
    }
}

/// The response to `input − origin`, from the steady state of its first sample.
pub(super) fn respond(function: &TransferFunction, input: &[f64], origin: f64) -> Vec<f64> {
    let mut filter = function.settled(input[0] - origin);
    input.iter().map(|value| filter.step(value - origin)).collect()
}
