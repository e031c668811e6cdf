//! The tables of jobs that schedulers export, and tables that only look like SWIM's.

use std::io::Write;

use crate::support::{Desk, Done, number};

fn desk(table: impl AsRef<[u8]>, fields: &str) -> Desk {
    let (desk, rest) = (Desk::new(), "cluster: (nodes: 64), run: (replications: 1)");
    desk.write("t", table).write("a.ron", format!("(workload: (arrivals: Trace(path: \"t\", {fields})), {rest})"));
    desk
}

fn check(table: &str, fields: &str) -> Done {
    desk(table, fields).run("check a.ron --json")
}

/// Each job's class, arrival and finish on an idle cluster, and the tasks of them all.
#[track_caller]
fn jobs(table: impl AsRef<[u8]>, fields: &str) -> String {
    let desk = desk(table, fields);
    let tasks = desk.json("run a.ron --jobs-csv jobs.csv")["tasks"]["map"].clone();
    let rows = desk.rows("jobs.csv");
    let jobs = rows.iter().map(|row| format!("{} {} {}, ", row["class"], row["arrival"], row["finish"]));
    format!("{}{tasks} tasks", jobs.collect::<String>())
}

const SACCT: &str = "JobID|Submit|Start|End|Elapsed|NCPUS|Partition|State\n\
    11|2025-05-06T09:00:00|2025-05-06T09:00:05|2025-05-06T09:10:05|00:10:00|4|short|COMPLETED\n\
    11.batch|2025-05-06T09:00:05|2025-05-06T09:00:05|2025-05-06T09:10:05|00:10:00|4||COMPLETED\n\
    11.0|2025-05-06T09:00:06|2025-05-06T09:00:06|2025-05-06T09:10:05|00:09:59|4||COMPLETED\n\
    12_3|2025-05-06T10:00:00|2025-05-06T10:00:00|2025-05-07T10:00:00|1-00:00:00|1|long|CANCELLED by 7\n";
const SLURM_JOBS: &str = "short 0.0 600.0, long 3600.0 90000.0, 5 tasks";

/// `SACCT` with only these fields.
fn sacct(fields: &[usize], line: impl Fn(Vec<&str>) -> String) -> String {
    let pick = |row: &'static str| fields.iter().map(|&field| row.split('|').nth(field).unwrap()).collect();
    SACCT.lines().map(|row| line(pick(row)) + "\n").collect()
}

