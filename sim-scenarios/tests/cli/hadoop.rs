use crate::support::{Desk, WORKLOAD, number};

#[test]
fn failed_jobs_show_in_the_counts_the_rows_and_the_metrics() {
    let desk = Desk::new();
    let result = desk.json(
        "run lost-nodes --set run.until=Time(2e4) --set hadoop.max_attempts=2 --jobs-csv jobs.csv --report a.html",
    );
    let failed = desk.rows("jobs.csv").iter().filter(|row| row["outcome"] == "failed").count() as f64;
    let count = |outcome: &str| number(&result["jobs"][outcome]);
    assert!(failed > 0.0 && failed == count("failed"));
    assert_eq!(count("arrived"), failed + count("completed") + count("unfinished"));
    let mean = |metric: &str| number(&result["metrics"][metric]["mean"]);
    assert!((mean("net_availability") - (1.0 - failed / count("arrived"))).abs() < 1e-12);
    assert!(result["metrics"]["data_availability"].is_null() && number(&result["attempts"]["copies"]) > 0.0);
    assert!(desk.read("a.html").contains("killed"));
}

#[test]
fn sizing_starts_at_a_node_for_each_replica() {
    let desk = Desk::new();
    desk.write(
        "a.ron",
        "(workload: (arrivals: Listed([(at: 0, map: [10])])), cluster: (nodes: 9), storage: (blocks: 1))",
    );
    assert_eq!(desk.json("size a.ron --target response_time<=11")["size"], 3);
}

#[test]
fn a_preset_can_be_changed_and_its_parts_turned_off() {
    let desk = Desk::new();
    let copies = |hadoop: &str| {
        let jobs = "workload: (arrivals: Listed([(at: 0, map: [10, 10])]))";
        desk.write(
            "a.ron",
            format!("({jobs}, cluster: (nodes: 2, groups: [(nodes: 1, speed: 0.1)]), hadoop: {hadoop})"),
        );
        number(&desk.json("run a.ron")["attempts"]["copies"]) / 16.0
    };
    for on in ["Yarn", "hadoop1", "(speculation: On)", "Yarn(speculation: (after: \"1min\"), rerun_maps: false)"] {
        assert_eq!(copies(on), 1.0, "{on}");
    }
    for off in ["()", "Yarn(speculation: Off)", "Yarn(speculation: None)", "Hadoop1(speculation: (after: 95))"] {
        assert_eq!(copies(off), 0.0, "{off}");
    }
}

#[test]
fn a_bad_value_gets_its_line_its_cause_and_a_suggestion() {
    let desk = Desk::new();
    for (second_line, cause, suggestion) in [
        ("hadoop: Yran", "unknown setting", "did you mean `Yarn`?"),
        ("hadoop: (slow_start: 5)", "fraction", "0.95"),
        ("hadoop: Yarn(ramp_up: 1)", "every slot", "below 1"),
        ("hadoop: (attempt_failure: 1)", "for ever", "max_attempts"),
        ("hadoop: (max_attempts: 0)", "too low", "from 1"),
        ("hadoop: (rerun_maps: yes)", "unknown switch", "true"),
        ("hadoop: (stragglers: (share: 0.1, slowdown: 0.5))", "too low", "from 1"),
        ("storage: Hdfs", "`blocks` is missing", "add"),
        ("storage: (blocks: 10)", "3 replicas need", "add nodes"),
        ("storage: (blocks: 1e7, replicas: 2)", "over the limit", "several"),
        ("failures: (rack_outages: [(rack: 1, at: 0, down: 1)])", "no rack 1", "cluster.racks"),
    ] {
        desk.write("a.ron", format!("({WORKLOAD}, cluster: (nodes: 2),\n{second_line})"));
        desk.run("check a.ron").assert_fails(2, &["a.ron:2:", cause, suggestion]);
    }
}
