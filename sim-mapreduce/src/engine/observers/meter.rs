//! Counts what happens to jobs and tasks.

use crate::engine::profile::{Features as F, Profile};
use crate::engine::totals::{AttemptTotals, JobTotals, Totals};
use crate::model::Phase;

/// A job that completes.
#[derive(Clone, Copy)]
pub(crate) struct Completion {
    pub(crate) class: u32,
    /// The times from its arrival until now and until its first task started, and from its client's first submission.
    pub(crate) response: f64,
    pub(crate) wait: f64,
    pub(crate) client_time: f64,
    pub(crate) work: f64,
}

#[derive(Clone, Default)]
struct JobMeter {
    totals: JobTotals,
    /// The sum of the times when jobs left, less those when they were admitted.
    spans: f64,
}

impl JobMeter {
    fn read(&self, now: f64) -> JobTotals {
        let JobTotals { arrived, rejected, completed, failed, .. } = self.totals;
        JobTotals { job_seconds: self.spans + (arrived - rejected - completed - failed) as f64 * now, ..self.totals }
    }
}

#[derive(Clone, Default)]
pub(crate) struct Meter {
    all: JobMeter,
    /// Empty if there is only one.
    classes: Vec<JobMeter>,
    attempts: AttemptTotals,
    /// Tasks finished, by phase.
    tasks: [u64; 2],
    /// Tasks of the jobs admitted, less those that failed jobs left undone.
    tasks_admitted: u64,
    /// Events that are neither an arrival nor the first finish of a task.
    other_events: u64,
    reconfigurations: u64,
    /// The class and the response time of the jobs that completed since these were last taken.
    responses: Vec<(u32, f64)>,
    /// The totals, and those of each class, when the warm-up ended.
    baseline: Option<(Totals, Vec<JobTotals>)>,
}

impl Meter {
    pub(crate) fn new(classes: usize) -> Self {
        Self { classes: vec![JobMeter::default(); if classes > 1 { classes } else { 0 }], ..Self::default() }
    }

    /// The counts so far, without the area under the jobs.
    #[inline(always)]
    pub(crate) fn jobs(&self) -> &JobTotals {
        &self.all.totals
    }

    pub(crate) fn attempts(&self) -> AttemptTotals {
        self.attempts
    }

    pub(crate) fn finished_tasks(&self) -> u64 {
        self.tasks[0] + self.tasks[1]
    }

    pub(crate) fn unfinished_tasks(&self) -> u64 {
        self.tasks_admitted - self.finished_tasks()
    }

    pub(crate) fn events(&self) -> u64 {
        self.jobs().arrived + self.finished_tasks() + self.other_events
    }

    /// The totals that it keeps. Other parts keep the rest.
    #[inline]
    pub(crate) fn totals(&self, now: f64) -> Totals {
        let Self { attempts, tasks: [maps, reduces], reconfigurations, .. } = *self;
        let (jobs, events) = (self.all.read(now), self.events());
        Totals { seconds: now, jobs, maps, reduces, attempts, events, reconfigurations, ..Totals::default() }
    }

    pub(crate) fn class_totals(&self, now: f64) -> Vec<JobTotals> {
        let classes = if self.classes.is_empty() { std::slice::from_ref(&self.all) } else { &self.classes };
        classes.iter().map(|class| class.read(now)).collect()
    }

    /// Takes the totals at that moment.
    pub(crate) fn end_warmup(&mut self, totals: Totals, classes: Vec<JobTotals>) {
        self.baseline = Some((totals, classes));
        self.responses.clear();
    }

    pub(crate) fn baseline(&self) -> Option<&(Totals, Vec<JobTotals>)> {
        self.baseline.as_ref()
    }

    /// The class and the response time of each job that completed since the warm-up and the last call.
    pub(crate) fn take_responses(&mut self) -> impl Iterator<Item = (u32, f64)> {
        if self.baseline.is_none() {
            self.responses.clear();
        }
        self.responses.drain(..)
    }

    #[inline(always)]
    fn count(&mut self, p: impl Profile, class: u32, count: impl Fn(&mut JobMeter)) {
        count(&mut self.all);
        if p.has(F::CLASSES) {
            count(&mut self.classes[class as usize]);
        }
    }

    #[inline(always)]
    pub(crate) fn count_arrival(&mut self, p: impl Profile, now: f64, class: u32, is_admitted: bool) {
        self.count(p, class, |meter| {
            meter.totals.arrived += 1;
            match is_admitted {
                true => meter.spans -= now,
                false => meter.totals.rejected += 1,
            }
        });
    }

    /// `undone` are the tasks that it leaves.
    pub(crate) fn count_failure(&mut self, p: impl Profile, now: f64, class: u32, undone: u64) {
        self.tasks_admitted -= undone;
        self.count(p, class, |meter| {
            meter.totals.failed += 1;
            meter.spans += now;
        });
    }

    #[inline(always)]
    pub(crate) fn count_completion(&mut self, p: impl Profile, now: f64, job: Completion) {
        self.count(p, job.class, |JobMeter { totals, spans }| {
            totals.completed += 1;
            totals.response_seconds += job.response;
            totals.waiting_seconds += job.wait;
            totals.work_seconds += job.work;
            totals.work_squares += job.work * job.work;
            if p.has(F::CLIENTS) {
                totals.client_seconds += job.client_time;
            }
            *spans += now;
        });
        self.responses.push((job.class, job.response));
    }

    /// Counts a job that has just completed as past the deadline.
    #[inline(always)]
    pub(crate) fn count_late(&mut self, p: impl Profile, class: u32) {
        self.count(p, class, |meter| meter.totals.late += 1);
    }

    #[inline(always)]
    pub(crate) fn count_tasks(&mut self, tasks: u64) {
        self.tasks_admitted += tasks;
    }

    #[inline(always)]
    pub(crate) fn count_finish(&mut self, slot: Phase) {
        self.tasks[slot as usize] += 1;
    }

    #[inline(always)]
    pub(crate) fn count_event(&mut self) {
        self.other_events += 1;
    }

    /// Counts one attempt of the `kind` that this picks.
    pub(crate) fn count_attempt(&mut self, kind: impl FnOnce(&mut AttemptTotals) -> &mut u64) {
        *kind(&mut self.attempts) += 1;
    }

    pub(crate) fn count_reconfiguration(&mut self) {
        self.reconfigurations += 1;
    }
}
