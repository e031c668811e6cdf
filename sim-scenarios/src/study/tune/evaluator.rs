//! Simulates candidates side by side, and keeps each result.
//!
//! The search depends on nothing but these results, so running it again over them resumes it.

use std::collections::BTreeMap;
use std::sync::Mutex;
use std::sync::atomic::{AtomicU64, Ordering};

use rayon::prelude::*;
use serde::{Deserialize, Serialize};
use sim_core::stats::Estimate;
use sim_mapreduce::Metric;
use sim_mapreduce::cluster::Halt;
use sim_mapreduce::experiment::{Batch, Experiment, Progress, Results};
use sim_mapreduce::model::Model;

use super::space::{Space, reason};
use crate::study::Target;
use crate::study::checkpoint::{self, Checkpoint};
use crate::study::recommendation::measured_seconds;
use crate::study::sub_progress::SubProgress;
use crate::{Error, Result, Scenario, Setting};

/// How a candidate did in one scenario, or why it is invalid or halted.
pub(super) type Observed = Result<Performance, String>;

/// What the search steers by, whether or not a run supports it.
type Estimates = BTreeMap<Metric, Option<Estimate>>;

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(super) struct Performance {
    pub(super) metrics: Estimates,
    /// Those of each class, by its name.
    #[serde(default)]
    classes: BTreeMap<String, Estimates>,
    /// The time after the warm-up in one replication.
    pub(super) seconds: f64,
}

impl Performance {
    pub(super) fn of(results: &Results, model: &Model) -> Self {
        let mut metrics: Estimates = Metric::of(model).map(|metric| (metric, results.estimate(metric))).collect();
        let (all, measured) = (results.totals().jobs, results.measured());
        // Where no job may be rejected, the warm-up is no place to do it either.
        if all.rejected > 0 && measured.jobs.rejected == 0 && model.slo.and_then(|slo| slo.availability).is_none() {
            let mean = 1.0 - all.rejected as f64 / all.arrived as f64;
            metrics.insert(Metric::ServiceAvailability, Some(Estimate { mean, low: None, high: None }));
        }
        let of_class = |(number, name): (usize, &str)| {
            let estimates =
                Metric::of(model).filter_map(|metric| Some((metric, Some(results.class_estimate(number, metric)?))));
            (name.to_owned(), estimates.collect())
        };
        let classes = model.workload.class_names().into_iter().enumerate().map(of_class).collect();
        Self { metrics, classes, seconds: measured_seconds(results) }
    }

    /// The estimate that `target` bounds.
    pub(super) fn bounded(&self, target: &Target) -> Option<Estimate> {
        *target.class.map_or(Some(&self.metrics), |class| self.classes.get(class))?.get(&target.metric)?
    }

    pub(super) fn get(&self, metric: Metric) -> Option<Estimate> {
        self.metrics.get(&metric).copied().flatten()
    }
}

/// The random numbers that candidates share.
#[derive(Clone, Copy, Serialize)]
pub(super) struct Round {
    pub(super) seed: u64,
    pub(super) replications: u32,
}

impl Round {
    pub(super) fn of(self, scenario: &Scenario) -> Result<Scenario> {
        scenario.with(&self.settings(scenario))
    }

    /// The length is spelt out, or each candidate would search for one of its own.
    fn settings(self, scenario: &Scenario) -> [Setting; 3] {
        let until = Setting::new("run.until", format_args!("{:?}", scenario.model().run.until));
        [Setting::new("run.seed", self.seed), Setting::new("run.replications", self.replications), until]
    }
}

/// A candidate in a race, with what it has simulated so far in each scenario.
pub(super) struct Evaluation {
    /// None for the starting point.
    values: Option<Vec<f64>>,
    batches: Vec<(u32, Vec<Batch>)>,
    /// By its latest rung, which had so many `replications`.
    pub(super) measures: Vec<Observed>,
    pub(super) replications: u32,
}

impl Evaluation {
    pub(super) fn new(values: Option<Vec<f64>>) -> Self {
        Self { values, batches: Vec::new(), measures: Vec::new(), replications: 0 }
    }

    /// Frees what only a further rung would need.
    pub(super) fn retire(&mut self) {
        self.batches.clear();
    }
}

