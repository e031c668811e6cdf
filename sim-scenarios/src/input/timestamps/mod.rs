//! The one way to read a column of times, whatever its table holds.

mod counted;
mod dates;
mod spelling;
#[cfg(test)]
mod tests;
mod zones;

use std::borrow::Cow;

pub(crate) use counted::unix_unit;
use jiff::civil::Time;
use jiff::fmt::strtime;
use jiff::tz::TimeZone;
use jiff::{SignedDuration, Timestamp};
use spelling::{DateFields, DateOrder};
pub(crate) use spelling::{clock_seconds, is_date};
use zones::StatedZone;
pub(crate) use zones::parse_zone;

use super::table::{Cell, Column, is_among, is_gap, key};
use super::units::parse_time;
use crate::output::format::number;
use crate::{Error, Result};

/// A heading without a last word that is a unit of time or UTC, as in `submit_ms`, and that word.
pub(crate) fn without_suffix(title: &str) -> Option<(&str, &str)> {
    let is_unit = |word: &str| word.chars().all(char::is_alphabetic) && parse_time(&format!("1{word}")).is_ok();
    let is_other_word = |word: &str| is_among(word, &["", "m", "d", "w", "y", "hour", "day", "week", "month", "year"]);
    let capital = title.rfind(char::is_uppercase).filter(|&at| title[..at].ends_with(char::is_lowercase));
    title
        .rsplit_once(['_', ' ', '.', '-'])
        .or(capital.map(|at| title.split_at(at)).filter(|parts| parts.1.len() > 1))
        .filter(|(_, last)| is_among(last, &["utc", "gmt"]) || (is_unit(last) && !is_other_word(last)))
}

/// Whether a column of times may take its days from `column`.
pub(crate) fn may_hold_days(column: Column<'_>) -> bool {
    let name: String = key(column.title).collect();
    name.ends_with("date") || name.ends_with("day") || is_date(column.sample())
}

/// What a user has said about a column of times.
#[derive(Clone, Debug, Default)]
pub(crate) struct TimeOptions {
    /// The unit of numbers, or a format as for strftime.
    pub(crate) format: Option<String>,
    /// The zone of dates that name none.
    pub(crate) zone: Option<TimeZone>,
    /// Whether it matters which day a date is, and not only how far it is from the others.
    pub(crate) needs_true_dates: bool,
    pub(crate) given_as: GivenAs,
}

/// Where the user of a reader can say it, so that a message names the right place.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) enum GivenAs {
    Field,
    Flag,
    #[default]
    Heading,
}

impl GivenAs {
    fn advice(self, setting: &str, value: &str) -> String {
        match self {
            Self::Field => format!("add `{setting}: {value:?}`"),
            Self::Flag => format!("add --{} {value}", setting.replace('_', "-")),
            Self::Heading => format!("end the heading with `({value})`"),
        }
    }
}

impl TimeOptions {
    /// These, with what a heading says in brackets where they say nothing.
    fn under(&self, note: Option<&str>) -> Self {
        let is_idle =
            |word: &&str| ["unix", "epoch", "local", "time"].iter().any(|idle| idle.eq_ignore_ascii_case(word));
        let note = note.unwrap_or_default().split(' ').filter(|word| !is_idle(word)).collect::<Vec<_>>().join(" ");
        let zone = parse_zone(&note).ok();
        let format = (zone.is_none() && !note.is_empty()).then_some(note);
        Self { format: self.format.clone().or(format), zone: self.zone.clone().or(zone), ..*self }
    }

    fn repeated_hour(&self, cell: Cell<'_>, zone: &str) -> Error {
        let advice = self.given_as.advice("zone", zone);
        cell.error(format_args!("the hour repeats here, as it does when daylight saving ends in {zone}"))
            .help(format_args!("say which zone the times are in: {advice}, or another, or UTC"))
    }
}

/// The times of some rows: for each number below `count`, a column and a row of it.
#[derive(Clone, Copy)]
pub(crate) struct Stamps<'a> {
    pub(crate) count: usize,
    pub(crate) place: &'a dyn Fn(usize) -> (&'a TimeColumn<'a>, usize),
}

impl<'a> Stamps<'a> {
    fn cell(self, index: usize) -> Cell<'a> {
        let (column, row) = (self.place)(index);
        column.time.of(row)
    }

    fn cells(self) -> impl Iterator<Item = Cell<'a>> + Clone {
        (0..self.count).map(move |index| self.cell(index))
    }

    /// Empty unless the date has a column of its own.
    fn day(self, index: usize) -> &'a str {
        let (column, row) = (self.place)(index);
        column.day.map_or("", |day| spelling::day_of(day.of(row).text).trim_end_matches(['T', ' ']))
    }

    /// With its day.
    fn text(self, index: usize) -> Cow<'a, str> {
        match self.day(index) {
            "" => self.cell(index).text.into(),
            day => format!("{day} {}", self.cell(index).text).into(),
        }
    }
}

/// Where a table has its times.
#[derive(Clone, Copy)]
pub(crate) struct TimeColumn<'a> {
    pub(crate) time: Column<'a>,
    /// The dates, if `time` has none.
    pub(crate) day: Option<Column<'a>>,
}

