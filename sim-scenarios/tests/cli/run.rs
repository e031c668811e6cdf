use serde_json::json;

use crate::support::{Desk, WORKLOAD, assert_covers, number};

const SHORT: &str = "--set run.until=Jobs(2000)";

#[test]
fn threads_change_no_byte() {
    let desk = Desk::new();
    let outputs = [1, 5].map(|threads| {
        let files = "--jobs-csv j.csv --series-csv s.csv --states-csv t.csv";
        let done = desk.run(&format!("run ke-three-nodes {SHORT} --json --threads {threads} {files}"));
        [done.stdout, desk.read("j.csv"), desk.read("s.csv"), desk.read("t.csv")]
    });
    assert!(outputs[0] == outputs[1]);
    assert_eq!(outputs[0][0], desk.run(&format!("run ke-three-nodes {SHORT} --json")).stdout);
}

#[test]
fn a_result_carries_a_scenario_that_repeats_it() {
    let desk = Desk::new();
    let first = desk.json(&format!(
        "run nightly-reports {SHORT} --seed 9 --set cluster.boot=2min --set workload.jobs.report.map.tasks=4"
    ));
    let again = desk.write("again.ron", first["scenario"].as_str().unwrap()).json("run again.ron");
    assert_eq!((&first, &first["seed"], &first["format"]), (&again, &json!(9), &json!(1)));
    assert_eq!(first["tasks"]["map"].as_u64().unwrap() / first["jobs"]["completed"].as_u64().unwrap(), 4);
}

#[test]
fn each_class_has_its_own_metrics() {
    // With a core for each job, a job takes just its work.
    let classes =
        "[(name: \"µ\", weight: 3, map: (tasks: 1, work: \"1us\")), (name: \"day\", map: (tasks: 1, work: \"1day\"))]";
    let scenario = format!(
        "(workload: (arrivals: Poisson(rate: \"4/day\"), jobs: {classes}), cluster: (nodes: 50), run: (until: Jobs(1e3)))"
    );
    let classes = &Desk::new().write("a.ron", scenario).json("run a.ron")["classes"];
    assert_eq!([&classes[0]["name"], &classes[1]["name"]], ["µ", "day"]);
    for (class, seconds, per_day) in [(0, 1e-6, 3.0), (1, 86_400.0, 1.0)] {
        assert!((number(&classes[class]["metrics"]["response_time_p99"]["mean"]) / seconds - 1.0).abs() < 5e-3);
        assert_covers(&classes[class]["metrics"]["throughput"], per_day / 86_400.0);
    }
}

#[test]
fn what_is_undefined_is_null() {
    let result = Desk::new().json("run mm1 --set run.until=Time(1e-6) --set run.replications=1");
    assert_eq!(result["metrics"]["response_time"], json!(null));
    assert_eq!(result["metrics"]["nodes_up"], json!({"mean": 1.0, "low": null, "high": null}));
}

#[test]
fn precision_adds_rounds_until_it_is_met_or_the_budget_is_spent() {
    let desk = Desk::new();
    desk.write("a.ron", format!("({WORKLOAD}, cluster: (nodes: 1), run: (until: Jobs(2000), estimator: Plain))"));
    let met = desk.json("run a.ron --precision 1%");
    let response = &met["metrics"]["response_time"];
    assert!(number(&response["high"]) - number(&response["low"]) <= 0.02 * number(&response["mean"]));
    assert!(number(&met["replications"]) > 16.0 && number(&met["replications"]) % 16.0 == 0.0);
    let spent = desk.run("run a.ron --precision 0.01% --max-replications 40 --json");
    spent.assert_fails(0, &["budget of 40"]);
    assert_eq!(spent.json()["replications"], 40);
}

#[test]
fn check_states_the_load_and_warns_of_overload() {
    let desk = Desk::new();
    assert_eq!(desk.json("check mm1")["offered_load"], 0.9);
    desk.run("check mm1 --set workload.arrivals.rate=72/min")
        .assert_fails(0, &["overloaded", "1.20", "no steady state"]);
}

