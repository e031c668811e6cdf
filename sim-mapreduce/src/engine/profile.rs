//! What a scenario uses, and the sets of such features that the rules are compiled for.
//!
//! A rule asks its [`Profile`] whether a feature is on. [`Features`] answers at run time. A [`Compiled`] profile knows
//! most answers beforehand, so the compiler drops what they rule out. Both give the same answers, so any step of a run
//! can be taken under either, and rare steps are compiled only once.

use crate::model::{Arrivals, Model, Output, PatientUntil, Placement, Scheduler, Until, Victim};
use crate::plan::Plan;

bitflags::bitflags! {
    #[derive(Clone, Copy, Debug, PartialEq, Eq)]
    pub(crate) struct Features: u64 {
        const CLASSES = 1;
        const LISTED = 1 << 1;
        const CLIENTS = 1 << 2;
        /// Jobs have a `size`, or the workload a `scale`.
        const SIZES = 1 << 3;
        /// A setup, a launch or a cleanup of a job, or a delay of a stage.
        const DELAYS = 1 << 4;
        /// A stage may have other than one task.
        const MANY_TASKS = 1 << 5;
        /// The tasks of some stage are drawn or listed for each job.
        const OPEN_COUNTS = 1 << 6;
        const SHUFFLES = 1 << 7;
        /// Some job's stages are not one after another.
        const BRANCHES = 1 << 8;
        const CHAINS = 1 << 9;
        const PATIENCE = 1 << 10;
        const FIRST_WAVE = 1 << 11;
        /// The run ends when the last job has left.
        const DRAINS = 1 << 12;
        /// Some listed job waits for another.
        const WAITS = 1 << 13;

        const MANY_SLOTS = 1 << 16;
        const SPLIT_SLOTS = 1 << 17;
        const SPEEDS = 1 << 18;
        /// A node may leave only after it has been idle for a time.
        const IDLE_TIMES = 1 << 19;
        /// The output of a task stays on its node, and may hold it or go with it.
        const OUTPUTS = 1 << 20;
        const BLOCKS = 1 << 21;
        const COLD_START = 1 << 22;
        /// The cluster's queues share the slots.
        const SHARES = 1 << 23;

        /// A job's key is known from its admission; changes with its stages; with its tasks; as its work gets done.
        const FIXED_KEYS = 1 << 24;
        const STAGE_KEYS = 1 << 25;
        const TASK_KEYS = 1 << 26;
        const WORK_KEYS = 1 << 27;
        /// Jobs move within a ready queue, or leave it from the middle.
        const SHIFTS = 1 << 28;
        const PREEMPTION = 1 << 29;
        const RANDOM_PLACEMENT = 1 << 30;
        const SPECULATION = 1 << 31;

        /// An attempt can be stopped or counted on its own, so each has a record.
        const RECORDS = 1 << 32;
        /// An attempt can hold a slot without a core, or be on the master's books without either.
        const PHASES = 1 << 33;
        /// Attempts wait for heartbeats or launches.
        const PAUSES = 1 << 34;
        /// Attempts fail or straggle by chance.
        const MISHAPS = 1 << 35;

        /// The master can fail, and no task starts without one.
        const MASTER = 1 << 39;

        const SENSORS = 1 << 40;
        const CONTROLS = 1 << 41;
        const LOG = 1 << 42;
        const DEADLINE = 1 << 44;

        /// A ready queue holds jobs, whose stages take turns. Otherwise it holds the one ready stage of each job.
        const TURNS = Self::BRANCHES.bits() | Self::SHIFTS.bits();
        /// Stages count their tasks and inputs. Otherwise all jobs have the same stages, one after another and of one
        /// task each, and where a job's task is says all.
        const COUNTS = 1 << 43;
        /// A node's tasks are on a virtual clock. Otherwise it has at most one, whose end says all.
        const SHARING = Self::MANY_SLOTS.bits() | Self::RECORDS.bits();
        /// Jobs count their running tasks.
        const RUNNING = Self::TASK_KEYS.bits() | Self::RECORDS.bits();
    }
}

pub(crate) trait Profile: Copy {
    /// The profile under which the phases of attempts and whole passes are compiled, which for most is [`Features`].
    type Phases: Profile;

    fn phases(self) -> Self::Phases;

    /// Whether any of these features is on.
    fn has(self, features: Features) -> bool;

    /// The same answers, for code that is compiled only once.
    fn at_run_time(self) -> Features;
}

impl Profile for Features {
    type Phases = Self;

    #[inline(always)]
    fn phases(self) -> Self {
        self
    }

    #[inline(always)]
    fn has(self, features: Features) -> bool {
        self.intersects(features)
    }

    #[inline(always)]
    fn at_run_time(self) -> Features {
        self
    }
}

