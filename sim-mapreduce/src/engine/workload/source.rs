//! What each job holds. Every draw is a function of the job's [`Origin`] alone.

use std::sync::{Arc, LazyLock};

use rand::RngExt;
use sim_core::{Distribution, Family, LevelCursor, Seed};

use crate::engine::ids::{Origin, Work};
use crate::engine::kernel::{Draw, LevelStream, StageDraw, TaskStreams};
use crate::engine::profile::{Features as F, Profile};
use crate::model::{Arrivals, ListedJob, ListedLink, ListedStage, Model, Patience, Phase};
use crate::plan::{Plan, StagePlan, whole_count};

#[derive(Clone)]
pub(crate) struct JobSource {
    model: Model,
    plan: Arc<Plan>,
    /// Of each stage plan.
    task_draws: Arc<[TaskDraws]>,
    /// The choice among the classes, if there is one.
    choice: Option<Distribution>,
    scale: LevelCursor<f64>,
}

/// What is drawn for each task of a stage, side by side. Nothing is for a listed one.
struct TaskDraws {
    number: u32,
    work: Distribution,
    shuffle: Option<Distribution>,
    streams: [TaskStreams; 2],
}

impl TaskDraws {
    fn of(stage_plan: &StagePlan) -> Self {
        let (number, draws) = (stage_plan.number, stage_plan.draws.as_ref());
        let work = draws.map_or_else(|| NO_WORK.clone(), |draws| draws.work.clone());
        let streams = [StageDraw::Work, StageDraw::Shuffle].map(|draw| draw.streams(number));
        Self { number, work, shuffle: draws.and_then(|draws| draws.shuffle.clone()), streams }
    }
}

static NO_WORK: LazyLock<Distribution> = LazyLock::new(Distribution::zero);

/// An iterator of its own, since the compiler will not inline a closure of this size.
pub(crate) struct FirstWorks<'a, P> {
    source: &'a JobSource,
    p: P,
    job: &'a Origin,
    stages: std::slice::Iter<'a, TaskDraws>,
}

impl<P: Profile> Iterator for FirstWorks<'_, P> {
    type Item = f64;

    #[inline(always)]
    fn next(&mut self) -> Option<f64> {
        Some(self.source.draw(self.p, self.job, self.stages.next()?, 0).total)
    }

    #[inline(always)]
    fn size_hint(&self) -> (usize, Option<usize>) {
        self.stages.size_hint()
    }
}

impl<P: Profile> ExactSizeIterator for FirstWorks<'_, P> {}

/// The draws of one attempt at a task.
#[derive(Clone, Copy)]
pub(crate) struct AttemptDraws {
    /// The time for which it holds its slot before it works.
    pub(crate) launch: f64,
    /// The factor on its time.
    pub(crate) slowdown: f64,
    /// The share of its work after which it fails, if it does.
    pub(crate) failure: Option<f64>,
}

impl JobSource {
    pub(crate) fn new(model: &Model, plan: Arc<Plan>, replication: Seed) -> Self {
        let workload = &model.workload;
        let number = |class: usize| Distribution::fixed(class as f64).expect("a class number is small");
        let weighted = workload.jobs.iter().enumerate().map(|(index, class)| (class.weight, number(index)));
        let choice = (workload.jobs.len() > 1)
            .then(|| Distribution::new(Family::Mix(weighted.collect())).expect("the weights were checked"));
        let task_draws = plan.stage_plans.iter().map(TaskDraws::of).collect();
        Self {
            model: model.clone(),
            plan,
            task_draws,
            choice,
            scale: LevelStream::Scale.cursor(&workload.scale, replication),
        }
    }

    /// When the workload's scale next changes, or infinity.
    pub(crate) fn next_step(&self) -> f64 {
        self.scale.next_time()
    }

    /// Moves the scale to its next value, and returns that.
    pub(crate) fn step(&mut self) -> f64 {
        self.scale.advance();
        self.scale.value()
    }

    pub(crate) fn fork(&mut self, now: f64, fork: Seed) {
        self.scale.redraw(now, LevelStream::Scale.seed(fork));
    }

    /// The listed job with this number.
    fn listed_job(&self, number: u64) -> &ListedJob {
        let Arrivals::Listed(list) = &self.model.workload.arrivals else { unreachable!("what is not drawn is listed") };
        &list.jobs[number as usize]
    }

