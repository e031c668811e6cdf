//! The search for a run's length, warm-up and method, where the scenario gives no `run.until`.
//!
//! It runs rounds of replications, each from the start and longer than the last. One round says how large the next
//! must be, and only the last is reported, or kept and added to. Everything is counted in events, so the outcome is the same on any machine.

use super::doubts::{Doubt, Effort, Kind, Remedy, rounded_up};
use super::length::Design;
use super::pace::{Pace, event_cost};
use super::runner::Stop;
use super::strata::Strata;
use super::warmup::{self, Choice};
use super::{Ending, Experiment, OfferedLoad, Results, Trust, controls};
use crate::Metric;
use crate::cluster::{Halt, HaltCause};
use crate::model::draws::Draws;
use crate::model::{Arrivals, Model, Run, Until, Warmup, limits};

/// The search has no more replications than this. Any others are run at the length that it finds.
pub(super) const MOST_SEARCHED: u32 = 16;

/// A cycle that is too long for the budget may cut the usual replications down to so many.
const FEWEST_REPLICATIONS: u32 = 4;

/// The jobs in a replication of the first round, which only shows what a job costs and how the queue behaves.
/// Where that is over so many tasks it has fewer, down to a quarter.
const FIRST_JOBS: u64 = 128;
const FIRST_TASKS: f64 = 1600.0;

/// A replication measures so many times the jobs and clients that are there at once.
const GENERATIONS: f64 = 40.0;

/// Under a control law it measures at least so many readings and so many seconds, and warms up for half of that.
const LAW_READINGS: f64 = 500.0;
const LAW_SECONDS: f64 = 7200.0;

/// Each round is at least this many times the last. It is at most this many, or so many events.
const LEAST_GROWTH: f64 = 1.5;
const MOST_GROWTH: f64 = 8.0;
const FREE_STEP: f64 = 1.4e6;

/// A round aims this far beyond the size that the last one's interval calls for, which is only roughly known.
const MARGIN: f64 = 1.3;

/// Where replications can be added to a round, falling short wastes nothing, so the steps are smaller. An interval with
/// allowances narrows faster than by the root of their number.
const LEAST_ADDED: f64 = 1.2;
const MOST_ADDED: f64 = 4.0;
const MARGIN_IF_ADDED: f64 = 1.1;
const POWER_IF_ADDED: f64 = 1.6;

/// Control variates make do with this share of the run that a plain mean of a slow queue needs.
const WITH_CONTROLS: f64 = 0.7;

/// A remedy is pursued if it costs under this many times the budget, since remedies err on the safe side.
const HOPE: f64 = 20.0;

/// Outages are sampled if storms take less than this share of the time, or if nothing else can be afforded.
const RARE_STORMS: f64 = 0.125;

/// They are not sampled for a doubt that a plain round of so many times the least would lift.
const CHEAP: f64 = 2.0;

/// They are forced if a plain history would have to be so many times its longest, since remedies err on the safe side.
const FAR_BEYOND: f64 = 4.0;

/// The metric that is not yet known well enough, and how many times too wide its interval is. None if all is known.
pub type Aim<'a> = &'a (dyn Fn(&Results) -> Option<(Metric, f64)> + Sync);

/// What a search may spend, in the events of a small cluster under the plain rules.
#[derive(Clone, Copy)]
pub(super) struct Budget {
    /// On the round that is reported, even if less would do.
    pub(super) least: f64,
    /// On a round that only lifts the doubts about other metrics than the one that is aimed at.
    pub(super) aside: f64,
    /// In all.
    pub(super) most: f64,
    /// The most replications that a round may be brought up to.
    pub(super) replications: u32,
}

pub(super) struct Search<'a> {
    experiment: Experiment<'a>,
    model: &'a Model,
    aim: Aim<'a>,
    budget: Budget,
    spent: f64,
    period: Option<f64>,
    last_step: Option<f64>,
}

/// Whether it is for want of outages, in histories that are as long as they can be.
fn is_stuck(results: &Results, doubt: &Doubt) -> bool {
    doubt.kind == Kind::Outages && results.design.strata.is_some_and(|strata| strata.room() <= 1.0)
}

