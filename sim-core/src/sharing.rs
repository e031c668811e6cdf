use std::cmp::Reverse;
use std::collections::BinaryHeap;

use crate::clock::{lesser, sort_key};

/// How fast each of `n` tasks runs on a processor with `c` cores:
/// `min(1, c/n) / (1 + contention · max(0, n − c))`.
#[derive(Clone, Debug)]
pub struct Speeds {
    cores: f64,
    contention: f64,
    /// Speed and its inverse at the usual loads, which keeps divisions off the hot path.
    table: [(f64, f64); 64],
}

impl Speeds {
    /// The speeds for at least one core and a contention of at least 0.
    pub fn new(cores: u32, contention: f64) -> Self {
        let mut speeds = Self { cores: cores.into(), contention, table: [(1.0, 1.0); 64] };
        speeds.table = std::array::from_fn(|tasks| speeds.compute(tasks as u32));
        speeds
    }

    #[cold]
    fn compute(&self, tasks: u32) -> (f64, f64) {
        let tasks = f64::from(tasks).max(self.cores);
        let slowdown = tasks / self.cores * (1.0 + self.contention * (tasks - self.cores));
        (1.0 / slowdown, slowdown)
    }

    #[inline(always)]
    fn at(&self, tasks: u32) -> (f64, f64) {
        self.table.get(tasks as usize).copied().unwrap_or_else(|| self.compute(tasks))
    }
}

/// How many tasks are kept inline.
const LANES: usize = 4;

/// Tasks that share a processor equally, each known by a 64-bit label.
///
/// All tasks advance at one speed, so one virtual clock measures the work each has received, and a
/// task ends when that clock reaches the mark set at its start. Starting and finishing are
/// O(log n), and touch no other task.
#[derive(Clone, Debug)]
pub struct SharedProcessor {
    /// The marks and the labels of a few tasks, in no order, and a bit for each lane that has none.
    marks: [f64; LANES],
    labels: [u64; LANES],
    free_lanes: u32,
    tasks: u32,
    least_mark: f64,
    /// The virtual clock, as it stood at the time `since`.
    served: f64,
    since: f64,
    rest: Option<Box<Rest>>,
}

/// The marks and labels of the tasks that found no free lane.
#[derive(Clone, Debug, Default)]
struct Rest {
    tasks: BinaryHeap<Reverse<(u64, u64)>>,
    /// Those of `tasks` that were taken off. Each is dropped when it comes to the top.
    taken: BinaryHeap<Reverse<(u64, u64)>>,
}

impl Rest {
    #[inline(never)]
    fn least_mark(&mut self) -> f64 {
        while self.taken.peek().is_some_and(|taken| self.tasks.peek() == Some(taken)) {
            self.taken.pop();
            self.tasks.pop();
        }
        self.tasks.peek().map_or(f64::INFINITY, |task| f64::from_bits(task.0.0))
    }
}

impl Default for SharedProcessor {
    fn default() -> Self {
        let (marks, labels, free_lanes) = ([f64::INFINITY; LANES], [0; LANES], (1 << LANES) - 1);
        Self { marks, labels, free_lanes, tasks: 0, least_mark: f64::INFINITY, served: 0.0, since: 0.0, rest: None }
    }
}

impl SharedProcessor {
    /// The number of tasks.
    #[inline(always)]
    pub fn tasks(&self) -> u32 {
        self.tasks
    }

    /// When the next task ends if no other starts, or infinity.
    #[inline(always)]
    pub fn next_finish(&self, speeds: &Speeds) -> f64 {
        let left = self.least_mark - self.served;
        // Rounding can put the clock a hair past a mark.
        self.since + if left > 0.0 { left } else { 0.0 } * speeds.at(self.tasks).1
    }

    /// Starts a task that needs `work` seconds on a core of its own.
    #[inline(always)]
    pub fn start(&mut self, now: f64, speeds: &Speeds, label: u64, work: f64) {
        self.start_marked(now, speeds, label, work);
    }

    /// [`Self::start`], which returns the task's mark: what [`Self::served_at`] must reach for it to end.
    #[doc(hidden)]
    #[inline(always)]
    pub fn start_marked(&mut self, now: f64, speeds: &Speeds, label: u64, work: f64) -> f64 {
        // An idle processor winds its clock back, which keeps the marks small and so precise. A `min` is no branch.
        let served = lesser(self.served_at(now, speeds), f64::from(self.tasks as i32) * f64::MAX);
        let (mark, lane) = (served + work, self.free_lanes.trailing_zeros() as usize);
        (self.served, self.since, self.least_mark) = (served, now, lesser(mark, self.least_mark));
        if lane < LANES {
            (self.marks[lane], self.labels[lane]) = (mark, label);
            self.free_lanes &= self.free_lanes - 1;
        } else {
            self.overflow(mark, label);
        }
        self.tasks += 1;
        mark
    }

    #[inline(never)]
    fn overflow(&mut self, mark: f64, label: u64) {
        self.rest.get_or_insert_default().tasks.push(Reverse((sort_key(mark), label)));
    }

