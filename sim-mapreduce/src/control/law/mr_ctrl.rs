use nalgebra::{DVector, Vector3};

use crate::check::{Checked, ModelError, require, within, within_if_given};
use crate::control::linear::{PlantModel, StateSpace};
use crate::control::mpc::{Observer, Optimizer, Problem, Weights};
use crate::control::{
    Action, Adaptation, AdaptiveModel, ControlError, Controller, HUGE, Journal, Limit, Observation, Setup,
    THESIS_PERIOD, TINY,
};

/// The most steps in a horizon. With faster sampling, the law decides only every few samples.
const MAX_STEPS: f64 = 40.0;

/// Constrained model-predictive control of both the size and the proxy's limit (6.3).
///
/// Weights are on squares, and per 30 s whatever the sampling period. The law counts
/// `failed_solves` in the journal.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct MrCtrl {
    /// The response time to hold, in seconds. By default 92% of the SLO's.
    pub reference: Option<f64>,
    /// The availability to hold when nodes run out, as a fraction. By default halfway from the SLO's
    /// to 1, or 1 if the SLO has none. While nodes last it aims at 1, as far as its weight allows.
    pub availability: Option<f64>,
    /// The weight on the error of response time, in seconds.
    pub response_weight: f64,
    /// The weight on the error of availability, in percentage points.
    pub availability_weight: f64,
    /// The weight on a change of the size.
    pub resize_weight: f64,
    /// The weight on a change of the limit.
    pub limit_weight: f64,
    /// The weight on the size itself. Above 0 it saves nodes at the price of a lasting error.
    pub node_weight: f64,
    /// Seconds looked ahead. At least twice the model's longest dead time is used.
    pub horizon: f64,
    /// The safety band (7.3.4): nothing changes while both outputs are predicted to stay within this
    /// share of their references, and within the SLO.
    pub band: f64,
    /// How many times faster than the model's poles the observer corrects the model's states.
    pub observer_speed: f64,
    /// The time constant, in seconds, with which the observer learns a lasting error of the model.
    pub offset_time: f64,
    /// Iterations after which a solve has failed.
    pub max_iterations: u32,
    /// The model that predicts.
    pub model: PlantModel,
    /// On-line adaptation of the model.
    pub adaptation: Option<Adaptation>,
}

impl Default for MrCtrl {
    fn default() -> Self {
        Self::performance_guardian()
    }
}

impl MrCtrl {
    /// Keeps the response time when nodes run out, and rejects jobs to do so.
    pub fn performance_guardian() -> Self {
        Self {
            reference: None,
            availability: None,
            response_weight: 10.0,
            availability_weight: 0.1,
            resize_weight: 1.0,
            limit_weight: 1.0,
            node_weight: 0.0,
            horizon: 900.0,
            band: 0.05,
            observer_speed: 1.0,
            offset_time: 600.0,
            max_iterations: 1000,
            model: PlantModel::default(),
            adaptation: None,
        }
    }

    /// Keeps the availability when nodes run out, and lets the response time rise.
    pub fn availability_guardian() -> Self {
        Self { response_weight: 0.01, availability_weight: 100.0, ..Self::performance_guardian() }
    }

    fn check(&self) -> Checked {
        within_if_given("availability", self.availability, 0.0, 1.0)?;
        within("response_weight", self.response_weight, 0.0, HUGE)?;
        within("availability_weight", self.availability_weight, 0.0, HUGE)?;
        let has_aim = self.response_weight + self.availability_weight > 0.0;
        let help = "give it or `availability_weight` a value above 0";
        require(has_aim, "response_weight", "neither output has any weight", help)?;
        // The last moves of a plan reach no output, so only their own weights make the optimum unique.
        within("resize_weight", self.resize_weight, TINY, HUGE)?;
        within("limit_weight", self.limit_weight, TINY, HUGE)?;
        within("node_weight", self.node_weight, 0.0, HUGE)?;
        within("horizon", self.horizon, TINY, 86_400.0)?;
        within("band", self.band, 0.0, 1.0)?;
        within("observer_speed", self.observer_speed, 1.0, 100.0)?;
        within("offset_time", self.offset_time, 0.0, HUGE)?;
        within("max_iterations", f64::from(self.max_iterations), 1.0, 100_000.0)
    }

