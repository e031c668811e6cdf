//! Replications that are advanced one sample at a time, for `mrsim/gym.py`.

use std::sync::{Mutex, PoisonError};

use pyo3::prelude::*;
use pyo3::types::PyDict;
use sim_mapreduce::cluster::{Simulation, Totals};
use sim_mapreduce::control::{Action, ControlError, Controller, Custom, Journal, Law, Observation};
use sim_mapreduce::model::{Model, Until};

use crate::cancellation::{InputError, RunError, cancellable, exception};
use crate::control::{Reading, reading, setup_fields};
use crate::source::Source;

/// Takes the place of the scenario's law, since the orders come from outside.
struct Hold;

impl Controller for Hold {
    fn decide(&mut self, _: &Observation, _: &mut Journal) -> Result<Action, ControlError> {
        Ok(Action::HOLD)
    }
}

#[pyclass(module = "mrsim._native")]
pub(crate) struct Episodes {
    model: Model,
    #[pyo3(get)]
    warnings: Vec<String>,
    /// The lock is never taken. It makes the class `Sync`, as Python needs.
    current: Mutex<Option<Episode>>,
}

struct Episode {
    simulation: Simulation,
    samples: u64,
    /// At the latest sample.
    totals: Totals,
}

/// The time; the step's node-seconds, seconds over the SLO and changes of size; and whether it is
/// terminated or truncated.
type Step = (f64, f64, f64, u64, bool, bool);

impl Episode {
    /// Simulates through the next sample, and gives the totals since the last.
    fn advance(&mut self, py: Python<'_>, period: f64) -> PyResult<Totals> {
        self.samples += 1;
        // As the sensors count it, so that the two agree to the bit.
        let time = self.samples as f64 * period;
        while !py.detach(|| self.simulation.advance_toward(time)).map_err(|halt| exception(halt.into()))? {
            py.check_signals()?;
        }
        let totals = self.simulation.totals();
        Ok(totals - std::mem::replace(&mut self.totals, totals))
    }
}

impl Episodes {
    fn slot(&mut self) -> &mut Option<Episode> {
        self.current.get_mut().unwrap_or_else(PoisonError::into_inner)
    }
}

fn not_running() -> PyErr {
    RunError::new_err("no episode is under way; call reset()")
}

#[pymethods]
impl Episodes {
    #[new]
    fn new(py: Python<'_>, source: Source) -> PyResult<Self> {
        let law = Law::Custom(Custom::new("the environment", |_| Hold));
        let scenario = cancellable(py, 1, move |_| source.load_under(law))?;
        Ok(Self { model: scenario.model().clone(), warnings: scenario.warnings().to_vec(), current: Mutex::default() })
    }

    fn setup<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyDict>> {
        setup_fields(py, &self.model.setup())
    }

    /// Starts a replication, and simulates through its first sample.
    fn reset(&mut self, py: Python<'_>, seed: u64, replication: u32) -> PyResult<()> {
        *self.slot() = None;
        if self.model.run.seed != seed {
            let mut spec = self.model.to_spec();
            spec.run.seed = seed;
            self.model = Model::new(spec).expect("any seed is valid");
        }
        let simulation = Simulation::new(&self.model, replication);
        let mut episode = Episode { simulation, samples: 0, totals: Totals::default() };
        episode.advance(py, self.model.setup().period)?;
        if episode.simulation.is_over() {
            return Err(InputError::new_err(
                "the run is over by its first sample, so there is nothing to decide; \
                 raise `run.until` or lower `sensors.period`",
            ));
        }
        *self.slot() = Some(episode);
        Ok(())
    }

    fn step(&mut self, py: Python<'_>, nodes: u32) -> PyResult<Step> {
        let (setup, drains) = (self.model.setup(), matches!(self.model.run.until, Until::Drained));
        // After an exception it stays taken, since half a step cannot be continued.
        let mut episode = self.slot().take_if(|episode| !episode.simulation.is_over()).ok_or_else(not_running)?;
        let nodes = nodes.clamp(setup.min_nodes, setup.max_nodes);
        if nodes != episode.simulation.snapshot().size {
            episode.simulation.set_size(nodes);
        }
        let Totals { paid_node_seconds, slo_violation_seconds, reconfigurations, .. } =
            episode.advance(py, setup.period)?;
        let (time, is_over) = (episode.simulation.time(), episode.simulation.is_over());
        *self.slot() = Some(episode);
        Ok((time, paid_node_seconds, slo_violation_seconds, reconfigurations, is_over && drains, is_over && !drains))
    }

    fn reading<'py>(&mut self, py: Python<'py>) -> PyResult<Reading<'py>> {
        reading(py, self.slot().as_ref().and_then(|episode| episode.simulation.reading()).ok_or_else(not_running)?)
    }
}
