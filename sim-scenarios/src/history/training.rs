//! Finds the [`Overheads`] in recorded jobs.

use sim_mapreduce::experiment::Progress;
use sim_mapreduce::model::{Hadoop, Slots};

use super::demand::done;
use super::job::{BOTH, Job, Kind, Task, peak, seconds};
use super::overheads::{Gate, Overheads};
use super::shape::{has_split, hosts};
use super::{Demand, Playback, Shape, grouped, mean, median};
use crate::Result;

/// The launch delays that are tried, in seconds: whole ones up to this, and then halves and quarters near the best.
const LONGEST_LAUNCH: u32 = 6;
/// An error counts as at most this, so that a stall or an outage does not pull the launch delay up.
const LARGEST_ERROR: f64 = 0.5;
/// What a second of launch delay must gain in mean error. Where it makes no difference, it stays 0.
const LEAST_GAIN: f64 = 0.001;
/// The search simulates the jobs up to about this many tasks.
const SEARCHED_TASKS: usize = 100_000;
/// A delay that fewer were seen of is not measured.
const FEWEST_HANDOVERS: usize = 10;

/// The jobs that overheads are taken from, for one cluster.
pub(crate) struct Training<'a> {
    known: &'a [Vec<&'a Job>],
    /// Which of the known clusters are most like it.
    alike: Vec<usize>,
    /// Whether they have hosts in common with it.
    pub(crate) is_kin: bool,
    has_gate: bool,
    heartbeat: f64,
    slow_start: Option<f64>,
}

/// A job's moments, in seconds on the cluster's clock.
struct JobTimes {
    submit: f64,
    /// Its first task's start, put later by the time from its last task to its end. A playback spends both up front.
    start: f64,
    chores: f64,
    /// Whether an earlier job still had a map to start when it came.
    found_a_queue: bool,
}

fn passages(jobs: &[&Job]) -> Vec<JobTimes> {
    let mut queue_ends = i64::MIN;
    let passage = |job: &&Job| {
        let spans = job.spans(BOTH).map(|(span, _)| span);
        let (first, last) = (spans.clone().map(|span| span.start).min()?, spans.map(|span| span.finish).max()?);
        let found_a_queue = job.submit < queue_ends;
        queue_ends = job.spans(&[Kind::Map]).map(|(span, _)| span.start).fold(queue_ends, i64::max);
        let (submit, start) = (seconds(job.submit), seconds(first + (job.finish? - last).max(0)));
        Some(JobTimes { submit, start, chores: Demand::of(job)?.chores, found_a_queue })
    };
    jobs.iter().filter_map(passage).collect()
}

fn has_gate(jobs: &[&Job]) -> bool {
    jobs.iter().any(|job| job.stated.has_gate)
}

/// The delay of each job that waited for no other. On a cluster that was never half full, none did.
fn unhindered_delays(jobs: &[&Job], shape: Shape) -> impl Iterator<Item = f64> + use<> {
    let maps = peak(jobs.iter().flat_map(|job| job.spans(&[Kind::Map])).map(|(span, _)| span));
    let had_room = !has_gate(jobs) && maps < shape.nodes.saturating_mul(shape.slots().for_maps()) / 2;
    let unhindered = passages(jobs).into_iter().filter(move |job| had_room || !job.found_a_queue);
    unhindered.map(|job| job.start - job.chores - job.submit)
}

/// For each job that found the gate full, the time from getting a place to starting.
fn turnovers(jobs: &[&Job]) -> impl Iterator<Item = f64> + use<> {
    let mut places = Gate::default();
    passages(jobs).into_iter().filter_map(move |job| {
        let freed = places.next().filter(|&freed| freed > job.submit);
        places.hold_until(job.start);
        Some(job.start - job.chores - freed?)
    })
}

/// For each job whose maps found no queue and all had room, the time from the first one's start to the last one's.
fn spreads(jobs: &[&Job], shape: Shape) -> Vec<f64> {
    let (slots, mut queue_ends) = (shape.nodes.saturating_mul(shape.slots().for_maps()) as usize, i64::MIN);
    let spread = |job: &&Job| {
        let starts = job.tasks_of(Kind::Map).filter_map(first_start);
        let (first, last) = (starts.clone().min()?, starts.clone().max()?);
        let had_room = first >= queue_ends && (2..=slots / 2).contains(&starts.count());
        queue_ends = queue_ends.max(last);
        had_room.then(|| seconds(last - first))
    };
    jobs.iter().filter_map(spread).collect()
}

