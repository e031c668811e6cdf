//! The `slo`, `sensors` and `control` sections.

use sim_mapreduce::control::Law;
use sim_mapreduce::model::{Control, Sensors, Slo, Statistic};

use super::value::{Field, Value};
use super::{Context, LawSource, law};
use crate::{Error, Result};

pub(super) fn slo(value: Value<'_>) -> Result<Slo> {
    let [response_time, availability, period, window, statistic] =
        value.section(["response_time", "availability", "period", "window", "statistic"])?;
    let mut slo = Slo::default();
    slo.response_time = response_time.optional(Value::time)?;
    slo.availability = availability.optional(Value::fraction)?;
    slo.period = period.optional(Value::time)?;
    slo.window = window.optional(Value::time)?;
    slo.statistic = statistic.optional(read_statistic)?;
    Ok(slo)
}

/// Unless told otherwise they take the SLO's statistic, since a law that holds the mean cannot keep a percentile.
pub(super) fn sensors(section: Field<'_>, slo: Option<Slo>) -> Result<Option<Sensors>> {
    let (mut sensors, promised) = (Sensors::default(), slo.and_then(|slo| slo.statistic));
    sensors.statistic = promised.unwrap_or(sensors.statistic);
    let Some(value) = section.value else { return Ok(promised.map(|_| sensors)) };
    let [period, window, statistic] = value.section(["period", "window", "statistic"])?;
    period.read_into(&mut sensors.period, Value::time)?;
    window.read_into(&mut sensors.window, Value::time)?;
    statistic.read_into(&mut sensors.statistic, read_statistic)?;
    Ok(Some(sensors))
}

fn read_statistic(value: Value<'_>) -> Result<Statistic> {
    let number = |example| value.tuple(example).and_then(|[number]| number.number());
    match value.variant("statistic", &["Mean", "TrimmedMean", "Percentile"])? {
        "TrimmedMean" => number("TrimmedMean(0.1)").map(Statistic::TrimmedMean),
        "Percentile" => number("Percentile(95)").map(Statistic::Percentile),
        name => value.tuple(name).map(|[]| Statistic::Mean),
    }
}

pub(super) fn read(value: Value<'_>, sensors: Sensors, context: &mut Context) -> Result<Option<Control>> {
    let [law, min_nodes, max_nodes] = value.section(["law", "min_nodes", "max_nodes"])?;
    let law = match (law.value, context.law.clone()) {
        (Some(own), LawSource::Given(given)) => return Err(own.locate(replaced(&given))),
        (None, LawSource::Given(given)) => *given,
        (Some(own), _) => law::read(own, sensors.period, context)?,
        (None, LawSource::Awaited) => return Ok(None),
        (None, LawSource::Text) => {
            let help = "add one, as in `law: Pi`, or let a program decide with --agent \"COMMAND\"";
            return Err(value.error("`law` is missing").help(help));
        }
    };
    let mut control = Control::new(law, max_nodes.required()?.count()?);
    min_nodes.read_into(&mut control.min_nodes, Value::count)?;
    Ok(Some(control))
}

pub(super) fn replaced(given: &Law) -> Error {
    Error::input(format_args!("this would do nothing, since {} replaces the scenario's law", given.name()))
        .help("leave the setting out")
}

pub(super) fn unbounded(given: &Law) -> Error {
    Error::input(format_args!("the scenario gives {} no bounds", given.name()))
        .help("add `control: (max_nodes: …)`, or use --set control.max_nodes=…")
}
