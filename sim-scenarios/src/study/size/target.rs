use std::fmt::{self, Display};
use std::str::FromStr;

use serde::{Serialize, Serializer};
use sim_mapreduce::Metric;
use sim_mapreduce::experiment::{Marked, Results};

use crate::input::units::{parse_rate, parse_time};
use crate::output::format::tidy;
use crate::study::parse_metric;
use crate::{Error, Result, Scenario};

/// A bound on a metric, written `response_time_p95<=2` or `cluster_availability>=99.99%`.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub struct Target {
    /// The metric.
    pub metric: Metric,
    /// Whether the bound is a ceiling, not a floor.
    pub at_most: bool,
    /// The bound.
    pub bound: f64,
    /// Whether the bound is a share of the measured time, as in `slo_violation_time<=1%`.
    pub is_share_of_time: bool,
    /// The class of jobs that it is about, as in `etl.response_time<=1h`.
    pub class: Option<&'static str>,
}

impl Target {
    pub(crate) fn new(metric: Metric, at_most: bool, bound: f64) -> Self {
        Self { metric, at_most, bound, is_share_of_time: false, class: None }
    }

    /// With its bound in the metric's unit, for replications that measure this many `seconds`.
    pub(crate) fn over(self, seconds: f64) -> Self {
        let bound = if self.is_share_of_time { self.bound * seconds } else { self.bound };
        Self { bound, is_share_of_time: false, ..self }
    }

    /// Its metric, after its class if it has one.
    pub(crate) fn subject(&self) -> String {
        self.class.map_or(self.metric.to_string(), |class| format!("{class}.{}", self.metric))
    }

    /// Refuses a class that `scenario` lacks, or a time over an SLO that the class lacks.
    pub(crate) fn check(&self, scenario: &Scenario) -> Result<()> {
        let (Some(class), workload) = (self.class, &scenario.model().workload) else { return Ok(()) };
        let refuse = |cause: std::fmt::Arguments<'_>| Error::input(cause).within(scenario.name());
        if !workload.class_names().contains(&class) {
            return Err(refuse(format_args!("there is no class `{class}`")).suggest(class, workload.class_names()));
        }
        let has_slo = workload.jobs.iter().any(|of| of.name == class && of.slo_response_time.is_some());
        match self.metric == Metric::SloViolationTime && !has_slo {
            true => Err(refuse(format_args!("`{class}` has no SLO")).help("give the class `slo: (response_time: …)`")),
            false => Ok(()),
        }
    }

    /// The estimate that it bounds.
    pub(crate) fn value(&self, results: &Results) -> Option<Marked> {
        let Some(class) = self.class else { return results.marked(self.metric) };
        results
            .class_marked(results.model().workload.class_names().iter().position(|name| *name == class)?, self.metric)
    }

    /// How far `value` is on the wrong side; 0 or less if it meets the target.
    pub(crate) fn shortfall(&self, value: f64) -> f64 {
        if self.at_most { value - self.bound } else { self.bound - value }
    }

    /// Whether `results` show it to be met although their estimate is doubtful. Only a ceiling on the time over the
    /// SLO can be, by a bound that does not rest on the interval alone.
    pub(crate) fn is_met_beyond_doubt(&self, results: &Results) -> bool {
        self.metric == Metric::SloViolationTime
            && self.at_most
            && results.most_violation().is_some_and(|most| most <= self.over(results.replication_seconds()).bound)
    }

    /// Whether more nodes or crews bring it nearer, as they do not for a cap on cost.
    pub(super) fn is_helped_by_more(&self) -> bool {
        let rises = self.metric.is_availability()
            || matches!(
                self.metric,
                Metric::Throughput | Metric::NodesUp | Metric::NodeHours | Metric::Cost | Metric::DataLocality
            );
        rises != self.at_most
    }
}

impl FromStr for Target {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        const FORM: &str = "write it as in 'response_time_p95<=2', in quotes so that the shell leaves < and > alone";
        let (name, bound) = text
            .split_once(['<', '>', '≤', '≥'])
            .ok_or_else(|| Error::input(format_args!("`{text}` is not a target")).help(FORM))?;
        let (name, bound) = (name.trim(), bound.trim_start_matches('=').trim());
        // Targets are few, and are copied freely, so a class's name is kept for good.
        let dot = name.match_indices('.').map(|dot| dot.0).rfind(|&dot| !name[dot + 1..].starts_with(char::is_numeric));
        let class = dot.map(|dot| &*name[..dot].to_owned().leak());
        let metric = parse_metric(&name[dot.map_or(0, |dot| dot + 1)..])?;
        if class.is_some() && !metric.is_per_class() {
            return Err(Error::input(format_args!("{metric} is of the whole cluster")).help("leave the class out"));
        }
        let number = |text: &str| {
            text.trim().parse::<f64>().map_err(|_| Error::input(format_args!("`{bound}` is not a number")).help(FORM))
        };
        let is_share_of_time = metric == Metric::SloViolationTime && bound.ends_with('%');
        let is_share = metric.is_share() || is_share_of_time;
        let value = match (metric.unit(), bound.strip_suffix('%')) {
            (_, Some(percent)) if is_share => number(&format!("{}e-2", percent.trim()))?,
            ("s", _) => parse_time(bound)?,
            ("jobs/s", _) => parse_rate(bound)?,
            _ => number(bound)?,
        };
        if !(0.0..=if is_share { 1.0 } else { f64::MAX }).contains(&value) {
            return Err(Error::input(format_args!("{metric} can never be {bound}"))
                .help("write a share as in 0.999 or 99.9%, and nothing below 0"));
        }
        Ok(Self { metric, at_most: text.contains(['<', '≤']), bound: value, is_share_of_time, class })
    }
}

impl Display for Target {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(out, "{}{}=", self.subject(), if self.at_most { '<' } else { '>' })?;
        if self.is_share_of_time { write!(out, "{}%", tidy(100.0 * self.bound)) } else { write!(out, "{}", self.bound) }
    }
}

impl Serialize for Target {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_str(self)
    }
}
