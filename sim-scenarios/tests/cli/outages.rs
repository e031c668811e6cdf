//! Rare outages of every cause, with jobs and without. `benches/rare.py` measures the coverage over many seeds.

use serde_json::{Value, json};

use crate::estimators::{assert_found, half_width};
use crate::support::{Desk, number};

const NODES: &str = "cluster: (nodes: 4, min_up: 3), failures: (uptime: Exp(mean: 1000)";
const MASTER: &str = "cluster: (nodes: 3), failures: (master: (uptime: Exp(mean: 8e6), repair: Exp(mean: 3e4)";

/// In each, a cause that no plain run sees weighs about as much as one that it sees often, or more.
fn hidden_causes() -> [String; 7] {
    [
        format!("{NODES}, repair: Mix([(1e6, Exp(mean: 1)), (1, Exp(mean: 1e5))]))"),
        format!("{NODES}, repair: Exp(mean: 1), master: (uptime: Exp(mean: 1e10), repair: Exp(mean: 1e5)))"),
        format!("{NODES}, repair: Exp(mean: 0.01), shocks: [(every: Exp(mean: 1e7), nodes: 3)])"),
        format!("{MASTER}, standbys: 3, failover: Exp(mean: 0.2), coverage: 0.999995))"),
        format!("{MASTER}, standbys: 2, failover: Exp(mean: 0.5)))"),
        "cluster: (nodes: 3, min_up: 3, groups: [(nodes: 1, uptime: Exp(mean: 1e8), repair: Exp(mean: 1e5))]), \
         failures: (uptime: Exp(mean: 1000), repair: Exp(mean: 1))"
            .to_owned(),
        "cluster: (nodes: 4, min_up: 3, racks: 2), failures: (uptime: Exp(mean: 1000), repair: Exp(mean: 1), \
         racks: (uptime: Exp(mean: 1e9), repair: Exp(mean: 1e4)))"
            .to_owned(),
    ]
}

fn scenario(fields: &str) -> Desk {
    let desk = Desk::new();
    desk.write("a.ron", format!("({fields})"));
    desk
}

/// A number from the first exact model that has it.
fn exact(desk: &Desk, table: &str, metric: &str) -> f64 {
    let solved = desk.json("solve a.ron");
    let is_it = |model: &&Value| model["exact"] == true && model[table][metric].is_number();
    number(
        &solved["models"].as_array().unwrap().iter().find(is_it).unwrap_or_else(|| panic!("{solved}"))[table][metric],
    )
}

#[test]
fn splitting_finds_a_rare_cause_behind_a_common_one_and_a_short_run_bounds_it() {
    for fields in hidden_causes() {
        let (desk, short) = (scenario(&fields), "run a.ron --replications 4 --set run.estimator=Plain");
        let truth = exact(&desk, "unavailability", "cluster_availability");
        let rare = desk.json(&format!("{short} --rare cluster_availability --precision 25%"));
        assert_found(&rare["unavailability"]["cluster_availability"], truth);
        let plain = &desk.json(short)["metrics"]["cluster_availability"];
        assert!(plain["low"].is_number() || plain["high"].is_number(), "{fields}: {plain}");
        let [low, high] = [("low", 0.0), ("high", 1.0)].map(|(end, open)| plain[end].as_f64().unwrap_or(open));
        let slack = if plain["doubtful"] == true { 0.0 } else { (high - low) / 2.0 };
        assert!(low - slack <= 1.0 - truth && 1.0 - truth <= high + slack, "{fields}: {plain} for {truth}");
    }
}

#[test]
fn a_run_without_jobs_splits_unasked_and_its_shards_merge() {
    let desk = scenario(&hidden_causes()[3]);
    let whole = desk.json("run a.ron --threads 1");
    assert_found(
        &whole["unavailability"]["cluster_availability"],
        exact(&desk, "unavailability", "cluster_availability"),
    );
    (1..=2).for_each(|shard| _ = desk.run(&format!("run a.ron --shard {shard}/2 --out {shard}.json")));
    assert_eq!(desk.json("merge 1.json 2.json"), whole);
}

#[test]
fn outages_that_leave_nothing_to_chance_hide_nothing() {
    let line = "run mm1 --set failures=(uptime:90,repair:10) --set run.until=Time(200) --replications 4";
    let found = &Desk::new().json(line)["metrics"]["cluster_availability"];
    assert!(found["doubtful"].is_null() && (number(&found["low"]) - 0.9).abs() < 1e-9, "{found}");
}

#[test]
fn forced_failures_follow_hazards_that_change_with_age() {
    // Racks and masters fail apart from each other, so only the means of their times count.
    let desk = scenario(
        "cluster: (nodes: 3, racks: 3), failures: (racks: (uptime: Weibull(shape: 2, mean: 9990), repair: LogNormal(mean: 10, \
         cv: 2)), master: (uptime: Gamma(shape: 0.7, mean: 1e5), repair: 1e-4))",
    );
    let result = desk.json("run a.ron --replications 2 --rare cluster_availability");
    assert_found(&result["unavailability"]["cluster_availability"], 2e-9);
}

