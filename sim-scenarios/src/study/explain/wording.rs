//! A sentence for each event, from the scene as it was just before.

use sim_mapreduce::cluster::{Cause, EventKind, NodeState, Phase, TaskRun};
use sim_mapreduce::model::{Output, Recovery, Scheduler, Slots};

use super::state::{Explainer, Wait};
use crate::output::format::{counted, number};

fn seconds(time: f64) -> String {
    format!("{} s", number(time))
}

impl Explainer<'_> {
    fn task(&self, TaskRun { job, phase, stage, task, .. }: TaskRun) -> String {
        match self.stages.name(job, stage) {
            Some(stage) => format!("Task {task} of stage {stage:?} of job {job}"),
            None => format!("{} {task} of job {job}", if phase == Phase::Map { "Map" } else { "Reduce" }),
        }
    }

    /// What a node holds of a block, and what a block that cannot be read has of those.
    fn holding(&self) -> (&'static str, &'static str) {
        let is_coded = self.model.storage.as_ref().is_some_and(|storage| storage.code.is_some());
        if is_coded { ("piece", "too few pieces") } else { ("replica", "no replica") }
    }

    /// The cluster at time 0.
    pub(super) fn setting(&self) -> String {
        let cluster = &self.model.cluster;
        let slots = match cluster.slots {
            Slots::Split { map, reduce } => {
                format!(", {} and {}", counted(map.into(), "map slot"), counted(reduce.into(), "reduce slot"))
            }
            shared => format!(" and {}", counted(shared.total().into(), "slot")),
        };
        let proxy = self.max_jobs.map(|most| format!(" The proxy lets in {} at a time.", counted(most.into(), "job")));
        let first = match cluster.scheduler {
            Scheduler::Fair => Some("with the fewest running tasks"),
            Scheduler::ReduceFirst => Some("that is reducing, and else to the oldest"),
            Scheduler::ShortestFirst => Some("with the least work in all"),
            Scheduler::Priority => Some("with the highest priority"),
            Scheduler::PreemptivePriority => Some("with the highest priority, which also takes slots from lower ones"),
            Scheduler::ShortestRemaining => {
                Some("with the least work left, which also takes slots from those with more")
            }
            _ => None,
        };
        format!(
            "The first replication, event by event. Jobs, tasks and nodes count from 0.\n\
             The cluster starts with {}; a node has {}{slots}.{}{}",
            counted(self.nodes.len() as u64, "node"),
            counted(cluster.cores.into(), "core"),
            proxy.unwrap_or_default(),
            first.map(|job| format!("\nA free slot goes to a waiting job {job}.")).unwrap_or_default()
        )
    }

    /// None for an event that others tell, and for a task's unless `tasks` are wanted.
    pub(super) fn tell(&self, kind: EventKind, tasks: bool) -> Option<String> {
        match kind {
            EventKind::Node { node, state } => self.tell_node(node, state),
            EventKind::WarmedUp => Some("The warm-up ends. The metrics cover what follows.".to_owned()),
            EventKind::Started { job } if !tasks => Some(format!("Job {job} starts its first task.")),
            _ => self
                .tell_job(kind)
                .or_else(|| self.tell_cluster(kind))
                .or_else(|| tasks.then(|| self.tell_task(kind))?),
        }
    }

    pub(super) fn tell_wait(&self, wait: Wait) -> String {
        match wait {
            Wait::Slot(job) => format!("Job {job} has to wait for a slot."),
            Wait::Crew(node) => format!("Node {node} has to wait for a crew, since none is free."),
            Wait::Idle(run) if run.phase == Phase::Reduce && !self.job(run.job).is_reducing => {
                format!("{} has fetched what it can, and holds its slot until the maps are done.", self.task(run))
            }
            Wait::Idle(run) => format!(
                "{} stops working, and holds its slot on node {} until the master has heard.",
                self.task(run),
                run.node
            ),
        }
    }

    fn job_of_class(&self, job: u64, class: u32) -> String {
        match self.classes.len() {
            0 | 1 => format!("Job {job}"),
            _ => format!("Job {job} ({})", self.classes[class as usize]),
        }
    }

    fn tell_job(&self, kind: EventKind) -> Option<String> {
        let launch = if self.has_launch() { " Hadoop now launches it." } else { "" };
        Some(match kind {
            EventKind::Cause(Cause::Shape { job, maps, reduces, setup }) => format!(
                "{} arrives with {}, which makes {} in the cluster.{}",
                self.job_of_class(job, self.job(job).class),
                match (self.has_named_stages(job), reduces) {
                    (true, _) => counted(maps + reduces, "task"),
                    (false, 0) => counted(maps, "map"),
                    (false, _) => format!("{} and {}", counted(maps, "map"), counted(reduces, "reduce")),
                },
                counted(self.jobs.len() as u64, "job"),
                if setup > 0.0 { format!(" Its setup takes {}.", seconds(setup)) } else { launch.to_owned() },
            ),
            EventKind::Rejected { job, class } => format!(
                "{} arrives, and the proxy rejects it: the cluster holds {}, and the limit is {}.",
                self.job_of_class(job, class),
                counted(self.jobs.len() as u64, "job"),
                self.max_jobs?
            ),
            EventKind::Cause(Cause::Priority { job, priority }) => format!("Job {job} has priority {priority}."),
            EventKind::Cause(Cause::TotalWork { job, work }) => {
                format!("Job {job} has {} of work in all.", seconds(work))
            }
            EventKind::Cause(Cause::SetUp { job }) => format!("Job {job} is set up.{launch}"),
            EventKind::Cause(Cause::Launched { job }) if self.has_named_stages(job) => {
                format!("Job {job} is launched.")
            }
            EventKind::Cause(Cause::Launched { job }) => format!("Job {job} is launched, and its maps are ready."),
            EventKind::Cause(Cause::LocalityWaitOver { job }) => {
                format!("Job {job} has waited long enough for a slot beside its data, and will take any.")
            }
            EventKind::StageReady { job, stage } => {
                format!("Stage {:?} of job {job} is ready.", self.stages.name(job, stage)?)
            }
            EventKind::StageDone { job, stage } => {
                format!("Stage {:?} of job {job} is done.", self.stages.name(job, stage)?)
            }
            EventKind::Reducing { job } if self.has_named_stages(job) => return None,
            EventKind::Reducing { job } => format!("Job {job} has done its maps, and moves on to its reduces."),
            EventKind::Chained { job, .. } => {
                format!("Job {job} has done one part of its chain, and sets up the next.")
            }
            EventKind::Completed { job, arrival, .. } => {
                let wait = self.job(job).start.map(|start| start - self.job(job).arrival).filter(|&wait| wait > 0.0);
                let wait = wait.map(|wait| format!(", of which {} passed before it started", seconds(wait)));
                format!(
                    "Job {job} completes. Its response time is {}{}.",
                    seconds(self.time - arrival),
                    wait.unwrap_or_default()
                )
            }
            EventKind::Cause(Cause::GaveUp { job }) => format!("Job {job} runs out of patience, and leaves."),
            EventKind::Cause(Cause::Retry { job }) => format!("One that gave up tries again, as job {job}."),
            EventKind::Failed { job, .. } if self.job(job).has_given_up => return None,
            EventKind::Failed { job, .. } => format!("Job {job} fails, because one of its tasks has failed too often."),
            _ => return None,
        })
    }

    fn tell_task(&self, kind: EventKind) -> Option<String> {
        let on_node = |run: TaskRun| format!("{} on node {}", self.task(run), run.node);
        Some(match kind {
            EventKind::TaskStarted { run, work } => {
                let (tasks, cores) = (self.node(run.node).tasks + 1, self.model.cluster.cores);
                let crowd =
                    (tasks > cores).then(|| format!(" {tasks} tasks now share {}.", counted(cores.into(), "core")));
                let is_early = run.phase == Phase::Reduce && !self.job(run.job).is_reducing;
                format!(
                    "{} starts{} on node {}, with {} of work.{}",
                    self.task(run),
                    if is_early { " early" } else { "" },
                    run.node,
                    seconds(work),
                    crowd.unwrap_or_default()
                )
            }
            EventKind::TaskBusy { run, .. } if !self.just_started.contains(&run) => {
                format!("{} gets to work.", on_node(run))
            }
            EventKind::TaskFinished { run } => format!("{} finishes on node {}.", self.task(run), run.node),
            EventKind::TaskFailed { run } => format!("{} fails on node {}.", self.task(run), run.node),
            EventKind::TaskKilled { run } if self.previous == Some(EventKind::Cause(Cause::Preempted { run })) => {
                format!("{} is suspended, and gives its slot to a job that ranks before its own.", on_node(run))
            }
            EventKind::TaskKilled { run } => {
                let has_lost = matches!(self.previous, Some(EventKind::TaskFinished { run: other }) if self.task(other) == self.task(run));
                format!("{} is killed{}.", on_node(run), if has_lost { ", since the other attempt won" } else { "" })
            }
            EventKind::TaskInterrupted { run, left } => format!(
                "{} is cut off with {} of work left. It will {}{}.",
                self.task(run),
                seconds(left),
                match self.model.failures.recovery {
                    Recovery::Resume => "resume",
                    Recovery::Redraw => "start over with a fresh draw of its work",
                    _ => "start over",
                },
                if self.model.hadoop.node_expiry > 0.0 { " once the master knows" } else { "" }
            ),
            EventKind::OutputLost { run } => {
                format!("{} loses its output with the node, and must run again.", self.task(run))
            }
            EventKind::Cause(Cause::Straggler { run, factor }) => {
                format!("{} is a straggler, and will take {} times as long.", on_node(run), number(factor))
            }
            EventKind::Cause(Cause::Doomed { run, share }) => {
                format!("{} will fail after {:.0}% of its work.", on_node(run), 100.0 * share)
            }
            EventKind::Cause(Cause::Speculation { run }) => {
                format!("{} looks slow, so the master races a speculative copy against it.", on_node(run))
            }
            EventKind::Cause(Cause::RemoteRead { run, factor }) => {
                format!("{} reads its block from afar, and will take {} times as long.", on_node(run), number(factor))
            }
            EventKind::Cause(Cause::BlockedRead { run }) => {
                format!("{} cannot read its block: the nodes that are up have {}.", on_node(run), self.holding().1)
            }
            _ => return None,
        })
    }

    fn tell_node(&self, node: u32, state: NodeState) -> Option<String> {
        let what = match (self.node(node).state, state) {
            (_, NodeState::Absent) if self.previous == Some(EventKind::Cause(Cause::Reclaimed { node })) => {
                return None;
            }
            (_, NodeState::Booting) => "begins to boot",
            (NodeState::Booting, NodeState::Up) => "has booted, and takes tasks",
            (NodeState::Draining, NodeState::Up) => "is kept after all, and takes tasks again",
            (_, NodeState::Up) => "is up again",
            (_, NodeState::Draining) if self.model.departure().output == Output::Holds => {
                "drains: it takes no new task, and will leave when no job needs it or the output on it"
            }
            (_, NodeState::Draining) => "drains: it takes no new task, and will leave when it is empty",
            (NodeState::Booting, NodeState::Absent) => "is cancelled before it has booted",
            (_, NodeState::Absent) => "leaves the cluster",
            // Its cause has told that it is down.
            _ => return None,
        };
        Some(format!("Node {node} {what}."))
    }

    fn tell_cluster(&self, kind: EventKind) -> Option<String> {
        let EventKind::Cause(cause) = kind else { return None };
        let decider = if self.model.control.is_some() { "The controller" } else { "The scenario" };
        Some(match cause {
            Cause::Breakdown { node } => format!("Node {node} breaks down."),
            Cause::Shock { nodes } => format!("A shock strikes {}.", counted(nodes.into(), "node")),
            Cause::Struck { node } => format!("Node {node} breaks down in the shock."),
            Cause::SpareCalled { node } => format!("A spare is switched on in its place, as node {node}."),
            Cause::BecomesSpare { node } => format!("The cluster has its size, so node {node} becomes a spare."),
            Cause::MasterFailed { master, was_active: false, .. } => format!("Master {master}, a standby, fails."),
            Cause::MasterFailed { master, fails_over, .. } => {
                let has_standbys = self.model.failures.master.as_ref().is_some_and(|it| it.standbys > 0);
                let end = if fails_over && has_standbys { "a standby takes over or " } else { "" };
                format!("Master {master}, the active one, fails. No task starts until {end}a master is repaired.")
            }
            Cause::MasterRepaired { master } => format!("Master {master} is repaired."),
            Cause::MasterActive { master } => format!("Master {master} becomes active, and tasks can start again."),
            Cause::Reclaimed { node } => {
                format!("Node {node} is a spot node, and is taken away with all that is on it.")
            }
            Cause::Repairing { node, until } => {
                format!("A crew begins to repair node {node}, which will take {}.", seconds(until - self.time))
            }
            Cause::Repaired { node } => format!("The crew has repaired node {node}."),
            Cause::Outage { node, until } => match self.node(node).state {
                NodeState::Up | NodeState::Draining => {
                    format!("Node {node} goes down in an outage of {}.", seconds(until - self.time))
                }
                NodeState::Down => {
                    format!("Node {node} is down already, and meets an outage of {}.", seconds(until - self.time))
                }
                _ => return None,
            },
            Cause::RackOutage { rack } => format!("Rack {rack} goes down, with all its nodes."),
            Cause::Reading { response_time, jobs } => format!(
                "The controller reads its sensors: {} in the cluster, and {}.",
                counted(jobs.into(), "job"),
                response_time
                    .map_or("none completed lately".to_owned(), |time| format!("a response time of {}", seconds(time)))
            ),
            Cause::Resized { from, to } => {
                let verb = if to > from { "grows" } else { "shrinks" };
                format!("{decider} {verb} the cluster from {from} to {}.", counted(to.into(), "node"))
            }
            Cause::Limit { max_jobs } if max_jobs == self.max_jobs => return None,
            Cause::Limit { max_jobs: None } => format!("{decider} lifts the proxy's limit."),
            Cause::Limit { max_jobs: Some(most) } => {
                format!("{decider} sets the proxy's limit to {}.", counted(most.into(), "job"))
            }
            Cause::Clients { count } => format!("The number of clients becomes {count}."),
            Cause::Scale { factor } => format!("From now on, new jobs have {} times the usual work.", number(factor)),
            Cause::DrainTimeout { node } => format!("Node {node} has drained for as long as it may."),
            Cause::Expired { node } => {
                format!("The master has not heard from node {node} for too long, and gives it up.")
            }
            Cause::DiskLost { node, replicas, lost_blocks } => format!(
                "Node {node} loses its disk, with {}. That leaves {} with {}.",
                counted(replicas.into(), self.holding().0),
                counted(lost_blocks.into(), "block"),
                self.holding().1
            ),
            Cause::ReplicasMissing { node } => {
                format!("The {}s on node {node} now count as missing.", self.holding().0)
            }
            Cause::BlockCopied { block, node } => format!("Block {block} gets a {} on node {node}.", self.holding().0),
            Cause::BlockRestored { block } => format!("Block {block}, which was lost, is written anew."),
            _ => return None,
        })
    }
}
