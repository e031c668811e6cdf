use serde_json::Value;

use crate::support::{Desk, number};

const QUICK: &str = "--budget 48 --replications 2 --final-replications 8";

/// Clients double halfway through an hour. A job takes 10 s alone, and the law starts out wasteful.
fn desk() -> Desk {
    let desk = Desk::new();
    desk.write("a.ron", scenario(8, "Hpa(target: 0.3)"));
    desk
}

fn scenario(peak: u32, law: &str) -> String {
    format!(
        "(workload: (arrivals: Clients(count: Steps([(0, 4), (1800, {peak})]), think: Exp(mean: 10), retry: 30), \
         jobs: [(map: (tasks: 1, work: Exp(mean: 10)))]), cluster: (nodes: 4, platform: Ideal, boot: 20), slo: (response_time: 16), \
         sensors: (window: 300), control: (law: {law}, max_nodes: 30), run: (until: Time(3600)))"
    )
}

/// Every 100 s a job of twelve 3 s tasks, which takes ceil(12 / nodes) waves. The law always shrinks to its bound.
const WAVES: &str = "(workload: (arrivals: Renewal(gap: 100), jobs: [(map: (tasks: 12, work: 3))]), cluster: (nodes: 12), \
    control: (law: Threshold(signal: ClientsPerNode, high: 9, low: 8, remove: 12), max_nodes: 12), run: (until: Time(3600)))";

fn mean(judgement: &Value, side: &str, metric: &str) -> f64 {
    number(&judgement[side][metric]["mean"])
}

#[test]
fn a_known_optimum_is_found() {
    let desk = Desk::new();
    desk.write("a.ron", WAVES);
    let tuning = desk.json(&format!("tune a.ron --vary control.min_nodes=1..12 --target response_time<=9s {QUICK}"));
    assert_eq!(tuning["fields"][0]["tuned"], 4.0);
    assert!(tuning["warnings"].to_string().contains("fresh seeds test nothing"));
    // The starting size follows the bound.
    let line = "tune a.ron --set cluster.nodes=1 --vary control.min_nodes=1..12 --target response_time<=9s";
    assert_eq!(desk.json(&format!("{line} {QUICK}"))["fields"][0]["tuned"], 4.0);
}

#[test]
fn the_winner_beats_the_start_and_its_file_repeats_the_judgement() {
    let desk = desk();
    let tuning =
        desk.json(&format!("tune a.ron --target slo_violation_time<=5min --out b.ron --report r.html {QUICK}"));
    let judgement = &tuning["judgements"][0];
    assert!(number(&judgement["difference"]["node_hours"]["high"]) < 0.0, "{judgement}");
    assert!(mean(judgement, "tuned", "slo_violation_time") <= 300.0);
    assert_ne!(tuning["fresh_seed"], tuning["seed"]);
    for (file, side) in [("a.ron", "start"), ("b.ron", "tuned")] {
        let run = desk.json(&format!(
            "run {file} --seed {} --set run.replications={}",
            tuning["fresh_seed"], tuning["replications"]
        ));
        assert_eq!(run["metrics"], judgement[side]);
    }
    assert!(desk.read("r.html").contains("id=\"front\""));
    assert_eq!(desk.files(), ["a.ron", "b.ron", "r.html"]);

    let point = |of: &Value| ["slo_violation_time", "node_hours"].map(|metric| number(&of["metrics"][metric]));
    let all: Vec<_> = tuning["candidates"].as_array().unwrap().iter().map(point).collect();
    let front: Vec<_> = tuning["front"].as_array().unwrap().iter().map(|at| all[number(at) as usize]).collect();
    assert_eq!(all.len(), 48);
    assert!(front.windows(2).all(|pair| pair[0][0] < pair[1][0] && pair[0][1] > pair[1][1]));
    assert!(all.iter().all(|other| front.iter().any(|best| best[0] <= other[0] && best[1] <= other[1])));
}

#[test]
fn without_a_target_the_start_sets_one() {
    let desk = desk();
    // With fewer replications, the winner often fails on fresh seeds.
    let tuning = desk.json("tune a.ron --budget 48 --replications 16 --final-replications 64");
    let judgement = &tuning["judgements"][0];
    let bound = mean(judgement, "start", "slo_violation_time").max(0.01 * 3600.0);
    assert_eq!(judgement["targets"][0]["target"], format!("slo_violation_time<={bound}"));
    assert!(mean(judgement, "tuned", "slo_violation_time") <= bound);
    assert!(number(&judgement["difference"]["node_hours"]["high"]) < 0.0, "{judgement}");
}

