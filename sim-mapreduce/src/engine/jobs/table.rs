//! The jobs in the cluster, and how each moves through its stages.

use std::ops::{Index, Range};
use std::sync::Arc;

use sim_core::{Seed, Slab};

use super::stage::Stage;
use crate::engine::ids::{JobId, JobKey, NO_CLIENT, Origin, Pool, StageId, Task};
use crate::engine::kernel::earlier;
use crate::engine::profile::{Features as F, Profile};
use crate::model::Phase;
use crate::plan::{Graph, Plan, StagePlan};

#[derive(Clone, Copy, Debug)]
pub(crate) struct Job {
    pub(crate) origin: Origin,
    /// Its place in the order in which the scheduler got jobs. Each link of a chain gets a new one.
    pub(crate) ticket: u64,
    pub(crate) arrival: f64,
    /// When its first task started; infinite until then.
    pub(crate) start: f64,
    /// The work of the tasks that have started.
    pub(crate) work: f64,
    /// Who waits for it, if arrivals are closed.
    pub(crate) client: u32,
    /// Its tasks in slots as the master sees them, where any rule asks.
    pub(crate) running: u32,
    /// Its stages that come after others and have their input.
    pub(crate) stages_fed: u32,
    /// `Reduce` once any stage has been fed.
    pub(crate) phase: Phase,
    is_present: bool,
    graph: u32,
    stages: u32,
    /// Those that have yet to end.
    stages_left: u32,
    /// The places for stages that belong to its `JobId`.
    first_stage: u32,
    room: u32,
}

impl Job {
    fn new(origin: Origin) -> Self {
        Self {
            origin,
            ticket: 0,
            arrival: 0.0,
            start: 0.0,
            work: 0.0,
            client: NO_CLIENT,
            running: 0,
            stages_fed: 0,
            phase: Phase::Map,
            is_present: false,
            graph: 0,
            stages: 0,
            stages_left: 0,
            first_stage: 0,
            room: 0,
        }
    }

    #[inline(always)]
    pub(crate) fn stage(&self, number: u32) -> StageId {
        StageId(self.first_stage + number)
    }

    #[inline(always)]
    pub(crate) fn stages(&self) -> impl Iterator<Item = StageId> + Clone + use<> {
        (self.first_stage..self.first_stage + self.stages).map(StageId)
    }
}

/// Its memory follows the backlog and not the length of the run, and is flat, so that a copy is cheap.
#[derive(Clone)]
pub(crate) struct Jobs {
    jobs: Slab<Job>,
    stages: Vec<Stage>,
    plan: Arc<Plan>,
    /// The stages of each graph.
    blanks: Arc<[Box<[Stage]>]>,
    tickets: u64,
    ready_tasks: u64,
}

impl Jobs {
    pub(crate) fn new(plan: Arc<Plan>, splits_slots: bool) -> Self {
        let blank = |place: u32| Stage::blank(&plan.stage_plans[place as usize], place, splits_slots);
        let blanks = plan.graphs.iter().map(|graph| graph.stage_plans.clone().map(blank).collect()).collect();
        Self { jobs: Slab::default(), stages: Vec::new(), plan, blanks, tickets: 0, ready_tasks: 0 }
    }

    #[inline(always)]
    pub(crate) fn count(&self) -> u32 {
        self.jobs.count()
    }

    /// The tasks of ready stages that need a slot.
    pub(crate) fn ready_tasks(&self) -> u64 {
        self.ready_tasks
    }

    pub(crate) fn present(&self) -> impl Iterator<Item = JobId> {
        (0..).zip(self.jobs.places()).filter(|(_, job)| job.is_present).map(|(id, _)| JobId(id))
    }

    /// No `JobId` is this high, and no `StageId`.
    #[inline(always)]
    pub(crate) fn room(&self) -> (usize, usize) {
        (self.jobs.room(), self.stages.len())
    }

    #[inline(always)]
    pub(crate) fn key(&self, id: JobId) -> JobKey {
        JobKey(self[id].origin.number, id)
    }

