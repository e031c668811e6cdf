//! A [`Model`] as steady-state theory sees it: one value for each level, and what was lost in getting there.
//!
//! The model's types are taken apart without `..`, so that a new mechanism does not compile until it has been
//! decided here what it means for exactness.

use sim_core::{Distribution, Level};

use super::job::{Jobs, Kind};
use super::math::distribution::is_exponential;
use super::solution::{Solution, left_out};
use crate::Metric;
use crate::model::{
    Admission, Arrivals, Breakdowns, Cluster, Failures, Model, Platform, Recovery, Scheduler, Slots, Spec,
};
use crate::model::{Tail, Until, Warmup, Workload};

/// Models that know no failures are still offered if a node is down for at most this share of the time.
const RARELY_DOWN: f64 = 0.05;

pub(super) const RACKS_LEFT_OUT: &str = "the outages of racks are left out";

/// Nodes that are all alike.
#[derive(Clone, Copy)]
pub(super) struct Hardware {
    pub(super) nodes: u32,
    pub(super) cores: u32,
    pub(super) contention: f64,
}

impl Hardware {
    /// The work a second that each of so many tasks on one node does.
    pub(super) fn speed(self, tasks: u32) -> f64 {
        match tasks.saturating_sub(self.cores) {
            0 => 1.0,
            extra => f64::from(self.cores) / f64::from(tasks) / (1.0 + self.contention * f64::from(extra)),
        }
    }

    /// The work a second that so many tasks do together, spread evenly over the nodes.
    pub(super) fn capacity(self, tasks: u32) -> f64 {
        let (each, fuller) = (tasks / self.nodes, tasks % self.nodes);
        let of = |nodes: u32, tasks: u32| f64::from(nodes) * f64::from(tasks) * self.speed(tasks);
        of(self.nodes - fuller, each) + of(fuller, each + 1)
    }

    /// Whether each of so many tasks has a core to itself, when each goes to the least loaded node.
    pub(super) fn has_cores_for(self, tasks: u32) -> bool {
        tasks.div_ceil(self.nodes) <= self.cores
    }
}

/// The nodes, which come and go regardless of the jobs.
pub(super) struct Nodes<'a> {
    pub(super) hardware: Hardware,
    /// From 1 to all of them.
    pub(super) min_up: u32,
    pub(super) slots: Slots,
    pub(super) scheduler: Scheduler,
    pub(super) breakdowns: Option<&'a Breakdowns>,
    pub(super) recovery: Recovery,
    /// The assumptions that are broken for every model.
    pub(super) broken: Vec<String>,
}

impl<'a> Nodes<'a> {
    /// `None` if there are none.
    pub(super) fn of(model: &'a Model) -> Option<Self> {
        let Cluster { ref nodes, cores, slots, scheduler, contention, .. } = model.cluster;
        let Failures { ref breakdowns, recovery, .. } = model.failures;
        let mut broken: Vec<_> = transience(model).map(String::from).into_iter().chain(disturbances(model)).collect();
        let nodes = settle(model, "cluster.nodes", nodes, &mut broken).round() as u32;
        let hardware = Hardware { nodes, cores, contention };
        let min_up = model.cluster.min_up.min(nodes);
        (nodes > 0).then_some(Self {
            hardware,
            min_up,
            slots,
            scheduler,
            breakdowns: breakdowns.as_ref(),
            recovery,
            broken,
        })
    }

    pub(super) fn count(&self) -> u32 {
        self.hardware.nodes
    }

    /// The slots on one node that can take this kind of task.
    pub(super) fn slots_for(&self, kind: Kind) -> u32 {
        match kind {
            Kind::Map => self.slots.for_maps(),
            Kind::Reduce => self.slots.for_reduces(),
        }
    }
}

/// What acts on the nodes that no model knows.
pub(super) fn disturbances(model: &Model) -> Vec<String> {
    let Spec {
        workload: _,
        cluster,
        failures,
        hadoop: _,
        storage: _,
        admission: _,
        slo: _,
        sensors: _,
        control,
        run: _,
        tail: _,
    } = &**model;
    let Cluster {
        nodes,
        min_up: _,
        cores: _,
        slots: _,
        scheduler: _,
        queues,
        cold_start,
        contention: _,
        boot: _,
        drain_timeout: _,
        platform: _,
        shuffle_service: _,
        release: _,
        groups: _,
        racks: _,
        price: _,
        billing_minimum: _,
        spot,
    } = cluster;
    let Failures {
        breakdowns: _,
        recovery: _,
        ref outages,
        ref racks,
        ref rack_outages,
        spares: _,
        shocks: _,
        master: _,
    } = *failures;
    let mut broken = Vec::from_iter(model.dependencies().map(left_out));
    if !queues.is_empty() {
        broken.push("the shares of the queues are left out".into());
    }
    if *cold_start > 0.0 {
        broken.push("the cold start of a node is left out".into());
    }
    if spot.is_some() {
        broken.push("the loss of spot nodes is left out".into());
    }
    if model.platform() != Platform::Ideal && (nodes.min() < nodes.max() || model.platform() == Platform::Spark) {
        broken.push("the platform's ways of removing nodes and placing tasks are left out".into());
    }
    if control.is_some() {
        broken.push("a control law acts on the cluster, and the model holds it as it starts".into());
    }
    if racks.is_some() || !rack_outages.is_empty() {
        broken.push(RACKS_LEFT_OUT.into());
    }
    if outages.iter().any(|outage| outage.node < nodes.max()) {
        broken.push("the listed outages are left out".into());
    }
    broken
}

