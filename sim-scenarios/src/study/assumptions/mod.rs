//! What a choice between laws rests on, and whether it holds if that is off.

mod stress;

use serde::Serialize;
use sim_mapreduce::model::{Departure, Platform};
pub use stress::{Perturbation, StressTest};

use crate::{Result, Scenario, Setting};

/// What an answer about a control law took for granted.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct Assumptions {
    /// The system that runs the nodes.
    pub platform: Platform,
    /// The mean seconds from ordering a node to its being up.
    pub boot: f64,
    /// Whether that is the platform's typical one, since the scenario gives none.
    pub boot_is_typical: bool,
    /// The seconds between the law's decisions.
    pub period: f64,
    /// How nodes leave, and what they lose.
    pub departure: Departure,
    /// The settings that the study changed.
    pub changes: Vec<Change>,
    /// How the choice fares under other conditions. Empty if there is no choice.
    pub stresses: Vec<StressTest>,
}

/// A setting that a study changed.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct Change {
    /// Its path in the scenario.
    pub path: String,
    /// Its new value, as a scenario has it.
    pub value: String,
    /// Empty for a plain number or a name.
    pub unit: &'static str,
}

impl Change {
    pub(super) fn new(path: &str, value: impl ToString, unit: &'static str) -> Self {
        Self { path: path.to_owned(), value: value.to_string(), unit }
    }
}

impl Assumptions {
    /// None if the scenario has no law.
    pub(super) fn of(scenario: &Scenario, changes: Vec<Change>) -> Option<Self> {
        let model = scenario.model();
        model.control.as_ref().map(|_| Self {
            platform: model.platform(),
            boot: model.cluster.boot.mean(),
            boot_is_typical: !scenario.gives("cluster.boot"),
            period: model.setup().period,
            departure: model.departure(),
            changes,
            stresses: Vec::new(),
        })
    }
}

/// Moves the scenarios that name no platform to one: the first that another names, or else that of the first law that
/// is part of one, or else `Yarn`. Returns that change, if there was any.
pub(super) fn share_platform(scenarios: &mut [(String, Scenario)]) -> Result<Option<Change>> {
    let models = || scenarios.iter().map(|(_, scenario)| scenario.model());
    let laws = || models().filter_map(|model| Some(&model.control.as_ref()?.law));
    if laws().next().is_none() {
        return Ok(None);
    }
    let named = models().find_map(|model| model.cluster.platform);
    let (platform, mut change) = (named.or_else(|| laws().find_map(Platform::of)).unwrap_or(Platform::Yarn), None);
    for (_, scenario) in scenarios {
        if scenario.model().cluster.platform.is_none() && scenario.model().platform() != platform {
            let moved = change.insert(Change::new("cluster.platform", format_args!("{platform:?}"), ""));
            *scenario = scenario.with(&[Setting::new(&moved.path, &moved.value)])?;
        }
    }
    Ok(change)
}
