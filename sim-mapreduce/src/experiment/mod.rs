//! Many replications of one model, turned into estimates.

mod batch;
mod controls;
mod doubts;
mod estimates;
mod estimators;
mod length;
mod load;
mod marked;
mod outages;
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
#[doc(hidden)]
pub use doubts::Trust;
pub use estimates::Results;
#[doc(hidden)]
pub use estimators::Method;
#[doc(hidden)]
pub use length::{Ending, Extent, RunLength};
#[doc(hidden)]
pub use load::OfferedLoad;
pub use marked::{Claim, Divergence, Marked};
pub use precision::Precision;
pub use runner::Progress;
#[doc(hidden)]
pub use runner::{Experiment, Probe};
#[doc(hidden)]
pub use search::Aim;
