//! From one state to the next: a clock moves, and then all that takes no time follows, as `docs/reference/rules.md` orders it.

mod clients;
mod nodes;
mod scheduler;

use super::fleet::{self, Fleet};
use super::job::{self, Job};
use super::rules::{Marks, Rules};
use super::source::{self, Outside};
use super::state::{Batch, State, count_loads};
use super::table::{Dice, Table};
use crate::theory::system::Hardware;

/// A way through one instant is given up once it is this unlikely, which ends endless runs of times of 0.
const UNLIKELY: f64 = 1e-40;

/// How many jobs met each end, in one transition or in a second.
#[derive(Clone, Copy, Default)]
pub(super) struct Flows {
    pub(super) completed: f64,
    pub(super) rejected: f64,
    pub(super) failed: f64,
    /// Of those completed.
    pub(super) marked: f64,
}

impl Flows {
    pub(super) fn add(&mut self, rate: f64, counts: Self) {
        self.completed += rate * counts.completed;
        self.rejected += rate * counts.rejected;
        self.failed += rate * counts.failed;
        self.marked += rate * counts.marked;
    }
}

/// What is left of an instant.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Next {
    Nothing,
    /// The rest of this pass, whose slots are not filled yet.
    Rest,
    Pass,
}

/// A clock's move, by the part that it makes.
#[derive(Clone, Copy)]
enum Move {
    Outside(u32),
    Fleet(u32),
    Job { batch: usize, copy: u32, job: u32 },
}

pub(super) struct Machine {
    pub(super) rules: Rules,
    pub(super) jobs: Table<Job>,
    pub(super) fleets: Table<Fleet>,
    pub(super) sources: Table<Outside>,
    /// The state that is being made, and what happened on the way.
    state: State,
    flows: Flows,
    dice: Dice,
    /// For each node, its tasks in each kind of slot.
    loads: Vec<[u32; 2]>,
    moves: Vec<(f64, Move)>,
    steps: u64,
    most_work: u64,
}

impl Machine {
    pub(super) fn new(rules: Rules, most_work: u64) -> Self {
        Self {
            jobs: Table::new(&rules, most_work),
            fleets: Table::new(&rules, most_work),
            sources: Table::new(&rules, most_work),
            state: State::default(),
            flows: Flows::default(),
            dice: Dice::new(),
            loads: Vec::new(),
            moves: Vec::new(),
            steps: 0,
            most_work,
            rules,
        }
    }

    /// Once this is over `most_work`, transitions are left out.
    pub(super) fn work(&self) -> u64 {
        self.steps + self.jobs.work + self.fleets.work + self.sources.work
    }

    /// Gives each state that time 0 can end in, with its chance. The first `down` nodes fail then, and `jobs` come.
    pub(super) fn starts(&mut self, jobs: u32, down: u32, found: impl FnMut(f64, &State, Flows)) {
        let begin = |machine: &mut Self| {
            machine.state = State::default();
            machine.change_source(source::Change::Renew);
            let nodes = machine.rules.sizes[0];
            for (change, times) in [(fleet::Change::Start, nodes), (fleet::Change::Arm, 1), (fleet::Change::Doom, down)]
            {
                let fleets = machine.fleets.outcomes(machine.state.fleet, change, times, &machine.rules);
                machine.state.fleet = machine.dice.pick(fleets);
            }
            machine.follow_clients(0);
            (0..jobs).for_each(|_| machine.arrive());
        };
        self.follow(begin, false, found);
    }

    /// Gives each transition from a state, with its rate.
    pub(super) fn transitions(&mut self, from: &State, mut found: impl FnMut(f64, &State, Flows)) {
        self.list_moves(from);
        for number in 0..self.moves.len() {
            let (rate, moved) = self.moves[number];
            let has_stepped = matches!(moved, Move::Outside(source)
                if self.sources.facts(source).levels != self.sources.facts(from.source).levels);
            let begin = |machine: &mut Self| {
                let state = &mut machine.state;
                (state.source, state.fleet) = (from.source, from.fleet);
                state.line.clone_from(&from.line);
                match moved {
                    Move::Outside(source) => state.source = source,
                    Move::Fleet(fleet) => state.fleet = fleet,
                    Move::Job { batch, copy, job } => {
                        let place = state.single_out(batch, copy);
                        state.line[place].job = job;
                    }
                }
                if has_stepped {
                    machine.follow_clients(machine.clients(from.source));
                }
            };
            self.follow(begin, has_stepped, |chance, state, flows| found(rate * chance, state, flows));
        }
    }

