//! How a file was read, so that a misreading can be seen.

use serde::Serialize;

use super::timestamps::Timestamps;
use crate::output::format::number;

/// What was made of one table. Times are in seconds.
#[derive(Clone, Debug, Default, Serialize)]
pub(crate) struct Reading {
    pub(crate) path: String,
    /// The rows that were used.
    pub(crate) rows: u64,
    pub(crate) time_columns: Vec<String>,
    /// In words.
    pub(crate) time_format: String,
    /// The earliest row's time, for people.
    pub(crate) start: String,
    pub(crate) end: String,
    /// The date that becomes time 0, if the times are dates.
    #[serde(skip)]
    pub(crate) origin: Option<jiff::ZonedDateTime>,
    pub(crate) span: f64,
    /// The usual time between rows.
    pub(crate) step: Option<f64>,
    pub(crate) columns: Vec<String>,
    /// What the columns were taken for, in words.
    pub(crate) values: String,
    /// Of the three figures below, which are after `scale`.
    pub(crate) unit: &'static str,
    pub(crate) mean: Option<f64>,
    pub(crate) least: Option<f64>,
    pub(crate) most: Option<f64>,
    /// The longest first.
    pub(crate) holes: Vec<Hole>,
}

/// A stretch without values.
#[derive(Clone, Debug, Serialize)]
pub(crate) struct Hole {
    pub(crate) start: String,
    pub(crate) length: f64,
}

impl Reading {
    /// Of the stretch of `timestamps` from `start` to `end`.
    pub(crate) fn new(path: &str, time_columns: Vec<String>, timestamps: &Timestamps, [start, end]: [f64; 2]) -> Self {
        let (path, time_format, span) = (path.to_owned(), timestamps.spelling.clone(), end - start);
        Self {
            path,
            time_columns,
            time_format,
            start: timestamps.show(start),
            end: timestamps.show(end),
            origin: timestamps.date(start),
            span,
            ..Self::default()
        }
    }
}

/// `seconds` in the largest unit of which there are at least two.
pub(crate) fn duration(seconds: f64) -> String {
    let units = [("days", 86_400.0), ("h", 3600.0), ("min", 60.0)];
    let (name, length) = units.into_iter().find(|unit| seconds >= 2.0 * unit.1).unwrap_or(("s", 1.0));
    format!("{} {name}", number(seconds / length))
}

/// The median of the gaps between sorted `times`, leaving out those of no length.
pub(crate) fn usual_step(times: impl Iterator<Item = f64> + Clone) -> Option<f64> {
    let mut gaps: Vec<_> = gaps(times).filter(|&gap| gap > 0.0).collect();
    let middle = gaps.len().checked_sub(1)? / 2;
    Some(*gaps.select_nth_unstable_by(middle, f64::total_cmp).1)
}

/// The share of the gaps between sorted `times` that are within a tenth of `step`.
pub(super) fn evenness(times: impl Iterator<Item = f64> + Clone, step: f64) -> f64 {
    gaps(times.clone()).filter(|gap| (gap - step).abs() <= 0.1 * step).count() as f64 / gaps(times).count() as f64
}

pub(super) fn gaps(times: impl Iterator<Item = f64> + Clone) -> impl Iterator<Item = f64> {
    times.clone().zip(times.skip(1)).map(|(time, next)| next - time)
}