fn first_start(task: &Task) -> Option<i64> {
    task.attempts.iter().filter_map(|attempt| attempt.span).filter(|span| span.is_placed).map(|span| span.start).min()
}

/// How long a reduce slot stood empty, each time that one came free on a full node and its next reduce was waiting.
fn handovers(jobs: &[&Job], shape: Shape) -> Vec<f64> {
    let Slots::Split { reduce: slots, .. } = shape.slots() else { return Vec::new() };
    let reduces = jobs.iter().flat_map(|job| {
        let waiting_since = job.tasks_of(Kind::Reduce).filter_map(first_start).min();
        job.spans(&[Kind::Reduce])
            .filter_map(move |(span, attempt)| Some((attempt.host.as_deref()?, span, waiting_since?)))
    });
    let mut delays = Vec::new();
    for mut on_host in grouped(reduces, |&(host, ..)| host) {
        on_host.sort_by_key(|(_, span, _)| span.start);
        let (mut running, mut was_full) = (Vec::<i64>::new(), false);
        for (_, span, waiting_since) in on_host {
            let freed =
                running.iter().copied().min().filter(|freed| was_full && (waiting_since..=span.start).contains(freed));
            delays.extend(freed.map(|freed| seconds(span.start - freed)));
            running.retain(|&finish| finish > span.start);
            running.push(span.finish);
            was_full = running.len() >= slots as usize;
        }
    }
    delays
}

fn stated_slow_start(jobs: &[&Job]) -> Option<f64> {
    median(jobs.iter().filter_map(|job| job.stated.slow_start))
}

/// The share of its maps that a job's first reduce waited for, to the twentieth below.
fn awaited_share(job: &Job) -> Option<f64> {
    let maps: Vec<_> = job.tasks_of(Kind::Map).map(done).collect::<Option<_>>()?;
    let reduce = job.spans(&[Kind::Reduce]).map(|(span, _)| span.start).min()?;
    let twentieths = (20 * maps.iter().filter(|&&map| map <= reduce).count()).checked_div(maps.len())?;
    Some(twentieths as f64 / 20.0)
}

fn rounded(time: f64) -> f64 {
    (time.max(0.0) * 1000.0).round() / 1000.0
}

impl PartialEq for Training<'_> {
    fn eq(&self, other: &Self) -> bool {
        let settings = |of: &Self| (of.has_gate, of.heartbeat, of.slow_start);
        std::ptr::eq(self.known, other.known) && self.alike == other.alike && settings(self) == settings(other)
    }
}

