//! Replays the event log of a model with any of Hadoop's mechanisms, and checks what must hold on every path.

use std::collections::{BTreeMap, BTreeSet};

use sim_mapreduce::cluster::{Event, EventKind, NodeState, Phase, Simulation, TaskRun, Totals};
use sim_mapreduce::model::{Arrivals, Output, Slots, Spec};

use crate::specs::{assert_close, close};

#[derive(Default)]
struct Job {
    arrival: f64,
    link: usize,
    is_reducing: bool,
    started: BTreeSet<(Phase, u32)>,
    /// The tasks whose results are there, and those that ever finished.
    done: BTreeSet<(Phase, u32)>,
    finished: BTreeSet<(Phase, u32)>,
    failures: BTreeMap<(Phase, u32), u32>,
}

struct Attempt {
    run: TaskRun,
    work: f64,
    served: f64,
    /// What is left of its stretch, while it is on the cores.
    left: Option<f64>,
}

pub(super) struct Audit<'a> {
    spec: &'a Spec,
    nodes: Vec<(NodeState, Vec<Attempt>)>,
    jobs: BTreeMap<u64, Job>,
    sums: Totals,
}

impl<'a> Audit<'a> {
    pub(super) fn new(spec: &'a Spec) -> Self {
        let state = |node| if node < spec.cluster.nodes.initial() { NodeState::Up } else { NodeState::Absent };
        let nodes = (0..spec.size_range().1).map(|node| (state(node), Vec::new())).collect();
        Self { spec, nodes, jobs: BTreeMap::new(), sums: Totals::default() }
    }

    fn runs(&self) -> impl Iterator<Item = TaskRun> {
        self.nodes.iter().flat_map(|node| &node.1).map(|attempt| attempt.run)
    }

    fn has_room(&self, node: usize, phase: Phase) -> bool {
        let ((state, attempts), slots) = (&self.nodes[node], self.spec.cluster.slots);
        let taken = attempts.iter().filter(|it| matches!(slots, Slots::Shared(_)) || it.run.phase == phase).count();
        *state == NodeState::Up
            && taken < if phase == Phase::Map { slots.for_maps() } else { slots.for_reduces() } as usize
    }

    fn pass_time(&mut self, to: f64) {
        let seconds = to - std::mem::replace(&mut self.sums.seconds, to);
        assert!(seconds >= 0.0, "time runs forward");
        let (cores, contention) = (f64::from(self.spec.cluster.cores), self.spec.cluster.contention);
        self.sums.jobs.job_seconds += seconds * self.jobs.len() as f64;
        for (state, attempts) in self.nodes.iter_mut().filter(|_| seconds > 0.0) {
            assert!(attempts.is_empty() || matches!(state, NodeState::Up | NodeState::Draining));
            let is_held = self.spec.departure().output == Output::Holds && !self.jobs.is_empty();
            assert!(*state != NodeState::Draining || !attempts.is_empty() || is_held, "a drained node lingers");
            let busy = attempts.iter().filter(|attempt| attempt.left.is_some()).count() as f64;
            let served = seconds * (cores / busy).min(1.0) / (1.0 + contention * (busy - cores).max(0.0));
            self.sums.busy_slot_seconds += seconds * attempts.len() as f64;
            self.sums.busy_core_seconds += seconds * busy.min(cores);
            for attempt in attempts {
                let Some(left) = &mut attempt.left else { continue };
                (*left, attempt.served) = (*left - served, attempt.served + served);
                assert!(*left > -1e-7, "{:?} runs past its work", attempt.run);
            }
        }
    }

    fn job(&mut self, number: u64) -> &mut Job {
        self.jobs.get_mut(&number).expect("the job is in the cluster")
    }

    fn attempt(&mut self, run: TaskRun) -> &mut Attempt {
        self.nodes[run.node as usize].1.iter_mut().find(|attempt| attempt.run == run).expect("it has a slot")
    }

    fn stop(&mut self, run: TaskRun) -> Attempt {
        let attempts = &mut self.nodes[run.node as usize].1;
        attempts.remove(attempts.iter().position(|attempt| attempt.run == run).expect("it has a slot"))
    }

