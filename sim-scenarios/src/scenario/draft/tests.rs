use std::sync::Arc;

use sim_mapreduce::control::{Action, ControlError, Controller, Custom, Journal, Law, Observation};
use sim_mapreduce::model::{Arrivals, JobList, ListedJob, ListedStage, Statistic, TaskList};

use super::*;
use crate::Example;

const SMALL: &str =
    "(workload: (arrivals: Poisson(rate: 0.1), jobs: [(map: (tasks: 1, work: 1))]), cluster: (nodes: 4))";

fn small(settings: &[&str]) -> Scenario {
    let settings: Vec<_> = settings.iter().map(|setting| setting.parse().unwrap()).collect();
    Scenario::parse(SMALL).unwrap().with(&settings).unwrap_or_else(|error| panic!("{error}"))
}

/// Its values as text can have them: tasks of equal work are listed one by one.
fn listed(scenario: &Scenario) -> Spec {
    let mut spec = scenario.model().to_spec();
    if let Arrivals::Listed(list) = &mut spec.workload.arrivals {
        let stages = Arc::make_mut(list).jobs.iter_mut().flat_map(|job| &mut job.links[0].stages);
        let phases = stages.filter(|stage| stage.name.is_none()).flat_map(|it| [&mut it.shuffle, &mut it.work]);
        phases.for_each(|tasks| *tasks = TaskList::Each((0..tasks.count()).map(|task| tasks.work(task)).collect()));
    }
    spec
}

fn assert_round_trip(scenario: &Scenario) {
    let name = scenario.name();
    let written =
        Scenario::from_spec(name, scenario.model().to_spec()).unwrap_or_else(|error| panic!("{name}: {error}"));
    assert_eq!((written.name(), listed(&written)), (name, listed(scenario)), "{}", written.text());
    assert_eq!(Scenario::from_spec(name, written.model().to_spec()).unwrap().text(), written.text());
}

#[test]
fn every_shipped_scenario_reads_back_as_it_was_written() {
    Example::ALL.iter().for_each(|example| assert_round_trip(&Scenario::built_in(example.name, &[]).unwrap()));
    let lessons = std::fs::read_dir(concat!(env!("CARGO_MANIFEST_DIR"), "/../scenarios/lessons")).unwrap();
    let files = lessons.map(|lesson| lesson.unwrap().path().join("scenario.ron")).filter(|file| file.is_file());
    assert!(files.map(|file| assert_round_trip(&Scenario::load(file, &[]).unwrap())).count() >= 9);
}

