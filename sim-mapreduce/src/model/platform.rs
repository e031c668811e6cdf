//! How nodes leave and how tasks are placed, on each system that a cluster may run on.

use serde::Serialize;
use sim_core::Distribution;

use super::Spec;
use crate::control::Law;

/// The default of a pod's `terminationGracePeriodSeconds`.
const GRACE_PERIOD: f64 = 30.0;
/// The default of `yarn.resourcemanager.nodemanager-graceful-decommission-timeout-secs`.
const DECOMMISSION_TIMEOUT: f64 = 3600.0;
/// The default of `spark.cleaner.periodicGC.interval`.
const CLEANING_INTERVAL: f64 = 1800.0;

/// The system that runs the nodes. It belongs to the cluster, so that laws are compared on equal terms.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub enum Platform {
    /// The emptiest node leaves when its tasks have finished, and nothing is lost.
    Ideal,
    /// Likewise, but the node also waits while its output is needed, and only until a timeout.
    Yarn,
    /// A pod is chosen without regard to its tasks, has a grace period, and takes its output along.
    Kubernetes,
    /// Only an idle executor leaves, and tasks are spread at random.
    Spark,
}

impl Platform {
    /// The system that `law` is part of, if it is part of one.
    pub fn of(law: &Law) -> Option<Self> {
        match law {
            Law::Hpa(_) | Law::Keda(_) => Some(Self::Kubernetes),
            Law::Dataproc(_) => Some(Self::Yarn),
            Law::DynamicAllocation(_) => Some(Self::Spark),
            _ => None,
        }
    }

    /// The boot of a scenario that gives none.
    pub fn typical_boot(self) -> Distribution {
        let seconds = match self {
            Self::Ideal => 0.0,
            // Google's overview of Dataproc gives 90 s or less, on average, to scale a cluster.
            Self::Yarn => 90.0,
            // A pod that is not paid for while absent needs a new machine: 3 to 4 minutes by the Cluster Autoscaler's FAQ.
            Self::Kubernetes => 180.0,
            // The mean from request to arrival of 35 executors of Spark 3.5, on machines that were running.
            Self::Spark => 2.0,
        };
        Distribution::fixed(seconds).expect("it is a time")
    }
}

/// Which node leaves when the cluster shrinks, once none is booting or down.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
pub enum Victim {
    /// The one with the fewest running tasks.
    Emptiest,
    /// The newest, whatever it runs, as a ReplicaSet ranks its pods.
    Blind,
    /// Only one that has no task and no output that holds it: see [`Departure::expiry`]. If there is one, it goes
    /// before a node that is booting.
    Idle,
}

/// What becomes of output that a job has yet to read, when its node is to leave.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
pub enum Output {
    /// It lives elsewhere.
    Survives,
    /// The node stays for it.
    Holds,
    /// It goes with the node, and is made again.
    Lost,
}

/// Which of the nodes with a free slot gets a task.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
pub enum Placement {
    /// The one with the fewest running tasks.
    LeastBusy,
    /// Any, with equal chances.
    Random,
}

/// The rules that follow from the platform, the law and the fields that override them.
#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
#[non_exhaustive]
pub struct Departure {
    /// Which node leaves.
    pub victim: Victim,
    /// After draining for so long, a node leaves: its tasks are killed, and its output is lost unless that survives.
    pub timeout: Option<f64>,
    /// What becomes of its output.
    pub output: Output,
    /// With [`Victim::Idle`], how long the output of jobs that have ended holds an idle node.
    pub output_timeout: Option<f64>,
    /// Likewise for cached data.
    pub cache_timeout: Option<f64>,
    /// How long a node must have been idle for the law to remove it.
    pub idle_timeout: f64,
    /// Whether a cluster that grows takes back its draining nodes. A pod or an executor that was told to go is gone.
    pub recalls: bool,
    /// Whether a spot node that is taken away loses its output.
    pub reclaim_loses_output: bool,
    /// The seconds that a node takes to go once it has drained. It does nothing meanwhile, and is paid for.
    pub release: f64,
    /// Where a task goes.
    pub placement: Placement,
}

impl Departure {
    /// When a node that stays idle may be removed, as in Spark's `ExecutorMonitor`.
    ///
    /// `output_until` is None if it never wrote output, and otherwise when the last job that it wrote for ended:
    /// infinity while one runs. Spark learns that such output is dead only when the driver collects its garbage.
    pub fn expiry(&self, idle_since: f64, output_until: Option<f64>) -> f64 {
        let idle = idle_since + self.idle_timeout;
        let Some(ended) = output_until.filter(|_| self.output == Output::Holds) else { return idle };
        if self.victim != Victim::Idle {
            return idle.max(ended);
        }
        let cleaned = (ended / CLEANING_INTERVAL).ceil() * CLEANING_INTERVAL;
        idle.max(ended).max(self.output_timeout.map_or(cleaned, |timeout| cleaned.min(idle_since + timeout)))
    }
}

impl Spec {
    /// The platform that is given; or else the law's own, `Yarn` under any other law, and `Ideal` under none.
    pub fn platform(&self) -> Platform {
        let of_law = self.law().map(|law| Platform::of(law).unwrap_or(Platform::Yarn));
        self.cluster.platform.or(of_law).unwrap_or(Platform::Ideal)
    }

    /// How nodes leave this cluster.
    pub fn departure(&self) -> Departure {
        let (platform, cluster) = (self.platform(), &self.cluster);
        let (victim, timeout, output) = match (platform, self.law()) {
            (Platform::Ideal, _) if self.hadoop.rerun_maps => (Victim::Emptiest, None, Output::Holds),
            (Platform::Ideal, _) => (Victim::Emptiest, None, Output::Survives),
            (Platform::Yarn, Some(Law::Dataproc(law))) => {
                (Victim::Emptiest, Some(law.graceful_decommission_timeout), Output::Holds)
            }
            (Platform::Yarn, _) => (Victim::Emptiest, Some(DECOMMISSION_TIMEOUT), Output::Holds),
            (Platform::Kubernetes, _) => (Victim::Blind, Some(GRACE_PERIOD), Output::Lost),
            (Platform::Spark, _) => (Victim::Idle, None, Output::Holds),
        };
        let (idle_timeout, output_timeout, cache_timeout) = match self.law() {
            Some(Law::DynamicAllocation(law)) => {
                (law.executor_idle_timeout, law.shuffle_tracking_timeout, law.cached_executor_idle_timeout)
            }
            // Another law names its moment, and need not wait for Spark's cleaner.
            _ => (0.0, Some(0.0), Some(0.0)),
        };
        Departure {
            victim,
            timeout: cluster.drain_timeout.or(timeout).filter(|timeout| timeout.is_finite()),
            output: if cluster.shuffle_service { Output::Survives } else { output },
            output_timeout,
            cache_timeout,
            idle_timeout,
            recalls: matches!(platform, Platform::Ideal | Platform::Yarn),
            reclaim_loses_output: !cluster.shuffle_service,
            release: cluster.release,
            placement: if platform == Platform::Spark { Placement::Random } else { Placement::LeastBusy },
        }
    }
}
