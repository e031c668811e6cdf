//! Long-lived Spark applications, policies, pools, and logs that are not as they seem. The right results are worked
//! out by hand, or are what real Spark did in the logs of `tests/spark`.

use serde_json::{Value, json};
use sim_core::{Distribution, Seed};

use crate::spark::{assert_times, last, on, replay};
use crate::spark_logs::{Log, report};
use crate::support::{Desk, number};

fn real(name: &str) -> Desk {
    let desk = Desk::new();
    desk.write("log", std::fs::read(format!("{}/tests/spark/{name}.xz", env!("CARGO_MANIFEST_DIR"))).unwrap());
    desk
}

/// Runs a job of one stage that has a property, and gives its end.
fn marked_job(log: &mut Log, id: u32, submit: f64, (key, value): (&str, &str), lengths: &[f64]) -> f64 {
    last(log.job(id, submit, None, &[(id, id)]))["Properties"][key] = value.into();
    let end = log.stage(id, &[], submit, lengths);
    log.job_end(id, end);
    end
}

#[track_caller]
fn assert_near(value: &Value, right: f64, tolerance: f64) {
    assert!((number(value) - right).abs() <= tolerance, "{value} for {right}");
}

/// Jobs of one task of 10 s come at 0, 3, 7 and 9 s, each to an executor of its own. It is stopped at 60 s.
fn server() -> Log {
    let mut log = on(&[0.0; 4]);
    (0..).zip([0.0, 3.0, 7.0, 9.0]).for_each(|(id, submit)| _ = log.simple_job(id, submit, None, &[10.0]));
    log.end(60.0);
    log
}

#[test]
fn independent_jobs_keep_their_arrival_times() {
    // On one executor they end at 10, 20, 30 and 40 s.
    let forecast = &replay(&server(), "--set cluster.nodes=1")["applications"][0];
    assert_eq!((&forecast["kind"], &forecast["waiting_requests"]), (&json!("stream"), &json!(0)));
    assert_eq!(forecast["recorded"], json!({"executor_seconds": 240.0, "mean_job_time": 10.0, "p95_job_time": 10.0}));
    assert_near(&forecast["predicted"]["mean_job_time"], (10.0 + 17.0 + 23.0 + 31.0) / 4.0, 1e-9);
    assert_near(&forecast["predicted"]["executor_seconds"], 60.0, 1e-9);
    let [low, high] = ["predicted_low", "predicted_high"].map(|key| number(&forecast[key]["mean_job_time"]));
    assert!(18.0 < low && low < 20.25 && 20.25 < high && high < 24.0, "{low} to {high}");
    // As a batch, the driver works for 41 s after the last job.
    assert_eq!(replay(&server(), "--as batch --set cluster.nodes=1")["jobs"][0]["simulated"], 81.0);
    let text = Desk::new().write("log", server().text()).run("replay log").stdout;
    assert!(text.contains("taken for a stream of 4 requests") && text.contains("--as batch"), "{text}");
}

#[test]
fn a_job_that_followed_another_in_its_group_still_does() {
    let mut log = server();
    log.events.pop();
    let end = marked_job(&mut log, 4, 20.0, ("spark.jobGroup.id", "report"), &[2.0]);
    marked_job(&mut log, 5, end + 3.0, ("spark.jobGroup.id", "report"), &[2.0]);
    // On one executor the first of the two ends at 42 s, so the second comes at 45 s and finds no queue.
    let mean = (10.0 + 17.0 + 23.0 + 31.0 + 22.0 + 2.0) / 6.0;
    assert_near(
        &replay(log.end(60.0), "--set cluster.nodes=1")["applications"][0]["predicted"]["mean_job_time"],
        mean,
        1e-9,
    );

    let desk = Desk::new();
    desk.write("log", log.text()).json("import log --out app.ron");
    let run = desk.json("run app.ron --set cluster.nodes=1");
    assert_near(&run["metrics"]["response_time"]["mean"], mean, 1e-9);
    assert!(desk.run("import log --fit --out fitted.ron").stdout.contains("a mean of 7.3 s"));
}

