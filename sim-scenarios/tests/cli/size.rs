use crate::support::Desk;

#[test]
fn nodes_for_an_availability_come_from_the_node_chain() {
    // With one crew and r/f = 10, no node is up for 1 / Σ 10^k / k! of the time.
    let lost =
        |nodes: u32| 1.0 / (0..=nodes).map(|k| (1..=k).map(|i| 10.0 / f64::from(i)).product::<f64>()).sum::<f64>();
    let fewest = (1..).find(|&nodes| lost(nodes) <= 1e-4).unwrap();
    let sized = Desk::new().json("size ke-three-nodes --target cluster_availability>=99.99%");
    assert_eq!(sized["size"], fewest);
}

#[test]
fn with_one_crew_no_number_of_spares_passes_the_ceiling() {
    let desk = Desk::new();
    let done = desk.run("size ke-three-nodes --set failures.uptime.rate=0.2 --target cluster_availability>=0.5");
    assert!(done.code == 1 && done.stdout.contains("1 - e^(-r/f) = 0.3934"), "{}", done.stdout);
    // Two crews reach 1 - e^(-1) = 0.63 with many nodes.
    let crews = desk.json("size ke-three-nodes --set failures.uptime.rate=0.2 --set cluster.nodes=20 --target cluster_availability>=0.5 --find crews");
    assert_eq!(crews["size"], 2);
}

#[test]
fn without_an_exact_model_sizes_are_simulated() {
    // One job at a time, in ceil(10 / nodes) waves of 3 s.
    let desk = Desk::new();
    desk.write(
        "a.ron",
        "(workload: (arrivals: Listed([(at: 0, map: [3, 3, 3, 3, 3, 3, 3, 3, 3, 3])])), cluster: (nodes: 1))",
    );
    assert_eq!(desk.json("size a.ron --target response_time_p95<=7")["size"], 5);
    let never = desk.run("size a.ron --target response_time<=2");
    assert!(never.code == 1 && never.stdout.contains("still 3, and doubling"), "{}", never.stdout);
    assert!(
        desk.run("size a.ron --target response_time<=7 --target nodes_up<=4")
            .stdout
            .contains("too many for nodes_up<=4")
    );
}

#[test]
fn a_bad_target_is_refused() {
    let desk = Desk::new();
    desk.run("size mm1 --target respons_time<=2").assert_fails(2, &["did you mean `response_time`?"]);
    desk.run("size mm1 --target cluster_availability>=99.9").assert_fails(2, &["99.9%"]);
    desk.run("size mm1 --target response_time<=2 --find crews").assert_fails(2, &["nothing to repair"]);
}

/// Forty clients with a second's work each take 40/n seconds on n nodes.
#[test]
fn a_target_that_small_sizes_miss_alike_is_not_given_up() {
    let workload = "(arrivals: Clients(count: 40), jobs: [(map: (tasks: 1, work: 1))])";
    let rest = "slo: (response_time: 2), sensors: (period: 60, window: 60), run: (until: Time(600), warmup: Time(120))";
    let desk = Desk::new();
    desk.write("a.ron", format!("(workload: {workload}, cluster: (nodes: 1), {rest})"));
    assert_eq!(desk.json("size a.ron --target slo_violation_time<=0")["size"], 20);
}
