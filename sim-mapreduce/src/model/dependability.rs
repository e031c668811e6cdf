//! Common causes of failure, the master, kinds of node, and how long a cluster without jobs is watched.

use std::ops::Range;

use sim_core::{Distribution, Family, MAX_TIME, RESOLUTION};

use super::draws::{Draws, Role, Unit};
use super::{NodeGroup, Spec, Until, Warmup, limits};
use crate::check::{Checked, require, within};

/// A cause that fails several nodes at once. Each is then repaired like any other.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Shock {
    /// The time from one to the next.
    pub every: Distribution,
    /// How many of the nodes that are up it fails, picked at random.
    pub nodes: u32,
}

impl Shock {
    /// One that fails so many `nodes`.
    pub fn new(every: Distribution, nodes: u32) -> Self {
        Self { every, nodes }
    }
}

/// The machines that hand out tasks. One is active at a time, and while none is, no task starts.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Master {
    /// The time from coming up to failing, active or not.
    pub uptime: Distribution,
    /// The time to repair one. Each has a crew of its own.
    pub repair: Distribution,
    /// The masters beyond the first.
    pub standbys: u32,
    /// The time from the failure of the active one until a standby takes over.
    pub failover: Distribution,
    /// The chance that a failover is tried. Otherwise the outage lasts until a master is repaired.
    pub coverage: f64,
}

impl Master {
    /// One with no standby.
    pub fn new(uptime: Distribution, repair: Distribution) -> Self {
        Self { uptime, repair, standbys: 0, failover: Distribution::zero(), coverage: 1.0 }
    }
}

/// Consecutive nodes that break down alike.
pub(crate) struct NodeKind<'a> {
    /// Its place in `cluster.groups`. None for the nodes beyond them.
    pub(crate) group: Option<usize>,
    pub(crate) numbers: Range<u32>,
    pub(crate) uptime: &'a Distribution,
    pub(crate) repair: &'a Distribution,
}

impl Spec {
    /// The settings in use that go beyond equal nodes and racks which fail alone, by their paths.
    pub(crate) fn dependencies(&self) -> impl Iterator<Item = &'static str> + use<> {
        let (failures, groups) = (&self.failures, || self.cluster.groups.iter());
        let settings = [
            ("failures.spares", failures.spares > 0),
            ("failures.shocks", !failures.shocks.is_empty()),
            ("failures.master", failures.master.is_some()),
            ("cluster.groups.uptime", groups().any(|group| group.uptime.is_some())),
            ("cluster.groups.repair", groups().any(|group| group.repair.is_some())),
        ];
        settings.into_iter().filter_map(|(path, is_on)| is_on.then_some(path))
    }

    /// Whether some group has an uptime or a repair of its own.
    #[doc(hidden)]
    pub fn groups_fail_apart(&self) -> bool {
        self.cluster.groups.iter().any(|group| group.uptime.is_some() || group.repair.is_some())
    }

    /// The kinds that cover every number from 0 on, in order. There are none if nodes do not break down.
    pub(crate) fn node_kinds(&self) -> impl Iterator<Item = NodeKind<'_>> {
        let groups = if self.groups_fail_apart() { &self.cluster.groups[..] } else { &[] };
        (0..=groups.len()).scan(0, move |first: &mut u32, number| {
            let (usual, group) = (self.failures.breakdowns.as_ref()?, groups.get(number));
            let end = group.map_or(u32::MAX, |group| first.saturating_add(group.nodes));
            Some(NodeKind {
                group: group.map(|_| number),
                numbers: std::mem::replace(first, end)..end,
                uptime: group.and_then(|group| group.uptime.as_ref()).unwrap_or(&usual.uptime),
                repair: group.and_then(|group| group.repair.as_ref()).unwrap_or(&usual.repair),
            })
        })
    }

    /// None if nodes do not break down.
    #[inline]
    pub(crate) fn node_kind(&self, node: usize) -> Option<NodeKind<'_>> {
        self.node_kinds().find(|kind| node < kind.numbers.end as usize)
    }
}

