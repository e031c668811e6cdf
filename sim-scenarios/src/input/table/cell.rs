//! One value of a table, read as a quantity.

use std::fmt::Display;

use super::numbers::DecimalMark;
use super::{Column, is_number};
use crate::input::series::Unit;
use crate::input::timestamps::clock_seconds;
use crate::input::units::{parse_bytes, parse_rate, parse_time};
use crate::{Error, Result};

/// One value, which knows its place for errors.
#[derive(Clone, Copy)]
pub(crate) struct Cell<'a> {
    pub(crate) column: Column<'a>,
    pub(crate) row: usize,
    pub(crate) text: &'a str,
}

impl<'a> Cell<'a> {
    /// A part of its text, to be read as if it were all.
    pub(crate) fn part(self, text: &'a str) -> Self {
        Self { text, ..self }
    }

    /// Gives `error` this cell's place and column.
    pub(crate) fn locate(self, error: Error) -> Error {
        self.column.table.point(error.within(self.column.title), Some(self.row), Some(self.column.index))
    }

    pub(crate) fn error(self, cause: impl Display) -> Error {
        self.locate(Error::input(cause))
    }

    /// The value if it is a number, or an error if it could be either of two.
    pub(crate) fn as_number(self) -> Result<Option<f64>> {
        // Only a point before the last three digits may group thousands.
        let may_group = self.text.bytes().nth_back(3) == Some(b'.');
        let plain = self.text.parse().ok().filter(|number: &f64| number.is_finite());
        if plain.is_some() && (!may_group || self.column.table.mark() == Some(DecimalMark::Point)) {
            return Ok(plain);
        }
        match (DecimalMark::Point.read(self.text), DecimalMark::Comma.read(self.text)) {
            (Some(point), Some(comma)) if point != comma => match self.column.table.mark() {
                Some(mark) => Ok(Some(if mark == DecimalMark::Point { point } else { comma })),
                None => Err(self
                    .error(format_args!("{:?} is ambiguous: it can mean {point} or {comma}", self.text))
                    .help("save numbers without thousands separators, or write this one with one more decimal")),
            },
            (point, comma) => Ok(point.or(comma)),
        }
    }

    /// A number of at least 0 in `unit`, or else whatever `parse` makes of the text.
    fn quantity(self, unit: Option<&str>, parse: impl Fn(&str) -> Result<f64>) -> Result<f64> {
        let parse = |text: &str| parse(text).map_err(|error| self.locate(error));
        let value = match self.as_number()? {
            _ if self.text.is_empty() => {
                return Err(self.error("the value is missing").help("fill it in, or remove the row"));
            }
            Some(number) => number * unit.map_or(Ok(1.0), |unit| parse(&format!("1{unit}")))?,
            None => parse(self.text)?,
        };
        match value >= 0.0 {
            true => Ok(value),
            false => Err(self.error(format_args!("{} is negative", self.text)).help("use a value of at least 0")),
        }
    }

    /// A number of at least 0.
    pub(crate) fn number(self) -> Result<f64> {
        self.quantity(None, |text| {
            Err(Error::input(format_args!("{text:?} is not a number")).help("write digits only, as in 12 or 0.5"))
        })
    }

    /// A whole number up to `limit`.
    pub(crate) fn count(self, limit: u32) -> Result<u32> {
        let number = self.number()?;
        match number.fract() == 0.0 && number <= limit.into() {
            true => Ok(number as u32),
            false => Err(self
                .error(format_args!("{} is not a whole number up to the limit of {limit}", self.text))
                .help("check the column")),
        }
    }

    /// Seconds, from a number in `unit`, a time with its own unit, or `h:mm:ss`.
    pub(crate) fn time(self, unit: Option<&str>) -> Result<f64> {
        let seconds = self.quantity(unit, |text| match clock_seconds(text) {
            Some(seconds) => Ok(seconds),
            None if text.matches(':').count() == 1 => {
                Err(Error::input(format_args!("{text:?} is ambiguous: it can be h:mm or m:ss"))
                    .help("write it as h:mm:ss"))
            }
            None => parse_time(text),
        })?;
        match seconds <= sim_core::MAX_TIME {
            true => Ok(seconds),
            false => Err(self
                .error(format_args!("{} is over the limit of {:e} s", self.text, sim_core::MAX_TIME))
                .help("check the unit")),
        }
    }

    /// A share from 0 to 1, or a percentage if the cell or `unit` says so.
    pub(crate) fn share(self, unit: Option<&str>) -> Result<f64> {
        let share = match (self.text.strip_suffix('%'), unit) {
            (Some(text), _) => self.part(text.trim_end()).number()? / 100.0,
            (None, Some("%")) => self.number()? / 100.0,
            (None, _) => self.number()?,
        };
        if share <= 1.0 {
            Ok(share)
        } else {
            Err(self.error(format_args!("{} is above 1", self.text)).help("write it as in 0.995 or 99.5%"))
        }
    }

    /// Events a second, from a number in a `unit` such as `jobs/min`, or a rate with its own unit.
    pub(crate) fn rate(self, unit: Option<&str>) -> Result<f64> {
        let unknown = |unit| self.error(format_args!("{unit:?} is not a known unit")).help("write it as in jobs/min");
        let size = unit.map_or(Ok(1.0), |unit| {
            Unit::parse(unit, "").and_then(|known| known.size().ok()).ok_or_else(|| unknown(unit))
        })?;
        Ok(self.quantity(None, parse_rate)? * if is_number(self.text) { size } else { 1.0 })
    }

    /// Bytes, from a number in `unit` or a size with its own unit.
    pub(crate) fn bytes(self, unit: Option<&str>) -> Result<f64> {
        self.quantity(unit.filter(|unit| !unit.to_lowercase().starts_with("byte")), parse_bytes)
    }
}
