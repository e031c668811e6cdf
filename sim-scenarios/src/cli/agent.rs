//! `--agent` and its companions.

use std::path::{Path, PathBuf};
use std::time::Duration;

use clap::Args;
use sim_mapreduce::control::Law;

use super::arguments::{GivenScenario, SettingFlags, by};
use crate::{Agent, Error, Result, Scenario, parse_time};

const LAW: &str = "control.law";

#[derive(Args)]
pub(super) struct AgentFlags {
    /// A program that controls the cluster over JSON lines, in place of the scenario's law; `compare` runs both,
    /// and takes several
    #[arg(long, value_name = "COMMAND", value_parser = by(str::parse::<Agent>))]
    agent: Vec<Agent>,
    /// How long the agent may take over one answer, its start included [default: 2min]
    #[arg(long, value_name = "TIME", value_parser = by(parse_timeout), requires = "agent")]
    agent_timeout: Option<Duration>,
    /// Let the agent set the proxy's limit, and so have jobs rejected
    #[arg(long, requires = "agent")]
    agent_sets_limit: bool,
}

fn parse_timeout(text: &str) -> Result<Duration> {
    match parse_time(text)? {
        ..=0.0 => Err(Error::input("the agent would have no time to answer").help("use a time above 0, as in 30s")),
        seconds => Ok(Duration::try_from_secs_f64(seconds).unwrap_or(Duration::MAX)),
    }
}

impl AgentFlags {
    pub(super) fn laws(&self) -> impl Iterator<Item = Law> {
        self.agent.iter().cloned().map(|mut agent| {
            agent.timeout = self.agent_timeout.unwrap_or(agent.timeout);
            agent.sets_limit = self.agent_sets_limit;
            agent.law()
        })
    }

    /// The scenario, under the agent if there is one.
    pub(super) fn load(&self, source: &GivenScenario) -> Result<Scenario> {
        self.load_with(&source.scenario, &source.changes)
    }

    pub(super) fn load_with(&self, scenario: &Path, changes: &SettingFlags) -> Result<Scenario> {
        if self.agent.len() > 1 {
            return Err(Error::input("a cluster can have only one agent").help("use `mrsim compare` to run several"));
        }
        let Some(law) = self.laws().next() else { return changes.load(scenario) };
        let settings = changes.settings();
        if let Some(setting) = settings.iter().find(|setting| setting.is_within(LAW)) {
            return Err(Error::input(format_args!(
                "--set {setting} would do nothing, since the agent replaces the law"
            ))
            .help("leave it out, or use `mrsim compare` to run both"));
        }
        Scenario::load_for_law(scenario, &settings)?.with_law(law)
    }

    /// The scenarios of a comparison, under their own laws. The agent's, which is the first, needs none.
    pub(super) fn load_rivals(&self, sources: &[PathBuf], changes: &SettingFlags) -> Result<Vec<Scenario>> {
        let load = |(index, source): (usize, &PathBuf)| match (index, self.agent.first()) {
            (0, Some(_)) => Scenario::load_for_law(source, &changes.settings()),
            _ => changes.load(source),
        };
        sources.iter().enumerate().map(load).collect()
    }
}
