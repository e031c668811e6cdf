//! A model says that it is exact only where it is, and otherwise names what is broken.

use std::sync::Arc;

use sim_core::{Distribution, Level};
use sim_mapreduce::model::{
    Arrivals, JobList, ListedJob, ListedStage, Outage, Scheduler, Slots, Spec, TaskList, Warmup,
};

use crate::specs::{
    Edit, alone, bursty, clients, erlang, exact, exp, fixed, ke, poisson, queue, retrying, solution, solve, sound_ke,
    tandem,
};

/// Asserts that each spec breaks just one of the model's assumptions, and that it is named with the given words.
#[track_caller]
fn assert_breaks(name: &str, cases: &[(Spec, &str)]) {
    for (spec, words) in cases {
        let solution = solution(spec, name);
        let broken = &solution.broken_assumptions;
        assert!(!solution.exact && matches!(&broken[..], [only] if only.contains(words)), "{words}: {broken:?}");
    }
}

fn mmc(nodes: u32) -> Spec {
    queue(poisson(0.5), exp(1.0), nodes)
}

fn renewal(gap: Distribution) -> Arrivals {
    Arrivals::Renewal { gap }
}

fn changing<T: Copy + PartialOrd>(first: T, second: T) -> Level<T> {
    Level::cycle(20.0, vec![(0.0, first), (10.0, second)]).unwrap()
}

#[test]
fn on_kes_cluster_the_exact_models_come_first_and_the_thesis_last() {
    let solutions = solve(&ke(3, 0.01, 0.1));
    let found: Vec<_> = solutions.models.iter().map(|model| (model.model, model.broken_assumptions.len())).collect();
    let expected = [
        ("cluster-chain", 0),
        ("node-chain", 0),
        ("ke-joint-chain", 1),
        ("mttf-baseline", 1),
        ("ke-product-form", 2),
        ("ke-stable-states", 3),
    ];
    assert_eq!(found, expected);
    assert!(solutions.get("ke-stable-states").unwrap().broken_assumptions[1].contains("too few nodes are up"));
}

#[test]
fn what_changes_with_time_breaks_every_model() {
    let outage = Outage::new(0, 5.0, 1.0);
    let cases = [
        (mmc(1).arrivals(Arrivals::Poisson { rate: changing(0.2, 0.6) }), "`workload.arrivals.rate` changes"),
        (mmc(1).with(|spec| spec.workload.scale = changing(0.5, 1.5)), "`workload.scale` changes"),
        (mmc(1).with(|spec| spec.failures.outages.push(outage)), "outages"),
        (mmc(1).with(|spec| spec.run.warmup = Warmup::Off), "no warm-up"),
    ];
    assert_breaks("mmck", &cases);
    assert_breaks("mg1", &cases);
    assert_breaks("mmck", &[(mmc(1).with(|spec| spec.cluster.nodes = changing(1, 3)), "`cluster.nodes` changes")]);
}

#[test]
fn listed_jobs_have_no_model() {
    let list = JobList::new(
        vec!["job".into()],
        vec![ListedJob::new(0.0, vec![ListedStage::map(TaskList::Each([1.0].into()))])],
    );
    assert_eq!(solve(&Spec::new(Arrivals::Listed(Arc::new(list)), Vec::new(), Level::fixed(1))).models, []);
}

#[test]
fn cluster_chain() {
    let base = || ke(3, 0.01, 0.1);
    assert_breaks(
        "cluster-chain",
        &[
            (base().restarting(), "starts again"),
            (base().scheduler(Scheduler::Fifo), "scheduler"),
            (base().reduces(1, fixed(0.3)), "task times"),
            (base().size(exp(1.0)), "task times"),
            (base().class(exp(0.5)), "task times"),
            (base().failing(erlang(2, 100.0), exp(10.0), Some(1)), "uptimes"),
            (base().failing(exp(100.0), fixed(10.0), Some(1)), "repair times"),
            (base().setup(fixed(1.0)), "count toward `max_jobs`"),
            (base().unlimited().setup(exp(1.0)), "setup times vary"),
        ],
    );
    exact(&sound_ke(3).scheduler(Scheduler::Fair), "cluster-chain");
}

#[test]
fn kes_models() {
    let one_node = || ke(1, 0.01, 0.1).arrivals(poisson(1.0));
    exact(&one_node(), "ke-joint-chain");
    exact(&ke(3, 0.01, 0.1).limit(1), "ke-joint-chain");
    assert_breaks("ke-joint-chain", &[(sound_ke(3), "its own phase"), (one_node().maps(2), "a whole node")]);
    assert_breaks("ke-product-form", &[(one_node(), "independent")]);
    for name in ["ke-product-form", "ke-stable-states"] {
        exact(&sound_ke(1).arrivals(poisson(1.0)), name);
    }
    let lone = |reduce| alone(exp(1.0), 2).reduces(1, reduce);
    assert_breaks("ke-job-time", &[(lone(fixed(1.0)), "exponential"), (lone(exp(1.0)).setup(exp(1.0)), "setup")]);
}

