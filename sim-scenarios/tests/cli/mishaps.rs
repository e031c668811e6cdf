//! Commands that are killed, run out of room or lose their reader. Finished work is kept, and no file is left half done.

use std::process::Stdio;

use crate::history_files::jhist_json;
use crate::support::{Desk, WORKLOAD};

const SWEEP: &str = "sweep a.ron --vary run.seed=1..30 --csv out";
const TUNE: &str = "tune law.ron --budget 96 --replications 4 --final-replications 4 --out out";

/// Each writes the file `out`.
const WRITERS: [&str; 12] = [
    "run a.ron --jobs-csv out",
    "run a.ron --series-csv out",
    "run a.ron --states-csv out",
    "run a.ron --report out",
    "run a.ron --shard 1/2 --out out",
    "solve a.ron --report out",
    "sweep a.ron --vary run.seed=1,2 --csv out",
    "merge shard.json --csv out",
    "compare a.ron --vary cluster.nodes=1,2 --report out",
    "tune law.ron --budget 12 --replications 2 --final-replications 2 --out out",
    "import job.jhist --out out",
    "replay job.jhist --report out",
];

fn desk() -> Desk {
    let (desk, law) = (Desk::new(), "slo: (response_time: 9), control: (law: Hpa, max_nodes: 9)");
    desk.write("a.ron", format!("({WORKLOAD}, cluster: (nodes: 1), run: (until: Time(200), replications: 2))"));
    desk.write("law.ron", format!("({WORKLOAD}, cluster: (nodes: 2), {law}, run: (until: Time(3600)))"));
    desk.write("job.jhist", jhist_json());
    assert_eq!(desk.run("sweep a.ron --vary run.seed=1,2 --shard 1/1 --out shard.json").code, 0);
    desk
}

fn has_draft(desk: &Desk) -> bool {
    desk.files().iter().any(|name| name.starts_with(".mrsim-"))
}

/// Kills `line` without warning as soon as `is_ready` holds.
fn kill(desk: &Desk, line: &str, is_ready: impl Fn() -> bool) {
    // On many cores it could be done before the first look.
    let mut child =
        desk.command(&format!("{line} --threads 1")).stdout(Stdio::null()).stderr(Stdio::null()).spawn().unwrap();
    while !is_ready() {
        assert_eq!(child.try_wait().unwrap(), None, "it ended by itself");
        std::thread::sleep(std::time::Duration::from_millis(1));
    }
    child.kill().and_then(|()| child.wait()).unwrap();
}

/// `line` takes up its checkpoint, and writes what it would have written in one go.
#[track_caller]
fn assert_resumes(desk: &Desk, line: &str) {
    assert!(!desk.path("out").exists());
    assert!(desk.run(line).stdout.contains("from the checkpoint"));
    assert!(!has_draft(desk) && !desk.path("out.checkpoint").exists());
    let resumed = desk.read("out");
    std::fs::remove_file(desk.path("out")).unwrap();
    assert!(!desk.run(line).stdout.contains("from the checkpoint"));
    assert_eq!(resumed, desk.read("out"));
}

#[test]
fn a_killed_sweep_or_tuning_resumes_to_the_same_bytes() {
    for line in [&format!("{SWEEP} --set run.until=Time(200000)"), TUNE] {
        let desk = desk();
        // On Windows the lock keeps others from reading it.
        kill(&desk, line, || desk.path("out.checkpoint").metadata().is_ok_and(|file| file.len() > 4000));
        desk.write("out.checkpoint", desk.read("out.checkpoint") + "{\"key\":\"cut off");
        assert_resumes(&desk, line);
    }
}

#[test]
fn a_killed_run_leaves_the_old_file_and_a_draft_that_the_next_run_removes() {
    let desk = desk();
    desk.write("out", "old");
    kill(&desk, "run a.ron --set run.replications=1e6 --jobs-csv out", || has_draft(&desk));
    assert_eq!(desk.read("out"), "old");
    desk.json("run a.ron --jobs-csv out");
    assert!(!has_draft(&desk));
}

