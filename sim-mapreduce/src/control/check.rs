use std::fmt::Display;

/// The shortest sampling period, in seconds.
pub(super) const MIN_PERIOD: f64 = 0.01;
/// The largest magnitude of a setting. Products of a few such stay finite.
pub(super) const HUGE: f64 = 1e9;
/// The least value of a setting that must be above 0.
pub(super) const TINY: f64 = 1e-9;

/// Why a law, a plant model or a setup cannot be used.
#[derive(Clone, Debug, PartialEq, thiserror::Error)]
#[error("{path}: {reason}; {help}")]
#[non_exhaustive]
pub struct SettingError {
    /// The field at fault, as a scenario names it: `control.law.kp`.
    pub path: String,
    /// What is wrong.
    pub reason: String,
    /// What to try.
    pub help: String,
}

pub(super) type Checked = Result<(), SettingError>;

impl SettingError {
    pub(super) fn new(path: &str, reason: impl Display, help: impl Display) -> Self {
        Self { path: path.to_owned(), reason: reason.to_string(), help: help.to_string() }
    }

    /// The same error, seen from the value that holds the faulty one in its field `parent`.
    pub(super) fn under(self, parent: &str) -> Self {
        let dot = if self.path.is_empty() { "" } else { "." };
        Self { path: format!("{parent}{dot}{}", self.path), ..self }
    }
}

pub(super) fn require(holds: bool, path: &str, reason: impl Display, help: impl Display) -> Checked {
    if holds { Ok(()) } else { Err(SettingError::new(path, reason, help)) }
}

/// Refuses a `value` outside `low..=high`, and so also NaN. An absent value passes.
pub(super) fn within(path: &str, value: impl Into<Option<f64>>, low: f64, high: f64) -> Checked {
    let Some(value) = value.into().filter(|value| !(low..=high).contains(value)) else { return Ok(()) };
    let show = |x: f64| if x == 0.0 || (1e-4..1e7).contains(&x.abs()) { format!("{x}") } else { format!("{x:e}") };
    let reason = match value {
        _ if value.is_nan() => "is not a number",
        _ if value > high => "is over the limit",
        _ => "is too low",
    };
    let help = format!("use a value from {} to {}", show(low), show(high));
    Err(SettingError::new(path, format_args!("{} {reason}", show(value)), help))
}
