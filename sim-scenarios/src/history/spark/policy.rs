//! How an application asked for executors, and how long they took to come and to go.

use std::collections::{BTreeMap, HashMap};

use sim_core::{Distribution, Family, Level};
use sim_mapreduce::control::{DynamicAllocation, Law, Setup};
use sim_mapreduce::model::{Control, Platform, Spec};

use super::executors::Executors;
use super::grants::Grants;
use super::log::Log;
use crate::history::job::seconds;
use crate::history::{fixed, median, quantile};
use crate::policy::spark::allocation;
use crate::scenario::Draft;

/// More boots than this are kept as so many quantiles.
const MOST_BOOTS: usize = 50;
/// A limit above this stands for none, as does Dataproc's default of 10,000.
const MOST_EXECUTORS: u32 = 9999;
/// Under Spark's own master, the driver waits this long for an exit code before it removes an executor (SPARK-39957).
const STANDALONE_RELEASE: f64 = 5.0;

#[derive(Clone, Debug)]
pub(crate) struct Policy {
    /// Whether dynamic allocation was on. If not, the rest is what it would have been.
    pub(crate) is_on: bool,
    law: DynamicAllocation,
    least: u32,
    /// None if it had no limit, or one that its cluster had no room for.
    most: Option<u32>,
    /// The executors that it had at its start, if more than the least.
    initial: Option<u32>,
    has_shuffle_service: bool,
    has_shuffles: bool,
    /// Seconds from asking for an executor to having it, in order.
    boots: Vec<f64>,
    /// Seconds from giving one up to its removal, if the log shows or implies them.
    pub(crate) release: Option<f64>,
}

impl Policy {
    pub(super) fn of(log: &Log, executors: &Executors) -> Self {
        let given = allocation(&log.allocation).ok();
        let is_enabled = |text: &String| text.eq_ignore_ascii_case("true");
        let is_on = given.is_some() && log.allocation.get("spark.dynamicAllocation.enabled").is_some_and(is_enabled);
        let given = given.unwrap_or_else(|| allocation(&BTreeMap::new()).expect("the defaults are valid"));
        let Law::DynamicAllocation(law) = given.law else { unreachable!("Spark has no other law") };
        let least = given.min_nodes;
        let mut policy = Self {
            is_on,
            law,
            least,
            most: given.max_nodes.filter(|most| is_on && (1..=MOST_EXECUTORS).contains(most)),
            initial: given.nodes.filter(|&initial| is_on && initial > least),
            has_shuffle_service: given.shuffle_service,
            has_shuffles: log.stages.values().any(|stage| !stage.parents.is_empty()),
            boots: Vec::new(),
            release: None,
        };
        policy.release = policy.measured_release(log).or(log.settings.is_standalone.then_some(STANDALONE_RELEASE));
        let mut boots = if log.settings.is_dynamic { policy.follow_grants(log, executors) } else { HashMap::new() };
        // Spark forgets a request when its target falls, so a `Request Time` may be missing, or that of a later one.
        for change in log.executors.iter().filter(|change| change.is_added) {
            if let Some(stated) = change.request.map(|request| seconds(change.time - request)).filter(|&it| it >= 0.0) {
                boots.entry(change.executor).and_modify(|boot| *boot = stated.max(*boot)).or_insert(stated);
            }
        }
        let mut boots: Vec<_> = boots.into_values().collect();
        boots.resize(boots.len().max(1), executors.first_arrival());
        boots.sort_by(f64::total_cmp);
        let kept = boots.len().min(MOST_BOOTS);
        let boots = (0..kept).map(|rank| boots[(2 * rank + 1) * boots.len() / (2 * kept)]);
        policy.boots = boots.map(|boot| (1000.0 * boot).round() / 1000.0).collect();
        policy
    }

