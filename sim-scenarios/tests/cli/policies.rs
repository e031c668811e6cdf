//! The policies of other systems: their rules, worked by hand, and their files.

use serde_json::{Value, json};
use sim_scenarios::{Scenario, Setting};

use crate::live::answers;
use crate::support::{Desk, number};

/// The sizes that `law` orders on nodes of four slots, read every `period` seconds. Each reading starts from the last
/// order, with all its nodes up.
pub(crate) fn orders(law: &str, period: u32, start: u64, readings: &[Value]) -> Vec<u64> {
    let settings =
        [("control", format!("(law: {law}, min_nodes: 0, max_nodes: 200)")), ("sensors.period", period.to_string())];
    let scenario = Scenario::load("day", &settings.map(|(path, value)| Setting::new(path, value))).unwrap();
    let (mut live, mut nodes) = (sim_scenarios::study::Live::new(&scenario, None).unwrap(), start);
    let order = |(sample, given): (u32, &Value)| {
        let mut seen = json!({"time": sample * period, "nodes": nodes, "nodes_up": nodes, "idle_nodes": 0});
        seen.as_object_mut().unwrap().extend(given.as_object().unwrap().clone());
        let answer: Value = live.answer(&seen.to_string()).unwrap().parse().unwrap();
        nodes = answer["nodes"].as_u64().unwrap_or_else(|| panic!("{answer}"));
        nodes
    };
    (1..).zip(readings).map(order).collect()
}

pub(crate) fn tasks(waiting: u32, running: u32, samples: usize) -> Vec<Value> {
    vec![json!({"waiting_tasks": waiting, "running_tasks": running}); samples]
}

#[test]
fn an_hpa_follows_the_policies_of_the_kubernetes_manual() {
    // Its example: from 80 pods, 10% or 4 pods a minute, whichever is more.
    let policies = "[(type: Pods, value: 4, periodSeconds: 60), (type: Percent, value: 10, periodSeconds: 60)]";
    let law = |select| {
        let down = format!("stabilizationWindowSeconds: 0, selectPolicy: {select}, policies: {policies}");
        format!("Hpa(signal: TasksPerNode, behavior: (scaleDown: ({down})))")
    };
    assert_eq!(orders(&law("Max"), 30, 80, &tasks(0, 40, 5)), [72, 72, 64, 64, 57]);
    assert_eq!(orders(&law("Min"), 30, 80, &tasks(0, 40, 5)), [76, 76, 72, 72, 68]);
    assert_eq!(orders(&law("Disabled"), 30, 80, &tasks(0, 40, 2)), [80, 80]);
    let slow = "Hpa(signal: TasksPerNode, behavior: (scaleUp: (stabilizationWindowSeconds: 60)))";
    assert_eq!(orders(slow, 30, 10, &[tasks(0, 40, 1), tasks(20, 40, 3)].concat()), [10, 10, 15, 15]);
}

#[test]
fn an_hpa_leaves_out_nodes_that_have_just_come_up() {
    // Ten clients keep ten nodes busy, so half the CPU takes twenty.
    let desk = Desk::new();
    desk.write(
        "a.ron",
        "(workload: (arrivals: Clients(count: 10), jobs: [(map: (tasks: 1, work: 5))]), cluster: (nodes: 10, boot: 60), \
         control: (law: Hpa(target: 0.5), max_nodes: 100), run: (until: Time(900), replications: 1))",
    );
    for period in [5, 15, 30, 45] {
        let run = desk.json(&format!("run a.ron --set sensors.period={period}"));
        let hours = (10.0 * 900.0 + 10.0 * f64::from(900 - period)) / 3600.0;
        assert!((number(&run["metrics"]["node_hours"]["mean"]) - hours).abs() < 1e-9, "{period}: {}", run["metrics"]);
    }
}

#[test]
fn keda_wakes_above_its_activation_threshold_and_sleeps_after_its_cooldown() {
    let readings = [tasks(2, 0, 1), tasks(12, 0, 1), tasks(8, 4, 1), tasks(0, 0, 3)].concat();
    assert_eq!(orders("Keda(activationThreshold: 2, cooldownPeriod: 90)", 30, 0, &readings), [0, 1, 3, 3, 3, 0]);
    // `reconcileAutoscaler` does nothing at no replicas, so no policy is spent by then.
    let law = "Keda(behavior: (scaleUp: (policies: [(type: Pods, value: 4, periodSeconds: 300)])))";
    assert_eq!(orders(law, 30, 0, &tasks(200, 0, 3)), [1, 5, 5]);
}

