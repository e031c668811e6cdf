//! A table of jobs that gives either the work of their maps and reduces, or their bytes.

use sim_mapreduce::model::{ListedJob, ListedStage, TaskList, limits};

use super::classes::by_size;
use super::headings::{self, CLASS, PRIORITY, SUBMIT, TASKS};
use super::{Trace, TraceOptions};
use crate::Result;
use crate::input::table::{Cell, Column, Table, Unread, key};
use crate::input::timestamps::{TimeColumn, may_hold_days};

/// Each column's name, then others that it is known by.
pub(super) const NAMES: [&[&str]; 9] = [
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

/// The submit time, the class, the priority, and those of [`NAMES`].
type Columns<'a> = [Option<Column<'a>>; 3 + NAMES.len()];

/// Whether a heading speaks of maps, reduces or input.
pub(super) fn is_one(table: &Table) -> bool {
    table.columns().any(|column| NAMES[1..7].iter().any(|names| headings::unit_if_among(column.title, names).is_some()))
}

/// The column's cell on `row`, read by `read`; the default if the column or the value is absent.
fn optional<'a, T: Default>(
    column: Option<Column<'a>>,
    row: usize,
    read: impl Fn(Cell<'a>, Option<&str>) -> Result<T>,
) -> Result<T> {
    column.and_then(|column| column.value(row)).map_or(Ok(T::default()), |cell| read(cell, cell.column.unit))
}

fn columns<'a>(table: &'a Table, options: &'a TraceOptions) -> Result<Columns<'a>> {
    let mut columns = Columns::default();
    let all = || [SUBMIT, CLASS, PRIORITY].into_iter().chain(NAMES).enumerate();
    for (which, names) in all().skip(1) {
        let given = [(1, &options.named.class), (4, &options.named.tasks)].into_iter().find(|given| given.0 == which);
        columns[which] = headings::column(table, given.and_then(|given| given.1.as_ref()), names)?;
    }
    let submit = headings::submit(table, options.selection.time.as_ref());
    columns[0] = submit.as_ref().ok().copied();
    let unused = headings::unused(table, &columns.iter().flatten().copied().collect::<Vec<_>>(), options);
    for (_, names) in all().filter(|&(which, _)| columns[which].is_none()) {
        let is_near = |title: &str, name: &str| {
            strsim::osa_distance(&key(title).collect::<String>(), &key(name).collect::<String>()) == 1
        };
        if let Some(slip) =
            unused.iter().find(|column| names.iter().any(|name| name.len() > 3 && is_near(column.title, name)))
        {
            return Err(slip
                .error(format_args!("unknown column `{}`", slip.title))
                .help(format_args!("did you mean `{}`?", names[0])));
        }
    }
    let counts = unused.iter().find(|column| headings::unit_if_among(column.title, TASKS).is_some());
    if let Some(counts) =
        counts.filter(|_| columns[4].is_none() && columns[5].is_some() && options.named.each.is_none())
    {
        let help = format_args!(
            "add `tasks: {:?}` if each of them has that work, or `tasks: 1` if it is the whole job's",
            counts.title
        );
        return Err(counts
            .error(format_args!("the work may be that of each of the `{}`, or of all", counts.title))
            .help(help));
    }
    submit.map(|_| columns)
}

pub(super) fn read(unread: Unread<'_>, options: &TraceOptions, notes: &mut Vec<String>) -> Result<Trace> {
    let used: Vec<_> = columns(&unread.top, options)?.into_iter().flatten().collect();
    headings::note_unused(&headings::unused(&unread.top, &used, options), notes);
    let used: Vec<_> = used.iter().map(|column| column.index).collect();
    let table = unread.load(&options.selection.only, |column| used.contains(&column.index) || may_hold_days(column))?;
    let known = columns(&table, options)?;
    let [_, class, priority, setup, maps, map_work, reduces, shuffle_work, reduce_work, input, shuffle, output] = known;
    let has_tasks = [maps, map_work, reduces, shuffle_work, reduce_work].iter().any(Option::is_some);
    let (time, priority) =
        (TimeColumn::new(headings::submit(&table, options.selection.time.as_ref())?), headings::priorities(priority));
    let timestamps = time.read(table.rows().len(), |row| row, &options.selection.times)?;
    let trace = Trace::new(time, timestamps, &options.selection, |builder, row, at| {
        let mut job = match (map_work, input) {
            (Some(work), _) => {
                let count = options
                    .named
                    .each
                    .map_or_else(|| maps.map_or(Ok(1), |maps| maps.of(row).count(limits::TASKS)), Ok)?;
                if count == 0 {
                    return Err(table
                        .row_error(row, "this job has no map task")
                        .help("give it at least 1, or remove the row"));
                }
                let map = TaskList::Equal { count, work: work.of(row).time(work.unit)? };
                let [shuffle, reduce] = reduce_tasks(&table, row, reduces, shuffle_work, reduce_work)?;
                ListedJob::new(at, ListedStage::map_and_reduce(map, shuffle, reduce))
            }
            (None, Some(input)) if !has_tasks => {
                let rest = |column| optional(column, row, Cell::bytes);
                let bytes = [input.of(row).bytes(input.unit)?, rest(shuffle)?, rest(output)?];
                options.conversion.job(&table, row, at, bytes)?
            }
            _ => return Err(headings::lacks(&table, "`map_work`", "`run_time`, if each task works for that long")),
        };
        (job.links[0].setup, job.priority) = (optional(setup, row, Cell::time)?, priority(row)?);
        let name = class.map_or(if has_tasks { "" } else { by_size(&job) }, |class| class.of(row).text);
        builder.push(job, name);
        Ok(())
    })?;
    if has_tasks && [input, shuffle, output].iter().any(Option::is_some) {
        notes.push("the trace gives both work and bytes; the bytes are not used".to_owned());
    }
    let used = known[1..known.len() - if has_tasks { 3 } else { 0 }].iter().flatten().copied();
    Ok(trace
        .made_of(used, if has_tasks { "jobs, with the work of each task" } else { "jobs, whose bytes become tasks" }))
}

fn reduce_tasks(
    table: &Table,
    row: usize,
    reduces: Option<Column<'_>>,
    shuffle: Option<Column<'_>>,
    work: Option<Column<'_>>,
) -> Result<[TaskList; 2]> {
    let works = [optional(shuffle, row, Cell::time)?, optional(work, row, Cell::time)?];
    let count = optional(reduces, row, |cell, _| cell.count(limits::TASKS).map(Some))?;
    match (count, work) {
        (None, _) if works != [0.0; 2] => {
            Err(table.row_error(row, "this job has reduce work but no count of `reduces`").help("add the count"))
        }
        (Some(1..), None) => {
            Err(table.row_error(row, "this job has reduces but no `reduce_work`").help("add that column"))
        }
        (Some(1..), Some(work)) if work.value(row).is_none() => {
            Err(work.of(row).error("the value is missing").help("fill it in"))
        }
        _ => Ok(works.map(|work| TaskList::Equal { count: count.unwrap_or(0), work })),
    }
}
