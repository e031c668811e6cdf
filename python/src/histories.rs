//! `replay` and `import`, with their options as `mrsim/_histories.py` states them.

use std::path::PathBuf;

use pyo3::prelude::*;
use sim_scenarios::study::{self, ImportOptions, ReplayOptions};
use sim_scenarios::{ApplicationKind, Result};

use crate::outcome::Outcome;
use crate::source::settings;
use crate::studies::choice;
use crate::watch::watch;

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
    watch(py, 0, move |brake| {
        let mut options = ReplayOptions::default();
        (options.kind, options.settings, options.files) = (logs.kind()?, settings(&logs.settings), logs.files);
        (options.train, options.pictures) = (train, plots);
        Ok(Outcome::of(&study::replay(&options, &**brake)?, plots))
    })
}

#[derive(FromPyObject)]
pub(crate) struct Importing {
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
pub(crate) fn import_(py: Python<'_>, logs: Logs, how: Importing, plots: bool) -> PyResult<Outcome> {
    watch(py, 0, move |brake| {
        let mut options = ImportOptions::default();
        (options.kind, options.settings, options.files) = (logs.kind()?, settings(&logs.settings), logs.files);
        (options.out, options.fit, options.outages, options.nodes) = (how.out, how.fit, how.outages, how.nodes);
        let columns = &mut options.columns;
        (columns.node, columns.start, columns.end) = (how.node_column, how.start_column, how.end_column);
        (columns.time_format, columns.zone, columns.only) = (how.time_format, how.zone, how.only);
        Ok(Outcome::of(&study::import(&options, &**brake)?, plots))
    })
}
