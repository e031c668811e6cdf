//! Stops a run that cannot end, and says why.

use super::Engine;
use crate::control::ControlError;
use crate::engine::kernel::{Setting, Timer};
use crate::model::{Recovery, Until, limits};

/// A run is given up after this many events without a finished task.
const STUCK_EVENTS: u64 = 10_000_000;

/// A run is given up after this many events in one instant: more than the largest job has tasks.
pub(super) const STALL_EVENTS: u64 = 3 * limits::TASKS as u64;

/// With as many events and no completion, this many failed jobs or repeated maps show that it will go on so.
const FAILURES_IN_A_ROW: u64 = 1_000;

/// A controller is taken to have settled after this many readings without a finished task.
const IDLE_READINGS: u64 = 100_000;

/// Why and when a replication stopped short of its end.
#[derive(Clone, Debug, PartialEq, thiserror::Error)]
#[error("the run stopped at {time:.3} s, after {completed} completed jobs: {cause}")]
#[non_exhaustive]
pub struct Halt {
    /// The simulated time.
    pub time: f64,
    /// The jobs completed by then, warm-up included.
    pub completed: u64,
    /// Why.
    pub cause: HaltCause,
}

/// Why a replication cannot go on.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
#[expect(missing_docs, reason = "the messages describe the variants")]
pub enum HaltCause {
    #[error("the backlog passed the limit of {} jobs, so the cluster is overloaded", limits::BACKLOG)]
    Backlog,
    #[error("the clients in session passed the limit of {}, so the cluster is overloaded", limits::CLIENTS)]
    Crowd,
    #[error("a job drew more tasks than the limit of {}", limits::TASKS)]
    TooManyTasks,
    #[error("no more jobs will arrive, so it can never end")]
    ArrivalsOver,
    #[error("the cluster has no node and will never get one, so it can never end")]
    NoNodes,
    #[error("the proxy rejects every job from here on, so it can never end")]
    ProxyClosed,
    #[error("no task finished in {STUCK_EVENTS} events, so it would never end")]
    Stuck,
    #[error("for {STUCK_EVENTS} events, maps only ran again to make up for lost output, so it would never end")]
    OutputLost,
    #[error("every job that ended in {STUCK_EVENTS} events failed, so it would never end")]
    JobsFail,
    #[error("{STALL_EVENTS} events passed in one instant, so it would never end")]
    Stalled,
    #[error("the controller kept every job from running for {IDLE_READINGS} readings, so it would never end")]
    Starved,
    #[error("the controller failed: {0}")]
    Controller(ControlError),
}

impl HaltCause {
    /// What to try.
    pub fn help(&self) -> &str {
        match self {
            Self::Backlog => "add nodes, lower the load, set `admission.max_jobs`, or end the run sooner",
            Self::Crowd => "add nodes, lower the load, or end the run sooner",
            Self::TooManyTasks => "give `tasks` a distribution with a lighter tail",
            Self::ArrivalsOver => "use `until: Drained` or `until: Time(t)`, or ask for fewer jobs",
            Self::NoNodes => "raise `cluster.nodes`, or use `until: Time(t)`",
            Self::ProxyClosed => "raise `admission.max_jobs`, or use `until: Time(t)`",
            Self::Stuck => {
                "tasks may outlast every uptime: try `recovery: Resume`, shorter tasks or longer uptimes, \
                 or use `until: Time(t)`; if maps wait for lost data, set `storage.restore` or `hadoop.max_attempts`"
            }
            Self::OutputLost => {
                "a job's reduces need the output of all its maps at once: try longer uptimes, smaller jobs, a shorter \
                 `hadoop.node_expiry` or `hadoop.rerun_maps: false`, or use `until: Time(t)`"
            }
            Self::JobsFail => "lower `hadoop.attempt_failure`, set `storage.restore`, or use `until: Time(t)`",
            Self::Stalled => "give the jobs some work, or the clients a `think` time",
            Self::Starved => "raise `control.min_nodes`, change the law, or use `until: Time(t)`",
            Self::Controller(error) => error.help(),
        }
    }
}

#[derive(Clone, Default)]
pub(super) struct Watchdog {
    time: f64,
    events_when_time_moved: u64,
    tasks: u64,
    events_at_progress: u64,
    readings_at_progress: u64,
    reruns_at_progress: u64,
    completed: u64,
    /// The events and the failed jobs when a completion was last seen.
    at_completion: (u64, u64),
}

impl Engine {
    /// For a caller whose short steps keep every slice from running out.
    pub(crate) fn check_progress(&mut self) -> Result<(), Halt> {
        if !self.is_over() {
            self.watch(false);
        }
        self.stopping.outcome.clone().unwrap_or(Ok(()))
    }

