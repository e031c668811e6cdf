//! Learns how fast a cluster of a given size gets through its jobs.

use super::average::Average;
use super::rate::{Belief, Noise, Rate};
use super::time_scales::{MEDIUM, SHORT, TimeScales};
use crate::control::{Activity, Observation};

/// A change of the work must show in about this many jobs, since one alone may be an outlier.
const MIN_JOBS: f64 = 3.0;

/// The cluster as one server whose speed depends on the jobs in it.
#[derive(Clone, Copy, Debug)]
pub(super) struct Service {
    /// Core-seconds a job.
    pub(super) work: Belief,
    /// The squared coefficient of variation of a job's work.
    pub(super) spread: f64,
    /// How many more jobs of the usual size the unfinished tasks amount to than there are jobs.
    pub(super) bulk: f64,
    /// The cores that a job keeps busy, on average, while it need not wait.
    pub(super) width: f64,
    /// The cores that a node keeps busy while tasks wait. Slots may hold it below the cores it has.
    pub(super) node_cores: f64,
    /// The log of how sharply the cluster saturates.
    knee: f64,
}

impl Service {
    /// The response time with nodes to spare.
    pub(super) fn floor(&self) -> f64 {
        self.work.value / self.width
    }

    /// The busy cores, and their elasticity to the jobs.
    ///
    /// It is a smooth minimum of the two asymptotic bounds (Lazowska et al. 1984, ch. 5): what the jobs can use and
    /// what the nodes offer. The corner sharpens with the root of the jobs that fit (Halfin and Whitt 1981).
    pub(super) fn busy(&self, jobs: f64, nodes: f64) -> (f64, f64) {
        let (wanted, offered) = (jobs * self.width, nodes * self.node_cores);
        if wanted <= 0.0 || offered <= 0.0 {
            return (0.0, f64::from(offered > 0.0));
        }
        let power = 1.0 + self.knee.exp() * (offered / self.width).sqrt();
        let (low, high) = (wanted.min(offered), wanted.max(offered));
        let sum = 1.0 + (low / high).powf(power);
        (low * sum.powf(-1.0 / power), if wanted < offered { 1.0 / sum } else { 1.0 - 1.0 / sum })
    }
}

pub(super) struct ServiceLearner {
    times: TimeScales,
    /// Jobs done for each busy core-second.
    progress: Rate,
    /// Busy core-seconds not yet charged to a job.
    unfinished: f64,
    work: Average,
    work_squares: Average,
    task_work: Average,
    completions: f64,
    cores: f64,
    usable: Average,
    utilization: Average,
    cores_per_job: Average,
    unhindered: Average,
    knee: Average,
    /// Recent means of the jobs, the busy cores and the nodes up.
    recent: [Average; 3],
}

impl ServiceLearner {
    pub(super) fn new(times: TimeScales) -> Self {
        Self {
            times,
            progress: times.rate(),
            unfinished: 0.0,
            work: Average::default(),
            work_squares: Average::default(),
            task_work: Average::default(),
            completions: 0.0,
            cores: 0.0,
            usable: Average::default(),
            utilization: Average::default(),
            cores_per_job: Average::default(),
            unhindered: Average::default(),
            knee: Average::default(),
            recent: Default::default(),
        }
    }

    /// Takes a sample. There is no model until a job has finished.
    pub(super) fn update(&mut self, seen: &Observation) -> Option<Service> {
        if seen.nodes_up > 0 {
            self.cores = seen.cores_up as f64 / f64::from(seen.nodes_up);
        }
        let spread = self.spread(seen);
        let (work, width, usable) = (self.work(seen, spread), self.width(seen), self.usable(seen));
        self.task_work.add(self.times.keep(0.5), seen.period.busy_core_seconds, seen.period.finished_tasks as f64);
        let backlog = seen.tasks as f64 * self.task_work.get().unwrap_or(0.0);
        let bulk = (backlog / work?.value - f64::from(seen.jobs)).max(0.0);
        let service = Service { work: work?, bulk, spread, width: width?, node_cores: usable * self.cores, knee: 0.0 };
        (self.completions > 0.0 && service.node_cores > 0.0).then(|| self.with_knee(seen, service))
    }

