//! One replication of a cluster, event by event. Start at [`Simulation`].
//!
//! ```text
//! arrivals ─▶ proxy ─▶ setup ─▶ scheduler ─▶ placement ─▶ nodes ─▶ meter
//!    ▲          │                  ▲                       │  ▲
//!    │          │                  └── reduces, and tasks ─┤  └── size, failures
//!    └─ clients ┴──────────────────────── of failed nodes ─┘
//! ```
//!
//! If they are asked for, `sensors` read the meter, and `actuators` let a controller set the size and the proxy.
//! With any of Hadoop's mechanisms on, `tracker` takes the place of `scheduler` and `tasks`.

mod actuators;
mod arrivals;
mod by_hand;
mod cause;
mod clients;
mod event;
mod failures;
mod instant;
mod job;
mod meter;
mod nodes;
mod placement;
mod proxy;
mod racks;
mod roster;
mod scheduler;
mod sensors;
mod simulation;
mod size;
mod snapshot;
mod storage;
mod streams;
mod tasks;
mod tracker;
mod watchdog;
mod workload;

#[doc(hidden)]
pub use cause::Cause;
#[doc(hidden)]
pub use event::{Detail, Event, EventKind, TaskRun};
#[doc(hidden)]
pub use job::Phase;
pub(crate) use meter::Measurement;
pub use meter::{AttemptTotals, DataTotals, JobTotals, Totals};
#[doc(hidden)]
pub use roster::NodeState;
pub use simulation::Simulation;
pub use snapshot::Snapshot;
pub(crate) use streams::Purpose;
pub use watchdog::{Halt, HaltCause};
