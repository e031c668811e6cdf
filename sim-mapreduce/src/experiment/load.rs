use serde::Serialize;
use sim_core::Distribution;

use crate::model::{Arrivals, Failures, JobClass, Model, Phase, Recovery, Slots, Until};

pub(super) const RELIEVE: &str = "add nodes, lower the load or set `admission.max_jobs`";

/// What a model asks of its cluster on average, from means alone.
///
/// Averages are over the run if it ends at a time, up to the last arrival for listed jobs, and in
/// the long run otherwise. Work lost to restarts, rack outages, shocks, failed masters and Hadoop's overheads are left out, so the true
/// load can be higher.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[non_exhaustive]
pub struct OfferedLoad {
    /// Jobs submitted a second. None for clients, whose rate depends on the cluster.
    pub arrival_rate: Option<f64>,
    /// Tasks in a job.
    pub tasks_per_job: f64,
    /// Core-seconds in a job.
    pub work_per_job: f64,
    /// Nodes ordered, or the most that a control law can order.
    pub nodes: f64,
    /// Nodes up, given their failures and repairs.
    pub nodes_up: f64,
    /// The most jobs a second that those nodes can finish. None if jobs have no work.
    pub capacity: Option<f64>,
    /// What sets that capacity: cores, a kind of slot, or the `largest` share of a queue.
    pub bottleneck: &'static str,
    /// The arrival rate over the capacity.
    pub offered_load: Option<f64>,
    /// Whether the backlog must grow without end.
    pub overloads: bool,
}

/// The means of one job.
#[derive(Default)]
struct Demand {
    tasks: f64,
    map_work: f64,
    reduce_work: f64,
}

impl OfferedLoad {
    /// The load of `model`.
    pub fn of(model: &Model) -> Self {
        let horizon = match (&model.workload.arrivals, model.run.until) {
            (Arrivals::Listed(list), _) => list.jobs.last().map_or(0.0, |job| job.at),
            (_, Until::Time(end)) => end,
            _ => f64::INFINITY,
        };
        let arrival_rate = match &model.workload.arrivals {
            Arrivals::Poisson { rate } => Some(rate.mean(horizon)),
            Arrivals::Sessions { rate, jobs, .. } => Some(rate.mean(horizon) * mean_count(jobs)),
            Arrivals::Renewal { gap } => Some(1.0 / gap.mean()),
            Arrivals::Listed(list) => (horizon > 0.0).then(|| list.jobs.len() as f64 / horizon),
            Arrivals::Clients { .. } => None,
        };
        // Beside clients, whose rate is not known, the other classes' own arrivals are left out.
        let own =
            |class: &JobClass| class.arrivals.as_ref().zip(arrival_rate).map_or(0.0, |(own, _)| own.mean_rate(horizon));
        let classes = &model.workload.jobs;
        let (weights, others) =
            (classes.iter().map(|class| class.weight).sum::<f64>(), classes.iter().map(own).sum::<f64>());
        let share = |class: &JobClass| match arrival_rate.filter(|_| others > 0.0) {
            Some(rate) => (rate * class.weight / weights + own(class)) / (rate + others),
            None => class.weight / weights,
        };
        let arrival_rate = arrival_rate.map(|rate| rate + others);
        let (demand, scale) = (demand(model, share), model.workload.scale.mean(horizon));
        let nodes = model.control.as_ref().map_or(model.cluster.nodes.mean(horizon), |_| model.size_range().1.into());
        let nodes_up = nodes_up(model, nodes);
        let (node_seconds, bottleneck) = node_seconds(model, &demand);
        let whole = (node_seconds > 0.0).then(|| (nodes_up * mean_speed(model, nodes) / node_seconds, bottleneck));
        let least =
            whole.into_iter().chain(capped_capacities(model, nodes_up, share)).min_by(|a, b| a.0.total_cmp(&b.0));
        let (capacity, bottleneck) =
            (least.filter(|_| scale > 0.0).map(|least| least.0 / scale), least.map_or(bottleneck, |least| least.1));
        let offered_load =
            arrival_rate.zip(capacity).map(|(rate, capacity)| rate / capacity).filter(|load| !load.is_nan());
        // The proxy sheds no load from sessions, whose clients try again.
        let sheds = (model.admission.max_jobs.is_some() || model.limit_is_controlled())
            && !matches!(model.workload.arrivals, Arrivals::Sessions { .. });
        // Jobs that fail leave work undone, so the load may be less than it seems.
        let is_impatient = model.workload.has_patience();
        let gives_up = is_impatient || (model.jobs_can_fail() && model.hadoop.attempt_failure > 0.0);
        let unbounded = !sheds && !gives_up && !model.workload.arrivals.are_finite();
        // Only without chance is a load of exactly 1 served as it comes.
        let most = if model.is_random() { 1.0 - 1e-9 } else { 1.0 + 1e-9 };
        Self {
            arrival_rate,
            tasks_per_job: demand.tasks,
            work_per_job: (demand.map_work + demand.reduce_work) * scale,
            nodes,
            nodes_up,
            capacity,
            bottleneck,
            offered_load,
            overloads: unbounded && offered_load.is_some_and(|load| load > most),
        }
    }

