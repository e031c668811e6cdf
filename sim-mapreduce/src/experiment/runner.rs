use std::ops::Range;
use std::sync::OnceLock;

use sim_core::replicate;

use super::estimators::EVENTS_PER_REPLICATION;
use super::length::Design;
use super::sample::{Replication, Sample};
use super::search::{Aim, Budget, Search};
use super::{Batch, Precision, Results, Trust, controls, warmup};
use crate::Metric;
use crate::cluster::{Halt, Purpose, Simulation};
use crate::model::draws::Draws;
use crate::model::{Estimator, Model, Run, Until, Warmup, limits};

/// Replications of one model, run on the current rayon pool.
///
/// If the model leaves its length open, the experiment chooses that, the warm-up and the method, until the mean response
/// time is known to ±2% or about a CPU minute is spent. The results depend on the model and the precision alone, not on the threads.
#[derive(Clone, Copy)]
pub struct Experiment<'a> {
    model: &'a Model,
    precision: Option<Precision>,
    is_judged: Option<bool>,
    aim: Option<(Aim<'a>, Option<u32>)>,
    chosen: Option<&'a Results>,
    progress: &'a dyn Progress,
}

/// Without a [`Precision`], a search for the length aims at this share of the mean response time, with this budget.
const USUAL_PRECISION: f64 = 0.02;
const BUDGET: Budget = Budget { least: 1e6, aside: 3e7, most: 3e8, replications: 0 };

/// It also aims at this share of each of `run.percentiles`.
const TAIL_PRECISION: f64 = 0.05;

/// With a [`Precision`], it may bring a round up to so many replications. Beyond that, longer ones waste less on warming up.
const MOST_ADDED_TO: u32 = 128;

/// Fewer replications a round would often stop on a variance that is low by chance.
const SMALLEST_ROUND: u32 = 16;

/// Hears how an experiment is getting on, from any of its threads, and can end it early.
pub trait Progress: Sync {
    /// This many more replications are about to run.
    fn plan(&self, _replications: u32) {}

    /// This much more of a replication is done.
    fn advance(&self, _share: f64) {}

    /// This share is done of a set of pilot runs, which choose the warm-up, and have so many jobs each.
    fn pilot(&self, _jobs: u64, _share: f64) {}

    /// Whether to stop, keeping the finished replications.
    fn is_interrupted(&self) -> bool {
        false
    }
}

impl Progress for () {}

/// Watches one replication as it runs.
pub trait Probe<E>: Send {
    /// The time at which [`Self::look`] must next be called.
    fn next_look(&self) -> f64 {
        f64::INFINITY
    }

    /// Called at that time, at the end, and every few milliseconds in between.
    fn look(&mut self, simulation: &mut Simulation) -> Result<(), E>;
}

impl<E> Probe<E> for () {
    fn look(&mut self, _: &mut Simulation) -> Result<(), E> {
        Ok(())
    }
}

/// Why replications end early.
pub(super) enum Stop<E> {
    Interrupted,
    Failed(E),
}

impl<'a> Experiment<'a> {
    /// The replications that the model asks for.
    pub fn new(model: &'a Model) -> Self {
        Self { model, precision: None, is_judged: None, aim: None, chosen: None, progress: &() }
    }

    /// Goes on until a metric has this precision: with longer replications if the model leaves their length open, and
    /// else in rounds of the model's replications, or of 16 if that is more.
    #[must_use]
    pub fn precision(self, precision: Option<Precision>) -> Self {
        Self { precision, ..self }
    }

    /// Says whether its answer is judged, which has [`Estimator::Auto`] use control variates. Unless told, it is if it
    /// has a precision.
    #[doc(hidden)]
    #[must_use]
    pub fn judged(self, is_judged: Option<bool>) -> Self {
        Self { is_judged, ..self }
    }

    /// Has a search for the length go by `aim`. A budget of so many replications is spent on that alone.
    #[doc(hidden)]
    #[must_use]
    pub fn aiming(self, aim: Aim<'a>, budget: Option<u32>) -> Self {
        Self { aim: Some((aim, budget)), ..self }
    }

