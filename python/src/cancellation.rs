//! Work without the GIL, which Ctrl-C or a controller's exception stops.

use std::panic::resume_unwind;
use std::path::Path;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::mpsc::{RecvTimeoutError, channel};
use std::sync::{Arc, Mutex};
use std::thread;
use std::time::Duration;

use pyo3::import_exception;
use pyo3::prelude::*;
use sim_mapreduce::experiment::Progress;
use sim_scenarios::{Error, ErrorKind, Result};

import_exception!(mrsim._errors, InputError);
import_exception!(mrsim._errors, RunError);

/// Python runs signal handlers only on its main thread, and only when asked.
const POLL: Duration = Duration::from_millis(50);

/// A solver or a controller may not come to a place where it can stop. After this long it is left behind.
const GRACE: Duration = Duration::from_secs(2);

pub(crate) fn exception(error: Error) -> PyErr {
    let message = error.unlabelled();
    if error.kind() == ErrorKind::Input { InputError::new_err(message) } else { RunError::new_err(message) }
}

/// Stops a study, and keeps the first exception that asked for it.
#[derive(Default)]
pub(crate) struct Cancellation {
    is_cancelled: AtomicBool,
    cause: Mutex<Option<PyErr>>,
}

impl Cancellation {
    pub(crate) fn cancel(&self, cause: PyErr) {
        self.cause.lock().expect("storing does not panic").get_or_insert(cause);
        self.is_cancelled.store(true, Ordering::Relaxed);
    }

    fn take_cause(&self) -> Option<PyErr> {
        self.cause.lock().expect("storing does not panic").take()
    }
}

impl Progress for Cancellation {
    fn is_interrupted(&self) -> bool {
        self.is_cancelled.load(Ordering::Relaxed)
    }
}

/// An executor's task sees no Ctrl-C of its caller's, who makes the `stop` file instead.
pub(crate) struct TaskCancellation<'a> {
    pub(crate) own: &'a Cancellation,
    pub(crate) stop: &'a Path,
}

impl Progress for TaskCancellation<'_> {
    fn is_interrupted(&self) -> bool {
        self.own.is_interrupted() || self.stop.exists()
    }
}

/// Does `work` on `threads`, or with 0 on all cores.
///
/// Each call has a pool of its own, since the threads of a global one would be missing after a fork.
pub(crate) fn cancellable<T: Send + 'static>(
    py: Python<'_>,
    threads: usize,
    work: impl FnOnce(&Arc<Cancellation>) -> Result<T> + Send + 'static,
) -> PyResult<T> {
    let pool = rayon::ThreadPoolBuilder::new().num_threads(threads).build();
    let pool = pool.map_err(|error| RunError::new_err(format!("cannot start threads: {error}")))?;
    let (cancellation, (sender, receiver)) = (Arc::new(Cancellation::default()), channel());
    let shared = Arc::clone(&cancellation);
    let worker = thread::Builder::new().spawn(move || _ = sender.send(pool.install(|| work(&shared))))?;
    py.detach(move || {
        loop {
            match receiver.recv_timeout(POLL) {
                Ok(result) => return cancellation.take_cause().map_or_else(|| result.map_err(exception), Err),
                Err(RecvTimeoutError::Disconnected) => resume_unwind(worker.join().expect_err("it sent nothing")),
                Err(RecvTimeoutError::Timeout) => {}
            }
            // While the interpreter shuts down, a daemon thread cannot attach.
            if let Some(Err(signal)) = Python::try_attach(|py| py.check_signals()) {
                cancellation.is_cancelled.store(true, Ordering::Relaxed);
                _ = receiver.recv_timeout(GRACE);
                return Err(signal);
            }
        }
    })
}
