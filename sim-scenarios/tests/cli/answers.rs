//! The first sentence answers the user's question, and each number says what kind it is.

use crate::support::{Desk, number};

/// The terminal's text, after checking that the page opens with the same sentence. The figures are left on the desk.
fn told(desk: &Desk, line: &str) -> String {
    let done = desk.run(&format!("{line} --report page.html --figures ."));
    assert_eq!(done.code, 0, "{line}: {}", done.stderr);
    let page = desk.read("page.html").replace("<code>", "`").replace("</code>", "`").replace("&quot;", "\"");
    let first = done.stdout.lines().next().unwrap();
    assert!(page.contains(&format!("<div class=\"answer\"><p>{first}</p>")), "{first}");
    done.stdout
}

#[track_caller]
fn assert_opens_with(text: &str, phrases: &[&str]) {
    let first = text.lines().next().unwrap();
    phrases.iter().for_each(|phrase| assert!(first.contains(phrase), "no {phrase:?} in {first:?}"));
}

/// The labels in a figure.
fn labels(desk: &Desk, figure: &str) -> Vec<String> {
    let svg = desk.read(&format!("{figure}.svg"));
    svg.lines().filter(|line| !line.starts_with('<')).map(str::to_owned).collect()
}

#[track_caller]
fn assert_labelled(desk: &Desk, figure: &str, present: &[&str], absent: &[&str]) {
    let labels = labels(desk, figure);
    let has = |wanted: &&str| labels.iter().any(|label| label == wanted);
    assert!(present.iter().all(has) && !absent.iter().any(has), "{figure}: {labels:?}");
}

#[test]
fn size_names_its_targets_and_tells_theory_from_simulation() {
    let desk = Desk::new();
    let targets = "--target cluster_availability>=99.9% --target response_time_p95<=2";
    let text =
        told(&desk, &format!("size ke-three-nodes --set cluster.price=0.5 --set run.until=Jobs(20000) {targets}"));
    let nodes: f64 = text.split(' ').nth(3).unwrap().parse().unwrap();
    assert_opens_with(&text, &[&format!("nodes, at {} an hour,", nodes / 2.0)]);
    assert_opens_with(
        &text,
        &["cluster availability to be at least 99.9%", "95th percentile of response time to be at most 2 s"],
    );
    assert_labelled(&desk, "target-1", &["exact", "target: at least 99.9%"], &["simulated"]);
    assert_labelled(&desk, "target-2", &["simulated", "target: at most 2 s"], &["exact"]);
    let page = desk.read("page.html");
    assert!(page.contains("data-source=\"exact\"") && page.contains("data-source=\"simulated\""));
}

#[test]
fn a_target_in_percent_is_drawn_on_an_axis_in_percent() {
    let desk = Desk::new();
    let line =
        "size day --set control=None --set run.replications=4 --max-replications 4 --target slo_violation_time<=10%";
    desk.run(&format!("{line} --figures ."));
    assert_labelled(&desk, "target-1", &["time over the SLO (%)", "target: at most 10%", "100"], &[]);
}

#[test]
fn a_sweep_calls_an_approximation_one() {
    let desk = Desk::new();
    let text = told(&desk, "sweep nightly-reports --vary cluster.nodes=20,24,32 --mode solve");
    assert_opens_with(&text, &["By approximate theory", "goes from about "]);
    assert_eq!(text.matches("(approximate)").count(), 3, "{text}");
    assert_labelled(&desk, "response-time", &["approximate"], &["exact", "simulated"]);
}

#[test]
fn an_overloaded_cluster_has_no_steady_state() {
    let desk = Desk::new();
    assert_opens_with(&told(&desk, "solve mm1 --set workload.arrivals.rate=1.2"), &["no steady state", "1.2 times"]);
    let short = "--set run.until=Jobs(2000)";
    assert_opens_with(&told(&desk, &format!("run mm1 {short} --set workload.arrivals.rate=1.2")), &["no steady state"]);
    for mode in ["simulate", "solve"] {
        let text = told(&desk, &format!("sweep mm1 {short} --vary workload.arrivals.rate=0.3,0.5,1.2 --mode {mode}"));
        assert!(text.contains("\nThere is no steady state at arrival rate = 1.2/s.\n"), "{text}");
        assert!(text.lines().any(|line| line.trim().starts_with("1.2 ") && line.contains("no steady state")), "{text}");
        assert_labelled(&desk, "response-time", &["no steady state", "1.2"], &[]);
    }
}

#[test]
fn a_run_that_is_too_short_tells_and_draws_only_bounds() {
    let desk = Desk::new();
    let text = told(&desk, "run mm1 --set run.until=Jobs(2000) --set workload.arrivals.rate=0.999");
    assert_opens_with(&text, &["A job takes at least ", "percentile is at least "]);
    assert_labelled(&desk, "response-distribution", &["bound"], &["simulated"]);
}

#[test]
fn a_table_of_predictions_is_judged_in_the_first_sentence() {
    let desk = Desk::new();
    // An M/M/1 queue takes 1 / (1 - rate).
    desk.write("mine.csv", "workload.arrivals.rate,response_time\n0.2,1.25\n0.5,3\n");
    let text = told(&desk, "validate mm1 --set run.until=Jobs(5000) --predictions mine.csv --tolerance 10%");
    assert_opens_with(&text, &["mine agrees with the simulation to within 10% at 1 point and differs", "at 1 point."]);
}

