//! Many replications of one model, turned into estimates. Start at [`Experiment`].

mod batch;
mod doubts;
mod estimates;
mod load;
mod runner;
mod sample;
mod warmup;

pub use batch::Batch;
pub use doubts::Trust;
pub use estimates::Results;
pub use load::OfferedLoad;
pub use runner::{Experiment, Precision, Probe, Progress};