impl<'a> TimeColumn<'a> {
    /// The times in `time`, with the dates of a column such as `date` or `start_date` if they need them.
    pub(crate) fn new(mut time: Column<'a>) -> Self {
        time.unit = time.unit.or(without_suffix(time.title).map(|(_, unit)| unit));
        let stem = key(time.title).collect::<String>().replace("time", "");
        // A clock needs its day, whatever that column is called or holds.
        let is_clock = time.sample().contains(':');
        let others = || time.table.columns().filter(|column| column.index != time.index && column.is_kept());
        let names = [format!("{stem}date"), format!("{stem}day"), "date".to_owned(), "day".to_owned()];
        let named =
            |name: &String| others().find(|day| is_among(day.title, &[name]) && (is_clock || is_date(day.sample())));
        let is_day = |day: &Column<'a>| is_clock && is_date(day.sample()) && !day.sample().contains(':');
        let day = || names.iter().find_map(named).or_else(|| others().find(is_day));
        Self { time, day: if is_date(time.sample()) { None } else { day() } }
    }

    pub(crate) fn has(self, column: Column<'_>) -> bool {
        column.index == self.time.index || self.day.is_some_and(|day| day.index == column.index)
    }

    pub(crate) fn title(self) -> Vec<String> {
        self.day.into_iter().chain([self.time]).map(|column| column.title.to_owned()).collect()
    }

    /// Reads the `count` rows that `row` gives.
    pub(crate) fn read(self, count: usize, row: impl Fn(usize) -> usize, options: &TimeOptions) -> Result<Timestamps> {
        Timestamps::read(Stamps { count, place: &|index| (&self, row(index)) }, options)
    }
}

/// A column of times, read.
#[derive(Debug)]
pub(crate) struct Timestamps {
    /// Each row's time. Dates and Unix times count from the earliest, and others stand as written.
    pub(crate) seconds: Vec<f64>,
    /// How they were read, in words.
    pub(crate) spelling: String,
    /// The seconds that 1 stands for, if they are numbers.
    pub(crate) unit: f64,
    /// A warning about the file.
    pub(crate) doubt: Option<String>,
    /// The earliest date, and the zone of the column's clock.
    start: Option<(Timestamp, TimeZone)>,
    /// Whether they are dates whose zone nobody has stated.
    is_bare: bool,
}

impl Timestamps {
    /// Reads `stamps`, which are not empty, as one column: they get one spelling and one origin.
    pub(crate) fn read(stamps: Stamps<'_>, given: &TimeOptions) -> Result<Self> {
        if let Some(cell) = stamps.cells().find(|cell| is_gap(cell.text)) {
            return Err(cell.error("the time is missing").help("fill it in, or remove the row"));
        }
        let first = stamps.cell(0);
        let mut columns = (0..stamps.count).map(|index| &(stamps.place)(index).0.time);
        if let Some(other) = columns.find(|other| other.index != first.column.index && other.unit != first.column.unit)
        {
            return Err(other.error("the start and the end differ in unit").help("give both the same"));
        }
        let options = given.under(first.column.unit);
        let pattern = options.format.as_deref().filter(|format| format.contains('%'));
        let has_order = options.format.as_deref().and_then(DateOrder::of).is_some();
        let is_joined = is_date(stamps.day(0)) && first.text.contains(':');
        let timestamps = match pattern.filter(|_| !is_joined).and_then(|format| clocks(format, stamps)) {
            Some(seconds) => counted::times_of_day(stamps, seconds, options.given_as)?,
            None if has_order || (pattern.is_some() && !is_joined) => return dates::read(stamps, &options),
            None if is_joined || are_dates(stamps, options.format.is_some()) => {
                return dates::read(stamps, &TimeOptions { format: None, ..options });
            }
            None => counted::read(stamps, &options, given.format.is_some())?,
        };
        // Times beside a column of days may count from one start, but then they go on from one day to the next.
        let way = |index: usize| timestamps.seconds[index].total_cmp(&timestamps.seconds[index - 1]);
        let mut nights =
            (1..stamps.count).filter(|&index| !timestamps.is_dated() && stamps.day(index) != stamps.day(index - 1));
        let Some(night) = nights.find(|&index| way(index).is_eq() || way(index) != way(1)) else {
            return Ok(timestamps);
        };
        let advice = options.given_as.advice("time_format", "%Y-%m-%d %H%M");
        let help = format_args!("write the days as dates and the times as h:mm:ss, or {advice} or the like");
        Err(stamps.cell(night).error("the times start again on each day, so they need to be read with it").help(help))
    }

    /// Seconds from some start, as they stand.
    pub(crate) fn elapsed(seconds: Vec<f64>, spelling: String) -> Self {
        Self { seconds, spelling, unit: 1.0, doubt: None, start: None, is_bare: false }
    }

