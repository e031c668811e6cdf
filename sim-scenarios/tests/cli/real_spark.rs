//! Event logs that Spark wrote. `.ci/histories` runs the tests of other people's, and `.ci/spark` that of pyspark's.

use std::collections::HashMap;
use std::path::{Path, PathBuf};

use serde_json::Value;

use crate::real_histories::{mrsim, quantiles, traces};
use crate::spark_logs::SECRET;
use crate::support::number;

/// The constants of the range, and the method, were chosen on the runs of these sizes.
const CHOSEN_ON: [u32; 4] = [3, 10, 13, 24];

struct Run {
    path: PathBuf,
    /// Empty unless it ran at several sizes.
    query: String,
    executors: u32,
    seconds: f64,
    counts: [f64; 2],
}

fn index() -> Vec<Run> {
    let folder = traces().join("spark");
    let mut table = csv::ReaderBuilder::new().delimiter(b'\t').from_path(folder.join("index.tsv")).unwrap();
    let run = |row: HashMap<String, String>| Run {
        path: folder.join(&row["file"]),
        query: row["application"].clone(),
        executors: row["executors"].parse().unwrap(),
        seconds: row["seconds"].parse().unwrap(),
        counts: ["stages", "tasks"].map(|column| row[column].parse().unwrap()),
    };
    table.deserialize().map(Result::unwrap).map(run).collect()
}

/// The stages and the tasks that were read.
fn counts(import: &Value) -> [f64; 2] {
    ["stages", "tasks"].map(|key| import["files"].as_array().unwrap().iter().map(|file| number(&file[key])).sum())
}

#[test]
#[ignore = "needs ../shared/traces"]
fn shared_logs_give_the_figures_of_another_reader_and_replay_at_their_own_size() {
    let mut errors = Vec::new();
    for run in index() {
        let import = mrsim("import", &[&run.path]);
        let (name, job) = (run.path.display(), &mrsim("replay", &[&run.path])["jobs"][0]);
        assert_eq!((counts(&import), &import["shape"]["nodes"]), (run.counts, &run.executors.into()), "{name}");
        assert!((number(&job["measured"]) - run.seconds).abs() < 1e-6, "{name}: {job}");
        errors.push((run.query.is_empty(), (number(&job["simulated"]) / run.seconds - 1.0).abs()));
    }
    quantiles("own size, other platforms", errors.iter().filter(|error| error.0).map(|error| error.1));
    let [median, p90] = quantiles("own size", errors.iter().map(|error| error.1));
    assert!(median <= 0.01 && p90 <= 0.08);
}

/// A prediction beside the real run at its size.
struct Trial<'a> {
    query: &'a str,
    is_held_out: bool,
    error: f64,
    is_in_range: bool,
}

/// Predicts `real` from the first of `from`, and trains on the rest.
fn trial<'a>(from: &[&Run], real: &'a Run) -> Trial<'a> {
    let mut paths: Vec<&Path> = from.iter().map(|run| run.path.as_path()).collect();
    paths.splice(1..1, (from.len() > 1).then_some(Path::new("--train")));
    let job = &mrsim(&format!("replay --set cluster.nodes={}", real.executors), &paths)["jobs"][0];
    Trial {
        query: &real.query,
        is_held_out: from.iter().chain([&real]).any(|run| !CHOSEN_ON.contains(&run.executors)),
        error: (number(&job["simulated"]) / real.seconds - 1.0).abs(),
        is_in_range: (number(&job["low"])..=number(&job["high"])).contains(&real.seconds),
    }
}

/// The median error of the trials that are `kept`, and the share of them in their range.
fn summary(name: &str, trials: &[Trial<'_>], kept: fn(&Trial<'_>) -> bool) -> (f64, f64) {
    let trials: Vec<_> = trials.iter().filter(|trial| kept(trial)).collect();
    let share = trials.iter().filter(|trial| trial.is_in_range).count() as f64 / trials.len() as f64;
    (quantiles(&format!("{name}, {share:.3} in range"), trials.iter().map(|trial| trial.error))[0], share)
}

