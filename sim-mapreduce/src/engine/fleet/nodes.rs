//! Moves each node through its states, and keeps the timers, crews and counts that go with them.

use std::collections::{BTreeSet, VecDeque};

use sim_core::{LevelCursor, Seed, Stream};

use super::bill::Bill;
use super::roster::Roster;
use super::state::{Fault, Hold, NodeEvent, State};
use crate::engine::ids::NodeState;
use crate::engine::kernel::{Clock, Draw, LevelStream, Owner, Timer};
use crate::model::{Departure, Model, Spot, Victim};

/// The master looks for silent nodes so often within `node_expiry`, as `AbstractLivelinessMonitor` does.
const CHECKS_PER_EXPIRY: f64 = 3.0;

#[derive(Clone)]
pub(crate) struct Fleet {
    model: Model,
    departure: Departure,
    seed: Seed,
    size: LevelCursor<u32>,
    nodes: Vec<Node>,
    roster: Roster,
    bill: Bill,
    /// The breakdowns that no crew has come to, oldest first, each with its node. Some of those nodes have left.
    unattended: VecDeque<(u64, usize)>,
    busy_crews: u32,
    breakdowns: u64,
    /// Where the newest leaves first, the nodes that are up in the order they came up.
    seniority: Option<BTreeSet<(u64, usize)>>,
    comings_up: u64,
}

#[derive(Clone)]
struct Node {
    state: State,
    /// The numbers of its latest breakdown, and of its latest coming up.
    breakdown: u64,
    coming_up: u64,
    streams: Streams,
}

#[derive(Clone)]
struct Streams {
    uptime: Stream,
    repair: Stream,
    boot: Stream,
    /// The lifetimes of spot nodes, and the waits for their replacements.
    spot: Stream,
}

impl Streams {
    fn new(nodes: Seed, node: usize) -> Self {
        let own = nodes.child(node as u64);
        let [uptime, repair, boot, spot] =
            [Draw::Uptime, Draw::Repair, Draw::Boot, Draw::Spot].map(|it| it.stream(own));
        Self { uptime, repair, boot, spot }
    }
}

/// The spot pool, if `node` is of it.
fn spot_pool(model: &Model, node: usize) -> Option<&Spot> {
    model.cluster.spot.as_ref().filter(|spot| node >= spot.on_demand as usize)
}

impl Fleet {
    /// With no node yet.
    pub(crate) fn new(model: &Model, replication: Seed) -> Self {
        let departure = model.departure();
        Self {
            model: model.clone(),
            departure,
            seed: Owner::Nodes.seed(replication),
            size: LevelStream::Size.cursor(&model.cluster.nodes, replication),
            nodes: Vec::new(),
            roster: Roster::new(model.cluster.min_up, model.failures.spares),
            bill: Bill::default(),
            unattended: VecDeque::new(),
            busy_crews: 0,
            breakdowns: 0,
            seniority: (departure.victim == Victim::Blind).then(BTreeSet::new),
            comings_up: 0,
        }
    }

    /// Makes room for nodes `0..count`. New ones are absent.
    pub(crate) fn grow(&mut self, count: usize) {
        let absent =
            |node| Node { state: State::Absent, breakdown: 0, coming_up: 0, streams: Streams::new(self.seed, node) };
        self.nodes.extend((self.nodes.len()..count).map(absent));
        self.roster.grow(count);
    }

    /// Moves a node on an event. Returns what it was, and what it is now.
    pub(crate) fn apply(&mut self, clock: &mut Clock, node: usize, event: NodeEvent) -> [NodeState; 2] {
        let Some(before) = self.nodes.get(node).map(|node| node.state) else { return [NodeState::Absent; 2] };
        self.breakdowns += u64::from(event == NodeEvent::Breakdown);
        self.enter(clock, node, before.after(event), event)
    }

    /// Puts up a node that is there at time 0, and needs no boot.
    pub(crate) fn install(&mut self, clock: &mut Clock, node: usize) -> [NodeState; 2] {
        self.enter(clock, node, State::Up, NodeEvent::BootEnd)
    }

