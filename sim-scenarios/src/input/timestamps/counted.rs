//! Columns of times that are no dates: Unix times, times from a start, and times of day.

use std::ops::Range;

use jiff::Timestamp;
use jiff::fmt::strtime;
use jiff::tz::TimeZone;

use super::{GivenAs, Stamps, TimeOptions, Timestamps, clocks, zones};
use crate::Result;
use crate::input::reading::gaps;
use crate::input::table::Cell;

/// The years 1980 to 2100.
const UNIX_SECONDS: Range<f64> = 3.15e8..4.1e9;
/// Each unit's name, and its length in nanoseconds.
const UNIX_UNITS: [(&str, f64); 4] =
    [("seconds", 1e9), ("milliseconds", 1e6), ("microseconds", 1e3), ("nanoseconds", 1.0)];
/// Formats of digits alone that are not read unasked, and their widths.
const LOOKALIKES: [(&str, usize); 7] =
    [("%y%m%d", 6), ("%d%m%y", 6), ("%H%M", 4), ("%H%M%S", 6), ("%d%m%Y", 8), ("%m%d%Y", 8), ("%y%m%d%H%M", 10)];
const DAY: f64 = 86_400.0;

/// The unit in which `number` is a Unix time of our age, and its length in nanoseconds.
pub(crate) fn unix_unit(number: f64) -> Option<(&'static str, f64)> {
    UNIX_UNITS.into_iter().find(|unit| UNIX_SECONDS.contains(&(number * unit.1 / 1e9)))
}

/// A float has too few digits for nanoseconds, so whole numbers are read again.
pub(super) fn unix_time(text: &str, number: f64, nanoseconds: f64) -> Option<Timestamp> {
    let rounded = || (number * nanoseconds / 1e3).round() as i128 * 1000;
    let count = text.parse::<i128>().map_or_else(|_| rounded(), |whole| whole * nanoseconds as i128);
    Timestamp::from_nanosecond(count).ok()
}

/// `is_told` says that the unit is the user's own word, and not a heading's.
pub(super) fn read(stamps: Stamps<'_>, options: &TimeOptions, is_told: bool) -> Result<Timestamps> {
    let (unit, first) = (options.format.as_deref(), stamps.cell(0));
    let advice = |format: &str| options.given_as.advice("time_format", format);
    let ambiguous =
        |other: &str| first.error(format_args!("{} is ambiguous: it can be seconds, or {other}", first.text));
    let size = first.part("1").time(unit)?;
    let numbers: Option<Vec<_>> = stamps.cells().map(Cell::as_number).collect::<Result<_>>()?;
    if let Some(numbers) = &numbers {
        if let Some(format) = lookalike(stamps, numbers).filter(|_| unit.is_none()) {
            let help = format_args!("{} or the like; for seconds, {}", advice(format), advice("s"));
            return Err(ambiguous(&format!("be written as {format}")).help(help));
        } else if unit.is_none() && may_be_serial_dates(numbers) {
            let help = "format the column as dates, or end its heading with `(s)` or `(days)`";
            return Err(ambiguous("a spreadsheet's count of days").help(help));
        } else if let Some(timestamps) = unix(stamps, numbers, unit.map(|_| size), is_told, options)? {
            return Ok(timestamps);
        }
    }
    let time = |cell: Cell<'_>| match cell.as_number()?.map(|number| number * size) {
        Some(seconds) if (0.0..=sim_core::MAX_TIME).contains(&seconds) => Ok(seconds),
        _ => cell.time(unit).map_err(|error| match cell.text.matches(':').count() {
            1 => error.help(format_args!("for hours and minutes, {}", advice("%H:%M"))),
            _ if cell.text.contains([':', '/']) || cell.text.rfind('-') > Some(0) => error.help(format_args!(
                "write dates as in 2024-03-31 17:45:00, or {} or the like",
                advice("%d.%m.%Y-%H.%M")
            )),
            _ => error,
        }),
    };
    let seconds = stamps.cells().map(time).collect::<Result<Vec<_>>>()?;
    let spelling = match unit {
        None if stamps.cells().all(|cell| cell.text.contains(':') && !cell.text.contains(['d', '-'])) => {
            return times_of_day(stamps, seconds, options.given_as);
        }
        None if numbers.is_none() => "times from a start".to_owned(),
        Some(unit) if size != 1.0 => format!("times from a start, in {unit}"),
        _ => "seconds from a start".to_owned(),
    };
    Ok(Timestamps { unit: size, ..Timestamps::elapsed(seconds, spelling) })
}

/// The format of a clock or a date without separators, if the numbers show signs of having one.
fn lookalike(stamps: Stamps<'_>, numbers: &[f64]) -> Option<&'static str> {
    let is_even = |times: &[f64]| gaps(times.iter().copied()).all(|gap| gap == times[1] - times[0]);
    let is_date = |format: &str, cell: Cell<'_>| {
        strtime::parse(format, cell.text)
            .and_then(|parts| parts.to_date())
            .is_ok_and(|date| (1990..2069).contains(&date.year()))
    };
    let fits = |&(format, width): &(&str, usize)| {
        let has_signs = || match width {
            _ if format.starts_with("%H") => clocks(format, stamps).is_some_and(|seconds| {
                !is_even(numbers) && (is_even(&seconds) || stamps.cells().any(|cell| cell.text.starts_with('0')))
            }),
            6 if !stamps.cell(0).column.title.to_lowercase().contains("date") => false,
            // As Unix seconds, only those after 2036 raise a doubt.
            10 if numbers[0] <= 2.1e9 => false,
            _ => stamps.count > 1 && stamps.cells().all(|cell| is_date(format, cell)),
        };
        stamps.cells().all(|cell| cell.text.len() == width) && has_signs()
    };
    LOOKALIKES.into_iter().find(fits).map(|lookalike| lookalike.0)
}

