//! A teacher's folder of lessons.

use super::*;

const SCENARIO: &str = "(workload: (arrivals: Poisson(rate: 0.5), jobs: [(map: (tasks: 1, work: Exp(mean: 1)))]),
    cluster: (nodes: 1), run: (until: Jobs(2000)))";

const LESSON: &str = r#"Lesson(
    format: 1,
    title: "Mine", question: "How long?", experiment: "Try.", explanation: "So.",
    choices: ["Short", "Long"], answer: 2,
    knobs: [(name: "load", values: [50, 75], start: 50)],
    set: ["workload.arrivals.rate={load / 100}"],
    plots: [Curve(title: "Time", metric: response_time)],
)"#;

fn load(lesson: impl AsRef<[u8]>, scenario: &str) -> Result<Lab> {
    let folder = tempfile::tempdir().unwrap();
    let own = folder.path().join("mine");
    std::fs::create_dir(&own).unwrap();
    std::fs::write(folder.path().join("notes.txt"), "not a lesson").unwrap();
    std::fs::write(own.join("lesson.ron"), lesson).unwrap();
    std::fs::write(own.join("scenario.ron"), scenario).unwrap();
    assert_eq!(Lab::new(Some(&own)).is_ok(), Lab::new(Some(folder.path())).is_ok());
    Lab::new(Some(folder.path()))
}

#[test]
fn a_lesson_as_windows_saves_it_is_simulated_and_solved() {
    let lab = load(format!("\u{feff}{}", LESSON.replace('\n', "\r\n")), SCENARIO).unwrap();
    let at = json!({ "lesson": "mine", "case": 0, "knobs": [50], "seed": 1 });
    let curve = ask(&lab, &json!({ "curves": { "at": at, "replications": 16 } })).unwrap()["points"][0].take();
    for (point, exact) in [(&curve[0][0], 2.0), (&curve[1][0], 4.0)] {
        assert!((number(&point["theory"]) - exact).abs() < 1e-9);
        assert!((number(&point["mean"]) - exact).abs() < number(&point["high"]) - number(&point["low"]));
    }
}

#[test]
fn a_mistake_is_named_with_its_file_and_line() {
    for (old, new, line, cause) in [
        ("format: 1,", "", 1, "`format` is missing"),
        ("format: 1,", "format: 2, novelty: 1,", 2, "in format 2"),
        ("title: \"Mine\"", "titel: \"Mine\"", 3, "did you mean `title`?"),
        ("answer: 2", "answer: 0", 4, "count from 1 to 2"),
        ("[50, 75]", "[75, 50]", 5, "do not rise"),
        ("start: 50", "start: 60", 5, "not among"),
        ("name: \"load\"", "name: \"the load\"", 5, "could not refer"),
        ("{load /", "{lode /", 6, "no knob named `lode`"),
        ("rate=", "speed=", 6, "unknown field `speed`"),
        ("{load / 100}", "{(60 - load) / 100}", 6, "with load at 75"),
        ("workload.arrivals.rate={load / 100}", "cluster.nodes={4 * load}", 6, "limit of 256 nodes"),
        ("[50, 75]", "[0, 50]", 6, "with load at 0: "),
        ("set: [", "set: [\n\"run.seed={load}\",", 7, "the same seed and replications"),
        ("plots:", "cases: [(name: \"A\", set: [\n\"run.replications=3\"])], plots:", 8, "the same seed"),
        ("100}\"],", "100}\",\n\"cluster.nods=2\"],\ncases: [(name: \"A\")],", 7, "did you mean `nodes`?"),
        ("100}\"],", "100}\",\n\"cluster.nodes=999\"],\ncases: [(name: \"A\")],", 7, "limit of 256 nodes"),
        (
            "start: 50)],\n    set: [",
            "start: 50), (name: \"more\", values: [1, 5])],\nset: [\n\"cluster.nodes={load * more}\",",
            7,
            "with load at 75 and more at 5",
        ),
        ("{load / 100}", "{load}", 7, "is overloaded"),
        ("response_time", "slo_violation_time", 7, "never measures slo_violation_time"),
        ("response_time", "data_loss", 7, "never measures data_loss"),
        ("response_time", "respons_time", 7, "did you mean `response_time`?"),
        ("response_time", "response_time, complement: true", 7, "is no share"),
        ("response_time", "response_time, class: \"big\"", 7, "no such class"),
        ("plots:", "steer: true, plots:", 7, "no law to steer against"),
        ("start: 50)]", "start: 50),\n(name: \"idle\", values: [1, 2])]", 6, "the knob `idle` changes nothing"),
        ("100}\"],", "100}\", \"workload.arrivals.rate=0.5\"],", 5, "the knob `load` changes nothing"),
        ("100}\"],", "100}\",\n\"cluster.nodes=0\"],", 7, "the cluster has no node"),
    ] {
        let message = load(LESSON.replace(old, new), SCENARIO).err().unwrap().to_string();
        assert!(message.contains(cause) && message.contains(&format!("lesson.ron:{line}:")), "{new}: {message}");
    }
    let message = load(LESSON, &SCENARIO.replace("nodes", "nods")).err().unwrap().to_string();
    assert!(message.contains("scenario.ron:2:"), "{message}");
}

