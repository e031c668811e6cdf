//! What splitting simulates for a metric, and the cells by which it tells how near the rare event is.

use sim_core::{Distribution, Level};

use super::lateness::Lateness;
use crate::Metric;
use crate::cluster::{Purpose, Totals};
use crate::engine::{Engine, FailureMode};
use crate::experiment::outages::{Moves, Source};
use crate::experiment::sample::fraction;
use crate::experiment::{OfferedLoad, doubts};
use crate::model::draws::{Draws, Role, Unit};
use crate::model::{Model, PatientUntil, Run, Until, Workload, is_continuous};

/// The room in the proxy is marked at no more than so many milestones, with failing nodes and without.
const MILESTONES: [u32; 2] = [64, 256];

/// Without a proxy, queues are told apart up to this length.
const LONGEST_QUEUE: u32 = 256;

/// Unless long repairs are forced, their mean square may be so many times their squared mean.
const MOST_SPREAD: f64 = 1000.0;

/// The damage to the cluster. What has no bearing on the metric is left at 0.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(super) struct Layer {
    pub(super) nodes_up: u32,
    failures: u32,
    replicas: [u32; 2],
    reserves: [u32; 3],
}

/// A coarse state of the cluster.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(super) struct Cell {
    /// The last milestone that the room in the proxy has touched. Unlike a range of values, that does not flicker.
    pub(super) milestone: u32,
    /// Likewise for the age of the oldest job. Where that is watched, `milestone` is of the number of jobs.
    pub(super) age: u32,
    pub(super) layer: Layer,
}

/// The top and the bottom of each metric that is estimated.
pub(super) type Fractions = [(f64, f64); 3];

pub(super) struct Problem {
    pub(super) model: Model,
    /// The first of them guides the splitting.
    pub(super) metrics: Vec<Metric>,
    /// The jobs from one milestone to the next, if the queue matters.
    spacing: Option<u32>,
    most_jobs: u32,
    lateness: Option<Lateness>,
    /// Having fewer nodes up than this tells no more.
    fewest_nodes: u32,
    watches_attempts: bool,
    watches_replicas: bool,
    /// The least time between two looks at the state.
    pub(super) stride: f64,
    /// About how many plain events take as long as one of these, and the look that follows it.
    event_cost: f64,
}

fn is_of_data(metric: Metric) -> bool {
    matches!(metric, Metric::DataAvailability | Metric::DataLoss)
}

/// Why splitting cannot estimate `metric` in `model`, if it cannot.
pub(in crate::experiment) fn obstacle(model: &Model, metric: Metric) -> Option<&'static str> {
    let failures = &model.failures;
    let nodes_fail = !Source::of(model).is_empty();
    let destroys = model.storage.as_ref().filter(|storage| storage.disk_loss > 0.0 && failures.breakdowns.is_some());
    let can_happen = match metric {
        Metric::ServiceAvailability => model.can_reject(),
        Metric::ClusterAvailability => nodes_fail,
        Metric::NodesUp if forced_moves(model, metric).is_some() => true,
        Metric::JobFailures | Metric::NetAvailability => model.jobs_can_fail(),
        Metric::DataAvailability => nodes_fail && model.storage.is_some(),
        Metric::DataLoss => destroys.is_some(),
        Metric::DeadlineMisses => model.tail.deadline.is_some() && model.has_jobs(),
        _ if DELAYS.contains(&metric) && nodes_fail && model.can_reject() => true,
        _ => return Some("it counts no rare event"),
    };
    if model.control.is_some() {
        return Some("the state of a control law cannot be copied");
    }
    let Some(simulated) = simulated(model, metric).filter(|_| can_happen && model.is_random()) else {
        return Some("nothing in this scenario brings about by chance what it counts");
    };
    let (has_jobs, sources) = (needs_jobs(model, metric), Source::of(&simulated));
    let is_spread = |time: &Distribution| time.second_moment() > MOST_SPREAD * time.mean().powi(2);
    let has_dates = !(failures.outages.is_empty() && failures.rack_outages.is_empty());
    if has_dates || !doubts::is_stationary(&simulated) || (has_jobs && model.workload.arrivals.are_finite()) {
        Some("the scenario changes with time, by listed jobs, listed outages, steps or a cycle")
    } else if sources.iter().any(Source::remembers_its_start) {
        Some("uptimes or gaps between shocks vary so little or so much that they take too long to forget their start")
    } else if sources.iter().any(|it| is_spread(&it.breakdowns.repair)) && forced_moves(model, metric).is_none() {
        Some("the repairs have so heavy a tail that no warm-up would hold the longest")
    } else if has_jobs && OfferedLoad::of(model).overloads {
        Some("the cluster is overloaded, so it has no long run")
    } else if (is_of_data(metric) || has_jobs)
        && destroys.is_some_and(|it| it.restore.is_none() || it.re_replication.is_none())
    {
        Some("without `storage.re_replication` and `storage.restore`, all data is lost in the long run")
    } else {
        None
    }
}

