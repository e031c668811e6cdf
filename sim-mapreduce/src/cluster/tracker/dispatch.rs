//! Which task gets the next slot.

use std::collections::BTreeSet;

use crate::cluster::job::JobId;
use crate::cluster::{Phase, Simulation};
use crate::model::Scheduler;

/// What a job can wait for. If it heads several lines, it is served in this order.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Line {
    Reduces,
    Maps,
    EarlyReduces,
    MapCopies,
    ReduceCopies,
}

const LINES: [Line; 5] = [Line::Reduces, Line::Maps, Line::EarlyReduces, Line::MapCopies, Line::ReduceCopies];

impl Line {
    fn phase(self) -> Phase {
        if matches!(self, Self::Maps | Self::MapCopies) { Phase::Map } else { Phase::Reduce }
    }
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
struct Rank {
    key: usize,
    order: (u64, u64),
    job: JobId,
}

/// A job's place in the lines.
#[derive(Clone, Copy, PartialEq)]
pub(super) struct Standing {
    rank: Rank,
    is_in: [bool; LINES.len()],
    is_queued: bool,
}

#[derive(Default)]
pub(super) struct Lines {
    lines: [BTreeSet<Rank>; LINES.len()],
    pub(super) queued_jobs: u32,
}

impl Lines {
    pub(super) fn change(&mut self, old: Option<Standing>, new: Option<Standing>) {
        for (index, line) in self.lines.iter_mut().enumerate() {
            let [old, new] = [old, new].map(|standing| standing.filter(|it| it.is_in[index]).map(|it| it.rank));
            if old != new {
                old.inspect(|rank| _ = line.remove(rank));
                line.extend(new);
            }
        }
        let [old, new] = [old, new].map(|standing| u32::from(standing.is_some_and(|it| it.is_queued)));
        self.queued_jobs = self.queued_jobs + new - old;
    }

    fn head(&self, line: Line) -> Option<Rank> {
        self.lines[line as usize].first().copied()
    }
}

impl Simulation {
    /// Puts a job where it belongs in the lines, after any change to its tasks.
    pub(super) fn line_up(&mut self, id: JobId) {
        let job = &self.tracker.jobs[id];
        let (maps, reduces) = (&job[Phase::Map], &job[Phase::Reduce]);
        let key = match self.model.cluster.scheduler {
            Scheduler::Fifo | Scheduler::ShortestFirst | Scheduler::Priority => self.jobs[id].key as usize,
            Scheduler::Fair => maps.attempts.len() + reduces.attempts.len(),
            Scheduler::ReduceFirst => usize::from(!maps.are_done()),
        };
        let reduces_wait = reduces.are_waiting() && self.is_past_slow_start(maps);
        let is_in = LINES.map(|line| match line {
            Line::Reduces => reduces_wait && maps.are_done(),
            Line::Maps => maps.are_waiting() || job.input.wants_a_slot(),
            Line::EarlyReduces => reduces_wait && !maps.are_done(),
            Line::MapCopies | Line::ReduceCopies => self.attempt_to_copy(job, line.phase()).is_some(),
        });
        let rank = Rank { key, order: job.order, job: id };
        let new = Some(Standing {
            rank,
            is_in,
            is_queued: reduces_wait || maps.are_waiting() || job.input.has_parked_maps(),
        });
        let old = std::mem::replace(&mut self.tracker.jobs[id].standing, new);
        self.tracker.lines.change(old, new);
    }

    /// Starts attempts while one fits a free slot.
    pub(in crate::cluster) fn dispatch(&mut self) {
        let mut passed_over = Vec::new();
        loop {
            self.offer_slots_to_delayed_jobs();
            while let Some((job, line)) = self.next_in_line() {
                if !self.serve(job, line) {
                    self.step_aside(job, line);
                    passed_over.push(job);
                }
            }
            if self.tracker.lines.head(Line::Maps).is_none() || !self.preempt_early_reduce() {
                break;
            }
        }
        passed_over.into_iter().for_each(|job| self.line_up(job));
    }

    /// Takes a job out of one line until it next lines up.
    fn step_aside(&mut self, id: JobId, line: Line) {
        let standing = &mut self.tracker.jobs[id].standing;
        let old = *standing;
        standing.iter_mut().for_each(|standing| standing.is_in[line as usize] = false);
        self.tracker.lines.change(old, *standing);
    }

    fn next_in_line(&self) -> Option<(JobId, Line)> {
        let (placement, lines) = (&self.nodes.placement, &self.tracker.lines);
        let head = |line: Line| {
            let has_slot = placement.has_free_slot()[placement.pool(line.phase()) as usize];
            lines.head(line).filter(|_| has_slot && (line != Line::EarlyReduces || self.has_room_for_early_reduce()))
        };
        let (rank, line) = LINES.into_iter().filter_map(|line| Some((head(line)?, line))).min()?;
        let ramps_up = line == Line::Maps && head(Line::EarlyReduces) == Some(rank) && self.ramps_up(rank.job);
        Some((rank.job, if ramps_up { Line::EarlyReduces } else { line }))
    }

    /// Returns false if the job has no use for the free slots, and yet stays in line.
    fn serve(&mut self, job: JobId, line: Line) -> bool {
        let phase = line.phase();
        let best = self.nodes.placement.best(self.nodes.placement.pool(phase)).expect("a slot is free");
        let choice = match line {
            Line::MapCopies | Line::ReduceCopies => return self.start_copy(job, phase),
            Line::Maps if self.storage.is_some() => self.place_map(job, best),
            _ => self.tracker.jobs[job][phase].take().map(|task| (task, best)),
        };
        if let Some((task, node)) = choice {
            self.start_attempt(job, phase, task, node);
        }
        self.line_up(job);
        true
    }
}
