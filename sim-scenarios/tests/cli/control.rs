//! Laws on the task-level testbed.

use serde_json::Value;

use crate::support::{Desk, number};

fn mean(run: &Value, metric: &str) -> f64 {
    number(&run["metrics"][metric]["mean"])
}

/// The figures are minutes over the SLO, node-hours and reconfigurations from a separate prototype of the testbed,
/// whose means of ten days have standard errors of up to 7 minutes.
#[test]
fn the_laws_agree_with_an_independent_prototype() {
    for (day, law, [minutes, node_hours, changes]) in [
        ("day", "Pi", [56.4, 207.0, 153.0]),
        ("day", "EventPi", [48.0, 208.0, 90.0]),
        ("drift", "Pi(feedforward:Dynamic)", [37.2, 238.0, 206.0]),
        ("jitter", "Pi(feedforward:Static)", [21.6, 226.0, 675.0]),
        ("drift", "Hpa(signal:ClientsPerNode)", [183.1, 212.0, 7.0]),
    ] {
        let run = Desk::new().json(&format!("run {day} --set control.law={law} --set run.replications=12"));
        assert!((mean(&run, "slo_violation_time") / 60.0 - minutes).abs() < 14.0, "{law}: {}", run["metrics"]);
        assert!((mean(&run, "node_hours") / node_hours - 1.0).abs() < 0.02, "{law}: {}", run["metrics"]);
        assert!((mean(&run, "reconfigurations") / changes - 1.0).abs() < 0.12, "{law}: {}", run["metrics"]);
    }
}

#[test]
fn each_guardian_keeps_its_own_objective_when_forty_nodes_are_too_few() {
    let [performance, availability] = ["Performance", "Availability"].map(|kind| {
        let stretch = "--set run.warmup=Time(5400) --set run.until=Time(10800) --set run.replications=8";
        Desk::new().json(&format!("run guardians --set control.law.preset={kind}Guardian {stretch}"))["metrics"].clone()
    });
    assert!(number(&performance["response_time"]["high"]) < 125.0, "{performance}");
    assert!(number(&performance["service_availability"]["high"]) < 0.9, "{performance}");
    assert!(number(&availability["service_availability"]["low"]) > 0.9, "{availability}");
    assert!(number(&availability["response_time"]["low"]) > 125.0, "{availability}");
}

#[test]
fn the_availability_guardian_keeps_its_objective_through_the_step_too() {
    let settings =
        "--set control.law.preset=AvailabilityGuardian --set slo=(availability:0.9) --set control.law.reference=115";
    let run =
        Desk::new().json(&format!("run guardians {settings} --set run.until=Time(10800) --set run.replications=8"));
    assert!(number(&run["metrics"]["slo_violation_time"]["mean"]) < 60.0, "{}", run["metrics"]);
}

#[test]
fn compare_ranks_laws_and_names_the_beaten() {
    let laws = "control.law=Pi,Hpa,Hpa(signal:ClientsPerNode),Pi(preset:Swapped)";
    let ranking = &Desk::new().json(&format!("compare load-step --set run.replications=8 --vary {laws}"))["ranking"];
    assert_eq!(ranking[0]["name"], "control.law=Hpa(signal:ClientsPerNode)", "{ranking}");
    assert_eq!(ranking[1]["ranks"]["node_hours"], 4, "{ranking}");
    assert_eq!(ranking[1]["beaten_by"][0], ranking[0]["name"], "{ranking}");
}

#[test]
fn compare_recommends_the_cheapest_law_within_the_budget() {
    let line = "compare load-step --set run.replications=6 --vary control.law=Hpa,Planner,Off";
    let (compared, text) = (Desk::new().json(line), Desk::new().run(line).stdout);
    assert_eq!([&compared["recommended"], &compared["ranking"][0]["name"]], ["control.law=Planner"; 2]);
    assert!(text.starts_with("Choose control.law=Planner") && text.contains("less than control.law=Hpa"), "{text}");
    let careless = Desk::new().json(&format!("{} --set slo.budget=1", line.replace("Planner,", "")));
    assert_eq!(careless["recommended"], "control.law=Off");
    let none = Desk::new().json(&format!("{line} --set control.max_nodes=20"));
    assert!(none["recommended"].is_null() && none["recommendation"].to_string().contains("None keeps"));
}

