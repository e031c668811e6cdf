//! The `slo`, `sensors` and `control` sections.

use sim_mapreduce::model::{Control, Sensors, Slo, Statistic};

use super::value::Value;
use super::{Context, law};
use crate::Result;

pub(super) fn slo(value: Value<'_>) -> Result<Slo> {
    let [response_time, availability] = value.section(["response_time", "availability"])?;
    let mut slo = Slo::default();
    slo.response_time = response_time.optional(Value::time)?;
    slo.availability = availability.optional(Value::fraction)?;
    Ok(slo)
}

pub(super) fn sensors(value: Value<'_>) -> Result<Sensors> {
    let [period, window, statistic] = value.section(["period", "window", "statistic"])?;
    let mut sensors = Sensors::default();
    period.read_into(&mut sensors.period, Value::time)?;
    window.read_into(&mut sensors.window, Value::time)?;
    statistic.read_into(&mut sensors.statistic, read_statistic)?;
    Ok(sensors)
}

fn read_statistic(value: Value<'_>) -> Result<Statistic> {
    let number = |example| value.tuple(example).and_then(|[number]| number.number());
    match value.variant("statistic", &["Mean", "TrimmedMean", "Percentile"])? {
        "TrimmedMean" => number("TrimmedMean(0.1)").map(Statistic::TrimmedMean),
        "Percentile" => number("Percentile(95)").map(Statistic::Percentile),
        name => value.tuple(name).map(|[]| Statistic::Mean),
    }
}

pub(super) fn read(value: Value<'_>, sensors: Sensors, context: &mut Context) -> Result<Control> {
    let [law, min_nodes, max_nodes] = value.section(["law", "min_nodes", "max_nodes"])?;
    let law = law::read(law.required()?, sensors.period, context)?;
    let mut control = Control::new(law, max_nodes.required()?.count()?);
    min_nodes.read_into(&mut control.min_nodes, Value::count)?;
    Ok(control)
}