#[test]
fn clients_that_submit_in_turn_are_no_arrivals() {
    // Three threads, each of which submits its next job 0.2 s after its last one.
    let (mut log, mut next) = (on(&[0.0; 3]), [0.0_f64; 3]);
    for id in 0..45 {
        let client = (0..3).min_by(|&a, &b| next[a].total_cmp(&next[b])).unwrap();
        next[client] = log.simple_job(id, next[client], None, &[[5.3, 7.1, 9.7][client]]) + 0.2;
    }
    let end = next.into_iter().fold(0.0, f64::max);
    assert_eq!(replay(log.end(end), "")["applications"][0]["kind"], "batch");
    assert_eq!(replay(&log, "--as stream")["applications"][0]["waiting_requests"], 42);
}

#[test]
fn a_client_is_followed_whatever_its_pause() {
    for pause in [0.005, 0.05, 0.1, 0.25] {
        let (mut log, mut next) = (on(&[0.0]), 0.0);
        (0..40).for_each(|id| next = log.simple_job(id, next, None, &[1.0]) + pause);
        assert_eq!(replay(log.end(next), "--as stream")["applications"][0]["waiting_requests"], 39, "{pause}");
    }
}

#[test]
fn a_log_is_replayed_under_a_policy_from_a_file() {
    let desk = real("trickle");
    desk.write("a.conf", "spark.dynamicAllocation.enabled true\nspark.dynamicAllocation.maxExecutors 1\n");
    let predicted = |setting| desk.json(&format!("replay log --set {setting}"))["applications"][0]["prediction"].take();
    let typed = predicted("control=(law:DynamicAllocation,min_nodes:0,max_nodes:1) --set cluster.nodes=0");
    assert_eq!(typed["executors"], 1);
    for setting in [
        r#"control=(law:DynamicAllocation(path:"a.conf"))"#,
        r#"control.law=DynamicAllocation(path:"a.conf")"#,
        r#"control.law.path="a.conf""#,
    ] {
        assert_eq!(predicted(setting), typed, "{setting}");
    }
}

#[test]
fn independent_jobs_are_hardly_ever_chained_by_chance() {
    // One job in a hundred comes very soon after an end, so four in five such logs have one that does.
    let (gaps, mut stream) = (Distribution::exponential(2.5).unwrap(), Seed::new(1).stream());
    let mut has_a_chain = |_: &u32| {
        let (mut log, mut submit) = (on(&[0.0; 12]), 0.0);
        for id in 0..150 {
            submit += gaps.sample(&mut stream);
            log.simple_job(id, submit, None, &[2.0 + gaps.sample(&mut stream)]);
        }
        let text = Desk::new().write("log", log.end(submit + 60.0).text()).run("import log --out app.ron").stdout;
        !text.contains("They keep their arrival times")
    };
    // It is taken for a chain in about one log in forty, and so in three of twelve with a chance of 0.3%.
    assert!((0..12).filter(&mut has_a_chain).count() <= 2);
}

#[test]
fn a_notebook_that_mostly_stands_idle_is_a_stream() {
    let mut log = on(&[0.0]);
    (0..).zip([5.0, 100.0, 170.0, 400.0]).for_each(|(id, submit)| _ = log.simple_job(id, submit, None, &[4.0; 4]));
    assert_times(log.end(500.0), 500.0, &[(4, 500.0)]);
    assert_eq!(replay(&report("a", 0.0), "")["applications"][0]["kind"], "batch");
}

#[test]
fn micro_batches_come_by_the_clock_and_one_at_a_time() {
    let mut log = on(&[0.0; 2]);
    for id in 0..6 {
        marked_job(&mut log, id, 30.0 * f64::from(id), ("streaming.sql.batchId", &id.to_string()), &[10.0; 4]);
    }
    // On one executor a batch takes 40 s, and the next starts when it has ended.
    assert_times(log.end(180.0), 180.0, &[(4, 180.0), (16, 180.0)]);
    let forecast = &replay(&log, "--set cluster.nodes=1")["applications"][0];
    assert_near(&forecast["predicted"]["mean_job_time"], 40.0, 1e-9);
    assert_near(&forecast["prediction"]["time"], 240.0, 0.01);
}

