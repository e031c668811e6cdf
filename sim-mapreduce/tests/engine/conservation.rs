//! Laws that hold on every path of every model, checked by replaying the event log.

use std::collections::BTreeMap;

use proptest::prelude::*;
use sim_mapreduce::cluster::{Event, EventKind, NodeState, Phase, Simulation, TaskRun};
use sim_mapreduce::model::{Arrivals, Platform, Recovery, Slots, Spec, Until};

use crate::loops::{Meddling, with_loops};
use crate::scenarios::{Shape, seeded};
use crate::specs::{assert_close, recording, until};

const PHASES: [Phase; 2] = [Phase::Map, Phase::Reduce];

struct Job {
    arrival: f64,
    phase: Phase,
    /// Since when the phase's tasks have been ready. A random setup hides this until the first start.
    ready: Option<f64>,
    /// The tasks of the phase that have started at least once.
    started: u32,
    /// By number: when the task lost its node, and the work it must start again with.
    interrupted: BTreeMap<u32, (f64, f64)>,
}

struct Running {
    run: TaskRun,
    work: f64,
    left: f64,
}

/// The cluster as the log tells it.
struct Audit<'a> {
    spec: &'a Spec,
    now: f64,
    nodes: Vec<(NodeState, Vec<Running>)>,
    jobs: BTreeMap<u64, Job>,
    /// For each phase, the end of the last stretch of time in which a slot for it stood free.
    free_until: [f64; 2],
    sums: Sums,
}

#[derive(Default)]
struct Sums {
    arrived: u64,
    rejected: u64,
    completed: u64,
    tasks: [u64; 2],
    response_seconds: f64,
    slot_seconds: f64,
    core_seconds: f64,
    up_seconds: f64,
    paid_seconds: f64,
}

impl<'a> Audit<'a> {
    fn new(spec: &'a Spec) -> Self {
        let state = |node| if node < spec.cluster.nodes.initial() { NodeState::Up } else { NodeState::Absent };
        let nodes = (0..spec.size_range().1).map(|node| (state(node), Vec::new())).collect();
        Self { spec, now: 0.0, nodes, jobs: BTreeMap::new(), free_until: [0.0; 2], sums: Sums::default() }
    }

    fn has_room(&self, node: usize, phase: Phase) -> bool {
        let ((state, tasks), slots) = (&self.nodes[node], self.spec.cluster.slots);
        let rivals = tasks.iter().filter(|task| matches!(slots, Slots::Shared(_)) || task.run.phase == phase);
        let slots = if phase == Phase::Map { slots.for_maps() } else { slots.for_reduces() };
        *state == NodeState::Up && rivals.count() < slots as usize
    }

    fn has_free_slot(&self, phase: Phase) -> bool {
        (0..self.nodes.len()).any(|node| self.has_room(node, phase))
    }

    fn pass_time(&mut self, to: f64) {
        assert!(to >= self.now, "time runs forward");
        let seconds = to - std::mem::replace(&mut self.now, to);
        if seconds == 0.0 {
            return;
        }
        for phase in PHASES {
            if self.has_free_slot(phase) {
                self.free_until[phase as usize] = to;
            }
        }
        let (cores, contention) = (f64::from(self.spec.cluster.cores), self.spec.cluster.contention);
        for (state, tasks) in &mut self.nodes {
            let (load, up) = (tasks.len() as f64, matches!(state, NodeState::Up | NodeState::Draining));
            assert!(up || tasks.is_empty(), "a node that is {state:?} runs a task");
            assert!(*state != NodeState::Draining || !tasks.is_empty(), "a drained node lingers");
            let speed = (cores / load).min(1.0) / (1.0 + contention * (load - cores).max(0.0));
            tasks.iter_mut().for_each(|task| task.left -= seconds * speed);
            assert!(tasks.iter().all(|task| task.left > -1e-7), "a task runs past its work");
            self.sums.slot_seconds += seconds * load;
            self.sums.core_seconds += seconds * load.min(cores);
            self.sums.up_seconds += seconds * f64::from(up);
            self.sums.paid_seconds += seconds * f64::from(*state != NodeState::Absent);
        }
    }

    fn replay(&mut self, Event { time, kind }: Event) {
        self.pass_time(time);
        match kind {
            EventKind::Admitted { job, class } => self.admit(job, class as usize),
            EventKind::Rejected { .. } => {
                self.sums.arrived += 1;
                self.sums.rejected += 1;
            }
            EventKind::TaskStarted { run, work } => self.start(run, work),
            EventKind::TaskFinished { run } => {
                assert_close(self.stop(run).left, 0.0);
                self.sums.tasks[run.phase as usize] += 1;
            }
            EventKind::TaskInterrupted { run, left } => {
                let task = self.stop(run);
                assert_close(left, task.left);
                let again = if self.spec.failures.recovery == Recovery::Resume { left } else { task.work };
                self.jobs.get_mut(&run.job).unwrap().interrupted.insert(run.task, (time, again));
            }
            EventKind::Reducing { job } => {
                let maps = self.end_phase(job);
                self.jobs.insert(job, Job { phase: Phase::Reduce, ready: Some(time), started: 0, ..maps });
            }
            EventKind::Completed { job, .. } => {
                self.sums.response_seconds += time - self.end_phase(job).arrival;
                self.sums.completed += 1;
            }
            EventKind::Node { node, state } => self.nodes[node as usize].0 = state,
            _ => {}
        }
    }

