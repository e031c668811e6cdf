//! How nodes leave each platform, and spot nodes, worked by hand.

use std::sync::Arc;

use sim_core::Level;
use sim_mapreduce::Metric;
use sim_mapreduce::cluster::{EventKind, Simulation};
use sim_mapreduce::model::{Arrivals, Platform, Slots, Spec, Spot, Storage, TaskList, Until};

use crate::specs::{assert_close, events, fixed, listed, model, poisson, queue, responses, results, steps, until};

/// Two nodes do a map each from 0 to 10, and node 0 then reduces until 110. At `shrinks`, one of them is to leave.
fn shrinking(platform: Platform, shrinks: f64) -> Spec {
    let mut spec = listed(&[(0.0, &[10.0, 10.0])], 2);
    let Arrivals::Listed(list) = &mut spec.workload.arrivals else { unreachable!() };
    let stages = &mut Arc::make_mut(list).jobs[0].links[0].stages;
    let (maps, reduce) = (stages[0].work.clone(), TaskList::Equal { count: 1, work: 100.0 });
    *stages = sim_mapreduce::model::ListedStage::map_and_reduce(maps, TaskList::default(), reduce);
    (spec.cluster.platform, spec.cluster.nodes) = (Some(platform), steps(&[(0.0, 2), (shrinks, 1)]));
    until(spec, Until::Time(200.0))
}

/// The job's response time, and the node-seconds beyond those of the node that stays.
fn outcome(spec: &Spec) -> [f64; 2] {
    let mut simulation = Simulation::new(&model(spec), 0);
    simulation.advance_to(f64::INFINITY).unwrap();
    [responses(events(spec))[0], simulation.totals().paid_node_seconds - 200.0]
}

#[track_caller]
fn assert_outcome(spec: &Spec, expected: [f64; 2]) {
    outcome(spec).into_iter().zip(expected).for_each(|(actual, expected)| assert_close(actual, expected));
}

#[test]
fn an_ideal_node_leaves_when_its_tasks_are_done() {
    assert_outcome(&shrinking(Platform::Ideal, 5.0), [110.0, 10.0]);
}

/// Hadoop's `DecommissioningNodesWatcher` goes from `WAIT_CONTAINER` to `WAIT_APP`, and gives up at its timeout.
#[test]
fn yarn_keeps_a_node_for_its_output_until_the_timeout() {
    let mut spec = shrinking(Platform::Yarn, 5.0);
    assert_outcome(&spec, [110.0, 110.0]);
    // The map is lost at 7 and runs again from 10 to 20.
    spec.cluster.drain_timeout = Some(2.0);
    assert_outcome(&spec, [120.0, 7.0]);
    (spec.cluster.drain_timeout, spec.cluster.shuffle_service) = (None, true);
    assert_outcome(&spec, [110.0, 10.0]);
}

/// YARN leaves the choice to its operator. Amazon EMR's guide, under "Cluster scale-down", has the nodes with the fewest
/// tasks go first.
#[test]
fn the_emptiest_node_leaves_yarn() {
    for tasks in [[10.0, 100.0], [100.0, 10.0]] {
        let mut spec = until(listed(&[(0.0, &tasks)], 2), Until::Time(200.0));
        (spec.cluster.platform, spec.cluster.nodes) = (Some(Platform::Yarn), steps(&[(0.0, 2), (20.0, 1)]));
        spec.cluster.shuffle_service = true;
        assert_outcome(&spec, [100.0, 20.0]);
    }
}

/// Hadoop's `RMNodeImpl` goes from `DECOMMISSIONING` back to `RUNNING` on the event `RECOMMISSION`.
#[test]
fn yarn_takes_back_a_node_that_drains() {
    let mut spec = shrinking(Platform::Yarn, 5.0);
    (spec.cluster.nodes, spec.cluster.boot) = (steps(&[(0.0, 2), (5.0, 1), (8.0, 2)]), fixed(50.0));
    assert_outcome(&spec, [110.0, 200.0]);
}

/// Hadoop's `ResourceUsageMultiNodeLookupPolicy` offers the node with the least allocated first. Pods that pull from a
/// queue have no such rule, and get the same one.
#[test]
fn a_task_goes_to_the_least_busy_node() {
    for platform in [Platform::Ideal, Platform::Yarn, Platform::Kubernetes] {
        // Two tasks that shared a core would take 20 s.
        let mut spec = listed(&[(0.0, &[10.0; 3])], 3);
        (spec.cluster.platform, spec.cluster.slots) = (Some(platform), Slots::Shared(3));
        assert_close(responses(events(&spec))[0], 10.0);
    }
}

