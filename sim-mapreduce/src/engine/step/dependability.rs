//! Shocks strike, spares stand in, and masters take over from each other.

use super::Engine;
use crate::engine::fleet::NodeEvent;
use crate::engine::ids::NodeState;
use crate::engine::kernel::Timer;
use crate::engine::observers::Cause;
use crate::engine::profile::{Features as F, Profile};
use crate::model::hazard;

/// What can destroy replicas.
#[derive(Clone, Copy)]
pub(crate) enum Threat {
    /// This node breaks down, and loses its disk.
    Disk(usize),
    Shock(usize),
}

impl Engine {
    /// The nodes that are up or draining, in rising order.
    pub(crate) fn running_nodes(&self) -> Vec<usize> {
        Vec::from_iter((0..self.fleet.room()).filter(|&node| self.fleet.state(node).is_running()))
    }

    pub(super) fn strike(&mut self, kind: usize) {
        let up = self.running_nodes();
        let victims = self.shocks.as_mut().expect("they set this timer").strike(&mut self.clock, kind, up);
        self.explain(|_| Cause::Shock { nodes: victims.len() as u32 });
        for node in victims {
            self.explain(|_| Cause::Struck { node: node as u32 });
            self.break_down(node);
        }
    }

    /// Boots a spare in place of the node that has just broken down, if one is left.
    pub(super) fn call_spare(&mut self) {
        if self.fleet.roster().are_all_replaced() {
            let node = self.fleet.roster().lowest(NodeState::Absent).expect("there is room for the spares");
            self.explain(|_| Cause::SpareCalled { node: node as u32 });
            self.move_node(node, NodeEvent::Order);
        }
    }

    /// A node that is not needed comes up only to hand its replicas over.
    pub(super) fn end_repair(&mut self, node: usize) {
        let is_spare = self.fleet.roster().are_all_replaced();
        self.move_node(node, NodeEvent::RepairEnd);
        if is_spare {
            self.explain(|_| Cause::BecomesSpare { node: node as u32 });
            self.move_node(node, NodeEvent::Leave);
        }
        self.send_crews();
    }

    /// Whether tasks must wait for a master.
    #[inline(always)]
    pub(super) fn lacks_master(&self, p: impl Profile) -> bool {
        p.has(F::MASTER) && !self.fleet.roster().has_master()
    }

    pub(super) fn fail_master(&mut self, master: usize) {
        let masters = self.masters.as_mut().expect("they set this timer");
        let (was_active, fails_over) = (masters.active() == Some(master), masters.fail(&mut self.clock, master));
        self.explain(|_| Cause::MasterFailed { master: master as u32, was_active, fails_over });
        if was_active {
            self.fleet.set_has_master(self.clock.now(), false);
        }
    }

    pub(super) fn repair_master(&mut self, master: usize) {
        self.explain(|_| Cause::MasterRepaired { master: master as u32 });
        let successor = self.masters.as_mut().and_then(|masters| masters.bring_up(&mut self.clock, master));
        self.hand_over_to(successor);
    }

    pub(super) fn end_failover(&mut self) {
        let successor = self.masters.as_mut().and_then(|masters| masters.end_failover());
        self.hand_over_to(successor);
    }

    fn hand_over_to(&mut self, successor: Option<usize>) {
        let Some(master) = successor else { return };
        self.explain(|_| Cause::MasterActive { master: master as u32 });
        self.fleet.set_has_master(self.clock.now(), true);
        self.work_left.rouse();
    }

    pub(crate) fn has_master(&self) -> bool {
        self.fleet.roster().has_master()
    }

    /// For splitting: the spares that are left, the masters that are up, and those that are active.
    pub(crate) fn reserves(&self) -> [u32; 3] {
        let roster = self.fleet.roster();
        [roster.spares_left(), self.masters.as_ref().map_or(0, |masters| masters.up()), roster.has_master().into()]
    }
}

/// Forced failures.
impl Engine {
    /// The most replicas that any block lacks on disk. Lost blocks are left out.
    pub(crate) fn damage(&self) -> u32 {
        self.blocks.as_ref().map_or(0, |blocks| blocks.settings().pieces() - blocks.fewest_replicas()[1])
    }

    /// All that could now add to the damage or lose a block, each with its rate.
    pub(crate) fn threats(&self) -> Vec<(Threat, f64)> {
        let threat = |(timer, from, _)| {
            let (blocks, rate) = (self.blocks.as_ref()?, || Some(hazard(self.length(timer)?, self.time() - from)));
            match timer {
                Timer::Breakdown(node) if blocks.holds_weakest(node) => {
                    Some((Threat::Disk(node), blocks.settings().disk_loss * rate()?))
                }
                Timer::Shock(kind) => Some((Threat::Shock(kind), rate()?)),
                _ => None,
            }
        };
        self.clock.pending().filter_map(threat).collect()
    }

    /// Has a threat break down these nodes in this order, and destroy the disks of those that are marked.
    pub(crate) fn suffer(&mut self, threat: Threat, victims: &[(usize, bool)]) {
        self.intervene(|engine| {
            if let (Threat::Shock(kind), Some(shocks)) = (threat, &mut engine.shocks) {
                shocks.strike(&mut engine.clock, kind, Vec::new());
            }
            for &(node, loses_disk) in victims {
                engine.blocks.iter_mut().for_each(|blocks| blocks.decide_next_loss(loses_disk));
                engine.break_down(node);
            }
        });
    }
}