/// What to force, if `metric` is a share of the time that is best found so.
pub(super) fn forced_moves(model: &Model, metric: Metric) -> Option<Moves> {
    let moves = Moves::of(&simulated(model, metric).filter(|_| !needs_jobs(model, metric))?)?;
    // In a large cluster few failures touch one block, and RESTART forks only after those that did.
    let suits = metric != Metric::DataLoss && (metric != Metric::DataAvailability || moves.are_several());
    (suits && moves.are_complete).then_some(moves)
}

/// What long outages add to, if a proxy bounds them.
pub(in crate::experiment) const DELAYS: [Metric; 3] = [Metric::JobsInSystem, Metric::ResponseTime, Metric::WaitingTime];

/// In a cluster of one size, nodes fail and data is copied whatever the jobs do.
fn needs_jobs(model: &Model, metric: Metric) -> bool {
    !(is_of_data(metric) || matches!(metric, Metric::ClusterAvailability | Metric::NodesUp))
        || model.cluster.nodes.constant().is_none()
}

/// The model without what has no bearing on `metric`.
fn simulated(model: &Model, metric: Metric) -> Option<Model> {
    let mut spec = model.to_spec();
    (spec.slo, spec.sensors) = (None, None);
    spec.tail.deadline = spec.tail.deadline.filter(|_| metric == Metric::DeadlineMisses);
    spec.run = Run { seed: model.run.seed, ..Run::new(Until::Time(sim_core::MAX_TIME)) };
    if !needs_jobs(model, metric) {
        (spec.workload, spec.cluster.queues) = (Workload::none(), Vec::new());
        spec.failures.master = spec.failures.master.filter(|_| metric == Metric::ClusterAvailability);
        spec.admission.max_jobs = None;
        spec.storage = spec.storage.filter(|_| is_of_data(metric));
    }
    Model::new(spec).ok()
}

/// The age at which a job counts toward `metric`, or is likely to, where that is what is rare.
fn deadline(model: &Model, metric: Metric) -> Option<f64> {
    let patience = model.workload.jobs.iter().flat_map(|class| &class.patience);
    // Where patience varies much, young jobs give up too, and no age stands out.
    let is_sharp = |time: &&Distribution| time.second_moment() < 1.1 * time.mean().powi(2);
    let limits = patience.filter(|it| it.until == PatientUntil::Finish).map(|it| &it.time).filter(is_sharp);
    let counts_them = metric == Metric::JobFailures || (metric == Metric::NetAvailability && !model.can_reject());
    model.tail.deadline.or(limits.map(Distribution::mean).reduce(f64::min).filter(|_| counts_them))
}