    /// Whether the load is below 1, and leaves nothing out. A backlog that grows is then only slow to settle.
    pub(super) fn surely_copes(model: &Model) -> bool {
        let Failures { breakdowns, recovery, racks, .. } = &model.failures;
        let loses_work = (breakdowns.is_some() && *recovery != Recovery::Resume)
            || racks.is_some()
            || model.dependencies().next().is_some();
        let is_plain =
            model.hadoop_settings().next().is_none() && model.control.is_none() && model.cluster.spot.is_none();
        // Otherwise a node can have a slot free, or a core idle, while work waits.
        let is_fully_used = matches!(model.cluster.slots, Slots::Shared(_))
            && model.cluster.contention == 0.0
            && model.cluster.queues.iter().all(|queue| queue.largest == 1.0);
        is_plain
            && is_fully_used
            && !loses_work
            && super::doubts::is_stationary(model)
            && Self::of(model).offered_load.is_some_and(|load| load < 1.0)
    }

    /// What to tell the user if it [`overloads`](Self::overloads).
    pub fn warning(&self) -> Option<String> {
        self.overload().map(|cause| format!("{cause}; {RELIEVE}"))
    }

    pub(super) fn overload(&self) -> Option<String> {
        self.offered_load.filter(|_| self.overloads).map(|load| {
            format!(
                "the cluster is overloaded (offered load {load:.2} on its {}) and has no steady state",
                self.bottleneck
            )
        })
    }
}

/// `share` gives each class's share of the jobs.
fn demand(model: &Model, share: impl Fn(&JobClass) -> f64) -> Demand {
    let mut sum = Demand::default();
    if !model.has_jobs() {
        return sum;
    }
    let mut add = |share: f64, slot: Phase, tasks: f64, work: f64| {
        sum.tasks += share * tasks;
        *(if slot == Phase::Map { &mut sum.map_work } else { &mut sum.reduce_work }) += share * work;
    };
    if let Arrivals::Listed(list) = &model.workload.arrivals {
        for stage in model.workload.listed_stages() {
            add(
                1.0 / list.jobs.len() as f64,
                stage.slot,
                stage.work.count() as f64,
                stage.shuffle.total() + stage.work.total(),
            );
        }
    }
    for class in &model.workload.jobs {
        for stage in class.stages() {
            let tasks = mean_count(&stage.tasks);
            add(share(class), stage.slot, tasks, class.size.mean() * tasks * stage.mean_work());
        }
    }
    sum
}

