//! Recorded jobs, simulated with overheads from other jobs.

use serde_json::Value;

use crate::history_files::{rumen, rumen_job};
use crate::support::{Desk, number};

/// A job on one node, which starts `wait` seconds late on a cluster that needs 6 s for a job and 2 s for each task
/// after the first.
fn job(index: u32, submit: f64, wait: f64, works: &[f64]) -> Value {
    let mut next = submit + wait + 6.0;
    let ran = |work: &f64| {
        next += work + 2.0;
        ("a", next - work - 2.0, next - 2.0)
    };
    let maps: Vec<_> = works.iter().map(ran).collect();
    rumen_job(index, submit, next - 2.0, &maps, &[])
}

fn trained() -> Desk {
    let desk = Desk::new();
    let jobs = (1..9).map(|index| job(index, 500.0 * f64::from(index), 0.0, &vec![7.13; index as usize]));
    desk.write("train.json", rumen(jobs));
    desk
}

fn column(result: &Value, key: &str) -> Vec<f64> {
    result["jobs"].as_array().unwrap().iter().map(|job| number(&job[key])).collect()
}

#[test]
fn without_training_jobs_take_their_work_and_their_turn() {
    let desk = Desk::new();
    desk.write("day.json", rumen([job(1, 0.0, 0.0, &[10.0, 12.0]), job(2, 2.0, 24.0, &[10.0])]));
    let result = desk.json("replay day.json");
    assert_eq!((column(&result, "measured"), column(&result, "simulated")), (vec![30.0, 40.0], vec![22.0, 30.0]));
    assert!((number(&result["error"]["median"]) - (8.0 / 30.0 + 0.25) / 2.0).abs() < 1e-12);
    assert_eq!(result["jobs"][1]["id"], "job_1_2");
    assert_eq!(column(&desk.json("replay day.json --set cluster.nodes=3"), "simulated"), [12.0, 10.0]);
    let resized = desk.run("replay day.json --set cluster.nodes=3").stdout;
    assert!(resized.starts_with("On 3 nodes these jobs would take 11.0 s on average, where 35.0 s was measured."));
    assert!(resized.contains("On the recorded cluster the simulation gives 26.0 s,"), "{resized}");
    let row = resized.lines().find(|line| line.starts_with("job_1_2")).unwrap();
    assert_eq!(Vec::from_iter(row.split_whitespace().skip(1)), ["40.0", "30.0", "10.0", "-67%"]);
    assert_eq!(desk.json("replay day.json --set cluster.nodes=3")["error"], result["error"]);
    desk.run("replay day.json --set admission.max_jobs=1").assert_fails(2, &["only `cluster` and `hadoop`"]);
}

#[test]
fn overheads_are_found_in_the_training_jobs() {
    let desk = trained();
    desk.write("day.json", rumen([job(20, 0.0, 0.0, &[4.0, 9.0, 3.3, 5.0])]));
    let result = desk.json("replay day.json --train train.json --report day.html");
    let overheads = &result["clusters"][0]["overheads"];
    assert_eq!(overheads["job"], 6.0);
    // A task's 2 s are its launch and its wait for a heartbeat of 0.3 s.
    assert!((1.7..=2.0).contains(&number(&overheads["launch"])), "{overheads}");
    assert!(number(&result["error"]["median"]) < 0.03, "{result}");
    assert!(desk.read("day.html").contains("time from submission to finish"));

    let run = desk.write("day.ron", result["clusters"][0]["scenario"].as_str().unwrap()).json("run day.ron");
    assert!((number(&run["metrics"]["response_time"]["mean"]) - column(&result, "simulated")[0]).abs() < 1e-9);
}

#[test]
fn recorded_launches_finishes_and_waits_do_not_reach_the_simulation() {
    let desk = trained();
    let replay = |waits: [f64; 3], lingering: i64| {
        let jobs = (20..).zip(waits).map(|(index, wait)| {
            let mut job = job(index, f64::from(index), wait, &[10.0, 5.0]);
            for key in ["launchTime", "finishTime"] {
                job[key] = (job[key].as_i64().unwrap() + lingering).into();
            }
            // Slots must then be told from the attempts.
            job["jobProperties"].take();
            job
        });
        // Naming the replayed file for training too must not let its times in.
        desk.write("day.json", rumen(jobs)).json("replay day.json --train train.json day.json")
    };
    let (queued, overlapping) = (replay([0.0, 20.0, 40.0], 0), replay([300.0, 301.0, 7.0], 9000));
    assert_eq!(queued["clusters"], overlapping["clusters"]);
    assert_eq!(column(&queued, "simulated"), column(&overlapping, "simulated"));
    assert_ne!(column(&queued, "measured"), column(&overlapping, "measured"));
}

