//! Finds and solves the chain of a process whose times are phase-type.

use std::collections::BTreeMap;
use std::hash::Hash;

use indexmap::IndexSet;
use rustc_hash::FxBuildHasher;

use crate::theory::markov::{Place, Rates, Task, stationary};
use crate::theory::math::phase_type::{Phase, Time};

/// States, each with a rate or a chance.
pub(in crate::theory) type Weighted<S> = Vec<(f64, S)>;

pub(in crate::theory) trait Process {
    type State: Clone + Ord + Hash;

    /// The phases that can end, with their rates.
    fn moves(&self, state: &Self::State) -> Weighted<Self::State>;

    /// The next thing that takes no time, with the chances of its outcomes. None if there is nothing left.
    fn consequence(&self, state: &Self::State) -> Option<Weighted<Self::State>>;

    /// A count that moves by small steps.
    fn level(state: &Self::State) -> u32;

    /// Draws all consequences. States that meet on the way are merged, or n choices would make 2^n paths.
    fn settled(&self, mut open: Weighted<Self::State>) -> Weighted<Self::State> {
        let mut settled = Vec::new();
        while !open.is_empty() {
            let mut next = BTreeMap::new();
            for (weight, state) in open.into_iter().filter(|entry| entry.0 > 0.0) {
                let Some(outcomes) = self.consequence(&state) else {
                    settled.push((weight, state));
                    continue;
                };
                outcomes.into_iter().for_each(|(chance, to)| *next.entry(to).or_insert(0.0) += weight * chance);
            }
            open = next.into_iter().map(|(state, weight)| (weight, state)).collect();
        }
        settled
    }

    /// The share of time in each of at most `limit` states that can be reached from `first`.
    fn long_run(&self, first: Self::State, limit: usize) -> Result<Weighted<Self::State>, String> {
        let (mut states, mut rates) = (IndexSet::<_, FxBuildHasher>::from_iter([first]), Rates::default());
        while let Some(state) = states.get_index(rates.states()) {
            let moves = self.settled(self.moves(state)).into_iter();
            rates.push(&mut moves.map(|(rate, to)| (states.insert_full(to).0 as u32, rate)).collect());
            if states.len() > limit {
                return Err(format!("it has over {limit} states; `run.max_states` raises that limit"));
            }
        }
        let places = Vec::from_iter(states.iter().map(|state| Place { level: Self::level(state), ..Place::default() }));
        let shares = match states.len() {
            1 => vec![1.0],
            _ => stationary(&rates, &places, &Task::begin(&())).map_err(|refusal| refusal.to_string())?,
        };
        Ok(shares.into_iter().zip(states).collect())
    }
}

/// A copy of `state` for each of some phases, changed by `enter`.
pub(super) fn branch<S: Clone>(state: &S, phases: &[(f64, Phase)], enter: impl Fn(&mut S, Phase)) -> Weighted<S> {
    let entered = |&(weight, phase): &(f64, Phase)| {
        let mut next = state.clone();
        enter(&mut next, phase);
        (weight, next)
    };
    phases.iter().map(entered).collect()
}

/// A rack or a master, in a phase of its uptime or of its repair.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(in crate::theory) struct Unit {
    pub(in crate::theory) is_up: bool,
    pub(in crate::theory) phase: Phase,
}

#[derive(Clone, PartialEq)]
pub(in crate::theory) struct Cycle {
    pub(in crate::theory) uptime: Time,
    pub(in crate::theory) repair: Time,
}

impl Cycle {
    /// Of what never fails.
    pub(in crate::theory) fn sound() -> Self {
        Self { uptime: Time::exponential(0.0), repair: Time::zero() }
    }

    pub(super) fn first(&self) -> Unit {
        Unit { is_up: true, phase: self.uptime.start[0].1 }
    }

    pub(in crate::theory) fn time(&self, is_up: bool) -> &Time {
        if is_up { &self.uptime } else { &self.repair }
    }

    pub(in crate::theory) fn moves(&self, unit: Unit) -> &[(f64, Phase)] {
        &self.time(unit.is_up).moves[usize::from(unit.phase)]
    }
}
