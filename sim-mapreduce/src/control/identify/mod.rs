//! From measurements to a model (5.6.1), and the rules that prepare the experiments.

mod rules;

pub use rules::{noise_level, saturation_point, window_size};
