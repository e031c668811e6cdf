//! Pages, figures and `reproduce`.

use crate::support::Desk;

const SHORT: &str = "--set run.until=Jobs(2000)";

#[test]
fn every_study_writes_one_offline_page_and_its_figures() {
    for (command, figures) in [
        (format!("run ke-three-nodes {SHORT}"), &["time-series", "response-distribution", "gantt"][..]),
        ("solve ke-three-nodes".to_owned(), &["models", "by-failed-nodes"]),
        (format!("validate mm1 {SHORT} --tolerance 50%"), &["models", "errors", "gantt"]),
        (format!("sweep mm1 {SHORT} --vary cluster.nodes=1..3 --mode both"), &["response-time"]),
        (format!("compare mm1 {SHORT} --vary cluster.nodes=1,2"), &["differences", "time-series"]),
        ("size mm1 --target response_time<=1.1".to_owned(), &["target-1"]),
        (
            "compare load-step --set run.replications=2 --vary control.law=Pi,EventPi".to_owned(),
            &["ranking", "time-series"],
        ),
        ("linear guardians".to_owned(), &["time-series"]),
    ] {
        let desk = Desk::new();
        desk.json(&format!("{command} --report page.html --figures figures"));
        let page = desk.read("page.html");
        assert!(page.find("class=\"answer\"") < page.find("<svg") && !page.contains("NaN"), "{command}");
        assert!(["<script", "src=", "href="].iter().all(|outside| !page.contains(outside)), "{command}");
        for figure in figures {
            assert!(page.contains(&desk.read(&format!("figures/{figure}.svg"))), "{command}: {figure}");
        }
    }
}

#[test]
fn a_report_changes_no_number() {
    let desk = Desk::new();
    for run in [format!("run ke-three-nodes {SHORT}"), "run load-step --set run.replications=2".to_owned()] {
        assert_eq!(desk.json(&format!("{run} --report page.html")), desk.json(&run));
    }
}

#[test]
fn names_stay_text_in_a_page() {
    let desk = Desk::new();
    desk.json(&format!("compare mm1 {SHORT} --vary name=<script>x</script>,&<b> --report page.html"));
    let page = desk.read("page.html");
    assert!(!page.contains("<script") && !page.contains("<b>") && page.contains("&lt;script&gt;"));
}

#[test]
fn a_quick_study_is_marked_and_kept_apart_from_the_results() {
    let desk = Desk::new();
    desk.json("reproduce --quick --only ke-figures");
    assert!(desk.read("results/quick/ke-figures/README.md").contains("quick run"));
    desk.run("reproduce --only ke-figure").assert_fails(2, &["`ke-figures`"]);
}
