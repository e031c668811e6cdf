use std::collections::BTreeMap;
use std::path::PathBuf;

use serde::{Deserialize, Serialize};
use sim_mapreduce::cluster::AttemptTotals;
use sim_mapreduce::experiment::{Divergence, Experiment, Marked, Method, Precision, Progress, Results, RunLength};
use sim_mapreduce::model::{Until, Warmup};
use sim_mapreduce::{Metric, theory};

use super::argument::RARE;
use super::explain::Explanation;
use super::recording::{PlotData, Recording};
use super::{Header, Metrics, Outcome};
use crate::error::keeping;
use crate::output::format::number;
use crate::{Error, Result, Scenario, Setting};

/// How to simulate, and what to write on the way.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct RunOptions {
    /// Add replications until an interval is this tight.
    pub precision: Option<Precision>,
    /// Write a row for each job here.
    pub jobs_csv: Option<PathBuf>,
    /// Write the cluster's state over time here.
    pub series_csv: Option<PathBuf>,
    /// The seconds between rows of the series. By default, about 200 rows cover a replication.
    pub series_step: Option<f64>,
    /// Write the share of time in each state of (jobs, jobs reducing, nodes up) here.
    pub states_csv: Option<PathBuf>,
    /// Keep what a report needs for its time series and its Gantt chart.
    pub pictures: bool,
    /// Whether the answer is judged, if the precision is not to decide that.
    pub(crate) is_judged: Option<bool>,
    /// The precision of the mean response time that a search for the length aims at, if not the usual one.
    pub(crate) aim: Option<f64>,
}

impl RunOptions {
    /// The same, for a study that judges the answer to within a `tolerance`.
    pub(super) fn judged(&self, tolerance: f64) -> Self {
        // The whole interval must fit on either side of an estimate that wanders.
        Self { is_judged: Some(true), aim: Some((tolerance / 3.0).min(0.02)), ..self.clone() }
    }

    /// The files that will be written.
    pub(crate) fn outputs(&self) -> Vec<PathBuf> {
        [&self.jobs_csv, &self.series_csv, &self.states_csv].into_iter().flatten().cloned().collect()
    }
}

/// The result of simulating a scenario.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct Run {
    /// The output's version.
    #[serde(flatten)]
    pub header: Header,
    /// The scenario's name.
    pub name: String,
    /// The root of the random streams.
    pub seed: u64,
    /// The replications that finished.
    pub replications: u32,
    /// Whether the run was interrupted.
    pub partial: bool,
    /// Events in all replications.
    pub events: u64,
    /// Jobs in all replications, warm-up included.
    pub jobs: JobCounts,
    /// Tasks finished in all replications, warm-up included.
    pub tasks: TaskCounts,
    /// The attempts that Hadoop's mechanisms added, likewise.
    pub attempts: AttemptTotals,
    pub(crate) warmup: Span,
    /// The length of a replication, if the precision called for more than was given.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) lengthened: Option<Span>,
    /// What was chosen, if the scenario gives no `run.until`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub length: Option<RunLength>,
    /// The estimates, over the time after the warm-up.
    pub metrics: Metrics,
    /// The metrics that are None because they have no finite value, in the whole or in a class.
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    pub divergent: BTreeMap<Metric, Divergence>,
    /// How each estimate was made, unless that is plainly.
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    pub estimators: BTreeMap<Metric, Method>,
    /// The losses that splitting estimated, with all their digits. An availability is given as its distance from 1.
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    pub unavailability: BTreeMap<Metric, Marked>,
    /// The estimates for each job class.
    pub classes: Vec<Class>,
    /// The control law, if there is one.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub control: Option<LawCounts>,
    /// Reasons for doubt.
    pub warnings: Vec<String>,
    /// The scenario's text.
    pub scenario: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) explanation: Option<Explanation>,
    /// Everything that was measured. The JSON has the tail of the response times from it.
    #[serde(rename = "tail", serialize_with = "super::tail::serialize")]
    pub results: Results,
    #[serde(skip)]
    pub(crate) pictures: PlotData,
    /// The date of time 0, if the load has dates.
    #[serde(skip)]
    pub(crate) start: Option<jiff::ZonedDateTime>,
}

