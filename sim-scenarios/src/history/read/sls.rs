//! The input of YARN's Scheduler Load Simulator: jobs, or nodes, as JSON objects one after another.

use serde::de::{DeserializeOwned, Error as _};
use serde::{Deserialize, Deserializer};
use serde_json::Value;

use super::source::ByteStream;
use super::{Content, MAX_ATTEMPTS, too_many};
use crate::Result;
use crate::history::job::{Attempt, Ending, Job, Kind, Span, Stated, Task, known};

/// SLS turns every value into text before it reads a number, so quotes do not matter.
fn whole<'de, D: Deserializer<'de>, T: DeserializeOwned>(deserializer: D) -> Result<Option<T>, D::Error> {
    let value = Value::deserialize(deserializer)?;
    let unquoted = value.as_str().and_then(|text| text.trim().parse::<i64>().ok()).map(Value::from);
    serde_json::from_value(unquoted.unwrap_or(value)).map_err(D::Error::custom)
}

/// A job, or the size of the cluster.
#[derive(Deserialize)]
struct Entry {
    #[serde(rename = "num.nodes", default, deserialize_with = "whole")]
    nodes: Option<u32>,
    #[serde(rename = "job.id")]
    id: Option<String>,
    #[serde(rename = "job.queue.name")]
    queue: Option<String>,
    #[serde(rename = "job.start.ms", default, deserialize_with = "whole")]
    start: Option<i64>,
    #[serde(rename = "job.end.ms", default, deserialize_with = "whole")]
    end: Option<i64>,
    #[serde(rename = "job.count", default, deserialize_with = "whole")]
    count: Option<u32>,
    #[serde(rename = "job.tasks")]
    tasks: Option<Vec<Container>>,
}

#[derive(Deserialize)]
#[serde(expecting = "a task")]
struct Container {
    #[serde(rename = "container.host")]
    host: Option<String>,
    #[serde(rename = "container.start.ms", default, deserialize_with = "whole")]
    start: Option<i64>,
    #[serde(rename = "container.end.ms", default, deserialize_with = "whole")]
    end: Option<i64>,
    #[serde(rename = "container.duration.ms", alias = "duration.ms", default, deserialize_with = "whole")]
    duration: Option<i64>,
    #[serde(rename = "container.type")]
    kind: Option<String>,
    #[serde(default, deserialize_with = "whole")]
    count: Option<u32>,
}

impl Container {
    fn task(&self, content: &mut Content) -> Option<Task> {
        let span = match (self.start, self.duration) {
            (Some(start), Some(length)) => Span::new(Some(start), start.checked_add(length), None)?,
            (None, Some(length)) => Span { is_placed: false, ..Span::new(Some(0), Some(length), None)? },
            (_, None) => Span::new(self.start, self.end, None)?,
        };
        // SLS runs a reduce for all of its length after the maps, so none of it is a wait for them.
        let span = Span { shuffled: Some(span.start), ..span };
        let kind = self.kind.as_deref().map_or("map", str::trim);
        let is_reduce = kind.eq_ignore_ascii_case("reduce");
        if !is_reduce && !kind.eq_ignore_ascii_case("map") && content.notes.is_empty() {
            content
                .notes
                .push(format!("containers of types other than map and reduce, such as {kind:?}, count as maps"));
        }
        let attempt = Attempt { ending: Ending::Succeeded, host: content.host(self.host.as_deref()), span: Some(span) };
        Some(Task { kind: if is_reduce { Kind::Reduce } else { Kind::Map }, attempts: vec![attempt] })
    }
}

