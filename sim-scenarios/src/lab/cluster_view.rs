//! Where every job and task is, rebuilt from the engine's events.

use std::collections::{BTreeMap, VecDeque};

use serde_json::{Value, json};
use sim_mapreduce::cluster::{Cause, Event, EventKind, NodeState, Phase, Simulation, TaskRun};
use sim_mapreduce::model::Model;

/// The waiting jobs, and the tasks on a node, that a frame lists.
const LISTED: usize = 60;
const NEWS: usize = 4;

pub(super) struct ClusterView {
    model: Model,
    nodes: Vec<Node>,
    jobs: BTreeMap<u64, Job>,
    /// The latest events worth telling, oldest first.
    news: VecDeque<Event>,
    /// How many there have been.
    pub(super) told: u64,
    rejected: VecDeque<u64>,
    /// The latest jobs whose patience ran out, and how many there have been.
    timed_out: VecDeque<u64>,
    timeouts: u64,
    /// The latest jobs that came as retries, and how many there have been.
    retried: VecDeque<u64>,
    retries: u64,
}

struct Job {
    class: u32,
    running: u32,
    is_retry: bool,
}

struct Node {
    state: NodeState,
    tasks: Vec<Task>,
    /// The work that a task would have done by `since` if it had always been here: the node's virtual time.
    served: f64,
    since: f64,
}

struct Task {
    run: TaskRun,
    work: f64,
    /// The value of `served` at which it is done; `None` while it holds its slot without working.
    end: Option<f64>,
}

impl Node {
    fn new(state: NodeState) -> Self {
        Self { state, tasks: Vec::new(), served: 0.0, since: 0.0 }
    }

    /// Follows the rule for sharing cores in `docs/reference/rules.md`.
    fn catch_up(&mut self, now: f64, model: &Model) {
        let (tasks, cores) = (self.tasks.iter().filter(|task| task.end.is_some()).count() as f64, model.cluster.cores);
        let slowdown = (tasks / f64::from(cores)).max(1.0)
            * (1.0 + model.cluster.contention * (tasks - f64::from(cores)).max(0.0));
        self.served += (now - self.since) / slowdown;
        self.since = now;
    }
}

impl ClusterView {
    pub(super) fn new(model: &Model, simulation: &Simulation) -> Self {
        Self {
            model: model.clone(),
            nodes: (0..simulation.snapshot().nodes_up).map(|_| Node::new(NodeState::Up)).collect(),
            jobs: BTreeMap::new(),
            news: VecDeque::new(),
            told: 0,
            rejected: VecDeque::new(),
            timed_out: VecDeque::new(),
            timeouts: 0,
            retried: VecDeque::new(),
            retries: 0,
        }
    }

    fn node(&mut self, number: u32, now: f64) -> &mut Node {
        let count = self.nodes.len().max(number as usize + 1);
        self.nodes.resize_with(count, || Node::new(NodeState::Absent));
        let node = &mut self.nodes[number as usize];
        node.catch_up(now, &self.model);
        node
    }

    fn set_work(&mut self, run: TaskRun, now: f64, work: Option<f64>) {
        let node = self.node(run.node, now);
        if let Some(task) = node.tasks.iter_mut().find(|task| task.run == run) {
            (task.work, task.end) = (work.unwrap_or(0.0), work.map(|work| node.served + work));
        }
    }

    pub(super) fn note(&mut self, event: Event) {
        let now = event.time;
        match event.kind {
            EventKind::Cause(Cause::Retry { job }) => {
                self.retries += 1;
                return keep_latest(&mut self.retried, job);
            }
            EventKind::Admitted { job, class } => {
                self.jobs.insert(job, Job { class, running: 0, is_retry: self.retried.back() == Some(&job) });
            }
            EventKind::Rejected { job, .. } => keep_latest(&mut self.rejected, job),
            EventKind::Cause(Cause::GaveUp { job }) => {
                keep_latest(&mut self.timed_out, job);
                self.timeouts += 1;
            }
            // That was told as a timeout.
            EventKind::Failed { job, .. } if self.timed_out.back() == Some(&job) => {
                self.jobs.remove(&job);
                return;
            }
            EventKind::Completed { job, .. } | EventKind::Failed { job, .. } => _ = self.jobs.remove(&job),
            EventKind::Node { node, state } => self.node(node, now).state = state,
            EventKind::TaskStarted { run, work } => {
                let node = self.node(run.node, now);
                node.tasks.push(Task { run, work, end: Some(node.served + work) });
                self.jobs.entry(run.job).and_modify(|job| job.running += 1);
            }
            EventKind::TaskBusy { run, work } => return self.set_work(run, now, Some(work)),
            EventKind::TaskIdle { run } => return self.set_work(run, now, None),
            EventKind::TaskFinished { run }
            | EventKind::TaskFailed { run }
            | EventKind::TaskKilled { run }
            | EventKind::TaskInterrupted { run, .. } => {
                let tasks = &mut self.node(run.node, now).tasks;
                if let Some(index) = tasks.iter().position(|task| task.run == run) {
                    tasks.remove(index);
                    self.jobs.entry(run.job).and_modify(|job| job.running -= 1);
                }
            }
            _ => return,
        }
        self.told += 1;
        keep_latest(&mut self.news, event);
    }

