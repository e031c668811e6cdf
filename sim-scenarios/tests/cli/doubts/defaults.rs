//! With no setting, a run reaches the answer or says that it has only a bound. `examples/coverage.rs` has the slow cases.

use serde_json::Value;

use crate::support::{Desk, assert_covers, number};

const EXP: &str = "Exp(mean: 1)";
const ONE: &str = "cluster: (nodes: 1)";

/// Jobs of one task, with no `run` section.
fn queue(arrivals: &str, work: &str, rest: &str) -> Desk {
    let desk = Desk::new();
    desk.write("a.ron", format!("(workload: (arrivals: {arrivals}, jobs: [(map: (tasks: 1, work: {work}))]), {rest})"));
    desk
}

#[track_caller]
fn assert_finds(result: &Value, metric: &str, exact: f64) {
    assert_covers(&result["metrics"][metric], exact);
    assert!(result["metrics"][metric]["doubtful"].is_null(), "{}", result["warnings"]);
}

/// An hour's outage each month adds ten seconds to a job of one.
fn monthly_outage() -> Desk {
    let failures = r#"failures: (uptime: Exp(mean: "30days"), repair: Exp(mean: "1h"), recovery: Resume)"#;
    queue("Poisson(rate: 0.5)", EXP, &format!("{ONE}, {failures}"))
}

#[test]
fn an_easy_scenario_ends_soon_and_says_what_it_chose() {
    let (desk, line) = (Desk::new(), "run mm1");
    let result = desk.json(line);
    assert_finds(&result, "response_time", 10.0);
    assert!(number(&result["jobs"]["arrived"]) < 1e6 && result["warnings"] == serde_json::json!([]), "{result}");
    assert_eq!(result["length"]["ending"], "reached");
    assert!(desk.run(line).stdout.contains("Chose replications of"));
    assert!(desk.json("run mm1 --set run.until=Jobs(100000) --set run.replications=1")["length"].is_null());
}

#[test]
fn a_precision_adds_to_a_round_that_is_long_enough_whether_or_not_it_is_watched() {
    let (desk, line) = (queue("Poisson(rate: 0.5)", EXP, "cluster: (nodes: 2)"), "run a.ron --precision 0.1%");
    let result = desk.json(line);
    assert_finds(&result, "response_time", 1.0 / (1.0 - 0.25 * 0.25));
    assert!(number(&result["length"]["precision"]) <= 0.001 && number(&result["replications"]) <= 128.0, "{result}");
    assert_eq!(desk.json(&format!("{line} --series-csv series.csv")), result);
}

#[test]
fn slow_queues_and_heavy_tails_are_run_for_long_enough() {
    // By Pollaczek and Khinchine.
    for (rate, work, exact) in [(0.98, "1", 25.5), (0.99, EXP, 100.0), (0.8, "LogNormal(mean: 1, cv: 3)", 21.0)] {
        assert_finds(&queue(&format!("Poisson(rate: {rate})"), work, ONE).json("run a.ron"), "response_time", exact);
    }
}

#[test]
fn an_outage_a_month_is_found_by_sampling_outages() {
    let result = monthly_outage().json("run a.ron --precision 4%");
    assert_finds(&result, "response_time", 12.006);
    assert_finds(&result, "cluster_availability", 720.0 / 721.0);
    assert_eq!(result["estimators"]["response_time"], "stratified");
}

#[test]
fn sampled_outages_agree_with_the_chain_of_a_cluster_with_one_crew() {
    let line = "validate ke-three-nodes --set cluster.nodes=10 --set run.until=Auto --set admission.max_jobs=60 --tolerance 6%";
    let result = Desk::new().json(&format!("{line} --precision 1%"));
    let exact = result["models"].as_array().unwrap().iter().find(|model| model["exact"] == true).unwrap();
    assert_eq!(result["estimators"]["response_time"], "stratified");
    for metric in ["response_time", "jobs_in_system", "nodes_up", "throughput"] {
        assert_finds(&result, metric, number(&exact["metrics"][metric]));
    }
}

