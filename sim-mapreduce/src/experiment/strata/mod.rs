//! Rare outages by two-phase sampling (Neyman, 1938).
//!
//! Nodes fail whatever the jobs do, so a replication first simulates a long [history](History) of outages without any job,
//! which is cheap. It cuts that history into *storms*, in which too few nodes are up, and the *calms* between them. Only a
//! sample of these stretches is then simulated with jobs, each after a lead-in of its own, and each weighted by the
//! inverse of its chance to be picked (Horvitz and Thompson, 1952). A fluid queue says which storms to favour. It cannot
//! bias the totals, and only makes them more or less precise.

mod picks;

use std::ops::Add;

use picks::Pick;
use rand::RngExt;
use serde::{Deserialize, Serialize};
use sim_core::stats::Histogram;
use sim_core::{Distribution, Level, MAX_TIME};

use super::doubts::Queue;
use super::outages::{FluidQueue, Gains, History, Limits, Moves, Renewals, Source, Stretch, Tree};
use super::rare::Cut;
use super::runner::{Stop, step};
use super::sample::Replication;
use super::{OfferedLoad, Progress, Results};
use crate::cluster::{Halt, JobTotals, Measurement, Purpose, Simulation, Totals};
use crate::engine::FailureMode;
use crate::model::draws::{Change, Draws, Role};
use crate::model::{Estimator, Failures, Master, Model, Run, Spec, Until, Warmup, limits};

/// What a replication's history costs in plain events: so much for each that it may simulate, from a least to a most.
const PLAIN_HISTORY: [f64; 3] = [1.0, 2000.0, 4e5];
const FORCED_HISTORY: [f64; 3] = [0.4, 6e4, 4e6];

/// An outage costs about one plain event in the first, and so many in a tree.
const EVENTS_PER_FORCED_OUTAGE: f64 = 20.0;

/// Before that, a tree learns what to force for this share as much.
const LEARNING: f64 = 0.25;

/// How much each loss matters to it. The harm is the job-seconds of the storms.
const INTEREST: Gains = Gains { seconds: 0.0, cluster: 0.2, data: 0.0, nodes: 0.3, harm: 1.0 };

/// Weights are rounded to whole numbers, so they are scaled until nine storms in ten have this one. But a replication
/// stands for no more than so many events, which leaves room to add thousands up.
const LEAST_WEIGHT: f64 = 16.0;
const MOST_EVENTS: f64 = 1e15;

/// Starting a simulation costs about as much as so many events, and one for each step of a cycle.
const EVENTS_PER_START: f64 = 300.0;

/// A replication simulates at least so many storms, if they take no more than this share of what it may spend.
const LEAST_STORMS: f64 = 4.0;
const MOST_FOR_STORMS: f64 = 0.5;

/// Its other events are at least this share of those storms', so that they are not picked from a poor history.
const BESIDE_STORMS: f64 = 0.25;

/// The stretches step through a cycle by the golden ratio, which spreads any number of them evenly (Weyl, 1916).
const PHASE_STEP: f64 = 0.618_033_988_749_895;

/// Under a cycle, outages are sampled only if the load stays below this.
const HIGHEST_PEAK: f64 = 0.97;

/// How a history is cut and sampled.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub(super) struct Strata {
    /// The seconds that are simulated before a stretch, in which an ordinary queue forgets that it began empty.
    pub(super) lead: f64,
    /// The most seconds of a calm that are simulated at once.
    pub(super) piece: f64,
    /// The events that a replication should simulate.
    pub(super) events: f64,
    /// Those of a second, and of starting a stretch.
    event_rate: f64,
    start_cost: f64,
    /// The fewest storms that it picks.
    storms: f64,
    queue: FluidQueue,
    /// Whether the history is a tree, in which what is too rare is forced.
    pub(super) is_forced: bool,
    /// By a trial, the factor on the weights, and the least that a history costs.
    scale: f64,
    least_cost: f64,
}

