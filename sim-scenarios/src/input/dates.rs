//! Columns of dates.

use jiff::Timestamp;
use jiff::civil::{DateTime, Time};
use jiff::fmt::strtime;
use jiff::tz::TimeZone;

const DAYS: &[&str] = &[
    "%Y-%m-%d",
    "%Y/%m/%d",
    "%m/%d/%y",
    "%d/%m/%y",
    "%d.%m.%y",
    "%m/%d/%Y",
    "%d/%m/%Y",
    "%d.%m.%Y",
    "%d-%m-%Y",
    "%m-%d-%Y",
    "%d-%b-%y",
    "%d-%b-%Y",
    "%d %b %Y",
    "%d %B %Y",
    "%b %d, %Y",
    "%B %d, %Y",
];
const CLOCKS: &[&str] = &["%H:%M:%S%.f", "%H:%M", "%I:%M:%S %p", "%I:%M %p"];

/// Why a column is not a column of dates, with the index of a cell that shows it.
#[derive(Debug, PartialEq)]
pub(super) enum Unreadable {
    NotADate(usize),
    Ambiguous(usize),
}

/// Reads `text` as ISO 8601, or with its day spelt as `day`. Without an offset it counts as UTC.
fn read(text: &str, day: &str) -> Option<Timestamp> {
    let spelt = || {
        let formats = CLOCKS.iter().map(|clock| format!("{day} {clock}")).chain([day.to_owned()]);
        // A year below 100 is a two-digit year or a day in the wrong place.
        formats.filter_map(|format| DateTime::strptime(format, text).ok()).find(|date| date.year() >= 100)
    };
    let local = || text.parse::<DateTime>().ok().or_else(spelt);
    text.parse().ok().or_else(|| TimeZone::UTC.to_timestamp(local()?).ok())
}

/// Whether `text` is a date in any known spelling.
pub(super) fn is_date(text: &str) -> bool {
    DAYS.iter().any(|day| read(text, day).is_some())
}

/// Each date as seconds after the earliest. One spelling must fit them all, and if several do, such
/// as day first and month first, they must agree.
pub(super) fn seconds_from_first(cells: &[&str]) -> Result<Vec<f64>, Unreadable> {
    let mut agreed: Option<Vec<f64>> = None;
    let mut furthest = 0;
    let is_iso = cells.iter().all(|cell| cell.parse::<DateTime>().is_ok() || cell.parse::<Timestamp>().is_ok());
    for day in &DAYS[..if is_iso { 1 } else { DAYS.len() }] {
        let times: Vec<_> = cells.iter().map_while(|cell| read(cell, day)).collect();
        furthest = furthest.max(times.len());
        let Some(&first) = times.iter().min().filter(|_| times.len() == cells.len()) else { continue };
        let seconds: Vec<_> = times.iter().map(|time| time.duration_since(first).as_secs_f64()).collect();
        let earlier = agreed.get_or_insert_with(|| seconds.clone());
        if let Some(cell) = earlier.iter().zip(&seconds).position(|(a, b)| a != b) {
            return Err(Unreadable::Ambiguous(cell));
        }
    }
    agreed.ok_or(Unreadable::NotADate(furthest))
}

/// Seconds from `h:mm:ss`, where hours may pass 24, or from a time of day such as `9:30 PM`.
pub(super) fn clock_seconds(text: &str) -> Option<f64> {
    let of = |format: &str, text: &str| {
        let time = strtime::parse(format, text).ok()?.to_time().ok()?;
        Some(time.duration_since(Time::midnight()).as_secs_f64())
    };
    let (hours, rest) = text.split_once(':')?;
    let elapsed = || Some(3600.0 * f64::from(hours.parse::<u32>().ok()?) + of(CLOCKS[0], &format!("0:{rest}"))?);
    elapsed().or_else(|| CLOCKS[2..].iter().find_map(|clock| of(clock, text)))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_spelling_of_the_same_dates_gives_the_same_seconds() {
        for cells in [
            ["2024-03-12 23:30:00", "2024-03-13T00:00:00"],
            ["2024-03-12T23:30:00Z", "2024-03-13T02:00:00+02:00"],
            ["3/12/2024 11:30 PM", "3/13/2024"],
            ["12/03/24 23:30", "13/03/24 0:00"],
            ["12.03.2024 23:30:00", "13.03.2024 00:00:00"],
            ["12-Mar-2024 23:30", "13-Mar-2024 00:00"],
            ["01/02/2024 10:00", "01/02/2024 10:30"],
        ] {
            assert_eq!(seconds_from_first(&cells), Ok(vec![0.0, 1800.0]), "{cells:?}");
        }
    }

    #[test]
    fn day_or_month_first_is_not_guessed() {
        assert_eq!(seconds_from_first(&["01/02/2024", "02/02/2024"]), Err(Unreadable::Ambiguous(1)));
        assert_eq!(seconds_from_first(&["2024-01-02", "soon"]), Err(Unreadable::NotADate(1)));
    }

    #[test]
    fn clocks_need_seconds_or_a_half_of_the_day() {
        let read = ["0:01:30.5", "25:00:00", "1:30 PM", "1:30"].map(clock_seconds);
        assert_eq!(read, [Some(90.5), Some(90_000.0), Some(48_600.0), None]);
    }
}
