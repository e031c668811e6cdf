//! The generated chain, against the hand-derived models, closed forms and the simulator.

use rand::RngExt;
use sim_core::{Distribution, Family, Level, Seed, Stream};
use sim_mapreduce::Metric;
use sim_mapreduce::experiment::{Experiment, Precision, Progress};
use sim_mapreduce::model::{
    Arrivals, Breakdowns, Estimator, JobClass, Master, NodeGroup, Patience, PatientUntil, Phase, Recovery, Scheduler,
    Shock, Slots, Spec, Stage, Until, Warmup,
};
use sim_mapreduce::theory::{self, Chain, Effort, Horizon, Refusal, Solution, Start, Transient};

use crate::specs::{
    Edit, alone, assert_close, assert_within, bursty, clients, erlang, exact, exp, fixed, ke, model, poisson, queue,
    solve, tandem,
};

fn chain(spec: &Spec) -> Result<Chain, Refusal> {
    Chain::new(&model(spec), 1_000_000, &())
}

fn generated(spec: &Spec) -> Solution {
    chain(spec).unwrap().solution()
}

/// Draws small scenarios whose times are all phase-type.
struct Draws(Stream);

impl Draws {
    fn pick<T, const N: usize>(&mut self, options: [T; N]) -> T {
        options.into_iter().nth(self.0.random_range(..N)).unwrap()
    }

    fn sometimes(&mut self, chance: f64) -> bool {
        self.0.random_bool(chance)
    }

    fn time(&mut self, mean: f64) -> Distribution {
        let mean = mean * self.0.random_range(0.6..1.4);
        let rates = vec![vec![-2.0 / mean, 1.5 / mean], vec![0.5 / mean, -1.5 / mean]];
        let looping = Distribution::new(Family::PhaseType { start: vec![0.7, 0.3], rates }).unwrap();
        let or_none = Distribution::new(Family::Mix(vec![(1.0, fixed(0.0)), (2.0, exp(mean))])).unwrap();
        if self.sometimes(0.65) { exp(mean) } else { self.pick([erlang(2, mean), bursty(mean), looping, or_none]) }
    }

    fn delay(&mut self) -> Distribution {
        if self.sometimes(0.2) { self.time(0.7) } else { fixed(0.0) }
    }

    fn tasks(&mut self) -> Distribution {
        self.pick([
            fixed(1.0),
            fixed(1.0),
            fixed(2.0),
            fixed(3.0),
            Distribution::new(Family::Empirical(vec![1.0, 3.0])).unwrap(),
        ])
    }

    fn level<T: Copy + PartialOrd>(&mut self, usual: T, other: T) -> Level<T> {
        if self.sometimes(0.15) { Level::markov(&[(6.0, usual), (3.0, other)]).unwrap() } else { Level::fixed(usual) }
    }

    fn class(&mut self, name: &str) -> JobClass {
        let mut class = JobClass::new(name, vec![Stage::map(self.tasks(), self.time(1.0))]);
        (class.links[0].setup, class.priority, class.weight) = (self.delay(), self.pick([0, 1]), self.pick([1.0, 2.0]));
        if self.sometimes(0.1) {
            class.size = Distribution::new(Family::Empirical(vec![0.5, 2.0])).unwrap();
        }
        if self.sometimes(0.2) {
            let mut patience = Patience::new(self.time(4.0));
            (patience.until, patience.retries) =
                (self.pick([PatientUntil::Start, PatientUntil::Finish]), self.pick([0, 0, 1]));
            patience.pause = self.pick([fixed(0.0), exp(0.3)]);
            class.patience = Some(patience);
        }
        if self.sometimes(0.5) {
            class.links[0].stages.push(Stage::reduce(self.tasks(), self.delay(), self.time(0.7)));
        } else if self.sometimes(0.4) {
            class.links[0].stages.clear();
            let afters = self.pick([[vec![], vec![], vec![0, 1]], [vec![], vec![0], vec![0]]]);
            for (number, after) in afters.into_iter().enumerate() {
                let mut stage = Stage::new(format!("s{number}"), fixed(self.pick([1.0, 2.0])), self.time(0.5));
                (stage.after, stage.delay, stage.slot) = (after, self.delay(), self.pick([Phase::Map, Phase::Reduce]));
                class.links[0].stages.push(stage);
            }
        }
        class
    }

