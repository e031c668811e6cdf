use crate::support::{Desk, WORKLOAD};

#[test]
fn a_fault_in_a_file_gets_its_line_its_cause_and_a_suggestion() {
    let desk = Desk::new();
    let nested = format!("cluster: (nodes: 1, boot: {}1{})", "Mix([(1, ".repeat(5000), ")])".repeat(5000));
    for (second_line, cause, suggestion) in [
        ("cluster: (nodez: 1)", "unknown field `nodez`", "did you mean `nodes`?"),
        ("cluster: (nodes: 1, scheduler: Fiar)", "unknown scheduler", "did you mean `Fair`? The choices are Fifo, "),
        ("cluster: (nodes: 1, nodes: 2)", "given twice", "keep one"),
        ("cluster: (cores: 1)", "`nodes` is missing", "add"),
        ("cluster: (nodes: 1 cores: 2)", "expected a comma", "missing comma"),
        ("cluster: (nodes: -1)", "whole number", "1e6"),
        ("cluster: (nodes: 2.5)", "whole number", "1e6"),
        ("cluster: (nodes: 2e6)", "over the limit", "1000000"),
        ("cluster: (nodes: 1e6, slots: Shared(1e6))", "over the limit", "fewer"),
        ("cluster: (nodes: 1, cores: 0)", "cluster.cores", "from 1"),
        ("cluster: (nodes: 1, contention: NaN)", "finite", "0.5"),
        ("cluster: (nodes: 1, contention: 0,5)", "field's name", "decimal point"),
        ("cluster: (nodes: 1, slots: 4)", "kind of slots", "Shared(4)"),
        ("cluster: (nodes: 1, boot: 15min)", "needs quotes", "\"15min\""),
        ("cluster: (nodes: 1, boot: \"15M\")", "ambiguous", "\"15min\""),
        ("cluster: (nodes: 1, boot: Exp(mean: 1, rate: 1))", "either", "Exp(mean: 10)"),
        ("cluster: (nodes: 1, boot: HyperExp(mean: 1, cv: 0.5))", "cv of at least 1", "Erlang"),
        ("cluster: (nodes: Steps([(5, 1)]))", "first step", "time 0"),
        ("cluster: (nodes: 1), failures: (uptime: 5)", "`repair` is missing", "add"),
        ("cluster: (nodes: 1), run: (until: Drained)", "never stop", "Jobs(n)"),
        ("cluster: (nodes: 1), run: (until: Time(5), warmup: Time(5))", "leaves nothing", "shorter"),
        ("format: 2, novelty: 1", "format 2", "newer"),
        (&nested, "nesting", "flatten"),
    ] {
        desk.write("a.ron", format!("({WORKLOAD},\n{second_line})"))
            .run("run a.ron")
            .assert_fails(2, &["a.ron:2:", cause, suggestion]);
    }
}

#[test]
fn a_fault_in_a_setting_names_the_setting() {
    let desk = Desk::new();
    for (setting, phrase) in [
        ("cluster.nodez=2", "did you mean `nodes`?"),
        ("cluster.cores=0", "too low"),
        ("cluster.nodes.count=2", "has no fields"),
        ("workload.jobs[3].weight=2", "no entry `3`"),
        ("run.until=Jobs(", "not valid"),
        ("cluster.nodes=1),run:(seed:2", "not valid"),
        ("cluster.nodes", "PATH=VALUE"),
    ] {
        desk.run(&format!("check mm1 --set {setting}")).assert_fails(2, &[setting, phrase]);
    }
}

#[test]
fn a_setting_leaves_the_line_numbers_of_the_file_true() {
    let scenario = format!("(cluster: (\nnodes: 1,\n),\n{WORKLOAD},\nrun: (replications: 0))");
    Desk::new().write("a.ron", scenario).run("check a.ron --set cluster=(nodes:2)").assert_fails(2, &["a.ron:5:"]);
}

#[test]
fn a_zero_retry_is_refused_only_where_rejection_is_possible() {
    let (desk, line) = (Desk::new(), "check closed-clients --set workload.arrivals.think=0 --set admission.max_jobs");
    desk.run(&format!("{line}=9")).assert_fails(2, &["retry"]);
    assert_eq!(desk.run(&format!("{line}=10")).code, 0);
}

#[test]
fn what_is_not_a_scenario_is_refused() {
    let desk = Desk::new();
    desk.run("run mm2").assert_fails(2, &["did you mean `mm1`?"]);
    desk.run("run absent.ron").assert_fails(2, &["cannot read absent.ron"]);
    desk.write("a.ron", "").run("run a.ron").assert_fails(2, &["empty"]);
    desk.write("a.ron", b"// caf\xe9\n()").run("run a.ron").assert_fails(2, &["a.ron:1:", "UTF-8"]);
    std::fs::File::create(desk.path("a.ron")).unwrap().set_len(1 << 25).unwrap();
    desk.run("run a.ron").assert_fails(2, &["size limit"]);
}

#[test]
fn no_cut_or_dropped_character_makes_the_reader_panic() {
    let text = sim_scenarios::Example::named("office-hours").unwrap().text.replace("office", "bürö");
    let refused = text.char_indices().filter(|&(at, c)| {
        let results = [text[..at].to_owned(), format!("{}{}", &text[..at], &text[at + c.len_utf8()..])]
            .map(|text| sim_scenarios::Scenario::parse(&text));
        results
            .iter()
            .filter_map(|result| result.as_ref().err())
            .filter(|error| error.to_string().contains("scenario:"))
            .count()
            == 2
    });
    assert!(refused.count() > 100);
}

#[test]
fn a_bare_unit_inside_a_setting_is_named() {
    let done = Desk::new().run("check mm1 --set workload.jobs[0].map.work=Exp(mean:8h)");
    done.assert_fails(2, &["a value with a unit needs quotes"]);
}
