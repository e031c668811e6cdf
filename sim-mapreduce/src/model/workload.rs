use std::sync::Arc;

use sim_core::{Distribution, Level};

use super::{Link, ListedLink, ListedStage, Patience, Phase, Stage};

/// The jobs and how they arrive.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Workload {
    /// When jobs are submitted.
    pub arrivals: Arrivals,
    /// The classes that each job is drawn from. Empty for listed arrivals, which bring their own.
    pub jobs: Vec<JobClass>,
    /// Multiplies the work of the jobs that arrive while it holds.
    pub scale: Level<f64>,
}

impl Workload {
    const NO_JOB: &str = "no job";

    /// That of a scenario which has none: a single class, which never arrives.
    pub fn none() -> Self {
        let job = JobClass::new(Self::NO_JOB, vec![Stage::map(Distribution::one(), Distribution::one())]);
        Self { arrivals: Arrivals::Poisson { rate: Level::fixed(0.0) }, jobs: vec![job], scale: Level::fixed(1.0) }
    }

    pub(super) fn is_none(&self) -> bool {
        self.jobs.first().is_some_and(|class| class.name == Self::NO_JOB) && *self == Self::none()
    }

    /// The rates of arrival that go round in a cycle.
    pub(crate) fn cyclic_rates(&mut self) -> impl Iterator<Item = &mut Level<f64>> {
        let shared = match &mut self.arrivals {
            Arrivals::Poisson { rate } | Arrivals::Sessions { rate, .. } => Some(rate),
            _ => None,
        };
        let own = self.jobs.iter_mut().filter_map(|class| match &mut class.arrivals {
            Some(ClassArrivals::Poisson(rate)) => Some(rate),
            _ => None,
        });
        shared.into_iter().chain(own).filter(|rate| rate.period().is_some())
    }

    /// The names of the job classes, in the order of their numbers.
    pub fn class_names(&self) -> Vec<&str> {
        match &self.arrivals {
            Arrivals::Listed(list) => list.classes.iter().map(String::as_str).collect(),
            _ => self.jobs.iter().map(|class| class.name.as_str()).collect(),
        }
    }

    /// Whether some class has arrivals of its own, so that `arrivals` and the weights do not describe all the jobs.
    pub(crate) fn has_class_arrivals(&self) -> bool {
        self.jobs.iter().any(|class| class.arrivals.is_some())
    }

    fn listed(&self) -> &[ListedJob] {
        if let Arrivals::Listed(list) = &self.arrivals { &list.jobs } else { &[] }
    }

    pub(crate) fn has_chains(&self) -> bool {
        self.jobs.iter().any(|class| class.links.len() > 1) || self.listed().iter().any(|job| job.links.len() > 1)
    }

    /// The length of the chain of the job with this number and class.
    pub(crate) fn links(&self, job: u64, class: u32) -> usize {
        match &self.arrivals {
            Arrivals::Listed(list) => list.jobs[job as usize].links.len(),
            _ => self.jobs[class as usize].links.len(),
        }
    }

    /// Whether any job can give up.
    pub(crate) fn has_patience(&self) -> bool {
        self.jobs.iter().any(|class| class.patience.is_some())
    }

    /// The stages of every class.
    pub fn stages(&self) -> impl Iterator<Item = &Stage> {
        self.jobs.iter().flat_map(JobClass::stages)
    }

    /// The stages of every listed job.
    pub fn listed_stages(&self) -> impl Iterator<Item = &ListedStage> {
        self.listed().iter().flat_map(ListedJob::stages)
    }

    /// Whether any job is other than maps and reduces.
    pub fn has_named_stages(&self) -> bool {
        self.stages().any(|stage| stage.name.is_some()) || self.listed_stages().any(|stage| stage.name.is_some())
    }

    /// Whether any task takes a reduce slot.
    pub fn has_reduces(&self) -> bool {
        self.stages().any(|it| it.slot == Phase::Reduce) || self.listed_stages().any(|it| it.slot == Phase::Reduce)
    }

