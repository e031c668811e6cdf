/// A parameter that no distribution or level can have.
#[derive(Clone, Debug, PartialEq, thiserror::Error)]
#[error("{reason}")]
#[non_exhaustive]
pub struct ParameterError {
    /// The parameter's name, or a position in a list of them.
    pub parameter: String,
    /// What is wrong with it, and what would be right.
    pub reason: String,
}

impl ParameterError {
    pub(crate) fn new(parameter: impl ToString, reason: impl Into<String>) -> Self {
        Self { parameter: parameter.to_string(), reason: reason.into() }
    }
}

/// Refuses a `value` outside `low..=high`, and so also NaN.
pub(crate) fn within(name: &str, value: f64, low: f64, high: f64) -> Result<(), ParameterError> {
    let show = |x: f64| if x == 0.0 || (1e-4..1e7).contains(&x.abs()) { format!("{x}") } else { format!("{x:e}") };
    let reason = match value {
        _ if (low..=high).contains(&value) => return Ok(()),
        _ if value > high => format!("at most {}", show(high)),
        _ if low > 0.0 && low < 1e-6 && value <= 0.0 => "above 0".to_owned(),
        _ => format!("at least {}", show(low)),
    };
    Err(ParameterError::new(name, format!("{name} must be {reason}, not {}", show(value))))
}
