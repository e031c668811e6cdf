//! What the story has to remember of the events so far.

use rustc_hash::{FxHashMap, FxHashSet};
use sim_mapreduce::cluster::{Cause, EventKind, NodeState, Snapshot, TaskRun};
use sim_mapreduce::model::Model;

use crate::study::stage_names::StageNames;

pub(super) struct Explainer<'a> {
    pub(super) model: &'a Model,
    pub(super) classes: Vec<&'a str>,
    pub(super) stages: StageNames,
    /// The present instant.
    pub(super) time: f64,
    pub(super) jobs: FxHashMap<u64, Job>,
    pub(super) nodes: FxHashMap<u32, Node>,
    pub(super) max_jobs: Option<u32>,
    pub(super) previous: Option<EventKind>,
    /// The attempts that took their slots in this instant.
    pub(super) just_started: FxHashSet<TaskRun>,
    /// Who has begun to wait in this instant, and is not yet served.
    waits: FxHashMap<Wait, usize>,
    events: usize,
}

#[derive(Clone, Copy, Default)]
pub(super) struct Job {
    pub(super) class: u32,
    pub(super) arrival: f64,
    pub(super) start: Option<f64>,
    pub(super) is_reducing: bool,
    pub(super) has_given_up: bool,
    running: u32,
}

#[derive(Clone, Copy)]
pub(super) struct Node {
    pub(super) state: NodeState,
    pub(super) tasks: u32,
}

/// The log has no event for these, since they are what did not happen.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) enum Wait {
    Slot(u64),
    Crew(u32),
    Idle(TaskRun),
}

impl<'a> Explainer<'a> {
    pub(super) fn new(model: &'a Model, start: Snapshot) -> Self {
        Self {
            model,
            classes: model.workload.class_names(),
            stages: StageNames::new(model),
            time: 0.0,
            jobs: FxHashMap::default(),
            nodes: (0..start.nodes_up).map(|node| (node, Node { state: NodeState::Up, tasks: 0 })).collect(),
            max_jobs: start.max_jobs,
            previous: None,
            just_started: FxHashSet::default(),
            waits: FxHashMap::default(),
            events: 0,
        }
    }

    pub(super) fn job(&self, job: u64) -> Job {
        self.jobs.get(&job).copied().unwrap_or_default()
    }

    pub(super) fn node(&self, node: u32) -> Node {
        self.nodes.get(&node).copied().unwrap_or(Node { state: NodeState::Absent, tasks: 0 })
    }

    /// Whether Hadoop takes time to launch a job after its setup.
    pub(super) fn has_launch(&self) -> bool {
        self.model.hadoop.job_launch.constant() != Some(0.0)
    }

    /// Moves on to the instant at `next`, and tells who was left waiting.
    pub(super) fn end_instant(&mut self, next: f64, tasks: bool) -> Vec<String> {
        let mut waits: Vec<_> = std::mem::take(&mut self.waits).into_iter().collect();
        waits.sort_unstable_by_key(|(_, order)| *order);
        let holds = |wait: &Wait| match *wait {
            Wait::Slot(job) => self.jobs.get(&job).is_some_and(|job| job.running == 0),
            Wait::Crew(node) => self.node(node).state == NodeState::Down,
            Wait::Idle(_) => tasks,
        };
        let told = waits.into_iter().map(|(wait, _)| wait).filter(holds).map(|wait| self.tell_wait(wait)).collect();
        (self.time, self.just_started) = (next, FxHashSet::default());
        told
    }

    pub(super) fn follow(&mut self, kind: EventKind) {
        self.events += 1;
        self.stages.follow(kind);
        match kind {
            EventKind::Admitted { job, class } => {
                self.jobs.insert(job, Job { class, arrival: self.time, ..Job::default() });
            }
            EventKind::Started { job } => _ = self.jobs.entry(job).and_modify(|job| job.start = Some(self.time)),
            EventKind::Reducing { job } => {
                self.jobs.entry(job).and_modify(|job| job.is_reducing = true);
                self.wait_for_unnamed_stage(job);
            }
            EventKind::StageReady { job, .. } => self.wait(Wait::Slot(job)),
            EventKind::StageDone { job, .. } => _ = self.waits.remove(&Wait::Slot(job)),
            EventKind::Chained { job, .. } => _ = self.jobs.entry(job).and_modify(|job| job.is_reducing = false),
            EventKind::Completed { job, .. } | EventKind::Failed { job, .. } => _ = self.jobs.remove(&job),
            EventKind::TaskStarted { run, .. } => {
                self.count(run, 1);
                self.waits.remove(&Wait::Slot(run.job));
                self.just_started.insert(run);
            }
            EventKind::TaskIdle { run } => self.wait(Wait::Idle(run)),
            EventKind::TaskBusy { run, .. } => _ = self.waits.remove(&Wait::Idle(run)),
            EventKind::TaskFinished { run }
            | EventKind::TaskFailed { run }
            | EventKind::TaskKilled { run }
            | EventKind::TaskInterrupted { run, .. } => {
                self.count(run, -1);
                self.waits.remove(&Wait::Idle(run));
            }
            EventKind::Node { node, state } => _ = self.nodes.insert(node, Node { state, ..self.node(node) }),
            EventKind::Cause(cause) => self.follow_cause(cause),
            _ => {}
        }
        self.previous = Some(kind);
    }

    fn follow_cause(&mut self, cause: Cause) {
        match cause {
            Cause::Shape { job, setup: 0.0, .. } | Cause::SetUp { job } if !self.has_launch() => {
                self.wait_for_unnamed_stage(job);
            }
            Cause::Launched { job } => self.wait_for_unnamed_stage(job),
            Cause::GaveUp { job } => _ = self.jobs.entry(job).and_modify(|job| job.has_given_up = true),
            Cause::Breakdown { node } => self.wait(Wait::Crew(node)),
            Cause::Repairing { node, .. } => _ = self.waits.remove(&Wait::Crew(node)),
            Cause::Limit { max_jobs } => self.max_jobs = max_jobs,
            _ => {}
        }
    }

    pub(super) fn has_named_stages(&self, job: u64) -> bool {
        self.stages.name(job, 0).is_some()
    }

    /// A named stage has an event of its own when it is ready.
    fn wait_for_unnamed_stage(&mut self, job: u64) {
        if !self.has_named_stages(job) {
            self.wait(Wait::Slot(job));
        }
    }

    fn wait(&mut self, wait: Wait) {
        self.waits.insert(wait, self.events);
    }

    fn count(&mut self, run: TaskRun, change: i32) {
        self.jobs.entry(run.job).and_modify(|job| job.running = job.running.saturating_add_signed(change));
        self.nodes.entry(run.node).and_modify(|node| node.tasks = node.tasks.saturating_add_signed(change));
    }
}