#[test]
fn a_zero_in_the_scenario_is_named_there_however_the_run_ends() {
    let lesson = LESSON.replace("workload.arrivals.rate", "workload.jobs[0].map.work.mean");
    for end in ["Jobs(2000)", "Time(500)"] {
        for (old, new, line, cause) in [
            ("nodes: 1", "nodes: 0", 2, "has no node"),
            ("rate: 0.5", "rate: 0", 1, "no job ever arrives"),
            ("run:", "\nadmission: (max_jobs: 0), run:", 3, "turns every job away"),
        ] {
            let scenario = SCENARIO.replace(old, new).replace("Jobs(2000)", end);
            let message = load(&lesson, &scenario).err().unwrap().to_string();
            assert!(message.contains(cause) && message.contains(&format!("scenario.ron:{line}:")), "{message}");
        }
    }
    let placeholder = SCENARIO.replace("nodes: 1", "nodes: 0");
    assert!(load(LESSON.replace("set: [", "set: [\"cluster.nodes=2\", "), &placeholder).is_ok());
}

#[test]
fn a_steered_run_needs_a_law_room_an_slo_and_an_end_in_time() {
    let lesson = LESSON.replace("plots:", "steer: true,\nplots:");
    let (control, slo) = ("control: (law: Hpa, min_nodes: 1, max_nodes: 4),", "slo: (response_time: 5),");
    let scenario = SCENARIO.replace("run: (until: Jobs(2000))", &format!("{control} {slo} run: (until: Time(500))"));
    assert!(load(&lesson, &scenario).is_ok());
    for (old, new, cause) in [
        ("law: Hpa", "law: Off", "`control.law` is `Off`"),
        ("max_nodes: 4", "max_nodes: 1", "the size cannot change"),
        (slo, "", "against an SLO"),
        ("Time(500)", "Jobs(500), warmup: Off", "no end in time"),
    ] {
        let message = load(&lesson, &scenario.replace(old, new)).err().unwrap().to_string();
        assert!(message.contains(cause) && message.contains("lesson.ron:7:"), "{message}");
    }
    let cases = r#"cases: [(name: "A"), (name: "B", set: ["slo=None"])], plots:"#;
    assert!(load(lesson.replace("plots:", cases), &scenario).err().unwrap().cause().contains("in the case `B`"));
    let own_law = lesson.replace("set: [", "set: [\"control=(law: Hpa, max_nodes: 4)\", ");
    assert!(load(own_law, &scenario.replace(control, "")).is_ok());
}