    fn spec(&mut self) -> Spec {
        let (count, rate, think, retry) = (self.pick([2, 3]), self.pick([0.2, 0.5]), self.time(3.0), exp(1.0));
        let arrivals = match self.pick([0, 0, 0, 1, 2, 2, 3, 4]) {
            0 => Arrivals::Poisson { rate: self.level(rate, 1.0) },
            1 => Arrivals::Renewal { gap: self.time(1.0 / rate) },
            2 => Arrivals::clients(self.level(count, 1), think, retry),
            3 => Arrivals::clients(self.level(count, 1), fixed(0.0), retry),
            _ => Arrivals::sessions(Level::fixed(0.03), fixed(2.0), exp(1.0), exp(1.0)),
        };
        let (classes, nodes) = (self.pick([&["a"][..], &["a"], &["a", "b"]]), self.pick([1, 2, 2, 3]));
        let mut spec = Spec::new(arrivals, classes.iter().map(|name| self.class(name)).collect(), self.level(nodes, 1));
        let limit = self.pick([2, 3, 4]);
        (spec.admission.max_jobs, spec.workload.scale) = (Some(self.level(limit, 1)), self.level(1.0, 0.5));
        let cluster = &mut spec.cluster;
        cluster.slots =
            self.pick([Slots::Shared(1), Slots::Shared(1), Slots::Shared(2), Slots::Split { map: 1, reduce: 1 }]);
        (cluster.cores, cluster.contention, cluster.boot) = (self.pick([1, 2]), self.pick([0.0, 0.3]), self.delay());
        cluster.scheduler = self.pick([Scheduler::Fifo, Scheduler::Fair, Scheduler::ReduceFirst, Scheduler::Priority]);
        if classes.len() > 1 && self.sometimes(0.4) {
            cluster.scheduler = Scheduler::PreemptivePriority;
            (spec.workload.jobs[0].priority, spec.workload.jobs[1].priority) = (0, 1);
        }
        cluster.groups.extend(self.sometimes(0.1).then(|| NodeGroup::new(1, 0.5)));
        if self.sometimes(0.5) {
            let uptime = self.pick([exp(6.0), exp(6.0), erlang(2, 6.0)]);
            spec = spec.failing(uptime, self.time(2.0), self.pick([Some(1), None]));
            spec.failures.recovery = self.pick([Recovery::Resume, Recovery::Redraw]);
        }
        spec
    }

    /// Adds at least one of spares, shocks, masters, racks that fail and a group with its own breakdowns.
    fn dependent(&mut self, mut spec: Spec) -> Spec {
        if spec.failures.breakdowns.is_none() {
            spec = spec.failing(exp(12.0), exp(2.0), self.pick([Some(1), None]));
        }
        let (cluster, failures, sure) = (&mut spec.cluster, &mut spec.failures, self.pick([0, 1, 2, 3, 4]));
        let [spares, shocks, master, racks, group] = [0, 1, 2, 3, 4].map(|it| self.sometimes(0.2) || it == sure);
        (failures.recovery, cluster.min_up) =
            (self.pick([Recovery::Resume, Recovery::Redraw]), self.pick([1, 2]).min(cluster.nodes.max()));
        let uptime = self.pick([exp(15.0), exp(15.0), erlang(2, 15.0), bursty(15.0)]);
        if spares {
            (failures.spares, cluster.nodes, cluster.boot) =
                (self.pick([1, 2]), Level::fixed(cluster.nodes.max()), self.pick([fixed(0.0), exp(1.0)]));
        }
        failures.shocks.extend(shocks.then(|| Shock::new(uptime.clone(), self.pick([1, 2, 3]))));
        failures.master = master.then(|| {
            let mut master = Master::new(uptime.clone(), self.time(2.0));
            (master.standbys, master.failover, master.coverage) =
                (self.pick([0, 1]), self.delay(), self.pick([1.0, 0.6]));
            master
        });
        if racks {
            (failures.racks, cluster.racks) = (Some(Breakdowns::new(uptime, self.time(2.0), None)), self.pick([1, 2]));
        }
        if group {
            cluster.groups = vec![NodeGroup::new(1, self.pick([1.0, 2.0]))];
            (cluster.groups[0].uptime, cluster.groups[0].repair) =
                (Some(exp(3.0)), self.sometimes(0.5).then(|| self.time(1.0)));
        }
        spec
    }
}

