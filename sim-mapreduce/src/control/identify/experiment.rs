/// Why no model can be fitted. Inputs count from 0.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum FitError {
    /// There is no input, or the series differ in length, or the experiments in their number of inputs.
    #[error("every experiment needs the same inputs, at least one, each as long as its output")]
    Shape,
    /// The input with this number is missing at every sample.
    #[error("input {0} has no value at all")]
    EmptyInput(usize),
    /// The input with this number is the same in every sample that reaches the measured output.
    #[error("input {0} never changes, so its effect cannot be measured; give it a step")]
    ConstantInput(usize),
    /// The inputs with these numbers are in proportion throughout.
    #[error("inputs {0} and {1} always move together, so their effects cannot be told apart; step one at a time")]
    CollinearInputs(usize, usize),
    /// There are too few measurements for the number of parameters.
    #[error("{found} measurements are too few for this model; record at least {needed}")]
    TooShort {
        /// Samples with an output.
        found: usize,
        /// The least that would do.
        needed: usize,
    },
    /// The search asks for an order or for delays that cannot be tried.
    #[error("the order must be from 1 to 4, and there must be a delay to try that is shorter than the record")]
    Search,
}

/// One record of inputs and an output, sampled evenly, that starts in a steady state.
///
/// An input's sample holds from that instant to the next. The output's is read at that instant.
#[derive(Clone, Debug, PartialEq)]
pub struct Experiment {
    pub(super) inputs: Vec<Vec<f64>>,
    pub(super) output: Vec<Option<f64>>,
}

impl Experiment {
    /// A record with gaps where a value is absent or not finite.
    ///
    /// An input keeps its last value through a gap. A gap in the output is left out of every sum.
    pub fn new(inputs: Vec<Vec<Option<f64>>>, output: Vec<Option<f64>>) -> Result<Self, FitError> {
        if inputs.is_empty() || inputs.iter().any(|input| input.len() != output.len()) {
            return Err(FitError::Shape);
        }
        let finite = |value: &Option<f64>| value.filter(|value| value.is_finite());
        let filled = inputs.iter().enumerate().map(|(index, input)| {
            let mut last = input.iter().find_map(finite).ok_or(FitError::EmptyInput(index))?;
            let hold = |value| {
                last = finite(value).unwrap_or(last);
                last
            };
            Ok(input.iter().map(hold).collect())
        });
        Ok(Self { inputs: filled.collect::<Result<_, _>>()?, output: output.iter().map(finite).collect() })
    }

    /// The first `share` of the samples to fit on, and the rest to judge on.
    ///
    /// The second part keeps the earlier inputs, which still act on it, but none of the earlier outputs.
    pub fn split(&self, share: f64) -> (Self, Self) {
        let cut = ((share * self.output.len() as f64).round() as usize).clamp(1, self.output.len());
        let inputs = self.inputs.iter().map(|input| input[..cut].to_vec()).collect();
        let mut rest = self.clone();
        rest.output[..cut].fill(None);
        (Self { inputs, output: self.output[..cut].to_vec() }, rest)
    }

    /// The numbers and values of the samples that have an output.
    pub(super) fn measured(&self) -> impl Iterator<Item = (usize, f64)> {
        self.output.iter().enumerate().filter_map(|(sample, value)| Some((sample, (*value)?)))
    }
}
