//! Where the replications cannot be taken at their word, and what may still be said.
//!
//! A run cannot show what it has not seen, so the rules work out from the scenario's [draws](crate::model::draws) how
//! far that could move each metric. A small effect widens the interval, and a large one leaves only a bound. The
//! formulas are rough. They never move an estimate, so the simulation stays independent of theory.

mod allowance;
mod backlog;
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
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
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

/// One reason to doubt some estimates.
#[derive(Clone, Debug)]
pub(super) struct Doubt {
    pub(super) kind: Kind,
    /// The metrics whose intervals cannot absorb it.
    metrics: Vec<Metric>,
    /// The only class that it concerns. Without one, it concerns the whole and every class.
    class: Option<usize>,
    /// About how far what was missed would move each metric, where that is known.
    effects: BTreeMap<Metric, f64>,
    /// Those of its metrics that have no finite value, and why.
    divergent: Option<(Divergence, Vec<Metric>)>,
    cause: String,
    pub(super) remedy: Remedy,
}

/// What the rules make of a run.
#[derive(Clone, Debug, Default)]
pub(super) struct Judgement {
    pub(super) doubts: Vec<Doubt>,
    /// How far each interval is widened below and above. An availability counts as its distance from 1.
    pub(super) allowances: BTreeMap<Metric, [f64; 2]>,
    /// The metrics whose controlled estimates are sound.
    pub(super) controlled: Vec<Metric>,
    /// The allowances of the plain estimates, which classes keep, and the controlled metrics whose plain ones are unsound.
    pub(super) plain_allowances: BTreeMap<Metric, [f64; 2]>,
    plain_doubts: Vec<Metric>,
}

impl Doubt {
    fn new(kind: Kind, metrics: impl IntoIterator<Item = Metric>, cause: String, remedy: Remedy) -> Self {
        let metrics = metrics.into_iter().collect();
        Self { kind, metrics, class: None, effects: BTreeMap::new(), divergent: None, cause, remedy }
    }

    /// About how far it would move a metric. 0 if that is not known.
    pub(super) fn effect(&self, metric: Metric) -> f64 {
        self.effects.get(&metric).copied().unwrap_or(0.0)
    }

    pub(super) fn concerns(&self, metric: Metric, class: Option<usize>) -> bool {
        self.metrics.contains(&metric) && (self.class.is_none() || self.class == class)
    }

    /// Whether the truth lies above the estimate or below it, if that is known. An availability counts as its distance
    /// from 1.
    fn raises(&self, metric: Metric, is_closed: bool) -> Option<bool> {
        let is_of_others = metric.quantile().is_some()
            || matches!(metric, Metric::WaitingTime | Metric::DeadlineMisses)
            || is_utilization(metric);
        match (self.kind, metric) {
            (Kind::Events | Kind::Jobs, _) => Some(metric != Metric::NodesUp),
            (Kind::NewNodes | Kind::Other, _) | (_, Metric::NodeHours | Metric::Cost | Metric::Reconfigurations) => {
                None
            }
            (_, Metric::DataLocality | Metric::Storage) => None,
            (Kind::LongPauses, Metric::ClientResponseTime) => None,
            (Kind::LongPauses, _) => Some(false),
            // A client that is held up leaves the others more room.
            (Kind::LongWork | Kind::LongJobs, _) if is_closed && is_of_others => None,
            (Kind::LongWork | Kind::LongJobs | Kind::Outages, Metric::Throughput) | (_, Metric::NodesUp) => Some(false),
            _ => Some(true),
        }
    }
}

/// Whether it is the time that jobs take, or a part of that.
fn is_of_delay(metric: Metric) -> bool {
    metric.unit() == "s" && !metric.is_total()
}

pub(super) fn is_utilization(metric: Metric) -> bool {
    matches!(metric, Metric::SlotUtilization | Metric::CpuUtilization)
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
        let (queue, draws) = (Queue::of(results)?, Draws::of(&results.model));
        Some(Self {
            results,
            draws,
            queue,
            figures: Metric::of(&results.model).filter_map(figure).collect(),
            narrowing,
        })
    }

    /// How many times too large a `bias` is for a metric's interval to absorb.
    fn excess(&self, metric: Metric, bias: f64) -> f64 {
        bias / (TOLERATED_BIAS * self.figures[&metric].half_width * self.narrowing)
    }

    /// The doubt from a `bias`, about the metrics whose intervals cannot absorb it.
    fn biased(&self, kind: Kind, bias: impl Fn(Metric, Figure) -> f64, cause: String, remedy: Remedy) -> Doubt {
        let effects: BTreeMap<_, _> = self.figures.iter().map(|(&metric, &it)| (metric, bias(metric, it))).collect();
        let moved = Vec::from_iter(effects.keys().copied().filter(|it| self.excess(*it, effects[it]) > 1.0));
        Doubt { effects, ..Doubt::new(kind, moved, cause, remedy) }
    }
}

