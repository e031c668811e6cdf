//! A scenario as Python names it.

use std::path::PathBuf;
use std::sync::Arc;

use pyo3::prelude::*;
use sim_mapreduce::control::Law;
use sim_scenarios::{Result, Scenario, Setting};

use crate::cancellation::{Cancellation, cancellable};
use crate::control::PythonLaw;

/// `mrsim._scenario.Source`.
#[derive(FromPyObject)]
pub(crate) struct Source {
    name: PathBuf,
    text: Option<String>,
    folder: PathBuf,
    settings: Vec<(String, String)>,
    law: Option<PythonLaw>,
}

pub(crate) fn settings(pairs: &[(String, String)]) -> Vec<Setting> {
    pairs.iter().map(|(path, value)| Setting::new(path, value)).collect()
}

impl Source {
    /// The scenario, under its controller if it has one.
    pub(crate) fn load(mut self, cancellation: &Arc<Cancellation>) -> Result<Scenario> {
        match self.law.take() {
            Some(law) => self.load_under(law.into_law(cancellation)),
            None => self.load_as_written(false),
        }
    }

    /// Without its controller. If it `awaits_law`, it need name none.
    pub(crate) fn load_as_written(&self, awaits_law: bool) -> Result<Scenario> {
        self.read(awaits_law, &settings(&self.settings))
    }

    pub(crate) fn names(sources: &[Self]) -> Vec<PathBuf> {
        sources.iter().map(|source| source.name.clone()).collect()
    }

    pub(crate) fn is_changed(&self) -> bool {
        !self.settings.is_empty()
    }

    pub(crate) fn load_under(&self, law: Law) -> Result<Scenario> {
        let (of_law, others): (Vec<_>, Vec<_>) =
            settings(&self.settings).into_iter().partition(|setting| setting.is_within("control.law"));
        let scenario = self.read(true, &others)?.with_law(law)?;
        // Applied last, they are refused instead of being lost.
        if of_law.is_empty() { Ok(scenario) } else { scenario.with(&of_law) }
    }

    fn read(&self, awaits_law: bool, settings: &[Setting]) -> Result<Scenario> {
        match &self.text {
            Some(text) => Scenario::from_text(text, &self.name.to_string_lossy(), &self.folder, awaits_law, settings),
            None if awaits_law => Scenario::load_for_law(&self.name, settings),
            None => Scenario::load(&self.name, settings),
        }
    }
}

/// The scenario's text, with its settings written in.
#[pyfunction]
pub(crate) fn text(py: Python<'_>, source: Source) -> PyResult<String> {
    cancellable(py, 1, |cancellation| Ok(source.load(cancellation)?.text().to_owned()))
}
