use serde_json::json;

use crate::support::{Desk, number};

#[test]
fn each_point_is_what_a_run_gives_and_the_table_is_tidy() {
    let (desk, base) = (Desk::new(), "mm1 --set run.until=Jobs(2000)");
    let sweep = desk.json(&format!(
        "sweep {base} --vary cluster.nodes=1,2 --vary workload.arrivals.rate=0.1..0.3:0.1 --mode both --csv out.csv"
    ));
    assert_eq!(sweep["points"][5]["set"], json!({"cluster.nodes": 2, "workload.arrivals.rate": 0.3}));
    assert_eq!(
        sweep["points"][5]["metrics"],
        desk.json(&format!("validate {base} --set cluster.nodes=2 --set workload.arrivals.rate=0.3"))["metrics"]
    );
    let rows = desk.rows("out.csv");
    let rows: Vec<_> = rows.iter().filter(|row| row["point"] == "1" && row["metric"] == "response_time").collect();
    assert_eq!(rows[0]["source"], "simulation");
    assert!(
        rows[1]["exact"] == "true"
            && (rows[1]["value"].parse::<f64>().unwrap() - 1.25).abs() < 1e-9
            && !rows[1]["verdict"].is_empty()
    );
    assert_eq!(desk.files(), ["out.csv"]);
}

#[test]
fn one_bad_point_does_not_lose_the_rest() {
    let desk = Desk::new();
    let done = desk.run("sweep mm1 --vary workload.arrivals.rate=0.5,-1,0.75 --mode solve --csv out.csv --json");
    done.assert_fails(3, &["rate=-1", "failed"]);
    let response = |point: usize| number(&done.json()["points"][point]["models"][0]["metrics"]["response_time"]);
    assert!((response(0) - 2.0).abs() < 1e-9 && (response(2) - 4.0).abs() < 1e-9);
    assert_eq!(desk.rows("out.csv").iter().filter(|row| row["source"] == "failed").count(), 1);
    desk.run("sweep mm1 --vary cluster.nodez=1,2").assert_fails(2, &["did you mean `nodes`?"]);
}

#[test]
fn a_checkpoint_serves_only_the_points_it_was_made_for() {
    let (desk, line) = (Desk::new(), "sweep mm1 --set run.until=Jobs(500) --checkpoint kept --vary cluster.nodes");
    desk.json(&format!("{line}=1,2"));
    assert!(desk.run(&format!("{line}=2,3")).stdout.contains("1 of them from the checkpoint"));
    let reseeded = desk.run(&format!("{line}=1,2 --seed 5"));
    assert!(reseeded.code == 0 && !reseeded.stdout.contains("from the checkpoint"), "{}", reseeded.stderr);
    desk.write("kept", "my notes").run(&format!("{line}=1")).assert_fails(2, &["something else"]);
    assert_eq!(desk.read("kept"), "my notes");
}
