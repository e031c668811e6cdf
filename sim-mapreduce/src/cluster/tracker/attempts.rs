//! The life of an attempt, from taking a slot to giving it back.

use rand::RngExt;
use sim_core::Seed;

use super::speculation::Pace;
use crate::cluster::instant::Timer;
use crate::cluster::job::JobId;
use crate::cluster::streams::Draw;
use crate::cluster::{Cause, EventKind, NodeState, Phase, Simulation, TaskRun};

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
    /// Trying to read a block that is unavailable.
    Blocked,
    /// Gone with its node, which the master does not know yet.
    Lost,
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
    /// It fails on having done this much; infinite if it will not.
    fails_at: f64,
    /// The other attempt of its task, if there are two.
    pub(super) twin: Option<AttemptId>,
    pub(super) pace: Pace,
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
        let (work, shuffle) = self.source.work_and_shuffle(job, job.link, phase, task);
        let early_work = shuffle * (1.0 - 1.0 / f64::from(tracked[Phase::Map].count));
        tracked[phase].attempts.insert(id);
        let record = &mut tracked[phase].records[task as usize];
        let seed = Draw::Attempts.seed(job.seed, task).child((phase as u64) << 32 | u64::from(record.attempts));
        job.work += if record.attempts == 0 { work } else { 0.0 };
        record.attempts = record.attempts.wrapping_add(1);
        let done = record.kept;
        let factor = self.draw_slowdown(seed);
        let attempt = Attempt {
            job: job_id,
            run,
            stage: Stage::Launching,
            work,
            early_work,
            done,
            slowdown: factor / self.tracker.workers[node].speed,
            mark: None,
            fails_at: self.draw_failure(seed).map_or(f64::INFINITY, |share| (done + share * (work - done)).min(work)),
            twin: None,
            pace: Pace::new(now),
        };
        self.tracker.attempts_started += 1;
        self.tracker.attempts.0.insert(id, attempt);
        self.tracker.workers[node].attempts.insert(id);
        self.set_slot(run, true);
        self.log.note_task(now, || EventKind::TaskStarted { run, work: work - done });
        if factor != 1.0 {
            self.log.note_cause(now, || Cause::Straggler { run, factor });
        }
        self.note_if_early(id);
        let launch = self.model.hadoop.task_launch.sample_once(|| Draw::TaskLaunch.stream(seed));
        self.pause(id, Stage::Launching, self.next_heartbeat(node) + launch);
        id
    }

    fn draw_slowdown(&self, attempt: Seed) -> f64 {
        let Some(stragglers) = &self.model.hadoop.stragglers else { return 1.0 };
        let mut stream = Draw::Straggler.stream(attempt);
        if stream.random::<f64>() < stragglers.share { stragglers.slowdown.sample(&mut stream) } else { 1.0 }
    }

    /// The share of its work after which an attempt fails, if it does.
    fn draw_failure(&self, attempt: Seed) -> Option<f64> {
        let mut stream = Draw::Failure.stream(attempt);
        (stream.random::<f64>() < self.model.hadoop.attempt_failure).then(|| stream.random())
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
            Stage::Launching => self.read_input(id),
            Stage::Blocked => self.report(id),
            _ => self.conclude(id),
        }
    }

    fn read_input(&mut self, id: AttemptId) {
        let attempt = &mut self.tracker.attempts[id];
        if let (Phase::Map, Some(storage), Some(settings)) = (attempt.run.phase, &mut self.storage, &self.model.storage)
        {
            let block = self.tracker.jobs[attempt.job].input.block(attempt.run.task, settings);
            let Some(slowdown) = storage.read(block, attempt.run.node) else {
                (attempt.stage, attempt.fails_at) = (Stage::Blocked, attempt.done);
                self.log.note_cause(self.now, || Cause::BlockedRead { run: attempt.run });
                return self.timers.schedule(Timer::Attempt(id), self.now + settings.read_timeout);
            };
            attempt.slowdown *= slowdown;
            if slowdown > 1.0 {
                self.log.note_cause(self.now, || Cause::RemoteRead { run: attempt.run, factor: slowdown });
            }
        }
        self.proceed(id);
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
        let goal = goal.min(attempt.fails_at);
        if !is_early {
            self.start_timing(id);
        }
        self.start_stretch(id, goal);
    }

    pub(super) fn follow_stretch(&mut self, id: AttemptId) {
        let attempt = &self.tracker.attempts[id];
        if attempt.stage == Stage::Shuffling && attempt.done < attempt.fails_at {
            self.meter.timers += 1;
            return self.proceed(id);
        }
        self.report(id);
    }

    fn report(&mut self, id: AttemptId) {
        self.pause(id, Stage::Reporting, self.next_heartbeat(self.tracker.attempts[id].node()));
    }

    /// The master hears that an attempt is over.
    fn conclude(&mut self, id: AttemptId) {
        if self.tracker.attempts[id].fails_at.is_finite() {
            let attempt = self.end_attempt(id, |run| EventKind::TaskFailed { run });
            return self.fail_task(&attempt);
        }
        self.keep_output(id);
        let attempt = self.end_attempt(id, |run| EventKind::TaskFinished { run });
        attempt.twin.into_iter().for_each(|twin| _ = self.kill(twin));
        self.finish_tracked_task(&attempt);
    }

    pub(super) fn kill(&mut self, id: AttemptId) -> Attempt {
        if self.tracker.attempts[id].stage == Stage::Lost {
            return self.forget(id);
        }
        self.meter.attempts.killed += 1;
        self.end_attempt(id, |run| EventKind::TaskKilled { run })
    }

    /// Frees an attempt's slot and forgets it.
    fn end_attempt(&mut self, id: AttemptId, event: fn(TaskRun) -> EventKind) -> Attempt {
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
        self.stop_speculating(id);
        let attempt = self.tracker.attempts.take(id);
        self.tracker.workers[attempt.node()].attempts.remove(&id);
        self.tracker.jobs[attempt.job][attempt.run.phase].attempts.remove(&id);
        attempt
    }

    fn set_slot(&mut self, run: TaskRun, is_held: bool) {
        self.nodes.set_slot(self.now, run.node as usize, self.nodes.placement.pool(run.phase), is_held);
        self.note_map_slots(run.node as usize);
    }
}