    /// The job's maps and reduces, where the model says.
    fn task_counts(&self, number: u64) -> Option<[usize; 2]> {
        let Arrivals::Listed(list) = &self.spec.workload.arrivals else { return None };
        let stages = &list.jobs[number as usize].links[self.jobs[&number].link].stages;
        Some([0, 1].map(|at| stages.get(at).filter(|stage| stage.name.is_none()).map_or(0, |stage| stage.work.count())))
    }

    fn replay(&mut self, Event { time, kind }: Event) {
        self.pass_time(time);
        match kind {
            EventKind::Admitted { job, .. } => _ = self.jobs.insert(job, Job { arrival: time, ..Job::default() }),
            EventKind::Rejected { .. } => self.sums.jobs.rejected += 1,
            EventKind::TaskStarted { run, work } => self.start(run, work),
            EventKind::TaskBusy { run, work } => assert!(self.attempt(run).left.replace(work).is_none()),
            EventKind::TaskIdle { run } => assert_close(self.attempt(run).left.take().unwrap(), 0.0),
            EventKind::TaskFinished { run } => self.finish(run),
            EventKind::TaskInterrupted { run, .. } => _ = self.stop(run),
            EventKind::TaskKilled { run } => {
                self.stop(run);
                self.sums.attempts.killed += 1;
            }
            EventKind::TaskFailed { run } => {
                assert!(self.stop(run).left.is_none());
                *self.job(run.job).failures.entry((run.phase, run.task)).or_default() += 1;
                self.sums.attempts.failed += 1;
            }
            EventKind::OutputLost { run } => assert!(self.job(run.job).done.remove(&(Phase::Map, run.task))),
            EventKind::Reducing { job } => assert!(!std::mem::replace(&mut self.job(job).is_reducing, true)),
            EventKind::Chained { job: number, .. } => {
                let Job { arrival, link, .. } = self.end(number, false);
                self.jobs.insert(number, Job { arrival, link: link + 1, ..Job::default() });
            }
            EventKind::Completed { job, .. } => {
                self.sums.jobs.response_seconds += time - self.end(job, false).arrival;
                self.sums.jobs.completed += 1;
            }
            EventKind::Failed { job, .. } => {
                self.end(job, true);
                self.sums.jobs.failed += 1;
            }
            EventKind::Node { node, state } => {
                self.nodes.resize_with(self.nodes.len().max(node as usize + 1), || (NodeState::Absent, Vec::new()));
                self.nodes[node as usize].0 = state;
            }
            _ => {}
        }
    }

    fn start(&mut self, run: TaskRun, work: f64) {
        assert!(self.has_room(run.node as usize, run.phase), "{run:?} took a slot that was not free");
        let twins: Vec<_> =
            self.runs().filter(|it| (it.job, it.phase, it.task) == (run.job, run.phase, run.task)).collect();
        assert!(twins.len() <= usize::from(self.spec.hadoop.speculation.is_some()), "{run:?} is one too many");
        assert!(twins.iter().all(|twin| twin.node != run.node), "{run:?} is beside its twin");
        if let (Phase::Reduce, Some([maps, _])) = (run.phase, self.task_counts(run.job)) {
            let done = self.jobs[&run.job].done.iter().filter(|task| task.0 == Phase::Map).count();
            assert!(done as f64 >= self.spec.hadoop.slow_start * maps as f64 - 1e-9, "{run:?} started too soon");
        }
        let job = self.job(run.job);
        assert!(!job.done.contains(&(run.phase, run.task)), "{run:?} is done already");
        job.started.insert((run.phase, run.task));
        self.nodes[run.node as usize].1.push(Attempt { run, work, served: 0.0, left: None });
    }

