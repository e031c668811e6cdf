//! Hadoop's mechanisms: cases worked by hand, and laws that hold on random scenarios.

mod audit;
mod chains;
mod delays;
mod faults;
mod laws;
mod speed;
mod storage;

use std::sync::Arc;

use sim_mapreduce::cluster::{Event, EventKind, Phase};
use sim_mapreduce::model::{Arrivals, Outage, Spec, TaskList};

use crate::specs::{close, events, listed};

/// One job at time 0, on nodes of one slot. Each reduce is given as its shuffle and its work.
fn job(maps: &[f64], reduces: &[(f64, f64)], nodes: u32) -> Spec {
    let mut spec = listed(&[(0.0, maps)], nodes);
    let Arrivals::Listed(list) = &mut spec.workload.arrivals else { unreachable!() };
    let (shuffle, reduce): (Vec<_>, Vec<_>) = reduces.iter().copied().unzip();
    let [maps, shuffle, reduce] = [maps, &shuffle, &reduce].map(|works| TaskList::Each(works.into()));
    Arc::make_mut(list).jobs[0].links[0].stages =
        sim_mapreduce::model::ListedStage::map_and_reduce(maps, shuffle, reduce);
    spec
}

fn outage(node: u32, at: f64, down: f64) -> Outage {
    Outage::new(node, at, down)
}

fn times(spec: &Spec, counts: impl Fn(EventKind) -> bool) -> Vec<f64> {
    events(spec).into_iter().filter(|event| counts(event.kind)).map(|event: Event| event.time).collect()
}

fn completions(spec: &Spec) -> Vec<f64> {
    times(spec, |kind| matches!(kind, EventKind::Completed { .. }))
}

fn starts(spec: &Spec, phase: Phase) -> Vec<f64> {
    times(spec, |kind| matches!(kind, EventKind::TaskStarted { run, .. } if run.phase == phase))
}

fn kills(spec: &Spec) -> Vec<f64> {
    times(spec, |kind| matches!(kind, EventKind::TaskKilled { .. }))
}

#[track_caller]
fn assert_times(actual: Vec<f64>, expected: &[f64]) {
    let agree = actual.len() == expected.len() && actual.iter().zip(expected).all(|(&a, &e)| close(a, e));
    assert!(agree, "{actual:?} should be {expected:?}");
}
