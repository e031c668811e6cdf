//! Replicas and locality, worked by hand and against the Markov chain.

use std::collections::BTreeSet;

use sim_mapreduce::cluster::Simulation;
use sim_mapreduce::model::{Hadoop, RackOutage, ReReplication, ReplicaPlacement, Storage, Until, Warmup};
use sim_mapreduce::{Metric, theory};

use super::*;
use crate::specs::{assert_close, breakdowns, exp, fixed, model, poisson, queue, results, steps, until};

fn stored(mut spec: Spec, blocks: u32, replicas: u32, change: impl FnOnce(&mut Storage)) -> Spec {
    let storage = spec.storage.insert(Storage::new(blocks));
    storage.replicas = replicas;
    change(storage);
    spec.run.replications = 1;
    spec
}

fn idle(nodes: u32, end: f64) -> Spec {
    until(queue(poisson(0.0), fixed(1.0), nodes), Until::Time(end))
}

fn holders(spec: &Spec, block: u32) -> Vec<u32> {
    Simulation::new(&model(spec), 0).replicas(block).to_vec()
}

fn metric(spec: &Spec, metric: Metric) -> f64 {
    results(spec).estimate(metric).unwrap().mean
}

#[test]
fn replicas_span_two_racks_and_outlast_the_loss_of_one() {
    let mut spec = stored(idle(12, 100.0), 3000, 3, |_| {});
    (spec.cluster.racks, spec.failures.rack_outages) = (3, vec![RackOutage::new(1, 0.0, 100.0)]);
    let (simulation, mut held) = (Simulation::new(&model(&spec), 0), [0; 12]);
    for block in 0..3000 {
        let &[first, second, third] = simulation.replicas(block) else { panic!("it has three replicas") };
        assert!(first % 3 != second % 3 && second % 3 == third % 3 && second != third);
        [first, second, third].into_iter().for_each(|node| held[node as usize] += 1);
    }
    // 750 are expected on each, with a deviation of 24.
    assert!(held.iter().all(|count| (660..840).contains(count)), "{held:?}");
    assert_eq!(metric(&spec, Metric::DataAvailability), 1.0);
    // At random, 4 of the 220 triples of nodes are on that rack: 55 blocks, with a deviation of 7.
    spec.storage.as_mut().unwrap().placement = ReplicaPlacement::Random;
    assert!((30.0..80.0).contains(&(3000.0 * (1.0 - metric(&spec, Metric::DataAvailability)))));
}

#[test]
fn maps_go_to_the_data_then_to_its_rack_then_anywhere() {
    let mut spec = stored(job(&[10.0; 3], &[], 4), 1, 1, |it| (it.rack_read, it.remote_read) = (1.5, 4.0));
    spec.cluster.racks = 2;
    assert_times(times(&spec, |kind| matches!(kind, EventKind::TaskFinished { .. })), &[10.0, 15.0, 40.0]);
    assert_close(metric(&spec, Metric::DataLocality), 1.0 / 3.0);
}

#[test]
fn a_job_waits_for_a_slot_beside_its_data_only_so_long() {
    let waiting = |wait| stored(job(&[10.0; 2], &[], 2), 1, 1, |it| (it.rack_read, it.locality_wait) = (3.0, wait));
    assert_times(completions(&waiting(0.0)), &[30.0]);
    assert_times(completions(&waiting(4.0)), &[34.0]);
    assert_times(completions(&waiting(12.0)), &[20.0]);
}

#[test]
fn a_wave_of_free_slots_finds_every_map_that_waits_for_it() {
    let mut spec = stored(job(&[10.0; 200], &[], 20), 200, 1, |it| it.locality_wait = 1e4);
    spec.cluster.racks = 4;
    let simulation = Simulation::new(&model(&spec), 0);
    let held = |node| (0..200).filter(|&block| simulation.replicas(block) == [node]).count() as f64;
    assert_times(completions(&spec), &[10.0 * (0..20).map(held).fold(0.0, f64::max)]);
    assert_eq!(metric(&spec, Metric::DataLocality), 1.0);
}

