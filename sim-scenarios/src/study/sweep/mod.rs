//! One scenario at many settings. All points share its seed, and so their random numbers.

mod axis;
pub(crate) mod between;
mod point;
mod predictions;
mod tables;

use std::collections::{BTreeMap, BTreeSet};
use std::path::PathBuf;
use std::sync::Mutex;

pub use axis::Axis;
pub use point::{Plan, Point};
pub use predictions::read_predictions;
use rayon::prelude::*;
use serde::{Deserialize, Serialize};
use sim_mapreduce::Metric;
use sim_mapreduce::experiment::{Precision, Progress};

use super::checkpoint::{self, Checkpoint};
use super::{Header, Outcome, Prediction, TOLERANCE};
use crate::error::keeping;
use crate::output::file::{OutputFile, check_distinct};
use crate::study::argument::{CHECKPOINT, CSV, JSON};
use crate::{Error, ErrorKind, Result, Scenario};

/// How many of the points' warnings are repeated at the top.
const WARNINGS_SHOWN: usize = 5;

/// What is done at each point.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
pub enum Mode {
    /// Simulate it.
    Simulate,
    /// Solve the models that fit.
    Solve,
    /// Both, with verdicts.
    Both,
}

/// How to sweep, and what to write.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct SweepOptions {
    /// What is done at each point.
    pub mode: Mode,
    /// The relative error within which a prediction agrees.
    pub tolerance: f64,
    /// Add replications at each point until an interval is this tight.
    pub precision: Option<Precision>,
    /// Write the tidy table here.
    pub csv: Option<PathBuf>,
    /// Keep finished points here, and take them from here. By default that is beside `csv`, and
    /// only until the sweep is complete.
    pub checkpoint: Option<PathBuf>,
    /// The metrics in the table for people.
    pub shown: Vec<Metric>,
    /// Whether an exact model that differs counts as a failed check.
    pub is_check: bool,
    /// The points that share the risk of refuting a right model.
    pub(crate) points: usize,
    /// The names of the user's own models.
    pub(crate) own: BTreeSet<String>,
}

impl Default for SweepOptions {
    fn default() -> Self {
        let shown = vec![Metric::ResponseTime];
        Self {
            mode: Mode::Simulate,
            tolerance: TOLERANCE,
            precision: None,
            csv: None,
            checkpoint: None,
            shown,
            is_check: false,
            points: 1,
            own: BTreeSet::new(),
        }
    }
}

impl SweepOptions {
    /// Makes it `validate` at several points, whose table shows the metrics that the `plans` predict, if any.
    #[doc(hidden)]
    pub fn validate(&mut self, plans: &[Plan]) {
        (self.mode, self.is_check, self.points) = (Mode::Both, true, plans.len().max(1));
        let own = || plans.iter().flat_map(|plan| &plan.own);
        self.own = own().map(|own| own.model.clone()).collect();
        if !self.own.is_empty() {
            self.shown = Vec::from_iter(BTreeSet::from_iter(own().flat_map(|own| own.metrics.keys().copied())));
        }
    }
}

/// The result of a sweep.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct Sweep {
    /// The output's version.
    #[serde(flatten)]
    pub header: Header,
    /// The scenario's name.
    pub name: String,
    /// The scenario's seed.
    pub seed: u64,
    /// What was done at each point.
    pub mode: Mode,
    /// The relative error within which a prediction agrees.
    pub tolerance: f64,
    /// Whether it was interrupted.
    pub partial: bool,
    /// The points that finished or failed, in the order given.
    pub points: Vec<Point>,
    /// Failed points, and the first reasons for doubt.
    pub warnings: Vec<String>,
    /// The scenario's text, before each point's settings.
    pub scenario: String,
    /// The metrics in the table for people.
    #[serde(skip)]
    pub(crate) shown: Vec<Metric>,
    /// The names of the user's own models, which that table shows all.
    #[serde(skip)]
    pub(crate) own: BTreeSet<String>,
    /// Not in the JSON, which is the same whether or not the sweep was resumed.
    #[serde(skip)]
    pub(crate) resumed: usize,
    #[serde(skip)]
    is_check: bool,
    /// The files that its points read, by their names in the text.
    #[serde(skip)]
    pub(super) files: BTreeMap<String, PathBuf>,
}