/// Seeded scenarios with the solutions of their chains. Those past `limit` states are passed over.
fn solved(seed: u64, limit: u64, edit: impl Fn(Spec) -> Spec) -> impl Iterator<Item = (Spec, Solution)> {
    (0..).filter_map(move |number| {
        let spec = edit(Draws(Seed::new(seed).child(number).stream()).spec());
        match Chain::new(&model(&spec), limit, &()) {
            Err(Refusal::TooLarge(_)) => None,
            chain => Some((spec.clone(), chain.unwrap_or_else(|refusal| panic!("{refusal}: {spec:?}")).solution())),
        }
    })
}

/// `CHAIN_CASES` sets how many scenarios are tried.
fn cases(usual: usize) -> usize {
    std::env::var("CHAIN_CASES").map_or(usual, |cases| cases.parse().unwrap())
}

#[test]
fn random_scenarios_agree_with_simulation() {
    assert_agreement(solved(1, 8_000, |spec| spec).take(cases(80)));
}

#[test]
fn random_scenarios_with_spares_shocks_masters_racks_and_groups_agree_with_simulation() {
    let draws = std::cell::RefCell::new(Draws(Seed::new(5).stream()));
    let scenarios = solved(6, 4_000, |spec| draws.borrow_mut().dependent(spec)).take(cases(50));
    let mut compared = 0;
    assert_agreement(scenarios.inspect(|(spec, solution)| {
        for other in solve(spec).models.iter().filter(|it| it.exact && it.model == "fleet-chain") {
            other.metrics.iter().for_each(|(metric, &value)| assert_within(1e-7, solution.metrics[metric], value));
            compared += other.metrics.len();
        }
    }));
    assert!(compared > 0, "fleet-chain was never exact");
}

fn assert_agreement(scenarios: impl Iterator<Item = (Spec, Solution)>) {
    let (mut covered, mut checked) = (0, 0);
    for (seed, (mut spec, solution)) in (0..).zip(scenarios) {
        assert!(solution.exact, "{:?}", solution.broken_assumptions);
        (spec.run.until, spec.run.warmup, spec.run.seed) = (Until::Jobs(2_000), Warmup::Jobs(100), seed);
        let results = Experiment::new(&model(&spec)).run().unwrap();
        let whole = solution.metrics.iter().map(|(&metric, &value)| (metric, value, results.estimate(metric)));
        let by_class = solution
            .by_class
            .values()
            .enumerate()
            .flat_map(|(class, metrics)| metrics.iter().map(move |(&metric, &value)| (class, metric, value)));
        for (metric, value, estimate) in
            whole.chain(by_class.map(|(class, metric, value)| (metric, value, results.class_estimate(class, metric))))
        {
            let (miss, reach) = estimate.map(|it| ((it.mean - value).abs(), it.half_width().unwrap_or(0.0))).unwrap();
            // Three half-widths are passed once in 100,000 checks. The rest allows for events too rare to be seen.
            assert!(miss <= 3.0 * reach + 2e-4, "{metric} is {value}, against {estimate:?}, in {spec:?}");
            (covered, checked) = (covered + u32::from(miss <= reach + 1e-9), checked + 1);
        }
    }
    println!("{covered} of {checked} values are inside their 95% intervals");
    assert!(f64::from(covered) > 0.9 * f64::from(checked));
}

