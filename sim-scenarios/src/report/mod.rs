//! Pictures of a study: one offline page, and its figures as SVG files.

#[cfg(feature = "tuning")]
mod backtest;
pub(crate) mod closed_loop;
mod compare;
mod curves;
pub(crate) mod figure;
mod gantt;
mod heat_map;
#[cfg(feature = "histories")]
mod history;
#[cfg(feature = "tuning")]
mod identify;
mod legend;
mod linear;
pub(crate) mod over_time;
mod page;
mod run;
mod scale;
mod size;
mod solve;
#[cfg(feature = "histories")]
mod spark;
mod svg;
mod sweep;
mod symbol;
mod table;
mod transient;
#[cfg(feature = "tuning")]
mod tune;
mod validate;

pub use page::Page;

use crate::study::{Merged, Outcome};

/// An outcome that has pictures.
pub trait Report: Outcome {
    /// The answer, the figures and the numbers.
    fn page(&self) -> Page;
}

impl Report for Merged {
    fn page(&self) -> Page {
        match self {
            Self::Run(run) => run.page(),
            Self::Sweep(sweep) => sweep.page(),
        }
    }
}
