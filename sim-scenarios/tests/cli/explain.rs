//! `run --explain`, against cases worked by hand from the rules.

use std::process::Stdio;

use serde_json::Value;

use crate::support::{Desk, number};

fn events(run: &Value) -> impl Iterator<Item = (f64, &str)> {
    let events = run["explanation"]["events"].as_array().unwrap().iter();
    events.map(|event| (number(&event["time"]), event["text"].as_str().unwrap()))
}

/// The whole story of a scenario, a line for each event.
fn story(scenario: &str, flag: &str) -> String {
    let run = Desk::new().write("case.ron", scenario).json(&format!("run case.ron {flag}"));
    assert_eq!(run["explanation"]["complete"], true);
    events(&run).map(|(time, text)| format!("\n{time} {text}")).collect()
}

#[track_caller]
fn assert_tells(story: &str, lines: &[&str]) {
    let mut told = story.lines();
    for line in lines {
        assert!(told.any(|told| told == *line), "no {line:?} in its place in:{story}");
    }
}

#[test]
fn jobs_meet_the_proxy_a_queue_and_an_outage() {
    let desk = Desk::new();
    desk.write(
        "case.ron",
        "(workload: (arrivals: Listed([(at: 0, map: [4, 6], reduce: [3]), (at: 1, map: [2]), (at: 2, map: [1])])),
          cluster: (nodes: 2), admission: (max_jobs: 2), failures: (outages: [(node: 1, at: 5, down: 2.5)]))",
    );
    let expected = "\
The first replication, event by event. Jobs, tasks and nodes count from 0.
The cluster starts with 2 nodes; a node has 1 core and 1 slot. The proxy lets in 2 jobs at a time.

time (s)  what happens
     0.0  Job 0 arrives with 2 maps and 1 reduce, which makes 1 job in the cluster.
          Map 0 of job 0 starts on node 0, with 4 s of work.
          Map 1 of job 0 starts on node 1, with 6 s of work.
     1.0  Job 1 arrives with 1 map, which makes 2 jobs in the cluster.
          Job 1 has to wait for a slot.
     2.0  Job 2 arrives, and the proxy rejects it: the cluster holds 2 jobs, and the limit is 2.
     4.0  Map 0 of job 0 finishes on node 0.
          Map 0 of job 1 starts on node 0, with 2 s of work.
     5.0  Node 1 goes down in an outage of 2.5 s.
          Map 1 of job 0 is cut off with 1 s of work left. It will start over.
     6.0  Map 0 of job 1 finishes on node 0.
          Job 1 completes. Its response time is 5 s, of which 3 s passed before it started.
          Map 1 of job 0 starts on node 0, with 6 s of work.
     7.5  Node 1 is up again.
    12.0  Map 1 of job 0 finishes on node 0.
          Job 0 has done its maps, and moves on to its reduces.
          Reduce 0 of job 0 starts on node 0, with 3 s of work.
    15.0  Reduce 0 of job 0 finishes on node 0.
          Job 0 completes. Its response time is 15 s.

It ends at 15 s.

";
    assert_eq!(desk.run("run case.ron --explain").stdout, expected.to_owned() + &desk.run("run case.ron").stdout);
}

#[test]
fn nodes_wait_for_the_one_crew() {
    let scenario = "(workload: (arrivals: Listed([(at: 9, map: [2])])), cluster: (nodes: 2),
        failures: (uptime: 10, repair: 3, crews: 1, recovery: Resume), run: (until: Time(16)))";
    let expected = "
9 Job 0 arrives with 1 map, which makes 1 job in the cluster.
9 Job 0 starts its first task.
10 Node 0 breaks down.
10 A crew begins to repair node 0, which will take 3 s.
10 Node 1 breaks down.
10 Node 1 has to wait for a crew, since none is free.
13 The crew has repaired node 0.
13 Node 0 is up again.
13 A crew begins to repair node 1, which will take 3 s.
14 Job 0 completes. Its response time is 5 s.
16 The crew has repaired node 1.
16 Node 1 is up again.";
    assert_eq!(story(scenario, "--explain=jobs"), expected);
}

