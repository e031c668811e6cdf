//! A MapReduce cluster as a discrete-event model. This crate touches no file and no terminal.

pub mod cluster;
pub mod control;
pub mod experiment;
mod metric;
pub mod model;
pub mod theory;

pub use metric::Metric;
