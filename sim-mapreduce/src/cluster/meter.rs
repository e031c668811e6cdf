//! The running totals that every metric is a ratio of.

use derive_more::{Add, Sub};
use serde::{Deserialize, Serialize};
use sim_core::stats::{Histogram, Recorder, TimeIntegral};

use super::job::Job;
use super::{EventKind, Simulation};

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
    /// The sum of the finished jobs' response times.
    pub response_seconds: f64,
    /// The sum of the finished jobs' waiting times.
    pub waiting_seconds: f64,
    /// The sum of the finished jobs' work, in core-seconds.
    pub work_seconds: f64,
    /// The sum of the squares of the finished jobs' work.
    pub work_squares: f64,
    /// The area under the number of jobs in the cluster.
    pub job_seconds: f64,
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
    /// The area under the number of nodes ordered or draining.
    pub paid_node_seconds: f64,
    /// Time with no node up.
    pub blackout_seconds: f64,
    /// Times that the last node up went down or left.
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

/// What one or more replications measured after their warm-up.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Measurement {
    pub(crate) totals: Totals,
    pub(crate) classes: Vec<(JobTotals, Histogram)>,
}

#[derive(Clone, Default)]
struct ClassMeter {
    totals: JobTotals,
    in_cluster: TimeIntegral,
    responses: Recorder,
}

impl ClassMeter {
    fn read(&self, now: f64) -> JobTotals {
        JobTotals { job_seconds: self.in_cluster.until(now), ..self.totals }
    }
}

#[derive(Default)]
pub(super) struct Meter {
    classes: Vec<ClassMeter>,
    pub(super) arrived: u64,
    pub(super) completed: u64,
    pub(super) failed: u64,
    pub(super) attempts: AttemptTotals,
    /// Tasks finished, by phase.
    pub(super) tasks: [u64; 2],
    /// Tasks of the jobs admitted, less those that failed jobs left undone.
    pub(super) tasks_admitted: u64,
    pub(super) timers: u64,
    pub(super) reconfigurations: u64,
    /// The readings when the warm-up ended.
    baseline: Option<(Totals, Vec<JobTotals>)>,
}

impl Meter {
    pub(super) fn new(classes: usize) -> Self {
        Self { classes: vec![ClassMeter::default(); classes], ..Self::default() }
    }

    pub(super) fn is_warm(&self) -> bool {
        self.baseline.is_some()
    }

    pub(super) fn events(&self) -> u64 {
        self.arrived + self.tasks[0] + self.tasks[1] + self.timers
    }

    #[inline(always)]
    pub(super) fn count_arrival(&mut self, now: f64, class: u32, admitted: bool) {
        let class = &mut self.classes[class as usize];
        self.arrived += 1;
        class.totals.arrived += 1;
        match admitted {
            true => class.in_cluster.add(now, 1.0),
            false => class.totals.rejected += 1,
        }
    }

    pub(super) fn count_failure(&mut self, now: f64, job: &Job) {
        let class = &mut self.classes[job.class as usize];
        self.failed += 1;
        class.totals.failed += 1;
        class.in_cluster.add(now, -1.0);
    }

    #[inline(always)]
    pub(super) fn count_completion(&mut self, now: f64, job: &Job) {
        let class = &mut self.classes[job.class as usize];
        self.completed += 1;
        class.totals.completed += 1;
        class.totals.response_seconds += now - job.arrival;
        class.totals.waiting_seconds += job.start - job.arrival;
        class.totals.work_seconds += job.work;
        class.totals.work_squares += job.work * job.work;
        class.in_cluster.add(now, -1.0);
        class.responses.record(now - job.arrival);
    }
}

impl Simulation {
    /// The totals from time 0, warm-up included.
    pub fn totals(&self) -> Totals {
        let (now, meter) = (self.time(), &self.meter);
        let [busy_slot_seconds, busy_core_seconds] = self.nodes.busy.until(now);
        Totals {
            seconds: now,
            jobs: meter.classes.iter().fold(JobTotals::default(), |sum, class| sum + class.read(now)),
            maps: meter.tasks[0],
            reduces: meter.tasks[1],
            attempts: meter.attempts,
            data: self.storage.as_ref().map_or_else(DataTotals::default, |storage| storage.totals(now)),
            events: meter.events(),
            busy_slot_seconds,
            busy_core_seconds,
            up_node_seconds: self.roster.up.until(now),
            paid_node_seconds: self.roster.paid.until(now),
            blackout_seconds: self.roster.blackout.until(now),
            blackouts: self.roster.blackouts,
            breakdowns: self.health.breakdowns,
            rack_breakdowns: self.racks.breakdowns,
            reconfigurations: meter.reconfigurations,
            slo_violation_seconds: self.sensors.as_ref().map_or(0.0, |sensors| sensors.violation.until(now)),
            slo_violations: self.sensors.as_ref().map_or(0, |sensors| sensors.violations),
        }
    }

    pub(super) fn end_warmup(&mut self) {
        let now = self.time();
        self.meter.baseline = Some((self.totals(), self.meter.classes.iter().map(|class| class.read(now)).collect()));
        self.meter.classes.iter_mut().for_each(|class| class.responses = Recorder::default());
        self.log.note(now, || EventKind::WarmedUp);
    }

    /// What happened after the warm-up; nothing if that has not ended.
    pub(crate) fn measurement(&self) -> Measurement {
        let Some((totals, classes)) = &self.meter.baseline else {
            let classes = vec![Default::default(); self.meter.classes.len()];
            return Measurement { totals: Totals::default(), classes };
        };
        let since =
            |(class, start): (&ClassMeter, &JobTotals)| (class.read(self.time()) - *start, class.responses.histogram());
        Measurement {
            totals: self.totals() - *totals,
            classes: self.meter.classes.iter().zip(classes).map(since).collect(),
        }
    }
}
