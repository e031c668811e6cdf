//! Doubts in words.

use super::{Doubt, Effort, Kind, Remedy, Results, Trust, is_long_run, rounded_up};
use crate::Metric;

impl Results {
    /// A bound on an event that was seldom or never seen speaks for itself, and holds what else was missed if that is known.
    pub(in crate::experiment) fn is_worth_a_warning(&self, doubt: &Doubt) -> bool {
        doubt.stands
            && doubt.kind != Kind::Events
            && !(doubt.effect.is_some() && self.lacks(Kind::Events, doubt.metric))
    }

    /// Of some doubts that have one cause.
    fn warning(&self, doubts: &[&Doubt]) -> String {
        let Doubt { metric, cause, class, remedy, .. } = doubts[0];
        let subject = match doubts {
            [_] => metric.to_string(),
            [_, second] => format!("{metric} or {}", second.metric),
            all => format!("{metric} or {} other metrics", all.len() - 1),
        };
        let effort = doubts.iter().filter_map(|doubt| doubt.remedy.effort()).reduce(Effort::and).unwrap_or_default();
        let advice = match remedy {
            Remedy::Change(advice) => advice,
            _ if self.model.chooses_length() => "`--precision` has a larger budget, which `--max-replications` sets",
            _ if is_long_run(&self.model) || effort.length > 0.0 => {
                "leave the length open, with `run.until=Auto` and `run.warmup=Auto`"
            }
            Remedy::Search => "to see one, add replications",
            Remedy::Simulate(_) => &format!("run about {} times the replications", rounded_up(effort.growth.ceil())),
        };
        format!("{cause}, so there is no estimate of {}{subject}; {advice}", if class.is_some() { "its " } else { "" })
    }

    /// Why a metric has no estimate, each reason with what to try.
    pub fn warnings_about(&self, metric: Metric) -> Vec<String> {
        self.doubts_of(metric, None).map(|doubt| self.warning(&[doubt])).collect()
    }

    /// Why the run falls short, each reason with what to try.
    pub fn warnings(&self) -> Vec<String> {
        self.warnings_for(|_| true)
    }

    /// The same, for one who reads only the metrics that are `wanted`.
    #[doc(hidden)]
    pub fn warnings_for(&self, wanted: impl Fn(Metric) -> bool) -> Vec<String> {
        let interrupted = self.partial.then(|| {
            format!(
                "interrupted: these results are partial, from the {} replications that finished",
                self.replications()
            )
        });
        if self.replications() == 0 {
            return interrupted.into_iter().collect();
        }
        let general = [interrupted, self.unmeasured(), self.imprecise()].into_iter().flatten();
        let doubts = Vec::from_iter(
            self.judgement().doubts.iter().filter(|it| wanted(it.metric) && self.is_worth_a_warning(it)),
        );
        let causes =
            doubts.chunk_by(|a, b| a.cause == b.cause && a.remedy.effort().is_some() == b.remedy.effort().is_some());
        general.chain(causes.map(|doubts| self.warning(doubts))).chain(self.journal().warnings().to_vec()).collect()
    }

    fn unmeasured(&self) -> Option<String> {
        match (self.sample.unmeasured, self.sample.measured.jobs.completed) {
            (0, 0) if self.sample.measured.jobs.failed > 0 => {
                Some("every job that ended failed, so response times are undefined".to_owned())
            }
            (0, 0) if self.model.has_jobs() => {
                Some("no job completed, so response times are undefined; make `run.until` longer".to_owned())
            }
            (0, _) => None,
            (count, _) => Some(format!(
                "{count} replications ended within the warm-up and measured nothing; shorten `run.warmup`"
            )),
        }
    }

    fn imprecise(&self) -> Option<String> {
        let precision = self.precision.filter(|it| !self.partial && (it.is_rare || self.model.is_random()))?;
        if let Some(obstacle) = precision.obstacle(&self.model) {
            return Some(format!("{} was not estimated by splitting, since {obstacle}", precision.metric));
        }
        let (metric, wanted) = (precision.metric, precision.relative);
        let reached = self.precision_of(metric).filter(|it| it.is_finite() && self.trust(metric) != Trust::Biased);
        if self.splits.get(&metric).is_some_and(|split| split.doubt.is_some())
            || (reached.is_some() && self.is_precise())
        {
            return None;
        }
        let counts_events = precision.is_rare || self.model.chooses_length();
        let budget = if counts_events { precision.budget } else { self.replications() };
        Some(match reached {
            Some(reached) => format!(
                "the budget of {budget} replications was spent with {metric} at ±{:.2}%, short of the precision of ±{}%; \
                 about {:.0} replications would reach it",
                100.0 * reached,
                (1e8 * wanted).round() / 1e6,
                f64::from(budget) * (reached / wanted).powi(2),
            ),
            None => {
                format!("the precision was not reached: {} replications give no estimate of {metric}", precision.budget)
            }
        })
    }
}
