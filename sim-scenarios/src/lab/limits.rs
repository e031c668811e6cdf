//! What the page may ask for.
//!
//! A simulation can be stopped only between instants, and an exact solver not at all. So these limits keep an instant
//! and a solution short, and the rest is bounded by stopping.

use std::time::Duration;

use sim_core::Distribution;
use sim_mapreduce::model::{Arrivals, JobClass, Model, Warmup};

use crate::output::format::count;
use crate::{Error, Result, Scenario};

pub(super) const REQUEST_BYTES: usize = 64 * 1024;
pub(super) const REQUEST_TIME: Duration = Duration::from_secs(30);
/// Requests that are worked on at once. Others wait.
pub(super) const WORKERS: usize = 8;
pub(super) const SESSIONS: usize = 16;
pub(super) const REPLICATIONS: u32 = 256;
pub(super) const NODES: u32 = 256;
pub(super) const SLOTS: u32 = 2_048;
/// Jobs in the cluster at once, and likewise clients in session.
pub(super) const BACKLOG: u32 = 50_000;
/// The events in one frame of the live picture. Past them, it runs slower than was asked.
pub(super) const FRAME_EVENTS: u64 = 20_000;
const CLIENTS: u32 = 2_048;
const TASKS: u32 = 10_000;
const CLASSES: usize = 20;
const STORED_REPLICAS: u32 = 10_000;
/// Whatever can repeat without end must now and then take this long, or time would stand still.
const TICK: f64 = 1e-3;

const ELSEWHERE: &str = "`mrsim run` takes such a scenario";

pub(super) fn too_long() -> Error {
    Error::input(format_args!("the request is over the lab's limit of {} KiB", REQUEST_BYTES / 1024)).help(ELSEWHERE)
}

pub(super) fn too_slow() -> Error {
    Error::run(format_args!("the run is over the lab's limit of {} s", REQUEST_TIME.as_secs()))
        .help("shorten it, or use `mrsim run`")
}

pub(super) fn overloaded() -> Error {
    Error::run(format_args!("the backlog passed the lab's limit of {} jobs or clients", count(BACKLOG.into())))
        .help("add nodes, lower the load, or set `admission.max_jobs`")
}

/// A warning if `model` asks for more replications than the lab runs.
pub(super) fn fewer_replications(model: &Model) -> Option<String> {
    (model.run.replications > REPLICATIONS).then(|| {
        let asked = count(model.run.replications.into());
        format!("the lab runs only the first {REPLICATIONS} of the {asked} replications; `mrsim run` runs them all")
    })
}

fn clients(model: &Model) -> u32 {
    if let Arrivals::Clients { count, .. } = &model.workload.arrivals { count.max() } else { 0 }
}

fn slots(model: &Model) -> u64 {
    u64::from(model.size_range().1) * u64::from(model.cluster.slots.total())
}

pub(super) fn vet(scenario: &Scenario) -> Result<()> {
    let model = scenario.model();
    let refuse = |path: &str, cause: String| Err(scenario.error_at(path, cause).help(ELSEWHERE));
    let size = if model.control.is_some() { "control.max_nodes" } else { "cluster.nodes" };
    let stored = model.storage.as_ref().map_or(0, |storage| u64::from(storage.blocks) * u64::from(storage.pieces()));
    for (path, amount, limit, what) in [
        (size, model.size_range().1.into(), NODES, "nodes"),
        ("cluster.racks", model.cluster.racks.into(), NODES, "racks"),
        ("cluster.slots", slots(model), SLOTS, "slots in the cluster"),
        ("workload.arrivals.count", clients(model).into(), CLIENTS, "clients"),
        ("workload.jobs", model.workload.class_names().len() as u64, CLASSES as u32, "classes"),
        ("storage.blocks", stored, STORED_REPLICAS, "stored replicas"),
    ] {
        if amount > limit.into() {
            return refuse(path, format!("this is over the lab's limit of {} {what}", count(limit.into())));
        }
    }
    let is_wide = |tasks: &Distribution| tasks.survival(f64::from(TASKS) + 0.5) > 1e-9;
    if model.workload.stages().any(|stage| is_wide(&stage.tasks)) {
        return refuse("workload.jobs", format!("a job may pass the lab's limit of {} tasks", count(TASKS.into())));
    }
    if let Some((path, _)) = ticks(model).into_iter().find(|tick| !tick.1) {
        return refuse(path, "the lab needs times of 1 ms or more here".to_owned());
    }
    if model.control.is_some() && model.run.warmup == Warmup::Auto {
        // Pilot runs cannot be stopped between two decisions of a law, and some laws are slow.
        let error = scenario.error_at("run", "the lab does not choose a warm-up under a control law".to_owned());
        return Err(error.help("use `until: Time(…)`, or give a `warmup`"));
    }
    Ok(())
}

