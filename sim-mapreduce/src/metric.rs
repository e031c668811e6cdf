use std::cmp::Ordering;
use std::collections::{BTreeMap, BTreeSet};
use std::fmt;
use std::sync::Mutex;

use serde::{Deserialize, Deserializer, Serialize, Serializer};

use crate::model::{Arrivals, Spec};

/// The seconds in the year of [`Metric::DataLoss`].
pub(crate) const YEAR: f64 = 365.25 * 86_400.0;

/// A figure that a simulation estimates and that theory may predict.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Metric {
    /// Seconds from arrival to finish, averaged over completed jobs.
    ResponseTime,
    /// The median response time.
    ResponseTimeP50,
    /// The 95th percentile of response time.
    ResponseTimeP95,
    /// The 99th percentile of response time.
    ResponseTimeP99,
    /// Any other percentile of response time. [`Metric::percentile`] makes one.
    ResponseTimePercentile(Percentile),
    /// Seconds from arrival to the first task's start, averaged over completed jobs.
    WaitingTime,
    /// Completions a second.
    Throughput,
    /// The time average of the jobs admitted and not finished.
    JobsInSystem,
    /// The time average of the nodes that are up, draining ones included.
    NodesUp,
    /// Jobs admitted over jobs submitted: Berekmeri's availability.
    ServiceAvailability,
    /// The share of time with at least `min_up` nodes up and a master active. By default, Ke's availability.
    ClusterAvailability,
    /// Busy slot-seconds over the slot-seconds that were up.
    SlotUtilization,
    /// Busy core-seconds over the core-seconds that were up.
    CpuUtilization,
    /// Paid node time in one replication.
    NodeHours,
    /// Changes of the ordered size in one replication.
    Reconfigurations,
    /// Seconds of one replication during which the latest sensor reading broke the SLO.
    SloViolationTime,
    /// Failed jobs over those that failed or completed.
    JobFailures,
    /// One minus the rejected and the failed jobs over those submitted.
    NetAvailability,
    /// The time average of the share of blocks with a replica on a node that is up.
    DataAvailability,
    /// Blocks that lose their last replica in a year, over all blocks.
    DataLoss,
    /// The share of reads by maps that found a replica on their own node.
    DataLocality,
    /// The time average of the replicas on disk for each block.
    Storage,
    /// Seconds from a client's first submission to the finish, rejections and their pauses included, averaged over
    /// completed jobs.
    ClientResponseTime,
    /// The money that the nodes cost in one replication.
    Cost,
    /// The share of the completed jobs that took longer than `run.deadline`.
    DeadlineMisses,
}

/// A share of the jobs, in billionths.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Percentile(u32);

const PERCENTILE_PREFIX: &str = "response_time_p";

const NAMES: &[(Metric, &str)] = &[
    (Metric::ResponseTime, "response_time"),
    (Metric::ResponseTimeP50, "response_time_p50"),
    (Metric::ResponseTimeP95, "response_time_p95"),
    (Metric::ResponseTimeP99, "response_time_p99"),
    (Metric::WaitingTime, "waiting_time"),
    (Metric::Throughput, "throughput"),
    (Metric::JobsInSystem, "jobs_in_system"),
    (Metric::NodesUp, "nodes_up"),
    (Metric::ServiceAvailability, "service_availability"),
    (Metric::ClusterAvailability, "cluster_availability"),
    (Metric::SlotUtilization, "slot_utilization"),
    (Metric::CpuUtilization, "cpu_utilization"),
    (Metric::NodeHours, "node_hours"),
    (Metric::Reconfigurations, "reconfigurations"),
    (Metric::SloViolationTime, "slo_violation_time"),
    (Metric::JobFailures, "job_failures"),
    (Metric::NetAvailability, "net_availability"),
    (Metric::DataAvailability, "data_availability"),
    (Metric::DataLoss, "data_loss"),
    (Metric::DataLocality, "data_locality"),
    (Metric::Storage, "storage"),
    (Metric::ClientResponseTime, "client_response_time"),
    (Metric::Cost, "cost"),
    (Metric::DeadlineMisses, "deadline_misses"),
];

impl Metric {
    /// The metrics that every scenario has a place for, in the order of the output.
    pub fn all() -> impl Iterator<Item = Self> + Clone {
        NAMES.iter().map(|entry| entry.0)
    }

    /// Those, and the further percentiles that `spec` asks for.
    pub fn of(spec: &Spec) -> impl Iterator<Item = Self> + Clone + use<> {
        Vec::from_iter(BTreeSet::from_iter(Self::all().chain(spec.tail.metrics()))).into_iter()
    }

    /// The percentile of response time at so many `percent`, to seven decimals. None below 1 and from 100 on.
    pub fn percentile(percent: f64) -> Option<Self> {
        let billionths = Some((percent * 1e7).round()).filter(|it| (1e7..1e9).contains(it))?;
        let own = Self::ResponseTimePercentile(Percentile(billionths as u32));
        Some(Self::all().find(|usual| usual.quantile() == own.quantile()).unwrap_or(own))
    }

    /// For a percentile that a scenario has to ask for, its percent.
    pub fn further_percent(self) -> Option<f64> {
        if let Self::ResponseTimePercentile(Percentile(billionths)) = self {
            Some(f64::from(billionths) / 1e7)
        } else {
            None
        }
    }

