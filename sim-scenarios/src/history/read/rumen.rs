//! The jobs and the topology that Hadoop's Rumen writes, as JSON objects one after another.

use std::collections::HashMap;

use serde::Deserialize;
use serde_json::Value;

use super::Content;
use super::source::ByteStream;
use crate::Result;
use crate::history::job::{Attempt, Ending, Job, Kind, Span, Stated, Task, known};
use crate::input::timestamps::unix_unit;

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct LoggedJob {
    #[serde(rename = "jobID")]
    id: String,
    job_name: Option<String>,
    submit_time: i64,
    finish_time: Option<i64>,
    outcome: Option<String>,
    map_tasks: Vec<LoggedTask>,
    reduce_tasks: Option<Vec<LoggedTask>>,
    other_tasks: Option<Vec<LoggedTask>>,
    job_properties: Option<HashMap<String, Value>>,
}

#[derive(Deserialize)]
#[serde(expecting = "a task")]
struct LoggedTask {
    attempts: Option<Vec<LoggedAttempt>>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase", expecting = "an attempt")]
struct LoggedAttempt {
    result: Option<String>,
    start_time: Option<i64>,
    finish_time: Option<i64>,
    shuffle_finished: Option<i64>,
    host_name: Option<String>,
}

fn ending(name: Option<String>) -> Ending {
    name.map_or(Ending::Unknown, |name| Ending::named(&name))
}

/// The settings of a job, under their names in Hadoop 2 and in Hadoop 1.
fn stated(properties: &HashMap<String, Value>, has_other_tasks: bool) -> Stated {
    let number = |names: [&str; 2]| {
        let value = names.iter().find_map(|&name| properties.get(name))?;
        value.as_f64().or_else(|| value.as_str()?.trim().parse().ok())
    };
    let slots = |kind: &str| {
        let names = ["mapreduce", "mapred"].map(|prefix| format!("{prefix}.tasktracker.{kind}.tasks.maximum"));
        number([&names[0], &names[1]]).filter(|&slots| slots >= 1.0).map(|slots| slots as u32)
    };
    // YARN ignores the slot settings, but its jobs still carry them.
    let is_yarn = properties.get("mapreduce.framework.name").is_some_and(|name| name == "yarn");
    let slots = slots("map").zip(slots("reduce")).filter(|_| !is_yarn).map(Into::into);
    let slow_start = number(["mapreduce.job.reduce.slowstart.completedmaps", "mapred.reduce.slowstart.completed.maps"]);
    let scheduler = ["mapreduce.jobtracker.taskscheduler", "mapred.jobtracker.taskScheduler"];
    let scheduler = scheduler.iter().find_map(|&name| properties.get(name)?.as_str());
    Stated {
        has_gate: !is_yarn && scheduler.is_some_and(|class| class.ends_with("CapacityTaskScheduler")),
        nodes: None,
        has_split_slots: !is_yarn && (has_other_tasks || slots.is_some()),
        slots,
        slow_start: slow_start.filter(|share| (0.0..=1.0).contains(share)),
    }
}

pub(super) fn jobs(source: &mut ByteStream, content: &mut Content) -> Result<()> {
    while let Some((line, logged)) = source.object::<LoggedJob>()? {
        let time = logged.submit_time;
        // Milliseconds from a start of the trace's own pass for Unix seconds only after 12 days.
        let unit = unix_unit(time as f64).filter(|_| time > 1 << 30 && content.jobs.is_empty());
        if let Some((unit, _)) = unit.filter(|unit| unit.0 != "milliseconds") {
            let cause = format_args!("{time} looks like a Unix time in {unit}, but Rumen's times are milliseconds");
            return Err(source.error_at(line, cause).help("convert every time in the file to milliseconds"));
        }
        let submit = known(Some(time)).ok_or_else(|| {
            source.error_at(line, format_args!("{} has no submit time", logged.id)).help("remove this job")
        })?;
        let others = logged.other_tasks.unwrap_or_default();
        let stated = stated(&logged.job_properties.unwrap_or_default(), !others.is_empty());
        let lists = [
            (Kind::Map, logged.map_tasks),
            (Kind::Reduce, logged.reduce_tasks.unwrap_or_default()),
            (Kind::SetupOrCleanup, others),
        ];
        let mut tasks = Vec::new();
        for (kind, list) in lists {
            for task in list {
                let attempts = task.attempts.into_iter().flatten().map(|attempt| Attempt {
                    ending: ending(attempt.result),
                    host: content.host(attempt.host_name.as_deref()),
                    span: Span::new(known(attempt.start_time), attempt.finish_time, attempt.shuffle_finished),
                });
                tasks.push(Task { kind, attempts: attempts.collect() });
            }
        }
        let job = Job {
            cluster: Job::cluster_in(&logged.id).unwrap_or_else(|| source.name.clone()),
            id: logged.id,
            name: logged.job_name.unwrap_or_default(),
            submit,
            finish: known(logged.finish_time),
            ending: ending(logged.outcome),
            tasks,
            stated,
        };
        content.add(job).map_err(|error| error.within(&format!("{}:{line}", source.name)))?;
    }
    Ok(())
}

/// The root, a rack or a host.
#[derive(Deserialize)]
#[serde(expecting = "a rack or a host")]
struct Place {
    name: String,
    children: Option<Vec<Place>>,
}

pub(super) fn topology(source: &mut ByteStream, content: &mut Content) -> Result<()> {
    while let Some((_, root)) = source.object::<Place>()? {
        for rack in root.children.into_iter().flatten() {
            content.add_rack(rack.children.into_iter().flatten().map(|host| host.name));
        }
    }
    Ok(())
}
