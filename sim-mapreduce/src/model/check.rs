use std::collections::HashSet;

use sim_core::{Distribution, Level, MAX_TIME, RESOLUTION};

use super::check_stages::{chain, link, listed_link};
use super::{
    Arrivals, Cluster, Control, Failures, JobClass, JobList, Run, Sensors, Slo, Slots, Spec, Statistic, Until, Warmup,
    limits,
};
use crate::check::{Checked, require, within};
use crate::control::Setup;

fn level_within<T: Copy + PartialOrd + Into<f64>>(
    path: &str,
    level: &Level<T>,
    high: impl Into<f64> + Copy,
) -> Checked {
    level.values().try_for_each(|value| within(path, value, 0.0, high))
}

pub(super) fn spec(spec: &Spec) -> Checked {
    arrivals(spec)?;
    classes(&spec.workload.jobs)?;
    level_within("workload.scale", &spec.workload.scale, limits::FACTOR)?;
    cluster(&spec.cluster, spec.workload.has_reduces())?;
    failures(&spec.failures)?;
    super::dependability::check(spec)?;
    super::check_hadoop::spec(spec)?;
    super::check_mix::spec(spec)?;
    run(&spec.run, &spec.workload.arrivals)?;
    spec.tail.check()?;
    let help = "give it a `response_time`, an `availability` or both";
    let of_classes = spec.workload.jobs.iter().find_map(|class| class.slo_response_time);
    let promises = |slo: Slo| slo.response_time.or(slo.availability).or(of_classes).is_some();
    require(spec.slo.is_none_or(promises), "slo", "it promises nothing", help)?;
    spec.setup().check()?;
    // The sensors may have it from the SLO, which is then the place to mend.
    spec.slo.and_then(|slo| slo.statistic).map_or(Ok(()), |promised| summary("slo", promised))?;
    spec.active_sensors().map_or(Ok(()), |settings| sensors("sensors", settings, spec.run.until))?;
    spec.slo_sensors().map_or(Ok(()), |settings| sensors("slo", settings, spec.run.until))?;
    spec.control.as_ref().map_or(Ok(()), |settings| control(settings, spec))
}

pub(super) fn can_reject(spec: &Spec) -> bool {
    let most_jobs = match &spec.workload.arrivals {
        _ if spec.workload.has_class_arrivals() => usize::MAX,
        Arrivals::Clients { count, .. } => count.max() as usize,
        Arrivals::Listed(list) => list.jobs.len(),
        _ => usize::MAX,
    };
    spec.limit_is_controlled()
        || spec.admission.max_jobs.as_ref().is_some_and(|limit| (limit.min() as usize) < most_jobs)
}

fn arrivals(spec: &Spec) -> Checked {
    let no_classes = spec.workload.jobs.is_empty();
    match &spec.workload.arrivals {
        Arrivals::Poisson { rate } => arrival_rate("workload.arrivals.rate", rate)?,
        Arrivals::Renewal { gap } => require(
            gap.mean() >= 1.0 / limits::RATE,
            "workload.arrivals.gap",
            "with so short a gap, time would stand still",
            format_args!("use a mean gap of at least {:e} s", 1.0 / limits::RATE),
        )?,
        Arrivals::Clients { count, retry, .. } => {
            level_within("workload.arrivals.count", count, limits::CLIENTS)?;
            retry_pause(retry, spec)?;
        }
        Arrivals::Sessions { rate, jobs, retry, .. } => {
            arrival_rate("workload.arrivals.rate", rate)?;
            within("workload.arrivals.jobs", jobs.mean(), 0.5, 1e9)?;
            retry_pause(retry, spec)?;
        }
        Arrivals::Listed(list) => {
            let reason = "listed and traced jobs bring their own tasks, so these classes would be ignored";
            require(no_classes, "workload.jobs", reason, "remove `jobs`")?;
            return listed(list);
        }
    }
    let help = "add a class, such as `jobs: [(map: (tasks: 1, work: Exp(mean: 1)))]`";
    require(!no_classes, "workload.jobs", "these arrivals need `jobs`, to say what each job does", help)
}

pub(super) fn arrival_rate(path: &str, rate: &Level<f64>) -> Checked {
    level_within(path, rate, limits::RATE)?;
    require(
        rate.mean_stay().is_none_or(|stay| stay * rate.mean(f64::INFINITY) >= 1e-4),
        path,
        "it switches over 10,000 times between two arrivals, which only its mean could show",
        "lengthen the stays, or give the mean rate",
    )
}