impl Results {
    /// For intervals that are yet to shrink to the share `narrowing` of their widths.
    pub(super) fn judge(&self, narrowing: f64) -> Judgement {
        if self.replications() == 0 {
            return Judgement::default();
        }
        let mut doubts = Vec::from_iter(self.growing_backlog());
        let is_adrift = !doubts.is_empty();
        doubts.extend(self.coarse_clock().into_iter().chain(self.unfinished_timetable()));
        let evidence = self.model.is_random().then(|| Evidence::of(self, narrowing)).flatten();
        if let Some(evidence) = &evidence {
            doubts.extend(evidence.unsteady_nodes());
            if !is_adrift {
                let endless = evidence.infinite_mean();
                doubts.extend(endless.is_none().then(|| evidence.unsteady_queue()).into_iter().flatten());
                doubts.extend(evidence.rare_episodes(endless.as_ref()));
                doubts.extend(endless.into_iter().chain(evidence.slow_levels()).chain(evidence.unseen_collapse()));
            }
        }
        doubts.extend(self.unsettled_pilots().filter(|_| !is_adrift));
        doubts.extend(self.rare_events());
        for doubt in &mut doubts {
            let is_split = |metric: &Metric| doubt.class.is_none() && self.splits.contains_key(metric);
            doubt.metrics.retain(|metric| metric.applies_to(&self.model) && !is_split(metric));
        }
        doubts.extend(self.splits.iter().filter_map(|(&metric, split)| {
            let remedy = Remedy::Change("raise the budget of replications".to_owned());
            Some(Doubt::new(Kind::Jobs, [metric], split.doubt?.to_owned(), remedy))
        }));
        let mut judgement = Judgement { doubts, ..Judgement::default() };
        evidence.iter().for_each(|evidence| evidence.make_allowances(&mut judgement));
        judgement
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
        let divergent = self.doubts_of(metric, None).filter_map(|doubt| doubt.divergent.as_ref());
        divergent.filter(|(_, metrics)| metrics.contains(&metric)).map(|&(why, _)| why).next()
    }

    /// What the run supports of a metric: its [estimate](Self::estimate), or only a bound. None if it is undefined, or
    /// has no finite value.
    pub fn marked(&self, metric: Metric) -> Option<Marked> {
        let estimate = self.loss(metric, None).filter(|_| self.divergence(metric).is_none())?;
        Some(self.supported(metric, estimate, self.doubts_of(metric, None)))
    }

    /// Likewise for one job class. One of several may be spared what makes the whole diverge, so it keeps its bound.
    pub fn class_marked(&self, class: usize, metric: Metric) -> Option<Marked> {
        let is_alone = self.model.workload.class_names().len() == 1;
        self.class_estimate(class, metric).filter(|_| !is_alone || self.divergence(metric).is_none())?;
        // One of several keeps its plain estimate, which may lack what a sharper one makes up for.
        let is_sharper = !is_alone && self.sharper_ratio(metric).is_some();
        let lacks =
            is_sharper && (self.splits.contains_key(&metric) || self.judgement().plain_doubts.contains(&metric));
        let lacked = lacks.then(|| Doubt::new(Kind::Jobs, [metric], String::new(), Remedy::Search));
        Some(self.supported(
            metric,
            self.loss(metric, Some(class))?,
            self.doubts_of(metric, Some(class)).chain(&lacked),
        ))
    }

    /// Likewise for any quantile of response time. It shares the doubts of the nearest that is a metric.
    pub fn marked_quantile(&self, share: f64) -> Option<Marked> {
        let quantiles = Metric::of(&self.model).filter(|metric| metric.quantile().is_some_and(|own| own >= share));
        let metric = quantiles.min().unwrap_or(Metric::ResponseTimeP99);
        let estimate = self.response_quantile(share).filter(|_| self.divergence(metric).is_none())?;
        // Further out, it is also set by what is too rare to move that one, but moves the mean.
        let is_beyond = metric.quantile().is_some_and(|own| share > own);
        let of_mean = self.doubts_of(Metric::ResponseTime, None).filter(|_| is_beyond);
        let is_thin = self.model.is_random() && (1.0 - share) * (self.sample.direct.jobs.completed as f64) < 30.0;
        let is_thin = is_thin || (is_beyond && self.judgement().plain_doubts.contains(&Metric::ResponseTime));
        let thin = is_thin.then(|| Doubt::new(Kind::Jobs, [metric], String::new(), Remedy::Search));
        Some(self.supported(metric, estimate, self.doubts_of(metric, None).chain(of_mean).chain(&thin)))
    }

    /// What `doubts` leave of an estimate. An availability is given as its distance from 1, and returned as itself.
    fn supported<'a>(&self, metric: Metric, loss: Estimate, doubts: impl Iterator<Item = &'a Doubt> + Clone) -> Marked {
        let counts = doubts.clone().any(|doubt| doubt.kind == Kind::Events);
        let is_weighed = |doubt: &Doubt| doubt.effects.contains_key(&metric);
        let mut sides = doubts.clone().map(|doubt| doubt.raises(metric, queue::is_closed(&self.model)));
        let marked = match sides.next() {
            None => Marked::new(loss, false),
            // The worse side is the one that a user asks about, and three times what was missed bounds it.
            Some(_) if counts && doubts.clone().all(is_weighed) => {
                let of_whole = self.judgement().doubts.iter().filter(|doubt| doubt.class.is_none());
                let effect = |doubt: &Doubt| doubt.effect(metric);
                let of_class: f64 = doubts.filter(|doubt| doubt.class.is_some()).map(effect).sum();
                let margin = UNSEEN_BOUND * (of_whole.map(effect).sum::<f64>() + of_class);
                match metric {
                    Metric::NodesUp => Marked::at_least(loss.mean, loss.low.map(|low| low - margin)),
                    _ => Marked::at_most(loss.mean, loss.high.map(|high| high + margin), self.ceiling(metric)),
                }
            }
            Some(Some(true)) if sides.all(|side| side == Some(true)) => Marked::at_least(loss.mean, loss.low),
            Some(Some(false)) if sides.all(|side| side == Some(false)) => {
                Marked::at_most(loss.mean, loss.high, self.ceiling(metric))
            }
            Some(_) => Marked::at_least(loss.mean, None),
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