impl<'a> Training<'a> {
    /// For the cluster of `jobs`, of which only the hosts and the settings are looked at. It takes the `known`
    /// clusters that have hosts in common with it, or else those with its kind of slots, or else all.
    pub(crate) fn new(jobs: &[&Job], known: &'a [Vec<&'a Job>]) -> Self {
        let own = hosts(jobs);
        let likeness = |other: &Vec<&Job>| match has_split(other) == has_split(jobs) {
            true => 1 + u8::from(!hosts(other).is_disjoint(&own)),
            false => 0,
        };
        let scores: Vec<_> = known.iter().map(likeness).collect();
        let best = scores.iter().max();
        Self {
            known,
            alike: (0..known.len()).filter(|&index| Some(&scores[index]) == best).collect(),
            is_kin: best == Some(&2),
            has_gate: has_gate(jobs),
            heartbeat: if has_split(jobs) { Hadoop::hadoop1() } else { Hadoop::yarn() }.heartbeat,
            slow_start: stated_slow_start(jobs),
        }
    }

    fn clusters(&self) -> impl Iterator<Item = &'a [&'a Job]> {
        self.alike.iter().map(|&index| &self.known[index][..])
    }

    pub(crate) fn jobs(&self) -> usize {
        self.clusters().map(<[_]>::len).sum()
    }

    /// The delays of a job and of a reduce slot are medians of what was recorded. That of other tasks is the one that
    /// replays the jobs best, since nodes take maps one to a heartbeat and so leave slots empty unseen.
    pub(crate) fn overheads(&self, progress: &dyn Progress) -> Result<Overheads> {
        let shapes: Vec<_> = self.clusters().map(|jobs| Shape::of(jobs, self.known, None).exact()).collect();
        let delays = self.clusters().zip(&shapes).flat_map(|(jobs, &shape)| unhindered_delays(jobs, shape));
        let Some(job) = median(delays).map(rounded) else {
            return Ok(Overheads { slow_start: self.slow_start.unwrap_or(1.0), ..Overheads::NONE });
        };
        let jobs: Vec<_> = self.clusters().flatten().copied().collect();
        let least_share = || jobs.iter().filter_map(|job| awaited_share(job)).fold(1.0, f64::min);
        let slow_start = stated_slow_start(&jobs).unwrap_or_else(least_share);
        // The gate is the scheduler's, whatever the hosts.
        let gate = median(self.known.iter().filter(|jobs| has_gate(jobs)).flat_map(|jobs| turnovers(jobs)));
        let spreads = self.clusters().zip(&shapes).flat_map(|(jobs, &shape)| spreads(jobs, shape));
        // Few clusters are ever short of reduce slots, so those on other hosts may have to show this.
        let handover = self.handover(self.clusters()).or_else(|| self.handover(self.known.iter().map(Vec::as_slice)));
        let handover = handover.filter(|_| has_split(&jobs));
        // A slot that waited for heartbeats would stand empty for half of one.
        let has_heartbeat = self.heartbeat <= job && handover.is_none_or(|delay| delay >= self.heartbeat / 2.0);
        let heartbeat = if has_heartbeat { self.heartbeat } else { 0.0 };
        let overheads = Overheads {
            job,
            spread: median(spreads).map_or(0.0, rounded),
            launch: 0.0,
            reduce_launch: handover.map(|delay| rounded(delay - heartbeat / 2.0)),
            heartbeat,
            slow_start,
            gate: gate.map(rounded),
        };
        Ok(Overheads {
            launch: self.best_launch(overheads, &shapes, progress)?,
            slow_start: self.slow_start.unwrap_or(slow_start),
            gate: overheads.gate.filter(|_| self.has_gate),
            ..overheads
        })
    }

    fn handover(&self, clusters: impl Iterator<Item = &'a [&'a Job]>) -> Option<f64> {
        let seen: Vec<_> = clusters.flat_map(|jobs| handovers(jobs, Shape::of(jobs, self.known, None))).collect();
        (seen.len() >= FEWEST_HANDOVERS).then(|| median(seen)).flatten()
    }

    fn best_launch(&self, overheads: Overheads, shapes: &[Shape], progress: &dyn Progress) -> Result<f64> {
        let mut tasks = 0;
        let mut fits_in = |job: &&&Job| {
            let fits = tasks < SEARCHED_TASKS;
            tasks += job.tasks.len();
            fits
        };
        let samples = self.clusters().map(|jobs| jobs.iter().take_while(&mut fits_in).copied().collect::<Vec<_>>());
        let samples: Vec<_> = samples.map(|jobs| Demand::of_all(&jobs)).collect();
        let cost = |launch: f64| -> Result<(f64, f64)> {
            let mut errors = Vec::new();
            for ((jobs, demands), &shape) in samples.iter().zip(shapes).filter(|(sample, _)| !sample.0.is_empty()) {
                let overheads = Overheads { launch, gate: overheads.gate.filter(|_| has_gate(jobs)), ..overheads };
                let times = Playback { demands, shape, overheads }.run("", &[], progress)?.times;
                let error = |(job, time): (&&Job, f64)| Some((time / job.measured()? - 1.0).abs().min(LARGEST_ERROR));
                // Jobs that compete err together, so a cluster counts once however many it ran.
                errors.extend(mean(&jobs.iter().zip(times).filter_map(error).collect::<Vec<_>>()));
            }
            Ok((mean(&errors).unwrap_or(0.0) + LEAST_GAIN * launch, launch))
        };
        // The first task's launch is part of the job's delay.
        let better = |best: (f64, f64), launch: f64| match (0.0..=overheads.job - overheads.heartbeat).contains(&launch)
        {
            true => cost(launch).map(|tried| if tried.0 < best.0 { tried } else { best }),
            false => Ok(best),
        };
        let mut best = (1..=LONGEST_LAUNCH).map(f64::from).try_fold(cost(0.0)?, better)?;
        for step in [0.5, 0.25] {
            best = [best.1 - step, best.1 + step].into_iter().try_fold(best, better)?;
        }
        Ok(best.1)
    }
}
