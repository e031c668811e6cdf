//! Tries out a lesson's settings, so that a mistake shows before the class does, and on the line that made it.

use super::{Knob, Lesson, params_at, positions, settings};
use crate::scenario::value::Value;
use crate::{Error, Result, Scenario, Setting};

/// What the lab asks of a lesson.
pub(crate) struct LessonChecks {
    /// Refuses a scenario that the lab cannot show.
    pub(crate) scenario: fn(&Scenario) -> Result<()>,
    /// Refuses the plot with this number if it would stay empty.
    pub(crate) plot: fn(&Lesson, usize) -> Result<()>,
}

/// An entry of a `set`.
#[derive(Clone)]
pub(super) struct Template<'a> {
    pub(super) text: String,
    pub(super) place: Value<'a>,
}

pub(super) struct DryRun<'a> {
    base: &'a Scenario,
    knobs: &'a [Knob],
    /// The lesson's one seed, and its one number of replications.
    pub(super) sampling: (u64, u32),
}

fn sampling(scenario: &Scenario) -> (u64, u32) {
    (scenario.model().run.seed, scenario.model().run.replications)
}

impl<'a> DryRun<'a> {
    pub(super) fn new(base: &'a Scenario, knobs: &'a [Knob], shared: &[Template<'_>]) -> Self {
        let fixed = shared.iter().filter(|template| !template.text.contains('{'));
        let of_run: Vec<_> = fixed
            .filter_map(|template| template.text.parse().ok())
            .filter(|set: &Setting| set.is_within("run"))
            .collect();
        // A mistake among these is named when the cases are tried.
        Self { base, knobs, sampling: sampling(base.with(&of_run).as_ref().unwrap_or(base)) }
    }

    /// The scenario of the case at `place`, with the knobs at their start. A `checks` is made at every position.
    pub(super) fn try_out(
        &self,
        case: &[Template<'_>],
        place: Value<'_>,
        checks: Option<&LessonChecks>,
    ) -> Result<Scenario> {
        let positions = positions(self.knobs);
        let attempt = |values: &[f64]| {
            self.attempt(case, values, checks).map_err(|error| {
                // The scenario fails in the same way by itself, so no setting is to blame.
                let alone = self.attempt(&[], values, checks).err();
                if let Some(own) = alone.filter(|own| own.position().is_some() && own.cause() == error.cause()) {
                    return own;
                }
                let knobs = self.knobs.iter().zip(values).map(|(knob, value)| format!("{} at {value}", knob.name));
                let (knobs, cause) =
                    (knobs.collect::<Vec<_>>().join(" and "), error.on_one_line().replace("--set ", ""));
                let culprit = self.culprit(case, values, checks, &error);
                culprit.map_or(place, |at| case[at].place).error(format_args!("with {knobs}: {cause}"))
            })
        };
        let start = attempt(&positions[0])?;
        positions[1..].iter().filter(|_| checks.is_some()).try_for_each(|values| attempt(values).map(drop))?;
        Ok(start)
    }

    fn settings(&self, case: &[Template<'_>], values: &[f64]) -> Result<Vec<Setting>> {
        settings(&case.iter().map(|template| template.text.clone()).collect::<Vec<_>>(), self.knobs, values)
    }

    fn attempt(&self, case: &[Template<'_>], values: &[f64], checks: Option<&LessonChecks>) -> Result<Scenario> {
        let scenario = self.base.with(&[params_at(self.knobs, values), self.settings(case, values)?].concat())?;
        if sampling(&scenario) != self.sampling {
            return Err(Error::input("every case and knob of a lesson has the same seed and replications")
                .help("give them in scenario.ron, or without a formula in the lesson's own `set`"));
        }
        checks.map_or(Ok(()), |checks| (checks.scenario)(&scenario)).map(|()| scenario)
    }

    /// The entry that the error names, or else the last one without which the error goes away.
    fn culprit(
        &self,
        case: &[Template<'_>],
        values: &[f64],
        checks: Option<&LessonChecks>,
        error: &Error,
    ) -> Option<usize> {
        let is_named = |at: &usize| {
            let own = self.settings(&case[*at..=*at], values);
            own.map_or(true, |own| error.cause().contains(&format!("{}:", own[0])))
        };
        let is_needed = |at: &usize| {
            let outcome = self.attempt(&[&case[..*at], &case[at + 1..]].concat(), values, checks);
            outcome.err().is_none_or(|other| other.cause() != error.cause())
        };
        (0..case.len()).rfind(is_named).or_else(|| (0..case.len()).rfind(is_needed))
    }
}
