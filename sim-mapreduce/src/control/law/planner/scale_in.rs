//! Puts off a shrink that would make jobs late, where a node that leaves takes their work along.

use crate::control::{Observation, Setup};

pub(super) struct ScaleIn {
    /// The longest delay. By then, each job that was under way has finished or is late anyway.
    limit: f64,
    /// When the shrink that waits was first wanted.
    since: Option<f64>,
}

impl ScaleIn {
    pub(super) fn new(setup: &Setup, target: f64) -> Self {
        Self { limit: if setup.shrinking_loses_work { target } else { 0.0 }, since: None }
    }

    /// The size to order in place of the `wanted` one, if a job can lose `slack` seconds and still be in time.
    pub(super) fn size(&mut self, wanted: u32, seen: &Observation, slack: f64) -> u32 {
        let (ready, since) = (seen.nodes_ready(), self.since.unwrap_or(seen.time));
        let would_be_late = seen.oldest_job_age.is_some_and(|age| age > slack);
        let waits = wanted < ready && would_be_late && seen.time - since < self.limit;
        self.since = waits.then_some(since);
        if waits { ready } else { wanted }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_shrink_waits_for_an_old_job_but_no_longer_than_the_target() {
        let sizes = |shrinking_loses_work, ages: [f64; 3]| {
            let mut scale_in = ScaleIn::new(&Setup { shrinking_loses_work, ..Setup::new(10, 10) }, 100.0);
            [0, 1, 2].map(|at| {
                let (time, oldest_job_age) = (60.0 * at as f64, Some(ages[at]));
                // The nodes that boot run nothing, and need not wait.
                let seen = Observation { time, oldest_job_age, nodes: 10, nodes_booting: 2, ..Observation::default() };
                scale_in.size(4, &seen, 40.0)
            })
        };
        assert_eq!(sizes(true, [50.0, 110.0, 170.0]), [8, 8, 4]);
        assert_eq!(sizes(true, [50.0, 30.0, 30.0]), [8, 4, 4]);
        assert_eq!(sizes(false, [50.0, 110.0, 170.0]), [4, 4, 4]);
    }
}
