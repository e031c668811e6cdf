//! A job's way from its admission, through its stages, to its end.

use super::{Engine, HaltCause};
use crate::engine::ids::{JobId, NO_CLIENT, Origin, StageId};
use crate::engine::jobs::Jobs;
use crate::engine::kernel::{Timer, earlier};
use crate::engine::observers::{Cause, Completion, Detail, EventKind};
use crate::engine::profile::{Features as F, Profile};
use crate::engine::scheduler::Want;
use crate::model::{PatientUntil, Phase, limits};

impl Engine {
    #[inline(always)]
    pub(super) fn admit(&mut self, p: impl Profile, origin: Origin, client: u32) -> JobId {
        let id = self.jobs.insert(p, origin, self.clock.now(), client);
        let setup = self.begin_link(p, id, &origin);
        if let Some(sensors) = self.sensors.as_mut().filter(|_| p.has(F::SENSORS)) {
            sensors.note_admission(id, origin.number, origin.class, self.clock.now());
        }
        if p.has(F::PATIENCE) {
            self.start_patience(id);
        }
        if setup > 0.0 {
            self.clock.after(setup, Timer::SetupEnd(self.jobs.key(id)));
        } else if !(p.has(F::DELAYS) && self.start_launch(id)) {
            self.open_job(p, id);
        }
        if self.jobs.count() > limits::BACKLOG {
            self.halt(HaltCause::Backlog);
        }
        id
    }

    /// Gives a job the stages of the link that it is at, and returns its setup.
    #[inline(always)]
    fn begin_link(&mut self, p: impl Profile, id: JobId, origin: &Origin) -> f64 {
        let (source, graph) = (&self.source, self.source.graph(p, origin));
        let first_works = source.first_works(p, origin, graph);
        let tasks = self.jobs.lay_out(p, (id, graph), first_works, |stage_plan| source.tasks(origin, stage_plan));
        let setup = source.setup(p, origin, graph);
        self.meter.count_tasks(tasks);
        self.queues.grow(p, &self.jobs);
        if let Some(controls) = self.controls.as_mut().filter(|_| p.has(F::CONTROLS)) {
            let factor = if p.has(F::SIZES) { origin.factor } else { 1.0 };
            let stages = self.jobs[id].stages().map(|stage| &self.jobs[stage]);
            let work = stages.map(|it| f64::from(it.tasks) * controls.expected_work(it.stage_plan, factor).mean).sum();
            controls.note_link(self.clock.now(), origin.link == 0, work, self.jobs.count());
        }
        if p.has(F::LOG) && origin.link == 0 {
            self.explain(|engine| engine.shape(id, setup));
        }
        if p.has(F::FIXED_KEYS) {
            self.fix_key(id, tasks);
        }
        if p.has(F::RECORDS) {
            self.open_records(id);
        }
        let is_too_large = |stage: StageId| self.jobs[stage].tasks > limits::TASKS;
        if p.has(F::OPEN_COUNTS) && tasks > limits::TASKS.into() && self.jobs[id].stages().any(is_too_large) {
            self.halt(HaltCause::TooManyTasks);
        }
        setup
    }

    #[cold]
    fn shape(&self, id: JobId, setup: f64) -> Cause {
        let stages = self.jobs[id].stages().map(|stage| &self.jobs[stage]);
        let [maps, reduces] = [Phase::Map, Phase::Reduce]
            .map(|slot| stages.clone().filter(|stage| stage.slot == slot).map(|stage| u64::from(stage.tasks)).sum());
        Cause::Shape { job: self.jobs[id].origin.number, maps, reduces, setup }
    }

    /// Tells the parts that keep something for each stage of a job's new ones.
    #[inline(never)]
    fn open_records(&mut self, id: JobId) {
        let (p, (_, room)) = (self.features, self.jobs.room());
        for stage in self.jobs[id].stages() {
            self.attempts.open(stage, room);
            if p.has(F::OUTPUTS) {
                self.outputs.open(stage, room, self.jobs.feeds(stage).len() as u32);
            }
            if p.has(F::SPECULATION) {
                self.speculator.open(stage, room);
            }
            if let Some(storage) = &self.model.storage {
                let (origin, number) = (self.jobs[id].origin, self.jobs[stage].number);
                let first_block = self.source.first_block(&origin, number, storage.blocks);
                self.locality.open(stage, room, first_block);
                self.explain(|_| Cause::Input { job: origin.number, stage: number, first_block });
            }
        }
    }

    /// Says whether the job's launch takes time.
    #[inline(always)]
    fn start_launch(&mut self, id: JobId) -> bool {
        let launch = self.source.job_launch(&self.jobs[id].origin);
        (launch > 0.0).then(|| self.clock.after(launch, Timer::LaunchEnd(self.jobs.key(id)))).is_some()
    }

    pub(super) fn end_setup(&mut self, id: JobId) {
        if !self.start_launch(id) {
            self.end_launch(id);
        }
    }