/// What became of the jobs. The other four add up to `arrived`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct JobCounts {
    /// Submitted.
    pub arrived: u64,
    /// Finished.
    pub completed: u64,
    /// Turned away by the proxy.
    pub rejected: u64,
    /// Given up, after a task had failed too often.
    pub failed: u64,
    /// Still in the cluster at the end.
    pub unfinished: u64,
}

/// Tasks by kind.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct TaskCounts {
    /// Map tasks.
    pub map: u64,
    /// Reduce tasks.
    pub reduce: u64,
}

/// What a control law counted.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct LawCounts {
    /// The law's name.
    pub law: String,
    /// Its counters that are above 0, over all replications, warm-up included.
    pub counters: BTreeMap<String, u64>,
}

/// The estimates for one job class.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Class {
    /// Its name.
    pub name: String,
    /// The metrics that are about jobs.
    pub metrics: Metrics,
}

/// A part of a replication.
#[derive(Clone, Copy, Debug, Serialize)]
#[serde(rename_all = "lowercase")]
pub(crate) enum Span {
    Jobs(u64),
    Time(f64),
}

/// Simulates a scenario on the current rayon pool.
pub fn run(scenario: &Scenario, options: &RunOptions, progress: &dyn Progress) -> Result<Run> {
    let scenario = &scenario.measuring(options.precision.map(|precision| precision.metric))?;
    run_and_write(scenario, options, progress).and_then(|(run, written)| keeping(written, run.with_exact_value()))
}

/// The run, and whether its files were written.
pub(super) fn run_and_write(
    scenario: &Scenario,
    options: &RunOptions,
    progress: &dyn Progress,
) -> Result<(Run, Result<()>)> {
    if let Some((precision, obstacle)) = options.precision.and_then(|it| Some((it, it.obstacle(scenario.model())?))) {
        return Err(Error::input(format_args!("splitting cannot estimate {} here: {obstacle}", precision.metric))
            .help(format_args!(
                "{RARE} is for the long run of service_availability, cluster_availability, net_availability, \
                 data_availability, data_loss, job_failures or deadline_misses"
            )));
    }
    let experiment =
        Experiment::new(scenario.model()).precision(options.precision).judged(options.is_judged).progress(progress);
    let aim = |results: &Results| results.shortfall(Metric::ResponseTime, options.aim?);
    let experiment = if options.aim.is_some() { experiment.aiming(&aim, None) } else { experiment };
    let mut recording = Recording::new(scenario, options)?;
    let mut run = Run::new(scenario, recording.run(experiment)?);
    run.pictures = std::mem::take(&mut recording.pictures);
    if run.estimators.values().any(|&method| method == Method::Stratified) && !options.outputs().is_empty() {
        run.warnings.push(
            "the CSV files are of plain replications, which are too short for the outages that the estimates hold; give \
             `run.until` to have both from one run"
                .to_owned(),
        );
    }
    let written = recording.finish(run.partial).map(|warning| run.warnings.extend(warning));
    Ok((run, written))
}

/// The settings that leave the length and the warm-up to be chosen.
pub(super) fn open_length() -> [Setting; 2] {
    [Setting::new("run.until", "Auto"), Setting::new("run.warmup", "Auto")]
}

impl Run {
    /// A metric as it tells most: an availability as its distance from 1, with all its digits.
    pub(crate) fn loss(&self, metric: Metric) -> Option<Marked> {
        let simulated = self.metrics[&metric].map(|it| if metric.is_availability() { it.complement() } else { it });
        self.unavailability.get(&metric).copied().or(simulated)
    }