/// `normalizeDesiredReplicas` in Kubernetes' `horizontal.go`.
#[test]
fn an_hpa_without_a_behavior_follows_the_older_rule() {
    let readings = [tasks(200, 0, 1), tasks(5, 0, 5)].concat();
    assert_eq!(orders("Hpa(signal: QueuePerNode)", 15, 2, &readings), [4, 8, 16, 32, 40, 40]);
    assert_eq!(orders("Hpa(signal: QueuePerNode, behavior: ())", 15, 2, &readings), [6; 6]);
}

/// `GetResourceUtilizationRatio` divides integers, and metrics-server reports the last 15 s.
#[test]
fn an_hpa_reads_whole_percents_of_the_last_period() {
    let cpu = |busy: f64| json!({"period": {"busy_core_seconds": busy, "up_core_seconds": 1000}});
    assert_eq!(orders("Hpa", 15, 20, &[cpu(100.0), cpu(995.0), cpu(1000.0)]), [20, 20, 23]);
}

/// `computeReplicasForMetrics` and `replica_calculator.go`.
#[test]
fn of_several_metrics_the_one_that_calls_for_most_counts() {
    let law =
        "Hpa(signal: QueuePerNode, target: 5, stabilization: 0, others: [(signal: ArrivalsPerNode, target: 0.5)])";
    let reading = |waiting: u32, jobs: u32| json!({"waiting_tasks": waiting, "period": {"arrivals": jobs}});
    assert_eq!(orders(law, 60, 10, &[reading(70, 60), reading(10, 240)]), [14, 8]);
    // Ten pods, of which five boot, and 40 tasks.
    let booting = [json!({"waiting_tasks": 40, "nodes_booting": 5})];
    let law = |kind| format!("Hpa(signal: QueuePerNode, target: 5, stabilization: 0, metricType: {kind})");
    assert_eq!(["AverageValue", "Pods", "Value"].map(|kind| orders(&law(kind), 15, 10, &booting)[0]), [8, 10, 20]);
}

#[test]
fn dataproc_follows_the_examples_of_its_guide() {
    let law = "Dataproc(scaleUpFactor: 0.5, scaleDownFactor: 0.5)";
    // Five workers too few add 3, and five too many remove 2.
    assert_eq!(orders(law, 60, 20, &tasks(20, 80, 2)), [20, 23]);
    assert_eq!(orders(law, 60, 20, &tasks(0, 60, 2)), [20, 18]);
    // Five workers are added to a hundred only if the fraction is at most 0.05.
    let least = |share| format!("Dataproc(scaleUpFactor: 1, scaleUpMinWorkerFraction: {share})");
    assert_eq!([0.05, 0.1].map(|share| orders(&least(share), 120, 100, &tasks(20, 400, 1))[0]), [105, 100]);
    // The next cooldown starts when the new workers are up.
    let booting = vec![json!({"waiting_tasks": 20, "running_tasks": 80, "nodes_booting": 3}); 3];
    assert_eq!(
        orders(law, 60, 20, &[tasks(20, 80, 2), booting, tasks(20, 92, 3)].concat())[1..],
        [23, 23, 23, 23, 23, 23, 26]
    );
}

#[test]
fn dynamic_allocation_doubles_its_requests_and_lets_idle_nodes_go() {
    assert_eq!(orders("DynamicAllocation", 1, 0, &tasks(80, 0, 7)), [0, 1, 3, 7, 15, 20, 20]);
    assert_eq!(orders("DynamicAllocation(executorAllocationRatio: 0.5)", 30, 0, &tasks(80, 0, 1)), [10]);
    // `doUpdateRequest` restarts the timer only when it has asked for more.
    let law = "DynamicAllocation(sustainedSchedulerBacklogTimeout: 300, executorAllocationRatio: 0.5)";
    assert_eq!(orders(law, 15, 1, &[tasks(16, 0, 21), tasks(200, 0, 1)].concat())[20..], [2, 3]);
    let idle = vec![json!({"waiting_tasks": 0, "running_tasks": 4, "idle_nodes": 6}); 3];
    assert_eq!(orders("DynamicAllocation", 30, 10, &idle), [10, 10, 4]);
}

