//! What a failed node takes with it.

use crate::cluster::{EventKind, Simulation};
use crate::model::Recovery;

impl Simulation {
    pub(in crate::cluster) fn lose_node(&mut self, node: usize) {
        while let Some(&id) = self.tracker.workers[node].attempts.first() {
            self.vacate(id);
            let attempt = self.forget(id);
            let left = attempt.work - attempt.done;
            self.log.note_task(self.now, || EventKind::TaskInterrupted { run: attempt.run, left });
            self.retry(&attempt, if self.model.failures.recovery == Recovery::Resume { attempt.done } else { 0.0 });
        }
    }
}
