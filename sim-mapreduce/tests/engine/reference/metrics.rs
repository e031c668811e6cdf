//! Each metric, straight from its definition.

use sim_mapreduce::Metric;
use sim_mapreduce::cluster::NodeState;
use sim_mapreduce::model::Model;

use super::Reference;

/// Integrals over the time after the warm-up.
#[derive(Default)]
pub(super) struct Areas {
    seconds: f64,
    jobs_by_class: Vec<f64>,
    nodes_up: f64,
    nodes_paid: f64,
    /// Hourly prices times seconds.
    cost: f64,
    available: f64,
    busy_slots: f64,
    busy_cores: f64,
    pub(super) reconfigurations: f64,
}

impl Areas {
    pub(super) fn new(model: &Model) -> Self {
        Self { jobs_by_class: vec![0.0; model.workload.class_names().len()], ..Self::default() }
    }
}

impl Reference<'_> {
    pub(super) fn price(&self, node: usize) -> f64 {
        self.spot_pool(node).map(|spot| spot.price).or(self.model.cluster.price).unwrap_or(0.0)
    }

    /// Charges for the seconds by which a node that leaves falls short of the minimum.
    pub(super) fn top_up(&mut self, node: usize, seconds: f64) {
        self.measured.cost += f64::from(self.warm) * seconds.max(0.0) * self.price(node);
    }

    pub(super) fn measure(&mut self, seconds: f64) {
        let present = (0..self.nodes.len()).filter(|&node| self.nodes[node].state != NodeState::Absent);
        let released = self.releases.iter().filter(|release| !self.is_due(release.0)).map(|release| release.1);
        for price in Vec::from_iter(present.map(|node| self.price(node)).chain(released)) {
            self.measured.nodes_paid += seconds;
            self.measured.cost += seconds * price;
        }
        let (loads, classes) = (self.loads(), self.jobs_in_cluster().map(|job| job.fate.class).collect::<Vec<_>>());
        let working = self.working();
        let is_up = |state| matches!(state, NodeState::Up | NodeState::Draining);
        let areas = &mut self.measured;
        areas.seconds += seconds;
        let has_quorum =
            self.nodes.iter().filter(|node| is_up(node.state)).count() >= self.model.cluster.min_up as usize;
        areas.available += seconds * f64::from(has_quorum && self.active_master.is_some());
        classes.into_iter().for_each(|class| areas.jobs_by_class[class] += seconds);
        for ((node, load), busy) in self.nodes.iter().zip(loads).zip(working) {
            areas.nodes_up += seconds * f64::from(is_up(node.state));
            areas.busy_slots += seconds * f64::from(load);
            areas.busy_cores += seconds * f64::from(busy.min(self.model.cluster.cores));
        }
    }

    /// A metric of one class or of all, unless it is undefined.
    pub(crate) fn metric(&self, metric: Metric, class: Option<usize>) -> Option<f64> {
        let (areas, cluster) = (&self.measured, &self.model.cluster);
        let jobs = || self.jobs.iter().filter(|job| class.is_none_or(|class| class == job.fate.class));
        let completed = || jobs().filter(|job| job.left_warm && job.fate.finish.is_some()).map(|job| job.fate);
        let failed = jobs().filter(|job| job.left_warm && job.fate.failure.is_some()).count() as f64;
        let submitted = || jobs().filter(|job| job.arrived_warm).map(|job| job.fate);
        let mut responses: Vec<f64> = completed().map(|job| job.finish.unwrap() - job.arrival).collect();
        responses.sort_by(f64::total_cmp);
        let count = responses.len() as f64;
        if let Some(share) = metric.quantile() {
            return responses.get(((share * count).ceil() as usize).checked_sub(1)?).copied();
        }
        let (top, bottom) = match metric {
            Metric::ResponseTime => (responses.iter().sum(), count),
            Metric::WaitingTime => {
                (completed().map(|job| job.start.or(job.finish).unwrap() - job.arrival).sum(), count)
            }
            Metric::Throughput => (count, areas.seconds),
            Metric::JobsInSystem => {
                (class.map_or(areas.jobs_by_class.iter().sum(), |class| areas.jobs_by_class[class]), areas.seconds)
            }
            Metric::NodesUp => (areas.nodes_up, areas.seconds),
            Metric::ServiceAvailability => {
                (submitted().filter(|job| !job.rejected).count() as f64, submitted().count() as f64)
            }
            Metric::ClusterAvailability => (areas.available, areas.seconds),
            Metric::SlotUtilization => (areas.busy_slots, areas.nodes_up * f64::from(cluster.slots.total())),
            Metric::CpuUtilization => (areas.busy_cores, areas.nodes_up * f64::from(cluster.cores)),
            Metric::NodeHours => (areas.nodes_paid / 3600.0, f64::from(self.warm)),
            Metric::Reconfigurations => (areas.reconfigurations, f64::from(self.warm)),
            _ if !metric.applies_to(self.model) => return None,
            Metric::Cost => (areas.cost / 3600.0, f64::from(self.warm)),
            Metric::JobFailures => (failed, failed + count),
            Metric::DeadlineMisses => {
                let deadline = self.model.tail.deadline?;
                (responses.iter().filter(|&&time| time > deadline + sim_core::RESOLUTION).count() as f64, count)
            }
            Metric::NetAvailability => {
                ((submitted().filter(|job| !job.rejected).count() as f64 - failed).max(0.0), submitted().count() as f64)
            }
            other => unreachable!("the reference does not know {other}"),
        };
        (bottom > 0.0).then(|| top / bottom)
    }
}
