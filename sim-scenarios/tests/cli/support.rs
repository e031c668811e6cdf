use std::collections::HashMap;
use std::path::PathBuf;
use std::process::Command;

use serde_json::Value;

/// The workload of an M/M/1 queue at load 0.5.
pub(crate) const WORKLOAD: &str =
    "workload: (arrivals: Poisson(rate: 0.5), jobs: [(map: (tasks: 1, work: Exp(mean: 1)))])";

/// An empty folder to run commands in.
pub(crate) struct Desk(tempfile::TempDir);

pub(crate) struct Done {
    pub(crate) code: i32,
    pub(crate) stdout: String,
    pub(crate) stderr: String,
}

impl From<std::process::Output> for Done {
    fn from(output: std::process::Output) -> Self {
        let [stdout, stderr] = [output.stdout, output.stderr].map(|bytes| String::from_utf8(bytes).unwrap());
        Self { code: output.status.code().unwrap_or(-1), stdout, stderr }
    }
}

impl Done {
    pub(crate) fn json(&self) -> Value {
        serde_json::from_str(&self.stdout).unwrap_or_else(|_| panic!("exit {}: {}", self.code, self.stderr))
    }

    #[track_caller]
    pub(crate) fn assert_fails(&self, code: i32, phrases: &[&str]) {
        assert_eq!(self.code, code, "{}", self.stderr);
        phrases.iter().for_each(|phrase| assert!(self.stderr.contains(phrase), "no {phrase:?} in:\n{}", self.stderr));
    }
}

impl Desk {
    pub(crate) fn new() -> Self {
        Self(tempfile::tempdir().unwrap())
    }

    pub(crate) fn path(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    pub(crate) fn write(&self, name: &str, content: impl AsRef<[u8]>) -> &Self {
        std::fs::write(self.path(name), content).unwrap();
        self
    }

    pub(crate) fn read(&self, name: &str) -> String {
        std::fs::read_to_string(self.path(name)).unwrap()
    }

    pub(crate) fn rows(&self, name: &str) -> Vec<HashMap<String, String>> {
        csv::Reader::from_path(self.path(name)).unwrap().deserialize().map(Result::unwrap).collect()
    }

    pub(crate) fn files(&self) -> Vec<String> {
        let mut names: Vec<_> =
            self.0.path().read_dir().unwrap().map(|file| file.unwrap().file_name().into_string().unwrap()).collect();
        names.sort();
        names
    }

    /// `line` is split at spaces.
    pub(crate) fn command(&self, line: &str) -> Command {
        let mut command = Command::new(env!("CARGO_BIN_EXE_mrsim"));
        command.args(line.split_whitespace()).current_dir(self.0.path());
        command
    }

    pub(crate) fn run(&self, line: &str) -> Done {
        self.command(line).output().unwrap().into()
    }

    #[track_caller]
    pub(crate) fn json(&self, line: &str) -> Value {
        let done = self.run(&format!("{line} --json"));
        assert_eq!(done.code, 0, "{}", done.stderr);
        done.json()
    }

    /// Runs `line`, and sends it a signal as soon as `is_ready` holds.
    #[cfg(unix)]
    pub(crate) fn signalled(&self, line: &str, signal: &str, is_ready: impl Fn() -> bool) -> Done {
        let mut child = self
            .command(line)
            .stdout(std::process::Stdio::piped())
            .stderr(std::process::Stdio::piped())
            .spawn()
            .unwrap();
        while !is_ready() && child.try_wait().unwrap().is_none() {
            std::thread::sleep(std::time::Duration::from_millis(5));
        }
        Command::new("sh").args(["-c", &format!("kill -{signal} {}", child.id())]).status().unwrap();
        child.wait_with_output().unwrap().into()
    }
}

pub(crate) fn number(value: &Value) -> f64 {
    value.as_f64().unwrap_or_else(|| panic!("{value} is not a number"))
}

/// Asserts that `exact` lies within 2.5 half-widths of an estimate, which is at most 5% wide.
#[track_caller]
pub(crate) fn assert_covers(estimate: &Value, exact: f64) {
    let half_width = (number(&estimate["high"]) - number(&estimate["low"])) / 2.0;
    let error = (number(&estimate["mean"]) - exact).abs();
    assert!(
        error <= 2.5 * half_width + 1e-9 * exact.abs() && half_width <= 0.05 * exact.abs(),
        "{estimate} for {exact}"
    );
}
