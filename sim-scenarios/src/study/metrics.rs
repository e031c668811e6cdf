//! Results by metric.

use std::collections::BTreeMap;

use sim_mapreduce::Metric;
use sim_mapreduce::experiment::Marked;

use crate::{Error, Result};

/// Each metric's estimate, or its bound; None where it is undefined or has no finite value.
pub type Metrics = BTreeMap<Metric, Option<Marked>>;

/// The metric with this name, or an error that suggests one.
pub(crate) fn parse_metric(name: &str) -> Result<Metric> {
    let unknown =
        || Error::input(format_args!("unknown metric `{name}`")).suggest(name, Metric::all().map(Metric::name));
    Metric::from_name(name).ok_or_else(unknown)
}