#[test]
fn every_law_has_usual_fields_that_are_valid() {
    let desk = Desk::new();
    for law in [
        "Pi",
        "Pi(phase_margin: 60)",
        "EventPi",
        "EventPi(level: Noise(2))",
        "MrCtrl",
        "Threshold",
        "Hpa",
        "Planner",
        "Keda",
        "Dataproc",
        "DynamicAllocation",
    ] {
        desk.write("a.ron", scenario(8, law));
        let tuning = desk.run("tune a.ron --budget 12 --replications 1 --final-replications 2 --json").json();
        let candidates = tuning["candidates"].as_array().unwrap();
        let valid = candidates.iter().filter(|candidate| candidate["error"].is_null()).count();
        // Only a threshold's `low` and `high` can cross.
        assert!(valid == 12 || (law == "Threshold" && valid > 0), "{law}: {}", tuning["warnings"]);
        assert!(tuning["fields"].as_array().unwrap().len() >= 3, "{law}");
    }
}

#[test]
fn threads_change_nothing() {
    let desk = desk();
    let [one, three] = [1, 3].map(|threads| desk.run(&format!("tune a.ron {QUICK} --json --threads {threads}")).json());
    assert_eq!(one, three);
}

#[test]
fn targets_hold_in_each_scenario_and_a_held_out_one_changes_nothing() {
    let desk = Desk::new();
    desk.write("a.ron", WAVES)
        .write("b.ron", WAVES.replace("work: 3", "work: 4"))
        .write("c.ron", WAVES.replace("work: 3", "work: 5"));
    let line = "tune a.ron b.ron --hold-out c.ron --vary control.min_nodes=1..12 --target response_time<=9";
    let tuning = desk.json(&format!("{line} {QUICK} --out a2.ron --out b2.ron"));
    assert_eq!(tuning["fields"][0]["tuned"], 6.0);
    let held_out = &tuning["judgements"][2];
    assert!(held_out["held_out"] == true && held_out["feasible"] == false);
    assert!(
        tuning["conclusion"].as_str().unwrap().contains("in c it misses response_time<=9 with 10"),
        "{}",
        tuning["conclusion"]
    );
    assert_eq!(desk.json("run b2.ron")["metrics"]["response_time"]["mean"], 8.0);
}

#[test]
fn nothing_feasible_is_said_plainly_and_writes_no_scenario() {
    let desk = desk();
    let done = desk.run(&format!("tune a.ron --target response_time<=5 --out b.ron {QUICK}"));
    assert!(done.code == 1 && done.stdout.contains("Nothing feasible was found"), "{}", done.stdout);
    assert_eq!(desk.files(), ["a.ron"]);
}

#[test]
fn a_target_that_the_largest_size_misses_is_not_searched_for() {
    let desk = Desk::new();
    desk.write("a.ron", WAVES);
    let done = desk.run(
        "tune a.ron --set control.max_nodes=5 --set cluster.nodes=5 --target response_time<=8 --report r.html --json",
    );
    let (tuning, said) = (done.json(), "it is 9 s even with all 5 nodes");
    assert!(done.code == 1 && tuning["conclusion"].as_str().unwrap().contains(said), "{}", tuning["conclusion"]);
    assert_eq!(tuning["candidates"], serde_json::json!([]));
}

#[test]
fn the_answer_states_what_it_assumed_and_changed_and_what_strain_it_takes() {
    // Jobs take 9 s on four nodes however often they come, and however slowly nodes boot.
    let desk = Desk::new();
    desk.write("a.ron", WAVES);
    let line = format!(
        "tune a.ron --vary control.min_nodes=1..12,control.law.cool_down=1..9 --target response_time<=9s {QUICK}"
    );
    let text = desk.run(&line).stdout;
    for said in [
        "With 30% more load the choice still holds. With twice the boot the choice still holds.",
        "the platform Yarn, a decision every 30 s, and a boot of 90 s, which is typical",
        "its tasks are killed after 3600 s",
        "It sets control.min_nodes to 4 nodes and control.law.cool_down to",
    ] {
        assert!(text.contains(said), "{text}");
    }
    // With a job every 10 s, 30% more is beyond what four nodes can do.
    let assumed =
        desk.json(&format!(
            "{line} --set workload.arrivals.gap=10 --set control.law.high=900 --set control.law.low=800"
        ))["assumptions"]
            .take();
    assert!(assumed["stresses"][0]["holds"] == false && assumed["changes"][1]["unit"] == "s", "{assumed}");
}