fn retry_pause(retry: &Distribution, spec: &Spec) -> Checked {
    require(
        retry.mean() > RESOLUTION || !can_reject(spec),
        "workload.arrivals.retry",
        "a rejected client with a zero `retry` would submit for ever in one instant",
        "give the clients a pause, such as `retry: 30`; without one they pause for `think`",
    )
}

fn listed(list: &JobList) -> Checked {
    require(!list.jobs.is_empty(), "workload.arrivals", "the list has no job", "add one, such as (at: 0, map: [10])")?;
    class_count("workload.arrivals", list.classes.len())?;
    for (index, job) in list.jobs.iter().enumerate() {
        let path = std::fmt::from_fn(|f| write!(f, "workload.arrivals[{index}]"));
        within(format_args!("{path}.at"), job.at, 0.0, MAX_TIME)?;
        within(format_args!("{path}.pause"), job.pause, 0.0, MAX_TIME)?;
        require(
            job.after.iter().all(|&earlier| earlier < index && list.jobs[earlier].at <= job.at),
            format_args!("{path}.after"),
            "a job can wait only for those above it in the list, whose `at` is no later",
            "give their places in the list, counting from 0",
        )?;
        require(
            job.pause == 0.0 || !job.after.is_empty(),
            format_args!("{path}.pause"),
            "this job waits for no other, so it would be ignored",
            "add `after`, or make `at` later",
        )?;
        let is_named = job.class < list.classes.len();
        require(is_named, format_args!("{path}.class"), "this class has no name", "add it to the list's classes")?;
        chain(&path, &job.links, listed_link)?;
    }
    Ok(())
}

fn class_count(path: &str, count: usize) -> Checked {
    let reason = format_args!("{count} job classes are over the limit of {}", limits::CLASSES);
    require(count <= limits::CLASSES, path, reason, "merge classes that are alike")
}

fn classes(classes: &[JobClass]) -> Checked {
    class_count("workload.jobs", classes.len())?;
    let mut names = HashSet::new();
    for (index, class) in classes.iter().enumerate() {
        let path = |field: &str| format!("workload.jobs[{index}].{field}");
        let reason = format_args!("two classes are named {:?}", class.name);
        require(names.insert(&class.name), path("name"), reason, "give each class a name of its own")?;
        within(path("weight"), class.weight, 0.0, limits::FACTOR)?;
        chain(&format_args!("workload.jobs[{index}]"), &class.links, link)?;
    }
    let weighted = classes.is_empty() || classes.iter().any(|class| class.weight > 0.0);
    require(
        weighted,
        "workload.jobs[0].weight",
        "every class has weight 0",
        "give at least one a weight above 0; a class with arrivals of its own has none by default",
    )
}

fn cluster(cluster: &Cluster, has_reduces: bool) -> Checked {
    level_within("cluster.nodes", &cluster.nodes, limits::NODES)?;
    within("cluster.cores", cluster.cores, 1.0, limits::SLOTS_PER_NODE)?;
    within("cluster.contention", cluster.contention, 0.0, limits::FACTOR)?;
    let timeout = cluster.drain_timeout.filter(|&timeout| timeout != f64::INFINITY);
    within("cluster.drain_timeout", timeout.unwrap_or(0.0), 0.0, MAX_TIME)?;
    within("cluster.cold_start", cluster.cold_start, 0.0, MAX_TIME)?;
    within("cluster.release", cluster.release, 0.0, MAX_TIME)?;
    within("cluster.slots", cluster.slots.total(), 1.0, limits::SLOTS_PER_NODE)?;
    if let Slots::Split { map, reduce } = cluster.slots {
        require(map > 0, "cluster.slots.map", "no map task could ever run", "give each node a map slot")?;
        let help = "give each node a reduce slot, or use Shared slots";
        require(reduce > 0 || !has_reduces, "cluster.slots.reduce", "no reduce task could ever run", help)?;
    }
    let slots = u64::from(cluster.nodes.max()) * u64::from(cluster.slots.total());
    let reason = format_args!("{slots} slots in all are over the limit of {}", limits::SLOTS);
    require(slots <= limits::SLOTS, "cluster.slots", reason, "use fewer nodes, or fewer slots on each")
}

