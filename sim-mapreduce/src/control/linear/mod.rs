//! Linear models of a cluster (chapter 5), a plant that follows them, and the analysis of loops.

mod margins;
mod model;
mod pi_loop;
mod plant;
pub(super) mod polynomial;
mod resampled;
mod state_space;
mod transfer;

#[doc(hidden)]
pub use margins::Margins;
#[doc(hidden)]
pub use model::OperatingPoint;
pub use model::PlantModel;
#[doc(hidden)]
pub use pi_loop::PiLoop;
pub use plant::LinearPlant;
#[doc(hidden)]
pub use resampled::Resampled;
#[doc(hidden)]
pub use state_space::StateSpace;
pub(super) use transfer::Filter;
pub use transfer::TransferFunction;
