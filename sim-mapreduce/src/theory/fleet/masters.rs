//! The chain of a master and its standbys, with imperfect coverage (Arnold, 1973).

use super::process::{Cycle, Process, Unit, Weighted, branch};
use crate::theory::math::phase_type::{OVER, Phase, Time};

pub(in crate::theory) struct Masters {
    pub(in crate::theory) count: usize,
    pub(in crate::theory) cycle: Cycle,
    pub(in crate::theory) failover: Time,
    pub(in crate::theory) coverage: f64,
}

#[derive(Clone, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(in crate::theory) struct State {
    /// Each master, and whether it is the active one.
    masters: Vec<(Unit, bool)>,
    failover: Option<Phase>,
}

impl State {
    pub(in crate::theory) fn has_master(&self) -> bool {
        self.masters.iter().any(|master| master.1)
    }

    /// As in `2 masters up, one active`.
    pub(in crate::theory) fn describe(&self) -> String {
        let doing = match (self.has_master(), self.failover) {
            (true, _) => "one active",
            (false, Some(_)) => "failing over",
            (false, None) => "none active",
        };
        format!("masters: {} up, {doing}", self.masters.iter().filter(|master| master.0.is_up).count())
    }
}

impl Masters {
    /// The states at time 0, when all are up and the first is active.
    pub(in crate::theory) fn starts(&self) -> Weighted<State> {
        (0..self.count).fold(vec![(1.0, State { masters: Vec::new(), failover: None })], |states, number| {
            let with_another = states.iter().flat_map(|(share, state)| {
                let add = |next: &mut State, phase| next.masters.push((Unit { is_up: true, phase }, number == 0));
                branch(state, &self.cycle.uptime.start, add)
                    .into_iter()
                    .map(move |(chance, next)| (share * chance, next))
            });
            self.settled(with_another.collect())
        })
    }

    /// The shares of the time with a master active, and with none.
    pub(in crate::theory) fn shares(&self, limit: usize) -> Result<[f64; 2], String> {
        let masters = (1..=self.count).map(|number| (self.cycle.first(), number == self.count)).collect();
        let mut sums = [0.0; 2];
        for (share, state) in self.long_run(State { masters, failover: None }, limit)? {
            sums[usize::from(!state.has_master())] += share;
        }
        Ok(sums)
    }

    /// The uptime or the repair of a master has run out.
    fn switch(&self, state: &State, number: usize) -> Weighted<State> {
        let (is_up, was_active) = (!state.masters[number].0.is_up, state.masters[number].1);
        let switched = branch(state, &self.cycle.time(is_up).start, |next, phase| {
            next.masters[number] = (Unit { is_up, phase }, is_up && !state.has_master());
            next.failover = next.failover.filter(|_| !is_up);
        });
        if !was_active {
            return switched;
        }
        let covered = self.failover.start.iter().map(|&(chance, phase)| (self.coverage * chance, Some(phase)));
        let outcomes = covered.chain([(1.0 - self.coverage, None)]).flat_map(|(chance, failover)| {
            switched.iter().map(move |(share, next)| (share * chance, State { failover, ..next.clone() }))
        });
        outcomes.collect()
    }
}

impl Process for Masters {
    type State = State;

    fn moves(&self, state: &State) -> Weighted<State> {
        let mut moves = Vec::new();
        for (number, master) in state.masters.iter().enumerate() {
            moves.extend(branch(state, self.cycle.moves(master.0), |next, to| next.masters[number].0.phase = to));
        }
        if let Some(phase) = state.failover {
            moves.extend(branch(state, &self.failover.moves[usize::from(phase)], |next, to| next.failover = Some(to)));
        }
        moves
    }

    fn consequence(&self, state: &State) -> Option<Weighted<State>> {
        if let Some(number) = state.masters.iter().position(|master| master.0.phase == OVER) {
            return Some(self.switch(state, number));
        }
        let mut next = state.clone();
        if next.failover.take_if(|phase| *phase == OVER).is_some()
            && let Some(successor) = next.masters.iter_mut().find(|master| master.0.is_up)
        {
            successor.1 = true;
        }
        // Their numbers only choose the successor, which makes no difference if masters do not age.
        if self.cycle.uptime.is_memoryless() {
            next.masters.sort_unstable();
        }
        (next != *state).then(|| vec![(1.0, next)])
    }

    fn level(state: &State) -> u32 {
        state.masters.iter().filter(|master| !master.0.is_up).count() as u32
    }
}
