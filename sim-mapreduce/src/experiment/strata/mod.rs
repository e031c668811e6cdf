//! Rare outages by two-phase sampling (Neyman, 1938).
//!
//! Nodes fail whatever the jobs do, so a replication first simulates thousands of outages without any job, which is
//! cheap. It cuts that history into *storms*, in which too few nodes are up, and the *calms* between them. Only a
//! sample of these stretches is then simulated with jobs, each after a lead-in of its own, and each weighted by the
//! inverse of its chance to be picked (Horvitz and Thompson, 1952). A fluid queue says which storms to favour. It cannot
//! bias the totals, and only makes them more or less precise.

mod history;

use std::ops::Add;

use history::{History, Source, Stretch};
use rand::RngExt;
use serde::{Deserialize, Serialize};
use sim_core::stats::Histogram;
use sim_core::{Distribution, Stream};

use super::doubts::Queue;
use super::runner::{Stop, step};
use super::sample::Replication;
use super::{OfferedLoad, Progress, Results, outages};
use crate::cluster::{Halt, JobTotals, Measurement, Purpose, Simulation, Totals};
use crate::model::draws::{Change, Draws, Role, Unit};
use crate::model::{Breakdowns, Estimator, Failures, Model, Run, Until, Warmup};

/// The outages in a replication's history: so many for each event that it may simulate, within these limits.
const OUTAGES_PER_EVENT: f64 = 1.0;
const OUTAGES: [f64; 2] = [2000.0, 400_000.0];

/// The share of its events that go to calms. The rest go to storms.
const CALM_SHARE: f64 = 1.0 / 3.0;

/// A replication simulates at least so many storms and calms.
const LEAST_STORMS: f64 = 4.0;
const LEAST_CALMS: f64 = 2.0;

/// Starting a simulation costs about as much as so many events, and an outage in the history as so many.
const EVENTS_PER_START: f64 = 300.0;
const EVENTS_PER_OUTAGE: f64 = 1.0;

/// A time whose mean square is over so many times its squared mean takes too long to forget its start.
const MOST_SPREAD: f64 = 125.0;

/// How a history is cut and sampled.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub(super) struct Strata {
    /// The seconds that are simulated before a stretch, in which an ordinary queue forgets that it began empty.
    pub(super) lead: f64,
    /// The most seconds of a calm that are simulated at once.
    pub(super) piece: f64,
    /// The events that a replication should simulate.
    pub(super) events: f64,
    /// Those of a second, and the jobs that arrive in one.
    event_rate: f64,
    arrival_rate: f64,
    /// The nodes that the jobs keep busy. With no more than `calm_nodes` up, there is a storm.
    busy_nodes: f64,
    calm_nodes: f64,
    most_jobs: f64,
}

/// A stretch to simulate, and for how many like it it stands.
struct Pick {
    start: f64,
    seconds: f64,
    weight: u64,
    is_calm: bool,
}

/// Whether the outages of `model` can be drawn apart from its jobs, and listed for a simulation to the same effect.
fn is_separable(model: &Model, sources: &[Source], job_length: f64) -> bool {
    let is_steady = Draws::of(model).changes.iter().all(|change| matches!(change, Change::Switches(_)));
    let is_fixed = model.control.is_none() && model.cluster.nodes.constant().is_some() && model.storage.is_none();
    let is_plain = |source: &Source| {
        let uptime = source.breakdowns.uptime.mean();
        // One cause stops the clock of another, which matters unless both are rare.
        let is_apart = sources.len() == 1 || source.mean_downtime() < 0.01 * uptime;
        // Unlike a failed node, a spot node is missed at once, and takes the output of earlier stages with it.
        let loses_little = source.unit != Unit::Spot
            || (model.hadoop.node_expiry == 0.0
                && (model.workload.stages().all(|stage| stage.after.is_empty())
                    || job_length * (source.units.len() as f64) < 1e-3 * uptime));
        is_apart && loses_little
    };
    let forgets_its_start = |source: &outages::Source| {
        let Breakdowns { uptime, repair, .. } = &source.breakdowns;
        let stays_in_step = source.units > 1 && source.breakdowns.is_random() && source.remembers_its_start();
        !stays_in_step && [uptime, repair].iter().all(|time| time.second_moment() <= MOST_SPREAD * time.mean().powi(2))
    };
    is_steady
        && is_fixed
        && model.cluster.min_up == 1
        && model.dependencies().next().is_none()
        && model.run.estimator != Estimator::Plain
        && !sources.is_empty()
        && sources.iter().all(is_plain)
        && outages::Source::of(model).iter().all(forgets_its_start)
}

