//! On-line adaptation of a plant model (5.6.2).

use nalgebra::{Matrix3, Vector3};

use super::linear::{Filter, PlantModel};
use super::{HUGE, Journal, Observation, Setup, has_passed};
use crate::check::{Checked, ModelError, require, within};

/// The spread expected of a gain before any data, as a share of the gain.
const GAIN_SPREAD: f64 = 0.5;
/// The spread expected of the level, and the sensor's noise, as shares of the reference.
const LEVEL_SPREAD: f64 = 0.2;
const NOISE: f64 = 0.05;
/// A gain stays within this factor of the model's, and so keeps its sign.
const GAIN_RANGE: f64 = 4.0;

/// Settings of on-line adaptation.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub struct Adaptation {
    /// Seconds after which a sample's weight has fallen to 1/e: λ = exp(−period / memory).
    pub memory: f64,
    /// A fit, which is 1 minus the RMS relative error over about a window, below this raises a warning.
    pub min_fit: f64,
}

impl Default for Adaptation {
    fn default() -> Self {
        Self { memory: 7200.0, min_fit: 0.85 }
    }
}

impl Adaptation {
    pub(super) fn check(&self, setup: &Setup) -> Checked {
        within("memory", self.memory, 0.0, HUGE)?;
        let help = format_args!("use at least two sampling periods, {} s", 2.0 * setup.period);
        require(self.memory >= 2.0 * setup.period, "memory", "so short a memory holds too few samples", help)?;
        within("min_fit", self.min_fit, 0.0, 1.0)
    }
}

/// Recursive least squares (5.16 to 5.18) on three parameters.
#[derive(Clone, Debug)]
pub(super) struct Rls {
    pub(super) parameters: Vector3<f64>,
    pub(super) covariance: Matrix3<f64>,
}

impl Rls {
    pub(super) fn update(&mut self, regressors: Vector3<f64>, measured: f64, forgetting: f64) {
        let spread = self.covariance * regressors;
        let gain = spread / (forgetting + regressors.dot(&spread));
        self.parameters += gain * (measured - regressors.dot(&self.parameters));
        let covariance = (self.covariance - gain * spread.transpose()) / forgetting;
        self.covariance = covariance.symmetric_part();
    }
}

/// A model of response time whose level and two gains follow the measurements.
///
/// It regresses on the model's own responses to nodes and to clients, not on past measurements.
/// That keeps the poles in place, which noise on the output would otherwise bias.
#[derive(Clone, Debug)]
pub struct AdaptiveModel {
    settings: Adaptation,
    setup: Setup,
    reference: f64,
    nodes: Filter,
    clients: Filter,
    /// The size and the admitted load at the start, from which inputs are measured.
    origin: Option<[f64; 2]>,
    load: f64,
    /// Departures of the two gains and of the level from the model, each in units of its spread.
    estimate: Rls,
    mean_square_error: f64,
}

impl AdaptiveModel {
    /// Starts from `model`, for a cluster expected to respond in about `reference` seconds.
    pub fn new(model: &PlantModel, settings: Adaptation, setup: &Setup, reference: f64) -> Result<Self, ModelError> {
        setup.check()?;
        model.check().map_err(|error| error.under("model"))?;
        settings.check(setup).map_err(|error| error.under("adaptation"))?;
        let model = model.at_period(setup.period);
        Ok(Self {
            settings,
            setup: setup.clone(),
            reference,
            nodes: model.nodes.one_ahead().settled(0.0),
            clients: model.clients.one_ahead().settled(0.0),
            origin: None,
            load: 0.0,
            estimate: Rls { parameters: Vector3::zeros(), covariance: Matrix3::identity() },
            mean_square_error: 0.0,
        })
    }

    /// Learns from a sample, and returns the response time that it had predicted for it.
    pub fn update(&mut self, seen: &Observation, journal: &mut Journal) -> Option<f64> {
        let load = seen.load(&self.setup, self.reference)?;
        let earlier_load = if self.origin.is_some() { self.load } else { load };
        self.load = load;
        let inputs = [seen.nodes.into(), seen.admitted(earlier_load)];
        let origin = *self.origin.get_or_insert(inputs);
        let effects = [self.nodes.step(inputs[0] - origin[0]), self.clients.step(inputs[1] - origin[1])];
        let nominal = self.reference + effects[0] + effects[1];
        let regressors =
            Vector3::new(GAIN_SPREAD * effects[0], GAIN_SPREAD * effects[1], LEVEL_SPREAD * self.reference);
        let predicted = nominal + regressors.dot(&self.estimate.parameters);
        // The first window holds only the jobs that finished soonest.
        if let Some(measured) = seen.response_time.filter(|_| has_passed(self.setup.window, seen.time)) {
            self.learn(regressors, measured - nominal);
            self.judge((measured - predicted) / measured.max(self.reference), seen.time, journal);
        }
        Some(predicted)
    }

    /// The estimated gains of nodes and of clients, as multiples of the model's.
    pub fn gain_factors(&self) -> [f64; 2] {
        [0, 1].map(|input| (1.0 + GAIN_SPREAD * self.estimate.parameters[input]).clamp(1.0 / GAIN_RANGE, GAIN_RANGE))
    }

    /// One minus the root mean square of the relative prediction error, over about the last window.
    pub fn fit(&self) -> f64 {
        1.0 - self.mean_square_error.sqrt()
    }

    fn learn(&mut self, regressors: Vector3<f64>, measured: f64) {
        // Samples that share a window share their noise, so each counts for that much less.
        let noise = NOISE * self.reference * (self.setup.window / self.setup.period).max(1.0).sqrt();
        let forgetting = (-self.setup.period / self.settings.memory).exp();
        self.estimate.update(regressors / noise, measured / noise, forgetting);
        // What is forgotten is replaced by the original model. While the inputs are still, forgetting
        // alone would raise the covariance without bound.
        for parameter in 0..3 {
            self.estimate.update(Vector3::ith(parameter, (1.0 - forgetting).sqrt()), 0.0, 1.0);
        }
    }

    fn judge(&mut self, relative_error: f64, time: f64, journal: &mut Journal) {
        let was_good = self.fit() >= self.settings.min_fit;
        let weight = 1.0 - (-self.setup.period / self.setup.window).exp();
        self.mean_square_error += weight * (relative_error.powi(2) - self.mean_square_error);
        if was_good && self.fit() < self.settings.min_fit {
            journal.mark("fit_drops", time);
            journal.warn(
                "the fit of the law's model dropped below `adaptation.min_fit`; \
                 identify a model nearer this load, or shorten `adaptation.memory`",
            );
        }
    }
}
