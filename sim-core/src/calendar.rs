use std::hint::select_unpredictable;

use crate::clock::{NEVER, lesser, sort_key};

/// One pending time for each of many numbered sources, as a tournament tree.
///
/// Reading the earliest is O(1). Changing a time is O(log n) with no branch on the data, which is
/// why it beats a heap when nearly every source is always pending. Times that agree to 13 significant
/// figures come out in an order that is repeatable but unspecified.
#[derive(Clone, Debug)]
pub struct Calendar {
    leaves: usize,
    /// Entry 1 is the root, and entry `i` the earlier of `2i` and `2i + 1`. The times of the leaves come last.
    ///
    /// In a small tree, an entry is a time with its source in the lowest bits, so that a match is one `min`. A large
    /// one would lose too many bits, and keeps its `sources` apart.
    entries: Vec<u64>,
    sources: Vec<u32>,
    matches: Matches,
    /// The root again, where reading it needs no check of bounds.
    next_time: f64,
    next_source: u32,
    /// `next_time` or a hair less, as bits. It is known sooner.
    next_key: u64,
}

/// The work on the path from a leaf to the root. Told the size of the tree, the compiler unrolls it.
#[derive(Clone, Copy, Debug)]
struct Matches {
    set: fn(&mut Calendar, usize, f64),
    clear: fn(&mut Calendar, usize),
    rival: fn(&Calendar, usize) -> f64,
}

impl Matches {
    fn small<const LEAVES: usize>() -> Self {
        let clear = |calendar: &mut Calendar, source| calendar.set_in_small::<LEAVES>(source, f64::INFINITY);
        Self { set: Calendar::set_in_small::<LEAVES>, clear, rival: Calendar::rival::<LEAVES> }
    }
}

/// The most leaves of a small tree.
const SMALL: usize = 256;

/// A change to a leaf of a large tree seldom gets further than this many matches.
const NEAR: u32 = 6;

impl Calendar {
    /// A calendar for sources `0..sources`, none of them pending.
    pub fn new(sources: usize) -> Self {
        let leaves = sources.next_power_of_two();
        let matches = match leaves {
            1 => Matches::small::<1>(),
            2 => Matches::small::<2>(),
            4 => Matches::small::<4>(),
            8 => Matches::small::<8>(),
            16 => Matches::small::<16>(),
            32 => Matches::small::<32>(),
            64 => Matches::small::<64>(),
            128 => Matches::small::<128>(),
            SMALL => Matches::small::<SMALL>(),
            _ => Matches { set: Self::set_in_large, clear: Self::clear_in_large, rival: Self::rival::<0> },
        };
        let (entries, sources) = match leaves {
            ..=SMALL => (vec![NEVER; 3 * leaves], Vec::new()),
            _ => (vec![NEVER; 2 * leaves], std::iter::repeat_n(0, leaves).chain(0..leaves as u32).collect()),
        };
        Self { leaves, entries, sources, matches, next_time: f64::INFINITY, next_source: 0, next_key: NEVER }
    }

    /// Makes room for sources `0..sources`, keeping what is pending.
    #[inline]
    pub fn grow(&mut self, sources: usize) {
        if sources > self.leaves {
            self.rebuild(sources);
        }
    }

    #[cold]
    fn rebuild(&mut self, sources: usize) {
        let old = std::mem::replace(self, Self::new(sources));
        for source in 0..old.leaves {
            self.set(source, old.time_of(source));
        }
    }

    /// The earliest pending time, or infinity.
    #[inline]
    pub fn next_time(&self) -> f64 {
        self.next_time
    }

    /// Whether the earliest pending time is at most `time`.
    #[doc(hidden)]
    #[inline(always)]
    pub fn is_next_by(&self, time: f64) -> bool {
        // The answer is hard to guess, and a wrong guess costs less the sooner it is found out.
        if self.next_key > time.to_bits() {
            return false;
        }
        if self.next_time > time {
            // Left to itself, the compiler joins the two tests and makes this one first.
            std::hint::cold_path();
            return std::hint::black_box(false);
        }
        true
    }

    /// The source of the earliest pending time. Meaningless if nothing is pending.
    #[inline]
    pub fn next_source(&self) -> usize {
        self.next_source as usize
    }

    /// The pending time of `source`, or infinity.
    #[inline]
    pub fn time_of(&self, source: usize) -> f64 {
        f64::from_bits(self.entries[self.entries.len() - self.leaves + source])
    }

    /// The earliest pending time among all sources but one, or a hair less.
    #[doc(hidden)]
    #[inline(always)]
    pub fn next_time_without(&self, source: usize) -> f64 {
        (self.matches.rival)(self, source)
    }

