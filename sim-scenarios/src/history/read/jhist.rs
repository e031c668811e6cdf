//! The `.jhist` file of one job: a line that names the encoding, an Avro schema, and then events.

use std::collections::{BTreeMap, HashMap};
use std::io::BufRead;

use serde::Deserialize;
use serde_avro_fast::Schema;
use serde_avro_fast::de::read::ReaderRead;
use serde_avro_fast::de::{DeserializerConfig, DeserializerState};

use super::Content;
use super::source::{ByteStream, COPY_AGAIN};
use crate::history::job::{Attempt, Ending, Job, Kind, Span, Stated, Task, known};
use crate::{Error, Result};

pub(super) const JSON: &[u8] = b"Avro-Json";
pub(super) const BINARY: &[u8] = b"Avro-Binary";
/// Bounds what a damaged length can ask for: bytes in a string, and entries in a list.
const MAX_LENGTH: usize = 1 << 26;

#[derive(Deserialize)]
struct Event<T> {
    r#type: String,
    event: T,
}

/// The fields that are used, of all kinds of event.
#[derive(Deserialize)]
#[serde(rename_all = "camelCase", expecting = "an event")]
struct Fields {
    jobid: Option<String>,
    job_name: Option<String>,
    submit_time: Option<i64>,
    taskid: Option<String>,
    task_type: Option<String>,
    attempt_id: Option<String>,
    start_time: Option<i64>,
    finish_time: Option<i64>,
    shuffle_finish_time: Option<i64>,
    tracker_name: Option<String>,
    hostname: Option<String>,
}

/// What the events so far have told.
#[derive(Default)]
struct JobSoFar {
    job: Option<Job>,
    end: Option<(Ending, Option<i64>)>,
    /// Each task's kind and its attempts, in the order of their ids.
    tasks: BTreeMap<String, (Kind, BTreeMap<String, AttemptEvents>)>,
}

#[derive(Default)]
struct AttemptEvents {
    start: Option<i64>,
    host: Option<String>,
    /// Its ending, its finish and the end of its shuffle.
    end: Option<(Ending, Option<i64>, Option<i64>)>,
}

fn needed<T>(field: Option<T>, event: &str, name: &str) -> Result<T, String> {
    field.ok_or_else(|| format!("this {event} event has no `{name}`"))
}

impl JobSoFar {
    fn note(&mut self, event: &str, fields: Fields) -> Result<(), String> {
        let (subject, verb) = event.rsplit_once('_').unwrap_or_default();
        match (subject, verb) {
            ("JOB", "SUBMITTED") => {
                let id = needed(fields.jobid, event, "jobid")?;
                if let Some(job) = self.job.as_ref().filter(|job| job.id != id) {
                    return Err(format!("{id} is submitted in the history of {}", job.id));
                }
                self.job.get_or_insert(Job {
                    cluster: Job::cluster_in(&id).unwrap_or_default(),
                    id,
                    name: fields.job_name.unwrap_or_default(),
                    submit: needed(known(fields.submit_time), event, "submitTime")?,
                    finish: None,
                    ending: Ending::Unknown,
                    tasks: Vec::new(),
                    stated: Stated::default(),
                });
            }
            ("JOB", "FINISHED" | "FAILED" | "KILLED" | "ERROR") => {
                self.end = Some((Ending::named(verb), known(fields.finish_time)));
            }
            _ if event == "TASK_STARTED" || subject.ends_with("_ATTEMPT") => {
                let kind = match needed(fields.task_type, event, "taskType")?.as_str() {
                    "MAP" => Kind::Map,
                    "REDUCE" => Kind::Reduce,
                    _ => Kind::SetupOrCleanup,
                };
                let task = self.tasks.entry(needed(fields.taskid, event, "taskid")?).or_insert((kind, BTreeMap::new()));
                if subject == "TASK" {
                    return Ok(());
                }
                let run = task.1.entry(needed(fields.attempt_id, event, "attemptId")?).or_default();
                if verb == "STARTED" {
                    run.start = known(Some(needed(fields.start_time, event, "startTime")?));
                    run.host = run.host.take().or(fields.tracker_name);
                } else if run.end.is_none() {
                    // A finished map ends a second time if its node is lost.
                    let finish = known(Some(needed(fields.finish_time, event, "finishTime")?));
                    run.end = Some((Ending::named(verb), finish, fields.shuffle_finish_time));
                    run.host = fields.hostname.filter(|name| !name.is_empty()).or(run.host.take());
                }
            }
            _ => {}
        }
        Ok(())
    }