/// For scenarios that use all the features in `MUST`, and none beyond `MAY`.
#[derive(Clone, Copy)]
pub(crate) struct Compiled<const MUST: u64, const MAY: u64>(Features);

impl<const MUST: u64, const MAY: u64> Compiled<MUST, MAY> {
    /// None if the scenario does not fit.
    #[inline(always)]
    pub(crate) fn of(features: Features) -> Option<Self> {
        // Every student downloads the lab's engine, so it has only the profiles that lessons need most.
        let is_left_out = cfg!(target_family = "wasm") && MUST & (Features::RECORDS.bits() | PARALLEL) != 0;
        (!is_left_out && features.bits() & MUST == MUST && features.bits() & !(MUST | MAY) == 0)
            .then_some(Self(features))
    }
}

impl<const MUST: u64, const MAY: u64> Profile for Compiled<MUST, MAY> {
    type Phases = Features;

    #[inline(always)]
    fn phases(self) -> Features {
        self.0
    }

    #[inline(always)]
    fn has(self, features: Features) -> bool {
        features.bits() & MUST != 0 || self.0.bits() & (features.bits() & MAY) != 0
    }

    #[inline(always)]
    fn at_run_time(self) -> Features {
        self.0
    }
}

macro_rules! bits {
    ($($feature:ident)|+) => { $(Features::$feature.bits())|+ };
}

const SERIAL: u64 = bits!(STAGE_KEYS);
const PARALLEL: u64 = bits!(MANY_TASKS | COUNTS | MANY_SLOTS);
const BATCH: u64 = SERIAL | bits!(SHUFFLES | SPLIT_SLOTS | CONTROLS);
const PLAIN: u64 = BATCH
    | PARALLEL
    | bits!(CLASSES | LISTED | CLIENTS | SIZES | DELAYS | OPEN_COUNTS | BRANCHES | CHAINS | PATIENCE | DRAINS)
    | bits!(SPEEDS | FIXED_KEYS | TASK_KEYS | SHIFTS | SENSORS | DEADLINE);
const HADOOP: u64 = bits!(OUTPUTS | PAUSES | MISHAPS | SPECULATION | BLOCKS);

/// One task at a time on nodes of one slot, as in Ke's model and the classic queues.
pub(crate) type Serial = Compiled<0, SERIAL>;
/// The same, with the sums for control variates.
pub(crate) type Controlled = Compiled<{ bits!(CONTROLS) }, SERIAL>;
/// One kind of job, with many tasks on nodes that they share.
pub(crate) type Batch = Compiled<PARALLEL, BATCH>;
/// Whatever needs no record of attempts.
pub(crate) type Plain = Compiled<0, PLAIN>;
/// Attempts have records, and work for as long as they have a slot.
pub(crate) type Recorded = Compiled<{ bits!(RECORDS | COUNTS) }, { PLAIN | bits!(FIRST_WAVE | OUTPUTS | COLD_START) }>;

/// Hadoop's mechanisms, on nodes that tasks share.
#[derive(Clone, Copy)]
pub(crate) struct Phased(Compiled<{ PARALLEL | bits!(PHASES | RECORDS | SHIFTS) }, { PLAIN | HADOOP }>);

impl Phased {
    #[inline(always)]
    pub(crate) fn of(features: Features) -> Option<Self> {
        Compiled::of(features).map(Self)
    }
}

impl Profile for Phased {
    type Phases = Self;

    #[inline(always)]
    fn phases(self) -> Self {
        self
    }

    #[inline(always)]
    fn has(self, features: Features) -> bool {
        self.0.has(features)
    }

    #[inline(always)]
    fn at_run_time(self) -> Features {
        self.0.at_run_time()
    }
}

