//! The nodes: their uptimes, the crews, spares, boots and drains.

use std::collections::BTreeSet;

use super::hazards::{Blow, Hazards};
use super::rules::Rules;
use super::table::{Dice, Part};
use crate::theory::math::phase_type::{OVER, Phase};

#[derive(Clone, Default, PartialEq, Eq, Hash)]
pub(super) struct Fleet {
    /// By their numbers, or sorted if they are pooled.
    pub(super) nodes: Vec<Node>,
    hazards: Hazards,
    /// The nodes that a shock has yet to fail.
    strikes: u32,
    /// The nodes that stay down for as long as their racks do.
    held: BTreeSet<u16>,
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(super) enum Node {
    Up(Phase),
    Draining(Phase),
    Repairing(Phase),
    /// With its place in line for a crew. Pooled nodes all have the place 0.
    Broken(u16),
    Booting(Phase),
    /// Sound, and up as soon as its rack is.
    Held,
    Absent,
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) enum Change {
    /// Adds a node that is up at time 0.
    Start,
    /// Starts the clocks of the shocks, racks and masters.
    Arm,
    /// Ends the uptime of the first node that has any left.
    Doom,
    /// A race between all uptimes, repairs and boots.
    Race,
    /// Has a shock pick its next node, or a rack go down.
    Strike,
    /// Takes down the first node whose uptime is over, or whose rack has gone down.
    Fail,
    /// Brings up the first node whose repair or boot is over, or else ends the outage of a rack.
    Mend,
    Grow,
    Drain(u16),
    Remove(u16),
}

pub(super) struct Facts {
    /// Draining ones included.
    pub(super) up: u32,
    pub(super) down: u32,
    /// The ordered size.
    pub(super) size: u32,
    pub(super) failing: Option<u16>,
    pub(super) is_mended: bool,
    pub(super) is_struck: bool,
    pub(super) has_master: bool,
    /// For each node, or for the one pool, how many nodes take tasks there. None does without a master.
    pub(super) takers: Vec<u32>,
}

impl Node {
    pub(super) fn is_down(self) -> bool {
        matches!(self, Self::Repairing(_) | Self::Broken(_) | Self::Held)
    }

    fn is_broken(self) -> bool {
        matches!(self, Self::Repairing(_) | Self::Broken(_))
    }

    fn is_running(self) -> bool {
        matches!(self, Self::Up(_) | Self::Draining(_))
    }

    fn is_failing(self) -> bool {
        matches!(self, Self::Up(OVER) | Self::Draining(OVER))
    }

    /// The same node at the end of its uptime.
    fn doomed(self) -> Self {
        if let Self::Draining(_) = self { Self::Draining(OVER) } else { Self::Up(OVER) }
    }

    fn is_mended(self) -> bool {
        matches!(self, Self::Repairing(OVER) | Self::Booting(OVER))
    }

    fn moves(self, number: usize, rules: &Rules) -> impl Iterator<Item = (f64, Self)> {
        let cycle = rules.cycle(number);
        let (time, phase, with): (_, _, fn(Phase) -> Self) = match self {
            Self::Up(phase) => (&cycle.uptime, phase, Self::Up),
            Self::Draining(phase) => (&cycle.uptime, phase, Self::Draining),
            Self::Repairing(phase) => (&cycle.repair, phase, Self::Repairing),
            Self::Booting(phase) => (&rules.boot, phase, Self::Booting),
            Self::Broken(_) | Self::Held | Self::Absent => (&rules.boot, OVER, Self::Booting),
        };
        time.moves.get(usize::from(phase)).into_iter().flatten().map(move |&(rate, next)| (rate, with(next)))
    }
}

impl Fleet {
    fn count(&self, holds: impl Fn(Node) -> bool) -> usize {
        self.nodes.iter().filter(|&&node| holds(node)).count()
    }

