//! Control variates and splitting, against exact values. `benches/` measures their coverage over many seeds.

use serde_json::Value;

use crate::support::{Desk, assert_covers, number};

const SHORT: &str = "--set run.until=Jobs(500)";
const LIMITED: &str = "mm1 --set workload.arrivals.rate=0.5 --set admission.max_jobs=30";

pub(crate) fn half_width(estimate: &Value) -> f64 {
    (number(&estimate["high"]) - number(&estimate["low"])) / 2.0
}

/// Within two half-widths of an interval that is unmarked, and within 30%.
#[track_caller]
pub(crate) fn assert_found(estimate: &Value, exact: f64) {
    let (mean, half_width) = (number(&estimate["mean"]), half_width(estimate));
    let is_near = (mean - exact).abs() <= 2.0 * half_width && half_width <= 0.3 * mean;
    assert!(is_near && estimate["doubtful"].is_null(), "{estimate} for {exact:e}");
}

#[test]
fn splitting_finds_each_exact_unavailability() {
    let (desk, mut cases) = (Desk::new(), 0);
    for file in std::fs::read_dir(concat!(env!("CARGO_MANIFEST_DIR"), "/tests/rare")).unwrap() {
        let text = std::fs::read_to_string(file.unwrap().path()).unwrap();
        let (metric, exact) = text.lines().find_map(|line| line.strip_prefix("// expect 1-")?.split_once(' ')).unwrap();
        let line = format!("run a.ron {SHORT} --rare {metric} --precision 30% --max-replications 256");
        let result = desk.write("a.ron", &text).json(&line);
        assert_found(&result["unavailability"][metric], exact.parse().unwrap());
        assert_eq!(result["estimators"][metric], "splitting");
        cases += 1;
    }
    assert_eq!(cases, 6);
}

#[test]
fn splitting_finds_failed_jobs_and_unavailable_data() {
    let (desk, light) = (Desk::new(), "--set workload.arrivals.rate=0.1 --precision 30% --max-replications 256");
    let attempts = "--set hadoop=(attempt_failure:0.02,max_attempts:5)";
    let failed = desk.json(&format!("run mm1 {SHORT} {light} {attempts} --rare job_failures"));
    assert_found(&failed["unavailability"]["job_failures"], 0.02_f64.powi(5));
    let stored = "--set cluster.nodes=6 --set storage=(blocks:8,replicas:3) \
                  --set failures=(uptime:Exp(mean:999),repair:Erlang(k:2,mean:1))";
    let data = desk.json(&format!("run mm1 {SHORT} {light} {stored} --rare data_availability"));
    assert_found(&data["unavailability"]["data_availability"], 1e-9);
}

#[test]
fn splitting_is_the_same_on_any_threads_and_in_a_sweeps_shards() {
    let (desk, rare) = (Desk::new(), "--rare service_availability --precision 30% --max-replications 64");
    let sweep = format!("sweep {LIMITED} {SHORT} {rare} --vary admission.max_jobs=20,50");
    let whole = desk.json(&format!("{sweep} --threads 1 --csv t.csv"));
    (1..=2).for_each(|shard| _ = desk.run(&format!("{sweep} --threads 3 --shard {shard}/2 --out {shard}.json")));
    assert_eq!(desk.json("merge 1.json 2.json"), whole);
    // One minus the availability would have a single digit left.
    let rare = &whole["points"][1]["unavailability"]["service_availability"];
    assert_found(rare, 0.5_f64.powi(51));
    let rows = desk.rows("t.csv");
    let row = rows.iter().find(|row| row["point"] == "1" && row["metric"] == "service_availability").unwrap();
    assert_eq!(row["unavailability"].parse::<f64>().unwrap(), number(&rare["mean"]));
}

#[test]
fn splitting_says_when_it_cannot_answer() {
    let desk = Desk::new();
    desk.run("run mm1 --rare service_availability").assert_fails(2, &["nothing in this scenario"]);
    desk.run("run mm1 --rare throughput").assert_fails(2, &["no rare event"]);
    let starved = desk.json(&format!("run ke-three-nodes {SHORT} --rare service_availability --max-replications 2"));
    assert_eq!(starved["unavailability"]["service_availability"]["doubtful"], true);
    assert!(starved["warnings"].to_string().contains("budget"));
}

#[test]
fn size_turns_to_splitting_where_no_rejection_is_seen() {
    // By Erlang's B formula 0.5 erlangs lose 5.9e-8 on 8 nodes. No exact model fits 7 nodes and a queue of one.
    let line = "size mm1 --set workload.arrivals.rate=0.5 --set workload.jobs[0].map.work=Uniform(low:0,high:2) \
                --set admission.max_jobs=8 --set run.until=Jobs(20000) --target service_availability>=0.999999";
    let sized = Desk::new().json(line);
    let trials = sized["trials"].as_array().unwrap();
    let chosen = trials.iter().find(|trial| trial["size"] == sized["size"]).unwrap();
    assert!(number(&sized["size"]) < 8.0 && chosen["targets"][0]["source"] == "splitting", "{sized}");
}

