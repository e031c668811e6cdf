use std::collections::VecDeque;

use super::feedforward::{Compensator, Feedforward};
use super::pi::{self, Pi, Terms};
use crate::check::{ModelError, within, within_if_given};
use crate::control::identify::noise_level;
use crate::control::linear::{PiLoop, PlantModel, TransferFunction};
use crate::control::{
    Action, Adaptation, AdaptiveModel, ControlError, Controller, HUGE, Journal, Observation, Setup, THESIS_PERIOD,
    has_passed,
};

/// The thesis's detection levels: seconds of error (7.3.2) and seconds of predicted effect (7.9).
const ERROR_LEVEL: f64 = 5.0;
const EFFECT_LEVEL: f64 = 10.0;
/// Clients. It leaves a change of one or two to feedback.
const LOAD_LEVEL: f64 = 3.0;

/// Event-based PI control (6.6 to 6.8) and feedforward (6.11 to 6.14).
///
/// It marks `feedback_events` and `feedforward_events` in the journal.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct EventPi {
    /// The response time to hold, in seconds. By default 92% of the SLO's.
    pub reference: Option<f64>,
    /// Nodes per second of error.
    pub kp: f64,
    /// Nodes per second of error, per 30 s.
    pub ki: f64,
    /// The change of the error since the last feedback event that makes a new one, in seconds.
    pub level: Detection,
    /// The α of 6.8, per second: how fast a long wait between events loses weight in the integral.
    pub forgetting: f64,
    /// Seconds after which a feedback event is forced. Without that, a constant error stays for ever.
    pub timeout: Option<f64>,
    /// How a change of load is answered.
    pub feedforward: Feedforward,
    /// The change that makes a feedforward event: in clients if it is static (3 by default), in
    /// seconds of predicted response time if it is dynamic (10 by default).
    pub feedforward_level: Option<Detection>,
    /// Seconds by which dynamic feedforward acts before its model says it must.
    pub anticipation: f64,
    /// The model behind feedforward and the analysis of the loop.
    pub model: PlantModel,
    /// On-line adaptation of the model, which rescales the gains and the feedforward.
    pub adaptation: Option<Adaptation>,
}

/// How much a signal must change to make an event.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub enum Detection {
    /// This much, in the signal's unit.
    Fixed(f64),
    /// This many times the signal's noise over the last four windows (6.2.2). The default
    /// level serves until there is one window of readings.
    Noise(f64),
}

impl Detection {
    fn amount(self) -> f64 {
        let (Self::Fixed(amount) | Self::Noise(amount)) = self;
        amount
    }
}

impl Default for EventPi {
    /// The gains of [`Pi::swapped`]. Forgetting weakens the integral, which leaves the smooth ones sluggish.
    fn default() -> Self {
        Pi::swapped().into()
    }
}

impl From<Pi> for EventPi {
    /// The event-based law with the same gains, feedforward and model.
    fn from(Pi { reference, kp, ki, feedforward, anticipation, model, adaptation }: Pi) -> Self {
        Self {
            reference,
            kp,
            ki,
            level: Detection::Fixed(ERROR_LEVEL),
            forgetting: 0.005,
            timeout: Some(300.0),
            feedforward,
            feedforward_level: None,
            anticipation,
            model,
            adaptation,
        }
    }
}

impl EventPi {
    /// The loop if every sample is an event, sampled every `period` seconds.
    #[doc(hidden)]
    pub fn in_loop(&self, period: f64) -> PiLoop {
        PiLoop::new(self.transfer_function(period), &self.model, period)
    }

    fn transfer_function(&self, period: f64) -> TransferFunction {
        pi::transfer_function(self.kp, [self.ki * period / THESIS_PERIOD / 2.0; 2])
    }

    pub(in crate::control) fn build(&self, setup: &Setup) -> Result<EventPiController, ModelError> {
        pi::check_gains(self.kp, self.ki, self.anticipation)?;
        within("level", self.level.amount(), 0.0, HUGE)?;
        within("forgetting", self.forgetting, 0.0, HUGE)?;
        within_if_given("timeout", self.timeout, 0.0, HUGE)?;
        within_if_given("feedforward_level", self.feedforward_level.map(Detection::amount), 0.0, HUGE)?;
        let reference = super::reference("reference", self.reference, setup)?;
        let usual = if self.feedforward == Feedforward::Dynamic { EFFECT_LEVEL } else { LOAD_LEVEL };
        Ok(EventPiController {
            adaptive: super::adaptive_model(&self.model, self.adaptation, setup, reference)?,
            compensator: pi::compensator(self.feedforward, &self.model, setup, self.anticipation)?,
            terms: Terms::new(setup),
            error: Detector::new(self.level, ERROR_LEVEL, setup),
            load: Detector::new(self.feedforward_level.unwrap_or(Detection::Fixed(usual)), usual, setup),
            last_event: None,
            law: self.clone(),
            setup: setup.clone(),
            reference,
        })
    }
}

