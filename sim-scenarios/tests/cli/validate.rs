use serde_json::Value;

use crate::support::{Desk, number};

const HALF_LOAD: &str = "mm1 --set workload.arrivals.rate=0.5";

fn check<'a>(result: &'a Value, model: &str, metric: &str) -> &'a Value {
    let model = result["models"].as_array().unwrap().iter().find(|found| found["model"] == model).unwrap();
    model["checks"].as_array().unwrap().iter().find(|check| check["metric"] == metric).unwrap()
}

#[test]
fn the_demo_confirms_the_cluster_chain_and_refutes_the_product_form() {
    let demo = Desk::new().json("demo");
    for (model, seconds, verdict) in [
        ("cluster-chain", 1.695, "agrees"),
        ("ke-stable-states", 0.907, "differs"),
        ("ke-product-form", 9.106, "differs"),
    ] {
        let check = check(&demo, model, "response_time");
        assert!((number(&check["predicted"]) - seconds).abs() < 1e-3 && check["verdict"] == verdict, "{check}");
    }
    let checks = demo["models"][0]["checks"].as_array().unwrap();
    assert!(checks.iter().all(|check| check["verdict"] == "agrees" || check["metric"] == "service_availability"));
    assert!((1e-8..4e-8).contains(&number(&demo["unavailability"]["service_availability"]["mean"])));
}

#[test]
fn the_demo_leads_with_its_conclusion_and_fits_a_screen() {
    let text = Desk::new().run("demo --set run.until=Jobs(10000)").stdout;
    assert!(text.lines().take(4).any(|line| line.starts_with("Differs: ")), "{text}");
    assert!(text.lines().count() <= 24 && text.lines().all(|line| line.len() <= 100), "{text}");
}

#[test]
fn a_wrong_prediction_is_caught_and_fails_the_command_if_it_claims_to_be_exact() {
    let (desk, line) = (Desk::new(), format!("validate {HALF_LOAD} --predictions mine.csv --json"));
    let result = desk.write("mine.csv", "response_time,throughput\n2.1,0.5\n").json(line.trim_end_matches("--json"));
    assert_eq!(
        [&check(&result, "mine", "response_time")["verdict"], &check(&result, "mine", "throughput")["verdict"]],
        ["differs", "agrees"]
    );
    assert!((number(&check(&result, "mine", "response_time")["error"]) - 0.05).abs() < 0.01);
    assert_eq!(desk.write("mine.csv", "response_time,exact\n2.1,true\n").run(&line).code, 1);
    assert_eq!(desk.run(&format!("{line} --tolerance 10%")).code, 0);
}

#[test]
fn an_availability_can_be_predicted_by_its_distance_from_one() {
    let desk = Desk::new();
    for title in ["1 - cluster_availability", "Unavailability", "cluster_unavailability"] {
        desk.write("mine.csv", format!("model,{title}\nbirth-death,7.4e-14\n"));
        let result = desk.json("validate mm1 --set run.until=Jobs(100) --predictions mine.csv");
        assert_eq!(result["models"][0]["unavailability"]["cluster_availability"], 7.4e-14, "{title}");
    }
    desk.write("mine.csv", "cluster_availability,unavailability\n0.9,0.2\n");
    desk.run("validate mm1 --predictions mine.csv").assert_fails(2, &["cluster_availability twice"]);
}

#[test]
fn predictions_have_a_row_for_each_point() {
    let table = "My model\nworkload.arrivals.rate;Response time (ms)\n0,2;1250\n\n0,5;1000\n";
    let result = Desk::new().write("mine.csv", table).json("validate mm1 --predictions mine.csv");
    let verdicts = [0, 1].map(|point| &check(&result["points"][point], "mine", "response_time")["verdict"]);
    assert_eq!(verdicts, ["agrees", "differs"]);
    assert_eq!(result["points"][0]["set"]["workload.arrivals.rate"], 0.2);
}