#[test]
fn nothing_that_any_estimator_shows_is_far_from_the_chain() {
    let (mut misses, mut shown, mut held) = (Vec::new(), [0; 2], [0; 2]);
    for (seed, (mut spec, solution)) in (0..).zip(solved(2, 4_000, |spec| spec).take(cases(24))) {
        (spec.run.seed, spec.run.estimator) = (seed, Estimator::Controlled);
        // A third of the runs are given a length, and the others choose one.
        spec.run.until = if seed % 3 == 0 { Until::Jobs(3_000) } else { Until::Auto };
        let precision = (seed % 3 != 0).then(|| Precision::new(Metric::ResponseTime, 0.02, 16));
        let results = Experiment::new(&model(&spec)).precision(precision).run().unwrap();
        for (&metric, &value) in &solution.metrics {
            let found = results.marked(metric).unwrap();
            let holds =
                found.low.is_none_or(|low| low <= value + 1e-9) && found.high.is_none_or(|high| value - 1e-9 <= high);
            shown[usize::from(found.doubtful)] += 1;
            held[usize::from(found.doubtful)] += u32::from(holds);
            if found.half_width().is_some_and(|reach| (found.mean - value).abs() > 3.0 * reach + 1e-9) {
                misses.push(format!(
                    "seed {seed}: {metric} is {value}, against {found:?} by {:?}",
                    results.method(metric)
                ));
            }
        }
    }
    println!("of {shown:?} intervals and bounds, {held:?} hold the truth");
    assert!(misses.is_empty(), "{misses:#?}");
    assert!((0..2).all(|kind| f64::from(held[kind]) >= 0.9 * f64::from(shown[kind])));
}

#[test]
fn random_scenarios_agree_with_each_hand_derived_model_that_is_exact() {
    let narrow = |spec: Spec| {
        spec.with(|spec| {
            let (cluster, class) = (&mut spec.cluster, &mut spec.workload.jobs[0]);
            (cluster.nodes, cluster.groups) = (Level::fixed(cluster.nodes.initial()), Vec::new());
            let stages = &mut class.links[0].stages;
            if stages[0].name.is_some() {
                *stages = vec![Stage::map(fixed(1.0), stages[0].work.clone())];
            }
            stages.iter_mut().for_each(|stage| stage.tasks = fixed(1.0));
            (class.links[0].setup, class.patience) = (fixed(0.0), None);
            spec.workload.jobs.truncate(1);
            spec.workload.scale = Level::fixed(1.0);
        })
    };
    let light = |spec: Spec| narrow(spec).unlimited().arrivals(poisson(0.1)).contention(0.0);
    let single = |spec: Spec| spec.arrivals(clients(1, exp(1.0))).unlimited();
    let mut met = std::collections::BTreeSet::new();
    let drawn = solved(2, 2_000, narrow).take(cases(200)).chain(solved(3, 2_000, light).take(cases(60)));
    for (spec, solution) in drawn.chain(solved(4, 2_000, single).take(cases(100))) {
        for other in solve(&spec).models.iter().filter(|other| other.exact && other.model != Chain::NAME) {
            met.insert(other.model);
            for (metric, &value) in other.metrics.iter().filter(|entry| solution.metrics.contains_key(entry.0)) {
                let own = solution.metrics[metric];
                assert!(
                    (own - value).abs() <= 1e-8 * (1.0 + value),
                    "{}: {metric} is {value}, not {own}, in {spec:?}",
                    other.model
                );
            }
        }
    }
    for name in ["cluster-chain", "mmck", "closed-clients", "mg1", "node-chain", "task-waves", "task-resume"] {
        assert!(met.contains(name), "{name} was never exact: {met:?}");
    }
}

/// Asserts that the chain gives every value that it shares with a hand-derived model.
#[track_caller]
fn assert_same(spec: &Spec, name: &str) {
    let (own, other) = (generated(spec), exact(spec, name));
    let classes = other.by_class.iter().map(|(class, metrics)| (&own.by_class[class], metrics));
    for (own, other) in [(&own.metrics, &other.metrics)].into_iter().chain(classes) {
        assert!(own.contains_key(&Metric::ResponseTime) && own.keys().any(|metric| other.contains_key(metric)));
        own.iter()
            .filter_map(|(metric, own)| Some((own, other.get(metric)?)))
            .for_each(|(a, b)| assert_within(1e-7, *a, *b));
    }
}

