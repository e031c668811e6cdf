//! The state of one replication, and its event loop.
//!
//! ```text
//!                          step: `Engine`
//!     ┌──────────┬───────────┬────┴────┬──────────┬───────────┐
//!  workload     jobs     scheduler   fleet     storage    observers
//!     └──────────┴───────────┴────┬────┴──────────┴───────────┘
//!                       kernel, ids, profile, totals
//! ```
//!
//! A part keeps its state to itself, and returns what happened as a value. Only `step` carries that to another part.
//! The scheduler may also look at other parts, and returns decisions. `tests/engine/layout.rs` holds the imports to this.

mod fleet;
mod ids;
mod jobs;
mod kernel;
pub(crate) mod observers;
mod profile;
mod scheduler;
mod step;
mod storage;
mod totals;
mod workload;

pub use ids::NodeState;
pub(crate) use kernel::Purpose;
pub(crate) use step::{Downtime, Engine, FailureMode, Pause, Threat};
pub use step::{Halt, HaltCause};
pub use totals::{AttemptTotals, DataTotals, JobTotals, Totals};
