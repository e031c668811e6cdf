//! Timestamped tables, as monitoring tools export them.

mod choice;
mod meaning;
mod measure;
mod naming;
mod points;
mod reader;
mod recorded;
mod stretches;
#[cfg(test)]
mod tests;

use std::path::Path;

pub(crate) use measure::{Unit, UnitReader};
pub(crate) use naming::is_scaled;
pub(crate) use recorded::{LevelOptions, Missing, Stamp, Values};

use super::selection::{Selection, listed};
use super::source::TextStream;
use super::table::{Column, Header, Table, Unread, is_among};
use super::timestamps::{TimeColumn, Timestamps, is_date, without_suffix};
use super::units::parse_rate;
use crate::{Error, Result};

const TIMES: &[&str] =
    &["time", "timestamp", "datetime", "ts", "epoch", "unix_time", "time_s", "t", "seconds", "date", "timestamps"];

/// A table whose times are read.
pub(crate) struct TimeSeries<'a> {
    table: &'a Table,
    time: TimeColumn<'a>,
    /// The period of a row, if the heading of the times gives it.
    bucket: Option<f64>,
    /// Likewise, once the times have been moved to the starts of their periods.
    period: Option<f64>,
    /// All others that have a heading.
    pub(crate) columns: Vec<Column<'a>>,
    pub(crate) timestamps: Timestamps,
}

/// Kibana writes `@timestamp per 5 minutes`.
fn bucket(title: &str) -> Option<(&str, f64)> {
    let (name, period) = title.split_once(" per ")?;
    Some((name, (1e3 / parse_rate(&format!("1/{period}")).ok()?).round() / 1e3)).filter(|bucket| bucket.1 > 0.0)
}

fn is_time(title: &str) -> bool {
    let title = bucket(title).filter(|_| title.contains("timestamp")).map_or(title, |(name, _)| name);
    is_among(title, TIMES) || without_suffix(title).is_some_and(|(name, _)| is_among(name, TIMES))
}

/// A column with the usual heading of a time, or else the only one with dates.
fn time_column(table: &Table) -> Result<TimeColumn<'_>> {
    let named: Vec<_> = table.columns().filter(|column| is_time(column.title)).collect();
    let all =
        if named.is_empty() { table.columns().filter(|column| is_date(column.sample())).collect() } else { named };
    // A `date` and a `time` are one candidate.
    let whole =
        all.iter().map(|&column| TimeColumn::new(column)).find(|time| all.iter().all(|&column| time.has(column)));
    whole.ok_or_else(|| match all.first() {
        Some(first) => table
            .error(format_args!(
                "several columns could hold the times: {}",
                listed(all.iter().map(|column| format!("`{}`", column.title)))
            ))
            .help(format_args!("keep one, or in a scenario name one, as with `time: {:?}`", first.title)),
        None => table.error("no column has a usual heading of a time, or dates").help("name it with `time`"),
    })
}

impl<'a> TimeSeries<'a> {
    /// The table under the first header that has a time, by its heading or by the date below it.
    pub(crate) fn open(path: &Path, time: Option<&str>) -> Result<Unread<'static>> {
        let source = TextStream::open(path)?;
        let is_named = |title: &str| time.map_or_else(|| is_time(title), |name| is_among(title, &[name]));
        let score = |cells: &[&str], below: &[&str]| {
            let has_words = |cell: &&str| cell.contains(char::is_alphabetic);
            // pandas leaves the heading of its index empty.
            let can_head =
                !cells.iter().any(|cell| is_date(cell)) && (cells[0].is_empty() || cells.iter().any(has_words));
            let (fits, is_wide) = (below.len() == cells.len(), usize::from(cells.len() > 1));
            let is_time_below =
                |index: usize| is_date(below[index]) || below[index].starts_with(|c: char| c.is_ascii_digit());
            match cells.iter().position(|cell| is_named(cell)) {
                Some(index) if fits && is_time_below(index) => 4 + is_wide,
                _ if fits && can_head && below.iter().any(|cell| is_date(cell)) => 2 + is_wide,
                named => usize::from(named.is_some()) * is_wide,
            }
        };
        if source.is_json {
            return Unread::json(source);
        }
        let header = Header::find(&source.head, score).ok_or_else(|| {
            let name = time.map_or("`time` or `timestamp`".to_owned(), |name| format!("`{name}`"));
            let error = Error::input(format_args!("no header has a {name} column, or stands above dates"));
            let help =
                "start the table with a row such as `time,clients`, or in a scenario name the column with `time`";
            source.head.point(error.help(help), 0..source.head.text.len())
        })?;
        Unread::new(source, header)
    }

    pub(crate) fn new(table: &'a Table, selection: &Selection) -> Result<Self> {
        let time = selection
            .time
            .as_ref()
            .map_or_else(|| time_column(table), |name| table.column(name).map(TimeColumn::new))?;
        let is_headed = |column: &Column<'a>| !column.title.is_empty() && !column.title.starts_with("Unnamed: ");
        let columns =
            table.columns().filter(|column| is_headed(column) && column.is_kept() && !time.has(*column)).collect();
        let timestamps = time.read(table.rows().len(), |row| row, &selection.times)?;
        Ok(Self {
            table,
            time,
            bucket: bucket(time.time.title).map(|bucket| bucket.1),
            period: None,
            columns,
            timestamps,
        })
    }

    /// In order of time. Of two rows with one time, the earlier comes first.
    pub(crate) fn rows(&self) -> Vec<u32> {
        let (seconds, mut rows) = (&self.timestamps.seconds, (0..self.table.rows().len() as u32).collect::<Vec<_>>());
        if seconds[0] > seconds[seconds.len() - 1] {
            rows.reverse();
        }
        rows.sort_by(|&a, &b| seconds[a as usize].total_cmp(&seconds[b as usize]));
        rows
    }

    /// The column with one of these names, if there is one.
    pub(crate) fn column(&self, names: &[&str]) -> Result<Option<Column<'a>>> {
        let only = |test: &dyn Fn(&str) -> bool| {
            self.table.only(names.first().unwrap_or(&""), |column| test(column.title) && !self.time.has(*column))
        };
        // Labels in brackets, which loose matching drops, may be all that tells two series apart.
        only(&|title| is_among(title, names)).or_else(|twins| only(&|title| names == [title])?.map(Some).ok_or(twins))
    }
}
