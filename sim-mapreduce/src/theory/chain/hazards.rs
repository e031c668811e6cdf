//! What strikes the nodes from outside: shocks, the outages of racks, and the masters.

use super::rules::Rules;
use super::table::Dice;
use crate::theory::fleet::{MasterState, Process, Unit};
use crate::theory::math::phase_type::{OVER, Phase};

#[derive(Clone, Default, PartialEq, Eq, Hash)]
pub(super) struct Hazards {
    shocks: Vec<Phase>,
    racks: Vec<Unit>,
    masters: Option<MasterState>,
}

/// What is due.
pub(super) enum Blow {
    /// It fails so many nodes.
    Shock(u32),
    Rack(usize),
}

impl Hazards {
    pub(super) fn new(rules: &Rules, dice: &mut Dice) -> Self {
        let shocks = rules.shocks.iter().map(|shock| dice.pick(&shock.0.start)).collect();
        let racks = rules.racks.iter().flat_map(|(count, cycle)| std::iter::repeat_n(cycle, *count));
        let racks = racks.map(|cycle| Unit { is_up: true, phase: dice.pick(&cycle.uptime.start) }).collect();
        let masters = rules.masters.as_ref().map(|masters| {
            let mut starts = masters.starts();
            let numbered = Vec::from_iter(starts.iter().zip(0..).map(|(start, number)| (start.0, number)));
            starts.swap_remove(dice.pick(&numbered)).1
        });
        Self { shocks, racks, masters }
    }

    /// What each clock can make of it, with the rate.
    pub(super) fn moves(&self, rules: &Rules) -> Vec<(f64, Self)> {
        let mut moves = Vec::new();
        let mut add = |rate: f64, change: &dyn Fn(&mut Self)| {
            let mut next = self.clone();
            change(&mut next);
            moves.push((rate, next));
        };
        for (kind, (&phase, (every, _))) in self.shocks.iter().zip(&rules.shocks).enumerate() {
            every.moves[usize::from(phase)].iter().for_each(|&(rate, to)| add(rate, &|next| next.shocks[kind] = to));
        }
        for (number, (&rack, (_, cycle))) in self.racks.iter().zip(rules.racks.iter().cycle()).enumerate() {
            cycle.moves(rack).iter().for_each(|&(rate, to)| add(rate, &|next| next.racks[number].phase = to));
        }
        for (masters, state) in rules.masters.iter().zip(&self.masters) {
            for (rate, to) in masters.settled(masters.moves(state)) {
                add(rate, &|next| next.masters = Some(to.clone()));
            }
        }
        moves
    }

    fn due_rack(&self, is_up: bool) -> Option<usize> {
        self.racks.iter().position(|&rack| rack == Unit { is_up, phase: OVER })
    }

    pub(super) fn strikes(&self) -> bool {
        self.shocks.contains(&OVER) || self.due_rack(true).is_some()
    }

    pub(super) fn mends(&self) -> bool {
        self.due_rack(false).is_some()
    }

    /// Takes the blow that is due, and starts the time that follows it.
    pub(super) fn strike(&mut self, rules: &Rules, dice: &mut Dice) -> Option<Blow> {
        let Some(kind) = self.shocks.iter().position(|&phase| phase == OVER) else {
            return self.switch_rack(true, rules, dice).map(Blow::Rack);
        };
        self.shocks[kind] = dice.pick(&rules.shocks[kind].0.start);
        Some(Blow::Shock(rules.shocks[kind].1))
    }

    /// Switches the first rack whose uptime is over, or whose repair is, and returns its number.
    pub(super) fn switch_rack(&mut self, was_up: bool, rules: &Rules, dice: &mut Dice) -> Option<usize> {
        let (number, (_, cycle)) = self.due_rack(was_up).zip(rules.racks.as_ref())?;
        self.racks[number] = Unit { is_up: !was_up, phase: dice.pick(&cycle.time(!was_up).start) };
        Some(number)
    }

    pub(super) fn has_master(&self) -> bool {
        self.masters.as_ref().is_none_or(MasterState::has_master)
    }

    /// The racks that are down, and the masters.
    pub(super) fn describe(&self) -> impl Iterator<Item = String> {
        let down = self.racks.iter().enumerate().filter(|rack| !rack.1.is_up);
        down.map(|(number, _)| format!("rack {number} down")).chain(self.masters.as_ref().map(MasterState::describe))
    }
}
