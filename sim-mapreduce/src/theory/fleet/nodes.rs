//! The chain of the nodes with their crews, spares, shocks and racks. Nodes of one kind and rack are only counted.

use std::collections::BTreeMap;

use super::process::{Cycle, Process, Unit, Weighted, branch};
use crate::theory::math::phase_type::{OVER, Phase, Time};

/// The nodes of one kind on one rack.
#[derive(Clone, Copy, PartialEq)]
pub(super) struct Site<'a> {
    pub(super) cycle: &'a Cycle,
    pub(super) rack: u16,
    /// How many there are at the start, and how many numbers there are for them.
    pub(super) nodes: u32,
    pub(super) room: u32,
}

#[derive(Clone, Copy)]
pub(super) struct Rules<'a> {
    /// In the order of their numbers, if there are spares.
    pub(super) sites: &'a [Site<'a>],
    pub(super) crews: u32,
    pub(super) spares: u32,
    pub(super) boot: &'a Time,
    /// The time between the shocks of each kind, and the nodes that one fails.
    pub(super) shocks: &'a [(Time, u32)],
    /// None if racks do not fail.
    pub(super) racks: Option<&'a Cycle>,
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
enum Node {
    Up(Phase),
    Repairing(Phase),
    Booting(Phase),
    /// Sound, and up as soon as its rack is.
    Ready,
    /// A spare that is about to boot.
    Called,
}

#[derive(Clone, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(super) struct State {
    /// How many nodes of each site are doing what.
    nodes: BTreeMap<(u16, Node), u32>,
    /// The line for a crew, in runs of so many nodes of one site.
    line: Vec<(u16, u32)>,
    racks: Vec<Unit>,
    shocks: Vec<Phase>,
    /// The nodes that a shock has yet to fail.
    strikes: u32,
}

impl State {
    fn count(&self, holds: impl Fn(Node) -> bool) -> u32 {
        self.nodes.iter().filter(|entry| holds(entry.0.1)).map(|entry| entry.1).sum()
    }

    fn up(&self) -> u32 {
        self.count(|node| matches!(node, Node::Up(_)))
    }

    fn in_repair(&self) -> u32 {
        self.count(|node| matches!(node, Node::Repairing(_)))
    }

    fn broken(&self) -> u32 {
        self.in_repair() + self.line.iter().map(|run| run.1).sum::<u32>()
    }

    fn add(&mut self, site: u16, node: Node) {
        *self.nodes.entry((site, node)).or_default() += 1;
    }

    fn take(&mut self, site: u16, node: Node) {
        if let Some(count @ 2..) = self.nodes.remove(&(site, node)) {
            self.nodes.insert((site, node), count - 1);
        }
    }

    /// One such node goes on to one of `phases`.
    fn turn(&self, (site, node): (u16, Node), phases: &[(f64, Phase)], to: fn(Phase) -> Node) -> Weighted<Self> {
        branch(self, phases, |next, phase| {
            next.take(site, node);
            next.add(site, to(phase));
        })
    }

    /// The numbers that the nodes of a site take up.
    fn present(&self, site: u16) -> u32 {
        let waiting = self.line.iter().filter(|run| run.0 == site).map(|run| run.1);
        self.nodes.iter().filter(|entry| entry.0.0 == site).map(|entry| *entry.1).chain(waiting).sum()
    }

    fn is_powered(&self, rack: u16) -> bool {
        self.racks.get(usize::from(rack)).is_none_or(|rack| rack.is_up)
    }
}