    pub(super) fn build(&self, setup: &Setup) -> Result<MrCtrlController, ModelError> {
        self.check()?;
        let reference = super::reference("reference", self.reference, setup)?;
        let adaptive = super::adaptive_model(&self.model, self.adaptation, setup, reference)?;
        let horizon = self.horizon.max(2.0 * self.model.dead_time());
        let stride = (horizon / setup.period / MAX_STEPS).ceil();
        let model = self.model.at_period(stride * setup.period);
        let steps = (horizon.max(2.0 * model.dead_time()) / model.period).ceil() as usize;
        let span = model.period / THESIS_PERIOD;
        let weights = Weights {
            errors: [self.response_weight * span, self.availability_weight * span],
            moves: [self.resize_weight / span, self.limit_weight / span],
            nodes: self.node_weight * span,
        };
        let system = model.state_space();
        let observer =
            |dynamics| Observer::new(dynamics, self.observer_speed, (-model.period / self.offset_time.abs()).exp());
        Ok(MrCtrlController {
            law: Self { model: model.clone(), ..self.clone() },
            setup: setup.clone(),
            reference,
            least_availability: self.availability.unwrap_or(setup.slo_availability.unwrap_or(1.0).midpoint(1.0)),
            adaptive,
            observers: [observer(&model.nodes.then(&model.clients)), observer(&model.availability)],
            state: DVector::zeros(system.a.nrows()),
            optimizer: Optimizer::new(system, weights, steps),
            stride: stride as u64,
            samples: 0,
            origin: None,
            load: 0.0,
            remainders: [0.0; 2],
        })
    }
}

pub(super) struct MrCtrlController {
    /// The settings, with the model at the period of the decisions.
    law: MrCtrl,
    setup: Setup,
    reference: f64,
    least_availability: f64,
    adaptive: Option<AdaptiveModel>,
    optimizer: Optimizer,
    observers: [Observer; 2],
    /// The open-loop model's state. Its shift registers remember the orders not yet felt (6.23).
    state: DVector<f64>,
    /// Samples from one decision to the next, and samples so far.
    stride: u64,
    samples: u64,
    /// The size, the admitted load and the load at the start, from which the model's inputs are measured.
    origin: Option<Vector3<f64>>,
    /// The load at the last decision.
    load: f64,
    /// What rounding cut from the last size and limit, kept so that small moves add up.
    remainders: [f64; 2],
}

impl MrCtrlController {
    pub(super) fn spectral_radius(&self) -> Option<f64> {
        self.optimizer.spectral_radius().map(|radius| radius.powf(1.0 / self.stride as f64))
    }

    /// Moves the model on by the step just ended, and returns the origin.
    fn advance_model(&mut self, seen: &Observation, load: f64) -> Vector3<f64> {
        let earlier_load = if self.origin.is_some() { self.load } else { load };
        self.load = load;
        let applied = Vector3::new(seen.nodes.into(), seen.admitted(earlier_load), earlier_load);
        let origin = *self.origin.get_or_insert(applied);
        let StateSpace { a, b, .. } = self.optimizer.system();
        self.state = a * &self.state + b * (applied - origin);
        origin
    }

    /// What to add to the model's two outputs at each step to get seconds and percent.
    fn corrections(&mut self, seen: &Observation, origin: Vector3<f64>) -> DVector<f64> {
        let at_origin = [self.reference, 100.0 + self.law.model.availability.gain() * (origin[2] - origin[1])];
        let measured = [seen.response_or_age(self.reference), seen.availability.map(|share| 100.0 * share)];
        let (modelled, steps) = (&self.optimizer.system().c * &self.state, self.optimizer.steps());
        let misses =
            [0, 1].map(|i| self.observers[i].update(measured[i].map(|y| y - at_origin[i] - modelled[i]), steps));
        DVector::from_fn(2 * steps, |i, _| at_origin[i % 2] + misses[i % 2][i / 2])
    }

