//! What a release stored or accepted must work in every later one.
//!
//! `tests/formats/N` holds samples of what was new in the N-th release, made by `store.sh`. Never edit them: if a
//! test here fails, mend the program.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use serde_json::Value;
use sim_scenarios::{Scenario, Setting};

use crate::support::{Desk, number};

const RELEASES: [u32; 3] = [1, 2, 3];

fn sample(name: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/formats").join(name)
}

fn stored(name: &str) -> String {
    std::fs::read_to_string(sample(name)).unwrap()
}

/// A sample's lines, without blank ones and comments.
fn lines(name: &str) -> Vec<String> {
    stored(name).lines().filter(|line| !line.is_empty() && !line.starts_with('#')).map(str::to_owned).collect()
}

fn of_all_releases(name: &str) -> Vec<String> {
    RELEASES.iter().flat_map(|release| lines(&format!("{release}/{name}"))).collect()
}

fn json_lines(text: &str) -> Vec<Value> {
    text.lines().map(|line| serde_json::from_str(line).unwrap()).collect()
}

/// A desk with a copy of a release's inputs.
pub(crate) fn desk(release: u32) -> Desk {
    let desk = Desk::new();
    for file in sample(&format!("{release}/inputs")).read_dir().unwrap().map(Result::unwrap) {
        desk.write(file.file_name().to_str().unwrap(), std::fs::read(file.path()).unwrap());
    }
    desk
}

/// The path and the type of each value in `value`. The items of a list share a path.
fn shape(path: &str, value: &Value) -> BTreeSet<(String, &'static str)> {
    let (kind, mut inner): (_, BTreeSet<_>) = match value {
        Value::Object(map) => {
            ("object", map.iter().flat_map(|(key, of)| shape(&format!("{path}.{key}"), of)).collect())
        }
        // Whether there is a warning is no part of the format.
        Value::Array(items) if path.ends_with("warnings") && items.iter().all(Value::is_string) => ("list", [].into()),
        Value::Array(items) => ("list", items.iter().flat_map(|item| shape(&format!("{path}[]"), item)).collect()),
        Value::Number(number) => (if number.is_f64() { "number" } else { "integer" }, [].into()),
        Value::String(_) => ("text", [].into()),
        Value::Bool(_) => ("boolean", [].into()),
        Value::Null => ("null", [].into()),
    };
    inner.insert((path.to_owned(), kind));
    inner
}

/// Every key of `old` is in `new`, with its type. One that was seen to be null need only be there.
#[track_caller]
fn assert_keeps_shape(name: &str, old: &Value, new: &Value) {
    let (old, new) = (shape(name, old), shape(name, new));
    let is_of_a_bound = |path: &str| {
        let (owner, key) = path.rsplit_once('.').unwrap_or_default();
        ["low", "high"].contains(&key) && new.contains(&(format!("{owner}.doubtful"), "boolean"))
    };
    let is_excused = |(path, kind): &(String, &str)| match *kind {
        "null" => new.iter().any(|other| other.0 == *path),
        // Only a bound has this mark.
        _ if path.ends_with(".doubtful") => has_value(&new, &path.replace(".doubtful", ".low")),
        // The open end of a bound is null.
        _ if is_of_a_bound(path) => new.iter().any(|other| other.0 == *path),
        // So are both ends where the two replications of a judgement happen to agree, which is no proof of exactness.
        _ if path.starts_with("tune.judgements[]") && (path.ends_with(".low") || path.ends_with(".high")) => {
            new.iter().any(|other| other.0 == *path)
        }
        _ => [&old, &new].iter().all(|shape| shape.contains(&(path.clone(), "null"))) && !has_value(&new, path),
    };
    let lost: Vec<_> = old.difference(&new).filter(|key| !is_excused(key)).collect();
    assert!(lost.is_empty(), "no longer written: {lost:?}");
}

fn has_value(shape: &BTreeSet<(String, &str)>, path: &str) -> bool {
    shape.iter().any(|(other, kind)| other == path && *kind != "null")
}

/// A CSV file as a list of objects.
fn table(text: &str) -> Value {
    let value = |cell: &str| if cell.is_empty() { Value::Null } else { cell.parse().unwrap_or_else(|_| cell.into()) };
    let mut reader = csv::Reader::from_reader(text.as_bytes());
    let header = reader.headers().unwrap().clone();
    reader.records().map(|row| header.iter().zip(row.unwrap().iter().map(value)).collect::<Value>()).collect()
}