#[test]
fn only_the_best_of_a_generation_get_all_their_replications() {
    let tuning = desk().json("tune a.ron --budget 12 --final-replications 2");
    let mut counts: Vec<_> =
        tuning["candidates"].as_array().unwrap().iter().map(|one| number(&one["replications"])).collect();
    counts.sort_by(f64::total_cmp);
    assert_eq!(counts[7..], [1.0, 3.0, 3.0, 6.0, 6.0]);
}

#[test]
fn no_job_may_be_rejected_unless_the_slo_allows_it() {
    let desk = desk();
    let line = format!("tune a.ron --set admission.max_jobs=5 --target response_time<=30 {QUICK}");
    let done = desk.run(&line);
    assert!(done.code == 1 && done.stdout.contains("misses service_availability>=1"), "{}", done.stdout);
    desk.run(&format!("{line} --target service_availability>=50%")).assert_fails(2, &["slo.availability"]);
    let allowed = desk.json(&format!("{line} --set slo.availability=0.5"));
    assert!((0.5..1.0).contains(&mean(&allowed["judgements"][0], "tuned", "service_availability")));
}

#[test]
fn the_slo_is_judged_by_its_own_sensors() {
    // The size is fixed, so only the judge's settings can move the time over the SLO.
    let desk = desk();
    let violation = |settings: &str| {
        let run = desk.json(&format!("run a.ron --set control.min_nodes=4 --set control.max_nodes=4 {settings}"));
        number(&run["metrics"]["slo_violation_time"]["mean"])
    };
    let [law, judge] = ["sensors", "slo"]
        .map(|of| format!("--set {of}.period=7 --set {of}.window=100 --set {of}.statistic=Percentile(80)"));
    assert!(violation(&law) > violation(""));
    assert_eq!(violation(&judge), violation(&law));
    assert_eq!(
        violation(&format!("{law} --set slo.period=30 --set slo.window=300 --set slo.statistic=Mean")),
        violation("")
    );
    desk.run("check a.ron --set slo.period=0").assert_fails(2, &["slo.period"]);

    let [plain, judged] = ["", &judge].map(|settings| desk.json(&format!("run a.ron {settings}")));
    assert_eq!(plain["metrics"]["reconfigurations"], judged["metrics"]["reconfigurations"]);
}

#[test]
fn tuning_the_sensors_leaves_the_judge_alone() {
    // This law watches the CPU, so its window could only serve to hide violations.
    let desk = desk();
    let line = "tune a.ron --set control.max_nodes=4 --cost slo_violation_time --vary sensors.window=10..1h";
    let tuning = desk.json(&format!("{line} {QUICK}"));
    assert!(mean(&tuning["judgements"][0], "start", "slo_violation_time") > 0.0);
    assert_eq!(mean(&tuning["judgements"][0], "difference", "slo_violation_time"), 0.0);

    let fields = "--vary control.law.target,sensors.window=10..100,sensors.period=5..20";
    desk.json(&format!("tune a.ron {fields} --target slo_violation_time<=10min --out b.ron {QUICK}"));
    assert!(desk.read("b.ron").contains("slo: (period: 30, window: 300, statistic: Mean,"), "{}", desk.read("b.ron"));
}

#[test]
fn invalid_and_halting_candidates_lose() {
    let desk = Desk::new();
    desk.write("a.ron", WAVES);
    let tuning = desk.json(&format!("tune a.ron --vary control.min_nodes=4..30 --target response_time<=3 {QUICK}"));
    assert_eq!(tuning["fields"][0]["tuned"], 12.0);
    assert!(tuning["warnings"].to_string().contains("invalid or halted"), "{}", tuning["warnings"]);

    // Without a negative gain no node is ever ordered, so the start halts too.
    desk.write(
        "a.ron",
        "(workload: (arrivals: Listed([(at: 0, map: [3])])), cluster: (nodes: 0), slo: (response_time: 100), \
         control: (law: Pi(kp: 0, ki: 0), min_nodes: 0, max_nodes: 4))",
    );
    let line = "tune a.ron --vary control.law.kp=-1..1 --budget 12";
    let tuning = desk.json(&format!("{line} --target response_time<=1h"));
    assert!(number(&tuning["fields"][0]["tuned"]) < 0.0);
    assert!(
        ["candidates were invalid or halted", "starting point halted"]
            .iter()
            .all(|text| tuning["warnings"].to_string().contains(text))
    );
    desk.run(line).assert_fails(3, &["--target"]);
}