/// Why the run does not measure the long run, if it does not.
pub(super) fn transience(model: &Model) -> Option<&'static str> {
    let (arrivals, until) = (&model.workload.arrivals, model.run.until);
    // A lone client finds the cluster empty every time, so its first job is like any other.
    let starts_afresh = matches!(arrivals, Arrivals::Clients { count, .. } if count.max() == 1)
        && matches!(until, Until::Jobs(_))
        && model.failures.breakdowns.is_none();
    match model.run.warmup {
        _ if arrivals.are_finite() && !matches!(until, Until::Time(_)) => {
            Some("the run ends when its jobs run out, and the model describes the long run")
        }
        Warmup::Off | Warmup::Jobs(0) | Warmup::Time(0.0) if !starts_afresh => {
            Some("the run starts empty and has no warm-up, and the model describes the long run")
        }
        _ => None,
    }
}

/// A level's value, or its average over the run if it has several.
pub(super) fn settle<T: Copy + PartialOrd + Into<f64>>(
    model: &Model,
    path: &str,
    level: &Level<T>,
    broken: &mut Vec<String>,
) -> f64 {
    level.constant().map(Into::into).unwrap_or_else(|| {
        broken.push(format!("`{path}` changes with time, and the model holds it at its average"));
        level.mean(if let Until::Time(end) = model.run.until { end } else { f64::INFINITY })
    })
}

/// Where jobs come from.
#[derive(Clone, Copy)]
pub(super) enum Inflow<'a> {
    /// Poisson arrivals, or else a renewal process with the given gap.
    Open {
        rate: f64,
        gap: Option<&'a Distribution>,
    },
    Clients {
        count: u32,
        think: &'a Distribution,
        retry: &'a Distribution,
    },
}

/// The nodes and the jobs that they serve.
pub(super) struct System<'a> {
    pub(super) nodes: &'a Nodes<'a>,
    pub(super) source: Inflow<'a>,
    pub(super) jobs: Jobs<'a>,
    /// The admission limit, if it can ever turn a job away.
    pub(super) limit: Option<u32>,
    pub(super) tail: &'a Tail,
    broken: Vec<String>,
}

impl<'a> System<'a> {
    /// `None` if jobs are listed one by one, come in sessions or have `stages`, or no work ever enters.
    pub(super) fn of(model: &'a Model, nodes: &'a Nodes<'a>) -> Option<Self> {
        let (Workload { arrivals, jobs, scale }, Admission { max_jobs }) = (&model.workload, &model.admission);
        if model.workload.has_class_arrivals() || model.workload.has_named_stages() {
            return None;
        }
        let mut broken = nodes.broken.clone();
        broken.extend(model.hadoop_settings().map(left_out));
        let mut limit = max_jobs
            .as_ref()
            .filter(|_| model.can_reject())
            .map(|limit| settle(model, "admission.max_jobs", limit, &mut broken).round() as u32);
        let source = match arrivals {
            Arrivals::Poisson { rate } => {
                Inflow::Open { rate: settle(model, "workload.arrivals.rate", rate, &mut broken), gap: None }
            }
            Arrivals::Renewal { gap } => {
                Inflow::Open { rate: 1.0 / gap.mean(), gap: (!is_exponential(gap)).then_some(gap) }
            }
            Arrivals::Clients { count, think, retry } => {
                let count = settle(model, "workload.arrivals.count", count, &mut broken).round() as u32;
                limit = limit.filter(|&limit| limit < count);
                Inflow::Clients { count, think, retry }
            }
            Arrivals::Listed(_) | Arrivals::Sessions { .. } => return None,
        };
        let jobs = Jobs::new(jobs, settle(model, "workload.scale", scale, &mut broken));
        let is_silent = matches!(source, Inflow::Open { rate: 0.0, .. } | Inflow::Clients { count: 0, .. });
        (!is_silent && limit != Some(0) && jobs.work().mean > 0.0).then_some(Self {
            nodes,
            source,
            jobs,
            limit,
            tail: &model.tail,
            broken,
        })
    }

    /// An empty solution, with the assumptions that are broken for every model.
    pub(super) fn solution(&self, model: &'static str) -> Solution {
        self.assume_a_blind_order(Solution::new(model, self.broken.clone()))
    }