    /// Points to an exact model, if there is one and the run has no estimate of the mean response time.
    pub(super) fn with_exact_value(mut self) -> Self {
        let metric = Metric::ResponseTime;
        let is_wanted = !self.partial && self.metrics[&metric].is_some_and(|it| it.doubtful);
        let models = if is_wanted { theory::solve(self.results.model()).models } else { Vec::new() };
        let exact = models.iter().filter(|it| it.exact).find_map(|it| Some((it.model, *it.metrics.get(&metric)?)));
        self.warnings.extend(exact.map(|(model, value)| {
            format!("the model `{model}` is exact here, and gives a {metric} of {} s; see `mrsim solve`", number(value))
        }));
        self
    }

    /// The same run after a `change` to its results.
    pub(super) fn revised(mut self, scenario: &Scenario, change: impl FnOnce(&mut Results)) -> Self {
        let of_files = self.warnings.split_off(scenario.warnings().len() + self.results.warnings().len());
        change(&mut self.results);
        let mut run = Self { pictures: self.pictures, ..Self::new(scenario, self.results) };
        run.warnings.extend(of_files);
        run
    }

    pub(super) fn new(scenario: &Scenario, results: Results) -> Self {
        let (model, totals) = (scenario.model(), results.totals());
        let class = |(index, name): (usize, &str)| {
            let metrics = Metric::of(model).filter(|metric| metric.is_per_class());
            let metrics = metrics.map(|metric| (metric, results.class_marked(index, metric))).collect();
            Class { name: name.to_owned(), metrics }
        };
        let is_loss = |metric: &Metric| metric.is_share() || *metric == Metric::DataLoss;
        Self {
            header: Header::CURRENT,
            name: scenario.name().to_owned(),
            seed: model.run.seed,
            replications: results.replications(),
            partial: results.is_partial(),
            events: totals.events,
            jobs: JobCounts {
                arrived: totals.jobs.arrived,
                completed: totals.jobs.completed,
                rejected: totals.jobs.rejected,
                failed: totals.jobs.failed,
                unfinished: totals.jobs.unfinished(),
            },
            tasks: TaskCounts { map: totals.maps, reduce: totals.reduces },
            attempts: totals.attempts,
            warmup: match results.warmup() {
                Warmup::Time(time) => Span::Time(time),
                Warmup::Jobs(jobs) => Span::Jobs(jobs),
                _ => Span::Jobs(0),
            },
            lengthened: match results.watched_model().run.until {
                _ if results.model().chooses_length() == model.chooses_length() => None,
                Until::Jobs(jobs) => Some(Span::Jobs(jobs)),
                Until::Time(time) => Some(Span::Time(time)),
                _ => None,
            },
            length: results.run_length(),
            metrics: Metric::of(model).map(|metric| (metric, results.marked(metric))).collect(),
            divergent: Metric::of(model).filter_map(|it| Some((it, results.divergence(it)?))).collect(),
            estimators: Metric::of(model)
                .map(|it| (it, results.method(it)))
                .filter(|it| it.1 != Method::Plain)
                .collect(),
            unavailability: Metric::of(model)
                .filter(is_loss)
                .filter_map(|it| Some((it, results.rare_estimate(it)?)))
                .collect(),
            classes: model.workload.class_names().into_iter().enumerate().map(class).collect(),
            control: model.control.as_ref().map(|control| LawCounts {
                law: control.law.name().to_owned(),
                counters: results.journal().counters().clone(),
            }),
            warnings: scenario.warnings().iter().cloned().chain(results.warnings()).collect(),
            scenario: scenario.text().to_owned(),
            explanation: None,
            results,
            pictures: PlotData::default(),
            start: scenario.readings().iter().find_map(|reading| reading.origin.clone()),
        }
    }
}

impl Outcome for Run {
    fn warnings(&self) -> &[String] {
        &self.warnings
    }

    fn is_partial(&self) -> bool {
        self.partial
    }
}