    #[inline(always)]
    pub(crate) fn job_of(&self, id: StageId) -> &Job {
        &self[self[id].job]
    }

    #[inline(always)]
    pub(crate) fn graph(&self, id: JobId) -> &Graph {
        &self.plan.graphs[self[id].graph as usize]
    }

    #[inline(always)]
    pub(crate) fn stage_plan(&self, id: StageId) -> &StagePlan {
        &self.plan.stage_plans[self[id].stage_plan as usize]
    }

    #[inline(always)]
    pub(crate) fn pool(&self, p: impl Profile, id: StageId) -> Pool {
        if p.has(F::SPLIT_SLOTS) { self[id].pool } else { Pool::Main }
    }

    /// The stage of a job that an edge leads to, such as one of [`Graph::roots`].
    #[inline(always)]
    pub(crate) fn follow(&self, job: JobId, edge: u32) -> StageId {
        self[job].stage(self.plan.edges[edge as usize])
    }

    /// The edges to the stages that wait for this one.
    #[inline(always)]
    pub(crate) fn feeds(&self, id: StageId) -> Range<u32> {
        self.stage_plan(id).feeds.clone()
    }

    /// Of a stage of reduces that slow-start applies to, its maps.
    #[inline(always)]
    pub(crate) fn maps_of(&self, id: StageId) -> Option<StageId> {
        self[id].maps.map(|gap| StageId(id.0 - gap.get()))
    }

    #[inline(always)]
    pub(crate) fn reduces_of(&self, id: StageId) -> Option<StageId> {
        self[id].reduces.map(|gap| StageId(id.0 + gap.get()))
    }

    /// Stores a job. [`Self::lay_out`] follows. What is the same for all jobs stays from the last one in its place.
    #[inline(always)]
    pub(crate) fn insert(&mut self, p: impl Profile, origin: Origin, arrival: f64, client: u32) -> JobId {
        let (place, job) = self.jobs.claim(|| Job::new(origin));
        self.tickets += 1;
        (job.origin.number, job.origin.seed, job.ticket) = (origin.number, origin.seed, self.tickets);
        (job.arrival, job.start, job.work, job.is_present) = (arrival, f64::INFINITY, 0.0, true);
        if p.has(F::COUNTS | F::SIZES | F::CLIENTS) {
            (job.origin, job.client, job.stages_fed, job.phase) = (origin, client, 0, Phase::Map);
        }
        JobId(place)
    }

    /// Gives a job the stages of a graph, and returns the sum of their tasks. `first_works` has the work of each
    /// stage's first task, and `tasks` draws how many a stage plan has.
    #[inline(always)]
    pub(crate) fn lay_out(
        &mut self,
        p: impl Profile,
        (id, graph): (JobId, u32),
        first_works: impl ExactSizeIterator<Item = f64>,
        tasks: impl Fn(u32) -> u32,
    ) -> u64 {
        let (job, count) = (&mut self.jobs[id.0], first_works.len());
        let is_new = job.room < count as u32;
        if is_new {
            make_room(job, &mut self.stages, count as u32);
        }
        let (stages, mut all) = (&mut self.stages[job.first_stage as usize..][..count], count as u64);
        if p.has(F::COUNTS) || is_new {
            (job.graph, job.stages, job.stages_left, all) = (graph, count as u32, count as u32, 0);
            for (stage, blank) in stages.iter_mut().zip(&self.blanks[graph as usize]) {
                *stage = Stage { job: id, ..*blank };
                p.has(F::OPEN_COUNTS).then(|| stage.set_tasks(tasks(stage.stage_plan)));
                all += u64::from(stage.tasks);
            }
        }
        for (stage, work) in stages.iter_mut().zip(first_works) {
            stage.next_work = work;
        }
        all
    }

    /// `Reduce` once a job is past its first stages, as it is by its end if it has later ones.
    pub(crate) fn last_phase(&self, id: JobId) -> Phase {
        let has_later = self[id].stages().any(|stage| !self.stage_plan(stage).inputs.is_empty());
        if has_later { Phase::Reduce } else { Phase::Map }
    }

