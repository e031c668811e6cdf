//! A table whose header is known, and of which a reader then keeps the rows and columns that it needs.

use csv::StringRecord;

use super::header::{Header, Rows, Split, are_units, tidy};
use super::{Cells, Column, MAX_ROWS, Table, is_among, is_gap, split_unit};
use crate::input::selection::{MOST_LISTED, listed};
use crate::input::source::{TextStream, broken};
use crate::input::text::not_text;
use crate::{Error, Result};

/// The rows that InfluxDB puts above each of a file's tables.
const ANNOTATIONS: [&str; 3] = ["#group", "#datatype", "#default"];
/// The fields of Slurm's `sacct` that hold whatever a user wrote.
const SACCT_TEXTS: [&str; 4] = ["JobName", "Comment", "SubmitLine", "WorkDir"];

/// Reads a row and gives its line, if there is another.
type Next<'a> = Box<dyn FnMut(&mut StringRecord) -> Result<Option<u32>> + 'a>;

pub(crate) struct Unread<'a> {
    /// The header and the first row.
    pub(crate) top: Table,
    /// The header as joined exports repeat it.
    header: Vec<String>,
    record: StringRecord,
    next: Next<'a>,
}

/// One heading and value of a `where`.
struct Condition<'a> {
    index: usize,
    value: &'a str,
    /// Other values of the column, until a row has this one.
    others: Option<Vec<String>>,
}

impl Condition<'_> {
    fn is_met(&self, record: &StringRecord) -> bool {
        record.get(self.index).map_or("", tidy).eq_ignore_ascii_case(self.value)
    }

    fn note(&mut self, record: &StringRecord) {
        let (text, is_met) = (record.get(self.index).map_or("", tidy), self.is_met(record));
        match &mut self.others {
            _ if is_met => self.others = None,
            Some(others) if others.len() <= MOST_LISTED && others.iter().all(|other| other != text) => {
                others.push(text.to_owned())
            }
            _ => {}
        }
    }
}

impl<'a> Unread<'a> {
    pub(crate) fn new(source: TextStream<'a>, Header { split, cells, above, line }: Header) -> Result<Self> {
        let (name, separator) = (source.head.name.clone(), if let Split::At(byte) = split { byte.into() } else { ' ' });
        // `sacct -P` quotes nothing, so a quote there is part of a job's name.
        let is_sacct = separator == '|' && cells.iter().any(|title| SACCT_TEXTS.contains(&title.as_str()));
        let top =
            Table { name: name.clone(), above, separator, header_line: line.max(1), titles: cells, ..Table::default() };
        let mut rows = Rows::new(source, split, !is_sacct);
        let next = move |record: &mut StringRecord| loop {
            match rows.next(record) {
                Ok(true) if rows.line() <= line => {}
                Ok(is_row) => return Ok(is_row.then(|| rows.line())),
                Err(error) if error.is_io_error() => return Err(broken(&name, error)),
                Err(_) => return Err(not_text().within(&format!("{name}:{}", rows.line()))),
            }
        };
        Self::start(top, Box::new(next))
    }

    /// Reads on to the first row of data. A row of units joins the headings.
    pub(super) fn start(top: Table, next: Next<'a>) -> Result<Self> {
        let mut unread = Self { header: top.titles.clone(), top, record: StringRecord::new(), next };
        let mut line = unread.next_row()?;
        if line.is_some() && unread.top.labels.is_none() && are_units(unread.record.iter().map(tidy)) {
            for (title, unit) in unread.top.titles.iter_mut().zip(unread.record.iter().map(tidy)) {
                match (split_unit(title).1, split_unit(unit).1.unwrap_or(unit)) {
                    (own, unit) if is_gap(unit) || own == Some(unit) => {}
                    (None, unit) => *title += &format!(" ({unit})"),
                    (Some(_), unit) => {
                        let cause = format!("`{title}` has another unit under it, {unit}");
                        return Err(unread.top.error(cause).help("keep the one that is right"));
                    }
                }
            }
            line = unread.next_row()?;
        }
        let Self { top, record, .. } = &mut unread;
        top.lines.push(line.ok_or_else(|| top.error("the table has no rows under its header").help("add a row"))?);
        top.cells.resize_with(top.titles.len(), Cells::default);
        top.cells.iter_mut().enumerate().for_each(|(index, cells)| cells.push(record.get(index).map_or("", tidy)));
        Ok(unread)
    }

