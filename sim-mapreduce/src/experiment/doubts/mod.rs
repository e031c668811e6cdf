//! Where the replications cannot be taken at their word, and what may still be said.
//!
//! A run cannot show what it has not seen, so the rules work out from the scenario's [draws](crate::model::draws) how
//! far that could move each metric. A small effect widens the interval, and a large one leaves only a bound. The
//! formulas are rough. They never move an estimate, so the simulation stays independent of theory.

mod allowance;
mod backlog;
mod causes;
mod episodes;
mod lack;
mod nodes;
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
    /// An end to the growth of its backlog.
    Backlog,
    /// The time for its queue to fill and to vary.
    Relaxation,
    /// Jobs with much work, which control variates follow.
    LongWork,
    /// Jobs that are long for another reason.
    LongJobs,
    LongSessions,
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
    fn raises(&self, is_closed: bool) -> Option<bool> {
        let is_of_all_jobs = matches!(self.metric, Metric::ResponseTime | Metric::ClientResponseTime);
        match (self.kind, self.metric) {
            (Kind::Events | Kind::Jobs, metric) => Some(metric != Metric::NodesUp),
            (Kind::NewNodes | Kind::Other, _) | (Kind::LongPauses, Metric::ClientResponseTime) => None,
            (_, Metric::NodeHours | Metric::Cost | Metric::Reconfigurations) => None,
            (_, Metric::DataLocality | Metric::Storage) => None,
            (Kind::LongPauses, _) | (_, Metric::NodesUp) => Some(false),
            (Kind::LongWork | Kind::LongJobs | Kind::Outages, Metric::Throughput) => Some(false),
            // A client that is held up leaves the others more room.
            (Kind::LongWork | Kind::LongJobs, metric) if is_closed && metric != Metric::JobsInSystem => {
                is_of_all_jobs.then_some(true)
            }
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

/// An estimate, or an availability's distance from 1.
#[derive(Clone, Copy)]
struct Figure {
    value: f64,
    half_width: f64,
}

/// What the rules go by.
struct Evidence<'a> {
    results: &'a Results,
    draws: Draws<'a>,
    queue: Queue,
    /// The metrics whose plain intervals have some width.
    figures: BTreeMap<Metric, Figure>,
    /// The share of their widths that will be left when the run has all its replications.
    narrowing: f64,
}

impl<'a> Evidence<'a> {
    /// None if no job was seen to complete.
    fn of(results: &'a Results, narrowing: f64) -> Option<Self> {
        let figure = |metric: Metric| {
            let estimate = results.plain_estimate(metric, None).filter(|&it| !unseen::has_no_width(it))?;
            Some((metric, Figure { value: estimate.mean, half_width: estimate.half_width()? }))
        };
        let figures = Metric::of(&results.model).filter_map(figure).collect();
        let (queue, draws) = (Queue::of(results)?, Draws::of(&results.model));
        Some(Self { results, draws, queue, figures, narrowing })
    }

    /// What a queue that has a steady state has not shown of it.
    fn unseen(&self) -> Vec<Doubt> {
        let mut doubts = self.infinite_mean().unwrap_or_else(|| self.unsteady_queue());
        let endless = Vec::from_iter(doubts.iter().filter(|it| it.kind == Kind::LongJobs).map(|it| it.metric));
        doubts.extend(self.rare_episodes().into_iter().filter(|doubt| !endless.contains(&doubt.metric)));
        doubts.extend([self.new_clients(), self.slow_levels(), self.unseen_collapse()].into_iter().flatten().flatten());
        doubts
    }
}

impl Results {
    /// For intervals that are yet to shrink to the share `narrowing` of their widths.
    pub(super) fn judge(&self, narrowing: f64) -> Judgement {
        if self.replications() == 0 {
            return Judgement::default();
        }
        let mut doubts = self.growing_backlog().unwrap_or_default();
        let is_adrift = !doubts.is_empty();
        doubts.extend(self.coarse_clock().into_iter().chain(self.unfinished_timetable()).flatten());
        let evidence = self.model.is_random().then(|| Evidence::of(self, narrowing)).flatten();
        doubts.extend(evidence.iter().flat_map(Evidence::new_nodes));
        if !is_adrift {
            doubts.extend(evidence.iter().flat_map(Evidence::unseen));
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
        let metrics = Metric::of(&self.model).filter(|&metric| metric.applies_to(&self.model) && touched(metric));
        metrics.map(|metric| Doubt::new(kind, metric, cause, remedy.clone())).collect()
    }

    pub(super) fn judgement(&self) -> &Judgement {
        self.judgement.get_or_init(|| self.judge(1.0))
    }

    fn doubts_of(&self, metric: Metric, class: Option<usize>) -> impl Iterator<Item = &Doubt> + Clone {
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
        Some(self.supported(metric, estimate, self.doubts_of(metric, None), false))
    }

    /// Likewise for one job class. One of several may be spared what makes the whole diverge, so it keeps its bound.
    pub fn class_marked(&self, class: usize, metric: Metric) -> Option<Marked> {
        let is_alone = self.model.workload.class_names().len() == 1;
        self.class_estimate(class, metric).filter(|_| !is_alone || self.divergence(metric).is_none())?;
        let is_thin = !is_alone && self.rests_on_sharper(metric);
        Some(self.supported(metric, self.loss(metric, Some(class))?, self.doubts_of(metric, Some(class)), is_thin))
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
        Some(self.supported(metric, estimate, self.doubts_of(metric, None).chain(of_mean), is_thin))
    }

    /// Whether the plain totals, which are all that classes and quantiles have, lack what a sharper estimator makes up for.
    fn rests_on_sharper(&self, metric: Metric) -> bool {
        self.sharper_ratio(metric).is_some() && !self.judgement().plain.contains_key(&metric)
    }

    /// What `doubts` leave of an estimate, which may also rest on too few jobs. An availability is given as its distance
    /// from 1, and returned as itself.
    fn supported<'a>(
        &self,
        metric: Metric,
        loss: Estimate,
        doubts: impl Iterator<Item = &'a Doubt>,
        is_thin: bool,
    ) -> Marked {
        let thin = is_thin.then(|| Doubt::new(Kind::Jobs, metric, "", Remedy::Search));
        let doubts = Vec::from_iter(doubts.cloned().chain(thin));
        let all_say = |side: bool| doubts.iter().all(|doubt| doubt.raises(queue::is_closed(&self.model)) == Some(side));
        let marked = if doubts.is_empty() {
            Marked::new(loss, false)
        } else if doubts.iter().any(|it| it.kind == Kind::Events) && doubts.iter().all(|it| it.effect.is_some()) {
            // The worse side is the one that a user asks about, and three times what was missed bounds it.
            let small = self.judgement().doubts.iter().filter(|doubt| doubt.metric == metric && !doubt.stands);
            let margin = UNSEEN_BOUND * doubts.iter().chain(small).filter_map(|doubt| doubt.effect).sum::<f64>();
            match metric {
                Metric::NodesUp => Marked::at_least(loss.mean, loss.low.map(|low| low - margin)),
                _ => Marked::at_most(loss.mean, loss.high.map(|high| high + margin), self.ceiling(metric)),
            }
        } else if all_say(false) {
            Marked::at_most(loss.mean, loss.high, self.ceiling(metric))
        } else {
            Marked::at_least(loss.mean, loss.low.filter(|_| all_say(true)))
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