#[test]
fn stored_scenarios_run_and_ask_as_much_of_their_cluster() {
    for release in RELEASES {
        let (desk, loads) = (desk(release), json_lines(&stored(&format!("{release}/outputs/check.jsonl"))));
        let scenarios: Vec<_> =
            desk.files().into_iter().filter(|name| name.ends_with(".ron") && name != "model.ron").collect();
        assert_eq!(scenarios.len(), loads.len());
        for (name, old) in scenarios.iter().zip(loads) {
            let new = desk.json(&format!("check {name}"));
            assert_keeps_shape(name, &old, &new);
            assert_eq!(new["format"], 1);
            for (key, value) in old.as_object().unwrap().iter().filter(|(_, value)| value.is_number()) {
                assert!((number(&new[key]) - number(value)).abs() <= 1e-9 * number(value), "{key} of {name}");
            }
            let run = desk.json(&format!("run {name} --set run.replications=2"));
            let has_jobs = desk.read(name).contains("workload:");
            assert_eq!(number(&run["jobs"]["completed"]) > 0.0, has_jobs, "{name}");
        }
    }
}

#[test]
fn defaults_and_presets_keep_their_values() {
    // The presets are the defaults where a node is worth as much as in the thesis's cluster.
    let like_the_thesis = [Setting::new("cluster.nodes", 3), Setting::new("slo.response_time", 20)];
    let base = Scenario::load(sample("1/inputs/pi.ron"), &like_the_thesis).unwrap();
    for pair in of_all_releases("defaults.txt").chunks(2) {
        // A real platform has a boot of its own.
        let read = |line: usize| base.with(&[pair[line].parse().unwrap(), Setting::new("cluster.platform", "Ideal")]);
        let [short, long] = [0, 1].map(|line| read(line).unwrap().model().clone());
        // A length that is left open is still the old one for a replication by itself.
        assert_eq!(*short, *long, "{}", pair[0]);
    }
}

#[test]
fn an_identified_model_is_read_with_all_its_digits() {
    let old: Value = stored("1/outputs/identify.json").parse().unwrap();
    assert_eq!(desk(1).json("linear hpa.ron --plant model.ron --set sensors.period=30")["model"], old["model"]);
}

/// Repeats `line` over the checkpoint that it once left, and expects no new work.
fn resume(release: u32, line: &str, checkpoint: &str) -> Value {
    let desk = desk(release);
    let result = desk.run(&format!("{line} --checkpoint {checkpoint} --report page.html --json")).json();
    assert!(desk.read(checkpoint) == stored(&format!("{release}/inputs/{checkpoint}")), "finished work was done again");
    result
}

#[test]
fn a_stored_sweep_resumes_with_all_its_points() {
    let precise = "--precision 50% --set run.seed=3 --vary cluster.nodes=2,3 --mode both";
    for (release, line, checkpoint) in [
        (1, &*format!("sweep queue.ron {precise}"), "sweep.checkpoint"),
        (1, "sweep table.ron --vary cluster.scheduler=Fifo,Fair", "trace.checkpoint"),
        (1, "validate queue.ron --predictions predictions.csv", "validate.checkpoint"),
        (3, "sweep open.ron --vary cluster.nodes=1,2 --replications 4", "chosen.checkpoint"),
    ] {
        let resumed = resume(release, line, checkpoint);
        let kept = json_lines(&stored(&format!("{release}/inputs/{checkpoint}")));
        let mean = |point: &Value| number(&point["metrics"]["response_time"]["mean"]);
        assert_eq!([0, 1].map(|at| mean(&resumed["points"][at])), [1, 2].map(|at| mean(&kept[at]["point"])));
    }
}

