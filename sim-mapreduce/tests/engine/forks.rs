//! A fork shares the past, and has a future of its own with the right distribution.

use proptest::prelude::*;
use sim_core::{Distribution, Family, Level, Seed};
use sim_mapreduce::cluster::{Simulation, Totals};
use sim_mapreduce::model::*;

use crate::scenarios::{Shape, seeded};
use crate::specs::*;
use crate::stages::with_stages;

/// Nothing like an exponential: a wrong age shows at once.
fn bounded(mean: f64) -> Distribution {
    Distribution::new(Family::Uniform { low: 0.2 * mean, high: 1.8 * mean }).unwrap()
}

fn heavy(mean: f64) -> Distribution {
    Distribution::new(Family::LogNormal { mean, cv: 2.0 }).unwrap()
}

fn atoms(values: &[f64]) -> Distribution {
    Distribution::new(Family::Empirical(values.to_vec())).unwrap()
}

fn failing_cluster(recovery: Recovery) -> Spec {
    let mut spec = queue(Arrivals::Renewal { gap: bounded(4.0) }, heavy(2.0), 2);
    let class = &mut spec.workload.jobs[0];
    (class.links[0].stages[0].tasks, class.links[0].setup) = (fixed(2.0), bounded(1.0));
    class.links[0].stages.push(Stage::reduce(fixed(1.0), bounded(2.0), heavy(1.0)));
    (spec.cluster.slots, spec.failures.recovery) = (Slots::Shared(2), recovery);
    spec.failures.breakdowns = Some(Breakdowns::new(bounded(8.0), heavy(2.0), Some(1)));
    spec
}

fn changed(mut spec: Spec, change: impl FnOnce(&mut Spec)) -> Spec {
    change(&mut spec);
    spec
}

/// Forks each replication again and again, so that any bias adds up, and compares with replications left alone.
fn assert_forks_are_fair(spec: Spec) {
    const RUNS: u32 = 1500;
    let model = model(&until(spec, Until::Time(30.0)));
    let figures = |Totals { jobs, attempts, data, .. }: Totals, totals: Totals| {
        let counts = [jobs.arrived, jobs.completed, jobs.failed, totals.maps, totals.breakdowns, attempts.failed];
        let areas = [jobs.job_seconds, jobs.work_seconds, totals.busy_core_seconds, totals.up_node_seconds];
        Vec::from_iter(counts.map(|count| count as f64).into_iter().chain(areas).chain([data.replica_seconds]))
    };
    let run = |replication: u32, forks: u32| {
        let mut simulation = Simulation::new(&model, replication);
        for fork in 0..forks {
            simulation.advance_to(f64::from(fork)).unwrap();
            simulation = simulation.fork(Seed::new(replication.into()).child(1000 + u64::from(fork))).unwrap();
        }
        simulation.advance_to(30.0).unwrap();
        figures(simulation.totals(), simulation.totals())
    };
    let [alone, forked] = [0, 1].map(|half| Vec::from_iter((0..RUNS).map(|number| run(2 * number + half, 30 * half))));
    for figure in 0..alone[0].len() {
        let [(mean, variance), (forked_mean, forked_variance)] = [&alone, &forked].map(|runs| {
            let mean = runs.iter().map(|run| run[figure]).sum::<f64>() / f64::from(RUNS);
            (mean, runs.iter().map(|run| (run[figure] - mean).powi(2)).sum::<f64>() / f64::from(RUNS))
        });
        // Four deviations, for the hundred or so figures that these tests compare.
        let margin = 4.0 * ((variance + forked_variance) / f64::from(RUNS)).sqrt() + 1e-9;
        assert!((mean - forked_mean).abs() < margin, "figure {figure}: {forked_mean} should be {mean} ± {margin}");
    }
}

#[test]
fn with_each_recovery() {
    [Recovery::Restart, Recovery::Resume, Recovery::Redraw]
        .map(failing_cluster)
        .into_iter()
        .for_each(assert_forks_are_fair);
}

#[test]
fn with_a_scheduler_that_knows_the_work() {
    let spec = failing_cluster(Recovery::Resume);
    assert_forks_are_fair(changed(spec, |spec| spec.cluster.scheduler = Scheduler::ShortestFirst));
}

#[test]
fn with_times_on_a_grid() {
    let mut spec = queue(clients(3, atoms(&[0.0, 1.0, 4.0])), atoms(&[1.0, 2.0, 6.0]), 2);
    (spec.failures.breakdowns, spec.failures.recovery) =
        (breakdowns(atoms(&[2.0, 9.0]), atoms(&[1.0, 3.0])), Recovery::Resume);
    assert_forks_are_fair(spec);
}