#[test]
fn sacct_gives_the_same_jobs_in_each_of_its_formats() {
    let parsable = |fields: &[usize]| sacct(fields, |cells| cells.join("|"));
    let aligned = sacct(&[0, 1, 4, 5, 6, 7], |cells| cells.iter().map(|cell| format!("{cell:>19} ")).collect());
    let ruler = format!("\n{}\n", format!("{} ", "-".repeat(19)).repeat(6));
    let job = |id: u32, submit: u32, elapsed: u32, cpus: u32, partition: &str| {
        format!(
            r#"{{"job_id": {id}, "partition": "{partition}", "state": {{"current": ["COMPLETED"]}},
            "time": {{"submission": {submit}, "start": {submit}, "end": {}, "elapsed": {elapsed}}},
            "steps": [{{"time": {{"elapsed": 9}}}}],
            "tres": {{"allocated": [{{"type": "mem", "count": 8000}}, {{"type": "cpu", "count": {cpus}}}]}}}}"#,
            submit + elapsed
        )
    };
    let (short, long) = (job(11, 1_746_522_000, 600, 4, "short"), job(12, 1_746_525_600, 86_400, 1, "long"));
    for table in [
        SACCT.to_owned(),
        SACCT.replace('\n', "|\n"),
        SACCT.replace('|', ","),
        SACCT.replace("00:10:00|4|short", "10:00|4|short"),
        SACCT.replace("Elapsed", "ElapsedRaw").replace("|00:10:00", "|600").replace("1-00:00:00", "86400"),
        SACCT.replace("NCPUS", "AllocTRES").replace("|4|", "|billing=8,cpu=4,mem=8G|").replace("|1|", "|cpu=1,node=1|"),
        parsable(&[0, 1, 2, 3, 5, 6]),
        parsable(&[1, 4, 5, 6]),
        aligned.replacen('\n', &ruler, 1).replace("11.batch", "  11.ba+"),
        format!(r#"{{"meta": {{"plugin": {{"name": "Slurm"}}}}, "jobs": [{short}, {long}], "errors": []}}"#),
    ] {
        assert_eq!(jobs(&table, ""), SLURM_JOBS, "{table}");
        assert_eq!(check(&table, "").stderr.lines().filter(|line| line.contains("left out")).count(), 0);
    }
    assert_eq!(jobs(SACCT, r#"where: "State=COMPLETED", class: "JobID""#), "11 0.0 600.0, 4 tasks");
}

#[test]
fn a_quote_in_a_jobs_name_loses_no_job() {
    let table = "JobID|JobName|Submit|Elapsed|NCPUS|Partition\n\
                 11|\"my job|2025-05-06T09:00:00|00:10:00|4|short\n\
                 12|5\" disk|2025-05-06T10:00:00|1-00:00:00|1|long\n";
    assert_eq!(jobs(table, ""), SLURM_JOBS);
    for table in [table, &table.replace("5\" disk", "disk")] {
        check(&table.replace('|', ","), "").assert_fails(2, &["quote in this row is not closed"]);
    }
}

#[test]
fn run_times_may_be_iso_durations() {
    assert_eq!(jobs("submit,run_time,class\n0,PT1H30M,a\n10,P1DT5S,b\n", ""), "a 0.0 5400.0, b 10.0 86415.0, 2 tasks");
    assert_eq!(Desk::new().json("check mm1 --set workload.jobs.job.map.work=PT2M")["work_per_job"], 120.0);
}

#[test]
fn jobs_that_slurm_never_ran_or_has_not_finished_are_left_out_and_counted() {
    let table = format!(
        "{SACCT}10|2025-05-06T08:00:00|None|2025-05-06T08:01:00|00:00:00|4|short|CANCELLED by 7\n\
         13_[1-9]|2025-05-06T11:00:00|Unknown|Unknown|00:00:00|1|short|PENDING\n\
         14|2025-05-06T11:00:00|2025-05-06T11:00:00|Unknown|00:03:00|1|short|RUNNING\n"
    );
    let without_times: String = table.replace("|Start|End|", "|Eligible|Comment|");
    for table in [table, without_times] {
        assert_eq!(jobs(&table, ""), SLURM_JOBS);
        check(&table, "").assert_fails(0, &["left out 3 jobs"]);
    }
}

#[test]
fn an_export_that_lacks_something_is_refused_with_the_command_that_has_it() {
    let listing = "Total number of applications (application-types: [], states: [FINISHED] and tags: []):1\n\
                   \x20 Application-Id\tApplication-Name\tQueue\tState\napplication_1_1\tsort\tdefault\tFINISHED\n";
    for (table, phrases) in [
        (&*sacct(&[0, 5, 6, 7], |cells| cells.join("|")), ["no `submit`", "sacct -a -X -P"]),
        (&sacct(&[0, 1, 4], |cells| cells.join("|")), ["no `processors`", "AllocCPUS"]),
        (&sacct(&[1, 4, 5], |cells| cells.join("|")), ["steps of a job", "`run_time`"]),
        (&SACCT.replace("|COMPLETED\n11.b", "|\"COMPLETED\n11.b"), ["t:2", "quote"]),
        (listing, ["no table of times", "ws/v1/cluster/apps"]),
        (r#"{"apps": null}"#, ["without records", "check the query"]),
    ] {
        check(table, "").assert_fails(2, &phrases);
    }
}

#[test]
fn a_yarn_application_keeps_its_core_seconds_and_its_time_after_launch() {
    let app = |queue: &str, [started, launched, finished]: [u64; 3], cores: u32| {
        let [started, launched, finished] =
            [started, launched, finished].map(|at| at * 1000 + at.min(1) * 1_700_000_000_000);
        format!(
            r#"{{"id": "a", "queue": "{queue}", "startedTime": {started}, "launchTime": {launched},
            "finishedTime": {finished}, "elapsedTime": {}, "vcoreSeconds": {cores}, "allocatedVCores": -1,
            "timeouts": {{"timeout": [{{"type": "LIFETIME"}}]}}}}"#,
            finished.max(started) - started
        )
    };
    let apps = [app("b", [120, 0, 145], 100), app("a", [60, 70, 120], 100), app("a", [130, 131, 0], 7)];
    for list in
        [format!(r#"{{"apps": {{"app": [{}]}}}}"#, apps.join(",")), format!("[{}]", apps.join(",")), apps.join("\n")]
    {
        assert_eq!(jobs(&list, ""), "a 0.0 50.0, b 60.0 85.0, 6 tasks");
        check(&list, "").assert_fails(0, &["left out 1 job"]);
    }
}

#[test]
fn the_columns_of_any_table_can_be_named() {
    let table = "user,queued,began,done,took,width\nann,0,5,65,60000,4\nbob,30,30,150,120000,2\ncy,40,-1,-1,-1,1\n";
    let mut fields = String::new();
    for (asked, field) in [
        ("`time`", r#"time: "queued","#),
        ("`run_time`", r#"run_time: "took (ms)","#),
        ("`tasks`", r#"processors: "width","#),
    ] {
        check(table, &fields).assert_fails(2, &[asked, "the columns are user, queued"]);
        fields += field;
    }
    for fields in [&*fields, r#"time: "queued", start: "began", end: "done", tasks: "width","#] {
        assert_eq!(jobs(table, &format!(r#"{fields} class: "user""#)), "ann 0.0 60.0, bob 30.0 150.0, 6 tasks");
    }
    check(table, &fields.replace("width", "widht")).assert_fails(2, &["is `width` meant?"]);
}

#[test]
fn what_a_table_of_jobs_leaves_open_is_refused_with_what_settles_it() {
    for (table, advice, expected) in [
        ("submit,duration\n1700000000000,5\n", r#"run_time: "duration (s)""#, "small 0.0 5.0, 1 tasks"),
        ("submit,work,cpus\n0,5,4\n", r#"tasks: "cpus""#, "job 0.0 5.0, 4 tasks"),
        ("submit,run_time,gpus\n0,5,4\n", "tasks: 1", "small 0.0 5.0, 1 tasks"),
        ("a\t0\t600\t0\t0\t0\nb\t1800\t1200\t0\t0\t0\n", "format: Swim", "small 0.0 2.0, small 1800.0 1802.0, 2 tasks"),
    ] {
        check(table, "").assert_fails(2, &[advice]);
        assert_eq!(jobs(table, advice), expected);
    }
}

#[test]
fn six_columns_of_numbers_are_swims_only_if_they_have_its_gaps() {
    let table = "FlowID, JobID, SubmitTime, RunTime, NProcs, ReqNProcs, Needs\n\
                 0, 1, 0, 600, 4, 4,\n0, 2, 1800, 1200, 2, 2, 1\n0, 3, 3600, 300, 8, 8, 2\n";
    let read = check(table, "").json();
    assert_eq!([&read["jobs"], &read["work_per_job"], &read["files"][0]["span"]].map(number), [3.0, 2400.0, 3600.0]);
    check("a,b,c,d,e,f\njob0,0,0,1,1,1\njob1,60,60,1,1,1\n", "").assert_fails(2, &["no `submit`"]);
    check(table.split_once('\n').unwrap().1, "").assert_fails(2, &["not SWIM's"]);
    // Every tenth job of a day.
    assert_eq!(check("job10\t90\t4\t1\t0\t0\njob20\t200\t7\t1\t0\t0\n", "").json()["jobs"], 2);
}

#[test]
fn a_gzipped_table_is_read_and_a_cut_one_is_refused() {
    let swf =
        "; two jobs\n1 0 0 100 2 -1 -1 2 200 -1 1 1 1 -1 1 -1 -1 -1\n2 50 0 100 2 -1 -1 2 200 -1 1 1 1 -1 1 -1 -1 -1\n";
    for (table, expected) in [(swf, "queue 1 0.0 100.0, queue 1 50.0 150.0, 4 tasks"), (SACCT, SLURM_JOBS)] {
        let mut packer = flate2::write::GzEncoder::new(Vec::new(), flate2::Compression::fast());
        packer.write_all(table.as_bytes()).unwrap();
        let packed = packer.finish().unwrap();
        assert_eq!(jobs(&packed, ""), expected);
        desk(&packed[..packed.len() - 9], "").run("check a.ron").assert_fails(2, &["cannot read"]);
    }
}

#[test]
fn exports_that_overlap_give_each_job_once_and_suspension_is_no_work() {
    assert_eq!(jobs(format!("{SACCT}{}", SACCT.split_once('\n').unwrap().1), ""), SLURM_JOBS);
    let suspended = "JobID|Submit|Start|End|Suspended|NCPUS|Partition\n\
        1|2025-05-06T09:00:00|2025-05-06T09:00:00|2025-05-06T11:00:00|01:30:00|2|a\n";
    assert_eq!(jobs(suspended, ""), "a 0.0 1800.0, 2 tasks");
}

#[test]
fn other_tables_keep_their_rows_and_the_units_of_their_headings() {
    for (table, fields) in [
        ("job_id,submit,elapsed,cpus,class\n1.1,0,60,2,a\netl.2,120,60,2,a\n", ""),
        ("submitMs,durationMs,cpus,class\n0,60000,2,a\n120000,60000,2,a\n", ""),
        ("submit,minutes,cpus,class\n0,1,2,a\n120,1,2,a\n", r#"run_time: "minutes""#),
        ("submit,took_millis,cpus,class\n0,60000,2,a\n120,60000,2,a\n", r#"run_time: "took_millis""#),
    ] {
        assert_eq!(jobs(table, fields), "a 0.0 60.0, a 120.0 180.0, 4 tasks", "{table}");
    }
    for table in ["job_id,submit_ms,elapsed,cpus\n1,0,60000,2\n", "submit_ms,start,end,cpus\n0,0,60000,2\n"] {
        check(table, "").assert_fails(2, &["no unit", "(ms)"]);
    }
    check("submit,duration,cores (thousands)\n0,10,2\n", "").assert_fails(2, &["not a plain count"]);
}