/// One executor is there throughout. A job of two stages comes at 10 s. A second executor is asked for a second later
/// and comes 4 s after that, works until 35 s, is given up 20 s later, and is gone after 3 s more.
fn elastic() -> Log {
    let mut log = on(&[0.0, 15.0]);
    last(&mut log)["Executor Info"]["Request Time"] = log.moment(11.0).into();
    let settings = [("enabled", "true"), ("minExecutors", "1"), ("maxExecutors", "2"), ("executorIdleTimeout", "20s")];
    for (key, value) in settings.into_iter().chain([("shuffleTracking.timeout", "20s")]) {
        log.set(&format!("spark.dynamicAllocation.{key}"), value);
    }
    let mapped = log.job(0, 10.0, None, &[(0, 0), (1, 1)]).stage(0, &[], 10.0, &[15.0, 10.0]);
    let end = log.stage(1, &[0], mapped, &[10.0, 10.0]);
    log.event("ExecutorRemoved", json!({"Timestamp": log.moment(58.0), "Executor ID": "1"}));
    log.job_end(0, end).end(200.0);
    log
}

#[test]
fn a_log_is_replayed_under_its_policy_and_under_others() {
    let cost = |log: &Log, flags: &str| replay(log, flags)["applications"][0]["predicted"]["executor_seconds"].clone();
    let law = |idle, tracking| {
        format!("--set control.law.executorIdleTimeout={idle} --set control.law.shuffleTrackingTimeout={tracking}")
    };
    assert_eq!(replay(&elastic(), "")["applications"][0]["recorded"]["executor_seconds"], 243.0);
    for (flags, right) in [
        (String::new(), 243.0),
        (law(5, 5), 228.0),
        // Its output holds it, though its job has ended.
        (law(5, 50), 273.0),
        (law(5, 1000), 385.0),
        ("--set control.min_nodes=2".to_owned(), 400.0),
        // Alone, the first executor needs 45 s for the job where the two needed 25 s.
        ("--set control.max_nodes=1".to_owned(), 220.0),
        ("--set cluster.nodes=2".to_owned(), 400.0),
        ("--set control=None".to_owned(), 400.0),
        ("--set control=(law:DynamicAllocation(executorIdleTimeout:20),min_nodes:2,max_nodes:3)".to_owned(), 400.0),
    ] {
        assert_near(&cost(&elastic(), &flags), right, 0.5);
    }
    let mut log = elastic();
    assert_near(&cost(log.set("spark.shuffle.service.enabled", "true"), &law(5, 1000)), 228.0, 0.5);
}

/// Executors of one slot that come at these times, with no `Request Time`, under these settings of dynamic allocation.
fn dynamic(arrivals: &[f64], settings: &[(&str, &str)]) -> Log {
    let mut log = on(arrivals);
    for (key, value) in [("enabled", "true")].iter().chain(settings) {
        log.set(&format!("spark.dynamicAllocation.{key}"), value);
    }
    log
}

#[track_caller]
fn assert_simulated(log: &Log, cost: f64, job_time: f64) {
    let result = replay(log, "");
    for figures in ["recorded", "simulated"].map(|key| &result["applications"][0][key]) {
        assert_near(&figures["executor_seconds"], cost, 0.5);
        assert_near(&figures["mean_job_time"], job_time, 0.2);
    }
    assert_eq!(result["warnings"], json!([]));
}

#[test]
fn executors_that_came_unasked_are_there_from_the_start() {
    let mut log = dynamic(&[5.0; 6], &[]);
    let end = log.simple_job(0, 3.0, None, &[2.0]);
    let end = log.simple_job(1, end + 3.0, None, &[10.0; 6]);
    assert_simulated(log.end(end), 6.0 * 15.0, (4.0 + 10.0) / 2.0);
}

#[test]
fn an_executor_that_was_granted_comes_though_it_is_no_longer_needed() {
    // It is asked for at 11 s, when a task has waited for a second, and that task starts at 12 s.
    let mut log = dynamic(&[0.0], &[("minExecutors", "1"), ("executorIdleTimeout", "20s")]);
    log.simple_job(0, 10.0, None, &[2.0, 2.0]);
    log.executors(&[19.0]);
    // The first has then been idle for longer, so it is the one to go.
    log.event("ExecutorRemoved", json!({"Timestamp": log.moment(37.0), "Executor ID": "0"}));
    assert_simulated(log.end(100.0), 37.0 + 81.0, 4.0);
    // Spark may credit it to a request that came later.
    let added = log.events.iter().rposition(|event| event["Event"] == "SparkListenerExecutorAdded").unwrap();
    log.events[added]["Executor Info"]["Request Time"] = log.moment(18.5).into();
    assert_simulated(&log, 37.0 + 81.0, 4.0);
}