/// Spark's manager looks every 100 ms, so to skip the rounds in which nothing can change must change nothing.
#[test]
fn dynamic_allocation_decides_ten_times_a_second() {
    let desk = Desk::new();
    desk.write(
        "a.ron",
        "(workload: (arrivals: Listed([(at: 0.05, map: [10, 10, 10]), (at: 100, map: [1])])), cluster: (nodes: 0), \
         control: (law: DynamicAllocation(executorIdleTimeout: 20), min_nodes: 0, max_nodes: 9))",
    );
    // One executor is asked for at 1.1 s and two more at 2.1 s. Each boots for 2 s, works for 10 and idles for 20.
    let metrics = desk.json("run a.ron --set run.until=Time(90)")["metrics"].take();
    assert!((number(&metrics["response_time"]["mean"]) - 14.05).abs() < 1e-6, "{metrics}");
    assert!((3600.0 * number(&metrics["node_hours"]["mean"]) - 96.0).abs() < 1e-6, "{metrics}");

    for platform in ["Spark", "Yarn"] {
        let line = format!(
            "run open-day --set control.law=DynamicAllocation(shuffleTrackingTimeout:30) --set cluster.boot=5 \
             --set cluster.platform={platform} --set run=(until:Time(1800),replications:2)"
        );
        let [skipping, every] = ["", "--set sensors=(period:0.1,window:0.1)"].map(|sensors| {
            let run = desk.json(&format!("{line} {sensors}"));
            ["response_time", "node_hours"].map(|metric| number(&run["metrics"][metric]["mean"]))
        });
        assert!((0..2).all(|at| (skipping[at] / every[at] - 1.0).abs() < 1e-9), "{skipping:?}, {every:?}");
    }
}

/// YARN's `DecommissioningNodesWatcher` waits for the applications that ran on a node, until the timeout.
#[test]
fn dataproc_pays_for_workers_while_a_job_needs_their_output() {
    let desk = Desk::new();
    desk.write(
        "a.ron",
        "(workload: (arrivals: Listed([(at: 0, stages: [(name: \"map\", tasks: 80, work: 60), \
         (after: [\"map\"], tasks: 1, work: 3000)])])), cluster: (nodes: 20, cores: 4), \
         control: (law: Dataproc, min_nodes: 2, max_nodes: 20))",
    );
    assert!((number(&desk.json("run a.ron")["metrics"]["node_hours"]["mean"]) - 17.0).abs() < 1e-9);
    let forced = desk.json("run a.ron --set control.law.gracefulDecommissionTimeout=0");
    assert!(number(&forced["metrics"]["node_hours"]["mean"]) < 5.0, "{}", forced["metrics"]);
}

#[test]
fn a_schedule_raises_the_least_size_under_any_law() {
    let desk = Desk::new();
    desk.write(
        "a.ron",
        "(workload: (arrivals: Renewal(gap: 100), jobs: [(map: (tasks: 1, work: 1))]), cluster: (nodes: 2), \
         control: (law: Off, min_nodes: Cycle(period: 3600, steps: [(0, 2), (1800, 8)]), max_nodes: 9), \
         run: (until: Time(7200), replications: 1))",
    );
    for law in ["Off", "Hpa(stabilization:0)", "Threshold(remove:9,cool_down:0)"] {
        let run = desk.json(&format!("run a.ron --set control.law={law}"));
        assert_eq!(run["metrics"]["node_hours"]["mean"], 10.0, "{law}");
    }
    desk.run("check a.ron --set control.max_nodes=7").assert_fails(2, &["below `min_nodes`, which is 8"]);
    desk.run("check a.ron --set control.min_nodes=Markov([(9,1),(9,2)])").assert_fails(2, &["left to chance"]);
}

