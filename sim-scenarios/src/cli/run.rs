//! The arguments of `run`.

use clap::Args;

use super::agent::Steering;
use super::arguments::{Recording, Reporting, Simulating, Source};
use super::shards::Sharding;
use super::terminal::Exit;
use crate::study::{self, RunOptions};
use crate::{Error, Result};

#[derive(Args)]
#[group(skip)]
pub(super) struct Run {
    #[command(flatten)]
    source: Source,
    #[command(flatten)]
    steering: Steering,
    #[command(flatten)]
    simulating: Simulating,
    #[command(flatten)]
    recording: Recording,
    #[command(flatten)]
    reporting: Reporting,
    #[command(flatten)]
    sharding: Sharding,
}

impl Run {
    pub(super) fn execute(self, json: bool) -> Result<Exit> {
        let Self { source, steering, simulating, recording, reporting, sharding } = self;
        let (scenario, mut options) = (steering.load(&source)?, recording.options(&simulating));
        if let Some(shard) = sharding.shard {
            check_can_be_sharded(&options)?;
            return sharding.present(&scenario, &[], &reporting, json, || {
                simulating.watch(|progress| study::run_shard(&scenario, shard, progress))
            });
        }
        reporting.present(&[&scenario], &options.outputs(), json, |pictures| {
            options.pictures = pictures;
            simulating.watch(|progress| study::run(&scenario, &options, progress))
        })
    }
}

fn check_can_be_sharded(options: &RunOptions) -> Result<()> {
    if options.precision.is_some() {
        Err(Error::input("--precision cannot go with --shard, since no shard sees the interval of the whole run")
            .help("fix the number of replications, as in --set run.replications=1000"))
    } else if !options.outputs().is_empty() || options.series_step.is_some() {
        Err(Error::input("--jobs-csv, --series-csv and --states-csv cannot go with --shard, which keeps only totals")
            .help("write them from a run of a few replications without --shard"))
    } else {
        Ok(())
    }
}
