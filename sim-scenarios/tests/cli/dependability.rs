//! Failure models without jobs, as a researcher would run them.

use crate::support::{Desk, number};

const SPARES: &str =
    "(cluster: (nodes: 5, min_up: 5), failures: (uptime: Exp(mean: 1000), repair: Exp(mean: 10), crews: 1, spares: 2))";

fn desk() -> Desk {
    let desk = Desk::new();
    desk.write("a.ron", SPARES);
    desk
}

#[test]
fn a_scenario_without_jobs_is_solved_and_run() {
    let (desk, short) = (desk(), "--set run.until=Time(100000)");
    let load = desk.json("check a.ron");
    assert!(load["work_per_job"] == 0.0 && load["capacity"].is_null(), "{load}");
    let solved = desk.json("solve a.ron");
    let best = &solved["models"][0];
    assert!(best["model"] == "fleet-chain" && best["exact"] == true, "{solved}");
    assert!((number(&best["unavailability"]["cluster_availability"]) / 1.236_455_46e-4 - 1.0).abs() < 1e-8);
    assert_eq!(solved["warnings"], serde_json::json!([]));
    let done = desk.run(&format!("run a.ron {short} --report a.html"));
    assert!(
        done.code == 0 && done.stdout.contains("nodes_up") && !done.stdout.contains("response_time"),
        "{}",
        done.stdout
    );
}

#[test]
fn size_finds_the_fewest_spares() {
    // With s spares, about 0.05^(s + 1) of the time has a node missing.
    for (target, spares) in [("0.9", 0), ("0.99", 1), ("0.9999", 3)] {
        let sized = desk().json(&format!("size a.ron --find spares --target cluster_availability>={target}"));
        assert_eq!(sized["size"], spares);
    }
}

#[test]
fn a_run_tells_of_shocks_spares_and_masters() {
    let desk = Desk::new();
    desk.write(
        "a.ron",
        "(workload: (arrivals: Listed([(at: 0, map: [20])])), cluster: (nodes: 1), failures: (uptime: 999, repair: 2, \
         recovery: Resume, spares: 1, shocks: [(every: 9, nodes: 1)], master: (uptime: 14, repair: 1)))",
    );
    let told = desk.run("run a.ron --explain").stdout;
    for phrase in ["A shock strikes 1 node", "as node 1", "node 0 becomes a spare", "Master 0 becomes active"] {
        assert!(told.contains(phrase), "{phrase}: {told}");
    }
}

#[test]
fn a_code_beside_replicas_is_refused() {
    let done = desk().run("check a.ron --set storage=(blocks:1,replicas:2,code:(data:2,parity:1))");
    done.assert_fails(2, &["takes the place of `replicas`"]);
}

#[test]
fn one_parameter_moves_several_fields() {
    // A minute of work in k tasks, on k nodes.
    let desk = Desk::new();
    desk.write(
        "a.ron",
        r#"(params: (k: 2), cluster: (nodes: "{k}"), run: (until: Jobs(5), warmup: Off),
            workload: (arrivals: Renewal(gap: 99), jobs: [(map: (tasks: "{k}", work: "{1 / k}min"))]))"#,
    );
    for (setting, seconds) in [("", 30.0), (" --set params.k=4", 15.0)] {
        let run = desk.json(&format!("run a.ron{setting}"));
        assert!((number(&run["metrics"]["response_time"]["mean"]) - seconds).abs() < 1e-6, "{run}");
    }
    let swept = desk.run("sweep a.ron --vary params.k=5,10").stdout;
    assert!(swept.contains("12") && swept.contains("params.k"), "{swept}");
    assert!(desk.run("run a.ron --set params.q=4").stderr.contains("no formula uses `params.q`"));
    desk.run("check a.ron --set params=(j:2)").assert_fails(2, &["a.ron:2:", "no parameter named `k`"]);
}

#[test]
fn sensitivities_need_no_jobs_and_come_largest_first() {
    let desk = Desk::new();
    let groups = "(cluster: (nodes: 3, groups: [(nodes: 2, uptime: Exp(mean: 99))]), failures: (uptime: Exp(mean: 999), repair: Exp(mean: 1)))";
    desk.write("a.ron", groups);
    // Each node is down for f / (f + r) of the time, whatever the others do.
    let expected = [("failures.repair", -2.979), ("cluster.groups[0].uptime", 1.98), ("failures.uptime", 0.999)];
    let solved = desk.json("solve a.ron --sensitivities");
    for (place, (rate, value)) in expected.into_iter().enumerate() {
        let found = &solved["sensitivities"][place];
        assert!(
            found["rate"] == rate && (number(&found["elasticities"]["cluster_availability"]) - value).abs() < 1e-4,
            "{found}"
        );
    }
    assert!(desk.run("solve a.ron --sensitivities").stdout.contains("rate of failures.uptime"));
}

#[test]
fn a_run_tells_of_the_pieces_of_a_code() {
    let storage = "storage=(blocks:2,code:(data:2,parity:1),disk_loss:1,restore:50,re_replication:(after:1,copy:5))";
    let told = desk().run(&format!("run a.ron --explain --set {storage} --set run.until=Time(2000)")).stdout;
    assert!(told.contains("gets a piece") && !told.contains("replica "), "{told}");
}
