//! What the workload beside a policy says of its pods.

use serde_json::Value as Json;
use sim_mapreduce::control::{MetricType, Signal};

use super::metrics::{Found, Target};
use crate::Result;
use crate::output::format::tidy;
use crate::policy::node::Node;

/// The cores that a container requests, and those that it may use.
#[derive(Clone, Debug)]
struct Container {
    name: String,
    request: Option<f64>,
    limit: Option<f64>,
}

/// A pod, which is one node of the scenario.
#[derive(Clone, Debug)]
pub(in crate::policy) struct Pod {
    /// The cores of a node.
    cores: f64,
    containers: Vec<Container>,
    /// Its `terminationGracePeriodSeconds`.
    pub(in crate::policy) grace_period: Option<f64>,
}

impl Default for Pod {
    fn default() -> Self {
        Self { cores: 1.0, containers: Vec::new(), grace_period: None }
    }
}

impl Pod {
    /// The pod of whichever of the `objects` the `policy` scales. Without one, it requests all the `cores` of a node.
    pub(in crate::policy) fn of<'a>(
        policy: &Json,
        mut objects: impl Iterator<Item = &'a Json>,
        cores: u32,
    ) -> Result<Self> {
        let scaled = &policy["spec"]["scaleTargetRef"];
        let name = scaled["name"].as_str().or(scaled["deploymentName"].as_str());
        let is_scaled = |object: &&Json| {
            let spaces = [*object, policy].map(|of| of["metadata"]["namespace"].as_str());
            object["kind"] == scaled["kind"].as_str().unwrap_or("Deployment")
                && name.is_some_and(|name| object["metadata"]["name"] == name)
                && (spaces[0] == spaces[1] || spaces.contains(&None))
        };
        let spec = Node::root(objects.find(is_scaled).unwrap_or(&Json::Null)).at("spec.template.spec");
        let number = |node: Node<'_>| node.or(None, |number| number.number().map(Some));
        let container = |given: &Node<'_>| {
            let limit = number(given.at("resources.limits.cpu"))?.filter(|&cores| cores > 0.0);
            // The API server gives a container that has only a limit as much of a request.
            let request = number(given.at("resources.requests.cpu"))?.or(limit);
            Ok(Container { name: given.at("name").text().to_owned(), request, limit })
        };
        Ok(Self {
            cores: cores.into(),
            containers: spec
                .at("containers")
                .or(Vec::new(), Node::items)?
                .iter()
                .map(container)
                .collect::<Result<_>>()?,
            grace_period: number(spec.at("terminationGracePeriodSeconds"))?,
        })
    }

    /// The cores that one `container`, or else all, request and can use. What a node has stands in for what is not stated.
    fn cores(&self, container: &str) -> [f64; 2] {
        let total = |of: fn(&Container) -> Option<f64>| {
            let chosen = self.containers.iter().filter(|one| container.is_empty() || one.name == container);
            chosen.map(of).sum::<Option<f64>>().filter(|&cores| cores > 0.0)
        };
        let most = total(|one| one.limit).unwrap_or(self.cores);
        [total(|one| one.request).unwrap_or(most), most]
    }

    /// The metric of the CPU whose `value` stands at `key` in `map`, in percent of the request or else in cores.
    pub(super) fn cpu_metric(
        &self,
        container: &str,
        value: &Node<'_>,
        (map, key): (String, &'static str),
        is_percent: bool,
        notes: &mut Vec<String>,
    ) -> Result<Found> {
        let ([request, most], given) = (self.cores(container), value.number()?);
        let unit = if is_percent { 100.0 * (most / request) } else { most };
        if given > unit {
            let help =
                "lower it, or put the Deployment in this file, so that its request and its limit of CPU are known";
            return Err(value.error(format_args!("a pod can reach at most {}", tidy(unit))).help(help));
        }
        if is_percent && request != most {
            let ([request, most], share) = ([request, most].map(tidy), 100.0 * given / unit);
            notes.push(value.remark(format_args!(
                "a pod requests {request} cores and can use {most}, so this is {share:.1}% of a node's CPU"
            )));
        }
        // Whole percents of a small request are far finer than those of a node.
        let metric_type = if unit == 100.0 { MetricType::AverageValue } else { MetricType::Pods };
        let target = Target { map, key, activation: None, unit, is_whole: is_percent };
        Ok(Found::new(Signal::Cpu, metric_type, given, target, ""))
    }
}
