//! How a setting is refused, be it a model's, a law's or a plant's.

use std::fmt::Display;

/// Why a setting cannot be used.
#[derive(Clone, Debug, PartialEq, thiserror::Error)]
#[error("{path}: {reason}; {help}")]
#[non_exhaustive]
pub struct ModelError {
    /// The field at fault, as a scenario names it: `workload.jobs[0].weight`.
    pub path: String,
    /// What is wrong.
    pub reason: String,
    /// What to try.
    pub help: String,
}

pub(crate) type Checked = Result<(), ModelError>;

impl ModelError {
    pub(crate) fn new(path: impl Display, reason: impl Display, help: impl Display) -> Self {
        Self { path: path.to_string(), reason: reason.to_string(), help: help.to_string() }
    }

    /// The same error, seen from the value that holds the faulty one in its field `parent`.
    pub(crate) fn under(self, parent: &str) -> Self {
        let dot = if self.path.is_empty() { "" } else { "." };
        Self { path: format!("{parent}{dot}{}", self.path), ..self }
    }
}

pub(crate) fn require(holds: bool, path: impl Display, reason: impl Display, help: impl Display) -> Checked {
    if holds { Ok(()) } else { Err(ModelError::new(path, reason, help)) }
}

/// Refuses a `value` outside `low..=high`, and so also NaN.
pub(crate) fn within(path: impl Display, value: impl Into<f64>, low: f64, high: impl Into<f64>) -> Checked {
    let (value, high) = (value.into(), high.into());
    let fault = match value {
        _ if (low..=high).contains(&value) => return Ok(()),
        _ if value.is_nan() => "is not a number",
        _ if value > high => "is over the limit",
        _ => "is too low",
    };
    let help = format!("use a value from {} to {}", short(low), short(high));
    Err(ModelError::new(path, format_args!("{} {fault}", short(value)), help))
}

/// Like [`within`], for a setting that may be left out.
pub(crate) fn within_if_given(path: &str, value: Option<f64>, low: f64, high: f64) -> Checked {
    value.map_or(Ok(()), |value| within(path, value, low, high))
}

/// With an exponent where that saves many zeros.
fn short(number: f64) -> String {
    let (plain, scaled) = (format!("{number}"), format!("{number:e}"));
    if scaled.len() + 5 < plain.len() { scaled } else { plain }
}
