//! Output analysis: what a run keeps, and how runs become estimates.

mod histogram;
mod integral;
mod jackknife;
mod mser;

#[doc(hidden)]
pub use histogram::{Histogram, Quantile, Recorder};
pub use integral::TimeIntegral;
pub use jackknife::Estimate;
#[doc(hidden)]
pub use jackknife::Jackknife;
#[doc(hidden)]
pub use mser::{MSER_BATCH, Truncation, mser};
