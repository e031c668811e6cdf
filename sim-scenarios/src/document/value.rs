//! A number that keeps its unit and its source, in a table or in a sentence.

use std::fmt::{self, Display};

use sim_core::stats::Estimate;
use sim_mapreduce::Metric;
use sim_mapreduce::experiment::{Claim, Divergence, Marked};

use super::Cell;
use crate::output::format;

/// What kind of number it is.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Provenance {
    Simulated,
    /// From a model whose assumptions all hold, or from a simulation in which no draw can move it.
    Exact,
    /// From a model with a broken assumption.
    Approximate,
    /// From the records of a real cluster.
    Measured,
    /// The truth lies on one side of it.
    Bound,
}

impl Provenance {
    pub(crate) fn of_model(is_exact: bool) -> Self {
        if is_exact { Self::Exact } else { Self::Approximate }
    }

    pub(crate) fn name(self) -> &'static str {
        match self {
            Self::Simulated => "simulated",
            Self::Exact => "exact",
            Self::Approximate => "approximate",
            Self::Measured => "measured",
            Self::Bound => "bound",
        }
    }
}

/// Why there is no number.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Absence {
    /// Nothing happened that it could be measured on.
    Undefined,
    /// The run supports not even a bound.
    Unknown,
    Divergent(Divergence),
}

impl Display for Absence {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Undefined => out.write_str("undefined"),
            Self::Unknown => out.write_str(format::UNKNOWN),
            Self::Divergent(divergence) => divergence.fmt(out),
        }
    }
}

/// It displays as a part of a sentence: `1.69 s (1.66 to 1.73)`, `about 41 s`, `at least 130 s`.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Value {
    pub(crate) amount: Result<Marked, Absence>,
    pub(crate) unit: &'static str,
    pub(crate) source: Provenance,
}

impl Value {
    /// What a simulation found.
    pub(crate) fn estimate(estimate: Option<Marked>, unit: &'static str) -> Self {
        let (amount, source) = match estimate.map(|estimate| (estimate, estimate.claim())) {
            Some((estimate, Claim::Estimate)) => (Ok(estimate), Provenance::Simulated),
            Some((estimate, Claim::Exact)) => (Ok(estimate), Provenance::Exact),
            Some((estimate, Claim::AtLeast(mean) | Claim::AtMost(mean))) => {
                (Ok(Marked::new(Estimate { mean, ..*estimate }, true)), Provenance::Bound)
            }
            Some(_) => (Err(Absence::Unknown), Provenance::Simulated),
            None => (Err(Absence::Undefined), Provenance::Simulated),
        };
        Self { amount, unit, source }
    }

    /// Without a number, if there is a `divergence`.
    pub(crate) fn unless(self, divergence: Option<&Divergence>) -> Self {
        divergence.map_or(self, |&divergence| Self { amount: Err(Absence::Divergent(divergence)), ..self })
    }

    /// An availability whose interval was rounded away is no more exact than its distance from 1, the `loss`.
    pub(crate) fn as_sure_as(self, loss: Option<&Marked>) -> Self {
        match (self.amount, self.source, loss.map(Marked::claim)) {
            (Ok(amount), Provenance::Exact, Some(claim)) if claim != Claim::Exact => {
                Self::plain(amount.mean, self.unit, Provenance::Simulated)
            }
            _ => self,
        }
    }

    /// What a simulation found, in the unit of `metric`.
    pub(crate) fn of(metric: Metric, estimate: Option<Marked>) -> Self {
        Self::estimate(estimate, metric.unit())
    }

    /// A number without an interval.
    pub(crate) fn plain(mean: f64, unit: &'static str, source: Provenance) -> Self {
        Self { amount: Ok(Estimate { mean, low: None, high: None }.into()), unit, source }
    }

    pub(crate) fn theory(value: f64, unit: &'static str, is_exact: bool) -> Self {
        Self::plain(value, unit, Provenance::of_model(is_exact))
    }

    /// In a `unit` that is `size` times the present one.
    pub(crate) fn in_unit(self, unit: &'static str, size: f64) -> Self {
        Self { amount: self.amount.map(|amount| amount.map(|value| value / size)), unit, ..self }
    }

    /// A share, in percent.
    pub(crate) fn in_percent(self) -> Self {
        self.in_unit("%", 0.01)
    }

    /// One minus it.
    pub(crate) fn complement(self) -> Self {
        Self { amount: self.amount.map(Marked::complement), ..self }
    }

    /// Whether there is a number, and more than a bound.
    pub(crate) fn is_point(&self) -> bool {
        self.amount.is_ok() && self.source != Provenance::Bound
    }

    /// What a figure may draw of it. A bound has its one end in place of the estimate.
    pub(crate) fn drawn(&self) -> Option<Estimate> {
        self.amount.ok().map(|amount| amount.estimate)
    }

    fn cell(&self, text: impl FnOnce(Option<Marked>) -> String) -> Cell {
        match self.amount {
            Ok(amount) => Cell::number(text(Some(amount)), self.unit, self.source),
            Err(absence) => absence.to_string().into(),
        }
    }

    /// The number alone.
    pub(crate) fn point(&self) -> Cell {
        let [number, _] = self.cells();
        number
    }

    /// The number and its interval, for a column each.
    pub(crate) fn cells(&self) -> [Cell; 2] {
        let [number, interval] = format::estimate(self.amount.ok());
        let interval = match (self.amount, self.source) {
            (Err(Absence::Unknown), _) => "doubtful".to_owned(),
            (Ok(_), Provenance::Bound) => "a bound".to_owned(),
            _ => interval,
        };
        [self.cell(|_| number), interval.into()]
    }

    /// The number with its interval in brackets.
    pub(crate) fn quoted(&self) -> Cell {
        self.cell(|amount| format::quote(amount, ""))
    }

    /// For a sentence that has no room for the interval.
    pub(crate) fn brief(&self) -> String {
        self.in_words(|amount| format::with_unit(&format::estimate(Some(amount))[0], self.unit))
    }

    fn in_words(&self, number: impl FnOnce(Marked) -> String) -> String {
        match (self.amount, self.source) {
            (Ok(amount), Provenance::Approximate) => {
                format!("about {}", format::with_unit(&format::rough(amount.mean, f64::round), self.unit))
            }
            (Ok(amount), _) => number(amount),
            (Err(absence), _) => absence.to_string(),
        }
    }
}

impl Display for Value {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        out.write_str(&self.in_words(|amount| format::quote(Some(amount), self.unit)))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_kind_of_number_reads_as_what_it_is() {
        let found = |mean, low, high, doubtful| {
            let value = Value::estimate(Some(Marked::new(Estimate { mean, low, high }, doubtful)), "s");
            (value.source, value.to_string())
        };
        assert_eq!(found(2.0, Some(1.5), Some(2.5), false), (Provenance::Simulated, "2.00 s (1.50 to 2.50)".into()));
        assert_eq!(found(2.0, Some(2.0), Some(2.0), false), (Provenance::Exact, "2 s".into()));
        assert_eq!(found(193.0, Some(130.9), None, true), (Provenance::Bound, "at least 130 s".into()));
        assert_eq!(found(0.0, None, Some(0.012_31), true), (Provenance::Bound, "at most 0.0124 s".into()));
        assert_eq!(found(193.0, Some(130.0), Some(257.0), true).1, "unknown");
        assert_eq!(Value::theory(41.2345, "s", false).to_string(), "about 41.2 s");
    }
}
