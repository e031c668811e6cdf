//! The fluid model of the queue: jobs flow in as the demand says, and out as the service says.

use super::demand::Demand;
use super::service::Service;

/// Factors on the work of a job, on the rate of submissions and on the clients.
pub(super) type Disturbance = [f64; 3];
pub(super) const NOMINAL: Disturbance = [1.0; 3];

#[derive(Clone, Copy, Debug)]
pub(super) struct Queue {
    pub(super) service: Service,
    pub(super) demand: Demand,
    /// Jobs in the cluster.
    pub(super) jobs: f64,
}

impl Queue {
    /// Moves on by `seconds`, and returns the completions.
    pub(super) fn advance(&mut self, nodes: f64, seconds: f64, disturbance: Disturbance) -> f64 {
        // The bulk is served like so many more jobs, but no client waits for it and it completes nothing.
        let (left, served) = self.solve(nodes, seconds, disturbance);
        let cleared = self.service.bulk * served / (left + served).max(f64::MIN_POSITIVE);
        self.service.bulk -= cleared;
        self.jobs = (left - self.service.bulk).max(0.0);
        (served - cleared).max(0.0)
    }

    /// The jobs left and served, bulk included. The step is implicit (backward Euler), since jobs may be far
    /// shorter than it.
    fn solve(&self, nodes: f64, seconds: f64, [work, rate, clients]: Disturbance) -> (f64, f64) {
        let Self { service, demand, .. } = self;
        let (before, per_core) = (self.jobs + service.bulk, seconds / (service.work.value * work));
        let submitted = seconds * demand.rate.value * rate;
        let clients = demand.clients.map(|level| level.value * clients + service.bulk);
        // The arrivals, and how much each job in the cluster lessens them.
        let arrivals = |jobs: f64| match clients {
            Some(clients) if jobs < clients => (submitted * (clients - jobs), submitted),
            Some(_) => (0.0, 0.0),
            None => (submitted, 0.0),
        };
        // Newton's method climbs to the root from what either bound on the completions would leave.
        let ((fresh, brake), most) = (arrivals(0.0), per_core * nodes * service.node_cores);
        let unhindered = (before + fresh) / (1.0 + brake + per_core * service.width);
        let (mut left, mut served) = (unhindered.max((before + fresh - most) / (1.0 + brake)), 0.0);
        for _ in 0..12 {
            let ((busy, elasticity), (arrived, brake)) = (service.busy(left, nodes), arrivals(left));
            let slope = per_core * busy * elasticity / left.max(f64::MIN_POSITIVE);
            let change = (before + arrived - per_core * busy - left) / (1.0 + brake + slope);
            (left, served) = ((left + change).max(0.0), per_core * busy + slope * change);
            if change.abs() <= 0.01 * left {
                break;
            }
        }
        (left, served.max(0.0))
    }

    /// The node-seconds of the jobs beyond those that a response time of `seconds` would keep in the cluster.
    ///
    /// Clients who wait submit nothing, so only open arrivals leave such a debt.
    pub(super) fn debt(&self, seconds: f64) -> f64 {
        let Self { service, demand, jobs } = self;
        let beyond = (jobs + service.bulk - demand.rate.value * seconds).max(0.0);
        demand.clients.map_or(beyond * service.work.value / service.node_cores, |_| 0.0)
    }
}
