//! Short ways to write a model and to solve it.

use sim_core::{Distribution, Family, Level};
use sim_mapreduce::Metric;
use sim_mapreduce::model::{Arrivals, Breakdowns, JobClass, Model, Patience, Recovery, Scheduler, Slots, Spec, Stage};
use sim_mapreduce::theory::{self, Solution, Solutions};

pub(crate) fn fixed(value: f64) -> Distribution {
    Distribution::fixed(value).unwrap()
}

pub(crate) fn exp(mean: f64) -> Distribution {
    Distribution::exponential(mean).unwrap()
}

pub(crate) fn erlang(k: u32, mean: f64) -> Distribution {
    Distribution::new(Family::Erlang { k, mean }).unwrap()
}

/// With a coefficient of variation of 2, so that the mean square is five times the square of the mean.
pub(crate) fn bursty(mean: f64) -> Distribution {
    Distribution::new(Family::HyperExp { mean, cv: 2.0 }).unwrap()
}

pub(crate) fn poisson(rate: f64) -> Arrivals {
    Arrivals::Poisson { rate: Level::fixed(rate) }
}

pub(crate) fn clients(count: u32, think: Distribution) -> Arrivals {
    retrying(count, think.clone(), think)
}

pub(crate) fn retrying(count: u32, think: Distribution, retry: Distribution) -> Arrivals {
    Arrivals::clients(Level::fixed(count), think, retry)
}

/// Jobs of one task each, on nodes of one slot each.
pub(crate) fn queue(arrivals: Arrivals, work: Distribution, nodes: u32) -> Spec {
    Spec::new(arrivals, vec![JobClass::new("job", vec![Stage::map(fixed(1.0), work)])], Level::fixed(nodes))
}

/// One task of each kind, with a core and a slot for each kind on one node.
pub(crate) fn tandem(arrivals: Arrivals, map: Distribution, reduce: Distribution) -> Spec {
    queue(arrivals, map, 1).reduces(1, reduce).node(2, Slots::Split { map: 1, reduce: 1 })
}

/// One client who never pauses, so that each job has the cluster to itself.
pub(crate) fn alone(work: Distribution, nodes: u32) -> Spec {
    queue(clients(1, fixed(0.0)), work, nodes)
}

/// The cluster of Ke's chapter IV, with nodes that never fail.
pub(crate) fn sound_ke(nodes: u32) -> Spec {
    let spec = queue(poisson(3.0), exp(1.0 / 3.5), nodes).reduces(1, exp(1.0 / 3.5));
    spec.limit(500).scheduler(Scheduler::ReduceFirst)
}

/// Likewise with one crew, and these rates of failure and repair.
pub(crate) fn ke(nodes: u32, failure: f64, repair: f64) -> Spec {
    sound_ke(nodes).failing(exp(1.0 / failure), exp(1.0 / repair), Some(1))
}

/// Changes to a spec that can be chained. Those about jobs go to the first class.
pub(crate) trait Edit: Sized {
    fn with(self, change: impl FnOnce(&mut Spec)) -> Self;

    fn limit(self, jobs: u32) -> Self {
        self.with(|spec| spec.admission.max_jobs = Some(Level::fixed(jobs)))
    }

    fn unlimited(self) -> Self {
        self.with(|spec| spec.admission.max_jobs = None)
    }

    fn arrivals(self, arrivals: Arrivals) -> Self {
        self.with(|spec| spec.workload.arrivals = arrivals)
    }

    fn node(self, cores: u32, slots: Slots) -> Self {
        self.with(|spec| (spec.cluster.cores, spec.cluster.slots) = (cores, slots))
    }

    fn contention(self, contention: f64) -> Self {
        self.with(|spec| spec.cluster.contention = contention)
    }

    fn scheduler(self, scheduler: Scheduler) -> Self {
        self.with(|spec| spec.cluster.scheduler = scheduler)
    }

    fn maps(self, tasks: u32) -> Self {
        self.with(|spec| spec.workload.jobs[0].links[0].stages[0].tasks = fixed(tasks.into()))
    }

    fn reduces(self, tasks: u32, work: Distribution) -> Self {
        let reduce = Stage::reduce(fixed(tasks.into()), fixed(0.0), work);
        self.with(|spec| _ = spec.workload.jobs[0].links[0].stages.splice(1.., [reduce]))
    }

    fn setup(self, setup: Distribution) -> Self {
        self.with(|spec| spec.workload.jobs[0].links[0].setup = setup)
    }

    fn size(self, size: Distribution) -> Self {
        self.with(|spec| spec.workload.jobs[0].size = size)
    }

    /// Adds a class of single tasks, with a weight of 1.
    fn class(self, work: Distribution) -> Self {
        self.with(|spec| spec.workload.jobs.push(JobClass::new("other", vec![Stage::map(fixed(1.0), work)])))
    }

    /// Under `Resume`.
    fn failing(self, uptime: Distribution, repair: Distribution, crews: Option<u32>) -> Self {
        self.with(|spec| {
            spec.failures.breakdowns = Some(Breakdowns::new(uptime, repair, crews));
            spec.failures.recovery = Recovery::Resume;
        })
    }

    fn impatient(self, time: Distribution) -> Self {
        self.with(|spec| spec.workload.jobs[0].patience = Some(Patience::new(time)))
    }

    fn redrawing(self) -> Self {
        self.with(|spec| spec.failures.recovery = Recovery::Redraw)
    }

    fn restarting(self) -> Self {
        self.with(|spec| spec.failures.recovery = Recovery::Restart)
    }
}

impl Edit for Spec {
    fn with(mut self, change: impl FnOnce(&mut Spec)) -> Self {
        change(&mut self);
        self
    }
}

pub(crate) fn model(spec: &Spec) -> Model {
    Model::new(spec.clone()).unwrap()
}

pub(crate) fn solve(spec: &Spec) -> Solutions {
    theory::solve(&model(spec))
}

#[track_caller]
pub(crate) fn solution(spec: &Spec, name: &str) -> Solution {
    let solutions = solve(spec);
    let Some(solution) = solutions.get(name) else { panic!("no {name} in {solutions:#?}") };
    solution.clone()
}

/// The solution of a model that must claim to be exact.
#[track_caller]
pub(crate) fn exact(spec: &Spec, name: &str) -> Solution {
    let solution = solution(spec, name);
    assert!(solution.exact && solution.broken_assumptions.is_empty(), "{name}: {:?}", solution.broken_assumptions);
    solution
}

#[track_caller]
pub(crate) fn assert_within(tolerance: f64, actual: f64, expected: f64) {
    assert!((actual - expected).abs() <= tolerance * expected.abs(), "{actual:e} should be {expected:e}");
}

#[track_caller]
pub(crate) fn assert_close(actual: f64, expected: f64) {
    assert_within(1e-9, actual, expected);
}

/// Asserts that a model is exact and gives these values.
#[track_caller]
pub(crate) fn assert_gives(spec: &Spec, name: &str, expected: &[(Metric, f64)]) {
    let solution = exact(spec, name);
    for (metric, value) in expected {
        println!("{name}: {metric}");
        assert_close(solution.metrics[metric], *value);
    }
}