#[test]
fn each_of_several_own_models_has_its_verdict_and_its_rows() {
    let desk = Desk::new();
    let rows = "queue,0.2,1.25\nqueue,0.5,2\nwork,0.2,0.9\nwork,0.5,0.9\n";
    desk.write("mine.csv", "model,workload.arrivals.rate,response_time\n".to_owned() + rows);
    let text = told(&desk, "validate mm1 --set run.until=Jobs(5000) --predictions mine.csv --tolerance 10%");
    assert!(text.contains("queue agrees with the simulation to within 10% at 2 points."), "{text}");
    assert!(text.contains("work differs from the simulation at 2 points."), "{text}");
    assert_eq!(text.matches("work (approximate)").count(), 2, "{text}");
}

#[test]
fn a_run_judges_its_law_against_the_budget() {
    let (desk, line) = (Desk::new(), "run day --set run.replications=4");
    assert_opens_with(&told(&desk, line), &["day under Pi", "SLO of 125 s", "beyond the budget of 1%"]);
    let text = told(&desk, &format!("{line} --set slo.budget=50% --set cluster.price=2"));
    assert_opens_with(&text, &["within the budget of 50%"]);
    assert!(text.lines().nth(1).unwrap().starts_with("In 8 h it costs "), "{text}");
    let share = text.split_once(" s is ").unwrap().1.split_once('%').unwrap().0.parse::<f64>().unwrap();
    let seconds = number(&desk.json(&format!("{line} --set slo.budget=50%"))["metrics"]["slo_violation_time"]["mean"]);
    assert!((share - 100.0 * seconds / (8.0 * 3600.0)).abs() <= 0.5, "{share} for {seconds}");
}

#[test]
fn a_load_with_dates_is_told_and_drawn_by_the_calendar() {
    let desk = Desk::new();
    let rows: String = (2..=5).map(|day| format!("2026-03-0{day} 00:00,0.00{day}\n")).collect();
    desk.write("load.csv", format!("time,rate\n{rows}"));
    let load = "--set workload.arrivals.rate=Csv(path:\"load.csv\") --set run=(until:Time(259200),warmup:Time(3600))";
    assert_opens_with(&told(&desk, &format!("run mm1 {load}")), &["from 2026-03-02 01:00 to 2026-03-05 00:00"]);
    assert_labelled(&desk, "time-series", &["3 Mar", "time, from 2 March 2026"], &[]);
}

#[test]
fn a_tuning_without_a_budget_has_one_verdict() {
    let desk = Desk::new();
    let text = told(&desk, "tune day --budget 12 --replications 1 --final-replications 4");
    assert!(!(text.contains("beyond the budget") && text.contains("meets the targets")), "{text}");
    assert_opens_with(&text, &["Use Pi", "meets the target, which was for the time over the SLO to be at most"]);
    assert_labelled(&desk, "front", &["time over the SLO (%)", "target"], &[]);
}

#[test]
fn identify_gives_settings_that_can_be_pasted() {
    let desk = Desk::new();
    let text = told(&desk, "identify operating-point --out model.ron");
    assert_opens_with(&text, &["use `control.law=Pi(kp: ", "model.ron"]);
    let settings = text.lines().next().unwrap().split('`').skip(1).step_by(2).flat_map(|setting| ["--set", setting]);
    let done = crate::support::Done::from(desk.command("linear load-step --json").args(settings).output().unwrap());
    assert!((number(&done.json()["loop"]["phase_margin"]) - 60.0).abs() < 0.5, "{}", done.stderr);
}

#[test]
fn compare_chooses_only_where_there_is_a_choice() {
    let (desk, line) = (Desk::new(), "compare load-step --set run.replications=4 --set slo.budget=99%");
    let what_if = format!("{line} --set control=None --vary cluster.cores=2,4");
    assert_opens_with(&told(&desk, &what_if), &["cluster.cores=4 lowers the mean response time from "]);
    assert!(desk.json(&what_if)["recommended"].is_null());
    // Neither bound is ever reached.
    let tie = told(&desk, &format!("{line} --vary control.max_nodes=500,600"));
    assert_opens_with(&tie, &["control.max_nodes=500 and control.max_nodes=600 tie"]);
    let without_slo =
        told(&desk, "compare mm1 --set workload.arrivals.rate=0.3 --set run.until=Jobs(5000) --vary name=a,b");
    assert_opens_with(&without_slo, &["name=a and name=b tie"]);
}

#[test]
fn every_figure_names_its_sources_in_plain_glyphs() {
    for line in [
        "run ke-three-nodes --set run.until=Jobs(2000)",
        "solve ke-three-nodes",
        "sweep mm1 --vary admission.max_jobs=1,10,100 --mode solve",
        "linear guardians",
    ] {
        let desk = Desk::new();
        told(&desk, line);
        assert!(desk.files().iter().any(|file| file.ends_with(".svg")), "{line}");
        for figure in desk.files().iter().filter_map(|file| file.strip_suffix(".svg")) {
            let labels = labels(&desk, figure);
            let is_source = |label: &String| ["simulated", "exact", "approximate", "bound"].contains(&label.as_str());
            assert!(labels.iter().any(is_source), "{line}: {figure}: {labels:?}");
            assert!(!labels.concat().contains(['⁻', '⁴', '⁵', '⁶']), "{labels:?}");
        }
    }
}

#[test]
fn one_imported_application_shows_its_sizes_and_its_critical_path() {
    let desk = Desk::new();
    desk.write("log", crate::spark_logs::report("app-1", 0.0).text());
    let text = told(&desk, "import log --out app.ron");
    assert!(text.contains("It took 27.0 s, and takes 27.0 s in the simulation."), "{text}");
    assert_labelled(&desk, "sizes", &["measured", "simulated", "bound"], &[]);
    assert_labelled(&desk, "critical-path", &["lack of slots", "0"], &[]);
}
