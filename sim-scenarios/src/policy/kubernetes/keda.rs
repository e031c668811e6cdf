//! A KEDA `ScaledObject`.

use serde_json::{Value as Json, json};
use sim_mapreduce::control::{Keda, Law, MetricType, Setup, Signal, Trigger};

use super::cron::Timetable;
use super::hpa::NO_MEMORY;
use super::metrics::{self, Found, Target};
use super::{Pod, behavior, scalers};
use crate::policy::Policy;
use crate::policy::node::{Node, place, remove, update, whole};
use crate::{Error, Result};

const HPA: &str = "advanced.horizontalPodAutoscalerConfig";
const MODIFIERS: &str = "scalingModifiers";
const PAUSED_REPLICAS: &str = "autoscaling.keda.sh/paused-replicas";
const PAUSES: [&str; 3] =
    ["autoscaling.keda.sh/paused", "autoscaling.keda.sh/paused-scale-in", "autoscaling.keda.sh/paused-scale-out"];
/// `fallback` acts only when a scaler fails, which a simulated one never does.
const KEYS: [&str; 10] = [
    "scaleTargetRef",
    "minReplicaCount",
    "maxReplicaCount",
    "idleReplicaCount",
    "pollingInterval",
    "cooldownPeriod",
    "initialCooldownPeriod",
    "triggers",
    "advanced",
    "fallback",
];

fn cpu(trigger: &Node<'_>, map: String, pod: &Pod, notes: &mut Vec<String>) -> Result<Found> {
    let metadata = trigger.at("metadata").with_keys(&["type", "value", "containerName"])?;
    let kind = if metadata.at("type").is_given() { metadata.at("type") } else { trigger.at("metricType") };
    let is_percent = kind.or(true, |kind| kind.choice(&[("Utilization", true), ("AverageValue", false)]))?;
    pod.cpu_metric(metadata.at("containerName").text(), &metadata.at("value"), (map, "value"), is_percent, notes)
}

fn counter(trigger: &Node<'_>, map: String, is_first_version: bool, notes: &mut Vec<String>) -> Result<Found> {
    let scaler = scalers::read(trigger, is_first_version, notes)?;
    let types = [("AverageValue", MetricType::AverageValue), ("Value", MetricType::Value)];
    let metric_type = trigger.at("metricType").or(types[0].1, |kind| kind.choice(&types))?;
    let target =
        Target { map, key: scaler.key, activation: Some(scaler.activation_key), unit: 1.0, is_whole: scaler.is_whole };
    // Beside a query, a `metricName` is only a label.
    let names = ["query", "expression", "filter", "metricName"].map(|key| trigger.at("metadata").at(key).text());
    let name = names.into_iter().find(|name| !name.is_empty()).filter(|_| scaler.runs_query).unwrap_or_default();
    let mut found = Found::new(scaler.signal, metric_type, scaler.target, target, name);
    (found.trigger.activation_threshold, found.trigger.partitions) = (scaler.activation, scaler.partitions);
    found.trigger.use_cached_metrics = trigger.at("useCachedMetrics").or(false, Node::flag)?;
    Ok(found)
}

fn triggers(root: &Node<'_>, pod: &Pod, notes: &mut Vec<String>) -> Result<(Vec<Found>, Timetable)> {
    let (mut found, mut timetable) = (Vec::new(), Timetable::new());
    let is_first_version = root.at("apiVersion").text().starts_with("keda.k8s.io/");
    for (index, trigger) in root.at("spec.triggers").items()?.into_iter().enumerate() {
        let trigger =
            trigger.with_keys(&["type", "name", "metadata", "metricType", "authenticationRef", "useCachedMetrics"])?;
        let map = format!("/spec/triggers/{index}/metadata");
        match trigger.at("type").text() {
            _ if !trigger.at("metadata").json.is_object() => {
                return Err(trigger.at("metadata").expected("keys and values"));
            }
            "memory" => notes.push(trigger.remark(NO_MEMORY)),
            "cron" => timetable.add(trigger.at("metadata"))?,
            "cpu" => found.push(cpu(&trigger, map, pod, notes)?),
            _ => found.push(counter(&trigger, map, is_first_version, notes)?),
        }
    }
    Ok((found, timetable))
}

