//! Random scenarios that mix every mechanism, held to the reference. Soak with `PROPTEST_CASES`.
//!
//! Times are short, and half the scenarios have whole ones, so failures, reclaims, drains and expiries overlap and tie.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use proptest::collection::vec;
use proptest::option::{of, weighted};
use proptest::prelude::*;
use proptest::sample::select;
use proptest::strategy::ValueTree;
use proptest::test_runner::TestRunner;
use sim_core::{Distribution, Family};
use sim_mapreduce::model::*;

use crate::agreement::assert_agreement;
use crate::loops::statistic;
use crate::scenarios::{Shape, seeded};
use crate::sharing::give_queues;
use crate::specs::fixed;
use crate::stages::with_stages;

/// One of these values, of which the first, which turns something off, comes half the time.
fn often<T: Copy + std::fmt::Debug + 'static>(values: &'static [T]) -> impl Strategy<Value = T> {
    prop_oneof![Just(values[0]), select(&values[1..])]
}

fn time(values: &'static [f64]) -> impl Strategy<Value = Distribution> {
    often(values).prop_map(fixed)
}

fn hadoop() -> impl Strategy<Value = Hadoop> {
    let starts = (
        often(&[1.0, 0.0, 0.05, 0.5]),
        select(&[0.0, 0.5, 0.99]),
        often(&[0.0, 1.0]),
        weighted(0.2, select(&[0.0, 0.5])),
    );
    let delays = (time(&[0.0, 1.0]), time(&[0.0, 1.0]), weighted(0.2, time(&[0.0, 2.0])), time(&[0.0, 1.0]));
    let faults = (often(&[0.0, 3.0, 30.0]), any::<bool>(), often(&[0.0, 0.0, 0.2]), of(1..=4_u32));
    let slowdown =
        (2..=3_u32).prop_map(|high| Distribution::new(Family::Uniform { low: 1.0, high: high.into() }).unwrap());
    let stragglers =
        weighted(0.4, (select(&[0.3, 1.0]), slowdown).prop_map(|(share, factor)| Stragglers::new(share, factor)));
    let speculation = of(select(&[0.25, 2.0]).prop_map(Speculation::after));
    (starts, delays, faults, stragglers, speculation).prop_map(|(starts, delays, faults, stragglers, speculation)| {
        let mut it = Hadoop::default();
        (it.slow_start, it.ramp_up, it.heartbeat, it.heartbeat_per_node) = starts;
        (it.job_launch, it.task_launch, it.reduce_launch, it.job_cleanup) = delays;
        (it.node_expiry, it.rerun_maps, it.attempt_failure, it.max_attempts) = faults;
        (it.stragglers, it.speculation) = (stragglers, speculation);
        it
    })
}

fn storage() -> impl Strategy<Value = Storage> {
    let copying = (select(&[0.0, 3.0]), time(&[1.0, 0.0, 4.0]), 1..=2_u32).prop_map(|parts| {
        let mut it = ReReplication::default();
        (it.after, it.copy, it.streams) = parts;
        it
    });
    let layout = (1..=12_u32, 1..=3_u32, select(&[ReplicaPlacement::RackAware, ReplicaPlacement::Random]));
    let reading = (select(&[1.0, 1.5]), select(&[2.0, 3.0]), often(&[0.0, 2.0, 9.0]), select(&[1.0, 2.0]));
    (layout, reading, (often(&[0.0, 1.0]), of(copying), of(time(&[2.0, 0.0])))).prop_map(|(layout, reading, losses)| {
        let mut it = Storage::new(1);
        (it.blocks, it.replicas, it.placement) = layout;
        (it.rack_read, it.remote_read, it.locality_wait, it.read_timeout) = reading;
        (it.disk_loss, it.re_replication, it.restore) = losses;
        it
    })
}

fn with_mechanisms(spec: impl Strategy<Value = Spec>) -> impl Strategy<Value = Spec> {
    (spec, weighted(0.6, hadoop()), weighted(0.35, storage()), any::<bool>()).prop_map(
        |(mut spec, hadoop, storage, reruns)| {
            spec.hadoop.rerun_maps = reruns;
            spec.hadoop = hadoop.unwrap_or(spec.hadoop);
            // The rules do not say which of two equal estimates is the later, and rounding decides.
            let all_straggle = spec.hadoop.stragglers.as_ref().is_some_and(|stragglers| stragglers.share == 1.0);
            spec.hadoop.speculation = spec.hadoop.speculation.filter(|_| all_straggle || make_works_differ(&mut spec));
            spec.storage = storage.filter(|storage| storage.replicas <= spec.cluster.nodes.initial());
            // Nor do they say whether a job that fails as the last one completes is counted.
            if spec.storage.is_some() || spec.hadoop.attempt_failure > 0.0 {
                (spec.run.until, spec.run.warmup) = (Until::Time(60.0), Warmup::Off);
            }
            spec
        },
    )
}