#[test]
fn the_stamp_changes_with_the_numbers_and_not_with_the_words() {
    let stamp = |lesson: &str, scenario: &str| load(lesson, scenario).unwrap().lessons[0].stamp.clone();
    let first = stamp(LESSON, SCENARIO);
    let reworded = LESSON.replace("Mine", "Ours").replace("\"Time", "\"Delay").replace("75]", "75, 80]");
    assert_eq!(stamp(&reworded, &format!("// A queue.\n{}", SCENARIO.replace(", ", ",\n"))), first);
    assert_ne!(stamp(LESSON, &SCENARIO.replace("nodes: 1", "nodes: 2")), first);
    assert_ne!(stamp(&LESSON.replace("100", "200"), SCENARIO), first);
    assert_ne!(stamp(&LESSON.replace("response_time", "waiting_time"), SCENARIO), first);

    let at = json!({ "lesson": "mine", "case": 0, "knobs": [50], "seed": 1, "stamp": first });
    let edited = load(LESSON, &SCENARIO.replace("nodes: 1", "nodes: 2")).unwrap();
    let error = ask(&edited, &json!({ "point": { "at": at, "replications": 1 } })).unwrap_err();
    assert!(error.cause().contains("has changed"));
}

#[test]
fn a_knob_sets_the_parameter_of_its_name() {
    let lesson = LESSON.replace(r#"set: ["workload.arrivals.rate={load / 100}"],"#, "");
    let scenario = SCENARIO.replace("(workload", "(params: (load: 10), workload");
    let with = |rate: &str| load(&lesson, &scenario.replace("0.5", rate));
    let (lab, at) =
        (with("\"{load / 100}\"").unwrap(), json!({ "lesson": "mine", "case": 0, "knobs": [75], "seed": 1 }));
    let points = ask(&lab, &json!({ "point": { "at": at, "replications": 2 } })).unwrap();
    assert!((number(&points[0]["theory"]) - 4.0).abs() < 1e-9);
    assert_ne!(with("\"{(load + 10) / 200}\"").unwrap().lessons[0].stamp, lab.lessons[0].stamp);
    assert!(with("0.5").err().unwrap().cause().contains("the knob `load` changes nothing"));
}

#[test]
fn the_lessons_own_set_may_give_the_seed_and_the_replications() {
    let lab = load(LESSON.replace("set: [", "set: [\"run.seed=9\", \"run.replications=5\", "), SCENARIO).unwrap();
    let lesson = &lab.catalogue()["lessons"][0];
    assert_eq!([&lesson["seed"], &lesson["replications"]], [9, 5]);
}

#[test]
fn a_plot_follows_its_class_into_a_case_that_lists_other_classes() {
    let jobs = r#"[(name: \"short\", map: (tasks: 1, work: 0.5)), (name: \"long\", map: (tasks: 1, work: 2))]"#;
    let lesson = LESSON.replace("set: [", &format!("set: [\"workload.jobs={jobs}\", \"cluster.nodes=50\", "));
    let lab = load(lesson.replace("response_time", "response_time, class: \"long\""), SCENARIO).unwrap();
    let at = json!({ "lesson": "mine", "case": 0, "knobs": [50], "seed": 1 });
    let points = ask(&lab, &json!({ "point": { "at": at, "replications": 2 } })).unwrap();
    assert!((number(&points[0]["mean"]) - 2.0).abs() < 1e-9);
}

#[test]
fn the_built_in_lessons_pass_the_trial_that_they_are_spared_at_the_start() {
    let folder = std::path::Path::new(env!("CARGO_MANIFEST_DIR")).join("../scenarios/lessons");
    assert_eq!(Lab::new(Some(&folder)).unwrap().catalogue(), LAB.catalogue());
}

#[test]
fn a_folder_without_lessons_says_what_it_should_hold() {
    let message = Lab::new(Some(tempfile::tempdir().unwrap().path())).err().unwrap().to_string();
    assert!(message.contains("lesson.ron and scenario.ron"));
}
