//! The attempts that share a node's cores, by virtual time. Any one of them can be taken off.

use std::collections::BTreeSet;

use sim_core::Speeds;

use super::AttemptId;
use crate::cluster::{EventKind, Simulation};

#[derive(Default)]
pub(super) struct Cores {
    /// The work that each attempt has received, as it stood at the time `since`.
    served: f64,
    since: f64,
    /// What `served` must reach for each attempt, as bits, which sort as the numbers do.
    marks: BTreeSet<(u64, AttemptId)>,
}

impl Cores {
    fn tasks(&self) -> u32 {
        self.marks.len() as u32
    }

    fn served_at(&self, now: f64, speeds: &Speeds) -> f64 {
        // Winding an idle clock back keeps the marks small and so precise.
        if self.marks.is_empty() { 0.0 } else { self.served + (now - self.since) * speeds.of_each(self.tasks()) }
    }

    fn next_finish(&self, speeds: &Speeds) -> f64 {
        let left = |&(mark, _): &(u64, _)| (f64::from_bits(mark) - self.served).max(0.0);
        self.since + self.marks.first().map_or(f64::INFINITY, left) / speeds.of_each(self.tasks())
    }
}

impl Simulation {
    /// Has an attempt work until it has done `goal` of its task.
    pub(super) fn start_stretch(&mut self, id: AttemptId, goal: f64) {
        let (now, tracker) = (self.now, &mut *self.tracker);
        let attempt = &mut tracker.attempts[id];
        let (run, work) = (attempt.run, (goal - attempt.done) * attempt.slowdown);
        let cores = &mut tracker.workers[run.node as usize].cores;
        (cores.served, cores.since) = (cores.served_at(now, &tracker.speeds), now);
        (attempt.done, attempt.mark) = (goal, Some(cores.served + work));
        self.nodes.busy.add(now, [0.0, f64::from(cores.tasks() < self.model.cluster.cores)]);
        cores.marks.insert(((cores.served + work).to_bits(), id));
        self.nodes.set_next_finish(run.node as usize, cores.next_finish(&tracker.speeds));
        self.log.note_task(now, || EventKind::TaskBusy { run, work });
    }

    /// Takes an attempt off the cores, if it is on them.
    pub(super) fn stop_stretch(&mut self, id: AttemptId) {
        let done = self.work_done(id);
        let (now, tracker) = (self.now, &mut *self.tracker);
        let attempt = &mut tracker.attempts[id];
        let Some(mark) = attempt.mark.take() else { return };
        attempt.done = done;
        let cores = &mut tracker.workers[attempt.node()].cores;
        (cores.served, cores.since) = (cores.served_at(now, &tracker.speeds), now);
        cores.marks.remove(&(mark.to_bits(), id));
        self.nodes.busy.add(now, [0.0, -f64::from(cores.tasks() < self.model.cluster.cores)]);
        self.nodes.set_next_finish(attempt.node(), cores.next_finish(&tracker.speeds));
    }

    /// How much of its task an attempt has done by now.
    pub(super) fn work_done(&self, id: AttemptId) -> f64 {
        let attempt = &self.tracker.attempts[id];
        let served = self.tracker.workers[attempt.node()].cores.served_at(self.now, &self.tracker.speeds);
        match attempt.mark {
            Some(mark) if mark > served => (attempt.done - (mark - served) / attempt.slowdown).max(0.0),
            _ => attempt.done,
        }
    }

    /// Ends the stretch of work that is due first.
    pub(in crate::cluster) fn end_stretch(&mut self) {
        let cores = &mut self.tracker.workers[self.nodes.next_to_finish()].cores;
        let &(mark, id) = cores.marks.first().expect("it is due");
        (cores.served, cores.since) = (f64::from_bits(mark), self.now);
        self.stop_stretch(id);
        self.log.note_task(self.now, || EventKind::TaskIdle { run: self.tracker.attempts[id].run });
        self.follow_stretch(id);
    }
}
