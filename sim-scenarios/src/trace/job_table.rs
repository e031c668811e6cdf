//! A table with a header and a row for each job, which gives either tasks and work, or bytes.

use sim_mapreduce::model::{JobList, ListedJob, TaskList, limits};

use super::classes::by_size;
use super::{Conversion, ListBuilder};
use crate::Result;
use crate::input::table::{Cell, Row, Table, heading, moments};
use crate::input::text::TextFile;

/// Each column's name, then others that it is known by.
const NAMES: [&[&str]; 12] = [
    &["submit", "submit_time", "submitted", "at", "arrival", "arrival_time", "time", "timestamp"],
    &["class", "job_class"],
    &["priority", "job_priority"],
    &["setup", "setup_time"],
    &["maps", "map_tasks", "num_maps"],
    &["map_work", "map_time", "map_seconds", "work"],
    &["reduces", "reduce_tasks", "num_reduces"],
    &["shuffle_work", "shuffle_time", "shuffle_seconds"],
    &["reduce_work", "reduce_time", "reduce_seconds"],
    &["input_bytes", "map_input_bytes", "input"],
    &["shuffle_bytes"],
    &["output_bytes", "reduce_output_bytes", "output"],
];

#[derive(Clone, Copy)]
struct Column<'a> {
    index: usize,
    title: &'a str,
    unit: Option<&'a str>,
}

impl<'a> Column<'a> {
    fn of(self, row: Row<'a>) -> Cell<'a> {
        row.cell(self.index, self.title)
    }
}

/// The column's cell on `row`, read by `read`; the default if the column or the value is absent.
fn optional<'a, T: Default>(
    column: Option<Column<'a>>,
    row: Row<'a>,
    read: impl Fn(Cell<'a>, Option<&str>) -> Result<T>,
) -> Result<T> {
    let filled = column.filter(|column| !column.of(row).text.is_empty());
    filled.map_or(Ok(T::default()), |column| read(column.of(row), column.unit))
}

fn known(title: &str) -> Option<usize> {
    let key = heading(title).0;
    NAMES.iter().position(|names| names.iter().any(|name| heading(name).0 == key))
}

pub(super) fn find(file: &TextFile) -> Result<Option<Table<'_>>> {
    Table::find(file, |cells| cells.iter().filter(|cell| known(cell).is_some()).count().saturating_sub(1))
}

fn columns<'a>(header: Row<'a>, notes: &mut Vec<String>) -> Result<[Option<Column<'a>>; NAMES.len()]> {
    let mut columns = [None::<Column<'a>>; NAMES.len()];
    let mut unknown = Vec::new();
    for (index, cell) in (0..header.width()).map(|index| (index, header.cell(index, ""))) {
        let Some(which) = known(cell.text) else {
            unknown.extend((!cell.text.is_empty()).then_some(cell));
            continue;
        };
        if let Some(other) = columns[which].replace(Column { index, title: cell.text, unit: heading(cell.text).1 }) {
            let cause = format_args!("columns `{}` and `{}` both give `{}`", other.title, cell.text, NAMES[which][0]);
            return Err(cell.error(cause).help("rename or remove one"));
        }
    }
    let missing = NAMES.iter().zip(&columns).filter(|(_, column)| column.is_none()).map(|(names, _)| names);
    for names in missing {
        let is_slip = |title: &str| {
            names.iter().any(|name| name.len() > 3 && strsim::osa_distance(&heading(title).0, &heading(name).0) == 1)
        };
        if let Some(cell) = unknown.iter().find(|cell| is_slip(cell.text)) {
            return Err(cell
                .error(format_args!("unknown column `{}`", cell.text))
                .help(format_args!("did you mean `{}`?", names[0])));
        }
    }
    if !unknown.is_empty() {
        notes.push(format!(
            "the trace's columns {:?} are not used",
            unknown.iter().map(|cell| cell.text).collect::<Vec<_>>()
        ));
    }
    Ok(columns)
}

pub(super) fn read(table: &Table<'_>, conversion: &Conversion, notes: &mut Vec<String>) -> Result<JobList> {
    let header = table.first();
    let [submit, class, priority, setup, maps, map_work, reduces, shuffle_work, reduce_work, input, shuffle, output] =
        columns(header, notes)?;
    let lacks = |name: &str| {
        header.error(format_args!("the header has no {name} column")).help("add it, or rename the column that holds it")
    };
    let submit = submit.ok_or_else(|| lacks("`submit`"))?;
    let has_tasks = [maps, map_work, reduces, shuffle_work, reduce_work].iter().any(Option::is_some);
    let rows = table.body()?;
    let times = moments(&rows.iter().map(|&row| submit.of(row)).collect::<Vec<_>>(), submit.unit)?;
    let mut builder = ListBuilder::default();
    for (row, at) in rows.into_iter().zip(times) {
        let mut job = match (map_work, input) {
            (Some(map_work), _) => {
                let mut job = ListedJob::new(at, map_tasks(row, maps, map_work)?);
                [job.shuffle, job.reduce] = reduce_tasks(row, reduces, shuffle_work, reduce_work)?;
                job
            }
            (None, Some(input)) if !has_tasks => {
                let rest = |column| optional(column, row, Cell::bytes);
                conversion.job(row, at, [input.of(row).bytes(input.unit)?, rest(shuffle)?, rest(output)?])?
            }
            _ => return Err(lacks(if has_tasks { "`map_work`" } else { "`map_work` or `input_bytes`" })),
        };
        job.setup = optional(setup, row, Cell::time)?;
        job.priority = optional(priority, row, |cell, _| cell.count(u32::MAX))?;
        let name = class.map_or(if has_tasks { "" } else { by_size(&job) }, |class| class.of(row).text);
        builder.push(job, name);
    }
    if has_tasks && [input, shuffle, output].iter().any(Option::is_some) {
        notes.push("the trace gives both work and bytes; the bytes are not used".to_owned());
    }
    Ok(builder.list)
}

fn map_tasks(row: Row<'_>, maps: Option<Column<'_>>, work: Column<'_>) -> Result<TaskList> {
    match maps.map_or(Ok(1), |maps| maps.of(row).count(limits::TASKS))? {
        0 => Err(row.error("this job has no map task").help("give it at least 1, or remove the row")),
        count => Ok(TaskList::Equal { count, work: work.of(row).time(work.unit)? }),
    }
}

fn reduce_tasks(
    row: Row<'_>,
    reduces: Option<Column<'_>>,
    shuffle: Option<Column<'_>>,
    work: Option<Column<'_>>,
) -> Result<[TaskList; 2]> {
    let works = [optional(shuffle, row, Cell::time)?, optional(work, row, Cell::time)?];
    let count = optional(reduces, row, |cell, _| cell.count(limits::TASKS).map(Some))?;
    match (count, work) {
        (None, _) if works != [0.0; 2] => {
            Err(row.error("this job has reduce work but no count of `reduces`").help("add the count"))
        }
        (Some(1..), None) => Err(row.error("this job has reduces but no `reduce_work`").help("add that column")),
        (Some(1..), Some(work)) if work.of(row).text.is_empty() => {
            Err(work.of(row).error("the value is missing").help("fill it in"))
        }
        _ => Ok(works.map(|work| TaskList::Equal { count: count.unwrap_or(0), work })),
    }
}