    fn dated(timestamps: &[Timestamp], zone: TimeZone, spelling: String) -> Self {
        let first = timestamps.iter().copied().min().unwrap_or_default();
        let seconds = timestamps.iter().map(|moment| moment.duration_since(first).as_secs_f64()).collect();
        Self { start: Some((first, zone)), ..Self::elapsed(seconds, spelling) }
    }

    pub(crate) fn is_dated(&self) -> bool {
        self.start.is_some()
    }

    fn at(&self, seconds: f64) -> Option<(Timestamp, &TimeZone)> {
        let (start, zone) = self.start.as_ref()?;
        Some((start.checked_add(SignedDuration::try_from_secs_f64(seconds).ok()?).ok()?, zone))
    }

    /// The date of a time of this column, if it has dates.
    pub(crate) fn date(&self, seconds: f64) -> Option<jiff::ZonedDateTime> {
        self.at(seconds).map(|(moment, zone)| moment.to_zoned_datetime(zone.clone()))
    }

    /// A time of this column, for people.
    pub(crate) fn show(&self, seconds: f64) -> String {
        match self.at(seconds) {
            Some((moment, zone)) => zone.to_datetime(moment).strftime("%Y-%m-%d %H:%M:%S").to_string(),
            None => format!("{} s", number(seconds)),
        }
    }

    /// Where a date with the year first, a Unix time or a time such as `2h` falls among [`Self::seconds`].
    pub(crate) fn find(&self, text: &str) -> Result<f64> {
        let spelt = DateFields::new(text).filter(|_| text.get(..4).is_some_and(|year| year.parse::<u16>().is_ok()));
        let date = spelt.and_then(|(spelt, mark)| Some((spelt.local(DateOrder::Year)?, mark)));
        let time = clock_seconds(text).or_else(|| parse_time(text).ok());
        let unreadable = || {
            Error::input(format_args!("{text:?} is neither a date with the year first nor a time"))
                .help("write it as in \"2024-03-31\", \"2024-03-31 17:45\" or \"2h\"")
        };
        let moment = match (&self.start, date) {
            (Some((_, zone)), Some((date, mark))) => {
                let zone = match mark {
                    StatedZone::None => Some(zone.clone()),
                    StatedZone::Offset(offset) => Some(offset.to_time_zone()),
                    StatedZone::Name(name) => zones::in_date(&name),
                };
                Some(zone.and_then(|zone| zone.to_timestamp(date).ok()).ok_or_else(unreadable)?)
            }
            (Some(_), None) if text.contains(':') => return Err(unreadable()),
            (Some(_), None) => time.and_then(|number| counted::unix_time(text, number, unix_unit(number)?.1)),
            (None, Some(_)) if time.is_none() => {
                return Err(Error::input(format_args!("{text:?} is a date, but the table has {}", self.spelling))
                    .help("write a time, such as \"2h\""));
            }
            (None, _) => None,
        };
        let since_start = moment.zip(self.start.as_ref()).map(|(moment, start)| moment.duration_since(start.0));
        since_start.map(|since| since.as_secs_f64()).or(time).ok_or_else(unreadable)
    }

    /// For a time that one series has twice, its second pass if the clocks went back then.
    pub(crate) fn second_pass(&self, seconds: f64, cell: Cell<'_>, options: &TimeOptions) -> Result<Option<f64>> {
        let Some((moment, zone)) = self.at(seconds) else { return Ok(None) };
        let local = zone.to_datetime(moment);
        if let Some(zone) = self.is_bare.then(|| zones::repeating([local; 2])).flatten() {
            return Err(options.repeated_hour(cell, zone));
        }
        let last = zones::showing(zone, local).map(|[_, last]| last).filter(|&last| last > moment);
        Ok(last.map(|last| seconds + last.duration_since(moment).as_secs_f64()))
    }

    /// A zone whose clocks skip this time, if the column's zone is not known.
    pub(crate) fn skipped_in(&self, seconds: f64) -> Option<&'static str> {
        let (moment, zone) = self.at(seconds).filter(|_| self.is_bare)?;
        zones::skipping(zone.to_datetime(moment))
    }
}

/// Digits alone are dates only if most of them can be, and nobody has given them a unit.
fn are_dates(stamps: Stamps<'_>, has_unit: bool) -> bool {
    let first = stamps.cell(0).text;
    let is_like_first = |cell: &Cell<'_>| cell.text.len() == first.len() && is_date(cell.text);
    match first.parse::<f64>() {
        Ok(_) => !has_unit && 2 * stamps.cells().take(100).filter(is_like_first).count() > stamps.count.min(100),
        Err(_) => is_date(first),
    }
}

/// The seconds since midnight, if `format` fits every cell and has no day.
fn clocks(format: &str, stamps: Stamps<'_>) -> Option<Vec<f64>> {
    let seconds = |cell: Cell<'_>| {
        let mut parts = strtime::parse(format, cell.text).ok()?;
        (parts.day().is_none() && parts.year().is_none() && parts.timestamp().is_none()).then_some(())?;
        parts.set_hour(parts.hour().or(Some(0))).ok()?;
        Some(parts.to_time().ok()?.duration_since(Time::midnight()).as_secs_f64())
    };
    stamps.cells().map(seconds).collect()
}