#[test]
fn control_variates_narrow_an_interval_around_the_truth() {
    let (desk, length) = (Desk::new(), "--set run.until=Jobs(40000) --set run.warmup=Jobs(2000)");
    // Pollaczek and Khinchine give the second, and the cluster's chain the third.
    for (scenario, exact) in [
        ("mm1", 10.0),
        ("mm1 --set workload.jobs[0].map.work=Uniform(low:0,high:2)", 7.0),
        ("ke-three-nodes", 1.694_778),
    ] {
        let [plain, controlled] =
            ["Plain", "Controlled"].map(|it| desk.json(&format!("run {scenario} {length} --set run.estimator={it}")));
        assert!(plain["estimators"].is_null() && controlled["estimators"]["response_time"] == "controlled");
        let [plain, controlled] = [&plain, &controlled].map(|result| &result["metrics"]["response_time"]);
        assert_covers(controlled, exact);
        assert!(half_width(controlled) < half_width(plain) / 3.0, "{controlled} against {plain}");
    }
}

#[test]
fn control_variates_follow_arrivals_whose_rate_changes() {
    // A cycle much shorter than a job leaves M/M/1 at the mean rate.
    let rate = "workload.arrivals.rate=Cycle(period:0.1,steps:[(0,0.8),(0.05,1.1)])";
    let result = Desk::new().json(&format!("run mm1 --set {rate}"));
    assert_eq!(result["estimators"]["response_time"], "controlled");
    assert_covers(&result["metrics"]["response_time"], 20.0);
    // The plain mean would need about 15 million jobs for ±2%.
    assert!(number(&result["jobs"]["arrived"]) < 3e6 && result["length"]["ending"] == "reached", "{result}");
}

#[test]
fn control_variates_are_left_out_where_they_are_unsound_and_unasked() {
    let desk = Desk::new();
    let heavy = "--set workload.arrivals.rate=0.5 --set workload.jobs[0].map.work=Pareto(shape:3,mean:1)";
    let line = format!("run mm1 --set run.until=Jobs(5000) {heavy}");
    assert_eq!(desk.json(&format!("{line} --set run.estimator=Controlled"))["metrics"], desk.json(&line)["metrics"]);
    assert!(desk.run(&format!("{line} --set run.estimator=Controlled")).stdout.contains("unsound here"));
    assert!(desk.json("run mm1 --set run.until=Jobs(5000)")["estimators"].is_null());
}

#[test]
fn controlled_shards_merge_to_the_whole_run() {
    let (desk, line) = (Desk::new(), "run mm1 --set run.until=Jobs(5000) --set run.estimator=Controlled");
    (1..=2).for_each(|shard| _ = desk.run(&format!("{line} --shard {shard}/2 --out {shard}.json")));
    let merged = desk.json("merge 1.json 2.json");
    assert!(merged["estimators"]["response_time"] == "controlled" && merged == desk.json(line));
}

#[test]
fn a_utilisation_stays_plain_where_long_repairs_resist_control() {
    let failures = "failures=(uptime:Exp(mean:200),repair:LogNormal(mean:2,cv:4),recovery:Resume)";
    let result = Desk::new().json(&format!(
        "run mm1 --set workload.arrivals.rate=0.5 --set {failures} --set run.until=Jobs(10000) --set run.estimator=Controlled"
    ));
    let is_controlled = |metric: &str| result["estimators"][metric] == "controlled";
    assert_eq!(["throughput", "nodes_up", "cpu_utilization"].map(is_controlled), [true, false, false]);
    // Half of the time is work, on a node that is up for 200 s in 202.
    assert_covers(&result["metrics"]["cpu_utilization"], 0.505);
}

#[test]
fn a_controlled_interval_allows_for_rejections_that_were_not_seen() {
    let line = "run mm1 --set workload.arrivals.rate=0.8 --set admission.max_jobs=35 --set run.until=Jobs(10000)";
    let result = Desk::new().json(&format!("{line} --set run.estimator=Controlled"));
    let (busy, rejected) = (&result["metrics"]["cpu_utilization"], 0.2 * 0.8_f64.powi(35) / (1.0 - 0.8_f64.powi(36)));
    assert_eq!(result["estimators"]["cpu_utilization"], "controlled");
    assert!(number(&busy["high"]) - number(&busy["low"]) > 0.8 * rejected, "{busy}");
}

#[test]
fn nodes_that_stay_in_step_are_not_split() {
    // In the long run all three are down for 7.5e-4 of the time. For a million uptimes they are down together far more.
    let in_step = "failures=(uptime:Uniform(low:999,high:1001),repair:100,recovery:Resume)";
    let line = format!("mm1 --set workload.arrivals.rate=0.5 --set cluster.nodes=3 --set {in_step}");
    let result = Desk::new().json(&format!("validate {line} --set run.until=Jobs(20000)"));
    assert_eq!(result["metrics"]["cluster_availability"]["doubtful"], true);
    assert!(result["unavailability"]["cluster_availability"].is_null());
    // Each replication starts with a whole uptime, which lifts the mean above its 30/11.
    assert!(number(&result["metrics"]["nodes_up"]["low"]) <= 30.0 / 11.0, "{}", result["metrics"]["nodes_up"]);
    Desk::new().run(&format!("run --rare cluster_availability {line}")).assert_fails(2, &["take too long to forget"]);
}