impl NodeKind<'_> {
    /// How many of the first so many `nodes` are of it.
    pub(crate) fn among(&self, nodes: u32) -> u32 {
        self.numbers.end.min(nodes).saturating_sub(self.numbers.start)
    }

    /// The path of the setting that gives its uptime, and likewise its repair.
    pub(crate) fn paths(&self, spec: &Spec) -> [String; 2] {
        let group = self.group.map(|number| (number, &spec.cluster.groups[number]));
        let path = |field: &str, is_own: fn(&NodeGroup) -> bool| match group.filter(|group| is_own(group.1)) {
            Some((number, _)) => format!("cluster.groups[{number}].{field}"),
            None => format!("failures.{field}"),
        };
        [path("uptime", |group| group.uptime.is_some()), path("repair", |group| group.repair.is_some())]
    }
}

/// Whether no one value has a chance of its own, so that it has a [`hazard`].
pub(crate) fn is_continuous(time: &Distribution) -> bool {
    match time.family() {
        Family::Empirical(_) => false,
        Family::Mix(parts) => parts.iter().all(|part| is_continuous(&part.1)),
        Family::PhaseType { start, .. } => start.iter().sum::<f64>() > 1.0 - 1e-12,
        _ => time.constant().is_none(),
    }
}

/// The rate at which a continuous time ends, given that it has lasted until `age`.
pub(crate) fn hazard(time: &Distribution, age: f64) -> f64 {
    let step = 1e-6 * time.mean().min(age.max(1e-3 * time.mean()));
    (time.survival(age) / time.survival(age + step).max(f64::MIN_POSITIVE)).ln().max(0.0) / step
}

pub(super) fn check(spec: &Spec) -> Checked {
    let (failures, most) = (&spec.failures, spec.size_range().1);
    within("cluster.min_up", spec.cluster.min_up, 1.0, limits::NODES)?;
    let reason = format_args!("the cluster never has more than {most} nodes, so it would never be available");
    require(spec.cluster.min_up <= most.max(1), "cluster.min_up", reason, "lower `min_up`, or add nodes")?;
    for (index, shock) in failures.shocks.iter().enumerate() {
        let path = |field: &str| format!("failures.shocks[{index}].{field}");
        within(path("nodes"), shock.nodes, 1.0, limits::NODES)?;
        require(shock.every.mean() > RESOLUTION, path("every"), "time would stand still", "use a time above 0")?;
        let help = "add `uptime` and `repair`; a very long uptime leaves only the shocks";
        require(failures.breakdowns.is_some(), "failures.shocks", "nothing says how nodes are repaired", help)?;
    }
    for (index, group) in spec.cluster.groups.iter().enumerate() {
        let (path, help) = (format!("cluster.groups[{index}]"), "add `failures: (uptime: …, repair: …)`");
        let is_plain = group.uptime.is_none() && group.repair.is_none();
        let reason = "a group's uptime and repair take the place of the usual ones, and there are none";
        require(is_plain || failures.breakdowns.is_some(), &path, reason, help)?;
        let lasts = group.uptime.as_ref().is_none_or(|uptime| uptime.mean() > RESOLUTION);
        require(lasts, format_args!("{path}.uptime"), "these nodes would never be up", "use an uptime above 0")?;
    }
    if let Some(master) = &failures.master {
        let help = "use an uptime above 0; for a master that never fails, leave `master` out";
        require(master.uptime.mean() > RESOLUTION, "failures.master.uptime", "it would never be up", help)?;
        within("failures.master.standbys", master.standbys, 0.0, limits::STANDBYS)?;
        within("failures.master.coverage", master.coverage, 0.0, 1.0)?;
    }
    if !spec.has_jobs() {
        let (reason, help) = ("without a `workload` there are no jobs to count", "use Time(t), or leave it out");
        require(matches!(spec.run.until, Until::Time(_)), "run.until", reason, help)?;
        require(!matches!(spec.run.warmup, Warmup::Jobs(1..)), "run.warmup", reason, help)?;
    }
    if failures.spares > 0 { spares(spec) } else { Ok(()) }
}

