//! The running totals that every metric is a ratio of.

use derive_more::{Add, Sub};
use serde::{Deserialize, Serialize};

/// Totals over some jobs. One reading minus an earlier one covers the time between them.
#[derive(Clone, Copy, Debug, Default, PartialEq, Add, Sub, Serialize, Deserialize)]
#[serde(default)]
#[non_exhaustive]
pub struct JobTotals {
    /// Jobs submitted.
    pub arrived: u64,
    /// Jobs turned away.
    pub rejected: u64,
    /// Jobs finished.
    pub completed: u64,
    /// Jobs that ended by failing.
    pub failed: u64,
    /// Finished jobs that took longer than `run.deadline`.
    pub late: u64,
    /// The sum of the finished jobs' response times.
    pub response_seconds: f64,
    /// The sum of the times from a client's first submission to its job's finish. 0 without clients.
    pub client_seconds: f64,
    /// The sum of the finished jobs' waiting times.
    pub waiting_seconds: f64,
    /// The sum of the finished jobs' work, in core-seconds.
    pub work_seconds: f64,
    /// The sum of the squares of the finished jobs' work.
    pub work_squares: f64,
    /// The area under the number of jobs in the cluster.
    pub job_seconds: f64,
    /// Time during which a class's own SLO was broken.
    pub class_violation_seconds: f64,
}

impl JobTotals {
    /// Of totals from time 0, the jobs still in the cluster.
    pub fn unfinished(&self) -> u64 {
        self.arrived - self.rejected - self.completed - self.failed
    }
}

/// Totals over the attempts that Hadoop's mechanisms add.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Add, Sub, Serialize, Deserialize)]
#[serde(default)]
#[non_exhaustive]
pub struct AttemptTotals {
    /// Attempts that failed.
    pub failed: u64,
    /// Attempts that the master stopped.
    pub killed: u64,
    /// Speculative copies started.
    pub copies: u64,
    /// Maps that finished once more, after their output was lost.
    pub reruns: u64,
}

/// Totals over the stored data.
#[derive(Clone, Copy, Debug, Default, PartialEq, Add, Sub, Serialize, Deserialize)]
#[serde(default)]
#[non_exhaustive]
pub struct DataTotals {
    /// The area under the number of blocks with no replica on a node that is up.
    pub unavailable_block_seconds: f64,
    /// Times that some block became unavailable while all others were available.
    pub outages: u64,
    /// The area under the number of replicas on disk.
    pub replica_seconds: f64,
    /// Blocks that lost their last replica.
    pub lost_blocks: u64,
    /// Times that a node took some last replica with it.
    pub losses: u64,
    /// Blocks read by maps.
    pub reads: u64,
    /// Those read on a node that holds them.
    pub local_reads: u64,
}

/// Totals over a stretch of time. One reading minus an earlier one covers the time between them.
#[derive(Clone, Copy, Debug, Default, PartialEq, Add, Sub, Serialize, Deserialize)]
#[serde(default)]
#[non_exhaustive]
pub struct Totals {
    /// The length of the stretch.
    pub seconds: f64,
    /// The jobs of all classes.
    pub jobs: JobTotals,
    /// Map tasks finished.
    pub maps: u64,
    /// Reduce tasks finished.
    pub reduces: u64,
    /// Attempts beyond the one that each task needs.
    pub attempts: AttemptTotals,
    /// The stored data.
    pub data: DataTotals,
    /// Arrivals, finished tasks and timers.
    pub events: u64,
    /// The area under the number of running tasks.
    pub busy_slot_seconds: f64,
    /// The area under the number of busy cores.
    pub busy_core_seconds: f64,
    /// The area under the number of nodes up or draining.
    pub up_node_seconds: f64,
    /// The area under the number of nodes ordered or draining, less the spot nodes that are gone.
    pub paid_node_seconds: f64,
    /// What the nodes cost, if they have a price.
    pub cost: f64,
    /// Time with fewer than `min_up` nodes up, or no master active.
    pub blackout_seconds: f64,
    /// Times that such an outage began, and outlasted its instant.
    pub blackouts: u64,
    /// Node failures, listed outages aside.
    pub breakdowns: u64,
    /// Rack failures, listed outages aside.
    pub rack_breakdowns: u64,
    /// Changes of the ordered size.
    pub reconfigurations: u64,
    /// Time during which the latest sensor reading broke the SLO.
    pub slo_violation_seconds: f64,
    /// Times that a reading broke the SLO and the one before had not.
    pub slo_violations: u64,
}
