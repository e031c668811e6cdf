//! Which task gets a free slot, and which gives its slot up.

use super::Machine;
use crate::model::Scheduler;
use crate::theory::chain::job;
use crate::theory::chain::state::count_loads;

impl Machine {
    /// Starts tasks while one fits. Says whether it started a task that has no work.
    pub(super) fn fill_slots(&mut self) -> bool {
        let Self { rules, jobs, state, loads, dice, .. } = self;
        count_loads(loads, state, jobs, rules);
        let (takers, mut is_due) = (&self.fleets.facts(state.fleet).takers, false);
        while jobs.work <= self.most_work {
            let room = |node: usize, slot: usize| (takers[node] * rules.slots[slot]).saturating_sub(loads[node][slot]);
            let nodes = [0, 1].map(|slot| {
                (0..takers.len())
                    .filter(|&node| room(node, slot) > 0)
                    .min_by_key(|&node| loads[node][0] + loads[node][1])
            });
            if nodes == [None; 2] {
                break;
            }
            let tasks = state.line.iter().enumerate().filter_map(|(place, batch)| {
                let facts = jobs.facts(batch.job);
                let fitting = (0..2).filter_map(|slot| Some((facts.waiting[slot]?, slot, nodes[slot]?))).min()?;
                let rank = match rules.scheduler {
                    Scheduler::Fair => facts.running,
                    Scheduler::ReduceFirst => u32::from(!facts.is_reducing),
                    Scheduler::Fifo
                    | Scheduler::Priority
                    | Scheduler::PreemptivePriority
                    | Scheduler::ShortestFirst
                    | Scheduler::ShortestRemaining => facts.rank,
                };
                Some((rank, place, fitting))
            });
            let Some((_, place, ((_, waiting), slot, node))) = tasks.min_by_key(|task| task.0) else { break };
            let keeps_its_turn = loads.len() == 1 && rules.scheduler != Scheduler::Fair;
            let count = if keeps_its_turn { waiting.min(room(node, slot)) } else { 1 };
            state.single_out(place, 0);
            let (job, start) = (&mut state.line[place].job, job::Change::Start { slot: slot as u8, node: node as u16 });
            *job = dice.pick(jobs.outcomes(*job, start, count, rules));
            loads[node][slot] += count;
            is_due |= jobs.facts(*job).is_due;
            self.steps += 1 + (takers.len() + state.line.len()) as u64 / 16;
        }
        is_due
    }

    /// Suspends the youngest task of the last job that ranks behind one that waits, and says whether there was one.
    pub(super) fn preempt(&mut self) -> bool {
        let line = || self.state.line.iter().map(|batch| self.jobs.facts(batch.job)).enumerate();
        let takers = &self.fleets.facts(self.state.fleet).takers;
        let victim = (0..2).find_map(|slot| {
            let best = line().filter(|job| job.1.waiting[slot].is_some()).map(|job| job.1.rank).min()?;
            let tasks = line().filter(|job| job.1.rank > best).flat_map(|(place, facts)| {
                let fitting =
                    facts.holdings.iter().filter(move |task| task.1 == slot && takers[usize::from(task.2)] > 0);
                fitting.map(move |task| (facts.rank, place, task.0))
            });
            tasks.max()
        });
        let Some((_, place, age)) = victim else { return false };
        let place = self.state.single_out(place, self.state.line[place].copies - 1);
        self.change_job(place, job::Change::Suspend(age));
        true
    }
}