impl<'a> Search<'a> {
    pub(super) fn new(experiment: Experiment<'a>, model: &'a Model, aim: Aim<'a>, budget: Budget) -> Self {
        let draws = Draws::of(model);
        Self { experiment, model, aim, budget, spent: 0.0, period: draws.period(), last_step: draws.last_step() }
    }

    /// The last round, or what there is of it if that was interrupted.
    pub(super) fn run(mut self) -> Result<Results, Halt> {
        let jobs = ((FIRST_TASKS / OfferedLoad::of(self.model).tasks_per_job) as u64).clamp(FIRST_JOBS / 4, FIRST_JOBS);
        let warmup = self.given_warmup().unwrap_or(Warmup::Jobs(jobs / 4));
        let mut design = Design::plain(Until::Jobs(jobs), Choice::given(warmup), self.model.run.replications);
        let mut last: Option<Results> = None;
        loop {
            let kept = last.as_ref().filter(|last| design.replications > last.design.replications);
            let before = kept.map_or(0.0, |kept| self.cost_of(kept));
            let mut results =
                kept.map_or_else(|| self.experiment.results(design), |kept| Results { design, ..kept.clone() });
            let round = match kept {
                Some(kept) => self.experiment.unwatched(kept.replications()..design.replications, &mut results),
                None => self
                    .with_pilots(&mut results.design)
                    .and_then(|()| self.experiment.unwatched(0..design.replications.min(MOST_SEARCHED), &mut results)),
            };
            match (round, last) {
                (Ok(()), _) => {}
                (Err(Stop::Interrupted), last) => return Ok(Results { partial: true, ..last.unwrap_or(results) }),
                // The limits on memory end the search, and the doubts of the last round say what it lacks.
                (Err(Stop::Failed(Halt { cause: HaltCause::Backlog | HaltCause::Crowd, .. })), Some(last))
                    if last.trust(Metric::ResponseTime) != Trust::Sound =>
                {
                    return Ok(Results { ending: Some(Ending::Futile), ..last });
                }
                (Err(Stop::Failed(halt)), _) => return Err(halt),
            }
            let is_first = self.spent == 0.0;
            self.spent += self.cost_of(&results) - before;
            match self.next(&results, is_first) {
                Ok(next) => (design, last) = (next, Some(results)),
                Err(ending) => return Ok(Results { ending: Some(ending), ..results }),
            }
        }
    }

    fn given_warmup(&self) -> Option<Warmup> {
        Some(self.model.run.warmup).filter(|&warmup| warmup != Warmup::Auto)
    }

    /// No formula tells how long a control law takes to settle, so pilot runs may lengthen its warm-up.
    fn with_pilots(&self, design: &mut Design) -> Result<(), Stop<Halt>> {
        let asks = self.model.control.is_some() && self.given_warmup().is_none() && self.spent > 0.0;
        let model = asks.then(|| self.model.with_run(Run { until: design.until, ..self.model.run })).flatten();
        if let (Some(model), Warmup::Jobs(least)) = (model, design.warmup.length) {
            let choice = warmup::choose(&model, self.experiment.listener())?;
            let cut = if let Warmup::Jobs(cut) = choice.length { cut } else { 0 };
            design.warmup = Choice { length: Warmup::Jobs(least.max(2 * cut)), ..choice };
        }
        Ok(())
    }

    fn has_controls(&self, results: &Results) -> bool {
        results.design.strata.is_none() && self.experiment.is_controlled() && controls::inputs(self.model).is_some()
    }

    /// The replications of a fresh round, which has none of those that were added.
    fn runs(&self, results: &Results) -> f64 {
        results.replications().min(self.model.run.replications).into()
    }

    fn cost_of(&self, results: &Results) -> f64 {
        let (events, runs) = (results.totals().events as f64, f64::from(results.replications()));
        1.0 + event_cost(self.model)
            * results.design.strata.map_or(events, |strata| events.max(runs * strata.whole_cost()))
    }