#[test]
fn a_law_that_cannot_work_here_gets_a_warning() {
    let warnings = |arguments: &str| Desk::new().json(&format!("check {arguments}"))["warnings"].to_string();
    for settings in ["Hpa(target:0.91)", "Threshold(high:1)", "Hpa --set cluster.slots=Shared(2)"] {
        assert!(warnings(&format!("day --set control.law={settings}")).contains("never add a node"), "{settings}");
    }
    for scenario in ["open-day", "day --set cluster.boot=600", "day --set slo.response_time=900"] {
        let under = |law| warnings(&format!("{scenario} --set control.law={law}"));
        assert!(under("Pi(preset:Smooth)").contains("for another cluster"), "{scenario}");
        assert_eq!(["Pi", "EventPi", "MrCtrl"].map(under), ["[]"; 3], "{scenario}");
    }
    assert_eq!([warnings("day"), warnings("day --set control.law=Hpa")], ["[]", "[]"]);
}

#[test]
fn on_another_cluster_a_pi_law_gets_gains_that_hold_it_steady() {
    // Jobs and SLO are ten times as long as the thesis's, so its gains are ten times too strong.
    let slow = "load-step --set workload.scale=10 --set slo.response_time=1250 --set sensors.window=9000 \
                --set run=(until:Time(200000),warmup:Time(100000),replications:2)";
    let [own, preset] = ["Pi", "Pi(preset:Smooth)"].map(|law| {
        let run = Desk::new().json(&format!("run {slow} --set control.law={law}"));
        ["reconfigurations", "response_time"].map(|metric| number(&run["metrics"][metric]["mean"]))
    });
    assert!(own[0] < preset[0] / 1.5 && (own[1] / 1150.0 - 1.0).abs() < 0.05, "{own:?}, {preset:?}");
}

#[test]
fn under_open_arrivals_the_thesiss_laws_aim_low_enough_to_keep_the_slo() {
    let desk = Desk::new();
    desk.write(
        "a.ron",
        "(workload: (arrivals: Poisson(rate: 0.05), jobs: [(map: (tasks: 8, work: LogNormal(mean: 60, cv: 0.3)))]), \
         cluster: (nodes: 20, cores: 2, boot: 300), slo: (response_time: 300, statistic: Percentile(95)), \
         control: (law: Pi, max_nodes: 100), run: (until: Time(\"30h\"), warmup: Time(\"5h\"), replications: 4))",
    );
    let outcome = |law: &str| {
        let run = desk.json(&format!("run a.ron --set control.law={law}"));
        [("slo_violation_time", 90_000.0), ("node_hours", 25.0)]
            .map(|(of, by)| number(&run["metrics"][of]["mean"]) / by)
    };
    // The load keeps 12 nodes busy.
    for law in ["Pi", "EventPi", "MrCtrl"] {
        let [over, nodes] = outcome(law);
        assert!(over < 0.02 && nodes < 30.0, "{law}: {over}, {nodes}");
    }
    assert!(outcome("Pi(reference:276)")[0] > 0.15);
}

#[test]
fn every_export_reads_back_as_the_same_law() {
    let desk = Desk::new();
    let behavior = "behavior:(scaleUp:(stabilizationWindowSeconds:45,tolerance:0.02,selectPolicy:Min),\
                    scaleDown:(policies:[(type:Pods,value:2,periodSeconds:60)]))";
    for (name, fields) in [
        ("Hpa", "target:0.57,tolerance:0.05,stabilization:77".to_owned()),
        ("Hpa", format!("signal:ClientsPerNode,target:0.35,{behavior}")),
        ("Keda", "signal:Cpu,threshold:0.58".to_owned()),
        ("Keda", format!("signal:QueuePerNode,threshold:2.5,activationThreshold:3,pollingInterval:5,{behavior}")),
        ("Hpa", "target:0.9,behavior:()".to_owned()),
        ("Hpa", "signal:QueuePerNode,target:3,metricType:Pods,others:[(signal:Cpu,target:0.6)]".to_owned()),
        ("Keda", "threshold:4,useCachedMetrics:true,others:[(signal:ArrivalsPerNode,threshold:0.5)]".to_owned()),
        ("DynamicAllocation", "executorIdleTimeout:20,shuffleTrackingTimeout:1.5".to_owned()),
        ("Dataproc", "cooldownPeriod:130.5,scaleUpFactor:0.3,scaleDownMinWorkerFraction:0.07".to_owned()),
    ] {
        let control = format!("control=(law:{name}({fields}),min_nodes:3,max_nodes:44)");
        desk.json(&format!("export day --set {control} --out policy.yaml"));
        let read = Setting::new("control", format_args!("(law: {name}(path: {:?}))", desk.path("policy.yaml")));
        let [written, read] =
            [control.parse().unwrap(), read].map(|setting| Scenario::load("day", &[setting]).unwrap());
        assert_eq!(written.model(), read.model(), "{}", desk.read("policy.yaml"));
    }
}

