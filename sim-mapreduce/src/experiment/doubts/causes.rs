//! Causes of whole-cluster outages that are too rare for a run, and hide behind others that it saw often.

use super::nodes::RepairChain;
use super::unseen::ENOUGH_EVENTS;
use super::{Doubt, Kind, Remedy, Results, TOLERATED_BIAS, tail};
use crate::Metric;
use crate::model::Model;
use crate::model::draws::Draws;

/// Beyond this share of their second moment, the repairs that a run has not seen could decide its figures.
const MOST_UNSEEN: f64 = 0.5;

/// One way for the cluster to go down: what it is called, how often it comes in a second, and about how long it lasts.
type Cause = (&'static str, f64, f64);

fn causes(model: &Model, chains: &[RepairChain], nodes: f64) -> Vec<Cause> {
    let (failures, mut causes) = (&model.failures, Vec::new());
    let to_spare = nodes - f64::from(model.cluster.min_up);
    if let Some(master) = &failures.master {
        let (uptime, repair, count) = (master.uptime.mean(), master.repair.mean(), f64::from(master.standbys + 1));
        let down = repair / (uptime + repair);
        causes.push(("loss of every master", count * down.powf(count - 1.0) / (uptime + repair), repair / count));
        if master.standbys > 0 {
            causes.push(("failover", master.coverage / uptime, master.failover.mean()));
            causes.push(("failure that no standby covers", (1.0 - master.coverage) / uptime, repair));
        }
    }
    for (shock, breakdowns) in failures.shocks.iter().zip(failures.breakdowns.iter().cycle()) {
        let struck = f64::from(shock.nodes).min(nodes);
        let crews = breakdowns.crews.map_or(struck, |crews| struck.min(crews.into()));
        let repairs = struck - to_spare - f64::from(failures.spares);
        causes.push(("wide shock", 1.0 / shock.every.mean(), repairs.max(0.0) * breakdowns.repair.mean() / crews));
    }
    for racks in chains.iter().filter(|chain| chain.noun == "rack") {
        let fatal = racks.spells().filter(|spells| spells.down as f64 * racks.weight * nodes > to_spare).last();
        causes.extend(fatal.map(|spells| ("fatal loss of racks", spells.rate, spells.seconds)));
    }
    causes
}

impl Results {
    pub(super) fn hidden_causes(&self) -> Vec<Doubt> {
        let (model, metric, seen) = (&self.model, Metric::ClusterAvailability, &self.sample.measured);
        let Some(half_width) = self.plain_estimate(metric, None).and_then(|plain| plain.half_width()) else {
            return Vec::new();
        };
        let nodes = f64::from(model.size_range().0);
        let chains = RepairChain::all(model, &Draws::of(model), nodes);
        let is_hidden = |&(_, rate, seconds): &Cause| {
            rate * seen.seconds < ENOUGH_EVENTS as f64 && rate * seconds > TOLERATED_BIAS * half_width
        };
        // With no outage at all, the rule on unseen events has its own bound.
        let hidden = causes(model, &chains, nodes).into_iter().filter(is_hidden).filter(|_| seen.blackouts > 0);
        let mut doubts = Vec::from_iter(hidden.map(|(name, rate, seconds)| Doubt {
            effect: Some(rate * seconds),
            ..Doubt::new(Kind::Events, metric, &format!("a {name} is too rare for this run"), Remedy::Search)
        }));
        // With jobs, the rules on rare episodes look at long repairs.
        let has_long_repairs = |chain: &RepairChain| {
            let count = seen.seconds * chain.units as f64 / chain.breakdowns.uptime.mean();
            count > ENOUGH_EVENTS as f64 && tail::unseen_share_of_square(&chain.breakdowns.repair, count) > MOST_UNSEEN
        };
        if !model.has_jobs() && chains.iter().any(has_long_repairs) {
            let is_touched = |it| [metric, Metric::NodesUp, Metric::DataAvailability].contains(&it);
            let cause = "the longest repairs are too rare for this run";
            doubts.extend(self.doubt_all(Kind::Outages, is_touched, cause, Remedy::Search));
        }
        doubts
    }
}