    /// Gives the free crews to the first nodes in line, and moves the rest up.
    fn send_crews(&mut self, rules: &Rules, dice: &mut Dice) {
        let free = rules.crews - self.count(|node| matches!(node, Node::Repairing(_)));
        let mut line: Vec<_> =
            self.nodes.iter_mut().zip(0..).filter(|node| matches!(node.0, Node::Broken(_))).collect();
        line.sort();
        for (place, (node, number)) in line.into_iter().enumerate() {
            *node = match place.checked_sub(free) {
                None => Node::Repairing(dice.pick(&rules.cycle(number).repair.start)),
                Some(place) => Node::Broken(if rules.is_pooled { 0 } else { place as u16 }),
            };
        }
    }

    /// Orders a node under the lowest free number.
    fn boot(&mut self, rules: &Rules, dice: &mut Dice) {
        self.nodes.push(Node::Absent);
        let number = self.nodes.iter().position(|&node| node == Node::Absent).expect("one was added");
        self.nodes[number] = Node::Booting(dice.pick(&rules.boot.start));
    }

    fn bring_up(&mut self, number: usize, rules: &Rules, dice: &mut Dice) {
        self.nodes[number] = match self.held.contains(&(number as u16)) {
            true => Node::Held,
            false => Node::Up(dice.pick(&rules.cycle(number).uptime.start)),
        };
    }

    fn failing(&self) -> Option<usize> {
        self.nodes.iter().position(|node| node.is_failing())
    }

    /// Nodes that are alike, each run with the number of its first.
    fn runs<'a>(&'a self, rules: &Rules) -> impl Iterator<Item = (usize, &'a [Node])> + use<'a> {
        let is_pooled = rules.is_pooled;
        self.nodes
            .chunk_by(move |a, b| is_pooled && a == b)
            .scan(0, |next, alike| Some((std::mem::replace(next, *next + alike.len()), alike)))
    }

    fn race(&mut self, rules: &Rules, dice: &mut Dice) {
        let (mut moves, mut hazards) = (Vec::new(), self.hazards.moves(rules));
        for (number, alike) in self.runs(rules) {
            moves.extend(
                alike[0].moves(number, rules).map(|(rate, next)| (rate * alike.len() as f64, (number, Some(next)))),
            );
        }
        moves.extend(hazards.iter().enumerate().map(|(number, hazard)| (hazard.0, (number, None))));
        match dice.race(&moves) {
            Some((number, Some(next))) => self.nodes[number] = next,
            Some((number, None)) => self.hazards = hazards.swap_remove(number).1,
            None => {}
        }
    }

    fn strike(&mut self, rules: &Rules, dice: &mut Dice) {
        let running = self.count(Node::is_running);
        if self.strikes > 0 {
            let runs = self.runs(rules).filter(|run| run.1[0].is_running());
            let victim =
                dice.pick(&Vec::from_iter(runs.map(|(first, alike)| (alike.len() as f64 / running as f64, first))));
            (self.nodes[victim], self.strikes) = (self.nodes[victim].doomed(), self.strikes - 1);
            return;
        }
        match self.hazards.strike(rules, dice).expect("a blow is due") {
            Blow::Shock(nodes) => self.strikes = nodes.min(running as u32),
            // A node that is still booting is spared.
            Blow::Rack(rack) => {
                for number in self.on_rack(rack, rules) {
                    let node = self.nodes[number];
                    self.held.extend((node.is_running() || node.is_down()).then_some(number as u16));
                    self.nodes[number] = if node.is_running() { node.doomed() } else { node };
                }
            }
        }
    }

    fn on_rack(&self, rack: usize, rules: &Rules) -> impl Iterator<Item = usize> + use<> {
        (rack..self.nodes.len()).step_by(rules.racks.as_ref().map_or(1, |racks| racks.0))
    }

    fn fail(&mut self, rules: &Rules, dice: &mut Dice) {
        let number = self.failing().expect("a node is failing");
        self.nodes[number] = match self.nodes[number] {
            Node::Draining(_) => Node::Absent,
            _ if self.held.contains(&(number as u16)) => Node::Held,
            _ => Node::Broken(u16::MAX),
        };
        if self.nodes[number].is_broken() && self.count(Node::is_broken) <= rules.spares {
            self.boot(rules, dice);
        }
    }

    fn mend(&mut self, rules: &Rules, dice: &mut Dice) {
        match self.nodes.iter().position(|node| node.is_mended()) {
            Some(number) if self.nodes[number].is_broken() && self.count(Node::is_broken) <= rules.spares => {
                self.nodes[number] = Node::Absent;
            }
            Some(number) => self.bring_up(number, rules, dice),
            None => {
                let rack = self.hazards.switch_rack(false, rules, dice).expect("something is mended");
                for number in self.on_rack(rack, rules) {
                    self.held.remove(&(number as u16));
                    if self.nodes[number] == Node::Held {
                        self.bring_up(number, rules, dice);
                    }
                }
            }
        }
    }

    /// As in `2 up, 1 in repair in phase 2`, or node by node if they are not pooled.
    pub(super) fn describe(&self, rules: &Rules) -> String {
        let words = self.runs(rules).map(|(number, alike)| {
            let cycle = rules.cycle(number);
            let (word, phase) = match alike[0] {
                Node::Up(phase) => ("up", (cycle.uptime.moves.len() > 1).then_some(phase)),
                Node::Draining(phase) => ("draining", (cycle.uptime.moves.len() > 1).then_some(phase)),
                Node::Repairing(phase) => ("in repair", (cycle.repair.moves.len() > 1).then_some(phase)),
                Node::Booting(phase) => ("booting", (rules.boot.moves.len() > 1).then_some(phase)),
                Node::Broken(place) if !rules.is_pooled => return format!("number {} for a crew", place + 1),
                Node::Broken(_) => ("waiting for a crew", None),
                Node::Held => ("down with its rack", None),
                Node::Absent => ("absent", None),
            };
            let count = if rules.is_pooled { format!("{} ", alike.len()) } else { String::new() };
            format!("{count}{word}{}", phase.map_or(String::new(), |phase| format!(" in phase {phase}")))
        });
        words.chain(self.hazards.describe()).collect::<Vec<_>>().join(", ")
    }
}

impl Part for Fleet {
    type Change = Change;
    type Facts = Facts;