    /// Ends the next task, which must be due at `now`, and returns its label.
    #[inline(always)]
    pub fn finish(&mut self, now: f64) -> u64 {
        (self.served, self.since) = (self.least_mark, now);
        let [a, b, c, d] = self.marks.map(|mark| u32::from(mark <= self.least_mark));
        let lane = (a | b << 1 | c << 2 | d << 3).trailing_zeros() as usize;
        let label = if lane < LANES { self.labels[lane] } else { self.pop_rest() };
        self.vacate(lane);
        label
    }

    #[inline(never)]
    fn pop_rest(&mut self) -> u64 {
        self.rest.as_mut().and_then(|rest| rest.tasks.pop()).expect("a task is running").0.1
    }

    /// Counts a task as gone, from this lane if it had one.
    #[inline(always)]
    fn vacate(&mut self, lane: usize) {
        if lane < LANES {
            (self.marks[lane], self.free_lanes) = (f64::INFINITY, self.free_lanes | 1 << lane);
        }
        let least = self.marks.into_iter().fold(f64::INFINITY, lesser);
        self.least_mark = self.rest.as_mut().map_or(least, |rest| lesser(least, rest.least_mark()));
        self.tasks -= 1;
    }

    /// Takes off an unfinished task, given the mark that [`Self::start_marked`] returned for it.
    #[doc(hidden)]
    pub fn take(&mut self, now: f64, speeds: &Speeds, label: u64, mark: f64) {
        (self.served, self.since) = (self.served_at(now, speeds), now);
        let lane = (0..LANES).find(|&lane| (self.labels[lane], self.marks[lane]) == (label, mark));
        if lane.is_none() {
            self.rest.as_mut().expect("the task is here").taken.push(Reverse((sort_key(mark), label)));
        }
        self.vacate(lane.unwrap_or(LANES));
    }

    /// Removes every task, and returns each label with the work it had left at `now`.
    pub fn evict(&mut self, now: f64, speeds: &Speeds) -> impl Iterator<Item = (u64, f64)> + use<> {
        let (served, mut tasks) = (self.served_at(now, speeds), std::mem::take(self));
        (0..tasks.tasks).map(move |_| (tasks.finish(now), (tasks.served - served).max(0.0)))
    }

    /// The virtual clock: the work that a task would have received by `now` since the processor was last idle.
    #[doc(hidden)]
    #[inline(always)]
    pub fn served_at(&self, now: f64, speeds: &Speeds) -> f64 {
        self.served + (now - self.since) * speeds.at(self.tasks).0
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    proptest! {
        #![proptest_config(crate::seeded())]

        #[test]
        fn agrees_with_counting_down_every_task(
            cores in 1..4u32,
            contention in prop::sample::select(vec![0.0, 0.2]),
            starts in prop::collection::vec((0.0..2.0, 0.0..9.0), 1..120),
        ) {
            let speeds = Speeds::new(cores, contention);
            let speed = |n: usize| (cores as f64 / n as f64).min(1.0) / (1.0 + contention * n.saturating_sub(cores as usize) as f64);
            let (mut fast, mut slow, mut now) = (SharedProcessor::default(), Vec::<(u64, f64)>::new(), 0.0);
            for (label, (gap, work)) in (0..).zip(starts) {
                let arrival = now + gap;
                while now < arrival {
                    slow.sort_by(|a, b| a.1.total_cmp(&b.1));
                    let rate = speed(slow.len());
                    let finish = slow.first().map_or(f64::INFINITY, |task| now + task.1 / rate);
                    slow.iter_mut().for_each(|task| task.1 -= (finish.min(arrival) - now) * rate);
                    now = finish.min(arrival);
                    if finish <= arrival {
                        prop_assert!((fast.next_finish(&speeds) - finish).abs() < 1e-9);
                        prop_assert_eq!(fast.finish(now), slow.remove(0).0);
                    }
                }
                fast.start(now, &speeds, label, work);
                slow.push((label, work));
            }
            let left: std::collections::HashMap<_, _> = fast.evict(now, &speeds).collect();
            prop_assert_eq!((left.len(), fast.tasks()), (slow.len(), 0));
            prop_assert!(slow.iter().all(|(label, work)| (left[label] - work).abs() < 1e-9));
        }

        #[test]
        fn the_tasks_that_are_not_taken_off_end_by_mark(
            tasks in prop::collection::vec((0..5_u8, any::<bool>()), 1..40),
        ) {
            let (speeds, mut processor) = (Speeds::new(1, 0.0), SharedProcessor::default());
            let start = |(label, &(work, goes))| (processor.start_marked(0.0, &speeds, label, f64::from(work)), label, goes);
            let mut tasks: Vec<_> = (0..40).rev().zip(&tasks).map(start).collect();
            tasks.extract_if(.., |task| task.2).for_each(|(mark, label, _)| processor.take(0.0, &speeds, label, mark));
            tasks.sort_by(|a, b| a.partial_cmp(b).unwrap());
            while let Some(&(least, ..)) = tasks.first() {
                let label = processor.finish(processor.next_finish(&speeds));
                let place = tasks.iter().position(|task| task.1 == label).unwrap();
                prop_assert_eq!(tasks.remove(place).0, least);
            }
            prop_assert_eq!((processor.tasks(), processor.next_finish(&speeds)), (0, f64::INFINITY));
        }
    }
}
