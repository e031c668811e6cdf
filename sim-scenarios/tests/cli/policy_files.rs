//! Policy files as people commit them, read and written again.

use std::path::Path;

use serde_json::{Value, json};

use crate::live::answers;
use crate::support::Desk;

const SAMPLES: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/policies");

fn sample(name: &str) -> String {
    std::fs::read_to_string(Path::new(SAMPLES).join(name)).unwrap()
}

/// A desk with the policy `text`, and `a.ron`, which runs it on so many `nodes` of two cores.
fn desk(text: &str, nodes: u32) -> Desk {
    let marks = [("ScaledObject", "Keda"), ("Autoscaler", "Hpa"), ("basicAlgorithm", "Dataproc")];
    let law = marks.iter().find(|mark| text.contains(mark.0)).map_or("DynamicAllocation", |mark| mark.1);
    let desk = Desk::new();
    desk.write("policy", text).write(
        "a.ron",
        format!(
            "(workload: (arrivals: Poisson(rate: 0.01), jobs: [(map: (tasks: 8, work: 20))]), \
             cluster: (nodes: {nodes}, cores: 2), control: (law: {law}(path: \"policy\")))"
        ),
    );
    desk
}

/// The order for the last of some readings, each at a time, with tasks that wait and a share of the CPU.
fn order(text: &str, nodes: u32, readings: &[(u32, u32, f64)]) -> Value {
    let line = |&(time, waiting, cpu): &(u32, u32, f64)| {
        let period = json!({"busy_core_seconds": 100.0 * cpu, "up_core_seconds": 100, "arrivals": 0});
        let seen = json!({"time": time, "nodes": nodes, "nodes_up": nodes, "waiting_tasks": waiting,
                          "running_tasks": 0, "period": period});
        format!("{seen}\n")
    };
    answers(&desk(text, nodes), "a.ron", &readings.iter().map(line).collect::<String>()).pop().unwrap()["nodes"].take()
}

fn export(text: &str, settings: &str) -> String {
    let settings: String = settings.split_whitespace().map(|setting| format!(" --set control.{setting}")).collect();
    desk(text, 6).json(&format!("export a.ron{settings}"))["yaml"].as_str().unwrap().to_owned()
}

#[test]
fn each_key_that_changes_behaviour_is_simulated() {
    for (name, nodes, readings, expected) in [
        ("hpa-v1-metrics", 8, &[(15, 360, 0.8)][..], 12),
        ("hpa-v1-behavior", 10, &[(15, 0, 1.0)], 11),
        ("hpa-v2beta1", 10, &[(15, 0, 0.84)], 12),
        ("hpa-cpu-memory", 10, &[(15, 0, 0.84)], 12),
        ("hpa-pods", 10, &[(15, 150, 0.0)], 15),
        ("keda-cpu-cores", 10, &[(15, 0, 0.5)], 10),
        ("keda-paused", 6, &[(15, 60, 0.0)], 6),
        ("keda-rabbit", 0, &[(15, 50, 0.0)], 0),
        ("keda-rabbit", 0, &[(15, 51, 0.0)], 1),
        ("keda-kafka", 2, &[(15, 200, 0.0)], 3),
        ("keda-cached", 2, &[(15, 200, 0.0), (285, 200, 0.0)], 2),
        ("keda-cached", 2, &[(15, 200, 0.0), (300, 200, 0.0)], 4),
        ("keda-default-lag", 10, &[(15, 150, 0.0)], 15),
        ("keda-other-key", 4, &[(15, 150, 0.0)], 6),
        ("keda-pubsub", 4, &[(15, 30, 0.0)], 6),
        ("keda-cron-cpu", 5, &[(7 * 3600 - 15, 0, 0.6)], 5),
        ("keda-cron-cpu", 5, &[(7 * 3600, 0, 0.6)], 8),
        ("keda-cron-cpu", 5, &[(19 * 3600, 0, 0.6)], 5),
        ("dataproc-one-weight", 2, &[(30, 400, 1.0), (120, 400, 1.0)], 10),
        ("dataproc-zero", 0, &[(30, 400, 1.0), (120, 400, 1.0)], 20),
    ] {
        assert_eq!(order(&sample(&format!("{name}.yaml")), nodes, readings), expected, "{name}");
    }
    let idle = sample("keda-sqs.yaml").replace("minReplicaCount: 1", "minReplicaCount: 4\n  idleReplicaCount: 0");
    assert_eq!([order(&idle, 0, &[(15, 1, 0.0)]), order(&idle, 4, &[(15, 0, 0.0), (300, 0, 0.0)])], [4, 0]);
}

