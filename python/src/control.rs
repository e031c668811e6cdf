//! Controllers that are Python objects. `mrsim/_control.py` is the other half.

use std::sync::Arc;

use pyo3::intern;
use pyo3::prelude::*;
use pyo3::types::PyDict;
use sim_mapreduce::control::{
    Action, Activity, ControlError, Controller, Custom, Journal, Law, Limit, Observation, Setup,
};
use sim_mapreduce::experiment::Progress;

use crate::cancellation::Cancellation;

/// A dict of the named fields. Going through serde would cost more than the simulation between two samples.
macro_rules! dict {
    ($py:expr, $record:expr; $($field:ident)*) => {{
        let dict = PyDict::new($py);
        $(dict.set_item(intern!($py, stringify!($field)), $record.$field)?;)*
        dict
    }};
}

pub(crate) fn setup_fields<'py>(py: Python<'py>, setup: &Setup) -> PyResult<Bound<'py, PyDict>> {
    let fields = dict!(py, setup;
        period window min_nodes max_nodes nodes max_jobs slo_response_time slo_availability slo_budget slots);
    fields.set_item("parameters", &setup.parameters)?;
    Ok(fields)
}

fn activity_fields<'py>(py: Python<'py>, activity: &Activity) -> PyResult<Bound<'py, PyDict>> {
    Ok(dict!(py, activity;
        duration arrivals rejections completions finished_tasks response_seconds work_seconds work_squares
        job_seconds busy_core_seconds up_core_seconds))
}

/// The fields of an observation, of its period and of its window.
pub(crate) type Reading<'py> = (Bound<'py, PyDict>, Bound<'py, PyDict>, Bound<'py, PyDict>);

pub(crate) fn reading<'py>(py: Python<'py>, seen: &Observation) -> PyResult<Reading<'py>> {
    let fields = dict!(py, seen;
        time response_time availability clients jobs queue oldest_job_age tasks running_tasks busy_cores cores_up
        nodes nodes_up nodes_booting nodes_draining nodes_down max_jobs waiting_tasks free_slots idle_nodes);
    Ok((fields, activity_fields(py, &seen.period)?, activity_fields(py, &seen.window)?))
}

/// `mrsim._control.Law`.
#[derive(FromPyObject)]
pub(crate) struct PythonLaw {
    name: String,
    sets_limit: bool,
    start: Py<PyAny>,
}

impl PythonLaw {
    /// An exception in any of its controllers cancels the study.
    pub(crate) fn into_law(self, cancellation: &Arc<Cancellation>) -> Law {
        let (start, cancellation) = (Arc::new(self.start), Arc::clone(cancellation));
        let law = Custom::new(self.name, move |setup| PythonController {
            start: Arc::clone(&start),
            setup: setup.clone(),
            decide: None,
            cancellation: Arc::clone(&cancellation),
        });
        Law::Custom(if self.sets_limit { law.setting_limit() } else { law })
    }
}

struct PythonController {
    start: Arc<Py<PyAny>>,
    setup: Setup,
    /// Made at the first sample, where a failure can be reported.
    decide: Option<Py<PyAny>>,
    cancellation: Arc<Cancellation>,
}

impl PythonController {
    fn consult(&mut self, py: Python<'_>, observation: &Observation) -> PyResult<Action> {
        let decide = match &self.decide {
            Some(decide) => decide,
            None => self.decide.insert(self.start.call1(py, (setup_fields(py, &self.setup)?,))?),
        };
        let (nodes, max_jobs, lifts_limit): (_, Option<u32>, bool) =
            decide.call1(py, reading(py, observation)?)?.extract(py)?;
        let mut action = Action::HOLD;
        (action.nodes, action.max_jobs) = (nodes, max_jobs.map(Limit::Jobs).or(lifts_limit.then_some(Limit::Off)));
        Ok(action)
    }
}

impl Controller for PythonController {
    fn decide(&mut self, observation: &Observation, _: &mut Journal) -> Result<Action, ControlError> {
        // Nobody reads this: the caller gets the exception that cancelled the study.
        let stopped = || ControlError::new("it was stopped");
        if self.cancellation.is_interrupted() {
            return Err(stopped());
        }
        let answer = Python::try_attach(|py| self.consult(py, observation)).ok_or_else(stopped)?;
        answer.map_err(|exception| {
            self.cancellation.cancel(exception);
            stopped()
        })
    }
}
