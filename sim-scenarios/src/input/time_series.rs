//! Timestamped tables, as monitoring tools export them.

use super::table::{Cell, Row, Table, heading, moments};
use super::text::TextFile;
use crate::error::nearest;
use crate::{Error, Result};

const TIMES: &[&str] = &["time", "timestamp", "datetime", "date", "t", "ts", "seconds", "epoch", "unix_time", "time_s"];
/// What tools write where they have no value.
const GAPS: &[&str] = &["", "-", "null", "nan", "na", "n/a", "#n/a", "none", "undefined"];
/// As Unix seconds this is past the year 5000, and as milliseconds it is 1973.
const UNIX_MILLISECONDS: f64 = 1e11;
/// The most headings that an error offers.
const MOST_CANDIDATES: usize = 10;

/// A table's rows in order of time, counted in seconds from the first.
pub(crate) struct TimeSeries<'a> {
    header: Row<'a>,
    /// All but the time.
    columns: Vec<Column<'a>>,
    rows: Vec<(f64, Row<'a>)>,
}

#[derive(Clone, Copy)]
pub(crate) struct Column<'a> {
    index: usize,
    pub(crate) title: &'a str,
    pub(crate) unit: Option<&'a str>,
}

fn is_among(title: &str, names: &[&str]) -> bool {
    names.iter().any(|name| heading(name).0 == heading(title).0)
}

impl<'a> TimeSeries<'a> {
    /// The table under the first header that has a time and something else.
    pub(crate) fn find(file: &TextFile) -> Result<Table<'_>> {
        let is_header = |cells: &[&str]| {
            cells.iter().any(|cell| is_among(cell, TIMES))
                && cells.iter().any(|cell| cell.contains(char::is_alphabetic) && !is_among(cell, TIMES))
        };
        Table::find(file, |cells| is_header(cells).into())?.ok_or_else(|| {
            let error = Error::input("no header has a `time` or `timestamp` column beside a column of values");
            file.point(error.help("start the table with a row such as `time,clients`"), 0..file.text.len())
        })
    }

    pub(crate) fn new(table: &'a Table<'a>) -> Result<Self> {
        let header = table.first();
        let titles = (0..header.width()).map(|index| (index, header.cell(index, "").text));
        let columns = titles.filter(|(_, title)| !title.is_empty()).map(|(index, title)| Column {
            index,
            title,
            unit: heading(title).1,
        });
        let mut series = Self { header, columns: columns.collect(), rows: Vec::new() };
        let time = series.required(TIMES)?;
        series.columns.retain(|column| column.index != time.index);
        let rows = table.body()?;
        let cells: Vec<_> = rows.iter().map(|row| row.cell(time.index, time.title)).collect();
        let times = moments(&cells, time.unit.filter(|unit| !unit.eq_ignore_ascii_case("UTC")))?;
        let first = times.iter().copied().fold(f64::INFINITY, f64::min);
        let per_second = if first >= UNIX_MILLISECONDS { 1000.0 } else { 1.0 };
        series.rows = times.into_iter().map(|time| (time - first) / per_second).zip(rows).collect();
        series.rows.sort_by(|a, b| a.0.total_cmp(&b.0));
        Ok(series)
    }

    /// The column with one of these names, if there is one.
    pub(crate) fn column(&self, names: &[&str]) -> Result<Option<Column<'a>>> {
        let matching = |matches: &dyn Fn(&str) -> bool| -> Vec<_> {
            self.columns.iter().copied().filter(|column| matches(column.title)).collect()
        };
        // Labels in brackets, which loose matching drops, may be all that tells two series apart.
        match (&matching(&|title| is_among(title, names))[..], &matching(&|title| names == [title])[..]) {
            ([], _) => Ok(None),
            ([only], _) | (_, [only]) => Ok(Some(*only)),
            ([one, other, ..], _) => Err(self
                .header
                .error(format_args!("columns `{}` and `{}` could both be the `{}`", one.title, other.title, names[0]))
                .help("keep one, or join the two")),
        }
    }

    pub(crate) fn required(&self, names: &[&str]) -> Result<Column<'a>> {
        self.column(names)?.ok_or_else(|| {
            let titles: Vec<_> = self.columns.iter().map(|column| column.title).collect();
            let error = self.header.error(format_args!("the header has no column `{}`", names[0]));
            error.help(match nearest(names[0], &titles) {
                Some(title) => format!("is `{title}` meant?"),
                None => "add it, or rename the column that holds it".to_owned(),
            })
        })
    }

    /// The one column besides the time, or the one with numbers among columns of remarks.
    pub(crate) fn only_column(&self) -> Result<Column<'a>> {
        let is_numeric = |cell: Cell<'_>| cell.text.starts_with(|c: char| c.is_ascii_digit() || ".,-+".contains(c));
        let has_numbers = |column: &Column<'a>| self.cells(*column).filter_map(|row| row.1).any(is_numeric);
        let numeric: Vec<_> = self.columns.iter().copied().filter(has_numbers).collect();
        match (&self.columns[..], &numeric[..]) {
            (&[only], _) | (_, &[only]) => Ok(only),
            (all, numeric) => {
                let candidates = if numeric.is_empty() { all } else { numeric };
                let named =
                    candidates.iter().take(MOST_CANDIDATES).map(|column| format!("`column: {:?}`", column.title));
                let rest = (candidates.len() > MOST_CANDIDATES).then(|| "another heading".to_owned());
                let help = format!("name one, with {}", named.chain(rest).collect::<Vec<_>>().join(" or "));
                Err(self.header.error("several columns could hold the values").help(help))
            }
        }
    }

    /// The seconds that the rows cover, if the last lasts as long as the one before. None for a single moment.
    pub(crate) fn length(&self) -> Option<f64> {
        let last = self.rows.last()?.0;
        let before = self.rows.iter().rfind(|row| row.0 < last)?.0;
        Some((2.0 * last - before).min(sim_core::MAX_TIME))
    }

    /// Each row's time, and its cell in `column` unless that is a gap.
    pub(crate) fn cells(&self, column: Column<'a>) -> impl Iterator<Item = (f64, Option<Cell<'a>>)> {
        self.rows.iter().map(move |&(time, row)| {
            let cell = row.cell(column.index, column.title);
            (time, GAPS.iter().all(|gap| !gap.eq_ignore_ascii_case(cell.text)).then_some(cell))
        })
    }
}
