//! The headings of a table of jobs, and the columns that every such table may have.

use super::{TraceOptions, schedulers, work_table};
use crate::Result;
use crate::input::selection::listed;
use crate::input::table::{Cell, Column, Header, Table, is_among, split_unit};
use crate::input::text::TextFile;
use crate::input::timestamps::{may_hold_days, without_suffix};
use crate::input::units::parse_bytes;

// Each column's name, then others that it is known by.
pub(super) const SUBMIT: &[&str] = &[
    "submit",
    "submit_time",
    "submitted",
    "submitted_at",
    "submission_time",
    "at",
    "arrival",
    "arrival_time",
    "time",
    "timestamp",
    "datetime",
];
pub(super) const CLASS: &[&str] = &["class", "job_class"];
pub(super) const PRIORITY: &[&str] = &["priority", "job_priority"];
pub(super) const RUN_TIME: &[&str] = &["run_time", "duration", "elapsed", "elapsed_time", "execution_time"];
pub(super) const START: &[&str] = &["start", "start_time", "started_at"];
pub(super) const END: &[&str] = &["end", "end_time", "ended_at", "finish", "finish_time", "finished_at"];
pub(super) const TASKS: &[&str] = &[
    "tasks",
    "num_tasks",
    "ntasks",
    "processors",
    "num_processors",
    "procs",
    "nprocs",
    "cpus",
    "num_cpus",
    "ncpus",
    "cores",
    "num_cores",
    "slots",
];
/// Headings of the submit time only in a table that has none of the above.
const DAYS: &[&str] = &["date", "submit_date", "day"];
/// Hadoop's names, as the numbers that YARN gives them.
const PRIORITIES: [(&str, u32); 6] =
    [("VERY_HIGH", 5), ("HIGH", 4), ("NORMAL", NORMAL), ("LOW", 2), ("VERY_LOW", 1), ("DEFAULT", 0)];
const NORMAL: u32 = 3;

/// The headings that a user gives, besides that of the submit time.
#[derive(Default)]
pub(crate) struct Named {
    pub(crate) run_time: Option<String>,
    pub(crate) start: Option<String>,
    pub(crate) end: Option<String>,
    pub(crate) tasks: Option<String>,
    /// In place of `tasks`, the number that every job has.
    pub(crate) each: Option<u32>,
    pub(crate) class: Option<String>,
}

impl Named {
    pub(super) fn all(&self) -> impl Iterator<Item = &String> {
        [&self.run_time, &self.start, &self.end, &self.tasks, &self.class].into_iter().flatten()
    }
}

/// The unit of a heading, if that is one of `names`. It may be the last word, as in `run_time_ms` or `input_mb`.
pub(super) fn unit_if_among<'a>(title: &'a str, names: &[&str]) -> Option<Option<&'a str>> {
    let (name, unit) = split_unit(title);
    let is_size = |unit: &&str| unit.ends_with(['b', 'B']) && parse_bytes(&format!("1{unit}")).is_ok();
    let sized = unit.map(|unit| (name, unit)).or(title.rsplit_once(['_', ' '])).filter(|parts| is_size(&parts.1));
    match (without_suffix(name.trim()), sized) {
        _ if is_among(title, names) => Some(unit),
        (Some((name, last)), _) if is_among(name, names) && !names[0].ends_with("bytes") => Some(unit.or(Some(last))),
        (_, Some((name, size))) if is_among(&format!("{name} bytes"), names) => Some(Some(size)),
        _ => None,
    }
}

/// The column that the user has `given`, or else the only one among `names`. A unit after a given name is the column's.
pub(super) fn column<'a>(table: &'a Table, given: Option<&'a String>, names: &[&str]) -> Result<Option<Column<'a>>> {
    let Some(name) = given else {
        let only = table.only(names[0], |column| unit_if_among(column.title, names).is_some())?;
        return Ok(only.map(|column| Column { unit: unit_if_among(column.title, names).flatten(), ..column }));
    };
    let column = table.column(name)?;
    let whole = Some(column.title).filter(|title| is_among(title, &["ms", "milliseconds", "minutes", "hours", "days"]));
    let unit = split_unit(name).1.or(column.unit).or(without_suffix(column.title).map(|parts| parts.1)).or(whole);
    Ok(Some(Column { unit, ..column }))
}