#[test]
fn it_gives_the_classic_results_for_patience_preemption_and_fresh_work() {
    let impatient = queue(poisson(3.5), exp(1.0), 3).impatient(exp(2.0));
    assert_same(&impatient, "erlang-a");
    assert_same(&impatient.limit(6), "erlang-a");
    let ranked =
        queue(poisson(0.2), erlang(2, 0.5), 1).maps(2).class(exp(0.5)).scheduler(Scheduler::PreemptivePriority);
    assert_same(&ranked.with(|spec| spec.workload.jobs[1].priority = 1), "mg1-preemptive-priority");
    assert_same(&alone(erlang(3, 1.0), 1).maps(2).failing(exp(2.0), exp(1.0), None).redrawing(), "task-redraw");
    assert_same(&queue(poisson(1.0), exp(1.0), 2).failing(exp(8.0), exp(2.0), None).redrawing(), "cluster-chain");
    assert_same(&tandem(poisson(0.5), exp(1.0), exp(0.5)), "tandem");
}

#[test]
fn rare_states_keep_their_digits_when_failures_are_a_million_times_slower_than_jobs() {
    for spec in [ke(4, 1e-9, 1e-6).limit(60), ke(4, 1e-6, 0.1).limit(100), ke(3, 1e-7, 1e-6).limit(300)] {
        let (own, by_hand) = (generated(&spec), exact(&spec, "cluster-chain"));
        assert_close(own.metrics[&Metric::ResponseTime], by_hand.metrics[&Metric::ResponseTime]);
        for metric in [Metric::ClusterAvailability, Metric::ServiceAvailability] {
            assert_close(own.unavailability[&metric], by_hand.unavailability[&metric]);
        }
    }
}

#[test]
fn a_backlog_without_a_limit_is_cut_where_it_is_negligible() {
    let spec = queue(poisson(0.3), erlang(3, 1.0), 1).maps(3);
    let own = generated(&spec);
    assert_within(1e-8, own.metrics[&Metric::ResponseTime], exact(&spec, "mg1").metrics[&Metric::ResponseTime]);
    assert!(own.exact && own.figures["backlog_cut"] > 100.0 && own.figures["backlog_cut_probability"] <= 1e-11);
    let overloaded = chain(&queue(poisson(1.2), exp(1.0), 2).maps(2)).err().unwrap();
    assert!(overloaded.to_string().contains("no steady state"));
}

#[test]
fn what_is_not_phase_type_is_fitted_and_marked() {
    let work = Distribution::new(Family::LogNormal { mean: 1.0, cv: 1.5 }).unwrap();
    let spec = queue(poisson(0.5), work, 1);
    let own = generated(&spec);
    assert!(
        matches!(&own.broken_assumptions[..], [only] if only.contains("`workload.jobs.job.map.work` is not phase-type"))
    );
    // The mean of M/G/1 needs only the two moments that the fit has.
    assert_within(1e-8, own.metrics[&Metric::ResponseTime], exact(&spec, "mg1").metrics[&Metric::ResponseTime]);
    let lone = alone(exp(1.0), 2).maps(2);
    for spec in [
        lone.clone().size(exp(1.0)),
        lone.failing(exp(9.0), exp(1.0), None).restarting(),
        ke(2, 0.1, 1.0).limit(3).scheduler(Scheduler::ShortestFirst),
    ] {
        assert!(!generated(&spec).exact, "{spec:?}");
    }
}

