//! The arguments of the commands that read job histories and failure logs.

use std::path::PathBuf;

use clap::{Args, value_parser};
use sim_mapreduce::model::limits;

use super::arguments::{ReportFlags, by};
use super::progress::Bar;
use super::studies::one_of;
use super::terminal::Exit;
use crate::study::{self, ImportOptions, ReplayOptions};
use crate::{ApplicationKind, Result, Setting};

fn condition(text: &str) -> Result<(String, String), &'static str> {
    let (column, value) = text.split_once('=').ok_or("write it as COLUMN=VALUE, as in system=20")?;
    Ok((column.trim().to_owned(), value.trim().to_owned()))
}

#[derive(Args)]
struct SparkKind {
    /// Take Spark's applications for batches, whose jobs wait for the earlier ones, or for streams, whose jobs keep
    /// their arrival times [default: as each log suggests]
    #[arg(long = "as", value_name = "KIND", ignore_case = true)]
    #[arg(value_parser = one_of(ApplicationKind::NAMED))]
    kind: Option<ApplicationKind>,
}

#[derive(Args)]
pub(super) struct Import {
    /// Spark event logs, Rumen, .jhist or SLS files, topologies, failure logs, or folders of them; plain or packed
    #[arg(required = true)]
    files: Vec<PathBuf>,
    /// Write the scenario here, and print how well it fits [default: print the scenario]
    #[arg(long, short, value_name = "FILE.ron")]
    out: Option<PathBuf>,
    /// Fit job classes and arrivals, in place of listing the jobs
    #[arg(long)]
    fit: bool,
    /// List the logged outages, in place of fitting uptimes and repairs
    #[arg(long)]
    outages: bool,
    /// How many nodes the cluster had [default: as many as the files name]
    #[arg(long, value_name = "COUNT", value_parser = value_parser!(u32).range(1..=i64::from(limits::NODES)))]
    nodes: Option<u32>,
    #[command(flatten)]
    spark: SparkKind,
    /// The column of a failure log that names the node
    #[arg(long, value_name = "HEADING")]
    node_column: Option<String>,
    /// The column with the start of each outage
    #[arg(long, value_name = "HEADING")]
    start_column: Option<String>,
    /// The column with the end of each outage
    #[arg(long, value_name = "HEADING")]
    end_column: Option<String>,
    /// The unit of a failure log's times, as in ms, or the format of its dates, as in %d/%m/%Y
    #[arg(long, value_name = "FORMAT")]
    time_format: Option<String>,
    /// The time zone of a failure log's dates, as in Europe/Paris [default: UTC]
    #[arg(long, value_name = "ZONE", allow_hyphen_values = true)]
    zone: Option<String>,
    /// Keep only the rows of a failure log that have this value; may be repeated
    #[arg(long = "where", value_name = "COLUMN=VALUE", value_parser = condition)]
    only: Vec<(String, String)>,
    /// Change a field of the scenario, as in cluster.scheduler=Fair; may be repeated
    #[arg(long = "set", value_name = "PATH=VALUE", value_parser = by(str::parse::<Setting>))]
    settings: Vec<Setting>,
    #[command(flatten)]
    reporting: ReportFlags,
}

impl Import {
    pub(super) fn execute(self, json: bool) -> Result<Exit> {
        let mut options = ImportOptions::default();
        (options.files, options.out, options.settings) = (self.files, self.out, self.settings);
        (options.fit, options.outages, options.nodes) = (self.fit, self.outages, self.nodes);
        options.kind = self.spark.kind;
        let columns = &mut options.columns;
        (columns.node, columns.start, columns.end) = (self.node_column, self.start_column, self.end_column);
        (columns.time_format, columns.zone) = (self.time_format, self.zone);
        (columns.only, options.outputs) = (self.only, self.reporting.outputs());
        self.reporting.present(&[], &[], json, |_| study::import(&options, &Bar::start()?))
    }
}

#[derive(Args)]
pub(super) struct Replay {
    /// The Spark event logs, or Rumen, .jhist or SLS files, whose jobs are simulated, or folders of them
    #[arg(required = true)]
    files: Vec<PathBuf>,
    /// Other runs of a Spark application, or the histories in which Hadoop's overheads are measured; replayed jobs
    /// among them are left out
    #[arg(long, value_name = "FILES", num_args = 1..)]
    train: Vec<PathBuf>,
    #[command(flatten)]
    spark: SparkKind,
    /// Change a field of `cluster`, of `hadoop` or of Spark's `control`, as in cluster.nodes=8 for 8 nodes or executors;
    /// may be repeated
    #[arg(long = "set", value_name = "PATH=VALUE", value_parser = by(str::parse::<Setting>))]
    settings: Vec<Setting>,
    #[command(flatten)]
    reporting: ReportFlags,
}

impl Replay {
    pub(super) fn execute(self, json: bool) -> Result<Exit> {
        let mut options = ReplayOptions::default();
        (options.files, options.train, options.kind) = (self.files, self.train, self.spark.kind);
        (options.settings, options.outputs) = (self.settings, self.reporting.outputs());
        options.pictures = self.reporting.is_wanted();
        self.reporting.present(&[], &[], json, |_| study::replay(&options, &Bar::start()?))
    }
}