impl Problem {
    /// For a model of which a plain run has `seen` so much. None if there is an [`obstacle`].
    pub(super) fn new(given: &Model, metric: Metric, seen: &Totals) -> Option<Self> {
        let model = simulated(given, metric).filter(|_| obstacle(given, metric).is_none())?;
        let metrics = if DELAYS.contains(&metric) { DELAYS.to_vec() } else { vec![metric] };
        let nodes_fail = !Source::of(&model).is_empty();
        let counts_failures = matches!(metric, Metric::JobFailures | Metric::NetAvailability);
        let limit = model.admission.max_jobs.as_ref().filter(|_| model.can_reject()).map(Level::max);
        // Jobs give up in a long queue, so that is watched even where no proxy bounds it.
        let limit = limit.or((counts_failures && model.workload.has_patience()).then_some(LONGEST_QUEUE));
        let spacing = limit.map(|limit| limit.div_ceil(MILESTONES[usize::from(!nodes_fail)]).max(1));
        let lateness = deadline(&model, metric).map(|deadline| Lateness::new(deadline, seen));
        let spacing = lateness.as_ref().map(|lateness| lateness.spacing).or(spacing);
        let storage = model.storage.as_ref().filter(|_| counts_failures || is_of_data(metric));
        let rate = OfferedLoad::of(&model).arrival_rate.filter(|&rate| rate > 0.0 && !counts_failures);
        Some(Self {
            metrics,
            spacing,
            most_jobs: limit.unwrap_or(0),
            lateness,
            fewest_nodes: storage
                .map_or(0, |storage| model.cluster.nodes.max().saturating_sub(storage.pieces() - storage.needed() + 2)),
            watches_attempts: counts_failures,
            watches_replicas: storage.is_some(),
            stride: spacing.zip(rate).map_or(0.0, |(spacing, rate)| f64::from(spacing - 1) / (2.0 * rate)),
            event_cost: match (storage, needs_jobs(given, metric)) {
                (Some(_), false) => 12.0,
                (None, false) => 4.0,
                _ if model.tracked_settings().next().is_some() => 8.0,
                _ => 1.5,
            },
            model,
        })
    }

    /// The main path with this number, at its start.
    pub(super) fn start(&self, path: u32) -> (Engine, Cell) {
        let run = Run { until: Until::Time(f64::MAX / 2.0), ..self.model.run };
        let mut engine = Engine::new(&self.model, run, Purpose::Splitting, path);
        if self.weighs_give_ups() {
            engine.weigh_give_ups();
        }
        let cell = self.locate(&engine, Cell::default()).0;
        (engine, cell)
    }

    /// The parent of the seeds of the forks from one main path.
    pub(super) fn fork_seeds(&self, path: u32) -> sim_core::Seed {
        Purpose::Forks.seed(self.model.run.seed, path)
    }

    /// The cell of an engine that was last in `before`, and when it changes even if nothing happens.
    #[inline]
    pub(super) fn locate(&self, engine: &Engine, before: Cell) -> (Cell, f64) {
        let milestone = self.spacing.map_or(0, |spacing| match engine.room(self.most_jobs) {
            room if spacing == 1 => room,
            room => before.milestone.clamp(room / spacing, room.div_ceil(spacing)),
        });
        let layer = Layer {
            nodes_up: engine.nodes_up().max(self.fewest_nodes),
            failures: if self.watches_attempts { engine.most_failures() } else { 0 },
            replicas: if self.watches_replicas { engine.fewest_replicas() } else { [0; 2] },
            reserves: engine.reserves(),
        };
        let Some(Lateness { ages, jobs, .. }) = &self.lateness else {
            return (Cell { milestone, age: 0, layer }, f64::INFINITY);
        };
        let (count, oldest) = engine.jobs_and_oldest();
        let age = ages.touched(before.age, (engine.time() - oldest).max(0.0));
        let due = Some(oldest + ages.above(age)).filter(|due| due.is_finite());
        let due = due.map_or(f64::INFINITY, |due| sim_core::instant_end(due.max(engine.time())));
        (Cell { milestone: jobs.touched(before.milestone, count.into()), age, layer }, due)
    }

    /// Whether jobs that give up are counted by their hazard.
    pub(super) fn weighs_give_ups(&self) -> bool {
        self.watches_attempts
            && self.model.workload.jobs.iter().flat_map(|it| &it.patience).any(|it| is_continuous(&it.time))
    }