    /// Takes in what the cluster gave unasked and what it refused, and returns the boots of the rest.
    fn follow_grants(&mut self, log: &Log, executors: &Executors) -> HashMap<u64, f64> {
        let peak = executors.peak();
        let grants = |policy: &Self| {
            let initial = policy.initial(None, None);
            let mut setup = Setup::new(initial, policy.most.unwrap_or(peak.max(initial)));
            (setup.min_nodes, setup.slots) = (policy.least.min(setup.max_nodes), executors.slots);
            Grants::of(log, &policy.law, &setup, policy.release.unwrap_or(0.0), peak)
        };
        let mut found = grants(self);
        if let Some(count) = found.preallocated.filter(|_| self.is_on) {
            self.initial = Some(count);
            found = grants(self);
        }
        let longest = found.boots.values().copied().fold(executors.first_arrival(), f64::max);
        if found.starved > longest || self.initial(None, None) > peak {
            self.most = None;
        }
        found.boots
    }

    /// No event says when an executor was given up, but that follows from its last task and its timeout.
    fn measured_release(&self, log: &Log) -> Option<f64> {
        let idle = self.law.executor_idle_timeout;
        let is_tracked = !self.has_shuffle_service && self.has_shuffles;
        let with_output = if is_tracked { self.law.shuffle_tracking_timeout.unwrap_or(f64::INFINITY) } else { 0.0 };
        let with_cache = self.law.cached_executor_idle_timeout.unwrap_or(f64::INFINITY);
        let added = log.executors.iter().filter(|change| change.is_added);
        let mut idle_from: HashMap<_, _> = added.map(|change| (change.executor, (change.time, idle))).collect();
        for stage in log.stages.values() {
            let timeout = if stage.cached.is_empty() { with_output } else { with_output.max(with_cache) };
            for attempt in &stage.attempts {
                idle_from.entry(attempt.executor).and_modify(|it| *it = (it.0.max(attempt.finish), it.1.max(timeout)));
            }
        }
        let delays = log.executors.iter().filter(|change| self.is_on && !change.is_added).filter_map(|change| {
            let (since, timeout) = idle_from.get(&change.executor)?;
            Some(seconds(change.time - since) - timeout).filter(|&delay| delay >= 0.0)
        });
        // One that Spark kept for its least number stayed longer, so the shorter delays tell more.
        quantile(delays, 0.25).map(|delay| (1000.0 * delay).round() / 1000.0)
    }

    /// Whether its shuffle output would keep idle executors for good under the law of `spec`.
    pub(super) fn is_held_by_output(&self, spec: &Spec) -> bool {
        let Some(Control { law: Law::DynamicAllocation(law), .. }) = &spec.control else { return false };
        self.has_shuffles && !spec.cluster.shuffle_service && law.shuffle_tracking_timeout.is_none()
    }

    pub(super) fn usual_boot(&self) -> f64 {
        median(self.boots.iter().copied()).unwrap_or(0.0)
    }

    /// The executors of the start, if the policy allows from `least` to `most`, or else what it did.
    pub(super) fn initial(&self, least: Option<u32>, most: Option<u32>) -> u32 {
        self.initial.unwrap_or(0).max(least.unwrap_or(self.least)).min(most.or(self.most).unwrap_or(u32::MAX))
    }

    /// Gives `draft` what any law would meet on this cluster.
    pub(super) fn give_platform(&self, draft: &mut Draft) {
        let cluster = &mut draft.spec.cluster;
        cluster.boot = match self.boots[..] {
            [only] => fixed(only),
            _ => Distribution::new(Family::Empirical(self.boots.clone())).unwrap_or_else(|_| fixed(self.usual_boot())),
        };
        (cluster.platform, cluster.shuffle_service) = (Some(Platform::Spark), self.has_shuffle_service);
        cluster.release = self.release.unwrap_or(0.0);
    }

    /// Gives `draft` the law. With no limit of its own, it gets the `peak` that the cluster was seen to grant.
    pub(super) fn give_law(&self, draft: &mut Draft, peak: u32) {
        let (initial, most) = (self.initial(None, None), self.most.unwrap_or(peak));
        let mut control = Control::new(Law::DynamicAllocation(self.law.clone()), most);
        control.min_nodes = self.least.min(most);
        (draft.spec.control, draft.spec.cluster.nodes) = (Some(control), Level::fixed(initial.min(most)));
        if self.most != Some(most) {
            draft.remark("control.max_nodes", "The most executors that the application had.");
        }
    }
}