#[test]
fn the_printed_gains_get_a_warning_and_linear_shows_why() {
    let (desk, printed) = (Desk::new(), "load-step --set control.law=Pi(kp:0.0012372,ki:0.25584)");
    desk.run(&format!("check {printed}")).assert_fails(0, &["unstable", "1.188"]);
    assert_eq!(desk.json(&format!("linear {printed}"))["loop"]["stable"], false);
    let smooth = desk.json("linear load-step");
    assert_eq!(number(&smooth["loop"]["phase_margin"]).round(), 77.0);
    // Five clients take 5 × 2.319 nodes, which rounding leaves it to hunt for.
    assert!((number(&smooth["samples"][360]["nodes"]) - 31.6).abs() < 1.0);
}

#[test]
fn a_law_that_cannot_work_is_refused_with_its_cause() {
    for (setting, phrases) in [
        ("slo=None", &["no response time to aim at"][..]),
        ("control.law=Pid", &["unknown law", "`Pi`"]),
        ("control.max_nodes=10", &["outside the law's range"]),
        ("cluster.nodes=Steps([(0,20),(60,30)])", &["only a starting value"]),
        ("sensors.statistic=Percentile(0.95)", &["Percentile(95)"]),
        ("control.law.model=absent.ron", &["no file"]),
    ] {
        Desk::new().run(&format!("run day --set {setting}")).assert_fails(2, phrases);
    }
}

#[test]
fn linear_counts_parts_of_a_period() {
    let run = Desk::new().json("linear load-step --set sensors.period=1000 --set control.law=Pi(kp:0,ki:0)");
    assert_eq!(run["metrics"]["node_hours"], 50.0);
}

#[test]
fn a_count_that_ties_by_chance_is_not_called_exact() {
    let run = Desk::new().json("run load-step --set run.replications=2 --set control.law=Hpa(signal:ClientsPerNode)");
    assert_eq!((mean(&run, "reconfigurations"), &run["metrics"]["reconfigurations"]["low"]), (1.0, &Value::Null));
}

#[test]
fn a_law_that_could_drop_replicas_gets_a_warning() {
    let check =
        |least| Desk::new().run(&format!("check hive-queries --set control=(law:Hpa,min_nodes:{least},max_nodes:60)"));
    check(1).assert_fails(0, &["too small for 3 replicas"]);
    assert_eq!(check(3).stderr, "");
}

#[test]
fn a_law_watches_the_statistic_of_the_slo_unless_the_sensors_have_their_own() {
    let metrics = |sensors: &str| {
        let slo = "--set slo.statistic=Percentile(95) --set run.replications=2";
        Desk::new().json(&format!("run load-step {slo} --set sensors={sensors}"))["metrics"].clone()
    };
    let told = metrics("(statistic:Percentile(95))");
    assert_eq!([&metrics("None"), &metrics("(period:30)")], [&told; 2]);
    assert!(number(&metrics("(statistic:Mean)")["node_hours"]["mean"]) < number(&told["node_hours"]["mean"]));
    Desk::new().run("check load-step --set slo.statistic=Percentile(0.95)").assert_fails(2, &["slo.statistic: "]);
}

#[test]
fn a_model_that_the_law_does_not_act_on_gets_a_warning() {
    let desk = Desk::new();
    desk.write("m.ron", include_str!("../formats/1/inputs/model.ron"));
    let warns = |law: &str, fields: &str| {
        let check = desk.json(&format!(r#"check load-step --set control.law={law}(model:"m.ron",{fields})"#));
        check["warnings"].to_string().contains("add `phase_margin: 60`")
    };
    for law in ["Pi", "EventPi"] {
        assert!(warns(law, "") && warns(law, "preset:Smooth,feedforward:Off"));
        assert!(!["phase_margin:60", "feedforward:Static", "adaptation:On", "kp:-0.1"].iter().any(|f| warns(law, f)));
    }
}

#[test]
fn check_says_that_it_takes_the_most_that_a_law_can_order() {
    let stdout = Desk::new().run("check load-step --set control.max_nodes=30").stdout;
    assert!(stdout.contains("30 of 30, at `control.max_nodes`; the run starts with 20"), "{stdout}");
    let fixed = Desk::new().run("check mm1");
    assert!(fixed.code == 0 && !fixed.stdout.contains("max_nodes"), "{}", fixed.stderr);
}