#[test]
fn a_map_without_its_block_fails_until_the_block_is_back() {
    let mut spec = stored(listed(&[(1.0, &[10.0])], 2), 1, 1, |_| {});
    spec.failures.outages = vec![outage(holders(&spec, 0)[0], 0.0, 40.0)];
    assert_times(starts(&spec, Phase::Map), &[1.0, 16.0, 31.0, 46.0]);
    assert_close(metric(&spec, Metric::DataAvailability), 16.0 / 56.0);
    spec.hadoop.max_attempts = Some(3);
    assert_times(times(&spec, |kind| matches!(kind, EventKind::Failed { .. })), &[46.0]);
    assert_eq!(metric(&spec, Metric::NetAvailability), 0.0);
}

#[test]
fn a_dead_nodes_replica_is_copied_and_the_excess_dropped() {
    let mut spec = stored(idle(3, 2000.0), 1, 2, |it| it.re_replication = Some(ReReplication::default()));
    let [first, second] = holders(&spec, 0)[..] else { panic!("it has two replicas") };
    // The copy ends at 100 + 630 + 10, and the node is back at 1100.
    spec.failures.outages = vec![outage(first, 100.0, 1000.0), outage(second, 741.0, 100.0)];
    assert_close(metric(&spec, Metric::Storage), 2.0 + 360.0 / 2000.0);
    assert_eq!(metric(&spec, Metric::DataAvailability), 1.0);
    spec.failures.outages[1].at = 739.0;
    assert_close(metric(&spec, Metric::DataAvailability), 1.0 - 100.0 / 2000.0);
}

#[test]
fn copies_share_the_streams() {
    let mut spec = stored(idle(3, 1e4), 60, 2, |it| it.re_replication = Some(ReReplication::default()));
    spec.failures.outages = vec![outage(0, 0.0, 1e4)];
    let mut simulation = Simulation::new(&model(&spec), 0);
    // Two nodes have two streams each, so four blocks gain a replica every 10 s.
    simulation.advance_to(665.0).unwrap();
    assert_eq!((0..60).filter(|&block| simulation.replicas(block).len() == 3).count(), 12);
}

#[test]
fn a_block_is_lost_with_its_last_disk_until_it_is_restored() {
    let mut spec = stored(idle(1, 150.0), 5, 1, |it| it.disk_loss = 1.0);
    spec.failures.breakdowns = breakdowns(fixed(100.0), fixed(10.0));
    assert_close(metric(&spec, Metric::DataAvailability), 100.0 / 150.0);
    assert_close(metric(&spec, Metric::DataLoss), 365.25 * 86_400.0 / 150.0);
    spec.storage.as_mut().unwrap().restore = Some(fixed(30.0));
    assert_close(metric(&spec, Metric::Storage), 120.0 / 150.0);
}

#[test]
fn a_node_that_leaves_hands_its_replicas_over() {
    let mut spec = stored(idle(4, 20.0), 50, 2, |_| {});
    spec.cluster.nodes = steps(&[(0.0, 4), (10.0, 2)]);
    let mut simulation = Simulation::new(&model(&spec), 0);
    simulation.advance_to(20.0).unwrap();
    assert!((0..50).all(|block| BTreeSet::from_iter(simulation.replicas(block)) == BTreeSet::from([&0, &1])));
}

#[test]
fn a_map_stays_on_its_blocks_rack_wherever_that_is() {
    let mut spec = stored(job(&[10.0; 2], &[], 6), 1, 1, |it| (it.rack_read, it.remote_read) = (1.5, 4.0));
    for seed in 1..=8 {
        (spec.cluster.racks, spec.run.seed) = (3, seed);
        assert_times(completions(&spec), &[15.0]);
    }
}

fn copied(nodes: u32, replicas: u32) -> Spec {
    stored(idle(nodes, 1e4), 200, replicas, |it| it.re_replication = Some(ReReplication::default()))
}

#[test]
fn a_destroyed_disk_is_missed_only_when_its_node_counts_as_dead() {
    let mut spec = copied(3, 2);
    (spec.storage.as_mut().unwrap().disk_loss, spec.failures.breakdowns) = (1.0, breakdowns(fixed(1e6), fixed(1e6)));
    let mut simulation = Simulation::new(&model(&spec), 0);
    simulation.fail_node(0, 0.0);
    // Even a new node, which looks for copies to make, finds none.
    simulation.set_size(4);
    let [at_once, before, after] = [0.0, 639.0, 641.0].map(|time| {
        simulation.advance_to(time).unwrap();
        (0..200).map(|block| simulation.replicas(block).len()).sum::<usize>()
    });
    assert_eq!([before, after], [at_once, at_once + 6]);
}

