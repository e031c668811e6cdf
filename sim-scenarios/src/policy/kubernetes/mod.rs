//! A `HorizontalPodAutoscaler`, and a `ScaledObject` of `keda.sh/v1alpha1`.

mod behavior;
mod cron;
mod hpa;
mod keda;
mod metrics;
mod pod;
mod scalers;
mod versions;

pub(crate) use behavior::{SELECTIONS, UNITS};
pub(super) use hpa::read as read_hpa;
pub(super) use keda::read as read_keda;
pub(super) use metrics::Target;
pub(super) use pod::Pod;
pub(crate) use scalers::UNKNOWN_PARTITIONS;
use serde_json::{Value as Json, json};
use sim_mapreduce::control::{Law, Setup};

use super::Policy;
use super::node::remove;
use crate::Result;

fn name_of<T: PartialEq>(choices: &[(&'static str, T)], value: &T) -> Option<&'static str> {
    choices.iter().find(|choice| choice.1 == *value).map(|choice| choice.0)
}

/// A name that Kubernetes accepts, made of the scenario's.
fn object_name(name: &str) -> String {
    let words: Vec<_> = name.split(|c: char| !c.is_ascii_alphanumeric()).filter(|word| !word.is_empty()).collect();
    let name = format!("{:.40}", words.join("-").to_lowercase());
    if name.is_empty() { "workers".to_owned() } else { name.trim_end_matches('-').to_owned() }
}

/// Puts `law` into `document`, which is empty or held the policy `before`.
pub(super) fn write(
    document: &mut Json,
    name: &str,
    law: &Law,
    setup: &Setup,
    before: Option<&Policy>,
    notes: &mut Vec<String>,
) -> Result<()> {
    if before.is_none() {
        let (version, kind) = match law {
            Law::Keda(_) => ("keda.sh/v1alpha1", "ScaledObject"),
            _ => ("autoscaling/v2", "HorizontalPodAutoscaler"),
        };
        let name = object_name(name);
        let spec = json!({"scaleTargetRef": {"apiVersion": "apps/v1", "kind": "Deployment", "name": name}});
        *document = json!({"apiVersion": version, "kind": kind, "metadata": {"name": name}, "spec": spec});
        notes.push(format!("the policy scales a Deployment called {name}; name yours in `scaleTargetRef`"));
    }
    // What `kubectl get` adds would make the server refuse the file.
    remove(document, "status");
    document.get_mut("metadata").into_iter().for_each(|metadata| remove(metadata, "resourceVersion"));
    match law {
        Law::Keda(law) => keda::write(document, law, setup, before, notes),
        Law::Hpa(law) => hpa::write(document, law, setup, before, notes),
        _ => unreachable!("only these laws come here"),
    }
}