#[test]
fn a_controller_grows_the_cluster_and_a_schedule_drains_it() {
    let controlled = "(workload: (arrivals: Listed([(at: 0, map: [25])])), cluster: (nodes: 1, boot: 4),
        sensors: (period: 10, window: 10), control: (law: Threshold(signal: Cpu, high: 0.9, add: 1), max_nodes: 2))";
    assert_tells(
        &story(controlled, "--explain"),
        &[
            "10 The controller reads its sensors: 1 job in the cluster, and none completed lately.",
            "10 The controller grows the cluster from 1 to 2 nodes.",
            "10 Node 1 begins to boot.",
            "14 Node 1 has booted, and takes tasks.",
        ],
    );
    let scheduled = "(workload: (arrivals: Listed([(at: 0, map: [4, 4, 4, 4]), (at: 9, map: [1])])),
        cluster: (nodes: Steps([(0, 2), (1, 1)]), slots: Shared(2)), admission: (max_jobs: Steps([(0, 5), (2, 3)])))";
    assert_tells(
        &story(scheduled, "--explain"),
        &[
            "0 Map 2 of job 0 starts on node 0, with 4 s of work. 2 tasks now share 1 core.",
            "1 The scenario shrinks the cluster from 2 to 1 node.",
            "1 Node 1 drains: it takes no new task, and will leave when it is empty.",
            "2 The scenario sets the proxy's limit to 3 jobs.",
            "8 Node 1 leaves the cluster.",
        ],
    );
}

#[test]
fn hadoop_starts_a_reduce_early_and_notices_a_lost_node_late() {
    let scenario = "(workload: (arrivals: Listed([(at: 0, map: [2, 10], shuffle: [2], reduce: [1])])),
        cluster: (nodes: 2, slots: Split(map: 1, reduce: 1)), failures: (outages: [(node: 1, at: 5, down: 100)]),
        hadoop: (slow_start: 0.5, job_launch: 1, node_expiry: 3))";
    assert_tells(
        &story(scenario, "--explain"),
        &[
            "1 Job 0 is launched, and its maps are ready.",
            "3 Reduce 0 of job 0 starts early on node 0, with 3 s of work.",
            "4 Reduce 0 of job 0 has fetched what it can, and holds its slot until the maps are done.",
            "5 Map 1 of job 0 is cut off with 6 s of work left. It will start over once the master knows.",
            "8 The master has not heard from node 1 for too long, and gives it up.",
            "18 Reduce 0 of job 0 on node 0 gets to work.",
            "20 Job 0 completes. Its response time is 20 s, of which 1 s passed before it started.",
        ],
    );
}

#[test]
fn a_speculative_copy_wins_and_a_disk_is_lost() {
    let slow = "(workload: (arrivals: Listed([(at: 0, map: [2, 2])])),
        cluster: (nodes: 2, groups: [(nodes: 1, speed: 0.1)]), hadoop: (speculation: (after: 3)))";
    assert_tells(
        &story(slow, "--explain"),
        &[
            "3 Map 0 of job 0 on node 0 looks slow, so the master races a speculative copy against it.",
            "5 Map 0 of job 0 finishes on node 1.",
            "5 Map 0 of job 0 on node 0 is killed, since the other attempt won.",
        ],
    );
    let stored = "(workload: (arrivals: Listed([(at: 12, map: [1])])), cluster: (nodes: 1), hadoop: (max_attempts: 1),
        failures: (uptime: 10, repair: 1), storage: (blocks: 2, replicas: 1, disk_loss: 1, read_timeout: 2))";
    assert_tells(
        &story(stored, "--explain"),
        &[
            "10 Node 0 loses its disk, with 2 replicas. That leaves 2 blocks with no replica.",
            "12 Map 0 of job 0 on node 0 cannot read its block: the nodes that are up have no replica.",
            "14 Job 0 fails, because one of its tasks has failed too often.",
        ],
    );
}

#[test]
fn the_story_is_of_the_runs_own_first_replication_and_changes_no_result() {
    let (desk, line) = (Desk::new(), "run mm1 --set run.until=Jobs(500) --set run.replications=2");
    let mut run = desk.json(&format!("{line} --explain=jobs --explain-events 100000 --jobs-csv jobs.csv"));
    let told: Vec<_> = events(&run).filter(|(_, text)| text.contains("completes")).map(|(time, _)| time).collect();
    let rows = desk.rows("jobs.csv").into_iter().filter(|row| row["replication"] == "0");
    assert_eq!(told, rows.filter_map(|row| row["finish"].parse().ok()).collect::<Vec<f64>>());
    assert_eq!(told.len() as f64, 500.0 + number(&run["warmup"]["jobs"]));
    run.as_object_mut().unwrap().shift_remove("explanation");
    assert_eq!(run, desk.json(line));
}