    fn assume_a_blind_order(&self, mut solution: Solution) -> Solution {
        solution.assume(!self.favours_some_jobs(), "the scheduler favours some jobs, and the model treats all alike");
        solution
    }

    /// Whether the order of service depends on a job's work or class.
    pub(super) fn favours_some_jobs(&self) -> bool {
        let classes = &self.jobs.classes;
        self.most_jobs() != Some(1)
            && match self.nodes.scheduler {
                Scheduler::Fifo | Scheduler::Fair | Scheduler::ReduceFirst => false,
                Scheduler::ShortestFirst => self.jobs.work().cv() > 1e-7,
                Scheduler::ShortestRemaining | Scheduler::PreemptivePriority => true,
                Scheduler::Priority => classes.iter().any(|class| class.priority != classes[0].priority),
            }
    }

    /// Likewise for a model that knows no failures. `None` if they matter too much to leave out.
    pub(super) fn solution_without_failures(&self, model: &'static str) -> Option<Solution> {
        self.solution_in_any_order_without_failures(model).map(|solution| self.assume_a_blind_order(solution))
    }

    /// Likewise for one that knows the scheduler's order.
    pub(super) fn solution_in_any_order_without_failures(&self, model: &'static str) -> Option<Solution> {
        let mut solution = Solution::new(model, self.broken.clone());
        solution.assume(self.nodes.breakdowns.is_none(), "nodes fail, and the model leaves that out");
        (self.nodes.breakdowns.is_none() || self.nodes.down_share() <= RARELY_DOWN).then_some(solution)
    }

    /// For a model in which an interrupted task keeps its work.
    pub(super) fn assume_work_is_kept(&self, solution: &mut Solution) {
        let recovery = self.nodes.recovery;
        let is_kept = recovery == Recovery::Resume || recovery == Recovery::Redraw && self.jobs.have_memoryless_tasks();
        solution.assume(is_kept, "an interrupted task starts again, and the model keeps its work (`Resume`)");
    }

    /// The arrival rate, if arrivals are Poisson.
    pub(super) fn poisson_rate(&self) -> Option<f64> {
        if let Inflow::Open { rate, gap: None } = self.source { Some(rate) } else { None }
    }

    /// The most jobs that can be in the cluster.
    pub(super) fn most_jobs(&self) -> Option<u32> {
        self.limit.or(if let Inflow::Clients { count, .. } = self.source { Some(count) } else { None })
    }

    /// The slots on a node, if the cluster is a plain queue for them, where a job holds one from start to finish.
    ///
    /// That is so unless the scheduler favours some jobs: a job that frees a slot and has another task ready runs nothing, and was
    /// admitted before all jobs that wait.
    pub(super) fn queue_slots(&self) -> Option<u32> {
        let (nodes, is_narrow) = (self.nodes.count(), self.jobs.have_one_task_a_phase());
        match self.nodes.slots {
            Slots::Split { map, reduce } if self.jobs.have_reduces() => {
                // With so few jobs, the least loaded node always has a free slot of either kind.
                let slots = map.min(reduce);
                (is_narrow && self.most_jobs().is_some_and(|jobs| jobs <= nodes * slots)).then_some(slots)
            }
            slots => (is_narrow || nodes * slots.for_maps() == 1).then_some(slots.for_maps()),
        }
    }

    /// Sets the utilisations from the mean numbers of busy slots, busy cores and nodes up.
    pub(super) fn set_utilizations(&self, solution: &mut Solution, slots: f64, cores: f64, nodes_up: f64) {
        solution.set(Metric::SlotUtilization, slots / (nodes_up * f64::from(self.nodes.slots.total())));
        solution.set(Metric::CpuUtilization, cores / (nodes_up * f64::from(self.nodes.hardware.cores)));
    }

    /// Likewise where every task has a core to itself and no work is lost, so that throughput says how many are busy.
    pub(super) fn set_utilizations_at_full_speed(&self, solution: &mut Solution, throughput: f64, nodes_up: f64) {
        let busy = throughput * self.jobs.work().mean;
        self.set_utilizations(solution, busy, busy, nodes_up);
    }

    /// For a model that adds the mean setup time to its answer, as a stage that jobs pass before they queue.
    ///
    /// Poisson arrivals leave such a stage as Poisson arrivals, and for a client it is more time to think. But
    /// they leave it in another order, and the scheduler goes by the order of admission.
    pub(super) fn assume_setup_is_a_delay(&self, solution: &mut Solution, order_matters: bool) {
        let counts = self.limit.is_some() && self.jobs.setup() > 0.0;
        solution.assume(!counts, "jobs that are setting up count toward `max_jobs`, and the model does not count them");
        let reorders = order_matters && !self.jobs.keep_their_order();
        solution.assume(!reorders, "setup times vary, so jobs are not served in the order in which they become ready");
    }
}