/// Says whether it could: only listed jobs give each task its own work.
fn make_works_differ(spec: &mut Spec) -> bool {
    fn add_extras(job: &mut ListedJob, extras: &mut impl Iterator<Item = f64>) {
        for tasks in job.links.iter_mut().flat_map(|link| &mut link.stages).map(|stage| &mut stage.work) {
            *tasks = TaskList::Each(
                (0..tasks.count()).zip(&mut *extras).map(|(task, extra)| tasks.work(task) + extra).collect(),
            );
        }
    }
    let Arrivals::Listed(list) = &mut spec.workload.arrivals else { return false };
    let mut extras = (1..).map(|count| (f64::from(count).sqrt() * std::f64::consts::PI).fract());
    Arc::make_mut(list).jobs.iter_mut().for_each(|job| add_extras(job, &mut extras));
    true
}

fn with_fleet(spec: impl Strategy<Value = Spec>) -> impl Strategy<Value = Spec> {
    let own = (of(time(&[6.0, 13.0])), of(time(&[1.0, 0.0, 5.0])));
    let group = (0..=2_u32, select(&[0.25, 0.5, 2.0]), own).prop_map(|(nodes, speed, own)| {
        let mut group = NodeGroup::new(nodes, speed);
        (group.uptime, group.repair) = own;
        group
    });
    let groups = vec(group, 0..=2);
    let rack_breakdowns =
        (time(&[20.0, 7.0]), time(&[3.0, 0.0, 6.0])).prop_map(|(up, down)| Breakdowns::new(up, down, None));
    let racks = (1..=3_u32, vec((0..3_u32, 0..=30_u32, 0..=8_u32), 0..=2), weighted(0.2, rack_breakdowns));
    let platform = of(select(&[Platform::Ideal, Platform::Yarn, Platform::Kubernetes, Platform::Spark]));
    let leaving =
        (platform, of(select(&[0.0, 1.0, 3.0, f64::INFINITY])), proptest::bool::weighted(0.2), often(&[0.0, 2.0]));
    let spot = (0..=2_u32, select(&[0.5, 1.0]), 3..=20_u32, time(&[0.0, 1.0, 4.0])).prop_map(
        |(on_demand, price, lifetime, gone)| {
            let mut spot = Spot::new(price, fixed(lifetime.into()));
            (spot.on_demand, spot.gone) = (on_demand, gone);
            spot
        },
    );
    let money = weighted(0.6, (select(&[2.0, 3.0]), often(&[0.0, 10.0]), weighted(0.7, spot)));
    (spec, groups, racks, leaving, money).prop_map(
        |(mut spec, groups, (racks, outages, breakdowns), leaving, money)| {
            let (cluster, failures) = (&mut spec.cluster, &mut spec.failures);
            let outage = |(rack, at, down): (u32, u32, u32)| RackOutage::new(rack % racks, at.into(), down.into());
            (failures.rack_outages, failures.racks) = (outages.into_iter().map(outage).collect(), breakdowns);
            (cluster.groups, cluster.racks) = (groups, racks);
            if failures.breakdowns.is_none() {
                cluster.groups.iter_mut().for_each(|group| (group.uptime, group.repair) = (None, None));
            }
            (cluster.platform, cluster.drain_timeout, cluster.shuffle_service, cluster.release) = leaving;
            if let Some((price, minimum, spot)) = money {
                (cluster.price, cluster.billing_minimum, cluster.spot) = (Some(price), minimum, spot);
            }
            spec
        },
    )
}

