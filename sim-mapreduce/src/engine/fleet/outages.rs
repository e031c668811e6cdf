//! When outages begin: those that are listed, and the breakdowns of racks.

use sim_core::{Seed, Stream};

use crate::engine::kernel::{Clock, Draw, Owner, Timer};
use crate::model::{Model, Outage, RackOutage};

#[derive(Clone)]
pub(crate) struct Outages {
    model: Model,
    /// Each rack, if racks fail by themselves.
    racks: Vec<Rack>,
    rack_breakdowns: u64,
    /// How many of the listed outages have begun, of nodes and of racks.
    begun: [usize; 2],
}

#[derive(Clone)]
struct Rack {
    uptime: Stream,
    repair: Stream,
    /// The start and the end of its latest repair.
    down: (f64, f64),
}

fn streams(replication: Seed, rack: usize) -> [Stream; 2] {
    [Draw::Uptime, Draw::Repair].map(|draw| draw.stream(Owner::Racks.seed(replication).child(rack as u64)))
}

/// The first of `listed` that has not begun, if it is due. Otherwise sets the timer for it.
fn take<T: Copy>(clock: &mut Clock, timer: Timer, listed: &[T], begun: &mut usize, at: fn(T) -> f64) -> Option<T> {
    let outage = *listed.get(*begun)?;
    if !clock.is_due(at(outage)) {
        clock.at(at(outage), timer);
        return None;
    }
    *begun += 1;
    Some(outage)
}

impl Outages {
    pub(crate) fn new(model: &Model, replication: Seed, clock: &mut Clock) -> Self {
        let failures = &model.failures;
        let failing = if failures.racks.is_some() { model.cluster.racks as usize } else { 0 };
        let racks = (0..failing).map(|rack| streams(replication, rack));
        let racks = racks.map(|[uptime, repair]| Rack { uptime, repair, down: (0.0, 0.0) }).collect();
        let mut outages = Self { model: model.clone(), racks, rack_breakdowns: 0, begun: [0; 2] };
        (0..failing).for_each(|rack| outages.start_uptime(clock, rack));
        failures.outages.first().inspect(|first| clock.at(first.at, Timer::Outages));
        failures.rack_outages.first().inspect(|first| clock.at(first.at, Timer::RackOutages));
        outages
    }

    pub(crate) fn rack_breakdowns(&self) -> u64 {
        self.rack_breakdowns
    }

    /// The uptime counts from the end of the repair.
    fn start_uptime(&mut self, clock: &mut Clock, number: usize) {
        let (Some(settings), rack) = (&self.model.failures.racks, &mut self.racks[number]) else { return };
        let from = rack.down.1;
        clock.between(from, from + settings.uptime.sample(&mut rack.uptime), Timer::RackBreakdown(number));
    }

    /// Returns when the rack will be back.
    pub(crate) fn break_rack(&mut self, clock: &mut Clock, number: usize) -> f64 {
        let (settings, rack) = (self.model.failures.racks.as_ref().expect("racks fail"), &mut self.racks[number]);
        let end = clock.now() + settings.repair.sample(&mut rack.repair);
        (rack.down, self.rack_breakdowns) = ((clock.now(), end), self.rack_breakdowns + 1);
        self.start_uptime(clock, number);
        end
    }

    pub(crate) fn take_due(&mut self, clock: &mut Clock) -> Option<Outage> {
        take(clock, Timer::Outages, &self.model.failures.outages, &mut self.begun[0], |it| it.at)
    }

    pub(crate) fn take_due_of_rack(&mut self, clock: &mut Clock) -> Option<RackOutage> {
        take(clock, Timer::RackOutages, &self.model.failures.rack_outages, &mut self.begun[1], |it| it.at)
    }

    /// Each rack that is down beyond this instant, with the start and the end of its repair.
    pub(crate) fn racks_down<'a>(&'a self, clock: &'a Clock) -> impl Iterator<Item = (usize, f64, f64)> + 'a {
        let racks = self.racks.iter().enumerate().map(|(number, rack)| (number, rack.down.0, rack.down.1));
        racks.filter(|rack| !clock.is_due(rack.2))
    }

    pub(crate) fn end_repair_at(&mut self, clock: &mut Clock, number: usize, end: f64) {
        self.racks[number].down.1 = end;
        self.start_uptime(clock, number);
    }

    pub(crate) fn fork(&mut self, fork: Seed) {
        self.racks.iter_mut().enumerate().for_each(|(number, rack)| [rack.uptime, rack.repair] = streams(fork, number));
    }

    /// Returns each rack that is down, with the new end of its repair.
    pub(crate) fn redraw(&mut self, clock: &mut Clock) -> Vec<(usize, f64)> {
        let down = Vec::from_iter(self.racks_down(clock));
        let redraw = |(number, from, end): (usize, f64, f64)| {
            let end =
                clock.redrawn(&self.model.failures.racks.as_ref()?.repair, from, end, &mut self.racks[number].repair);
            self.end_repair_at(clock, number, end);
            Some((number, end))
        };
        down.into_iter().filter_map(redraw).collect()
    }
}
