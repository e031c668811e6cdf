//! One part of a study's progress.

use std::sync::Mutex;

use sim_mapreduce::experiment::Progress;

/// Reports some replications as a fixed number of the study's units, however they end.
pub(super) struct SubProgress<'a> {
    study: &'a dyn Progress,
    units_per_replication: f64,
    left: Mutex<f64>,
}

impl<'a> SubProgress<'a> {
    pub(super) fn new(study: &'a dyn Progress, units: u32, replications: u32) -> Self {
        Self {
            study,
            units_per_replication: f64::from(units) / f64::from(replications),
            left: Mutex::new(units.into()),
        }
    }
}

impl Progress for SubProgress<'_> {
    fn advance(&self, share: f64) {
        let mut left = self.left.lock().expect("subtracting does not panic");
        let step = (share * self.units_per_replication).min(*left);
        *left -= step;
        self.study.advance(step);
    }

    fn pilot(&self, jobs: u64, share: f64) {
        self.study.pilot(jobs, share);
    }

    fn is_interrupted(&self) -> bool {
        self.study.is_interrupted()
    }
}

impl Drop for SubProgress<'_> {
    fn drop(&mut self) {
        self.advance(f64::INFINITY);
    }
}