    fn enter(&mut self, clock: &mut Clock, node: usize, after: State, event: NodeEvent) -> [NodeState; 2] {
        let (now, before) = (clock.now(), std::mem::replace(&mut self.nodes[node].state, after));
        if before.fault() != after.fault() {
            self.follow_fault(clock, node, [before.fault(), after.fault()], event);
        }
        if before.outage() != after.outage() {
            clock.at(after.outage().map_or(f64::INFINITY, |ends| ends[0].max(ends[1])), Timer::OutageEnd(node));
        }
        if std::mem::discriminant(&before) != std::mem::discriminant(&after) {
            self.end_state(clock, node, before, after);
            self.begin_state(clock, node, before, after);
            self.roster.set(now, node, before.ordered(), after.ordered());
        }
        let change = [before.actual(), after.actual()];
        match change.map(|state| state == NodeState::Absent) {
            [true, false] => self.bill.start(now, node, spot_pool(&self.model, node).is_some()),
            // The provider ends the lease, so nothing more is due.
            [false, true] if event == NodeEvent::Reclaim => self.bill.stop(now, node, 0.0, 0.0),
            [false, true] => {
                let release = if before == State::Booting { 0.0 } else { self.departure.release };
                self.bill.stop(now, node, release, self.model.cluster.billing_minimum);
            }
            _ => {}
        }
        change
    }

    /// Calls off what a node was waiting for.
    fn end_state(&mut self, clock: &mut Clock, node: usize, before: State, after: State) {
        match before {
            State::Absent => {}
            State::Awaited => clock.cancel(Timer::Replacement(node)),
            State::Booting => clock.cancel(Timer::BootEnd(node)),
            State::Up => _ = self.seniority.as_mut().map(|nodes| nodes.remove(&(self.nodes[node].coming_up, node))),
            State::Draining => [Timer::Drained, Timer::DrainTimeout].into_iter().for_each(|it| clock.cancel(it(node))),
            State::Down { .. } if self.model.hadoop.node_expiry > 0.0 => clock.cancel(Timer::Expiry(node)),
            State::Down { .. } => {}
        }
        if before.actual().is_running() && !after.actual().is_running() {
            clock.cancel(Timer::Breakdown(node));
        }
        if after.actual() == NodeState::Absent {
            clock.cancel(Timer::Reclaim(node));
        }
    }

    /// Sets the timers of a node's new state.
    fn begin_state(&mut self, clock: &mut Clock, node: usize, before: State, after: State) {
        let (model, Node { streams, coming_up, .. }) = (&self.model, &mut self.nodes[node]);
        match after {
            State::Absent => {}
            State::Awaited => {
                let spot = spot_pool(model, node).expect("only a spot node is taken away");
                clock.after(spot.gone.sample(&mut streams.spot), Timer::Replacement(node));
            }
            State::Booting => clock.after(model.cluster.boot.sample(&mut streams.boot), Timer::BootEnd(node)),
            State::Up => {
                if let Some(kind) = model.node_kind(node).filter(|_| before != State::Draining) {
                    clock.after(kind.uptime.sample(&mut streams.uptime), Timer::Breakdown(node));
                }
                if let Some(spot) = spot_pool(model, node).filter(|_| matches!(before, State::Absent | State::Booting))
                {
                    clock.after(spot.lifetime.sample(&mut streams.spot), Timer::Reclaim(node));
                }
                if let Some(nodes) = &mut self.seniority {
                    (*coming_up, self.comings_up) = (self.comings_up, self.comings_up + 1);
                    nodes.insert((*coming_up, node));
                }
            }
            State::Draining => {
                self.departure.timeout.into_iter().for_each(|it| clock.after(it, Timer::DrainTimeout(node)))
            }
            State::Down { .. } => {
                let expiry = model.hadoop.node_expiry;
                if expiry > 0.0 {
                    clock.at(clock.next_tick(expiry / CHECKS_PER_EXPIRY, 0.0) + expiry, Timer::Expiry(node));
                }
            }
        }
    }

