//! Arguments that several commands share.

use std::path::{Path, PathBuf};

use clap::builder::TypedValueParser;
use clap::{ArgGroup, Args, value_parser};
use sim_mapreduce::Metric;
use sim_mapreduce::experiment::{Precision, Progress};
use sim_mapreduce::model::limits;

use super::destination::Destination;
use super::progress::Bar;
use super::terminal::{Exit, show};
use crate::report::Report;
use crate::study::{RunOptions, parse_metric};
use crate::{Error, Result, Scenario, Setting, parse_share, parse_time};

/// Adapts one of our parsers to clap, which prints its own "error:" before the message.
pub(super) fn by<T>(parse: fn(&str) -> Result<T>) -> impl Fn(&str) -> Result<T, String> + Clone {
    move |text| parse(text).map_err(|error| error.unlabelled())
}

pub(super) fn metric() -> impl TypedValueParser<Value = Metric> {
    by(parse_metric)
}

#[derive(Args)]
pub(super) struct GivenScenario {
    /// A scenario file, or the name of a built-in one
    pub(super) scenario: PathBuf,
    #[command(flatten)]
    pub(super) changes: SettingFlags,
}

impl GivenScenario {
    pub(super) fn load(&self) -> Result<Scenario> {
        self.changes.load(&self.scenario)
    }
}

#[derive(Args)]
pub(super) struct SettingFlags {
    /// Change a field of the scenario, as in cluster.nodes=8; may be repeated
    #[arg(long = "set", value_name = "PATH=VALUE", value_parser = by(str::parse::<Setting>))]
    settings: Vec<Setting>,
    /// The root of the random streams, in place of the scenario's
    #[arg(long)]
    seed: Option<u64>,
    /// The number of replications, in place of the scenario's
    #[arg(long, value_name = "COUNT")]
    pub(super) replications: Option<u32>,
}

impl SettingFlags {
    pub(super) fn settings(&self) -> Vec<Setting> {
        let seed = self.seed.map(|seed| Setting::new("run.seed", seed));
        let replications = self.replications.map(|count| Setting::new("run.replications", count));
        self.settings.iter().cloned().chain(seed).chain(replications).collect()
    }

    pub(super) fn load(&self, scenario: &Path) -> Result<Scenario> {
        let scenario = Scenario::load(scenario, &self.settings())?;
        scenario.model().instability().inspect(|instability| super::terminal::forewarn(instability.to_string()));
        Ok(scenario)
    }
}

#[derive(Args)]
pub(super) struct Threads {
    /// Threads to use; the results do not depend on it [default: all cores]
    #[arg(long, value_parser = value_parser!(u16).range(1..=1024))]
    threads: Option<u16>,
}

impl Threads {
    /// Runs `study` on the threads asked for, under a progress bar that listens for Ctrl-C.
    pub(super) fn watch<T: Send>(&self, study: impl FnOnce(&dyn Progress) -> Result<T> + Send) -> Result<T> {
        let pool = rayon::ThreadPoolBuilder::new().num_threads(self.threads.map_or(0, usize::from)).build();
        let pool =
            pool.map_err(|error| Error::run(format_args!("cannot start threads: {error}")).help("lower --threads"))?;
        let bar = Bar::start()?;
        pool.install(|| study(&bar))
    }
}

#[derive(Args)]
#[command(group = ArgGroup::new("effort").args(["precision", "rare"]).multiple(true))]
pub(super) struct SimulationFlags {
    #[command(flatten)]
    threads: Threads,
    /// Simulate until the interval's half-width is this share of the estimate, as in 1%
    #[arg(long, value_name = "SHARE", value_parser = by(parse_share))]
    precision: Option<f64>,
    /// The metric that --precision is about
    #[arg(long, value_name = "METRIC", value_parser = metric(), default_value = "response_time")]
    #[arg(requires = "precision", hide_possible_values = true, ignore_case = true)]
    precision_of: Metric,
    /// Estimate this availability, data_loss, job_failures or deadline_misses by splitting, to --precision or else to 10%
    #[arg(long, value_name = "METRIC", value_parser = metric(), conflicts_with = "precision_of")]
    #[arg(hide_possible_values = true, ignore_case = true)]
    rare: Option<Metric>,
    /// The budget of --precision; under --rare or with no run.until, each stands for 500,000 events
    #[arg(long, value_name = "COUNT", default_value_t = 4096, requires = "effort")]
    #[arg(value_parser = value_parser!(u32).range(2..=i64::from(limits::REPLICATIONS)))]
    max_replications: u32,
}

impl SimulationFlags {
    pub(super) fn precision(&self) -> Option<Precision> {
        Precision::asked(self.precision_of, self.precision, self.rare, self.max_replications)
    }

    pub(super) fn watch<T: Send>(&self, study: impl FnOnce(&dyn Progress) -> Result<T> + Send) -> Result<T> {
        self.threads.watch(study)
    }
}

#[derive(Args)]
pub(super) struct RecordingFlags {
    /// Write a row for each job
    #[arg(long, value_name = "FILE")]
    jobs_csv: Option<PathBuf>,
    /// Write load, queue, nodes, utilisation and response over time
    #[arg(long, value_name = "FILE")]
    series_csv: Option<PathBuf>,
    /// The time between rows of the series, as in 30 or 5min [default: 200 to 500 rows a replication]
    #[arg(long, value_name = "TIME", value_parser = by(parse_time))]
    series_step: Option<f64>,
    /// Write the share of time in each state of (jobs, jobs reducing, nodes up), beside a chain's
    #[arg(long, value_name = "FILE")]
    states_csv: Option<PathBuf>,
}

impl RecordingFlags {
    pub(super) fn options(self, simulating: &SimulationFlags) -> RunOptions {
        let mut options = RunOptions::default();
        (options.precision, options.states_csv) = (simulating.precision(), self.states_csv);
        (options.jobs_csv, options.series_csv, options.series_step) =
            (self.jobs_csv, self.series_csv, self.series_step);
        options
    }
}

#[derive(Args)]
pub(super) struct ReportFlags {
    /// Write the answer and its figures as one offline page
    #[arg(long, value_name = "FILE.html")]
    report: Option<PathBuf>,
    /// Write each figure as an SVG file in this folder
    #[arg(long, value_name = "FOLDER")]
    figures: Option<PathBuf>,
}

impl ReportFlags {
    pub(super) fn is_wanted(&self) -> bool {
        self.report.is_some() || self.figures.is_some()
    }

    pub(super) fn outputs(&self) -> Vec<PathBuf> {
        self.report.iter().cloned().collect()
    }

    /// Does `study`, which is told whether to keep pictures, then prints its outcome and writes its report.
    pub(super) fn present<T: Report + 'static>(
        &self,
        scenarios: &[&Scenario],
        outputs: &[PathBuf],
        json: bool,
        study: impl FnOnce(bool) -> Result<T>,
    ) -> Result<Exit> {
        let destination = Destination::new(self.report.as_deref(), self.figures.as_deref(), scenarios, outputs)?;
        let result = study(destination.is_wanted());
        // The table, the report and the study's own files are each worth having if another cannot be written.
        let outcome = result.as_ref().or_else(|error| error.outcome().ok_or_else(|| error.clone()))?;
        let exit = show(outcome, json);
        let written = destination.write(outcome);
        result.and(written).and(exit)
    }
}
