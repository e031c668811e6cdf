//! Linear models of a cluster (chapter 5), a plant that follows them, and the analysis of loops.

mod margins;
mod model;
mod plant;
pub(super) mod polynomial;
mod state_space;
mod transfer;

pub use margins::Margins;
pub use model::{OperatingPoint, PlantModel};
pub use plant::LinearPlant;
#[doc(hidden)]
pub use state_space::StateSpace;
pub(super) use transfer::Filter;
pub use transfer::TransferFunction;
