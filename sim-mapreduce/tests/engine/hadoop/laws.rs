//! Random scenarios with any mix of the mechanisms.

use proptest::collection::vec;
use proptest::option;
use proptest::prelude::*;
use proptest::sample::select;
use sim_core::Level;
use sim_mapreduce::Metric;
use sim_mapreduce::model::{
    Hadoop, NodeGroup, Patience, PatientUntil, RackOutage, ReReplication, Recovery, ReplicaPlacement, Scheduler,
    Speculation, Storage, Stragglers, Until, Warmup,
};

use super::audit::Audit;
use super::*;
use crate::loops::{Meddling, with_loops};
use crate::scenarios::{Shape, seeded};
use crate::specs::{breakdowns, exp, fixed, recording, responses, results, steps};
use crate::stages::with_stages;
use crate::streams::assert_pausing_changes_nothing;

fn delay() -> impl Strategy<Value = sim_core::Distribution> {
    select(vec![fixed(0.0), fixed(0.0), fixed(1.0), exp(0.7)])
}

fn hadoop() -> impl Strategy<Value = Hadoop> {
    let starts = (select(&[0.0, 0.05, 0.5, 0.999_999, 1.0]), select(&[0.0, 0.5, 0.99]), select(&[0.0, 0.0, 1.0]));
    let faults = (select(&[0.0, 2.0, 30.0]), any::<bool>(), select(&[0.0, 0.0, 0.1, 0.5]), option::of(1..=4_u32));
    let stragglers = option::of(Just(Stragglers::new(0.3, fixed(5.0))));
    let speculation = option::of(select(&[0.25, 2.0]).prop_map(Speculation::after));
    (starts, (delay(), delay(), delay()), faults, stragglers, speculation).prop_map(
        |(starts, delays, faults, stragglers, speculation)| {
            let mut it = Hadoop::default();
            (it.slow_start, it.ramp_up, it.heartbeat) = starts;
            (it.job_launch, it.task_launch, it.job_cleanup) = delays;
            (it.node_expiry, it.rerun_maps, it.attempt_failure, it.max_attempts) = faults;
            (it.stragglers, it.speculation) = (stragglers, speculation);
            it
        },
    )
}

fn storage() -> impl Strategy<Value = Storage> {
    let copying = (select(&[0.0, 3.0]), delay(), 1..=2_u32).prop_map(|parts| {
        let mut it = ReReplication::default();
        (it.after, it.copy, it.streams) = parts;
        it
    });
    let layout = (1..=12_u32, 1..=3_u32, select(&[ReplicaPlacement::RackAware, ReplicaPlacement::Random]));
    (layout, (select(&[0.0, 2.0, 9.0]), select(&[0.0, 0.3]), option::of(copying), option::of(delay()))).prop_map(
        |(layout, rest)| {
            let mut it = Storage::new(1);
            (it.blocks, it.replicas, it.placement) = layout;
            (it.locality_wait, it.disk_loss, it.re_replication, it.restore) = rest;
            (it.rack_read, it.remote_read, it.read_timeout) = (1.5, 2.0, 2.0);
            it
        },
    )
}

/// Adds node groups, racks and listed rack outages, none of which holds chance.
fn with_hardware(spec: impl Strategy<Value = Spec>) -> impl Strategy<Value = Spec> {
    let groups =
        vec((0..=2_u32, select(&[0.25, 0.5, 2.0])).prop_map(|(nodes, speed)| NodeGroup::new(nodes, speed)), 0..=2);
    (spec, groups, 1..=3_u32, vec((0..3_u32, 0..=30_u32, 0..=8_u32), 0..=3)).prop_map(
        |(mut spec, groups, racks, outages)| {
            let outage = |(rack, at, down): (u32, u32, u32)| RackOutage::new(rack % racks, at.into(), down.into());
            spec.failures.rack_outages = outages.into_iter().map(outage).collect();
            (spec.cluster.groups, spec.cluster.racks) = (groups, racks);
            spec
        },
    )
}

