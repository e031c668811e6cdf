//! `mrsim._native`: the library calls behind the Python package. `mrsim/_native.pyi` has their types.

mod cancellation;
mod control;
mod decisions;
mod episode;
mod histories;
mod live;
mod outcome;
mod source;
mod studies;

use pyo3::prelude::*;

#[pymodule]
mod _native {
    use std::ffi::OsString;

    use pyo3::prelude::*;
    use sim_scenarios::{Example, Setting};

    use super::cancellation::exception;
    #[pymodule_export]
    use super::decisions::{compare, export, identify, size};
    #[pymodule_export]
    use super::episode::Episodes;
    #[pymodule_export]
    use super::histories::{import_, replay};
    #[pymodule_export]
    use super::live::LiveLaw;
    #[pymodule_export]
    use super::source::text;
    #[pymodule_export]
    use super::studies::{count_points, merge, run, solve, sweep, sweep_shard, tune, validate};

    #[pymodule_export]
    const VERSION: &str = env!("CARGO_PKG_VERSION");

    #[pymodule_export]
    const MAX_NODES: u32 = sim_mapreduce::model::limits::NODES;

    #[pyfunction]
    fn command_line(py: Python<'_>, arguments: Vec<OsString>) -> u8 {
        py.detach(|| sim_scenarios::command_line(arguments))
    }

    #[pyfunction]
    fn examples() -> Vec<(&'static str, &'static str)> {
        Example::ALL.iter().map(|example| (example.name, example.text)).collect()
    }

    /// The RON that `--set` makes of a field's text.
    #[pyfunction]
    fn ron(field: &str, text: &str) -> PyResult<String> {
        Setting::new(field, text).ron().map_err(exception)
    }
}