pub(super) struct Evaluator<'a> {
    pub(super) scenarios: &'a [Scenario],
    pub(super) space: &'a Space,
    pub(super) progress: &'a dyn Progress,
    checkpoint: Option<Mutex<Checkpoint<Observed>>>,
    /// A hash of each scenario and its files, unless the checkpoint is of a format that hashes them for each result.
    digests: Vec<String>,
    /// The results that came from the checkpoint.
    pub(super) resumed: AtomicU64,
}

impl<'a> Evaluator<'a> {
    pub(super) fn new(
        scenarios: &'a [Scenario],
        space: &'a Space,
        progress: &'a dyn Progress,
        checkpoint: Option<Checkpoint<Observed>>,
    ) -> Result<Self> {
        let hashed =
            scenarios.iter().filter(|_| checkpoint.as_ref().is_some_and(|kept| kept.format() == super::FORMAT));
        let digests = hashed.map(|scenario| checkpoint::key(scenario, &scenario.text())).collect::<Result<_>>()?;
        Ok(Self { scenarios, space, progress, checkpoint: checkpoint.map(Mutex::new), digests, resumed: 0.into() })
    }

    /// Brings each of `evaluations` up to the replications of `rung`. False if that was interrupted.
    pub(super) fn run(&self, evaluations: Vec<&mut Evaluation>, rung: Round) -> Result<bool> {
        let in_each = |evaluation: &mut Evaluation| -> Result<Option<()>> {
            let (values, units) = (evaluation.values.as_deref(), rung.replications - evaluation.replications);
            evaluation.batches.resize_with(self.scenarios.len(), Default::default);
            let measure = |(at, batches)| {
                self.recall_or_run(at, values, rung, batches, &SubProgress::new(self.progress, units, units))
            };
            let measures = evaluation.batches.par_iter_mut().enumerate().map(measure).collect::<Result<Option<_>>>()?;
            Ok(measures.map(|measures| (evaluation.measures, evaluation.replications) = (measures, rung.replications)))
        };
        let behind = evaluations.into_par_iter().filter(|evaluation| evaluation.replications < rung.replications);
        Ok(behind.map(in_each).collect::<Result<Option<Vec<()>>>>()?.is_some())
    }

    /// Counts as done so many replications in each scenario, which turned out not to be needed.
    pub(super) fn skip(&self, replications: u32) {
        self.progress.advance(f64::from(replications) * self.scenarios.len() as f64);
    }

    fn recall_or_run(
        &self,
        at: usize,
        values: Option<&[f64]>,
        rung: Round,
        done: &mut (u32, Vec<Batch>),
        progress: &dyn Progress,
    ) -> Result<Option<Observed>> {
        let base = &self.scenarios[at];
        let settings = values.map_or(Vec::new(), |values| self.space.settings(base, values));
        let mut simulate = || {
            let scenario = base.with(&[&settings[..], &rung.settings(base)].concat());
            scenario
                .and_then(|scenario| simulate(scenario.model(), done, progress))
                .map_err(|error| reason(&error))
                .transpose()
        };
        let Some(checkpoint) = &self.checkpoint else { return Ok(simulate()) };
        let checkpoint = || checkpoint.lock().expect("the checkpoint does not panic");
        let written: Vec<_> = settings.iter().map(Setting::to_string).collect();
        let key = match self.digests.get(at) {
            Some(digest) => format!("{digest} {} {} {}", rung.seed, rung.replications, written.join(" ")),
            None => checkpoint::key(base, &(base.text(), written, rung))?,
        };
        if let Some(kept) = checkpoint().get(&key) {
            self.resumed.fetch_add(1, Ordering::Relaxed);
            return Ok(Some(kept.clone()));
        }
        let measured = simulate();
        measured.iter().try_for_each(|measured| checkpoint().add(key.clone(), measured))?;
        Ok(measured)
    }
}

/// Simulates the replications of `model` beyond the `count` that `batches` hold. None if that was interrupted.
fn simulate(
    model: &Model,
    (count, batches): &mut (u32, Vec<Batch>),
    progress: &dyn Progress,
) -> Result<Option<Performance>> {
    // Without chance, the first replication stands for all.
    let wanted = if model.is_random() { model.run.replications } else { 1 };
    if *count < wanted {
        let batch = Experiment::new(model).progress(progress).run_batch(*count..wanted, |_, _| Ok::<_, Halt>(()), Ok);
        let Some(batch) = batch.map_err(Error::from)? else { return Ok(None) };
        batches.push(batch);
        *count = wanted;
    }
    let results = Results::from_batches(model, batches.iter().cloned()).expect("they follow each other");
    Ok(Some(Performance::of(&results, model)))
}
