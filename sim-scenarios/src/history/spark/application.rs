//! An application as a simulation may know it.

use std::collections::HashSet;
use std::path::Path;

use sim_core::Level;
use sim_mapreduce::model::{ListedJob, ListedStage, Queue, TaskList, limits};

use super::executors::{self, Executors};
use super::graph::{self, Vertex};
use super::listing::{self, EndedJob, Request};
use super::log::{Log, SparkJob};
use super::policy::Policy;
use super::requests::{ApplicationKind, PROMPT};
use super::simulated::RunSummary;
use super::work::{ColdStart, Work};
use crate::history::fit::{MAX_NAMES, stem};
use crate::history::job::{Ending, seconds};
use crate::history::playback::stand_in;
use crate::history::{Shape, draft, grouped, some_of};
use crate::output::format::counted;
use crate::policy::spark::allocation;
use crate::scenario::Draft;
use crate::trace::size_name;

/// The name of the last stage, which has no tasks: what the driver does after its last job.
const LAST_STAGE: &str = "driver";
const MOST_LOST_TASKS: usize = 1_000_000;

/// Of its tasks it has only the lengths, so when the scheduler started them cannot reach a simulation.
#[derive(Clone, Debug)]
pub(crate) struct Application {
    pub(crate) id: String,
    /// Its name, less dates and serial numbers. Among too many names, it is a word for its size.
    pub(crate) class: String,
    /// In milliseconds on the driver's clock.
    pub(crate) start: i64,
    /// Seconds to its end, or to that of its last job if the log has none.
    pub(crate) measured: f64,
    pub(crate) ending: Ending,
    pub(crate) kind: ApplicationKind,
    /// Why it was taken for that, as a clause.
    pub(crate) evidence: &'static str,
    /// As one graph, and divided among its requests.
    pub(crate) stages: Vec<ListedStage>,
    pub(crate) requests: Vec<Request>,
    /// Their pools in the order of their names, if there were several.
    pub(super) pools: Vec<String>,
    pub(super) jobs: Vec<EndedJob>,
    /// Seconds from the end of its last stage to its own.
    pub(super) tail: f64,
    /// The name and the tasks of its widest barrier stage.
    pub(crate) barrier: Option<(String, usize)>,
    pub(crate) executors: Executors,
    pub(crate) policy: Policy,
    /// What the first task on each slot of a new executor takes longer. A batch on a fixed cluster has it in its
    /// first waves.
    cold_start: f64,
    /// The share of its tasks' time in which they waited for shuffle data.
    pub(crate) fetch_wait: f64,
}

fn stage_name(vertex: &Vertex<'_>) -> String {
    match vertex.attempt {
        0 => format!("stage {}", vertex.id),
        attempt => format!("stage {}, retry {attempt}", vertex.id),
    }
}

/// PySpark exits with 0 whatever became of its jobs, so the last to end decides too.
fn ending(log: &Log) -> Ending {
    let last = log.jobs.values().max_by_key(|job| job.end).filter(|job| job.has_failed);
    match (log.end, last) {
        (None, _) => Ending::Unknown,
        _ if log.exit_code.is_some_and(|code| code != 0) => Ending::Failed,
        // Stopping an application cancels its jobs.
        (Some(end), Some(job)) if job.end.is_some_and(|ended| ended >= end) => Ending::Killed,
        (_, Some(_)) => Ending::Failed,
        (_, None) => Ending::Succeeded,
    }
}

/// None if there is only one, or if there are too many to be told apart.
fn pools(requests: &[Request]) -> Vec<String> {
    let namesakes = grouped(requests, |request| request.pool.to_lowercase());
    let mut names: Vec<_> = namesakes.iter().map(|requests| requests[0].pool.clone()).collect();
    names.sort();
    if (2..=limits::CLASSES).contains(&names.len()) { names } else { Vec::new() }
}