    fn follow_fault(&mut self, clock: &mut Clock, node: usize, [before, after]: [Option<Fault>; 2], event: NodeEvent) {
        self.roster.count_broken(i32::from(after.is_some()) - i32::from(before.is_some()));
        if before == Some(Fault::InRepair) {
            self.busy_crews -= 1;
            (event != NodeEvent::RepairEnd).then(|| clock.cancel(Timer::RepairEnd(node)));
        }
        match after {
            Some(Fault::AwaitsCrew) => {
                self.nodes[node].breakdown = self.breakdowns;
                self.unattended.push_back((self.breakdowns, node));
            }
            Some(Fault::InRepair) => self.busy_crews += 1,
            None => {}
        }
    }

    /// Sends a crew to the node that has waited longest, if there are both. Returns the node and the repair's end.
    pub(crate) fn send_crew(&mut self, clock: &mut Clock) -> Option<(usize, f64)> {
        let settings = self.model.failures.breakdowns.as_ref()?;
        settings.crews.is_none_or(|crews| self.busy_crews < crews).then_some(())?;
        let node = loop {
            let (breakdown, node) = self.unattended.pop_front()?;
            if self.awaits_crew(node) && self.nodes[node].breakdown == breakdown {
                break node;
            }
        };
        let repair = self.model.node_kind(node)?.repair.sample(&mut self.nodes[node].streams.repair);
        self.apply(clock, node, NodeEvent::CrewArrives);
        clock.after(repair, Timer::RepairEnd(node));
        Some((node, clock.now() + repair))
    }

    pub(crate) fn set_has_master(&mut self, now: f64, has_master: bool) {
        self.roster.set_has_master(now, has_master);
    }

    pub(crate) fn awaits_crew(&self, node: usize) -> bool {
        self.nodes.get(node).is_some_and(|node| node.state.fault() == Some(Fault::AwaitsCrew))
    }

    /// Whether the breakdown of its rack keeps a node down beyond this instant.
    pub(crate) fn is_held_by_rack(&self, clock: &Clock, node: usize) -> bool {
        self.nodes[node].state.outage().is_some_and(|ends| !clock.is_due(ends[Hold::Rack as usize]))
    }

    pub(crate) fn state(&self, node: usize) -> NodeState {
        self.nodes.get(node).map_or(NodeState::Absent, |node| node.state.actual())
    }

    /// No node has a number this high.
    pub(crate) fn room(&self) -> usize {
        self.nodes.len()
    }

    #[inline]
    pub(crate) fn roster(&self) -> &Roster {
        &self.roster
    }

    #[inline]
    pub(crate) fn departure(&self) -> &Departure {
        &self.departure
    }

    pub(crate) fn breakdowns(&self) -> u64 {
        self.breakdowns
    }

    pub(crate) fn busy_crews(&self) -> u32 {
        self.busy_crews
    }

    /// The node-seconds that were paid for, and their cost.
    pub(crate) fn paid(&self, now: f64) -> (f64, f64) {
        let cluster = &self.model.cluster;
        self.bill.until(now, [cluster.price, cluster.spot.as_ref().map(|spot| spot.price)])
    }

    /// The node that came up last, where that one leaves first.
    pub(crate) fn newest(&self) -> Option<usize> {
        Some(self.seniority.as_ref()?.last()?.1)
    }

    /// The node that leaves in place of `node`: spot nodes go first.
    pub(crate) fn spare_on_demand(&self, node: usize) -> usize {
        let is_spot = |node: &usize| spot_pool(&self.model, *node).is_some();
        [Some(node), self.roster.highest(NodeState::Up)].into_iter().flatten().find(is_spot).unwrap_or(node)
    }

    /// When the scenario's size next changes, or infinity.
    pub(crate) fn next_step(&self) -> f64 {
        self.size.next_time()
    }

    /// Moves the scenario's size to its next value, and returns that.
    pub(crate) fn step(&mut self) -> u32 {
        self.size.advance();
        self.size.value()
    }

    pub(crate) fn fork(&mut self, now: f64, fork: Seed) {
        self.size.redraw(now, LevelStream::Size.seed(fork));
        self.seed = Owner::Nodes.seed(fork);
        self.nodes.iter_mut().enumerate().for_each(|(number, node)| node.streams = Streams::new(self.seed, number));
    }
}
