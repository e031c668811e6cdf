//! The input of YARN's Scheduler Load Simulator: jobs, or nodes, as JSON objects one after another.

use serde::Deserialize;

use super::source::Source;
use super::{Content, MAX_ATTEMPTS, too_many};
use crate::Result;
use crate::history::job::{Attempt, Ending, Job, Kind, Span, Stated, Task, known};

/// A job, or the size of the cluster.
#[derive(Deserialize)]
struct Entry {
    #[serde(rename = "num.nodes")]
    nodes: Option<u32>,
    #[serde(rename = "job.id")]
    id: Option<String>,
    #[serde(rename = "job.queue.name")]
    queue: Option<String>,
    #[serde(rename = "job.start.ms")]
    start: Option<i64>,
    #[serde(rename = "job.end.ms")]
    end: Option<i64>,
    #[serde(rename = "job.count")]
    count: Option<u32>,
    #[serde(rename = "job.tasks")]
    tasks: Option<Vec<Container>>,
}

#[derive(Deserialize)]
#[serde(expecting = "a task")]
struct Container {
    #[serde(rename = "container.host")]
    host: Option<String>,
    #[serde(rename = "container.start.ms")]
    start: Option<i64>,
    #[serde(rename = "container.end.ms")]
    end: Option<i64>,
    #[serde(rename = "container.duration.ms", alias = "duration.ms")]
    duration: Option<i64>,
    #[serde(rename = "container.type")]
    kind: Option<String>,
    count: Option<u32>,
}

impl Container {
    fn task(&self, content: &mut Content) -> Option<Task> {
        let span = match (self.start, self.duration) {
            (Some(start), Some(length)) => Span::new(Some(start), start.checked_add(length), None)?,
            (None, Some(length)) => Span { is_placed: false, ..Span::new(Some(0), Some(length), None)? },
            (_, None) => Span::new(self.start, self.end, None)?,
        };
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

pub(super) fn jobs(source: &mut Source, content: &mut Content) -> Result<()> {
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
            let count = container.count.unwrap_or(1) as usize;
            if tasks.len() + count > MAX_ATTEMPTS {
                return Err(too_many().within(&place));
            }
            tasks.extend(std::iter::repeat_n(task, count));
        }
        let job = Job {
            id: entry.id.unwrap_or_else(|| format!("line {line}")),
            name: entry.queue.unwrap_or_default(),
            cluster: source.name.clone(),
            submit,
            finish: known(entry.end),
            ending: Ending::Succeeded,
            tasks,
            stated: Stated { nodes, ..Stated::default() },
        };
        let copies = entry.count.unwrap_or(1);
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

#[derive(Deserialize)]
struct Rack {
    nodes: Vec<Node>,
}

#[derive(Deserialize)]
#[serde(expecting = "a node")]
struct Node {
    node: Option<String>,
}

pub(super) fn nodes(source: &mut Source, content: &mut Content) -> Result<()> {
    while let Some((line, rack)) = source.object::<Rack>()? {
        if rack.nodes.iter().any(|node| node.node.is_none()) {
            content.notes.push(format!("{}:{line}: a node of this rack has no name, and is left out", source.name));
        }
        content.add_rack(rack.nodes.into_iter().filter_map(|node| node.node));
    }
    Ok(())
}