fn with_everything(shape: Shape) -> impl Strategy<Value = Spec> {
    let base = with_hardware(prop_oneof![Shape { chance: true, ..shape }.spec(), Shape { grid: true, ..shape }.spec()]);
    (base, hadoop(), option::of(storage()), any::<bool>(), 0..=2_usize).prop_map(
        |(mut spec, hadoop, storage, racks_fail, links)| {
            let nodes = spec.cluster.nodes.initial();
            (spec.hadoop, spec.storage) = (hadoop, storage.filter(|storage| storage.replicas <= nodes));
            spec.failures.racks = breakdowns(exp(40.0), exp(3.0)).filter(|_| racks_fail);
            // The audit reads the events of tracked attempts.
            spec.hadoop.node_expiry += 1e-12;
            if let Some(class) = spec.workload.jobs.last().cloned() {
                spec.workload.jobs[0].links.extend(vec![class.links[0].clone(); links]);
            }
            if let Arrivals::Listed(list) = &mut spec.workload.arrivals {
                let last = list.jobs.last().unwrap().clone();
                Arc::make_mut(list).jobs[0].links.extend(vec![last.links[0].clone(); links]);
            }
            spec
        },
    )
}

fn audit(mut spec: Spec, meddling: Meddling) {
    (spec.run.until, spec.run.warmup) = (Until::Time(200.0), Warmup::Off);
    let spec = crate::specs::model(&spec);
    let (mut simulation, mut audit) = (recording(&spec), Audit::new(&spec));
    for time in [7.0, 20.0, 50.0, 200.0] {
        simulation.advance_to(time).unwrap();
        audit.catch_up(&mut simulation);
        meddling.apply(&mut simulation, &spec);
    }
}

proptest! {
    #![proptest_config(seeded(1000))]

    #[test]
    fn jobs_work_and_slots_are_conserved(spec in with_everything(Shape::SMALL)) {
        audit(spec, Meddling::default());
    }

    #[test]
    fn every_job_ends_and_every_block_heals_once_faults_stop(
        mut spec in with_everything(Shape { tasks: 9, ..Shape::SMALL }),
        sizes in (0..=5_u32, 1..=5_u32),
    ) {
        spec.cluster.nodes = steps(&[(0.0, spec.cluster.nodes.initial()), (11.0, sizes.0), (23.0, sizes.1)]);
        (spec.failures.breakdowns, spec.failures.racks, spec.admission.max_jobs) = (None, None, None);
        spec.workload.scale = Level::fixed(1.0);
        if !matches!(spec.workload.arrivals, Arrivals::Listed(_)) {
            let count = Level::steps(vec![(0.0, 4), (30.0, 0)]).unwrap();
            spec.workload.arrivals = Arrivals::clients(count, fixed(1.0), fixed(1.0));
        }
        spec.storage.iter_mut().for_each(|storage| storage.restore = Some(fixed(5.0)));
        (spec.run.until, spec.run.warmup) = (Until::Time(1e6), Warmup::Off);
        let spec = crate::specs::model(&spec);
        let (mut simulation, mut audit) = (recording(&spec), Audit::new(&spec));
        simulation.advance_to(1e6).unwrap();
        audit.catch_up(&mut simulation);
        prop_assert_eq!((simulation.snapshot().jobs, simulation.snapshot().queued_jobs), (0, 0));
        if let Some(storage) = spec.storage.as_ref().filter(|storage| storage.re_replication.is_some()) {
            let wanted = storage.replicas.min(sizes.1) as usize;
            prop_assert!((0..storage.blocks).all(|block| simulation.replicas(block).len() == wanted));
        }
    }

}

