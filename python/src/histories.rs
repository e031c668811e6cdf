//! `replay` and `import`, with their options as `mrsim/_histories.py` states them.

use std::path::PathBuf;

use pyo3::prelude::*;
use sim_scenarios::study::{self, ImportOptions, ReplayOptions};
use sim_scenarios::{ApplicationKind, Result};

use crate::cancellation::cancellable;
use crate::outcome::Outcome;
use crate::source::settings;
use crate::studies::choice;

#[derive(FromPyObject)]
pub(crate) struct Logs {
    files: Vec<PathBuf>,
    kind: Option<String>,
    settings: Vec<(String, String)>,
}

impl Logs {
    fn kind(&self) -> Result<Option<ApplicationKind>> {
        self.kind.as_deref().map(|name| choice("kind", name, ApplicationKind::NAMED)).transpose()
    }
}

#[pyfunction]
pub(crate) fn replay(py: Python<'_>, logs: Logs, train: Vec<PathBuf>, plots: bool) -> PyResult<Outcome> {
    cancellable(py, 0, move |cancellation| {
        let mut options = ReplayOptions::default();
        (options.kind, options.settings, options.files) = (logs.kind()?, settings(&logs.settings), logs.files);
        (options.train, options.pictures) = (train, plots);
        Ok(Outcome::of(&study::replay(&options, &**cancellation)?, plots))
    })
}

#[derive(FromPyObject)]
pub(crate) struct ImportArguments {
    out: Option<PathBuf>,
    fit: bool,
    outages: bool,
    nodes: Option<u32>,
    node_column: Option<String>,
    start_column: Option<String>,
    end_column: Option<String>,
    time_format: Option<String>,
    zone: Option<String>,
    only: Vec<(String, String)>,
}

#[pyfunction]
pub(crate) fn import_(py: Python<'_>, logs: Logs, arguments: ImportArguments, plots: bool) -> PyResult<Outcome> {
    cancellable(py, 0, move |cancellation| {
        let mut options = ImportOptions::default();
        (options.kind, options.settings, options.files) = (logs.kind()?, settings(&logs.settings), logs.files);
        (options.out, options.fit, options.outages, options.nodes) =
            (arguments.out, arguments.fit, arguments.outages, arguments.nodes);
        let columns = &mut options.columns;
        (columns.node, columns.start, columns.end) =
            (arguments.node_column, arguments.start_column, arguments.end_column);
        (columns.time_format, columns.zone, columns.only) = (arguments.time_format, arguments.zone, arguments.only);
        Ok(Outcome::of(&study::import(&options, &**cancellation)?, plots))
    })
}
