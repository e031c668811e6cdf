//! A process and all that it starts, which end together.

use std::io;
use std::process::{ChildStderr, ChildStdin, ChildStdout, Command, ExitStatus, Stdio};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError, Weak};

use process_wrap::std::{ChildWrapper, CommandWrap};

/// The groups that may be alive, for Ctrl-C. None once that has come.
static GROUPS: Mutex<Option<Vec<Weak<Mutex<State>>>>> = Mutex::new(Some(Vec::new()));

/// A process group, or on Windows a job. Dropping it kills what is left of it.
pub(super) struct Group(Arc<Mutex<State>>);

enum State {
    Running(Box<dyn ChildWrapper>),
    /// The group's number is free for another to take, so it must get no more signals.
    Ended(Option<ExitStatus>),
}

/// Cleaning up must go on after a panic elsewhere.
pub(super) fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

impl Group {
    pub(super) fn spawn(mut command: Command) -> io::Result<(Self, ChildStdin, ChildStdout, ChildStderr)> {
        command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped());
        let mut command = CommandWrap::from(command);
        #[cfg(unix)]
        command.wrap(process_wrap::std::ProcessGroup::leader());
        #[cfg(windows)]
        command.wrap(process_wrap::std::JobObject);

        // Held while spawning, so that `kill_all` misses no process.
        let mut groups = lock(&GROUPS);
        let groups = groups.as_mut().ok_or(io::ErrorKind::Interrupted)?;
        let mut child = command.spawn()?;
        let (Some(stdin), Some(stdout), Some(stderr)) =
            (child.stdin().take(), child.stdout().take(), child.stderr().take())
        else {
            unreachable!("all three are piped")
        };
        let state = Arc::new(Mutex::new(State::Running(child)));
        groups.retain(|group| group.strong_count() > 0);
        groups.push(Arc::downgrade(&state));
        Ok((Self(state), stdin, stdout, stderr))
    }

    /// Whether the first process has ended. If so, the others are killed: they may hold its pipes open.
    pub(super) fn has_ended(&self) -> bool {
        let mut state = lock(&self.0);
        if let State::Running(child) = &mut *state
            && matches!(child.try_wait(), Ok(None))
        {
            return false;
        }
        state.kill();
        true
    }

    /// Kills whatever still runs, and tells how the first process ended.
    pub(super) fn kill(&self) -> Option<ExitStatus> {
        lock(&self.0).kill()
    }
}

impl Drop for Group {
    fn drop(&mut self) {
        self.kill();
    }
}

impl State {
    fn kill(&mut self) -> Option<ExitStatus> {
        let status = match self {
            Self::Ended(status) => *status,
            Self::Running(child) => match child.start_kill() {
                Ok(()) => child.wait().ok(),
                // It is gone already, or beyond our rights; then waiting could last for ever.
                Err(_) => child.try_wait().ok().flatten(),
            },
        };
        *self = Self::Ended(status);
        status
    }
}

pub(super) fn kill_all() {
    let groups = lock(&GROUPS).take();
    for state in groups.iter().flatten().filter_map(Weak::upgrade) {
        lock(&state).kill();
    }
}
