//! The arguments that name a monitoring export, and those of a back-test against one.

use std::path::PathBuf;

use clap::Args;

use super::arguments::by;
use crate::study::{BacktestOptions, FieldRange, MeasuredTable, NamedColumn};

#[derive(Args)]
pub(super) struct MeasuredFlags {
    /// A table of what a real cluster did: a time, and columns such as nodes and response_time
    #[arg(long, value_name = "FILE")]
    measured: Option<PathBuf>,
    /// The column of --measured that holds a quantity, as in nodes=kube_replicas; may be repeated
    #[arg(long = "column", value_name = "QUANTITY=HEADING", value_parser = by(str::parse::<NamedColumn>))]
    #[arg(requires = "measured")]
    columns: Vec<NamedColumn>,
}

impl MeasuredFlags {
    pub(super) fn table(self) -> Option<MeasuredTable> {
        Some(MeasuredTable { path: self.measured?, columns: self.columns })
    }
}

/// What only the judging of models takes.
const OF_MODELS: [&str; 11] = [
    "predictions",
    "tolerance",
    "over",
    "csv",
    "checkpoint",
    "precision",
    "rare",
    "jobs_csv",
    "series_csv",
    "series_step",
    "states_csv",
];

#[derive(Args)]
#[command(group = clap::ArgGroup::new("backtest").arg("measured").conflicts_with_all(OF_MODELS))]
pub(super) struct BacktestFlags {
    #[command(flatten)]
    measuring: MeasuredFlags,
    /// The date or time in --measured at which the scenario starts [default: that of its recorded load]
    #[arg(long, value_name = "DATE", requires = "measured")]
    start: Option<String>,
    /// Fit a field to --measured, as in cluster.boot=10..600; may be repeated
    #[arg(long = "fit", value_name = "PATH[=LOW..HIGH]", value_parser = by(str::parse::<FieldRange>))]
    #[arg(requires = "measured")]
    unknowns: Vec<FieldRange>,
    /// Fit to the rows up to this date or time, and judge on the later ones [default: the first 70% of them]
    #[arg(long, value_name = "DATE", requires = "unknowns")]
    fit_until: Option<String>,
}

impl BacktestFlags {
    pub(super) fn options(self) -> Option<BacktestOptions> {
        let mut options = BacktestOptions::default();
        (options.measured, options.start) = (self.measuring.table()?, self.start);
        (options.unknowns, options.fit_until) = (self.unknowns, self.fit_until);
        Some(options)
    }
}