    pub(crate) fn has_first_waves(&self) -> bool {
        self.stages().any(|stage| stage.first_wave > 0.0) || self.listed_stages().any(|stage| stage.first_wave > 0.0)
    }
}

/// When jobs are submitted.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub enum Arrivals {
    /// A Poisson process.
    Poisson {
        /// Jobs a second.
        rate: Level<f64>,
    },
    /// Independent gaps.
    Renewal {
        /// The time from one arrival to the next.
        gap: Distribution,
    },
    /// A closed loop: each client thinks, submits a job and waits for it.
    #[non_exhaustive]
    Clients {
        /// How many clients there are.
        count: Level<u32>,
        /// The pause before each job.
        think: Distribution,
        /// The pause after a rejection.
        retry: Distribution,
    },
    /// Partly open (Berekmeri, 5.2.1): clients come at random, complete some jobs one by one, and leave.
    #[non_exhaustive]
    Sessions {
        /// New clients a second. Each submits its first job at once.
        rate: Level<f64>,
        /// How many jobs a client completes; a draw is rounded to the nearest count of at least 1.
        jobs: Distribution,
        /// The pause between a client's jobs.
        think: Distribution,
        /// The pause after a rejection.
        retry: Distribution,
    },
    /// Jobs given one by one, as from a trace.
    Listed(Arc<JobList>),
}

impl Arrivals {
    /// [`Self::Clients`].
    pub fn clients(count: Level<u32>, think: Distribution, retry: Distribution) -> Self {
        Self::Clients { count, think, retry }
    }

    /// [`Self::Sessions`].
    pub fn sessions(rate: Level<f64>, jobs: Distribution, think: Distribution, retry: Distribution) -> Self {
        Self::Sessions { rate, jobs, think, retry }
    }

    /// Whether a last job comes.
    #[doc(hidden)]
    pub fn are_finite(&self) -> bool {
        match self {
            Self::Poisson { rate } | Self::Sessions { rate, .. } => rate.last() == Some(0.0),
            Self::Renewal { .. } => false,
            Self::Clients { count, .. } => count.last() == Some(0),
            Self::Listed(_) => true,
        }
    }
}

/// When the jobs of one class are submitted.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub enum ClassArrivals {
    /// A Poisson process with this many jobs a second.
    Poisson(Level<f64>),
    /// Independent gaps.
    Renewal(Distribution),
    /// The same times in every period.
    Timetable {
        /// The length of the period.
        period: f64,
        /// A time within it for each job, in order.
        at: Vec<f64>,
    },
}

impl ClassArrivals {
    /// Jobs a second, on average up to `horizon`.
    pub(crate) fn mean_rate(&self, horizon: f64) -> f64 {
        match self {
            Self::Poisson(rate) => rate.mean(horizon),
            Self::Renewal(gap) => 1.0 / gap.mean(),
            Self::Timetable { period, at } => at.len() as f64 / period,
        }
    }
}

/// A kind of job.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct JobClass {
    /// Its name in the output.
    pub name: String,
    /// Its share of the jobs, relative to the other classes' weights.
    pub weight: f64,
    /// Under [`Scheduler::Priority`](super::Scheduler::Priority), the higher goes first.
    pub priority: u32,
    /// The name of its [queue](super::Queue), if that is not its own.
    pub queue: Option<String>,
    /// A factor on all its work, drawn once for each job.
    pub size: Distribution,
    /// When its jobs give up; `None` for never.
    pub patience: Option<Patience>,
    /// What each of its jobs does; at least one link.
    pub links: Vec<Link>,
    /// Arrivals of its own, beside any share of the workload's that its `weight` gives it.
    pub arrivals: Option<ClassArrivals>,
    /// The most that the SLO's statistic may be over the jobs of this class.
    pub slo_response_time: Option<f64>,
}

impl JobClass {
    /// A class of jobs with a [`MapPhase`](super::MapPhase) or a list of stages, and everything else at its default.
    pub fn new(name: impl Into<String>, stages: impl Into<Vec<Stage>>) -> Self {
        Self {
            name: name.into(),
            weight: 1.0,
            priority: 0,
            queue: None,
            size: Distribution::one(),
            patience: None,
            links: vec![Link { setup: Distribution::zero(), stages: stages.into() }],
            arrivals: None,
            slo_response_time: None,
        }
    }

