//! How many executors an application had over time, and how any other number of them would arrive.

use std::collections::{BTreeMap, HashMap};

use super::log::{ExecutorChange, Log};
use crate::history::grouped;
use crate::history::job::{Span, peak, seconds};

/// An executor that comes this much later than the first came for another reason than the application's start.
pub(super) const START_UP: f64 = 60.0;

/// The number of executors from each time on, in seconds since the application's start. The first time is 0.
pub(crate) type Timeline = Vec<(f64, u32)>;

#[derive(Clone, Debug)]
pub(crate) struct Executors {
    /// The tasks that most of them run at once. One of another size counts in proportion.
    pub(crate) slots: u32,
    /// As a simulation gets them.
    pub(crate) recorded: Timeline,
    /// As they were added and removed, whatever their sizes.
    pub(super) present: Timeline,
    /// When those of the start arrived, in order. There is at least one.
    arrivals: Vec<f64>,
    /// The mean seconds for which the first ones were paid for while they loaded plugins, before that arrival.
    pub(super) loading: f64,
    /// Whether the application asked for one number of them and kept it.
    pub(super) is_static: bool,
}

/// The slots of each executor that was added or ran a task. Where the log does not say, they are the most it ran.
pub(super) fn slots_of(log: &Log) -> HashMap<u64, u32> {
    let stated = |change: &ExecutorChange| {
        let by_cores = f64::from(change.cores.filter(|&cores| cores > 0)?) / log.settings.task_cpus.unwrap_or(1.0);
        Some((change.executor, (by_cores.min(log.settings.gpu_slots.unwrap_or(f64::INFINITY)) as u32).max(1)))
    };
    let mut slots: HashMap<_, _> = log.executors.iter().filter_map(stated).collect();
    let unstated = grouped(log.attempts().filter(|attempt| !slots.contains_key(&attempt.executor)), |of| of.executor);
    for attempts in unstated {
        let spans = attempts.iter().filter_map(|attempt| Span::new(Some(attempt.launch), Some(attempt.finish), None));
        slots.insert(attempts[0].executor, peak(spans).max(1));
    }
    slots
}

/// Of equally common sizes, the largest.
pub(super) fn commonest(sizes: impl Iterator<Item = u32>) -> u32 {
    grouped(sizes, |&size| size).iter().map(|equal| (equal.len(), equal[0])).max().map_or(1, |(_, size)| size)
}

/// When each executor came, and when it left.
fn stays(log: &Log, slots: &HashMap<u64, u32>, start: i64) -> HashMap<u64, (i64, Option<i64>)> {
    let mut stays: HashMap<_, _> = slots.keys().map(|&executor| (executor, (start, None))).collect();
    for change in &log.executors {
        match stays.get_mut(&change.executor) {
            Some(stay) if change.is_added => stay.0 = change.time.max(start),
            Some(stay) => stay.1 = Some(change.time),
            None => {}
        }
    }
    stays
}

/// An executor registers and then loads its plugins, which takes a GPU's many seconds. No event marks the end of
/// that, but a first stage that was left waiting does.
fn wait_for_plugins(log: &Log, stays: &mut HashMap<u64, (i64, Option<i64>)>) {
    let first = log.stages.values().filter_map(|stage| Some((stage.submit?, stage))).min_by_key(|first| first.0);
    let launch = first.and_then(|(submit, stage)| {
        stage.attempts.iter().map(|attempt| attempt.launch).min().filter(|&launch| launch > submit + 1000)
    });
    if let Some(launch) = launch.filter(|_| log.settings.has_plugins) {
        let waiting = stays.values_mut().filter(|stay| stay.1.is_none_or(|left| left > launch));
        waiting.for_each(|stay| stay.0 = stay.0.max(launch));
    }
}

/// A timeline from counts in the order of their times, without the steps that change nothing.
fn timeline(counts: impl Iterator<Item = (f64, u32)>) -> Timeline {
    let mut steps = vec![(0.0, 0)];
    for (time, count) in counts {
        steps.pop_if(|last| last.0 == time);
        steps.extend(steps.last().is_none_or(|last| last.1 != count).then_some((time, count)));
    }
    steps
}