    /// The next round, or why there is none.
    fn next(&self, results: &Results, is_first: bool) -> Result<Design, Ending> {
        let (pace, now, left) =
            (Pace::of(results, self.period, self.last_step), self.cost_of(results), self.budget.most - self.spent);
        // Without an interval there is nothing to aim at.
        if !self.model.is_random() || results.replications() == 1 {
            let usual = Effort { length: Run::USUAL_JOBS as f64 / pace.jobs, ..Effort::default() };
            return is_first.then(|| self.design(results, &pace, usual, left)).flatten().ok_or(Ending::Futile);
        }
        let cost = |effort: Effort| self.cost(results, &pace, effort);
        let narrowing = (f64::from(results.replications()) / f64::from(results.design.replications)).sqrt();
        let judged = (narrowing < 1.0).then(|| results.judge(narrowing));
        let mut doubts = judged.as_ref().unwrap_or_else(|| results.judgement()).doubts.clone();
        if self.has_controls(results) {
            let of_means = doubts.iter_mut().filter(|it| it.kind == Kind::Relaxation && it.metric.quantile().is_none());
            of_means.for_each(|doubt| doubt.remedy.scale(WITH_CONTROLS));
        }
        let doubts = &doubts[..];
        let (aim, is_plain) = ((self.aim)(results), results.design.strata.is_none());
        let floor = if is_plain { self.floor(results, &pace) } else { Effort::default() };
        let needed = aim.map(|aim| self.needed(results, doubts, aim, &|effort| cost(effort) < HOPE * self.budget.most));

        // The first round that is long enough to show the queue decides the method.
        if is_plain && floor.length <= LEAST_GROWTH * results.length() {
            let aimed_at = aim.map(|aim| aim.0).filter(|&metric| results.divergence(metric).is_none());
            let is_beyond_plain = needed.flatten().is_none_or(|effort| cost(effort) > left);
            let is_cheap = |doubt: &Doubt| doubt.remedy.effort().is_some_and(|it| cost(it) < CHEAP * self.budget.least);
            let lacks = Vec::from_iter(doubts.iter().filter(|doubt| is_beyond_plain || !is_cheap(doubt)).cloned());
            if let Some(design) = self.stratified(results, &lacks, aimed_at, is_beyond_plain) {
                return Ok(design);
            }
        }

        if let Some(design) = aim.and_then(|aim| self.forced(results, doubts, aim.0)) {
            return Ok(design);
        }

        let least_growth = if self.budget.replications > results.replications() { LEAST_ADDED } else { LEAST_GROWTH };
        let aside = |doubt: &Doubt| match doubt.remedy {
            Remedy::Simulate(effort) if doubt.stands && !is_stuck(results, doubt) => {
                // An event that is seldom seen has its bound, which is worth less effort to improve on.
                let most = if results.is_worth_a_warning(doubt) { self.budget.aside } else { self.budget.aside / 10.0 };
                (cost(effort.and(Effort::more(least_growth))) <= most).then_some(effort)
            }
            _ => None,
        };
        let least = Effort { growth: self.budget.least / now, ..floor };
        let wanted = doubts.iter().filter_map(aside).chain(needed.flatten()).reduce(Effort::and);
        let is_wanted = is_first || wanted.is_some() || cost(least) >= LEAST_GROWTH * now;
        let added = wanted.filter(|_| !is_first && cost(least) < LEAST_GROWTH * now);
        if let Some(design) = added.and_then(|wanted| self.added_to(results, wanted, left / now)) {
            return Ok(design);
        }
        // A doubt may lift long before its remedy says, and an interval shrink faster, as a sharper estimator takes over.
        let step = (MOST_GROWTH * now).max(cost(least)).max(FREE_STEP.min(self.budget.most / 100.0));
        let most = if left < (1.0 + LEAST_GROWTH) * step { left } else { step };
        let effort = wanted.map_or(least, |wanted| wanted.and(least).and(Effort::more(LEAST_GROWTH)));
        let design =
            (is_wanted && (is_first || most >= LEAST_GROWTH * now)).then(|| self.design(results, &pace, effort, most));
        design.flatten().ok_or(match needed {
            None => Ending::Reached,
            Some(None) => Ending::Futile,
            Some(Some(_)) => Ending::BudgetSpent,
        })
    }

