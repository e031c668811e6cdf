//! When each node and the master went down and came up, on all the paths of a history. Paths share their past.

use crate::model::Outage;

/// A path says anew what is down after at least so many changes, so that a stretch can be read without all its past.
const CHANGES_PER_LISTING: usize = 64;

#[derive(Clone, Copy)]
struct Change {
    time: f64,
    /// The one before it on its path.
    previous: u32,
    /// A node, or the master after them. None begins a listing of all that is down.
    unit: Option<u32>,
    is_up: bool,
}

#[derive(Default)]
pub(super) struct Script {
    changes: Vec<Change>,
    units: usize,
}

/// The end of one path.
#[derive(Clone, Default)]
pub(super) struct Place {
    are_up: Vec<bool>,
    last: u32,
    since_listing: usize,
}

impl Place {
    pub(super) fn has_master(&self) -> bool {
        self.are_up.last() == Some(&true)
    }

    pub(super) fn last(&self) -> u32 {
        self.last
    }
}

impl Script {
    /// The first path, on which so many `nodes` have always been as they are now.
    pub(super) fn begin(&mut self, nodes: usize, running: &[usize], has_master: bool) -> Place {
        let are_up = (0..nodes).map(|node| running.binary_search(&node).is_ok()).chain([has_master]).collect();
        let mut place = Place { are_up, ..Place::default() };
        self.units = nodes + 1;
        self.list(&mut place, f64::NEG_INFINITY);
        place
    }

    /// Says whether that was a change.
    pub(super) fn set_node(&mut self, place: &mut Place, time: f64, unit: u32, is_up: bool) -> bool {
        let is_change = std::mem::replace(&mut place.are_up[unit as usize], is_up) != is_up;
        if is_change {
            self.push(place, time, Some(unit), is_up);
            place.since_listing += 1;
        }
        if place.since_listing > CHANGES_PER_LISTING.max(self.units) {
            self.list(place, time);
        }
        is_change
    }

    pub(super) fn set_master(&mut self, place: &mut Place, time: f64, is_active: bool) {
        self.set_node(place, time, self.units as u32 - 1, is_active);
    }

    fn push(&mut self, place: &mut Place, time: f64, unit: Option<u32>, is_up: bool) {
        let previous = std::mem::replace(&mut place.last, self.changes.len() as u32);
        self.changes.push(Change { time, previous, unit, is_up });
    }

    fn list(&mut self, place: &mut Place, time: f64) {
        self.push(place, time, None, false);
        for unit in 0..self.units {
            if !place.are_up[unit] {
                self.push(place, time, Some(unit as u32), false);
            }
        }
        place.since_listing = 0;
    }

    /// The outages of the nodes, and those of the master, in so many `seconds` after `start` on the path whose `last`
    /// change is given. Their times count from the start.
    pub(super) fn outages(&self, last: u32, start: f64, seconds: f64) -> (Vec<Outage>, Vec<Outage>) {
        let earlier =
            |it: &&Change| (it.unit.is_some() || it.time > start).then(|| &self.changes[it.previous as usize]);
        let path = Vec::from_iter(std::iter::successors(Some(&self.changes[last as usize]), earlier));
        let (mut down_since, mut outages) = (vec![None; self.units], Vec::new());
        for change in path.into_iter().rev().take_while(|change| change.time - start <= seconds) {
            let (Some(unit), time) = (change.unit, (change.time - start).max(0.0)) else { continue };
            let since = &mut down_since[unit as usize];
            if change.is_up {
                outages.extend(since.take().filter(|_| time > 0.0).map(|since| Outage::new(unit, since, time - since)));
            } else {
                since.get_or_insert(time);
            }
        }
        // What is still down stays so beyond the end.
        outages
            .extend((0..).zip(down_since).filter_map(|(unit, since)| Some(Outage::new(unit, since?, seconds + 1.0))));
        outages.into_iter().partition(|outage| (outage.node as usize) < self.units - 1)
    }
}
