use sim_core::{Distribution, Level};

use super::{Master, Shock};
use super::{Platform, Queue};

/// The nodes and how tasks get to them.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Cluster {
    /// The ordered size.
    pub nodes: Level<u32>,
    /// The fewest nodes that must be up for the cluster to count as available.
    pub min_up: u32,
    /// Cores on each node.
    pub cores: u32,
    /// Slots on each node.
    pub slots: Slots,
    /// Which job gets a free slot.
    pub scheduler: Scheduler,
    /// If there are any, a free slot goes first to one of them, and then by the `scheduler` to one of its jobs.
    pub queues: Vec<Queue>,
    /// The share of extra time that each task beyond the cores costs every task on the node.
    pub contention: f64,
    /// How nodes leave and how tasks are placed. By default it follows the law: see [`Spec::platform`](super::Spec::platform).
    pub platform: Option<Platform>,
    /// Whether the output of tasks lives off the nodes, so that it is never lost or waited for.
    pub shuffle_service: bool,
    /// The time from ordering a node to its being up. A scenario that gives none takes [`Platform::typical_boot`].
    pub boot: Distribution,
    /// The extra work of as many first tasks as a node has slots, each time that it has come up.
    pub cold_start: f64,
    /// How long a node may drain before it leaves with whatever is on it: `None` for the platform's timeout, and
    /// infinity for as long as it takes.
    pub drain_timeout: Option<f64>,
    /// The time that a node takes to go once it has drained. It is paid for.
    pub release: f64,
    /// The kinds of the nodes from number 0 on. Nodes beyond the groups have speed 1, and the usual breakdowns.
    pub groups: Vec<NodeGroup>,
    /// Node `n` is on rack `n % racks`.
    pub racks: u32,
    /// The price of a node for an hour, in any currency.
    pub price: Option<f64>,
    /// The least time that a node is charged for, each time that it is ordered.
    pub billing_minimum: f64,
    /// Cheaper nodes that can be taken away.
    pub spot: Option<Spot>,
}

/// Nodes that cost less, and that their provider takes away at random.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Spot {
    /// The nodes that are not of the pool. Those from this number on are.
    pub on_demand: u32,
    /// The price of one for an hour.
    pub price: f64,
    /// The time from the end of a node's boot until it is taken away.
    pub lifetime: Distribution,
    /// The time until another can be had, which then boots. It is not paid for.
    pub gone: Distribution,
}

impl Spot {
    /// A pool that all nodes are of, and that replaces them at once.
    pub fn new(price: f64, lifetime: Distribution) -> Self {
        Self { on_demand: 0, price, lifetime, gone: Distribution::zero() }
    }
}

/// Consecutive nodes of one kind.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct NodeGroup {
    /// How many.
    pub nodes: u32,
    /// The seconds of work that one of their cores does in a second.
    pub speed: f64,
    /// Their uptime, if it is not that of [`Failures::breakdowns`].
    pub uptime: Option<Distribution>,
    /// Likewise their repair. All nodes share the crews.
    pub repair: Option<Distribution>,
}

impl NodeGroup {
    /// So many nodes of this speed.
    pub fn new(nodes: u32, speed: f64) -> Self {
        Self { nodes, speed, uptime: None, repair: None }
    }
}

impl Cluster {
    pub(super) fn new(nodes: Level<u32>) -> Self {
        Self {
            nodes,
            min_up: 1,
            cores: 1,
            slots: Slots::Shared(1),
            scheduler: Scheduler::Fifo,
            queues: Vec::new(),
            contention: 0.0,
            platform: None,
            shuffle_service: false,
            boot: Distribution::zero(),
            cold_start: 0.0,
            drain_timeout: None,
            release: 0.0,
            groups: Vec::new(),
            racks: 1,
            price: None,
            billing_minimum: 0.0,
            spot: None,
        }
    }

    /// The speed of each node by its number, without end.
    pub(crate) fn speeds(&self) -> impl Iterator<Item = f64> {
        let grouped = self.groups.iter().flat_map(|group| std::iter::repeat_n(group.speed, group.nodes as usize));
        grouped.chain(std::iter::repeat(1.0))
    }
}

/// How many tasks a node runs at once.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Slots {
    /// Slots that take either kind of task.
    Shared(u32),
    /// Slots set aside for each kind.
    Split {
        /// Slots for map tasks.
        map: u32,
        /// Slots for reduce tasks.
        reduce: u32,
    },
}

