//! `compare`, `size`, `identify` and `export`, with their options as `mrsim/_decisions.py` states them.

use std::path::PathBuf;

use pyo3::prelude::*;
use sim_scenarios::study::{self, CompareOptions, IdentifyOptions, Resource, SizeOptions};
use sim_scenarios::{Result, parse_share};

use crate::cancellation::cancellable;
use crate::control::PythonLaw;
use crate::outcome::Outcome;
use crate::source::Source;
use crate::studies::{Grid, RunArguments, choice};

#[pyfunction]
pub(crate) fn compare(
    py: Python<'_>,
    sources: Vec<Source>,
    grid: Grid,
    laws: Vec<PythonLaw>,
    simulation: RunArguments,
) -> PyResult<Outcome> {
    cancellable(py, simulation.threads, move |cancellation| {
        let laws: Vec<_> = laws.into_iter().map(|law| law.into_law(cancellation)).collect();
        // The first scenario is also the controllers', so it needs no law of its own.
        let load = |(place, source): (usize, &Source)| source.load_as_written(place == 0 && !laws.is_empty());
        let scenarios = sources.iter().enumerate().map(load).collect::<Result<Vec<_>>>()?;
        let variants = study::variants(&Source::names(&sources), &scenarios, &grid.points()?, &laws)?;
        let mut options = CompareOptions::default();
        (options.precision, options.pictures) = (simulation.precision()?, simulation.plots);
        Ok(Outcome::of(&study::compare(&variants, &options, &**cancellation)?, simulation.plots))
    })
}

#[derive(FromPyObject)]
pub(crate) struct SizeArguments {
    threads: usize,
    targets: Vec<String>,
    find: String,
    max: Option<u32>,
    max_replications: Option<u32>,
}

#[pyfunction]
pub(crate) fn size(py: Python<'_>, source: Source, arguments: SizeArguments, plots: bool) -> PyResult<Outcome> {
    cancellable(py, arguments.threads, move |cancellation| {
        let mut options = SizeOptions::default();
        options.targets = arguments.targets.iter().map(|target| target.parse()).collect::<Result<_>>()?;
        options.resource = choice("resource", &arguments.find, Resource::NAMED)?;
        options.max = arguments.max.unwrap_or(options.max);
        options.max_replications = arguments.max_replications.unwrap_or(options.max_replications);
        Ok(Outcome::of(&study::size(&source.load(cancellation)?, &options, &**cancellation)?, plots))
    })
}

#[derive(FromPyObject)]
pub(crate) struct IdentifyArguments {
    threads: usize,
    order: usize,
    phase_margin: f64,
    noise: String,
    adopt: bool,
    out: Option<PathBuf>,
}

#[pyfunction]
pub(crate) fn identify(
    py: Python<'_>,
    sources: Vec<Source>,
    arguments: IdentifyArguments,
    plots: bool,
) -> PyResult<Outcome> {
    cancellable(py, arguments.threads, move |cancellation| {
        let (mut options, names) = (IdentifyOptions::default(), Source::names(&sources));
        (options.order, options.phase_margin) = (arguments.order, arguments.phase_margin);
        (options.noise, options.adopt, options.out) = (parse_share(&arguments.noise)?, arguments.adopt, arguments.out);
        let identified = match options.scenario_among(&names, sources.iter().any(Source::is_changed))? {
            Some(_) => study::identify(&sources[0].load_as_written(false)?, &options, &**cancellation)?,
            None => study::identify_from_csv(&names, &options)?,
        };
        Ok(Outcome::of(&identified, plots))
    })
}

#[pyfunction]
pub(crate) fn export(py: Python<'_>, source: Source, out: Option<PathBuf>) -> PyResult<Outcome> {
    cancellable(py, 1, move |cancellation| {
        Ok(Outcome::plain(&study::export(&source.load(cancellation)?, out.as_deref())?))
    })
}
