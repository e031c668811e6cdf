//! Spark's dynamic allocation in `spark-defaults.conf`. Keys, units and defaults are those of Spark 3.5's
//! `internal/config/package.scala`.

use std::collections::BTreeMap;
use std::ops::Range;

use sim_mapreduce::control::{DynamicAllocation, Law};
use sim_mapreduce::model::Spec;

use super::Policy;
use super::node::whole;
use crate::output::printable;
use crate::{Error, Result};

const PREFIX: &str = "spark.dynamicAllocation.";
const SERVICE: &str = "spark.shuffle.service.enabled";
const KEYS: [&str; 11] = [
    "enabled",
    "minExecutors",
    "maxExecutors",
    "initialExecutors",
    "schedulerBacklogTimeout",
    "sustainedSchedulerBacklogTimeout",
    "executorIdleTimeout",
    "cachedExecutorIdleTimeout",
    "executorAllocationRatio",
    "shuffleTracking.enabled",
    "shuffleTracking.timeout",
];
/// Each with its milliseconds. A longer suffix comes before one that it ends with.
const UNITS: [(&str, f64); 7] =
    [("us", 1e-3), ("ms", 1.0), ("s", 1e3), ("min", 6e4), ("m", 6e4), ("h", 3.6e6), ("d", 8.64e7)];
/// Spark writes "never" as the largest integer of some type. No run is as long as this.
const NEVER: f64 = 1e9;

/// Spark's properties, by their full names.
struct Properties<'a>(&'a BTreeMap<String, String>);

fn full(key: &str) -> String {
    if key.starts_with("spark.") { key.to_owned() } else { format!("{PREFIX}{key}") }
}

impl Properties<'_> {
    fn get<T>(&self, key: &str, what: &str, read: impl Fn(&str) -> Option<T>) -> Result<Option<T>> {
        let refuse =
            |text| Error::input(format_args!("expected {what}, found `{:.40}`", printable(text))).within(&full(key));
        self.0.get(&full(key)).map(|text| read(&text.trim().to_lowercase()).ok_or_else(|| refuse(text))).transpose()
    }

    fn flag(&self, key: &str) -> Result<Option<bool>> {
        self.get(key, "true or false", |text| text.parse().ok())
    }

    fn count(&self, key: &str) -> Result<Option<u32>> {
        self.get(key, "a whole number", |text| text.parse().ok())
    }

    /// Seconds. A bare number counts units of `unit` milliseconds, to which Spark also cuts the time.
    fn time(&self, key: &str, unit: f64) -> Result<Option<f64>> {
        self.get(key, "a whole number with a unit, such as 60s", |text| {
            let suffixed = UNITS.iter().find_map(|&(suffix, length)| Some((text.strip_suffix(suffix)?, length)));
            let (digits, length) = suffixed.unwrap_or((text, unit));
            Some(((digits.parse::<u64>().ok()? as f64 * length / unit).floor() * unit / 1e3).min(NEVER))
        })
    }
}

/// The dynamic allocation that Spark's `properties` describe, whether or not they turn it on.
pub(crate) fn allocation(properties: &BTreeMap<String, String>) -> Result<Policy> {
    let (given, mut law) = (Properties(properties), DynamicAllocation::default());
    law.scheduler_backlog_timeout =
        given.time("schedulerBacklogTimeout", 1e3)?.unwrap_or(law.scheduler_backlog_timeout);
    law.sustained_scheduler_backlog_timeout = given.time("sustainedSchedulerBacklogTimeout", 1e3)?;
    law.executor_idle_timeout = given.time("executorIdleTimeout", 1e3)?.unwrap_or(law.executor_idle_timeout);
    law.executor_allocation_ratio =
        given.get("executorAllocationRatio", "a number", |text| text.parse().ok())?.unwrap_or(1.0);
    law.shuffle_tracking_timeout = given.time("shuffleTracking.timeout", 1.0)?.filter(|&time| time < NEVER);
    law.cached_executor_idle_timeout = given.time("cachedExecutorIdleTimeout", 1e3)?.filter(|&time| time < NEVER);

    let least = given.count("minExecutors")?.unwrap_or(0);
    let most = given.count("maxExecutors")?.filter(|&most| most < i32::MAX as u32);
    let initial = given.count("initialExecutors")?.max(given.count("spark.executor.instances")?);
    let cpus = given.count("spark.task.cpus")?.unwrap_or(1).max(1);
    let is_on = |key| Ok::<_, Error>(given.flag(key)? == Some(true));
    // An executor that is decommissioned hands its shuffle blocks to the others.
    let migrates = given.flag("shuffleTracking.enabled")? == Some(false)
        && is_on("spark.decommission.enabled")?
        && is_on("spark.storage.decommission.shuffleBlocks.enabled")?;
    Ok(Policy {
        shuffle_service: is_on(SERVICE)? || migrates,
        nodes: initial.map(|initial| initial.max(least)),
        slots: given.count("spark.executor.cores")?.map(|cores| cores / cpus),
        ..Policy::new(Law::DynamicAllocation(law), least, most)
    })
}

