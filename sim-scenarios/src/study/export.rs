//! A scenario's law as the policy file of the system that runs it.

use std::path::{Path, PathBuf};

use serde::Serialize;

use super::{Header, Outcome};
use crate::output::file::{self, check_distinct};
use crate::policy::{self, Manifest};
use crate::{Result, Scenario};

/// A policy file.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct Exported {
    /// The output's version.
    #[serde(flatten)]
    pub header: Header,
    /// The policy.
    pub yaml: String,
    /// What to see to before deploying it.
    pub warnings: Vec<String>,
    #[serde(skip)]
    pub(crate) written: Option<PathBuf>,
}

pub(super) fn manifest(scenario: &Scenario) -> Result<Manifest> {
    // The dates that it was tuned on are no part of a Deployment's name.
    let name = scenario.name().rsplit_once(' ').filter(|(_, dates)| dates.contains(".."));
    policy::write(name.map_or(scenario.name(), |(name, _)| name), scenario.model(), scenario.policy())
}

/// The YAML of a scenario's `Hpa`, `Keda` or `Dataproc`, or the properties of its `DynamicAllocation`, which is also written to `out`.
pub fn export(scenario: &Scenario, out: Option<&Path>) -> Result<Exported> {
    let (Manifest { text, notes }, written) = (manifest(scenario)?, out.map(Path::to_owned));
    check_distinct(scenario.files(), &written)?;
    out.map_or(Ok(()), |path| file::write(path, text.as_bytes()))?;
    Ok(Exported { header: Header::CURRENT, yaml: text, warnings: [scenario.warnings(), &notes].concat(), written })
}

impl Outcome for Exported {
    fn warnings(&self) -> &[String] {
        &self.warnings
    }
}
