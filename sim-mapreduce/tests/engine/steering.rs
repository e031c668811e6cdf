//! A paused simulation can be acted on.

use sim_mapreduce::cluster::{EventKind, Simulation};
use sim_mapreduce::control::Action;
use sim_mapreduce::model::{Arrivals, Control, Until};

use crate::specs::*;

fn finishes(mut simulation: Simulation) -> Vec<f64> {
    simulation.advance_to(f64::INFINITY).unwrap();
    let completions = simulation.take_events().filter(|event| matches!(event.kind, EventKind::Completed { .. }));
    completions.map(|event| event.time).collect()
}

#[test]
fn an_ordered_node_boots_and_then_takes_a_waiting_task() {
    let mut spec = listed(&[(0.0, &[10.0]), (0.0, &[4.0])], 1);
    spec.cluster.boot = fixed(3.0);
    let mut simulation = recording(&spec);
    simulation.advance_to(2.0).unwrap();
    simulation.set_size(2);
    let snapshot = simulation.snapshot();
    assert_eq!((snapshot.size, snapshot.nodes_up, snapshot.nodes_booting, snapshot.queued_jobs), (2, 1, 1, 1));
    simulation.advance_to(6.0).unwrap();
    let totals = simulation.totals();
    assert_eq!((totals.paid_node_seconds, totals.up_node_seconds, totals.reconfigurations), (10.0, 7.0, 1));
    assert_eq!(finishes(simulation), [9.0, 10.0]);
}

#[test]
fn a_draining_node_that_is_taken_back_works_at_once() {
    let mut spec = listed(&[(0.0, &[10.0]), (2.0, &[1.0])], 1);
    (spec.cluster.cores, spec.cluster.slots, spec.cluster.boot) =
        (2, sim_mapreduce::model::Slots::Shared(2), fixed(50.0));
    let mut simulation = recording(&spec);
    simulation.advance_to(1.0).unwrap();
    simulation.set_size(0);
    assert_eq!(simulation.snapshot().nodes_draining, 1);
    simulation.advance_to(5.0).unwrap();
    simulation.set_size(1);
    assert_eq!(finishes(simulation), [6.0, 10.0]);
}

#[test]
fn ordering_the_present_size_is_no_reconfiguration() {
    let mut simulation = recording(&listed(&[(0.0, &[10.0])], 3));
    simulation.set_size(3);
    assert_eq!(simulation.totals().reconfigurations, 0);
}

#[test]
fn a_lower_limit_evicts_nobody_and_can_be_lifted() {
    let mut simulation = recording(&queue(Arrivals::Renewal { gap: fixed(1.0) }, fixed(100.0), 1));
    simulation.advance_to(5.0).unwrap();
    simulation.set_max_jobs(Some(2));
    simulation.advance_to(8.0).unwrap();
    assert_eq!((simulation.snapshot().jobs, simulation.totals().jobs.rejected), (5, 3));
    simulation.set_max_jobs(None);
    simulation.advance_to(10.0).unwrap();
    assert_eq!((simulation.snapshot().jobs, simulation.totals().jobs.rejected), (7, 3));
}

#[test]
fn an_order_holds_until_the_models_own_next_step() {
    let mut spec = until(mm1(0.5, 1), Until::Time(100.0));
    spec.cluster.nodes = steps(&[(0.0, 1), (10.0, 2)]);
    spec.admission.max_jobs = Some(steps(&[(0.0, 5), (20.0, 6)]));
    let mut simulation = recording(&spec);
    simulation.set_size(7);
    simulation.set_max_jobs(Some(9));
    for (time, size, limit) in [(9.0, 7, 9), (10.0, 2, 9), (20.0, 2, 6)] {
        simulation.advance_to(time).unwrap();
        assert_eq!((simulation.snapshot().size, simulation.snapshot().max_jobs), (size, Some(limit)));
    }
}

#[test]
fn a_laws_order_is_brought_within_the_bounds() {
    let mut spec = until(queue(poisson(1.0), exp(1.0), 4), Until::Time(100.0));
    let law = own_law(|seen| Action::resize(if seen.nodes == 4 { 0 } else { 99 }));
    spec.control.insert(Control::new(law, 6)).min_nodes = 2;
    let mut simulation = recording(&spec);
    for (time, size) in [(30.0, 2), (60.0, 6)] {
        simulation.advance_to(time).unwrap();
        assert_eq!(simulation.snapshot().size, size);
    }
}