    /// For a tree with so many `LEAVES`, where 0 is any number.
    fn rival<const LEAVES: usize>(&self, source: usize) -> f64 {
        let leaves = if LEAVES > 0 { LEAVES } else { self.leaves };
        assert!(source < leaves, "the calendar has no room for this source");
        let tree = &self.entries[..2 * leaves];
        let rivals = (0..leaves.ilog2()).map(|level| f64::from_bits(tree[((leaves + source) >> level) ^ 1]));
        f64::from_bits(rivals.fold(f64::INFINITY, lesser).to_bits() & !(LEAVES.max(1) as u64 - 1))
    }

    /// Replaces the pending time of `source`.
    #[inline(always)]
    pub fn set(&mut self, source: usize, time: f64) {
        (self.matches.set)(self, source, time);
    }

    #[inline(always)]
    fn set_in_small<const LEAVES: usize>(&mut self, source: usize, time: f64) {
        assert!(source < LEAVES, "the calendar has no room for this source");
        let (tree, times) = self.entries[..3 * LEAVES].split_at_mut(2 * LEAVES);
        debug_assert!(time >= 0.0, "{time} is not a time");
        times[source] = time.to_bits();
        // Infinity with a source in it would be no number, so it gives way to the greatest one.
        let key = lesser(time, f64::MAX).abs().to_bits() & !(LEAVES as u64 - 1) | source as u64;
        let (mut at, mut key) = (LEAVES + source, key);
        // As whole numbers, since the compiler may move floats between kinds of register at every level.
        for _ in 0..LEAVES.ilog2() {
            tree[at] = key;
            let rival = tree[at ^ 1];
            (at, key) = (at / 2, select_unpredictable(rival < key, rival, key));
        }
        let winner = key as usize % LEAVES;
        (self.next_key, self.next_source) = (key & !(LEAVES as u64 - 1), winner as u32);
        self.next_time = f64::from_bits(times[winner]);
    }

    fn clear_in_large(&mut self, source: usize) {
        self.set_in_large(source, f64::INFINITY);
    }

    fn set_in_large(&mut self, source: usize, time: f64) {
        let size = 2 * self.leaves;
        assert!(source < self.leaves && size > 2 * SMALL, "the calendar has no room for this source");
        let (times, sources) = (&mut self.entries[..size], &mut self.sources[..size]);
        let (mut at, mut time, mut source) = (self.leaves + source, sort_key(time), source as u32);
        let play = |times: &mut [u64], sources: &mut [u32], at: &mut usize, time: &mut u64, source: &mut u32| {
            // The size is a power of two, so the mask changes no index. It spares the loop its checks of bounds.
            let (own, rival) = (*at & (size - 1), (*at ^ 1) & (size - 1));
            (times[own], sources[own]) = (*time, *source);
            let lost = times[rival] < *time;
            *time = select_unpredictable(lost, times[rival], *time);
            *source = select_unpredictable(lost, sources[rival], *source);
            *at = own / 2;
        };
        (0..NEAR).for_each(|_| play(times, sources, &mut at, &mut time, &mut source));
        if (times[at], sources[at]) != (time, source) {
            while at > 1 {
                play(times, sources, &mut at, &mut time, &mut source);
            }
            (self.next_key, self.next_time, self.next_source) = (time, f64::from_bits(time), source);
        }
    }

    /// Leaves `source` with nothing pending.
    #[inline(always)]
    pub fn clear(&mut self, source: usize) {
        (self.matches.clear)(self, source);
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    proptest! {
        #![proptest_config(crate::seeded())]

        #[test]
        fn agrees_with_a_scan(
            stride in prop::sample::select(&[1, 9]),
            changes in prop::collection::vec((0..70usize, prop::option::of(0..40u8)), 1..200),
        ) {
            let (mut calendar, mut times) = (Calendar::new(0), vec![f64::INFINITY; 70 * stride]);
            for (source, time) in changes.into_iter().map(|(source, time)| (source * stride, time)) {
                times[source] = time.map_or(f64::INFINITY, f64::from);
                calendar.grow(source + 1);
                match time {
                    Some(time) => calendar.set(source, time.into()),
                    None => calendar.clear(source),
                }
                let earliest = |skip| (0..times.len()).filter(|&s| s != skip).map(|s| times[s]).fold(f64::INFINITY, f64::min);
                prop_assert_eq!(calendar.next_time(), earliest(usize::MAX));
                prop_assert_eq!(calendar.next_time_without(source).min(99.0), earliest(source).min(99.0));
                prop_assert!(calendar.is_next_by(calendar.next_time()));
                prop_assert!(calendar.next_time() == 0.0 || !calendar.is_next_by(calendar.next_time().next_down()));
                prop_assert_eq!(calendar.time_of(source), times[source]);
                prop_assert_eq!(calendar.time_of(calendar.next_source()), calendar.next_time());
            }
        }
    }
}
