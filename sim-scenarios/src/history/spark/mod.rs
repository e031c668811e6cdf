//! Spark applications: from an event log to a graph of stages, and from that to its time and cost on any number of
//! executors or under any policy.
//!
//! ```text
//! Log ─┬─▶ requests ─▶ graph ─▶ listing ─┐
//!      ├─▶ work ─────────────────────────┼─▶ Application ─┬─▶ passage ─▶ predictor ─▶ Forecast
//!      └─▶ executors, grants, policy ────┘                └─▶ a scenario
//! ```

mod application;
mod executors;
mod forecast;
mod grants;
mod graph;
mod listing;
pub(super) mod log;
mod path;
mod policy;
mod predictor;
mod requests;
mod simulated;
mod work;
mod workload;

pub(crate) use application::Application;
pub(crate) use forecast::{ExecutorStep, FURTHEST, Forecast, Prediction};
pub use requests::ApplicationKind;
pub(crate) use workload::scenario;
pub(super) use workload::{Submitted, submitted};
