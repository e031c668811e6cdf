//! The studies, with their options as `mrsim/_requests.py` states them.

use std::path::PathBuf;

use pyo3::prelude::*;
use sim_mapreduce::Metric;
use sim_mapreduce::experiment::Precision;
use sim_mapreduce::theory::{Horizon, Start};
use sim_scenarios::study::{self, Axis, Mode, Plan, RunOptions, Shard, SweepOptions, Target, TuneOptions};
use sim_scenarios::{Error, Result, Scenario, Setting, parse_share, parse_time};

use crate::cancellation::{TaskCancellation, cancellable, exception};
use crate::outcome::Outcome;
use crate::source::{Source, settings};

/// A target's parser suggests the nearest name.
fn metric(name: &str) -> Result<Metric> {
    format!("{name}<=0").parse::<Target>().map(|target| target.metric)
}

/// The one of `choices` that has this `name`.
pub(crate) fn choice<T: Copy, const N: usize>(what: &str, name: &str, choices: [(&str, T); N]) -> Result<T> {
    let found = choices.iter().find(|choice| choice.0.eq_ignore_ascii_case(name));
    found.map(|choice| choice.1).ok_or_else(|| {
        let names = choices.map(|choice| choice.0);
        let help = format!("use {} or {}", names[..N - 1].join(", "), names[N - 1]);
        Error::input(format_args!("unknown {what} `{name}`")).help(help)
    })
}

#[derive(FromPyObject)]
pub(crate) struct RunArguments {
    pub(crate) threads: usize,
    precision: Option<String>,
    precision_of: String,
    max_replications: u32,
    pub(crate) plots: bool,
    rare: Option<String>,
}

impl RunArguments {
    pub(crate) fn precision(&self) -> Result<Option<Precision>> {
        let share = self.precision.as_deref().map(parse_share).transpose()?;
        let rare = self.rare.as_deref().map(metric).transpose()?;
        Ok(Precision::asked(metric(&self.precision_of)?, share, rare, self.max_replications))
    }

    fn run_options(&self) -> Result<RunOptions> {
        let mut options = RunOptions::default();
        (options.precision, options.pictures) = (self.precision()?, self.plots);
        Ok(options)
    }

    fn sweep_options(&self, mode: Mode, tolerance: &str) -> Result<SweepOptions> {
        let mut options = SweepOptions::default();
        (options.mode, options.tolerance, options.precision) = (mode, parse_share(tolerance)?, self.precision()?);
        Ok(options)
    }
}

#[derive(FromPyObject)]
pub(crate) struct Recording {
    jobs_csv: Option<PathBuf>,
    series_csv: Option<PathBuf>,
    series_step: Option<String>,
    states_csv: Option<PathBuf>,
}

#[pyfunction]
pub(crate) fn run(py: Python<'_>, source: Source, simulation: RunArguments, recording: Recording) -> PyResult<Outcome> {
    cancellable(py, simulation.threads, move |cancellation| {
        let mut options = simulation.run_options()?;
        (options.jobs_csv, options.series_csv) = (recording.jobs_csv, recording.series_csv);
        options.series_step = recording.series_step.as_deref().map(parse_time).transpose()?;
        options.states_csv = recording.states_csv;
        Ok(Outcome::of(&study::run(&source.load(cancellation)?, &options, &**cancellation)?, simulation.plots))
    })
}

#[derive(FromPyObject)]
pub(crate) struct SolveArguments {
    sensitivities: bool,
    over: Option<String>,
    counts: [u32; 4],
    exports: Vec<PathBuf>,
    states_csv: Option<PathBuf>,
}

#[pyfunction]
pub(crate) fn solve(py: Python<'_>, source: Source, arguments: SolveArguments, plots: bool) -> PyResult<Outcome> {
    cancellable(py, 1, move |cancellation| {
        let (mut options, [steps, jobs, down, min_nodes]) = (study::SolveOptions::default(), arguments.counts);
        let until = arguments.over.as_deref().map(parse_time).transpose()?;
        options.horizon = until.map(|until| Horizon { until, steps, start: Start { jobs, down }, min_nodes });
        (options.exports, options.states_csv) = (arguments.exports, arguments.states_csv);
        options.sensitivities = arguments.sensitivities;
        Ok(Outcome::of(&study::solve_with(&source.load(cancellation)?, &options, &**cancellation)?, plots))
    })
}

/// A sweep if `is_table`, and else the validation of the one point.
#[pyfunction]
pub(crate) fn validate(
    py: Python<'_>,
    source: Source,
    simulation: RunArguments,
    tolerance: String,
    predictions: Option<PathBuf>,
    is_table: bool,
) -> PyResult<Outcome> {
    cancellable(py, simulation.threads, move |cancellation| {
        let (mut scenario, mut options) =
            (source.load(cancellation)?, simulation.sweep_options(Mode::Both, &tolerance)?);
        let read = |path: PathBuf| study::read_predictions(&path, &mut scenario);
        let plans = predictions.map_or(Ok(vec![Plan::default()]), read)?;
        if let ([plan], false) = (&plans[..], is_table) {
            let (scenario, single) = (scenario.with(&plan.settings)?, simulation.run_options()?);
            let validation = study::validate(&scenario, &plan.own, options.tolerance, &single, &**cancellation)?;
            return Ok(Outcome::of(&validation, simulation.plots));
        }
        options.validate(&plans);
        Ok(Outcome::of(&study::sweep(&scenario, &plans, &options, &**cancellation)?, simulation.plots))
    })
}

