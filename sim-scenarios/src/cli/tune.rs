//! The arguments of `tune`.

use std::path::PathBuf;

use clap::Args;
use sim_mapreduce::Metric;

use super::arguments::{Changes, Reporting, Threads, by, metric};
use super::terminal::Exit;
use crate::Result;
use crate::study::{self, FieldRange, Target, TuneOptions};

#[derive(Args)]
#[command(mut_arg("replications", |flag| {
    let default = TuneOptions::default().replications;
    flag.help(format!("Replications of each candidate in each scenario [default: {default}]"))
}))]
pub(super) struct Tune {
    /// Scenario files or built-in names, all with the same law
    #[arg(required = true)]
    scenarios: Vec<PathBuf>,
    /// A field of `control` or `sensors` to search, as in sensors.window=1min..30min; may be repeated [default: the
    /// law's usual fields]
    #[arg(long = "vary", value_name = "PATH[=LOW..HIGH]", value_parser = by(str::parse::<FieldRange>), value_delimiter = ',')]
    fields: Vec<FieldRange>,
    /// What to minimise
    #[arg(long, value_name = "METRIC", value_parser = metric(), default_value = TuneOptions::default().cost.name())]
    #[arg(hide_possible_values = true, ignore_case = true)]
    cost: Metric,
    /// What must hold, in quotes, as in 'slo_violation_time<=5min'; may be repeated [default: no longer over the
    /// SLO than at the start]
    #[arg(long = "target", value_name = "TARGET", value_parser = by(str::parse::<Target>), value_delimiter = ',')]
    targets: Vec<Target>,
    /// Judge the winner in this scenario too, which the search never sees; may be repeated
    #[arg(long, value_name = "SCENARIO")]
    hold_out: Vec<PathBuf>,
    /// The most candidates to try
    #[arg(long, value_name = "COUNT", default_value_t = TuneOptions::default().budget)]
    budget: u32,
    /// Replications of each finalist, and then of the winner on fresh seeds
    #[arg(long, value_name = "COUNT", default_value_t = TuneOptions::default().final_replications)]
    final_replications: u32,
    /// Write the tuned scenario; repeat it for the second scenario, and so on
    #[arg(long, value_name = "FILE.ron")]
    out: Vec<PathBuf>,
    /// Keep results here, and resume from here [default: beside --out, until the tuning ends]
    #[arg(long, value_name = "FILE")]
    checkpoint: Option<PathBuf>,
    #[command(flatten)]
    changes: Changes,
    #[command(flatten)]
    threads: Threads,
    #[command(flatten)]
    reporting: Reporting,
}

impl Tune {
    pub(super) fn execute(mut self, json: bool) -> Result<Exit> {
        // The count is the search's, and must not end up in the tuned scenario.
        let replications = self.changes.replications.take();
        let load =
            |sources: &[PathBuf]| sources.iter().map(|source| self.changes.load(source)).collect::<Result<Vec<_>>>();
        let (scenarios, mut options) = (load(&self.scenarios)?, TuneOptions::default());
        options.held_out = load(&self.hold_out)?;
        (options.fields, options.cost, options.targets) = (self.fields, self.cost, self.targets);
        (options.budget, options.replications) = (self.budget, replications.unwrap_or(options.replications));
        (options.final_replications, options.out, options.checkpoint) =
            (self.final_replications, self.out, self.checkpoint);
        let inputs: Vec<_> = scenarios.iter().chain(&options.held_out).collect();
        let outputs: Vec<_> = options.out.iter().chain(&options.checkpoint).cloned().collect();
        self.reporting.present(&inputs, &outputs, json, |_| {
            self.threads.watch(|progress| study::tune(&scenarios, &options, progress))
        })
    }
}
