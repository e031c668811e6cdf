//! Random scenarios for the property tests.

use std::ops::RangeInclusive;
use std::sync::Arc;

use proptest::collection::vec;
use proptest::option;
use proptest::prelude::*;
use proptest::sample::select;
use proptest::test_runner::{Config, RngSeed};
use sim_core::{Distribution, Family, Level};
use sim_mapreduce::model::{
    Arrivals, Breakdowns, Failures, JobClass, JobList, ListedJob, ListedStage, Outage, Recovery, Scheduler, Slots,
    Spec, Stage, TaskList, Until, Warmup,
};

use crate::specs::fixed;

/// The same cases on every run. `PROPTEST_CASES` asks for more of them.
pub(crate) fn seeded(cases: u32) -> Config {
    let cases = if std::env::var_os("PROPTEST_CASES").is_some() { Config::default().cases } else { cases };
    Config {
        cases,
        rng_seed: RngSeed::Fixed(1),
        failure_persistence: None,
        max_shrink_iters: 2000,
        ..Config::default()
    }
}

/// The kind of scenario to make.
#[derive(Clone, Copy)]
pub(crate) struct Shape {
    /// Whether times are small whole numbers, so that ties abound.
    pub(crate) grid: bool,
    /// Whether the model itself holds chance.
    pub(crate) chance: bool,
    /// The most classes, where the model has no other chance than the choice among them.
    pub(crate) classes: usize,
    /// The most nodes.
    pub(crate) nodes: u32,
    /// The most slots of one kind on a node.
    pub(crate) slots: u32,
    /// The most tasks in a phase.
    pub(crate) tasks: u32,
}

impl Shape {
    pub(crate) const SMALL: Self = Self { grid: false, chance: false, classes: 1, nodes: 5, slots: 3, tasks: 5 };

    pub(crate) fn spec(self) -> impl Strategy<Value = Spec> {
        let scale = self.level(select(&[1.0, 0.5, 2.0]));
        let max_jobs = option::of(self.level(0..=6_u32));
        (self.cluster(), scale, self.failures(), max_jobs, self.run(), any::<u64>()).prop_map(
            |(mut spec, scale, failures, max_jobs, (until, warmup), seed)| {
                (spec.workload.scale, spec.failures, spec.admission.max_jobs) = (scale, failures, max_jobs);
                let can_end = until != Until::Drained || spec.workload.arrivals.are_finite();
                spec.run.until = if can_end { until } else { Until::Time(40.0) };
                (spec.run.warmup, spec.run.seed) = (warmup, seed);
                spec
            },
        )
    }

    fn time(self, range: RangeInclusive<u32>) -> BoxedStrategy<f64> {
        match self.grid {
            true => range.prop_map(f64::from).boxed(),
            false => (f64::from(*range.start())..f64::from(*range.end())).boxed(),
        }
    }

    fn duration(self, range: RangeInclusive<u32>) -> BoxedStrategy<Distribution> {
        let time = self.time(range);
        if self.chance {
            time.prop_flat_map(|mean| distribution(mean + 0.1)).boxed()
        } else {
            time.prop_map(fixed).boxed()
        }
    }

    fn duration_or_zero(self, most: u32) -> impl Strategy<Value = Distribution> {
        prop_oneof![Just(fixed(0.0)), self.duration(0..=most)]
    }

    fn level<T>(self, value: impl Strategy<Value = T> + Clone) -> impl Strategy<Value = Level<T>>
    where
        T: Copy + PartialOrd + std::fmt::Debug,
    {
        (vec((value, self.time(1..=9)), 1..=5), any::<bool>()).prop_map(|(stretches, cycles)| {
            let (mut steps, mut end) = (Vec::new(), 0.0);
            for (value, length) in stretches {
                steps.push((end, value));
                end += length;
            }
            if cycles { Level::cycle(end, steps) } else { Level::steps(steps) }.unwrap()
        })
    }

    fn task_list(self, count: u32) -> impl Strategy<Value = TaskList> {
        prop_oneof![
            1 => self.time(0..=6).prop_map(move |work| TaskList::Equal { count, work }),
            3 => vec(self.time(0..=6), count as usize).prop_map(|works| TaskList::Each(works.into())),
        ]
    }

    fn listed_job(self) -> impl Strategy<Value = ListedJob> {
        let phases = (1..=self.tasks, prop_oneof![Just(0), 1..=self.tasks], any::<bool>()).prop_flat_map(
            move |(maps, reduces, shuffles)| {
                [maps, if shuffles { reduces } else { 0 }, reduces].map(|count| self.task_list(count))
            },
        );
        (self.time(0..=20), 0..2_usize, option::of(self.time(0..=3)), phases).prop_map(
            |(at, class, setup, [map, shuffle, reduce])| {
                let mut job = ListedJob::new(at, ListedStage::map_and_reduce(map, shuffle, reduce));
                (job.class, job.links[0].setup) = (class, setup.unwrap_or(0.0));
                job.priority = class as u32;
                job
            },
        )
    }

