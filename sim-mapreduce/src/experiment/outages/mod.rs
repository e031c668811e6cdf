//! The outages of nodes, racks and masters, which come whatever the jobs do.
//!
//! [`Source`] lists their causes, from the scenario's draws. A [`RepairChain`] tells roughly what one of them does, and a
//! [`Tree`] samples them all on the engine, however rare they are. A [`History`] cuts what it samples into storms and
//! calms. Where nodes only break down, [`Renewals`] give one many times as fast.

mod chain;
mod guide;
mod history;
mod moves;
mod path;
mod renewals;
mod script;
mod sources;
mod tree;

pub(super) use chain::{RepairChain, Spells};
pub(super) use guide::{Gains, RAREST};
pub(super) use history::{FluidQueue, History, Stretch};
pub(super) use moves::Moves;
pub(super) use renewals::Renewals;
pub(super) use sources::Source;
pub(super) use tree::{Limits, Tree};