    fn change(&mut self, change: Change, rules: &Rules, dice: &mut Dice) {
        match change {
            Change::Start => self.nodes.push(Node::Up(dice.pick(&rules.cycle(self.nodes.len()).uptime.start))),
            Change::Arm => self.hazards = Hazards::new(rules, dice),
            Change::Doom => {
                if let Some(node) = self.nodes.iter_mut().find(|node| !node.is_failing()) {
                    *node = Node::Up(OVER);
                }
            }
            Change::Race => self.race(rules, dice),
            Change::Strike => self.strike(rules, dice),
            Change::Fail => self.fail(rules, dice),
            Change::Mend => self.mend(rules, dice),
            Change::Grow => match self.nodes.iter_mut().find(|node| matches!(node, Node::Draining(_))) {
                Some(node @ &mut Node::Draining(phase)) => *node = Node::Up(phase),
                _ => self.boot(rules, dice),
            },
            Change::Drain(number) => {
                if let node @ &mut Node::Up(phase) = &mut self.nodes[usize::from(number)] {
                    *node = Node::Draining(phase);
                }
            }
            Change::Remove(number) => self.nodes[usize::from(number)] = Node::Absent,
        }
        self.send_crews(rules, dice);
        self.held.retain(|&number| self.nodes[usize::from(number)] != Node::Absent);
        if rules.is_pooled {
            self.nodes.sort();
        }
        while self.nodes.pop_if(|node| *node == Node::Absent).is_some() {}
    }

    fn facts(&self, rules: &Rules) -> Facts {
        let has_master = self.hazards.has_master();
        let takes = |node| has_master && matches!(node, Node::Up(_));
        Facts {
            up: self.count(Node::is_running) as u32,
            down: self.count(Node::is_down) as u32,
            size: self.count(|node| !matches!(node, Node::Draining(_) | Node::Absent)) as u32,
            failing: self.failing().map(|number| number as u16),
            is_mended: self.count(Node::is_mended) > 0 || self.hazards.mends(),
            is_struck: self.strikes > 0 || self.hazards.strikes(),
            has_master,
            takers: match rules.is_pooled {
                true => vec![self.count(takes) as u32],
                false => self.nodes.iter().map(|&node| takes(node).into()).collect(),
            },
        }
    }

    fn size(&self) -> usize {
        self.nodes.len() / 2
    }
}