impl Strata {
    /// For the queue that plain `results` saw, with so many `events` a replication. None if its outages cannot be
    /// sampled.
    pub(super) fn of(results: &Results, events: f64) -> Option<Self> {
        let (model, queue, seen) = (&results.model, Queue::of(results)?, &results.sample.measured);
        let job_length = queue.job_length().max(results.sample.responses(None).whole.quantile(0.5)?.value);
        let offered = OfferedLoad::of(model);
        if !is_separable(model, &Source::all(model), job_length) || offered.overloads {
            return None;
        }
        // A calm lasts until the load is half way to 1. Beyond a load of 0.95, only a limit on the jobs makes one short.
        let load = if queue.most_jobs.is_finite() { queue.load.min(0.95) } else { queue.load };
        let (worst, usual_nodes) = ((1.0 + load) / 2.0, offered.nodes_up.min(queue.nodes_up));
        let draws = Draws::of(model);
        let mean_of = |role| draws.fields.iter().find(|it| it.role == role).map_or(0.0, |it| it.distribution.mean());
        let turns = mean_of(Role::SessionJobs).max(2.0) * (job_length + mean_of(Role::Think));
        let stays = draws.rounds().map(|stays| stays.iter().sum()).fold(0.0, f64::max);
        let window = model.slo_sensors().map_or(0.0, |sensors| sensors.window + sensors.period);
        let relaxation = queue.relaxation_at(if load < queue.load { 1.0 } else { worst });
        let (lead, event_rate) = (3.0 * relaxation + 5.0 * (turns + stays) + window, seen.events as f64 / seen.seconds);
        Some(Self {
            lead,
            piece: (4.0 * lead).max(2.0 * EVENTS_PER_START / event_rate),
            events,
            event_rate,
            arrival_rate: queue.rate,
            busy_nodes: queue.load * usual_nodes,
            calm_nodes: load * usual_nodes / worst,
            most_jobs: queue.most_jobs,
        })
    }

    /// The same for replications that cost about so many events in all, with another `piece` and `lead`.
    pub(super) fn resized(self, cost: f64, piece: f64, lead: f64) -> Self {
        let events = (cost / (1.0 + EVENTS_PER_OUTAGE * OUTAGES_PER_EVENT)).max(cost - EVENTS_PER_OUTAGE * OUTAGES[1]);
        Self { events, piece, lead, ..self }
    }

    /// About how many outages a replication's history holds.
    pub(super) fn outages(&self) -> f64 {
        (OUTAGES_PER_EVENT * self.events).clamp(OUTAGES[0], OUTAGES[1]).round()
    }

    /// Whether more events would not lengthen the history.
    pub(super) fn is_longest(&self) -> bool {
        self.outages() >= OUTAGES[1]
    }

    fn history(&self, model: &Model, stream: &mut Stream) -> History {
        let sources = Source::all(model);
        let memory = outages::Source::of(model).into_iter().map(|it| it.memory());
        let seconds = self.outages() / sources.iter().map(Source::rate).sum::<f64>();
        History::new(model, &sources, self, [memory.fold(self.lead, f64::max), seconds], stream)
    }

    /// By a trial history, the events that a replication costs and the share of the time that is not calm.
    pub(super) fn trial(&self, model: &Model) -> (f64, f64) {
        let mut stream = Purpose::Pilot.seed(model.run.seed, u32::MAX).stream();
        let mut history = self.history(model, &mut stream);
        let calm: f64 = history.calms.iter().flatten().map(|stretch| stretch.seconds).sum();
        let simulated: f64 = self.pick(&mut history, &mut stream).iter().map(|pick| self.cost(pick.seconds)).sum();
        (simulated + EVENTS_PER_OUTAGE * self.outages(), (1.0 - calm / history.tally.seconds).max(0.0))
    }

    /// What a replication costs with its history, unless its few storms take more events than it should have.
    pub(super) fn whole_cost(&self) -> f64 {
        self.events + EVENTS_PER_OUTAGE * self.outages()
    }

    fn cost(&self, seconds: f64) -> f64 {
        EVENTS_PER_START + self.event_rate * (self.lead + seconds)
    }

    fn pick(&self, history: &mut History, stream: &mut Stream) -> Vec<Pick> {
        let mut picks = Vec::new();
        // Neyman's allocation: in proportion to the effect, over the root of the cost.
        let merit = |storm: &Stretch| storm.area / self.cost(storm.seconds).sqrt();
        history.storms.sort_unstable_by(|a, b| a.area.total_cmp(&b.area));
        let total: f64 = history.storms.iter().map(merit).sum();
        let costs: f64 = history.storms.iter().map(|storm| merit(storm) * self.cost(storm.seconds)).sum();
        let step = (costs / ((1.0 - CALM_SHARE) * self.events)).min(total / LEAST_STORMS);
        self.pick_from(&history.storms, false, &merit, step, stream, &mut picks);
        let count = (CALM_SHARE * self.events / self.cost(self.piece)).max(LEAST_CALMS);
        let step = history.calms.iter().flatten().map(|calm| calm.seconds).sum::<f64>() / count;
        for calms in history.calms.iter().filter(|calms| !calms.is_empty()) {
            self.pick_from(calms, true, &|calm| calm.seconds, step, stream, &mut picks);
        }
        picks
    }

