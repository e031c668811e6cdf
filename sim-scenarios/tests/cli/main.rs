//! The `mrsim` command, driven as a user would.

mod bad_input;
mod cases;
mod compare;
mod files;
mod hadoop;
mod real_traces;
mod run;
mod size;
mod support;
mod sweep;
mod traces;
mod validate;
