//! The parts of model-predictive control (6.3): the optimisation over a horizon, its solver, and the observer.

mod observer;
mod optimizer;
mod qp;

pub(super) use observer::Observer;
pub(super) use optimizer::{Optimizer, Problem, Weights};
