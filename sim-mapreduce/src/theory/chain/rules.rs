//! A scenario as the generated chain sees it, with every time of phase type.

use crate::model::Scheduler;
use crate::theory::fleet::{Cycle, Masters};
use crate::theory::math::phase_type::{Phase, Time};

/// The places of the four levels that can be Markov chains.
pub(super) const LOAD: usize = 0;
pub(super) const SCALE: usize = 1;
pub(super) const LIMIT: usize = 2;
pub(super) const SIZE: usize = 3;

/// Which of a scenario's chains is meant.
#[derive(Clone, Copy)]
pub(super) struct Variant<'a> {
    /// Without jobs, it is the chain of the nodes alone.
    pub(super) has_jobs: bool,
    /// The most phases of a fitted time.
    pub(super) phases: Phase,
    /// Open arrivals are lost while there are this many jobs, counting clients between jobs.
    pub(super) cut: Option<u32>,
    /// A factor on the numbers of nodes, tasks and jobs, for judging the size of the whole.
    pub(super) shrink: f64,
    /// The path of a time, and a factor on its rates.
    pub(super) hastened: Option<(&'a str, f64)>,
    /// Which jobs can be marked, to time those that complete.
    pub(super) marks: Option<Marks>,
}

impl Variant<'_> {
    pub(super) const WHOLE: Self =
        Self { has_jobs: true, phases: 10, cut: None, shrink: 1.0, hastened: None, marks: None };
}

/// Where jobs give up, Little's law no longer gives the times of those that complete. So each job is marked at a
/// rate too low to change anything, and marked jobs then complete at that rate times the time that they were exposed.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Marks {
    Waiting,
    All,
}

impl Marks {
    pub(super) const RATE: f64 = 1e-30;
}

pub(super) struct Patience {
    pub(super) time: Time,
    pub(super) ends_at_start: bool,
    pub(super) retries: u32,
    pub(super) pause: Time,
}

pub(super) struct Stage {
    pub(super) name: String,
    pub(super) after: Vec<usize>,
    /// 1 for reduce slots, where they are set apart.
    pub(super) slot: usize,
    pub(super) delay: Time,
    pub(super) tasks: Vec<(f64, u32)>,
    pub(super) work: Time,
    /// Whether an interrupted task differs from one that has not started.
    pub(super) remembers: bool,
}

/// A class at one size and one scale.
pub(super) struct Kind {
    pub(super) class: usize,
    pub(super) stages: Vec<Stage>,
}

/// Kinds that nothing tells apart until their first task starts. Drawing the kind only then keeps the order of
/// the kinds in the queue out of the state.
pub(super) struct Group {
    /// The least goes first.
    pub(super) rank: u32,
    pub(super) setup: Time,
    pub(super) kinds: Vec<(f64, u32)>,
    /// The class, if its jobs give up.
    pub(super) impatient: Option<u16>,
    /// Whether other kinds can join it.
    pub(super) is_open: bool,
}

pub(super) struct Rules {
    /// For each level, the rate of leaving each of its states.
    pub(super) switches: [Vec<f64>; 4],
    /// For each load, the time to the next open arrival.
    pub(super) gaps: Vec<Time>,
    /// For each load, the closed clients.
    pub(super) clients: Vec<u32>,
    /// The jobs of a session. Empty without sessions.
    pub(super) session_jobs: Vec<(f64, u32)>,
    pub(super) think: Time,
    pub(super) retry: Time,
    pub(super) limits: Vec<u32>,
    pub(super) cut: u32,
    /// For each scale, the groups of arriving jobs.
    pub(super) arriving: Vec<Vec<(f64, u32)>>,
    pub(super) groups: Vec<Group>,
    pub(super) kinds: Vec<Kind>,
    /// For each class.
    pub(super) patience: Vec<Option<Patience>>,
    pub(super) marks: Option<Marks>,
    pub(super) sizes: Vec<u32>,
    /// The speed of each node, or of the one pool.
    pub(super) speeds: Vec<f64>,
    pub(super) slots: [u32; 2],
    pub(super) cores: u32,
    pub(super) contention: f64,
    pub(super) scheduler: Scheduler,
    /// The uptime and the repair of each node, or of the one pool.
    pub(super) cycles: Vec<Cycle>,
    pub(super) boot: Time,
    pub(super) crews: usize,
    pub(super) spares: usize,
    pub(super) min_up: u32,
    /// The time between the shocks of each kind, and the nodes that one fails.
    pub(super) shocks: Vec<(Time, u32)>,
    /// How many racks there are and their cycle, if they fail.
    pub(super) racks: Option<(usize, Cycle)>,
    pub(super) masters: Option<Masters>,
    /// Whether it makes no difference which node runs a task, so that the nodes are one pool and are only counted.
    /// Elsewhere their numbers matter, since they break ties.
    pub(super) is_pooled: bool,
    /// Whether a running task can lose its slot.
    pub(super) interrupts: bool,
    /// Whether a task keeps its work when its node fails.
    pub(super) resumes: bool,
    /// A phase that is left at a lower rate than this is slow beside the work of the cluster.
    pub(super) slow: f64,
    /// The path of each time that has rates.
    pub(super) paths: Vec<String>,
    pub(super) is_fitted: bool,
    /// Whether it lacks a mechanism of the scenario, and does not just approximate one.
    pub(super) omits: bool,
    /// How the scenario differs from this.
    pub(super) broken: Vec<String>,
}

impl Rules {
    pub(super) fn stages(&self) -> impl Iterator<Item = &Stage> {
        self.kinds.iter().flat_map(|kind| &kind.stages)
    }

    pub(super) fn cycle(&self, node: usize) -> &Cycle {
        &self.cycles[node.min(self.cycles.len() - 1)]
    }

    pub(super) fn is_closed(&self) -> bool {
        self.clients.iter().any(|&clients| clients > 0)
    }

    pub(super) fn patience(&self, class: u16) -> &Patience {
        self.patience[usize::from(class)].as_ref().expect("only an impatient class is asked")
    }

    pub(super) fn has_patience(&self) -> bool {
        self.patience.iter().any(Option::is_some)
    }

    /// Whether jobs come, have work, and find a node.
    pub(super) fn has_work(&self) -> bool {
        let arrive = self.is_closed() || self.gaps.iter().flat_map(Time::paces).any(|pace| pace > 0.0);
        let has_room = [&self.limits, &self.sizes].iter().all(|level| level.iter().any(|&count| count > 0));
        arrive && has_room && self.stages().any(|stage| !stage.work.moves.is_empty())
    }

    /// The most jobs that there can be without the cut, counting those that will come back. `u32::MAX` for no bound.
    pub(super) fn most_jobs(&self) -> u32 {
        let most = |level: &[u32]| level.iter().copied().max().unwrap_or(0);
        match self.is_closed() {
            true => most(&self.clients),
            false if self.session_jobs.is_empty() && self.patience.iter().flatten().all(|it| it.retries == 0) => {
                most(&self.limits)
            }
            false => u32::MAX,
        }
    }

    /// What the number of states grows with: the most nodes, tasks in a stage, and jobs.
    pub(super) fn extent(&self) -> [u32; 3] {
        let tasks = self.stages().flat_map(|stage| &stage.tasks).map(|count| count.1).max();
        [self.sizes.iter().copied().max(), tasks, Some(self.most_jobs().min(self.cut))].map(|most| most.unwrap_or(1))
    }
}
