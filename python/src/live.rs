//! A built-in law on live measurements. `mrsim/_live.py` is the other half.

use std::path::PathBuf;
use std::sync::Mutex;

use pyo3::prelude::*;
use sim_scenarios::study::Live;

use crate::cancellation::{cancellable, exception};
use crate::source::Source;

#[pyclass(module = "mrsim._native", frozen)]
pub(crate) struct LiveLaw(Mutex<Live>);

#[pymethods]
impl LiveLaw {
    #[new]
    fn new(py: Python<'_>, source: Source, checkpoint: Option<PathBuf>) -> PyResult<Self> {
        let live =
            cancellable(py, 1, move |cancellation| Live::new(&source.load(cancellation)?, checkpoint.as_deref()))?;
        Ok(Self(Mutex::new(live)))
    }

    fn answer(&self, line: &str) -> PyResult<String> {
        self.0.lock().expect("a law does not panic").answer(line).map_err(exception)
    }
}
