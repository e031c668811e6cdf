use crate::control::linear::{Filter, PlantModel, TransferFunction};

/// How a law answers a change of load before the response time shows it.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum Feedforward {
    /// It does not.
    #[default]
    Off,
    /// At once, with the nodes that the new load needs in the long run (6.5).
    Static,
    /// With the nodes that cancel the load's effect at every sample (6.3): more at first, then fewer.
    Dynamic,
}

/// Turns the admitted load into nodes, counted from the first load it is given.
pub(super) struct Compensator {
    nodes: Filter,
    /// The load's predicted effect on response time (7.4), timed like `nodes`.
    effect: Filter,
    first_load: Option<f64>,
}

impl Compensator {
    /// The `model` must be at the loop's period. A dynamic compensator acts `anticipation` seconds early.
    pub(super) fn new(kind: Feedforward, model: &PlantModel, anticipation: f64) -> Option<Self> {
        let gain = model.nodes_per_client();
        let nodes = match kind {
            Feedforward::Off => return None,
            Feedforward::Static => TransferFunction { delay: 0, numerator: vec![gain], denominator: vec![1.0] },
            Feedforward::Dynamic => lead_lag(model, (anticipation / model.period).round() as usize),
        };
        let effect = TransferFunction { delay: nodes.delay, ..model.clients.clone() };
        Some(Self { nodes: nodes.settled(0.0), effect: effect.settled(0.0), first_load: None })
    }

    /// The nodes that make up for the change of load, and the seconds it would otherwise add.
    pub(super) fn step(&mut self, load: f64) -> (f64, f64) {
        let change = load - *self.first_load.get_or_insert(load);
        (self.nodes.step(change), self.effect.step(change))
    }
}

/// −Y_C / Y_N (6.3) with both taken as first-order lags, so that no zero is ever inverted.
///
/// If nodes have the longer dead time, exact cancelling would need the future (6.1.3). The lead then
/// grows by the difference, which keeps the integral of the error at zero.
fn lead_lag(model: &PlantModel, early: usize) -> TransferFunction {
    let PlantModel { nodes, clients, .. } = model;
    let late = nodes.delay.saturating_sub(clients.delay);
    let zero = TransferFunction::equivalent_pole(nodes.time_constant() + late as f64);
    let pole = TransferFunction::equivalent_pole(clients.time_constant());
    let kick = model.nodes_per_client() * (1.0 - pole) / (1.0 - zero);
    TransferFunction {
        delay: clients.delay.saturating_sub(nodes.delay + early),
        numerator: vec![kick, -kick * zero],
        denominator: vec![1.0, -pole],
    }
}