#[test]
fn a_long_run_is_told_in_short_from_any_time() {
    let desk = Desk::new();
    let text = desk.run("run mm1 --explain").stdout;
    assert!(text.lines().count() < 70 && text.contains("It goes on.") && text.contains("response_time"), "{text}");
    let line = "run mm1 --set run.until=Jobs(2000) --explain";
    let (all, late) =
        (desk.json(&format!("{line} --explain-events 9000")), desk.json(&format!("{line} --explain-from 10min")));
    assert!(events(&late).eq(events(&all).filter(|(time, _)| *time >= 600.0).take(40)));
    assert_eq!(late["explanation"]["complete"], false);
    desk.run("run mm1 --explain --shard 1/2").assert_fails(2, &["--explain", "--shard"]);
}

#[test]
fn a_run_that_cannot_end_is_told_up_to_there_with_its_names_as_text() {
    let desk = Desk::new();
    let jobs = r#"[(at: 1, map: [1], class: "\u{1b}[2J"), (at: 2, map: [1], class: "b")]"#;
    let done = desk
        .write("c.ron", format!("(workload: (arrivals: Listed({jobs})), cluster: (nodes: Steps([(0, 1), (0.5, 0)])))"))
        .run("run c.ron --explain");
    done.assert_fails(3, &["no node"]);
    assert!(done.stdout.contains("Job 1 has to wait for a slot.\n\nIt stops at 2 s"), "{}", done.stdout);
    assert!(done.stdout.contains(r"Job 0 (\u{1b}[2J) arrives"));
}

#[test]
fn a_closed_pipe_ends_the_story_quietly_and_files_are_still_written() {
    let desk = Desk::new();
    let mut command =
        desk.command("run mm1 --set run.until=Jobs(4000) --explain --explain-events 9000 --report r.html");
    let mut child = command.stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap();
    drop(child.stdout.take());
    let output = child.wait_with_output().unwrap();
    assert!(output.status.success() && !String::from_utf8_lossy(&output.stderr).contains("error"), "{output:?}");
    assert_eq!(desk.files(), ["r.html"]);
}

#[test]
fn it_tells_what_the_scheduler_ranks_by() {
    let jobs = "[(at: 0, map: [4]), (at: 1, map: [2, 3], reduce: [1], priority: 7)]";
    for (scheduler, line) in
        [("Priority", "1 Job 1 has priority 7."), ("ShortestFirst", "1 Job 1 has 6 s of work in all.")]
    {
        let scenario = format!("(workload: (arrivals: Listed({jobs})), cluster: (nodes: 1, scheduler: {scheduler}))");
        assert_tells(&story(&scenario, "--explain"), &[line, "1 Job 1 has to wait for a slot."]);
    }
}

#[test]
fn stages_are_told_by_their_names() {
    let scenario = r#"(workload: (arrivals: Listed([(at: 0, stages: [
        (name: "scan", work: [3, 4]), (name: "join", after: ["scan"], delay: 2, work: [1])])])), cluster: (nodes: 2))"#;
    assert_tells(
        &story(scenario, "--explain"),
        &[
            "0 Job 0 arrives with 3 tasks, which makes 1 job in the cluster.",
            r#"0 Task 1 of stage "scan" of job 0 starts on node 1, with 4 s of work."#,
            r#"4 Stage "scan" of job 0 is done."#,
            r#"6 Stage "join" of job 0 is ready."#,
            "7 Job 0 completes. Its response time is 7 s.",
        ],
    );
}

#[test]
fn jobs_give_up_and_tasks_are_suspended() {
    let impatient =
        "(workload: (arrivals: Clients(count: 2, think: 1), jobs: [(patience: 3, map: (tasks: 1, work: 9))]),
        cluster: (nodes: 1), run: (until: Time(4)))";
    assert_tells(&story(impatient, "--explain"), &["4 Job 1 runs out of patience, and leaves."]);
    let urgent = "(workload: (arrivals: Listed([(at: 0, map: [9]), (at: 2, map: [1])])),
        cluster: (nodes: 1, scheduler: ShortestRemaining))";
    assert_tells(
        &story(urgent, "--explain"),
        &[
            "2 Map 0 of job 0 on node 0 is suspended, and gives its slot to a job that ranks before its own.",
            "3 Map 0 of job 0 starts on node 0, with 7 s of work.",
        ],
    );
}