/// Kubernetes' `ActivePodsWithRanks` removes the pod that has been ready for the shortest time, and the kubelet kills it
/// after `terminationGracePeriodSeconds`.
#[test]
fn a_pod_takes_its_output_along_and_is_killed_after_thirty_seconds() {
    assert_outcome(&shrinking(Platform::Kubernetes, 5.0), [120.0, 10.0]);
    // Node 0 is idle, but node 1 goes all the same. Its task starts over on node 0 at 50.
    let mut spec = until(listed(&[(0.0, &[10.0, 100.0])], 2), Until::Time(200.0));
    (spec.cluster.platform, spec.cluster.nodes) = (Some(Platform::Kubernetes), steps(&[(0.0, 2), (20.0, 1)]));
    assert_outcome(&spec, [150.0, 50.0]);
    // A pod that was told to go is not taken back, so a third boots.
    spec.cluster.nodes = steps(&[(0.0, 2), (20.0, 1), (25.0, 2)]);
    assert_outcome(&spec, [150.0, 50.0 + 175.0]);
}

/// Spark's `ExecutorMonitor` times out no executor that runs a task or holds the shuffle of an active job.
#[test]
fn an_executor_stays_while_a_job_that_it_wrote_for_runs() {
    assert_outcome(&shrinking(Platform::Spark, 20.0), [110.0, 110.0]);
}

/// `ExecutorMonitor` times out an executor only while it runs no task, and `ExecutorAllocationManager` then has it
/// killed for good.
#[test]
fn only_an_idle_executor_leaves() {
    let mut spec = until(listed(&[(0.0, &[60.0, 100.0])], 2), Until::Time(200.0));
    (spec.cluster.platform, spec.cluster.nodes) = (Some(Platform::Spark), steps(&[(0.0, 2), (20.0, 1)]));
    spec.cluster.shuffle_service = true;
    assert_outcome(&spec, [100.0, 60.0]);
}

/// Spark's `TaskSchedulerImpl.shuffleOffers` puts the executors in a random order for each round.
#[test]
fn spark_spreads_tasks_evenly_over_idle_executors() {
    let mut spec = until(queue(poisson(0.01), fixed(0.001), 4), Until::Jobs(4000));
    (spec.cluster.platform, spec.cluster.slots) = (Some(Platform::Spark), Slots::Shared(2));
    let mut starts = [0_i32; 4];
    for event in events(&spec) {
        if let EventKind::TaskStarted { run, .. } = event.kind {
            starts[run.node as usize] += 1;
        }
    }
    // Each count is binomial, with a standard deviation of 27.
    assert!(starts.iter().all(|count| (count - 1000).abs() < 110), "{starts:?}");
}

#[test]
fn a_pod_that_is_leaving_is_up_beside_its_successor() {
    let mut spec = until(listed(&[(0.0, &[100.0, 100.0])], 2), Until::Time(30.0));
    (spec.cluster.platform, spec.cluster.nodes) = (Some(Platform::Kubernetes), steps(&[(0.0, 2), (5.0, 1), (6.0, 2)]));
    assert_close(results(&spec).estimate(Metric::NodesUp).unwrap().mean, (2.0 * 6.0 + 3.0 * 24.0) / 30.0);
}

#[test]
fn a_released_node_is_paid_for_until_it_has_gone() {
    let mut spec = shrinking(Platform::Ideal, 5.0);
    spec.cluster.release = 7.0;
    assert_outcome(&spec, [110.0, 17.0]);
}

#[test]
fn a_spot_node_takes_its_output_and_its_replicas_along() {
    let mut spec = shrinking(Platform::Ideal, 1e3);
    let mut spot = Spot::new(1.0, fixed(12.0));
    (spot.on_demand, spot.gone) = (1, fixed(1e3));
    (spec.cluster.nodes, spec.cluster.price, spec.cluster.spot) = (Level::fixed(2), Some(1.0), Some(spot));
    assert!(events(&spec).iter().any(|event| matches!(event.kind, EventKind::OutputLost { .. }) && event.time == 12.0));
    spec.storage.insert(Storage::new(20)).replicas = 1;
    let mut simulation = Simulation::new(&model(&spec), 0);
    let on_spot = (0..20).filter(|&block| simulation.replicas(block) == [1]).count() as u64;
    simulation.advance_to(13.0).unwrap();
    assert!(on_spot > 0 && simulation.totals().data.lost_blocks == on_spot);
}
