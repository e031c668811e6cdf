//! Where the replications cannot be taken at their word, and what may still be said.
//!
//! A run cannot show what it has not seen, so the rules work out from the scenario's [draws](crate::model::draws) how
//! far that could move each metric. A small effect widens the interval, and a large one leaves only a bound. The
//! formulas are rough. They never move an estimate, so the simulation stays independent of theory.

mod allowance;
mod backlog;
mod bias;
mod causes;
mod episodes;
mod queue;
mod remedy;
mod start;
mod tail;
mod unseen;
mod warnings;

use std::collections::BTreeMap;

pub(super) use backlog::growth;
pub(super) use queue::{Queue, is_bounded, is_long_run, is_stationary};
pub(super) use remedy::{Effort, Remedy, rounded_up};
use sim_core::stats::Estimate;

use super::{Divergence, Marked, Results};
use crate::Metric;
use crate::model::Model;
use crate::model::draws::Draws;

/// A bias of a quarter of the half-width, which is half a standard error, takes a 95% interval down to 92%.
pub(super) const TOLERATED_BIAS: f64 = 0.25;

/// An event that was never seen is expected at most this often, with 95% confidence: the rule of three (Hanley and
/// Lippman-Hand, 1983).
const UNSEEN_BOUND: f64 = 3.0;

/// How far an interval can be taken for the long run's.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
#[non_exhaustive]
pub enum Trust {
    /// Nothing speaks against it.
    Sound,
    /// It rests on too few of the events that the metric counts.
    Rough,
    /// The run did not reach a steady state, or missed what is rare and weighty.
    Biased,
}

/// What a run lacks.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Kind {
    /// Jobs that have yet to come, or to pile up.
    Backlog,
    /// The time for its queue to fill and to vary.
    Relaxation,
    /// Jobs with much work, which control variates follow.
    LongWork,
    /// Jobs that are long for another reason.
    LongJobs,
    LongPauses,
    Outages,
    /// The time for nodes to forget that they were new, if that may make them fail more often.
    NewNodes,
    /// Enough of the events that a metric counts.
    Events,
    /// Enough jobs for a quantile or a class.
    Jobs,
    /// Something that could move a metric either way.
    Other,
}

/// One reason to doubt the estimate of one metric.
#[derive(Clone, Debug)]
pub(super) struct Doubt {
    pub(super) kind: Kind,
    pub(super) metric: Metric,
    /// The only class that it concerns. Without one, it concerns the whole and every class.
    class: Option<usize>,
    /// About how far what was missed would move the metric, if that is known.
    pub(super) effect: Option<f64>,
    /// Whether the interval cannot absorb it.
    pub(super) stands: bool,
    divergence: Option<Divergence>,
    cause: String,
    pub(super) remedy: Remedy,
}

/// What the rules make of a run.
#[derive(Clone, Debug, Default)]
pub(super) struct Judgement {
    pub(super) doubts: Vec<Doubt>,
    /// How far each sound plain interval is widened below and above. An availability counts as its distance from 1.
    pub(super) plain: BTreeMap<Metric, [f64; 2]>,
    /// Likewise for the controlled ones that are sound, and take their place.
    pub(super) controlled: BTreeMap<Metric, [f64; 2]>,
}

impl Doubt {
    fn new(kind: Kind, metric: Metric, cause: &str, remedy: Remedy) -> Self {
        let cause = cause.to_owned();
        Self { kind, metric, class: None, effect: None, stands: true, divergence: None, cause, remedy }
    }

    pub(super) fn concerns(&self, metric: Metric, class: Option<usize>) -> bool {
        self.stands && self.metric == metric && (self.class.is_none() || self.class == class)
    }

    /// Whether the truth lies above the estimate or below it, if that is known. An availability counts as its distance
    /// from 1.
    fn raises(&self, model: &Model) -> Option<bool> {
        match (self.kind, self.metric) {
            (Kind::Events | Kind::Jobs, metric) => Some(metric != Metric::NodesUp),
            (Kind::NewNodes | Kind::Other, _) | (Kind::LongPauses, Metric::ClientResponseTime) => None,
            (_, Metric::NodeHours | Metric::Cost | Metric::Reconfigurations) => None,
            (_, Metric::DataLocality | Metric::Storage) => None,
            (Kind::LongPauses, _) | (_, Metric::NodesUp) => Some(false),
            (Kind::LongWork | Kind::LongJobs | Kind::Outages, Metric::Throughput) => Some(false),
            (_, Metric::ResponseTime | Metric::ClientResponseTime | Metric::JobsInSystem) => Some(true),
            // A client that is held up leaves the others more room.
            (Kind::LongWork | Kind::LongJobs, _) if queue::clients(model).is_some() => None,
            _ => Some(true),
        }
    }
}