/// The model with each cycle of arrivals held at its peak. None if an outage may keep step with such a cycle.
fn at_peak(model: &Model) -> Option<Model> {
    let mut spec = model.to_spec();
    let cycles = spec.workload.cyclic_rates().map(|rate| *rate = Level::fixed(rate.max())).count();
    let drifts = |source: &Source| source.breakdowns.uptime.constant().is_none() && !source.remembers_its_start();
    Model::new(spec).ok().filter(|_| cycles == 0 || Source::of(model).iter().all(drifts))
}

/// Whether the outages of `model` can be drawn apart from its jobs, and listed for a simulation to the same effect.
fn is_separable(model: &Model, job_length: f64) -> bool {
    let is_steady = Draws::of(model).changes.iter().all(|change| matches!(change, Change::Switches(_)));
    let is_fixed = model.control.is_none() && model.cluster.nodes.constant().is_some() && model.storage.is_none();
    let is_plain = |source: &Source| {
        let uptime = &source.breakdowns.uptime;
        // Unlike a failed node, a spot node is missed at once, and takes the output of earlier stages with it.
        let loses_little = source.mode != FailureMode::Spot
            || (model.hadoop.node_expiry == 0.0
                && (model.workload.stages().all(|stage| stage.after.is_empty())
                    || job_length * (source.units as f64) < 1e-3 * uptime.mean()));
        let stays_in_step = source.units > 1 && source.breakdowns.is_random() && source.remembers_its_start();
        loses_little && !stays_in_step && Source::forgets_soon(uptime)
    };
    // A node that is repaired and becomes a spare lets go of its tasks, which a list of outages cannot say.
    let expires_first = model.failures.spares == 0
        || model.node_kinds().all(|kind| kind.repair.mean() >= 20.0 * model.hadoop.node_expiry);
    is_steady
        && is_fixed
        && expires_first
        && model.run.estimator != Estimator::Plain
        && Source::of(model).iter().all(is_plain)
}

/// The model of the history, which has only the nodes.
fn without_jobs(model: &Model) -> Option<(Model, Moves)> {
    let Spec { mut cluster, failures, .. } = model.to_spec();
    cluster.queues.clear();
    let run = Run { seed: model.run.seed, ..Run::new(Until::Time(MAX_TIME)) };
    let bare = Spec::without_jobs(cluster.nodes.clone());
    let model = Model::new(Spec { cluster, failures, run, ..bare }).ok()?;
    Moves::of(&model).map(|moves| (model, moves))
}

impl Strata {
    /// For the queue that plain `results` saw, with so many `events` a replication. None if its outages cannot be
    /// sampled.
    pub(super) fn of(results: &Results, events: f64) -> Option<Self> {
        let (model, queue, seen) = (&results.model, Queue::of(results)?, &results.sample.measured);
        let job_length = queue.job_length().max(results.sample.responses(None).whole.quantile(0.5)?.value);
        let (offered, peak) = (OfferedLoad::of(model), at_peak(model)?);
        // What is calm at the peak of a cycle is so all through it.
        let rise = OfferedLoad::of(&peak).offered_load.zip(offered.offered_load).map_or(1.0, |(it, mean)| it / mean);
        let highest = rise * queue.load;
        if !is_separable(&peak, job_length) || offered.overloads || (rise > 1.0 && highest > HIGHEST_PEAK) {
            return None;
        }
        // A calm lasts until the load is half way to 1. Beyond a load of 0.95, only a limit on the jobs makes one short.
        let load = if queue.most_jobs.is_finite() { highest.min(0.95) } else { highest };
        let (worst, usual_nodes) = ((1.0 + load) / 2.0, offered.nodes_up.min(queue.nodes_up));
        let draws = Draws::of(model);
        let mean_of = |role| draws.fields.iter().find(|it| it.role == role).map_or(0.0, |it| it.distribution.mean());
        let turns = mean_of(Role::SessionJobs).max(2.0) * (job_length + mean_of(Role::Think));
        let stays = draws.rounds().map(|stays| stays.iter().sum()).fold(0.0, f64::max);
        let window = model.slo_sensors().map_or(0.0, |sensors| sensors.window + sensors.period);
        let relaxation = queue.relaxation_at(if load < highest { 1.0 } else { worst });
        let (lead, event_rate) = (3.0 * relaxation + 5.0 * (turns + stays) + window, seen.events as f64 / seen.seconds);
        let steps: usize = model.to_spec().workload.cyclic_rates().map(|rate| rate.values().count()).sum();
        let start_cost = EVENTS_PER_START + steps as f64;
        Some(Self {
            lead,
            piece: (4.0 * lead).max(2.0 * start_cost / event_rate),
            events,
            event_rate,
            start_cost,
            storms: LEAST_STORMS,
            queue: FluidQueue {
                arrival_rate: rise * queue.rate,
                most_jobs: queue.most_jobs,
                busy_nodes: highest * usual_nodes,
                calm_nodes: load * usual_nodes / worst,
                slack: 0.0,
            },
            is_forced: Renewals::of(model).is_none(),
            scale: 1.0,
            least_cost: 0.0,
        })
    }