    /// A row with more or fewer values than the header is an error.
    fn next_row(&mut self) -> Result<Option<u32>> {
        while let Some(line) = (self.next)(&mut self.record)? {
            let (record, header, separator) = (&self.record, &self.header, self.top.separator);
            // The Standard Workload Format has comments.
            let is_remark = ANNOTATIONS.contains(&&record[0]) || (separator == ' ' && record[0].starts_with(';'));
            if is_remark || record.iter().map(tidy).eq(header) {
                continue;
            }
            let width = header.iter().rposition(|title| !title.is_empty()).map_or(0, |last| last + 1);
            // A stray quote takes in a whole row, or all from its own cell to the one below it.
            let has_rows = |cell: &str| {
                cell.lines().skip(1).any(|line| line.matches(separator).count() + 1 >= width.max(2))
                    || (width > 2 && cell.lines().count() == 2 && cell.matches(separator).count() + 1 == width)
            };
            let is_short = record.len() < width;
            let error = if record.as_slice().contains('\n')
                && (record.iter().any(has_rows) || (is_short && record.as_slice().ends_with('\n')))
            {
                Error::input("a quote in this row is not closed, and takes in the rows below")
                    .help("close it, or remove it")
            } else if is_short || record.iter().skip(header.len()).any(|cell| !tidy(cell).is_empty()) {
                Error::input(format_args!("this row has {} values, but the table has {width} columns", record.len()))
                    .help("give it one for each, quote values that hold the separator, and remove notes")
            } else {
                return Ok(Some(line));
            };
            // The row starts above by the line ends in its cells, but for the last one of the file.
            let text = record.as_slice();
            let first =
                line.saturating_sub(text.strip_suffix('\n').unwrap_or(text).matches('\n').count() as u32).max(1);
            let cells = record.iter().take(2 * header.len()).map(|cell| cell.lines().next().unwrap_or(""));
            return Err(self.top.point_among(error, first, cells, None));
        }
        Ok(None)
    }

    /// Reads the rows that have, under each heading of `only`, one of its values. It keeps the columns that `is_needed`
    /// chooses by their first row, and the first column, which names a row.
    pub(crate) fn load(mut self, only: &[(String, String)], is_needed: impl Fn(Column<'_>) -> bool) -> Result<Table> {
        let needed = self.top.columns().filter(|&column| column.index == 0 || is_needed(column));
        let kept: Vec<_> = needed.map(|column| column.index).collect();
        let mut conditions = Vec::new();
        for (title, value) in only {
            conditions.push(Condition { index: self.top.column(title)?.index, value, others: Some(Vec::new()) });
        }
        self.top.cells.fill_with(Cells::default);
        self.top.mark.take();
        let mut next = self.top.lines.pop();
        while let Some(line) = next {
            let Self { top: table, record, .. } = &mut self;
            conditions.iter_mut().for_each(|condition| condition.note(record));
            let is_met = |index| conditions.iter().any(|other| other.index == index && other.is_met(record));
            if conditions.iter().all(|one| is_met(one.index)) {
                kept.iter().for_each(|&index| table.cells[index].push(record.get(index).map_or("", tidy)));
                table.lines.push(line);
            }
            if table.lines.len() > MAX_ROWS {
                return Err(Error::input(format_args!("{} is over the limit of {MAX_ROWS} rows", table.name))
                    .help("split the file"));
            }
            next = self.next_row()?;
        }
        let table = self.top;
        if let Some(Condition { index, value, others: Some(others) }) =
            conditions.iter().find(|one| one.others.is_some())
        {
            let help = format_args!("`{}` has the values {}", table.titles[*index], listed(others));
            return Err(table.error(format_args!("no row has {value:?} in `{}`", table.titles[*index])).help(help));
        }
        match table.rows().last() {
            None => Err(table.error("no row has all the values that `where` asks for").help("ask for fewer")),
            Some(last) if is_total(&table, last) => {
                Err(table.row_error(last, "this row is the total of those above it").help("remove it"))
            }
            Some(_) => Ok(table),
        }
    }
}

/// Whether the `last` row is called a total and adds up some column. It could pass for one more job.
fn is_total(table: &Table, last: usize) -> bool {
    let adds_up = |column: Column<'_>| {
        let number = |row| column.of(row).as_number().ok().flatten();
        number(last).is_some_and(|total| ((0..last).filter_map(number).sum::<f64>() - total).abs() < 1e-6 * total)
    };
    last > 1
        && is_among(table.cells[0].get(last), &["total", "totals", "grand total", "sum"])
        && table.columns().any(adds_up)
}
