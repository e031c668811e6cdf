//! Each study's outcome as a [document](crate::document), and how the arguments that it names are spelt on a terminal.

mod assumptions;
#[cfg(feature = "tuning")]
mod backtest;
mod check;
mod compare;
mod examples;
mod explain;
mod export;
#[cfg(feature = "histories")]
mod history;
#[cfg(feature = "tuning")]
mod identify;
mod linear;
mod over_time;
mod run;
mod shard;
mod size;
pub(crate) mod solve;
#[cfg(feature = "histories")]
pub(crate) mod spark;
pub(crate) mod sweep;
#[cfg(feature = "tuning")]
mod tune;
mod validate;
pub(crate) mod varied;
pub(crate) mod words;

use std::fmt::{self, Display};

use crate::study::argument::Argument;

impl Display for Argument {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(out, "--{}", self.0.replace('_', "-"))
    }
}
