//! What cannot be trusted is marked, and nothing is decided by it. `examples/coverage.rs` measures how well.

mod defaults;
mod fields;
mod starts;

use serde_json::Value;

use crate::support::{Desk, assert_covers, number};

const RARE_OUTAGES: &str = "(workload: (arrivals: Poisson(rate: 0.5),
        jobs: [(map: (tasks: 1, work: Exp(rate: 3.5)), reduce: (tasks: 1, work: Exp(rate: 3.5)))]),
    cluster: (nodes: 3), admission: (max_jobs: 50), run: (until: Jobs(2000)),
    failures: (uptime: Exp(mean: 60000), repair: Exp(mean: 1000), crews: 1, recovery: Resume))";

/// Jobs of one task, with 16 replications of 5,000.
fn queue(arrivals: &str, work: &str, rest: &str) -> Desk {
    let desk = Desk::new();
    let workload = format!("(arrivals: {arrivals}, jobs: [(map: (tasks: 1, work: {work}))])");
    desk.write("a.ron", format!("(workload: {workload}, run: (until: Jobs(5000)), {rest})"));
    desk
}

fn is_doubtful(result: &Value, metric: &str) -> bool {
    result["metrics"][metric]["doubtful"] == true || result["divergent"][metric].is_string()
}

fn verdicts<'a>(result: &'a Value, metric: &'a str) -> impl Iterator<Item = &'a Value> {
    let checks = result["models"].as_array().unwrap().iter().flat_map(|model| model["checks"].as_array().unwrap());
    checks.filter(move |check| check["metric"] == metric).map(|check| &check["verdict"])
}

#[test]
fn each_cause_is_marked_named_and_kept_from_a_verdict() {
    const ONE: &str = "cluster: (nodes: 1)";
    let (half, exp) = ("Poisson(rate: 0.5)", "Exp(mean: 1)");
    let in_step =
        "cluster: (nodes: 3), failures: (uptime: Uniform(low: 999, high: 1001), repair: 100, recovery: Resume)";
    let failing = "cluster: (nodes: 1), failures: (uptime: Exp(mean: 10), repair: Exp(mean: 1))";
    let seldom = "cluster: (nodes: 1), failures: (uptime: Exp(mean: 1e6), repair: Exp(mean: 500), recovery: Resume)";
    for (arrivals, work, rest, cause) in [
        ("Poisson(rate: 0.99)", exp, ONE, "relaxation time"),
        (half, "Pareto(shape: 2.1, mean: 1)", ONE, "too heavy"),
        (half, "LogNormal(mean: 1, cv: 10)", ONE, "too heavy"),
        (half, "Mix([(1e6, Exp(mean: 1)), (1, 1000)])", ONE, "too heavy"),
        ("Poisson(rate: 0.1)", "Pareto(shape: 2, mean: 1)", ONE, "the mean wait is infinite"),
        ("Clients(count: 1)", "LogNormal(mean: 1, cv: 1)", failing, "the mean response time is infinite"),
        ("Poisson(rate: 1e-7)", "Exp(mean: 1e-5)", ONE, "too coarse"),
        (half, exp, in_step, "stay in step"),
        (half, exp, seldom, "seldom or never seen"),
    ] {
        let result = queue(arrivals, work, rest).json("validate a.ron --set run.estimator=Plain");
        assert!(is_doubtful(&result, "response_time"), "{cause}");
        assert!(result["warnings"].to_string().contains(cause), "{}", result["warnings"]);
        assert!(verdicts(&result, "response_time").all(|verdict| verdict != "agrees"), "{cause}");
    }
}

#[test]
fn a_tail_that_spare_nodes_or_a_limit_tame_is_not_called_infinite() {
    for rest in ["cluster: (nodes: 4)", "cluster: (nodes: 1), admission: (max_jobs: 3)"] {
        let result = queue("Poisson(rate: 0.5)", "Pareto(shape: 2, mean: 1)", rest).json("run a.ron");
        assert!(!result["warnings"].to_string().contains("infinite"), "{}", result["warnings"]);
    }
}