/// For each thing that can repeat without end, whether it lets time pass.
fn ticks(model: &Model) -> Vec<(&'static str, bool)> {
    let lasts = |time: &Distribution| time.survival(TICK) >= 0.1;
    let scale = model.workload.scale.min();
    let works = |job: &JobClass| {
        job.links.iter().all(|link| link.stages.iter().any(|stage| lasts(&stage.work)))
            && job.size.survival(TICK / scale) >= 0.1
    };
    let retries = |retry| !model.can_reject() || lasts(retry);
    let arrives = match &model.workload.arrivals {
        Arrivals::Poisson { rate } => rate.max() <= 1.0 / TICK,
        Arrivals::Renewal { gap } => lasts(gap),
        Arrivals::Clients { retry, .. } => retries(retry),
        Arrivals::Sessions { rate, retry, .. } => rate.max() <= 1.0 / TICK && retries(retry),
        // The size of a request bounds a list.
        _ => true,
    };
    let failures = [&model.failures.breakdowns, &model.failures.racks];
    let sensors = [model.active_sensors(), model.slo_sensors()];
    let restore = model.storage.as_ref().and_then(|storage| storage.restore.as_ref());
    let mut ticks = vec![
        ("workload.arrivals", arrives),
        ("workload.jobs", model.workload.jobs.iter().all(works)),
        ("failures", failures.into_iter().flatten().all(|breakdowns| lasts(&breakdowns.uptime))),
        ("failures.shocks", model.failures.shocks.iter().all(|shock| lasts(&shock.every))),
        ("failures.master", model.failures.master.iter().all(|master| lasts(&master.uptime))),
        ("cluster.groups", model.cluster.groups.iter().flat_map(|group| &group.uptime).all(lasts)),
        ("sensors", sensors.into_iter().flatten().all(|sensors| sensors.period >= TICK)),
        ("storage.restore", restore.is_none_or(lasts)),
    ];
    ticks.extend(model.storage.as_ref().map(|storage| ("storage.read_timeout", storage.read_timeout >= TICK)));
    ticks
}

/// Whether every model in `theory` is solved within a fraction of a second. `docs/background/theory.md` has their costs.
pub(super) fn is_solvable(model: &Model) -> bool {
    let (nodes, fails) = (model.size_range().1, model.failures.breakdowns.is_some());
    let limit = model.admission.max_jobs.as_ref().map(|limit| limit.max());
    let mut links = model.workload.jobs.iter().flat_map(|class| &class.links);
    let chain_is_small = match (links.any(|link| link.stages.len() > 1), fails) {
        (true, true) => nodes <= 8 && slots(model) <= 64,
        (true, false) => nodes <= 32 && slots(model) <= 64,
        (false, true) => nodes <= 32 && slots(model) <= 128,
        (false, false) => true,
    };
    chain_is_small && limit.is_none_or(|limit| limit <= 1_000 && clients(model) <= 100) && clients(model) <= 1_000
}
