//! The `cluster`, `failures` and `admission` sections.

use sim_mapreduce::model::{
    Admission, Breakdowns, Cluster, Failures, Model, NodeGroup, Outage, RackOutage, Recovery, Scheduler, Slots,
};

use super::Context;
use super::level::Count;
use super::value::Value;
use crate::Result;

pub(super) fn read(value: Value<'_>, cluster: &mut Cluster, context: &mut Context) -> Result<()> {
    let [nodes, cores, slots, scheduler, contention, boot, groups, racks] =
        value.section(["nodes", "cores", "slots", "scheduler", "contention", "boot", "groups", "racks"])?;
    let schedulers = [
        ("Fifo", Scheduler::Fifo),
        ("Fair", Scheduler::Fair),
        ("ReduceFirst", Scheduler::ReduceFirst),
        ("ShortestFirst", Scheduler::ShortestFirst),
        ("Priority", Scheduler::Priority),
    ];
    cluster.nodes = nodes.required()?.level::<Count>(context)?;
    cores.read_into(&mut cluster.cores, Value::count)?;
    slots.read_into(&mut cluster.slots, read_slots)?;
    scheduler.read_into(&mut cluster.scheduler, |value| value.choice("scheduler", &schedulers))?;
    contention.read_into(&mut cluster.contention, Value::number)?;
    groups.read_into(&mut cluster.groups, |groups| groups.list(group))?;
    racks.read_into(&mut cluster.racks, Value::count)?;
    boot.read_into(&mut cluster.boot, Value::duration)
}

fn group(value: Value<'_>) -> Result<NodeGroup> {
    let [nodes, speed] = value.section(["nodes", "speed"])?;
    Ok(NodeGroup::new(nodes.required()?.count()?, speed.required()?.number()?))
}

fn read_slots(value: Value<'_>) -> Result<Slots> {
    if value.name().is_empty() {
        return Err(value.expected("a kind of slots", "Shared(4) or Split(map: 3, reduce: 1)"));
    }
    if value.variant("kind of slots", &["Shared", "Split"])? == "Shared" {
        return value.tuple("Shared(4)").and_then(|[slots]| slots.count()).map(Slots::Shared);
    }
    let [map, reduce] = value.fields(["map", "reduce"])?;
    Ok(Slots::Split { map: map.required()?.count()?, reduce: reduce.required()?.count()? })
}

pub(super) fn failures(value: Value<'_>) -> Result<Failures> {
    let [uptime, repair, crews, recovery, outages, racks, rack_outages] =
        value.section(["uptime", "repair", "crews", "recovery", "outages", "racks", "rack_outages"])?;
    let mut failures = Failures::default();
    if uptime.value.or(repair.value).is_some() {
        let (uptime, repair) = (uptime.required()?.duration()?, repair.required()?.duration()?);
        failures.breakdowns = Some(Breakdowns::new(uptime, repair, crews.optional(Value::count)?));
    } else {
        // Listed outages need no crew, so a count is harmless; it must still be one.
        crews.optional(Value::count::<u32>)?;
    }
    let recoveries = [("Restart", Recovery::Restart), ("Resume", Recovery::Resume)];
    recovery.read_into(&mut failures.recovery, |value| value.choice("recovery", &recoveries))?;
    outages.read_into(&mut failures.outages, |list| list.list(|value| outage(value, "node")))?;
    failures.racks = racks.optional(|racks| {
        let [uptime, repair] = racks.section(["uptime", "repair"])?;
        Ok(Breakdowns::new(uptime.required()?.duration()?, repair.required()?.duration()?, None))
    })?;
    let of_rack = |Outage { node, at, down, .. }| RackOutage::new(node, at, down);
    rack_outages.read_into(&mut failures.rack_outages, |list| list.list(|value| outage(value, "rack").map(of_rack)))?;
    Ok(failures)
}

fn outage(value: Value<'_>, of: &'static str) -> Result<Outage> {
    let [node, at, down] = value.section([of, "at", "down"])?;
    Ok(Outage::new(node.required()?.count()?, at.required()?.time()?, down.required()?.time()?))
}

pub(super) fn admission(value: Value<'_>, context: &mut Context) -> Result<Admission> {
    let [max_jobs] = value.section(["max_jobs"])?;
    let mut admission = Admission::default();
    admission.max_jobs = max_jobs.optional(|limit| limit.level::<Count>(context))?;
    Ok(admission)
}

/// Points out outages that can never happen, and sizes too small for the data.
pub(super) fn notes(model: &Model) -> impl Iterator<Item = String> {
    let (least, most) = model.size_range();
    let beyond: Vec<_> = model.failures.outages.iter().filter(|outage| outage.node >= most).collect();
    let ignored = beyond.first().map(|first| {
        let others = if beyond.len() > 1 { format!(", and so are {} more", beyond.len() - 1) } else { String::new() };
        format!(
            "the outage of node {} is ignored{others}: nodes count from 0, and there are at most {most}",
            first.node
        )
    });
    let cramped = model.storage.as_ref().filter(|storage| least < storage.replicas).map(|storage| {
        format!(
            "the cluster can shrink to a size of {least}, too small for {} replicas of a block, and at 0 loses all \
             data; raise `control.min_nodes` or `cluster.nodes`",
            storage.replicas
        )
    });
    ignored.into_iter().chain(cramped)
}