const SCALED_OBJECT: &str = "\
kind: Deployment
---
# Ours.
apiVersion: keda.sh/v1alpha1
kind: ScaledObject
metadata: {name: etl, namespace: data}
spec:
  scaleTargetRef: {name: etl-workers}
  maxReplicaCount: 50
  triggers:
    - type: aws-sqs-queue
      metadata: {queueURL: etl-queue, queueLength: '8'}
";

#[test]
fn a_tuned_policy_keeps_what_is_the_users_own() {
    let desk = Desk::new();
    desk.write("ours.yaml", format!("\u{feff}{}", SCALED_OBJECT.replace('\n', "\r\n")));
    let line = r#"load-step --set control=(law:Keda(path:"ours.yaml"))"#;
    let search = "--target slo_violation_time<=20% --budget 12 --replications 1 --final-replications 4";
    let tuning = desk.json(&format!("tune {line} {search} --export tuned.yaml"));
    assert_eq!(tuning["fields"][0]["start"], 8.0);
    assert!(tuning["warnings"].to_string().contains("taken to be the signal TasksPerNode"), "{}", tuning["warnings"]);
    let threshold = tuning["fields"][0]["tuned"].as_f64().unwrap_or(8.0);
    assert_eq!(threshold.fract(), 0.0);
    for kept in [
        "# Ours.",
        "namespace: data",
        "name: etl-workers",
        "queueURL: etl-queue",
        &format!("queueLength: '{threshold}'"),
    ] {
        assert!(desk.read("tuned.yaml").contains(kept), "{kept}: {}", desk.read("tuned.yaml"));
    }
    let reading = json!({"time": 30, "nodes": 40, "waiting_tasks": 9000, "running_tasks": 0});
    assert_eq!(answers(&desk, line, &format!("{reading}\n"))[0]["nodes"], 50);
}

#[test]
fn what_cannot_be_read_or_deployed_is_refused_with_its_cause() {
    let desk = Desk::new();
    for (from, to, phrase) in [
        ("maxReplicaCount", "maxReplicas", "`maxReplicas` is unknown"),
        ("'8'", "many", "spec.triggers[0].metadata.queueLength"),
        ("aws-sqs-queue", "predictkube", "kind of trigger"),
        ("'8'", "'8.5'", "a whole number"),
        ("queueLength", "queueLengthFromEnv", "not simulated"),
        ("'8'}", "'8'}\n    - {type: cron, metadata: {start: 0 0 1 * *}}", "days of the month"),
        ("50", "{{ .Values.most }}", "helm template"),
        ("'8'", "'{{ .Values.length }}'", "helm template"),
        ("  triggers", "  advanced: {horizontalPodAutoscalerConfig: {behaviour: {}}}\n  triggers", "`behavior`"),
        ("kind: ScaledObject", "kind: Job", "no autoscaling policy"),
        ("kind: ScaledObject", "kind: ScaledJob", "a pod for each piece of work"),
        ("  triggers", "  advanced: {scalingModifiers: {formula: a + b}}\n  triggers", "a formula"),
        ("spec:", "spec: [", "not valid YAML"),
    ] {
        desk.write("p.yaml", SCALED_OBJECT.replace(from, to));
        desk.run(r#"check day --set control.law=Keda(path:"p.yaml")"#).assert_fails(2, &[phrase]);
    }
    desk.write("p.yaml", SCALED_OBJECT)
        .run(r#"check day --set control.law=Hpa(path:"p.yaml")"#)
        .assert_fails(2, &["Keda(path"]);
    for (law, phrase) in [
        ("Planner", "mrsim live"),
        ("Hpa(target:0.555)", "whole number"),
        ("Hpa(stabilization:7200)", "up to 3600"),
        ("Hpa(signal:ResponseTime)", "no metric"),
        ("Dataproc", "at least 2 workers"),
    ] {
        desk.run(&format!("export day --set control.law={law} --out out.yaml")).assert_fails(2, &[phrase]);
    }
    desk.run("tune day --export out.yaml").assert_fails(2, &["no policy file"]);
    assert_eq!(desk.files(), ["p.yaml"]);
}
