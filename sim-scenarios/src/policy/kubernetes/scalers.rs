//! KEDA's scalers that count work. Keys and defaults are those of `schema/generated/scalers-schema.yaml` in KEDA.

use sim_mapreduce::control::Signal::{self, ArrivalsPerNode, QueuePerNode, TasksPerNode};

use crate::Result;
use crate::policy::node::Node;

/// Whether a scaler parses its target as an integer.
const WHOLE: bool = true;
const ANY: bool = false;

/// The names of some scalers; the keys of their target, of which the first that is given counts; its type; its
/// default; and what they count, which is [`TasksPerNode`] if a message counts until it is acknowledged.
type Row = (&'static [&'static str], &'static [&'static str], bool, Option<f64>, Signal);

const QUEUES: &[Row] = &[
    (&["activemq"], &["targetQueueSize"], WHOLE, Some(10.0), QueuePerNode),
    (&["artemis-queue"], &["queueLength"], WHOLE, Some(10.0), QueuePerNode),
    (&["aws-sqs-queue", "azure-queue"], &["queueLength"], WHOLE, Some(5.0), TasksPerNode),
    (&["azure-blob"], &["blobCount"], WHOLE, Some(5.0), TasksPerNode),
    (&["azure-eventhub"], &["unprocessedEventThreshold"], WHOLE, Some(64.0), TasksPerNode),
    (&["azure-pipelines"], &["targetPipelinesQueueLength"], WHOLE, Some(1.0), TasksPerNode),
    (&["azure-servicebus"], &["messageCount"], WHOLE, Some(5.0), QueuePerNode),
    (&["beanstalkd", "etcd", "kubernetes-workload"], &["value"], ANY, None, QueuePerNode),
    (&["gcp-cloudtasks"], &["value"], ANY, Some(100.0), QueuePerNode),
    (&["gcp-pubsub"], &["value", "subscriptionSize"], ANY, Some(10.0), QueuePerNode),
    (&["gcp-storage"], &["targetObjectCount"], WHOLE, Some(100.0), TasksPerNode),
    (&["github-runner"], &["targetWorkflowQueueLength"], WHOLE, Some(1.0), TasksPerNode),
    (&["ibmmq"], &["queueDepth"], WHOLE, Some(20.0), QueuePerNode),
    (
        &["kafka", "apache-kafka", "liiklus", "nats-jetstream", "stan"],
        &["lagThreshold"],
        WHOLE,
        Some(10.0),
        QueuePerNode,
    ),
    (&["nsq"], &["depthThreshold"], WHOLE, Some(10.0), TasksPerNode),
    (&["pulsar"], &["msgBacklogThreshold"], WHOLE, Some(10.0), TasksPerNode),
    (&["rabbitmq"], &["value", "queueLength"], ANY, Some(20.0), QueuePerNode),
    (&["redis", "redis-cluster", "redis-sentinel"], &["listLength"], WHOLE, Some(5.0), QueuePerNode),
    (&["redis-streams", "redis-cluster-streams", "redis-sentinel-streams"], &["lagCount"], WHOLE, None, QueuePerNode),
    (&["temporal"], &["targetQueueSize"], WHOLE, Some(5.0), QueuePerNode),
];
/// These run a query, which may count anything.
const QUERIES: &[Row] = &[
    (&["aws-cloudwatch", "huawei-cloudeye"], &["targetMetricValue"], ANY, None, QueuePerNode),
    (&["arangodb", "mysql"], &["queryValue"], ANY, None, QueuePerNode),
    (&["couchdb", "mongodb"], &["queryValue"], WHOLE, None, QueuePerNode),
    (&["datadog"], &["queryValue", "targetValue"], ANY, None, QueuePerNode),
    (&["cassandra"], &["targetQueryValue"], WHOLE, None, QueuePerNode),
    (&["clickhouse", "postgresql"], &["targetQueryValue"], ANY, None, QueuePerNode),
    (&["aws-dynamodb", "splunk"], &["targetValue"], WHOLE, None, QueuePerNode),
    (&["azure-app-insights", "azure-monitor", "gcp-stackdriver"], &["targetValue"], ANY, None, QueuePerNode),
    (&["elasticsearch", "metrics-api", "mssql", "opensearch"], &["targetValue"], ANY, None, QueuePerNode),
    (&["azure-data-explorer", "azure-log-analytics", "dynatrace"], &["threshold"], ANY, None, QueuePerNode),
    (&["loki", "new-relic", "prometheus"], &["threshold"], ANY, None, QueuePerNode),
    (&["graphite"], &["threshold"], ANY, Some(100.0), QueuePerNode),
    (&["influxdb"], &["thresholdValue"], ANY, None, QueuePerNode),
];
/// Switches that change what a scaler reports in ways that are not simulated.
const REFUSED: [&str; 2] = ["limitToPartitionsWithLag", "ensureEvenDistributionOfPartitions"];

/// A scaler with the settings of one trigger.
pub(super) struct Scaler {
    pub(super) key: &'static str,
    pub(super) target: f64,
    pub(super) is_whole: bool,
    pub(super) activation_key: String,
    pub(super) activation: f64,
    pub(super) signal: Signal,
    pub(super) runs_query: bool,
    pub(super) partitions: Option<u32>,
}

