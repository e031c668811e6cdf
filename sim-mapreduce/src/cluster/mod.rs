//! One replication of a cluster, event by event. Start at [`Simulation`].

mod actuators;
mod simulation;

pub(crate) use simulation::Measurement;
pub use simulation::Simulation;

pub use crate::engine::Halt;
pub(crate) use crate::engine::Purpose;
pub use crate::engine::observers::Snapshot;
#[doc(hidden)]
pub use crate::engine::observers::{Cause, Detail, Event, EventKind, TaskRun};
#[doc(hidden)]
pub use crate::engine::{AttemptTotals, DataTotals, HaltCause, JobTotals, NodeState, Totals};
#[doc(hidden)]
pub use crate::model::Phase;