/// The most jobs a second that each queue with a `largest` share lets the cluster finish, if its tasks ran at full speed.
fn capped_capacities(model: &Model, nodes_up: f64, share: impl Fn(&JobClass) -> f64) -> Vec<(f64, &'static str)> {
    let (cluster, classes) = (&model.cluster, &model.workload.jobs);
    let top_speed = cluster.groups.iter().map(|group| group.speed).fold(1.0, f64::max);
    let has_one_size = model.control.is_none() && cluster.nodes.constant() == Some(nodes_up as u32);
    let (queues, mut capacities) = (Vec::from_iter(model.queues_of_classes()), Vec::new());
    // Listed jobs have no classes here, and come to an end anyway.
    for (number, queue) in cluster.queues.iter().enumerate().filter(|it| it.1.largest < 1.0 && !classes.is_empty()) {
        let is_own = |class: &JobClass| classes.element_offset(class).is_some_and(|it| queues[it] == Some(number));
        let own = demand(model, |class| if is_own(class) { share(class) } else { 0.0 });
        let pools = match cluster.slots {
            Slots::Split { map, reduce } => vec![(map, own.map_work), (reduce, own.reduce_work)],
            shared => vec![(shared.total(), own.map_work + own.reduce_work)],
        };
        for (each, work) in pools.into_iter().filter(|pool| pool.1 > 0.0) {
            let slots = queue.largest * f64::from(each) * nodes_up;
            let slots = if has_one_size { (slots + 1e-9).floor() } else { slots };
            capacities.push((slots.max(1.0) * top_speed / work, "capped queue's slots"));
        }
    }
    capacities
}

fn mean_speed(model: &Model, nodes: f64) -> f64 {
    let count = nodes.ceil().max(1.0);
    model.cluster.speeds().take(count as usize).sum::<f64>() / count
}

/// The mean of a draw that is rounded to a count of at least 1.
pub(super) fn mean_count(tasks: &Distribution) -> f64 {
    match tasks.constant() {
        Some(count) => count.round().max(1.0),
        // Rounding hardly moves a large mean.
        None if tasks.mean() > 100.0 => tasks.mean(),
        None => {
            let at_least = (2..100_000).map(|count| tasks.survival(f64::from(count) - 0.5));
            1.0 + at_least.take_while(|&chance| chance > 1e-12).sum::<f64>()
        }
    }
}

/// The least time that one job takes of one node, and what makes it so.
fn node_seconds(model: &Model, demand: &Demand) -> (f64, &'static str) {
    let cluster = &model.cluster;
    // Under a backlog at least the map slots are full, and contend.
    let contention = |tasks: u32| 1.0 + cluster.contention * f64::from(tasks.saturating_sub(cluster.cores));
    let through =
        |work: f64, slots: u32, full: u32| work * contention(full) / f64::from(slots.min(cluster.cores).max(1));
    let (total, slots) = (demand.map_work + demand.reduce_work, cluster.slots.total());
    let whole =
        (through(total, slots, cluster.slots.for_maps()), if slots < cluster.cores { "slots" } else { "cores" });
    let Slots::Split { map, reduce } = cluster.slots else { return whole };
    [(through(demand.map_work, map, map), "map slots"), (through(demand.reduce_work, reduce, reduce), "reduce slots")]
        .into_iter()
        .fold(whole, |most, next| if next.0 > most.0 { next } else { most })
}

/// The mean of the machine-repair chain, which is exact for exponential times or ample crews. Each kind of node is
/// given all the crews and spares, which can only raise it.
fn nodes_up(model: &Model, nodes: f64) -> f64 {
    let Some(breakdowns) = model.failures.breakdowns.as_ref().filter(|_| nodes > 0.0) else { return nodes };
    let (all, spares) = (nodes.ceil() as u32, model.failures.spares);
    let mean_down = |size: u32, ratio: f64| {
        // `top` is the share of the state with `down` nodes broken, among the states up to it. Spares stand in for the first.
        let (mut top, mut mean_down) = (1.0, 0.0);
        for down in 1..=size + spares {
            let crews = breakdowns.crews.map_or(down, |crews| crews.min(down));
            let weight = top * f64::from(size.min(size + spares - down + 1)) * ratio / f64::from(crews);
            top = weight / (1.0 + weight);
            mean_down += top * (f64::from(down.saturating_sub(spares)) - mean_down);
        }
        mean_down
    };
    let down: f64 = model.node_kinds().map(|it| mean_down(it.among(all), it.repair.mean() / it.uptime.mean())).sum();
    nodes * (1.0 - down / f64::from(all))
}