/// Whether it is the time that jobs take, or a part of that.
fn is_of_delay(metric: Metric) -> bool {
    metric.unit() == "s" && !metric.is_total()
}

/// Whether it is a share of the jobs that fare badly.
fn is_of_loss(metric: Metric) -> bool {
    metric.is_per_class() && metric.is_share()
}

pub(super) fn is_utilization(metric: Metric) -> bool {
    matches!(metric, Metric::SlotUtilization | Metric::CpuUtilization)
}

/// Whether it is what comes in and is served, which the queue moves only by holding jobs back or turning them away.
fn is_carried(metric: Metric) -> bool {
    metric == Metric::Throughput || is_utilization(metric)
}

/// Whether the state of the queue bears on it.
fn is_of_queue(metric: Metric) -> bool {
    metric.is_per_class() || is_utilization(metric) || metric.unit() == "s"
}

/// What the rules go by, if a job was seen to complete and chance plays a part.
struct Evidence<'a> {
    results: &'a Results,
    draws: Draws<'a>,
    queue: Queue,
    /// The plain estimates that have some width, with half of it. An availability counts as its distance from 1.
    estimates: BTreeMap<Metric, (f64, f64)>,
    /// The share of their widths that will be left when the run has all its replications.
    narrowing: f64,
}

impl<'a> Evidence<'a> {
    fn of(results: &'a Results, narrowing: f64) -> Option<Self> {
        let queue = Queue::of(results).filter(|_| results.model.is_random())?;
        let estimate = |metric: Metric| {
            let estimate = results.plain_estimate(metric, None).filter(|&it| !unseen::has_no_width(it))?;
            Some((metric, (estimate.mean, estimate.half_width()?)))
        };
        let estimates = Metric::of(&results.model).filter_map(estimate).collect();
        Some(Self { results, draws: Draws::of(&results.model), queue, estimates, narrowing })
    }
}

impl Results {
    /// For intervals that are yet to shrink to the share `narrowing` of their widths.
    pub(super) fn judge(&self, narrowing: f64) -> Judgement {
        if self.replications() == 0 {
            return Judgement::default();
        }
        let (overload, evidence) = (self.growing_backlog(), Evidence::of(self, narrowing));
        let has_steady_state = overload.is_none();
        let mut doubts = Vec::from_iter(
            [overload, self.coarse_clock(), self.unfinished_timetable()].into_iter().flatten().flatten(),
        );
        doubts.extend(evidence.iter().filter(|it| it.queue.is_long_run).flat_map(Evidence::fresh_cycles));
        if has_steady_state {
            doubts.extend(evidence.iter().flat_map(Evidence::short_of_steady_state));
            doubts.extend(self.unsettled_pilots().unwrap_or_default());
        }
        doubts.extend(self.rare_events());
        doubts.extend(self.model.is_random().then(|| self.hidden_causes()).into_iter().flatten());
        doubts.retain(|doubt| doubt.class.is_some() || !self.splits.contains_key(&doubt.metric));
        doubts.extend(self.splits.iter().filter_map(|(&metric, split)| {
            Some(Doubt::new(Kind::Jobs, metric, split.doubt?, Remedy::change("raise the budget of replications")))
        }));
        let mut judgement = Judgement { doubts, ..Judgement::default() };
        evidence.iter().for_each(|evidence| evidence.make_allowances(&mut judgement));
        judgement
    }

    /// A doubt of unknown effect about each metric that is `touched`.
    fn doubt_all(&self, kind: Kind, touched: impl Fn(Metric) -> bool, cause: &str, remedy: Remedy) -> Vec<Doubt> {
        let can_move =
            |it: Metric| it.applies_to(&self.model) && (it != Metric::ServiceAvailability || self.model.can_reject());
        let metrics = Metric::of(&self.model).filter(|&metric| can_move(metric) && touched(metric));
        metrics.map(|metric| Doubt::new(kind, metric, cause, remedy.clone())).collect()
    }

    pub(super) fn judgement(&self) -> &Judgement {
        self.judgement.get_or_init(|| self.judge(1.0))
    }

    fn doubts_of(&self, metric: Metric, class: Option<usize>) -> impl Iterator<Item = &Doubt> {
        self.judgement().doubts.iter().filter(move |doubt| doubt.concerns(metric, class))
    }

    /// How far a metric's interval can be taken for the long run's.
    pub fn trust(&self, metric: Metric) -> Trust {
        let of =
            |doubt: &Doubt| if matches!(doubt.kind, Kind::Events | Kind::Jobs) { Trust::Rough } else { Trust::Biased };
        let before_any = if self.replications() == 0 { Trust::Biased } else { Trust::Sound };
        self.doubts_of(metric, None).map(of).max().unwrap_or(before_any)
    }

