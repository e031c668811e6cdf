//! The arguments of `tune`.

use std::path::PathBuf;

use clap::Args;
use sim_mapreduce::Metric;

use super::agent::AgentFlags;
use super::arguments::{ReportFlags, SettingFlags, Threads, by, metric};
use super::terminal::Exit;
use crate::study::{self, FieldRange, Target, TuneOptions};
use crate::{Error, Result};

#[derive(Args)]
#[command(mut_arg("replications", |flag| {
    let default = TuneOptions::default().replications;
    flag.help(format!("Replications of each candidate in each scenario [default: {default}]"))
}))]
pub(super) struct Tune {
    /// Scenario files or built-in names, all with the same law
    #[arg(required = true)]
    scenarios: Vec<PathBuf>,
    /// A field of `control` or `sensors` to search, as in sensors.window=1min..30min; repeat it, or put commas between
    /// fields [default: the law's usual fields]
    #[arg(long = "vary", value_name = "PATH[=LOW..HIGH]", value_parser = by(str::parse::<FieldRange>), value_delimiter = ',')]
    fields: Vec<FieldRange>,
    /// What to minimise [default: cost if the nodes have a price, or else node_hours]
    #[arg(long, value_name = "METRIC", value_parser = metric())]
    #[arg(hide_possible_values = true, ignore_case = true)]
    cost: Option<Metric>,
    /// What must hold, in quotes, as in 'slo_violation_time<=1%'; may be repeated [default: the
    /// scenario's slo.budget if it gives one, or else no longer over the SLO than at the start]
    #[arg(long = "target", value_name = "TARGET", value_parser = by(str::parse::<Target>), value_delimiter = ',')]
    targets: Vec<Target>,
    /// Judge the winner in this scenario too, which the search never sees; may be repeated
    #[arg(long, value_name = "SCENARIO")]
    hold_out: Vec<PathBuf>,
    /// Tune on these dates of the scenarios' tables, as in 2014-09-08..2014-09-11; the last is left out
    #[arg(long, value_name = "FROM..TO", value_parser = by(parse_dates))]
    dates: Option<(String, String)>,
    /// Judge the winner on these dates too, which the search never sees; may be repeated
    #[arg(long, value_name = "FROM..TO", value_parser = by(parse_dates))]
    hold_out_dates: Vec<(String, String)>,
    /// The most candidates to try
    #[arg(long, value_name = "COUNT", default_value_t = TuneOptions::default().budget)]
    budget: u32,
    /// Replications of each finalist, and then of the winner on fresh seeds
    #[arg(long, value_name = "COUNT", default_value_t = TuneOptions::default().final_replications)]
    final_replications: u32,
    /// Write the tuned scenario; repeat it for the second scenario, and so on
    #[arg(long, value_name = "FILE.ron")]
    out: Vec<PathBuf>,
    /// Write the tuned law as a policy file of Kubernetes, KEDA, Dataproc or Spark
    #[arg(long, value_name = "FILE.yaml")]
    export: Option<PathBuf>,
    /// Keep results here, and resume from here [default: beside --out, until the tuning ends]
    #[arg(long, value_name = "FILE")]
    checkpoint: Option<PathBuf>,
    #[command(flatten)]
    changes: SettingFlags,
    #[command(flatten)]
    steering: AgentFlags,
    #[command(flatten)]
    threads: Threads,
    #[command(flatten)]
    reporting: ReportFlags,
}

fn parse_dates(text: &str) -> Result<(String, String)> {
    let ends = text.split_once("..").map(|(from, to)| (from.trim().to_owned(), to.trim().to_owned()));
    ends.ok_or_else(|| {
        Error::input(format_args!("`{text}` is not a range")).help("write it as in 2014-09-08..2014-09-11")
    })
}

impl Tune {
    pub(super) fn execute(mut self, json: bool) -> Result<Exit> {
        // The count is the search's, and must not end up in the tuned scenario.
        let replications = self.changes.replications.take();
        let load = |sources: &[PathBuf]| {
            sources.iter().map(|source| self.steering.load_with(source, &self.changes)).collect::<Result<Vec<_>>>()
        };
        let (mut scenarios, mut options) = (load(&self.scenarios)?, TuneOptions::default());
        options.held_out = load(&self.hold_out)?;
        for (from, to) in &self.hold_out_dates {
            options
                .held_out
                .extend(scenarios.iter().map(|scenario| scenario.between(from, to)).collect::<Result<Vec<_>>>()?);
        }
        if let Some((from, to)) = &self.dates {
            scenarios = scenarios.iter().map(|scenario| scenario.between(from, to)).collect::<Result<_>>()?;
        }
        options.export = self.export;
        (options.fields, options.cost, options.targets) = (self.fields, self.cost, self.targets);
        (options.budget, options.replications) = (self.budget, replications.unwrap_or(options.replications));
        (options.final_replications, options.out, options.checkpoint) =
            (self.final_replications, self.out, self.checkpoint);
        let inputs: Vec<_> = scenarios.iter().chain(&options.held_out).collect();
        let outputs: Vec<_> = options.out.iter().chain(&options.export).chain(&options.checkpoint).cloned().collect();
        self.reporting.present(&inputs, &outputs, json, |_| {
            self.threads.watch(|progress| study::tune(&scenarios, &options, progress))
        })
    }
}