#[test]
fn the_mark_is_in_the_table_the_csv_and_the_checkpoint() {
    let (desk, short) = (Desk::new(), "mm1 --set run.until=Jobs(2000)");
    let table = desk.run(&format!("run {short} --set workload.arrivals.rate=0.99")).stdout;
    assert!(table.lines().any(|line| line.starts_with("response_time ") && line.contains("at least")), "{table}");
    let sweep = format!("sweep {short} --vary workload.arrivals.rate=0.3,0.99 --csv t.csv --checkpoint kept");
    let [fresh, resumed] = [(); 2].map(|()| desk.json(&sweep));
    assert_eq!(fresh, resumed);
    let rows = desk.rows("t.csv");
    let marks: Vec<_> =
        rows.iter().filter(|row| row["metric"] == "response_time").map(|row| &row["doubtful"]).collect();
    assert_eq!(marks, ["false", "true"]);
}

#[test]
fn the_remedy_that_a_warning_names_lifts_the_doubt() {
    let desk = Desk::new();
    let short = desk.json("run mm1 --set run.until=Jobs(300) --set run.warmup=Off");
    let warning =
        short["warnings"].as_array().unwrap().iter().find(|warning| warning.to_string().contains("relaxation"));
    let settings = warning.unwrap().as_str().unwrap().split('`').filter(|part| part.starts_with("run."));
    let settings: String = settings.map(|setting| format!(" --set {setting}")).collect();
    let longer = desk.json(&format!("run mm1{settings}"));
    assert!(is_doubtful(&short, "response_time") && !is_doubtful(&longer, "response_time"), "{settings}");
}

#[test]
fn a_precision_lengthens_short_replications_and_records_only_the_long_ones() {
    let desk = Desk::new();
    let line = "run mm1 --set workload.arrivals.rate=0.8 --set run.until=Jobs(100) --set run.warmup=Off --precision 4%";
    let result = desk.json(line);
    assert_covers(&result["metrics"]["response_time"], 5.0);
    assert!(!is_doubtful(&result, "response_time") && number(&result["lengthened"]["jobs"]) > 100.0);
    assert_eq!(desk.json(&format!("{line} --jobs-csv jobs.csv")), result);
    assert_eq!(desk.read("jobs.csv").lines().count() as f64 - 1.0, number(&result["jobs"]["arrived"]));
}

#[test]
fn a_precision_is_not_pursued_for_a_mean_that_is_infinite() {
    let desk = queue("Poisson(rate: 0.1)", "Pareto(shape: 2, mean: 1)", "cluster: (nodes: 1)");
    let result = desk.json("run a.ron --precision 0.1%");
    assert!(result["replications"] == 16 && result["warnings"].to_string().contains("precision was not reached"));
}

#[test]
fn pilots_notice_a_backlog_that_the_offered_load_does_not_show() {
    // Restarts stretch a task of 1 s to e − 1 s, which overloads the node.
    let rest = "cluster: (nodes: 1), failures: (uptime: Exp(mean: 1), repair: 0.001)";
    let result =
        queue("Poisson(rate: 0.8)", "1", rest).json("run a.ron --set run.until=Jobs(100) --set run.replications=2");
    assert!(result["warnings"].to_string().contains("seems overloaded"), "{}", result["warnings"]);
}

#[test]
fn a_prediction_of_zero_does_not_agree_with_what_was_merely_not_seen() {
    let desk = queue("Poisson(rate: 0.5)", "Exp(mean: 1)", "cluster: (nodes: 1), admission: (max_jobs: 40)");
    let result = desk.write("mine.csv", "service_availability\n1\n").json("validate a.ron --predictions mine.csv");
    assert_eq!(verdicts(&result, "service_availability").next().unwrap(), "inconclusive");
}