#[test]
fn a_cluster_has_no_more_room_than_it_gave_to_a_long_backlog() {
    for start in ["1", "30"] {
        let arrivals = if start == "1" { [2.0, 12.0] } else { [2.0, 2.0] };
        let mut log = dynamic(&arrivals, &[("initialExecutors", start), ("maxExecutors", "50")]);
        let end = log.simple_job(0, 2.0, None, &[10.0; 21]);
        assert_simulated(log.end(end), 2.0 * end - arrivals[0] - arrivals[1], 110.0);
    }
}

#[test]
fn executors_that_are_still_leaving_speed_the_next_requests() {
    let desk = Desk::new();
    desk.write(
        "a.ron",
        "(workload: (arrivals: Listed([(at: 25, map: [10, 10, 10, 10])])), cluster: (nodes: 3, boot: 2), \
         control: (law: DynamicAllocation(executorIdleTimeout: 20), min_nodes: 0, max_nodes: 9))",
    );
    // Three are given up at 20 s. Spark adds 1 to those that it counts at 26 s, 2 at 27 s, and the last at 28 s.
    for (release, right) in [(0, 15.0), (10, 13.0)] {
        let run = desk.json(&format!("run a.ron --set cluster.release={release}"));
        assert_near(&run["metrics"]["response_time"]["mean"], right, 0.15);
    }
}

#[test]
fn a_tuning_that_shuffle_output_defeats_names_its_timeout() {
    let desk = Desk::new();
    desk.write(
        "a.ron",
        "(workload: (arrivals: Listed([(at: 0, map: [9, 9, 9], reduce: [1]), (at: 600, map: [9])])), \
         cluster: (nodes: 3), control: (law: DynamicAllocation, max_nodes: 3))",
    );
    let warnings = |flags: &str| {
        let line = format!("tune a.ron --target response_time<=99 --budget 12 --replications 1 {flags} --json");
        desk.run(&line).json()["warnings"].to_string()
    };
    let idle = "--vary control.law.executorIdleTimeout=5..60";
    assert!(warnings(idle).contains("control.law.shuffleTrackingTimeout"));
    for flags in [String::new(), format!("{idle} --set cluster.shuffle_service=true")] {
        assert!(!warnings(&flags).contains("shuffle output"), "{flags}");
    }
}

#[test]
fn a_tuning_does_not_warn_of_a_percentile_that_is_no_target() {
    let desk = real("trickle");
    desk.json("import log --as stream --out a.ron");
    let line = "tune a.ron --target response_time<=99 --budget 12 --replications 2 --final-replications 4 --json";
    let result = desk.run(line).json();
    assert_eq!(result["judgements"][0]["tuned"]["response_time_p99"]["doubtful"], true, "{result}");
    assert!(!result["warnings"].to_string().contains("response_time_p9"), "{result}");
}

#[test]
fn a_replay_says_when_shuffle_output_holds_the_executors() {
    let mut log = on(&[0.0; 2]);
    log.job(0, 1.0, None, &[(0, 0), (1, 1)]);
    let end = log.stage(0, &[], 1.0, &[1.0; 2]);
    let end = log.stage(1, &[0], end, &[1.0; 2]);
    let desk = Desk::new();
    desk.write("log", log.job_end(0, end).end(end).text());
    let says =
        |more| desk.run(&format!("replay log --set control.max_nodes=2 {more}")).stdout.contains("its shuffle output");
    assert_eq!(["", "--set control.law.shuffleTrackingTimeout=5"].map(says), [true, false]);
}