    /// Moves a job to the next link of its chain. [`Self::lay_out`] follows.
    pub(crate) fn chain(&mut self, id: JobId, origin: Origin) {
        let job = &mut self.jobs[id.0];
        (job.origin, job.phase, job.stages_fed) = (origin, Phase::Map, 0);
    }

    /// Puts a job behind all that the scheduler has got so far.
    pub(crate) fn renew_ticket(&mut self, id: JobId) {
        self.tickets += 1;
        self.jobs[id.0].ticket = self.tickets;
    }

    #[inline(always)]
    pub(crate) fn remove(&mut self, id: JobId) {
        let job = self.jobs.remove(id.0);
        debug_assert!(job.is_present && job.running == 0);
        job.is_present = false;
    }

    #[inline(always)]
    fn with_job(&mut self, id: StageId) -> (&mut Stage, &mut Job) {
        let stage = &mut self.stages[id.0 as usize];
        let job = &mut self.jobs[stage.job.0];
        (stage, job)
    }

    #[inline(always)]
    pub(crate) fn make_ready(&mut self, p: impl Profile, id: StageId) {
        if p.has(F::COUNTS) {
            let stage = &mut self.stages[id.0 as usize];
            stage.was_ready = true;
            self.ready_tasks += u64::from(stage.waiting);
        }
    }

    /// Takes the lowest-numbered task that was never taken, and returns it with the work that was drawn ahead.
    #[inline(always)]
    pub(crate) fn take_fresh(&mut self, p: impl Profile, id: StageId) -> (Task, f64) {
        let stage = &mut self.stages[id.0 as usize];
        debug_assert!(stage.fresh < stage.tasks);
        let number = if p.has(F::COUNTS) { stage.fresh } else { 0 };
        stage.fresh += u32::from(p.has(F::COUNTS));
        (Task { stage: id, number }, stage.next_work)
    }

    /// Where the work of a stage's next fresh task goes, and the job, the stage plan and the task to draw it for.
    #[inline(always)]
    pub(crate) fn next_draw(&mut self, id: StageId) -> (&mut f64, &Origin, u32, u32) {
        let (stage, job) = self.with_job(id);
        (&mut stage.next_work, &job.origin, stage.stage_plan, stage.fresh)
    }

    /// Counts a task that waited again as taken.
    pub(crate) fn take_again(&mut self, id: StageId) {
        self.stages[id.0 as usize].again -= 1;
    }

    /// Counts a task that needs a slot once more.
    pub(crate) fn put_back(&mut self, p: impl Profile, id: StageId) {
        let stage = &mut self.stages[id.0 as usize];
        (stage.waiting, stage.again) = (stage.waiting + u32::from(p.has(F::COUNTS)), stage.again + 1);
        self.ready_tasks += u64::from(stage.was_ready);
    }

    /// Counts a task or a copy that takes a slot. `new_work` is what the job has not counted yet.
    #[inline(always)]
    pub(crate) fn count_start(&mut self, p: impl Profile, now: f64, id: StageId, new_work: f64, is_copy: bool) {
        let stage = &mut self.stages[id.0 as usize];
        if p.has(F::COUNTS) && !is_copy {
            stage.waiting -= 1;
            self.ready_tasks -= u64::from(!p.has(F::PHASES) || stage.was_ready);
        }
        let job = &mut self.jobs[stage.job.0];
        (job.start, job.work) = (earlier(job.start, now), job.work + new_work);
        job.running += u32::from(p.has(F::RUNNING));
    }

    /// Counts a task or a copy that leaves the master's books.
    #[inline(always)]
    pub(crate) fn count_stop(&mut self, id: JobId) {
        self.jobs[id.0].running -= 1;
    }

    /// Counts a task as done, and says whether it was the stage's last.
    #[inline(always)]
    pub(crate) fn count_finish(&mut self, p: impl Profile, id: StageId) -> bool {
        if !p.has(F::COUNTS) {
            return true;
        }
        let stage = &mut self.stages[id.0 as usize];
        stage.left -= 1;
        stage.left == 0
    }

