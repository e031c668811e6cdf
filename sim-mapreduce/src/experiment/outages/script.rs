//! When each node and the master went down and came up, on all the paths of a history. Paths share their past.

use crate::model::Outage;

/// A path says anew what is down after at least so many changes, so that a stretch can be read without all its past.
const CHANGES_PER_LISTING: usize = 64;

#[derive(Clone, Copy)]
struct Change {
    time: f64,
    /// The one before it on its path.
    previous: u32,
    /// Twice the number of a node, or of the master after them, and one more if it comes up. Or else [`LISTING`].
    code: u32,
}

/// It begins a listing of all that is down.
const LISTING: u32 = u32::MAX;

#[derive(Default)]
pub(in crate::experiment) struct Script {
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

    pub(super) fn reserve(&mut self, changes: usize) {
        self.changes.reserve(changes);
    }

    /// Says whether that was a change.
    #[inline]
    pub(super) fn set_node(&mut self, place: &mut Place, time: f64, unit: u32, is_up: bool) -> bool {
        let is_change = std::mem::replace(&mut place.are_up[unit as usize], is_up) != is_up;
        if is_change {
            self.push(place, time, 2 * unit + u32::from(is_up));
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

    fn push(&mut self, place: &mut Place, time: f64, code: u32) {
        let previous = std::mem::replace(&mut place.last, self.changes.len() as u32);
        self.changes.push(Change { time, previous, code });
    }

    fn list(&mut self, place: &mut Place, time: f64) {
        self.push(place, time, LISTING);
        for unit in 0..self.units {
            if !place.are_up[unit] {
                self.push(place, time, 2 * unit as u32);
            }
        }
        place.since_listing = 0;
    }

    /// The outages of the nodes, and those of the master, in so many `seconds` after `start` on the path whose `last`
    /// change is given. Their times count from the start.
    pub(in crate::experiment) fn outages(&self, last: u32, start: f64, seconds: f64) -> (Vec<Outage>, Vec<Outage>) {
        let earlier =
            |it: &&Change| (it.code != LISTING || it.time > start).then(|| &self.changes[it.previous as usize]);
        let path = Vec::from_iter(std::iter::successors(Some(&self.changes[last as usize]), earlier));
        let (mut down_since, mut outages) = (vec![None; self.units], Vec::new());
        let changes = path.into_iter().rev().filter(|change| change.code != LISTING);
        for change in changes.take_while(|change| change.time - start <= seconds) {
            let (unit, time) = (change.code / 2, (change.time - start).max(0.0));
            let since = &mut down_since[unit as usize];
            if change.code % 2 == 1 {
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
