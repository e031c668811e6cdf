//! Mistakes that leave each scenario valid, and the lesson pointless.

use sim_mapreduce::control::Law;
use sim_mapreduce::model::{Model, Until};

use super::{Lesson, positions};
use crate::{Error, Result};

impl Lesson {
    /// Refuses the knob with this number if no move of it changes any case.
    pub(super) fn check_knob(&self, index: usize) -> Result<()> {
        let knob = &self.knobs[index];
        for values in positions(&self.knobs).into_iter().filter(|values| values[index] != knob.start) {
            let mut at_start = values.clone();
            at_start[index] = knob.start;
            for case in 0..self.cases.len() {
                let [moved, unmoved] = [&values, &at_start].map(|values| self.scenario(case, values, self.seed));
                let (moved, unmoved) = (moved?, unmoved?);
                // The text holds a parameter even if nothing uses it.
                let is_same =
                    if knob.is_param { moved.model() == unmoved.model() } else { moved.text() == unmoved.text() };
                if !is_same {
                    return Ok(());
                }
            }
        }
        Err(Error::input(format_args!("the knob `{}` changes nothing", knob.name)).help(format_args!(
            "give the scenario `params: ({0}: …)`, and use \"{{{0}}}\" where no `set` replaces it",
            knob.name
        )))
    }

    /// Refuses a lesson in which a steered run could not be played to its end and scored.
    pub(super) fn check_steering(&self) -> Result<()> {
        for (scenario, case) in self.scenarios().zip(self.cases.iter().cycle()) {
            if let Some((cause, help)) = obstacle_to_steering(scenario?.model()) {
                let place = if self.cases.len() > 1 { format!("in the case `{}`, ", case.name) } else { String::new() };
                return Err(Error::input(format_args!("{place}{cause}")).help(help));
            }
        }
        Ok(())
    }

    /// Refuses a lesson whose scenario has no node, unless some knob or case gives it one.
    pub(super) fn check_nodes(&self) -> Result<()> {
        let is_empty = |model: &Model| model.size_range().1 == 0;
        if is_empty(self.scenario.model()) && self.scenarios().flatten().all(|scenario| is_empty(scenario.model())) {
            let cause = "the cluster has no node, wherever the knobs stand".to_owned();
            return Err(self.scenario.error_at("cluster.nodes", cause).help("give it one or more"));
        }
        Ok(())
    }
}

/// What is wrong, and what to try.
fn obstacle_to_steering(model: &Model) -> Option<(&'static str, &'static str)> {
    let (least, most) = model.size_range();
    Some(match &model.control {
        None => ("there is no law to steer against", "give scenario.ron a `control` section"),
        Some(control) if matches!(control.law, Law::Off) => {
            ("there is no law to steer against, as `control.law` is `Off`", "name a law, such as `Pi`")
        }
        _ if least == most => ("the size cannot change", "set `control.max_nodes` above `control.min_nodes`"),
        _ if model.slo.is_none() => {
            ("a steered run is scored against an SLO, and there is none", "give scenario.ron an `slo` section")
        }
        _ if !matches!(model.run.until, Until::Time(_)) => {
            ("a steered run is scored at its end, and this has no end in time", "set `run.until` to `Time(…)`")
        }
        _ => return None,
    })
}