#[test]
fn a_rare_shock_is_found_in_the_availability_of_data() {
    let desk = scenario(
        "cluster: (nodes: 6), storage: (blocks: 20, placement: Random, code: (data: 2, parity: 2)), failures: (uptime: \
         Exp(mean: 1000), repair: Exp(mean: 1), shocks: [(every: Exp(mean: 1e7), nodes: 4)])",
    );
    let result = desk.json("run a.ron --replications 2 --rare data_availability --precision 20%");
    assert_found(&result["unavailability"]["data_availability"], exact(&desk, "unavailability", "data_availability"));
}

#[test]
fn jobs_are_held_up_by_rare_outages_of_every_cause() {
    const JOBS: &str = "workload: (arrivals: Poisson(rate: 0.3), jobs: [(map: (tasks: 1, work: Exp(mean: 1)))]), \
                        admission: (max_jobs: 100)";
    let (rare, often) =
        ("uptime: Exp(mean: 1e5), repair: Exp(mean: 200)", "uptime: Exp(mean: 1e4), repair: Exp(mean: 200)");
    let rarer = "uptime: Exp(mean: 3e6), repair: Exp(mean: 3000)";
    let failing =
        |cluster: &str, failures: &str| format!("cluster: ({cluster}), failures: ({failures}, recovery: Resume)");
    for fields in [
        failing("nodes: 1", &format!("master: ({rare})")),
        failing("nodes: 1", "master: (uptime: Exp(mean: 1000), repair: Exp(mean: 200), standbys: 4, coverage: 0.999)"),
        failing(&format!("nodes: 1, groups: [(nodes: 1, {rare})]"), "uptime: Exp(mean: 100), repair: Exp(mean: 1)"),
        failing("nodes: 1, boot: Exp(mean: 100)", &format!("{rare}, spares: 1")),
        failing("nodes: 1", &format!("{often}, spares: 1")),
        failing(
            "nodes: 2",
            "uptime: Exp(mean: 1e5), repair: Exp(mean: 400), shocks: [(every: Exp(mean: 2e5), nodes: 2)]",
        ),
        failing("nodes: 2, groups: [(nodes: 1, uptime: Exp(mean: 2e4))]", often),
        // Short outages are everywhere, and a rare one weighs as much.
        failing("nodes: 1", &format!("uptime: Exp(mean: 30), repair: Exp(mean: 1), master: ({rarer})")),
    ] {
        let desk = scenario(&format!("{JOBS}, {fields}"));
        let result = desk.json("run a.ron --precision 4% --max-replications 100");
        assert_eq!(result["estimators"]["response_time"], "stratified", "{fields}");
        assert_found(&result["metrics"]["response_time"], exact(&desk, "metrics", "response_time"));
    }
}

#[test]
fn a_repair_too_rare_for_the_longest_plain_history_is_forced() {
    let desk = scenario(
        "workload: (arrivals: Poisson(rate: 0.3), jobs: [(map: (tasks: 1, work: Exp(mean: 1)))]), cluster: (nodes: 1), \
         failures: (uptime: Exp(mean: 100), repair: Mix([(1e8, 1), (1, 1e5)]), recovery: Resume)",
    );
    // A job's work and its repairs make the service time of an M/G/1 queue (Gaver, 1962), and a job that finds the
    // idle node down waits for the rest of that repair.
    let (repair, square) = (1.001, 101.0);
    let (service, stretch) = (1.0 + repair / 100.0, square / 100.0);
    let wait = 0.3 * (2.0 * service * service + stretch) / (2.0 * (1.0 - 0.3 * service)) + stretch / (2.0 * service);
    assert_found(&desk.json("run a.ron")["metrics"]["response_time"], service + wait);
}

fn one_node(rate: &str, uptime: f64, repair: f64, run: &str) -> Desk {
    scenario(&format!(
        "workload: (arrivals: Poisson(rate: {rate}), jobs: [(map: (tasks: 1, work: Exp(mean: 1)))]), cluster: (nodes: 1), \
         failures: (uptime: Exp(mean: {uptime}), repair: Exp(mean: {repair}), recovery: Resume), run: ({run})"
    ))
}

#[test]
fn outages_are_sampled_all_through_a_daily_cycle() {
    // An outage is short beside half a day, so each half has the steady state of its own rate.
    let [night, day] = ["0.1", "0.5"].map(|rate| exact(&one_node(rate, 1e6, 300.0, ""), "metrics", "response_time"));
    let result = one_node("Cycle(period: 86400, steps: [(0, 0.1), (43200, 0.5)])", 1e6, 300.0, "").json("run a.ron");
    assert_eq!(result["estimators"]["response_time"], "stratified");
    assert_found(&result["metrics"]["response_time"], (0.1 * night + 0.5 * day) / 0.6);
    assert_found(&result["metrics"]["throughput"], 0.3);
    assert_eq!(result["metrics"]["node_hours"]["mean"].as_f64().map(f64::round), Some(24.0));
}

