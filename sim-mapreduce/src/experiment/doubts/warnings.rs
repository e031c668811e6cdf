//! Doubts in words.

use super::remedy::roughly;
use super::{Doubt, Effort, Kind, Remedy, Results, Trust};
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
        let Doubt { metric, cause, class, effect, kind, remedy, .. } = doubts[0];
        let subject = match doubts {
            [_] => metric.to_string(),
            [_, second] => format!("{metric} or {}", second.metric),
            [_, second, third] => format!("{metric}, {} or {}", second.metric, third.metric),
            all => format!("{metric} or {} other metrics", all.len() - 1),
        };
        let whose = if class.is_some() { "its " } else { "" };
        let effect = effect.filter(|_| *kind != Kind::Events);
        let effect =
            effect.map(|it| format!(", which could move {metric} by about {}", roughly(it))).unwrap_or_default();
        let efforts = doubts.iter().filter_map(|doubt| doubt.remedy.effort());
        let remedy = efforts.reduce(Effort::and).map_or_else(|| remedy.clone(), Remedy::Simulate);
        format!("{cause}{effect}, so there is no estimate of {whose}{subject}; {}", remedy.advice(self))
    }

    /// Why a metric has no estimate, each reason with what to try.
    pub fn warnings_about(&self, metric: Metric) -> Vec<String> {
        self.doubts_of(metric, None).map(|doubt| self.warning(&[doubt])).collect()
    }

    /// Why the run falls short, each reason with what to try.
    pub fn warnings(&self) -> Vec<String> {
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
        let doubts = Vec::from_iter(self.judgement().doubts.iter().filter(|doubt| self.is_worth_a_warning(doubt)));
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
        let precision = self.precision.filter(|_| !self.partial)?;
        if let Some(obstacle) = precision.obstacle(&self.model) {
            return Some(format!("{} was not estimated by splitting, since {obstacle}", precision.metric));
        }
        if self.trust(precision.metric) == Trust::Biased {
            return Some(format!(
                "the precision was not reached: a budget of {} replications cannot lift the doubt about {}",
                precision.budget, precision.metric
            ));
        }
        if self.splits.get(&precision.metric).is_some_and(|split| split.doubt.is_some()) {
            return None;
        }
        let counts_events = precision.is_rare || self.model.chooses_length();
        let replications = if counts_events { precision.budget } else { self.replications() };
        let spent = format!("the budget of {replications} replications was spent");
        (!self.is_precise()).then(|| match self.precision_of(precision.metric).filter(|reached| reached.is_finite()) {
            Some(reached) => format!(
                "{spent} with {} at ±{:.2}%, short of the precision of ±{}%; about {:.0} replications would reach it",
                precision.metric,
                100.0 * reached,
                (1e8 * precision.relative).round() / 1e6,
                f64::from(replications) * (reached / precision.relative).powi(2),
            ),
            None => format!("{spent} before {} had a precision to judge; make `run.until` longer", precision.metric),
        })
    }
}
