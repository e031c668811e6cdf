//! The Standard Workload Format of the Parallel Workloads Archive: 18 numbers a job, and comments after `;`.

use sim_mapreduce::model::{ListedJob, ListedStage, TaskList, limits};

use super::Trace;
use super::classes::by_size;
use crate::Result;
use crate::input::selection::Selection;
use crate::input::table::{Column, Header, Split, Unread};
use crate::input::text::TextFile;
use crate::input::timestamps::{TimeColumn, Timestamps};
use crate::output::format::counted;

const FIELDS: [&str; 18] = [
    "job",
    "submit time",
    "wait time",
    "run time",
    "processors",
    "CPU time",
    "memory",
    "requested processors",
    "requested time",
    "requested memory",
    "status",
    "user",
    "group",
    "executable",
    "queue",
    "partition",
    "preceding job",
    "think time",
];
/// The submit time, the run time, the processors, the requested ones, the status and the queue.
const USED: [usize; 6] = [1, 3, 4, 7, 10, 14];
/// The statuses of one part of a job that was stopped and resumed. Another line sums the parts up.
const PARTS: [f64; 3] = [2.0, 3.0, 4.0];

/// Its mark is lines of 18 numbers under nothing but comments. A broken first line must be reported as that, so a few
/// are looked at.
pub(super) fn find(head: &TextFile) -> Option<Header> {
    let is_job =
        |line: &str| line.split_whitespace().map(|field| field.parse::<f64>().is_ok()).eq([true; FIELDS.len()]);
    let lines = head.text.lines().map(str::trim).filter(|line| !line.is_empty() && !line.starts_with(';'));
    let has_version = head.text.trim_start().starts_with(';') && head.text.contains("; Version:");
    let mut top = lines.take(3).take_while(|line| has_version || line.starts_with(|c: char| c.is_ascii_digit()));
    top.any(is_job).then(|| Header::above(1, Split::Blanks, &FIELDS))
}

/// Each processor of a job becomes a map task that works for the job's run time.
pub(super) fn read(unread: Unread<'_>, selection: &Selection, notes: &mut Vec<String>) -> Result<Trace> {
    let table = unread.load(&selection.only, |column| USED.contains(&column.index))?;
    let columns: Vec<_> = table.columns().filter(|column| USED.contains(&column.index)).collect();
    let (mut jobs, mut times, mut unknown) = (Vec::new(), Vec::new(), 0);
    for row in table.rows() {
        let field = |column: Column<'_>| {
            let number = column.of(row).text.parse().ok().filter(|number: &f64| number.is_finite());
            number.ok_or_else(|| column.of(row).error("this is not a number").help("write -1 for what is unknown"))
        };
        let [submit, work, allocated, requested, status, queue] = std::array::from_fn(|which| field(columns[which]));
        let (submit, work, processors) =
            (submit?, work?, if allocated.clone()? > 0.0 { allocated? } else { requested? });
        if PARTS.contains(&status?) {
            continue;
        } else if submit < 0.0 || work < 0.0 || processors < 1.0 {
            unknown += 1;
            continue;
        } else if processors > limits::TASKS.into() || submit.max(work) > sim_core::MAX_TIME {
            let cause = format!("this job is over the limit of {} tasks or {:e} s", limits::TASKS, sim_core::MAX_TIME);
            return Err(table.row_error(row, cause).help("check the line, or remove it"));
        }
        times.push(submit);
        jobs.push((processors.round() as u32, work, queue?));
    }
    if jobs.is_empty() {
        return Err(table
            .row_error(0, "no job has a run time and processors")
            .help("they are the fourth and the fifth number of a line"));
    }
    notes.extend((unknown > 0).then(|| {
        format!(
            "{}: left out {} whose submit time, run time or processors are unknown",
            table.name,
            counted(unknown, "job")
        )
    }));
    let timestamps = Timestamps::elapsed(times, "seconds from a start".to_owned());
    let trace = Trace::new(TimeColumn::new(columns[0]), timestamps, selection, |builder, index, at| {
        let (count, work, queue) = jobs[index];
        let job = ListedJob::new(at, vec![ListedStage::map(TaskList::Equal { count, work })]);
        let class = if queue >= 0.0 { format!("queue {queue}") } else { by_size(&job).to_owned() };
        builder.push(job, &class);
        Ok(())
    })?;
    Ok(trace.made_of([1, 2, 5].map(|which| columns[which]), "SWF jobs, with a map task for each processor"))
}