#[test]
fn every_kind_of_value_reads_back() {
    let law = |law: &str| format!("control=(law: {law}, min_nodes: 2, max_nodes: 9)");
    for setting in [
        "workload.arrivals=Renewal(gap: Mix([(9, Erlang(k: 2, mean: 30)), (1, Pareto(shape: 2.5, mean: 90))]))",
        "workload.arrivals=Clients(count: Cycle(period: \"1d\", steps: [(0, 1), (\"8h\", 3)]), think: 5, retry: 0)",
        "workload.arrivals=Sessions(rate: \"7/h\", jobs: Uniform(low: 1, high: 4), think: Exp(rate: 3))",
        "workload.arrivals.rate=Markov([(0.1, 0.2), (0.7, 1e-9), (\"1h\", \"1/min\")])",
        "workload=(arrivals: Listed([(at: 1, class: \"a\\\"\\n\", priority: 2, map: [1], then: [(setup: 1, map: [2])])]))",
        "workload=(arrivals: Listed([(at: 0, stages: [(work: [3, 4]), (after: [\"stage0\"], tasks: 2, work: 1)])]))",
        "workload.jobs=[(stages: [(name: \"a\", tasks: 2, work: 1), (after: [\"a\"], delay: 1, tasks: 1, work: 2)])]",
        "workload.jobs.0.then=[(map: (tasks: Empirical([1, 2]), work: 1), reduce: (tasks: 1, shuffle: 2, work: 3))]",
        "workload=(arrivals: Listed([(at: 0, stages: [(work: [3], caches: true)]), (at: 0, after: [0], pause: 2, map: [1])]))",
        "cluster=(nodes: 4, cold_start: 2, queues: [(name: \"job\", weight: 2, guaranteed: 0.25, largest: 0.5)])",
        "workload.scale=Steps([(0, 1), (90, 2.5)])",
        "cluster=(nodes: 4, racks: 2, slots: Split(map: 2, reduce: 1), groups: [(nodes: 1, speed: 0.5)], boot: 9)",
        "cluster=(nodes: 4, scheduler: ShortestRemaining, drain_timeout: 60)",
        "cluster=(nodes: 4, cores: 2, platform: Kubernetes, boot: 0, drain_timeout: Off, release: 5)",
        "cluster=(nodes: 4, cores: 2, slots: Shared(1), platform: Spark, shuffle_service: true)",
        "workload.jobs[0].patience=(time: Exp(mean: 5), until: Finish, retries: 2, pause: 1)",
        "failures=(uptime: Weibull(shape: 0.7, mean: 1e4), repair: HyperExp(mean: 9, cv: 2), crews: 1)",
        "failures=(racks: (uptime: 1e5, repair: 9), rack_outages: [(rack: 0, at: 5, down: 1)], recovery: Resume)",
        "hadoop=Yarn(max_attempts: Off, speculation: (after: 7), stragglers: (share: 0.1, slowdown: 3))",
        "hadoop=(speculation: On)",
        "cluster.min_up=3",
        "run=(percentiles: [90, 99.99], deadline: \"2min\")",
        "failures=(uptime: 1e4, repair: 9, spares: 2, shocks: [(every: Exp(mean: 1e5), nodes: 2)])",
        "failures=(master: (uptime: 1e4, repair: 9, standbys: 1, failover: Exp(mean: 2), coverage: 0.95))",
        "storage=(blocks: 9, code: (data: 2, parity: 1))",
        "storage=Hdfs(blocks: 9, placement: Random, re_replication: (streams: 1), restore: LogNormal(mean: 9, cv: 1))",
        "sensors=(statistic: Mean)",
        "run=(until: Time(\"2h\"), warmup: Jobs(5), seed: 18446744073709551615)",
        &law("Pi(phase_margin: 50, adaptation: (memory: \"1h\"))"),
        &law("EventPi(preset: Smooth, level: Noise(2), timeout: Off, feedforward: Static, feedforward_level: 4)"),
        &law("MrCtrl(preset: AvailabilityGuardian, availability: 0.9)"),
        &law("Threshold(signal: ResponseTime, high: \"3min\")"),
        &law("Hpa(target: 0.7)"),
        &law("Keda(threshold: 3, behavior: (scaleUp: (tolerance: 0.2), scaleDown: (stabilizationWindowSeconds: 60, \
              policies: [(type: Pods, value: 1, periodSeconds: 60)])))"),
        &law("Hpa(behavior: (), metricType: Pods, others: [(signal: ArrivalsPerNode, target: 2)])"),
        &law("Keda(stabilization: 9, partitions: 3, timetable: Steps([(0, 0), (9, 4)]), others: [(signal: Cpu)])"),
        &law("Dataproc(scaleUpFactor: 1)"),
        &law("DynamicAllocation(executorIdleTimeout: 9)"),
        "control=(law: Off, min_nodes: Steps([(0, 1), (60, 6)]), max_nodes: 9, parameters: (Gain: -2, wait: \"1min\"))",
        &law("Pi(model: (period: 30, operating_point: (nodes: 4, clients: 2, response_time: 60), nodes: (delay: 1, \
             numerator: [-1], denominator: [1, -0.9]), clients: (delay: 1, numerator: [2], denominator: [1, -0.9])))"),
    ] {
        assert_round_trip(&small(&["slo=(response_time: 125, statistic: Percentile(95))", setting]));
    }
}

