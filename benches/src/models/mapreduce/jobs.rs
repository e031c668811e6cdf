//! The jobs in the cluster, and for each phase those with a waiting task, earliest first.

use std::collections::VecDeque;

use super::{MAP, REDUCE};

const TASKS: [u32; 2] = [40, 10];

#[derive(Clone, Copy, Default)]
struct Job {
    arrival: f64,
    unstarted: u32,
    unfinished: u32,
}

impl Job {
    fn entering(phase: usize, arrival: f64) -> Self {
        Self { arrival, unstarted: TASKS[phase], unfinished: TASKS[phase] }
    }
}

#[derive(Default)]
pub(super) struct Jobs {
    jobs: Vec<Job>,
    /// Places in `jobs` that can be used again.
    vacant: Vec<u32>,
    waiting: [VecDeque<u32>; 2],
}

impl Jobs {
    pub(super) fn admit(&mut self, now: f64) {
        let id = self.vacant.pop().unwrap_or_else(|| {
            self.jobs.push(Job::default());
            self.jobs.len() as u32 - 1
        });
        self.jobs[id as usize] = Job::entering(MAP, now);
        self.waiting[MAP].push_back(id);
    }

    #[inline(always)]
    pub(super) fn has_waiting(&self, phase: usize) -> bool {
        !self.waiting[phase].is_empty()
    }

    /// Takes a task from the first job in line, and returns that job.
    #[inline(always)]
    pub(super) fn start_task(&mut self, phase: usize) -> u32 {
        let id = self.waiting[phase][0];
        let job = &mut self.jobs[id as usize];
        job.unstarted -= 1;
        if job.unstarted == 0 {
            self.waiting[phase].pop_front();
        }
        id
    }

    /// Returns the job's arrival if this was its last task.
    #[inline(always)]
    pub(super) fn finish_task(&mut self, id: u32, phase: usize) -> Option<f64> {
        let job = &mut self.jobs[id as usize];
        let arrival = job.arrival;
        job.unfinished -= 1;
        if job.unfinished > 0 {
            return None;
        }
        if phase == REDUCE {
            self.vacant.push(id);
            return Some(arrival);
        }
        *job = Job::entering(REDUCE, arrival);
        let place = self.waiting[REDUCE].partition_point(|&other| self.jobs[other as usize].arrival < arrival);
        self.waiting[REDUCE].insert(place, id);
        None
    }
}