    /// The availability to aim at, in percent: the best that lasts with every node in use and the
    /// response time at its reference, or the law's own if that is more.
    fn availability_target(&self, corrections: &DVector<f64>, origin: Vector3<f64>, factors: [f64; 2]) -> f64 {
        let PlantModel { nodes, clients, availability, .. } = &self.law.model;
        let lasting = &corrections.as_slice()[corrections.len() - 2..];
        let per_client = factors[1] * clients.gain();
        let relief = factors[0] * nodes.gain() * (f64::from(self.setup.max_nodes) - origin[0]);
        let best_response = lasting[0] + relief + per_client * (self.load - origin[1]);
        let excess = ((best_response - self.reference) / per_client).max(0.0);
        (lasting[1] + availability.gain() * (excess - (origin[2] - origin[1]))).max(100.0 * self.least_availability)
    }

    /// The limit whose lasting availability is `target`, if availability comes first. Tracking alone
    /// would hurry down to the target with a far lower limit, and on a real cluster overshoot it.
    fn fewest_admitted(&self, corrections: &DVector<f64>, origin: Vector3<f64>, target: f64) -> f64 {
        let lasting = corrections[corrections.len() - 1];
        let excess = (target - lasting) / self.law.model.availability.gain() + origin[2] - origin[1];
        if self.law.availability_weight > self.law.response_weight { self.load - excess } else { 0.0 }
    }

    fn is_within_band(&self, outputs: &DVector<f64>, targets: [f64; 2]) -> bool {
        let Setup { slo_response_time, slo_availability, .. } = self.setup;
        outputs.as_slice().chunks(2).all(|step| {
            (0..2).all(|i| (step[i] - targets[i]).abs() < self.law.band * targets[i])
                && slo_response_time.is_none_or(|most| step[0] <= most)
                && slo_availability.is_none_or(|least| step[1] >= 100.0 * least)
        })
    }

    fn round(&mut self, nodes: f64, admitted: f64) -> Action {
        let size = self.setup.nearest_size(nodes);
        // A limit that binds nobody now could only reject those who come before the next sample.
        let limit = if admitted > self.load - 0.5 { Limit::Off } else { Limit::Jobs(admitted.round() as u32) };
        self.remainders = [nodes - f64::from(size), admitted - limit.jobs().map_or(self.load, f64::from)];
        Action::resize(size).with_limit(limit)
    }
}

impl Controller for MrCtrlController {
    fn decide(&mut self, seen: &Observation, journal: &mut Journal) -> Result<Action, ControlError> {
        let factors = super::gain_factors(&mut self.adaptive, seen, journal);
        let is_due = self.samples.is_multiple_of(self.stride);
        self.samples += 1;
        let Some(load) = seen.load(&self.setup, self.reference).filter(|_| is_due) else { return Ok(Action::HOLD) };
        if self.adaptive.is_some() {
            self.optimizer.scale_gains(factors);
        }
        let origin = self.advance_model(seen, load);
        let corrections = self.corrections(seen, origin);
        let targets = [self.reference, self.availability_target(&corrections, origin, factors)];
        let outputs =
            |inputs: Vector3<f64>| self.optimizer.predict(&self.state, (inputs - origin).into()) + &corrections;

        let applied = Vector3::new(seen.nodes.into(), seen.admitted(load), load);
        if self.is_within_band(&outputs(applied), targets) {
            return Ok(Action::HOLD);
        }
        let held = applied + Vector3::new(self.remainders[0], self.remainders[1], 0.0);
        let fewest = self.fewest_admitted(&corrections, origin, targets[1]).max(1.0).min(load);
        let bounds = [[self.setup.min_nodes, self.setup.max_nodes].map(f64::from), [fewest, load]];
        let problem = Problem {
            errors: outputs(held).map_with_location(|i, _, output| output - targets[i % 2]),
            inputs: [0, 1].map(|i| held[i] - origin[i]),
            bounds: [0, 1].map(|i| bounds[i].map(|bound| bound - origin[i])),
            nodes: held[0],
        };
        let Some(plan) = self.optimizer.solve(&problem, self.law.max_iterations) else {
            journal.mark("failed_solves", seen.time);
            journal.warn(
                "MrCtrl could not solve for some samples and held its last action; \
                 raise `max_iterations`, or bring the weights closer together",
            );
            return Ok(Action::HOLD);
        };
        Ok(self.round(origin[0] + plan[0], origin[1] + plan[1]))
    }
}
