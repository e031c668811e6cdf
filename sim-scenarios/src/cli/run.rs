//! The arguments of `run`.

use clap::{Args, ValueEnum, value_parser};

use super::agent::AgentFlags;
use super::arguments::{GivenScenario, RecordingFlags, ReportFlags, SimulationFlags, by};
use super::shards::ShardFlags;
use super::terminal::{Exit, show};
use crate::study::explain::{ExplainOptions, explain};
use crate::study::{self, RunOptions};
use crate::{Error, Result, parse_time};

#[derive(Args)]
#[group(skip)]
pub(super) struct Run {
    #[command(flatten)]
    source: GivenScenario,
    #[command(flatten)]
    steering: AgentFlags,
    #[command(flatten)]
    simulating: SimulationFlags,
    #[command(flatten)]
    recording: RecordingFlags,
    #[command(flatten)]
    reporting: ReportFlags,
    #[command(flatten)]
    sharding: ShardFlags,
    #[command(flatten)]
    explaining: ExplainFlags,
}

#[derive(Args)]
struct ExplainFlags {
    /// First tell the first replication event by event: all of a small one, the start of a long one
    #[arg(long, value_name = "DETAIL", num_args = 0..=1, require_equals = true, default_missing_value = "tasks")]
    #[arg(ignore_case = true, conflicts_with = "shard")]
    explain: Option<Detail>,
    /// Begin to tell at this simulated time, as in 90 or 2h
    #[arg(long, value_name = "TIME", value_parser = by(parse_time), requires = "explain")]
    explain_from: Option<f64>,
    /// Tell up to this many events
    #[arg(long, value_name = "COUNT", value_parser = value_parser!(u32).range(1..=1_000_000), requires = "explain")]
    explain_events: Option<u32>,
}

#[derive(Clone, Copy, PartialEq, ValueEnum)]
enum Detail {
    Tasks,
    Jobs,
}

impl ExplainFlags {
    fn options(&self) -> Option<ExplainOptions> {
        Some(ExplainOptions {
            tasks: self.explain? == Detail::Tasks,
            from: self.explain_from.unwrap_or(0.0),
            events: self.explain_events.map(|events| events as usize),
        })
    }
}

impl Run {
    pub(super) fn execute(self, json: bool) -> Result<Exit> {
        let Self { source, steering, simulating, recording, reporting, sharding, explaining } = self;
        let (scenario, mut options) = (steering.load(&source)?, recording.options(&simulating));
        if let Some(shard) = sharding.shard {
            check_can_be_sharded(&options)?;
            return sharding.present(&scenario, &[], &reporting, json, || {
                simulating.watch(|progress| study::run_shard(&scenario, shard, progress))
            });
        }
        reporting.present(&[&scenario], &options.outputs(), json, |pictures| {
            options.pictures = pictures;
            simulating.watch(|progress| {
                let explanation = explaining.options().map(|options| explain(&scenario, options, progress));
                // At once, since the run may take long or fail.
                explanation.iter().filter(|_| !json).try_for_each(|story| show(story, false).map(drop))?;
                let mut run = study::run(&scenario, &options, progress)?;
                run.explanation = explanation;
                Ok(run)
            })
        })
    }
}

fn check_can_be_sharded(options: &RunOptions) -> Result<()> {
    if options.precision.is_some() {
        Err(Error::input(
            "--precision and --rare cannot go with --shard, since no shard sees the interval of the whole run",
        )
        .help("fix the number of replications, as in --replications 1000"))
    } else if !options.outputs().is_empty() || options.series_step.is_some() {
        Err(Error::input("--jobs-csv, --series-csv and --states-csv cannot go with --shard, which keeps only totals")
            .help("write them from a run of a few replications without --shard"))
    } else {
        Ok(())
    }
}