#[test]
fn sampled_outages_do_not_leave_out_the_jobs_that_give_up_between_them() {
    let failures = "failures: (uptime: Exp(mean: 20000), repair: Exp(mean: 280), crews: 1, recovery: Redraw)";
    let desk =
        queue("Clients(count: 7, think: Exp(mean: 2))", "Exp(mean: 0.7)", &format!("cluster: (nodes: 5), {failures}"));
    let line = "a.ron --set workload.jobs.job.patience=Exp(mean:1e4)";
    let (result, solved) = (desk.json(&format!("run {line}")), desk.json(&format!("solve {line}")));
    let exact = solved["models"].as_array().unwrap().iter().find(|model| model["model"] == "generated-chain").unwrap();
    assert_eq!(result["estimators"]["job_failures"], "stratified");
    assert!(number(&result["metrics"]["job_failures"]["high"]) > number(&exact["metrics"]["job_failures"]), "{result}");
}

#[test]
fn spot_nodes_are_sampled_like_failures_and_are_not_paid_for_while_gone() {
    let spot = "cluster: (nodes: 1, price: 1, spot: (price: 0.1, lifetime: Exp(mean: 60000), gone: Exp(mean: 60)))";
    let result = queue("Poisson(rate: 0.5)", EXP, spot).json("run a.ron");
    let failing = "cluster: (nodes: 1), failures: (uptime: Exp(mean: 60000), repair: Exp(mean: 60), recovery: Resume)";
    let exact = &queue("Poisson(rate: 0.5)", EXP, failing).json("solve a.ron")["models"][0]["metrics"];
    assert_finds(&result, "response_time", number(&exact["response_time"]));
    assert_finds(&result, "cluster_availability", 1000.0 / 1001.0);
    // A total is for 100,000 jobs, whatever length was chosen.
    assert_finds(&result, "cost", 0.1 * 200_000.0 / 3600.0 * 1000.0 / 1001.0);
}

