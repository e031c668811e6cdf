//! Damaged and oddly saved files that once went wrong, each as its smallest case.

use std::fs;

use sim_scenarios::study::{self, Import, ImportOptions, Outcome};
use sim_scenarios::{Result, Scenario, Setting, parse_time};

const TRACE: &str = "Trace(path: \"t.csv\")";

/// A scenario whose `arrivals` may read `table` as `t.csv`.
fn load(arrivals: &str, table: &str) -> Result<Scenario> {
    let folder = tempfile::tempdir().unwrap();
    let jobs = if arrivals.starts_with("Trace") { "" } else { "jobs: [(map: (tasks: 1, work: 1))]" };
    let scenario = format!("(workload: (arrivals: {arrivals}, {jobs}), cluster: (nodes: 1))");
    fs::write(folder.path().join("t.csv"), table).unwrap();
    fs::write(folder.path().join("a.ron"), scenario).unwrap();
    Scenario::load(folder.path().join("a.ron"), &[])
}

fn import(history: &str) -> Result<Import> {
    let (folder, mut options) = (tempfile::tempdir().unwrap(), ImportOptions::default());
    (options.files, options.nodes) = (vec![folder.path().join("f")], Some(1));
    fs::write(&options.files[0], history).unwrap();
    study::import(&options, &())
}

#[track_caller]
fn assert_refused<T>(result: Result<T>, phrase: &str) {
    let message = result.err().expect("it should be refused").to_string();
    assert!(message.contains(phrase), "no {phrase:?} in:\n{message}");
}

#[track_caller]
fn assert_read_alike(arrivals: &str, clean: &str, saved: &str) {
    assert_eq!(load(arrivals, saved).unwrap().model(), load(arrivals, clean).unwrap().model());
}

#[test]
fn a_time_whose_terms_overflow_is_refused() {
    assert_refused(parse_time("18446744073709551615s 1000ms"), "not a time");
}

#[test]
fn a_row_of_totals_is_no_job_unless_it_adds_nothing_up() {
    let swim = |last| format!("a\t1\t1\t10\t0\t0\nb\t3\t2\t20\t0\t0\nTotal\t{last}\t0\t0\n");
    assert_refused(load(TRACE, &swim("4\t3\t30")), "total of those above");
    assert_read_alike(TRACE, &swim("9\t6\t31").replace("Total", "c"), &swim("9\t6\t31"));
}

#[test]
fn a_swim_file_may_have_a_spreadsheets_numbers() {
    let clean = "a\t1.5\t1.5\t1740773\t2339561\t0\n";
    assert_read_alike(TRACE, clean, "a;1,5;1,5;1.740.773;2.339.561;0\n");
    assert_read_alike(TRACE, clean, "a\t1.5\t1.5\t1,740,773\t2,339,561\t0\n");
}

#[test]
fn a_level_is_found_among_remarks_but_not_among_other_numbers() {
    let (level, clean) = ("Poisson(rate: Csv(path: \"t.csv\"))", "time,load\n0,1\n9,2\n");
    assert_read_alike(level, clean, "time,load,Remarks\n0,1,\n9,2,lunch\n");
    assert_refused(load(level, "time,load,errors,Remarks\n0,1,0,\n9,2,1,lunch\n"), "column: \"errors\"");
    assert_refused(load(level, " \n"), "t.csv is empty");
}

#[test]
fn a_backslash_in_a_path_is_explained() {
    assert_refused(load(r#"Trace(path: "data\new.csv")"#, ""), "in paths, write /");
    let setting = Setting::new("workload.arrivals", r#"Trace(path: "data\jobs.csv")"#);
    assert_refused(Scenario::load("mm1", &[setting]), "in paths, write /");
}

const SLS: &str = r#"{"job.start.ms": 0, "job.tasks": [{"container.duration.ms": 5000, "container.type": "map"}]}"#;

#[test]
fn a_container_of_an_unknown_type_gets_a_warning() {
    let warns = |kind| import(&SLS.replace("map", kind)).unwrap().warnings().concat().contains("count as maps");
    assert_eq!([" Map ", "reducer"].map(warns), [false, true]);
}

#[test]
fn json_in_a_list_or_under_a_comment_is_not_called_damaged() {
    assert_refused(import(&format!("[{SLS}]")), "JSON list");
    assert_refused(import(&format!("// March\n{SLS}")), "text above the JSON");
}

#[test]
fn a_count_of_jobs_past_the_limit_is_refused_before_they_are_made() {
    assert_refused(import(&SLS.replacen('{', r#"{"job.count": 4294967295, "#, 1)), "job.count: the histories are over");
}
