//! A scheduler's table of jobs: each of a job's processors becomes a map task that works for the job's run time.

use std::collections::HashSet;

use sim_mapreduce::model::{ListedJob, ListedStage, TaskList, limits};

use super::classes::by_size;
use super::headings::{self, CLASS, END, PRIORITY, RUN_TIME, START, TASKS};
use super::schedulers::{self, Scheduler};
use super::{Trace, TraceOptions};
use crate::Result;
use crate::input::series::is_scaled;
use crate::input::table::{Cell, Column, Table, Unread, is_among, is_number, key};
use crate::input::timestamps::{Stamps, TimeColumn, Timestamps, may_hold_days};
use crate::output::format::counted;

struct Columns<'a> {
    scheduler: Option<&'static Scheduler>,
    submit: Column<'a>,
    /// Without it, there are a start and an end.
    run_time: Option<Column<'a>>,
    start: Option<Column<'a>>,
    end: Option<Column<'a>>,
    tasks: Option<Column<'a>>,
    class: Option<Column<'a>>,
    priority: Option<Column<'a>>,
    state: Option<Column<'a>>,
    /// What tells Slurm's steps from its jobs.
    steps: Option<Column<'a>>,
    /// The kinds of resource that Slurm's JSON counts.
    types: Option<Column<'a>>,
    /// When YARN started an application's master.
    launch: Option<Column<'a>>,
    /// How long Slurm had a job suspended, which its elapsed time leaves out.
    suspended: Option<Column<'a>>,
    /// What a job is known by in exports that overlap.
    id: Option<Column<'a>>,
}

