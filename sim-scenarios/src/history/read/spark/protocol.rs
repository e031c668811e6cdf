//! The fields that matter in each event, as Spark's `JsonProtocol` writes them.

use std::borrow::Cow;
use std::collections::BTreeMap;
use std::hash::{DefaultHasher, Hash, Hasher};

use serde::Deserialize;
use serde::de::IgnoredAny;
use serde_json::Value;

use crate::history::job::LATEST;

/// Milliseconds, unless the log gives none that can be.
#[derive(Clone, Copy, Default, Deserialize)]
#[serde(from = "Option<i64>")]
pub(super) struct Millis(pub(super) Option<i64>);

impl From<Option<i64>> for Millis {
    fn from(time: Option<i64>) -> Self {
        Self(time.filter(|time| (0..LATEST).contains(time)))
    }
}

/// A hash of a name, so that a record holds no text.
#[derive(Clone, Copy, Default, Deserialize)]
#[serde(from = "Value")]
pub(super) struct Name(pub(super) u64);

impl From<Value> for Name {
    fn from(name: Value) -> Self {
        let mut hasher = DefaultHasher::new();
        name.hash(&mut hasher);
        Self(hasher.finish())
    }
}

#[derive(Deserialize)]
pub(super) struct Named<'a> {
    #[serde(rename = "Event", borrow)]
    pub(super) name: Cow<'a, str>,
}

#[derive(Deserialize)]
pub(super) struct Application {
    #[serde(rename = "App Name")]
    pub(super) name: Option<String>,
    #[serde(rename = "App ID")]
    pub(super) id: Option<String>,
    #[serde(rename = "App Attempt ID")]
    pub(super) attempt: Option<String>,
    #[serde(rename = "Timestamp")]
    pub(super) time: Millis,
    #[serde(rename = "ExitCode")]
    pub(super) exit_code: Option<i64>,
}

#[derive(Deserialize)]
pub(super) struct Environment {
    #[serde(rename = "Spark Properties", default)]
    pub(super) properties: BTreeMap<String, Value>,
}

#[derive(Deserialize)]
pub(super) struct Executor {
    #[serde(rename = "Timestamp")]
    pub(super) time: Millis,
    #[serde(rename = "Executor ID")]
    pub(super) id: Name,
    #[serde(rename = "Executor Info")]
    pub(super) info: Option<ExecutorInfo>,
}

#[derive(Deserialize)]
pub(super) struct ExecutorInfo {
    #[serde(rename = "Total Cores")]
    pub(super) cores: Option<u32>,
    #[serde(rename = "Request Time", default)]
    pub(super) request: Millis,
}

#[derive(Deserialize)]
pub(super) struct JobStart {
    #[serde(rename = "Job ID")]
    pub(super) id: u64,
    #[serde(rename = "Submission Time", default)]
    pub(super) submit: Millis,
    #[serde(rename = "Stage IDs", default)]
    pub(super) stage_ids: Vec<u32>,
    #[serde(rename = "Stage Infos", default)]
    pub(super) stages: Vec<StageInfo>,
    #[serde(rename = "Properties")]
    pub(super) properties: Option<JobProperties>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
pub(super) struct JobProperties {
    #[serde(rename = "spark.sql.execution.id")]
    pub(super) query: Value,
    #[serde(rename = "spark.sql.execution.root.id")]
    pub(super) root_query: Value,
    #[serde(rename = "spark.jobGroup.id")]
    pub(super) group: Option<Name>,
    #[serde(rename = "sql.streaming.queryId")]
    pub(super) stream: Option<Name>,
    #[serde(rename = "streaming.sql.batchId")]
    pub(super) batch: Option<Name>,
    /// The older streaming, of DStreams, has only this.
    #[serde(rename = "spark.streaming.internal.batchTime")]
    pub(super) batch_time: Option<Name>,
    #[serde(rename = "spark.scheduler.pool")]
    pub(super) pool: Value,
}

#[derive(Deserialize)]
pub(super) struct JobEnd {
    #[serde(rename = "Job ID")]
    pub(super) id: u64,
    #[serde(rename = "Completion Time", default)]
    pub(super) end: Millis,
    #[serde(rename = "Job Result")]
    pub(super) result: Option<JobResult>,
}

#[derive(Deserialize)]
pub(super) struct JobResult {
    #[serde(rename = "Result", alias = "Reason")]
    pub(super) name: String,
}

#[derive(Deserialize)]
pub(super) struct Stage {
    #[serde(rename = "Stage Info")]
    pub(super) info: StageInfo,
}

#[derive(Deserialize)]
pub(super) struct StageInfo {
    #[serde(rename = "Stage ID")]
    pub(super) id: u32,
    #[serde(rename = "Stage Attempt ID", default)]
    pub(super) attempt: u32,
    #[serde(rename = "Parent IDs", default)]
    pub(super) parents: Vec<u32>,
    #[serde(rename = "RDD Info", default)]
    pub(super) rdds: Vec<Rdd>,
    #[serde(rename = "Submission Time", default)]
    pub(super) submit: Millis,
    #[serde(rename = "Completion Time", default)]
    pub(super) end: Millis,
    #[serde(rename = "Failure Reason")]
    pub(super) failure: Option<IgnoredAny>,
    #[serde(rename = "Number of Tasks", default)]
    pub(super) tasks: u32,
    #[serde(rename = "Resource Profile Id", default)]
    pub(super) profile: u64,
}

#[derive(Deserialize)]
pub(super) struct Rdd {
    #[serde(rename = "RDD ID")]
    pub(super) id: u64,
    #[serde(rename = "Barrier", default)]
    pub(super) is_barrier: bool,
    #[serde(rename = "Storage Level", default)]
    pub(super) storage: StorageLevel,
}

#[derive(Default, Deserialize)]
#[serde(default)]
pub(super) struct StorageLevel {
    #[serde(rename = "Use Memory")]
    pub(super) uses_memory: bool,
    #[serde(rename = "Use Disk")]
    pub(super) uses_disk: bool,
}

#[derive(Deserialize)]
pub(super) struct TaskEnd {
    #[serde(rename = "Stage ID")]
    pub(super) stage: u32,
    /// Spark 1 writes -1 if it has forgotten the stage.
    #[serde(rename = "Stage Attempt ID", default)]
    pub(super) stage_attempt: i32,
    #[serde(rename = "Task End Reason")]
    pub(super) reason: Option<JobResult>,
    #[serde(rename = "Task Info")]
    pub(super) info: TaskInfo,
    #[serde(rename = "Task Metrics")]
    pub(super) metrics: Option<TaskMetrics>,
}

#[derive(Deserialize)]
pub(super) struct TaskInfo {
    #[serde(rename = "Task ID")]
    pub(super) id: u64,
    #[serde(rename = "Index")]
    pub(super) index: Option<u64>,
    #[serde(rename = "Launch Time")]
    pub(super) launch: Millis,
    #[serde(rename = "Finish Time")]
    pub(super) finish: Millis,
    #[serde(rename = "Executor ID", default)]
    pub(super) executor: Name,
    #[serde(rename = "Speculative", default)]
    pub(super) is_copy: bool,
}

#[derive(Deserialize)]
pub(super) struct TaskMetrics {
    #[serde(rename = "Shuffle Read Metrics")]
    pub(super) shuffle: Option<ShuffleRead>,
}

#[derive(Deserialize)]
pub(super) struct ShuffleRead {
    #[serde(rename = "Fetch Wait Time", default)]
    pub(super) fetch_wait: Millis,
}