#[test]
fn node_models() {
    let failing = |uptime, repair, crews| mmc(3).failing(uptime, repair, crews);
    exact(&failing(fixed(9.0), exp(1.0), Some(1)), "node-chain");
    let in_step = (failing(fixed(9.0), fixed(1.0), None), "in step");
    assert_breaks("node-chain", &[(failing(exp(9.0), fixed(1.0), Some(2)), "repair times"), in_step.clone()]);
    assert_breaks("mttf-baseline", &[(failing(exp(9.0), exp(1.0), Some(2)), "wait for a crew"), in_step]);
}

#[test]
fn mmck() {
    let two_phases = || queue(poisson(0.5), fixed(0.5), 2).reduces(1, fixed(0.5)).size(exp(1.0));
    for spec in [two_phases(), mmc(2).class(erlang(1, 1.0)), mmc(2).setup(exp(1.0)).arrivals(renewal(exp(2.0)))] {
        exact(&spec, "mmck");
    }
    assert_breaks(
        "mmck",
        &[
            (queue(poisson(0.5), bursty(1.0), 2), "not exponential"),
            (mmc(2).class(exp(2.0)), "not exponential"),
            (mmc(2).size(exp(1.0)), "not exponential"),
            (mmc(2).arrivals(renewal(fixed(2.0))), "not Poisson"),
            (mmc(2).limit(5).setup(fixed(1.0)), "count toward `max_jobs`"),
            (mmc(2).failing(exp(100.0), exp(1.0), None), "nodes fail"),
            (two_phases().setup(exp(1.0)), "setup times vary"),
        ],
    );
    assert!(solve(&mmc(2).failing(exp(2.0), exp(1.0), None)).get("mmck").is_none(), "failures matter too much");
}

#[test]
fn erlang_loss_and_processor_sharing() {
    assert_breaks("erlang-loss", &[(mmc(2).limit(2).arrivals(renewal(bursty(1.0))), "not Poisson")]);
    assert_breaks(
        "processor-sharing",
        &[
            (mmc(2).node(1, Slots::Shared(100)), "stay on their nodes"),
            (queue(poisson(0.5), fixed(1.0), 1).node(1, Slots::Shared(2)), "wait for slots"),
            (mmc(1).node(1, Slots::Shared(200)).limit(200).contention(0.02), "thrashing"),
        ],
    );
}

#[test]
fn closed_clients() {
    let limited = |retry, work| queue(retrying(4, exp(1.0), retry), work, 2).limit(2);
    assert_breaks(
        "closed-clients",
        &[
            (queue(clients(4, exp(1.0)), fixed(1.0), 2), "wait for slots"),
            (limited(fixed(0.5), exp(1.0)), "not both exponential"),
            (limited(exp(0.5), fixed(1.0)), "not one exponential task"),
            (queue(clients(4, fixed(1.0)), fixed(1.0), 1).node(1, Slots::Shared(4)), "in step"),
        ],
    );
}

#[test]
fn single_servers() {
    assert_breaks(
        "mg1",
        &[
            (mmc(1).limit(50), "rejected"),
            (mmc(1).reduces(1, exp(0.5)).setup(exp(1.0)), "setup times vary"),
            (mmc(1).failing(exp(9.0), exp(1.0), None).restarting(), "starts again"),
            (mmc(1).failing(fixed(9.0), exp(1.0), None), "uptimes"),
        ],
    );
    let paced = |work| queue(renewal(fixed(2.0)), work, 1);
    assert_breaks(
        "gim1",
        &[
            (paced(bursty(1.0)), "not exponential"),
            (paced(exp(1.0)).setup(exp(1.0)), "setup times vary"),
            (paced(exp(1.0)).limit(8), "rejected"),
        ],
    );
}

#[test]
fn tandem_queues() {
    let open = |map, reduce| tandem(poisson(0.5), map, reduce);
    assert_breaks(
        "tandem",
        &[
            (open(fixed(1.0), exp(1.0)), "map times"),
            (open(exp(1.0), fixed(1.0)).limit(5), "reduce times"),
            (open(exp(1.0), fixed(1.0)).node(3, Slots::Split { map: 1, reduce: 2 }), "reduce times"),
            (open(exp(0.5), exp(0.5)).node(1, Slots::Split { map: 1, reduce: 1 }), "share cores"),
            (open(exp(1.0), exp(1.0)).arrivals(renewal(fixed(2.0))), "not Poisson"),
        ],
    );
}

#[test]
fn task_waves() {
    let crowded = alone(exp(1.0), 2).maps(9).node(1, Slots::Shared(2));
    assert_breaks(
        "task-waves",
        &[(alone(erlang(2, 1.0), 2).maps(9), "interpolates"), (crowded, "stay on their nodes")],
    );
}

#[test]
fn task_recovery() {
    let failing = |uptime, repair| alone(fixed(1.0), 1).failing(uptime, repair, None);
    assert_breaks(
        "task-restart",
        &[
            (failing(erlang(2, 9.0), exp(1.0)).restarting(), "uptimes"),
            (failing(exp(9.0), exp(1.0)).size(exp(1.0)).restarting(), "`size` varies"),
        ],
    );
    assert_breaks(
        "task-resume",
        &[
            (failing(erlang(2, 9.0), exp(1.0)).setup(fixed(1.0)), "uptimes"),
            (failing(exp(9.0), fixed(1.0)).setup(fixed(1.0)), "may meet a repair"),
        ],
    );
}
