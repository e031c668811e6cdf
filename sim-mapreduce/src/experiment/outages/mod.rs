//! The outages of nodes, racks and masters, which come whatever the jobs do.
//!
//! [`Source`] lists their causes, from the scenario's draws. A [`RepairChain`] tells roughly what one of them does, and a
//! [`Tree`] samples them all on the engine, however rare they are.

mod chain;
mod guide;
mod moves;
mod path;
mod sources;
mod tree;

pub(super) use chain::{RepairChain, Spells};
pub(super) use guide::Gains;
pub(super) use moves::Moves;
pub(super) use sources::Source;
pub(super) use tree::{Limits, Tree};
