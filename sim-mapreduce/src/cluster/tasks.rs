//! Tasks start, finish and are interrupted, and carry their jobs from phase to phase.

use super::job::{Job, JobId, Phase, Task};
use super::placement::Pool;
use super::{EventKind, Simulation, TaskRun};
use crate::model::Recovery;

fn task_run(job: &Job, task: Task, node: usize) -> TaskRun {
    TaskRun { job: job.number, phase: job.phase, task: task.number, node: node as u32 }
}

impl Simulation {
    #[inline]
    pub(super) fn end_setup(&mut self, id: JobId) {
        if self.tracker.is_on { self.launch_job(id) } else { self.make_ready(id) }
    }

    /// Puts a job in line for slots.
    #[inline]
    fn make_ready(&mut self, id: JobId) {
        let job = &self.jobs[id];
        self.ready.push(self.nodes.placement.pool(job.phase), id, job);
    }

    /// Starts tasks while one fits a free slot.
    #[inline]
    pub(super) fn fill_slots(&mut self) {
        while let Some(pool) = self.ready.next_pool(self.nodes.placement.has_free_slot()) {
            let node = self.nodes.claim(self.now, pool);
            self.start_task(pool, node);
        }
    }

    /// Gives a slot on `node` to the lowest-numbered waiting task of the first job in line.
    #[inline(always)]
    fn start_task(&mut self, pool: Pool, node: usize) {
        let (now, id) = (self.now, self.ready.head(pool));
        let (task, work) = if self.jobs[id].displaced > 0 {
            self.take_displaced(id)
        } else {
            let job = &mut self.jobs[id];
            job.next_task += 1;
            let work = self.source.work(job, job.next_task - 1);
            job.work += work;
            (Task { job: id, number: job.next_task - 1 }, work)
        };
        self.nodes.run(now, node, task, work);
        let job = &mut self.jobs[id];
        job.waiting -= 1;
        job.running += 1;
        if job.start > now {
            job.start = now;
            self.log.note(now, || EventKind::Started { job: job.number });
        }
        match job.waiting {
            0 => self.ready.pop(pool),
            _ => self.ready.rerank(pool, id, job),
        }
        self.log.note_task(now, || EventKind::TaskStarted { run: task_run(job, task, node), work });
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
        if may_be_alone & takes_tasks & !ends_phase & self.ready.has_waiting(pool)
            && self.nodes.finished_alone(node, self.instant_end)
        {
            self.start_task(pool, node);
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

    #[inline]
    fn end_phase(&mut self, id: JobId) {
        let (now, job) = (self.now, &mut self.jobs[id]);
        if job.reduces > 0 {
            (job.phase, job.waiting, job.reduces, job.next_task) = (Phase::Reduce, job.reduces, 0, 0);
            self.log.note(now, || EventKind::Reducing { job: job.number });
            return self.make_ready(id);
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
                Recovery::Restart => self.source.work(job, task.number),
                Recovery::Resume => left,
            };
            self.displaced.insert(task, work);
            job.running -= 1;
            job.waiting += 1;
            job.displaced += 1;
            self.log.note_task(self.now, || EventKind::TaskInterrupted { run: task_run(job, task, node), left });
            match job.waiting {
                1 => self.make_ready(task.job),
                _ => self.ready.rerank(self.nodes.placement.pool(job.phase), task.job, job),
            }
        }
    }

    /// A displaced task has run before, so its number is below any that has not.
    #[cold]
    fn take_displaced(&mut self, job: JobId) -> (Task, f64) {
        self.jobs[job].displaced -= 1;
        let (&task, &work) = self.displaced.range(Task { job, number: 0 }..).next().expect("it was counted");
        self.displaced.remove(&task);
        (task, work)
    }
}
