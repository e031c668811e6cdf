use super::Experiment;
use crate::check::ModelError;
use crate::control::linear::{OperatingPoint, PlantModel, TransferFunction};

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

    /// The checked plant model for a fit of response time to nodes and admitted clients, in that
    /// order, sampled every `period` seconds. Its availability is the thesis's until it is replaced.
    pub fn plant_model(&self, period: f64) -> Result<PlantModel, ModelError> {
        let ([by_nodes, by_clients], &[nodes, clients]) = (&self.channels[..], &self.origin[..]) else {
            let help = "fit the response time to nodes and clients together";
            return Err(ModelError::new("channels", "a plant model needs two inputs", help));
        };
        let point = OperatingPoint { nodes, clients, response_time: self.level };
        let model = PlantModel::new(period, point, by_nodes.clone(), by_clients.clone());
        model.check().map(|()| model)
    }
}

/// The response to `input − origin`, from the steady state of its first sample.
pub(super) fn respond(function: &TransferFunction, input: &[f64], origin: f64) -> Vec<f64> {
    let mut filter = function.settled(input[0] - origin);
    input.iter().map(|value| filter.step(value - origin)).collect()
}