#[test]
fn a_tuned_scenario_in_another_folder_still_finds_its_files() {
    let desk = Desk::new();
    let rows: String = (1..30).map(|job| format!("{},12,3\n", 100 * job)).collect();
    desk.write("jobs.csv", format!("submit,maps,map_time\n{rows}"));
    let (_, rest) = WAVES.split_once(" cluster:").unwrap();
    desk.write(
        "a.ron",
        format!("(name: \"jobs.csv\", workload: (arrivals: Trace(path: \"jobs.csv\")), cluster:{rest}"),
    );
    std::fs::create_dir(desk.path("tuned")).unwrap();
    desk.json(&format!(
        "tune a.ron --vary control.min_nodes=1..12 --target response_time<=9 --out tuned/b.ron {QUICK}"
    ));
    let run = desk.json("run tuned/b.ron");
    assert!(run["name"] == "jobs.csv" && run["metrics"]["response_time"]["mean"] == 9.0, "{run}");
}

#[cfg(unix)]
#[test]
fn an_interrupted_tuning_resumes_to_the_same_bytes() {
    let (desk, line) =
        (desk(), "tune a.ron --target slo_violation_time<=5min --budget 120 --replications 16 --out b.ron");
    let has_results =
        || std::fs::read_to_string(desk.path("b.ron.checkpoint")).is_ok_and(|text| text.lines().count() > 3);
    desk.signalled(line, "INT", has_results).assert_fails(3, &["resumes from"]);
    assert_eq!(desk.files(), ["a.ron", "b.ron.checkpoint"]);
    let line = format!("{line} --checkpoint b.ron.checkpoint");
    let resumed = desk.json(&line);
    assert!(desk.run(&line).stdout.contains("from the checkpoint"));
    assert_eq!(resumed, desk.json(&line.replace("b.ron.checkpoint", "other")));
    desk.run("sweep mm1 --vary cluster.nodes=1,2 --checkpoint other").assert_fails(2, &["something else"]);
}

#[test]
fn bad_input_is_refused_before_any_work() {
    let desk = desk();
    for (arguments, phrase) in [
        ("mm1", "no control law"),
        ("a.ron day", "--set control.law=Hpa"),
        ("day --vary kp=-1..0", "did you mean `control.law.kp`?"),
        ("day --vary control.law.referense=90..120", "did you mean `reference`?"),
        ("day --vary slo.response_time=100..200", "no field of the law"),
        ("day --vary control.law.feedforward=0..1", "no value in the ranges is valid"),
        ("day --vary control.max_nodes=2..9", "outside the law's range"),
        ("day --vary control.max_nodes", "LOW..HIGH"),
        ("day --vary control.law.kp=1..1", "only one value"),
        ("day --vary control.law.kp --vary control.law.kp", "twice"),
        ("day --cost throughput", "no cost"),
        ("day --budget 5", "12 to"),
        ("day --set slo=None --set control.law=Hpa", "no SLO"),
        ("a.ron --out a.ron", "is an input"),
        ("a.ron --out b.ron --out c.ron", "more files"),
        ("a.ron --out nowhere/b.ron", "cannot write"),
    ] {
        desk.run(&format!("tune {arguments}")).assert_fails(2, &[phrase]);
    }
    assert_eq!(desk.files(), ["a.ron"]);
}

#[test]
fn a_target_on_a_total_is_scaled_to_what_is_held_out_or_given_as_a_share() {
    let desk = desk();
    desk.write("long.ron", desk.read("a.ron").replace("Time(3600)", "Time(10800)"));
    for (target, held_out) in [("6min", "1080"), ("10%", "10%")] {
        let tuning =
            desk.json(&format!("tune a.ron --target slo_violation_time<={target} --hold-out long.ron {QUICK}"));
        assert_eq!(tuning["judgements"][1]["targets"][0]["target"], format!("slo_violation_time<={held_out}"));
        assert!(mean(&tuning["judgements"][0], "tuned", "slo_violation_time") <= 360.0);
    }
}