impl Slots {
    /// The slots that can take a map task.
    pub fn for_maps(self) -> u32 {
        let (Self::Shared(slots) | Self::Split { map: slots, .. }) = self;
        slots
    }

    /// The slots that can take a reduce task.
    pub fn for_reduces(self) -> u32 {
        let (Self::Shared(slots) | Self::Split { reduce: slots, .. }) = self;
        slots
    }

    /// All slots.
    pub fn total(self) -> u32 {
        match self {
            Self::Shared(slots) => slots,
            Self::Split { map, reduce } => map.saturating_add(reduce),
        }
    }
}

/// Which job gets a free slot. Ties go to the earliest admitted.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Scheduler {
    /// The earliest admitted.
    Fifo,
    /// The one with the fewest running tasks.
    Fair,
    /// One in its reduce phase, if there is any.
    ReduceFirst,
    /// The one with the least work in all, to seven significant figures.
    ShortestFirst,
    /// The one with the highest `priority`.
    Priority,
    /// Likewise, and it takes slots from jobs with a lower one. A suspended task keeps the work it has done.
    PreemptivePriority,
    /// The one with the least work left, which takes slots from jobs with more (SRPT).
    ShortestRemaining,
}

impl Scheduler {
    /// Whether a waiting job takes slots from those that rank behind it.
    pub(crate) fn preempts(self) -> bool {
        matches!(self, Self::PreemptivePriority | Self::ShortestRemaining)
    }
}

/// How nodes go down and come back.
#[derive(Clone, Debug, Default, PartialEq)]
#[non_exhaustive]
pub struct Failures {
    /// Failures that each node suffers by itself.
    pub breakdowns: Option<Breakdowns>,
    /// What becomes of an interrupted task.
    pub recovery: Recovery,
    /// Outages at given times.
    pub outages: Vec<Outage>,
    /// Failures that each rack suffers by itself. They need no crew.
    pub racks: Option<Breakdowns>,
    /// Outages of whole racks at given times.
    pub rack_outages: Vec<RackOutage>,
    /// Nodes that are off, cannot fail and are not paid for. One boots in place of a node that breaks down.
    pub spares: u32,
    /// Causes that fail several nodes at once.
    pub shocks: Vec<Shock>,
    /// The master, if it can fail.
    pub master: Option<Master>,
}

/// Each node, or each rack, alternates between an uptime and a repair.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Breakdowns {
    /// The time from coming up to failing, busy or idle.
    pub uptime: Distribution,
    /// The time a crew needs for one node.
    pub repair: Distribution,
    /// How many nodes can be repaired at once; `None` for all of them.
    pub crews: Option<u32>,
}

impl Breakdowns {
    /// With so many `crews`, or with as many as are needed.
    pub fn new(uptime: Distribution, repair: Distribution, crews: Option<u32>) -> Self {
        Self { uptime, repair, crews }
    }

    /// Whether chance decides when nodes are down.
    #[doc(hidden)]
    pub fn is_random(&self) -> bool {
        self.uptime.constant().and(self.repair.constant()).is_none()
    }
}

/// What becomes of a task whose node goes down.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum Recovery {
    /// It repeats the same work from the start, shuffle included.
    #[default]
    Restart,
    /// It keeps the work done.
    Resume,
    /// It starts over with a fresh draw of its work. A listed task has only the one.
    Redraw,
}

/// One node down for a given time. It needs no crew.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub struct Outage {
    /// The node's number.
    pub node: u32,
    /// When it goes down.
    pub at: f64,
    /// For how long.
    pub down: f64,
}

impl Outage {
    /// The node goes down `at` a time, for `down` seconds.
    pub fn new(node: u32, at: f64, down: f64) -> Self {
        Self { node, at, down }
    }
}

/// An [`Outage`] of every node on a rack.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub struct RackOutage {
    /// The rack's number.
    pub rack: u32,
    /// When it goes down.
    pub at: f64,
    /// For how long.
    pub down: f64,
}

impl RackOutage {
    /// The rack goes down `at` a time, for `down` seconds.
    pub fn new(rack: u32, at: f64, down: f64) -> Self {
        Self { rack, at, down }
    }
}

/// The proxy in front of the cluster.
#[derive(Clone, Debug, Default, PartialEq)]
#[non_exhaustive]
pub struct Admission {
    /// A job is rejected if this many are in the cluster; `None` for no limit.
    pub max_jobs: Option<Level<u32>>,
}
