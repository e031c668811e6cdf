//! The `run` section.

use sim_mapreduce::experiment::OfferedLoad;
use sim_mapreduce::model::{Arrivals, Model, Run, Until, Warmup};

use super::value::{Field, Value};
use crate::Result;
use crate::output::format::tidy;

/// The share of a run that may lie past the end of a recorded level without a warning, to let a backlog clear.
const MOST_OVERRUN: f64 = 0.2;

/// Arrivals that do not end by themselves end with the longest recorded level, if there is one.
pub(super) fn default_end(usual: Until, recordings: &[(String, f64)]) -> Until {
    let longest = recordings.iter().map(|recording| recording.1).reduce(f64::max);
    longest.filter(|_| usual != Until::Drained).map_or(usual, Until::Time)
}

/// A warning if much of the run comes after `end`, where the level from `file` has only its last row to go on.
pub(super) fn overrun(model: &Model, file: &str, end: f64) -> Option<String> {
    let covered = match (model.run.until, &model.workload.arrivals) {
        (Until::Time(time), _) => end / time,
        (Until::Jobs(jobs), Arrivals::Listed(list)) => end / list.jobs.iter().take(jobs as usize).next_back()?.at,
        (_, Arrivals::Listed(list)) => end / list.jobs.last()?.at,
        (Until::Jobs(jobs), _) => {
            let mut recorded = model.to_spec();
            recorded.run = Run::new(Until::Time(end));
            let load = OfferedLoad::of(&Model::new(recorded).ok()?);
            load.arrival_rate.or(load.capacity)? * end / jobs as f64
        }
        _ => return None,
    };
    (1.0 - covered > MOST_OVERRUN).then(|| {
        format!(
            "{file} ends after {end} s, so its last row holds for about {:.0}% of the run; to end with the file, set \
             `run.until` to Time({end})",
            100.0 * (1.0 - covered),
            end = tidy(end)
        )
    })
}

pub(super) fn read(section: Field<'_>, default_end: Until) -> Result<Run> {
    let Some(value) = section.value else { return Ok(Run::new(default_end)) };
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
