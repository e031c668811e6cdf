//! What each job holds. Every draw is a function of the job's seed alone.

use std::sync::Arc;

use sim_core::{Distribution, Family, Seed};

use super::job::{Job, Phase};
use super::streams::Draw;
use crate::model::{Arrivals, JobClass, JobList, Workload, limits};

/// Where the content of jobs comes from.
pub(super) enum JobSource {
    Drawn { classes: Vec<JobClass>, choice: Distribution },
    Listed(Arc<JobList>),
}

/// What is settled about a job when it is admitted.
pub(super) struct Shape {
    pub(super) setup: f64,
    pub(super) size: f64,
    pub(super) maps: u32,
    pub(super) reduces: u32,
}

/// A draw, rounded to the nearest count of at least 1.
#[inline]
pub(super) fn whole_count(draw: f64) -> u32 {
    ((draw + 0.5) as u32).max(1)
}

impl JobSource {
    pub(super) fn new(workload: &Workload) -> Self {
        if let Arrivals::Listed(list) = &workload.arrivals {
            return Self::Listed(list.clone());
        }
        let number = |class: usize| Distribution::fixed(class as f64).expect("a class number is small");
        let weighted = workload.jobs.iter().enumerate().map(|(index, class)| (class.weight, number(index)));
        let choice = match workload.jobs.len() {
            1 => number(0),
            _ => Distribution::new(Family::Mix(weighted.collect())).expect("the weights were checked"),
        };
        Self::Drawn { classes: workload.jobs.clone(), choice }
    }

    #[inline]
    pub(super) fn class(&self, number: u64, seed: Seed) -> u32 {
        match self {
            Self::Drawn { classes, .. } if classes.len() == 1 => 0,
            Self::Drawn { choice, .. } => choice.sample(&mut Draw::Class.stream(seed)) as u32,
            Self::Listed(list) => list.jobs[number as usize].class as u32,
        }
    }

    #[inline(always)]
    pub(super) fn shape(&self, number: u64, seed: Seed, class: u32, link: u16) -> Shape {
        match self {
            Self::Drawn { classes, .. } => {
                let class = &classes[class as usize];
                let class = in_chain(class, &class.then, link);
                let draw = |from: &Distribution, purpose: Draw| from.sample_once(|| purpose.stream(seed));
                Shape {
                    setup: draw(&class.setup, Draw::Setup),
                    size: draw(&class.size, Draw::Size),
                    maps: whole_count(draw(&class.map.tasks, Draw::MapTasks)),
                    reduces: class
                        .reduce
                        .as_ref()
                        .map_or(0, |reduce| whole_count(draw(&reduce.tasks, Draw::ReduceTasks))),
                }
            }
            Self::Listed(list) => {
                let job = &list.jobs[number as usize];
                let job = in_chain(job, &job.then, link);
                Shape { setup: job.setup, size: 1.0, maps: job.map.count() as u32, reduces: job.reduce.count() as u32 }
            }
        }
    }

    /// How many jobs follow the first in this one's chain.
    pub(super) fn links(&self, job: &Job) -> usize {
        match self {
            Self::Drawn { classes, .. } => classes[job.class as usize].then.len(),
            Self::Listed(list) => list.jobs[job.number as usize].then.len(),
        }
    }

    pub(super) fn priority(&self, job: &Job) -> u32 {
        match self {
            Self::Drawn { classes, .. } => classes[job.class as usize].priority,
            Self::Listed(list) => list.jobs[job.number as usize].priority,
        }
    }

    /// The work of a job none of whose tasks has run. Each task draws the same again when it starts.
    pub(super) fn total_work(&self, job: &Job) -> f64 {
        let of = |phase: Phase, tasks: u32| {
            (0..tasks.min(limits::TASKS)).map(move |task| self.work_and_shuffle(job, job.link, phase, task).0)
        };
        of(Phase::Map, job.waiting).chain(of(Phase::Reduce, job.reduces)).sum()
    }

    /// The whole work of a task in the current phase of a job that is no chain.
    ///
    /// Shuffling and reducing share a slot and a speed, so they are one piece of work.
    #[inline]
    pub(super) fn work(&self, job: &Job, task: u32) -> f64 {
        self.work_and_shuffle(job, 0, job.phase, task).0
    }

    /// The whole work of a task, and the part of it that is shuffling.
    #[inline(always)]
    pub(super) fn work_and_shuffle(&self, job: &Job, link: u16, phase: Phase, task: u32) -> (f64, f64) {
        let after = |shuffle: f64, work: f64| (shuffle + work, shuffle);
        let (work, shuffle) = match self {
            Self::Drawn { classes, .. } => {
                let class = &classes[job.class as usize];
                let class = in_chain(class, &class.then, link);
                let draw =
                    |from: &Distribution, purpose: Draw| from.sample_once(|| purpose.stream_of_task(job.seed, task));
                match (phase, &class.reduce) {
                    (Phase::Reduce, Some(reduce)) => {
                        after(draw(&reduce.shuffle, Draw::ShuffleWork), draw(&reduce.work, Draw::ReduceWork))
                    }
                    _ => (draw(&class.map.work, Draw::MapWork), 0.0),
                }
            }
            Self::Listed(list) => {
                let (listed, task) = (&list.jobs[job.number as usize], task as usize);
                let listed = in_chain(listed, &listed.then, link);
                match phase {
                    Phase::Map => (listed.map.work(task), 0.0),
                    Phase::Reduce => after(listed.shuffle.work(task), listed.reduce.work(task)),
                }
            }
        };
        (work * job.factor, shuffle * job.factor)
    }
}

#[inline(always)]
fn in_chain<'a, T>(first: &'a T, then: &'a [T], link: u16) -> &'a T {
    if link == 0 { first } else { &then[usize::from(link) - 1] }
}