#[test]
fn a_run_that_cannot_end_says_why() {
    Desk::new().run("run mm1 --set cluster.nodes=0").assert_fails(3, &["no node", "cluster.nodes"]);
}

#[test]
fn every_example_prints_as_a_file_that_is_valid() {
    let desk = Desk::new();
    let listing = desk.run("examples").stdout;
    assert!(desk.json("examples")["examples"][0].is_object());
    for example in desk.json("examples")["examples"].as_array().unwrap() {
        let name = example["name"].as_str().unwrap();
        let copy = desk.write("copy.ron", desk.run(&format!("examples {name}")).stdout).json("check copy.ron");
        assert!(listing.contains(name) && copy["scenario"].as_str().unwrap().starts_with("// "), "{name}");
        assert_eq!(copy, desk.json(&format!("check {name}")));
    }
}

/// The examples that take under about half a second.
const QUICK: [&str; 12] = [
    "fork-join",
    "closed-clients",
    "erlang-loss",
    "mm1",
    "clients-ramp",
    "limit-ramp",
    "limited-nodes-ramp",
    "nodes-ramp",
    "load-step",
    "lost-nodes",
    "stragglers",
    "queries-and-batch",
];

fn assert_examples_are_quiet(are_quick: bool) {
    let desk = Desk::new();
    for example in desk.json("examples")["examples"].as_array().unwrap() {
        let name = example["name"].as_str().unwrap();
        // Its heavy tail is its point.
        if QUICK.contains(&name) == are_quick && name != "facebook-day" {
            assert_eq!(desk.json(&format!("run {name}"))["warnings"], serde_json::json!([]), "{name}");
        }
    }
}

#[test]
fn the_quick_examples_run_without_a_warning() {
    assert_examples_are_quiet(true);
}

#[test]
#[ignore = "takes a CPU minute"]
fn the_slow_examples_run_without_a_warning() {
    assert_examples_are_quiet(false);
}

#[test]
fn a_scenario_saved_or_typed_another_way_reads_the_same() {
    let (desk, clean) =
        (Desk::new(), format!("({WORKLOAD},\ncluster: (nodes: 1000), admission: (max_jobs: 9)) // é\n"));
    let utf16 = [0xfeff].into_iter().chain(clean.encode_utf16()).flat_map(u16::to_le_bytes).collect();
    let typed = clean
        .replace("1000", "/* many */ 1e3")
        .replace("0.5", "\"30 / MIN\"")
        .replace("Exp", "exp")
        .replace(": 9", ": Some(9)");
    let expected = desk.write("a.ron", &clean).json("check a.ron")["offered_load"].clone();
    for bytes in [utf16, format!("\u{feff}{}", clean.replace('\n', "\r\n")).into_bytes(), typed.into_bytes()] {
        assert_eq!(desk.write("a.ron", bytes).json("check a.ron")["offered_load"], expected);
    }
}

#[test]
fn a_rate_replaces_a_mean_and_a_flag_sets_the_replications() {
    let run = Desk::new().json("run mm1 --set workload.jobs[0].map.work.rate=2.9 --replications 5");
    assert_eq!(run["replications"], 5);
    assert_covers(&run["metrics"]["response_time"], 1.0 / (2.9 - 0.9));
}

#[test]
fn a_run_that_cannot_end_stops_while_it_writes_a_series() {
    let desk = Desk::new();
    let arrivals = "Poisson(rate: Steps([(0, 1), (10, 0)]))";
    let rest = "cluster: (nodes: 1), run: (until: Jobs(100), warmup: Off, replications: 1)";
    desk.write("a.ron", format!("(workload: (arrivals: {arrivals}, jobs: [(map: (tasks: 1, work: 0.5))]), {rest})"));
    desk.run("run a.ron --series-csv s.csv --series-step 1").assert_fails(3, &["no more jobs will arrive"]);
}
