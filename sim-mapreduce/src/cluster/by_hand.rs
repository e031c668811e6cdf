//! For a person who watches a simulation: single steps, failures on demand, and what the events do not tell.

use super::{Simulation, TaskRun};

impl Simulation {
    /// When something is next due, or infinity. Advancing to it handles exactly one instant.
    pub fn next_event_time(&self) -> f64 {
        self.next_arrival().min(self.timers.next_time()).min(self.nodes.next_finish()).max(self.time())
    }

    /// Fails a node that is up or draining. Where nodes break down by themselves, it waits for a crew like any
    /// other. Elsewhere it is down for `outage` seconds.
    pub fn fail_node(&mut self, node: u32, outage: f64) {
        let node = node as usize;
        if self.is_over() || !matches!(self.roster.state(node), super::NodeState::Up | super::NodeState::Draining) {
            return;
        }
        self.set_clock(self.time());
        match self.model.failures.breakdowns {
            Some(_) => self.break_down(node),
            None => self.hold_down(node, self.now + outage.max(0.0)),
        }
        if self.tracker.is_on { self.dispatch() } else { self.fill_slots() }
    }

    /// Whether a node has broken down and no crew has come yet.
    #[doc(hidden)]
    pub fn awaits_crew(&self, node: u32) -> bool {
        self.health.awaits_crew(node as usize)
    }

    /// The work of a running task that is not shuffling: it shuffles while more than this is left.
    ///
    /// It takes time in proportion to the jobs in the cluster.
    #[doc(hidden)]
    pub fn work_after_shuffle(&self, run: TaskRun) -> Option<f64> {
        let job = self.jobs.numbered(run.job)?;
        let (work, shuffle) = self.source.work_and_shuffle(job, job.link, run.phase, run.task);
        Some(work - shuffle)
    }
}
