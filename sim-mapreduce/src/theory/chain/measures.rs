//! What each state is worth, and the metrics that follow from the share of time in each.

use std::collections::BTreeMap;

use super::Chain;
use super::graph::Graph;
use super::machine::Machine;
use super::state::{State, count_loads};
use crate::Metric;
use crate::theory::math::birth_death;
use crate::theory::occupancy::{THRASHING, is_bistable};
use crate::theory::solution::{FailedNodes, Solution};
use crate::theory::system::transience;

/// What a state holds, and the rates at which jobs leave it. Their long-run means give the metrics.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
#[non_exhaustive]
pub struct Rewards {
    /// Jobs in the cluster.
    pub jobs: f64,
    /// Those of them that have not started a task.
    pub waiting: f64,
    /// Those of them that are reducing.
    pub reducing: f64,
    /// Nodes that are up.
    pub nodes_up: f64,
    /// Tasks in slots.
    pub busy_slots: f64,
    /// Cores at work.
    pub busy_cores: f64,
    /// Completions a second.
    pub completions: f64,
    /// Rejections a second.
    pub rejections: f64,
    /// Jobs that give up, a second.
    pub failures: f64,
    /// Whether fewer than `min_up` nodes are up, or no master is active.
    pub is_outage: bool,
}

impl Rewards {
    /// The names of [`Self::values`].
    pub const NAMES: [&str; 9] = [
        "jobs",
        "waiting",
        "reducing",
        "nodes_up",
        "busy_slots",
        "busy_cores",
        "completions",
        "rejections",
        "failures",
    ];

    /// Every field.
    pub fn values(self) -> [f64; 9] {
        let Self {
            jobs, waiting, reducing, nodes_up, busy_slots, busy_cores, completions, rejections, failures, ..
        } = self;
        [jobs, waiting, reducing, nodes_up, busy_slots, busy_cores, completions, rejections, failures]
    }
}

impl Graph {
    /// `loads` is room to work in.
    pub(super) fn rewards(&self, number: usize, state: &State, loads: &mut Vec<[u32; 2]>) -> Rewards {
        let (Machine { rules, jobs, fleets, .. }, flows) = (&self.machine, self.flows[number]);
        let fleet = fleets.facts(state.fleet);
        let mut rewards = Rewards {
            nodes_up: fleet.up.into(),
            is_outage: fleet.up < rules.min_up || !fleet.has_master,
            completions: flows.completed,
            rejections: flows.rejected,
            failures: flows.failed,
            ..Rewards::default()
        };
        for batch in &state.line {
            let (facts, copies) = (jobs.facts(batch.job), f64::from(batch.copies));
            rewards.jobs += copies;
            rewards.waiting += copies * f64::from(!facts.has_started);
            rewards.reducing += copies * f64::from(facts.is_reducing);
        }
        count_loads(loads, state, jobs, rules);
        for tasks in loads.iter().map(|load| load[0] + load[1]) {
            rewards.busy_slots += f64::from(tasks);
            rewards.busy_cores += f64::from(if rules.is_pooled { tasks } else { tasks.min(rules.cores) });
        }
        rewards
    }

    /// The share of time with each number of jobs, counting clients in session.
    pub(super) fn backlog(&self, shares: &[f64]) -> Vec<f64> {
        let mut backlog = Vec::new();
        self.visit(|number, state| *grown(&mut backlog, self.machine.population(state)) += shares[number]);
        backlog
    }
}

/// An entry of a list, which is lengthened to hold it.
fn grown<T: Clone + Default>(list: &mut Vec<T>, index: u32) -> &mut T {
    list.resize(list.len().max(index as usize + 1), T::default());
    &mut list[index as usize]
}

