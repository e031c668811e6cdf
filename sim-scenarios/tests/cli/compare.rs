use crate::support::{Desk, assert_covers, number};

#[test]
fn pairing_resolves_a_difference_that_the_separate_intervals_hide() {
    let line = "compare mm1 --set workload.arrivals.rate=0.5 --set run.until=Jobs(20000) --vary workload.jobs[0].map.work.mean=1,1.001";
    let compared = Desk::new().json(line);
    let (difference, own) =
        (&compared["differences"][0]["metrics"]["response_time"], &compared["runs"][0]["metrics"]["response_time"]);
    assert_covers(difference, 1.0 / (1.0 / 1.001 - 0.5) - 2.0);
    assert!(number(&own["high"]) - number(&own["mean"]) > number(&difference["mean"]));
}

#[test]
fn later_scenarios_take_the_seed_and_replications_of_the_first() {
    let desk = Desk::new();
    let scenario =
        |run: &str| format!("({}, cluster: (nodes: 1), run: (until: Jobs(1000), {run}))", crate::support::WORKLOAD);
    let done = desk
        .write("a.ron", scenario("seed: 3"))
        .write("b.ron", scenario("replications: 4"))
        .run("compare a.ron b.ron --json");
    done.assert_fails(0, &["so that they pair"]);
    assert_eq!(done.json()["differences"][0]["metrics"]["response_time"]["high"], 0.0);
}

#[test]
fn laws_are_compared_on_one_platform() {
    let (desk, line) = (Desk::new(), "open-day --set run=(until:Time(7200),replications:2) --set slo.budget=99%");
    let compared = desk.json(&format!("compare {line} --vary control.law=Threshold,Keda"));
    let alone = desk.json(&format!("run {line} --set control.law=Threshold --set cluster.platform=Kubernetes"));
    assert_eq!(compared["runs"][0]["metrics"]["node_hours"], alone["metrics"]["node_hours"]);
    let assumed = &compared["assumptions"];
    assert!(assumed["platform"] == "Kubernetes" && assumed["changes"][0]["path"] == "cluster.platform", "{assumed}");
    assert_eq!([0, 1].map(|at| &assumed["stresses"][at]["strain"]), ["more_load", "slower_boot"]);
}

#[test]
fn an_event_that_neither_saw_is_not_called_equal() {
    let compared = Desk::new().json("compare mm1 --set run.until=Jobs(50000) --vary admission.max_jobs=500,600");
    let difference = &compared["differences"][0]["metrics"]["service_availability"];
    assert!(number(&difference["low"]) < 0.0 && number(&difference["high"]) > 0.0);
}

/// A ReplicaSet ranks pods by `ActivePodsWithRanks.Less`, which knows nothing of their work.
#[test]
fn a_policy_that_shrinks_quickly_pays_for_each_way_in_which_a_pod_leaves() {
    let desk = Desk::new();
    desk.write(
        "a.ron",
        "(workload: (arrivals: Poisson(rate: 0.02), jobs: [(size: LogNormal(mean: 1, cv: 0.5), \
         map: (tasks: 32, work: LogNormal(mean: 70, cv: 0.4)), reduce: (tasks: 8, work: LogNormal(mean: 60, cv: 0.4)))]), \
         cluster: (nodes: 16, cores: 4, scheduler: Fair, boot: 120), \
         slo: (response_time: 780, statistic: Percentile(95), window: 3600, budget: 0.05), \
         control: (law: Keda(stabilization: 120), min_nodes: 4, max_nodes: 60), \
         run: (warmup: Time(3600), until: Time(90000), replications: 8))",
    );
    // Tasks finish; are killed on the emptiest node; are killed on any node; and lose their output too.
    let ideal = "--set cluster.platform=Ideal";
    let ways = [ideal, &format!("{ideal} --set cluster.drain_timeout=30"), "--set cluster.shuffle_service=true", ""];
    let times = ways.map(|way| desk.json(&format!("run a.ron {way}"))["metrics"]["response_time"].take());
    assert!(times.windows(2).all(|pair| number(&pair[0]["high"]) < number(&pair[1]["mean"])), "{times:?}");
    let said = desk.run("compare a.ron --vary control.law.stabilization=120,3600").stdout;
    assert!(said.starts_with("Choose control.law.stabilization=3600"), "{said}");
}