#[test]
fn a_scenario_without_a_workload_reads_back() {
    let scenario = Scenario::parse("(cluster: (nodes: 3), failures: (uptime: Exp(mean: 99), repair: 1))").unwrap();
    assert!(!scenario.model().has_jobs());
    assert_round_trip(&scenario);
}

#[test]
fn a_period_that_is_given_takes_the_place_of_the_laws_own() {
    for (sensors, period) in [("(window: 60)", 15.0), ("(period: 30)", 30.0), ("(period: 5)", 5.0)] {
        let scenario = small(&["control=(law: Hpa, max_nodes: 9)", &format!("sensors={sensors}")]);
        assert_eq!(scenario.model().setup().period, period);
        assert_round_trip(&scenario);
    }
}

#[test]
fn defaults_are_left_out_and_comments_stay_on_their_lines() {
    let settings =
        ["hadoop=Yarn(heartbeat: 3)", "cluster.cores=1", "run.until=Time(7200)", "workload.arrivals.rate=1/h"];
    let mut draft = Draft::new("a \"b\"", small(&settings).model().to_spec());
    draft.heading.push("From a file.\nrun: 1".to_owned());
    draft.remark("workload.jobs.0.map.work", "measured");
    draft.remark("cluster.cores", "not written");
    let expected = r#"// From a file.\nrun: 1
(
    format: 1,
    name: "a \"b\"",
    workload: (
        arrivals: Poisson(rate: "1/h"),
        jobs: [
            (
                name: "job",
                map: (
                    tasks: 1,
                    work: 1, // measured
                ),
            ),
        ],
    ),
    cluster: (nodes: 4),
    hadoop: Yarn(heartbeat: 3),
    run: (until: Time("2h")),
)
"#;
    assert_eq!(draft.text().unwrap(), expected);
}

#[test]
fn a_long_list_is_wrapped() {
    let works = TaskList::Each((1..500).map(|task| f64::from(task) / 7.0).collect());
    let list = JobList::new(vec!["job".to_owned()], vec![ListedJob::new(0.0, vec![ListedStage::map(works)])]);
    let spec = Spec::new(Arrivals::Listed(Arc::new(list)), Vec::new(), sim_core::Level::fixed(1));
    let scenario = Scenario::from_spec("long", spec.clone()).unwrap();
    assert_eq!(scenario.model().to_spec(), spec);
    assert!(scenario.text().lines().all(|line| line.len() <= 120) && scenario.text().lines().count() < 150);
}

#[test]
fn sensors_that_were_left_out_do_not_take_the_statistic_of_the_slo() {
    let mut spec = small(&["slo=(response_time: 9, statistic: Percentile(95))"]).model().to_spec();
    spec.sensors = None;
    assert_eq!(Scenario::from_spec("", spec).unwrap().model().sensors.unwrap().statistic, Statistic::Mean);
}

#[test]
fn what_text_cannot_hold_is_refused_by_its_place() {
    struct Idle;
    impl Controller for Idle {
        fn decide(&mut self, _: &Observation, _: &mut Journal) -> Result<Action, ControlError> {
            Ok(Action::resize(1))
        }
    }
    let refusal = |spec| Draft::new("", spec).text().unwrap_err().cause().to_owned();

    let mut spec = small(&["control=(law: Hpa, max_nodes: 9)"]).model().to_spec();
    spec.control.as_mut().unwrap().law = Law::Custom(Custom::new("idle", |_| Idle));
    assert_eq!(refusal(spec), "control: law: this law cannot be written in a scenario");

    let mut spec = small(&["failures.racks=(uptime: 1e5, repair: 9)"]).model().to_spec();
    spec.failures.racks.as_mut().unwrap().crews = Some(1);
    assert!(refusal(spec).starts_with("failures: racks: a value that no field stands for"));

    let mut spec = small(&[]).model().to_spec();
    let huge = ListedJob::new(0.0, vec![ListedStage::map(TaskList::Equal { count: u32::MAX, work: 1.0 })]);
    spec.workload.arrivals = Arrivals::Listed(Arc::new(JobList::new(Vec::new(), vec![huge])));
    assert!(refusal(spec).contains("size limit"));
}
