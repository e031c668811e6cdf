//! A law's orders for the rows of a monitoring export.

use serde_json::{Map, Value, json};

use super::live::{UNUSED, needs};
use super::{Live, MeasuredTable};
use crate::{Error, Result, Scenario};

/// The quantities of a table that are keys of an observation, and those keys.
const KEYS: [(&str, &str); 17] = [
    ("nodes", "nodes"),
    ("nodes_up", "nodes_up"),
    ("nodes_booting", "nodes_booting"),
    ("nodes_draining", "nodes_draining"),
    ("nodes_down", "nodes_down"),
    ("idle_nodes", "idle_nodes"),
    ("clients", "clients"),
    ("jobs_in_system", "jobs"),
    ("queued_jobs", "queue"),
    ("tasks", "tasks"),
    ("running_tasks", "running_tasks"),
    ("waiting_tasks", "waiting_tasks"),
    ("max_jobs", "max_jobs"),
    ("oldest_job_age", "oldest_job_age"),
    ("availability", "availability"),
    ("response_time", "response_time"),
    ("sensed_response_time", "response_time"),
];
/// Those that are not counts. They may be absent, when no job has ended or come.
const FRACTIONAL: [&str; 3] = ["oldest_job_age", "availability", "response_time"];
const CPU: &str = "cpu_utilization";
const RATE: &str = "arrival_rate";

/// A law reads a rate as a whole count over a period. Over so many seconds, rounding that count loses nothing.
const LONG_PERIOD: f64 = 1e6;

/// The answers of `live` to each row of `table`, a line each, and the warnings about the table.
///
/// It is an error if the law could use none of the rows.
pub(crate) fn answer_table(
    live: &mut Live,
    scenario: &Scenario,
    table: &MeasuredTable,
) -> Result<(Vec<String>, Vec<String>)> {
    let (model, mut answers) = (scenario.model(), Vec::new());
    let reads_rate = model.control.as_ref().is_some_and(|control| needs(&control.law).contains(&"period/arrivals"));
    let quantities: Vec<_> = KEYS.iter().map(|key| key.0).chain([CPU]).chain(reads_rate.then_some(RATE)).collect();
    let measured = table.read(&quantities)?;
    for (row, &time) in measured.times.iter().enumerate() {
        let date = measured.timestamps.date(time);
        // A date keeps its place among the readings of a checkpoint.
        let time = date.as_ref().map_or(time, |date| date.timestamp().as_duration().as_secs_f64());
        let column = |quantity: &str| Some(measured.columns.iter().find(|column| column.0 == quantity)?.1[row]);
        let mut reading = Map::from_iter([("time".to_owned(), time.into())]);
        for (key, value) in KEYS.iter().filter_map(|&(quantity, key)| Some((key, column(quantity)?))) {
            // Monitoring averages over each step, which leaves fractions of a count.
            let value = if FRACTIONAL.contains(&key) { Some(json!(value)) } else { value.map(|it| json!(it.round())) };
            reading.extend(value.map(|value| (key.to_owned(), value)));
        }
        if let Some(nodes) = reading.get("nodes").cloned() {
            reading.entry("nodes_up").or_insert(nodes);
        }
        if let Some((share, up)) = column(CPU).flatten().zip(reading.get("nodes_up").and_then(Value::as_f64)) {
            let offered = up * f64::from(model.cluster.cores) * model.setup().period;
            reading
                .insert("period".to_owned(), json!({"busy_core_seconds": share * offered, "up_core_seconds": offered}));
        }
        if let Some(rate) = column(RATE).flatten() {
            let period = reading.entry("period").or_insert(Value::Null);
            (period["arrivals"], period["duration"]) = (json!((rate * LONG_PERIOD).round()), json!(LONG_PERIOD));
        }
        let answer = live.answer(&Value::Object(reading).to_string())?;
        let mut answer: Map<String, Value> = serde_json::from_str(&answer).expect("an answer is an object");
        answer.extend(date.map(|_| ("date".to_owned(), measured.timestamps.show(measured.times[row]).into())));
        answers.push(Value::Object(answer));
    }
    if let Some(first) = answers.first().filter(|_| answers.iter().all(|answer| answer.get("nodes").is_none())) {
        let why = first["warning"].as_str().unwrap_or_default().trim_start_matches(UNUSED);
        let why = why.replace("period.busy_core_seconds, period.up_core_seconds", CPU).replace("period.arrivals", RATE);
        return Err(Error::input(format_args!("the law can use no row of the table: {why}")).help(
            "give a column for each quantity that the law reads, in rows that are later than those of any checkpoint",
        ));
    }
    Ok((answers.iter().map(Value::to_string).collect(), measured.warnings))
}