    fn finish(&mut self, run: TaskRun) {
        let (attempt, spec) = (self.stop(run), self.spec);
        let speeds = spec.cluster.groups.iter().flat_map(|group| vec![group.speed; group.nodes as usize]);
        let work = attempt.served * speeds.into_iter().nth(run.node as usize).unwrap_or(1.0);
        let mut factors = vec![1.0];
        factors.extend(
            spec.storage.iter().filter(|_| run.phase == Phase::Map).flat_map(|it| [it.rack_read, it.remote_read]),
        );
        let straggles = spec.hadoop.stragglers.as_ref().map_or(1.0, |it| it.slowdown.constant().unwrap());
        let did_its_work =
            factors.iter().any(|read| [1.0, straggles].iter().any(|slow| close(work, attempt.work * read * slow)));
        assert!(did_its_work, "{run:?} did {work} for {}", attempt.work);
        let job = self.job(run.job);
        assert!(run.phase == Phase::Map || job.is_reducing, "{run:?} finished before the maps");
        assert!(job.done.insert((run.phase, run.task)), "{run:?} finished twice");
        match (job.finished.insert((run.phase, run.task)), run.phase) {
            (false, _) => self.sums.attempts.reruns += 1,
            (true, Phase::Map) => self.sums.maps += 1,
            (true, Phase::Reduce) => self.sums.reduces += 1,
        }
    }

    fn end(&mut self, number: u64, has_failed: bool) -> Job {
        assert!(self.runs().all(|run| run.job != number), "job {number} left an attempt behind");
        let (counts, job) = (self.task_counts(number), self.jobs.remove(&number).unwrap());
        let (worst, most) = (job.failures.values().max().copied(), self.spec.hadoop.max_attempts);
        assert_eq!(has_failed, most.is_some() && worst >= most, "job {number} had {worst:?} failures");
        if !has_failed {
            assert!(!job.started.is_empty() && job.started == job.finished, "job {number} left a task undone");
            assert!(counts.is_none_or(|[maps, reduces]| job.finished.len() == maps + reduces));
        }
        job
    }

    /// Replays what was recorded, and compares the sums with the simulation's own.
    pub(super) fn catch_up(&mut self, simulation: &mut Simulation) {
        simulation.take_events().for_each(|event| self.replay(event));
        self.pass_time(simulation.time());
        let (totals, snapshot, sums) = (simulation.totals(), simulation.snapshot(), &self.sums);
        let counts = |Totals { jobs, attempts, maps, reduces, .. }: Totals| {
            [
                jobs.rejected,
                jobs.completed,
                jobs.failed,
                attempts.failed,
                attempts.killed,
                attempts.reruns,
                maps,
                reduces,
            ]
        };
        assert_eq!(counts(totals), counts(*sums));
        assert_eq!([totals.jobs.unfinished() as usize, snapshot.jobs as usize], [self.jobs.len(); 2]);
        assert_eq!(snapshot.running_tasks as usize, self.runs().count());
        assert_close(totals.busy_slot_seconds, sums.busy_slot_seconds);
        assert_close(totals.busy_core_seconds, sums.busy_core_seconds);
        assert_close(totals.jobs.response_seconds, sums.jobs.response_seconds);
        assert_close(totals.jobs.job_seconds, sums.jobs.job_seconds);
        let is_free = |phase| (0..self.nodes.len()).any(|node| self.has_room(node, phase));
        let may_hold_back =
            self.spec.hadoop.slow_start < 1.0 || self.spec.storage.as_ref().is_some_and(|it| it.locality_wait > 0.0);
        assert!(may_hold_back || snapshot.queued_jobs == 0 || !is_free(Phase::Map) || !is_free(Phase::Reduce));
        for block in 0..self.spec.storage.as_ref().map_or(0, |storage| storage.blocks) {
            let states: BTreeMap<_, _> =
                simulation.replicas(block).iter().map(|&node| (node, self.nodes[node as usize].0)).collect();
            assert_eq!(states.len(), simulation.replicas(block).len(), "a node holds block {block} twice");
            assert!(states.values().all(|state| !matches!(state, NodeState::Absent | NodeState::Booting)));
            let readable = states.values().filter(|&&state| state != NodeState::Down).count();
            assert!(readable <= self.spec.storage.as_ref().unwrap().replicas as usize);
        }
    }
}