    /// Lays the `merit` of the stretches end to end, and picks one at random from about each `step` of it. A calm is
    /// first cut into equal pieces.
    fn pick_from(
        &self,
        stretches: &[Stretch],
        is_calm: bool,
        merit: &dyn Fn(&Stretch) -> f64,
        step: f64,
        stream: &mut Stream,
        picks: &mut Vec<Pick>,
    ) {
        let pieces = |stretch: &Stretch| if is_calm { (stretch.seconds / self.piece).ceil() } else { 1.0 };
        let piece = |stretch: &Stretch, number: f64, weight: u64| {
            let seconds = stretch.seconds / pieces(stretch);
            Pick { start: stretch.start + number * seconds, seconds, weight, is_calm }
        };
        let is_sure = |stretch: &&Stretch| merit(stretch) / pieces(stretch) >= step;
        for stretch in stretches.iter().filter(is_sure) {
            picks.extend((0..pieces(stretch) as u64).map(|number| piece(stretch, number as f64, 1)));
        }
        let others = || stretches.iter().filter(|stretch| !is_sure(stretch));
        let total: f64 = others().map(merit).sum();
        let count = (total / step).round().max(1.0);
        let (step, mut block, mut passed) = (total / count, 0.0, 0.0);
        let mut point = step * stream.random::<f64>();
        for stretch in others() {
            let (whole, each) = (merit(stretch), merit(stretch) / pieces(stretch));
            while point < passed + whole && block < count {
                // Counts are whole numbers, so the weight is rounded at random, which keeps its mean.
                let weight = (step / each + stream.random::<f64>()) as u64;
                picks.extend((weight > 0).then(|| piece(stretch, ((point - passed) / each).floor(), weight)));
                block += 1.0;
                point = step * (block + stream.random::<f64>());
            }
            passed += whole;
        }
    }

    /// The replication with this number.
    pub(super) fn replication(
        &self,
        model: &Model,
        number: u32,
        progress: &dyn Progress,
    ) -> Result<Replication, Stop<Halt>> {
        let mut stream = Purpose::Splitting.seed(model.run.seed, u32::MAX - number).stream();
        let mut history = self.history(model, &mut stream);
        let picks = self.pick(&mut history, &mut stream);
        let [mut whole, mut direct, mut totals] = [Totals::default(); 3];
        let mut classes = vec![(JobTotals::default(), Vec::new()); model.workload.jobs.len()];
        let cost: f64 = picks.iter().map(|pick| self.cost(pick.seconds)).sum();
        for pick in &picks {
            let mut simulation = Simulation::new(&self.model_of(model, &history, pick, stream.random()), 0);
            while !simulation.is_over() {
                step(&mut simulation, f64::INFINITY, progress)?;
            }
            let measured = simulation.measurement();
            whole = whole + simulation.totals();
            direct = if pick.is_calm { direct + measured.totals } else { direct };
            totals = totals + times(measured.totals, pick.weight);
            for ((sum, parts), (jobs, responses)) in classes.iter_mut().zip(measured.classes) {
                *sum = *sum + times(jobs, pick.weight);
                parts.push(responses.times(pick.weight));
            }
            progress.advance(self.cost(pick.seconds) / cost);
        }
        // The whole history tells more of the nodes than the stretches do.
        let tally = history.tally;
        let scale = totals.seconds / tally.seconds;
        totals.up_node_seconds =
            totals.seconds * f64::from(model.cluster.nodes.max()) - scale * tally.down_node_seconds;
        totals.paid_node_seconds -= scale * tally.gone_node_seconds;
        totals.cost -=
            model.cluster.spot.as_ref().map_or(0.0, |spot| spot.price * scale * tally.gone_node_seconds / 3600.0);
        (totals.blackout_seconds, totals.blackouts) = (scale * tally.blackout_seconds, tally.blackouts);
        (totals.breakdowns, totals.rack_breakdowns) = (tally.breakdowns, tally.rack_breakdowns);
        let classes = classes.iter().map(|(jobs, parts)| (*jobs, Histogram::merged(parts))).collect();
        Ok(Replication::weighted(whole, direct, Measurement { totals, classes }))
    }

    /// The model of one stretch, in which the outages are listed.
    fn model_of(&self, model: &Model, history: &History, pick: &Pick, seed: u64) -> Model {
        let mut spec = model.to_spec();
        let outages = history.outages_within(pick.start - self.lead, pick.start + pick.seconds);
        spec.failures = Failures { recovery: spec.failures.recovery, outages, ..Failures::default() };
        if let Some(spot) = &mut spec.cluster.spot {
            spot.lifetime = Distribution::fixed(sim_core::MAX_TIME).expect("it is the longest time");
        }
        let until = Until::Time((self.lead + pick.seconds).max(self.lead.next_up()).min(sim_core::MAX_TIME));
        spec.run = Run { warmup: Warmup::Time(self.lead), seed, ..Run::new(until) };
        Model::new(spec).expect("only the outages and the run differ from a model's")
    }
}

/// By doubling.
fn times<T: Copy + Add<Output = T>>(one: T, count: u64) -> T {
    (0..count.ilog2()).rev().fold(one, |sum, bit| if count >> bit & 1 == 1 { sum + sum + one } else { sum + sum })
}