    /// The key in the output.
    pub fn name(self) -> &'static str {
        static FURTHER: Mutex<BTreeMap<Metric, &str>> = Mutex::new(BTreeMap::new());
        let Some(percent) = self.further_percent() else { return NAMES[self.place()].1 };
        let name = || &*format!("{PERCENTILE_PREFIX}{percent}").replace('.', "_").leak();
        FURTHER.lock().expect("naming does not panic").entry(self).or_insert_with(name)
    }

    /// Its row in [`NAMES`]. All percentiles that have none share the median's.
    fn place(self) -> usize {
        NAMES.iter().position(|entry| entry.0 == self).unwrap_or(1)
    }

    /// The metric with this key, in any letter case.
    pub fn from_name(name: &str) -> Option<Self> {
        let name = name.to_ascii_lowercase();
        let further = || Self::percentile(name.strip_prefix(PERCENTILE_PREFIX)?.replace('_', ".").parse().ok()?);
        Self::all().find(|metric| metric.name() == name).or_else(further)
    }

    /// For a quantile of response time, the share of jobs at or below it.
    pub fn quantile(self) -> Option<f64> {
        match self {
            Self::ResponseTimeP50 => Some(0.5),
            Self::ResponseTimeP95 => Some(0.95),
            Self::ResponseTimeP99 => Some(0.99),
            Self::ResponseTimePercentile(Percentile(billionths)) => Some(f64::from(billionths) / 1e9),
            _ => None,
        }
    }

    /// Whether it is an availability, whose news is in its distance from 1.
    pub fn is_availability(self) -> bool {
        matches!(
            self,
            Self::ServiceAvailability | Self::ClusterAvailability | Self::NetAvailability | Self::DataAvailability
        )
    }

    /// Whether it lies between 0 and 1.
    pub fn is_share(self) -> bool {
        self.is_availability()
            || matches!(self, Self::SlotUtilization | Self::CpuUtilization | Self::JobFailures | Self::DataLocality)
            || self == Self::DeadlineMisses
    }

    /// Whether it adds up over a replication, and so grows with its length.
    #[doc(hidden)]
    pub fn is_total(self) -> bool {
        matches!(self, Self::Cost | Self::NodeHours | Self::Reconfigurations | Self::SloViolationTime)
    }

    /// Whether it is a time that jobs take, or their number.
    #[doc(hidden)]
    pub fn grows_with_backlog(self) -> bool {
        (self.unit() == "s" && !self.is_total()) || self == Self::JobsInSystem
    }

    /// Whether it is about jobs, and so is also given for each class.
    pub fn is_per_class(self) -> bool {
        self <= Self::JobsInSystem
            || matches!(
                self,
                Self::ServiceAvailability
                    | Self::JobFailures
                    | Self::NetAvailability
                    | Self::SloViolationTime
                    | Self::DeadlineMisses
            )
    }

    /// Whether `spec` has what it measures: jobs, an SLO, a deadline, jobs that can fail, storage, clients or a price.
    pub fn applies_to(self, spec: &Spec) -> bool {
        match self {
            Self::SlotUtilization | Self::CpuUtilization | Self::DataLocality if !spec.has_jobs() => false,
            _ if self.is_per_class() && !spec.has_jobs() => false,
            Self::SloViolationTime => spec.slo.is_some(),
            Self::DeadlineMisses => spec.tail.deadline.is_some(),
            Self::JobFailures | Self::NetAvailability => spec.jobs_can_fail(),
            Self::DataAvailability | Self::DataLoss | Self::DataLocality | Self::Storage => spec.storage.is_some(),
            Self::ClientResponseTime => {
                matches!(spec.workload.arrivals, Arrivals::Clients { .. } | Arrivals::Sessions { .. })
            }
            Self::Cost => spec.cluster.price.is_some(),
            _ => true,
        }
    }

    /// The unit's symbol; empty for counts and shares.
    pub fn unit(self) -> &'static str {
        match self {
            Self::ResponseTime | Self::ClientResponseTime | Self::WaitingTime | Self::SloViolationTime => "s",
            _ if self.quantile().is_some() => "s",
            Self::Throughput => "jobs/s",
            Self::NodeHours => "h",
            Self::DataLoss => "/year",
            _ => "",
        }
    }
}

/// The order of the output, with the percentiles rising.
impl Ord for Metric {
    fn cmp(&self, other: &Self) -> Ordering {
        match self.quantile().zip(other.quantile()) {
            Some((own, other)) => own.total_cmp(&other),
            None => self.place().cmp(&other.place()),
        }
    }
}

impl PartialOrd for Metric {
    fn partial_cmp(&self, other: &Self) -> Option<Ordering> {
        Some(self.cmp(other))
    }
}

impl fmt::Display for Metric {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.pad(self.name())
    }
}

impl Serialize for Metric {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.serialize_str(self.name())
    }
}

impl<'de> Deserialize<'de> for Metric {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let name = String::deserialize(deserializer)?;
        Self::from_name(&name).ok_or_else(|| serde::de::Error::custom(format!("unknown metric `{name}`")))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_metric_is_found_by_its_name() {
        assert!(Metric::all().all(|metric| Metric::from_name(metric.name()) == Some(metric)));
    }

    #[test]
    fn percentiles_are_named_by_their_digits_and_rise() {
        let metrics = [5.0, 50.0, 90.0, 99.0, 99.9, 99.999_999_9].map(|percent| Metric::percentile(percent).unwrap());
        let ends = metrics.map(|metric| &metric.name()[PERCENTILE_PREFIX.len()..]);
        assert_eq!(ends, ["5", "50", "90", "99", "99_9", "99_9999999"]);
        assert!(metrics.iter().all(|&metric| Metric::from_name(metric.name()) == Some(metric)));
        assert!(metrics.is_sorted() && metrics[3] == Metric::ResponseTimeP99);
        assert!(Metric::ResponseTime < metrics[0] && metrics[5] < Metric::WaitingTime);
        assert_eq!([0.99, 100.0, f64::NAN].map(Metric::percentile), [None; 3]);
    }
}
