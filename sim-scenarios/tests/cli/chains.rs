//! The generated chain: its answers, its files, and its course over time.

use std::path::Path;

use serde_json::Value;

use crate::support::{Desk, number};

const PAIR: &str = "(workload: (arrivals: Poisson(rate: 0.6), jobs: [(name: \"=a, b\", map: (tasks: 2, work: Gamma(shape: 2, mean: 1)))]),
    cluster: (nodes: 2), admission: (max_jobs: 4),
    failures: (uptime: Exp(mean: 10), repair: PhaseType(start: [1, 0], rates: [[-2, 1], [0, -0.5]]), crews: 1, recovery: Redraw),
    run: (until: Jobs(500), warmup: Jobs(50)))";

fn generated(solved: &Value) -> &Value {
    solved["models"].as_array().unwrap().iter().find(|model| model["model"] == "generated-chain").unwrap()
}

#[test]
fn solve_gives_the_values_of_chains_that_were_enumerated_independently() {
    for file in Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/chains").read_dir().unwrap() {
        let text = std::fs::read_to_string(file.unwrap().path()).unwrap();
        let solved = Desk::new().write("case.ron", &text).json("solve case.ron");
        assert_eq!(generated(&solved)["exact"], true);
        assert!(text.lines().any(|line| line.starts_with("// expect ")), "{text}");
        for (metric, expected) in text.lines().filter_map(|line| line.strip_prefix("// expect ")?.split_once(' ')) {
            let value = number(&generated(&solved)["metrics"][metric]);
            assert!((value / expected.parse::<f64>().unwrap() - 1.0).abs() < 1e-8, "{metric} is {value} in {text}");
        }
    }
}

#[test]
fn the_written_probabilities_balance_the_written_rates_and_give_the_metrics() {
    let desk = Desk::new();
    let solved =
        desk.write("pair.ron", PAIR).json("solve pair.ron --states-csv states.csv --export q.mtx --export q.tra");
    let states = desk.rows("states.csv");
    let column = |name: &str| states.iter().map(|row| row[name].parse::<f64>().unwrap()).collect::<Vec<_>>();
    let shares = column("probability");
    // Matrix Market counts from 1 and has the diagonal. PRISM counts from 0 and has none.
    for (file, first, heading) in [("q.mtx", 1, 2), ("q.tra", 0, 1)] {
        let mut balance = vec![0.0; shares.len()];
        for line in desk.read(file).lines().skip(heading) {
            let words: Vec<_> = line.split(' ').collect();
            let [from, to] = [words[0], words[1]].map(|word| word.parse::<usize>().unwrap() - first);
            let flow = shares[from] * words[2].parse::<f64>().unwrap();
            balance[to] += flow;
            balance[from] -= if first == 0 { flow } else { 0.0 };
        }
        assert!(balance.iter().zip(&shares).all(|(flow, share)| flow.abs() < 1e-9 * share), "{file}");
    }
    let jobs = number(&generated(&solved)["metrics"]["jobs_in_system"]);
    assert!((column("jobs").iter().zip(&shares).map(|(jobs, share)| jobs * share).sum::<f64>() - jobs).abs() < 1e-12);
    let rewards = desk.read("q.jobs.srew");
    assert!(rewards.starts_with("# Reward structure \"jobs\"\n# State rewards\n"));
    let rewards = rewards.lines().skip(3).map(|line| line.split_once(' ').unwrap());
    let mean: f64 =
        rewards.map(|(state, jobs)| shares[state.parse::<usize>().unwrap()] * jobs.parse::<f64>().unwrap()).sum();
    assert!((mean - jobs).abs() < 1e-12);
    assert!(desk.read("q.lab").starts_with("0=\"init\" 1=\"empty\" 2=\"outage\" 3=\"rejecting\"\n0: 0 1\n"));
}

#[test]
fn validate_judges_the_course_over_time_and_the_first_outage() {
    let desk = Desk::new();
    let line = "validate pair.ron --over 12 --steps 3 --start-jobs 3 --start-down 1 --paths 5000 --tolerance 25% --figures plots";
    let checks = desk.write("pair.ron", PAIR).json(line)["over_time"]["checks"].clone();
    let checks = checks.as_array().unwrap();
    assert_eq!(checks.len(), 4 * 4 + 1);
    for check in checks {
        let (low, high) = (number(&check["simulated"]["low"]), number(&check["simulated"]["high"]));
        assert!(check["exact"] == true && (low..=high).contains(&number(&check["predicted"])), "{check}");
    }
    assert!(checks[16]["measure"] == "first_outage" && checks[16]["verdict"] == "agrees");
    assert!(desk.path("plots/from-the-start.svg").exists() && desk.path("plots/first-outage.svg").exists());

    // Nodes that wear out all together are far from what a fit of ten phases expects.
    let fitted =
        desk.json("validate pair.ron --set failures.uptime=Uniform(low:9,high:11) --over 8 --steps 1 --paths 500");
    let differs = |check: &Value| check["exact"] == false && check["verdict"] == "differs";
    assert!(fitted["over_time"]["checks"].as_array().unwrap().iter().any(differs));
}

#[test]
fn what_cannot_be_done_is_refused_and_leaves_no_file() {
    let desk = Desk::new();
    desk.write("pair.ron", PAIR);
    desk.run("solve pair.ron --export q.mat").assert_fails(2, &["q.mat", ".mtx"]);
    desk.run("solve pair.ron --states-csv pair.ron").assert_fails(2, &["is an input"]);
    desk.run("solve pair.ron --over 5 --start-down 3").assert_fails(2, &["--start-down is 3"]);
    desk.run("solve pair.ron --over 0").assert_fails(2, &["--over"]);
    desk.run("solve pair.ron --set run.max_states=20 --export q.drn").assert_fails(3, &["run.max_states"]);
    assert_eq!(desk.files(), ["pair.ron"]);
    let solved = desk.json("solve pair.ron --set run.max_states=20");
    assert!(solved["skipped"][0]["model"] == "generated-chain" && !solved["models"].as_array().unwrap().is_empty());
}