/// Each key of a Java properties file, with where its value stands. Of two alike, the later one counts.
fn entries(text: &str) -> BTreeMap<&str, Range<usize>> {
    let (mut entries, mut end, mut goes_on) = (BTreeMap::new(), 0, false);
    for line in text.split_inclusive('\n') {
        let (start, content) = (end, line.trim());
        let is_comment = !goes_on && content.starts_with(['#', '!']);
        if !goes_on && !is_comment && !content.is_empty() {
            let (key, rest) = content.split_at(content.find([' ', '\t', '=', ':']).unwrap_or(content.len()));
            let value = rest.trim_start().strip_prefix(['=', ':']).unwrap_or(rest).trim_start();
            let last = start + line.trim_end().len();
            entries.insert(key, last - value.len()..last);
        }
        (end, goes_on) = (start + line.len(), !is_comment && content.ends_with('\\'));
    }
    entries
}

pub(super) fn read(text: &str) -> Result<Policy> {
    let properties = entries(text).into_iter().map(|(key, value)| (key.to_owned(), text[value].to_owned())).collect();
    let (given, policy) = (Properties(&properties), allocation(&properties)?);
    let own: Vec<_> = properties.keys().filter_map(|key| key.strip_prefix(PREFIX)).collect();
    if let Some(key) = own.iter().find(|key| !KEYS.contains(key)) {
        return Err(Error::input(format_args!("`{PREFIX}{}` is unknown, or is not simulated", printable(key)))
            .suggest(key, KEYS));
    }
    if own.is_empty() || given.flag("enabled")? == Some(false) {
        return Err(
            Error::input("it does not turn dynamic allocation on").help(format_args!("set {PREFIX}enabled true"))
        );
    }
    if given.flag("shuffleTracking.enabled")? == Some(false) && !policy.shuffle_service {
        return Err(Error::input(
            "Spark refuses dynamic allocation with neither shuffle tracking nor a shuffle service",
        )
        .help(format_args!("set {PREFIX}shuffleTracking.enabled or {SERVICE} to true")));
    }
    let cleaning = "spark.cleaner.periodicGC.interval";
    if !policy.shuffle_service && given.time(cleaning, 1e3)?.is_some_and(|interval| interval != 1800.0) {
        return Err(Error::input("only the default of 30min is simulated").within(cleaning).help("leave it out"));
    }
    Ok(policy)
}

/// What a policy's file says under each key. None leaves it to Spark's default.
fn settings(policy: &Policy) -> Result<Vec<(&'static str, Option<String>)>> {
    let Law::DynamicAllocation(law) = &policy.law else { unreachable!("only this law is read from such a file") };
    let seconds = |key: &'static str, time: Option<f64>| {
        let time = time.map(|time| whole("Spark", &format!("`{key}`, in seconds,"), time, NEVER)).transpose()?;
        Ok::<_, Error>((key, time.map(|time| format!("{time}s"))))
    };
    let count = |key, count: Option<u32>| (key, count.map(|count| count.to_string()));
    let tracking = law.shuffle_tracking_timeout.map(|time| match time.fract() == 0.0 {
        true => format!("{time}s"),
        false => format!("{:.0}ms", 1e3 * time),
    });
    Ok(vec![
        count("minExecutors", Some(policy.min_nodes)),
        count("maxExecutors", policy.max_nodes),
        count("initialExecutors", policy.nodes),
        seconds("schedulerBacklogTimeout", Some(law.scheduler_backlog_timeout))?,
        seconds("sustainedSchedulerBacklogTimeout", law.sustained_scheduler_backlog_timeout)?,
        seconds("executorIdleTimeout", Some(law.executor_idle_timeout))?,
        seconds("cachedExecutorIdleTimeout", law.cached_executor_idle_timeout)?,
        ("executorAllocationRatio", Some(law.executor_allocation_ratio.to_string())),
        ("shuffleTracking.timeout", tracking),
        (SERVICE, Some(policy.shuffle_service.to_string())),
    ])
}

pub(super) fn write(law: &DynamicAllocation, spec: &Spec, original: Option<&Policy>) -> Result<String> {
    let (least, most) = spec.size_range();
    // Spark refuses to start with more executors than its most.
    let nodes = original.map_or(Some(spec.cluster.nodes.initial()), |before| before.nodes.map(|nodes| nodes.min(most)));
    let shuffle_service = spec.cluster.shuffle_service;
    let policy =
        Policy { nodes, shuffle_service, ..Policy::new(Law::DynamicAllocation(law.clone()), least, Some(most)) };
    let fresh = format!("{PREFIX}enabled true\n{PREFIX}shuffleTracking.enabled {}\n", !shuffle_service);
    let (mut text, old) = (original.map_or(fresh, |before| before.text.clone()), original.map(settings).transpose()?);
    let newline = if text.contains("\r\n") { "\r\n" } else { "\n" };
    for setting in settings(&policy)? {
        let (key, Some(value)) = (full(setting.0), &setting.1) else { continue };
        match entries(&text).remove(key.as_str()) {
            _ if old.as_ref().is_some_and(|old| old.contains(&setting)) => {}
            Some(place) => text.replace_range(place, value),
            // The lines are added to a user's own, and must not turn off a service that the cluster has since got.
            None if key == SERVICE && !shuffle_service => {}
            None => text += &format!("{}{key} {value}{newline}", if text.ends_with('\n') { "" } else { newline }),
        }
    }
    Ok(text)
}