    /// The same, where an outage is no storm if the queue soon recovers from it. The lead-in is longer for that.
    pub(super) fn tolerant(self) -> Self {
        let slack = (self.queue.calm_nodes - self.queue.busy_nodes).max(0.0) * self.lead / 2.0;
        Self { queue: FluidQueue { slack, ..self.queue }, lead: 2.0 * self.lead, piece: 2.0 * self.piece, ..self }
    }

    /// The highest load in a calm. None if short outages count as calm.
    pub(super) fn calm_load(&self) -> Option<f64> {
        (self.queue.slack == 0.0).then(|| self.queue.busy_nodes / self.queue.calm_nodes)
    }

    /// The same with a tree for its history, and so many `events` a replication.
    pub(super) fn forced(self, events: f64) -> Self {
        Self { is_forced: true, events, ..self }
    }

    /// The same for replications that cost about so many events in all, with another `piece` and `lead`.
    pub(super) fn resized(self, cost: f64, piece: f64, lead: f64) -> Self {
        let [share, _, most] = self.outlay();
        Self { events: (cost / (1.0 + share)).max(cost - most), piece, lead, ..self }
    }

    fn outlay(&self) -> [f64; 3] {
        if self.is_forced { FORCED_HISTORY } else { PLAIN_HISTORY }
    }

    fn history_cost(&self) -> f64 {
        let [share, least, most] = self.outlay();
        (share * self.events).clamp(least, most).round()
    }

    /// About how many outages a replication's history holds.
    pub(super) fn outages(&self) -> f64 {
        (self.history_cost() / if self.is_forced { EVENTS_PER_FORCED_OUTAGE } else { 1.0 }).round()
    }

    /// How many times as long its history could be.
    pub(super) fn room(&self) -> f64 {
        self.outlay()[2] / self.history_cost()
    }

    /// The history with this number, with its totals and its cost.
    fn history(&self, model: &Model, number: u32, limits: Limits) -> Result<(History, Totals, f64), Cut> {
        let (mut history, work) = (History::new(model, self.queue, self.lead, self.piece), self.history_cost());
        if let Some(renewals) = Renewals::of(model).filter(|_| !self.is_forced) {
            let mut stream = Purpose::Splitting.seed(model.run.seed, u32::MAX - number).stream();
            let totals = renewals.fill(&mut history, work, self.lead, &mut stream);
            return Ok((history, totals, work));
        }
        let (of_nodes, moves) = without_jobs(model).ok_or(Cut::OutOfBudget)?;
        let mut tree = Tree::new(&of_nodes, &moves, u32::MAX - number, INTEREST);
        tree.history = Some(history);
        tree.grow(LEARNING * work, limits)?;
        tree.history.iter_mut().for_each(History::clear);
        let (totals, cost) = (tree.grow(work, limits)?, tree.work());
        Ok((tree.history.expect("it was given one"), totals, cost))
    }

