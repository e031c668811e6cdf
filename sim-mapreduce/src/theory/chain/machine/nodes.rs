//! Nodes fail under their tasks, join and leave.

use super::Machine;
use crate::theory::chain::fleet::{self, Node};
use crate::theory::chain::job;
use crate::theory::chain::rules::SIZE;
use crate::theory::chain::state::{Batch, count_loads};

impl Machine {
    /// Interrupts the tasks of a node that fails. In a pool it is any of those that are up.
    pub(super) fn evict(&mut self, node: u16) {
        if !self.rules.is_pooled {
            return (0..self.state.line.len()).for_each(|place| self.change_job(place, job::Change::Evict(node)));
        }
        let up = self.fleets.facts(self.state.fleet).up;
        let (mut victims, mut idle) = (Vec::new(), up);
        for (place, &Batch { job, copies }) in self.state.line.iter().enumerate() {
            let running = self.jobs.facts(job).running;
            let chance = f64::from(running) / f64::from(up);
            victims.extend((0..if running > 0 { copies } else { 0 }).map(|copy| (chance, Some((place, copy)))));
            idle -= running * copies;
        }
        victims.extend((idle > 0).then(|| (f64::from(idle) / f64::from(up), None)));
        if let Some((place, copy)) = self.dice.pick(&victims) {
            let place = self.state.single_out(place, copy);
            self.change_job(place, job::Change::EvictOne);
        }
    }

    /// Follows a step of the size, and lets draining nodes leave once they are empty.
    pub(super) fn resize(&mut self, has_stepped: bool) {
        count_loads(&mut self.loads, &self.state, &self.jobs, &self.rules);
        let wanted = self.rules.sizes[self.level(self.state.source, SIZE)];
        while self.work() <= self.most_work {
            let size = self.fleets.facts(self.state.fleet).size;
            let nodes = || (0..).zip(self.fleets.part(self.state.fleet).nodes.iter().copied());
            let tasks = |number: u16| self.loads[usize::from(number)].iter().sum::<u32>();
            let last = |holds: fn(Node) -> bool| nodes().filter(|node| holds(node.1)).last();
            let change = match nodes().find(|&(number, node)| matches!(node, Node::Draining(_)) && tasks(number) == 0) {
                Some((number, _)) => fleet::Change::Remove(number),
                None if !has_stepped || size == wanted => return,
                None if size < wanted => fleet::Change::Grow,
                None => match last(|node| matches!(node, Node::Booting(_))).or(last(Node::is_down)) {
                    Some((number, _)) => fleet::Change::Remove(number),
                    None => {
                        let up = nodes().filter(|node| matches!(node.1, Node::Up(_))).map(|node| node.0);
                        let idlest = up.max_by_key(|&number| std::cmp::Reverse(tasks(number)));
                        fleet::Change::Drain(idlest.expect("a cluster that shrinks has a node"))
                    }
                },
            };
            self.change_fleet(change);
        }
    }
}
