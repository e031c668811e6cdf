//! Node groups, stragglers and speculative copies, worked by hand.

use sim_mapreduce::experiment::OfferedLoad;
use sim_mapreduce::model::{NodeGroup, Slots, Speculation, Stage, Stragglers, Until};

use super::*;
use crate::specs::{assert_close, clients, fixed, mm1, model, queue, responses, results, until};

#[test]
fn groups_take_the_nodes_in_order() {
    let mut spec = listed(&[(0.0, &[12.0][..]); 4], 4);
    spec.cluster.groups = vec![NodeGroup::new(1, 4.0), NodeGroup::new(2, 0.5)];
    assert_times(completions(&spec), &[3.0, 12.0, 24.0, 24.0]);
}

#[test]
fn a_fast_node_is_not_overloaded() {
    let mut spec = mm1(1.5, 100);
    spec.cluster.groups = vec![NodeGroup::new(1, 2.0)];
    assert_close(OfferedLoad::of(&model(&spec)).offered_load.unwrap(), 0.75);
}

#[test]
fn stragglers_are_slow_by_their_factor() {
    let mut spec = job(&[1.0; 1000], &[], 1);
    spec.hadoop.stragglers = Some(Stragglers::new(1.0, fixed(3.0)));
    assert_times(completions(&spec), &[3000.0]);
    // 100 stragglers are expected, with a deviation of 9.5, and each adds 2 s.
    spec.hadoop.stragglers = Some(Stragglers::new(0.1, fixed(3.0)));
    assert!((1140.0..1260.0).contains(&completions(&spec)[0]));
}

fn with_a_slow_node(speed: f64) -> Spec {
    let mut spec = job(&[10.0, 10.0], &[], 2);
    (spec.cluster.groups, spec.hadoop.speculation) = (vec![NodeGroup::new(1, speed)], Some(Speculation::after(1.0)));
    spec
}

#[test]
fn a_copy_beats_an_attempt_on_a_slow_node() {
    let spec = with_a_slow_node(0.1);
    assert_times(starts(&spec, Phase::Map), &[0.0, 0.0, 10.0]);
    assert_times(kills(&spec), &[20.0]);
    assert_times(completions(&spec), &[20.0]);
    let totals = results(&spec).totals();
    assert_eq!((totals.attempts.copies, totals.attempts.killed, totals.maps), (16, 16, 32));
}

#[test]
fn no_copy_starts_that_would_end_later() {
    // It will end at 16, and a copy at 20.
    assert_times(starts(&with_a_slow_node(0.625), Phase::Map), &[0.0, 0.0]);
}

#[test]
fn a_copy_waits_for_the_first_estimate_and_for_another_node() {
    let mut spec = with_a_slow_node(0.1);
    spec.hadoop.speculation = Some(Speculation::after(60.0));
    assert_times(completions(&spec), &[70.0]);
    (spec.cluster.slots, spec.failures.outages) = (Slots::Shared(2), vec![outage(1, 50.0, 25.0)]);
    assert_times(starts(&spec, Phase::Map), &[0.0, 0.0, 75.0]);
}

#[test]
fn a_copy_rescues_a_task_before_its_node_expires() {
    // Stalled at 4 s of 10, it is estimated at time 8 to end at 20, and at 16 to end at 40.
    let mut spec = with_a_slow_node(1.0);
    (spec.hadoop.node_expiry, spec.failures.outages) = (600.0, vec![outage(0, 4.0, 1000.0)]);
    assert_times(completions(&spec), &[26.0]);
}

#[test]
fn a_map_and_a_reduce_straggle_independently() {
    let mut spec = until(queue(clients(1, fixed(0.0)), fixed(1.0), 1), Until::Time(4000.0));
    spec.workload.jobs[0].links[0].stages.push(Stage::reduce(fixed(1.0), fixed(0.0), fixed(1.0)));
    spec.hadoop.stragglers = Some(Stragglers::new(0.5, fixed(3.0)));
    // Of about 1000 jobs, half have just one straggler, with a deviation of 16.
    let mixed = responses(events(&spec)).into_iter().filter(|&response| close(response, 4.0)).count();
    assert!((430..570).contains(&mixed), "{mixed}");
}

#[test]
fn the_slowest_attempt_is_copied_first() {
    let mut spec = job(&[10.0; 3], &[], 3);
    spec.cluster.groups = vec![NodeGroup::new(1, 0.2), NodeGroup::new(1, 0.1)];
    spec.hadoop.speculation = Some(Speculation::after(1.0));
    assert_times(
        times(&spec, |kind| matches!(kind, EventKind::TaskStarted { run, .. } if run.task == 1)),
        &[0.0, 10.0],
    );
}

fn with_twenty_slow_nodes(work: f64) -> Spec {
    let mut spec = job(&[work; 40], &[], 40);
    (spec.cluster.groups, spec.hadoop.speculation) = (vec![NodeGroup::new(20, 0.01)], Some(Speculation::after(1.0)));
    spec
}

#[test]
fn the_speculator_sleeps_after_each_copy_and_shuns_the_slow_nodes() {
    let copies: Vec<_> = (0..20).map(|copy| 10.0 + 15.0 * f64::from(copy)).collect();
    assert_times(starts(&with_twenty_slow_nodes(10.0), Phase::Map).split_off(40), &copies);
    assert_times(completions(&with_twenty_slow_nodes(10.0)), &[305.0]);
}

#[test]
fn a_small_phase_has_at_most_ten_copies_at_once() {
    let copies = starts(&with_twenty_slow_nodes(1000.0), Phase::Map).split_off(40);
    assert_times(copies[9..11].to_vec(), &[1135.0, 2000.0]);
}
