//! A linear model of a cluster, in a file of its own or written in place.

use std::path::Path;

use sim_mapreduce::control::linear::{OperatingPoint, PlantModel, TransferFunction};

use super::document::Document;
use super::value::Value;
use super::{Context, FORMAT, MAX_SIZE, check_format};
use crate::Result;
use crate::input::text::TextFile;

pub(super) fn read(value: Value<'_>, context: &mut Context) -> Result<PlantModel> {
    if value.text().ends_with(')') {
        return model(value);
    }
    load(&context.file(value)?)
}

pub(crate) fn load(path: &Path) -> Result<PlantModel> {
    model(Document::new(TextFile::read(path, MAX_SIZE)?)?.root())
}

/// The text of a model's file.
pub(crate) fn text(model: &PlantModel) -> String {
    let OperatingPoint { nodes, clients, response_time } = model.operating_point;
    let channels = [("nodes", &model.nodes), ("clients", &model.clients), ("availability", &model.availability)];
    let lines = channels.map(|(name, TransferFunction { delay, numerator, denominator })| {
        format!("    {name}: (delay: {delay}, numerator: {numerator:?}, denominator: {denominator:?}),\n")
    });
    format!(
        "// A linear model of a cluster. A law names it as in `Pi(model: \"FILE\", phase_margin: 60)`.\n(\n    \
         format: {FORMAT},\n    period: {},\n    \
         operating_point: (nodes: {nodes}, clients: {clients}, response_time: {response_time}),\n{})\n",
        model.period,
        lines.concat()
    )
}

fn model(value: Value<'_>) -> Result<PlantModel> {
    check_format(value)?;
    let [_, period, point, nodes, clients, availability] =
        value.section(["format", "period", "operating_point", "nodes", "clients", "availability"])?;
    let mut model = PlantModel::default();
    model.period = period.required()?.time()?;
    model.operating_point = operating_point(point.required()?)?;
    model.nodes = transfer_function(nodes.required()?)?;
    model.clients = transfer_function(clients.required()?)?;
    // A stand-in with no delay is valid at any period, so that the period is checked before it is used.
    model.availability = availability.or(TransferFunction::first_order(-1.0, 0.0, 0), transfer_function)?;
    model.check().map_err(|error| value.nearest(&error.path).error_in(&error.path, error.reason).help(error.help))?;
    Ok(match availability.value {
        Some(_) => model,
        None => PlantModel::new(model.period, model.operating_point, model.nodes, model.clients),
    })
}

fn operating_point(value: Value<'_>) -> Result<OperatingPoint> {
    let [nodes, clients, response_time] = value.section(["nodes", "clients", "response_time"])?;
    Ok(OperatingPoint {
        nodes: nodes.required()?.number()?,
        clients: clients.required()?.number()?,
        response_time: response_time.required()?.time()?,
    })
}

fn transfer_function(value: Value<'_>) -> Result<TransferFunction> {
    let [delay, numerator, denominator] = value.section(["delay", "numerator", "denominator"])?;
    Ok(TransferFunction {
        delay: delay.required()?.count()?,
        numerator: numerator.required()?.list(Value::number)?,
        denominator: denominator.required()?.list(Value::number)?,
    })
}
