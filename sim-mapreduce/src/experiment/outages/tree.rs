//! The long run of a cluster without its jobs, in which whatever is too rare is forced (Lewis and Böhm, 1984).
//!
//! A *main path* runs the engine. Where a [move](super::moves) is too rare, a path forks now and then, and makes the move
//! in the fork, whose weight is the move's chance over the fork's. The fork is followed, and forks in turn, until its
//! damage is undone: that is an *episode*. So as not to count it twice, a path that makes such a move by chance has no
//! weight until its own episode is over. The weighted totals are then unbiased, whatever the [guide](super::guide) says.

use rand::RngExt;
use sim_core::{Seed, Stream};

use super::guide::{Gains, Guide};
use super::history::{Cutter, History};
use super::moves::{Kind, Moves, draw_within};
use super::path::Path;
use crate::cluster::{Purpose, Totals};
use crate::engine::{Downtime, Engine, FailureMode, Pause};
use crate::experiment::Progress;
use crate::experiment::rare::{Cut, advance};
use crate::model::{Model, Run, Until};

/// A *step* takes a path to its next event. It costs as much as so many plain events, and more for the blocks on a node.
pub(super) const STEP: f64 = 8.0;

/// A step or a draw forces one move no more than so many times.
const MOST_FORKS: f64 = 4.0;

/// Episodes nest no deeper than this.
const MOST_NESTED: u32 = 200;

/// The usual damage is the median of so many looks during the warm-up. That takes up to so many to end at no more.
const LOOKS: usize = 7;
const MOST_LOOKS: usize = 64;

/// What cuts a tree short: an interruption, or more than the `most` work in all.
#[derive(Clone, Copy)]
pub(in crate::experiment) struct Limits<'a> {
    pub(in crate::experiment) progress: &'a dyn Progress,
    pub(in crate::experiment) most: f64,
}

/// The episode that a path is in.
#[derive(Clone, Copy)]
struct Episode<'a> {
    /// It is over when no part of the damage is above this. So one within another never outlasts it.
    undone: &'a [u32],
    depth: u32,
    limits: Limits<'a>,
}

/// A main path, which never ends, and its forks.
pub(in crate::experiment) struct Tree<'a> {
    model: &'a Model,
    moves: &'a Moves,
    /// Of all its paths, if it is to be kept.
    pub(in crate::experiment) history: Option<History>,
    number: u32,
    /// Once it has warmed up, with the damage that it usually has.
    main: Option<Box<Path>>,
    usual: Vec<u32>,
    guide: Guide,
    seeds: Seed,
    stream: Stream,
    /// Of the nodes and the data. The times are weighted, and the counts are those of all paths.
    totals: Totals,
    /// For each kind of shock, how many were followed.
    shocks: Vec<f64>,
    /// In plain events: what a step costs, what all has cost, and the work at which the main path stops.
    step_cost: f64,
    work: f64,
    goal: f64,
}

impl<'a> Tree<'a> {
    /// The tree with this `number` of a `model` without jobs, which is after the losses of `interest`.
    pub(in crate::experiment) fn new(model: &'a Model, moves: &'a Moves, number: u32, interest: Gains) -> Self {
        let pieces = model.storage.as_ref().map_or(0.0, |it| f64::from(it.blocks) * f64::from(it.pieces()));
        let (seeds, nodes) = (Purpose::Forks.seed(model.run.seed, number), model.cluster.nodes.max().max(1));
        Self {
            model,
            moves,
            history: None,
            number,
            main: None,
            usual: Vec::new(),
            guide: Guide::new(interest),
            seeds,
            stream: seeds.stream(),
            totals: Totals::default(),
            shocks: vec![0.0; model.failures.shocks.len()],
            step_cost: STEP + pieces / f64::from(nodes),
            work: 0.0,
            goal: 0.0,
        }
    }

    /// An independent tree, which starts with what this one has learnt.
    pub(in crate::experiment) fn seedling(&self, number: u32) -> Self {
        Self { guide: self.guide.clone(), ..Self::new(self.model, self.moves, number, Gains::default()) }
    }

    /// What it has cost, in plain events.
    pub(in crate::experiment) fn work(&self) -> f64 {
        self.work
    }

    /// The time in which chance would bring as many of each kind of shock as were followed.
    pub(in crate::experiment) fn seconds_of_shocks(&self) -> f64 {
        let kinds = self.shocks.iter().zip(&self.model.failures.shocks);
        kinds.map(|(count, shock)| count * shock.every.mean()).fold(f64::INFINITY, f64::min)
    }