#[test]
fn a_deadline_that_only_an_outage_breaks_is_found_among_sampled_outages() {
    // In a fluid, an outage that outlasts the deadline by x makes the jobs of x / (1 - load) seconds late.
    let late = 600.0 * (-2.0_f64).exp() / (1.0 - 0.5) / 3e6;
    let result = one_node("0.5", 3e6, 600.0, "deadline: 1200").json("run a.ron --rare deadline_misses");
    assert_found(&result["metrics"]["deadline_misses"], late);
}

#[test]
fn rejections_that_only_outages_cause_get_an_estimate_and_others_widen_it() {
    let limited = |max_jobs: u32| {
        let desk = scenario(&format!(
            "workload: (arrivals: Poisson(rate: 0.5), jobs: [(map: (tasks: 1, work: Exp(mean: 1)))]), cluster: (nodes: 2), \
             admission: (max_jobs: {max_jobs}), failures: (uptime: Exp(mean: 3e6), repair: Exp(mean: 3600), recovery: Resume)"
        ));
        (desk.json("run a.ron"), exact(&desk, "unavailability", "service_availability"))
    };
    let (roomy, truth) = limited(200);
    assert_found(&roomy["metrics"]["service_availability"], 1.0 - truth);
    assert!(half_width(&roomy["metrics"]["service_availability"]) < 0.1 * truth, "{roomy}");
    // With one node down, so short a queue overflows about as often.
    let (tight, truth) = limited(10);
    assert!(number(&tight["metrics"]["service_availability"]["low"]) < 1.0 - truth, "{tight}");
}

#[test]
fn a_large_cluster_at_a_high_load_still_samples_its_outages() {
    let desk = scenario(
        "workload: (arrivals: Poisson(rate: 92), jobs: [(map: (tasks: 1, work: Exp(mean: 4)))]), cluster: (nodes: 400), \
         failures: (uptime: Exp(mean: 1e6), repair: Exp(mean: 3600))",
    );
    let result = desk.json("run a.ron");
    assert_eq!((&result["estimators"]["response_time"], &result["warnings"]), (&json!("stratified"), &json!([])));
    // Few jobs wait, so the percentile is all but that of the work.
    let found = number(&result["metrics"]["response_time_p95"]["mean"]);
    assert!((found / (4.0 * 20.0_f64.ln()) - 1.0).abs() < 0.015, "{found}");
}

#[test]
fn the_nodes_are_solved_where_an_outage_piles_up_too_many_jobs_for_a_chain() {
    let desk = scenario(
        "workload: (arrivals: Poisson(rate: 2), jobs: [(map: (tasks: 1, work: Exp(mean: 1)))]), cluster: (nodes: 4), \
         failures: (uptime: Exp(mean: 1e9), repair: Exp(mean: 1e5), recovery: Resume, \
         shocks: [(every: Exp(mean: 1e9), nodes: 4)])",
    );
    let reason = &desk.json("solve a.ron")["skipped"][0]["reason"];
    assert!(reason.as_str().unwrap().contains("that an outage can pile up"), "{reason}");
    // A shock leaves no node up until the first of four repairs.
    assert!((exact(&desk, "unavailability", "cluster_availability") / 2.5e-5 - 1.0).abs() < 1e-3);
}

#[test]
fn a_long_repair_that_was_not_seen_does_not_stand_for_all_the_data() {
    let desk = scenario(
        "cluster: (nodes: 48), storage: (blocks: 100, replicas: 2, placement: Random), failures: (uptime: Exp(mean: 1000), \
         repair: LogNormal(mean: 5, cv: 2)), run: (until: Time(1e5), estimator: Plain)",
    );
    // Both nodes of a block are down, whatever the shape of the repairs.
    let (found, truth) = (&desk.json("run a.ron")["metrics"]["data_availability"], (5.0_f64 / 1005.0).powi(2));
    assert_found(found, 1.0 - truth);
    assert!(half_width(found) < 0.3 * truth, "{found}");
}

#[test]
fn what_is_rarer_than_trees_look_for_is_a_bound() {
    let desk = scenario("cluster: (nodes: 12), failures: (uptime: Exp(mean: 1000), repair: Exp(mean: 1))");
    let result = desk.json("run a.ron --rare cluster_availability");
    assert_eq!(result["unavailability"]["cluster_availability"]["doubtful"], true);
}

#[test]
fn an_availability_that_rounds_to_one_is_not_called_exact() {
    let desk = Desk::new();
    desk.write("a.ron", r#"(cluster: (nodes: 6), failures: (uptime: Exp(mean: "30d"), repair: Exp(mean: "1h")))"#);
    let text = desk.run("run a.ron").stdout;
    let row = text.lines().find(|line| line.starts_with("cluster_availability")).unwrap();
    assert_eq!(Vec::from_iter(row.split_whitespace()), ["cluster_availability", "1"], "{text}");
}
