//! What the commands do. Each study returns a value that serialises as the command's JSON and
//! displays as its table.

mod check;
mod examples;
mod jobs_csv;
mod recording;
mod run;
mod series;

pub use check::{Check, check};
pub use examples::{Examples, examples};
pub use run::{Class, JobCounts, Metrics, Run, RunOptions, TaskCounts, run};
use serde::Serialize;

/// The start of every JSON output.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct Header {
    /// The version of the output's layout.
    pub format: u32,
    /// The version of mrsim.
    pub version: &'static str,
}

impl Header {
    const CURRENT: Self = Self { format: 1, version: env!("CARGO_PKG_VERSION") };
}

/// What every study returns.
pub trait Outcome: Serialize + std::fmt::Display {
    /// Reasons for doubt, each with what to try.
    fn warnings(&self) -> &[String] {
        &[]
    }

    /// Whether it was interrupted, and holds only what had finished.
    fn is_partial(&self) -> bool {
        false
    }

    /// Whether a check that was asked for failed.
    fn has_failed(&self) -> bool {
        false
    }
}
