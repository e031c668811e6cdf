//! The `slo`, `sensors` and `control` sections.

use std::collections::BTreeMap;

use sim_core::Level;
use sim_mapreduce::control::{Law, Pi};
use sim_mapreduce::model::{Control, Sensors, Slo, Spec, Statistic};

use super::form::{Form, Section};
use super::kind::{Kind, Nothing, OneOf, Scalar, Wrapped, case};
use super::quantities::{COUNT, COUNT_LEVEL, FRACTION, NUMBER, TIME};
use super::value::Value;
use super::written::Ron;
use super::{Context, LawSource, form, law};
use crate::input::units::{parse_amount, parse_share};
use crate::{Error, Result};

/// A fraction, or a percentage in quotes.
const SHARE: Scalar<f64> = Scalar {
    read: |value| if value.text().starts_with('"') { value.with_unit(parse_share) } else { value.fraction() },
    ..NUMBER
};
const PARAMETERS: Scalar<BTreeMap<String, f64>> = Scalar {
    read: parameters,
    write: |all| Ron::table(all.iter().map(|(name, &value)| (name.clone(), Ron::number(value)))),
};

pub(super) fn declare(form: &mut Form<'_, Spec>) {
    if form.value.workload.jobs.iter().any(|class| class.slo_response_time.is_some()) {
        form.value.slo = Some(Slo::default());
    }
    form.optional("slo", |spec| &mut spec.slo, Section(Slo::default(), slo));

    // Unless told otherwise the sensors take the SLO's statistic, since a law that holds the mean cannot keep a
    // percentile.
    let (mut usual, promised) = (Sensors::default(), form.value.slo.and_then(|slo| slo.statistic));
    usual.statistic = promised.unwrap_or(usual.statistic);
    // The default period must be spelt out to take the place of the law's own.
    let follows_sensors = form.source().and_then(|spec| spec.control.as_ref()).is_some_and(|of| of.follows_sensors);
    form.value.sensors = promised.filter(|_| !follows_sensors).map(|_| usual);
    form.optional("sensors", |spec| &mut spec.sensors, Section(usual, |form| sensors(form, follows_sensors)));

    let period = form.value.sensors.unwrap_or_default().period;
    form.field("control", |spec| &mut spec.control, ControlSection { period, follows_sensors });
    let given = form.given("sensors").and_then(|sensors| sensors.child("period")).filter(|period| !period.is_none());
    form.when_read(|spec, _, _| {
        if let Some(control) = spec.control.as_mut().filter(|control| control.law.period().is_some()) {
            control.follows_sensors = given.is_some() && period == usual.period;
        }
        Ok(())
    });
    form.when_read(|spec, _, context| match (&context.law, &spec.control) {
        (LawSource::Given(law), None) => Err(unbounded(law)),
        _ => Ok(()),
    });
}

fn slo(form: &mut Form<'_, Slo>) {
    form.optional("response_time", |slo| &mut slo.response_time, TIME);
    form.optional("availability", |slo| &mut slo.availability, FRACTION);
    form.optional("period", |slo| &mut slo.period, TIME);
    form.optional("window", |slo| &mut slo.window, TIME);
    form.optional("statistic", |slo| &mut slo.statistic, statistic());
    form.field("budget", |slo| &mut slo.budget, SHARE);
}

fn sensors(form: &mut Form<'_, Sensors>, needs_period: bool) {
    form.required_if(needs_period, "period", |sensors| &mut sensors.period, TIME);
    form.field("window", |sensors| &mut sensors.window, TIME);
    form.field("statistic", |sensors| &mut sensors.statistic, statistic());
}

fn statistic() -> OneOf<Statistic> {
    let cases = vec![
        case!("Mean", Nothing, () => Statistic::Mean),
        case!("TrimmedMean", Wrapped("TrimmedMean(0.1)", NUMBER), share => Statistic::TrimmedMean(share)),
        case!("Percentile", Wrapped("Percentile(95)", NUMBER), rank => Statistic::Percentile(rank)),
    ];
    OneOf("statistic", cases)
}

