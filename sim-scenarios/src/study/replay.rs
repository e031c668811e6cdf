//! Simulates recorded jobs, and compares their times with the measured ones.

use std::collections::HashSet;
use std::fmt::{self, Display};
use std::path::PathBuf;

use serde::Serialize;
use sim_mapreduce::experiment::Progress;

use super::forecasts::forecasts;
use super::{Header, Outcome};
use crate::history::spark::{Application, ApplicationKind, Forecast, Prediction};
use crate::history::{
    self, Demand, Ending, Job, LogColumns, Overheads, Playback, Records, Shape, Training, quantile, some_of,
};
use crate::output::file::check_distinct;
use crate::output::format::counted;
use crate::study::argument::TRAIN;
use crate::{Error, Result, Setting};

/// What to replay.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct ReplayOptions {
    /// The histories whose jobs are simulated: files or folders.
    pub files: Vec<PathBuf>,
    /// The histories that Hadoop's overheads are measured in, or other runs of a Spark application.
    pub train: Vec<PathBuf>,
    /// Changes to the `cluster` and `hadoop` sections, or for Spark to `cluster` and `control`.
    pub settings: Vec<Setting>,
    /// What Spark's applications are taken for, in place of what their logs suggest.
    pub kind: Option<ApplicationKind>,
    /// Files that the caller will write, which must not be among those read.
    pub outputs: Vec<PathBuf>,
    /// Keep what a report needs, however large the logs are.
    pub pictures: bool,
}

/// Simulated job times beside measured ones.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct Replay {
    /// The output's version.
    #[serde(flatten)]
    pub header: Header,
    /// The jobs that have a measured time.
    pub jobs: Vec<ReplayedJob>,
    /// How far off they are on their own cluster, whatever cluster they were simulated on.
    pub error: ReplayError,
    pub(crate) clusters: Vec<Cluster>,
    pub(crate) applications: Vec<Forecast>,
    /// Whether the jobs were simulated on another cluster than their own.
    #[serde(rename = "is_prediction")]
    pub(crate) is_what_if: bool,
    /// What was passed over, and reasons for doubt.
    pub warnings: Vec<String>,
}

/// One job's seconds from submission to finish.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct ReplayedJob {
    /// Its id in the history.
    pub id: String,
    /// As recorded.
    pub measured: f64,
    /// As simulated.
    pub simulated: f64,
    /// As simulated on the recorded cluster.
    #[serde(skip)]
    pub(crate) baseline: f64,
    /// For a Spark application, the range in which a real run on the simulated cluster is expected.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub low: Option<f64>,
    /// The upper end of that range.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub high: Option<f64>,
    /// How it really ended.
    pub outcome: Ending,
}

/// Quantiles of |simulated − measured| / measured over the jobs.
#[derive(Clone, Copy, Debug, Serialize)]
#[non_exhaustive]
pub struct ReplayError {
    /// Half of the jobs are nearer.
    pub median: f64,
    /// Nine in ten are nearer.
    pub p90: f64,
}

/// One simulation, of the jobs that could compete.
#[derive(Clone, Debug, Serialize)]
pub(crate) struct Cluster {
    pub(crate) id: String,
    pub(crate) jobs: usize,
    pub(crate) training_jobs: usize,
    pub(crate) shape: Shape,
    pub(crate) overheads: Overheads,
    pub(crate) scenario: String,
}

impl ReplayedJob {
    /// Those of `jobs` that have a measured time, with their simulated `times`.
    pub(super) fn all(jobs: &[&Job], times: &[f64]) -> Vec<Self> {
        let compared = |(job, &simulated): (&&Job, &f64)| {
            Some(Self {
                id: job.id.clone(),
                measured: job.measured()?,
                simulated,
                baseline: simulated,
                low: None,
                high: None,
                outcome: job.ending,
            })
        };
        jobs.iter().zip(times).filter_map(compared).collect()
    }

    pub(super) fn of(application: &Application, forecast: &Forecast) -> Self {
        let Prediction { time, low, high, .. } = forecast.prediction;
        let (id, measured, outcome) = (application.id.clone(), application.measured, application.ending);
        Self { id, measured, simulated: time, baseline: time, low: Some(low), high: Some(high), outcome }
    }

    pub(crate) fn error(&self) -> f64 {
        self.baseline / self.measured - 1.0
    }

    /// What the settings do to its time, apart from the simulation's error.
    pub(crate) fn change(&self) -> f64 {
        self.simulated / self.baseline - 1.0
    }
}

impl ReplayError {
    pub(super) fn of(jobs: &[ReplayedJob]) -> Option<Self> {
        let at = |share| quantile(jobs.iter().map(|job| job.error().abs()), share);
        Some(Self { median: at(0.5)?, p90: at(0.9)? })
    }
}

impl Display for ReplayError {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(out, "{:.1}% at the median and {:.1}% at the 90th percentile", 100.0 * self.median, 100.0 * self.p90)
    }
}

/// The jobs of which something ran, with a note on the others.
pub(super) fn jobs_that_ran<'a>(records: &'a Records, notes: &mut Vec<String>) -> Vec<&'a Job> {
    let (ran, idle): (Vec<_>, Vec<_>) = records.jobs.iter().partition(|job| Demand::of(job).is_some());
    if !idle.is_empty() {
        let ids: Vec<_> = idle.iter().map(|job| &job.id).collect();
        notes.push(format!("left out {} of which no task is known to have run", some_of("job", &ids)));
    }
    ran
}

