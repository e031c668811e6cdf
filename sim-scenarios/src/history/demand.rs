//! What a job asked of the cluster, apart from how the cluster answered.

use super::job::{Ending, Job, Kind, Span, Task, seconds};
use super::median;

/// All of a job that a playback may see: when it was submitted, and its work in seconds. It has no field for a
/// launch, a finish or a wait, so none can reach a simulation.
#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Demand {
    /// In milliseconds on the cluster's clock.
    pub(super) submit: i64,
    pub(super) class: String,
    /// The work of its setup and cleanup tasks.
    pub(super) chores: f64,
    pub(super) map: Vec<f64>,
    pub(super) shuffle: Vec<f64>,
    pub(super) reduce: Vec<f64>,
}

/// When a task's first successful attempt finished.
pub(super) fn done(task: &Task) -> Option<i64> {
    let successes = task.attempts.iter().filter(|attempt| attempt.ending == Ending::Succeeded);
    successes.filter_map(|attempt| attempt.span).filter(|span| span.is_placed).map(|span| span.finish).min()
}

/// The time between `from` and `to` in which a task was running, so that retries add up and speculative
/// copies do not. None if it never ran.
fn running(task: &Task, from: i64, to: i64) -> Option<f64> {
    let mut spans: Vec<_> = task.attempts.iter().filter_map(|attempt| attempt.span).collect();
    spans.sort_by_key(|span| span.start);
    let (mut total, mut reached) = (0, from);
    for span in &spans {
        let finish = span.finish.min(to);
        total += (finish - span.start.max(reached)).max(0);
        reached = reached.max(finish);
    }
    (!spans.is_empty()).then(|| seconds(total))
}

/// The attempt that finished a task, or else the last that tried.
fn last_word(task: &Task) -> Option<Span> {
    let timed = task.attempts.iter().filter_map(|attempt| Some((attempt.ending == Ending::Succeeded, attempt.span?)));
    timed.max_by_key(|&(has_succeeded, span)| (has_succeeded, span.finish)).map(|(_, span)| span)
}

fn work(task: &Task) -> Option<f64> {
    running(task, 0, last_word(task)?.finish)
}

/// Each reduce's shuffle and reduce work. One that started before the last map finished spent that time mostly
/// waiting, so only what followed counts in full.
fn reduce_work(job: &Job) -> (Vec<f64>, Vec<f64>) {
    let maps = job.tasks_of(Kind::Map).filter_map(last_word).filter(|span| span.is_placed);
    let last_map = maps.map(|span| span.finish).max().unwrap_or(0);
    let reduces = || job.tasks_of(Kind::Reduce).filter_map(|task| Some((task, last_word(task)?)));
    let late = reduces().filter(|(_, span)| span.start >= last_map);
    let usual_shuffle = median(late.filter_map(|(_, span)| Some(seconds(span.shuffled? - span.start))));
    let split = |(task, span): (&Task, Span)| {
        let between = |from, to| running(task, from, to).unwrap_or(0.0);
        let (last_map, shuffled) = (if span.is_placed { last_map } else { 0 }, span.shuffled.unwrap_or(span.start));
        // A map that ran again after this reduce had its input did not hold it up.
        let input = last_map.min(span.shuffled.unwrap_or(span.finish));
        if span.start >= input {
            return (between(input, shuffled), between(shuffled, span.finish));
        }
        let busy = usual_shuffle.unwrap_or_else(|| between(input, shuffled));
        (between(0, input).min(busy), between(input, span.finish))
    };
    reduces().map(split).unzip()
}

impl Demand {
    /// None if none of the job's maps and reduces is known to have run.
    pub(crate) fn of(job: &Job) -> Option<Self> {
        let mut map: Vec<_> = job.tasks_of(Kind::Map).filter_map(work).collect();
        let (shuffle, reduce) = reduce_work(job);
        if map.is_empty() {
            reduce.first()?;
            // Hadoop runs the reduces of a job without input, but a simulated job needs a map.
            map.push(0.0);
        }
        let chores = job.tasks_of(Kind::SetupOrCleanup).filter_map(work).sum();
        Some(Self { submit: job.submit, class: String::new(), chores, map, shuffle, reduce })
    }

    /// Each job that ran, with its demand and its class.
    pub(crate) fn of_all<'a>(jobs: &[&'a Job]) -> (Vec<&'a Job>, Vec<Self>) {
        let (jobs, mut demands): (Vec<_>, Vec<_>) = jobs.iter().filter_map(|&job| Some((job, Self::of(job)?))).unzip();
        super::fit::name_classes(&jobs, &mut demands);
        (jobs, demands)
    }

    pub(super) fn work(&self) -> f64 {
        self.map.iter().chain(&self.shuffle).chain(&self.reduce).sum()
    }
}