    /// The same round with more replications, if that is all that is `wanted`, and so many more rounds can be afforded.
    fn added_to(&self, results: &Results, wanted: Effort, affordable: f64) -> Option<Design> {
        let (growth, runs) = (wanted.growth.max(LEAST_ADDED), f64::from(results.replications()));
        // One long outage or queue can make a small round's interval far too wide, so a large step is taken in parts.
        let room = f64::from(self.budget.replications) / runs;
        let step = growth.min(MOST_ADDED).min(room);
        let is_long_enough = wanted.length <= results.length() && wanted.warmup <= results.warmup_length();
        let is_whole = results.replications() == results.design.replications && results.design.cycles.is_none();
        (is_long_enough && is_whole && step >= LEAST_ADDED && growth <= 2.0 * room && growth - 1.0 <= affordable)
            .then_some(Design { replications: (step * runs).round().max(runs + 1.0) as u32, ..results.design })
    }

    /// What it takes to lift the `doubts` about a metric, or to narrow its interval by the factor `excess`. None if that
    /// is beyond hope.
    fn needed(
        &self,
        results: &Results,
        doubts: &[Doubt],
        (metric, excess): (Metric, f64),
        is_near: &dyn Fn(Effort) -> bool,
    ) -> Option<Effort> {
        let mut own = doubts.iter().filter(|doubt| doubt.concerns(metric, None)).peekable();
        let (margin, power) = match results.design.strata {
            _ if self.budget.replications > 0 => (MARGIN_IF_ADDED, POWER_IF_ADDED),
            // More strata narrow an interval faster than more of the same does.
            Some(_) => (MARGIN, 1.5),
            None => (MARGIN, 2.0),
        };
        let growth = if own.peek().is_some() { 0.0 } else { margin * excess.powf(power) };
        let has_controls = self.has_controls(results);
        let value = results.estimate(metric).map_or(0.0, |estimate| estimate.mean);
        // Control variates can make up for a slow queue, and for a tail that is not most of the mean.
        let is_explained = |doubt: &Doubt| {
            has_controls
                && (doubt.kind == Kind::Relaxation
                    || (doubt.kind == Kind::LongWork && doubt.effect < Some(20.0 * value)))
        };
        own.try_fold(Effort::more(growth), |sum, doubt| match doubt.remedy {
            _ if is_stuck(results, doubt) => None,
            Remedy::Simulate(effort) if is_explained(doubt) || is_near(effort) => Some(sum.and(effort)),
            Remedy::Change(_) if !is_explained(doubt) => None,
            Remedy::Search | Remedy::Change(_) => Some(sum.and(Effort::more(MOST_GROWTH))),
            Remedy::Simulate(_) => None,
        })
    }

    /// The least that a replication must span, whatever its intervals say.
    fn floor(&self, results: &Results, pace: &Pace) -> Effort {
        let (seen, runs) = (&results.sample.whole, f64::from(results.replications()));
        let clients = if let Arrivals::Clients { count, .. } = &self.model.workload.arrivals { count.max() } else { 0 };
        // The jobs that wait are the relaxation time's concern.
        let running = (seen.jobs.job_seconds - seen.jobs.waiting_seconds).max(0.0) / seen.seconds;
        let slots = f64::from(self.model.size_range().1) * f64::from(self.model.cluster.slots.total());
        let present = running.max(seen.jobs.unfinished() as f64 / runs).min(slots).max(clients.into());
        let readings = self.model.active_sensors().map_or(0.0, |sensors| sensors.period);
        let of_law = if self.model.control.is_some() { LAW_SECONDS.max(LAW_READINGS * readings) } else { 0.0 };
        let of_slo = self.model.slo_sensors().map_or(0.0, |it| GENERATIONS * it.period.max(it.window / 4.0));
        let affordable = self.budget.most / 4.0 / (runs * pace.cost);
        let length = (GENERATIONS * present / pace.jobs).max(of_law.max(of_slo).min(affordable));
        Effort { growth: 0.0, length, warmup: if of_law > 0.0 { length / 2.0 } else { length / 4.0 } }
    }

