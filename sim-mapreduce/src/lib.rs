//! A MapReduce cluster as a discrete-event model. This crate touches no file and no terminal.

mod metric;
pub mod model;

pub use metric::Metric;
