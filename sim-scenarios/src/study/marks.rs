//! Estimates by metric, with and without their marks of doubt.
//!
//! An outcome holds both, because `Estimate` has no room for a mark. It writes the marked ones.

use std::collections::BTreeMap;

use sim_core::stats::Estimate;
use sim_mapreduce::Metric;
use sim_mapreduce::experiment::Marked;

use crate::{Error, Result};

/// Each metric's estimate; None where it is undefined.
pub type Metrics = BTreeMap<Metric, Option<Estimate>>;

/// Each metric's estimate with its mark of doubt; None where it is undefined.
pub type MarkedMetrics = BTreeMap<Metric, Option<Marked>>;

/// The metric with this name, or an error that suggests one.
pub(crate) fn parse_metric(name: &str) -> Result<Metric> {
    let unknown =
        || Error::input(format_args!("unknown metric `{name}`")).suggest(name, Metric::all().map(Metric::name));
    Metric::from_name(name).ok_or_else(unknown)
}

pub(crate) fn unmarked(marked: &MarkedMetrics) -> Metrics {
    marked.iter().map(|(&metric, marked)| (metric, marked.map(|marked| marked.estimate))).collect()
}

/// For a type with `#[serde(remote = "Self")]`: reading it fills its `metrics` from its `marked`.
macro_rules! read_through_marked {
    ($type:ty) => {
        impl serde::Serialize for $type {
            fn serialize<S: serde::Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
                Self::serialize(self, serializer)
            }
        }

        impl<'de> serde::Deserialize<'de> for $type {
            fn deserialize<D: serde::Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
                let read = Self::deserialize(deserializer)?;
                Ok(Self { metrics: $crate::study::marks::unmarked(&read.marked), ..read })
            }
        }
    };
}
pub(super) use read_through_marked;