/// Adds chains, patience, and classes with arrivals of their own.
fn with_demands(spec: impl Strategy<Value = Spec>) -> impl Strategy<Value = Spec> {
    let patience =
        (1..=12_u32, select(&[PatientUntil::Start, PatientUntil::Finish]), 0..=2_u32, time(&[0.0, 1.0, 3.0]));
    let patience = patience.prop_map(|(time, until, retries, pause)| {
        let mut it = Patience::new(fixed(time.into()));
        (it.until, it.retries, it.pause) = (until, retries, pause);
        it
    });
    let timetable = |period: f64| ClassArrivals::Timetable { period, at: vec![0.0, 4.0, period - 6.0] };
    let own = select(vec![
        timetable(10.0),
        timetable(30.0),
        ClassArrivals::Renewal(fixed(6.0)),
        ClassArrivals::Renewal(fixed(9.0)),
    ]);
    let extras = vec((often(&[0_usize, 1, 2]), of(patience), weighted(0.15, own)), 12);
    let scheduler = weighted(0.4, select(&[Scheduler::PreemptivePriority, Scheduler::ShortestRemaining]));
    (spec, extras, scheduler, proptest::bool::weighted(0.1)).prop_map(
        |(mut spec, extras, scheduler, redraws): (Spec, _, _, _)| {
            spec.cluster.scheduler = scheduler.unwrap_or(spec.cluster.scheduler);
            spec.failures.recovery = if redraws { Recovery::Redraw } else { spec.failures.recovery };
            if let Arrivals::Listed(list) = &mut spec.workload.arrivals {
                let others = list.jobs.clone();
                for (job, (links, ..)) in Arc::make_mut(list).jobs.iter_mut().zip(&extras).step_by(2) {
                    job.links.extend(others.iter().rev().take(*links).map(|other| other.links[0].clone()));
                }
            }
            let others = spec.workload.jobs.clone();
            for (class, (links, patience, own)) in spec.workload.jobs.iter_mut().zip(extras) {
                class.links.extend(others.iter().rev().take(links).map(|other| other.links[0].clone()));
                class.patience = patience;
                class.arrivals = own.filter(|_| spec.run.until != Until::Drained);
            }
            spec
        },
    )
}

/// Adds queues and cold starts, where the rest allows them.
fn with_queues(spec: impl Strategy<Value = Spec>) -> impl Strategy<Value = Spec> {
    let terms = (select(&[1.0, 2.0, 0.5]), often(&[0.0, 0.25]), often(&[1.0, 0.5, 0.25]));
    (spec, weighted(0.4, (vec(terms, 1..=3), any::<bool>())), often(&[0.0, 1.0])).prop_map(
        |(mut spec, queues, cold)| {
            let preempts =
                matches!(spec.cluster.scheduler, Scheduler::PreemptivePriority | Scheduler::ShortestRemaining);
            if let Some((mut terms, is_named)) = queues.filter(|_| !preempts) {
                terms.iter_mut().filter(|_| spec.hadoop.slow_start < 1.0).for_each(|(_, _, largest)| *largest = 1.0);
                give_queues(&mut spec, &terms);
                let named = spec.workload.jobs.last_mut().filter(|_| is_named);
                named.into_iter().for_each(|class| class.queue = Some(spec.cluster.queues[0].name.clone()));
            }
            spec.cluster.cold_start = cold;
            spec
        },
    )
}

/// Adds a quorum, spares, shocks, masters and a code, where the rest allows them.
fn with_dependencies(spec: impl Strategy<Value = Spec>) -> impl Strategy<Value = Spec> {
    let shock = (time(&[9.0, 4.0, 14.0]), 1..=3_u32).prop_map(|(every, nodes)| Shock::new(every, nodes));
    let takeover = (0..=2_u32, time(&[1.0, 0.0, 4.0]), often(&[1.0, 0.0, 0.5]));
    let master = (time(&[11.0, 5.0]), time(&[2.0, 0.0, 6.0]), takeover).prop_map(|(uptime, repair, takeover)| {
        let mut it = Master::new(uptime, repair);
        (it.standbys, it.failover, it.coverage) = takeover;
        it
    });
    let code = of((1..=2_u32, 0..=2_u32).prop_map(|(data, parity)| Code::new(data, parity)));
    (spec, often(&[1, 2, 3]), often(&[0, 1, 2]), weighted(0.3, vec(shock, 1..=2)), weighted(0.25, master), code)
        .prop_map(|(mut spec, min_up, spares, shocks, master, code): (Spec, u32, u32, _, _, _)| {
            let (cluster, failures) = (&mut spec.cluster, &mut spec.failures);
            (cluster.min_up, failures.master) = (min_up.min(cluster.nodes.max()).max(1), master);
            let is_filled = spec.storage.as_ref().is_none_or(|storage| storage.re_replication.is_some());
            if failures.breakdowns.is_some() {
                let keeps_size = cluster.nodes.constant().is_some() && cluster.spot.is_none();
                failures.spares = if keeps_size && is_filled { spares } else { 0 };
                failures.shocks = shocks.unwrap_or_default();
            }
            let code = code.filter(|code| code.data + code.parity <= cluster.nodes.initial());
            if let Some(storage) = spec.storage.as_mut().filter(|_| code.is_some()) {
                (storage.code, storage.locality_wait) = (code, 0.0);
            }
            spec
        })
}

/// Adds a deadline and a percentile.
fn with_tail(spec: impl Strategy<Value = Spec>) -> impl Strategy<Value = Spec> {
    (spec, of(select(&[2.0, 6.5])), of(select(&[25.0, 87.5]))).prop_map(|(mut spec, deadline, percent)| {
        (spec.tail.deadline, spec.tail.percentiles) = (deadline, Vec::from_iter(percent));
        spec
    })
}

