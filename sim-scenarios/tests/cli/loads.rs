//! Levels read from monitoring exports.

use crate::support::{Desk, Done, number};

/// Ten seconds with 2 clients, twenty with 5 and ten with 1 finish 130 jobs of a second each.
fn run(table: &str, fields: &str) -> Done {
    let arrivals = format!(r#"Clients(count: Csv(path: "load.csv", {fields}))"#);
    let workload = format!("(arrivals: {arrivals}, jobs: [(map: (tasks: 1, work: 1))])");
    let scenario = format!("(workload: {workload}, cluster: (nodes: 9), run: (until: Time(40), replications: 1))");
    Desk::new().write("load.csv", table).write("day.ron", scenario).run("run day.ron --json")
}

#[test]
fn exports_of_several_tools_give_the_same_load() {
    for (table, fields) in [
        ("time,clients\n0,2\n10,5\n30,1\n", ""),
        ("sep=;\nLoad\n\nTime;Users\n31.03.2024 17:45:30;1\n31.03.2024 17:45:10;4,8\n31.03.2024 17:45:00;2,1\n", ""),
        ("\"Time\",\"up\"\n1700000000000,2\n1700000010000,5\n1700000020000,null\n1700000030000,1\n", ""),
        (
            "timestamp,a,b\n2024-03-31T00:59:50Z,0,20\n2024-03-31T03:00:00+02:00,0,50\n2024-03-31T01:00:20Z,0,10\n",
            r#"column: "B", scale: 0.1"#,
        ),
    ] {
        let completed = number(&run(table, fields).json()["jobs"]["completed"]);
        assert_eq!(completed, 130.0, "{table}");
    }
}

#[test]
fn a_rate_takes_the_unit_of_its_heading() {
    let desk = Desk::new();
    desk.write("load.csv", "time (min),rate (jobs/min)\n0,6\n1,30\n");
    let check = desk.json(r#"check mm1 --set workload.arrivals.rate=Csv(path:"load.csv") --set run.until=Time(120)"#);
    assert!((number(&check["arrival_rate"]) - 0.3).abs() < 1e-12);
}

#[test]
fn an_ambiguous_export_names_the_cause() {
    run("time,a,b\n0,1,2\n", "").assert_fails(2, &["several columns", "column: \"b\""]);
    run("time,clients\n0,1\n0,2\n", "").assert_fails(2, &["load.csv:3", "same time"]);
    run("time,clients\n45365.375,1\n45365.5,2\n", "").assert_fails(2, &["count of days", "(days)"]);
    run("0,1\n10,2\n", "").assert_fails(2, &["no header"]);
    run("date,time,clients\n2024-03-31,17:45:00,1\n", "").assert_fails(2, &["`date` and `time`"]);
    run("time,clients\n0,1\n10,-2\n", "").assert_fails(2, &["load.csv:3", "negative"]);
}
