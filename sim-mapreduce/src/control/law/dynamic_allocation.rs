//! After Spark's `ExecutorAllocationManager`.

use std::collections::VecDeque;

use crate::check::{ModelError, within, within_if_given};
use crate::control::{Action, ControlError, Controller, HUGE, Journal, Observation, SLACK, Setup, TINY, has_passed};

/// Seconds between the manager's own rounds, and so the shortest time between two requests.
pub(super) const ROUND: f64 = 0.1;

/// Spark's dynamic allocation, with nodes for executors. The fields are those of `spark.dynamicAllocation`.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct DynamicAllocation {
    /// Seconds for which tasks must wait before the first request.
    pub scheduler_backlog_timeout: f64,
    /// Seconds between the later requests, each twice as large as the last. By default the same.
    pub sustained_scheduler_backlog_timeout: Option<f64>,
    /// Seconds after which an idle node is removed.
    pub executor_idle_timeout: f64,
    /// The share of the nodes that would run all tasks at once, beyond which none is requested.
    pub executor_allocation_ratio: f64,
    /// Seconds for which the output of jobs that have ended holds an idle node. By default until it is cleaned up.
    pub shuffle_tracking_timeout: Option<f64>,
    /// Seconds for which cached data holds an idle node. By default for ever.
    pub cached_executor_idle_timeout: Option<f64>,
}

impl Default for DynamicAllocation {
    fn default() -> Self {
        Self {
            scheduler_backlog_timeout: 1.0,
            sustained_scheduler_backlog_timeout: None,
            executor_idle_timeout: 60.0,
            executor_allocation_ratio: 1.0,
            shuffle_tracking_timeout: None,
            cached_executor_idle_timeout: None,
        }
    }
}

impl DynamicAllocation {
    pub(super) fn build(&self, setup: &Setup) -> Result<Allocator, ModelError> {
        within("schedulerBacklogTimeout", self.scheduler_backlog_timeout, ROUND, HUGE)?;
        within_if_given("sustainedSchedulerBacklogTimeout", self.sustained_scheduler_backlog_timeout, ROUND, HUGE)?;
        within("executorIdleTimeout", self.executor_idle_timeout, 0.0, HUGE)?;
        within("executorAllocationRatio", self.executor_allocation_ratio, TINY, 1.0)?;
        within_if_given("cachedExecutorIdleTimeout", self.cached_executor_idle_timeout, 0.0, HUGE)?;
        within_if_given("shuffleTrackingTimeout", self.shuffle_tracking_timeout, 0.0, HUGE)?;
        Ok(Allocator {
            law: self.clone(),
            setup: setup.clone(),
            target: setup.nodes,
            to_add: 1,
            next_request: None,
            is_short: false,
            next_expiry: f64::INFINITY,
            idle_since: VecDeque::new(),
            leaving_until: VecDeque::new(),
        })
    }
}

pub(super) struct Allocator {
    law: DynamicAllocation,
    setup: Setup,
    /// The nodes that are asked for. Those beyond it stay until they have been idle for long enough.
    target: u32,
    to_add: u32,
    /// None while no task waits. It stays in the past while there is nothing to ask for.
    next_request: Option<f64>,
    /// Whether the tasks would fill more nodes than the target.
    is_short: bool,
    /// For each idle node, the longest idle first. It is kept only if the readings do not say which have expired.
    idle_since: VecDeque<f64>,
    /// When the next of those expires.
    next_expiry: f64,
    /// When each node that was given up will be gone. Until then Spark counts it among those that it has.
    leaving_until: VecDeque<f64>,
}

impl Allocator {
    /// Makes the requests that have come due in the rounds since the last sample.
    fn request(&mut self, seen: &Observation, up: u32, needed: u32) {
        // A glance covers no span, and comes within one round of any change.
        let (law, time, period) = (&self.law, seen.time, seen.period.duration.max(self.setup.period));
        let interval = law.sustained_scheduler_backlog_timeout.unwrap_or(law.scheduler_backlog_timeout);
        let counted = up.saturating_add(self.leaving_until.len() as u32);
        // The backlog began at some time in the last period.
        let due = self.next_request.get_or_insert(time - period / 2.0 + law.scheduler_backlog_timeout);
        while time >= *due - ROUND * 1e-3 {
            let before = self.target;
            self.target = before.max(counted).saturating_add(self.to_add).min(needed);
            self.to_add = if self.target - before == self.to_add { self.to_add.saturating_mul(2) } else { 1 };
            if self.target == before {
                break;
            }
            *due = due.max(time - (period - ROUND).max(0.0)) + interval;
        }
    }

    /// The nodes that have been idle for long enough. Where readings only count the idle ones, those that were idle
    /// for the shortest time are taken to get the new tasks.
    fn expired(&mut self, seen: &Observation, up: u32) -> u32 {
        self.idle_since.resize(seen.idle_nodes.min(up).min(self.setup.max_nodes) as usize, seen.time);
        let timeout = self.law.executor_idle_timeout;
        let count = self.idle_since.partition_point(|since| has_passed(timeout, seen.time - since));
        self.next_expiry = self.idle_since.get(count).map_or(f64::INFINITY, |since| since + timeout);
        count as u32
    }
}

impl Controller for Allocator {
    fn decide(&mut self, seen: &Observation, _: &mut Journal) -> Result<Action, ControlError> {
        let tasks = seen.waiting_tasks as f64 + f64::from(seen.running_tasks);
        let needed = (tasks * self.law.executor_allocation_ratio / f64::from(self.setup.slots) - SLACK).ceil();
        let least = self.setup.min_nodes_at(seen.time);
        let (needed, up) = (self.setup.nearest_size(needed).max(least), seen.nodes_ready());
        if needed < self.target {
            (self.target, self.to_add) = (needed, 1);
        }
        while self.leaving_until.pop_front_if(|until| *until <= seen.time).is_some() {}
        match seen.waiting_tasks {
            0 => (self.next_request, self.to_add) = (None, 1),
            _ => self.request(seen, up, needed),
        }
        self.target = self.target.max(least);
        self.is_short = self.target < needed || self.to_add > 1;

        let removed = seen.expired_nodes.unwrap_or_else(|| self.expired(seen, up)).min(up.saturating_sub(self.target));
        self.idle_since.drain(..self.idle_since.len().min(removed as usize));
        let leaving = self.leaving_until.len().saturating_add(removed as usize).min(self.setup.max_nodes as usize);
        self.leaving_until.resize(leaving, seen.time + self.setup.release);
        // A lower target calls off only what the cluster has not granted, and a node that boots has been granted.
        Ok(Action::resize(self.target.max((up - removed).saturating_add(seen.nodes_booting))))
    }

    fn next_deadline(&self) -> f64 {
        self.next_request.filter(|_| self.is_short).map_or(self.next_expiry, |due| due.min(self.next_expiry))
    }
}