    /// Grows for about so much `work` after its warm-up, and returns the totals of that.
    pub(in crate::experiment) fn grow(&mut self, work: f64, limits: Limits) -> Result<Totals, Cut> {
        let mut main = self.main.take().map_or_else(|| self.warm_up(limits), Ok)?;
        self.goal = self.work + work;
        self.follow(&mut main, Episode { undone: &self.usual.clone(), depth: 0, limits })?;
        self.reweigh(&mut main, 1.0);
        // A path that has come to the end of the clock must not seem cheap to grow.
        (self.main, self.work) = (Some(main), self.work.max(self.goal));
        Ok(std::mem::take(&mut self.totals))
    }

    /// The main path starts outside every episode, since forks stand for the time in those.
    fn warm_up(&mut self, limits: Limits) -> Result<Box<Path>, Cut> {
        let run = Run { until: Until::Time(f64::MAX / 2.0), ..self.model.run };
        let (mut engine, moves) = (Engine::new(self.model, run, Purpose::Splitting, self.number), self.moves);
        let mut look = |engine: &mut Engine| {
            let (time, mut counts) = (engine.time() + moves.memory / LOOKS as f64, Vec::new());
            self.work += moves.memory / LOOKS as f64 * moves.event_rate * self.step_cost / 2.0;
            self.check(limits)?;
            while engine.advance_toward(time).map_err(Cut::Halted)? != Pause::Arrived {
                self.check(limits)?;
            }
            engine.count_down(&mut counts);
            Ok(counts)
        };
        let mut looks = (0..LOOKS).map(|_| look(&mut engine)).collect::<Result<Vec<_>, Cut>>()?;
        let median = |kind: usize| *Vec::from_iter(looks.iter().map(|it| it[kind])).select_nth_unstable(LOOKS / 2).1;
        let mut usual = Vec::from_iter((0..looks[0].len()).map(median));
        while looks.len() < MOST_LOOKS
            && (looks[looks.len() - 1].iter().zip(&usual).any(|(count, usual)| count > usual)
                || engine.downtimes(0.0).any(|(it, time)| moves.is_seldom_under_way(time, it.seconds)))
        {
            looks.push(look(&mut engine)?);
        }
        let cutter = self.history.as_mut().map_or_else(Cutter::default, |history| history.watch(&mut engine));
        let path = Path::main(engine, cutter, moves.failures..moves.all.len());
        usual.resize(path.damage.len(), 0);
        self.usual = usual;
        Ok(path)
    }

    fn check(&self, limits: Limits) -> Result<(), Cut> {
        match () {
            () if self.work > limits.most => Err(Cut::OutOfBudget),
            () if limits.progress.is_interrupted() => Err(Cut::Interrupted),
            () => Ok(()),
        }
    }

    /// Takes a path to the end of an episode. Returns its gains, with those of its forks.
    fn follow(&mut self, path: &mut Path, episode: Episode) -> Result<Gains, Cut> {
        let mut gains = Gains::default();
        loop {
            while let Some((downtime, first)) = path.unclassed.pop() {
                gains += self.classify(path, downtime, first, episode)?;
            }
            let is_spent = self.work >= self.goal || path.engine.time() > self.moves.horizon;
            let is_over = (episode.depth > 0 && path.is_within(episode.undone))
                || (path.is_main && path.weight > 0.0 && is_spent);
            if is_over && self.history.as_ref().is_none_or(|history| history.is_settled(&path.cutter)) {
                return Ok(gains);
            }
            self.check(episode.limits)?;
            gains += self.step(path, episode)?;
        }
    }

    /// Takes a path to its next event, and forces the failures that could have come before.
    fn step(&mut self, path: &mut Path, episode: Episode) -> Result<Gains, Cut> {
        let (now, event) = (path.engine.time(), path.engine.next_event_time());
        let end = self.history.as_ref().map_or(event, |history| history.due(&path.cutter).max(now).min(event));
        if path.weight == 0.0 || episode.depth >= MOST_NESTED {
            return self.pass(path, end, end < event);
        }
        self.guide.main_steps += f64::from(path.is_main);
        let (moves, mut gains) = (self.moves, Gains::default());
        let first = self.guide.first_record(&path.damage, moves.all.len());
        // What is forced is settled before the step's length has had any say.
        let quotas = Vec::from_iter((0..moves.failures).map(|number| self.quota(path, first, number)));
        let undone = path.bound_with(episode.undone);
        let inner = Episode { undone: &undone, depth: episode.depth + 1, ..episode };
        for (number, &quota) in quotas.iter().enumerate() {
            let Kind::Failure(mode) = moves.all[number].kind else { continue };
            let (forks, exposure) = self.forks(first + number, quota, path.weight * (end - now));
            for _ in 0..forks {
                let time = now + (end - now) * self.stream.random::<f64>();
                let fork = self.force_failure(path, mode, time, exposure)?;
                gains += self.follow_fork(fork, first + number, exposure * moves.all[number].rate, inner)?;
            }
        }
        let (failure, had_master) = (path.engine.next_failure().filter(|_| end == event), path.engine.has_master());
        gains += self.pass(path, end, end < event)?;
        let mode = if had_master && path.engine.is_uncovered() { Some(FailureMode::Uncovered) } else { failure };
        if let Some(number) = mode.and_then(|mode| moves.all.iter().position(|it| it.is_failure(mode))) {
            self.count_shock(mode.filter(|_| quotas[number].is_none()));
            gains += self.follow_chance(path, first + number, quotas[number].is_some(), inner)?;
        }
        Ok(gains)
    }