#[test]
fn a_large_chain_is_refused_with_an_estimate_and_is_not_tried_unasked() {
    let spec = ke(30, 0.01, 0.1).maps(40).reduces(10, exp(1.0)).limit(50);
    let (solutions, _) = theory::solve_with(&model(&spec), Effort::Thorough, &());
    let reason = &solutions.skipped.iter().find(|skipped| skipped.model == Chain::NAME).unwrap().reason;
    assert!(reason.contains("it has roughly") && reason.contains("40 tasks a stage"), "{reason}");
    assert!(solutions.get("node-chain").is_some());

    let middling = queue(poisson(0.25), exp(1.0), 4).maps(6).reduces(2, exp(1.5)).limit(60);
    assert!(solve(&middling).get(Chain::NAME).is_none());
    assert!(solve(&middling.with(|spec| spec.run.max_states = Some(50_000))).get(Chain::NAME).is_some());
    assert!(solve(&queue(poisson(0.5), exp(1.0), 2).maps(2)).models[0].exact);
}

#[test]
fn it_stops_when_it_is_interrupted() {
    struct Interrupted;
    impl Progress for Interrupted {
        fn is_interrupted(&self) -> bool {
            true
        }
    }
    assert_eq!(Chain::new(&model(&ke(8, 0.01, 0.1)), 1_000_000, &Interrupted).err(), Some(Refusal::Interrupted));
}

#[test]
fn sensitivities_are_the_derivatives_of_the_closed_forms() {
    let elasticities = |spec: &Spec, metric| -> Vec<_> {
        let sensitivities = chain(spec).unwrap().sensitivities(&()).unwrap();
        sensitivities.into_iter().map(|of| (of.rate, (of.elasticities[&metric] * 1e4).round() / 1e4)).collect()
    };
    // The response time of M/M/1 is 1 / (μ − λ).
    let of_queue = [("workload.arrivals.rate".into(), 3.0), ("workload.jobs.job.map.work".into(), -4.0)];
    assert_eq!(elasticities(&queue(poisson(0.75), exp(1.0), 1), Metric::ResponseTime), of_queue);
    // Three nodes with a crew each are all down for (f / (f + r))³ of the time.
    let of_nodes = elasticities(&alone(exp(1.0), 3).failing(exp(999.0), exp(1.0), None), Metric::ClusterAvailability);
    assert_eq!(of_nodes.iter().map(|entry| entry.1).collect::<Vec<_>>(), [2.997, -2.997, 0.0]);
}

#[test]
fn the_course_over_time_matches_the_closed_forms() {
    let course = |spec: &Spec, until, start| {
        Transient::new(&model(spec), Horizon { until, steps: 4, start, min_nodes: 1 }, 100_000, &()).unwrap()
    };
    for (f, r) in [(0.1, 1.0), (1e-9, 1e-3)] {
        let pair = |crews| alone(exp(1.0), 2).failing(exp(1.0 / f), exp(1.0 / r), crews);
        for moment in course(&pair(None), 2.0 / r, Start { jobs: 0, down: 1 }).moments {
            let (memory, down) = ((-(f + r) * moment.time).exp(), f / (f + r));
            assert_close(moment.unavailability, down * (1.0 - memory) * (down + (1.0 - down) * memory));
        }
        // A duplex system fails after two exponential times, whose rates are the roots of s² − (3f + r)s + 2f².
        let outage = course(&pair(Some(1)), 1.0, Start::default()).first_outage.unwrap();
        assert_close(outage.mean, (3.0 * f + r) / (2.0 * f * f));
        let fast = (3.0 * f + r + ((3.0 * f + r).powi(2) - 8.0 * f * f).sqrt()) / 2.0;
        let slow = 2.0 * f * f / fast;
        for &(time, chance) in &outage.distribution[1..] {
            assert_close(chance, 1.0 - (fast * (-slow * time).exp() - slow * (-fast * time).exp()) / (fast - slow));
        }
    }
    // With a slot for every job, their mean number relaxes to λ/μ at the rate μ.
    for moment in course(&queue(poisson(2.0), exp(1.0), 60), 3.0, Start { jobs: 7, down: 0 }).moments {
        assert_within(1e-8, moment.jobs_in_system.unwrap(), 2.0 + 5.0 * (-moment.time).exp());
    }
}
