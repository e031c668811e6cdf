//! Stage graphs: cases worked by hand, and random graphs for the other tests.

use std::sync::Arc;

use proptest::collection::vec;
use proptest::prelude::*;
use proptest::sample::select;
use sim_mapreduce::cluster::{EventKind, Phase};
use sim_mapreduce::model::{Arrivals, ListedJob, ListedStage, Slots, Spec, Stage, TaskList, Until};

use crate::agreement::assert_agreement;
use crate::scenarios::{Shape, seeded};
use crate::specs::*;

/// A stage's inputs as a bit mask, its slots, its delay, and its first wave.
type Place = (u8, Phase, f64, f64);

fn inputs(mask: u8, stage: usize) -> Vec<usize> {
    (0..stage).filter(|input| mask >> input & 1 == 1).collect()
}

/// Gives most jobs a random graph, with the times of their maps. `first_waves` are the choices for those.
pub(crate) fn with_stages(
    spec: impl Strategy<Value = Spec>,
    first_waves: &'static [f64],
) -> impl Strategy<Value = Spec> {
    let place = (any::<u8>(), select(&[Phase::Map, Phase::Reduce]), select(&[0.0, 0.0, 1.0, 2.0]), select(first_waves));
    (spec, vec(vec(place, 0..=5), 12)).prop_map(|(mut spec, graphs): (Spec, Vec<Vec<Place>>)| {
        for (class, graph) in spec.workload.jobs.iter_mut().zip(&graphs).filter(|(_, graph)| !graph.is_empty()) {
            let maps = class.links[0].stages.remove(0);
            let stage = |(number, &(mask, slot, delay, first_wave)): (usize, &Place)| {
                let mut stage = Stage::new(number.to_string(), maps.tasks.clone(), maps.work.clone());
                (stage.after, stage.slot, stage.delay) = (inputs(mask, number), slot, fixed(delay));
                stage.first_wave = first_wave;
                stage
            };
            class.links[0].stages = graph.iter().enumerate().map(stage).collect();
        }
        let Arrivals::Listed(list) = &mut spec.workload.arrivals else { return spec };
        for (job, graph) in Arc::make_mut(list).jobs.iter_mut().zip(&graphs).filter(|(_, graph)| !graph.is_empty()) {
            let maps = job.links[0].stages.remove(0).work;
            let stage = |(number, &(mask, slot, delay, first_wave)): (usize, &Place)| {
                let count = if delay == 2.0 && mask > 200 { 0 } else { 1 + (maps.count() + number) % 4 };
                let works =
                    (0..count).map(|task| maps.work((task + number) % maps.count()) * (1 + task + number) as f64);
                let mut stage = ListedStage::new(number.to_string(), TaskList::Each(works.collect()));
                (stage.after, stage.slot, stage.delay, stage.first_wave) =
                    (inputs(mask, number), slot, delay, first_wave);
                stage
            };
            job.links[0].stages = graph.iter().enumerate().map(stage).collect();
        }
        spec
    })
}

fn graph(stages: &[(&[usize], f64, &[f64])], nodes: u32) -> Spec {
    let stage = |(number, &(after, delay, works)): (usize, &(&[usize], f64, &[f64]))| {
        let mut stage = ListedStage::new(number.to_string(), TaskList::Each(works.into()));
        (stage.after, stage.delay) = (after.to_vec(), delay);
        stage
    };
    let mut spec = listed(&[(0.0, &[1.0])], nodes);
    *only_job(&mut spec) = ListedJob::new(0.0, stages.iter().enumerate().map(stage).collect());
    spec
}

fn only_job(spec: &mut Spec) -> &mut ListedJob {
    let Arrivals::Listed(list) = &mut spec.workload.arrivals else { unreachable!() };
    &mut Arc::make_mut(list).jobs[0]
}

#[test]
fn a_join_waits_for_the_longer_scan_and_then_for_its_delay() {
    let spec = graph(&[(&[], 0.0, &[6.0, 6.0, 4.0]), (&[], 0.0, &[1.0]), (&[0, 1], 2.0, &[3.0, 5.0])], 2);
    let ends = events(&spec).into_iter().filter_map(|event| match event.kind {
        EventKind::StageDone { stage, .. } => Some((stage, event.time)),
        _ => None,
    });
    assert_eq!(Vec::from_iter(ends), [(1, 7.0), (0, 10.0), (2, 17.0)]);
}

#[test]
fn a_stage_without_tasks_needs_no_node() {
    let mut spec = graph(&[(&[], 0.0, &[4.0]), (&[0], 3.0, &[])], 1);
    spec.cluster.nodes = steps(&[(0.0, 1), (1.0, 0)]);
    assert_eq!(responses(events(&spec)), [7.0]);
}

#[test]
fn only_the_first_task_in_each_slot_is_slower() {
    let mut spec = graph(&[(&[], 0.0, &[1.0; 6])], 2);
    only_job(&mut spec).links[0].stages[0].first_wave = 10.0;
    assert_eq!(responses(events(&spec)), [13.0]);
}

#[test]
fn lost_output_holds_up_the_tasks_of_a_later_stage_that_have_not_started() {
    // Node 1 fails at 3 with output of the first stage and a task of the second. Node 0 finishes its own task at 6,
    // makes the output again by 8, and then runs the other two.
    let mut spec = graph(&[(&[], 0.0, &[2.0, 2.0]), (&[0], 0.0, &[4.0; 3])], 2);
    (spec.hadoop.rerun_maps, spec.failures.outages) = (true, vec![sim_mapreduce::model::Outage::new(1, 3.0, 99.0)]);
    assert_eq!(responses(events(&spec)), [16.0]);
}

#[test]
fn a_long_path_and_a_wide_graph_take_no_recursion() {
    let afters: Vec<_> = (0..50_000_usize).map(|stage| Vec::from_iter(stage.checked_sub(1))).collect();
    let path: Vec<_> = afters.iter().map(|after| (&after[..], 0.0, &[1.0][..])).collect();
    assert_eq!(responses(events(&graph(&path, 2))), [50_000.0]);
    let mut wide = graph(&vec![(&[][..], 0.0, &[1.0][..]); 50_000], 1);
    (wide.cluster.cores, wide.cluster.slots) = (10, Slots::Shared(10));
    assert_eq!(responses(events(&wide)), [5_000.0]);
}

proptest! {
    #![proptest_config(seeded(1000))]

    #[test]
    fn graphs_agree_with_the_reference(
        spec in with_stages(prop_oneof![Shape::SMALL.spec(), Shape { grid: true, ..Shape::SMALL }.spec()], &[0.0]),
    ) {
        assert_agreement(&spec);
    }

    #[test]
    fn naming_the_map_and_the_reduce_changes_nothing(
        mut spec in Shape { chance: true, ..Shape::SMALL }.spec(),
        slow_start in select(&[0.3, 1.0]),
    ) {
        (spec.run.until, spec.hadoop.slow_start) = (Until::Time(40.0), slow_start);
        let mut staged = spec.clone();
        let stages = staged.workload.jobs.iter_mut().flat_map(|class| &mut class.links[0].stages);
        stages.for_each(|stage| stage.name = Some(stage.name().to_owned()));
        prop_assert_eq!(responses(events(&staged)), responses(events(&spec)));
    }
}
