//! Small histories and logs, made up for the tests.

use std::io::Write;

use serde_json::{Value, json};

/// A moment in 2001, in milliseconds.
const EPOCH: f64 = 1e12;

fn moment(seconds: f64) -> i64 {
    (EPOCH + 1000.0 * seconds).round() as i64
}

/// A host, a start and a finish, in seconds.
pub(crate) type Ran<'a> = (&'a str, f64, f64);

pub(crate) fn attempt(result: &str, (host, start, finish): Ran<'_>) -> Value {
    json!({"result": result, "hostName": host, "startTime": moment(start), "finishTime": moment(finish)})
}

/// A Rumen job that ran on nodes with one map slot and one reduce slot.
pub(crate) fn rumen_job(number: u32, submit: f64, finish: f64, maps: &[Ran<'_>], reduces: &[Ran<'_>]) -> Value {
    let tasks =
        |all: &[Ran<'_>]| all.iter().map(|&ran| json!({"attempts": [attempt("SUCCESS", ran)]})).collect::<Vec<_>>();
    json!({
        "jobID": format!("job_1_{number}"), "jobName": "sort", "outcome": "SUCCESS",
        "submitTime": moment(submit), "launchTime": moment(submit), "finishTime": moment(finish),
        "mapTasks": tasks(maps), "reduceTasks": tasks(reduces),
        "jobProperties": {"mapred.tasktracker.map.tasks.maximum": "1", "mapred.tasktracker.reduce.tasks.maximum": "1"},
    })
}

pub(crate) fn rumen(jobs: impl IntoIterator<Item = Value>) -> String {
    jobs.into_iter().map(|job| format!("{job:#}\n")).collect()
}

pub(crate) fn gzipped(text: &str) -> Vec<u8> {
    let mut packer = flate2::write::GzEncoder::new(Vec::new(), flate2::Compression::fast());
    packer.write_all(text.as_bytes()).unwrap();
    packer.finish().unwrap()
}

/// A job of 20 s: a map that fails after 2 s and then takes 5 s, and a reduce of 4 s.
fn events() -> Vec<(&'static str, Value)> {
    let attempt = |kind: &str, number: u32, time: &str, seconds| json!({"taskid": kind, "taskType": kind, "attemptId": format!("{kind}_{number}"), "hostname": "a", time: moment(seconds)});
    vec![
        ("JOB_SUBMITTED", json!({"jobid": "job_2_1", "submitTime": moment(0.0)})),
        ("MAP_ATTEMPT_STARTED", attempt("MAP", 0, "startTime", 3.0)),
        ("MAP_ATTEMPT_FAILED", attempt("MAP", 0, "finishTime", 5.0)),
        ("MAP_ATTEMPT_STARTED", attempt("MAP", 1, "startTime", 7.0)),
        ("MAP_ATTEMPT_FINISHED", attempt("MAP", 1, "finishTime", 12.0)),
        ("REDUCE_ATTEMPT_STARTED", attempt("REDUCE", 0, "startTime", 15.0)),
        ("REDUCE_ATTEMPT_FINISHED", attempt("REDUCE", 0, "finishTime", 19.0)),
        ("JOB_FINISHED", json!({"finishTime": moment(20.0)})),
    ]
}

pub(crate) fn jhist_json() -> String {
    let lines =
        events().into_iter().map(|(kind, fields)| format!(" {}\n", json!({"type": kind, "event": {"E": fields}})));
    format!("Avro-Json\n{{}}\n{}", lines.collect::<String>())
}

/// The same events, with a class of its own for each, encoded by the Avro specification.
pub(crate) fn jhist_binary() -> Vec<u8> {
    fn long(bytes: &mut Vec<u8>, value: i64) {
        let mut rest = 2 * value;
        while rest >= 128 {
            bytes.push(rest as u8 | 128);
            rest >>= 7;
        }
        bytes.push(rest as u8);
    }
    let (mut kinds, mut classes, mut body) = (Vec::new(), Vec::new(), Vec::new());
    for (kind, fields) in events() {
        if !kinds.contains(&kind) {
            kinds.push(kind);
        }
        long(&mut body, kinds.iter().position(|&known| known == kind).unwrap() as i64);
        long(&mut body, classes.len() as i64);
        let field = |(name, value): (&String, &Value)| {
            long(&mut body, value.as_i64().unwrap_or_else(|| value.as_str().unwrap().len() as i64));
            body.extend(value.as_str().unwrap_or_default().bytes());
            json!({"name": name, "type": if value.is_string() { "string" } else { "long" }})
        };
        let fields: Vec<_> = fields.as_object().unwrap().iter().map(field).collect();
        classes.push(json!({"type": "record", "name": format!("E{}", classes.len()), "fields": fields}));
    }
    let kind = json!({"name": "type", "type": {"type": "enum", "name": "Kind", "symbols": kinds}});
    let schema = json!({"type": "record", "name": "Event", "fields": [kind, {"name": "event", "type": classes}]});
    [format!("Avro-Binary\n{schema}\n").into_bytes(), body].concat()
}