enum Done {
    Fresh(Point, String),
    Resumed(Point),
    Interrupted,
}

/// Does every point of `plans`. A point that fails is reported among the others; it is an error
/// only if all are bad input.
pub fn sweep(scenario: &Scenario, plans: &[Plan], options: &SweepOptions, progress: &dyn Progress) -> Result<Sweep> {
    refuse_if_all_bad(scenario, plans)?;
    let mut sweep = sweep_as_given(scenario, plans, options, progress)?;
    if !scenario.model().has_jobs() && sweep.shown == [Metric::ResponseTime] {
        sweep.shown = vec![Metric::ClusterAvailability];
    }
    Ok(sweep)
}

/// Like [`sweep`], for some of a sweep's points, all of which may fail.
pub(super) fn sweep_as_given(
    scenario: &Scenario,
    plans: &[Plan],
    options: &SweepOptions,
    progress: &dyn Progress,
) -> Result<Sweep> {
    // A point's key is made from the text, which cannot show that such a law has changed.
    let can_resume = !scenario.has_given_law();
    if !can_resume && options.checkpoint.is_some() {
        return Err(Error::input("a checkpoint cannot tell whether an agent or a law of one's own has changed")
            .help(format_args!("leave {CHECKPOINT} out")));
    }
    let beside_csv = options.csv.as_deref().filter(|_| can_resume).and_then(checkpoint::beside);
    let checkpoint_path = options.checkpoint.as_ref().or(beside_csv.as_ref());
    check_distinct(scenario.files(), options.csv.iter().chain(checkpoint_path))?;
    let csv = options.csv.as_deref().map(OutputFile::create).transpose()?;
    let checkpoint = checkpoint_path.map(|path| Checkpoint::open(path, "sweep")).transpose()?;
    let mut sweep = Sweep::new(scenario.name(), scenario.model().run.seed, scenario.text(), options);
    sweep.do_points(scenario, plans, options, checkpoint, progress)?;
    sweep.warnings = sweep.gather_warnings(plans.len(), checkpoint_path, can_resume);
    if let Some(csv) = csv.filter(|_| !sweep.partial) {
        sweep = keeping(csv.finish(&sweep.csv()), sweep)?;
    }
    if let Some(path) = beside_csv.filter(|_| options.checkpoint.is_none() && !sweep.is_partial()) {
        // The table now holds all that the checkpoint did, so one left behind does no harm.
        _ = std::fs::remove_file(path);
    }
    Ok(sweep)
}

/// The first point's error, if every point is bad input, as a misspelt path makes them.
pub(super) fn refuse_if_all_bad(scenario: &Scenario, plans: &[Plan]) -> Result<()> {
    let refusal = |plan: &Plan| scenario.with(&plan.settings).err().filter(|error| error.kind() == ErrorKind::Input);
    plans.first().and_then(refusal).filter(|_| plans.iter().all(|plan| refusal(plan).is_some())).map_or(Ok(()), Err)
}

/// A hash of the scenario, the files it names, the settings and the options.
fn key(scenario: &Scenario, plan: &Plan, options: &SweepOptions) -> Result<String> {
    let precision = options.precision.map(|precision| (precision.metric, precision.relative, precision.budget));
    let mut settings: Vec<_> = plan.settings.iter().map(ToString::to_string).collect();
    // Among the settings, it leaves the keys of other sweeps as they were stored.
    settings.extend(options.precision.filter(|precision| precision.is_rare).map(|_| "rare".to_owned()));
    let own: Vec<_> = plan.own.iter().map(|own| (&own.model, own.exact, &own.metrics)).collect();
    checkpoint::key(scenario, &(scenario.text(), settings, own, options.mode, options.tolerance, precision))
}

impl Sweep {
    pub(super) fn new(name: &str, seed: u64, scenario: &str, options: &SweepOptions) -> Self {
        Self {
            header: Header::CURRENT,
            name: name.to_owned(),
            seed,
            mode: options.mode,
            tolerance: options.tolerance,
            partial: false,
            points: Vec::new(),
            warnings: Vec::new(),
            scenario: scenario.to_owned(),
            shown: options.shown.clone(),
            own: options.own.clone(),
            resumed: 0,
            is_check: options.is_check,
            files: BTreeMap::new(),
        }
    }

