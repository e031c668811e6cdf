//! The `run` section.

use sim_mapreduce::model::{Run, Until, Warmup};

use super::value::Value;
use crate::Result;

pub(super) fn read(value: Value<'_>, default_end: Until) -> Result<Run> {
    let [until, warmup, replications, seed] = value.section(["until", "warmup", "replications", "seed"])?;
    let mut run = Run::new(until.or(default_end, read_until)?);
    warmup.read_into(&mut run.warmup, read_warmup)?;
    replications.read_into(&mut run.replications, Value::count)?;
    seed.read_into(&mut run.seed, Value::count)?;
    Ok(run)
}

fn jobs(value: Value<'_>) -> Result<u64> {
    value.tuple("Jobs(100_000)").and_then(|[jobs]| jobs.count())
}

fn time(value: Value<'_>) -> Result<f64> {
    value.tuple("Time(\"8h\")").and_then(|[time]| time.time())
}

fn read_until(value: Value<'_>) -> Result<Until> {
    match value.variant("end", &["Jobs", "Time", "Drained"])? {
        "Jobs" => jobs(value).map(Until::Jobs),
        "Time" => time(value).map(Until::Time),
        name => value.tuple(name).map(|[]| Until::Drained),
    }
}

fn read_warmup(value: Value<'_>) -> Result<Warmup> {
    match value.variant("warm-up", &["Auto", "Off", "Jobs", "Time"])? {
        "Jobs" => jobs(value).map(Warmup::Jobs),
        "Time" => time(value).map(Warmup::Time),
        name => value.tuple(name).map(|[]| if name == "Auto" { Warmup::Auto } else { Warmup::Off }),
    }
}
