//! Other people's histories and logs, which are not part of this repository. `.ci/histories` runs these.

use std::path::{Path, PathBuf};
use std::process::Command;

use serde_json::{Map, Value};

use crate::support::{Desk, Done, number};

pub(crate) fn traces() -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("../../shared/traces")
}

fn facts() -> Map<String, Value> {
    let mut facts: Map<_, _> = serde_json::from_slice(&std::fs::read(traces().join("facts.json")).unwrap()).unwrap();
    facts.retain(|name, _| !name.starts_with('_') && !name.starts_with("swim"));
    assert!(!facts.is_empty());
    facts
}

pub(crate) fn mrsim(line: &str, paths: &[&Path]) -> Value {
    Done::from(Desk::new().command(&format!("{line} --json")).args(paths).output().unwrap()).json()
}

/// Our name for a fact, and our units in one of its own. None for those that only describe the file's layout.
fn translated(key: &str) -> Option<(&str, f64)> {
    Some(match key {
        "first_submit_ms" => ("first_submit", 1e-3),
        "last_submit_ms" => ("last_submit", 1e-3),
        "records" => ("faults", 1.0),
        "tasks" => ("map_tasks", 1.0),
        "task_seconds" => ("all_attempt_seconds", 1.0),
        "median_repair_hours" => ("median_repair", 3600.0),
        "mean_repair_hours" => ("mean_repair", 3600.0),
        "median_down_min" => ("median_repair", 60.0),
        "mean_down_min" => ("mean_repair", 60.0),
        // This counts LANL's `Down Time` column, which differs from end less start in some rows.
        "zero_down" => return None,
        "first_day" => ("first_event", 86_400.0),
        "last_day" => ("last_event", 86_400.0),
        "events" | "first" | "columns" => return None,
        same => (same, 1.0),
    })
}

#[test]
#[ignore = "needs ../shared/traces"]
fn every_file_gives_the_figures_of_another_reader() {
    for (name, facts) in facts() {
        let path = traces().join(&name);
        let file = &mrsim("import", &[&path])["files"][0];
        for (key, expected) in facts.as_object().unwrap() {
            let entries = || expected.as_object().unwrap().iter();
            match translated(key) {
                None => {}
                Some(("job_duration_ms", _)) => {
                    let replay = mrsim("replay", &[&path]);
                    for (id, time) in entries() {
                        let job = replay["jobs"].as_array().unwrap().iter().find(|job| job["id"] == **id);
                        match job {
                            Some(job) => assert_eq!(number(&job["measured"]), number(time) / 1e3, "{name}: {id}"),
                            // A job of which nothing ran is not replayed, and that must be said.
                            None => assert!(replay["warnings"].to_string().contains(id), "{name}: {id}"),
                        }
                    }
                }
                Some(("records_per_system", _)) => entries().for_each(|(system, count)| {
                    assert_eq!(&file["faults_by_system"][system], count, "{name}: system {system}");
                }),
                Some(("outcomes" | "attempts", _)) => entries().for_each(|(ending, count)| {
                    let ending = ending.replace("SUCCESS", "succeeded").to_lowercase();
                    assert_eq!(&file[key][ending], count, "{name}: {key}");
                }),
                Some((ours, unit)) => {
                    let slack = if ours.ends_with("repair") { 0.05 } else { 0.002 };
                    assert!((number(&file[ours]) / unit - number(expected)).abs() < slack, "{name}: {key} in {file}");
                }
            }
        }
    }
}

#[test]
#[ignore = "needs ../shared/traces"]
fn histories_that_apache_s_avro_encodes_in_binary_read_alike() {
    let (desk, script) = (Desk::new(), Path::new(env!("CARGO_MANIFEST_DIR")).join("../.ci/jhist_to_binary.py"));
    let names = facts().into_iter().map(|(name, _)| name);
    let names: Vec<_> = names.filter(|name| name.starts_with("jhist-apache") || name.contains("q85_try_1")).collect();
    assert!(names.len() > 5);
    for name in names {
        let (json, binary) = (traces().join(&name), desk.path("binary.jhist"));
        assert!(Command::new("python3").args([&script, &json, &binary]).status().unwrap().success(), "{name}");
        assert_eq!(mrsim("import", &[&binary])["files"][0]["format"], "jhist-binary");
        assert_eq!(mrsim("replay", &[&binary]), mrsim("replay", &[&json]), "{name}");
    }
}

/// Prints and gives the median and the 90th percentile.
pub(crate) fn quantiles(name: &str, errors: impl IntoIterator<Item = f64>) -> [f64; 2] {
    let mut errors: Vec<_> = errors.into_iter().collect();
    errors.sort_by(f64::total_cmp);
    let [median, p90] = [0.5, 0.9].map(|share| {
        let place = share * (errors.len() - 1) as f64;
        let (low, high) = (errors[place.floor() as usize], errors[place.ceil() as usize]);
        low + place.fract() * (high - low)
    });
    println!("{name}: {} errors, median {median:.4}, 90th percentile {p90:.4}", errors.len());
    [median, p90]
}

/// The median error over all jobs, when each group of files is replayed with the rest of the folder for training.
fn held_out_error(folder: &str, group_of: fn(&str) -> &str) -> f64 {
    let names: Vec<_> = facts().into_iter().map(|(name, _)| name).filter(|name| name.starts_with(folder)).collect();
    let mut errors = Vec::new();
    for group in names.chunk_by(|a, b| group_of(a) == group_of(b)) {
        let paths = |is_held_out| names.iter().filter(move |name| group.contains(name) == is_held_out);
        let [held_out, rest] = [true, false].map(|side| paths(side).map(|name| traces().join(name)));
        let arguments: Vec<_> = held_out.chain(["--train".into()]).chain(rest).collect();
        let replay = mrsim("replay", &arguments.iter().map(PathBuf::as_path).collect::<Vec<_>>());
        let error = |job: &Value| (number(&job["simulated"]) / number(&job["measured"]) - 1.0).abs();
        errors.extend(replay["jobs"].as_array().unwrap().iter().map(error));
    }
    quantiles(folder, errors)[0]
}

#[test]
#[ignore = "needs ../shared/traces"]
fn each_hive_query_is_predicted_by_the_others() {
    assert!(held_out_error("jhist-hive", |name| name.split_once("_try").unwrap().0) <= 0.05);
}

#[test]
#[ignore = "needs ../shared/traces"]
fn each_gridmix_trace_is_predicted_by_the_others() {
    assert!(held_out_error("rumen-gridmix", |name| name) <= 0.15);
}

#[test]
#[ignore = "needs ../shared"]
fn a_trace_of_many_short_reduces_is_predicted_by_traces_of_few() {
    let (trace, others) = (traces().join("../faults/hadoop/short-reduces.json.gz"), traces().join("rumen-gridmix"));
    let replay = mrsim("replay", &[&trace, Path::new("--train"), &others]);
    println!("short reduces: {}", replay["error"]);
    // The first job's 170 reduces pass through 16 slots, which never wait for their next.
    assert!((number(&replay["jobs"][0]["simulated"]) / 62.0 - 1.0).abs() <= 0.1);
    assert!(number(&replay["error"]["median"]) <= 0.15);
}