    /// The complete sweep of `points`, which were done elsewhere.
    pub(super) fn of_points(mut self, points: Vec<Point>) -> Self {
        self.points = points;
        self.warnings = self.gather_warnings(self.points.len(), None, false);
        self
    }

    fn do_points(
        &mut self,
        base: &Scenario,
        plans: &[Plan],
        options: &SweepOptions,
        mut checkpoint: Option<Checkpoint<Point>>,
        progress: &dyn Progress,
    ) -> Result<()> {
        // Points run side by side only as far as their replications leave threads idle.
        let per_point = if options.mode == Mode::Solve { 1 } else { base.model().run.replications as usize };
        progress.plan(plans.len() as u32);
        let files = Mutex::new(&mut self.files);
        for batch in plans.chunks(rayon::current_num_threads().div_ceil(per_point)) {
            let attempt = |plan: &Plan| {
                let scenario = base.with(&plan.settings)?.measuring(options.shown.iter().copied())?;
                files.lock().expect("adding does not panic").extend(scenario.named_files().clone());
                let key = checkpoint.as_ref().map_or(Ok(String::new()), |_| key(&scenario, plan, options))?;
                Ok(match checkpoint.as_ref().and_then(|checkpoint| checkpoint.get(&key)) {
                    Some(point) => Done::Resumed(point.resumed(scenario.model())),
                    None => Point::evaluate(&scenario, plan, options, progress)?
                        .map_or(Done::Interrupted, |point| Done::Fresh(point, key)),
                })
            };
            for (plan, done) in batch.iter().zip(batch.par_iter().map(attempt).collect::<Vec<Result<_>>>()) {
                match done {
                    Ok(Done::Fresh(point, key)) => {
                        checkpoint.as_mut().map_or(Ok(()), |checkpoint| checkpoint.add(key, &point))?;
                        self.points.push(point);
                    }
                    Ok(Done::Resumed(point)) => {
                        self.resumed += 1;
                        self.points.push(point);
                        progress.advance(1.0);
                    }
                    Ok(Done::Interrupted) => {}
                    Err(error) => self.points.push(Point::failed(plan, &error)),
                }
            }
            if progress.is_interrupted() {
                break;
            }
        }
        self.partial = self.points.len() < plans.len();
        Ok(())
    }

    fn gather_warnings(&self, planned: usize, checkpoint: Option<&PathBuf>, can_resume: bool) -> Vec<String> {
        let mut warnings = Vec::new();
        if self.partial {
            let unsaved = match can_resume {
                true => format!("with {CHECKPOINT} or {CSV}, a sweep can resume"),
                false => "a sweep with an agent cannot resume".to_owned(),
            };
            let next = checkpoint.map_or(unsaved, |path| {
                format!("the same command resumes from {}, and writes its files when complete", path.display())
            });
            warnings.push(format!("interrupted after {} of {planned} points; {next}", self.points.len()));
        }
        let at = |point: &Point, text: &str| crate::output::printable(&format!("at {}: {text}", point.label()));
        warnings.extend(
            self.points.iter().filter_map(|point| Some(at(point, &format!("failed: {}", point.error.as_ref()?)))),
        );
        let doubts: Vec<_> =
            self.points.iter().flat_map(|point| point.warnings.iter().map(move |warning| (point, warning))).collect();
        let mut distinct: Vec<(&Point, &String, usize)> = Vec::new();
        let mut unshown = 0;
        for (point, warning) in doubts {
            match distinct.iter().position(|seen| seen.1 == warning) {
                Some(index) => distinct[index].2 += 1,
                None if distinct.len() < WARNINGS_SHOWN => distinct.push((point, warning, 1)),
                None => unshown += 1,
            }
        }
        warnings.extend(distinct.iter().map(|&(point, warning, times)| {
            if times == 1 { at(point, warning) } else { format!("at {times} points: {warning}") }
        }));
        warnings.extend((unshown > 0).then(|| format!("{unshown} more warnings are with their points in {JSON}")));
        warnings
    }
}

impl Outcome for Sweep {
    fn warnings(&self) -> &[String] {
        &self.warnings
    }

    fn is_partial(&self) -> bool {
        self.partial || self.points.iter().any(|point| point.error.is_some())
    }

    fn has_failed(&self) -> bool {
        self.is_check && self.points.iter().flat_map(|point| &point.models).any(Prediction::is_refuted)
    }
}
