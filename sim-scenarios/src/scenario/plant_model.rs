//! A linear model of a cluster, in a file of its own or written in place.

use std::path::Path;

use sim_mapreduce::control::linear::{OperatingPoint, PlantModel, TransferFunction};

use super::document::RonDocument;
use super::form::{Form, Section};
use super::kind::{Kind, List, Scalar};
use super::quantities::{LARGE_COUNT, NUMBER, SECONDS};
use super::value::Value;
use super::written::{Ron, comment};
use super::{Context, FORMAT, MAX_SIZE, check_format};
use crate::Result;
use crate::input::text::TextFile;

const SAMPLES: Scalar<usize> = Scalar { read: |value| value.count(), write: |count| Ron::word(count) };

/// A model, or the path of its file.
pub(super) struct Plant;

impl Kind for Plant {
    type Item = PlantModel;

    fn read(&self, value: Value<'_>, context: &mut Context) -> Result<PlantModel> {
        if value.text().ends_with(')') { model(value) } else { load(&context.file(value)?) }
    }

    fn write(&self, model: &PlantModel) -> Result<Ron> {
        Section(PlantModel::default(), declare).write(model)
    }
}

pub(crate) fn load(path: &Path) -> Result<PlantModel> {
    model(RonDocument::new(TextFile::read(path, MAX_SIZE)?)?.root())
}

/// The text of a model's file.
pub(crate) fn text(model: &PlantModel) -> Result<String> {
    let heading = comment("A linear model of a cluster. A law names it as in `Pi(model: \"FILE\", phase_margin: 60)`.");
    Ok(format!("{heading}\n{}", Plant.write(model)?))
}

fn model(value: Value<'_>) -> Result<PlantModel> {
    check_format(value)?;
    Section(PlantModel::default(), declare).read(value, &mut Context::default())
}

fn declare(form: &mut Form<'_, PlantModel>) {
    // A stand-in with no delay is valid at any period, so that the period is checked before it is used.
    let stand_in = TransferFunction::first_order(-1.0, 0.0, 0);
    form.value.availability = stand_in.clone();
    let channel = || Section(stand_in.clone(), transfer_function);
    let point = Section(form.value.operating_point, operating_point);
    form.loose("format", Some(FORMAT), LARGE_COUNT);
    form.required("period", |model| &mut model.period, SECONDS);
    form.required("operating_point", |model| &mut model.operating_point, point);
    form.required("nodes", |model| &mut model.nodes, channel());
    form.required("clients", |model| &mut model.clients, channel());
    form.required_if(form.source().is_some(), "availability", |model| &mut model.availability, channel());
    let has_availability = form.given("availability").is_some();
    form.when_read(|model, text, _| {
        model
            .check()
            .map_err(|error| text.nearest(&error.path).error_in(&error.path, error.reason).help(error.help))?;
        if !has_availability {
            *model = PlantModel::new(model.period, model.operating_point, model.nodes.clone(), model.clients.clone());
        }
        Ok(())
    });
}

fn operating_point(form: &mut Form<'_, OperatingPoint>) {
    form.required("nodes", |point| &mut point.nodes, NUMBER);
    form.required("clients", |point| &mut point.clients, NUMBER);
    form.required("response_time", |point| &mut point.response_time, SECONDS);
}

fn transfer_function(form: &mut Form<'_, TransferFunction>) {
    form.required("delay", |function| &mut function.delay, SAMPLES);
    form.required("numerator", |function| &mut function.numerator, List(NUMBER));
    form.required("denominator", |function| &mut function.denominator, List(NUMBER));
}