/// The executor-seconds between two times.
pub(super) fn area(executors: &Timeline, from: f64, to: f64) -> f64 {
    let steps = &executors[executors.partition_point(|step| step.0 <= from).saturating_sub(1)..];
    let ends = steps.iter().skip(1).map(|step| step.0).chain([to]);
    let stays = steps.iter().zip(ends).take_while(|(step, _)| step.0 < to);
    stays.map(|(&(start, count), end)| f64::from(count) * (end.min(to) - start.max(from)).max(0.0)).sum()
}

/// The timeline of so many executors that come or go at each time.
pub(super) fn head_count(mut changes: Vec<(f64, i32)>) -> Timeline {
    changes.sort_by(|a, b| a.0.total_cmp(&b.0));
    timeline(changes.into_iter().scan(0, |count, (time, change)| {
        *count += change;
        Some((time, (*count).max(0) as u32))
    }))
}

fn timeline_of(stays: &HashMap<u64, (i64, Option<i64>)>, start: i64) -> Timeline {
    let changes = |&(came, left): &(i64, Option<i64>)| [(came, 1)].into_iter().chain(left.map(|it| (it.max(came), -1)));
    head_count(stays.values().flat_map(changes).map(|(time, change)| (seconds(time - start), change)).collect())
}

impl Executors {
    /// Their number does not fall below what it was at `last_work`, so that a slower simulation can finish.
    pub(super) fn of(log: &Log, slots: &HashMap<u64, u32>, start: i64, last_work: i64) -> Self {
        let usual = commonest(slots.values().copied());
        let (mut changes, mut stays) = (BTreeMap::<i64, i64>::new(), stays(log, slots, start));
        let added = timeline_of(&stays, start);
        wait_for_plugins(log, &mut stays);
        for (executor, &(came, left)) in &stays {
            let size = i64::from(slots[executor]);
            *changes.entry(came).or_default() += size;
            if let Some(left) = left {
                *changes.entry(left.max(came)).or_default() -= size;
            }
        }
        changes.entry(last_work).or_default();
        let (mut present, mut at_last_work) = (0, 0);
        let recorded = timeline(changes.into_iter().map(|(time, change)| {
            let count = |slots: i64| ((slots as f64 / f64::from(usual)).round() as u32).max((slots > 0).into());
            if time == last_work {
                at_last_work = count(present).max(1);
            }
            present += change;
            (seconds(time - start), count(present).max(at_last_work))
        }));

        // One that only takes the place of another is no arrival.
        let mut arrivals = Vec::new();
        for (time, count) in timeline_of(&stays, start).into_iter().filter(|step| step.0 <= seconds(last_work - start))
        {
            arrivals.resize(arrivals.len().max(count as usize), time);
        }
        let first = arrivals.first().copied().unwrap_or(0.0);
        arrivals.retain(|&time| time <= first + START_UP);
        arrivals.resize(arrivals.len().max(1), first);
        let is_static = !log.settings.is_dynamic && recorded.is_sorted_by_key(|step| step.1);
        let first_ones = added[added.partition_point(|step| step.0 <= first) - 1].1.max(1);
        let loading = area(&added, 0.0, first) / f64::from(first_ones);
        Self { slots: usual, recorded, present: added, arrivals, loading, is_static }
    }

    /// Under dynamic allocation only the `initial` ones come with the start. If there were none, they would have come
    /// after a `boot`.
    pub(super) fn start_with(&mut self, initial: u32, boot: f64) {
        self.arrivals.truncate(initial.max(1) as usize);
        if initial == 0 {
            self.arrivals[0] = self.arrivals[0].min(boot);
        }
    }

    /// The most that there were at once.
    pub(crate) fn peak(&self) -> u32 {
        self.recorded.iter().map(|step| step.1).fold(1, u32::max)
    }

    /// The slots that there were on average between two times, and at least one.
    pub(super) fn usual_slots(&self, from: f64, to: f64) -> usize {
        ((area(&self.recorded, from, to) / (to - from) * f64::from(self.slots)).round() as usize).max(1)
    }

    pub(super) fn first_arrival(&self) -> f64 {
        self.arrivals[0]
    }

    /// `count` executors that arrive as those of the start did, and stay.
    pub(super) fn resized(&self, count: u32) -> Timeline {
        if self.is_static && count == self.peak() {
            return self.recorded.clone();
        }
        let each = f64::from(count) / self.arrivals.len() as f64;
        timeline((1..).zip(&self.arrivals).map(|(rank, &time)| (time, (f64::from(rank) * each).round() as u32)))
    }
}