/// `GetResourceUtilizationRatio` in Kubernetes' `metrics/utilization.go` divides the usage by the pods' requests.
#[test]
fn the_deployment_in_the_file_gives_the_request_and_the_grace_period() {
    let with = |resources: &str, percent: &str| {
        let pod = format!("{{terminationGracePeriodSeconds: 600, containers: [{{name: a, resources: {resources}}}]}}");
        let hpa = sample("hpa-v2beta1.yaml").replace("70", percent);
        format!("{hpa}---\nkind: Deployment\nmetadata: {{name: worker}}\nspec: {{template: {{spec: {pod}}}}}\n")
    };
    // Ten pods of two cores are 42% busy.
    for (resources, percent, expected) in [
        ("{}", "70", 6),
        ("{limits: {cpu: 2}}", "70", 6),
        ("{requests: {cpu: 1}}", "70", 12),
        ("{requests: {cpu: 250m}, limits: {cpu: 1}}", "120", 14),
    ] {
        assert_eq!(order(&with(resources, percent), 10, &[(15, 0, 0.42), (315, 0, 0.42)]), expected, "{resources}");
    }
    let small = with("{requests: {cpu: 500m}}", "120");
    assert!(export(&small, "law.target=0.9").contains("averageUtilization: 360"));
    let read = sim_scenarios::Scenario::load(desk(&small, 2).path("a.ron"), &[]).unwrap();
    assert_eq!(read.model().departure().timeout, Some(600.0));
    desk(&with("{}", "120"), 2).run("check a.ron").assert_fails(2, &["at most 100", "Deployment"]);
}

#[test]
fn a_metric_is_taken_for_what_its_name_suggests_or_refused() {
    let policy = |trigger: &str| {
        format!("kind: ScaledObject\nspec:\n  advanced: {{scalingModifiers: {{}}}}\n  triggers:\n  - {trigger}\n")
    };
    let query = |query: &str| policy(&format!("{{type: prometheus, metadata: {{threshold: '5', query: '{query}'}}}}"));
    let cloudwatch = |name: &str| {
        policy(&format!("{{type: aws-cloudwatch, metadata: {{targetMetricValue: '5', metricName: {name}}}}}"))
    };
    for (text, meaning) in [
        (query("sum(queue_depth)"), Ok("QueuePerNode")),
        (query("sum(rate(request_duration_seconds_count[1m]))"), Ok("ArrivalsPerNode")),
        (query("sum(http_requests_in_flight)"), Ok("ClientsPerNode")),
        (cloudwatch("ApproximateNumberOfMessagesVisible"), Ok("QueuePerNode")),
        (cloudwatch("ApproximateAgeOfOldestMessage"), Err("a time")),
        (query("rate(job_duration_sum[1m]) / rate(job_duration_count[1m])"), Err("a time")),
        (query("sum(rate(container_cpu_usage_seconds_total[1m]))"), Err("a resource")),
        (query("sum(increase(jobs_total[5m]))"), Err("more than a second")),
    ] {
        let desk = desk(&text, 2);
        match meaning {
            Ok(signal) => assert!(desk.json("check a.ron")["warnings"].to_string().contains(signal), "{text}"),
            Err(cause) => desk.run("check a.ron").assert_fails(2, &[cause, "`signal:`"]),
        }
        desk.json("check a.ron --set control.law.signal=QueuePerNode");
    }
    // The scaler's key was renamed in KEDA 2.
    let bus = policy("{type: azure-servicebus, metadata: {queueLength: '20'}}");
    let first = format!("apiVersion: keda.k8s.io/v1alpha1\n{bus}");
    assert_eq!([&first, &bus].map(|text| order(text, 10, &[(15, 100, 0.0), (315, 100, 0.0)])), [5, 20]);
    assert!(desk(&bus, 2).json("check a.ron")["warnings"].to_string().contains("did you mean `messageCount`"));
}

#[test]
fn an_export_keeps_the_ends_of_lines() {
    for (name, setting) in
        [("hpa-pods.yaml", "law.stabilization=60"), ("spark-defaults.conf", "law.executorAllocationRatio=0.5")]
    {
        for end in ["\r", "\r\n"] {
            let expected = export(&sample(name), setting).replace('\n', end);
            assert_eq!(export(&sample(name).replace('\n', end), setting), expected);
        }
    }
}

