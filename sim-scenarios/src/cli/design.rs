//! The arguments of the commands that work on linear models.

use std::path::PathBuf;

use clap::{Args, value_parser};

use super::arguments::{GivenScenario, ReportFlags, SettingFlags, Threads, by};
use super::terminal::Exit;
use crate::study::{self, IdentifyOptions};
use crate::{Result, parse_share};

#[derive(Args)]
pub(super) struct Identify {
    /// A scenario or a built-in name; or .csv, .tsv or .txt tables of time, nodes, clients and response_time
    #[arg(required = true)]
    sources: Vec<PathBuf>,
    /// Write the model here, for a law to name
    #[arg(long, value_name = "FILE.ron")]
    out: Option<PathBuf>,
    /// Poles for each input in the model that is kept
    #[arg(long, default_value_t = 1, value_parser = value_parser!(u8).range(1..=4))]
    order: u8,
    /// The margin that the PI gains are designed for
    #[arg(long, value_name = "DEGREES", default_value_t = 60, value_parser = value_parser!(u8).range(1..=89))]
    phase_margin: u8,
    /// The deviation of the readings that the suggested window allows
    #[arg(long, value_name = "SHARE", value_parser = by(parse_share), default_value = "5%")]
    noise: f64,
    /// Experiment at the suggested size and window, in place of the scenario's own
    #[arg(long)]
    adopt: bool,
    #[command(flatten)]
    changes: SettingFlags,
    #[command(flatten)]
    threads: Threads,
    #[command(flatten)]
    reporting: ReportFlags,
}

impl Identify {
    pub(super) fn execute(self, json: bool) -> Result<Exit> {
        let mut options = IdentifyOptions::default();
        (options.order, options.phase_margin) = (self.order.into(), self.phase_margin.into());
        (options.noise, options.adopt, options.out) = (self.noise, self.adopt, self.out);
        let mut taken = Vec::from_iter(options.out.clone());
        let Some(source) = options.scenario_among(&self.sources, !self.changes.settings().is_empty())? else {
            taken.extend_from_slice(&self.sources);
            return self.reporting.present(&[], &taken, json, |_| study::identify_from_csv(&self.sources, &options));
        };
        let scenario = self.changes.load(source)?;
        self.reporting.present(&[&scenario], &taken, json, |_| {
            self.threads.watch(|progress| study::identify(&scenario, &options, progress))
        })
    }
}

#[derive(Args)]
pub(super) struct Linear {
    #[command(flatten)]
    source: GivenScenario,
    /// The plant's model, as `identify` writes it [default: the law's own, or the thesis's]
    #[arg(long, value_name = "FILE.ron")]
    plant: Option<PathBuf>,
    #[command(flatten)]
    reporting: ReportFlags,
}

impl Linear {
    pub(super) fn execute(self, json: bool) -> Result<Exit> {
        let (scenario, plant) = (self.source.load()?, self.plant);
        self.reporting.present(&[&scenario], plant.as_slice(), json, |_| study::linear(&scenario, plant.as_deref()))
    }
}