impl Features {
    pub(crate) fn of(model: &Model, plan: &Plan, until: Until) -> Self {
        let (workload, cluster, hadoop, departure) =
            (&model.workload, &model.cluster, &model.hadoop, model.departure());
        let takes_time = |time: &sim_core::Distribution| time.constant() != Some(0.0);
        let (graphs, stage_plans) = (|| plan.graphs.iter(), || plan.stage_plans.iter());
        let patience = || workload.jobs.iter().filter_map(|class| class.patience.as_ref());
        let is_listed = matches!(workload.arrivals, Arrivals::Listed(_));
        let can_lose_output = !cluster.shuffle_service
            && (hadoop.rerun_maps || departure.output != Output::Survives || cluster.spot.is_some());
        let scheduler = cluster.scheduler;
        let given = [
            (Self::CLASSES, workload.class_names().len() > 1),
            (Self::LISTED, is_listed),
            (Self::CLIENTS, matches!(workload.arrivals, Arrivals::Clients { .. } | Arrivals::Sessions { .. })),
            (Self::SIZES, workload.scale.constant() != Some(1.0)),
            (Self::SIZES, workload.jobs.iter().any(|class| class.size.constant() != Some(1.0))),
            (Self::DELAYS, is_listed || takes_time(&hadoop.job_launch) || takes_time(&hadoop.job_cleanup)),
            (Self::DELAYS, graphs().any(|graph| takes_time(&graph.setup)) || stage_plans().any(|it| it.has_delay)),
            (Self::MANY_TASKS, stage_plans().any(|stage_plan| stage_plan.tasks != Some(1))),
            (Self::OPEN_COUNTS, stage_plans().any(|stage_plan| stage_plan.tasks.is_none())),
            (
                Self::SHUFFLES,
                stage_plans().any(|stage_plan| stage_plan.draws.as_ref().is_some_and(|it| it.shuffle.is_some())),
            ),
            (Self::BRANCHES, graphs().any(|graph| !graph.is_path)),
            (Self::CHAINS, workload.has_chains()),
            (Self::PATIENCE | Self::SHIFTS, patience().next().is_some()),
            (Self::RECORDS, patience().any(|patience| patience.until == PatientUntil::Finish)),
            (Self::FIRST_WAVE, stage_plans().any(|stage_plan| stage_plan.first_wave > 0.0)),
            (Self::DRAINS, until == Until::Drained),
            (Self::WAITS, matches!(&workload.arrivals, Arrivals::Listed(list) if list.has_waits())),
            (Self::COLD_START | Self::RECORDS, cluster.cold_start > 0.0),
            (Self::SHARES | Self::SHIFTS | Self::RECORDS, !cluster.queues.is_empty()),
            (Self::MANY_SLOTS, cluster.slots.total() > 1),
            (Self::SPLIT_SLOTS, cluster.slots.for_maps() < cluster.slots.total()),
            (Self::SPEEDS, cluster.groups.iter().any(|group| group.speed != 1.0)),
            (Self::IDLE_TIMES, departure.victim == Victim::Idle),
            (Self::OUTPUTS, can_lose_output && stage_plans().any(|stage_plan| !stage_plan.feeds.is_empty())),
            (Self::MASTER, model.failures.master.is_some()),
            (Self::BLOCKS, model.storage.is_some()),
            (Self::RANDOM_PLACEMENT, departure.placement == Placement::Random),
            (Self::SPECULATION, hadoop.speculation.is_some()),
            (Self::PHASES, hadoop.slow_start < 1.0 || hadoop.node_expiry > 0.0),
            (Self::PAUSES, hadoop.heartbeat_among(1) > 0.0 || takes_time(&hadoop.task_launch)),
            (Self::PAUSES, hadoop.reduce_launch.as_ref().is_some_and(takes_time)),
            (Self::MISHAPS, hadoop.attempt_failure > 0.0 || hadoop.stragglers.is_some()),
            (Self::SENSORS, model.active_sensors().is_some()),
            (Self::DEADLINE, model.tail.deadline.is_some()),
            (Self::PREEMPTION, scheduler.preempts()),
            (Self::of_keys(scheduler), true),
        ];
        let mut features: Self = given.into_iter().filter_map(|(feature, is_on)| is_on.then_some(feature)).collect();
        // Each line may rest on those above it.
        let needs = [
            (Self::PHASES, Self::PAUSES | Self::MISHAPS | Self::SPECULATION | Self::BLOCKS),
            (Self::RECORDS, Self::PHASES | Self::FIRST_WAVE | Self::OUTPUTS | Self::PREEMPTION),
            (Self::SHIFTS, Self::PHASES | Self::TASK_KEYS | Self::OUTPUTS | Self::PREEMPTION),
            (
                Self::COUNTS,
                Self::MANY_TASKS | Self::CLASSES | Self::CHAINS | Self::TURNS | Self::RECORDS | Self::SENSORS,
            ),
        ];
        for (need, by) in needs {
            features.set(need, features.intersects(need | by));
        }
        if features.contains(Self::STAGE_KEYS | Self::BRANCHES) {
            features |= Self::SHIFTS;
        }
        features
    }

    /// When a scheduler's keys can change.
    fn of_keys(scheduler: Scheduler) -> Self {
        match scheduler {
            Scheduler::Fifo => Self::empty(),
            Scheduler::Priority | Scheduler::PreemptivePriority | Scheduler::ShortestFirst => Self::FIXED_KEYS,
            Scheduler::ReduceFirst => Self::STAGE_KEYS,
            Scheduler::Fair => Self::TASK_KEYS,
            Scheduler::ShortestRemaining => Self::FIXED_KEYS | Self::WORK_KEYS,
        }
    }
}
