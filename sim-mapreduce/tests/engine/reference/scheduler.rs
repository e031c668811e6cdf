//! Which task gets a free slot, and where.

use sim_mapreduce::model::{Phase, Placement, Scheduler, Slots};

use super::Reference;
use super::stages::{Stage, StageId};

/// What a stage would start. Within a job, tasks go before copies.
#[derive(Clone, Copy, PartialEq, PartialOrd)]
pub(super) enum Wish {
    Task,
    Copy,
}

/// Whether a queue has its guarantee, how much it has of that or of its weight, and its number. The least goes first.
type Claim = (bool, f64, usize);

/// A share of some slots, rounded down, and short of the last.
fn share_of(slots: usize, share: f64) -> usize {
    ((share * slots as f64 + 1e-9) as usize).min(slots.saturating_sub(1))
}

impl Reference<'_> {
    pub(super) fn fill_slots(&mut self) {
        if self.active_master.is_none() {
            return;
        }
        loop {
            self.offer_slots_to_delayed_stages();
            while let Some((wish, stage)) =
                self.first_wish([Phase::Map, Phase::Reduce].map(|it| self.node_for(it).is_some()), true)
            {
                if wish == Wish::Copy { self.start_copy(stage) } else { self.start_task(stage) }
            }
            if !self.make_room_for_maps() && !self.preempt() {
                break;
            }
        }
        self.is_roused = false;
    }

    /// The first wish for map slots, reduce slots or both, with or without those for `copies`.
    pub(super) fn first_wish(&self, slots: [bool; 2], copies: bool) -> Option<(Wish, StageId)> {
        let fitting = self.stages().into_iter().filter(|&id| slots[self.stage(id).slot as usize]);
        let wishes = fitting.filter_map(|id| Some((self.wish(id).filter(|&it| copies || it == Wish::Task)?, id)));
        let claims = Vec::from_iter(wishes.filter_map(|(wish, id)| Some((wish, id, self.claim(id)?))));
        // In each kind of slot, only the queue with the best claim is served.
        let is_served = |&&(_, id, claim): &&(Wish, StageId, Claim)| {
            claims.iter().all(|&(_, other, rival)| !self.compete(id, other) || claim <= rival)
        };
        let places =
            claims.iter().filter(is_served).map(|&(wish, id, _)| (self.rank(id.0), self.jobs[id.0].ticket, wish, id));
        places.min_by(|a, b| a.partial_cmp(b).unwrap()).map(|(.., wish, id)| (wish, id))
    }

    fn compete(&self, one: StageId, other: StageId) -> bool {
        self.shares_slots() || self.stage(one).slot == self.stage(other).slot
    }

    /// That of a stage's queue. None if it is at its limit.
    fn claim(&self, id: StageId) -> Option<Claim> {
        let queue_of = |job: usize| self.model.queues_of_classes().nth(self.jobs[job].fate.class).flatten();
        if self.model.cluster.queues.is_empty() {
            return Some((true, 0.0, 0));
        }
        let (number, slots) = (queue_of(id.0).unwrap(), self.model.cluster.slots);
        let each = if self.stage(id).slot == Phase::Map { slots.for_maps() } else { slots.for_reduces() };
        let slots = f64::from(each) * self.nodes.iter().filter(|node| node.takes_tasks()).count() as f64;
        let own = self.attempts.iter().filter(|it| queue_of(it.stage.0) == Some(number) && self.compete(id, it.stage));
        let (running, queue) = (own.count() as f64, &self.model.cluster.queues[number]);
        let guarantee = queue.guaranteed * slots;
        let claim = if running < guarantee { (false, running / guarantee) } else { (true, running / queue.weight) };
        (queue.largest == 1.0 || running < (queue.largest * slots).floor().max(1.0))
            .then_some((claim.0, claim.1, number))
    }

    pub(super) fn rank(&self, number: usize) -> f64 {
        let job = &self.jobs[number];
        let is_fed = |stage: usize| !job.stages[stage].after.is_empty() && self.has_input((number, stage));
        match self.model.cluster.scheduler {
            Scheduler::Fifo => 0.0,
            Scheduler::Fair => self.attempts.iter().filter(|attempt| attempt.stage.0 == number).count() as f64,
            Scheduler::ReduceFirst => f64::from(!(0..job.stages.len()).any(is_fed)),
            Scheduler::ShortestFirst => f64::from(job.total_work),
            Scheduler::Priority | Scheduler::PreemptivePriority => -f64::from(job.priority),
            Scheduler::ShortestRemaining => f64::from(self.work_left(number) as f32),
            other => unreachable!("the reference does not know {other:?}"),
        }
    }

    pub(super) fn shares_slots(&self) -> bool {
        matches!(self.model.cluster.slots, Slots::Shared(_))
    }

    fn waiting(&self, id: StageId) -> usize {
        self.stage(id).waiting().count()
    }

    fn wish(&self, id: StageId) -> Option<Wish> {
        let is_ready = self.stage(id).was_ready && self.has_input(id);
        if self.stage(id).waiting().next().is_none() {
            return (is_ready && self.planned_copy(id).is_some()).then_some(Wish::Copy);
        }
        let may_start = match is_ready {
            true => !self.passes_up_slots(id),
            false => self.early_maps(id).is_some_and(|maps| !self.shares_slots() || self.waiting(maps) == 0),
        };
        may_start.then_some(Wish::Task)
    }

    /// The maps of a stage of reduces, if they are past the slow-start.
    fn early_maps(&self, reduces: StageId) -> Option<StageId> {
        let is_past = |maps: &Stage| {
            maps.was_ready && maps.done() as f64 >= self.model.hadoop.slow_start * maps.tasks.len() as f64 - 1e-9
        };
        self.maps_of(reduces).filter(|&maps| is_past(self.stage(maps)))
    }

    /// The reduces that go before these waiting maps, if any do.
    fn ramping_reduces(&self, maps: StageId) -> Option<StageId> {
        let reduces = self.reduces_of(maps).filter(|&it| self.waiting(it) > 0 && self.early_maps(it).is_some())?;
        let open = self.nodes.iter().zip(self.loads()).filter(|(node, _)| node.takes_tasks());
        let free: u32 = open.map(|(_, load)| self.model.cluster.slots.total() - load).sum();
        let [held_by_maps, held] = [maps, reduces].map(|stage| self.attempts_of(stage).count());
        let progress = self.stage(maps).done() as f64 / self.stage(maps).tasks.len() as f64;
        let most = share_of(free as usize + held_by_maps + held, progress.min(self.model.hadoop.ramp_up));
        (self.shares_slots() && !self.stage(reduces).has_ended && held < most).then_some(reduces)
    }

    fn start_task(&mut self, id: StageId) {
        let id = self.ramping_reduces(id).unwrap_or(id);
        let choice = match self.model.storage.is_some() && self.stage(id).is_maps() {
            true => self.place_map(id),
            false => self.stage(id).waiting().next().zip(self.node_for(self.stage(id).slot)),
        };
        choice.into_iter().for_each(|(task, node)| self.start_attempt(id, task, node));
    }

    /// Has the first job whose maps are shut out by its own early reduces kill some. Says whether there was one.
    fn make_room_for_maps(&mut self) -> bool {
        let is_starved = |reduces: &StageId| {
            let maps = self.maps_of(*reduces).filter(|_| self.attempts_of(*reduces).any(|attempt| attempt.is_early));
            maps.is_some_and(|maps| self.waiting(maps) > 0 && self.attempts_of(maps).count() == 0)
        };
        let is_full = self.shares_slots() && self.best_node(Phase::Map, |_| true).is_none();
        let starved = self.stages().into_iter().filter(is_starved).min_by_key(|&id| self.maps_of(id));
        let Some(reduces) = starved.filter(|_| is_full) else { return false };
        let held = self.attempts_of(reduces).count();
        let count =
            (held - share_of(held, self.model.hadoop.ramp_up)).min(self.waiting(self.maps_of(reduces).unwrap()));
        let early = Vec::from_iter(self.attempts_of(reduces).filter(|attempt| attempt.is_early).copied());
        early.iter().rev().take(count).for_each(|attempt| self.drop_attempt(attempt, 0.0));
        true
    }

    /// Where a task goes that has no data to be near.
    pub(super) fn node_for(&self, slot: Phase) -> Option<usize> {
        let is_random = self.model.departure().placement == Placement::Random;
        let drawn = self.chance.attempt_draws(self.starts.len()).node.filter(|_| is_random);
        self.best_node(slot, |node| Some(node) == drawn).or(self.best_node(slot, |_| true))
    }

    /// Of the nodes that fit and have such a slot free, the lowest-numbered with the fewest tasks.
    pub(super) fn best_node(&self, slot: Phase, fits: impl Fn(usize) -> bool) -> Option<usize> {
        let loads = self.loads();
        let (taken, slots) = match self.model.cluster.slots {
            Slots::Split { map, reduce } => {
                (self.loads_of(|it| self.stage(it.stage).slot == slot), if slot == Phase::Map { map } else { reduce })
            }
            shared => (loads.clone(), shared.total()),
        };
        let free = (0..self.nodes.len()).filter(|&node| self.nodes[node].takes_tasks() && taken[node] < slots);
        free.filter(|&node| fits(node)).min_by_key(|&node| (loads[node], node))
    }
}
