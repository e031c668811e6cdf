//! Autoscaling policies in the files of the systems that run them.

mod dataproc;
mod kubernetes;
mod node;
pub(crate) mod spark;
mod yaml;

use std::path::Path;

use bytesize::ByteSize;
pub(crate) use kubernetes::{SELECTIONS, UNITS, UNKNOWN_PARTITIONS};
use node::Node;
use serde_json::{Value as Json, json};
use sim_mapreduce::control::{Keda, Law, Setup, Signal};
use sim_mapreduce::model::{Cluster, Platform, Spec};

use crate::input::text::TextFile;
use crate::{Error, Result};

const MAX_SIZE: ByteSize = ByteSize::mib(1);

/// What a policy file says.
#[derive(Clone, Debug)]
pub(crate) struct Policy {
    pub(crate) law: Law,
    pub(crate) min_nodes: u32,
    /// Spark needs no largest size.
    pub(crate) max_nodes: Option<u32>,
    /// Whether the output of tasks outlives their nodes.
    pub(crate) shuffle_service: bool,
    /// Whether it has a timetable that depends on the weekday or on a time zone.
    pub(crate) needs_calendar: bool,
    /// A warning, if the file does not tell what its first metric counts; or an error, if that seems to be no count.
    pub(crate) guess: Option<Result<String>>,
    /// Other warnings.
    pub(crate) notes: Vec<String>,
    /// The size at the start and the slots of a node, if it states them.
    pub(crate) nodes: Option<u32>,
    slots: Option<u32>,
    /// Where the target of each of the law's metrics stands.
    targets: Vec<kubernetes::Target>,
    pod: kubernetes::Pod,
    /// The file, and the JSON pointer to the policy in the list of its documents.
    text: String,
    pointer: String,
    /// Whether its lines ended in carriage returns alone, which `text` has line feeds for.
    has_returns: bool,
}

/// A policy's file, and what to see to before deploying it.
pub(crate) struct Manifest {
    pub(crate) text: String,
    pub(crate) notes: Vec<String>,
}

impl Policy {
    fn new(law: Law, min_nodes: u32, max_nodes: Option<u32>) -> Self {
        Self {
            law,
            min_nodes,
            max_nodes,
            shuffle_service: false,
            needs_calendar: false,
            guess: None,
            notes: Vec::new(),
            nodes: None,
            slots: None,
            targets: Vec::new(),
            text: String::new(),
            pointer: String::new(),
            pod: kubernetes::Pod::default(),
            has_returns: false,
        }
    }

    /// Reads the one policy in a file, for nodes of so many `cores`.
    pub(crate) fn read(path: &Path, cores: u32) -> Result<Self> {
        let mut file = TextFile::read(path, MAX_SIZE)?;
        let has_returns = file.text.contains('\r') && !file.text.trim_end().contains('\n');
        if has_returns {
            file.text = file.text.replace("\r\n", "\n").replace('\r', "\n");
        }
        let policy = match file.text.lines().any(|line| line.starts_with("spark.")) {
            true => spark::read(&file.text).map_err(|error| error.within(&file.name)),
            false => Self::from_yaml(&file, cores.max(1)),
        };
        Ok(Self { text: file.text, has_returns, ..policy? })
    }

    fn from_yaml(file: &TextFile, cores: u32) -> Result<Self> {
        let template = || {
            Error::input("this is a Helm template, with values still to fill in")
                .help("run `helm template` first, and give its output")
        };
        let documents = yaml::read(&file.text).map_err(|(cause, at)| match file.text.find("{{") {
            Some(at) => file.point(template(), at..at + 2),
            None => file.point(Error::input(format_args!("this is not valid YAML: {cause}")), at..at),
        })?;
        // `kubectl get` wraps what it finds in a list.
        let pointers =
            documents.as_array().into_iter().flatten().enumerate().flat_map(
                |(index, document)| match document["items"].as_array() {
                    Some(items) => (0..items.len()).map(|item| format!("/{index}/items/{item}")).collect(),
                    None => vec![format!("/{index}")],
                },
            );
        let objects = || pointers.clone().filter_map(|pointer| documents.pointer(&pointer));
        let mut policies = pointers.clone().zip(objects()).filter_map(|(pointer, object)| {
            let with_pod = |read: fn(&Json, &kubernetes::Pod) -> Result<Self>| {
                let pod = kubernetes::Pod::of(object, objects(), cores)?;
                read(object, &pod).map(|policy| Self { pod, ..policy })
            };
            let policy = match object["kind"].as_str() {
                Some("HorizontalPodAutoscaler") => with_pod(kubernetes::read_hpa),
                Some("ScaledObject") => with_pod(|object, pod| kubernetes::read_keda(&Node::root(object), pod)),
                _ => object.get("basicAlgorithm").map(|_| dataproc::read(&Node::root(object)))?,
            };
            let is_template = || object["spec"].to_string().contains("{{");
            let policy = policy.map_err(|error| if is_template() { template() } else { error });
            Some(policy.map(|policy| Self { pointer, ..policy }))
        });
        let policy = match (policies.next(), policies.next()) {
            (Some(policy), None) => policy,
            (Some(_), Some(_)) => {
                Err(Error::input("it holds several policies").help("put the one to simulate in a file of its own"))
            }
            (None, _) if objects().any(|object| object["kind"] == "ScaledJob") => {
                Err(Error::input("a ScaledJob, which starts a pod for each piece of work, is not simulated")
                    .help("give a ScaledObject, which sizes a pool of workers"))
            }
            (None, _) => Err(Error::input("it holds no autoscaling policy").help(
                "give a HorizontalPodAutoscaler, a KEDA ScaledObject, a Dataproc policy with a `basicAlgorithm`, or \
                 Spark's properties",
            )),
        };
        policy.map_err(|error| error.within(&file.name))
    }

