//! What Slurm and YARN call their columns, and how they write their cells.

use sim_mapreduce::model::limits;

use crate::input::table::{Cell, Column, Table, is_among};
use crate::input::text::TextFile;
use crate::input::timestamps::clock_seconds;
use crate::{Error, Result};

/// A scheduler's headings. Of those for one thing, the first that a table has is used.
pub(super) struct Scheduler {
    pub(super) jobs: &'static str,
    /// A table with two of these is its own.
    pub(super) marks: &'static [&'static str],
    pub(super) submit: &'static [&'static str],
    pub(super) run_time: &'static [&'static str],
    /// Of its run times that are numbers.
    pub(super) unit: &'static str,
    pub(super) start: &'static [&'static str],
    pub(super) end: &'static [&'static str],
    pub(super) tasks: &'static [&'static str],
    pub(super) class: &'static [&'static str],
    /// How to export a table that has all of them.
    pub(super) export: &'static str,
}

/// The fields of `sacct`, and the keys of `sacct --json`.
pub(super) const SLURM: Scheduler = Scheduler {
    jobs: "Slurm's jobs",
    marks: &[
        "JobID",
        "JobIDRaw",
        "Elapsed",
        "ElapsedRaw",
        "NCPUS",
        "AllocCPUS",
        "ReqCPUS",
        "AllocTRES",
        "NNodes",
        "Partition",
        "time.elapsed",
    ],
    submit: &["Submit", "time.submission"],
    run_time: &["ElapsedRaw", "Elapsed", "time.elapsed"],
    unit: "s",
    start: &["Start", "time.start"],
    end: &["End", "time.end"],
    tasks: &["AllocCPUS", "NCPUS", "AllocTRES", "tres.allocated.count", "ReqCPUS", "required.CPUs"],
    class: &["Partition"],
    export: "export the jobs with \
             `sacct -a -X -P -S 2025-01-01 -o JobID,Submit,Start,Elapsed,AllocCPUS,Partition,State`",
};

/// The ResourceManager's list of applications. `startedTime` is when one was submitted.
pub(super) const YARN: Scheduler = Scheduler {
    jobs: "YARN's applications",
    marks: &["startedTime", "finishedTime", "vcoreSeconds", "memorySeconds", "finalStatus"],
    submit: &["submittedTime", "startedTime"],
    run_time: &["elapsedTime"],
    unit: "ms",
    start: &["startedTime"],
    end: &["finishedTime"],
    tasks: &["vcoreSeconds"],
    class: &["queue"],
    export: "save the ResourceManager's list, with \
             `curl -H 'Accept: application/json' http://HOST:8088/ws/v1/cluster/apps`",
};

const COMMON_MARKS: [&str; 3] = ["job_id", "elapsed", "partition"];

/// The states of a job that has not ended.
const UNFINISHED: [&str; 7] = ["PENDING", "RUNNING", "SUSPENDED", "NEW", "SUBMITTED", "ACCEPTED", "CONFIGURING"];

impl Scheduler {
    pub(super) fn of(table: &Table) -> Option<&'static Self> {
        [&SLURM, &YARN].into_iter().find(|one| {
            let marks = || table.columns().map(|column| column.title).filter(|title| is_among(title, one.marks));
            // Any table may have `job_id` and `elapsed`.
            let is_own = |title: &str| title.eq_ignore_ascii_case("JobID") || !is_among(title, &COMMON_MARKS);
            marks().count() > 1 && (marks().any(is_own) || marks().all(|title| one.marks.contains(&title)))
        })
    }

    pub(super) fn is_slurm(&self) -> bool {
        self.jobs == SLURM.jobs
    }
}

pub(super) fn refuse_lists_without_times(head: &TextFile) -> Result<()> {
    let is_listing = |line: &str| line.trim_start().starts_with("Application-Id") && !line.contains("Time");
    let cause = match head.text.lines().take(100).any(is_listing) {
        true => "`yarn application` prints no table of times and cores",
        false if head.text.trim_start().starts_with('<') && head.text.contains("<apps") => "this is YARN's list in XML",
        false => return Ok(()),
    };
    Err(Error::input(cause).within(&head.name).help(YARN.export))
}

/// Whether a row of Slurm's is a step, whose work its job's row includes. `telling` is `JobID`, which a step extends
/// as in `12.batch` or `12.0`, or a column that steps leave empty.
pub(super) fn is_step(telling: Cell<'_>) -> Result<bool> {
    if !is_among(telling.column.title, &["JobID", "JobIDRaw"]) {
        return Ok(telling.text.is_empty());
    }
    // `sacct` ends a cell that is too long with `+`.
    match telling.text.trim_end_matches('+').split_once('.') {
        Some((job, _)) if !job.starts_with(|c: char| c.is_ascii_digit()) => Ok(false),
        Some((_, step)) => Ok(step.starts_with(|c: char| c.is_ascii_digit())
            || ["batch", "extern", "interactive"].iter().any(|name| name.starts_with(step))),
        None if telling.text.ends_with('+') => {
            Err(telling.error("this is cut short, so it may be a job or a step").help(SLURM.export))
        }
        None => Ok(false),
    }
}

/// Whether a job in this `state` has ended, and had run for its `seconds`.
pub(super) fn has_run(state: &str, seconds: f64) -> bool {
    let is = |name: &str| state.get(..name.len()).is_some_and(|start| start.eq_ignore_ascii_case(name));
    !UNFINISHED.into_iter().any(is)
        && (seconds > 0.0 || !["CANCELLED", "REVOKED", "DEADLINE", "KILLED"].into_iter().any(is))
}

/// Slurm leaves out the hours of a short time.
pub(super) fn elapsed(cell: Cell<'_>) -> Result<f64> {
    let short = (cell.text.matches(':').count() == 1).then(|| clock_seconds(&format!("0:{}", cell.text))).flatten();
    short.map_or_else(|| cell.time(cell.column.unit), Ok)
}

/// Slurm's processors, from `4`, `2K` or resources: `billing=4,cpu=4,mem=8G`, or counts beside their `types`.
pub(super) fn processors(cell: Cell<'_>, types: Option<Column<'_>>) -> Result<u32> {
    let text = match types.filter(|_| cell.column.title.starts_with("tres")) {
        Some(types) => types
            .of(cell.row)
            .text
            .split(';')
            .zip(cell.text.split(';'))
            .find(|pair| pair.0 == "cpu")
            .map_or("0", |pair| pair.1),
        None => cell.text.split(',').find_map(|resource| resource.strip_prefix("cpu=")).unwrap_or(cell.text),
    };
    match text.strip_suffix('K').and_then(|thousands| thousands.parse::<f64>().ok()) {
        Some(thousands) => cell.part(&(1024.0 * thousands).round().to_string()).count(limits::TASKS),
        None => cell.part(text).count(limits::TASKS),
    }
}
