//! The `cluster`, `failures` and `admission` sections.

use sim_core::Distribution;
use sim_mapreduce::model::{
    Admission, Breakdowns, Cluster, Failures, Master, Model, NodeGroup, Outage, Platform, Queue, RackOutage, Recovery,
    Scheduler, Shock, Slots, Spec, Spot,
};

use super::form::{Form, Section};
use super::kind::{Both, Choice, Guarded, Kind, List, OneOf, Switch, Wrapped, case};
use super::quantities::{BOOLEAN, COUNT, COUNT_LEVEL, DURATION, FRACTION, NUMBER, SECONDS, TEXT, TIME};

const SCHEDULER: Choice<Scheduler> = Choice(
    "scheduler",
    &[
        ("Fifo", Scheduler::Fifo),
        ("Fair", Scheduler::Fair),
        ("ReduceFirst", Scheduler::ReduceFirst),
        ("ShortestFirst", Scheduler::ShortestFirst),
        ("Priority", Scheduler::Priority),
        ("PreemptivePriority", Scheduler::PreemptivePriority),
        ("ShortestRemaining", Scheduler::ShortestRemaining),
    ],
);
const PLATFORM: Choice<Platform> = Choice(
    "platform",
    &[
        ("Ideal", Platform::Ideal),
        ("Yarn", Platform::Yarn),
        ("Kubernetes", Platform::Kubernetes),
        ("Spark", Platform::Spark),
    ],
);
const RECOVERY: Choice<Recovery> =
    Choice("recovery", &[("Restart", Recovery::Restart), ("Resume", Recovery::Resume), ("Redraw", Recovery::Redraw)]);

fn declare(form: &mut Form<'_, Cluster>) {
    form.required("nodes", |cluster| &mut cluster.nodes, COUNT_LEVEL);
    form.field("min_up", |cluster| &mut cluster.min_up, COUNT);
    form.field("cores", |cluster| &mut cluster.cores, COUNT);
    form.when_read(|cluster, _, context| {
        context.cores = cluster.cores;
        Ok(())
    });
    form.value.slots = Slots::Shared(form.value.cores);
    form.field("slots", |cluster| &mut cluster.slots, slots());
    form.field("scheduler", |cluster| &mut cluster.scheduler, SCHEDULER);
    form.field("queues", |cluster| &mut cluster.queues, List(Section(Queue::new(""), queue)));
    form.field("contention", |cluster| &mut cluster.contention, NUMBER);
    form.optional("platform", |cluster| &mut cluster.platform, PLATFORM);
    form.field("shuffle_service", |cluster| &mut cluster.shuffle_service, BOOLEAN);
    form.field("boot", |cluster| &mut cluster.boot, DURATION);
    let timeout = form.source().and_then(|cluster| cluster.drain_timeout);
    let timeout = form.loose("drain_timeout", timeout.map(|time| time.is_finite().then_some(time)), Switch(TIME));
    form.value.drain_timeout = timeout.map(|time| time.unwrap_or(f64::INFINITY));
    form.field("release", |cluster| &mut cluster.release, TIME);
    form.field("cold_start", |cluster| &mut cluster.cold_start, TIME);
    form.field("groups", |cluster| &mut cluster.groups, List(Section(NodeGroup::new(0, 1.0), group)));
    form.field("racks", |cluster| &mut cluster.racks, COUNT);
    form.optional("price", |cluster| &mut cluster.price, NUMBER);
    form.field("billing_minimum", |cluster| &mut cluster.billing_minimum, TIME);
    form.optional("spot", |cluster| &mut cluster.spot, Section(Spot::new(0.0, Distribution::zero()), spot));
}

/// The `cluster` section. The default of its boot depends on the law, so reading leaves that to [`complete`].
pub(super) fn section(form: &mut Form<'_, Spec>) {
    if let Some(boot) = form.source().map(|spec| spec.platform().typical_boot()) {
        form.value.cluster.boot = boot;
    }
    form.required("cluster", |spec| &mut spec.cluster, Section(form.value.cluster.clone(), declare));
}

/// Fills in the defaults that depend on the law.
pub(super) fn complete(form: &mut Form<'_, Spec>) {
    let section = form.given("cluster");
    let gives = |name| section.and_then(|section| section.child(name)).is_some_and(|value| !value.is_none());
    form.when_read(|spec, _, context| {
        if !gives("boot") {
            spec.cluster.boot = spec.platform().typical_boot();
        }
        if let Some(policy) = &context.policy {
            spec.cluster.shuffle_service |= policy.shuffle_service && !gives("shuffle_service");
            if spec.platform() == Platform::Kubernetes {
                spec.cluster.drain_timeout = spec.cluster.drain_timeout.or(policy.grace_period());
            }
            context.notes.extend(policy.mismatches(&spec.cluster));
        }
        Ok(())
    });
}

fn queue(form: &mut Form<'_, Queue>) {
    form.required("name", |queue| &mut queue.name, TEXT);
    form.field("weight", |queue| &mut queue.weight, NUMBER);
    form.field("guaranteed", |queue| &mut queue.guaranteed, FRACTION);
    form.field("largest", |queue| &mut queue.largest, FRACTION);
}