impl<'a> Columns<'a> {
    fn new(table: &'a Table, options: &'a TraceOptions) -> Result<Self> {
        let (scheduler, named) = (Scheduler::of(table), &options.named);
        let own = |names: fn(&Scheduler) -> &[&str]| table.first_of(names(scheduler?));
        let find = |given: &'a Option<String>, theirs, usual, setting: &str| match (given, own(theirs)) {
            (None, Some(column)) => Ok(Some(column)),
            (None, None) => headings::column(table, None, usual)
                .map_err(|error| error.help(format_args!("name one with `{setting}`"))),
            _ => headings::column(table, given.as_ref(), usual),
        };
        let advised = |error: crate::Error| match scheduler {
            Some(scheduler) => {
                error.help(format_args!("{}, or name columns with `time`, `run_time` and `tasks`", scheduler.export))
            }
            None => error,
        };
        let submit = match (&options.selection.time, own(|own| own.submit)) {
            (None, Some(column)) => column,
            (None, None) => headings::submit(table, None).map_err(advised)?,
            (given, _) => headings::submit(table, given.as_ref())?,
        };
        let mut run_time = match named.end.is_some() && named.run_time.is_none() {
            true => None,
            false => find(&named.run_time, |own| own.run_time, RUN_TIME, "run_time")?,
        };
        if let (Some(column), Some(scheduler)) = (&mut run_time, scheduler) {
            column.unit = column.unit.or(is_among(column.title, scheduler.run_time).then_some(scheduler.unit));
        }
        let (start, end) = match run_time.is_none() || scheduler.is_some() {
            true => {
                (find(&named.start, |own| own.start, START, "start")?, find(&named.end, |own| own.end, END, "end")?)
            }
            false => (None, None),
        };
        if run_time.or(start.and(end)).is_none() {
            return Err(advised(headings::lacks(
                table,
                "`run_time` or `map_work`",
                "`run_time`, or give `start` and `end`",
            )));
        }
        let of_slurm = |names| table.first_of(names).filter(|_| scheduler.is_some_and(Scheduler::is_slurm));
        let columns = Self {
            scheduler,
            submit,
            run_time,
            start,
            end,
            tasks: if named.each.is_some() { None } else { find(&named.tasks, |own| own.tasks, TASKS, "tasks")? },
            class: find(&named.class, |own| own.class, CLASS, "class")?,
            priority: headings::column(table, None, PRIORITY)?,
            state: own(|_| &["State", "state.current"]),
            steps: of_slurm(&["JobIDRaw", "JobID", "Partition", "User"]),
            types: of_slurm(&["tres.allocated.type"]),
            launch: own(|_| &["launchTime"]).filter(|_| named.run_time.is_none() && named.end.is_none()),
            suspended: of_slurm(&["Suspended"]).filter(|_| run_time.is_none()),
            id: own(|_| &["JobIDRaw", "JobID", "id"]),
        };
        if let Some(column) = columns.tasks.filter(|column| is_scaled(column.title)) {
            return Err(column.error("this is not a plain count").help("write whole numbers, with no multiple"));
        }
        if scheduler.is_some_and(Scheduler::is_slurm) && columns.steps.is_none() && named.run_time.is_none() {
            let help = "add JobID to `sacct`'s format; if the table has no steps, name its run time with `run_time`";
            return Err(table.error("without `JobID`, the steps of a job would pass for more jobs").help(help));
        }
        let may_count =
            |column: &Column<'_>| is_number(column.sample()) && !key(column.title).collect::<String>().ends_with("id");
        let is_open = || scheduler.is_some() || headings::unused(table, &columns.all(), options).iter().any(may_count);
        match columns.tasks.is_none() && named.each.is_none() && is_open() {
            true => Err(advised(headings::lacks(table, "`processors` or `tasks`", "`tasks`, or add `tasks: 1`"))),
            false => Ok(columns),
        }
    }

    fn all(&self) -> Vec<Column<'a>> {
        let Self { submit, run_time, start, end, tasks, class, priority, state, steps, types, launch, .. } = *self;
        [
            Some(submit),
            run_time,
            start,
            end,
            tasks,
            class,
            priority,
            state,
            steps,
            types,
            launch,
            self.suspended,
            self.id,
        ]
        .into_iter()
        .flatten()
        .collect()
    }

    /// Logs write -1 for what they do not know, and 0 for a Unix time that has not come.
    fn known(&self, column: Column<'a>, row: usize) -> Option<Cell<'a>> {
        let is_time = [self.start, self.end, self.launch].iter().flatten().any(|time| time.index == column.index);
        let is_never = |cell: &Cell<'_>| is_time && cell.text == "0" && self.submit.of(row).text.len() >= 10;
        column.value(row).filter(|cell| cell.text != "-1" && cell.text != "-1.0" && !is_never(cell))
    }

    /// The run time on each of `rows`. `unit` is that of the submit times.
    fn run_times(&self, rows: &[usize], options: &TraceOptions, unit: f64) -> Result<Vec<f64>> {
        if let Some(column) = self.run_time {
            if column.unit.is_none() && unit != 1.0 && is_number(column.sample()) {
                return Err(lacks_unit(column, "run_time"));
            }
            let is_slurm = self.scheduler.is_some_and(Scheduler::is_slurm);
            let read = |cell: Cell<'_>| if is_slurm { schedulers::elapsed(cell) } else { cell.time(column.unit) };
            return rows.iter().map(|&row| read(column.of(row))).collect();
        }
        let edges: Vec<_> = [self.start, self.end].into_iter().flatten().map(TimeColumn::new).collect();
        let stamps = Stamps { count: 2 * rows.len(), place: &|index| (&edges[index % 2], rows[index / 2]) };
        let length = |(pair, &row): (&[f64], &usize)| match pair[1] - pair[0] {
            ..0.0 => {
                Err(edges[1].time.of(row).error("this job ends before it starts").help("mend the row, or give `zone`"))
            }
            length => {
                let suspended = self.suspended.and_then(|column| column.value(row)).map(schedulers::elapsed);
                Ok((length - suspended.transpose()?.unwrap_or(0.0)).max(0.0))
            }
        };
        let (timestamps, start) = (Timestamps::read(stamps, &options.selection.times)?, edges[0].time);
        if !timestamps.is_dated() && start.unit.is_none() && timestamps.unit != unit && is_number(start.sample()) {
            return Err(lacks_unit(start, "start"));
        }
        timestamps.seconds.chunks(2).zip(rows).map(length).collect()
    }

    /// The tasks of the job on `row`, which ran for `seconds`. None if it never ran, or has not ended.
    fn tasks(&self, row: usize, seconds: f64, each: u32) -> Result<Option<TaskList>> {
        let number =
            |column: Option<Column<'a>>| column.and_then(|column| self.known(column, row)?.as_number().ok()?);
        // YARN's elapsed time includes the wait for the master.
        let wait = number(self.launch).zip(number(self.start)).map_or(0.0, |(launch, start)| (launch - start) / 1e3);
        let seconds = (seconds - wait.max(0.0)).max(0.0);
        let (count, work) = match self.tasks.map(|column| column.of(row)) {
            None => (each, seconds),
            Some(cell) if is_among(cell.column.title, schedulers::YARN.tasks) => {
                let total = cell.time(None)?;
                let count =
                    if seconds > 0.0 { (total / seconds).round().clamp(1.0, limits::TASKS.into()) } else { 1.0 };
                (if total > 0.0 { count as u32 } else { 0 }, total / count)
            }
            Some(cell) if self.scheduler.is_some() => (schedulers::processors(cell, self.types)?, seconds),
            Some(cell) => (cell.count(limits::TASKS)?, seconds),
        };
        let has_run = count > 0 && self.state.is_none_or(|state| schedulers::has_run(state.of(row).text, seconds));
        Ok(has_run.then_some(TaskList::Equal { count, work }))
    }
}