#[test]
fn executors_are_paid_for_while_they_load_their_plugins() {
    let mut log = on(&[2.0; 2]);
    log.set("spark.plugins", "gpu").job(0, 3.0, None, &[(0, 0)]);
    log.task(0, 0, "Success", (0, 12.0, 20.0)).task(0, 1, "Success", (1, 12.0, 20.0)).stage_end(0, &[], 3.0, 20.0);
    assert_simulated(log.job_end(0, 20.0).end(20.0), 36.0, 17.0);
    assert_near(&replay(&log, "--set cluster.nodes=1")["applications"][0]["predicted"]["executor_seconds"], 26.0, 1e-9);
}

#[test]
fn cached_data_holds_its_executors() {
    let mut log = elastic();
    let stage = log.events.iter_mut().find(|event| event["Event"] == "SparkListenerStageCompleted").unwrap();
    stage["Stage Info"]["RDD Info"] = json!([{"RDD ID": 0, "Storage Level": {"Use Memory": true}}]);
    let cost = |flags| replay(&log, flags)["applications"][0]["predicted"]["executor_seconds"].clone();
    assert_near(&cost("--set cluster.release=0"), 385.0, 0.5);
    assert_near(&cost("--set cluster.release=0 --set control.law.cachedExecutorIdleTimeout=60"), 280.0, 0.5);
}

#[test]
fn an_imported_stream_has_its_policy_its_boot_and_its_release() {
    let desk = Desk::new();
    desk.write("log", elastic().text()).json("import log --as stream --out app.ron");
    let text = desk.read("app.ron");
    assert!(
        ["boot: 4", "release: 3", "executorIdleTimeout: 20", "max_nodes: 2"].iter().all(|it| text.contains(it)),
        "{text}"
    );
    assert_near(&desk.json("run app.ron")["metrics"]["response_time"]["mean"], 25.0, 0.2);
}

#[test]
fn a_new_executor_s_first_task_is_slower_wherever_it_falls() {
    // Four executors each took 3 s more for their first task. One executor takes that once.
    let mut log = on(&[0.0; 4]);
    let end = log.simple_job(0, 0.0, None, &[&[4.0; 4][..], &[1.0; 4]].concat());
    let end = log.simple_job(1, end, None, &[1.0; 8]);
    assert_near(&replay(log.end(end), "--as stream --set cluster.nodes=1")["jobs"][0]["simulated"], 19.0, 0.01);
}

#[test]
fn a_trickle_of_tasks_keeps_every_executor_as_it_did_in_spark() {
    // Spark kept all four until 296 s. If tasks always went to one, the others would be gone by 170 s.
    let result = real("trickle").json("replay log");
    let forecast = &result["applications"][0];
    let cost = number(&forecast["recorded"]["executor_seconds"]);
    assert_near(&forecast["predicted"]["executor_seconds"], cost, 0.15 * cost);
    let steps = forecast["executors_over_time"].as_array().unwrap();
    assert!(number(&steps.iter().find(|step| number(&step["time"]) > 250.0).unwrap()["simulated"]) > 3.0);
}

#[test]
fn pools_share_the_slots_as_they_did_in_spark() {
    let result = real("fair").json("replay log");
    assert_near(&result["jobs"][0]["simulated"], 12.6, 0.6);
    assert_eq!(result["warnings"], json!([]));
}

#[test]
fn tasks_whose_events_were_lost_still_count() {
    // Twenty tasks of 10 s on two executors.
    for kept in [0, 10] {
        let mut log = on(&[0.0; 2]);
        let end = log.simple_job(0, 0.0, None, &[10.0; 20]);
        log.events.retain(|event| event["Task Info"]["Index"].as_u64().is_none_or(|index| index < kept));
        log.events
            .iter_mut()
            .filter_map(|event| event.get_mut("Stage Info"))
            .for_each(|it| it["Number of Tasks"] = 20.into());
        assert_times(log.end(end), 100.0, &[(4, 50.0)]);
        let missing = format!("lacks the TaskEnd events of {} tasks", 20 - kept);
        assert!(replay(&log, "")["warnings"].to_string().contains(&missing));
    }
}