    fn list_moves(&mut self, state: &State) {
        let Self { rules, jobs, moves, loads, .. } = self;
        moves.clear();
        let sources = self.sources.outcomes(state.source, source::Change::Race, 1, rules);
        moves.extend(sources.iter().map(|&(rate, source)| (rate, Move::Outside(source))));
        let fleets = self.fleets.outcomes(state.fleet, fleet::Change::Race, 1, rules);
        moves.extend(fleets.iter().map(|&(rate, fleet)| (rate, Move::Fleet(fleet))));
        count_loads(loads, state, jobs, rules);
        let hardware = Hardware { nodes: 1, cores: rules.cores, contention: rules.contention };
        let marks = rules.marks.filter(|_| state.line.iter().all(|batch| !jobs.facts(batch.job).is_marked));
        for (batch, &Batch { job, copies }) in state.line.iter().enumerate() {
            let (nodes, first) = (jobs.facts(job).nodes.len(), moves.len());
            for race in 0..nodes + usize::from(jobs.facts(job).is_delayed) {
                let (change, speed) = jobs.facts(job).nodes.get(race).map_or((job::Change::Wait, 1.0), |&(node, _)| {
                    let tasks = if rules.is_pooled { 1 } else { loads[usize::from(node)].iter().sum() };
                    (job::Change::Work(node), rules.speeds[usize::from(node)] * hardware.speed(tasks))
                });
                let outcomes = jobs.outcomes(job, change, 1, rules).iter();
                moves.extend(outcomes.map(|&(rate, job)| (rate * speed, Move::Job { batch, copy: 0, job })));
            }
            if marks.is_some_and(|marks| marks == Marks::All || !jobs.facts(job).has_started) {
                let marked = jobs.outcomes(job, job::Change::Mark, 1, rules).iter();
                moves.extend(marked.map(|&(rate, job)| (rate, Move::Job { batch, copy: 0, job })));
            }
            for number in (first..moves.len()).filter(|_| copies > 1) {
                let (rate, Move::Job { job, .. }) = moves[number] else { continue };
                // Which copy moves makes no difference if it then has no place in line.
                let facts = jobs.facts(job);
                match facts.is_done || facts.is_served || facts.gives_up.is_some() {
                    true => moves[number].0 *= f64::from(copies),
                    false => moves.extend((1..copies).map(|copy| (rate, Move::Job { batch, copy, job }))),
                }
            }
        }
    }

    /// Goes through an instant in every way that it can take after `begin`.
    fn follow(&mut self, begin: impl Fn(&mut Self), has_stepped: bool, mut found: impl FnMut(f64, &State, Flows)) {
        while self.work() <= self.most_work {
            self.flows = Flows::default();
            begin(self);
            let mut next = self.pass(has_stepped, true);
            while next != Next::Nothing && self.dice.weight > UNLIKELY && self.work() <= self.most_work {
                next = self.pass(false, next == Next::Pass);
            }
            if next == Next::Nothing {
                self.state.tidy(&self.jobs);
                found(self.dice.weight, &self.state, self.flows);
            }
            if !self.dice.turn() {
                break;
            }
        }
    }

    /// One pass through an instant. `is_first` is false while it only goes on with an unfinished one.
    fn pass(&mut self, has_stepped: bool, is_first: bool) -> Next {
        self.steps += 1 + self.state.line.len() as u64 / 8;
        self.complete(is_first);
        loop {
            match self.fleets.facts(self.state.fleet) {
                &fleet::Facts { failing: Some(node), .. } => {
                    self.evict(node);
                    self.change_fleet(fleet::Change::Fail);
                }
                facts if facts.is_struck => self.change_fleet(fleet::Change::Strike),
                _ => break,
            }
        }
        if self.fleets.facts(self.state.fleet).is_mended {
            self.change_fleet(fleet::Change::Mend);
        }
        if self.rules.sizes.len() > 1 {
            self.resize(has_stepped);
        }
        if self.sources.facts(self.state.source).is_arriving {
            self.change_source(source::Change::Renew);
            self.arrive();
        } else if let Some((client, again)) = self.sources.facts(self.state.source).submitting {
            self.change_source(source::Change::Submit);
            self.submit(client, again);
        }
        let (source, fleet) = (self.sources.facts(self.state.source), self.fleets.facts(self.state.fleet));
        // All that arrive in one instant, and all that come up by a repair, are there before slots are filled.
        let is_mending = fleet.is_mended && !has_stepped;
        if source.is_arriving || source.submitting.is_some() || is_mending {
            return Next::Rest;
        }
        let is_due = fleet.failing.is_some() || fleet.is_mended;
        let mut is_due = self.fill_slots() || is_due;
        while self.rules.scheduler.preempts() && self.work() <= self.most_work && self.preempt() {
            is_due |= self.fill_slots();
        }
        let gives_up = |batch: &Batch| self.jobs.facts(batch.job).gives_up.is_some();
        if is_due || self.rules.has_patience() && self.state.line.iter().any(gives_up) {
            Next::Pass
        } else {
            Next::Nothing
        }
    }

    fn change_source(&mut self, change: source::Change) {
        self.sources.change(&mut self.state.source, change, &self.rules, &mut self.dice);
    }

    fn change_fleet(&mut self, change: fleet::Change) {
        self.fleets.change(&mut self.state.fleet, change, &self.rules, &mut self.dice);
    }

    fn change_job(&mut self, place: usize, change: job::Change) {
        self.jobs.change(&mut self.state.line[place].job, change, &self.rules, &mut self.dice);
    }

    fn level(&self, source: u32, level: usize) -> usize {
        self.sources.facts(source).levels[level].into()
    }

    /// Jobs complete, and give up if they have had their chance of a slot.
    fn complete(&mut self, has_waited: bool) {
        let mut place = 0;
        while let Some(batch) = self.state.line.get(place) {
            let facts = self.jobs.facts(batch.job);
            if facts.is_due {
                self.state.single_out(place, 0);
                self.change_job(place, job::Change::Finish);
            } else if facts.is_done {
                self.flows.completed += 1.0;
                self.flows.marked += f64::from(facts.is_marked);
                self.state.line.remove(place);
                self.release(facts.client);
            } else if let Some(again) = facts.gives_up.filter(|_| has_waited) {
                self.flows.failed += 1.0;
                let client = facts.client;
                self.state.single_out(place, 0);
                self.state.line.remove(place);
                self.try_again(client, again);
            } else {
                place += 1;
            }
        }
    }
}
