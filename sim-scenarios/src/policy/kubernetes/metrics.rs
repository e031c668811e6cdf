//! What an HPA's metrics and KEDA's triggers share: what they count, and where their targets stand.

use serde_json::Value as Json;
use sim_mapreduce::control::{Hpa, MetricType, Setup, Signal, Trigger};

use super::name_of;
use crate::output::format::tidy;
use crate::policy::Policy;
use crate::policy::node::{Node, place, whole};
use crate::{Error, Result};

/// The annotation that says what the metrics other than the CPU count, and the names that it takes.
const COUNTS: &str = "mrsim/counts";
const COUNTED: &[(&str, Signal)] = &[
    ("waiting_tasks", Signal::QueuePerNode),
    ("ready_tasks", Signal::TasksPerNode),
    ("jobs", Signal::ClientsPerNode),
    ("jobs_per_second", Signal::ArrivalsPerNode),
];
/// Parts of a metric's name or query, without blanks, underscores and hyphens, that tell what it measures.
const RATES: &[&str] = &["rate(", "persecond", "rps", "qps", "requestrate", "httprequests", "requestcount"];
const PRESENT: &[&str] = &["inflight", "inprogress", "concurren", "activerequests", "activeconnections"];
const TIMES: &[&str] = &["latency", "duration", "responsetime", "oldest", "lagseconds", "ageseconds"];
const USAGES: &[&str] = &[
    "utilization",
    "utilisation",
    "cpuusage",
    "cpuseconds",
    "gpuutil",
    "dutycycle",
    "memoryusage",
    "workingset",
    "bytes",
];
const SPANS: &[&str] = &["increase(", "perminute", ")*60", "60*sum(", "requestcountpertarget"];

/// Where a target stands in a document.
#[derive(Clone, Debug)]
pub(in crate::policy) struct Target {
    /// The JSON pointer to the map that holds it, and its key there.
    pub(super) map: String,
    pub(super) key: &'static str,
    /// The key of KEDA's level of activity, beside it.
    pub(super) activation: Option<String>,
    /// What the file has for a level of 1. For the CPU that is a whole node, in cores or in percent of the request.
    pub(in crate::policy) unit: f64,
    pub(in crate::policy) is_whole: bool,
}

/// A metric as it was read.
pub(super) struct Found {
    /// Its signal is only what its kind most often counts, unless it is the CPU.
    pub(super) trigger: Trigger,
    pub(super) target: Target,
    /// Its name or its query.
    pub(super) name: String,
}

impl Found {
    pub(super) fn new(signal: Signal, metric_type: MetricType, value: f64, target: Target, name: &str) -> Self {
        let mut trigger = Trigger::default();
        (trigger.signal, trigger.target, trigger.metric_type) = (signal, Some(value / target.unit), metric_type);
        Self { trigger, target, name: name.to_lowercase().replace([' ', '_', '-'], "") }
    }

    /// The signal that its name suggests, or else what that suggests.
    fn likely_signal(&self) -> Result<Signal, &'static str> {
        let has = |parts: &[&str]| parts.iter().any(|part| self.name.contains(part));
        // A histogram of times also counts what it has timed.
        let is_count = has(&["rate("]) && has(&["count{", "count["]) && !has(&["quantile", "sum{", "sum["]);
        match () {
            () if has(USAGES) => Err("the use of a resource"),
            () if has(TIMES) && !is_count => Err("a time"),
            () if has(SPANS) => Err("a count over more than a second"),
            () if has(PRESENT) => Ok(Signal::ClientsPerNode),
            () if has(RATES) => Ok(Signal::ArrivalsPerNode),
            () => Ok(self.trigger.signal),
        }
    }
}