impl Chain {
    /// The metrics.
    pub fn solution(&self) -> Solution {
        let (graph, rules, cluster) = (&self.graph, self.graph.rules(), &self.model.cluster);
        let broken = transience(&self.model).map(String::from).into_iter().chain(rules.broken.iter().cloned());
        let mut solution = Solution::new(Self::NAME, broken.collect());
        let (mut means, mut loads) = ([0.0; Rewards::NAMES.len()], Vec::new());
        // The share of time, completions and jobs with each number of nodes up, and the mean count of each job.
        let (mut by_nodes, mut by_job) = (Vec::<[f64; 3]>::new(), Vec::<f64>::new());
        let mut by_outage = [0.0; 2];
        graph.visit(|number, state| {
            let (rewards, share) = (graph.rewards(number, state, &mut loads), self.probabilities[number]);
            means.iter_mut().zip(rewards.values()).for_each(|(mean, value)| *mean += share * value);
            by_outage[usize::from(rewards.is_outage)] += share;
            let sums = grown(&mut by_nodes, rewards.nodes_up as u32);
            *sums = [sums[0] + share, sums[1] + share * rewards.completions, sums[2] + share * rewards.jobs];
            state.line.iter().for_each(|batch| *grown(&mut by_job, batch.job) += share * f64::from(batch.copies));
        });
        let [jobs, waiting, _, nodes_up, busy_slots, busy_cores, throughput, rejections, failures] = means;
        solution.set(Metric::NodesUp, nodes_up);
        solution.figures.insert("states", self.states() as f64);
        let fails = self.model.failures.breakdowns.is_some() || rules.racks.is_some();
        if fails || rules.masters.is_some() || rules.sizes.iter().any(|&size| size < cluster.min_up) {
            solution.set_availability(Metric::ClusterAvailability, by_outage[0], by_outage[1]);
        }
        if !self.model.has_jobs() {
            return solution;
        }
        solution.metrics.extend([(Metric::Throughput, throughput), (Metric::JobsInSystem, jobs)]);
        if let Some([waiting, jobs]) = if rules.has_patience() { self.completing } else { Some([waiting, jobs]) } {
            solution
                .metrics
                .extend([(Metric::WaitingTime, waiting / throughput), (Metric::ResponseTime, jobs / throughput)]);
        }
        match rules.has_patience() {
            true => solution.set_failures(throughput, failures, rejections),
            false => solution.by_class = self.by_class(&by_job, throughput),
        }
        solution.set(Metric::SlotUtilization, busy_slots / (nodes_up * f64::from(cluster.slots.total())));
        solution.set(Metric::CpuUtilization, busy_cores / (nodes_up * f64::from(cluster.cores)));
        if rules.limits.iter().all(|&limit| limit < rules.cut) {
            solution.set_availability(Metric::ServiceAvailability, throughput + failures, rejections);
        }
        if let (true, &[nodes]) = (fails, &rules.sizes[..]) {
            let rows = (0..nodes + 1).rev().zip(by_nodes).filter(|row| row.1[0] > 0.0).rev();
            let row = |(failed, [share, done, jobs]): (u32, [f64; 3])| {
                FailedNodes::new(failed, share, done / share, jobs / share)
            };
            solution.by_failed_nodes = rows.map(row).collect();
        }
        if let Some(cut) = self.variant.cut {
            let neglected = graph.backlog(&self.probabilities).get(cut as usize).copied().unwrap_or(0.0);
            solution.figures.extend([("backlog_cut", cut.into()), ("backlog_cut_probability", neglected)]);
        }
        solution.assume(rules.contention == 0.0 || !self.thrashes(), THRASHING);
        solution
    }

    /// The proxy is blind to class, so each class has its share of the throughput.
    fn by_class(&self, by_job: &[f64], throughput: f64) -> BTreeMap<String, BTreeMap<Metric, f64>> {
        let (classes, machine) = (&self.model.workload.jobs, &self.graph.machine);
        let mut counts = vec![[0.0; 2]; classes.len()];
        for (job, mean) in (0..).zip(by_job) {
            for (chance, class) in machine.jobs.part(job).classes(&machine.rules) {
                counts[class][0] += chance * mean;
                counts[class][1] += chance * mean * f64::from(!machine.jobs.facts(job).has_started);
            }
        }
        let total: f64 = classes.iter().map(|class| class.weight).sum();
        let drawn = classes.iter().zip(counts).filter(|entry| classes.len() > 1 && entry.0.weight > 0.0);
        let metrics = drawn.map(|(class, [jobs, waiting])| {
            let own = throughput * class.weight / total;
            let times = [(Metric::ResponseTime, jobs / own), (Metric::WaitingTime, waiting / own)];
            (
                class.name.clone(),
                times.into_iter().chain([(Metric::Throughput, own), (Metric::JobsInSystem, jobs)]).collect(),
            )
        });
        metrics.collect()
    }

    /// Whether much of the time is spent beyond a stretch of backlogs that is hardly ever crossed.
    fn thrashes(&self) -> bool {
        let mut shares = self.graph.backlog(&self.probabilities);
        let first = shares.iter().position(|&share| share > 0.0).unwrap_or(0);
        // A state that a run starts in is no less a trap for being too rare in the long run to have a share.
        if first > 0 && self.graph.start.iter().any(|start| self.graph.state(start.0 as usize).jobs() == 0) {
            return true;
        }
        shares = shares[first..].iter().map(|share| share.max(1e-300)).collect();
        let ratio = |jobs: u32| shares[jobs as usize + 1] / shares[jobs as usize];
        is_bistable(&birth_death::stationary(shares.len() as u32 - 1, ratio), ratio)
    }
}
