//! The life of an attempt, from taking a slot to giving it back.

use crate::cluster::instant::Timer;
use crate::cluster::job::{Job, JobId};
use crate::cluster::streams::Draw;
use crate::cluster::{EventKind, NodeState, Phase, Simulation, TaskRun};

/// Attempts are numbered in the order they start.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(in crate::cluster) struct AttemptId(u64);

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Stage {
    Launching,
    /// Fetching the output of the maps that finish before the last.
    Shuffling,
    /// Waiting for the last map.
    Waiting,
    Working,
    /// Over, and waiting for a heartbeat to say so.
    Reporting,
}

pub(super) struct Attempt {
    pub(super) job: JobId,
    pub(super) run: TaskRun,
    pub(super) stage: Stage,
    /// The task's whole work, and how much of it a reduce can do before its maps are done.
    pub(super) work: f64,
    pub(super) early_work: f64,
    /// The work done; during a stretch, by the end of it.
    pub(super) done: f64,
    /// The core-seconds that each second of work takes.
    pub(super) slowdown: f64,
    /// During a stretch, where it ends on the node's virtual clock.
    pub(super) mark: Option<f64>,
}

impl Attempt {
    pub(super) fn node(&self) -> usize {
        self.run.node as usize
    }
}

impl Simulation {
    /// Gives a free slot on `node` to a task.
    pub(super) fn start_attempt(&mut self, job_id: JobId, phase: Phase, task: u32, node: usize) -> AttemptId {
        let (now, id) = (self.now, AttemptId(self.tracker.attempts_started));
        let (job, tracked) = (&mut self.jobs[job_id], &mut self.tracker.jobs[job_id]);
        if job.start > now {
            job.start = now;
            self.log.note(now, || EventKind::Started { job: job.number });
        }
        let run = TaskRun { job: job.number, phase, task, node: node as u32 };
        let work = self.source.work(&Job { phase, ..job.clone() }, task);
        let shuffle = if phase == Phase::Reduce { self.source.shuffle(job, task) } else { 0.0 };
        let early_work = shuffle * (1.0 - 1.0 / f64::from(tracked[Phase::Map].count));
        tracked[phase].attempts.insert(id);
        let record = &mut tracked[phase].records[task as usize];
        let seed = Draw::Attempts.seed(job.seed, task).child((phase as u64) << 32 | u64::from(record.attempts));
        record.attempts = record.attempts.wrapping_add(1);
        let done = record.kept;
        let attempt =
            Attempt { job: job_id, run, stage: Stage::Launching, work, early_work, done, slowdown: 1.0, mark: None };
        self.tracker.attempts_started += 1;
        self.tracker.attempts.0.insert(id, attempt);
        self.tracker.workers[node].attempts.insert(id);
        self.set_slot(run, true);
        self.log.note_task(now, || EventKind::TaskStarted { run, work: work - done });
        self.note_if_early(id);
        let launch = self.model.hadoop.task_launch.sample_once(|| Draw::TaskLaunch.stream(seed));
        self.pause(id, Stage::Launching, self.next_heartbeat(node) + launch);
        id
    }

    fn pause(&mut self, id: AttemptId, stage: Stage, until: f64) {
        self.tracker.attempts[id].stage = stage;
        match until > self.instant_end {
            true => self.timers.schedule(Timer::Attempt(id), until),
            false => self.end_pause(id),
        }
    }

    pub(in crate::cluster) fn end_pause(&mut self, id: AttemptId) {
        match self.tracker.attempts[id].stage {
            Stage::Launching => self.proceed(id),
            _ => self.conclude(id),
        }
    }

    /// Sets an attempt to whatever work it can do.
    pub(super) fn proceed(&mut self, id: AttemptId) {
        let is_early = self.note_if_early(id);
        let attempt = &mut self.tracker.attempts[id];
        let goal;
        (attempt.stage, goal) = match is_early {
            true if attempt.done >= attempt.early_work => return attempt.stage = Stage::Waiting,
            true => (Stage::Shuffling, attempt.early_work),
            false => (Stage::Working, attempt.work),
        };
        self.start_stretch(id, goal);
    }

    pub(super) fn follow_stretch(&mut self, id: AttemptId) {
        let attempt = &self.tracker.attempts[id];
        match attempt.stage {
            Stage::Shuffling => self.proceed(id),
            _ => self.pause(id, Stage::Reporting, self.next_heartbeat(attempt.node())),
        }
    }

    /// The master hears that an attempt is over.
    fn conclude(&mut self, id: AttemptId) {
        let attempt = self.end_attempt(id, |run| EventKind::TaskFinished { run });
        self.finish_tracked_task(&attempt);
    }

    /// Frees an attempt's slot and forgets it.
    pub(super) fn end_attempt(&mut self, id: AttemptId, event: fn(TaskRun) -> EventKind) -> Attempt {
        let (run, node) = (self.tracker.attempts[id].run, self.tracker.attempts[id].node());
        self.vacate(id);
        self.log.note_task(self.now, || event(run));
        let attempt = self.forget(id);
        if self.roster.state(node) == NodeState::Draining && self.nodes.is_idle(node) {
            self.retire(node);
        }
        attempt
    }

    /// Takes an attempt off its node.
    pub(super) fn vacate(&mut self, id: AttemptId) {
        self.stop_stretch(id);
        self.timers.cancel(Timer::Attempt(id));
        let Attempt { job, run, .. } = self.tracker.attempts[id];
        self.tracker.early.remove(&id);
        self.tracker.jobs[job].early.remove(&id);
        self.set_slot(run, false);
    }

    /// Takes an attempt off the master's books.
    pub(super) fn forget(&mut self, id: AttemptId) -> Attempt {
        let attempt = self.tracker.attempts.take(id);
        self.tracker.workers[attempt.node()].attempts.remove(&id);
        self.tracker.jobs[attempt.job][attempt.run.phase].attempts.remove(&id);
        attempt
    }

    fn set_slot(&mut self, run: TaskRun, is_held: bool) {
        self.nodes.set_slot(self.now, run.node as usize, self.nodes.placement.pool(run.phase), is_held);
    }
}