#[test]
fn blocks_with_one_replica_left_are_copied_before_those_with_two() {
    let mut spec = copied(5, 3);
    spec.failures.outages = vec![outage(0, 0.0, 1e4), outage(1, 0.0, 1e4)];
    let mut simulation = Simulation::new(&model(&spec), 0);
    // Three rounds on six streams. About 60 blocks were on both nodes.
    simulation.advance_to(665.0).unwrap();
    let on_both = |holders: &[u32]| holders.contains(&0) && holders.contains(&1);
    let helped = (0..200).map(|block| simulation.replicas(block)).filter(|holders| holders.len() > 3);
    assert_eq!(Vec::from_iter(helped.map(on_both)), [true; 18]);
}

#[test]
fn dropping_an_excess_replica_costs_no_block_its_second_rack() {
    let mut spec = copied(8, 3);
    (spec.cluster.racks, spec.failures.outages) = (2, vec![outage(0, 0.0, 5000.0)]);
    let mut simulation = Simulation::new(&model(&spec), 0);
    simulation.advance_to(6000.0).unwrap();
    for holders in (0..200).map(|block| simulation.replicas(block)) {
        assert!(holders.len() == 3 && holders.iter().any(|node| node % 2 != holders[0] % 2), "{holders:?}");
    }
}

#[track_caller]
fn assert_chain_is_met(mut spec: Spec, metrics: &[Metric]) {
    (spec.run.warmup, spec.run.replications) = (Warmup::Time(100.0), 16);
    let (solutions, results) = (theory::solve(&model(&spec)), results(&spec));
    let chain = solutions.get("replica-chain").unwrap();
    assert!(chain.exact, "{:?}", chain.broken_assumptions);
    for metric in metrics {
        let (estimate, exact) = (results.estimate(*metric).unwrap(), chain.metrics[metric]);
        let (half_width, size) = (estimate.half_width().unwrap(), chain.unavailability.get(metric).unwrap_or(&exact));
        assert!((estimate.mean - exact).abs() < 2.0 * half_width, "{metric}: {estimate:?} for {exact}");
        assert!(half_width < 0.1 * size, "{metric}: {estimate:?} is too wide to tell");
    }
}

#[test]
fn replicas_that_stay_follow_their_nodes() {
    let mut spec = stored(idle(6, 3000.0), 10, 3, |_| {});
    spec.failures.breakdowns = breakdowns(exp(8.0), fixed(2.0));
    assert_close(theory::solve(&model(&spec)).get("replica-chain").unwrap().metrics[&Metric::DataAvailability], 0.992);
    assert_chain_is_met(spec, &[Metric::DataAvailability]);
}

#[test]
fn replicas_that_are_destroyed_and_copied_follow_the_chain() {
    let mut spec = stored(idle(6, 3000.0), 10, 3, |it| {
        let copying = it.re_replication.insert(ReReplication::default());
        (copying.after, copying.copy, copying.streams) = (0.0, exp(3.0), 10);
        (it.disk_loss, it.restore) = (1.0, Some(fixed(5.0)));
    });
    spec.failures.breakdowns = breakdowns(exp(10.0), fixed(0.0));
    assert_chain_is_met(spec, &[Metric::DataAvailability, Metric::DataLoss, Metric::Storage]);
}

#[test]
fn theory_is_not_exact_about_what_it_leaves_out() {
    let changes: [fn(&mut Spec); 6] = [
        |spec| spec.hadoop = Hadoop::hadoop1(),
        |spec| spec.hadoop.attempt_failure = 0.1,
        |spec| spec.cluster.groups = vec![sim_mapreduce::model::NodeGroup::new(1, 2.0)],
        |spec| spec.failures.racks = breakdowns(exp(100.0), exp(1.0)),
        |spec| spec.storage = Some(Storage::new(1)),
        |spec| spec.workload.jobs[0].links.extend_from_within(..),
    ];
    let is_exact = |spec: &Spec| {
        // The generated chain does follow node groups and racks, and the chain of the fleet follows racks.
        let is_followed = !spec.cluster.groups.is_empty() || spec.failures.racks.is_some();
        let counts = |name| name != "fleet-chain" && (name != theory::Chain::NAME || !is_followed);
        theory::solve(&model(spec)).models.iter().any(|solution| solution.exact && counts(solution.model))
    };
    for change in changes {
        let mut spec = queue(poisson(1.0), exp(1.0), 3);
        assert!(is_exact(&spec));
        change(&mut spec);
        assert!(!is_exact(&spec));
    }
}