proptest! {
    #![proptest_config(seeded(400))]

    #[test]
    fn they_are_conserved_under_control(spec in with_loops(with_everything(Shape::SMALL)), meddling in Meddling::any()) {
        audit(spec, meddling);
    }

    #[test]
    fn every_estimate_lies_in_its_interval_and_its_range(mut spec in with_loops(with_everything(Shape::SMALL))) {
        (spec.run.until, spec.run.replications) = (Until::Time(40.0), 3);
        let results = results(&spec);
        for (metric, estimate) in Metric::all().filter_map(|metric| Some((metric, results.estimate(metric)?))) {
            let (low, high) = estimate.interval().unwrap_or((estimate.mean, estimate.mean));
            let ceiling = if metric.is_share() { 1.0 } else { f64::MAX };
            prop_assert!([0.0, low, estimate.mean, high, ceiling].is_sorted(), "{}: {:?}", metric, estimate);
        }
        prop_assert!(results.warnings().iter().all(|warning| !warning.contains("NaN")), "{:?}", results.warnings());
    }

    #[test]
    fn pausing_and_recording_change_nothing(
        spec in prop_oneof![with_everything(Shape::SMALL), with_stages(with_everything(Shape::SMALL), &[0.0, 1.0])],
    ) {
        assert_pausing_changes_nothing(&spec);
    }

    /// The engine's own assertions check most of this.
    #[test]
    fn patience_preemption_and_forks_leave_nothing_behind(
        mut spec in prop_oneof![with_everything(Shape::SMALL), with_stages(with_everything(Shape::SMALL), &[0.0, 1.0])],
        scheduler in select(&[Scheduler::Fair, Scheduler::PreemptivePriority, Scheduler::ShortestRemaining]),
        until in select(&[PatientUntil::Start, PatientUntil::Finish]),
        recovery in select(&[Recovery::Restart, Recovery::Resume, Recovery::Redraw]),
    ) {
        for class in &mut spec.workload.jobs {
            let patience = class.patience.insert(Patience::new(exp(9.0)));
            (patience.until, patience.retries, patience.pause) = (until, 2, exp(1.0));
        }
        (spec.cluster.scheduler, spec.failures.recovery) = (scheduler, recovery);
        (spec.run.until, spec.run.warmup) = (Until::Time(60.0), Warmup::Off);
        let mut simulation = recording(&spec);
        for time in 0..=20_u32 {
            simulation.advance_to(f64::from(3 * time)).unwrap();
            simulation = simulation.fork(sim_core::Seed::new(time.into())).unwrap();
        }
        let (events, snapshot) = (Vec::from_iter(simulation.take_events()), simulation.snapshot());
        let change = |event: &Event| match event.kind {
            EventKind::TaskStarted { .. } => 1,
            EventKind::TaskFinished { .. } | EventKind::TaskKilled { .. } => -1,
            EventKind::TaskFailed { .. } | EventKind::TaskInterrupted { .. } => -1,
            _ => 0,
        };
        prop_assert_eq!(events.iter().map(change).sum::<i64>(), i64::from(snapshot.running_tasks));
        prop_assert_eq!(simulation.totals().jobs.unfinished(), u64::from(snapshot.jobs));
    }

    /// The reference knows no chance. The plain rules draw a task's work ahead, and a tracked attempt as it starts.
    #[test]
    fn tracking_attempts_changes_no_draw(mut spec in Shape { chance: true, ..Shape::SMALL }.spec()) {
        spec.run.until = Until::Time(40.0);
        let mut both = [1.0, 0.999_999].map(|slow_start| {
            spec.hadoop.slow_start = slow_start;
            responses(events(&spec))
        });
        both.iter_mut().for_each(|responses| responses.sort_by(f64::total_cmp));
        let [plain, tracked] = both;
        assert_times(plain, &tracked);
    }
}

proptest! {
    #![proptest_config(seeded(30))]

    #[test]
    fn they_are_conserved_in_large_jobs(spec in with_everything(Shape { nodes: 30, tasks: 60, ..Shape::SMALL })) {
        audit(spec, Meddling::default());
    }
}
