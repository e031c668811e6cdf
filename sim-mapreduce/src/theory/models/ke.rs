//! The models of Ke, *Availability Modeling and Assurance of Map-Reduce Computing* (2017), chapter III.
//!
//! A node serves one job at a time with all its slots, and the jobs in service share one phase: map or reduce.

use super::joint::{JointChain, assume_markov};
use super::nodes::NodeChain;
use super::waves;
use crate::Metric;
use crate::model::Slots;
use crate::theory::job::{Class, Kind};
use crate::theory::math::qbd::Qbd;
use crate::theory::math::tail::{hypoexponential, quantile};
use crate::theory::solution::{Attempt, FailedNodes, Solution, at_most, stable};
use crate::theory::system::{Hardware, System};

/// The joint chain has S levels of 2(S + 1) phases that are unlike each other.
const JOINT_NODES: u32 = 100;
/// The others solve one small chain for each number of nodes.
const SEPARATE_NODES: u32 = 500;

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
struct Substate {
    failed: u32,
    is_reducing: bool,
}

/// The chain of the thesis's figure 11.
#[derive(Clone, Copy)]
struct SharedPhase {
    arrival_rate: f64,
    map_rate: f64,
    reduce_rate: f64,
    nodes: NodeChain,
    limit: Option<u32>,
}

impl SharedPhase {
    /// The chain, and a solution with its assumptions and its phase rates.
    fn fit(system: &System, name: &'static str) -> Option<(Self, Solution)> {
        let (nodes, jobs, arrival_rate) = (system.nodes, &system.jobs, system.poisson_rate()?);
        let node = Hardware { nodes: 1, ..nodes.hardware };
        // Section 3.2: a phase takes its tasks times the time of a task over the slots.
        let fluid = |kind| jobs.phase_work(kind).mean / node.capacity(nodes.slots_for(kind));
        let [map_rate, reduce_rate] = phase_rates(fluid)?;

        let mut solution = system.solution(name);
        let is_plain = jobs.have_one_task_a_phase() && nodes.slots == Slots::Shared(1);
        solution.assume(is_plain, "tasks take slots one by one, and the model gives each job a whole node");
        assume_markov(system, &mut solution);
        let one_in_service = nodes.count() == 1 || system.limit == Some(1);
        solution.assume(one_in_service, "each job has its own phase, and the model has one for all");
        add_job_figures(system, node, [map_rate, reduce_rate], &mut solution);
        Some((Self { arrival_rate, map_rate, reduce_rate, nodes: NodeChain::of(nodes), limit: system.limit }, solution))
    }

    fn busy(&self, jobs: u32, phase: Substate) -> f64 {
        jobs.min(self.nodes.nodes - phase.failed).into()
    }

    /// Equation 6.14: the queue is solved for each number of nodes down as if it never changed, and the results
    /// are weighted by the node chain. Only the numbers of nodes up that `counts` accepts take part.
    fn mix(&self, system: &System, counts: impl Fn(u32) -> bool, solution: &mut Solution) -> Result<(), String> {
        at_most(SEPARATE_NODES, self.nodes.nodes, "nodes")?;
        let never_fail = self.nodes.most_failed() == 0;
        solution.assume(never_fail, "the queue grows while nodes are down, and the model takes the two as independent");
        let (mut room, mut full, mut jobs) = (0.0, 0.0, 0.0);
        for (failed, share) in (0..=self.nodes.most_failed()).zip(self.nodes.shares()) {
            let ((has_room, is_full), mean_jobs) = match (self.nodes.nodes - failed, self.limit) {
                (up, _) if !counts(up) => continue,
                (0, Some(limit)) => ((0.0, 1.0), limit.into()),
                (up, _) => {
                    let queue = Self { nodes: NodeChain::sound(up), ..*self }.stationary()?;
                    (queue.below_and_at_top(), queue.mean_level(|_| 1.0))
                }
            };
            let throughput = self.arrival_rate * has_room;
            let in_system = mean_jobs + throughput * system.jobs.setup();
            solution.by_failed_nodes.push(FailedNodes::new(failed, share, throughput, in_system));
            room += share * has_room;
            full += share * is_full;
            jobs += share * in_system;
        }
        solution.set_flow(self.arrival_rate * room / (room + full), jobs / (self.arrival_rate * room));
        if self.limit.is_some() {
            solution.set_availability(Metric::ServiceAvailability, room, full);
        }
        Ok(())
    }
}

impl Qbd for SharedPhase {
    type Phase = Substate;

    fn phases(&self, jobs: u32) -> Vec<Substate> {
        let kinds = if jobs == 0 { &[false][..] } else { &[false, true] };
        let with = |failed| kinds.iter().map(move |&is_reducing| Substate { failed, is_reducing });
        (0..=self.nodes.most_failed()).flat_map(with).collect()
    }

    fn transitions(&self, jobs: u32, phase: Substate, mut to: impl FnMut(u32, Substate, f64)) {
        to(jobs + 1, phase, self.arrival_rate);
        match phase.is_reducing {
            true => to(jobs - 1, Substate { is_reducing: false, ..phase }, self.completions(jobs, phase)),
            false => to(jobs, Substate { is_reducing: true, ..phase }, self.busy(jobs, phase) * self.map_rate),
        }
        to(jobs, Substate { failed: phase.failed + 1, ..phase }, self.nodes.failures(phase.failed));
        to(jobs, Substate { failed: phase.failed.saturating_sub(1), ..phase }, self.nodes.repairs(phase.failed));
    }