/// Gives `law` and `policy` the metrics, and returns the first. The CPU goes last, so that a `signal` beside the file's
/// path stands for a metric that needs one.
pub(super) fn adopt(root: &Node<'_>, mut found: Vec<Found>, law: &mut Hpa, policy: &mut Policy) -> Result<Trigger> {
    found.sort_by_key(|metric| metric.trigger.signal == Signal::Cpu);
    let annotation = root.at("metadata.annotations").key(COUNTS);
    let names: Vec<_> = annotation.text().split(',').map(str::trim).collect();
    for (index, metric) in found.iter_mut().filter(|metric| metric.trigger.signal != Signal::Cpu).enumerate() {
        if annotation.is_given() {
            let name = Json::from(names[index.min(names.len() - 1)]);
            metric.trigger.signal = Node::root(&name).choice(COUNTED).map_err(|error| error.within(COUNTS))?;
            continue;
        }
        let (which, place) = match index {
            0 => ("the policy's metric", "with `signal:` beside `path:`"),
            _ => ("a further metric of the policy", "in the annotation mrsim/counts"),
        };
        let guess = metric.likely_signal().map_err(|unlike| {
            Error::input(format_args!("{which} seems to be {unlike}, which is not simulated"))
                .help(format_args!("if it counts tasks, jobs or jobs a second, say so {place}"))
        });
        let guess = guess.map(|likely| {
            metric.trigger.signal = likely;
            format!("{which} is taken to be the signal {likely:?}; confirm that, or give another, {place}")
        });
        match index {
            0 => policy.guess = Some(guess),
            _ => policy.notes.push(guess?),
        }
    }
    let mut triggers = found.iter().map(|metric| metric.trigger);
    let mut first = Trigger::default();
    first.signal = Signal::Off;
    first = triggers.next().unwrap_or(first);
    (law.signal, law.target, law.metric_type) = (first.signal, first.target, first.metric_type);
    law.others = triggers.collect();
    policy.targets = found.into_iter().map(|metric| metric.target).collect();
    Ok(first)
}

/// The name of what a metric counts, or None for the CPU.
pub(super) fn counted(signal: Signal) -> Result<Option<&'static str>> {
    match name_of(COUNTED, &signal) {
        None if signal != Signal::Cpu => {
            Err(Error::input(format_args!("Kubernetes has no metric that acts as the signal {signal:?} does"))
                .help("watch another signal, or run the law with `mrsim live`"))
        }
        name => Ok(name),
    }
}

/// Whether the document that held the `old` metrics can hold the `new` ones, with only their numbers changed.
pub(super) fn are_alike(old: &[Trigger], new: &[Trigger]) -> bool {
    let kind = |of: &Trigger| (of.signal == Signal::Cpu, of.signal == Signal::Off, of.metric_type);
    old.iter().map(kind).eq(new.iter().map(kind))
}

/// Writes what differs between the `old` metrics, if there were any, and the `new` ones.
pub(super) fn write(
    document: &mut Json,
    targets: &[Target],
    old: Option<&[Trigger]>,
    new: &[Trigger],
    setup: &Setup,
    notes: &mut Vec<String>,
) -> Result<()> {
    for (index, (target, new)) in targets.iter().zip(new).enumerate() {
        let (old, map) = (old.map(|old| old[index]), document.pointer_mut(&target.map).expect("it holds the target"));
        let level = new.level(setup)?;
        if old.is_none_or(|old| old.target != Some(level)) {
            map[target.key] = target.written(target.key, level * target.unit, &map[target.key])?;
        }
        let is_changed = old.map_or(0.0, |old| old.activation_threshold) != new.activation_threshold;
        if let Some(key) = target.activation.as_ref().filter(|_| is_changed) {
            map[key] = target.written(key, new.activation_threshold, &"".into())?;
        }
    }
    let signals = |all: &[Trigger]| all.iter().map(|trigger| trigger.signal).collect::<Vec<_>>();
    if old.is_none_or(|old| signals(old) != signals(new)) {
        let names = new[..targets.len()].iter().filter_map(|trigger| counted(trigger.signal).transpose());
        let names = names.collect::<Result<Vec<_>>>()?;
        if !names.is_empty() {
            place(document, "metadata.annotations")[COUNTS] = names.join(",").into();
        }
        let note =
            |name| format!("the policy reads a metric called {name}; point it at the one that your cluster reports");
        notes.extend(names.into_iter().filter(|_| old.is_none()).map(note));
    }
    Ok(())
}

impl Target {
    /// `value` in the type that the `present` one has, unless only text can hold it.
    fn written(&self, key: &str, value: f64, present: &Json) -> Result<Json> {
        let value = match (self.is_whole, self.activation.is_none()) {
            (true, true) => {
                whole("Kubernetes", "the target, in percent of the CPU request,", value, self.unit.ceil())?.into()
            }
            (true, false) => whole("this scaler of KEDA", &format!("`{key}`"), value, i32::MAX.into())?.into(),
            (false, _) => tidy(value),
        };
        Ok(if present.is_number() && value.fract() == 0.0 { (value as u64).into() } else { value.to_string().into() })
    }
}
