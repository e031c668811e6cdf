//! Tasks start, finish and are interrupted, and carry their jobs from phase to phase.

use std::collections::BTreeMap;

use super::event::Log;
use super::instant::earlier;
use super::job::{Job, JobId, Phase, Task};
use super::placement::Pool;
use super::{EventKind, Simulation, TaskRun};
use crate::model::Recovery;

fn task_run(job: &Job, task: Task, node: usize) -> TaskRun {
    TaskRun { job: job.number, phase: job.phase, task: task.number, node: node as u32 }
}

impl Simulation {
    #[inline(always)]
    pub(super) fn end_setup(&mut self, id: JobId) {
        if self.tracker.is_on {
            return self.launch_job(id);
        }
        let job = &mut self.jobs[id];
        job.next_work = self.source.work(job, Phase::Map, 0);
        self.ready.welcome(Pool::Main, id, &self.jobs);
    }

    /// Starts tasks while one fits a free slot.
    #[inline(always)]
    pub(super) fn fill_slots(&mut self) {
        if let Some((pool, id)) = self.ready.take_newcomer() {
            while self.nodes.placement.has_free_slot()[pool as usize] {
                let node = self.nodes.claim(self.now, pool);
                if self.start_task(id, node).waiting == 0 {
                    return;
                }
            }
            self.ready.push(pool, id, &self.jobs);
        } else if self.ready.count() > 0 {
            self.fill_slots_from_the_lines();
        }
    }

    #[inline(never)]
    fn fill_slots_from_the_lines(&mut self) {
        while let Some(pool) = self.ready.next_pool(self.nodes.placement.has_free_slot()) {
            let node = self.nodes.claim(self.now, pool);
            self.serve_line(pool, node);
        }
    }

    /// Gives a slot on `node` to the first job in line.
    #[inline(always)]
    fn serve_line(&mut self, pool: Pool, node: usize) {
        let id = self.ready.head(pool);
        match self.start_task(id, node).waiting {
            0 => self.ready.pop(pool),
            _ => self.ready.rerank(pool, id, &self.jobs[id]),
        }
    }

    /// Gives a slot on `node` to a job's lowest-numbered waiting task.
    #[inline(always)]
    fn start_task(&mut self, id: JobId, node: usize) -> &Job {
        let (now, job) = (self.now, &mut self.jobs[id]);
        let is_fresh = job.displaced == 0;
        let (task, work) = if is_fresh {
            job.work += job.next_work;
            job.next_task += 1;
            (Task { job: id, number: job.next_task - 1 }, job.next_work)
        } else {
            job.displaced -= 1;
            take_displaced(&mut self.displaced, id)
        };
        job.waiting -= 1;
        job.running += 1;
        if self.log.is_on() {
            self.log.note_start(now, job, task, node, work);
        }
        job.start = earlier(job.start, now);
        self.nodes.run(now, node, task, work);
        if is_fresh && job.waiting > 0 {
            job.next_work = self.source.work(job, job.phase, job.next_task);
        } else if is_fresh && job.reduces > 0 {
            job.next_work = self.source.work(job, Phase::Reduce, 0);
        }
        job
    }

    /// Finishes the task that is due first. Returns true if that settled the whole instant.
    ///
    /// That is the usual event under a backlog. If nothing else is due (`may_be_alone` says so of
    /// all but tasks) and tasks wait for this kind of slot, then no other such slot is free, and
    /// the next task must start in this one. Handing it over leaves the placement index as it is.
    #[inline(always)]
    pub(super) fn finish_task(&mut self, may_be_alone: bool) -> bool {
        let now = self.now;
        let (node, task) = self.nodes.finish(now);
        let job = &mut self.jobs[task.job];
        let pool = self.nodes.placement.pool(job.phase);
        job.running -= 1;
        self.meter.tasks[job.phase as usize] += 1;
        self.ready.rerank(pool, task.job, job);
        self.log.note_task(now, || EventKind::TaskFinished { run: task_run(job, task, node) });
        let ends_phase = job.running + job.waiting == 0;
        let takes_tasks = self.nodes.takes_tasks(node);
        if self.ready.has_waiting(pool)
            && may_be_alone & takes_tasks & !ends_phase
            && self.nodes.finished_alone(node, self.instant_end)
        {
            self.serve_line(pool, node);
            return true;
        }
        self.nodes.release(now, node, pool);
        if !takes_tasks && self.nodes.is_idle(node) {
            self.retire(node);
        }
        if ends_phase {
            self.end_phase(task.job);
        }
        false
    }

    #[inline(always)]
    fn end_phase(&mut self, id: JobId) {
        let (now, job) = (self.now, &mut self.jobs[id]);
        if job.reduces > 0 {
            (job.phase, job.waiting, job.reduces, job.next_task) = (Phase::Reduce, job.reduces, 0, 0);
            self.log.note(now, || EventKind::Reducing { job: job.number });
            return self.ready.welcome(self.nodes.placement.pool(Phase::Reduce), id, &self.jobs);
        }
        self.complete(id);
    }

    #[inline(always)]
    pub(super) fn complete(&mut self, id: JobId) {
        let (now, job) = (self.now, &self.jobs[id]);
        self.meter.count_completion(now, job);
        self.log.note(now, || EventKind::Completed { job: job.number, arrival: job.arrival, phase: job.phase });
        if let Some(sensors) = &mut self.sensors {
            sensors.note_completion(now - job.arrival);
        }
        self.depart(id);
        if self.meter.completed == self.milestone {
            self.pass_milestone();
        }
        self.end_if_drained();
    }

    /// Lets a job that completed or failed leave, and its client go on.
    #[inline(always)]
    pub(super) fn depart(&mut self, id: JobId) {
        if let Some(clients) = &mut self.clients {
            clients.on_completion(self.jobs[id].client, self.now);
        }
        self.jobs.remove(id);
    }

    /// Sends the tasks of a failed node back to wait for a slot.
    pub(super) fn interrupt_tasks(&mut self, node: usize) {
        if self.tracker.is_on {
            return self.lose_node(node);
        }
        for (task, left) in self.nodes.evict(self.now, node) {
            let job = &mut self.jobs[task.job];
            let work = match self.model.failures.recovery {
                Recovery::Restart => self.source.work(job, job.phase, task.number),
                Recovery::Resume => left,
            };
            self.displaced.insert(task, work);
            job.running -= 1;
            job.waiting += 1;
            job.displaced += 1;
            self.log.note_task(self.now, || EventKind::TaskInterrupted { run: task_run(job, task, node), left });
            let pool = self.nodes.placement.pool(job.phase);
            match job.waiting {
                1 => self.ready.push(pool, task.job, &self.jobs),
                _ => self.ready.rerank(pool, task.job, job),
            }
        }
    }
}

/// A displaced task has run before, so its number is below any that has not.
#[cold]
fn take_displaced(displaced: &mut BTreeMap<Task, f64>, job: JobId) -> (Task, f64) {
    let (&task, &work) = displaced.range(Task { job, number: 0 }..).next().expect("it was counted");
    displaced.remove(&task);
    (task, work)
}

impl Log {
    #[cold]
    fn note_start(&mut self, now: f64, job: &Job, task: Task, node: usize, work: f64) {
        if job.start > now {
            self.note(now, || EventKind::Started { job: job.number });
        }
        self.note_task(now, || EventKind::TaskStarted { run: task_run(job, task, node), work });
    }
}