pub(in crate::policy) fn read(root: &Node<'_>, pod: &Pod) -> Result<Policy> {
    let (spec, mut law) = (root.at("spec").with_keys(&KEYS)?, Keda::default());
    spec.at("advanced").with_keys(&["horizontalPodAutoscalerConfig", "restoreToOriginalReplicaCount", MODIFIERS])?;
    // KEDA itself adds an empty one, which `kubectl get` then shows.
    let modifiers = spec.at("advanced").at(MODIFIERS);
    if modifiers.is_given() && *modifiers.json != json!({}) {
        return Err(modifiers
            .error("a formula of metrics is not simulated")
            .help("give each trigger a target of its own"));
    }
    behavior::read(spec.at(HPA).with_keys(&["name", "behavior"])?.at("behavior"), &mut law.hpa)?;
    law.polling_interval = spec.at("pollingInterval").or(law.polling_interval, Node::number)?;
    law.cooldown_period = spec.at("cooldownPeriod").or(law.cooldown_period, Node::number)?;
    law.initial_cooldown_period = spec.at("initialCooldownPeriod").or(0.0, Node::number)?;

    let (least, most) =
        (spec.at("minReplicaCount").or(0, Node::count)?, spec.at("maxReplicaCount").or(100, Node::count)?);
    let (mut policy, idle) = (Policy::new(Law::Off, least, Some(most)), spec.at("idleReplicaCount"));
    if idle.is_given() {
        if idle.count()? > 0 {
            return Err(idle.error("KEDA supports only 0").help("use 0, or leave it out"));
        }
        (policy.min_nodes, law.min_replica_count) = (0, least.max(1));
    }
    let annotations = root.at("metadata.annotations");
    let paused = annotations.key(PAUSED_REPLICAS);
    law.paused_replicas = paused.or(None, |count| count.count().map(Some))?;
    if let Some(size) = law.paused_replicas {
        (policy.min_nodes, policy.max_nodes) = (policy.min_nodes.min(size), Some(most.max(size)));
        policy.notes.push(paused.remark(format_args!("the size is held at {size}, whatever the load")));
    }
    for pause in PAUSES.map(|key| annotations.key(key)).iter().filter(|_| !paused.is_given()) {
        if pause.or(false, Node::flag)? {
            return Err(pause.error("this pause is not simulated").help("remove the annotation"));
        }
    }

    let (found, timetable) = triggers(root, pod, &mut policy.notes)?;
    if let Some((sizes, needs_calendar)) = timetable.finish() {
        (law.timetable, policy.needs_calendar) = (Some(sizes), needs_calendar);
        let start = "the run is taken to start on a Monday at 00:00, in the time zone of the policy's cron triggers";
        policy.notes.extend(needs_calendar.then(|| start.to_owned()));
    } else if found.is_empty() {
        return Err(spec.at("triggers").error("none is simulated").help("add one on the CPU or on a queue"));
    }
    let first = metrics::adopt(root, found, &mut law.hpa, &mut policy)?;
    (law.activation_threshold, law.use_cached_metrics) = (first.activation_threshold, first.use_cached_metrics);
    law.partitions = first.partitions;
    Ok(Policy { law: Law::Keda(law), ..policy })
}

/// A trigger with a stand-in for its target.
fn blank_trigger(trigger: &Trigger) -> Result<Json> {
    let Some(name) = metrics::counted(trigger.signal)? else {
        return Ok(json!({"type": "cpu", "metricType": "Utilization", "metadata": {"value": "0"}}));
    };
    if trigger.partitions.is_some() || trigger.metric_type == MetricType::Pods {
        return Err(Error::input("a new trigger can hold neither `partitions` nor `metricType: Pods`")
            .help("start from a policy file of your own, with `path:`"));
    }
    let (server, query) = ("http://prometheus.monitoring.svc:9090", format!("sum({name})"));
    let mut blank =
        json!({"type": "prometheus", "metadata": {"serverAddress": server, "query": query, "threshold": "0"}});
    update(
        &mut blank,
        "metricType",
        Some("AverageValue"),
        if trigger.metric_type == MetricType::Value { "Value" } else { "AverageValue" },
    );
    Ok(blank)
}

