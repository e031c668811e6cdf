//! A MapReduce cluster as a discrete-event model. This crate touches no file and no terminal.
//!
//! The manual's guide to Rust, `docs/guides/rust.md`, shows what most programs need. Hidden items serve mrsim's own
//! crates, and may change in any release.

mod check;
pub mod cluster;
pub mod control;
mod engine;
pub mod experiment;
mod metric;
pub mod model;
mod plan;
pub mod theory;

pub use metric::{Metric, Percentile};
