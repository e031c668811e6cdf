//! Scenario files, traces and studies for mrsim. This is the only crate that touches files.
//!
//! Later releases add to what is documented here, and change none of it. Hidden items serve mrsim's own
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

mod agent;
mod cli;
mod error;
mod history;
mod input;
mod lab;
mod output;
mod printable;
pub mod report;
mod reproduce;
mod scenario;
pub mod study;
mod trace;

pub use agent::Agent;
#[doc(hidden)]
pub use cli::command_line;
pub use error::{Error, ErrorKind, Result};
#[doc(hidden)]
pub use history::{Ending, LogColumns};
#[doc(hidden)]
pub use input::units::{parse_share, parse_time};
pub use scenario::{Example, Scenario, Setting};