#[test]
fn whole_cycles_are_measured_and_the_long_run_lies_past_the_last_step() {
    let cycle = r#"Poisson(rate: Cycle(period: "24h", steps: [(0, 0.2), ("8h", 0.8)]))"#;
    let result = queue(cycle, EXP, "cluster: (nodes: 2)").json("run a.ron");
    assert_finds(&result, "throughput", 0.6);
    // Each level lasts long enough to be an M/M/2 queue, whose mean time is 1 / (1 − load²).
    assert_finds(&result, "response_time", (0.2 / 0.99 + 2.0 * 0.8 / 0.84) / 1.8);
    assert_finds(&result, "node_hours", 48.0);
    let steps = queue(r#"Poisson(rate: Steps([(0, 0.1), ("30h", 0.5)]))"#, EXP, ONE).json("run a.ron");
    assert_finds(&steps, "response_time", 2.0);
    let size = queue(cycle, EXP, ONE).json("size a.ron --target response_time_p95<=4");
    assert_eq!(size["size"], 2);
}

#[test]
fn what_has_no_finite_value_is_null_and_the_table_says_why() {
    let launch = format!("{ONE}, hadoop: (task_launch: Pareto(shape: 1.8, mean: 0.3))");
    for (desk, key, words) in [
        (queue("Poisson(rate: 0.3)", "1", &launch), "infinite", "infinite"),
        (queue("Poisson(rate: 1.2)", EXP, ONE), "no_steady_state", "no steady state"),
        // Restarts stretch a task of 1 s to e − 1 s.
        (
            queue("Poisson(rate: 0.8)", "1", &format!("{ONE}, failures: (uptime: {EXP}, repair: 0.001)")),
            "no_steady_state",
            "no steady state",
        ),
    ] {
        let (result, table) = (desk.json("run a.ron"), desk.run("run a.ron").stdout);
        assert!(
            result["metrics"]["response_time"].is_null() && result["divergent"]["response_time"] == key,
            "{result}"
        );
        assert!(table.lines().any(|line| line.starts_with("response_time ") && line.contains(words)), "{table}");
    }
}

#[test]
fn a_tail_beyond_reach_gives_a_bound_and_points_to_the_exact_value() {
    let result = queue("Poisson(rate: 0.0607)", "BoundedPareto(shape: 1.1, low: 1, high: 1e6)", ONE)
        .json("run a.ron --set run.until=Jobs(20000)");
    let (time, warnings) = (&result["metrics"]["response_time"], result["warnings"].to_string());
    assert!(time["doubtful"] == true && time["high"].is_null() && number(&time["low"]) < 18_643.0, "{time}");
    assert!(!warnings.contains("overloaded") && warnings.contains("is exact here"), "{warnings}");
}

#[test]
fn an_event_that_was_never_seen_has_a_bound_and_no_warning() {
    let desk = queue("Poisson(rate: 0.5)", EXP, ONE);
    let result = desk.json("run a.ron --set workload.jobs.job.patience=30");
    let lost = &result["metrics"]["job_failures"];
    assert!(lost["doubtful"] == true && lost["low"].is_null() && number(&lost["high"]) > 7.65e-8, "{lost}");
    assert_eq!(result["warnings"], serde_json::json!([]));
    assert_eq!(
        desk.run("validate a.ron --set workload.jobs.job.patience=Exp(mean:1e7) --set run.until=Jobs(2000)").code,
        0
    );
}

#[test]
fn a_square_that_never_varies_is_no_control_variate() {
    let result = queue("Poisson(rate: 0.4)", "Empirical([0.1, 1.4])", ONE).json("run a.ron --precision 1%");
    assert_finds(&result, "cpu_utilization", 0.3);
    let classes = "workload.jobs=[(map:(tasks:1,work:Exp(mean:1))),(map:(tasks:3,work:Exp(mean:0.5)))]";
    let line = format!("run mm1 --set workload.arrivals.rate=0.4 --set {classes}");
    let result = Desk::new().json(&line);
    assert_eq!(result["estimators"]["jobs_in_system"], "controlled");
    // The two classes' work has the mean 1.25 and the mean square 2.5.
    assert_finds(&result, "jobs_in_system", 0.4 * (1.25 + 0.4 * 2.5 / (2.0 * 0.5)));
}

#[test]
fn splitting_does_not_leave_out_the_jobs_that_give_up_without_a_queue() {
    let (desk, rare) = (Desk::new(), "--rare net_availability --precision 20% --max-replications 16");
    let with = |patience: &str| {
        let job = format!("workload.jobs=[(map:(tasks:1,work:Exp(mean:0.4)),setup:Exp(mean:0.3),patience:{patience})]");
        format!(
            "mm1 --set workload.arrivals.rate=0.06 --set {job} --set cluster.nodes=2 --set admission.max_jobs=4 \
             --set run.until=Jobs(1000)"
        )
    };
    let lost = |line: &str| desk.json(&format!("run {line} {rare}"))["unavailability"]["net_availability"].clone();
    let smooth = with("Erlang(k:3,mean:60)");
    let exact = &desk.json(&format!("solve {smooth}"))["models"][0];
    assert_eq!(exact["exact"], true);
    crate::estimators::assert_found(&lost(&smooth), number(&exact["unavailability"]["net_availability"]));
    // One job in a million has next to no patience, which no hazard shows.
    let lost = lost(&with("Mix([(1,0.001),(1e6,60)])"));
    assert!(lost["doubtful"] == true && lost["high"].is_null(), "{lost}");
}

#[test]
fn the_choice_is_the_same_on_any_threads_in_shards_and_when_it_is_watched() {
    for (desk, more) in
        [(queue("Poisson(rate: 0.5)", EXP, ONE), "--replications 20"), (monthly_outage(), "--set failures.repair=60")]
    {
        let line = format!("run a.ron {more}");
        let whole = desk.json(&format!("{line} --threads 1"));
        (1..=2).for_each(|shard| _ = desk.run(&format!("{line} --threads 3 --shard {shard}/2 --out {shard}.json")));
        assert_eq!(desk.json("merge 1.json 2.json"), whole);
        assert_eq!(desk.json(&format!("{line} --report page.html")), whole);
    }
}

#[test]
fn a_class_or_a_stage_without_a_name_is_set_by_its_default_one() {
    let desk = Desk::new();
    assert_eq!(desk.json("check fork-join --set workload.jobs.job.map.tasks=3")["tasks_per_job"], 5.0);
    let two = "--set workload.jobs=[(map:(tasks:1,work:0.1)),(stages:[(tasks:1,work:0.1)])]";
    assert_eq!(
        desk.json(&format!("check mm1 {two} --set workload.jobs.job1.stages.stage0.tasks=5"))["tasks_per_job"],
        3.0
    );
    desk.run(&format!("check mm1 {two} --set workload.jobs.job.map.tasks=3")).assert_fails(2, &["no entry `job`"]);
    assert_eq!(desk.json("check mm1 --set cluster.nodes:2")["nodes"], 2.0);
}

#[test]
fn a_chain_that_is_far_too_large_is_refused_from_its_estimate() {
    let line = "solve mm1 --set workload.jobs.job.map.tasks=50 --set cluster.nodes=50 --set workload.arrivals.rate=0.5";
    assert!(Desk::new().json(line)["warnings"].to_string().contains("roughly"));
}