/// Numbers, times or rates under any names.
fn parameters(value: Value<'_>) -> Result<BTreeMap<String, f64>> {
    let parts = value.named_parts().filter(|_| value.text().starts_with('('));
    let mut all = BTreeMap::new();
    for (name, number) in parts.ok_or_else(|| value.expected("named numbers", "(kp: -0.1, wait: \"5min\")"))? {
        if all.insert(name.to_owned(), number.with_unit(parse_amount)?).is_some() {
            return Err(number.error(format_args!("`{name}` is given twice")).help("keep one"));
        }
    }
    Ok(all)
}

/// The `control` section under sensors of this period. It counts for nothing while its law is awaited.
struct ControlSection {
    period: f64,
    follows_sensors: bool,
}

impl ControlSection {
    fn declare(&self, form: &mut Form<'_, Control>, is_awaited: bool) {
        let own = form.given("law");
        form.when_read(|control, section, context| match (own, &context.law) {
            (Some(own), LawSource::Given(given)) => Err(own.locate(replaced(given))),
            (None, LawSource::Given(given)) => {
                control.law = Law::clone(given);
                Ok(())
            }
            (None, LawSource::Text) => Err(section
                .missing("law")
                .help("add one, as in `law: Pi`, or let a program decide with --agent \"COMMAND\"")),
            _ => Ok(()),
        });
        form.required_if(form.source().is_some(), "law", |control| &mut control.law, law::any(self.period));
        let mut has_bounds = is_awaited;
        form.when_read(|control, _, context| {
            if let Some(policy) = &context.policy {
                (control.min_nodes, control.max_nodes) = (policy.min_nodes, policy.max_nodes.unwrap_or(0));
                has_bounds = policy.max_nodes.is_some();
            }
            Ok(())
        });
        let least = form.source().map(|of| of.min_schedule.clone().unwrap_or(Level::fixed(of.min_nodes)));
        let least = least.filter(|least| least.constant() != Some(form.value.min_nodes));
        if let Some(least) = form.loose("min_nodes", least, COUNT_LEVEL) {
            form.value.min_nodes = least.min();
            form.value.min_schedule = least.constant().is_none().then_some(least);
        }
        form.required_if(!has_bounds, "max_nodes", |control| &mut control.max_nodes, COUNT);
        form.field("parameters", |control| &mut control.parameters, PARAMETERS);
        form.when_read(|control, _, context| {
            let own = [control.min_nodes, control.max_nodes];
            let bounds = context.policy.as_ref().map(|policy| [policy.min_nodes, policy.max_nodes.unwrap_or(own[1])]);
            context.notes.extend(bounds.filter(|bounds| *bounds != own).map(|[least, most]| {
                format!(
                    "the policy file allows {least} to {most} nodes, but `control` has its own bounds of {} to {}; \
                     leave those out to use the file's",
                    own[0], own[1]
                )
            }));
            Ok(())
        });
    }

    fn blank(&self) -> Control {
        let mut control = Control::new(Law::Pi(Pi::default()), 0);
        control.follows_sensors = self.follows_sensors;
        control
    }
}

impl Kind for ControlSection {
    type Item = Option<Control>;

    fn read(&self, value: Value<'_>, context: &mut Context) -> Result<Self::Item> {
        let is_awaited = matches!(context.law, LawSource::Awaited) && value.child("law").is_none_or(Value::is_none);
        let control = Section(self.blank(), |form| self.declare(form, is_awaited)).read(value, context)?;
        Ok((!is_awaited).then_some(control))
    }

    fn write(&self, control: &Self::Item) -> Result<Ron> {
        let Some(control) = control.clone() else { return Ok(Ron::word("None")) };
        form::write(control, self.blank(), |form| self.declare(form, false))
    }
}

pub(super) fn replaced(given: &Law) -> Error {
    Error::input(format_args!("this would do nothing, since {} replaces the scenario's law", given.name()))
        .help("leave the setting out")
}

fn unbounded(given: &Law) -> Error {
    Error::input(format_args!("the scenario gives {} no bounds", given.name()))
        .help("add `control: (max_nodes: …)`, or use --set control.max_nodes=…")
}
