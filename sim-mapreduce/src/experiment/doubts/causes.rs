//! Causes of outages that are too rare for a run, and hide behind others that it saw often.

use super::unseen::ENOUGH_EVENTS;
use super::{Doubt, Kind, Remedy, Results, TOLERATED_BIAS, is_long_run, tail};
use crate::Metric;
use crate::engine::FailureMode;
use crate::experiment::outages::Source;
use crate::model::is_continuous;

/// Below this share of the time down, it does not matter that two unseen outages could meet.
const SMALL_SHARE: f64 = 0.1;

impl Results {
    /// A tree forces whatever has a hazard.
    pub(super) fn hidden_causes(&self) -> Vec<Doubt> {
        let (model, seen, mut sources) = (&self.model, &self.sample.measured, Source::of(&self.model));
        sources.retain(|it| it.breakdowns.is_random());
        sources.retain(|it| !self.design.forces_outages() || !is_continuous(&it.breakdowns.uptime));
        let longest = if is_long_run(model) { f64::INFINITY } else { self.length() };
        // The seconds of a source's outages that the run may lack. Beside others, it may also lack one that came together
        // with theirs, or that only some states turn into a loss. If nodes fail often and apart, a small share more of their
        // time down adds that share of the `loss` for each node that a loss takes.
        let lacked = |source: &Source, may_coincide: bool, loss: f64| {
            let (count, away) = (source.rate() * seen.seconds, &source.breakdowns.repair);
            let long = tail::bins(away).into_iter().filter(|bin| bin.is_outlier && bin.survival * count < 1.0);
            let whole = if count < ENOUGH_EVENTS as f64 { count.min(count.sqrt()) } else { may_coincide.into() };
            let long: f64 = long.map(|bin| count * bin.chance * bin.value.min(longest)).sum();
            let (share, is_of_nodes) = (long / (count * away.mean()), matches!(source.mode, FailureMode::Node(_)));
            let is_like_the_seen = is_of_nodes
                && source.breakdowns.crews.is_none()
                && count >= ENOUGH_EVENTS as f64
                && share < SMALL_SHARE;
            whole * away.mean().min(longest)
                + if is_like_the_seen { long.min(share * loss * seen.seconds) } else { long }
        };
        let doubt = |(metric, outages): (Metric, u64)| {
            let estimate = self.plain_estimate(metric, None)?;
            let storage = model.storage.as_ref().filter(|_| metric == Metric::DataAvailability);
            let taken = storage.map_or(model.size_range().1 + model.failures.spares, |storage| storage.pieces());
            let of = |source: &Source| match metric {
                Metric::NodesUp if matches!(source.mode, FailureMode::Master | FailureMode::Uncovered) => 0.0,
                Metric::NodesUp => {
                    lacked(source, false, f64::INFINITY) * source.weight * f64::from(model.size_range().1)
                }
                _ => lacked(source, sources.len() > 1 && outages > 0, f64::from(taken) * estimate.high.unwrap_or(1.0)),
            };
            let effect = sources.iter().map(of).sum::<f64>() / seen.seconds;
            let cause = "some outages are too rare for this run";
            (effect > TOLERATED_BIAS * estimate.half_width()?)
                .then(|| Doubt { effect: Some(effect), ..Doubt::new(Kind::Events, metric, cause, Remedy::Search) })
        };
        let metrics = [Metric::ClusterAvailability, Metric::DataAvailability, Metric::NodesUp];
        metrics.into_iter().zip([seen.blackouts, seen.data.outages, 0]).filter_map(doubt).collect()
    }
}