#[test]
fn a_stored_tuning_resumes_with_all_its_candidates() {
    let line = "tune threshold.ron --vary control.law.high=0.5..0.9,sensors.window=5min..20min \
                --budget 24 --replications 1 --final-replications 2";
    let of_hpa = "tune hpa.ron --budget 24 --replications 1 --final-replications 2";
    for (format, line) in [(1, line), (2, of_hpa), (3, of_hpa)] {
        let (resumed, stored) = (resume(format, line, "tune.checkpoint"), desk(format).read("tune.checkpoint"));
        let candidates = resumed["candidates"].as_array().unwrap();
        assert_eq!(candidates.len(), 24);
        // Once the draws have changed, these figures can only have come from the file.
        for candidate in candidates {
            let mean = format!("\"mean\":{}", candidate["metrics"]["response_time"]);
            assert!(stored.contains(&mean[..mean.len().min(18)]), "{format}: {candidate}");
        }
        assert_eq!(resumed["warnings"].to_string().contains("from an earlier release"), format < 3);
    }
}

#[test]
fn a_stored_live_law_goes_on_from_its_readings() {
    // The queue has emptied, but the stored readings asked for 40 nodes within the stabilization window.
    let reading = r#"{"time": 60, "nodes": 40, "waiting_tasks": 0, "running_tasks": 4}"#;
    let order = |flags: &str| {
        let desk = desk(2);
        let input = std::fs::File::open(desk.write("reading", reading).path("reading")).unwrap();
        let output = desk.command(&format!("live keda.ron {flags}")).stdin(input).output().unwrap();
        number(&crate::support::Done::from(output).json()["nodes"])
    };
    assert_eq!(order("--checkpoint live.checkpoint"), 40.0);
    assert!(stored("2/inputs/live.checkpoint").contains("waiting_tasks"));
}

#[cfg(unix)]
#[test]
fn a_stored_agent_is_asked_the_same_and_obeyed() {
    let desk = desk(1);
    let agent =
        r#"sh -c 'while read -r line; do echo "$line" >>asked; read -r line <&3; echo "$line"; done 3<answers.jsonl'"#;
    let line =
        "run pi.ron --set run=(until:Time(240),replications:1) --set sensors.period=60 --agent-sets-limit --json";
    let run = crate::support::Done::from(desk.command(line).args(["--agent", agent]).output().unwrap()).json();
    assert_eq!(run["control"]["counters"], serde_json::json!({"grew": 2, "shut": 1}));
    assert!(run["warnings"].to_string().contains("no plan"));

    let [old, new] = [stored("1/outputs/questions.jsonl"), desk.read("asked")].map(|text| json_lines(&text));
    let gist = |questions: &[Value]| -> Vec<_> {
        let places =
            ["/type", "/protocol", "/setup/max_nodes", "/sample", "/observation/nodes", "/observation/max_jobs"];
        questions.iter().map(|question| places.map(|place| question.pointer(place).cloned())).collect()
    };
    assert_eq!(gist(&old), gist(&new));
    assert_keeps_shape("questions", &old.into(), &new.into());
}

#[test]
fn every_stored_key_and_column_is_still_written() {
    for release in RELEASES {
        let desk = desk(release);
        for line in lines(&format!("{release}/commands.txt")) {
            let (name, command) = line.split_once(' ').unwrap();
            let new = desk.run(&format!("{command} --json")).json();
            assert_eq!(new["format"], 1, "{command}");
            assert_keeps_shape(name, &stored(&format!("{release}/outputs/{name}.json")).parse().unwrap(), &new);
        }
        let outputs = sample(&format!("{release}/outputs")).read_dir().unwrap();
        let names = outputs.map(|file| file.unwrap().file_name().into_string().unwrap());
        for name in names.filter(|name| name.ends_with(".csv")) {
            let name = name.as_str();
            let (old, new) = (stored(&format!("{release}/outputs/{name}")), desk.read(name));
            // Some programs count columns, so new ones go last.
            assert!(new.starts_with(old.lines().next().unwrap()), "{name}");
            assert_keeps_shape(name, &table(&old), &table(&new));
        }
    }
}

#[test]
fn every_command_still_takes_its_flags() {
    // Arguments are read in order, so help is given only if all before it were understood.
    let desk = Desk::new();
    for line in of_all_releases("flags.txt") {
        let done = desk.run(&format!("{line} --help"));
        assert_eq!(done.code, 0, "{line}: {}", done.stderr);
    }
    for line in ["walk", "run --sead=1", "run --json=1", "sweep --mode=neither"] {
        assert_eq!(desk.run(&format!("{line} --help")).code, 2, "{line}");
    }
}