/// The training jobs that are not among the replayed ones.
fn held_apart<'a>(training: &'a Records, replayed: &Records, notes: &mut Vec<String>) -> Vec<&'a Job> {
    let key = |job: &Job| (job.id.clone(), job.submit);
    let replayed: HashSet<_> = replayed.jobs.iter().map(key).collect();
    let jobs: Vec<_> = training.jobs.iter().filter(|job| !replayed.contains(&key(job))).collect();
    let shared = (training.jobs.len() - jobs.len()) as u64;
    notes.extend(training.notes.iter().map(|note| format!("in training, {note}")));
    notes.extend((shared > 0).then(|| format!("left {} out of training for being replayed", counted(shared, "job"))));
    jobs
}

/// Replays the jobs of some histories, with overheads that are measured in others.
pub fn replay(options: &ReplayOptions, progress: &dyn Progress) -> Result<Replay> {
    let read = |paths| Records::read(paths, &LogColumns::default(), options.kind);
    let (replayed, training) = (read(&options.files)?, read(&options.train)?);
    check_distinct(replayed.paths().chain(training.paths()), &options.outputs)?;
    let mut warnings = replayed.notes.clone();
    if !(replayed.logs.is_empty() && training.logs.is_empty()) {
        warnings.push("a replay does not use failure logs; `mrsim import` does".to_owned());
    }
    let known = history::clusters(held_apart(&training, &replayed, &mut warnings));
    let ran = jobs_that_ran(&replayed, &mut warnings);
    let (mut jobs, mut clusters, mut strangers) = (Vec::new(), Vec::new(), Vec::new());
    let mut is_resized = false;
    let mut trained = Vec::<(Training<'_>, Overheads)>::new();
    for recorded in history::clusters(ran.iter().copied()) {
        let (id, lesson) = (recorded[0].cluster.clone(), Training::new(&recorded, &known));
        let training_jobs = lesson.jobs();
        strangers.extend((!lesson.is_kin).then(|| id.clone()));
        let earlier = trained.iter().find(|earlier| earlier.0 == lesson).map(|earlier| earlier.1);
        let overheads = earlier.map_or_else(|| lesson.overheads(progress), Ok)?;
        trained.push((lesson, overheads));
        let shape = Shape::of(&recorded, &known, replayed.stated_nodes(&recorded));
        let is_given = options.settings.iter().any(|setting| {
            let path = setting.path().to_lowercase();
            path == "cluster"
                || ["nodes", "slots", "cores"].iter().any(|field| path.contains(&format!("cluster.{field}")))
        });
        let doubt = shape.doubt(&recorded);

        let (recorded, demands) = Demand::of_all(&recorded);
        let playback = Playback { demands: &demands, shape: if is_given { shape } else { shape.exact() }, overheads };
        let played = playback.run(&id, &options.settings, progress)?;
        // Where the files do not show the shape, a setting corrects it. Elsewhere it asks about another cluster.
        let simulated = if is_given { shape.changed_to(&played.draft.spec.cluster) } else { shape };
        let own_times = match doubt.is_none() && simulated != shape {
            true => Some(Playback { shape: shape.exact(), ..playback }.run(&id, &[], progress)?.times),
            false => None,
        };
        is_resized |= own_times.is_some();
        let baselines = ReplayedJob::all(&recorded, own_times.as_ref().unwrap_or(&played.times));
        let pairs = ReplayedJob::all(&recorded, &played.times).into_iter().zip(baselines);
        jobs.extend(pairs.map(|(job, own)| ReplayedJob { baseline: own.simulated, ..job }));
        warnings.extend(doubt.filter(|_| !is_given).into_iter().chain(played.doubt));
        clusters.push(Cluster {
            id,
            jobs: recorded.len(),
            training_jobs,
            shape: simulated,
            overheads,
            scenario: played.draft.text()?,
        });
    }
    let applications = forecasts(&replayed.applications, &training.applications, options, &mut warnings, progress)?;
    for (run, forecast) in replayed.applications.iter().zip(&applications) {
        jobs.push(ReplayedJob { baseline: forecast.replayed, ..ReplayedJob::of(run, forecast) });
    }
    let error = ReplayError::of(&jobs).ok_or_else(|| {
        Error::input("the files hold no job with both a task that ran and a measured time")
            .help("name Spark event logs, or Rumen, .jhist or SLS files of jobs that have ended")
    })?;
    let unmeasured: Vec<_> = ran.iter().filter(|job| job.measured().is_none()).map(|job| &job.id).collect();
    if !unmeasured.is_empty() {
        warnings.push(format!("simulated {} that have no end to compare with", some_of("job", &unmeasured)));
    }
    if known.is_empty() && !ran.is_empty() {
        warnings.push(format!("with no job to train on, Hadoop is taken to add no time; name others with {TRAIN}"));
    } else if !strangers.is_empty() {
        let strangers = some_of("cluster", &strangers);
        warnings.push(format!("no training job ran on the hosts of {strangers}, whose overheads may differ"));
    }
    let is_what_if = is_resized || !(applications.is_empty() || options.settings.is_empty());
    Ok(Replay { header: Header::CURRENT, jobs, error, clusters, applications, is_what_if, warnings })
}

impl Outcome for Replay {
    fn warnings(&self) -> &[String] {
        &self.warnings
    }
}