/// An event function (6.7, 6.14): it watches a signal drift from its value at the last event.
struct Detector {
    detection: Detection,
    level: f64,
    window: f64,
    at_event: Option<f64>,
    readings: VecDeque<f64>,
    last_reading: f64,
}

impl Detector {
    const READINGS_PER_WINDOW: usize = 30;

    fn new(detection: Detection, usual: f64, setup: &Setup) -> Self {
        let level = if let Detection::Fixed(level) = detection { level } else { usual };
        let window = setup.window.max(setup.period);
        Self { detection, level, window, at_event: None, readings: VecDeque::new(), last_reading: f64::NEG_INFINITY }
    }

    fn detects(&mut self, time: f64, value: f64) -> bool {
        if let Detection::Noise(multiple) = self.detection
            && has_passed(self.window / Self::READINGS_PER_WINDOW as f64, time - self.last_reading)
        {
            self.last_reading = time;
            self.readings.push_front(value);
            self.readings.truncate(4 * Self::READINGS_PER_WINDOW);
            if self.readings.len() >= Self::READINGS_PER_WINDOW {
                self.level = multiple * noise_level(self.readings.make_contiguous()).unwrap_or(0.0);
            }
        }
        let change = (value - *self.at_event.get_or_insert(value)).abs();
        change >= self.level && change > 0.0
    }
}

pub(in crate::control) struct EventPiController {
    law: EventPi,
    setup: Setup,
    reference: f64,
    terms: Terms,
    compensator: Option<Compensator>,
    adaptive: Option<AdaptiveModel>,
    error: Detector,
    load: Detector,
    /// The time and the error of the last feedback event.
    last_event: Option<(f64, f64)>,
}

impl EventPiController {
    /// The size wanted after this sample, before rounding.
    pub(in crate::control) fn demand(&mut self, seen: &Observation, journal: &mut Journal) -> f64 {
        self.terms.raise_to(self.setup.min_nodes_at(seen.time));
        let factors = super::gain_factors(&mut self.adaptive, seen, journal);
        if let Some((compensator, load)) = self.compensator.as_mut().zip(seen.load(&self.setup, self.reference)) {
            let admitted = seen.admitted(load);
            let (nodes, effect) = compensator.step(admitted);
            let watched = if self.law.feedforward == Feedforward::Dynamic { effect } else { admitted };
            if self.load.detects(seen.time, watched) {
                self.load.at_event = Some(watched);
                self.terms.feed_forward(nodes, factors);
                journal.mark("feedforward_events", seen.time);
            }
        }
        if let Some(response) = seen.response_or_age(self.reference) {
            self.feed_back(seen.time, self.reference - response, factors[0], journal);
        }
        self.terms.sum()
    }

    fn feed_back(&mut self, time: f64, error: f64, node_factor: f64, journal: &mut Journal) {
        let (EventPi { kp, ki, forgetting, timeout, .. }, period) = (&self.law, self.setup.period);
        let (wait, last_error) = self.last_event.map_or((period, 0.0), |(then, error)| (time - then, error));
        let is_due = self.last_event.is_none() || timeout.is_some_and(|timeout| has_passed(timeout, wait));
        if self.error.detects(time, error) || is_due {
            // 6.8, with the half that Tustin's rule needs.
            let span = wait * (forgetting * (period - wait).min(0.0)).exp();
            let step = ki * span / THESIS_PERIOD * error.midpoint(last_error);
            self.terms.feed_back(kp * error / node_factor, step / node_factor);
            self.error.at_event = Some(error);
            self.last_event = Some((time, error));
            journal.mark("feedback_events", time);
        }
    }
}

impl Controller for EventPiController {
    fn decide(&mut self, seen: &Observation, journal: &mut Journal) -> Result<Action, ControlError> {
        let nodes = self.demand(seen, journal);
        Ok(Action::resize(self.setup.nearest_size(nodes)))
    }
}
