//! The offered load, against sums done by hand.

use sim_core::{Distribution, Family, Level};
use sim_mapreduce::experiment::OfferedLoad;
use sim_mapreduce::model::{Arrivals, Breakdowns, JobClass, Slots, Spec, Stage, Until};

use crate::specs::*;

fn load(spec: &Spec) -> OfferedLoad {
    OfferedLoad::of(&model(spec))
}

/// 320 s of maps and 100 s of reduces, 0.08 times a second, on 20 nodes.
fn reports(cores: u32, slots: Slots) -> Spec {
    let mut class = JobClass::new("report", vec![Stage::map(fixed(40.0), exp(8.0))]);
    class.links[0].stages.push(Stage::reduce(fixed(10.0), exp(4.0), exp(6.0)));
    let mut spec = Spec::new(poisson(0.08), vec![class], Level::fixed(20));
    (spec.cluster.cores, spec.cluster.slots) = (cores, slots);
    spec
}

#[test]
fn the_scarcest_resource_sets_the_capacity() {
    for (cores, slots, bottleneck, node_seconds) in [
        (2, Slots::Split { map: 3, reduce: 1 }, "cores", 210.0),
        (8, Slots::Shared(4), "slots", 105.0),
        (8, Slots::Split { map: 2, reduce: 2 }, "map slots", 160.0),
        (16, Slots::Split { map: 8, reduce: 1 }, "reduce slots", 100.0),
    ] {
        let load = load(&reports(cores, slots));
        assert_eq!((load.bottleneck, load.tasks_per_job, load.work_per_job), (bottleneck, 50.0, 420.0));
        assert_close(load.offered_load.unwrap(), 0.08 * node_seconds / 20.0);
    }
}

#[test]
fn a_queue_can_be_overloaded_in_a_cluster_that_is_not() {
    // Half of 0.5 jobs a second, of 30 s each, meet the 4 whole slots that are 22% of 20.
    let mut spec = queue(poisson(0.5), exp(30.0), 20);
    spec.workload.jobs.push(one_task("capped", exp(30.0)));
    crate::sharing::give_queues(&mut spec, &[(1.0, 0.0, 1.0), (1.0, 0.0, 0.22)]);
    assert_close(load(&spec).offered_load.unwrap(), 7.5 / 4.0);
    assert!(load(&spec).warning().unwrap().contains("capped queue"));
    spec.cluster.queues[1].largest = 0.9;
    assert_close(load(&spec).offered_load.unwrap(), 15.0 / 20.0);
}

#[test]
fn contention_costs_capacity() {
    let mut spec = reports(2, Slots::Shared(4));
    spec.cluster.contention = 0.1;
    assert_close(load(&spec).offered_load.unwrap(), 0.84 * 1.2);
}

#[test]
fn weights_sizes_and_rounded_counts_make_the_mean_job() {
    let tasks = Distribution::new(Family::Uniform { low: 0.0, high: 4.0 }).unwrap();
    let mut wide = JobClass::new("wide", vec![Stage::map(tasks, fixed(8.0))]);
    (wide.weight, wide.size) = (3.0, exp(2.0));
    let mut spec = mm1(0.01, 10);
    spec.workload.jobs.push(wide);
    // The counts 1 to 4 have chances of 3, 2, 2 and 1 in 8.
    assert_close(load(&spec).tasks_per_job, 0.25 + 0.75 * 17.0 / 8.0);
    assert_close(load(&spec).work_per_job, 0.25 + 0.75 * 17.0 * 2.0);
}

#[test]
fn failed_nodes_do_no_work() {
    let mut spec = queue(poisson(1.0), exp(1.0), 2);
    // With one crew, 0, 1 and 2 nodes are down in the proportions 1, 1/2 and 1/8.
    for (crews, nodes_up) in [(None, 1.6), (Some(1), 2.5 / 1.625)] {
        spec.failures.breakdowns = Some(Breakdowns::new(exp(4.0), exp(1.0), crews));
        assert_close(load(&spec).nodes_up, nodes_up);
        assert_close(load(&spec).offered_load.unwrap(), 1.0 / nodes_up);
    }
}

#[test]
fn levels_are_averaged_over_the_run_or_else_in_the_long_run() {
    let mut spec = queue(Arrivals::Poisson { rate: steps(&[(0.0, 4.0), (10.0, 1.0)]) }, exp(1.0), 1);
    spec.cluster.nodes = Level::cycle(10.0, vec![(0.0, 2), (5.0, 6)]).unwrap();
    assert_close(load(&spec).offered_load.unwrap(), 1.0 / 4.0);
    assert_close(load(&until(spec, Until::Time(20.0))).offered_load.unwrap(), 2.5 / 4.0);
}

#[test]
fn listed_jobs_are_averaged_up_to_the_last_arrival() {
    let load = load(&listed(&[(0.0, &[10.0, 20.0]), (10.0, &[30.0])], 2));
    assert_eq!((load.tasks_per_job, load.offered_load, load.overloads), (1.5, Some(3.0), false));
}

#[test]
fn only_a_backlog_without_bound_is_an_overload() {
    assert!(!load(&mm1(0.99, 10)).overloads);
    assert!(load(&mm1(1.0, 10)).overloads);
    assert!(!load(&queue(Arrivals::Renewal { gap: fixed(1.0) }, fixed(1.0), 1)).overloads);
    assert_eq!(load(&queue(clients(100, fixed(0.0)), exp(1.0), 1)).offered_load, None);
    let mut limited = mm1(2.0, 10);
    limited.admission.max_jobs = Some(Level::fixed(10));
    assert_eq!(load(&limited).warning(), None);
}
