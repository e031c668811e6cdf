//! Feedback control of a cluster's size and of its proxy's limit, after Berekmeri (2015).
//!
//! A [`Controller`] is made from a [`Setup`], is shown an [`Observation`] every sampling period and
//! answers with an [`Action`]. It sees nothing else, so the same controller runs on the task-level
//! simulation, on the thesis's [`LinearPlant`](linear::LinearPlant) or on a real cluster. [`Law`]
//! lists the built-in ones, [`linear`] holds the models they are designed on, and [`identify`] fits
//! those models to measurements. Equation and section numbers are the thesis's.
//!
//! A law of one's own, with two nodes for each client:
//!
//! ```
//! use sim_mapreduce::control::linear::{LinearPlant, PlantModel};
//! use sim_mapreduce::control::{Action, ControlError, Controller, Journal, Observation, Setup};
//!
//! struct TwoEach;
//!
//! impl Controller for TwoEach {
//!     fn decide(&mut self, seen: &Observation, _: &mut Journal) -> Result<Action, ControlError> {
//!         Ok(seen.clients.map_or(Action::HOLD, |clients| Action::resize(2 * clients)))
//!     }
//! }
//!
//! let mut plant = LinearPlant::new(&PlantModel::default(), &Setup::new(20, 60), 10)?;
//! let seen = plant.run(&mut TwoEach, [15; 100], &mut Journal::default())?;
//! assert_eq!(seen[99].nodes, 30);
//! assert!(seen[99].response_time.is_some_and(|seconds| seconds < 125.0));
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

mod adaptation;
mod controller;
pub mod identify;
mod journal;
mod law;
pub mod linear;
mod mpc;
mod observation;
#[cfg(test)]
mod vectors;

#[doc(hidden)]
pub use adaptation::{Adaptation, AdaptiveModel};
pub use controller::{Action, ControlError, Controller, Limit, Setup};
pub use journal::Journal;
#[doc(hidden)]
pub use journal::Mark;
pub(crate) use law::reference;
pub use law::{Custom, Law};
#[doc(hidden)]
pub use law::{
    Dataproc, Detection, DynamicAllocation, EventPi, Feedforward, Hpa, Instability, Keda, MetricType, MrCtrl, Pi,
    Planner, ScalingPolicy, ScalingRules, ScalingUnit, SelectPolicy, Signal, Threshold, Trigger,
};
pub use observation::{Activity, Observation};

/// The thesis's sampling period in seconds. Gains and weights that accumulate are given per this
/// much time, so that they mean the same at any period.
const THESIS_PERIOD: f64 = 30.0;
/// The shortest sampling period, in seconds.
const MIN_PERIOD: f64 = 0.01;
/// The largest magnitude of a setting. Products of a few such stay finite.
const HUGE: f64 = 1e9;
/// The least value of a setting that must be above 0.
const TINY: f64 = 1e-9;
/// Keeps rounding error from adding a node to a whole number.
const SLACK: f64 = 1e-9;

/// Whether `elapsed` is `span` or more, allowing for the rounding of sampling instants.
fn has_passed(span: f64, elapsed: f64) -> bool {
    elapsed >= span * (1.0 - 1e-9)
}
