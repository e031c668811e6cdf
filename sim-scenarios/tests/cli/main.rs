//! The `mrsim` command, driven as a user would.

mod agents;
mod bad_input;
mod cases;
mod compare;
mod control;
mod explain;
mod files;
mod hadoop;
mod history_files;
mod identify;
mod import;
mod loads;
mod mishaps;
mod planner;
mod real_histories;
mod real_traces;
mod replay;
mod reports;
mod run;
mod shards;
mod size;
mod support;
mod sweep;
mod traces;
mod tune;
mod validate;