    /// Forces each long class of a downtime that has just begun, from the `first` on, and notes whether it is of one.
    fn classify(&mut self, path: &mut Path, downtime: Downtime, first: usize, episode: Episode) -> Result<Gains, Cut> {
        let (moves, mut gains, mut own) = (self.moves, Gains::default(), None);
        let Kind::Long(time, _) = &moves.all[first].kind else { return Ok(gains) };
        let scores = path.weight > 0.0 && episode.depth < MOST_NESTED;
        let records = scores.then(|| self.guide.first_record(&path.damage, moves.all.len()));
        let undone = path.bound_with(episode.undone);
        let inner = Episode { undone: &undone, depth: episode.depth + 1, ..episode };
        for (number, class) in moves.all.iter().enumerate().skip(first).take_while(|it| it.1.is_drawn_from(time)) {
            let Kind::Long(_, range) = &class.kind else { continue };
            let quota = records.and_then(|records| self.quota(path, records, number));
            own = own.or(range.contains(&downtime.seconds).then_some((number, quota.is_some())));
            let Some(record) = records.map(|records| records + number) else { continue };
            let (forks, exposure) = self.forks(record, quota, path.weight);
            for _ in 0..forks {
                let (mut fork, seconds) =
                    (self.fork(path, path.engine.time()), draw_within(time, range, &mut self.stream));
                fork.engine.prolong(downtime, seconds);
                self.reweigh(&mut fork, exposure * class.rate);
                fork.note_long(number, seconds);
                gains += self.follow_fork(Some(fork), record, exposure * class.rate, inner)?;
            }
        }
        if let Some((number, is_forced)) = own {
            path.note_long(number, downtime.seconds);
            if let Some(records) = records {
                gains += self.follow_chance(path, records + number, is_forced, inner)?;
            }
        }
        Ok(gains)
    }

    fn quota(&self, path: &Path, first: usize, number: usize) -> Option<f64> {
        let of = &self.moves.all[number];
        let steps = path.engine.fork_cost() / self.step_cost + of.seconds * self.moves.event_rate;
        let backlog = self.history.as_ref().map_or(0.0, |history| history.backlog(of.seconds));
        self.guide.quota(first + number, of, [steps, backlog], path.weight)
    }

    /// Adds `exposure` to a record. Returns how many forks that calls for, and the exposure that each stands for.
    fn forks(&mut self, record: usize, quota: Option<f64>, exposure: f64) -> (u32, f64) {
        let record = &mut self.guide.records[record];
        record.exposure += exposure;
        let Some(quota) = quota.filter(|_| exposure > 0.0) else { return (0, 0.0) };
        let mean = (quota * exposure / record.exposure).min(MOST_FORKS);
        let forks = (mean + self.stream.random::<f64>()) as u32;
        record.forced += f64::from(forks);
        (forks, exposure / mean)
    }

    fn fork(&mut self, path: &Path, time: f64) -> Box<Path> {
        self.work += path.engine.fork_cost();
        path.fork(self.seeds.child(self.stream.random()), time, path.engine.fork_cost() / self.step_cost)
    }

    /// A fork in which a failure of this `mode` came at `time`, and which stands for so much `exposure`. None if none can.
    fn force_failure(
        &mut self,
        path: &Path,
        mode: FailureMode,
        time: f64,
        exposure: f64,
    ) -> Result<Option<Box<Path>>, Cut> {
        let hazards = path.engine.hazards(mode, time, &mut self.stream);
        let total: f64 = hazards.iter().map(|it| it.1).sum();
        let mut point = total * self.stream.random::<f64>();
        let chosen = hazards.iter().find(|it| {
            point -= it.1;
            point < 0.0
        });
        let Some(&(failure, _)) = chosen.filter(|_| sim_core::instant_end(time) < path.engine.next_event_time()) else {
            return Ok(None);
        };
        let mut fork = self.fork(path, time);
        advance(&mut fork.engine, time)?;
        fork.engine.bring_about(failure);
        self.pass(&mut fork, time, false)?;
        self.count_shock(Some(mode));
        self.totals.breakdowns += fork.totals.breakdowns - path.totals.breakdowns;
        self.reweigh(&mut fork, exposure * total);
        let is_another = mode == FailureMode::Master && path.engine.has_master() && fork.engine.is_uncovered();
        Ok((!is_another).then_some(fork))
    }