#[test]
fn an_executor_that_takes_the_place_of_another_is_no_late_arrival() {
    let mut log = on(&[0.0; 2]);
    log.simple_job(0, 0.0, None, &[10.0; 4]);
    for id in ["0", "1"] {
        log.event("ExecutorRemoved", json!({"Timestamp": log.moment(21.0), "Executor ID": id}));
    }
    log.executors(&[22.0; 2]).job(1, 22.0, None, &[(1, 1)]);
    log.task(1, 0, "Success", (2, 22.0, 42.0)).task(1, 1, "Success", (3, 22.0, 42.0)).stage_end(1, &[], 22.0, 42.0);
    assert_times(log.job_end(1, 42.0).end(42.0), 42.0, &[(2, 42.0)]);
}

#[test]
fn an_exit_code_of_0_is_no_success_if_the_last_job_failed() {
    let crash = real("crash");
    assert_eq!(crash.json("replay log")["jobs"][0]["outcome"], "failed");
    assert!(crash.run("replay log").stdout.contains("It did not succeed"));

    let mut log = report("a", 0.0);
    last(&mut log)["ExitCode"] = 0.into();
    last(log.job(3, 26.5, None, &[(3, 3)]).job_end(3, 27.01))["Job Result"]["Result"] = "JobFailed".into();
    assert_eq!(replay(&log, "")["jobs"][0]["outcome"], "killed");
}

#[test]
fn a_barrier_stage_needs_a_slot_for_every_task() {
    let desk = real("barrier");
    desk.run("replay log --set cluster.cores=2 --set cluster.slots=Shared(2)")
        .assert_fails(2, &["on 2 slots Spark fails", "barrier stage"]);
    desk.run("replay log --set control.max_nodes=4").assert_fails(2, &["under a policy Spark fails"]);
    assert_near(&desk.json("replay log --set cluster.nodes=2")["jobs"][0]["simulated"], 4.33, 0.05);
}

#[test]
fn only_a_resource_profile_that_a_stage_uses_is_warned_of() {
    let mut log = report("a", 0.0);
    log.event("ResourceProfileAdded", json!({"Resource Profile Id": 1}));
    assert_eq!(replay(&log, "")["warnings"], json!([]));
    log.events
        .iter_mut()
        .filter_map(|event| event.get_mut("Stage Info"))
        .for_each(|it| it["Resource Profile Id"] = 1.into());
    assert!(replay(&log, "")["warnings"].to_string().contains("other resources"));
}

#[test]
fn what_a_driver_prints_is_no_event_log() {
    let lines = "25/05/06 09:00:00 INFO SparkContext: Running Spark version 3.5.1\n".repeat(5);
    Desk::new().write("driver.log", lines).run("replay driver.log").assert_fails(2, &["this is no event log"]);
}

#[test]
fn advice_stays_within_eight_times_the_recorded_size() {
    let mut log = on(&[0.0]);
    let end = log.simple_job(0, 0.0, None, &[1.0; 512]);
    let forecast = &replay(log.end(end), "")["applications"][0];
    assert_eq!((&forecast["knee"], &forecast["knee_is_limit"]), (&json!(8), &json!(true)));
    let text = Desk::new().write("log", log.text()).run("replay log").stdout;
    assert!(text.contains("still pay at 8") && text.contains("it would take 64.0 s, in a range of"), "{text}");
}

#[test]
fn the_recorded_row_of_executors_that_came_and_went_is_what_was_measured() {
    let text = Desk::new().write("log", elastic().text()).run("replay log").stdout;
    let rows: Vec<_> = text.lines().filter(|line| line.ends_with("recorded")).collect();
    assert_eq!(rows.concat().split_whitespace().collect::<Vec<_>>(), ["up", "to", "2", "200", "0.068", "recorded"]);
}

#[test]
fn no_trained_prediction_is_below_the_least_time() {
    let desk = Desk::new();
    for (id, executors, length) in [("slow", 2, 15.0), ("fast", 8, 10.0)] {
        let mut log = Log::new(id, 0.0);
        let end = log.executors(&vec![0.0; executors]).simple_job(0, 0.0, None, &[length; 16]);
        desk.write(id, log.end(end).text());
    }
    let forecast = &desk.json("replay slow --train fast --set cluster.nodes=16")["applications"][0];
    assert_eq!(forecast["least_time"], 10.0);
    assert!((10.0..15.0).contains(&number(&forecast["prediction"]["time"])));
}