    /// The stages of all its links.
    pub fn stages(&self) -> impl Iterator<Item = &Stage> {
        self.links.iter().flat_map(|link| &link.stages)
    }
}

/// Jobs given one by one.
#[derive(Clone, Debug, Default, PartialEq)]
#[non_exhaustive]
pub struct JobList {
    /// The names that [`ListedJob::class`] counts into.
    pub classes: Vec<String>,
    /// The jobs. Those that arrive together keep this order.
    pub jobs: Vec<ListedJob>,
}

impl JobList {
    /// These jobs, of the classes with these names.
    pub fn new(classes: Vec<String>, jobs: Vec<ListedJob>) -> Self {
        Self { classes, jobs }
    }

    /// Whether any job waits for another.
    pub(crate) fn has_waits(&self) -> bool {
        self.jobs.iter().any(|job| !job.after.is_empty())
    }

    /// Puts the jobs in the order of their `at`, each still waiting for the same ones.
    pub(super) fn sort(&mut self) {
        let mut numbered: Vec<_> = std::mem::take(&mut self.jobs).into_iter().enumerate().collect();
        numbered.sort_by(|(_, a), (_, b)| a.at.total_cmp(&b.at));
        let mut places = vec![0; numbered.len()];
        numbered.iter().enumerate().for_each(|(place, (old, _))| places[*old] = place);
        self.jobs.extend(numbered.into_iter().map(|(_, job)| job));
        self.jobs.iter_mut().flat_map(|job| &mut job.after).for_each(|earlier| *earlier = places[*earlier]);
    }
}

/// One job of a [`JobList`].
#[derive(Clone, Debug, Default, PartialEq)]
#[non_exhaustive]
pub struct ListedJob {
    /// When it is submitted, or when at the earliest if it waits for others.
    pub at: f64,
    /// The places in the list of the jobs that must have left first.
    pub after: Vec<usize>,
    /// The time from then until it is submitted.
    pub pause: f64,
    /// The number of its class.
    pub class: usize,
    /// Under [`Scheduler::Priority`](super::Scheduler::Priority), the higher goes first.
    pub priority: u32,
    /// What it does; at least one link.
    pub links: Vec<ListedLink>,
}

impl ListedJob {
    /// A job of class 0 with these stages.
    pub fn new(at: f64, stages: Vec<ListedStage>) -> Self {
        Self { at, links: vec![Link { setup: 0.0, stages }], ..Self::default() }
    }

    /// The stages of all its links.
    pub fn stages(&self) -> impl Iterator<Item = &ListedStage> {
        self.links.iter().flat_map(|link| &link.stages)
    }
}

/// The core-seconds of each task in one stage of a listed job.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub enum TaskList {
    /// Tasks that are all alike, and so take no memory each.
    Equal {
        /// How many.
        count: u32,
        /// The work of each.
        work: f64,
    },
    /// The work of each task.
    Each(Box<[f64]>),
}

impl Default for TaskList {
    fn default() -> Self {
        Self::Equal { count: 0, work: 0.0 }
    }
}

impl TaskList {
    /// The number of tasks.
    #[inline]
    pub fn count(&self) -> usize {
        match self {
            Self::Equal { count, .. } => *count as usize,
            Self::Each(works) => works.len(),
        }
    }

    /// The work of one task; 0 in an empty list.
    #[inline]
    pub fn work(&self, task: usize) -> f64 {
        match self {
            Self::Equal { count: 0, .. } => 0.0,
            Self::Equal { work, .. } => *work,
            Self::Each(works) => works.get(task).copied().unwrap_or(0.0),
        }
    }

    /// The work of all tasks.
    pub fn total(&self) -> f64 {
        match self {
            Self::Equal { count, work } => f64::from(*count) * work,
            Self::Each(works) => works.iter().sum(),
        }
    }
}
