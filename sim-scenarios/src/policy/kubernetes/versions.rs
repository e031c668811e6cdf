//! An HPA of `autoscaling/v1` or `v2beta1` as one of `v2`, after `conversion.go` in Kubernetes' `pkg/apis/autoscaling`.

use serde_json::{Value as Json, json};

use crate::Result;
use crate::policy::node::{Node, remove};

const ALPHA: &str = "autoscaling.alpha.kubernetes.io/";
pub(super) const V1_TARGET: &str = "targetCPUUtilizationPercentage";
/// Each old key of a target, with the type and the key that it has now.
const TARGETS: [(&str, &str, &str); 4] = [
    ("targetAverageUtilization", "Utilization", "averageUtilization"),
    ("targetValue", "Value", "value"),
    ("targetAverageValue", "AverageValue", "averageValue"),
    ("averageValue", "AverageValue", "averageValue"),
];

/// The older versions keep in annotations what they have no field for.
fn annotation(document: &Json, name: &str) -> Result<Option<Json>> {
    let given = Node::root(document).at("metadata.annotations").key(&format!("{ALPHA}{name}"));
    given.or(None, |text| serde_json::from_str(text.text()).map(Some).map_err(|_| text.expected("JSON")))
}

/// The annotation has Go's names, which start with capitals.
fn with_small_initials(value: Json) -> Json {
    let small =
        |key: String| key.chars().take(1).flat_map(char::to_lowercase).chain(key.chars().skip(1)).collect::<String>();
    match value {
        Json::Array(items) => items.into_iter().map(with_small_initials).collect(),
        Json::Object(map) => {
            let given = map.into_iter().filter(|(_, value)| !value.is_null());
            given.map(|(key, value)| (small(key), with_small_initials(value))).collect()
        }
        other => other,
    }
}

fn upgrade_source(source: &mut serde_json::Map<String, Json>) {
    if let Some(name) = source.shift_remove("metricName") {
        let mut metric = json!({"name": name});
        if let Some(selector) = source.shift_remove("metricSelector").or_else(|| source.shift_remove("selector")) {
            metric["selector"] = selector;
        }
        source.insert("metric".into(), metric);
        if let Some(object) = source.shift_remove("target") {
            source.insert("describedObject".into(), object);
        }
    }
    for (old, kind, key) in TARGETS {
        if let Some(value) = source.shift_remove(old) {
            source.insert("target".into(), json!({"type": kind, key: value}));
        }
    }
}

/// Whether the document is of a version whose fields differ from those of `v2`.
pub(super) fn is_old(document: &Json) -> bool {
    matches!(document["apiVersion"].as_str(), Some("autoscaling/v1" | "autoscaling/v2beta1"))
}

pub(super) fn upgrade(document: &Json) -> Result<Json> {
    let mut new = document.clone();
    if !is_old(document) || !document["spec"].is_object() {
        return Ok(new);
    }
    new["apiVersion"] = "autoscaling/v2".into();
    let listed = annotation(document, "metrics")?.unwrap_or_else(|| document["spec"]["metrics"].clone());
    let mut metrics = listed.as_array().cloned().unwrap_or_default();
    let sources = metrics.iter_mut().filter_map(Json::as_object_mut).flat_map(|metric| metric.values_mut());
    sources.filter_map(Json::as_object_mut).for_each(upgrade_source);
    let percent = document["spec"].get(V1_TARGET).filter(|percent| !percent.is_null());
    metrics.extend(percent.cloned().map(super::hpa::cpu_metric));
    remove(&mut new["spec"], V1_TARGET);
    if !metrics.is_empty() {
        new["spec"]["metrics"] = metrics.into();
    }
    if let Some(behavior) = annotation(document, "behavior")? {
        new["spec"]["behavior"] = with_small_initials(behavior);
    }
    if let Some(annotations) = new.pointer_mut("/metadata/annotations").and_then(Json::as_object_mut) {
        annotations.retain(|key, _| !key.starts_with(ALPHA));
    }
    Ok(new)
}
