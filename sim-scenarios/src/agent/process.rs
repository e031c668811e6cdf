//! An exchange of lines with another process, bounded in time and in memory.
//!
//! Threads do the reading and the writing, since either can block for ever.

use std::io::{self, BufRead, BufReader, Read, Write};
use std::process::{ChildStderr, ChildStdin, ChildStdout, Command, ExitStatus};
use std::sync::mpsc::{Receiver, RecvTimeoutError, Sender, channel};
use std::sync::{Arc, Mutex};
use std::thread::{self, JoinHandle};
use std::time::{Duration, Instant};

use super::group::{Group, lock};

/// The most bytes in a line, its end included.
pub(super) const MAX_LINE: usize = 1 << 16;
/// How much of the end of stderr is kept.
const TAIL_BYTES: usize = 2000;
const TAIL_LINES: usize = 12;
/// How long a process gets to finish what it is doing, once a pipe has closed.
const GRACE: Duration = Duration::from_secs(2);
const TICK: Duration = Duration::from_millis(2);
/// Windows rounds a tick up to 16 ms. Any longer, and we were suspended, which is not held against the process.
const LONGEST_TICK: Duration = Duration::from_millis(20);

/// Why no line came.
pub(super) enum ReadFailure {
    Exited(Option<ExitStatus>),
    ClosedOutput,
    TimedOut,
    /// The start of a line that is too long.
    Flooded(String),
}

pub(super) struct Process {
    group: Group,
    /// Dropping it closes the process's stdin.
    questions: Option<Sender<String>>,
    answers: Receiver<Vec<u8>>,
    tail: Arc<Mutex<Vec<u8>>>,
    tail_keeper: JoinHandle<()>,
}

impl Process {
    pub(super) fn start(command: Command) -> io::Result<Self> {
        let (group, stdin, stdout, stderr) = Group::spawn(command)?;
        let ((questions, asked), (answered, answers)) = (channel(), channel());
        thread::Builder::new().spawn(move || converse(stdin, stdout, &asked, &answered))?;
        let tail = Arc::new(Mutex::new(Vec::new()));
        let kept = Arc::clone(&tail);
        let tail_keeper = thread::Builder::new().spawn(move || keep_tail(stderr, &kept))?;
        Ok(Self { group, questions: Some(questions), answers, tail, tail_keeper })
    }

    /// Sends one line, and waits for one that is not blank.
    pub(super) fn ask(&self, question: String, timeout: Duration) -> Result<String, ReadFailure> {
        // If the thread is gone, so is its end of `answers`.
        _ = self.questions.as_ref().map(|questions| questions.send(question + "\n"));
        let mut left = timeout;
        let is_closed = loop {
            let tick = Instant::now();
            match self.answers.recv_timeout(TICK) {
                Ok(line) => {
                    let text = String::from_utf8_lossy(&line).trim().to_owned();
                    return if line.len() > MAX_LINE { Err(ReadFailure::Flooded(text)) } else { Ok(text) };
                }
                Err(RecvTimeoutError::Disconnected) => break true,
                Err(RecvTimeoutError::Timeout) if left.is_zero() => break false,
                // Its last line may still be on the way.
                Err(RecvTimeoutError::Timeout) if self.group.has_ended() => left = left.min(GRACE),
                Err(RecvTimeoutError::Timeout) => {}
            }
            left = left.saturating_sub(tick.elapsed().min(LONGEST_TICK));
        };
        Err(match is_closed {
            true if !soon(|| self.group.has_ended()) => ReadFailure::ClosedOutput,
            false if !self.group.has_ended() => ReadFailure::TimedOut,
            _ => ReadFailure::Exited(self.group.kill()),
        })
    }

    /// Kills the process, and returns the last lines of its stderr.
    pub(super) fn kill(self) -> String {
        self.group.kill();
        soon(|| self.tail_keeper.is_finished());
        let tail = String::from_utf8_lossy(&lock(&self.tail)).replace('\t', "    ");
        let lines: Vec<_> = tail.lines().filter(|line| !line.trim().is_empty()).collect();
        lines[lines.len().saturating_sub(TAIL_LINES)..].join("\n")
    }
}

impl Drop for Process {
    /// The end of its input tells the process to finish. The group's own drop kills what is left.
    fn drop(&mut self) {
        self.questions = None;
        soon(|| self.group.has_ended());
    }
}

/// Whether `holds` comes true within the time of grace.
fn soon(holds: impl Fn() -> bool) -> bool {
    for _ in 0..GRACE.as_millis() / TICK.as_millis() {
        if holds() {
            return true;
        }
        thread::sleep(TICK);
    }
    holds()
}

fn converse(mut stdin: ChildStdin, stdout: ChildStdout, questions: &Receiver<String>, answers: &Sender<Vec<u8>>) {
    let mut stdout = BufReader::new(stdout);
    for question in questions {
        // Whether a write to a dying process fails is a race, so only what it said counts.
        _ = stdin.write_all(question.as_bytes());
        if read_line(&mut stdout).is_none_or(|line| answers.send(line).is_err()) {
            return;
        }
    }
    drop(stdin);
    // A farewell must not break its pipe before it has saved its work.
    _ = io::copy(&mut stdout, &mut io::sink());
}

/// The next line that is not blank, cut just past [`MAX_LINE`]. None at the end of the output.
fn read_line(output: &mut impl BufRead) -> Option<Vec<u8>> {
    let mut line = Vec::new();
    // Blank lines count toward the limit, so that a flood of them ends too.
    let mut output = output.take(MAX_LINE as u64 + 1);
    loop {
        let start = line.len();
        if output.read_until(b'\n', &mut line).ok()? == 0 {
            return (line.len() > MAX_LINE).then_some(line);
        }
        if !line[start..].trim_ascii().is_empty() {
            return Some(line);
        }
    }
}

fn keep_tail(mut stderr: ChildStderr, tail: &Mutex<Vec<u8>>) {
    let mut chunk = [0; 8192];
    while let Ok(count @ 1..) = stderr.read(&mut chunk) {
        let mut tail = lock(tail);
        tail.extend_from_slice(&chunk[..count]);
        let excess = tail.len().saturating_sub(TAIL_BYTES);
        tail.drain(..excess);
    }
}
