//! An application's requests as listed jobs, and its jobs' times in a simulation of them.

use std::collections::{BTreeSet, HashMap};
use std::ops::Range;

use sim_mapreduce::model::{ListedJob, ListedStage};

use super::graph::Graph;
use super::log::Log;
use crate::history::job::seconds;

/// A request, which is one job of a scenario. Times are seconds since the application's start.
#[derive(Clone, Debug)]
pub(crate) struct Request {
    /// When it comes at the earliest.
    pub(super) at: f64,
    /// The earlier requests that it waits for, and the time from their end to its arrival.
    pub(super) after: Vec<usize>,
    pub(super) pause: f64,
    pub(super) pool: String,
    /// As recorded.
    pub(super) submit: f64,
    pub(super) measured: f64,
    pub(super) stages: Vec<Member>,
}

/// A stage within its request.
#[derive(Clone, Debug)]
pub(super) struct Member {
    /// Its number in the application.
    pub(super) stage: usize,
    after: Vec<usize>,
    delay: f64,
}

/// The requests of `graph`, in the order of their `at`.
pub(super) fn requests(graph: &Graph<'_>, log: &Log, start: i64) -> Vec<Request> {
    let Graph { vertices, jobs, requests } = graph;
    let mut all = Vec::<Request>::new();
    // Each vertex's request, and its number there.
    let mut places = Vec::<(usize, usize)>::new();
    for ((_, range), &number) in jobs.iter().zip(&requests.of_job) {
        let (span, keeps_time) = (requests.all[number].span, requests.all[number].keeps_time);
        if number == all.len() {
            let mut after = BTreeSet::new();
            for &earlier in vertices[range.clone()].iter().flat_map(|it| &it.after).filter(|&&it| it < range.start) {
                // It cannot have waited for a request that was still running, so it follows what that one followed.
                match places[earlier].0 {
                    other if requests.all[other].span.end <= span.submit => _ = after.insert(other),
                    other => after.extend(&all[other].after),
                }
            }
            let submit = seconds(span.submit - start).max(0.0);
            let free = after.iter().map(|&other| requests.all[other].span.end).max().filter(|_| !keeps_time);
            let earliest = after.iter().map(|&other| all[other].at).fold(0.0, f64::max);
            let pool = span.job.and_then(|job| job.pool.as_deref());
            all.push(Request {
                at: if free.is_some() { earliest } else { submit },
                after: after.into_iter().collect(),
                pause: free.map_or(0.0, |free| seconds(span.submit - free)),
                pool: pool.filter(|name| log.settings.is_fair && !name.is_empty()).unwrap_or("default").to_owned(),
                submit,
                measured: seconds(span.end - span.submit),
                stages: Vec::new(),
            });
        }
        for stage in range.clone() {
            let own = vertices[stage].after.iter().copied().filter(|&earlier| places[earlier].0 == number);
            let free = own.clone().map(|earlier| vertices[earlier].end).max().unwrap_or(span.submit);
            let after = own.map(|earlier| places[earlier].1).collect();
            places.push((number, all[number].stages.len()));
            all[number].stages.push(Member { stage, after, delay: seconds(vertices[stage].submit - free).max(0.0) });
        }
    }
    let mut numbered: Vec<_> = all.into_iter().enumerate().collect();
    numbered.sort_by(|(_, a), (_, b)| a.at.total_cmp(&b.at));
    let moved: HashMap<_, _> = numbered.iter().map(|(number, _)| *number).zip(0..).collect();
    let renumbered =
        |request: Request| Request { after: request.after.iter().map(|it| moved[it]).collect(), ..request };
    numbered.into_iter().map(|(_, request)| renumbered(request)).collect()
}

impl Request {
    /// As a job on a clock that starts at `origin`, with its share of the application's `stages`.
    pub(super) fn job(&self, stages: &[ListedStage], origin: f64) -> ListedJob {
        let stage = |Member { stage, after, delay }: &Member| {
            let mut stage = stages[*stage].clone();
            (stage.after, stage.delay) = (after.clone(), *delay);
            stage
        };
        let at = (1000.0 * (self.at - origin)).round().max(0.0) / 1000.0;
        let mut job = ListedJob::new(at, self.stages.iter().map(stage).collect());
        (job.after, job.pause) = (self.after.clone(), self.pause);
        job
    }
}

/// One of Spark's jobs that has ended. Times are seconds.
#[derive(Clone, Debug)]
pub(super) struct EndedJob {
    /// From its submission to its end.
    pub(super) measured: f64,
    stages: Range<usize>,
    /// The part of its time before its first stage and after its last.
    outside: f64,
    /// When its first stage was submitted, if that waited for no other.
    opening: Option<f64>,
}

pub(super) fn ended_jobs(graph: &Graph<'_>, log: &Log, start: i64) -> Vec<EndedJob> {
    let ranges: HashMap<_, _> = graph.jobs.iter().filter_map(|(id, range)| Some(((*id)?, range))).collect();
    let ended = log.jobs.iter().filter_map(|(id, job)| {
        let measured = seconds(job.end? - job.submit?).max(0.0);
        let stages = ranges.get(id).map_or(0..0, |&range| range.clone());
        let own = &graph.vertices[stages.clone()];
        let inside = own.iter().map(|stage| stage.end - own[0].submit).max().unwrap_or(0);
        let opening = own.first().filter(|first| first.after.is_empty()).map(|first| seconds(first.submit - start));
        Some(EndedJob { measured, stages, outside: measured - seconds(inside), opening })
    });
    ended.collect()
}

impl EndedJob {
    /// Its time, given when each stage was ready and when it was done. One that came before the `first_executor`
    /// may have been held back until then, and counts from when it came.
    pub(super) fn time(&self, spans: &[(f64, f64)], first_executor: f64) -> f64 {
        let own = &spans[self.stages.clone()];
        let first = own.iter().map(|span| span.0).reduce(f64::min);
        let first = self.opening.filter(|&opening| opening < first_executor).or(first).unwrap_or(0.0);
        self.outside + own.iter().map(|span| span.1 - first).fold(0.0, f64::max)
    }
}
