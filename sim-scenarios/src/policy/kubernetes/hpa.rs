//! A `HorizontalPodAutoscaler`.

use serde_json::{Value as Json, json};
use sim_mapreduce::control::{Hpa, Law, MetricType, Setup, Signal, Trigger};

use super::metrics::{self, Found, Target};
use super::{Pod, behavior, versions};
use crate::policy::Policy;
use crate::policy::node::{Node, update};
use crate::{Error, Result};

/// The target of an HPA that has no metric.
const USUAL_PERCENT: u32 = 80;
const SOURCES: [(&str, &str); 5] = [
    ("Resource", "resource"),
    ("ContainerResource", "containerResource"),
    ("Pods", "pods"),
    ("Object", "object"),
    ("External", "external"),
];
pub(super) const NO_MEMORY: &str = "memory is not simulated, so this is left out; the real size may be larger";

pub(super) fn cpu_metric(percent: Json) -> Json {
    let target = json!({"type": "Utilization", "averageUtilization": percent});
    json!({"type": "Resource", "resource": {"name": "cpu", "target": target}})
}

/// The document in `v2`, with the metric that it has by default.
fn completed(document: &Json) -> Result<Json> {
    let mut document = versions::upgrade(document)?;
    let listed = &document["spec"]["metrics"];
    if document["spec"].is_object() && (listed.is_null() || *listed == json!([])) {
        document["spec"]["metrics"] = json!([cpu_metric(USUAL_PERCENT.into())]);
    }
    Ok(document)
}

/// None for memory.
fn metric(item: &Node<'_>, index: usize, pod: &Pod, notes: &mut Vec<String>) -> Result<Option<Found>> {
    let source = item.at("type").choice(&SOURCES)?;
    let given = item.clone().with_keys(&["type", source])?.at(source);
    let given = given.with_keys(&["name", "container", "metric", "describedObject", "target"])?;
    let is_resource = matches!(source, "resource" | "containerResource");
    if is_resource && !given.at("name").choice(&[("cpu", true), ("memory", false)])? {
        return Ok(None);
    }
    let target = given.at("target").with_keys(&["type", "averageUtilization", "averageValue", "value"])?;
    // The controller goes by which key is there, whatever the `type` says.
    let has_average = target.at("averageValue").is_given();
    let map = format!("/spec/metrics/{index}/{source}/target");
    if is_resource {
        let key = if has_average { "averageValue" } else { "averageUtilization" };
        return pod
            .cpu_metric(given.at("container").text(), &target.at(key), (map, key), !has_average, notes)
            .map(Some);
    }
    let (key, metric_type) = match source {
        "pods" => ("averageValue", MetricType::Pods),
        _ if has_average => ("averageValue", MetricType::AverageValue),
        _ => ("value", MetricType::Value),
    };
    let (place, name) =
        (Target { map, key, activation: None, unit: 1.0, is_whole: false }, given.at("metric.name").text());
    Ok(Some(Found::new(Signal::QueuePerNode, metric_type, target.at(key).number()?, place, name)))
}

fn all_metrics(spec: &Node<'_>, pod: &Pod, notes: &mut Vec<String>) -> Result<Vec<Found>> {
    let mut found = Vec::new();
    for (index, item) in spec.at("metrics").items()?.iter().enumerate() {
        match metric(item, index, pod, notes)? {
            Some(metric) => found.push(metric),
            None => notes.push(item.remark(NO_MEMORY)),
        }
    }
    match found.is_empty() {
        true => Err(spec.at("metrics").error("memory is not simulated").help("add a metric of the CPU or of a queue")),
        false => Ok(found),
    }
}

pub(in crate::policy) fn read(document: &Json, pod: &Pod) -> Result<Policy> {
    let document = completed(document)?;
    let (root, mut law) = (Node::root(&document), Hpa::default());
    let spec = root.at("spec").with_keys(&["scaleTargetRef", "minReplicas", "maxReplicas", "metrics", "behavior"])?;
    let bounds = (spec.at("minReplicas").or(1, Node::count)?, spec.at("maxReplicas").count()?);
    let mut policy = Policy::new(Law::Off, bounds.0, Some(bounds.1));
    metrics::adopt(&root, all_metrics(&spec, pod, &mut policy.notes)?, &mut law, &mut policy)?;
    behavior::read(spec.at("behavior"), &mut law)?;
    Ok(Policy { law: Law::Hpa(law), ..policy })
}

/// A metric with a stand-in for its target.
fn blank_metric(trigger: &Trigger) -> Result<Json> {
    let Some(name) = metrics::counted(trigger.signal)? else { return Ok(cpu_metric(0.into())) };
    let source = |target| json!({"metric": {"name": name}, "target": target});
    let average = json!({"type": "AverageValue", "averageValue": "0"});
    Ok(match trigger.metric_type {
        MetricType::AverageValue => json!({"type": "External", "external": source(average)}),
        MetricType::Pods => json!({"type": "Pods", "pods": source(average)}),
        MetricType::Value => json!({"type": "External", "external": source(json!({"type": "Value", "value": "0"}))}),
    })
}

pub(super) fn write(
    document: &mut Json,
    law: &Hpa,
    setup: &Setup,
    before: Option<&Policy>,
    notes: &mut Vec<String>,
) -> Result<()> {
    if setup.min_nodes == 0 && before.is_none_or(|before| before.min_nodes > 0) {
        return Err(Error::input("an HPA keeps at least one pod").help("raise `control.min_nodes`, or use `Keda`"));
    }
    update(document, "spec.minReplicas", before.map(|before| before.min_nodes), setup.min_nodes);
    update(document, "spec.maxReplicas", before.and_then(|before| before.max_nodes), setup.max_nodes);
    let old_law = before.and_then(|before| if let Law::Hpa(law) = &before.law { Some(law) } else { None });
    let (new, complete) = (law.triggers(), completed(document)?);
    let (old, mut changed) = (old_law.map(Hpa::triggers).filter(|old| metrics::are_alike(old, &new)), complete.clone());
    let targets = match before.filter(|_| old.is_some()) {
        Some(before) => before.targets.clone(),
        None => {
            changed["spec"]["metrics"] = new.iter().map(blank_metric).collect::<Result<_>>()?;
            let pod = before.map(|before| before.pod.clone()).unwrap_or_default();
            all_metrics(&Node::root(&changed["spec"]), &pod, &mut Vec::new())?
                .into_iter()
                .map(|metric| metric.target)
                .collect()
        }
    };
    metrics::write(&mut changed, &targets, old.as_deref(), &new, setup, notes)?;
    behavior::write(&mut changed["spec"], "behavior", law, old_law, notes)?;
    if before.is_none() || changed != complete {
        notes.extend(versions::is_old(document).then(|| "the policy is now of autoscaling/v2".to_owned()));
        *document = changed;
    }
    Ok(())
}