    /// The first round that samples outages, if the run lacks them, and they are rare or nothing else can be afforded.
    fn stratified(
        &self,
        results: &Results,
        doubts: &[Doubt],
        aim: Option<Metric>,
        is_beyond_plain: bool,
    ) -> Option<Design> {
        let mut lacks = doubts.iter().filter(|it| matches!(it.kind, Kind::Outages | Kind::NewNodes) && it.stands);
        let is_lacked = aim.is_some_and(|metric| lacks.clone().any(|doubt| doubt.concerns(metric, None)));
        // Sampling gives up the control variates, which a queue near its capacity can ill spare. For a large cluster, near
        // is within the root of its size (Halfin and Whitt, 1981).
        let offered = OfferedLoad::of(self.model);
        let near = (1.0 - offered.nodes_up.sqrt().recip()).max(0.9);
        let can_spare = self.budget.aside > 0.0 && offered.offered_load.is_none_or(|load| load <= near);
        let has_seen_cycle = self.period.is_none() || results.design.cycles.is_some();
        if !(has_seen_cycle && (is_lacked || (can_spare && lacks.next().is_some()))) {
            return None;
        }
        let strata = Strata::of(results, self.each(results, self.budget.least))?;
        self.tried(results, strata, is_lacked && is_beyond_plain)
    }

    /// The first round that forces outages, if a metric lacks more of them than the longest plain history would bring.
    fn forced(&self, results: &Results, doubts: &[Doubt], aim: Metric) -> Option<Design> {
        let strata = results.design.strata.filter(|strata| !strata.is_forced)?;
        let is_beyond = |doubt: &Doubt| {
            let is_far = doubt.remedy.effort().is_none_or(|effort| effort.growth > FAR_BEYOND * strata.room());
            doubt.kind == Kind::Outages && doubt.concerns(aim, None) && (is_far || strata.room() <= 1.0)
        };
        doubts.iter().any(is_beyond).then_some(())?;
        self.tried(results, strata.forced(self.each(results, self.budget.least)), true)
    }

    /// The events of one replication in a round of this `cost`.
    fn each(&self, results: &Results, cost: f64) -> f64 {
        cost / self.runs(results) / event_cost(self.model)
    }

    /// A round of these strata if a trial bears them out, or else of what is next best if they are needed.
    fn tried(&self, results: &Results, strata: Strata, is_needed: bool) -> Option<Design> {
        let usual = results.design.replications.min(self.model.run.replications);
        let (most, progress) = (self.each(results, self.budget.most - self.spent), self.experiment.listener());
        let trial = |strata: Strata, most_stormy: f64, replications: u32| {
            let strata = strata.tried(self.model, most * f64::from(usual / replications), most_stormy, progress)?;
            Some(Design { strata: Some(strata), replications, ..results.design })
        };
        let can_halve = is_needed && usual == Run::new(Until::Auto).replications;
        trial(strata, RARE_STORMS, usual)
            .or_else(|| trial(is_needed.then(|| strata.tolerant())?, 2.0 * RARE_STORMS, usual))
            .or_else(|| trial(is_needed.then_some(strata)?, 0.9, usual))
            .or_else(|| trial(can_halve.then_some(strata)?, 0.9, usual / 2))
    }