    fn admit(&mut self, number: u64, class: usize) {
        let setup = match &self.spec.workload.arrivals {
            Arrivals::Listed(list) => Some(list.jobs[number as usize].links[0].setup),
            _ => self.spec.workload.jobs[class].links[0].setup.constant(),
        };
        let ready = setup.map(|setup| self.now + setup);
        self.jobs.insert(
            number,
            Job { arrival: self.now, phase: Phase::Map, ready, started: 0, interrupted: BTreeMap::new() },
        );
        self.sums.arrived += 1;
    }

    fn start(&mut self, run: TaskRun, work: f64) {
        assert!(self.has_room(run.node as usize, run.phase), "{run:?} took a slot that was not free");
        let job = self.jobs.get_mut(&run.job).unwrap();
        assert_eq!(run.phase, job.phase);
        let ready = if let Some((task, (since, again))) = job.interrupted.pop_first() {
            assert_eq!(run.task, task, "the lowest-numbered waiting task goes first");
            assert_close(work, again);
            since
        } else {
            assert_eq!(run.task, job.started, "each task starts once");
            job.started += 1;
            *job.ready.get_or_insert(self.now)
        };
        assert!(ready <= self.now + 1e-7, "{run:?} started during its job's setup");
        assert!(self.free_until[run.phase as usize] <= ready + 1e-7, "{run:?} waited beside a free slot");
        self.nodes[run.node as usize].1.push(Running { run, work, left: work });
    }

    fn stop(&mut self, run: TaskRun) -> Running {
        let tasks = &mut self.nodes[run.node as usize].1;
        tasks.remove(tasks.iter().position(|task| task.run == run).expect("only a running task stops"))
    }

    fn end_phase(&mut self, number: u64) -> Job {
        let job = self.jobs.remove(&number).expect("only a job in the cluster moves on");
        let running = self.nodes.iter().flat_map(|node| &node.1).any(|task| task.run.job == number);
        assert!(job.started > 0 && job.interrupted.is_empty() && !running, "job {number} left a task behind");
        job
    }

    fn reconcile(&mut self, simulation: &Simulation) {
        self.pass_time(simulation.time());
        let (totals, snapshot, sums) = (simulation.totals(), simulation.snapshot(), &self.sums);
        let jobs = totals.jobs;
        assert_eq!((jobs.arrived, jobs.rejected, jobs.completed), (sums.arrived, sums.rejected, sums.completed));
        assert_eq!(jobs.arrived, jobs.rejected + jobs.completed + u64::from(snapshot.jobs));
        assert_eq!([totals.maps, totals.reduces], sums.tasks);
        assert_eq!(snapshot.running_tasks as usize, self.nodes.iter().map(|node| node.1.len()).sum());
        assert_eq!(
            snapshot.size + snapshot.nodes_draining,
            snapshot.nodes_up + snapshot.nodes_booting + snapshot.nodes_down
        );
        assert!(snapshot.queued_jobs == 0 || !PHASES.into_iter().all(|phase| self.has_free_slot(phase)));
        assert_close(totals.busy_slot_seconds, sums.slot_seconds);
        assert_close(totals.busy_core_seconds, sums.core_seconds);
        assert_close(totals.up_node_seconds, sums.up_seconds);
        assert_close(totals.paid_node_seconds, sums.paid_seconds);
        assert_close(jobs.response_seconds, sums.response_seconds);
        // Little's law on the path: the area under the number of jobs is the sum of their stays.
        let ages: f64 = self.jobs.values().map(|job| self.now - job.arrival).sum();
        assert_close(jobs.job_seconds, sums.response_seconds + ages);
    }
}

fn audit(spec: Spec, meddling: Meddling) {
    let seed = spec.run.seed;
    let mut spec = until(spec, Until::Time(400.0));
    spec.run.seed = seed;
    let spec = crate::specs::model(&spec);
    let (mut simulation, mut audit) = (recording(&spec), Audit::new(&spec));
    for time in [7.0, 50.0, 400.0] {
        simulation.advance_to(time).unwrap();
        simulation.take_events().for_each(|event| audit.replay(event));
        audit.reconcile(&simulation);
        meddling.apply(&mut simulation, &spec);
    }
}

proptest! {
    #![proptest_config(seeded(600))]

    #[test]
    fn they_are_conserved_under_control(
        mut spec in with_loops(prop_oneof![Shape { chance: true, ..Shape::SMALL }.spec(), Shape { grid: true, ..Shape::SMALL }.spec()]),
        meddling in Meddling::any(),
    ) {
        // This ledger knows no lost output. `hadoop/laws.rs` audits the other platforms.
        spec.cluster.platform = Some(Platform::Ideal);
        audit(spec, meddling);
    }

    #[test]
    fn jobs_work_and_slots_are_conserved(spec in Shape { chance: true, ..Shape::SMALL }.spec()) {
        audit(spec, Meddling::default());
    }
}

proptest! {
    #![proptest_config(seeded(20))]

    #[test]
    fn they_are_conserved_on_crowded_nodes(spec in Shape { chance: true, nodes: 2, slots: 150, tasks: 100, ..Shape::SMALL }.spec()) {
        audit(spec, Meddling::default());
    }

    #[test]
    fn they_are_conserved_on_many_nodes(spec in Shape { chance: true, nodes: 150, tasks: 100, ..Shape::SMALL }.spec()) {
        audit(spec, Meddling::default());
    }
}