    /// What it has cost to gain these totals, in plain events.
    pub(super) fn work(&self, gained: &Totals) -> f64 {
        // A node that goes down and comes back has each of its blocks reviewed twice.
        let reviews = self.model.storage.as_ref().map_or(0.0, |it| 2.0 * f64::from(it.blocks) * f64::from(it.pieces()));
        gained.events as f64 * self.event_cost
            + gained.breakdowns as f64 * reviews / f64::from(self.model.cluster.nodes.max().max(1))
    }

    /// How many cells a layer can have.
    pub(super) fn milestones(&self) -> f64 {
        if self.lateness.is_some() {
            MILESTONES[1].into()
        } else {
            self.spacing.map_or(1.0, |spacing| f64::from(self.most_jobs / spacing + 1))
        }
    }

    #[inline]
    pub(super) fn fractions(&self, totals: &Totals) -> Fractions {
        let of = |&metric: &Metric| fraction(metric, totals, totals.jobs, 1.0, &self.model);
        std::array::from_fn(|number| self.metrics.get(number).map_or((0.0, 0.0), of))
    }

    /// The longest time in which a level that switches at random passes through all its values.
    fn longest_tour(&self) -> f64 {
        Draws::of(&self.model).rounds().map(|stays| stays.iter().sum()).fold(0.0, f64::max)
    }

    /// The mean time between the rarest of the events that set others off: breakdowns, and switches of a level.
    pub(super) fn slowest_cause(&self) -> f64 {
        Source::of(&self.model).iter().map(|it| 1.0 / it.rate()).fold(self.longest_tour(), f64::max)
    }

    /// The time in which nodes, racks and levels forget how they started.
    pub(super) fn memory(&self) -> f64 {
        Source::of(&self.model).iter().map(Source::memory).fold(5.0 * self.longest_tour(), f64::max)
    }
}

/// What forced failures go by.
impl Problem {
    /// Whether it is about the loss of data, in a cluster whose failures all have a hazard.
    pub(super) fn can_be_forced(&self) -> bool {
        let draws = Draws::of(&self.model);
        let mut uptimes =
            draws.fields.iter().filter(|it| matches!(it.role, Role::Uptime(Unit::Node | Unit::Group(_) | Unit::Shock)));
        self.metrics == [Metric::DataLoss] && !self.model.has_jobs() && uptimes.all(|it| is_continuous(it.distribution))
    }

    pub(super) fn pieces(&self) -> u32 {
        self.model.storage.as_ref().map_or(0, |storage| storage.pieces())
    }

    /// About how long one lost replica stays missing.
    pub(super) fn copy_window(&self) -> f64 {
        let copying = self.model.storage.as_ref().and_then(|storage| storage.re_replication.as_ref());
        copying.map_or(0.0, |it| it.after + it.copy.mean()).max(sim_core::RESOLUTION)
    }

    /// The mean time between two breakdowns or shocks.
    pub(super) fn breakdown_gap(&self) -> f64 {
        1.0 / Source::of(&self.model).iter().map(Source::rate).sum::<f64>()
    }

    /// Like [`Self::slowest_cause`], without the shocks and the failures of nodes, which are forced.
    pub(super) fn slowest_breakdown(&self) -> f64 {
        let is_left = |it: &Source| matches!(it.mode, FailureMode::Rack | FailureMode::Spot);
        Source::of(&self.model)
            .into_iter()
            .filter(is_left)
            .map(|it| 1.0 / it.rate())
            .fold(self.breakdown_gap(), f64::max)
    }

    /// The time in which most disks have been lost a few times, so that the blocks lie as they do in the long run.
    pub(super) fn turnover(&self) -> f64 {
        let disk_loss = self.model.storage.as_ref().map_or(1.0, |storage| storage.disk_loss);
        (3.0 / disk_loss).min(6.0) * f64::from(self.model.cluster.nodes.max()) * self.breakdown_gap()
    }
}