    /// The link that a listed job is at.
    fn listed(&self, job: &Origin) -> &ListedLink {
        &self.listed_job(job.number).links[usize::from(job.link)]
    }

    fn listed_stage(&self, job: &Origin, stage: u32) -> &ListedStage {
        &self.listed(job).stages[stage as usize]
    }

    #[inline(always)]
    fn stage_plan(&self, place: u32) -> &StagePlan {
        &self.plan.stage_plans[place as usize]
    }

    #[inline(always)]
    pub(crate) fn class(&self, p: impl Profile, number: u64, seed: Seed) -> u32 {
        match &self.choice {
            _ if !p.has(F::CLASSES) => 0,
            Some(choice) => choice.sample(&mut Draw::Class.stream(seed)) as u32,
            None => self.listed_job(number).class as u32,
        }
    }

    /// A job of this class that arrives now.
    #[inline(always)]
    pub(crate) fn origin(&self, p: impl Profile, number: u64, seed: Seed, class: u32) -> Origin {
        let factor = if p.has(F::SIZES) { self.size(class, seed) * self.scale.value() } else { 1.0 };
        Origin { number, seed, factor, class, link: 0 }
    }

    fn size(&self, class: u32, seed: Seed) -> f64 {
        let class = self.model.workload.jobs.get(class as usize);
        class.map_or(1.0, |class| class.size.sample_once(|| Draw::Size.stream(seed)))
    }

    /// The job at the next link of its chain, if there is one.
    pub(crate) fn next_link(&self, job: &Origin) -> Option<Origin> {
        let has_more = usize::from(job.link) + 1 < self.model.workload.links(job.number, job.class);
        has_more.then(|| Origin { link: job.link + 1, seed: Draw::Chain.seed(job.seed, 0), ..*job })
    }

    pub(crate) fn priority(&self, job: &Origin) -> u32 {
        let class = self.model.workload.jobs.get(job.class as usize);
        class.map_or_else(|| self.listed_job(job.number).priority, |class| class.priority)
    }

    pub(crate) fn patience(&self, class: u32) -> Option<&Patience> {
        self.model.workload.jobs.get(class as usize)?.patience.as_ref()
    }

    /// How long a job waits before it gives up, if it ever does.
    pub(crate) fn patient_time(&self, job: &Origin) -> Option<f64> {
        Some(self.patience(job.class)?.time.sample_once(|| Draw::Patience.stream(job.seed)))
    }

    /// The graph of the link that a job is at.
    #[inline(always)]
    pub(crate) fn graph(&self, p: impl Profile, job: &Origin) -> u32 {
        match p.has(F::LISTED) {
            true => self.plan.graph_of_job(job.number, job.link, self.listed(job)),
            false if p.has(F::CLASSES | F::CHAINS) => self.plan.graph_of_class(job.class, job.link),
            false => 0,
        }
    }

    #[inline(always)]
    pub(crate) fn setup(&self, p: impl Profile, job: &Origin, graph: u32) -> f64 {
        match p.has(F::DELAYS) {
            true if p.has(F::LISTED) => self.listed(job).setup,
            true => self.plan.graphs[graph as usize].setup.sample_once(|| Draw::Setup.stream(job.seed)),
            false => 0.0,
        }
    }

    pub(crate) fn job_launch(&self, job: &Origin) -> f64 {
        self.model.hadoop.job_launch.sample_once(|| Draw::JobLaunch.stream(job.seed))
    }

    pub(crate) fn job_cleanup(&self, job: &Origin) -> f64 {
        self.model.hadoop.job_cleanup.sample_once(|| Draw::JobCleanup.stream(job.seed))
    }

    #[inline(never)]
    pub(crate) fn tasks(&self, job: &Origin, stage_plan: u32) -> u32 {
        let stage_plan = self.stage_plan(stage_plan);
        match &stage_plan.draws {
            Some(draws) => {
                whole_count(draws.tasks.sample_once(|| StageDraw::Tasks.streams(stage_plan.number).of(job.seed, 0)))
            }
            None => self.listed_stage(job, stage_plan.number).work.count() as u32,
        }
    }

