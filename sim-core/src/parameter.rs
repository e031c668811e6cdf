/// A parameter that no distribution or level can have.
#[derive(Clone, Debug, PartialEq, thiserror::Error)]
#[error("{reason}; {help}")]
#[non_exhaustive]
pub struct ParameterError {
    /// The parameter's name, or a position in a list of them.
    pub parameter: String,
    /// What is wrong with it.
    pub reason: String,
    /// What would be right.
    pub help: String,
}

impl ParameterError {
    pub(crate) fn new(parameter: impl ToString, reason: impl Into<String>, help: impl Into<String>) -> Self {
        Self { parameter: parameter.to_string(), reason: reason.into(), help: help.into() }
    }
}

/// Refuses a `value` outside `low..=high`, and so also NaN.
pub(crate) fn within(name: impl ToString, value: f64, low: f64, high: f64) -> Result<(), ParameterError> {
    if (low..=high).contains(&value) {
        return Ok(());
    }
    let show = |x: f64| if x == 0.0 || (1e-4..1e7).contains(&x.abs()) { format!("{x}") } else { format!("{x:e}") };
    let fault = match value {
        _ if value > high => "over the limit",
        _ if value < 0.0 => "negative",
        _ => "too low",
    };
    let help = format!("use a value from {} to {}", show(low), show(high));
    Err(ParameterError::new(name, format!("{} is {fault}", show(value)), help))
}
