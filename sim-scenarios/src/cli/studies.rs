//! The arguments of the commands that validate, sweep, compare and size.

use std::path::PathBuf;

use clap::builder::{PossibleValuesParser, TypedValueParser};
use clap::{Args, value_parser};
use sim_mapreduce::Metric;
use sim_mapreduce::model::limits;

use super::agent::AgentFlags;
use super::arguments::{
    GivenScenario, RecordingFlags, ReportFlags, SettingFlags, SimulationFlags, Threads, by, metric,
};
use super::measured::BacktestFlags;
use super::shards::ShardFlags;
use super::solve::TransientFlags;
use super::terminal::Exit;
use crate::study::{self, Axis, CompareOptions, Mode, Plan, Resource, SizeOptions, SweepOptions, Target};
use crate::{Error, Result, Scenario, parse_share};

#[derive(Args)]
pub(super) struct VerdictFlags {
    /// The relative error within which a prediction agrees
    #[arg(long, value_name = "SHARE", value_parser = by(parse_share), default_value = "2%")]
    tolerance: f64,
}

#[derive(Args)]
#[group(skip)]
pub(super) struct Validate {
    #[command(flatten)]
    judging: VerdictFlags,
    /// Judge your own model too: a CSV with a column for each metric and for each path that varies
    #[arg(long, value_name = "FILE")]
    predictions: Option<PathBuf>,
    #[command(flatten)]
    backtesting: BacktestFlags,
    #[command(flatten)]
    following: TransientFlags,
    /// The paths that are simulated to judge --over
    #[arg(long, value_name = "COUNT", default_value_t = 10_000, requires = "over")]
    #[arg(value_parser = value_parser!(u32).range(2..=i64::from(limits::REPLICATIONS)))]
    paths: u32,
    #[command(flatten)]
    tables: TableFlags,
    #[command(flatten)]
    simulating: SimulationFlags,
    #[command(flatten)]
    recording: RecordingFlags,
    #[command(flatten)]
    reporting: ReportFlags,
}

#[derive(Args)]
struct TableFlags {
    /// Write a tidy table, with a row for each point, source and metric
    #[arg(long, value_name = "FILE")]
    csv: Option<PathBuf>,
    /// Keep finished points here, and resume from here [default: beside --csv, until it is written]
    #[arg(long, value_name = "FILE")]
    checkpoint: Option<PathBuf>,
}

impl TableFlags {
    fn options(self, judging: &VerdictFlags, simulating: &SimulationFlags) -> SweepOptions {
        let mut options = SweepOptions::default();
        (options.csv, options.checkpoint) = (self.csv, self.checkpoint);
        (options.tolerance, options.precision) = (judging.tolerance, simulating.precision());
        options
    }
}

impl Validate {
    pub(super) fn execute(self, mut scenario: Scenario, is_demo: bool, json: bool) -> Result<Exit> {
        let Self { judging, predictions, backtesting, following, paths, tables, simulating, recording, reporting } =
            self;
        if let Some(mut options) = backtesting.options() {
            options.outputs = reporting.outputs();
            let backtest = |_| simulating.watch(|progress| study::backtest(&scenario, &options, progress));
            return reporting.present(&[&scenario], &[], json, backtest);
        }
        let plans = predictions
            .as_deref()
            .map_or(Ok(vec![Plan::default()]), |path| study::read_predictions(path, &mut scenario))?;
        let mut single = recording.options(&simulating);
        if let ([plan], None, None) = (&plans[..], &tables.csv, &tables.checkpoint) {
            let scenario = scenario.with(&plan.settings)?;
            return reporting.present(&[&scenario], &single.outputs(), json, |pictures| {
                single.pictures = pictures;
                simulating.watch(|progress| {
                    let validate = || study::validate(&scenario, &plan.own, judging.tolerance, &single, progress);
                    let validation = match following.horizon() {
                        Some(horizon) => study::validate_over_time(&scenario, (horizon, paths), progress, validate),
                        None => validate(),
                    };
                    Ok(study::Validation { is_brief: is_demo, ..validation? })
                })
            });
        }
        if following.horizon().is_some() {
            return Err(
                Error::input("--over is for a single point").help("leave out --csv, --checkpoint and further points")
            );
        }
        if !single.outputs().is_empty() {
            return Err(Error::input("the CSV files of jobs, series and states are for a single point")
                .help("write them with `mrsim run --set …`"));
        }
        let mut options = tables.options(&judging, &simulating);
        options.validate(&plans);
        sweep(&scenario, &plans, &options, &simulating, &reporting, json)
    }
}

fn sweep(
    scenario: &Scenario,
    plans: &[Plan],
    options: &SweepOptions,
    simulating: &SimulationFlags,
    reporting: &ReportFlags,
    json: bool,
) -> Result<Exit> {
    let outputs: Vec<_> = options.csv.iter().chain(&options.checkpoint).cloned().collect();
    reporting.present(&[scenario], &outputs, json, |_| {
        simulating.watch(|progress| study::sweep(scenario, plans, options, progress))
    })
}

const VARY: &str = "A path and its values: a list (cluster.nodes=2,4,8), a range (1..10), with a step (0.1..0.9:0.1) or a \
                    factor (1..1000:x10); repeat it for a grid";