    fn repeats_from(&self) -> u32 {
        self.nodes.nodes
    }

    fn top(&self) -> Option<u32> {
        self.limit
    }
}

impl JointChain for SharedPhase {
    fn nodes(&self) -> NodeChain {
        self.nodes
    }

    fn failed(phase: Substate) -> u32 {
        phase.failed
    }

    fn completions(&self, jobs: u32, phase: Substate) -> f64 {
        if phase.is_reducing { self.busy(jobs, phase) * self.reduce_rate } else { 0.0 }
    }

    fn demand(&self) -> f64 {
        self.arrival_rate * (1.0 / self.map_rate + 1.0 / self.reduce_rate)
    }
}

/// The balance equations 6.1 to 6.13, corrected and solved as they stand.
pub(crate) fn joint_chain(system: &System) -> Attempt {
    let (chain, solution) = SharedPhase::fit(system, "ke-joint-chain")?;
    solution.attempt(|solution| {
        at_most(JOINT_NODES, chain.nodes.nodes, "nodes")?;
        chain.report(&chain.stationary()?, system.jobs.setup(), solution);
        chain.nodes.report(solution);
        Ok(())
    })
}

/// The thesis's solution, extended to every number of nodes up.
pub(crate) fn product_form(system: &System) -> Attempt {
    let (chain, solution) = SharedPhase::fit(system, "ke-product-form")?;
    solution.attempt(|solution| {
        if chain.limit.is_none() && chain.nodes.most_failed() > 0 {
            return Err("no steady state: without `max_jobs`, its queue for no nodes up grows for ever".into());
        }
        chain.nodes.report(solution);
        chain.mix(system, |_| true, solution)
    })
}

/// The thesis's solution, on the numbers of nodes up for which it is claimed: those that can carry the load.
pub(crate) fn stable_states(system: &System) -> Attempt {
    let (chain, solution) = SharedPhase::fit(system, "ke-stable-states")?;
    solution.attempt(|solution| {
        let carries = |up: u32| stable(chain.demand() / f64::from(up)).is_ok();
        if !carries(chain.nodes.nodes) {
            return Err(format!("no stable state: the load needs more than {:.3} nodes up", chain.demand()));
        }
        let never_fail = chain.nodes.most_failed() == 0;
        solution.assume(never_fail, "at times too few nodes are up to carry the load, and the model leaves those out");
        chain.mix(system, carries, solution)
    })
}

/// Section 3.2's time of a job that is alone in the cluster: two exponential phases in a row.
pub(crate) fn job_time(system: &System) -> Attempt {
    let (nodes, jobs) = (system.nodes, &system.jobs);
    if system.most_jobs() != Some(1) {
        return None;
    }
    // The fluid estimate over the whole cluster, but on no more slots than the phase has tasks.
    let fluid = |class: &Class, kind| {
        class.phase(kind).map_or(0.0, |phase| {
            let slots = nodes.count() * nodes.slots_for(kind);
            let task_times = phase.over_counts(|tasks| tasks / nodes.hardware.capacity(slots.min(tasks as u32)));
            class.factor().mean * phase.task().mean * task_times
        })
    };
    let [map_rate, reduce_rate] = phase_rates(|kind| jobs.mean(|class| fluid(class, kind)))?;
    let mut solution = system.solution_without_failures("ke-job-time")?;
    let are_exponential = jobs.have_exponential(Kind::Map) && jobs.have_exponential(Kind::Reduce);
    solution
        .assume(jobs.have_one_task_a_phase(), "the last tasks of a phase leave slots idle, and the model fills all");
    solution.assume(are_exponential && jobs.have_one_task_a_phase(), "a phase does not take an exponential time");
    solution.assume(jobs.keep_their_order(), "setup times vary, and the quantiles count their mean");
    add_job_figures(system, nodes.hardware, [map_rate, reduce_rate], &mut solution);
    let mean = 1.0 / map_rate + 1.0 / reduce_rate;
    solution.set(Metric::ResponseTime, jobs.setup() + mean);
    solution.set_quantiles(system.tail, jobs.setup(), mean, |time| hypoexponential(map_rate, reduce_rate, time));
    Some(Ok(solution))
}

/// The map and reduce rates, if both phases take time.
fn phase_rates(time: impl Fn(Kind) -> f64) -> Option<[f64; 2]> {
    let times = [Kind::Map, Kind::Reduce].map(time);
    times.iter().all(|&time| time > 0.0).then(|| times.map(f64::recip))
}

/// Adds the phase rates of a job that has `hardware` to itself, and the time that it takes.
fn add_job_figures(system: &System, hardware: Hardware, [map_rate, reduce_rate]: [f64; 2], solution: &mut Solution) {
    let by_waves = |kind| 1.0 / waves::phase_time(system, hardware, kind);
    let mean = 1.0 / map_rate + 1.0 / reduce_rate;
    let job_time = |share| quantile(share, mean, |time| hypoexponential(map_rate, reduce_rate, time));
    solution.figures.extend([
        ("map_rate", map_rate),
        ("reduce_rate", reduce_rate),
        ("map_rate_by_waves", by_waves(Kind::Map)),
        ("reduce_rate_by_waves", by_waves(Kind::Reduce)),
        ("job_time", mean),
        ("job_time_p50", job_time(0.5)),
        ("job_time_p95", job_time(0.95)),
        ("job_time_p99", job_time(0.99)),
    ]);
}
