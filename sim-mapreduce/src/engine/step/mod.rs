//! The engine: its parts, and the steps that carry an event from one to the next.

/// What the scheduler may look at. A method would borrow the scheduler too.
macro_rules! view {
    ($engine:ident) => {
        crate::engine::scheduler::View {
            now: $engine.clock.now(),
            jobs: &$engine.jobs,
            attempts: &$engine.attempts,
            workers: &$engine.workers,
        }
    };
}

mod arrivals;
mod attempts;
mod dependability;
mod dispatch;
mod flow;
mod fork;
mod hazards;
mod instant;
mod nodes;
mod phases;
mod readings;
mod recovery;
mod stopping;
mod watchdog;

use std::sync::Arc;

pub(crate) use dependability::Threat;
pub(crate) use hazards::{Downtime, FailureMode};
pub(crate) use stopping::Pause;
use stopping::Stopping;
use watchdog::Watchdog;
pub use watchdog::{Halt, HaltCause};

use super::fleet::{ColdStarts, Fleet, IdleTimes, Masters, Outages, Shocks, Workers};
use super::ids::Task;
use super::jobs::{Attempts, History, Jobs};
use super::kernel::{Clock, Purpose, Setting};
use super::observers::{Cause, Controls, Detail, EventKind, Log, Meter, Sensors, TaskRun};
use super::profile::{Features as F, Profile};
use super::scheduler::{
    Discipline, Holders, Locality, Placement, ReadyQueues, Shares, SlowStart, Speculator, WorkLeft,
};
use super::storage::{Blocks, Outputs};
use super::workload::{ClassArrivals, Clients, JobSource, OpenArrivals, Proxy, Retries};
use crate::model::{Model, Run};
use crate::plan::Plan;

#[derive(Clone)]
pub(crate) struct Engine {
    model: Model,
    plan: Arc<Plan>,
    features: F,
    clock: Clock,
    stopping: Stopping,
    watchdog: Watchdog,

    arrivals: OpenArrivals,
    clients: Option<Box<Clients>>,
    class_arrivals: Option<Box<ClassArrivals>>,
    retries: Retries,
    proxy: Proxy,
    source: JobSource,

    jobs: Jobs,
    history: History,
    attempts: Attempts,

    queues: ReadyQueues,
    placement: Placement,
    holders: Holders,
    work_left: WorkLeft,
    slow_start: SlowStart,
    speculator: Speculator,
    locality: Locality,

    fleet: Fleet,
    workers: Workers,
    outages: Outages,
    shocks: Option<Box<Shocks>>,
    masters: Option<Box<Masters>>,
    idle_times: IdleTimes,
    cold_starts: ColdStarts,

    blocks: Option<Box<Blocks>>,
    outputs: Outputs,

    meter: Meter,
    log: Log,
    sensors: Option<Box<Sensors>>,
    controls: Option<Box<Controls>>,
}

impl Engine {
    /// A replication before anything has happened, with `run` in place of the model's own.
    pub(crate) fn new(model: &Model, run: Run, purpose: Purpose, replication: u32) -> Self {
        let (seed, mut clock) = (purpose.seed(run.seed, replication), Clock::new());
        let (workload, cluster, plan) = (&model.workload, &model.cluster, Arc::new(Plan::new(&model.workload)));
        let features = F::of(model, &plan, run.until);
        let mut engine = Self {
            stopping: Stopping::new(run),
            watchdog: Watchdog::default(),
            arrivals: OpenArrivals::new(&workload.arrivals, seed),
            clients: Clients::of(&workload.arrivals, seed).map(Box::new),
            class_arrivals: ClassArrivals::of(workload, seed, &mut clock).map(Box::new),
            retries: Retries::new(seed),
            proxy: Proxy::new(&model.admission, seed),
            source: JobSource::new(model, plan.clone(), seed),
            jobs: Jobs::new(plan.clone(), features.has(F::SPLIT_SLOTS)),
            history: History::default(),
            attempts: Attempts::new(),
            queues: ReadyQueues::new(Discipline::of(cluster.scheduler), Shares::of(model)),
            placement: Placement::new(cluster.slots, seed),
            holders: Holders::default(),
            work_left: WorkLeft::default(),
            slow_start: SlowStart::new(&model.hadoop),
            speculator: Speculator::new(model.hadoop.speculation.unwrap_or_default().after),
            locality: Locality::new(cluster.racks),
            fleet: Fleet::new(model, seed),
            workers: Workers::new(cluster),
            outages: Outages::new(model, seed, &mut clock),
            shocks: Shocks::of(model, seed, &mut clock).map(Box::new),
            masters: Masters::of(model, seed, &mut clock).map(Box::new),
            idle_times: IdleTimes::new(model.departure()),
            cold_starts: ColdStarts::new(cluster),
            blocks: Blocks::of(model, seed).map(Box::new),
            outputs: Outputs::default(),
            meter: Meter::new(workload.class_names().len()),
            log: Log::default(),
            sensors: Sensors::of(model, &mut clock).map(Box::new),
            controls: None,
            model: model.clone(),
            plan,
            features,
            clock,
        };
        engine.start_fleet();
        Setting::ALL.into_iter().for_each(|setting| engine.schedule_step(setting));
        engine.start_run();
        engine
    }

    pub(crate) fn model(&self) -> &Model {
        &self.model
    }

    /// Acts on the cluster between two instants, unless the run is over, and then fills the slots.
    fn intervene(&mut self, act: impl FnOnce(&mut Self)) {
        if !self.is_over() {
            self.clock.set(self.time());
            act(self);
            self.fill_slots_after_anything();
        }
    }

    /// Logs an event, if the log goes into such `detail`.
    #[inline(always)]
    fn note(&mut self, p: impl Profile, detail: Detail, event: impl FnOnce(&Self) -> EventKind) {
        if p.has(F::LOG) && self.log.wants(detail) {
            self.log.push(self.clock.now(), event(self));
        }
    }

    #[inline(always)]
    fn note_task(&mut self, p: impl Profile, task: Task, node: usize, event: impl FnOnce(TaskRun) -> EventKind) {
        self.note(p, Detail::Tasks, |engine| event(engine.task_run(task, node)));
    }

    #[inline(always)]
    fn explain(&mut self, cause: impl FnOnce(&Self) -> Cause) {
        self.note(self.features, Detail::Causes, |engine| EventKind::Cause(cause(engine)));
    }

    #[cold]
    fn task_run(&self, task: Task, node: usize) -> TaskRun {
        let (stage, job) = (&self.jobs[task.stage], self.jobs.job_of(task.stage).origin.number);
        TaskRun { job, phase: stage.slot, stage: stage.number, task: task.number, node: node as u32 }
    }
}