    /// Gives up an instant that does not end.
    pub(super) fn check_for_stall(&mut self) {
        let events = self.meter.events();
        if self.clock.now() > self.watchdog.time {
            (self.watchdog.time, self.watchdog.events_when_time_moved) = (self.clock.now(), events);
        } else if events - self.watchdog.events_when_time_moved > STALL_EVENTS {
            self.halt(HaltCause::Stalled);
        }
    }

    /// The sensors' timers pile up during a long task, and must not pass for a lack of progress.
    pub(super) fn excuse_sensor_event(&mut self) {
        let is_patient = ((self.readings() - self.watchdog.readings_at_progress) as f64) < limits::READINGS;
        self.watchdog.events_at_progress += u64::from(is_patient && self.workers.next_finish().is_finite());
    }

    /// Looks for a reason to give up. `idle` says that no event is pending at all.
    pub(super) fn watch(&mut self, idle: bool) {
        let (events, tasks) = (self.meter.events(), self.meter.finished_tasks() + self.meter.jobs().failed);
        if self.meter.jobs().completed > self.watchdog.completed {
            (self.watchdog.completed, self.watchdog.at_completion) =
                (self.meter.jobs().completed, (events, self.meter.jobs().failed));
        }
        if tasks > self.watchdog.tasks || self.progress_is_certain() {
            (self.watchdog.tasks, self.watchdog.events_at_progress) = (tasks, events);
            self.watchdog.readings_at_progress = self.readings();
            self.watchdog.reruns_at_progress = self.meter.attempts().reruns;
        }
        self.check_for_stall();
        if !self.is_over() && !matches!(self.stopping.until, Until::Time(_)) {
            let stuck = idle || events - self.watchdog.events_at_progress > STUCK_EVENTS;
            let reruns = self.meter.attempts().reruns - self.watchdog.reruns_at_progress;
            let cause = if reruns >= FAILURES_IN_A_ROW { HaltCause::OutputLost } else { HaltCause::Stuck };
            if let Some(cause) = self.dead_end().or(stuck.then_some(cause)) {
                self.halt(cause);
            }
        }
    }

    fn readings(&self) -> u64 {
        self.sensors.as_ref().map_or(0, |sensors| sensors.readings())
    }

    fn progress_is_certain(&self) -> bool {
        let failures = &self.model.failures;
        let (least, most) = self.model.size_range();
        let are_evicted =
            self.model.cluster.spot.is_some() || (least < most && self.fleet.departure().timeout.is_some());
        let resumes = failures.recovery == Recovery::Resume && !self.model.hadoop.rerun_maps;
        let work_is_kept = (resumes || (failures.breakdowns.is_none() && failures.racks.is_none() && !are_evicted))
            && self.model.hadoop.attempt_failure == 0.0;
        // Readings and copies pile up during a client's long pause, and must not pass for a lack of progress.
        let has_chores = self.sensors.is_some() || self.blocks.is_some();
        let next_job = if has_chores { self.next_arrival(self.features) } else { self.arrivals.next_time() };
        let next_job = next_job.min(self.next_class_arrival());
        let awaits_a_job = self.jobs.count() == 0 && next_job.is_finite() && self.proxy.max_jobs() != Some(0);
        awaits_a_job || (work_is_kept && self.workers.next_finish().is_finite())
    }

    fn dead_end(&self) -> Option<HaltCause> {
        let (empty, wants_jobs) = (self.jobs.count() == 0, matches!(self.stopping.until, Until::Jobs(_)));
        let settled = |setting| self.next_step(setting).is_infinite();
        // Jobs that give up leave without a node.
        let impatient = || self.clock.pending().filter(|timer| matches!(timer.0, Timer::GiveUp(_))).count();
        let lacks_nodes = self.fleet.roster().size() == 0
            && self.workers.running_tasks() == 0
            && (wants_jobs || impatient() < self.jobs.count() as usize);
        let is_closed = wants_jobs && empty && self.proxy.max_jobs() == Some(0);
        let (events, failed) = self.watchdog.at_completion;
        let all_fail =
            self.meter.events() - events > STUCK_EVENTS && self.meter.jobs().failed - failed >= FAILURES_IN_A_ROW;
        if wants_jobs && empty && self.arrivals_are_over() {
            Some(HaltCause::ArrivalsOver)
        } else if wants_jobs && all_fail {
            Some(HaltCause::JobsFail)
        } else if (lacks_nodes && self.model.control.is_some()) || (is_closed && self.model.limit_is_controlled()) {
            (self.readings() - self.watchdog.readings_at_progress > IDLE_READINGS).then_some(HaltCause::Starved)
        } else if lacks_nodes && settled(Setting::Size) {
            Some(HaltCause::NoNodes)
        } else if is_closed && settled(Setting::MaxJobs) {
            Some(HaltCause::ProxyClosed)
        } else {
            None
        }
    }
}