/// The count of a list such as `0-2,7`.
fn partitions(list: &Node<'_>) -> Result<u32> {
    let count = |part: &str| {
        let (first, last) = part.split_once('-').unwrap_or((part, part));
        last.trim().parse::<u32>().ok()?.checked_sub(first.trim().parse().ok()?)?.checked_add(1)
    };
    let text = list.json.to_string();
    let total = text.trim_matches('"').split(',').try_fold(0_u32, |total, part| total.checked_add(count(part)?));
    total.ok_or_else(|| list.expected("partitions such as 0-2,7"))
}

/// What the scaler `name` counts under these settings, if they change the `usual` answer.
fn signal(name: &str, metadata: &Node<'_>, usual: Signal) -> Result<Signal> {
    let is_on = |key, usual| metadata.at(key).or(usual, Node::flag);
    let mode = |modes: &[(&str, Signal)]| metadata.at("mode").or(modes[0].1, |mode| mode.choice(modes));
    match name {
        "aws-sqs-queue" if !is_on("scaleOnInFlight", true)? => Ok(QueuePerNode),
        "azure-queue" if metadata.at("queueLengthStrategy").text().eq_ignore_ascii_case("visibleonly") => {
            Ok(QueuePerNode)
        }
        "gcp-pubsub" => mode(&[("SubscriptionSize", usual), ("NumUndeliveredMessages", usual)]),
        "rabbitmq" => {
            // Only the management API sees the messages that are not yet acknowledged.
            let is_http = ["protocol", "host"].iter().any(|key| metadata.at(key).text().starts_with("http"));
            let length = if is_http && !is_on("excludeUnacknowledged", false)? { TasksPerNode } else { usual };
            mode(&[("QueueLength", length), ("MessageRate", ArrivalsPerNode), ("PublishRate", ArrivalsPerNode)])
        }
        _ => Ok(usual),
    }
}

pub(super) fn read(trigger: &Node<'_>, is_first_version: bool, notes: &mut Vec<String>) -> Result<Scaler> {
    let (name, metadata) = (trigger.at("type").text(), trigger.at("metadata"));
    let &(_, keys, is_whole, usual, counts) =
        QUEUES.iter().chain(QUERIES).find(|row| row.0.contains(&name)).ok_or_else(|| {
            let help = "use a trigger on the CPU, on the time of day, or on a queue or a query that the manual lists";
            trigger.at("type").error("this kind of trigger is not simulated").help(help)
        })?;
    let keys = if is_first_version && name == "azure-servicebus" { &["queueLength"] } else { keys };
    let key = keys.iter().copied().find(|key| metadata.at(key).is_given()).unwrap_or(keys[0]);
    let activation_key = match name {
        "rabbitmq" | "gcp-pubsub" | "splunk" => "activationValue".to_owned(),
        _ => format!("activation{}{}", keys[0][..1].to_uppercase(), &keys[0][1..]),
    };
    for given in metadata.keys() {
        let is_refused = given.strip_suffix("FromEnv").is_some_and(|key| keys.contains(&key) || key == activation_key)
            || matches!(given, "pendingEntriesCount" | "streamLength")
            || (REFUSED.contains(&given) && metadata.at(given).flag()?);
        if is_refused {
            return Err(metadata
                .at(given)
                .error("this is not simulated")
                .help(format_args!("leave it out, and give `{key}`")));
        }
        let meant = if given.starts_with("activation") { &activation_key } else { key };
        // Most often it was copied from another scaler.
        let is_of_another =
            !metadata.at(key).is_given() && QUEUES.iter().chain(QUERIES).any(|row| row.1.contains(&given));
        let is_near = is_of_another
            || given.starts_with("activation")
            || strsim::osa_distance(&given.to_lowercase(), &key.to_lowercase()) <= 2;
        if is_near && given != meant {
            notes.push(metadata.key(given).remark(format_args!("this scaler ignores it; did you mean `{meant}`?")));
        }
    }
    // Where RabbitMQ's and Pub/Sub's scalers take any number, it is under their newer key.
    let is_whole = is_whole || matches!(key, "queueLength" | "subscriptionSize");
    let read = |value: &Node<'_>| if is_whole { value.count().map(f64::from) } else { value.number() };
    let target = usual.map_or_else(|| read(&metadata.at(key)), |usual| metadata.at(key).or(usual, read))?;
    let activation = metadata.at(&activation_key).or(if name == "artemis-queue" { 10.0 } else { 0.0 }, read)?;

    let is_capped = matches!(name, "kafka" | "apache-kafka" | "azure-eventhub")
        && !metadata.at("allowIdleConsumers").or(false, Node::flag)?;
    let listed = metadata.at("partitionLimitation");
    let partitions = (is_capped && listed.is_given() && listed.json != "").then(|| partitions(&listed)).transpose()?;
    if is_capped && partitions.is_none() {
        notes.push(trigger.remark(UNKNOWN_PARTITIONS));
    }
    Ok(Scaler {
        key,
        target,
        is_whole,
        activation_key,
        activation,
        signal: signal(name, &metadata, counts)?,
        runs_query: QUERIES.iter().any(|row| row.0.contains(&name)),
        partitions,
    })
}

pub(crate) const UNKNOWN_PARTITIONS: &str = "KEDA orders no more pods than there are partitions, which the file does not \
                                             state; if they are fewer than the largest size, give `partitions:` beside `path:`";