    #[inline(never)]
    pub(super) fn end_launch(&mut self, id: JobId) {
        if self.jobs[id].origin.link > 0 {
            self.jobs.renew_ticket(id);
        }
        self.open_job(self.features, id);
    }

    /// Sets going the stages that wait for no other.
    #[inline(always)]
    fn open_job(&mut self, p: impl Profile, id: JobId) {
        if !p.has(F::BRANCHES) {
            return self.start_delay(p, self.jobs[id].stage(0));
        }
        for root in self.jobs.graph(id).roots.clone() {
            self.start_delay(p, self.jobs.follow(id, root));
        }
    }

    #[inline(always)]
    fn start_delay(&mut self, p: impl Profile, id: StageId) {
        if p.has(F::DELAYS) && self.jobs[id].has_delay {
            let delay = self.source.delay(&self.jobs.job_of(id).origin, self.jobs[id].stage_plan);
            return self.clock.after(delay, Timer::DelayEnd(id));
        }
        self.make_ready(p, id);
    }

    /// Only a stage with a delay can be without tasks.
    pub(super) fn end_delay(&mut self, id: StageId) {
        if self.jobs[id].tasks > 0 {
            return self.make_ready(self.features, id);
        }
        self.jobs.make_ready(self.features, id);
        self.note_stage(id, |job, stage| EventKind::StageReady { job, stage });
        self.end_stage(self.features, id);
    }

    #[inline(always)]
    fn make_ready(&mut self, p: impl Profile, id: StageId) {
        self.jobs.make_ready(p, id);
        if p.has(F::LOG) {
            self.note_stage(id, |job, stage| EventKind::StageReady { job, stage });
        }
        if p.has(F::PHASES | F::OUTPUTS | F::WORK_KEYS) {
            self.work_left.rouse();
            return self.review(id);
        }
        let has_free_slot = self.placement.has_free_slot(p)[self.jobs.pool(p, id) as usize];
        self.queues.welcome(p, &self.jobs, id, has_free_slot);
    }

    #[cold]
    fn note_stage(&mut self, id: StageId, event: fn(u64, u32) -> EventKind) {
        if self.jobs.graph(self.jobs[id].job).is_named {
            self.note(self.features, Detail::Jobs, |it| event(it.jobs.job_of(id).origin.number, it.jobs[id].number));
        }
    }

    /// A stage's last task is done, for the first time or after its output was lost.
    #[inline(always)]
    pub(super) fn end_stage(&mut self, p: impl Profile, id: StageId) {
        let (job, is_first_time) = (self.jobs[id].job, !self.jobs[id].has_ended);
        if p.has(F::LOG) && is_first_time {
            self.note_stage(id, |job, stage| EventKind::StageDone { job, stage });
        }
        if self.jobs.end_stage(p, id) {
            return self.end_link(p, job);
        }
        if p.has(F::OUTPUTS) && is_first_time {
            self.release_inputs(id);
        }
        if !p.has(F::BRANCHES) {
            return self.feed(p, StageId(id.0 + 1));
        }
        for edge in self.jobs.feeds(id) {
            self.feed(p, self.jobs.follow(job, edge));
        }
    }

    /// Something that a stage waits for is done.
    #[inline(always)]
    fn feed(&mut self, p: impl Profile, id: StageId) {
        let was_mapping =
            |jobs: &Jobs| if p.has(F::COUNTS) { jobs.job_of(id).phase == Phase::Map } else { jobs[id].number == 1 };
        let begins_to_reduce = p.has(F::LOG) && was_mapping(&self.jobs);
        let Some(is_first_time) = self.jobs.give_input(p, id) else { return };
        if begins_to_reduce {
            self.note(p, Detail::Jobs, |engine| EventKind::Reducing { job: engine.jobs.job_of(id).origin.number });
        }
        if p.has(F::SHIFTS) {
            self.queues.rerank(p, F::STAGE_KEYS, &self.jobs, self.jobs[id].job);
        }
        if p.has(F::PHASES) {
            self.release_early_reduces(p.phases(), id);
        }
        if is_first_time { self.start_delay(p, id) } else { self.review_after_loss(id) }
    }

    #[inline(always)]
    fn end_link(&mut self, p: impl Profile, id: JobId) {
        if p.has(F::RECORDS) {
            self.close_stages(id);
        }
        self.history.forget(id);
        let cleanup = if p.has(F::DELAYS) { self.source.job_cleanup(&self.jobs[id].origin) } else { 0.0 };
        if cleanup > 0.0 {
            self.clock.after(cleanup, Timer::CleanupEnd(self.jobs.key(id)));
        } else if !(p.has(F::CHAINS) && self.start_next_link(id)) {
            self.complete(p, id);
        }
    }

