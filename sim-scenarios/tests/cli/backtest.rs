//! Scenarios set beside monitoring exports.

use std::fmt::Write;

use serde_json::{Value, json};

use crate::support::{Desk, number};

/// A load of 0.1 and then 0.3 jobs a second, by turns for 15 minutes each, from 08:00 to 12:00.
fn load() -> String {
    let row = |step: u32| {
        format!("2026-03-02 {:02}:{:02}:00,{}/s\n", 8 + step / 4, step % 4 * 15, [0.1, 0.3][step as usize % 2])
    };
    "time,rate\n".to_owned() + &(0..16).map(row).collect::<String>()
}

const ELASTIC: &str = r#"(
    workload: (arrivals: Poisson(rate: Csv(path: "load.csv")), jobs: [(map: (tasks: 1, work: Erlang(k: 8, mean: 20)))]),
    cluster: (nodes: Cycle(period: 1800, steps: [(0, 4), (900, 9)]), boot: 150),
    run: (replications: 8),
)"#;

/// An export of one run of `ELASTIC` as `settings` change it, each minute from 08:01. Its `columns` are off by up to 10%.
fn exported(settings: &str, columns: &[&str]) -> Desk {
    let desk = Desk::new();
    desk.write("load.csv", load()).write("day.ron", ELASTIC);
    desk.json(&format!("run day.ron {settings} --set run.until=Time(14400) --seed 77 --replications 1 --series-csv series.csv --series-step 60"));
    let mut text = format!("Time,{}\n", columns.join(","));
    for (minute, row) in (1_u32..).zip(desk.rows("series.csv")) {
        write!(text, "2026-03-02 {:02}:{:02}:00", 8 + minute / 60, minute % 60).unwrap();
        for (place, column) in (0..).zip(columns) {
            let noise = 1.0 + 0.1 * f64::sin(f64::from(minute * minute + place));
            write!(text, ",{}", row[*column].parse().map_or(String::new(), |value: f64| (value * noise).to_string()))
                .unwrap();
        }
        text.push('\n');
    }
    desk.write("real.csv", text);
    desk
}

const WORK: &str = "workload.jobs.0.map.work.mean";

#[test]
fn a_known_work_and_boot_are_recovered() {
    let desk = exported("", &["nodes_up", "response_time"]);
    let result = desk.json(&format!(
        "validate day.ron --set {WORK}=8 --set cluster.boot=400 --measured real.csv --fit {WORK}=5..60 --fit cluster.boot \
         --fit-until 2026-03-02T11:00 --report page.html"
    ));
    for (unknown, right) in [(&result["unknowns"][0], 20.0), (&result["unknowns"][1], 150.0)] {
        assert!(unknown["determined"] == true && (number(&unknown["value"]) / right - 1.0).abs() < 0.1, "{unknown}");
    }
    assert_eq!((&result["fitted"]["rows"], &result["judged"]["from"]), (&json!(180), &json!("2026-03-02 11:01:00")));
    assert!(number(&result["judged"]["errors"][0]["error_of_mean"]).abs() < 0.03, "{}", result["judged"]);
    assert!(desk.read("page.html").contains("2 March 2026"));
}

#[test]
fn it_says_what_the_data_cannot_tell() {
    // On a cluster that never grows, a boot changes nothing.
    let desk = exported("--set cluster.nodes=9", &["response_time"]);
    let line = format!("validate day.ron --set cluster.nodes=9 --measured real.csv --fit-until 1h --fit {WORK}=5..60");
    let text = desk.run(&format!("{line} --fit cluster.boot")).stdout;
    assert!(text.contains(&format!("`{WORK}` is ")) && text.contains("cannot tell `cluster.boot`:"), "{text}");
    // Only the product of these two shows.
    let text = desk.run(&format!("{line} --fit workload.scale=0.3..3")).stdout;
    assert!(text.contains(&format!("cannot tell `{WORK}` and `workload.scale` apart")), "{text}");
}

/// Nothing is left to chance: there are 2 nodes until 08:30 and then 4, and every job takes 5 s.
fn steady(table: &str) -> Desk {
    let scenario = r#"(
        workload: (arrivals: Poisson(rate: Csv(path: "load.csv")), jobs: [(map: (tasks: 1, work: 5))]),
        cluster: (nodes: Steps([(0, 2), (1800, 4)]), cores: 50, slots: Shared(50)),
    )"#;
    let desk = Desk::new();
    desk.write("load.csv", load()).write("day.ron", scenario).write("real.csv", table);
    desk
}