    /// Follows a fork, if there is one, through its episode. It stands for about so many `moves`.
    fn follow_fork(
        &mut self,
        fork: Option<Box<Path>>,
        record: usize,
        moves: f64,
        episode: Episode,
    ) -> Result<Gains, Cut> {
        let (mut gains, mut steps) = (Gains::default(), 1.0);
        if let Some(mut fork) = fork {
            gains = self.follow(&mut fork, episode)?;
            self.reweigh(&mut fork, 0.0);
            steps = fork.steps;
        }
        self.guide.records[record].add(moves, steps, gains);
        Ok(gains)
    }

    /// Follows a path through the episode of a move that it made by chance.
    fn follow_chance(
        &mut self,
        path: &mut Path,
        record: usize,
        is_forced: bool,
        episode: Episode,
    ) -> Result<Gains, Cut> {
        let (weight, before) = (path.weight, path.steps);
        if is_forced {
            self.reweigh(path, 0.0);
            self.follow(path, episode)?;
            self.reweigh(path, weight);
            return Ok(Gains::default());
        }
        let gains = if path.is_within(episode.undone) { Gains::default() } else { self.follow(path, episode)? };
        self.guide.records[record].add(weight, path.steps - before + path.engine.fork_cost() / self.step_cost, gains);
        Ok(gains)
    }

    /// Advances a path to `time`, which is no later than its next event, and counts what it gained.
    #[inline(never)]
    fn pass(&mut self, path: &mut Path, time: f64, is_due: bool) -> Result<Gains, Cut> {
        advance(&mut path.engine, time)?;
        let (weight, totals) = (path.weight, path.engine.totals());
        let gained = totals - std::mem::replace(&mut path.totals, totals);
        let harm =
            self.history.as_mut().map_or(0.0, |it| it.follow(&mut path.cutter, &mut path.engine, weight, is_due));
        (self.work, path.steps) = (self.work + self.step_cost, path.steps + 1.0);
        path.take_stock();
        if !is_due && self.moves.all.len() > self.moves.failures {
            let first = |time| self.moves.all.iter().position(|class| class.is_drawn_from(time));
            path.unclassed
                .extend(path.engine.downtimes(path.engine.instant()).filter_map(|(it, time)| Some((it, first(time)?))));
        }
        if weight == 0.0 {
            return Ok(Gains::default());
        }
        add_weighted(&mut self.totals, &gained, weight);
        let blocks = self.model.storage.as_ref().map_or(1.0, |storage| storage.blocks.into());
        let gains = Gains {
            seconds: gained.seconds,
            cluster: gained.blackout_seconds,
            data: gained.data.unavailable_block_seconds / blocks,
            nodes: (gained.seconds - gained.up_node_seconds / f64::from(self.model.cluster.nodes.max())).max(0.0),
            harm,
        } * weight;
        self.guide.gains += gains;
        Ok(gains)
    }

    /// A stretch has one weight, so a path that changes its own or ends closes the one that it is in.
    fn reweigh(&mut self, path: &mut Path, weight: f64) {
        self.history.iter_mut().for_each(|history| history.part(&mut path.cutter, path.weight));
        path.weight = weight;
    }

    fn count_shock(&mut self, mode: Option<FailureMode>) {
        if let Some(FailureMode::Shock(kind)) = mode {
            self.shocks[kind] += 1.0;
        }
    }
}

fn add_weighted(sum: &mut Totals, gained: &Totals, weight: f64) {
    sum.seconds += weight * gained.seconds;
    sum.blackout_seconds += weight * gained.blackout_seconds;
    sum.up_node_seconds += weight * gained.up_node_seconds;
    sum.paid_node_seconds += weight * gained.paid_node_seconds;
    sum.cost += weight * gained.cost;
    sum.data.unavailable_block_seconds += weight * gained.data.unavailable_block_seconds;
    sum.data.outages += gained.data.outages;
    sum.blackouts += gained.blackouts;
    sum.breakdowns += gained.breakdowns;
    sum.rack_breakdowns += gained.rack_breakdowns;
}