    fn class(self) -> impl Strategy<Value = JobClass> {
        let map =
            (self.duration(1..=self.tasks), self.duration(1..=4)).prop_map(|(tasks, work)| Stage::map(tasks, work));
        let reduce = (self.duration(1..=self.tasks), self.duration_or_zero(2), self.duration(0..=3))
            .prop_map(|(tasks, shuffle, work)| Stage::reduce(tasks, shuffle, work));
        (map, option::of(reduce), self.duration_or_zero(3), self.duration(1..=2), 0.5..2.0).prop_map(
            |(map, reduce, setup, size, weight)| {
                let mut class = JobClass::new("", Vec::from_iter(std::iter::once(map).chain(reduce)));
                (class.links[0].setup, class.size, class.weight) = (setup, size, weight);
                class
            },
        )
    }

    fn workload(self) -> impl Strategy<Value = (Arrivals, Vec<JobClass>)> {
        let listed = vec(self.listed_job(), 1..=12).prop_map(|jobs| {
            (Arrivals::Listed(Arc::new(JobList::new(vec!["a".to_owned(), "b".to_owned()], jobs))), Vec::new())
        });
        let clients = (self.level(0..=6_u32), self.duration_or_zero(4), self.duration(1..=4))
            .prop_map(|(count, think, retry)| Arrivals::clients(count, think, retry));
        let renewal = self.duration(1..=8).prop_map(|gap| Arrivals::Renewal { gap });
        let poisson = self.level(select(&[0.0, 0.1, 0.3, 1.0])).prop_map(|rate| Arrivals::Poisson { rate });
        let arrivals = match self.chance {
            true => prop_oneof![clients, renewal, poisson].boxed(),
            false => prop_oneof![2 => clients, 1 => renewal].boxed(),
        };
        let classes = vec(self.class(), 1..=if self.chance { 3 } else { self.classes }).prop_map(|mut classes| {
            for (class, name) in classes.iter_mut().zip('a'..) {
                (class.name, class.priority) = (name.to_string(), u32::from(name));
            }
            classes
        });
        prop_oneof![if self.chance { 1 } else { 4 } => listed, 4 => (arrivals, classes)]
    }

    fn cluster(self) -> impl Strategy<Value = Spec> {
        let slots = prop_oneof![
            (1..=self.slots).prop_map(Slots::Shared),
            (1..=self.slots, 1..=self.slots).prop_map(|(map, reduce)| Slots::Split { map, reduce }),
        ];
        let nodes = prop_oneof![(1..=self.nodes).prop_map(Level::fixed), self.level(0..=self.nodes)];
        let scheduler = select(&[
            Scheduler::Fifo,
            Scheduler::Fair,
            Scheduler::ReduceFirst,
            Scheduler::ShortestFirst,
            Scheduler::Priority,
        ]);
        let contention =
            select(&[0.0, 0.0, 0.25, 1.0]).prop_map(move |share| share / f64::from(self.slots.div_ceil(4)));
        (self.workload(), nodes, 1..=self.slots, slots, scheduler, contention, self.duration_or_zero(5)).prop_map(
            |((arrivals, jobs), nodes, cores, slots, scheduler, contention, boot)| {
                let mut spec = Spec::new(arrivals, jobs, nodes);
                let cluster = &mut spec.cluster;
                (cluster.cores, cluster.slots, cluster.scheduler) = (cores, slots, scheduler);
                (cluster.contention, cluster.boot) = (contention, boot);
                spec
            },
        )
    }

    fn failures(self) -> impl Strategy<Value = Failures> {
        let breakdowns = (self.duration(2..=20), self.duration(0..=5), option::of(1..=2_u32))
            .prop_map(|(uptime, repair, crews)| Breakdowns::new(uptime, repair, crews));
        let outage = (0..=self.nodes, self.time(0..=30), self.time(0..=8));
        let outages = vec(outage.prop_map(|(node, at, down)| Outage::new(node, at, down)), 0..=8);
        (option::of(breakdowns), outages, select(&[Recovery::Restart, Recovery::Resume])).prop_map(|parts| {
            let mut failures = Failures::default();
            (failures.breakdowns, failures.outages, failures.recovery) = parts;
            failures
        })
    }

    fn run(self) -> impl Strategy<Value = (Until, Warmup)> {
        let until = prop_oneof![
            Just(Until::Drained),
            (1..=12_u64).prop_map(Until::Jobs),
            self.time(16..=60).prop_map(Until::Time)
        ];
        let warmup = prop_oneof![
            Just(Warmup::Off),
            (0..=4_u64).prop_map(Warmup::Jobs),
            self.time(1..=15).prop_map(Warmup::Time)
        ];
        (until, warmup)
    }
}

/// Any family, with about this mean.
fn distribution(mean: f64) -> impl Strategy<Value = Distribution> {
    let families = vec![
        Family::Fixed(mean),
        Family::Exp { mean },
        Family::Erlang { k: 3, mean },
        Family::HyperExp { mean, cv: 2.0 },
        Family::LogNormal { mean, cv: 1.5 },
        Family::Uniform { low: 0.0, high: 2.0 * mean },
        Family::Weibull { shape: 0.7, mean },
        Family::Pareto { shape: 2.5, mean },
        Family::Empirical(vec![0.0, mean, 2.0 * mean]),
        Family::Mix(vec![(3.0, fixed(mean)), (1.0, crate::specs::exp(mean))]),
    ];
    select(families).prop_map(|family| Distribution::new(family).unwrap())
}