#[test]
fn rows_meet_the_simulation_on_their_dates_whatever_their_zone_and_order() {
    let rows =
        ["09:45:00+01:00,5,4000 ms,", "09:15:00+01:00,2,4000 ms,", "09:30:00+01:00,5,,", "08:00:00+01:00,9,1 s,"];
    let desk = steady(
        &rows.iter().fold("Time,kube_pods,Latency,note\n".to_owned(), |text, row| format!("{text}2026-03-02T{row}\n")),
    );
    let result = desk.json("validate day.ron --measured real.csv --column nodes=kube_pods");
    assert_eq!(result["times"], json!([900.0, 1800.0, 2700.0]));
    let errors = |place: usize| {
        ["error_of_mean", "mean_absolute_error"].map(|key| number(&result["judged"]["errors"][place][key]))
    };
    let is_near = |got: [f64; 2], right: [f64; 2]| got.iter().zip(right).all(|(got, right)| (got - right).abs() < 1e-9);
    assert!(is_near(errors(0), [-2.0 / 12.0, 2.0 / 12.0]) && is_near(errors(1), [0.25, 0.25]), "{}", result["judged"]);
    let warnings = result["warnings"].to_string();
    assert!(warnings.contains("left out 1 row") && warnings.contains("passed over `note`"), "{warnings}");
}

#[test]
fn a_table_that_cannot_be_compared_is_refused() {
    let desk = steady("time,pods\n2026-04-02 08:10,2\n2026-04-02 08:20,2\n");
    for (flags, cause) in [
        ("", "the measurements run from 2026-04-02 08:10:00"),
        ("--column heat=pods", "`heat` is no quantity"),
        ("--column nodes=size", "size"),
        ("--start 2026-04-02T08:00 --fit cluster.boot=1..9", "a fit needs 10 rows"),
        ("--precision 1%", "cannot be used with"),
        ("--start 2026-04-02T08:00 --report real.csv", "real.csv"),
    ] {
        desk.run(&format!("validate day.ron --measured real.csv {flags}")).assert_fails(2, &[cause]);
    }
    assert_eq!(
        desk.json("validate day.ron --measured real.csv --start 2026-04-02T08:00")["times"],
        json!([600.0, 1200.0])
    );
    steady("time,heat\n60,2\n")
        .run("validate day.ron --measured real.csv")
        .assert_fails(2, &["no column of measurements"]);
}

#[test]
fn live_gives_its_orders_for_the_rows_of_a_table() {
    // The HPA orders the replicas times the CPU over its target.
    let desk = steady("Time,replicas,CPU\n2026-03-02 08:00:00,10,80%\n2026-03-02 08:00:15,16,\n");
    let control = "--set cluster.nodes=10 --set control=(law:Hpa(target:0.5),max_nodes:50)";
    let done = desk.run(&format!("live day.ron {control} --measured real.csv"));
    let answers: Vec<Value> = done.stdout.lines().map(|line| serde_json::from_str(line).unwrap()).collect();
    assert_eq!(
        answers.iter().map(|answer| answer["nodes"].as_u64()).collect::<Vec<_>>(),
        [Some(16), None],
        "{}",
        done.stderr
    );
    assert!(answers[0]["date"] == "2026-03-02 08:00:00" && answers[1]["warning"].is_string(), "{answers:?}");
}

#[test]
fn live_reads_a_rate_of_arrivals_from_a_table() {
    // 0.31 jobs a second at 0.02 for each node take 16 nodes. Counted over the 15 s of a period, they would take 17.
    let desk = steady("Time,replicas,Arrival rate\n2026-03-02 08:00:00,10,0.31\n");
    let control = "--set cluster.nodes=10 --set control=(law:Hpa(signal:ArrivalsPerNode,target:0.02),max_nodes:50)";
    assert_eq!(desk.run(&format!("live day.ron {control} --measured real.csv")).json()["nodes"], 16);
}

#[test]
fn live_refuses_a_table_in_which_the_law_can_use_no_row() {
    let desk = steady("Time,replicas\n2026-03-02 08:00:00,10\n2026-03-02 08:00:15,16\n");
    desk.run("live day.ron --set cluster.nodes=10 --set control=(law:Dataproc,max_nodes:50) --measured real.csv")
        .assert_fails(2, &["no row", "Dataproc needs waiting_tasks"]);
    desk.run("live day.ron --set cluster.nodes=10 --set control=(law:Hpa,max_nodes:50) --measured real.csv")
        .assert_fails(2, &["Hpa needs cpu_utilization"]);
}
