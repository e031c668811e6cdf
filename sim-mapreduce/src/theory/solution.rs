use std::collections::BTreeMap;

use serde::Serialize;

use super::math::tail::quantile;
use crate::Metric;
use crate::model::Tail;

/// What theory has to say about one scenario.
#[derive(Clone, Debug, Default, PartialEq, Serialize)]
#[non_exhaustive]
pub struct Solutions {
    /// The exact models first, then the others by how few assumptions are broken.
    pub models: Vec<Solution>,
    /// The models that fit but have no answer.
    pub skipped: Vec<Skipped>,
}

impl Solutions {
    /// The solution of the model with this name.
    pub fn get(&self, model: &str) -> Option<&Solution> {
        self.models.iter().find(|solution| solution.model == model)
    }
}

/// What one model predicts for the long run.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[non_exhaustive]
pub struct Solution {
    /// The model's name.
    pub model: &'static str,
    /// Whether a long enough simulation of the scenario gives every one of `metrics`.
    pub exact: bool,
    /// How the scenario differs from what the model assumes. Empty if it is exact.
    pub broken_assumptions: Vec<String>,
    /// The predictions.
    pub metrics: BTreeMap<Metric, f64>,
    /// One minus each availability in `metrics`, computed directly so that it keeps its digits however small.
    pub unavailability: BTreeMap<Metric, f64>,
    /// Results that the simulator does not measure, such as phase rates.
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    pub figures: BTreeMap<&'static str, f64>,
    /// For chains over jobs and nodes, the figures while each number of nodes is down.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub by_failed_nodes: Vec<FailedNodes>,
    /// From models that treat several job classes differently, the predictions for each by its name.
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    pub by_class: BTreeMap<String, BTreeMap<Metric, f64>>,
}

/// The cluster while a given number of nodes is down.
#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
#[non_exhaustive]
pub struct FailedNodes {
    /// How many are down.
    pub failed: u32,
    /// The share of time with so many down.
    pub probability: f64,
    /// Completions a second during that time.
    pub throughput: f64,
    /// The mean number of jobs during that time.
    pub jobs_in_system: f64,
    /// Jobs over throughput, which is Ke's turnaround time. `None` with no node up.
    pub turnaround: Option<f64>,
}

impl FailedNodes {
    pub(super) fn new(failed: u32, probability: f64, throughput: f64, jobs_in_system: f64) -> Self {
        let turnaround = (throughput > 0.0).then(|| jobs_in_system / throughput);
        Self { failed, probability, throughput, jobs_in_system, turnaround }
    }
}

/// A model that fits, but is past its size limit or has no steady state.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct Skipped {
    /// The model's name.
    pub model: &'static str,
    /// Why it has no answer.
    pub reason: String,
}

/// What the cluster holds at one moment.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct State {
    /// Jobs admitted and not finished.
    pub jobs: u32,
    /// Those of them in their reduce phase, running or waiting.
    pub reducing: u32,
    /// Nodes that are up.
    pub nodes_up: u32,
}

/// The stationary distribution of a chain.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct States {
    /// The chain's name.
    pub model: &'static str,
    /// Whether a long enough simulation of the scenario gives these shares.
    pub exact: bool,
    /// The share of time in each state. One that is left out has less than 1e-18.
    pub probabilities: BTreeMap<State, f64>,
}

impl States {
    /// The most states that are listed.
    pub(super) const LIMIT: u64 = 5_000_000;

    pub(super) fn new(model: &'static str, exact: bool, shares: impl Iterator<Item = (State, f64)>) -> Self {
        let mut probabilities = BTreeMap::new();
        for (state, share) in shares.filter(|entry| entry.1 > 0.0) {
            *probabilities.entry(state).or_default() += share;
        }
        Self { model, exact, probabilities }
    }
}

/// `None` from a model that does not fit at all.
pub(super) type Attempt = Option<Result<Solution, Skipped>>;

impl Solution {
    pub(super) fn new(model: &'static str, broken_assumptions: Vec<String>) -> Self {
        Self {
            model,
            exact: broken_assumptions.is_empty(),
            broken_assumptions,
            metrics: BTreeMap::new(),
            unavailability: BTreeMap::new(),
            figures: BTreeMap::new(),
            by_failed_nodes: Vec::new(),
            by_class: BTreeMap::new(),
        }
    }