impl Rules<'_> {
    /// The share of time with each number of nodes up.
    pub(super) fn shares(&self, limit: usize) -> Result<Vec<f64>, String> {
        let racks = self.sites.iter().map(|site| usize::from(site.rack) + 1).max().unwrap_or(0);
        let filled = (0..).zip(self.sites).filter(|site| site.1.nodes > 0);
        let first = State {
            nodes: filled.map(|(number, site)| ((number, Node::Up(site.cycle.first().phase)), site.nodes)).collect(),
            line: Vec::new(),
            racks: self.racks.iter().flat_map(|cycle| vec![cycle.first(); racks]).collect(),
            shocks: self.shocks.iter().map(|shock| shock.0.start[0].1).collect(),
            strikes: 0,
        };
        let mut shares = vec![0.0; first.up() as usize + 1];
        self.long_run(first, limit)?.into_iter().for_each(|(share, state)| shares[state.up() as usize] += share);
        Ok(shares)
    }

    fn site(&self, number: u16) -> &Site<'_> {
        &self.sites[usize::from(number)]
    }

    fn failed(&self, state: &State, (site, node): (u16, Node)) -> State {
        let mut next = state.clone();
        next.take(site, node);
        match next.line.last_mut() {
            Some(run) if run.0 == site => run.1 += 1,
            _ => next.line.push((site, 1)),
        }
        if next.broken() <= self.spares {
            // It takes the lowest free number.
            let free = (0..).zip(self.sites).find(|(number, site)| next.present(*number) < site.room);
            next.add(free.expect("there is a number for every spare").0, Node::Called);
        }
        next.strikes = next.strikes.saturating_sub(1).min(next.up());
        next
    }

    fn of_shocks(&self, state: &State) -> Option<Weighted<State>> {
        let up = state.up();
        if let Some(kind) = state.shocks.iter().position(|&phase| phase == OVER) {
            let (every, nodes) = &self.shocks[kind];
            return Some(branch(state, &every.start, |next, to| {
                (next.shocks[kind], next.strikes) = (to, up.min(*nodes))
            }));
        }
        let victims = state.nodes.iter().filter(|entry| matches!(entry.0.1, Node::Up(_)));
        let struck = victims.map(|(&node, &count)| (f64::from(count) / f64::from(up), self.failed(state, node)));
        (state.strikes > 0).then(|| struck.collect())
    }

    fn of_racks(&self, state: &State) -> Option<Weighted<State>> {
        let number = state.racks.iter().position(|rack| rack.phase == OVER)?;
        let is_up = !state.racks[number].is_up;
        Some(branch(state, &self.racks?.time(is_up).start, |next, phase| {
            next.racks[number] = Unit { is_up, phase };
            // An outage ends the uptime of a node, and another begins when it is back.
            for ((site, node), count) in std::mem::take(&mut next.nodes) {
                let is_stopped = usize::from(self.site(site).rack) == number && matches!(node, Node::Up(_));
                *next.nodes.entry((site, if is_stopped { Node::Ready } else { node })).or_default() += count;
            }
        }))
    }

    fn of_nodes(&self, state: &State) -> Option<Weighted<State>> {
        state.nodes.keys().find_map(|&(site, node)| {
            Some(match node {
                Node::Up(OVER) => vec![(1.0, self.failed(state, (site, node)))],
                Node::Repairing(OVER) if state.broken() <= self.spares => {
                    branch(state, &[(1.0, OVER)], |next, _| next.take(site, node))
                }
                Node::Repairing(OVER) | Node::Booting(OVER) => {
                    state.turn((site, node), &[(1.0, OVER)], |_| Node::Ready)
                }
                Node::Ready if state.is_powered(self.site(site).rack) => {
                    state.turn((site, node), &self.site(site).cycle.uptime.start, Node::Up)
                }
                Node::Called => state.turn((site, node), &self.boot.start, Node::Booting),
                _ => return None,
            })
        })
    }

    fn of_crews(&self, state: &State) -> Option<Weighted<State>> {
        let &(site, _) = state.line.first().filter(|_| state.in_repair() < self.crews)?;
        Some(branch(state, &self.site(site).cycle.repair.start, |next, phase| {
            next.line[0].1 -= 1;
            next.line.retain(|run| run.1 > 0);
            next.add(site, Node::Repairing(phase));
        }))
    }
}

impl Process for Rules<'_> {
    type State = State;

    fn moves(&self, state: &State) -> Weighted<State> {
        let mut moves = Vec::new();
        for (&(site, node), &count) in &state.nodes {
            let (time, phase, to): (_, _, fn(Phase) -> Node) = match node {
                Node::Up(phase) => (&self.site(site).cycle.uptime, phase, Node::Up),
                Node::Repairing(phase) => (&self.site(site).cycle.repair, phase, Node::Repairing),
                Node::Booting(phase) => (self.boot, phase, Node::Booting),
                Node::Ready | Node::Called => continue,
            };
            let turns = state.turn((site, node), &time.moves[usize::from(phase)], to);
            moves.extend(turns.into_iter().map(|(rate, next)| (rate * f64::from(count), next)));
        }
        for (number, (&rack, cycle)) in state.racks.iter().zip(self.racks.iter().cycle()).enumerate() {
            moves.extend(branch(state, cycle.moves(rack), |next, to| next.racks[number].phase = to));
        }
        for (kind, (&phase, (every, _))) in state.shocks.iter().zip(self.shocks).enumerate() {
            moves.extend(branch(state, &every.moves[usize::from(phase)], |next, to| next.shocks[kind] = to));
        }
        moves
    }

    fn consequence(&self, state: &State) -> Option<Weighted<State>> {
        [Self::of_shocks, Self::of_racks, Self::of_nodes, Self::of_crews].iter().find_map(|of| of(self, state))
    }

    fn level(state: &State) -> u32 {
        state.broken()
    }
}