/// The column as Unix times, if it looks like them. `stated` is the length of the unit that it is said to have.
fn unix(
    stamps: Stamps<'_>,
    numbers: &[f64],
    stated: Option<f64>,
    is_told: bool,
    options: &TimeOptions,
) -> Result<Option<Timestamps>> {
    let usual = *numbers.to_vec().select_nth_unstable_by(numbers.len() / 2, f64::total_cmp).1;
    let stray = numbers.iter().position(|&number| unix_unit(number) != unix_unit(usual));
    let advice = |format: &str| options.given_as.advice("time_format", format);
    let refuse = |index: usize, cause: &str, help: &str| {
        let help = format_args!("{help}; if they count from a start, give their unit: {} or the like", advice("ms"));
        Err(stamps.cell(index).error(format_args!("{} {cause}", stamps.cell(index).text)).help(help))
    };
    let is_rounded = |cell: Cell<'_>| cell.text.split_once('E').is_some_and(|(figures, _)| figures.len() <= 7);
    let Some((name, nanoseconds)) = unix_unit(usual) else {
        let (cause, help) = ("is neither a date nor a Unix time, and is too large for seconds", advice("%d%m%Y%H%M"));
        return if stated.is_none() && usual >= UNIX_SECONDS.end {
            refuse(0, cause, &format!("if they are dates, {help} or the like"))
        } else {
            Ok(None)
        };
    };
    match (stated.filter(|&size| size != nanoseconds / 1e9), stray) {
        (Some(size), None) if !is_told || size == 1.0 => refuse(
            0,
            &format!("looks like a Unix time in {name}, but is said to be in another unit"),
            &format!("if so, {}", advice(name)),
        ),
        (Some(_), _) => Ok(None),
        // Seconds from a start pass for Unix times after ten years.
        (None, Some(_)) if usual < 1e9 && numbers.iter().any(|&number| number < UNIX_SECONDS.start) => Ok(None),
        (None, Some(stray)) => {
            refuse(stray, &format!("is not a Unix time in {name}, as others in this column are"), "mend the row")
        }
        _ if stamps.cells().all(is_rounded) => {
            refuse(0, "is a Unix time that a spreadsheet has rounded", "use the export as it was downloaded")
        }
        _ => {
            let timestamps =
                stamps.cells().zip(numbers).map(|(cell, &number)| unix_time(cell.text, number, nanoseconds));
            let zone = options.zone.clone().unwrap_or(TimeZone::UTC);
            let spelling = format!("Unix {name}, shown in {}", zones::name(&zone));
            let dated = |timestamps: Vec<_>| Timestamps {
                unit: nanoseconds / 1e9,
                ..Timestamps::dated(&timestamps, zone, spelling)
            };
            Ok(timestamps.collect::<Option<_>>().map(dated))
        }
    }
}

/// Whether the numbers could be dates from 2000 to 2100 that lost their format: a year of days, or ten with times.
fn may_be_serial_dates(numbers: &[f64]) -> bool {
    let reach = if numbers.iter().any(|number| number.fract() > 0.0) { 3660.0 } else { 366.0 };
    let is_near_first = |number: &f64| (36_526.0..73_051.0).contains(number) && (number - numbers[0]).abs() <= reach;
    numbers.len() > 1 && numbers.iter().all(is_near_first)
}

/// Clocks without dates. They pass midnight if that puts the rows in order.
pub(super) fn times_of_day(stamps: Stamps<'_>, seconds: Vec<f64>, given_as: GivenAs) -> Result<Timestamps> {
    let is_in_order = |times: &[f64]| times.is_sorted() || times.iter().rev().is_sorted();
    let leap = gaps(seconds.iter().copied()).position(|gap| gap <= -3600.0 || gap > DAY / 2.0);
    let Some(leap) = leap.filter(|_| !seconds.is_sorted() && seconds.iter().all(|&time| time < DAY)) else {
        return Ok(Timestamps::elapsed(seconds, "clock times".to_owned()));
    };
    let mut days = vec![0.0];
    gaps(seconds.iter().copied()).for_each(|gap| days.push(days[days.len() - 1] - (gap / DAY).round_ties_even()));
    let first = days.iter().copied().fold(0.0, f64::min);
    let passing: Vec<_> = seconds.iter().zip(days).map(|(time, day)| time + DAY * (day - first)).collect();
    if !is_in_order(&passing) {
        let (cell, advice) = (stamps.cell(leap + 1), given_as.advice("time_format", "s"));
        let cause = format_args!(
            "{:?} is ambiguous: the clock may have passed midnight, or the rows are out of order",
            cell.text
        );
        return Err(cell
            .error(cause)
            .help(format_args!("add a `date` column; or, if these times count from one start, {advice}")));
    }
    let spelling = if passing == seconds { "clock times" } else { "clock times that pass midnight" };
    Ok(Timestamps::elapsed(passing, spelling.to_owned()))
}