    /// Counts a task as undone, since its output is lost. Says whether the stage was done.
    pub(crate) fn count_loss(&mut self, id: StageId) -> bool {
        let stage = &mut self.stages[id.0 as usize];
        stage.left += 1;
        stage.left == 1
    }

    /// Gives up the waiting tasks of a stage.
    pub(crate) fn abandon(&mut self, id: StageId) {
        let stage = &mut self.stages[id.0 as usize];
        self.ready_tasks -= u64::from(std::mem::take(&mut stage.waiting) * u32::from(stage.was_ready));
    }

    /// A stage's last task is done, for the first time or after its output was lost. Says whether that was all.
    #[inline(always)]
    pub(crate) fn end_stage(&mut self, p: impl Profile, id: StageId) -> bool {
        if !p.has(F::COUNTS) {
            return self[id].is_final;
        }
        let (stage, job) = self.with_job(id);
        debug_assert!(stage.left == 0 && stage.waiting == 0 && stage.was_ready);
        job.stages_left -= u32::from(!std::mem::replace(&mut stage.has_ended, true) || !p.has(F::OUTPUTS));
        job.stages_left == 0
    }

    /// A stage that has ended needs no input from here on, though its tasks may have outrun the loss of some.
    pub(crate) fn waive_inputs(&mut self, id: StageId) {
        let (stage, job) = self.with_job(id);
        job.stages_fed += u32::from(std::mem::take(&mut stage.inputs_left) > 0);
    }

    /// Something that a stage waits for is done. If that was all, says whether it is so for the first time.
    #[inline(always)]
    pub(crate) fn give_input(&mut self, p: impl Profile, id: StageId) -> Option<bool> {
        if !p.has(F::COUNTS) {
            return Some(true);
        }
        let (stage, job) = self.with_job(id);
        if p.has(F::OUTPUTS) && stage.has_ended {
            return None;
        }
        stage.inputs_left -= 1;
        (stage.inputs_left == 0).then(|| {
            (job.phase, job.stages_fed) = (Phase::Reduce, job.stages_fed + 1);
            !std::mem::replace(&mut stage.was_fed, true) || !p.has(F::OUTPUTS)
        })
    }

    /// Something that a stage waits for is no longer done. Says whether that matters to it.
    pub(crate) fn withdraw_input(&mut self, id: StageId) -> bool {
        let (stage, job) = self.with_job(id);
        if !stage.has_ended {
            job.stages_fed -= u32::from(stage.inputs_left == 0);
            stage.inputs_left += 1;
        }
        !stage.has_ended
    }

    /// Corrects the work that a job has counted.
    pub(crate) fn add_work(&mut self, id: JobId, work: f64) {
        self.jobs[id.0].work += work;
    }

    /// Gives all that the jobs have yet to draw new streams, and has `draw` do each [`Self::next_draw`] again.
    pub(crate) fn fork(&mut self, seeds: Seed, draw: impl Fn(&Origin, u32, u32) -> f64) {
        for id in Vec::from_iter(self.present()) {
            let origin = &mut self.jobs[id.0].origin;
            origin.seed = seeds.child(origin.number);
            for stage in self[id].stages() {
                if self[stage].fresh < self[stage].tasks {
                    let (work, job, stage_plan, task) = self.next_draw(stage);
                    *work = draw(job, stage_plan, task);
                }
            }
        }
    }
}

#[cold]
fn make_room(job: &mut Job, stages: &mut Vec<Stage>, count: u32) {
    // The old places are lost. Doubling keeps them fewer than the new.
    (job.first_stage, job.room) = (stages.len() as u32, count.max(2 * job.room));
    stages.resize(stages.len() + job.room as usize, Stage::default());
}

impl Index<JobId> for Jobs {
    type Output = Job;

    #[inline(always)]
    fn index(&self, id: JobId) -> &Job {
        &self.jobs[id.0]
    }
}

impl Index<StageId> for Jobs {
    type Output = Stage;

    #[inline(always)]
    fn index(&self, id: StageId) -> &Stage {
        &self.stages[id.0 as usize]
    }
}