    /// Kills what is left of a job's tasks, and takes it out of the queues.
    #[inline(never)]
    fn close_stages(&mut self, id: JobId) {
        let p = self.features;
        for stage in self.jobs[id].stages() {
            while let Some(attempt) = { self.attempts.in_stage(stage).next().map(|attempt| attempt.id) } {
                self.kill(attempt);
            }
            self.jobs.abandon(stage);
            if p.has(F::TURNS) {
                self.queues.set_want(p, &self.jobs, stage, Want::Nothing);
            }
            self.slow_start.close(&self.jobs, stage);
            if p.has(F::OUTPUTS) {
                self.outputs.close(stage).into_iter().for_each(|node| self.check_drain(node));
            }
            if p.has(F::SPECULATION) {
                self.speculator.close(&mut self.clock, stage);
            }
            if p.has(F::BLOCKS) {
                self.locality.close(&mut self.clock, stage);
            }
        }
    }

    pub(super) fn end_cleanup(&mut self, id: JobId) {
        if !self.start_next_link(id) {
            self.complete(self.features, id);
        }
    }

    /// Puts the next link of a job's chain in its place, and says whether there was one.
    #[inline(never)]
    fn start_next_link(&mut self, id: JobId) -> bool {
        let (p, job) = (self.features, self.jobs[id]);
        let Some(origin) = self.source.next_link(&job.origin) else { return false };
        self.note(p, Detail::Jobs, |_| EventKind::Chained { job: origin.number, phase: job.phase });
        self.jobs.chain(id, origin);
        let setup = self.begin_link(p, id, &origin);
        self.clock.after(setup, Timer::SetupEnd(self.jobs.key(id)));
        true
    }

    #[inline(always)]
    fn complete(&mut self, p: impl Profile, id: JobId) {
        if p.has(F::PATIENCE) {
            self.satisfy(id, PatientUntil::Finish);
        }
        let (now, job) = (self.clock.now(), &self.jobs[id]);
        let (client, arrival) = (job.client, job.arrival);
        let clients = self.clients.as_ref().filter(|_| p.has(F::CLIENTS) && client != NO_CLIENT);
        let completion = Completion {
            class: if p.has(F::CLASSES) { job.origin.class } else { 0 },
            response: now - arrival,
            // A job without tasks never starts.
            wait: earlier(job.start, now) - arrival,
            client_time: now - clients.map_or(arrival, |clients| clients.asked(client)),
            work: job.work,
        };
        self.note(p, Detail::Jobs, |it| EventKind::Completed {
            job: it.jobs[id].origin.number,
            arrival,
            phase: it.jobs.last_phase(id),
        });
        self.remove_job(p, id);
        self.meter.count_completion(p, now, completion);
        if p.has(F::DEADLINE) && self.model.tail.deadline.is_some_and(|it| now > sim_core::instant_end(arrival + it)) {
            self.meter.count_late(p, completion.class);
        }
        if let Some(sensors) = self.sensors.as_mut().filter(|_| p.has(F::SENSORS)) {
            sensors.note_completion(completion.class, now, completion.response);
        }
        if let Some(controls) = self.controls.as_mut().filter(|_| p.has(F::CONTROLS))
            && controls.note_completion(now, self.meter.jobs().completed, self.jobs.count())
        {
            self.end_batch();
        }
        self.release_client(p, client);
        self.count_toward_milestone();
        self.end_if_drained(p);
    }

    /// Ends a job one of whose tasks has failed too often.
    pub(super) fn fail_job(&mut self, id: JobId) {
        self.satisfy(id, PatientUntil::Finish);
        self.drop_job(id);
        self.release_client(self.features, self.jobs[id].client);
        self.end_if_drained(self.features);
    }

    /// Calls off whatever a job has under way, and has it leave as failed.
    pub(super) fn drop_job(&mut self, id: JobId) {
        let (p, job, mut undone) = (self.features, self.jobs[id], 0);
        for stage in job.stages() {
            let finished = if p.has(F::RECORDS) { self.attempts.of(stage).finished } else { 0 };
            undone += u64::from(self.jobs[stage].tasks - finished);
            if self.jobs[stage].has_delay {
                self.clock.cancel(Timer::DelayEnd(stage));
            }
        }
        if p.has(F::DELAYS | F::CHAINS) {
            [Timer::SetupEnd, Timer::LaunchEnd, Timer::CleanupEnd]
                .into_iter()
                .for_each(|it| self.clock.cancel(it(self.jobs.key(id))));
        }
        self.close_stages(id);
        self.history.forget(id);
        self.meter.count_failure(p, self.clock.now(), job.origin.class, undone);
        self.note(p, Detail::Jobs, |_| EventKind::Failed { job: job.origin.number, phase: job.phase });
        self.remove_job(p, id);
    }

    #[inline(always)]
    fn remove_job(&mut self, p: impl Profile, id: JobId) {
        if let Some(sensors) = self.sensors.as_mut().filter(|_| p.has(F::SENSORS)) {
            sensors.note_departure(id);
        }
        if p.has(F::IDLE_TIMES) {
            self.idle_times.note_job_end(self.clock.now(), id).into_iter().for_each(|node| self.check_drain(node));
        }
        if p.has(F::WAITS) {
            self.arrivals.release(self.clock.now(), self.jobs[id].origin.number);
        }
        self.jobs.remove(id);
    }
}
