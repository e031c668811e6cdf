//! The arguments of `solve`, and those that it shares with `validate`.

use std::path::PathBuf;

use clap::Args;
use sim_mapreduce::theory::{Horizon, Start};

use super::arguments::{GivenScenario, ReportFlags, by};
use super::progress::Bar;
use super::terminal::Exit;
use crate::study::{self, SolveOptions};
use crate::{Result, parse_time};

#[derive(Args)]
pub(super) struct TransientFlags {
    /// Follow availability and jobs for this long from the start, as in 2h, and find the first outage
    #[arg(long, value_name = "TIME", value_parser = by(parse_time))]
    over: Option<f64>,
    /// The equal steps of --over
    #[arg(long, value_name = "COUNT", default_value_t = 20, requires = "over")]
    steps: u32,
    /// Jobs that are submitted at time 0
    #[arg(long, value_name = "COUNT", default_value_t = 0, requires = "over")]
    start_jobs: u32,
    /// Nodes that fail at time 0
    #[arg(long, value_name = "COUNT", default_value_t = 0, requires = "over")]
    start_down: u32,
    /// There is an outage while fewer nodes than this, or than `cluster.min_up`, are up
    #[arg(long, value_name = "COUNT", default_value_t = 1, requires = "over")]
    min_nodes: u32,
}

impl TransientFlags {
    pub(super) fn horizon(&self) -> Option<Horizon> {
        let start = Start { jobs: self.start_jobs, down: self.start_down };
        self.over.map(|until| Horizon { until, steps: self.steps, start, min_nodes: self.min_nodes })
    }
}

#[derive(Args)]
pub(super) struct Solve {
    #[command(flatten)]
    source: GivenScenario,
    /// Write each state of the generated chain with its stationary probability
    #[arg(long, value_name = "FILE")]
    states_csv: Option<PathBuf>,
    /// Write the generated chain as .drn (Storm), .prism or .tra (PRISM), or .mtx (SciPy, Matlab); may be repeated
    #[arg(long = "export", value_name = "FILE")]
    exports: Vec<PathBuf>,
    /// Give the elasticity of each metric to each rate
    #[arg(long)]
    sensitivities: bool,
    #[command(flatten)]
    following: TransientFlags,
    #[command(flatten)]
    reporting: ReportFlags,
}

impl Solve {
    pub(super) fn execute(self, json: bool) -> Result<Exit> {
        let (scenario, mut options) = (self.source.load()?, SolveOptions::default());
        (options.states_csv, options.exports) = (self.states_csv, self.exports);
        (options.sensitivities, options.horizon) = (self.sensitivities, self.following.horizon());
        self.reporting.present(&[&scenario], &options.outputs()?, json, |_| {
            study::solve_with(&scenario, &options, &Bar::start()?)
        })
    }
}
