//! `Planner` with its defaults: on the testbed, and on clusters unlike it.

use serde_json::Value;

use crate::support::{Desk, number};

const JOBS: &str = "jobs: [(setup: 5, size: LogNormal(mean: 1, cv: 0.4), map: (tasks: 10, work: Exp(mean: 20)))]";
const HOURS: f64 = 8.0;

/// A level that moves between `least` and three times as much, changing every hour.
fn moving(least: f64) -> String {
    let factors = [1.0, 1.5, 2.5, 3.0, 2.0, 1.5, 1.0, 1.0].into_iter().enumerate();
    let steps: Vec<_> = factors.map(|(hour, factor)| format!("(\"{hour}h\", {})", least * factor)).collect();
    format!("Steps([{}])", steps.join(", "))
}

fn clients() -> String {
    format!("Clients(count: {})", moving(10.0))
}

fn poisson() -> String {
    format!("Poisson(rate: {})", moving(0.125))
}

/// Eight hours on four-core nodes, with `changes` as for `--set`.
struct Day {
    desk: Desk,
    changes: String,
}

impl Day {
    fn new(arrivals: &str, changes: &[&str]) -> Self {
        let desk = Desk::new();
        let plant = format!(
            "workload: (arrivals: {arrivals}, {JOBS}),
            cluster: (nodes: 8, cores: 4, slots: Shared(4), scheduler: Fair, boot: 60),
            slo: (response_time: 120),
            run: (until: Time(\"{HOURS}h\"), warmup: Time(\"20min\"), replications: 4),"
        );
        desk.write("fixed.ron", format!("({plant})"));
        desk.write("day.ron", format!("({plant} control: (law: Planner(), max_nodes: 100))"));
        Self { desk, changes: changes.iter().map(|change| format!(" --set {change}")).collect() }
    }

    fn run(&self, options: &str) -> Value {
        self.desk.json(&format!("run day.ron {} {options}", self.changes))
    }

    /// Asserts that the law is over the SLO for at most 3% of the time, and that a fixed size with 25% more
    /// node-hours is over it for longer than that.
    #[track_caller]
    fn assert_beats_a_fixed_size(&self) {
        let run = self.run("");
        assert!(share_over(&run) <= 0.03 && run["jobs"]["rejected"] == 0, "{}: {}", self.changes, run["metrics"]);
        let nodes = (1.25 * mean(&run, "node_hours") / (HOURS - 1.0 / 3.0)).floor();
        let fixed = self.desk.json(&format!("run fixed.ron {} --set cluster.nodes={nodes}", self.changes));
        assert!(share_over(&fixed) > 0.03, "{}: {nodes} fixed nodes are enough", self.changes);
    }
}

fn mean(run: &Value, metric: &str) -> f64 {
    number(&run["metrics"][metric]["mean"])
}

fn share_over(run: &Value) -> f64 {
    mean(run, "slo_violation_time") / (HOURS * 3600.0 - 1200.0)
}

#[test]
fn it_meets_its_targets_on_the_testbed() {
    for (day, targets) in [("drift", [300.0, 255.0, 20.0]), ("jitter", [300.0, 225.0, 25.0])] {
        let run = Desk::new().json(&format!("run {day} --set control.law=Planner()"));
        assert_eq!(run["jobs"]["rejected"], 0);
        for (metric, target) in ["slo_violation_time", "node_hours", "reconfigurations"].into_iter().zip(targets) {
            // What was seldom seen has only an upper bound.
            let (low, high) =
                (run["metrics"][metric]["low"].as_f64().unwrap_or(0.0), number(&run["metrics"][metric]["high"]));
            assert!(low <= target && high - low <= target, "{day}, {metric}: {low} to {high}");
        }
    }
}

#[test]
fn it_serves_every_kind_of_arrivals() {
    let thinkers = format!("Clients(count: {}, think: Exp(mean: 400))", moving(60.0));
    let sessions = format!("Sessions(rate: {}, jobs: 4, think: Exp(mean: 30))", moving(0.031_25));
    for arrivals in [clients(), thinkers, poisson(), sessions] {
        Day::new(&arrivals, &[]).assert_beats_a_fixed_size();
    }
}

#[test]
fn it_serves_hard_clusters() {
    for changes in [
        &["cluster.boot=240"][..],
        &["failures=(uptime:Exp(mean:7200),repair:Exp(mean:1800))"],
        &["cluster.slots=Shared(2)", "cluster.scheduler=Fifo"],
        &["sensors=(statistic:Percentile(95))", "slo.response_time=220"],
        &["sensors=(period:120,window:1800)"],
    ] {
        Day::new(&clients(), changes).assert_beats_a_fixed_size();
    }
}

#[test]
fn it_keeps_the_budget_for_less_than_a_fixed_size_when_a_few_jobs_are_giants() {
    // Four days often hold no giant that breaks the SLO at any size.
    let day = Day::new(&poisson(), &["workload.jobs[0].size=LogNormal(mean:1,cv:1.5)", "run.replications=32"]);
    let run = day.run("");
    let nodes = (1.1 * mean(&run, "node_hours") / (HOURS - 1.0 / 3.0)).floor();
    let fixed = day.desk.json(&format!("run fixed.ron {} --set cluster.nodes={nodes}", day.changes));
    assert!(share_over(&run) <= 0.01 && share_over(&fixed) > 0.01, "{}\n{}", run["metrics"], fixed["metrics"]);
}

#[test]
fn it_lets_jobs_finish_before_it_removes_pods() {
    // The clients fall to a third every other half hour, and leave their jobs behind.
    let steps: Vec<_> = (0..16).map(|half| format!("({},{})", 1800 * half, [30, 10][half % 2])).collect();
    let day = Day::new(&format!("Clients(count: Steps([{}]))", steps.join(",")), &["run.replications=8"]);
    let [yarn, pods] = ["Yarn", "Kubernetes"].map(|name| day.run(&format!("--set cluster.platform={name}")));
    assert!(mean(&pods, "response_time_p99") < 1.1 * mean(&yarn, "response_time_p99"), "{}", pods["metrics"]);
    assert!(mean(&pods, "node_hours") < 1.1 * mean(&yarn, "node_hours"), "{}", pods["metrics"]);
}

#[test]
fn a_slow_boot_leaves_room_in_the_budget() {
    let settings = "--set cluster.platform=Yarn --set cluster.boot=600 --set slo.budget=3% --replications 48";
    let run = Desk::new().json(&format!("run day --set control.law=Planner {settings}"));
    assert!(number(&run["metrics"]["slo_violation_time"]["high"]) < 0.03 * HOURS * 3600.0, "{}", run["metrics"]);
}

#[test]
fn the_starting_size_is_soon_forgotten() {
    let day = Day::new(&clients(), &["control.min_nodes=0", "run.until=Time(10800)", "run.warmup=Time(1800)"]);
    let right = mean(&day.run(""), "node_hours");
    for nodes in [0, 1, 100] {
        let run = day.run(&format!("--set cluster.nodes={nodes}"));
        let is_close = (mean(&run, "node_hours") / right - 1.0).abs() < 0.15;
        assert!(is_close && mean(&run, "slo_violation_time") < 300.0, "{nodes}: {}", run["metrics"]);
    }
}

#[test]
fn the_time_scale_makes_no_difference() {
    let [slow, fast] = [64.0, 0.125].map(|unit| {
        let changes = [
            format!("workload.jobs=[(map:(tasks:10,work:Exp(mean:{})))]", 20.0 * unit),
            format!("cluster.boot={}", 60.0 * unit),
            format!("cluster.drain_timeout={}", 3600.0 * unit),
            format!("slo.response_time={}", 120.0 * unit),
            format!("sensors=(period:{},window:{})", 30.0 * unit, 900.0 * unit),
            format!("run=(until:Time({}),replications:2)", 7200.0 * unit),
        ];
        let arrivals = format!("Clients(count: Steps([(0, 10), ({}, 30)]))", 3600.0 * unit);
        let run = Day::new(&arrivals, &changes.each_ref().map(String::as_str)).run("");
        [mean(&run, "node_hours") / unit, mean(&run, "reconfigurations")]
    });
    assert!((slow[0] / fast[0] - 1.0).abs() < 1e-6 && slow[1] == fast[1] && slow[1] > 0.0, "{slow:?}, {fast:?}");
}

#[test]
fn a_steady_load_is_left_alone() {
    let run = Day::new("Clients(count: 20)", &[]).run("");
    assert!(mean(&run, "reconfigurations") < 2.0 * HOURS && share_over(&run) < 0.02, "{}", run["metrics"]);
}

#[test]
fn a_target_out_of_reach_buys_only_the_nodes_that_help() {
    for arrivals in ["Clients(count: 10)", "Poisson(rate: 0.15)"] {
        let day = Day::new(arrivals, &["slo.response_time=10", "run.until=Time(8400)"]);
        let (run, best) = (day.run(""), day.run("--set control.min_nodes=100 --set cluster.nodes=100"));
        assert!(mean(&run, "response_time") < 1.3 * mean(&best, "response_time"), "{}", run["metrics"]);
        assert!(mean(&run, "node_hours") < 0.4 * mean(&best, "node_hours"), "{}", run["metrics"]);
    }
}

#[test]
fn jobs_are_rejected_only_if_the_slo_allows_it_and_nodes_run_out() {
    for arrivals in ["Poisson(rate: 0.22)", "Clients(count: 28, retry: Exp(mean: 600))"] {
        let day = Day::new(arrivals, &["cluster.nodes=10", "run.replications=2"]);
        let (few, allowed) = ("--set control.max_nodes=10", "--set slo.availability=0.7");
        let (strict, shedding) = (day.run(few), day.run(&format!("{few} {allowed}")));
        assert!(strict["jobs"]["rejected"] == 0 && share_over(&strict) > 0.8, "{}", strict["metrics"]);
        assert!(share_over(&shedding) < 0.1, "{}", shedding["metrics"]);
        assert_eq!(day.run(allowed)["jobs"]["rejected"], 0);
    }
    // An overload that is too large for the proxy is not made up for by breaking the other promise.
    let run = Day::new("Poisson(rate: 0.25)", &["control.max_nodes=10", "slo.availability=0.95"]).run("");
    assert!((0.95..1.0).contains(&mean(&run, "service_availability")), "{}", run["metrics"]);
}

#[test]
fn each_field_trades_what_it_says() {
    let day = Day::new(&poisson(), &["run.replications=2"]);
    let with = |field: &str, metric| mean(&day.run(&format!("--set control.law=Planner({field})")), metric);
    let usual = with("", "node_hours");
    assert!(with("caution:50", "node_hours") > 1.03 * usual && with("margin:0.4", "node_hours") > 1.03 * usual);
    assert!(with("patience:1", "reconfigurations") < 0.5 * with("patience:0.02", "reconfigurations"));
}

#[test]
fn what_it_cannot_work_with_is_refused() {
    let desk = Day::new(&clients(), &[]).desk;
    desk.run("run day.ron --set slo=(availability:1)").assert_fails(2, &["control.law", "no response time"]);
    desk.run("run day.ron --set control.law=Planner(horizon:0)").assert_fails(2, &["control.law.horizon", "too low"]);
    desk.run("run day.ron --set slo.availability=0.9").assert_fails(2, &["retry"]);
}