    /// The same after a trial history. None if a replication would cost over `most` events, or if storms take `most_stormy`
    /// of the time.
    pub(super) fn tried(self, model: &Model, most: f64, most_stormy: f64, progress: &dyn Progress) -> Option<Self> {
        let moves = if self.is_forced { Some(without_jobs(model)?.1) } else { None };
        let least = Some(moves.as_ref().map_or(0.0, Moves::least_work)).filter(|&least| least < 32.0 * most)?;
        // A storm that never ends must not take the whole budget to show it.
        let limits = Limits { progress, most: most.min(16.0 * self.whole_cost() + least) };
        let (mut history, totals, cost) = self.history(model, limits::REPLICATIONS, limits).ok()?;
        let picks = self.pick(&mut history, &mut Purpose::Pilot.seed(model.run.seed, u32::MAX).stream());
        let sum =
            |of: &dyn Fn(&Stretch) -> f64| history.storms.iter().map(|it| it.weight * it.area * of(it)).sum::<f64>();
        let of_storm = (sum(&|storm| self.cost(storm.seconds)) / sum(&|_| 1.0)).max(0.0);
        let storms = (MOST_FOR_STORMS * most / of_storm).clamp(1.0, LEAST_STORMS).floor();
        let fitted =
            Self { storms, events: self.events.max(BESIDE_STORMS * storms * of_storm), least_cost: cost, ..self };
        let of_calms: f64 = picks.iter().filter(|pick| pick.is_calm).map(|pick| self.cost(pick.seconds)).sum();
        let whole = storms * of_storm + of_calms + fitted.history_cost().max(cost);
        let calm: f64 = history.calms.iter().flatten().map(|calm| calm.weight * calm.seconds).sum();
        let stormy: f64 = history.storms.iter().map(|storm| storm.weight * storm.seconds).sum();
        let stormy = if self.is_forced { stormy } else { totals.seconds - calm };
        let mut weights = Vec::from_iter(picks.iter().filter(|pick| !pick.is_calm).map(|pick| pick.weight));
        weights.sort_by(f64::total_cmp);
        let lightest = weights.get(weights.len() / 10).filter(|_| moves.is_some_and(|moves| moves.are_complete));
        let scale = lightest.map_or(1.0, |weight| (LEAST_WEIGHT / weight).max(1.0));
        (whole < most && stormy < most_stormy * totals.seconds).then_some(Self { scale, ..fitted })
    }

    /// What a replication costs with its history, unless its few storms take more events than it should have.
    pub(super) fn whole_cost(&self) -> f64 {
        self.events + self.least_cost.max(self.history_cost())
    }

    fn cost(&self, seconds: f64) -> f64 {
        self.start_cost + self.event_rate * (self.lead + seconds)
    }

