//! The `mrsim` command, driven as a user would.

mod bad_input;
mod cases;
mod compare;
mod files;
mod history_files;
mod import;
mod real_histories;
mod real_traces;
mod replay;
mod run;
mod size;
mod support;
mod sweep;
mod traces;
mod validate;