#[test]
#[ignore = "needs ../shared/traces"]
fn shared_runs_predict_each_other_s_sizes() {
    let runs: Vec<_> = index().into_iter().filter(|run| !run.query.is_empty()).collect();
    let (mut pairs, mut triples) = (Vec::new(), Vec::new());
    for real in &runs {
        let others: Vec<_> = runs.iter().filter(|run| run.query == real.query && run.path != real.path).collect();
        pairs.extend(others.iter().map(|run| trial(&[run], real)));
        // Each run of the smaller half with one of the larger.
        triples
            .extend(others.iter().zip(&others[others.len() / 2..]).map(|(small, large)| trial(&[small, large], real)));
    }
    summary("Q26", &pairs, |trial| trial.query == "q26");
    summary("held out", &pairs, |trial| trial.is_held_out);
    let (q52, _) = summary("Q52", &pairs, |trial| trial.query == "q52");
    let (both, share) = summary("both queries", &pairs, |_| true);
    let (trained, trained_share) = summary("from two runs", &triples, |_| true);
    assert!(both <= 0.045 && q52 <= 0.025 && trained < both);
    assert!([share, trained_share].iter().all(|share| (0.8..=0.95).contains(share)));
}

#[test]
#[ignore = "needs ../shared/traces"]
fn shared_policies_are_predicted_from_one_of_them() {
    let folder = traces().join("spark/policies");
    let timeouts =
        |time| format!("--set control.law.executorIdleTimeout={time} --set control.law.shuffleTrackingTimeout={time}");
    // The last ran on a busy machine, so its jobs' times say nothing of its policy.
    for (name, flags, is_quiet) in [
        ("idle-20", String::new(), true),
        ("idle-5-half", timeouts(5) + " --set control.law.executorAllocationRatio=0.5", true),
        ("fixed-3", "--set cluster.nodes=3".to_owned(), true),
        ("tracking-for-ever", "--set control.law.shuffleTrackingTimeout=1e9".to_owned(), false),
    ] {
        let real = &mrsim("replay", &[&folder.join(format!("{name}.xz"))])["applications"][0]["recorded"];
        let forecast = &mrsim(&format!("replay {flags}"), &[&folder.join("idle-20.xz")])["applications"][0];
        for (key, tolerance) in [("executor_seconds", 0.06), ("mean_job_time", 0.12), ("p95_job_time", 0.12)] {
            let [low, usual, high] =
                ["predicted_low", "predicted", "predicted_high"].map(|it| number(&forecast[it][key]));
            let error = usual / number(&real[key]) - 1.0;
            println!("{name}, {key}: {usual:.2} ({low:.2} to {high:.2}) for {}, {error:+.3}", real[key]);
            assert!(error.abs() <= tolerance || !(is_quiet || key == "executor_seconds"));
        }
    }
}

#[test]
#[ignore = "needs ../shared/traces"]
fn shared_logs_of_other_platforms_cost_what_they_did() {
    assert!(index().iter().any(|run| run.query.is_empty()));
    for run in index().iter().filter(|run| run.query.is_empty()) {
        let forecast = &mrsim("replay", &[&run.path])["applications"][0];
        let [cost, job_time] = ["executor_seconds", "mean_job_time"]
            .map(|key| number(&forecast["simulated"][key]) / number(&forecast["recorded"][key]) - 1.0);
        println!("{}: {cost:+.3} in cost, {job_time:+.3} in mean job time", run.path.display());
        assert!(cost.abs() <= 0.1 && job_time.abs() <= 0.12);
    }
}

#[test]
#[ignore = "needs the logs of .ci/spark_logs.py"]
fn pyspark_s_logs_are_read_in_every_codec() {
    let folder = PathBuf::from(std::env::var_os("PYSPARK_LOGS").expect("run .ci/spark"));
    let counted: HashMap<String, Value> =
        serde_json::from_slice(&std::fs::read(folder.join("counts.json")).unwrap()).unwrap();
    assert_eq!(counted.len(), 6);
    for (way, counted) in counted {
        for (name, outcome) in [(way.clone(), "succeeded"), (format!("{way}-unfinished"), "unknown")] {
            let [import, replay] = ["import", "replay"].map(|command| mrsim(command, &[&folder.join(&name)]));
            assert!(way != "rolled" || import["files"].as_array().unwrap().len() > 1);
            assert!(!format!("{import}{replay}").contains(SECRET));
            // Spark's own tracker counted the same, unless the codec still held the last events back.
            let (read, counted) = (counts(&import), ["stages", "tasks"].map(|key| number(&counted[key])));
            assert!(read == counted || (outcome == "unknown" && read[1] > 0.0 && read <= counted), "{name}: {read:?}");
            assert_eq!(replay["jobs"][0]["outcome"], outcome, "{name}");
            println!("{name}: {read:?}, off by {:.3}", number(&replay["error"]["median"]));
        }
    }
}