pub(super) fn submit<'a>(table: &'a Table, given: Option<&'a String>) -> Result<Column<'a>> {
    let named = column(table, given, SUBMIT)
        .map_err(|error| if given.is_none() { error.help("name one with `time`") } else { error })?;
    named.or_else(|| table.first_of(DAYS)).ok_or_else(|| lacks(table, "`submit`", "`time`"))
}

/// The refusal of a table without a column that `setting` can name.
pub(super) fn lacks(table: &Table, name: &str, setting: &str) -> crate::Error {
    let titles = listed(table.columns().map(|column| column.title).filter(|title| !title.is_empty()));
    table
        .error(format_args!("the header has no {name} column"))
        .help(format_args!("name it with {setting}; the columns are {titles}"))
}

/// The row with the most known headings, if it has two.
pub(super) fn find(head: &TextFile, options: &TraceOptions) -> Option<Header> {
    let given: Vec<_> = options.named.all().chain(&options.selection.time).map(String::as_str).collect();
    let usual =
        [SUBMIT, CLASS, PRIORITY, RUN_TIME, START, END, TASKS, DAYS, schedulers::SLURM.marks, schedulers::YARN.marks];
    let known = [&usual[..], &work_table::NAMES].concat();
    let is_known =
        |cell: &str| is_among(cell, &given) || known.iter().any(|names| unit_if_among(cell, names).is_some());
    let may_be_known = |cell: &&&str| !cell.starts_with(|c: char| c.is_ascii_digit()) || is_among(cell, &given);
    // A title such as `Run time of the tasks` has known words too, but no row of its width below it.
    Header::find(head, |cells, below| match cells.iter().filter(may_be_known).filter(|cell| is_known(cell)).count() {
        0 | 1 => 0,
        count => count + if below.len() == cells.len() { 1000 } else { 0 },
    })
}

/// The score of a row of words above a row with numbers, whose columns the user can then be asked to name.
pub(super) fn of_any_header(cells: &[&str], below: &[&str]) -> usize {
    let is_numeric = |cell: &&str| cell.starts_with(|c: char| c.is_ascii_digit());
    usize::from(
        cells.len() > 1 && below.len() == cells.len() && !cells.iter().any(is_numeric) && below.iter().any(is_numeric),
    )
}

/// The columns of `table` that are not `used`, and neither hold days nor choose rows.
pub(super) fn unused<'a>(table: &'a Table, used: &[Column<'_>], options: &TraceOptions) -> Vec<Column<'a>> {
    let chooses = |column: Column<'_>| options.selection.only.iter().any(|only| is_among(column.title, &[&only.0]));
    let has_clock = used.iter().any(|column| column.sample().contains(':'));
    let is_used = |&column: &Column<'_>| {
        used.iter().any(|other| other.index == column.index)
            || chooses(column)
            || (has_clock && may_hold_days(column) && !column.sample().contains(':'))
    };
    table.columns().filter(|column| !column.title.is_empty() && !is_used(column)).collect()
}

pub(super) fn note_unused(unused: &[Column<'_>], notes: &mut Vec<String>) {
    let titles: Vec<_> = unused.iter().map(|column| column.title).collect();
    notes.extend((!titles.is_empty()).then(|| format!("the trace's columns {titles:?} are not used")));
}

fn named_priority(text: &str) -> Option<u32> {
    PRIORITIES.iter().find(|(name, _)| is_among(text, &[name])).map(|priority| priority.1)
}

/// What gives the priority of a row. Among Hadoop's names, an empty cell is `NORMAL`.
pub(super) fn priorities(column: Option<Column<'_>>) -> impl Fn(usize) -> Result<u32> {
    let default = column.and_then(|column| named_priority(column.sample())).map_or(0, |_| NORMAL);
    let read = |cell: Cell<'_>| match cell.text.starts_with(char::is_alphabetic) {
        false => cell.count(u32::MAX),
        true => named_priority(cell.text).ok_or_else(|| {
            let names = PRIORITIES.map(|priority| priority.0).join(", ");
            cell.error(format_args!("{:?} is not a priority", cell.text))
                .help(format_args!("write a whole number, or one of {names}"))
        }),
    };
    move |row| column.and_then(|column| column.value(row)).filter(|cell| cell.text != "-1").map_or(Ok(default), read)
}
