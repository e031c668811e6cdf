//! What a failed node takes with it, and when the master finds out.

use super::attempts::Stage;
use super::jobs::TrackedJob;
use super::{AttemptId, Table};
use crate::cluster::instant::Timer;
use crate::cluster::job::JobId;
use crate::cluster::{EventKind, NodeState, Phase, Simulation, TaskRun};
use crate::model::Recovery;

/// The outputs of finished maps on one node, among them some that no job needs any more.
#[derive(Default)]
pub(super) struct Outputs {
    kept: Vec<Output>,
    /// The length at which to sweep `kept`.
    sweep_at: usize,
    /// Those that are lost, until the master knows.
    lost: Vec<Output>,
}

struct Output {
    job: JobId,
    serial: u64,
    run: TaskRun,
}

fn sweep(outputs: &mut Vec<Output>, jobs: &Table<JobId, TrackedJob>) {
    outputs.retain(|output| jobs.0.get(&output.job).is_some_and(|job| job.serial == output.serial));
}

impl Simulation {
    /// Notes where a finishing map leaves output for reduces.
    pub(super) fn keep_output(&mut self, id: AttemptId) {
        let tracker = &mut *self.tracker;
        let attempt = &tracker.attempts[id];
        let (job, outputs) = (&tracker.jobs[attempt.job], &mut tracker.workers[attempt.node()].outputs);
        if self.model.hadoop.rerun_maps && attempt.run.phase == Phase::Map && job[Phase::Reduce].count > 0 {
            if outputs.kept.len() >= outputs.sweep_at {
                sweep(&mut outputs.kept, &tracker.jobs);
                outputs.sweep_at = 2 * outputs.kept.len() + 8;
            }
            outputs.kept.push(Output { job: attempt.job, serial: job.serial, run: attempt.run });
        }
    }

    pub(in crate::cluster) fn lose_node(&mut self, node: usize) {
        for id in self.tracker.workers[node].attempts.clone() {
            self.vacate(id);
            let attempt = &mut self.tracker.attempts[id];
            let left = attempt.work - attempt.done;
            self.log.note_task(self.now, || EventKind::TaskInterrupted { run: attempt.run, left });
            if std::mem::replace(&mut attempt.stage, Stage::Lost) != Stage::Working {
                self.start_timing(id);
            }
        }
        let mut lost = std::mem::take(&mut self.tracker.workers[node].outputs.kept);
        sweep(&mut lost, &self.tracker.jobs);
        for &Output { job, run, .. } in &lost {
            // Reduces miss it at once, though it does not run again until the master knows.
            self.tracker.jobs[job][Phase::Map].done -= 1;
            self.log.note_task(self.now, || EventKind::OutputLost { run });
            self.line_up(job);
        }
        self.tracker.workers[node].outputs.lost = lost;
        self.timers.schedule(Timer::Expiry(node), self.now + self.model.hadoop.node_expiry);
    }

    /// The master learns what a node lost, if anything, and has it run again.
    pub(in crate::cluster) fn give_up_node(&mut self, node: usize) {
        self.timers.cancel(Timer::Expiry(node));
        while let Some(&id) = self.tracker.workers[node].attempts.first()
            && self.tracker.attempts[id].stage == Stage::Lost
        {
            let attempt = self.forget(id);
            self.retry(&attempt, if self.model.failures.recovery == Recovery::Resume { attempt.done } else { 0.0 });
        }
        let mut lost = std::mem::take(&mut self.tracker.workers[node].outputs.lost);
        sweep(&mut lost, &self.tracker.jobs);
        for Output { job, run, .. } in lost {
            self.tracker.jobs[job][Phase::Map].put_back(run.task, 0.0);
            self.line_up(job);
        }
    }

    #[inline(never)]
    pub(in crate::cluster) fn follow_node(&mut self, node: usize, state: NodeState) {
        if matches!(state, NodeState::Up | NodeState::Absent) {
            self.give_up_node(node);
        }
        if state == NodeState::Absent {
            self.tracker.workers[node].outputs.kept.clear();
        }
        if let Some(storage) = &mut self.storage {
            storage.follow_node(self.now, &mut self.timers, node, state);
        }
        self.note_map_slots(node);
    }
}
