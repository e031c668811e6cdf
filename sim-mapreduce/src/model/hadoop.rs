use sim_core::Distribution;

use super::Spec;

/// What Hadoop does beyond the plain rules. The default has every part off.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Hadoop {
    /// The share of a job's maps that must be done before its reduces may start.
    pub slow_start: f64,
    /// The share of shared slots that reduces may hold while their maps are not done.
    pub ramp_up: f64,
    /// The time between a node's heartbeats, at which it gets tasks and reports their ends; 0 for none.
    pub heartbeat: f64,
    /// The delay after a job's setup before its maps are ready.
    pub job_launch: Distribution,
    /// The time for which an attempt holds its slot before it works.
    pub task_launch: Distribution,
    /// The delay from a job's last task to its end.
    pub job_cleanup: Distribution,
}

impl Default for Hadoop {
    fn default() -> Self {
        Self {
            slow_start: 1.0,
            ramp_up: 0.5,
            heartbeat: 0.0,
            job_launch: Distribution::zero(),
            task_launch: Distribution::zero(),
            job_cleanup: Distribution::zero(),
        }
    }
}

impl Hadoop {
    /// The defaults of Hadoop 1.2. Launch times depend on the machines, and are left at 0.
    pub fn hadoop1() -> Self {
        Self { heartbeat: 0.3, ..Self::yarn() }
    }

    /// The defaults of MapReduce on YARN 3.1. Launch times depend on the machines, and are left at 0.
    pub fn yarn() -> Self {
        Self { slow_start: 0.05, heartbeat: 1.0, ..Self::default() }
    }

    pub(super) fn is_random(&self) -> bool {
        [&self.job_launch, &self.task_launch, &self.job_cleanup].iter().any(|delay| delay.constant().is_none())
    }
}

impl Spec {
    /// The settings in use that need each attempt of a task to be followed, by their paths.
    pub(crate) fn tracked_settings(&self) -> impl Iterator<Item = &'static str> + use<> {
        let Hadoop { slow_start, ramp_up: _, heartbeat, job_launch, task_launch, job_cleanup } = &self.hadoop;
        let settings = [
            ("hadoop.slow_start", *slow_start < 1.0),
            ("hadoop.heartbeat", *heartbeat > 0.0),
            ("hadoop.job_launch", job_launch.mean() > 0.0),
            ("hadoop.task_launch", task_launch.mean() > 0.0),
            ("hadoop.job_cleanup", job_cleanup.mean() > 0.0),
        ];
        settings.into_iter().filter_map(|(path, is_on)| is_on.then_some(path))
    }
}
