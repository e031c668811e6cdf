//! `control.law`. Ranges are checked with the model, where the laws are.

use sim_mapreduce::control::{
    Adaptation, Detection, EventPi, Feedforward, Hpa, Law, MrCtrl, Pi, Planner, Signal, Threshold,
};

use super::value::{Field, Value};
use super::{Context, plant_model};
use crate::Result;

pub(super) fn read(value: Value<'_>, period: f64, context: &mut Context) -> Result<Law> {
    match value.variant("law", &["Pi", "EventPi", "MrCtrl", "Threshold", "Hpa", "Planner"])? {
        "Pi" => pi(value.fields(PI_FIELDS)?, Pi::default(), period, context).map(Law::Pi),
        "EventPi" => event_pi(value, period, context).map(Law::EventPi),
        "MrCtrl" => mr_ctrl(value, context).map(Law::MrCtrl),
        "Threshold" => threshold(value).map(Law::Threshold),
        "Planner" => planner(value).map(Law::Planner),
        _ => hpa(value).map(Law::Hpa),
    }
}

const PI_FIELDS: [&str; 9] =
    ["preset", "phase_margin", "kp", "ki", "reference", "feedforward", "anticipation", "model", "adaptation"];

fn pi(fields: [Field<'_>; 9], default: Pi, period: f64, context: &mut Context) -> Result<Pi> {
    let [preset, phase_margin, kp, ki, reference, feedforward, anticipation, model, adaptation] = fields;
    let presets = [("Smooth", Pi::smooth as fn() -> Pi), ("Swapped", Pi::swapped)];
    let mut law = preset.or(default, |preset| Ok(preset.choice("preset", &presets)?()))?;
    model.read_into(&mut law.model, |model| plant_model::read(model, context))?;
    if let Some(margin) = phase_margin.value {
        if let Some(rival) = preset.value.or(kp.value).or(ki.value) {
            return Err(rival.error("`phase_margin` sets the gains too").help("keep one of the two"));
        }
        law = Pi::for_phase_margin(&law.model, period, margin.number()?)
            .map_err(|error| margin.error_in(&error.path, error.reason).help(error.help))?;
    }
    let kinds = [("Off", Feedforward::Off), ("Static", Feedforward::Static), ("Dynamic", Feedforward::Dynamic)];
    kp.read_into(&mut law.kp, Value::number)?;
    ki.read_into(&mut law.ki, Value::number)?;
    law.reference = reference.optional(Value::time)?;
    feedforward.read_into(&mut law.feedforward, |value| value.choice("feedforward", &kinds))?;
    anticipation.read_into(&mut law.anticipation, Value::time)?;
    adaptation.read_into(&mut law.adaptation, read_adaptation)?;
    // Gains of one's own may well have been designed on the model, which then checks their stability.
    let has_usual_gains = phase_margin.value.or(kp.value).or(ki.value).is_none();
    if model.value.is_some() && has_usual_gains && law.feedforward == Feedforward::Off && law.adaptation.is_none() {
        context.notes.push(
            "the law keeps its preset gains, and acts as it would without its `model`; add `phase_margin: 60` to \
             design the gains on the model, or turn on `feedforward` or `adaptation`, which use it too"
                .to_owned(),
        );
    }
    Ok(law)
}

fn event_pi(value: Value<'_>, period: f64, context: &mut Context) -> Result<EventPi> {
    let own = ["level", "forgetting", "timeout", "feedforward_level"];
    let names: [_; 13] = std::array::from_fn(|i| PI_FIELDS.get(i).copied().unwrap_or_else(|| own[i - PI_FIELDS.len()]));
    let [shared @ .., level, forgetting, timeout, feedforward_level] = value.fields(names)?;
    let mut law = EventPi::from(pi(shared, Pi::swapped(), period, context)?);
    level.read_into(&mut law.level, detection)?;
    forgetting.read_into(&mut law.forgetting, Value::rate)?;
    timeout.read_into(&mut law.timeout, |value| match value.name() {
        "" => value.time().map(Some),
        _ => value.choice("timeout", &[("Off", None)]),
    })?;
    law.feedforward_level = feedforward_level.optional(detection)?;
    Ok(law)
}

fn detection(value: Value<'_>) -> Result<Detection> {
    if value.name().is_empty() {
        return value.time().map(Detection::Fixed);
    }
    value.variant("detection level", &["Noise"])?;
    value.tuple("Noise(2)").and_then(|[multiple]| multiple.number()).map(Detection::Noise)
}

fn read_adaptation(value: Value<'_>) -> Result<Option<Adaptation>> {
    if !value.name().is_empty() && value.variant("adaptation", &["Off", "On"])? == "Off" {
        return value.tuple("Off").map(|[]| None);
    }
    let [memory, min_fit] = value.fields(["memory", "min_fit"])?;
    let mut adaptation = Adaptation::default();
    memory.read_into(&mut adaptation.memory, Value::time)?;
    min_fit.read_into(&mut adaptation.min_fit, Value::fraction)?;
    Ok(Some(adaptation))
}

fn mr_ctrl(value: Value<'_>, context: &mut Context) -> Result<MrCtrl> {
    let [preset, reference, availability, weights @ .., horizon, band, speed, offset, iterations, model, adaptation] =
        value.fields([
            "preset",
            "reference",
            "availability",
            "response_weight",
            "availability_weight",
            "resize_weight",
            "limit_weight",
            "node_weight",
            "horizon",
            "band",
            "observer_speed",
            "offset_time",
            "max_iterations",
            "model",
            "adaptation",
        ])?;
    let presets = [
        ("PerformanceGuardian", MrCtrl::performance_guardian as fn() -> MrCtrl),
        ("AvailabilityGuardian", MrCtrl::availability_guardian),
    ];
    let mut law = preset.or(MrCtrl::default(), |preset| Ok(preset.choice("preset", &presets)?()))?;
    law.reference = reference.optional(Value::time)?;
    law.availability = availability.optional(Value::fraction)?;
    let MrCtrl { response_weight, availability_weight, resize_weight, limit_weight, node_weight, .. } = &mut law;
    let targets = [response_weight, availability_weight, resize_weight, limit_weight, node_weight];
    weights.into_iter().zip(targets).try_for_each(|(weight, target)| weight.read_into(target, Value::number))?;
    horizon.read_into(&mut law.horizon, Value::time)?;
    band.read_into(&mut law.band, Value::fraction)?;
    speed.read_into(&mut law.observer_speed, Value::number)?;
    offset.read_into(&mut law.offset_time, Value::time)?;
    iterations.read_into(&mut law.max_iterations, Value::count)?;
    model.read_into(&mut law.model, |model| plant_model::read(model, context))?;
    adaptation.read_into(&mut law.adaptation, read_adaptation)?;
    Ok(law)
}

fn read_signal(value: Value<'_>) -> Result<Signal> {
    let signals =
        [("Cpu", Signal::Cpu), ("ClientsPerNode", Signal::ClientsPerNode), ("ResponseTime", Signal::ResponseTime)];
    value.choice("signal", &signals)
}

fn signal_level(field: Field<'_>, signal: Signal) -> Result<Option<f64>> {
    field.optional(match signal {
        Signal::Cpu => Value::fraction,
        Signal::ResponseTime => Value::time,
        _ => Value::number,
    })
}

fn threshold(value: Value<'_>) -> Result<Threshold> {
    let [signal, high, low, add, remove, cool_down] =
        value.fields(["signal", "high", "low", "add", "remove", "cool_down"])?;
    let mut law = Threshold::default();
    signal.read_into(&mut law.signal, read_signal)?;
    (law.high, law.low) = (signal_level(high, law.signal)?, signal_level(low, law.signal)?);
    add.read_into(&mut law.add, Value::count)?;
    remove.read_into(&mut law.remove, Value::count)?;
    cool_down.read_into(&mut law.cool_down, Value::time)?;
    Ok(law)
}

fn hpa(value: Value<'_>) -> Result<Hpa> {
    let [signal, target, tolerance, stabilization] =
        value.fields(["signal", "target", "tolerance", "stabilization"])?;
    let mut law = Hpa::default();
    signal.read_into(&mut law.signal, read_signal)?;
    law.target = signal_level(target, law.signal)?;
    tolerance.read_into(&mut law.tolerance, Value::fraction)?;
    stabilization.read_into(&mut law.stabilization, Value::time)?;
    Ok(law)
}

fn planner(value: Value<'_>) -> Result<Planner> {
    let [caution, patience, margin, horizon] = value.fields(["caution", "patience", "margin", "horizon"])?;
    let mut law = Planner::default();
    caution.read_into(&mut law.caution, Value::number)?;
    patience.read_into(&mut law.patience, Value::number)?;
    margin.read_into(&mut law.margin, Value::fraction)?;
    horizon.read_into(&mut law.horizon, Value::number)?;
    Ok(law)
}
