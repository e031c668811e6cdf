//! Causes of outages that are too rare for a run, and hide behind others that it saw often.

use super::unseen::ENOUGH_EVENTS;
use super::{Doubt, Kind, Remedy, Results, TOLERATED_BIAS, is_long_run, tail};
use crate::Metric;
use crate::engine::FailureMode;
use crate::experiment::outages::Source;
use crate::model::is_continuous;

impl Results {
    /// A tree forces whatever has a hazard.
    pub(super) fn hidden_causes(&self) -> Vec<Doubt> {
        let (model, seen, mut sources) = (&self.model, &self.sample.measured, Source::of(&self.model));
        sources.retain(|it| it.breakdowns.is_random());
        sources.retain(|it| !self.design.forces_outages() || !is_continuous(&it.breakdowns.uptime));
        let longest = if is_long_run(model) { f64::INFINITY } else { self.length() };
        // The seconds of a source's outages that the run may lack. Beside others, it may also lack one that came together
        // with theirs, or that only some states turn into a loss.
        let lacked = |source: &Source, may_coincide: bool| {
            let (count, away) = (source.rate() * seen.seconds, &source.breakdowns.repair);
            let long = tail::bins(away).into_iter().filter(|bin| bin.is_outlier && bin.survival * count < 1.0);
            let whole = if count < ENOUGH_EVENTS as f64 { count.min(count.sqrt()) } else { may_coincide.into() };
            whole * away.mean().min(longest) + long.map(|bin| count * bin.chance * bin.value.min(longest)).sum::<f64>()
        };
        let doubt = |(metric, outages): (Metric, u64)| {
            let of = |source: &Source| match metric {
                Metric::NodesUp if matches!(source.mode, FailureMode::Master | FailureMode::Uncovered) => 0.0,
                Metric::NodesUp => lacked(source, false) * source.weight * f64::from(model.size_range().1),
                _ => lacked(source, sources.len() > 1 && outages > 0),
            };
            let effect = sources.iter().map(of).sum::<f64>() / seen.seconds;
            let cause = "some outages are too rare for this run";
            (effect > TOLERATED_BIAS * self.plain_estimate(metric, None)?.half_width()?)
                .then(|| Doubt { effect: Some(effect), ..Doubt::new(Kind::Events, metric, cause, Remedy::Search) })
        };
        let metrics = [Metric::ClusterAvailability, Metric::DataAvailability, Metric::NodesUp];
        metrics.into_iter().zip([seen.blackouts, seen.data.outages, 0]).filter_map(doubt).collect()
    }
}
