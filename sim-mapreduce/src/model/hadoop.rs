use sim_core::Distribution;

use super::{Phase, Spec};

/// What Hadoop does beyond the plain rules. The default has every part off.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Hadoop {
    /// The share of a job's maps that must be done before its reduces may start.
    pub slow_start: f64,
    /// The share of shared slots that reduces may hold while their maps are not done.
    pub ramp_up: f64,
    /// The time between a node's heartbeats, at which it gets tasks and reports their ends; 0 for none.
    pub heartbeat: f64,
    /// The time between heartbeats is at least this for each node. `None` means 0.01 s, as in Hadoop 1, if `heartbeat`
    /// is that version's 0.3 s, and otherwise 0.
    pub heartbeat_per_node: Option<f64>,
    /// The delay after a job's setup before its maps are ready.
    pub job_launch: Distribution,
    /// The time for which an attempt holds its slot before it works.
    pub task_launch: Distribution,
    /// Takes the place of `task_launch` for reduces.
    pub reduce_launch: Option<Distribution>,
    /// The delay from a job's last task to its end.
    pub job_cleanup: Distribution,
    /// How long a node is down before the master gives up its tasks.
    pub node_expiry: f64,
    /// Whether a failed node loses the output of its finished maps, which then run again.
    pub rerun_maps: bool,
    /// The chance that an attempt fails by itself.
    pub attempt_failure: f64,
    /// A job fails when one of its tasks has failed this often; `None` for never.
    pub max_attempts: Option<u32>,
    /// Attempts that are slow by chance.
    pub stragglers: Option<Stragglers>,
    /// Second attempts for slow tasks.
    pub speculation: Option<Speculation>,
}

/// Attempts that are slow by chance, whatever their task and node.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Stragglers {
    /// The chance that an attempt is one.
    pub share: f64,
    /// The factor on its time.
    pub slowdown: Distribution,
}

impl Stragglers {
    /// This share of the attempts, slower by this factor.
    pub fn new(share: f64, slowdown: Distribution) -> Self {
        Self { share, slowdown }
    }
}

/// A task gets a copy on another node if that is expected to finish sooner.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub struct Speculation {
    /// How long an attempt works before its end is first estimated.
    pub after: f64,
}

impl Speculation {
    /// With the first estimate after so many seconds.
    pub fn after(after: f64) -> Self {
        Self { after }
    }
}

impl Default for Speculation {
    fn default() -> Self {
        Self::after(1.0)
    }
}

impl Default for Hadoop {
    fn default() -> Self {
        Self {
            slow_start: 1.0,
            ramp_up: 0.5,
            heartbeat: 0.0,
            heartbeat_per_node: None,
            job_launch: Distribution::zero(),
            task_launch: Distribution::zero(),
            reduce_launch: None,
            job_cleanup: Distribution::zero(),
            node_expiry: 0.0,
            rerun_maps: false,
            attempt_failure: 0.0,
            max_attempts: None,
            stragglers: None,
            speculation: None,
        }
    }
}

/// Hadoop 1's least time between a node's heartbeats, and the time that its master allows for each node.
const HADOOP1_HEARTBEAT: f64 = 0.3;
const HADOOP1_HEARTBEAT_PER_NODE: f64 = 0.01;

impl Hadoop {
    /// The time between a node's heartbeats in a cluster of this size.
    #[inline]
    pub(crate) fn heartbeat_among(&self, nodes: u32) -> f64 {
        let usual = if self.heartbeat == HADOOP1_HEARTBEAT { HADOOP1_HEARTBEAT_PER_NODE } else { 0.0 };
        self.heartbeat.max(self.heartbeat_per_node.unwrap_or(usual) * f64::from(nodes))
    }

    /// The defaults of Hadoop 1.2. Launch times depend on the machines, and are left at 0.
    pub fn hadoop1() -> Self {
        Self { heartbeat: HADOOP1_HEARTBEAT, speculation: Some(Speculation::after(60.0)), ..Self::yarn() }
    }

    /// The defaults of MapReduce on YARN 3.1. Launch times depend on the machines, and are left at 0.
    pub fn yarn() -> Self {
        Self {
            slow_start: 0.05,
            heartbeat: 1.0,
            node_expiry: 600.0,
            rerun_maps: true,
            max_attempts: Some(4),
            speculation: Some(Speculation::default()),
            ..Self::default()
        }
    }

    /// The time for which an attempt of this kind holds its slot before it works.
    pub(crate) fn launch_of(&self, kind: Phase) -> &Distribution {
        self.reduce_launch.as_ref().filter(|_| kind == Phase::Reduce).unwrap_or(&self.task_launch)
    }
}

impl Spec {
    /// Whether a job can end by failing.
    #[doc(hidden)]
    pub fn jobs_can_fail(&self) -> bool {
        self.workload.has_patience()
            || (self.hadoop.max_attempts.is_some() && (self.hadoop.attempt_failure > 0.0 || self.storage.is_some()))
    }

    /// The settings in use that go beyond the plain rules on nodes that are all alike, by their paths.
    pub(crate) fn hadoop_settings(&self) -> impl Iterator<Item = &'static str> + use<> {
        let has_groups = self.cluster.groups.iter().any(|group| group.speed != 1.0);
        self.tracked_settings().chain(has_groups.then_some("cluster.groups"))
    }

    /// The settings in use that need each attempt of a task to be followed, by their paths.
    pub(crate) fn tracked_settings(&self) -> impl Iterator<Item = &'static str> + use<> {
        // Without `..`, a new setting does not compile until it has been placed here.
        let Hadoop {
            slow_start,
            ramp_up: _,
            heartbeat: _,
            heartbeat_per_node: _,
            job_launch,
            task_launch,
            reduce_launch,
            job_cleanup,
            node_expiry,
            rerun_maps,
            attempt_failure,
            max_attempts: _,
            stragglers,
            speculation,
        } = &self.hadoop;
        let settings = [
            ("hadoop.slow_start", *slow_start < 1.0),
            ("hadoop.heartbeat", self.hadoop.heartbeat_among(1) > 0.0),
            ("hadoop.job_launch", job_launch.mean() > 0.0),
            ("hadoop.task_launch", task_launch.mean() > 0.0),
            ("hadoop.reduce_launch", reduce_launch.as_ref().is_some_and(|launch| launch.mean() > 0.0)),
            ("hadoop.job_cleanup", job_cleanup.mean() > 0.0),
            ("hadoop.node_expiry", *node_expiry > 0.0),
            ("hadoop.rerun_maps", *rerun_maps),
            ("hadoop.attempt_failure", *attempt_failure > 0.0),
            ("hadoop.stragglers", stragglers.is_some()),
            ("hadoop.speculation", speculation.is_some()),
            ("storage", self.storage.is_some()),
            ("then", self.workload.has_chains()),
            ("patience", self.workload.has_patience()),
            ("cluster.scheduler", self.cluster.scheduler.preempts()),
            ("first_wave", self.workload.has_first_waves()),
        ];
        settings.into_iter().filter_map(|(path, is_on)| is_on.then_some(path))
    }
}
