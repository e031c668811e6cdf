//! When nodes talk to the master. A heartbeat with nothing to say is no event.

use crate::cluster::Simulation;

/// Its multiples, modulo 1, are spread evenly however many nodes there are.
const GOLDEN_RATIO: f64 = 0.618_033_988_749_894_9;

impl Simulation {
    /// The node's first heartbeat in this instant or after it.
    pub(super) fn next_heartbeat(&self, node: usize) -> f64 {
        let period = self.model.hadoop.heartbeat;
        if period <= self.instant_end - self.now {
            return self.now;
        }
        let offset = (node as f64 * GOLDEN_RATIO).fract();
        let instant_start = self.now - (self.instant_end - self.now);
        (((instant_start / period - offset).ceil() + offset) * period).max(self.now)
    }
}