    /// The steps to a unit of the first target of `law`, if this file holds that as a whole number.
    pub(crate) fn target_steps(&self, law: &Law) -> Option<f64> {
        let is_of_cpu =
            |law: &Law| matches!(law, Law::Hpa(hpa) | Law::Keda(Keda { hpa, .. }) if hpa.signal == Signal::Cpu);
        let target = self.targets.first().filter(|_| is_of_cpu(law) == is_of_cpu(&self.law))?;
        target.is_whole.then_some(target.unit)
    }

    /// The seconds that a pod has to finish its tasks, if the file has its workload and that states them.
    pub(crate) fn grace_period(&self) -> Option<f64> {
        self.pod.grace_period
    }

    /// Warnings about what the file says of the cluster, and the scenario says otherwise.
    pub(crate) fn mismatches(&self, cluster: &Cluster) -> Vec<String> {
        let facts = [
            (self.nodes, cluster.nodes.initial(), "executors at the start", "cluster.nodes"),
            (self.slots, cluster.slots.for_maps(), "slots on each executor", "cluster.slots"),
        ];
        let mismatch = |(stated, own, what, field): (Option<u32>, u32, &str, &str)| {
            let stated = stated.filter(|&stated| stated != own)?;
            Some(format!("the policy file has {stated} {what}, but `{field}` has {own}, which is what is simulated"))
        };
        facts.into_iter().filter_map(mismatch).collect()
    }
}

/// The file of the law in `spec`. If there is an `original`, it is that file with only what differs changed.
pub(crate) fn write(name: &str, spec: &Spec, original: Option<&Policy>) -> Result<Manifest> {
    const LIVE: &str = "run it on live measurements with `mrsim live`";
    let law = spec.control.as_ref().map(|control| &control.law).ok_or_else(|| {
        Error::input("there is no control law to export").help("add `control: (law: Hpa, max_nodes: …)`")
    })?;
    let (setup, mut notes) = (spec.setup(), Vec::new());
    if Platform::of(law).is_none() {
        let cause = format_args!("{} has no policy file; Hpa, Keda, Dataproc and DynamicAllocation do", law.name());
        return Err(Error::input(cause).help(LIVE));
    }
    if setup.min_schedule.is_some() {
        let help = format_args!("give one number, or {LIVE}");
        return Err(Error::input("a policy file cannot hold a schedule for `control.min_nodes`").help(help));
    }
    if let Some(own) = law.period().filter(|&own| own != setup.period) {
        notes.push(format!(
            "the real {} decides every {own} s, and this scenario every {} s; check the law without `sensors.period`",
            law.name(),
            setup.period
        ));
    }
    let text = match law {
        Law::DynamicAllocation(law) => spark::write(law, spec, original)?,
        _ => write_yaml(name, law, &setup, original, &mut notes)?,
    };
    let has_returns = original.is_some_and(|policy| policy.has_returns);
    Ok(Manifest { text: if has_returns { text.replace('\n', "\r") } else { text }, notes })
}

fn write_yaml(
    name: &str,
    law: &Law,
    setup: &Setup,
    original: Option<&Policy>,
    notes: &mut Vec<String>,
) -> Result<String> {
    let mut documents = original.map_or(json!([{}]), |policy| yaml::read(&policy.text).expect("it was read before"));
    let document = documents.pointer_mut(original.map_or("/0", |policy| &policy.pointer)).expect("it was found there");
    match law {
        Law::Dataproc(law) => dataproc::write(document, law, setup, original)?,
        _ => kubernetes::write(document, name, law, setup, original, notes)?,
    }
    let Some(original) = original else { return Ok(yaml::write(&documents[0])) };
    yaml::rewrite(&original.text, &documents).ok_or_else(|| {
        Error::input("a value that changes is shared with another place in the policy file, through an anchor")
            .help("write it out in the policy, in place of the anchor or the alias")
    })
}