    pub(crate) fn delay(&self, job: &Origin, stage_plan: u32) -> f64 {
        let stage_plan = self.stage_plan(stage_plan);
        match &stage_plan.draws {
            Some(draws) => draws.delay.sample_once(|| StageDraw::Delay.streams(stage_plan.number).of(job.seed, 0)),
            None => self.listed_stage(job, stage_plan.number).delay,
        }
    }

    /// The first of the blocks that a stage reads.
    pub(crate) fn first_block(&self, job: &Origin, stage: u32, blocks: u32) -> u32 {
        Draw::FirstBlock.seed(job.seed, stage).stream().random_range(..blocks)
    }

    #[inline(always)]
    pub(crate) fn work(&self, p: impl Profile, job: &Origin, stage_plan: u32, task: u32) -> Work {
        self.draw(p, job, &self.task_draws[stage_plan as usize], task)
    }

    /// The work of the first task of each stage of a graph.
    #[inline(always)]
    pub(crate) fn first_works<'a, P: Profile>(&'a self, p: P, job: &'a Origin, graph: u32) -> FirstWorks<'a, P> {
        let stages = match p.has(F::CLASSES | F::CHAINS | F::LISTED) {
            true => {
                let stage_plans = &self.plan.graphs[graph as usize].stage_plans;
                &self.task_draws[stage_plans.start as usize..stage_plans.end as usize]
            }
            false => &self.task_draws,
        };
        FirstWorks { source: self, p, job, stages: stages.iter() }
    }

    #[inline(always)]
    fn draw(&self, p: impl Profile, job: &Origin, stage: &TaskDraws, task: u32) -> Work {
        let (shuffle, total) = if p.has(F::LISTED) {
            self.listed_work(job, stage.number, task as usize)
        } else {
            let work = stage.work.sample(&mut stage.streams[0].of(job.seed, task));
            match stage.shuffle.as_ref().filter(|_| p.has(F::SHUFFLES)) {
                Some(shuffle) => {
                    let shuffle = shuffle.sample(&mut stage.streams[1].of(job.seed, task));
                    (shuffle, shuffle + work)
                }
                None => (0.0, work),
            }
        };
        let factor = if p.has(F::SIZES) { job.factor } else { 1.0 };
        Work { total: total * factor, shuffle: shuffle * factor }
    }

    #[inline(never)]
    fn listed_work(&self, job: &Origin, stage: u32, task: usize) -> (f64, f64) {
        let listed = self.listed_stage(job, stage);
        let shuffle = listed.shuffle.work(task);
        (shuffle, shuffle + listed.work.work(task))
    }

    /// The work of a task that was drawn afresh so many times.
    pub(crate) fn redrawn_work(&self, p: impl Profile, job: &Origin, stage_plan: u32, task: u32, redraws: u32) -> Work {
        self.work(p, &Origin { seed: Draw::Redraw.seed(job.seed, redraws), ..*job }, stage_plan, task)
    }

    /// The draws of the attempt at a task that comes after so many `repeats`.
    #[inline(always)]
    pub(crate) fn attempt_draws(
        &self,
        p: impl Profile,
        job: &Origin,
        stage: (u32, Phase),
        task: u32,
        repeats: u32,
    ) -> AttemptDraws {
        let (hadoop, (stage, slot)) = (&self.model.hadoop, stage);
        let seed = || Draw::Attempts.seed(job.seed, task).child(u64::from(stage) << 32 | u64::from(repeats));
        let mut draws = AttemptDraws { launch: 0.0, slowdown: 1.0, failure: None };
        if p.has(F::PAUSES) {
            draws.launch = hadoop.launch_of(slot).sample_once(|| Draw::TaskLaunch.stream(seed()));
        }
        if p.has(F::MISHAPS) {
            let [mut straggling, mut failing] = [Draw::Straggler, Draw::Failure].map(|draw| draw.stream(seed()));
            if let Some(stragglers) = hadoop.stragglers.as_ref().filter(|it| straggling.random::<f64>() < it.share) {
                draws.slowdown = stragglers.slowdown.sample(&mut straggling);
            }
            draws.failure = (failing.random::<f64>() < hadoop.attempt_failure).then(|| failing.random());
        }
        draws
    }
}