#[test]
fn with_levels_racks_and_boots() {
    assert_forks_are_fair(changed(failing_cluster(Recovery::Resume), |spec| {
        spec.workload.arrivals = Arrivals::Poisson { rate: Level::markov(&[(3.0, 0.01), (2.0, 1.0)]).unwrap() };
        (spec.cluster.nodes, spec.cluster.boot) = (Level::markov(&[(5.0, 2), (5.0, 5)]).unwrap(), bounded(2.0));
        (spec.cluster.racks, spec.failures.racks) = (2, breakdowns(bounded(7.0), bounded(3.0)));
    }));
}

#[test]
fn with_sessions_that_are_rejected_and_give_up() {
    assert_forks_are_fair(changed(failing_cluster(Recovery::Resume), |spec| {
        let rate = Level::cycle(7.0, vec![(0.0, 0.5), (2.0, 0.0)]).unwrap();
        spec.workload.arrivals = Arrivals::sessions(rate, fixed(3.0), bounded(2.0), bounded(5.0));
        let patience = spec.workload.jobs[0].patience.insert(Patience::new(bounded(6.0)));
        (patience.until, patience.retries, patience.pause) = (PatientUntil::Finish, 1, bounded(3.0));
        spec.admission.max_jobs = Some(Level::fixed(2));
    }));
}

#[test]
fn with_early_reduces_and_lost_output() {
    assert_forks_are_fair(changed(failing_cluster(Recovery::Resume), |spec| {
        (spec.hadoop.slow_start, spec.hadoop.rerun_maps) = (0.0, true);
        (spec.hadoop.task_launch, spec.hadoop.job_cleanup) = (bounded(1.0), bounded(2.0));
    }));
}

#[test]
fn with_failing_attempts_speculation_and_storage() {
    assert_forks_are_fair(changed(failing_cluster(Recovery::Restart), |spec| {
        (spec.hadoop, spec.cluster.nodes) = (Hadoop::yarn(), Level::fixed(4));
        (spec.hadoop.attempt_failure, spec.hadoop.max_attempts) = (0.5, Some(2));
        let storage = spec.storage.insert(Storage::new(4));
        (storage.disk_loss, storage.restore) = (0.5, Some(bounded(4.0)));
        let copying = storage.re_replication.insert(ReReplication::default());
        (copying.after, copying.copy) = (0.5, bounded(3.0));
    }));
}

/// The response time of the first job in each of 2000 forks taken at `time`.
fn futures(spec: &Spec, time: f64) -> Vec<f64> {
    let mut parent = recording(spec);
    parent.advance_to(time).unwrap();
    let future = |number| {
        let mut fork = parent.fork(Seed::new(number)).unwrap();
        fork.advance_to(f64::INFINITY).unwrap();
        responses(fork.take_events())[0]
    };
    (0..2000).map(future).collect()
}

fn one_job(low: f64, high: f64) -> Spec {
    let work = Distribution::new(Family::Uniform { low, high }).unwrap();
    until(queue(clients(1, fixed(0.0)), work, 1), Until::Jobs(1))
}

#[test]
fn the_forks_of_one_run_spread_over_all_that_can_still_happen() {
    let mut spec = one_job(4.0, 8.0);
    spec.run.warmup = Warmup::Off;
    for slow_start in [1.0, 0.5] {
        spec.hadoop.slow_start = slow_start;
        let mut ends = futures(&spec, 3.0);
        ends.sort_by(f64::total_cmp);
        // Kolmogorov and Smirnov's bound at 0.1%.
        let gap = (0..2000).map(|rank| ((ends[rank] - 4.0) / 4.0 - rank as f64 / 2000.0).abs()).fold(0.0, f64::max);
        assert!(gap < 1.95 / 2000_f64.sqrt(), "{gap}");
    }
}

#[test]
fn work_that_restart_repeats_is_part_of_the_past() {
    let mut spec = one_job(4.0, 8.0);
    (spec.run.warmup, spec.failures.outages) = (Warmup::Off, vec![Outage::new(0, 2.0, 1.0)]);
    let unforked = responses(events(&spec))[0];
    [2.5, 4.0].into_iter().flat_map(|time| futures(&spec, time)).for_each(|end| assert_close(end, unforked));
}

proptest! {
    #![proptest_config(seeded(300))]

    #[test]
    fn without_chance_a_fork_is_its_parent(
        mut spec in with_stages(Shape::SMALL.spec(), &[0.0, 1.0]),
        slow_start in proptest::sample::select(&[0.3, 1.0]),
        time in 0.0..20.0,
    ) {
        (spec.run.until, spec.hadoop.slow_start) = (Until::Time(60.0), slow_start);
        let mut parent = recording(&spec);
        parent.advance_to(time).unwrap();
        let fork = parent.fork(Seed::new(1)).unwrap();
        let [mut forked, mut unforked] = [fork, parent].map(|mut simulation| {
            simulation.advance_to(60.0).unwrap();
            responses(simulation.take_events())
        });
        [&mut forked, &mut unforked].into_iter().for_each(|responses| responses.sort_by(f64::total_cmp));
        prop_assert!(forked.len() == unforked.len() && forked.iter().zip(&unforked).all(|(&a, &b)| close(a, b)));
    }
}