#[test]
fn a_checkpoint_that_was_cut_off_in_its_first_line_starts_anew() {
    desk().write("out.checkpoint", "{\"kind\":\"mrsim sw").json(SWEEP);
}

fn closed_pipe() -> std::io::PipeWriter {
    std::io::pipe().unwrap().1
}

#[test]
fn a_closed_pipe_costs_no_file() {
    let desk = desk();
    for line in WRITERS {
        let status = desk.write("out", "old").command(line).stdout(closed_pipe()).stderr(closed_pipe()).status();
        assert!(status.unwrap().success() && desk.read("out").len() > 50, "{line}");
    }
}

#[cfg(unix)]
#[test]
fn a_run_that_is_stuck_writing_to_a_full_pipe_obeys_a_signal() {
    let (mut reader, pipe) = std::io::pipe().unwrap();
    let line = "run mm1 --set run.until=Jobs(1e9) --jobs-csv /dev/stdout";
    let desk = Desk::new();
    let mut child = desk.command(line).stdout(pipe).stderr(Stdio::null()).spawn().unwrap();
    std::io::Read::read_exact(&mut reader, &mut [0]).unwrap();
    std::thread::sleep(std::time::Duration::from_millis(500));
    std::process::Command::new("sh").args(["-c", &format!("kill -TERM {}", child.id())]).status().unwrap();
    assert_eq!(child.wait().unwrap().code(), Some(3));
}

#[cfg(unix)]
mod without_room {
    use super::*;
    use crate::support::Done;

    /// A shell's limit on the size of files, in `blocks` of 512 or 1024 bytes, stands in for a full disk.
    fn run(desk: &Desk, blocks: u32, line: &str) -> Done {
        let script = format!("trap '' XFSZ; ulimit -f {blocks}; exec \"$0\" {line}");
        let mut shell = std::process::Command::new("sh");
        shell.args(["-c", &script, env!("CARGO_BIN_EXE_mrsim")]).current_dir(desk.path("")).output().unwrap().into()
    }

    #[test]
    fn each_command_fails_and_leaves_the_old_file() {
        let desk = desk();
        for line in WRITERS {
            run(desk.write("out", "old"), 0, line).assert_fails(3, &["cannot write", "too large"]);
            assert!(desk.read("out") == "old" && !has_draft(&desk), "{line}");
        }
    }

    #[test]
    fn a_file_that_cannot_be_written_costs_no_table() {
        let desk = desk();
        for line in [
            "run a.ron --jobs-csv out",
            "run a.ron --series-csv out",
            "validate a.ron --states-csv out",
            "merge shard.json --csv out",
        ] {
            let done = run(&desk, 0, line);
            done.assert_fails(3, &["cannot write"]);
            assert_eq!(done.stdout, desk.run(line).stdout, "{line}");
        }
        let done = run(&desk, 4, "run a.ron --jobs-csv out --series-csv small --series-step 100");
        assert!(done.code == 3 && desk.rows("small").len() == 4, "{}", done.stderr);
    }

    #[test]
    fn a_sweep_or_a_tuning_resumes_once_there_is_room() {
        for line in [SWEEP, TUNE] {
            let desk = desk();
            run(&desk, 12, line).assert_fails(3, &["finished points are kept"]);
            assert_resumes(&desk, line);
        }
    }

    #[test]
    fn a_table_that_cannot_be_printed_costs_no_report() {
        let desk = desk();
        desk.write("table", vec![b' '; 1 << 20]);
        run(&desk, 1024, "solve a.ron --report out >> table").assert_fails(3, &["cannot write the output"]);
        assert!(desk.read("out").contains("</html>"));
    }

    #[test]
    fn rows_that_their_reader_cuts_short_are_not_called_whole() {
        let done = run(&desk(), 1024, "run a.ron --set run.replications=200 --jobs-csv /dev/stdout | head -n 1");
        assert!(done.stdout.starts_with("replication,") && done.stderr.contains("only a part"), "{}", done.stderr);
    }
}