#[test]
fn a_model_with_the_name_of_a_built_in_one_is_judged_apart() {
    let result =
        Desk::new().write("mine.csv", "model,response_time\nmmck,5\n").json("validate mm1 --predictions mine.csv");
    let verdicts = ["mmck", "mmck (built in)"].map(|model| &check(&result, model, "response_time")["verdict"]);
    assert_eq!(verdicts, ["differs", "agrees"]);
}

#[test]
fn a_broken_table_of_predictions_is_refused() {
    let desk = Desk::new();
    for (table, phrase) in [
        ("cluster.nodes,respons_time\n1,2\n", "did you mean `response_time`?"),
        ("cluster.nodez,response_time\n1,2\n", "did you mean `nodes`?"),
        ("cluster.nodez,response_time\n1,2\n2,2\n", ".csv, column cluster.nodez=1: unknown field"),
        ("cluster.nodes,response_time\n1,2\nn/a,2\n", "mine.csv:3"),
        ("cluster.nodes,response_time\n1,2\nmany,2\n", "column cluster.nodes=many"),
        ("class,response_time\nurgent,3.5\n", "one class of jobs"),
        ("lambda,availability\n1,0.9\n", "service_availability, cluster_availability"),
        ("cluster_availability\n99.5\n", "99.5%"),
        ("response_time\n1\n2\n", "same model and settings"),
    ] {
        desk.write("mine.csv", table).run("validate mm1 --predictions mine.csv").assert_fails(2, &[phrase]);
    }
}

#[test]
fn an_availability_is_judged_by_its_complement() {
    // The truth is 0.8783. This is within 1.5% of it, but misses a tenth of the rejections.
    let result = Desk::new()
        .write("mine.csv", "service_availability\n89.1%\n")
        .json("validate erlang-loss --predictions mine.csv");
    assert_eq!(check(&result, "mine", "service_availability")["verdict"], "differs");
}

#[test]
fn a_short_run_is_inconclusive_and_the_jobs_it_asks_for_decide_it() {
    let desk = Desk::new();
    let verdict = |jobs: f64| {
        let length = (jobs / 16.0).ceil();
        let result = desk.json(&format!("validate {HALF_LOAD} --set run=(until:Jobs({length}),estimator:Plain)"));
        check(&result, result["models"][0]["model"].as_str().unwrap(), "response_time").clone()
    };
    let short = verdict(16_000.0);
    assert_eq!(short["verdict"], "inconclusive");
    assert_eq!(verdict(number(&short["jobs_needed"]))["verdict"], "agrees");
}

#[test]
fn failures_too_slow_to_be_seen_refute_no_exact_model() {
    let slow = "--set failures.uptime.rate=1e-6 --set failures.repair.rate=1e-5 --set run.until=Jobs(20000)";
    let result = Desk::new().json(&format!("validate ke-three-nodes {slow}"));
    assert_eq!(check(&result, "cluster-chain", "response_time")["verdict"], "inconclusive");
}

#[test]
fn state_shares_match_the_chain() {
    let desk = Desk::new();
    desk.json(
        "validate ke-three-nodes --set run.until=Jobs(100000) --set admission.max_jobs=5 --states-csv states.csv",
    );
    let rows = desk.rows("states.csv");
    let column = |name: &str| rows.iter().map(|row| row[name].parse::<f64>().unwrap_or(f64::NAN)).collect::<Vec<_>>();
    let [share, low, high, chain] = ["share", "low", "high", "probability"].map(column);
    assert!((share.iter().sum::<f64>() - 1.0).abs() < 1e-9 && (chain.iter().sum::<f64>() - 1.0).abs() < 1e-9);
    let common: Vec<_> = (0..rows.len()).filter(|&row| chain[row] > 1e-3).collect();
    assert!(common.len() > 30 && common.iter().all(|&row| (share[row] - chain[row]).abs() < high[row] - low[row]));
}
