//! A controller's answers become changes of the size and of the proxy's limit.

use super::{Cause, HaltCause, Simulation};
use crate::control::{ControlError, Controller, Journal, Observation};
use crate::model::Model;

pub(super) struct Actuators {
    controller: Box<dyn Controller>,
    journal: Journal,
}

impl Actuators {
    pub(super) fn of(model: &Model) -> Option<Self> {
        let controller = model.control.as_ref()?.law.build(&model.setup()).expect("the law was checked");
        Some(Self { controller, journal: Journal::default() })
    }
}

impl Simulation {
    /// What the controller has counted, marked and warned of. None without a controller.
    pub fn journal(&self) -> Option<&Journal> {
        self.actuators.as_ref().map(|actuators| &actuators.journal)
    }

    /// Keeps the instants of the controller's events from here on, in [`Journal::marks`].
    #[doc(hidden)]
    pub fn keep_marks(&mut self) {
        self.actuators.iter_mut().for_each(|actuators| actuators.journal.keep_marks());
    }

    pub(super) fn actuate(&mut self, reading: &Observation) {
        let Some(Actuators { controller, journal }) = self.actuators.as_deref_mut() else { return };
        self.log.note_cause(self.now, || Cause::Reading { response_time: reading.response_time, jobs: reading.jobs });
        let action = match controller.decide(reading, journal) {
            Ok(action) => action,
            Err(error) => return self.halt(HaltCause::Controller(error)),
        };
        if let Some(limit) = action.max_jobs {
            if !self.model.limit_is_controlled() {
                let error =
                    ControlError::new("it set the proxy's limit, but was not made with `Custom::setting_limit`");
                return self.halt(HaltCause::Controller(error));
            }
            self.max_jobs = limit.jobs();
            self.log.note_cause(self.now, || Cause::Limit { max_jobs: limit.jobs() });
        }
        let (least, most) = self.model.size_range();
        if let Some(nodes) = action.nodes.map(|nodes| nodes.clamp(least, most)).filter(|&nodes| nodes != reading.nodes)
        {
            journal.note("resizes", reading.time);
            self.resize(nodes);
        }
    }
}