#[test]
fn a_budget_is_the_target_and_the_answer_comes_first() {
    let (desk, line) = (desk(), format!("tune a.ron --set slo.budget=10% --checkpoint kept {QUICK}"));
    let (tuning, text) = (desk.json(&line), desk.run(&line).stdout);
    assert_eq!(tuning["judgements"][0]["targets"][0]["target"], "slo_violation_time<=10%");
    assert!(text.starts_with("Use Hpa with target") && text.contains("within the budget of 10%"), "{text}");
    let point = |of: &Value| ["slo_violation_time", "node_hours"].map(|metric| number(&of["metrics"][metric]["mean"]));
    let curve: Vec<_> = tuning["curve"].as_array().unwrap().iter().map(point).collect();
    assert!(
        curve.len() > 1 && curve.windows(2).all(|pair| pair[0][0] < pair[1][0] && pair[0][1] > pair[1][1]),
        "{curve:?}"
    );
}

#[test]
fn a_winner_on_an_edge_gets_a_warning_if_there_is_anything_beyond() {
    let desk = Desk::new();
    desk.write("a.ron", WAVES);
    for (range, target, is_open) in [("6..10", 9, true), ("1..12", 9, false), ("1..12", 3, false)] {
        let tuning =
            desk.json(&format!("tune a.ron --vary control.min_nodes={range} --target response_time<={target} {QUICK}"));
        assert_eq!(tuning["warnings"].to_string().contains("on the edge"), is_open, "{range}, {target}");
    }
}

#[test]
fn one_table_gives_the_dates_to_tune_on_and_those_to_judge_on() {
    let desk = desk();
    let rows = (0..72).map(|hour| format!("2026-03-0{} {:02}:00,{}\n", 1 + hour / 24, hour % 24, 1 + hour / 24));
    desk.write("load.csv", format!("time,clients\n{}", rows.collect::<String>()));
    let scenario = r#"a.ron --set workload.arrivals.count=Csv(path:"load.csv") --set run=()"#;
    let dates = "--dates 2026-03-01..2026-03-02 --hold-out-dates 2026-03-02..";
    let tuning = desk
        .run(&format!(
            "tune {scenario} --set run.warmup=Off {dates} --budget 12 --replications 1 --final-replications 2 --json"
        ))
        .json();
    assert_eq!([0, 1].map(|at| number(&tuning["judgements"][at]["seconds"])), [86_400.0, 172_800.0]);
    desk.run(&format!("tune a.ron {dates}")).assert_fails(2, &["no table with dates"]);
}

/// It orders as many nodes as its parameter `Size` says, rounded down.
#[cfg(unix)]
#[test]
fn the_parameters_of_an_agent_are_tuned_and_several_agents_are_compared() {
    let desk = Desk::new();
    desk.write("a.ron", WAVES.replace("Time(3600)", "Time(600)")).write(
        "agent.sh",
        r#"read -r line; size=${line#*'"Size":'}; echo '{"protocol": 1}'; n=0
           while read -r line; do n=$((n + 1)); echo "{\"sample\": $n, \"nodes\": ${1:-${size%%.*}}}"; done"#,
    );
    let with = |line: &str, agents: &[&str]| {
        let mut command = desk.command(&format!("{line} --set control.parameters.Size=8 --json"));
        crate::support::Done::from(command.args(agents.iter().flat_map(|agent| ["--agent", agent])).output().unwrap())
    };
    let tuning = with(
        "tune a.ron --target response_time<=9 --budget 24 --replications 1 --final-replications 2",
        &["sh agent.sh"],
    )
    .json();
    assert_eq!(tuning["fields"][0]["path"], "control.parameters.Size");
    assert_eq!(number(&tuning["fields"][0]["tuned"]).floor(), 4.0);

    let compared = with("compare a.ron --replications 2", &["sh agent.sh 3", "sh agent.sh 6"]).json();
    assert_eq!([1, 2].map(|at| number(&compared["runs"][at]["metrics"]["response_time"]["mean"])), [12.0, 6.0]);
    with("run a.ron", &["sh agent.sh 3", "sh agent.sh 6"]).assert_fails(2, &["only one agent"]);
}