#[derive(FromPyObject)]
enum Values {
    /// As `--vary` takes them.
    Written(String),
    Listed(Vec<String>),
}

#[derive(FromPyObject)]
pub(crate) struct Grid {
    axes: Vec<(String, Values)>,
    /// In place of those.
    points: Vec<Vec<(String, String)>>,
}

impl Grid {
    pub(crate) fn points(&self) -> Result<Vec<Vec<Setting>>> {
        if !self.points.is_empty() {
            return Ok(self.points.iter().map(|point| settings(point)).collect());
        }
        let axes = self.axes.iter().map(|(path, values)| match values {
            Values::Written(text) => format!("{path}={text}").parse(),
            Values::Listed(values) => Ok(Axis::new(path, values)),
        });
        Axis::grid(&axes.collect::<Result<Vec<_>>>()?)
    }
}

#[derive(FromPyObject)]
pub(crate) struct SweepArguments {
    grid: Grid,
    mode: String,
    metrics: Vec<String>,
    tolerance: String,
    checkpoint: Option<PathBuf>,
}

impl SweepArguments {
    fn plans(&self) -> Result<Vec<Plan>> {
        Ok(self.grid.points()?.into_iter().map(Plan::from).collect())
    }

    fn options(&self, simulation: &RunArguments) -> Result<SweepOptions> {
        let modes = [("simulate", Mode::Simulate), ("solve", Mode::Solve), ("both", Mode::Both)];
        let mode = choice("mode", &self.mode, modes)?;
        let mut options = simulation.sweep_options(mode, &self.tolerance)?;
        options.shown = self.metrics.iter().map(|name| metric(name)).collect::<Result<_>>()?;
        options.checkpoint.clone_from(&self.checkpoint);
        Ok(options)
    }
}

/// Also checks the options, so that no worker has to.
#[pyfunction]
pub(crate) fn count_points(simulation: RunArguments, arguments: SweepArguments) -> PyResult<usize> {
    arguments.options(&simulation).and_then(|_| arguments.plans()).map(|plans| plans.len()).map_err(exception)
}

#[pyfunction]
pub(crate) fn sweep(
    py: Python<'_>,
    source: Source,
    simulation: RunArguments,
    arguments: SweepArguments,
) -> PyResult<Outcome> {
    cancellable(py, simulation.threads, move |cancellation| {
        let sweep = study::sweep(
            &source.load(cancellation)?,
            &arguments.plans()?,
            &arguments.options(&simulation)?,
            &**cancellation,
        )?;
        Ok(Outcome::of(&sweep, simulation.plots))
    })
}

#[pyfunction]
pub(crate) fn sweep_shard(
    py: Python<'_>,
    source: Source,
    simulation: RunArguments,
    arguments: SweepArguments,
    number: u32,
    count: u32,
    stop: PathBuf,
) -> PyResult<String> {
    cancellable(py, simulation.threads, move |cancellation| {
        let (scenario, shard) = (source.load(cancellation)?, Shard::new(number, count)?);
        let cancellation = TaskCancellation { own: cancellation, stop: &stop };
        Ok(study::sweep_shard(&scenario, &arguments.plans()?, &arguments.options(&simulation)?, shard, &cancellation)?
            .json())
    })
}

/// Each part has a name for messages, and its text.
#[pyfunction]
pub(crate) fn merge(py: Python<'_>, parts: Vec<(String, String)>, plots: bool) -> PyResult<Outcome> {
    cancellable(py, 1, move |_| Ok(Outcome::of(&study::merge(parts)?, plots)))
}

#[derive(FromPyObject)]
pub(crate) struct TuneArguments {
    threads: usize,
    fields: Vec<String>,
    cost: Option<String>,
    targets: Vec<String>,
    budget: Option<u32>,
    replications: Option<u32>,
    final_replications: Option<u32>,
    out: Vec<PathBuf>,
    export: Option<PathBuf>,
    checkpoint: Option<PathBuf>,
}

#[pyfunction]
pub(crate) fn tune(
    py: Python<'_>,
    sources: Vec<Source>,
    held_out: Vec<Source>,
    arguments: TuneArguments,
) -> PyResult<Outcome> {
    cancellable(py, arguments.threads, move |cancellation| {
        let load = |all: Vec<Source>| {
            all.into_iter().map(|source| source.load(cancellation)).collect::<Result<Vec<Scenario>>>()
        };
        let (scenarios, mut options) = (load(sources)?, TuneOptions::default());
        (options.held_out, options.cost) = (load(held_out)?, arguments.cost.as_deref().map(metric).transpose()?);
        options.fields = arguments.fields.iter().map(|field| field.parse()).collect::<Result<_>>()?;
        options.targets = arguments.targets.iter().map(|target| target.parse()).collect::<Result<_>>()?;
        options.budget = arguments.budget.unwrap_or(options.budget);
        options.replications = arguments.replications.unwrap_or(options.replications);
        options.final_replications = arguments.final_replications.unwrap_or(options.final_replications);
        (options.out, options.export, options.checkpoint) = (arguments.out, arguments.export, arguments.checkpoint);
        Ok(Outcome::of(&study::tune(&scenarios, &options, &**cancellation)?, true))
    })
}