fn lacks_unit(column: Column<'_>, setting: &str) -> crate::Error {
    let help = format_args!("give its unit, as with `{setting}: \"{} (s)\"` or `(ms)`", column.title);
    column.error("this has no unit, and the submit times are not in seconds").help(help)
}

pub(super) fn read(unread: Unread<'_>, options: &TraceOptions, notes: &mut Vec<String>) -> Result<Trace> {
    let top = Columns::new(&unread.top, options)?;
    if top.scheduler.is_none() {
        headings::note_unused(&headings::unused(&unread.top, &top.all(), options), notes);
    }
    let (used, has_dates): (Vec<_>, _) =
        (top.all().iter().map(|column| column.index).collect(), top.scheduler.is_some());
    let table = unread.load(&options.selection.only, |column| {
        used.contains(&column.index) || (!has_dates && may_hold_days(column))
    })?;
    let columns = Columns::new(&table, options)?;
    let (mut rows, mut steps) = (Vec::new(), 0);
    for row in table.rows() {
        let needed = [columns.run_time, columns.start, columns.end, columns.tasks];
        if columns.steps.map_or(Ok(false), |telling| schedulers::is_step(telling.of(row)))? {
            steps += 1;
        } else if needed.into_iter().flatten().all(|column| columns.known(column, row).is_some()) {
            rows.push(row);
        }
    }
    let none =
        || table.error("no row is a job that ran and has ended").help("check the columns, and the range of the export");
    let time = TimeColumn::new(columns.submit);
    let submits = |rows: &[usize]| {
        if rows.is_empty() { Err(none()) } else { time.read(rows.len(), |index| rows[index], &options.selection.times) }
    };
    let mut jobs = Vec::new();
    for (&row, seconds) in rows.iter().zip(columns.run_times(&rows, options, submits(&rows)?.unit)?) {
        jobs.extend(columns.tasks(row, seconds, options.named.each.unwrap_or(1))?.map(|tasks| (row, tasks)));
    }
    let left_out = counted((table.rows().len() - steps - jobs.len()) as u64, "job");
    notes.extend((steps + jobs.len() < table.rows().len()).then(|| {
        format!(
            "{}: left out {left_out} that never ran or had not ended, or whose run time or processors are unknown",
            table.name
        )
    }));
    if let Some(id) = columns.id {
        // A job that Slurm requeued keeps its number, and is submitted anew.
        let (mut seen, rows) = (HashSet::with_capacity(jobs.len()), jobs.len());
        jobs.retain(|job| seen.insert((id.of(job.0).text, columns.submit.of(job.0).text)));
        let copies = counted((rows - jobs.len()) as u64, "row");
        notes.extend(
            (jobs.len() < rows).then(|| format!("{}: left out {copies} of jobs that it lists twice", table.name)),
        );
    }
    let (timestamps, priority) =
        (submits(&jobs.iter().map(|job| job.0).collect::<Vec<_>>())?, headings::priorities(columns.priority));
    let trace = Trace::new(time, timestamps, &options.selection, |builder, index, at| {
        let (row, mut job) = (jobs[index].0, ListedJob::new(at, vec![ListedStage::map(jobs[index].1.clone())]));
        job.priority = priority(row)?;
        let class = columns.class.map_or(by_size(&job), |class| class.of(row).text);
        builder.push(job, class);
        Ok(())
    })?;
    let without = if steps > 0 { format!("; {} left out", counted(steps as u64, "step")) } else { String::new() };
    let values =
        format!("{}, with a map task for each processor{without}", columns.scheduler.map_or("jobs", |own| own.jobs));
    let times = if columns.run_time.is_some() { [columns.run_time, None] } else { [columns.start, columns.end] };
    Ok(trace.made_of(
        times.into_iter().chain([columns.launch, columns.tasks, columns.class, columns.priority]).flatten(),
        &values,
    ))
}