/// SLS uses only the length of a container, so generators make the starts up. Those that a cluster recorded come
/// after their job's, and a reduce's after a map's.
fn forget_invented_starts(tasks: &mut [Task], submit: i64) {
    let first = |kind| {
        let attempts = tasks.iter().filter(|task| task.kind == kind).flat_map(|task| &task.attempts);
        attempts.filter_map(|attempt| attempt.span).filter(|span| span.is_placed).map(|span| span.start).min()
    };
    let (map, reduce) = (first(Kind::Map), first(Kind::Reduce));
    if map.or(reduce).is_some_and(|first| first <= submit) || map.zip(reduce).is_some_and(|(map, reduce)| reduce <= map)
    {
        let spans = tasks.iter_mut().flat_map(|task| &mut task.attempts).filter_map(|attempt| attempt.span.as_mut());
        spans.for_each(|span| span.is_placed = false);
    }
}

pub(super) fn jobs(source: &mut ByteStream, content: &mut Content) -> Result<()> {
    let mut nodes = None;
    while let Some((line, entry)) = source.object::<Entry>()? {
        nodes = entry.nodes.or(nodes);
        if entry.nodes.is_some() && entry.tasks.is_none() {
            continue;
        }
        let lacks = |what: &str| source.error_at(line, format_args!("this job needs {what}")).help("add it");
        let submit = entry.start.filter(|&start| start == 0 || known(Some(start)).is_some());
        let submit = submit.ok_or_else(|| lacks("a `job.start.ms` of at least 0"))?;
        let containers = entry.tasks.ok_or_else(|| lacks("`job.tasks`"))?;
        let place = format!("{}:{line}", source.name);
        let mut tasks = Vec::new();
        for (number, container) in (1_u64..).zip(containers) {
            let task = container.task(content).ok_or_else(|| {
                lacks(&format!("`container.duration.ms`, or a start and an end in that order, in its task {number}"))
            })?;
            let count = container.count.unwrap_or(1).max(1) as usize;
            if tasks.len() + count > MAX_ATTEMPTS {
                return Err(too_many().within(&place));
            }
            tasks.extend(std::iter::repeat_n(task, count));
        }
        forget_invented_starts(&mut tasks, submit);
        let job = Job {
            id: entry.id.unwrap_or_else(|| format!("line {line}")),
            name: entry.queue.unwrap_or_default(),
            cluster: source.name.clone(),
            submit,
            finish: known(entry.end),
            ending: Ending::Succeeded,
            tasks,
            stated: Stated { nodes, slow_start: Some(1.0), ..Stated::default() },
        };
        let copies = entry.count.unwrap_or(1).max(1);
        // Making copies up to the limit would take gigabytes.
        if (copies as usize).saturating_mul(1 + job.tasks.len()) > MAX_ATTEMPTS {
            return Err(too_many().within("job.count").within(&place));
        }
        for copy in 1..=copies {
            let id = if copies == 1 { job.id.clone() } else { format!("{} #{copy}", job.id) };
            content.add(Job { id, ..job.clone() }).map_err(|error| error.within(&place))?;
        }
    }
    Ok(())
}

/// The input of SLS's generator of jobs.
pub(super) fn synthetic(source: &mut ByteStream, _: &mut Content) -> Result<()> {
    Err(source
        .error(
            "this is a SYNTH file of YARN's Scheduler Load Simulator: it describes how to draw jobs, and records none",
        )
        .help("write its job classes as a scenario's `workload.jobs`, with `Renewal` or `Poisson` arrivals"))
}

#[derive(Deserialize)]
struct Rack {
    nodes: Vec<Node>,
}

#[derive(Deserialize)]
#[serde(expecting = "a node")]
struct Node {
    node: Option<String>,
}

pub(super) fn nodes(source: &mut ByteStream, content: &mut Content) -> Result<()> {
    while let Some((line, rack)) = source.object::<Rack>()? {
        if rack.nodes.iter().any(|node| node.node.is_none()) {
            content.notes.push(format!("{}:{line}: a node of this rack has no name, and is left out", source.name));
        }
        content.add_rack(rack.nodes.into_iter().filter_map(|node| node.node));
    }
    Ok(())
}
