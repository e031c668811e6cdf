//! Shocks, spares and masters.

use super::{NEVER, Reference, constant};

/// A master is up while it waits to fail.
#[derive(Clone)]
pub(super) struct Master {
    uptime_ends: f64,
    repair_ends: f64,
}

impl Reference<'_> {
    pub(super) fn start_shocks_and_masters(&mut self) {
        let failures = &self.model.failures;
        self.next_shocks = failures.shocks.iter().map(|shock| constant(&shock.every)).collect();
        if let Some(master) = &failures.master {
            let new = Master { uptime_ends: constant(&master.uptime), repair_ends: NEVER };
            self.masters = vec![new; master.standbys as usize + 1];
        }
    }

    pub(super) fn next_shock_or_master_event(&self) -> f64 {
        let of_masters = self.masters.iter().flat_map(|master| [master.uptime_ends, master.repair_ends]);
        of_masters.chain(self.next_shocks.iter().copied()).fold(self.failover_ends, f64::min)
    }

    pub(super) fn strike(&mut self) {
        for (kind, shock) in self.model.failures.shocks.iter().enumerate() {
            if self.is_due(self.next_shocks[kind]) {
                self.next_shocks[kind] = self.now + constant(&shock.every);
                for _ in 0..shock.nodes {
                    let up = Vec::from_iter((0..self.nodes.len()).filter(|&node| self.nodes[node].is_running()));
                    let Some(&any) = up.first() else { break };
                    let victim = self.chance.victims.pop_front().filter(|node| up.contains(node));
                    self.break_down(victim.unwrap_or(any));
                }
            }
        }
    }

    pub(super) fn tend_masters(&mut self) {
        let Some(settings) = &self.model.failures.master else { return };
        for number in 0..self.masters.len() {
            if self.is_due(self.masters[number].uptime_ends) {
                self.masters[number] =
                    Master { uptime_ends: NEVER, repair_ends: self.now + constant(&settings.repair) };
                if self.active_master == Some(number) {
                    self.active_master = None;
                    let draws = self.chance.failovers.pop_front().unwrap_or(true);
                    if settings.coverage == 1.0 || (settings.coverage > 0.0 && draws) {
                        self.failover_ends = self.now + constant(&settings.failover);
                    }
                }
            }
        }
        for number in 0..self.masters.len() {
            if self.is_due(self.masters[number].repair_ends) {
                self.masters[number] =
                    Master { uptime_ends: self.now + constant(&settings.uptime), repair_ends: NEVER };
                if self.active_master.is_none() {
                    self.activate(Some(number));
                }
            }
        }
        if self.is_due(self.failover_ends) {
            self.activate(self.masters.iter().position(|master| master.uptime_ends < NEVER));
        }
    }

    fn activate(&mut self, master: Option<usize>) {
        (self.active_master, self.failover_ends) = (master, NEVER);
        self.is_roused |= master.is_some();
    }
}
