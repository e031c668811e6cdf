//! Scenario files, traces and studies for mrsim. This is the only crate that touches files.
//!
//! The manual's guide to Rust, `docs/guides/rust.md`, shows what most programs need. Hidden items serve mrsim's own
//! crates, and may change in any release.
//!
//! ```
//! use sim_mapreduce::Metric;
//! use sim_scenarios::{Scenario, study};
//!
//! let scenario = Scenario::load("mm1", &["workload.arrivals.rate=0.5".parse()?])?;
//! let run = study::run(&scenario, &study::RunOptions::default(), &())?;
//! let response = run.metrics[&Metric::ResponseTime].expect("jobs completed");
//! assert!((response.mean - 2.0).abs() < 0.05);
//! # Ok::<(), sim_scenarios::Error>(())
//! ```
//!
//! # Features
//!
//! With `default-features = false`, the crate reads scenarios and traces, and runs, solves, validates, sweeps and
//! compares them. These features add the rest, and all are on by default.
//!
//! | Feature | Adds |
//! |---|---|
//! | `agents` | `Agent`, a controller that is another program. |
//! | `histories` | The readers of job histories and failure logs, behind `import` and `replay`. |
//! | `reports` | The `report` module: pages and figures. |
//! | `tuning` | The search behind `tune`. |
//! | `lab` | The lab's lessons and its answers to requests. |
//! | `server` | `lab`, and its HTTP server. |
//! | `cli` | All of these, and the `mrsim` command. |

// The command line uses everything, so the build that has it is the one to find what is unused.
#![cfg_attr(not(feature = "cli"), allow(dead_code, unused_imports))]

#[cfg(feature = "agents")]
mod agent;
#[cfg(feature = "cli")]
mod cli;
mod document;
mod error;
#[cfg(feature = "histories")]
mod history;
mod input;
#[cfg(feature = "lab")]
mod lab;
mod output;
mod policy;
mod printable;
#[cfg(feature = "reports")]
pub mod report;
#[cfg(feature = "cli")]
mod reproduce;
mod scenario;
pub mod study;
mod text;
mod trace;

#[cfg(feature = "agents")]
pub use agent::Agent;
#[cfg(feature = "cli")]
#[doc(hidden)]
pub use cli::command_line;
pub use error::{Error, ErrorKind, Result};
#[cfg(feature = "histories")]
#[doc(hidden)]
pub use history::{Ending, LogColumns, spark::ApplicationKind};
#[doc(hidden)]
pub use input::units::{parse_share, parse_time};
#[cfg(feature = "lab")]
#[doc(hidden)]
pub use lab::EmbeddedLab;
#[doc(hidden)]
pub use scenario::Example;
pub use scenario::{Scenario, Setting};

/// Has `cargo test` run the programs of the guide.
#[cfg(doctest)]
#[doc = include_str!("../../docs/guides/rust.md")]
struct Guide;