fn failures(failures: &Failures) -> Checked {
    if let Some(breakdowns) = &failures.breakdowns {
        let help = "use an uptime above 0; for nodes that never fail, leave `uptime` and `repair` out";
        require(breakdowns.uptime.mean() > RESOLUTION, "failures.uptime", "nodes would never be up", help)?;
        let help = "use at least 1, or leave `crews` out for as many as are needed";
        require(breakdowns.crews != Some(0), "failures.crews", "no node would ever be repaired", help)?;
    }
    failures.outages.iter().enumerate().try_for_each(|(index, outage)| {
        within(format_args!("failures.outages[{index}].at"), outage.at, 0.0, MAX_TIME)?;
        within(format_args!("failures.outages[{index}].down"), outage.down, 0.0, MAX_TIME)
    })
}

fn sensors(section: &str, Sensors { period, window, statistic }: Sensors, until: Until) -> Checked {
    Setup::check_sampling(section, period, window)?;
    let path = |field| format!("{section}.{field}");
    let help = &format!("lengthen `{section}.period`");
    let reason = format_args!("it spans more than {} periods", limits::PERIODS_PER_WINDOW);
    require(window / period <= limits::PERIODS_PER_WINDOW, path("window"), reason, help)?;
    let reason = format_args!("a replication would take more than {:e} readings", limits::READINGS);
    require(!matches!(until, Until::Time(end) if end / period > limits::READINGS), path("period"), reason, help)?;
    summary(section, statistic)
}

fn summary(section: &str, statistic: Statistic) -> Checked {
    let path = |field| format!("{section}.{field}");
    match statistic {
        Statistic::Mean => Ok(()),
        Statistic::TrimmedMean(share) => require(
            (0.0..0.5).contains(&share),
            path("statistic"),
            format_args!("a share of {share} cannot be cut from each end"),
            "use a fraction from 0 to below 0.5, as in TrimmedMean(0.1)",
        ),
        Statistic::Percentile(percent) => require(
            percent > 1.0 && percent <= 100.0,
            path("statistic"),
            format_args!("{percent} is not a percentage above 1 and up to 100"),
            "write the 95th percentile as Percentile(95)",
        ),
    }
}

fn control(control: &Control, spec: &Spec) -> Checked {
    let most = (limits::SLOTS / u64::from(spec.cluster.slots.total())).min(limits::NODES.into());
    within("control.max_nodes", control.max_nodes, 1.0, most as f64)?;
    let levels =
        [("cluster.nodes", Some(&spec.cluster.nodes)), ("admission.max_jobs", spec.admission.max_jobs.as_ref())];
    for (path, level) in levels {
        let is_plain = level.is_none_or(|level| level.constant().is_some());
        require(
            is_plain,
            path,
            "with a control law, this is only a starting value",
            "give one number, or remove `control`",
        )?;
    }
    let (nodes, Control { min_nodes, max_nodes, .. }) = (spec.cluster.nodes.initial(), control);
    require(
        (min_nodes..=max_nodes).contains(&&nodes),
        "cluster.nodes",
        format_args!("the cluster starts with {nodes} nodes, outside the law's range of {min_nodes} to {max_nodes}"),
        "start within the range, or change `control.min_nodes` or `control.max_nodes`",
    )?;
    control.law.check(&spec.setup())
}

fn run(run: &Run, arrivals: &Arrivals) -> Checked {
    within("run.replications", run.replications, 1.0, limits::REPLICATIONS)?;
    match run.until {
        Until::Jobs(jobs) => within("run.until", jobs as f64, 1.0, limits::JOBS as f64)?,
        Until::Time(time) => {
            require(time > 0.0, "run.until", "the run would be empty", "use a time above 0")?;
            within("run.until", time, 0.0, MAX_TIME)?;
        }
        Until::Auto => {}
        Until::Drained => {
            let reason = "these arrivals never stop, so the cluster would never drain";
            require(arrivals.are_finite(), "run.until", reason, "use Jobs(n) or Time(t)")?;
        }
    }
    match (run.warmup, run.until) {
        (Warmup::Time(warmup), Until::Time(end)) if warmup >= end => require(
            false,
            "run.warmup",
            format_args!("a warm-up of {warmup} s leaves nothing of a run that ends at {end} s"),
            "`until: Time(t)` counts from time 0, so make it later or the warm-up shorter",
        ),
        (Warmup::Time(warmup), _) => within("run.warmup", warmup, 0.0, MAX_TIME),
        (Warmup::Jobs(jobs), _) => within("run.warmup", jobs as f64, 0.0, limits::JOBS as f64),
        (Warmup::Auto | Warmup::Off, _) => Ok(()),
    }
}