#[test]
fn no_size_rests_on_rejections_that_were_never_seen() {
    let desk = Desk::new();
    let line = "size a.ron --set failures.repair=LogNormal(mean:1000,cv:1) --target service_availability>=0.9999";
    // All of n nodes are down for about n! / 60ⁿ of the time, which is 6e-4 for two and 3e-5 for three.
    assert_eq!(desk.write("a.ron", RARE_OUTAGES).json(&format!("{line} --max-replications 16"))["size"], 3);
    let done = desk.run(&format!("{line} --max-replications 2 --set run.estimator=Plain --json"));
    let sized = done.json();
    assert!(done.code == 1 && sized["size"].is_null(), "{sized}");
    assert!(sized["conclusion"].as_str().unwrap().starts_with("Cannot tell"), "{sized}");
}

#[test]
fn one_crew_is_sized_exactly_whatever_its_repairs() {
    let desk = Desk::new();
    let line = "size a.ron --set failures.repair=Erlang(k:2,mean:1000) --target cluster_availability>=0.99999";
    let sized = desk.write("a.ron", RARE_OUTAGES).json(line);
    let four = sized["trials"].as_array().unwrap().iter().find(|trial| trial["size"] == 4).unwrap();
    assert_eq!(sized["size"], 4);
    assert!((1.0 - number(&four["targets"][0]["value"]["mean"]) - 5.7e-7).abs() < 0.1e-7, "{four}");
}

#[test]
fn a_client_that_retries_waits_longer_than_its_job() {
    // The M/M/1 retrial queue spends ρ / (1 − ρ) · (1 + 2) s in its orbit, and then 1 s in service.
    let arrivals = "Sessions(rate: 0.5, jobs: 1, think: 0, retry: Exp(mean: 2))";
    let result = queue(arrivals, "Exp(mean: 1)", "cluster: (nodes: 1), admission: (max_jobs: 1)").json("run a.ron");
    assert_covers(&result["metrics"]["client_response_time"], 4.0);
}

const STARVED: &str = r#"(workload: (arrivals: Poisson(rate: "3/min"), jobs: [
        (name: "bi", weight: 19, priority: 1, map: (tasks: 2, work: 20)), (name: "etl", map: (tasks: 100, work: 60))]),
    cluster: (nodes: 12, cores: 2, slots: Shared(2), scheduler: Priority, boot: 300), slo: (response_time: 900),
    control: (law: Pi, max_nodes: 60), run: (until: Time("8h"), replications: 4))"#;

#[test]
fn a_law_that_starves_a_class_breaks_the_slo_and_ranks_last() {
    let compared = Desk::new().write("a.ron", STARVED).json("compare a.ron --vary control.law=Pi(reference:828),Hpa");
    let last = &compared["ranking"][1];
    assert!(
        last["name"].to_string().contains("Pi")
            && number(&last["metrics"]["slo_violation_time"]["mean"]) > 4.0 * 3600.0
    );
    assert!(compared["warnings"].to_string().contains("still growing"), "{}", compared["warnings"]);
}

#[test]
fn no_tuning_target_rests_on_the_times_of_the_jobs_that_were_served() {
    let line = "tune a.ron --target response_time<=900 --vary control.law.reference=820..830 --budget 12 \
                --replications 1 --final-replications 4 --json";
    let done = Desk::new().write("a.ron", STARVED).run(line);
    assert!(
        done.code == 1 && done.json()["conclusion"].as_str().unwrap().starts_with("Cannot tell"),
        "{}",
        done.stdout
    );
}

#[test]
fn solve_says_why_it_has_no_model_of_the_jobs() {
    let sessions = "Sessions(rate: 0.1, jobs: 2, think: 1, retry: 1)";
    let failing = "cluster: (nodes: 2), failures: (uptime: Exp(mean: 10), repair: Exp(mean: 1))";
    for (arrivals, rest, reason) in
        [(sessions, failing, "Sessions"), ("Poisson(rate: 0)", "cluster: (nodes: 1)", "no jobs arrive")]
    {
        let solved = queue(arrivals, "LogNormal(mean: 1, cv: 1)", rest).json("solve a.ron --set run.until=Time(10)");
        assert!(solved["warnings"].to_string().contains(reason), "{}", solved["warnings"]);
    }
}
