//! One simulation of an application, and what it cost and took.

use std::collections::HashSet;

use serde::Serialize;
use sim_mapreduce::cluster::{EventKind, NodeState};
use sim_mapreduce::experiment::Progress;
use sim_mapreduce::model::{JobList, ListedJob, ListedStage, Spec, TaskList};

use super::application::Application;
use super::executors::{Timeline, area, head_count};
use super::requests::ApplicationKind;
use crate::Result;
use crate::history::playback::follow;
use crate::history::{mean, quantile};
use crate::trace::ListBuilder;

/// The least time that a log can tell.
const TICK: f64 = 0.001;

/// What a run cost, and how long its jobs took from submission to end. Times are seconds.
#[derive(Clone, Copy, Debug, Serialize)]
pub(crate) struct RunSummary {
    /// From each executor's arrival to its removal, or to the application's end.
    pub(crate) executor_seconds: f64,
    pub(crate) mean_job_time: f64,
    pub(crate) p95_job_time: f64,
}

impl RunSummary {
    pub(super) fn new(executors: &Timeline, end: f64, job_times: Vec<f64>) -> Self {
        Self {
            executor_seconds: area(executors, 0.0, end),
            mean_job_time: mean(&job_times).unwrap_or(0.0),
            p95_job_time: quantile(job_times, 0.95).unwrap_or(0.0),
        }
    }

    pub(crate) fn values(self) -> [f64; 3] {
        [self.executor_seconds, self.mean_job_time, self.p95_job_time]
    }

    /// With the value that `of` gives for each place in [`Self::values`].
    pub(super) fn from_fn(of: impl FnMut(usize) -> f64) -> Self {
        let [executor_seconds, mean_job_time, p95_job_time] = std::array::from_fn(of);
        Self { executor_seconds, mean_job_time, p95_job_time }
    }
}

/// Times are seconds since the application's start.
#[derive(Clone)]
pub(super) struct SimulatedRun {
    pub(super) time: f64,
    /// When each stage was ready, and when it was done.
    pub(super) spans: Vec<(f64, f64)>,
    pub(super) executors: Timeline,
    pub(super) figures: RunSummary,
}

/// Its requests on a clock that starts at `origin`, and then a job without tasks that lasts until its end.
fn by_request(application: &Application, origin: f64) -> JobList {
    let mut builder = ListBuilder::default();
    for request in &application.requests {
        builder.push(request.job(&application.stages, origin), application.class_of(request));
    }
    let mut list = builder.list;
    let mut stage = ListedStage::new("driver", TaskList::default());
    let mut end = ListedJob::new(list.jobs.last().map_or(0.0, |last| last.at), Vec::new());
    stage.delay = application.tail.max(TICK);
    if application.ends_by_the_clock() {
        (end.at, stage.delay) = (end.at.max(application.measured - origin - TICK), TICK);
    }
    (end.after, end.links[0].stages) = ((0..list.jobs.len()).collect(), vec![stage]);
    list.jobs.push(end);
    list
}

/// Simulates `application` on the cluster of `spec`, whose own workload is left out.
pub(super) fn simulate(
    application: &Application,
    spec: &Spec,
    replication: u32,
    progress: &dyn Progress,
) -> Result<SimulatedRun> {
    let is_plain =
        application.kind == ApplicationKind::Batch && spec.control.is_none() && spec.cluster.queues.is_empty();
    let is_whole = is_plain || application.requests.is_empty();
    // A law starts with its first executors up, so its clock starts when they arrive.
    let first_executor = application.executors.first_arrival();
    let origin = if spec.control.is_some() && !is_whole { first_executor } else { 0.0 };
    let list = match is_whole {
        true => JobList::new(vec![application.class.clone()], vec![application.job()]),
        false => by_request(application, origin),
    };
    let stage_of = |job: u64, stage: u32| match is_whole {
        true => Some(stage as usize),
        false => Some(application.requests.get(job as usize)?.stages[stage as usize].stage),
    };
    let mut present: HashSet<_> = (0..spec.cluster.nodes.initial()).collect();
    let mut changes = vec![(origin, present.len() as i32)];
    let mut spans = vec![(f64::NAN, f64::NAN); application.stages.len()];
    let finishes = follow(spec, list, replication, progress, |event| {
        let now = origin + event.time;
        match event.kind {
            EventKind::StageReady { job, stage } => stage_of(job, stage).into_iter().for_each(|it| spans[it].0 = now),
            EventKind::StageDone { job, stage } => stage_of(job, stage).into_iter().for_each(|it| spans[it].1 = now),
            EventKind::Node { node, state: NodeState::Up } if present.insert(node) => changes.push((now, 1)),
            EventKind::Node { node, state: NodeState::Absent } if present.remove(&node) => {
                changes.push((now + spec.cluster.release, -1));
            }
            _ => {}
        }
    })?;
    let time = origin + finishes.into_iter().fold(0.0, f64::max);
    spans.last_mut().filter(|last| last.1.is_nan()).into_iter().for_each(|driver| *driver = (time, time));
    // The first executors came earlier than they could work, if they had plugins to load.
    let loaded = changes.iter_mut().filter(|change| change.0 == first_executor && change.1 > 0);
    loaded.for_each(|change| change.0 -= application.executors.loading);
    let executors = head_count(changes);
    let job_times = application.jobs.iter().map(|job| job.time(&spans, first_executor)).collect();
    Ok(SimulatedRun { time, figures: RunSummary::new(&executors, time, job_times), spans, executors })
}