    /// The spread of the work, which starts half way from that of equal jobs to that of exponential ones.
    fn spread(&mut self, seen: &Observation) -> f64 {
        let (keep, count) = (self.times.keep(MEDIUM), seen.period.completions as f64);
        self.completions += count;
        self.work.add(keep, seen.period.work_seconds, count);
        // Against the window's mean, so that a change of the mean does not pass for spread.
        let mean = seen.window.work_seconds / seen.window.completions as f64;
        let mean = if seen.window.completions >= 10 { mean } else { self.work.get().unwrap_or(0.0) };
        if mean > 0.0 {
            self.work_squares.add(keep, seen.period.work_squares / (mean * mean), seen.period.work_seconds / mean);
        }
        (self.work_squares.toward(1.5, MIN_JOBS) - 1.0).max(0.0)
    }

    fn work(&mut self, seen: &Observation, spread: f64) -> Option<Belief> {
        // Busy time is charged when its job finishes, which keeps the jobs under way from adding noise. What they
        // cannot account for is charged at once: work lost to failures or contention, or that of a giant.
        let Activity { busy_core_seconds: busy, work_seconds, completions, .. } = seen.period;
        let plausible = (f64::from(seen.jobs.min(seen.running_tasks)) + 2.0) * (1.0 + spread);
        let most = self.work.get().map_or(f64::INFINITY, |mean| plausible * mean);
        let unfinished = (self.unfinished + busy - work_seconds).min(most).max(0.0);
        let charged = busy + std::mem::replace(&mut self.unfinished, unfinished) - unfinished;
        let noise = Noise { dispersion: spread, edges: spread * MIN_JOBS };
        let rate = self.progress.update(completions as f64, charged.max(0.0), noise)?;
        Some(Belief { value: 1.0 / rate.value, ..rate })
    }

    /// The busy cores for each job that is not held up.
    fn width(&mut self, seen: &Observation) -> Option<f64> {
        let keep = self.times.keep(SHORT);
        self.cores_per_job.add(keep, seen.period.busy_core_seconds, seen.period.job_seconds);
        // Tasks that share cores are held up, though they do not queue.
        let speed = if seen.running_tasks > 0 { seen.busy_cores as f64 / f64::from(seen.running_tasks) } else { 1.0 };
        self.unhindered.add(keep, f64::from(seen.jobs.saturating_sub(seen.queue)) * speed, seen.jobs.into());
        Some(self.cores_per_job.get()? / self.unhindered.toward(0.5, 1.0)).filter(|&width| width > 0.0)
    }

    /// The share of the cores that the slots let tasks use.
    fn usable(&mut self, seen: &Observation) -> f64 {
        if seen.queue > 0 && seen.nodes_draining == 0 && seen.cores_up > 0 {
            let weight = f64::from(seen.queue) / f64::from(seen.jobs.max(1));
            self.usable.add(self.times.keep(SHORT), weight * seen.busy_cores as f64 / seen.cores_up as f64, weight);
        }
        self.utilization.add(self.times.keep(1.0), seen.period.busy_core_seconds, seen.period.up_core_seconds);
        self.usable.get().unwrap_or(1.0).max(self.utilization.get().unwrap_or(0.0))
    }

    /// Fits the knee to the busy cores, by recursive Gauss-Newton steps.
    fn with_knee(&mut self, seen: &Observation, service: Service) -> Service {
        const STEP: f64 = 0.1;
        // Far from the corner the knee has no effect, and falls back to 0 with this weight.
        const PRIOR: f64 = 1e-3;
        let period = seen.period;
        let keep = (-self.times.period / self.times.target).exp();
        let sums = [period.job_seconds, period.busy_core_seconds, period.up_core_seconds / self.cores];
        self.recent.iter_mut().zip(sums).for_each(|(mean, sum)| mean.add(keep, sum, period.duration));
        let [jobs, busy, nodes] = self.recent.map(|mean| mean.get().unwrap_or(0.0));
        let fitted = |knee: &Average| knee.toward(0.0, PRIOR * self.times.span).clamp(-2.0, 2.0);
        let knee = fitted(&self.knee);
        let [here, sharper] = [knee, knee + STEP].map(|knee| Service { knee, ..service }.busy(jobs, nodes).0);
        if here > 0.0 {
            let offered = nodes * service.node_cores;
            let (slope, error) = ((sharper - here) / STEP / offered, (busy - here) / offered);
            let weight = slope * period.duration;
            self.knee.add(self.times.keep(SHORT), weight * (slope * knee + error), weight * slope);
        }
        Service { knee: fitted(&self.knee), ..service }
    }
}