/// What the log lacks, or holds that a simulation cannot follow.
fn doubts(log: &Log, sizes: usize) -> impl Iterator<Item = String> {
    let untimed = format!("left out {} without usable times", counted(log.untimed_tasks as u64, "task attempt"));
    let lost: usize = log.stages.values().map(|stage| stage.lost_tasks).sum();
    let lost_ends = format!(
        "the log lacks the TaskEnd events of {}, whose times are estimated from their stages; Spark drops events when \
         spark.scheduler.listenerbus.eventqueue.capacity is too low",
        counted(lost as u64, "task")
    );
    let is_hollow = |job: &&SparkJob| {
        let is_long = job.submit.zip(job.end).is_some_and(|(submit, end)| end - submit > PROMPT);
        is_long && !job.has_failed && job.stages.iter().all(|&stage| !log.stages.contains_key(&(stage, 0)))
    };
    let hollow = log.jobs.values().filter(is_hollow).count();
    let hollow_jobs =
        format!("the log lacks every stage of {}, whose time counts as the driver's", counted(hollow as u64, "job"));
    let doubts = [
        (log.start.is_none(), "the log lacks its start, so times count from its first job; copy all its parts"),
        (log.end.is_none(), "the log has no end, so the application is taken to end with its last job"),
        (log.executors.is_empty() && log.tasks > 0, "the log adds no executor, so they are told from the tasks"),
        (sizes > 1, "its executors differ in size, so each counts as a multiple of the commonest"),
        (log.settings.has_profiles, "some stages ask for other resources, but all tasks are taken to need one slot"),
        (log.untimed_tasks > 0, &untimed),
        (lost > 0, &lost_ends),
        // The reader's own error would quote the value.
        (
            allocation(&log.allocation).is_err(),
            "a value under spark.dynamicAllocation is unreadable, so its policy is left out",
        ),
        (hollow > 0, &hollow_jobs),
    ];
    doubts.map(|(applies, doubt)| applies.then(|| doubt.to_owned())).into_iter().flatten()
}

impl Application {
    /// None if nothing in the log has ended.
    fn of(log: &Log, id: String, kind: Option<ApplicationKind>, notes: &mut Vec<String>) -> Option<Self> {
        let spans = || log.stages.values().filter_map(Log::span);
        let submits = log.jobs.values().filter_map(|job| job.submit).chain(spans().map(|span| span.0));
        let start = log.start.or(submits.min())?;
        let last_job = log.jobs.values().filter_map(|job| job.end).max();
        let end = log.end.or(last_job).or(spans().map(|span| span.1).max()).filter(|&end| end > start)?;

        let (graph, slots) = (graph::of(log, end, kind), executors::slots_of(log));
        let (vertices, kind) = (&graph.vertices, graph.requests.kind);
        let last_work = vertices.iter().map(|vertex| vertex.end).fold(start, i64::max);
        let mut executors = Executors::of(log, &slots, start, last_work);
        let policy = Policy::of(log, &executors);
        if policy.is_on {
            executors.start_with(policy.initial(None, None), policy.usual_boot());
        }
        let is_elastic = policy.is_on || kind == ApplicationKind::Stream;
        let cold = if is_elastic { ColdStart::of(log, &slots) } else { ColdStart::default() };
        let mut cached = HashSet::new();
        let stage = |vertex: &Vertex<'_>| {
            let mut work = Work::of(vertex.run, |executor| slots[&executor], &cold, end);
            let (from, to) = (seconds(vertex.submit - start), seconds(vertex.end - start));
            work.add_lost(vertex.run.lost_tasks, to - from, executors.usual_slots(from, to));
            let Work { tasks, first_wave } = work;
            // Only a stage that was cut off by the end can be left without a task.
            let tasks = if tasks.is_empty() { vec![0.0] } else { tasks };
            let mut stage = ListedStage::new(stage_name(vertex), TaskList::Each(tasks.into()));
            stage.delay = match vertex.after.iter().map(|&earlier| vertices[earlier].end).max() {
                Some(free) => seconds(vertex.submit - free).max(0.0),
                // The wait for the first executor then holds on a cluster of any size.
                None => seconds(vertex.submit - start).max(executors.first_arrival()),
            };
            (stage.after, stage.first_wave) = (vertex.after.clone(), first_wave);
            // The first stage to name an RDD computes it. No event says when one was dropped, only before which job.
            let is_kept = |rdd: &&u64| log.unpersisted.get(rdd).is_none_or(|&jobs| jobs == log.jobs.len());
            stage.caches = vertex.run.cached.iter().filter(is_kept).filter(|&&rdd| cached.insert(rdd)).count() > 0;
            stage
        };
        let mut stages: Vec<_> = vertices.iter().map(stage).collect();
        if end > last_work {
            let awaited: HashSet<_> = vertices.iter().flat_map(|vertex| &vertex.after).collect();
            let mut last = ListedStage::new(LAST_STAGE, TaskList::Each([].into()));
            last.after = (0..vertices.len()).filter(|number| !awaited.contains(number)).collect();
            last.delay = seconds(end - last_work);
            stages.push(last);
        }