#[test]
fn the_capacity_scheduler_lets_jobs_in_two_at_a_time() {
    // Six jobs come at once, and start in pairs 10 s apart although each has a node.
    let burst = |first: u32, scheduler: &str| {
        rumen((0..6).zip(["a", "b", "c", "d", "e", "f"]).map(|(index, host)| {
            let start = 5.0 + 10.0 * f64::from(index / 2);
            let mut job = rumen_job(first + index, 0.0, start + 30.0, &[(host, start, start + 30.0)], &[]);
            job["jobProperties"]["mapred.jobtracker.taskScheduler"] = scheduler.into();
            job
        }))
    };
    let desk = Desk::new();
    desk.write("train.json", burst(0, "CapacityTaskScheduler"));
    for (scheduler, last) in [("CapacityTaskScheduler", 55.0), ("JobQueueTaskScheduler", 35.0)] {
        let result = desk.write("day.json", burst(10, scheduler)).json("replay day.json --train train.json");
        let times = column(&result, "simulated");
        assert!((times[0] - 35.0).abs() < 0.5 && (times[5] - last).abs() < 0.5, "{scheduler}: {times:?}");
    }
}

#[test]
fn reduce_slots_turn_over_at_their_own_pace() {
    // A map slot stands empty for 3 s between tasks, and a reduce slot not at all.
    let job = |index: u32, maps: u32, reduces: u32| {
        let submit = 1000.0 * f64::from(index);
        let last_map = submit + 5.0 * f64::from(maps);
        let maps: Vec<_> =
            (0..maps).map(|map| submit + 5.0 * f64::from(map)).map(|at| ("a", at + 3.0, at + 5.0)).collect();
        let reduces: Vec<_> =
            (0..reduces).map(|task| last_map + f64::from(task)).map(|at| ("a", at, at + 1.0)).collect();
        rumen_job(index, submit, last_map + reduces.len() as f64, &maps, &reduces)
    };
    let desk = Desk::new();
    desk.write("train.json", rumen((1..6).map(|index| job(index, 10 * index, 4))));
    let result = desk.write("day.json", rumen([job(9, 2, 100)])).json("replay day.json --train train.json");
    let overheads = &result["clusters"][0]["overheads"];
    assert_eq!([&overheads["launch"], &overheads["reduce_launch"]].map(number), [3.0, 0.0]);
    assert_eq!(column(&result, "simulated"), [110.0]);
}

#[test]
fn a_job_of_several_maps_waits_for_the_last_node_to_ask() {
    // The first map starts after 4 s, and the others 2 s later. Six nodes have a slot each.
    let job = |index: u32, hosts: &[&'static str]| {
        let submit = 1000.0 * f64::from(index);
        let starts = std::iter::once(submit + 4.0).chain(std::iter::repeat(submit + 6.0));
        let maps: Vec<_> = hosts.iter().zip(starts).map(|(&host, start)| (host, start, start + 10.0)).collect();
        rumen_job(index, submit, maps[maps.len() - 1].2, &maps, &[])
    };
    let desk = Desk::new();
    desk.write("train.json", rumen([job(1, &["a", "b", "c"]), job(2, &["d", "e", "f"])]));
    let result =
        desk.write("day.json", rumen([job(3, &["a"]), job(4, &["b", "c"])])).json("replay day.json --train train.json");
    let times = column(&result, "simulated");
    assert!((times[0] - 14.0).abs() < 0.35 && (times[1] - 16.0).abs() < 0.35, "{times:?}");
}

#[test]
fn a_slot_that_no_task_ever_got_is_not_used() {
    // Two hosts with two slots, one of which the application master holds.
    let maps = [("a", 0.0, 9.0), ("a", 0.0, 9.0), ("b", 0.0, 9.0), ("b", 9.0, 18.0)];
    let mut job = rumen_job(1, 0.0, 18.0, &maps, &[]);
    job["jobProperties"]["mapreduce.framework.name"] = "yarn".into();
    let result = Desk::new().write("day.json", rumen([job])).json("replay day.json");
    assert_eq!(column(&result, "simulated"), [18.0]);
}
