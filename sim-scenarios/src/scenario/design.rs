//! The reference, the model and the gains of the thesis's laws on a cluster that is not the thesis's.

use sim_core::Level;
use sim_mapreduce::cluster::Simulation;
use sim_mapreduce::control::linear::{OperatingPoint, PlantModel, TransferFunction};
use sim_mapreduce::control::{EventPi, Feedforward, Law, MrCtrl, Pi};
use sim_mapreduce::experiment::OfferedLoad;
use sim_mapreduce::model::{Arrivals, Model, Sensors};

use super::value::Value;

/// The same as `identify` designs for.
const PHASE_MARGIN: f64 = 60.0;
/// The time constant of a mean over a window, as a share of the window. It is 355 s for 900 s in the thesis's model.
const LAG: f64 = 0.4;
/// The load at which jobs of open arrivals are taken to wait for half of their response time.
const BUSY: f64 = 0.9;
/// More samples of dead time would only cost precision.
const MOST_SAMPLES: f64 = 50.0;
/// Waiting comes in spells, while the size lags a rising load. It is then taken to be this many times its mean.
const SPELLS: f64 = 2.5;
/// The experiment at the largest size ends after so many windows or tasks, and a window holds at most so many jobs.
const WINDOWS: u32 = 100;
const TASKS: u64 = 50_000;
const JOBS: f64 = 200.0;

/// The mean reading with all nodes up, which no law can get below. It is the same for every `run.seed`.
fn least_reading(model: &Model) -> Option<f64> {
    let (mut spec, gap) = (model.to_spec(), 1.0 / OfferedLoad::of(model).arrival_rate?);
    let sensors = spec.sensors.unwrap_or_default();
    let window = sensors.window.max(gap).min(JOBS * gap);
    spec.cluster.nodes = Level::fixed(model.size_range().1);
    (spec.control, spec.slo, spec.sensors) = (None, None, Some(Sensors::default()));
    spec.sensors
        .iter_mut()
        .for_each(|own| (own.period, own.window, own.statistic) = (window, window, sensors.statistic));
    spec.run.seed = 0;
    let (mut simulation, mut readings) = (Simulation::new(&Model::new(spec).ok()?, 0), Vec::new());
    for number in 1..=WINDOWS {
        simulation.advance_to(f64::from(number) * window).ok()?;
        readings.extend(simulation.reading().and_then(|seen| seen.response_time));
        let totals = simulation.totals();
        if simulation.is_over() || (totals.maps + totals.reduces >= TASKS && !readings.is_empty()) {
            break;
        }
    }
    (!readings.is_empty()).then(|| readings.iter().sum::<f64>() / readings.len() as f64)
}

/// The reference under open arrivals, if it must be lower than the `usual` one.
///
/// An integral term makes the readings average to the reference, whatever the gains. Open arrivals do not slow down for
/// a queue, so what waiting adds to a reading has an exponential tail (Kingman, 1962), and its mean must be a small part
/// of the room under the SLO.
fn open_reference(model: &Model, usual: f64) -> Option<f64> {
    let is_open = !matches!(model.workload.arrivals, Arrivals::Clients { .. } | Arrivals::Sessions { .. });
    let slo = model.slo.filter(|_| is_open)?;
    let most = slo.response_time?;
    let least = least_reading(model).filter(|&least| least < most)?;
    let reference = least + (most - least) / (SPELLS * -slo.budget.clamp(1e-6, 0.5).ln());
    format!("{reference:.3e}").parse().ok().filter(|&reference| reference < usual)
}

/// A model of first order with dead time, from what the cluster's means imply at a response time of `reference`.
///
/// For the thesis's cluster this gives its dead time of 5 samples, and gains of −5.9 and 11.7 for its −4.4 and 10.3.
fn plant(model: &Model, reference: f64) -> Option<PlantModel> {
    let (load, setup) = (OfferedLoad::of(model), model.setup());
    let node_seconds = load.nodes_up / load.capacity?;
    // The seconds by which the response grows for a share more load, and those that the queue takes to follow.
    let (nodes, clients, slope, settling) = match &model.workload.arrivals {
        // Saturated, a client's cycle is in proportion to the clients over the nodes (Little's law).
        Arrivals::Clients { count, think, .. } => {
            let (clients, cycle) = (f64::from(count.initial().max(1)), reference + think.mean());
            (clients * node_seconds / cycle, clients, cycle, 0.0)
        }
        Arrivals::Sessions { .. } => {
            (load.arrival_rate? * node_seconds, load.arrival_rate? * reference, reference, 0.0)
        }
        // In heavy traffic the wait goes as 1 / (1 − load), and a backlog builds at the rate of the shortfall.
        _ => {
            let slope = reference / 2.0 / (1.0 - BUSY);
            (load.arrival_rate? * node_seconds / BUSY, load.arrival_rate? * reference, slope, slope)
        }
    };
    let (nodes, dead_time) = (nodes.max(1.0), model.cluster.boot.mean() + reference);
    let period = setup.period.max(dead_time / MOST_SAMPLES);
    let channel = |gain: f64, dead_time: f64| {
        let pole = (-period / (LAG * setup.window + settling)).exp();
        TransferFunction::first_order(gain * (1.0 - pole) / 2.0, pole, (dead_time / period).round().max(1.0) as usize)
    };
    let point = OperatingPoint { nodes, clients, response_time: reference };
    let plant = PlantModel::new(period, point, channel(-slope / nodes, dead_time), channel(slope / clients, reference));
    plant.check().ok().map(|()| plant)
}

/// `model` with its law designed for it, wherever the law's `text` leaves the reference, the model or the gains
/// open. None if the thesis's own will do, or none can be designed; [`Spec::law_doubts`](sim_mapreduce::model::Spec) then warns.
pub(super) fn designed(model: &Model, text: Value<'_>) -> Option<Model> {
    let given = |name| text.child(name).filter(|value| !value.is_none());
    let ((usual, _), mut spec) = (model.unlike_the_thesis()?, model.to_spec());
    let law = &mut spec.control.as_mut()?.law;
    let lower = given("reference").is_none().then(|| open_reference(model, usual)).flatten();
    if let Law::Pi(Pi { reference, .. })
    | Law::EventPi(EventPi { reference, .. })
    | Law::MrCtrl(MrCtrl { reference, .. }) = law
    {
        *reference = lower.or(*reference);
    }
    if given("model").is_some() {
        return Model::new(spec).ok();
    }
    let plant = plant(model, lower.unwrap_or(usual))?;
    match law {
        Law::Pi(Pi { kp, ki, model: own, feedforward, adaptation, .. })
        | Law::EventPi(EventPi { kp, ki, model: own, feedforward, adaptation, .. }) => {
            let margin = given("phase_margin").map_or(Some(PHASE_MARGIN), |margin| margin.number().ok())?;
            let gains = Pi::for_phase_margin(&plant, model.setup().period, margin).ok()?;
            let is_open = ["kp", "ki"].map(|name| given(name).or(given("preset")).is_none());
            (*kp, *ki) = (if is_open[0] { gains.kp } else { *kp }, if is_open[1] { gains.ki } else { *ki });
            if is_open.contains(&true) || *feedforward != Feedforward::Off || adaptation.is_some() {
                *own = plant;
            }
        }
        Law::MrCtrl(MrCtrl { model: own, .. }) => *own = plant,
        _ => return None,
    }
    Model::new(spec).ok()
}