fn spares(spec: &Spec) -> Checked {
    let (path, (least, most)) = ("failures.spares", spec.size_range());
    let room = (limits::SLOTS / u64::from(spec.cluster.slots.total())).min(limits::NODES.into());
    within(path, spec.failures.spares, 0.0, room.saturating_sub(most.into()) as f64)?;
    let reason = "no node breaks down, so they would be ignored";
    require(spec.failures.breakdowns.is_some(), path, reason, "add `uptime` and `repair`")?;
    require(
        least == most && spec.control.is_none() && spec.cluster.spot.is_none(),
        path,
        "spares keep a cluster at one size, and this one has a size that changes, a control law or spot nodes",
        "give `cluster.nodes` one number and remove `control` and `cluster.spot`, or remove `spares`",
    )?;
    require(
        spec.storage.as_ref().is_none_or(|storage| storage.re_replication.is_some()),
        path,
        "a spare boots with an empty disk, and nothing would ever fill it",
        "set `storage.re_replication: On`",
    )
}

/// A replication without jobs sees about so many failures, and up to this many times as many to see rare kinds.
const FAILURES: f64 = 20_000.0;
const MOST_GROWTH: f64 = 20.0;
/// It should hold so many of the longest uptime and repair.
const CYCLES: f64 = 200.0;
/// A failure costs about as much again for each so many replicas on a node.
const REPLICAS_PER_EVENT: f64 = 20.0;
const WARMUP_SHARE: f64 = 0.1;
const DAY: f64 = 86_400.0;

/// Fills in the end and the warm-up that a scenario without jobs leaves open. Neither can be counted in jobs.
pub(super) fn time_the_run(spec: &mut Spec) {
    let draws = Draws::of(spec);
    let (nodes, mut rate, mut longest) = (f64::from(spec.size_range().1.max(1)), 0.0, 0.0_f64);
    for draw in &draws.fields {
        let Role::Uptime(unit) = draw.role else { continue };
        let repair = draws.fields.iter().find(|it| it.role == Role::Downtime(unit));
        let cycle = draw.distribution.mean() + repair.map_or(0.0, |it| it.distribution.mean());
        let units = match unit {
            Unit::Node | Unit::Rack | Unit::Spot => nodes,
            Unit::Master => spec.failures.master.as_ref().map_or(1.0, |it| 1.0 + f64::from(it.standbys)),
            Unit::Shock => 1.0,
            Unit::Group(number) => spec.cluster.groups[number].nodes.into(),
        };
        (rate, longest) = (rate + units / cycle.max(RESOLUTION), longest.max(cycle));
    }
    let stored = spec.storage.as_ref().map_or(0.0, |it| f64::from(it.blocks) * f64::from(it.pieces()) / nodes);
    let failures = (FAILURES / (1.0 + stored / REPLICAS_PER_EVENT)).max(100.0);
    let (length, share) = match rate > 0.0 {
        true => ((CYCLES * longest).min(MOST_GROWTH * failures / rate).max(failures / rate).ceil(), WARMUP_SHARE),
        false => (draws.period().or(draws.last_step()).filter(|&time| time > 0.0).unwrap_or(DAY), 0.0),
    };
    let run = &mut spec.run;
    if run.until == Until::Auto {
        let start = if let Warmup::Time(start) = run.warmup { start } else { 0.0 };
        run.until = Until::Time((start + length).min(MAX_TIME));
    }
    if let (Warmup::Auto, Until::Time(end)) = (run.warmup, run.until) {
        run.warmup = if share > 0.0 { Warmup::Time(share * end) } else { Warmup::Off };
    }
}