    /// What the page draws.
    pub(super) fn frame(&mut self, simulation: &Simulation) -> Value {
        self.nodes.iter_mut().for_each(|node| node.catch_up(simulation.time(), &self.model));
        let task = |node: &Node, task: &Task| {
            let left = task.end.map_or(task.work, |end| (end - node.served).clamp(0.0, task.work));
            let stage = match task.run.phase {
                Phase::Map => "map",
                _ if simulation.work_after_shuffle(task.run).is_some_and(|work| left > work * (1.0 + 1e-9)) => {
                    "shuffle"
                }
                Phase::Reduce => "reduce",
            };
            json!({
                "job": task.run.job,
                "task": task.run.task,
                "class": self.jobs.get(&task.run.job).map(|job| job.class),
                "stage": stage,
                "done": if task.work > 0.0 { 1.0 - left / task.work } else { 0.0 },
            })
        };
        let node = |(number, node): (u32, &Node)| {
            let state = match node.state {
                NodeState::Up => "up",
                NodeState::Booting => "booting",
                NodeState::Draining => "draining",
                NodeState::Down if simulation.awaits_crew(number) => "waiting",
                NodeState::Down => "repair",
                _ => return None,
            };
            let tasks: Vec<_> = node.tasks.iter().take(LISTED).map(|running| task(node, running)).collect();
            Some(json!({ "node": number, "state": state, "running": node.tasks.len(), "tasks": tasks }))
        };
        let has_reduces = self.model.workload.has_reduces();
        let waiting = || self.jobs.iter().filter(|(_, job)| job.running == 0);
        let queue = waiting().take(LISTED);
        let queue = queue.map(|(number, job)| json!({ "job": number, "class": job.class, "is_retry": job.is_retry }));
        let news = self.news.iter().map(|event| json!([event.time, sentence(event, has_reduces, &self.retried)]));
        json!({
            "nodes": (0..).zip(&self.nodes).filter_map(node).collect::<Vec<_>>(),
            "queue": queue.collect::<Vec<_>>(),
            "waiting": waiting().count(),
            "turned_away": self.rejected,
            "timed_out": self.timed_out,
            "timeouts": self.timeouts,
            "retries": self.retries,
            "news": news.collect::<Vec<_>>(),
        })
    }
}

fn keep_latest<T>(latest: &mut VecDeque<T>, new: T) {
    if latest.len() == NEWS {
        latest.pop_front();
    }
    latest.push_back(new);
}

/// A task is called a map only where there are reduces to tell it from.
fn sentence(event: &Event, has_reduces: bool, retried: &VecDeque<u64>) -> String {
    let task = |run: TaskRun, verb: &str| {
        let phase = match run.phase {
            Phase::Map if has_reduces => "map",
            Phase::Map => "task",
            Phase::Reduce => "reduce",
        };
        format!("job {}: {phase} {} {verb} node {}", run.job, run.task, run.node)
    };
    match event.kind {
        EventKind::Admitted { job, .. } if retried.contains(&job) => format!("job {job} arrives as a retry"),
        EventKind::Admitted { job, .. } => format!("job {job} arrives"),
        EventKind::Rejected { job, .. } => format!("job {job} is turned away"),
        EventKind::Completed { job, arrival, .. } => format!("job {job} leaves after {:.1} s", event.time - arrival),
        EventKind::Failed { job, .. } => format!("job {job} fails"),
        EventKind::Cause(Cause::GaveUp { job }) => format!("job {job} times out"),
        EventKind::TaskStarted { run, .. } => task(run, "starts on"),
        EventKind::TaskFinished { run } => task(run, "ends on"),
        EventKind::TaskFailed { run } => task(run, "fails on"),
        EventKind::TaskKilled { run } => task(run, "is stopped on"),
        EventKind::TaskInterrupted { run, .. } => task(run, "loses"),
        EventKind::Node { node, state } => {
            let change = match state {
                NodeState::Up => "is up",
                NodeState::Booting => "is ordered, and boots",
                NodeState::Draining => "drains",
                NodeState::Down => "fails",
                _ => "leaves",
            };
            format!("node {node} {change}")
        }
        _ => String::new(),
    }
}