#[derive(Args)]
pub(super) struct Sweep {
    #[command(flatten)]
    source: GivenScenario,
    #[arg(long = "vary", value_name = "PATH=VALUES", value_parser = by(str::parse::<Axis>), required = true, help = VARY)]
    axes: Vec<Axis>,
    #[command(flatten)]
    steering: AgentFlags,
    /// What to do at each point
    #[arg(long, default_value = "simulate", ignore_case = true)]
    #[arg(value_parser = one_of([("simulate", Mode::Simulate), ("solve", Mode::Solve), ("both", Mode::Both)]))]
    mode: Mode,
    /// A metric to show in the table; the files and --json have them all
    #[arg(long = "metric", value_name = "METRIC", value_parser = metric(), default_value = "response_time")]
    #[arg(value_delimiter = ',', hide_possible_values = true, ignore_case = true)]
    metrics: Vec<Metric>,
    #[command(flatten)]
    tables: TableFlags,
    #[command(flatten)]
    judging: VerdictFlags,
    #[command(flatten)]
    simulating: SimulationFlags,
    #[command(flatten)]
    reporting: ReportFlags,
    #[command(flatten)]
    sharding: ShardFlags,
}

pub(super) fn one_of<T: Copy + Send + Sync + 'static, const N: usize>(
    choices: [(&'static str, T); N],
) -> impl TypedValueParser<Value = T> {
    let find =
        move |name: String| choices.iter().find(|choice| choice.0.eq_ignore_ascii_case(&name)).map(|choice| choice.1);
    PossibleValuesParser::new(choices.map(|choice| choice.0)).try_map(move |name| find(name).ok_or("unknown choice"))
}

impl Sweep {
    pub(super) fn execute(self, json: bool) -> Result<Exit> {
        let (scenario, plans) = (
            self.steering.load(&self.source)?,
            Axis::grid(&self.axes)?.into_iter().map(Plan::from).collect::<Vec<_>>(),
        );
        let mut options = self.tables.options(&self.judging, &self.simulating);
        (options.mode, options.shown) = (self.mode, self.metrics);
        if let Some(shard) = self.sharding.shard {
            return self.sharding.present(&scenario, options.checkpoint.as_slice(), &self.reporting, json, || {
                self.simulating.watch(|progress| study::sweep_shard(&scenario, &plans, &options, shard, progress))
            });
        }
        sweep(&scenario, &plans, &options, &self.simulating, &self.reporting, json)
    }
}

#[derive(Args)]
pub(super) struct Compare {
    /// Scenario files or built-in names; the first is the baseline
    #[arg(required = true)]
    scenarios: Vec<PathBuf>,
    #[arg(long = "vary", value_name = "PATH=VALUES", value_parser = by(str::parse::<Axis>), help = VARY)]
    axes: Vec<Axis>,
    #[command(flatten)]
    changes: SettingFlags,
    #[command(flatten)]
    steering: AgentFlags,
    #[command(flatten)]
    simulating: SimulationFlags,
    #[command(flatten)]
    reporting: ReportFlags,
}

impl Compare {
    pub(super) fn execute(self, json: bool) -> Result<Exit> {
        let loaded = self.steering.load_rivals(&self.scenarios, &self.changes)?;
        let laws: Vec<_> = self.steering.laws().collect();
        let variants = study::variants(&self.scenarios, &loaded, &Axis::grid(&self.axes)?, &laws)?;
        self.reporting.present(&loaded.iter().collect::<Vec<_>>(), &[], json, |pictures| {
            let mut options = CompareOptions::default();
            (options.precision, options.pictures) = (self.simulating.precision(), pictures);
            self.simulating.watch(|progress| study::compare(&variants, &options, progress))
        })
    }
}

#[derive(Args)]
pub(super) struct Size {
    #[command(flatten)]
    source: GivenScenario,
    /// What must hold, in quotes, as in 'cluster_availability>=0.9999' or 'response_time_p95<=2'; may be repeated
    #[arg(long = "target", value_name = "TARGET", value_parser = by(str::parse::<Target>), required = true, value_delimiter = ',')]
    targets: Vec<Target>,
    /// What to find the fewest of
    #[arg(long, default_value = "nodes", ignore_case = true, value_parser = one_of(Resource::NAMED))]
    find: Resource,
    /// The largest size to try
    #[arg(long, default_value_t = SizeOptions::default().max, value_parser = value_parser!(u32).range(1..=i64::from(limits::NODES)))]
    max: u32,
    /// The most replications to spend on a size whose interval straddles a target
    #[arg(long, value_name = "COUNT", default_value_t = SizeOptions::default().max_replications)]
    #[arg(value_parser = value_parser!(u32).range(1..=i64::from(limits::REPLICATIONS)))]
    max_replications: u32,
    #[command(flatten)]
    threads: Threads,
    #[command(flatten)]
    reporting: ReportFlags,
}

impl Size {
    pub(super) fn execute(self, json: bool) -> Result<Exit> {
        let (scenario, mut options) = (self.source.load()?, SizeOptions::default());
        (options.targets, options.resource) = (self.targets, self.find);
        (options.max, options.max_replications) = (self.max, self.max_replications);
        self.reporting.present(&[&scenario], &[], json, |_| {
            self.threads.watch(|progress| study::size(&scenario, &options, progress))
        })
    }
}
