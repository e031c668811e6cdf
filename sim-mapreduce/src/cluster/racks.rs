//! A rack that goes down puts each of its nodes in an outage.

use sim_core::{Seed, Stream};

use super::instant::Timer;
use super::streams::{Draw, Owner};
use super::{Cause, Simulation};
use crate::model::Model;

pub(super) struct Racks {
    /// The uptimes and repair times of each rack, if racks fail by themselves.
    streams: Vec<[Stream; 2]>,
    next_outage: usize,
    pub(super) breakdowns: u64,
}

impl Racks {
    pub(super) fn new(model: &Model, replication: Seed) -> Self {
        let failing = if model.failures.racks.is_some() { model.cluster.racks } else { 0 };
        let seeds = (0..failing).map(|rack| Owner::Racks.seed(replication).child(rack.into()));
        let streams = seeds.map(|seed| [Draw::Uptime, Draw::Repair].map(|draw| draw.stream(seed))).collect();
        Self { streams, next_outage: 0, breakdowns: 0 }
    }
}

impl Simulation {
    pub(super) fn start_racks(&mut self) {
        (0..self.racks.streams.len()).for_each(|rack| self.start_rack_uptime(rack, 0.0));
        self.schedule_rack_outages();
    }

    fn start_rack_uptime(&mut self, rack: usize, from: f64) {
        let Some(racks) = &self.model.failures.racks else { return };
        self.timers.schedule(Timer::RackBreakdown(rack), from + racks.uptime.sample(&mut self.racks.streams[rack][0]));
    }

    pub(super) fn break_rack(&mut self, rack: usize) {
        let Some(racks) = &self.model.failures.racks else { return };
        let end = self.now + racks.repair.sample(&mut self.racks.streams[rack][1]);
        self.racks.breakdowns += 1;
        self.hold_rack_down(rack, end);
        self.start_rack_uptime(rack, end);
    }

    fn schedule_rack_outages(&mut self) {
        if let Some(outage) = self.model.failures.rack_outages.get(self.racks.next_outage) {
            self.timers.schedule(Timer::RackOutages, outage.at);
        }
    }

    pub(super) fn start_rack_outages(&mut self) {
        while let Some(&outage) = self.model.failures.rack_outages.get(self.racks.next_outage)
            && outage.at <= self.instant_end
        {
            self.racks.next_outage += 1;
            self.hold_rack_down(outage.rack as usize, outage.at + outage.down);
        }
        self.schedule_rack_outages();
    }

    fn hold_rack_down(&mut self, rack: usize, until: f64) {
        self.log.note_cause(self.now, || Cause::RackOutage { rack: rack as u32 });
        for node in (rack..self.roster.room()).step_by(self.model.cluster.racks as usize) {
            self.hold_down(node, until);
        }
    }
}
