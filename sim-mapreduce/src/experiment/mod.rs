//! Many replications of one model, turned into estimates. Start at [`Experiment`].

mod batch;
mod controls;
mod doubts;
mod estimates;
mod estimators;
mod length;
mod load;
mod marked;
mod pace;
mod precision;
mod rare;
mod runner;
mod sample;
mod search;
mod strata;
mod warmup;

#[doc(hidden)]
pub use batch::Batch;
pub use doubts::Trust;
pub use estimates::Results;
pub use estimators::Method;
pub use length::{Ending, Extent, RunLength};
pub use load::OfferedLoad;
pub use marked::{Claim, Divergence, Marked};
pub use precision::Precision;
#[doc(hidden)]
pub use runner::Probe;
pub use runner::{Experiment, Progress};
#[doc(hidden)]
pub use search::Aim;
