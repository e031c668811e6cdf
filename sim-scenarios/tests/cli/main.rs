//! The `mrsim` command, driven as a user would.

mod agents;
mod bad_input;
mod cases;
mod compare;
mod control;
mod files;
mod hadoop;
mod identify;
mod loads;
mod planner;
mod real_traces;
mod reports;
mod run;
mod size;
mod support;
mod sweep;
mod traces;
mod tune;
mod validate;