    /// Skips the search for the length, which gave these results.
    #[doc(hidden)]
    #[must_use]
    pub fn chosen(self, chosen: Option<&'a Results>) -> Self {
        Self { chosen, ..self }
    }

    pub(super) fn is_controlled(self) -> bool {
        let is_judged = self.is_judged.unwrap_or(self.precision.is_some_and(|precision| !precision.is_rare));
        match self.model.run.estimator {
            Estimator::Auto => is_judged || self.model.chooses_length(),
            estimator => estimator == Estimator::Controlled,
        }
    }

    /// Reports to `progress`.
    #[must_use]
    pub fn progress(self, progress: &'a dyn Progress) -> Self {
        Self { progress, ..self }
    }

    pub(super) fn listener(self) -> &'a dyn Progress {
        self.progress
    }

    /// The warm-up that it would use at the model's own length. None if the pilot runs halt or are interrupted.
    #[doc(hidden)]
    pub fn warmup(self) -> Option<Warmup> {
        warmup::choose(self.model, self.progress).ok().map(|choice| choice.length)
    }

    /// Searches for the length, and returns the last round. None if the model gives its length, or has no interval to
    /// go by and no timetable to cover.
    #[doc(hidden)]
    pub fn search(self) -> Result<Option<Results>, Halt> {
        let (model, draws) = (self.model, Draws::of(self.model));
        let has_interval = model.is_random() && model.run.replications > 1;
        if self.chosen.is_some()
            || !model.chooses_length()
            || !(has_interval || draws.period().or(draws.last_step()).is_some())
        {
            return Ok(self.chosen.cloned());
        }
        let asked = self.precision.filter(|precision| !precision.is_rare);
        let (metric, relative) = asked.map_or((Metric::ResponseTime, USUAL_PRECISION), |it| (it.metric, it.relative));
        // Whoever asks for very few replications wants a quick look, and gets that share of the usual run.
        let is_glance = asked.is_none() && model.run.replications < SMALLEST_ROUND / 2;
        let share = if is_glance { f64::from(model.run.replications) / f64::from(SMALLEST_ROUND) } else { 1.0 };
        let further = || model.tail.metrics().filter(|_| asked.is_none());
        let usual = |results: &Results| {
            results
                .shortfall(metric, relative)
                .or_else(|| further().find_map(|it| results.shortfall(it, TAIL_PRECISION)))
                .or_else(|| results.shortfall_in_storms(BUDGET.most))
        };
        let (aim, replications) = match self.aim.filter(|_| asked.is_none()) {
            Some(aim) => aim,
            None => (&usual as Aim, asked.map(|precision| precision.budget)),
        };
        let most = replications.map_or(BUDGET.most, |count| f64::from(count) * EVENTS_PER_REPLICATION);
        let aside = if replications.is_some() { 0.0 } else { BUDGET.aside };
        let budget = match (asked, self.is_judged) {
            (Some(Precision { budget, .. }), _) => {
                Budget { least: BUDGET.least / 4.0, aside: BUDGET.least, most, replications: budget.min(MOST_ADDED_TO) }
            }
            (None, Some(true)) => Budget { least: 4.0 * BUDGET.least, aside, most, ..BUDGET },
            (None, _) => Budget { most, ..BUDGET },
        };
        let eased = |results: &Results| {
            // Student's t adds to the width that fewer replications have anyway.
            let (metric, excess) = aim(results).map(|(metric, excess)| (metric, excess * share.powf(1.25)))?;
            (!is_glance || excess > 1.0 || results.trust(metric) != Trust::Sound).then_some((metric, excess))
        };
        let budget =
            Budget { least: share * budget.least, aside: share * budget.aside, most: share * budget.most, ..budget };
        Search::new(self, model, &eased, budget).run().map(Some)
    }

    /// Runs the experiment.
    pub fn run(self) -> Result<Results, Halt> {
        self.run_rounds(false, |numbers, results| self.unwatched(numbers, results))
    }

    /// Results that have no replication yet.
    pub(super) fn results(self, design: Design) -> Results {
        Results { design, ..Results::new(self.model, self.precision) }
    }

    pub(super) fn unwatched(self, numbers: Range<u32>, results: &mut Results) -> Result<(), Stop<Halt>> {
        let design = results.design;
        let replication = |number| match design.strata {
            Some(strata) => strata.replication(self.model, number, self.progress),
            None => self.plain(design, number, &|_, _| Ok::<_, Halt>(())).map(|done| done.0),
        };
        self.progress.plan(numbers.len() as u32);
        if self.model.is_random() {
            return replicate(numbers, replication, |replication| {
                results.add(&replication);
                Ok(())
            });
        }
        // Without chance every replication is the same, so the first stands for all.
        let only = replication(0)?;
        numbers.for_each(|_| results.add(&only));
        Ok(())
    }

    /// Runs the experiment with a probe from `attach` on each replication. The probes of finished
    /// replications go to `gather`, in the order of their numbers.
    #[doc(hidden)]
    pub fn run_probed<P: Probe<E>, E: From<Halt> + Send>(
        self,
        attach: impl Fn(u32, &mut Simulation) -> Result<P, E> + Sync,
        mut gather: impl FnMut(P) -> Result<(), E> + Send,
    ) -> Result<Results, E> {
        self.run_rounds(true, |numbers, results| {
            let design = results.design;
            self.watched(design, numbers, &attach, |replication, probe| {
                results.add(&replication);
                gather(probe)
            })
        })
    }

    /// Like [`Self::run_probed`], for the replications with these `numbers` alone and whatever the
    /// precision. None if it was interrupted.
    #[doc(hidden)]
    pub fn run_batch<P: Probe<E>, E: From<Halt> + Send>(
        self,
        numbers: Range<u32>,
        attach: impl Fn(u32, &mut Simulation) -> Result<P, E> + Sync,
        mut gather: impl FnMut(P) -> Result<(), E> + Send,
    ) -> Result<Option<Batch>, E> {
        let outcome = self.begin().map_err(Stop::widen).and_then(|Results { design, ending, partial, .. }| {
            let numbers = numbers.start.min(design.replications)..numbers.end.min(design.replications);
            let mut batch = Batch::new(design, self.model.chooses_length().then_some(ending), numbers.start);
            let add = |replication, probe| {
                batch.push(replication);
                gather(probe)
            };
            if partial { Err(Stop::Interrupted) } else { self.watched(design, numbers, &attach, add).map(|()| batch) }
        });
        match outcome {
            Ok(batch) => Ok(Some(batch)),
            Err(Stop::Interrupted) => Ok(None),
            Err(Stop::Failed(error)) => Err(error),
        }
    }

    /// Where outages are sampled, the probes watch plain replications, whose totals are not used.
    fn watched<P: Probe<E>, E: From<Halt> + Send>(
        self,
        design: Design,
        numbers: Range<u32>,
        attach: &(impl Fn(u32, &mut Simulation) -> Result<P, E> + Sync),
        mut gather: impl FnMut(Replication, P) -> Result<(), E> + Send,
    ) -> Result<(), Stop<E>> {
        let replication = |number| {
            let (plain, probe) = self.plain(design, number, attach)?;
            let sampled = design.strata.map(|strata| strata.replication(self.model, number, self.progress));
            Ok((sampled.transpose().map_err(Stop::widen)?.unwrap_or(plain), probe))
        };
        self.progress.plan(numbers.len() as u32 * (1 + u32::from(design.strata.is_some())));
        replicate(numbers, replication, |(replication, probe)| gather(replication, probe).map_err(Stop::Failed))
    }

    /// The last round of the search for the length, or else results with no more than their warm-up.
    fn begin(self) -> Result<Results, Stop<Halt>> {
        if let Some(results) = self.search().map_err(Stop::Failed)? {
            return Ok(results);
        }
        let Run { until, replications, .. } = self.model.run;
        Ok(self.results(Design::plain(until, warmup::choose(self.model, self.progress)?, replications)))
    }

    /// Rounds that are `watched` cannot be taken back, so their length and number are settled by rounds that are not.
    fn run_rounds<E: From<Halt>>(
        self,
        watched: bool,
        mut round: impl FnMut(Range<u32>, &mut Results) -> Result<(), Stop<E>>,
    ) -> Result<Results, E> {
        let mut results = Results::new(self.model, self.precision);
        let mut rounds = || {
            results = self.begin().map_err(Stop::widen)?;
            if let Some(precision) =
                self.precision.filter(|it| !it.is_rare && !results.partial && results.ending.is_none())
            {
                self.reach(precision, &mut results).map_err(Stop::widen)?;
            }
            if results.partial {
                return Ok(());
            }
            if watched {
                results = Results { sample: Sample::default(), judgement: OnceLock::new(), ..results.clone() };
            }
            if results.replications() < results.design.replications {
                round(results.replications()..results.design.replications, &mut results)?;
            }
            match self.precision.filter(|precision| precision.is_rare) {
                Some(precision) => results.split_for(precision, self.progress).map_err(Stop::widen)?,
                // Whoever judges an answer knows better how precise it has to be.
                None if self.is_judged == Some(true) => {}
                None => results.split_outages(self.progress),
            }
            Ok(())
        };
        match rounds() {
            Ok(()) => {}
            Err(Stop::Interrupted) => results.partial = true,
            Err(Stop::Failed(error)) => return Err(error),
        }
        Ok(results)
    }

    /// Adds rounds of the given length until they have the precision, or leaves it to the search if they are too short.
    fn reach(self, precision: Precision, results: &mut Results) -> Result<(), Stop<Halt>> {
        let Precision { metric, relative, budget, .. } = precision;
        let (run, budget) = (self.model.run, budget.clamp(1, limits::REPLICATIONS));
        while (results.replications() == 0 && !results.partial) || results.needs_more(budget) {
            results.design.replications = budget.min(results.replications() + run.replications.max(SMALLEST_ROUND));
            self.unwatched(results.replications()..results.design.replications, results)?;
            if self.model.is_random()
                && results.is_too_short(metric, relative, budget)
                && let Some(model) = self.model.with_run(Run { until: Until::Auto, warmup: Warmup::Auto, ..run })
                && let Some(found) = (Experiment { model: &model, ..self }).search().map_err(Stop::Failed)?
            {
                *results = found;
            }
        }
        Ok(())
    }

    fn plain<P: Probe<E>, E: From<Halt>>(
        self,
        design: Design,
        number: u32,
        attach: &impl Fn(u32, &mut Simulation) -> Result<P, E>,
    ) -> Result<(Replication, P), Stop<E>> {
        let mut simulation = Simulation::planned(self.model, design.run(self.model), Purpose::Measure, number);
        if let Some(inputs) = self.is_controlled().then(|| controls::inputs(self.model)).flatten() {
            simulation.keep_controls(inputs);
        }
        let mut probe = attach(number, &mut simulation).map_err(Stop::Failed)?;
        let mut reported = 0.0;
        while reported < 1.0 || !simulation.is_over() {
            step(&mut simulation, probe.next_look(), self.progress).map_err(Stop::widen)?;
            probe.look(&mut simulation).map_err(Stop::Failed)?;
            self.progress.advance(simulation.progress() - reported);
            reported = simulation.progress();
        }
        Ok((Replication::of(&simulation, self.model), probe))
    }
}

/// Simulates a little further, unless the experiment was interrupted.
pub(super) fn step(simulation: &mut Simulation, time: f64, progress: &dyn Progress) -> Result<(), Stop<Halt>> {
    if progress.is_interrupted() {
        return Err(Stop::Interrupted);
    }
    // An interruption may end a controller's wait, and that is no failure.
    let stop = |halt| if progress.is_interrupted() { Stop::Interrupted } else { Stop::Failed(halt) };
    simulation.advance_toward(time).and_then(|_| simulation.check_progress()).map_err(stop)
}

impl Stop<Halt> {
    fn widen<E: From<Halt>>(self) -> Stop<E> {
        match self {
            Self::Interrupted => Stop::Interrupted,
            Self::Failed(halt) => Stop::Failed(halt.into()),
        }
    }
}