    fn into_job(self, content: &mut Content) -> Result<Job, &'static str> {
        let mut job = self.job.ok_or("the history ends without a JOB_SUBMITTED event")?;
        (job.ending, job.finish) = self.end.ok_or("the history ends before its job does")?;
        let mut attempt = |run: AttemptEvents| {
            let (ending, finish, shuffled) = run.end.unwrap_or((Ending::Unknown, None, None));
            Attempt { ending, host: content.host(run.host.as_deref()), span: Span::new(run.start, finish, shuffled) }
        };
        let tasks = self.tasks.into_values();
        job.tasks =
            tasks.map(|(kind, runs)| Task { kind, attempts: runs.into_values().map(&mut attempt).collect() }).collect();
        job.stated.has_split_slots = job.tasks.iter().any(|task| task.kind == Kind::SetupOrCleanup);
        Ok(job)
    }
}

fn header_line(source: &mut ByteStream) -> Result<String> {
    let mut line = String::new();
    source.read_line(&mut line).map_err(|error| source.broken(error))?;
    if line.ends_with('\n') { Ok(line) } else { Err(source.error("the file ends in its header").help(COPY_AGAIN)) }
}

pub(super) fn read(source: &mut ByteStream, content: &mut Content) -> Result<()> {
    let is_binary = header_line(source)?.as_bytes().starts_with(BINARY);
    let schema = header_line(source)?;
    let mut so_far = JobSoFar::default();
    let place = if is_binary { binary(source, &schema, &mut so_far)? } else { json(source, &mut so_far)? };
    let job = so_far.into_job(content).map_err(|cause| {
        Error::input(format_args!("{place}: {cause}")).help("copy the file again once the job has ended")
    })?;
    content.add(job).map_err(|error| error.within(&source.name))
}

/// Reads all events, and names the place of the last.
fn json(source: &mut ByteStream, so_far: &mut JobSoFar) -> Result<String> {
    let mut last = 2;
    // JSON wraps an event in the name of its class.
    while let Some((line, Event { r#type, event })) = source.object::<Event<HashMap<String, Fields>>>()? {
        let noted =
            needed(event.into_values().next(), &r#type, "event").and_then(|fields| so_far.note(&r#type, fields));
        noted.map_err(|cause| source.error_at(line, cause).help(COPY_AGAIN))?;
        last = line;
    }
    Ok(format!("{}:{last}", source.name))
}

/// Likewise. Binary events follow one another with no framing.
fn binary(source: &mut ByteStream, schema: &str, so_far: &mut JobSoFar) -> Result<String> {
    let schema: Schema = schema
        .parse()
        .map_err(|error| source.error_at(2, format_args!("this is not an Avro schema: {error}")).help(COPY_AGAIN))?;
    let mut config = DeserializerConfig::new(&schema);
    config.max_seq_size = MAX_LENGTH;
    let mut place = format!("{}:2", source.name);
    for number in 1_u64.. {
        if source.next_byte()?.is_none() {
            break;
        }
        place = format!("{}, event {number} at byte {}", source.name, source.offset);
        let mut reader = ReaderRead::new(&mut *source);
        reader.max_alloc_size = MAX_LENGTH;
        Event::<Fields>::deserialize(DeserializerState::with_config(reader, config.clone()).deserializer())
            .map_err(|error| format!("cannot decode it: {error}"))
            .and_then(|Event { r#type, event }| so_far.note(&r#type, event))
            .map_err(|cause| Error::input(format_args!("{place}: {cause}")).help(COPY_AGAIN))?;
    }
    Ok(place)
}