    /// The seconds of measurement and of warm-up that an effort comes to. The latter counts from the last step.
    fn spans(&self, results: &Results, effort: Effort) -> (f64, f64) {
        let added = f64::from(results.replications()) / self.runs(results);
        let length = effort.length.max(effort.growth.max(1.0) * added * results.length());
        let so_far = (results.warmup_length() - self.last_step.unwrap_or(0.0)).max(0.0);
        match self.period {
            // An ordinary queue needs far less warm-up than a long cycle lasts.
            Some(period) => {
                let (length, warmup) = ((length / period - 1e-9).ceil().max(1.0) * period, effort.warmup.max(so_far));
                (length, if length >= 8.0 * period { warmup.max(length / 8.0) } else { warmup.max(length / 32.0) })
            }
            None if self.given_warmup().is_some() => (length, so_far),
            None => (length, effort.warmup.max(so_far).max(length / 8.0)),
        }
    }

    fn cost(&self, results: &Results, pace: &Pace, effort: Effort) -> f64 {
        match results.design.strata {
            Some(strata) => {
                let longer = (effort.length + effort.warmup) / (strata.piece + strata.lead);
                self.cost_of(results) * effort.growth.max(longer).max(1.0)
            }
            None => {
                let (length, warmup) = self.spans(results, effort);
                self.runs(results) * (pace.before_last_step + pace.cost * (length + warmup))
            }
        }
    }

    /// The round for an effort, cut down to cost no more than `most`. None if nothing is left of it.
    fn design(&self, results: &Results, pace: &Pace, effort: Effort, most: f64) -> Option<Design> {
        let (runs, cost) = (self.runs(results), self.cost(results, pace, effort));
        let mut replications = results.design.replications.min(self.model.run.replications);
        if let Some(strata) = results.design.strata {
            let (share, each) = ((most / cost).min(1.0), cost.min(most) / runs / event_cost(self.model));
            let (piece, lead) = (strata.piece.max(share * effort.length), strata.lead.max(share * effort.warmup));
            let strata = strata.resized(each, piece, lead);
            return Some(Design { strata: Some(strata), replications, ..results.design });
        }
        let ((mut length, mut warmup), mut most) = (self.spans(results, effort), most);
        if let Some(period) = self.period.filter(|_| results.design.cycles.is_none()) {
            let one = pace.before_last_step + pace.cost * period * 33.0 / 32.0;
            if replications == Run::new(Until::Auto).replications {
                replications = ((self.budget.most / 4.0 / one) as u32).clamp(FEWEST_REPLICATIONS, replications);
            }
            most = most.max(1.01 * one * f64::from(replications.min(MOST_SEARCHED))).min(self.budget.most - self.spent);
        }
        let runs = if self.model.is_random() { f64::from(replications.min(MOST_SEARCHED)) } else { 1.0 };
        let seconds = (most / runs - pace.before_last_step) / pace.cost;
        if length + warmup > seconds {
            // The part of the warm-up that only kept pace with the length shrinks with it.
            warmup = warmup.min(effort.warmup.max(seconds / 9.0));
            warmup = warmup.min(self.period.map_or(seconds / 3.0, |period| (seconds - period).min(seconds / 3.0)));
            length = seconds - warmup;
        }
        let jobs = |seconds: f64| (rounded_up((seconds * pace.jobs).max(1.0)).ceil() as u64).min(limits::JOBS);
        let start = self.last_step.map(|last| last + warmup);
        let Some(period) = self.period else {
            let warmup = self.given_warmup().or(start.map(Warmup::Time)).unwrap_or(Warmup::Jobs(jobs(warmup)));
            let design = Design::plain(Until::Jobs(jobs(length).max(FIRST_JOBS)), Choice::given(warmup), replications);
            return (length > 0.0 && design.is_valid_for(self.model)).then_some(design);
        };
        let start = match self.given_warmup() {
            Some(Warmup::Time(time)) => time,
            Some(Warmup::Jobs(count)) => count as f64 / pace.jobs,
            Some(_) => 0.0,
            None => start.unwrap_or(warmup),
        };
        let count = (length / period + 1e-9).floor();
        let design =
            Design::plain(Until::Time(start + count * period), Choice::given(Warmup::Time(start)), replications);
        let design = Design { cycles: Some((count as u64, period)), ..design };
        (count >= 1.0 && warmup >= 0.0 && design != results.design && design.is_valid_for(self.model)).then_some(design)
    }
}