    /// Why a metric has no finite value, if so. [`Self::marked`] then gives None.
    pub fn divergence(&self, metric: Metric) -> Option<Divergence> {
        self.doubts_of(metric, None).find_map(|doubt| doubt.divergence)
    }

    /// What the run supports of a metric: its [estimate](Self::estimate), or only a bound. None if it is undefined, or
    /// has no finite value.
    pub fn marked(&self, metric: Metric) -> Option<Marked> {
        let estimate = self.loss(metric, None).filter(|_| self.divergence(metric).is_none())?;
        Some(self.supported(metric, estimate, self.doubts_of(metric, None).collect(), false))
    }

    /// Likewise for one job class. One of several may be spared what makes the whole diverge, so it keeps its bound.
    pub fn class_marked(&self, class: usize, metric: Metric) -> Option<Marked> {
        let is_alone = self.model.workload.class_names().len() == 1;
        self.class_estimate(class, metric).filter(|_| !is_alone || self.divergence(metric).is_none())?;
        let (doubts, is_thin) = (self.doubts_of(metric, Some(class)), !is_alone && self.rests_on_sharper(metric));
        Some(self.supported(metric, self.loss(metric, Some(class))?, doubts.collect(), is_thin))
    }

    /// Likewise for any quantile of response time. It shares the doubts of the nearest that is a metric.
    pub fn marked_quantile(&self, share: f64) -> Option<Marked> {
        let quantiles = Metric::of(&self.model).filter(|metric| metric.quantile().is_some_and(|own| own >= share));
        let metric = quantiles.min().unwrap_or(Metric::ResponseTimeP99);
        let estimate = self.response_quantile(share).filter(|_| self.divergence(metric).is_none())?;
        // Further out, it is also set by what is too rare to move that one, but moves the mean.
        let is_beyond = metric.quantile().is_some_and(|own| share > own);
        let of_mean = self.doubts_of(Metric::ResponseTime, None).filter(|_| is_beyond);
        let is_thin = (self.model.is_random() && (1.0 - share) * (self.sample.direct.jobs.completed as f64) < 30.0)
            || (is_beyond && self.rests_on_sharper(Metric::ResponseTime));
        Some(self.supported(metric, estimate, self.doubts_of(metric, None).chain(of_mean).collect(), is_thin))
    }

    /// Whether the plain totals, which are all that classes and quantiles have, lack what a sharper estimator makes up for.
    fn rests_on_sharper(&self, metric: Metric) -> bool {
        self.sharper_ratio(metric).is_some() && !self.judgement().plain.contains_key(&metric)
    }

    /// What `doubts` leave of an estimate, which may also rest on too few jobs. An availability is given as its distance
    /// from 1, and returned as itself.
    fn supported(&self, metric: Metric, loss: Estimate, doubts: Vec<&Doubt>, is_thin: bool) -> Marked {
        let all_say = |side: bool| doubts.iter().all(|doubt| doubt.raises(&self.model) == Some(side));
        let missed = doubts.iter().map(|doubt| doubt.effect).sum::<Option<f64>>();
        let marked = match missed.filter(|_| doubts.iter().any(|doubt| doubt.kind == Kind::Events)) {
            _ if is_thin => Marked::at_least(loss.mean, loss.low.filter(|_| all_say(true))),
            _ if doubts.is_empty() => loss.into(),
            // Of a rare event, the worse side is the one that a user asks about. Three times what was missed bounds it.
            Some(missed) => {
                let small = self.judgement().doubts.iter().filter(|doubt| doubt.metric == metric && !doubt.stands);
                let margin = UNSEEN_BOUND * (missed + small.filter_map(|doubt| doubt.effect).sum::<f64>());
                match metric {
                    Metric::NodesUp => Marked::at_least(loss.mean, loss.low.map(|low| low - margin)),
                    _ => Marked::at_most(loss.mean, loss.high.map(|high| high + margin), self.ceiling(metric)),
                }
            }
            None if all_say(false) => Marked::at_most(loss.mean, loss.high, self.ceiling(metric)),
            None => Marked::at_least(loss.mean, loss.low.filter(|_| all_say(true))),
        };
        if metric.is_availability() { marked.complement() } else { marked }
    }

    /// Whether a metric is in doubt for want of something.
    pub(super) fn lacks(&self, kind: Kind, metric: Metric) -> bool {
        self.doubts_of(metric, None).any(|doubt| doubt.kind == kind)
    }

    /// The most that the mean time over the SLO can be, if the run supports only that bound.
    #[doc(hidden)]
    pub fn most_violation(&self) -> Option<f64> {
        self.marked(Metric::SloViolationTime).filter(|marked| marked.doubtful)?.high
    }
}