/// Adds sensors and promises, which must change nothing.
fn with_watchers(spec: impl Strategy<Value = Spec>) -> impl Strategy<Value = Spec> {
    let sensors = (select(&[1.0, 2.5]), select(&[2.5, 6.0]), statistic());
    let slo =
        (select(&[Some(5.0), Some(9.0)]), of(select(&[0.5, 0.9])), of(select(&[0.7, 2.0])), of(select(&[3.0, 4.0])));
    (spec, weighted(0.3, (sensors, slo, of(statistic()), select(&[0.01, 0.1])))).prop_map(|(mut spec, watchers)| {
        if let Some((settings, promise, statistic, budget)) = watchers {
            let (sensors, slo) = (spec.sensors.insert(Sensors::default()), spec.slo.insert(Slo::default()));
            (sensors.period, sensors.window, sensors.statistic) = settings;
            (slo.response_time, slo.availability, slo.period, slo.window) = promise;
            (slo.statistic, slo.budget) = (statistic, budget);
            spec.workload.jobs.iter_mut().take(1).for_each(|class| class.slo_response_time = promise.0);
        }
        spec
    })
}

fn mixture() -> impl Strategy<Value = Spec> {
    // Without the boxes, the trees of all these strategies would fill a thread's stack.
    let shape = Shape { classes: 3, ..Shape::SMALL };
    let plain = || prop_oneof![shape.spec().boxed(), Shape { grid: true, ..shape }.spec().boxed()].boxed();
    let base = prop_oneof![plain(), with_stages(plain(), &[0.0, 0.0, 1.0]).boxed()].boxed();
    let of_hadoop = with_mechanisms(with_fleet(with_demands(base).boxed()).boxed()).boxed();
    with_tail(with_watchers(with_queues(with_dependencies(of_hadoop).boxed()).boxed()).boxed())
}

proptest! {
    #![proptest_config(seeded(3000))]

    #[test]
    fn every_mix_of_mechanisms_agrees_with_the_reference(spec in mixture()) {
        assert_agreement(&spec);
    }
}

/// The fields that the mixtures leave alone.
const LEFT_ALONE: &[&str] = &[
    // The reference has no law, and a law acts only through the size and the limit, which `conservation.rs` follows.
    "Spec.control",
    // Only a law lets cached data hold a node.
    "ListedStage.caches",
    // The reference numbers jobs as they arrive. `sharing.rs` holds those that wait to a list of their arrivals.
    "ListedJob.after",
    "ListedJob.pause",
    // These belong to the experiment, and not to a replication.
    "Run.replications",
    "Run.max_states",
    "Run.estimator",
];

#[test]
fn the_mixtures_set_every_field_of_a_scenario() {
    let (mut runner, strategy) = (TestRunner::new(seeded(1)), mixture());
    let mut values = BTreeMap::<String, BTreeSet<String>>::new();
    for _ in 0..600 {
        // Each line of the long form opens or closes a value, or is one. A field is known by its type and its name.
        let text = format!("{:#?}", strategy.new_tree(&mut runner).unwrap().current());
        let mut open: Vec<(&str, Option<String>, String)> = Vec::new();
        for line in text.lines().map(str::trim) {
            if !line.starts_with(['}', ')', ']']) {
                let (name, value) = line.split_once(": ").map_or((None, line), |(name, value)| (Some(name), value));
                let field = name.zip(open.last()).map(|(name, owner)| format!("{}.{name}", owner.0));
                open.push((value.trim_end_matches([' ', '{', '(', '[']), field, value.to_owned()));
            }
            if !line.ends_with(['{', '(', '[']) {
                let (_, field, value) = open.pop().unwrap();
                open.last_mut().into_iter().for_each(|owner| owner.2 += &value);
                field.into_iter().for_each(|field| _ = values.entry(field).or_default().insert(value.clone()));
            }
        }
    }
    let is_ours = |field: &str| !["Distribution.", "Level.", "Uniform."].iter().any(|other| field.starts_with(other));
    let constant =
        values.iter().filter(|(field, values)| values.len() == 1 && is_ours(field)).map(|(field, _)| field.as_str());
    let unset = Vec::from_iter(constant.filter(|field| !LEFT_ALONE.contains(field) && *field != "JobList.classes"));
    assert!(unset.is_empty(), "teach the reference these fields, and have the mixtures set them: {unset:?}");
    assert!(values.contains_key("Spot.gone") && values.contains_key("ReReplication.streams"), "the fields were found");
}
