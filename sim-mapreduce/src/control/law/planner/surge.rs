//! Answers a burst while it lasts. Nodes that come a boot later still save the jobs at its end, so fewer need stand by.

use super::bursts::Bursts;
use super::fleet::Fleet;
use super::service::Service;
use crate::control::Observation;

/// A burst is taken to go on for this share of a boot, at the rate that it had for as long.
const PERSISTENCE: f64 = 0.5;

/// The fewest nodes, up to `most`, with which the last job of the burst would start in time.
pub(super) fn needed(seen: &Observation, service: &Service, fleet: &Fleet, bursts: &Bursts, most: u32) -> u32 {
    let (ahead, slack) = (PERSISTENCE * fleet.boot(), bursts.slack(service));
    let Some(rate) = bursts.latest_rate(ahead) else { return 0 };
    let least = |ahead: f64| {
        let (work, time) = ((f64::from(seen.jobs) + service.bulk + rate * ahead) * service.work.value, ahead + slack);
        let is_enough = |size| service.node_cores * fleet.working(size, 0.0, time) * time >= work;
        // Where new nodes would come too late, only those on their way can help.
        is_enough(most).then(|| (0..most).find(|&size| is_enough(size)).unwrap_or(most))
    };
    least(ahead)
        .unwrap_or(if ahead + slack > fleet.boot() { most } else { seen.nodes })
        .max(least(0.0).unwrap_or(seen.nodes))
}
