//! From measurements to a model (5.6.1), and the rules that prepare the experiments.
//!
//! Fitting needs the feature `identification`, which is on by default. Fit on the first 70% of a record and judge on the rest:
//!
//! ```
//! use sim_mapreduce::control::identify::{Experiment, Search};
//! use sim_mapreduce::control::linear::PlantModel;
//!
//! let added = || (0..200).map(|sample| f64::from(sample / 40 % 2 * 5));
//! let nodes = added().map(|added| Some(20.0 + added)).collect();
//! let response = PlantModel::default().nodes.respond(added()).iter().map(|change| Some(115.0 + change)).collect();
//! let (training, held_out) = Experiment::new(vec![nodes], response)?.split(0.7);
//! let fit = Search::default().fit(&[training])?;
//! assert_eq!(fit.channels[0].delay, 5);
//! assert!(fit.percent(&[held_out]).is_some_and(|percent| percent > 99.9));
//! # Ok::<(), sim_mapreduce::control::identify::FitError>(())
//! ```

#[cfg(feature = "identification")]
mod experiment;
#[cfg(feature = "identification")]
mod fit;
#[cfg(feature = "identification")]
mod least_squares;
mod rules;
#[cfg(feature = "identification")]
mod search;

#[cfg(feature = "identification")]
pub use experiment::{Experiment, FitError};
#[cfg(feature = "identification")]
pub use fit::Fit;
#[cfg(test)]
pub(super) use least_squares::arx;
pub(super) use rules::noise_level;
#[doc(hidden)]
pub use rules::{saturation_point, window_size};
#[cfg(feature = "identification")]
pub use search::Search;