#[test]
fn a_weekly_timetable_starts_on_monday() {
    let text = sample("keda-cron-cpu.yaml").replace("* * *", "* * Tue-Wed").replace("type: cpu", "type: memory");
    let desk = desk(&text, 2);
    let run = desk.json("run a.ron --set run=(until:Time(\"7d\"),replications:1) --set cluster.platform=Ideal");
    // Six more nodes for twelve hours and the five minutes of stabilization, on two days.
    let hours = run["metrics"]["node_hours"]["mean"].as_f64().unwrap();
    assert!((hours - (2.0 * 168.0 + 2.0 * 6.0 * (12.0 + 5.0 / 60.0))).abs() < 1.0, "{hours}");
    assert!(run["warnings"].to_string().contains("memory is not simulated"));
    desk.run("live a.ron").assert_fails(2, &["weekdays"]);
}

#[test]
fn an_export_with_nothing_tuned_is_the_file_itself() {
    for file in Path::new(SAMPLES).read_dir().unwrap() {
        let text = std::fs::read_to_string(file.unwrap().path()).unwrap();
        assert_eq!(export(&text, ""), text);
    }
}

#[test]
fn an_export_changes_only_what_was_tuned() {
    for (name, settings, from, to) in [
        ("keda-strings.yaml", "law.threshold=21", "listLength: \"5\"", "listLength: \"21\""),
        ("keda-rabbit.yaml", "law.activationThreshold=7", "\"50\"", "\"7\""),
        ("keda-default-lag.yaml", "law.threshold=7", "topic: t}", "topic: t, lagThreshold: '7'}"),
        ("keda-cpu-cores.yaml", "law.threshold=0.75", "value: \"1\"", "value: \"1.5\""),
        ("hpa-plain.yaml", "law.target=2.5", "\"5\"", "\"2.5\""),
        ("hpa-cpu-memory.yaml", "law.target=0.55", "70", "55"),
        ("hpa-v2beta1.yaml", "max_nodes=30", "20", "30"),
        (
            "hpa-pods.yaml",
            "law.stabilization=60",
            "}}\n",
            "}}\n  behavior:\n    scaleDown:\n      stabilizationWindowSeconds: 60\n",
        ),
        ("dataproc-primary.yaml", "max_nodes=40", "50", "40"),
        ("dataproc-one-weight.yaml", "max_nodes=40 law.scaleUpFactor=1", "10,", "40,"),
        ("dataproc-zero.yaml", "max_nodes=40", "20", "40"),
        ("spark-defaults.conf", "law.executorIdleTimeout=45", "2min", "45s"),
        ("spark-defaults.conf", "max_nodes=9", "30", "9"),
    ] {
        assert_eq!(export(&sample(name), settings), sample(name).replace(from, to), "{name}");
    }
    let upgraded = export(&sample("hpa-v1-behavior.yaml"), "law.target=0.4");
    assert!(upgraded.contains("autoscaling/v2") && !upgraded.contains("alpha"), "{upgraded}");
    assert_eq!([0.4, 0.5].map(|cpu| order(&upgraded, 10, &[(15, 0, cpu)])), [10, 11]);
    let refused = desk(&sample("keda-sqs.yaml"), 6).run("export a.ron --set control.law.threshold=21.07");
    refused.assert_fails(2, &["`queueLength` is 21.07"]);
}

#[test]
fn sparks_properties_give_the_law_its_bounds_and_the_shuffle_service() {
    use sim_scenarios::{Scenario, Setting};

    let desk = desk(&sample("spark-defaults.conf"), 6);
    let read = Scenario::load(desk.path("a.ron"), &[]).unwrap();
    let law =
        "(law: DynamicAllocation(executorIdleTimeout: 120, shuffleTrackingTimeout: 90), min_nodes: 2, max_nodes: 30)";
    let spelt = read.with(&[Setting::new("control", law), Setting::new("cluster.shuffle_service", true)]).unwrap();
    assert_eq!(read.model(), spelt.model());
    assert!(read.warnings()[0].contains("4 slots on each executor"));
    for (from, to, phrase) in [
        ("2min", "2.5min", "a whole number with a unit"),
        ("executorIdleTimeout", "executorIdleTimout", "executorIdleTimeout"),
        ("enabled               true", "enabled false", "does not turn"),
        ("spark.dynamicAllocation.maxExecutors", "#", "max_nodes"),
    ] {
        desk.write("policy", sample("spark-defaults.conf").replace(from, to))
            .run("check a.ron")
            .assert_fails(2, &[phrase]);
    }
}
