//! Percentiles, deadlines and the loss of data, against exact values.

use crate::estimators::assert_found;
use crate::support::{Desk, assert_covers, number};

/// Its response time is exponential, with a mean of 2 s.
const QUEUE: &str = "(workload: (arrivals: Poisson(rate: 0.5), jobs: [(map: (tasks: 1, work: Exp(mean: 1)))]), \
                     cluster: (nodes: 1), run: (percentiles: [99.9, 90], deadline: 10, until: Jobs(20_000)))";
const RARE: &str = "--set run.until=Jobs(500) --precision 30%";

fn desk() -> Desk {
    let desk = Desk::new();
    desk.write("a.ron", QUEUE);
    desk
}

fn quantile(percent: f64) -> f64 {
    -2.0 * (1.0 - percent / 100.0).ln()
}

#[test]
fn percentiles_and_deadlines_are_simulated_solved_and_judged() {
    let validated = desk().json("validate a.ron --tolerance 30% --set run.until=Jobs(200000)");
    let expected = [
        ("response_time_p90", quantile(90.0)),
        ("response_time_p99_9", quantile(99.9)),
        ("deadline_misses", (-5.0_f64).exp()),
    ];
    for (metric, exact) in expected {
        assert_covers(&validated["metrics"][metric], exact);
        assert_covers(&validated["classes"][0]["metrics"][metric], exact);
        let model = &validated["models"][0];
        assert!((number(&model["metrics"][metric]) / exact - 1.0).abs() < 1e-8, "{model}");
        assert!(
            model["checks"].as_array().unwrap().iter().any(|it| it["metric"] == metric && it["verdict"] == "agrees")
        );
    }
    let tail = validated["tail"].as_array().unwrap();
    assert_eq!([&tail[9]["percentile"], &tail[29]["percentile"]], [90.0, 99.9]);
    assert_covers(&tail[29], quantile(99.9));
}

#[test]
fn the_tail_of_a_finite_queue_keeps_its_digits() {
    // Half of the admitted jobs find another, and so take two exponential times.
    let line = "solve a.ron --set admission.max_jobs=2 --set workload.arrivals.rate=1 --set run.deadline=24";
    let misses = number(&desk().json(line)["models"][0]["metrics"]["deadline_misses"]);
    assert!((misses / (13.0 * (-24.0_f64).exp()) - 1.0).abs() < 1e-6, "{misses}");
}

#[test]
fn a_job_that_ends_on_the_deadline_has_met_it() {
    let line = "run a.ron --set workload.arrivals=Renewal(gap:0.7) --set workload.jobs.0.map.work=0.3 --set run.until=Jobs(99)";
    for (deadline, share) in [(0.3, 0.0), (0.299, 1.0)] {
        let run = desk().json(&format!("{line} --set run.deadline={deadline}"));
        assert_eq!(run["metrics"]["deadline_misses"]["mean"], share);
    }
}

#[test]
fn naming_a_percentile_asks_for_it() {
    let desk = desk();
    // One node gives 10.6 s, and two about 5.5 s.
    assert_eq!(desk.json("size a.ron --target response_time_p99.5<=8")["size"], 2);
    assert_eq!(desk.json("size a.ron --target deadline_misses<=1e-3")["size"], 2);
    let swept = desk.json("sweep a.ron --vary cluster.nodes=1,2 --metric response_time_p75");
    assert_covers(&swept["points"][0]["metrics"]["response_time_p75"], quantile(75.0));
    desk.write("mine.csv", format!("response_time_p97.5\n{}\n", quantile(97.5)));
    let judged = desk.json("validate a.ron --predictions mine.csv --tolerance 10%").to_string();
    assert!(judged.contains("\"response_time_p97_5\":{\"") && !judged.contains("differs"), "{judged}");
    let compared = desk.run("compare a.ron mm1 --replications 2 --report a.html");
    assert!(compared.code == 0 && !compared.stdout.contains("p99_9"), "{}", compared.stderr);
}

#[test]
fn shards_keep_the_tail() {
    let desk = desk();
    for shard in [1, 2] {
        assert_eq!(desk.run(&format!("run a.ron --shard {shard}/2 --out {shard}.json")).code, 0);
    }
    let (merged, whole) = (desk.json("merge 1.json 2.json"), desk.json("run a.ron"));
    assert_eq!([&merged["metrics"], &merged["tail"]], [&whole["metrics"], &whole["tail"]]);
}

#[test]
fn what_is_no_percentile_or_has_no_deadline_is_refused() {
    desk().run("check a.ron --set run.percentiles=[0.999]").assert_fails(2, &["give it in percent"]);
    desk().run("check a.ron --set run.percentiles=[100]").assert_fails(2, &["no percentile"]);
    desk().run("run mm1 --rare deadline_misses").assert_fails(2, &["set `run.deadline`"]);
}

#[test]
fn splitting_finds_one_late_job_in_a_billion() {
    let alone = "--set cluster.nodes=20 --set workload.jobs.0.map.work";
    for (settings, exact) in [
        ("--set run.deadline=42".to_owned(), (-21.0_f64).exp()),
        // With a node for every job, only a long task can be late.
        (format!("{alone}=Exp(mean:1) --set run.deadline=21"), (-21.0_f64).exp()),
        (format!("{alone}=Pareto(shape:5,mean:1.25) --set run.deadline=60"), 60.0_f64.powi(-5)),
    ] {
        let run = desk().json(&format!("run a.ron {settings} {RARE} --rare deadline_misses"));
        assert_found(&run["unavailability"]["deadline_misses"], exact);
    }
}

#[test]
fn forced_failures_find_the_loss_of_data() {
    let desk = Desk::new();
    desk.write(
        "a.ron",
        r#"(cluster: (nodes: 12), failures: (uptime: Exp(mean: "300days"), repair: "1h"), run: (until: Time(1e8)),
            storage: (blocks: 40, disk_loss: 0.5, re_replication: (after: 630, copy: 10, streams: 40), restore: "1h"))"#,
    );
    // A block is lost if enough of its other disks fail in the 640 s after the first.
    let (disk, window, year) = (0.5 / (300.0 * 86_400.0), 640.0, 365.25 * 86_400.0);
    let next: f64 = disk * window;
    for (settings, rate) in [
        ("--set storage.replicas=2", 2.0 * disk * next),
        ("--set storage.replicas=3", 3.0 * disk * next.powi(2)),
        ("--set storage.code=(data:6,parity:3)", 9.0 * 56.0 * disk * next.powi(3)),
        // One shock in 220 strikes a block's three nodes, and one of those in eight takes all their disks.
        ("--set failures.shocks=[(every:Exp(mean:1e12),nodes:3)]", 1e-12 / 220.0 / 8.0 + 3.0 * disk * next.powi(2)),
        // Here it is the shock's luck that is rare: one in 17,296 finds the nodes, and one in 8,000 takes their disks.
        (
            "--set failures.shocks=[(every:Exp(mean:1e7),nodes:3)] --set cluster.nodes=48 --set storage.disk_loss=0.05",
            1e-7 / 17_296.0 / 8e3,
        ),
    ] {
        let run = desk.json(&format!("run a.ron {settings} --rare data_loss --precision 25% --max-replications 256"));
        assert_found(&run["unavailability"]["data_loss"], year * rate);
    }
}