        let (waiting, running) = log.attempts().fold((0.0, 0.0), |(waiting, running), attempt| {
            let length = attempt.finish - attempt.launch;
            (waiting + seconds(attempt.fetch_wait.min(length)), running + seconds(length))
        });
        notes.extend(doubts(log, slots.values().collect::<HashSet<_>>().len()).map(|doubt| format!("{id}: {doubt}")));
        let barriers = vertices.iter().zip(&stages).filter(|(vertex, _)| vertex.run.is_barrier);
        let barriers = barriers.map(|(_, stage)| (stage.name().to_owned(), stage.work.count()));
        let requests = listing::requests(&graph, log, start);
        let class = stem(log.name.as_deref().unwrap_or_default());
        Some(Self {
            id,
            class: if class.is_empty() { "application".to_owned() } else { class },
            start,
            measured: seconds(end - start),
            ending: ending(log),
            kind,
            evidence: graph.requests.evidence,
            pools: pools(&requests),
            requests,
            jobs: listing::ended_jobs(&graph, log, start),
            tail: seconds(end - last_work),
            barrier: barriers.max_by_key(|barrier| barrier.1),
            stages,
            executors,
            policy,
            cold_start: seconds(cold.extra),
            fetch_wait: if running > 0.0 { waiting / running } else { 0.0 },
        })
    }

    /// The applications of `logs`, in the order of their starts. They are of `kind`, if that is given.
    pub(in crate::history) fn all(logs: Vec<Log>, kind: Option<ApplicationKind>, notes: &mut Vec<String>) -> Vec<Self> {
        let id = |log: &Log| {
            let file = || Path::new(&log.source).file_name().unwrap_or_default().to_string_lossy().into_owned();
            log.id.clone().unwrap_or_else(file)
        };
        let (mut all, mut repeated, mut empty) = (Vec::new(), Vec::new(), Vec::new());
        for mut copies in grouped(logs, |log| (id(log), log.start)) {
            // One may have been taken while the application ran.
            copies.sort_by_key(|log| std::cmp::Reverse((log.end.is_some(), log.records())));
            let id = id(&copies[0]);
            repeated.extend((copies.len() > 1).then(|| id.clone()));
            copies[0].count_lost_tasks(MOST_LOST_TASKS);
            match Self::of(&copies[0], id.clone(), kind, notes) {
                Some(application) => all.push(application),
                None => empty.push(id),
            }
        }
        if !repeated.is_empty() {
            notes.push(format!("left out the second copy of {}", some_of("application", &repeated)));
        }
        if !empty.is_empty() {
            notes.push(format!("left out {} of which nothing has ended", some_of("application", &empty)));
        }
        all.sort_by_key(|application| application.start);
        if all.iter().map(|application| &application.class).collect::<HashSet<_>>().len() > MAX_NAMES {
            all.iter_mut().for_each(|application| application.class = size_name(application.tasks()).to_owned());
        }
        all
    }

    /// Those of its stages that have tasks.
    pub(crate) fn working_stages(&self) -> impl Iterator<Item = &ListedStage> {
        self.stages.iter().filter(|stage| stage.work.count() > 0)
    }

    pub(crate) fn tasks(&self) -> usize {
        self.stages.iter().map(|stage| stage.work.count()).sum()
    }

    pub(crate) fn work(&self) -> f64 {
        self.stages.iter().map(|stage| stage.work.total()).sum()
    }

    /// Its executors as recorded, or `count` of them.
    pub(crate) fn nodes(&self, count: Option<u32>) -> Level<u32> {
        let timeline = count.map_or_else(|| self.executors.recorded.clone(), |count| self.executors.resized(count));
        Level::steps(timeline).expect("a timeline starts at 0 and its times rise")
    }

    pub(super) fn job(&self) -> ListedJob {
        ListedJob::new(0.0, self.stages.clone())
    }

    /// Gives `draft` what its jobs count on.
    pub(super) fn equip(&self, draft: &mut Draft) {
        draft.spec.cluster.cold_start = self.cold_start;
        draft.spec.cluster.queues = self.pools.iter().map(Queue::new).collect();
        if !self.pools.is_empty() {
            draft.remark("cluster.queues", "A log has no pool's weight or least share: see your fairscheduler.xml.");
        }
    }

    /// Its own cluster around a stand-in for its jobs: with as many executors as it had at most, or with its policy.
    pub(super) fn frame(&self, has_policy: bool) -> Draft {
        let mut draft = draft("", stand_in(self.pools.first().unwrap_or(&self.class)), self.shape(), None);
        self.equip(&mut draft);
        if has_policy {
            self.policy.give_platform(&mut draft);
            self.policy.give_law(&mut draft, self.executors.peak());
        }
        draft
    }

    /// As recorded.
    pub(super) fn figures(&self) -> RunSummary {
        RunSummary::new(&self.executors.present, self.measured, self.jobs.iter().map(|job| job.measured).collect())
    }

    pub(crate) fn waiting_requests(&self) -> usize {
        self.requests.iter().filter(|request| !request.after.is_empty()).count()
    }

    /// Its pool, where those differ.
    pub(super) fn class_of<'a>(&'a self, request: &'a Request) -> &'a str {
        if self.pools.is_empty() { &self.class } else { &request.pool }
    }

    /// Whether it was stopped from outside, and not when its last job had ended.
    pub(super) fn ends_by_the_clock(&self) -> bool {
        self.kind == ApplicationKind::Stream && self.tail > seconds(PROMPT)
    }

    fn shape(&self) -> Shape {
        Shape::executors(self.executors.peak(), self.executors.slots)
    }

    /// Whether `other` looks like a run of the same application on like data. Adaptive execution can add or drop a few
    /// stages, and the number of tasks can follow the size of the cluster.
    pub(crate) fn is_like(&self, other: &Self) -> bool {
        let within = |factor: f64, a: f64, b: f64| a <= factor * b && b <= factor * a;
        (self.class == other.class || self.tasks() == other.tasks())
            && within(1.1, self.working_stages().count() as f64, other.working_stages().count() as f64)
            && within(2.0, self.work(), other.work())
    }

    /// The share of its work in stages that have exactly one task for each slot of its cluster.
    pub(crate) fn share_cut_to_fit(&self) -> f64 {
        let slots = u64::from(self.executors.peak()) * u64::from(self.executors.slots);
        let fitting = self.stages.iter().filter(|stage| slots > 1 && stage.work.count() as u64 == slots);
        fitting.map(|stage| stage.work.total()).sum::<f64>() / self.work().max(f64::MIN_POSITIVE)
    }
}