fn spot(form: &mut Form<'_, Spot>) {
    form.field("on_demand", |spot| &mut spot.on_demand, COUNT);
    form.required("price", |spot| &mut spot.price, NUMBER);
    form.required("lifetime", |spot| &mut spot.lifetime, DURATION);
    form.field("gone", |spot| &mut spot.gone, DURATION);
}

fn group(form: &mut Form<'_, NodeGroup>) {
    form.required("nodes", |group| &mut group.nodes, COUNT);
    form.field("speed", |group| &mut group.speed, NUMBER);
    form.optional("uptime", |group| &mut group.uptime, DURATION);
    form.optional("repair", |group| &mut group.repair, DURATION);
}

fn slots() -> impl Kind<Item = Slots> {
    let cases = vec![
        case!("Shared", Wrapped("Shared(4)", COUNT), slots => Slots::Shared(slots)),
        case!("Split", Both(("map", COUNT), ("reduce", COUNT)), (map, reduce) => Slots::Split { map, reduce }),
    ];
    Guarded(
        |value| match value.name() {
            "" => Err(value.expected("a kind of slots", "Shared(4) or Split(map: 3, reduce: 1)")),
            _ => Ok(()),
        },
        OneOf("kind of slots", cases),
    )
}

pub(super) fn failures(form: &mut Form<'_, Failures>) {
    let of_nodes = form.source().and_then(|failures| failures.breakdowns.clone());
    let uptime = form.loose("uptime", of_nodes.as_ref().map(|of| of.uptime.clone()), DURATION);
    let repair = form.loose("repair", of_nodes.as_ref().map(|of| of.repair.clone()), DURATION);
    let crews = form.loose("crews", of_nodes.and_then(|of| of.crews), COUNT);
    match (uptime, repair) {
        (Some(uptime), Some(repair)) => form.value.breakdowns = Some(Breakdowns::new(uptime, repair, crews)),
        (None, Some(_)) => form.missing("uptime"),
        (Some(_), None) => form.missing("repair"),
        // Listed outages need no crew, so a count is harmless.
        (None, None) => {}
    }
    let of_racks = Section(Breakdowns::new(Distribution::zero(), Distribution::zero(), None), rack_breakdowns);
    let rack_outages = List(Section(RackOutage::new(0, 0.0, 0.0), rack_outage));
    form.field("recovery", |failures| &mut failures.recovery, RECOVERY);
    form.field("outages", |failures| &mut failures.outages, List(Section(Outage::new(0, 0.0, 0.0), outage)));
    form.optional("racks", |failures| &mut failures.racks, of_racks);
    form.field("rack_outages", |failures| &mut failures.rack_outages, rack_outages);
    form.field("spares", |failures| &mut failures.spares, COUNT);
    form.field("shocks", |failures| &mut failures.shocks, List(Section(Shock::new(Distribution::zero(), 0), shock)));
    let blank = Master::new(Distribution::zero(), Distribution::zero());
    form.optional("master", |failures| &mut failures.master, Section(blank, master));
}

fn shock(form: &mut Form<'_, Shock>) {
    form.required("every", |shock| &mut shock.every, DURATION);
    form.required("nodes", |shock| &mut shock.nodes, COUNT);
}

fn master(form: &mut Form<'_, Master>) {
    form.required("uptime", |master| &mut master.uptime, DURATION);
    form.required("repair", |master| &mut master.repair, DURATION);
    form.field("standbys", |master| &mut master.standbys, COUNT);
    form.field("failover", |master| &mut master.failover, DURATION);
    form.field("coverage", |master| &mut master.coverage, FRACTION);
}

fn rack_breakdowns(form: &mut Form<'_, Breakdowns>) {
    form.required("uptime", |racks| &mut racks.uptime, DURATION);
    form.required("repair", |racks| &mut racks.repair, DURATION);
}

fn outage(form: &mut Form<'_, Outage>) {
    form.required("node", |outage| &mut outage.node, COUNT);
    form.required("at", |outage| &mut outage.at, SECONDS);
    form.required("down", |outage| &mut outage.down, SECONDS);
}

fn rack_outage(form: &mut Form<'_, RackOutage>) {
    form.required("rack", |outage| &mut outage.rack, COUNT);
    form.required("at", |outage| &mut outage.at, SECONDS);
    form.required("down", |outage| &mut outage.down, SECONDS);
}

pub(super) fn admission(form: &mut Form<'_, Admission>) {
    form.optional("max_jobs", |admission| &mut admission.max_jobs, COUNT_LEVEL);
}

/// Points out outages that can never happen, and sizes too small for the data.
pub(super) fn notes(model: &Model) -> impl Iterator<Item = String> {
    let (least, most) = model.size_range();
    let most = most + model.failures.spares;
    let beyond: Vec<_> = model.failures.outages.iter().filter(|outage| outage.node >= most).collect();
    let ignored = beyond.first().map(|first| {
        let others = if beyond.len() > 1 { format!(", and so are {} more", beyond.len() - 1) } else { String::new() };
        format!(
            "the outage of node {} is ignored{others}: nodes count from 0, and there are at most {most}",
            first.node
        )
    });
    let cramped = model.storage.as_ref().filter(|storage| least < storage.pieces()).map(|storage| {
        format!(
            "the cluster can shrink to a size of {least}, too small for {} replicas of a block, and at 0 loses all \
             data; raise `control.min_nodes` or `cluster.nodes`",
            storage.pieces()
        )
    });
    ignored.into_iter().chain(cramped)
}