    /// The replication with this number.
    pub(super) fn replication(
        &self,
        model: &Model,
        number: u32,
        progress: &dyn Progress,
    ) -> Result<Replication, Stop<Halt>> {
        let (mut history, of_history, _) = match self.history(model, number, Limits { progress, most: f64::INFINITY }) {
            Err(Cut::Halted(halt)) => return Err(Stop::Failed(halt)),
            grown => grown.map_err(|_| Stop::Interrupted)?,
        };
        let mut stream = Purpose::Pilot.seed(model.run.seed, u32::MAX - 1 - number).stream();
        let mut picks = self.pick(&mut history, &mut stream);
        let scale = self.scale.min(MOST_EVENTS / (of_history.seconds * self.event_rate));
        // Counts are whole numbers, so each weight is rounded at random, which keeps its mean.
        picks.iter_mut().for_each(|pick| pick.weight = (scale * pick.weight + stream.random::<f64>()).floor());
        picks.retain(|pick| pick.weight > 0.0);
        let [mut whole, mut direct, mut totals] = [Totals::default(); 3];
        let mut classes = vec![(JobTotals::default(), Vec::new()); model.workload.jobs.len()];
        let cost: f64 = picks.iter().map(|pick| self.cost(pick.seconds)).sum();
        // In the long run, outages come at any time of a cycle alike.
        let cycle = Draws::of(model).period().map(|period| (period, stream.random::<f64>()));
        for (place, pick) in picks.iter().enumerate() {
            let phase = cycle.map_or(0.0, |(period, first)| period * (first + PHASE_STEP * place as f64).fract());
            let (simulation, weight) =
                (self.simulate(model, &history, (pick, phase), stream.random(), progress)?, pick.weight as u64);
            let measured = simulation.measurement();
            whole = whole + simulation.totals();
            direct = if pick.is_calm { direct + measured.totals } else { direct };
            totals = totals + times(measured.totals, weight);
            for ((sum, parts), (jobs, responses)) in classes.iter_mut().zip(measured.classes) {
                *sum = *sum + times(jobs, weight);
                parts.push(responses.times(weight));
            }
            progress.advance(self.cost(pick.seconds) / cost);
        }
        // The whole history tells more of the nodes than the stretches do.
        let scale = totals.seconds / of_history.seconds;
        let totals = Totals {
            up_node_seconds: scale * of_history.up_node_seconds,
            paid_node_seconds: scale * of_history.paid_node_seconds,
            cost: scale * of_history.cost,
            blackout_seconds: scale * of_history.blackout_seconds,
            blackouts: of_history.blackouts,
            breakdowns: of_history.breakdowns,
            rack_breakdowns: of_history.rack_breakdowns,
            ..totals
        };
        let classes = classes.iter().map(|(jobs, parts)| (*jobs, Histogram::merged(parts))).collect();
        Ok(Replication::weighted(whole, direct, Measurement { totals, classes }))
    }

    /// Simulates one stretch with jobs, from the time `phase` of their cycle. Its outages are listed, and so is the time
    /// for which a spare is off.
    fn simulate(
        &self,
        model: &Model,
        history: &History,
        (pick, phase): (&Pick, f64),
        seed: u64,
        progress: &dyn Progress,
    ) -> Result<Simulation, Stop<Halt>> {
        let (mut spec, end) =
            (model.to_spec(), (self.lead + pick.seconds).max(self.lead.next_up()).min(MAX_TIME / 2.0));
        let (outages, of_master) = history.script.outages(pick.last, pick.start - self.lead, end);
        let never = || Distribution::fixed(MAX_TIME).expect("it is the longest time");
        let Failures { recovery, spares, master, .. } = spec.failures;
        spec.failures = Failures {
            recovery,
            outages,
            master: master.map(|_| Master::new(never(), never())),
            ..Failures::default()
        };
        spec.workload.cyclic_rates().for_each(|rate| *rate = rate.rotated(phase));
        spec.cluster.nodes = Level::fixed(spec.cluster.nodes.max() + spares);
        spec.cluster.groups.iter_mut().for_each(|group| (group.uptime, group.repair) = (None, None));
        spec.cluster.spot.iter_mut().for_each(|spot| spot.lifetime = never());
        spec.run = Run { warmup: Warmup::Time(self.lead), seed, ..Run::new(Until::Time(end)) };
        let mut simulation =
            Simulation::new(&Model::new(spec).expect("only the outages and the run differ from a model's"), 0);
        let changes = of_master.iter().flat_map(|outage| [(outage.at, false), (outage.at + outage.down, true)]);
        for (time, has_master) in changes.chain([(f64::INFINITY, true)]) {
            while !(simulation.is_over() || simulation.has_reached(time)) {
                step(&mut simulation, time, progress)?;
            }
            simulation.set_has_master(has_master);
        }
        Ok(simulation)
    }
}

/// By doubling.
fn times<T: Copy + Add<Output = T>>(one: T, count: u64) -> T {
    (0..count.ilog2()).rev().fold(one, |sum, bit| if count >> bit & 1 == 1 { sum + sum + one } else { sum + sum })
}