    /// Lets `predict` fill it in, or give the reason why it cannot.
    pub(super) fn attempt(mut self, predict: impl FnOnce(&mut Self) -> Result<(), String>) -> Attempt {
        Some(match predict(&mut self) {
            Ok(()) => Ok(self),
            Err(reason) => Err(Skipped { model: self.model, reason }),
        })
    }

    /// Records an assumption, by what is the case if it does not hold.
    pub(super) fn assume(&mut self, holds: bool, otherwise: &str) {
        if !holds {
            self.exact = false;
            self.broken_assumptions.push(otherwise.into());
        }
    }

    /// Takes back that the setting at `path` is left out.
    pub(super) fn models(&mut self, path: &str) {
        self.broken_assumptions.retain(|broken| *broken != left_out(path));
        self.exact = self.broken_assumptions.is_empty();
    }

    /// Sets what follows from the rates at which jobs complete, fail and are rejected.
    pub(super) fn set_failures(&mut self, completed: f64, failed: f64, rejected: f64) {
        self.set(Metric::JobFailures, failed / (completed + failed));
        self.set_availability(Metric::NetAvailability, completed, failed + rejected);
    }

    pub(super) fn set(&mut self, metric: Metric, value: f64) {
        self.metrics.insert(metric, value);
    }

    pub(super) fn unset(&mut self, metric: Metric) {
        self.metrics.remove(&metric);
        self.unavailability.remove(&metric);
    }

    /// Sets an availability from the weights of its two sides.
    pub(super) fn set_availability(&mut self, metric: Metric, available: f64, unavailable: f64) {
        self.set(metric, available / (available + unavailable));
        self.unavailability.insert(metric, unavailable / (available + unavailable));
    }

    /// Sets throughput and response time, and the jobs in the system by Little's law.
    pub(super) fn set_flow(&mut self, throughput: f64, response_time: f64) {
        self.set(Metric::Throughput, throughput);
        self.set(Metric::ResponseTime, response_time);
        self.set(Metric::JobsInSystem, throughput * response_time);
    }

    /// Sets the quantiles and the deadline's misses, for a response time that is `delay` plus a time with this mean and
    /// survival function.
    pub(super) fn set_quantiles(&mut self, tail: &Tail, delay: f64, mean: f64, survival: impl Fn(f64) -> f64) {
        let shares = Metric::all().chain(tail.metrics()).filter_map(|metric| Some((metric, metric.quantile()?)));
        self.metrics.extend(shares.map(|(metric, share)| (metric, delay + quantile(share, mean, &survival))));
        if let Some(deadline) = tail.deadline {
            // A job that ends on the deadline has met it.
            self.set(Metric::DeadlineMisses, survival((sim_core::instant_end(deadline) - delay).max(0.0)));
        }
    }

    /// Refuses to pass on a number that has left the range of an `f64`.
    pub(super) fn checked(self) -> Result<Self, Skipped> {
        match self.metrics.iter().find(|entry| !entry.1.is_finite()) {
            Some((metric, _)) => Err(Skipped { model: self.model, reason: format!("{metric} is out of range") }),
            None => Ok(self),
        }
    }
}

/// The assumption that a setting breaks in a model that does not know it.
pub(super) fn left_out(path: &str) -> String {
    format!("`{path}` is left out")
}

/// Refuses a load, as a share of what can be served, under which a queue without a limit grows for ever.
pub(super) fn stable(load: f64) -> Result<(), String> {
    // A load of exactly 1 may have been rounded to just below it.
    match load < 1.0 - 1e-14 {
        true => Ok(()),
        false => {
            Err(format!("no steady state: the load is {load:.3} times what can be served, and no job is rejected"))
        }
    }
}

/// Refuses a count that is past a model's size limit.
pub(super) fn at_most(limit: u32, count: u32, of: &str) -> Result<(), String> {
    match count <= limit {
        true => Ok(()),
        false => Err(format!("{count} {of} are over its limit of {limit}")),
    }
}