fn write_bounds(document: &mut Json, law: &Keda, setup: &Setup, before: Option<(&Policy, &Keda)>) {
    // A cluster that sleeps at 0 and wakes to several nodes needs `idleReplicaCount`.
    let least =
        |least: u32, law: &Keda| if law.min_replica_count > 1 { least.max(law.min_replica_count) } else { least };
    let new = least(setup.min_nodes, law);
    update(document, "spec.minReplicaCount", before.map(|(policy, law)| least(policy.min_nodes, law)), new);
    update(document, "spec.maxReplicaCount", before.and_then(|(policy, _)| policy.max_nodes), setup.max_nodes);
    if setup.min_nodes == 0 && new > 0 {
        document["spec"]["idleReplicaCount"] = 0.into();
    } else if before.is_some_and(|(policy, _)| policy.min_nodes != setup.min_nodes) {
        document["spec"]["minReplicaCount"] = new.into();
        remove(&mut document["spec"], "idleReplicaCount");
    }
    if let Some(size) =
        law.paused_replicas.filter(|_| before.is_none_or(|(_, old)| old.paused_replicas != law.paused_replicas))
    {
        place(document, "metadata.annotations")[PAUSED_REPLICAS] = size.to_string().into();
    }
}

pub(super) fn write(
    document: &mut Json,
    law: &Keda,
    setup: &Setup,
    before: Option<&Policy>,
    notes: &mut Vec<String>,
) -> Result<()> {
    let before = before.and_then(|policy| if let Law::Keda(law) = &policy.law { Some((policy, law)) } else { None });
    let (new, old_law) = (law.triggers(), before.map(|before| before.1));
    if setup.min_nodes == 0 && law.timetable.is_none() && new.iter().all(|trigger| trigger.signal == Signal::Cpu) {
        return Err(Error::input("KEDA cannot scale to zero on CPU alone").help("raise `control.min_nodes`"));
    }
    if law.timetable.as_ref() != old_law.and_then(|old| old.timetable.as_ref()) {
        return Err(Error::input("a `timetable` is not written as cron triggers")
            .help("put those in a policy file, and give its `path:`"));
    }
    write_bounds(document, law, setup, before);
    let times = |law: &Keda| [law.polling_interval, law.cooldown_period, law.initial_cooldown_period];
    let keys = ["pollingInterval", "cooldownPeriod", "initialCooldownPeriod"];
    for ((key, old), new) in keys.into_iter().zip(times(old_law.unwrap_or(&Keda::default()))).zip(times(law)) {
        if old != new {
            document["spec"][key] = whole("KEDA", &format!("`{key}`, in seconds,"), new, i32::MAX.into())?.into();
        }
    }

    let old = old_law.map(Keda::triggers).filter(|old| metrics::are_alike(old, &new));
    let targets = match before.filter(|_| old.is_some()) {
        Some((policy, _)) => policy.targets.clone(),
        None => {
            let listed = document["spec"]["triggers"].as_array().into_iter().flatten();
            let kept =
                listed.filter(|trigger| trigger["type"] == "cron" || trigger["type"] == "memory").cloned().map(Ok);
            document["spec"]["triggers"] = new.iter().map(blank_trigger).chain(kept).collect::<Result<_>>()?;
            let pod = before.map(|(policy, _)| policy.pod.clone()).unwrap_or_default();
            triggers(&Node::root(document), &pod, &mut Vec::new())?.0.into_iter().map(|found| found.target).collect()
        }
    };
    for (index, target) in targets.iter().enumerate() {
        let trigger = document.pointer_mut(target.map.trim_end_matches("/metadata")).expect("it holds the target");
        let was_cached = old.as_ref().is_some_and(|old| old[index].use_cached_metrics);
        update(trigger, "useCachedMetrics", Some(was_cached), new[index].use_cached_metrics);
    }
    metrics::write(document, &targets, old.as_deref(), &new, setup, notes)?;
    behavior::write(&mut document["spec"], &format!("{HPA}.behavior"), &law.hpa, old_law.map(|old| &old.hpa), notes)
}
