//! A tournament tree: setting a timer replays its matches up to the root, without a branch.

use std::hint::select_unpredictable;

use super::Clock;
use crate::models::Model;

struct Tournament {
    now: f64,
    /// The bits of the earliest time under each branch, and its timer. The root is at 1.
    winners: Vec<(u64, u32)>,
    /// The timer that fired, until it is set again. Clearing it at once would mostly be wasted.
    spent: Option<usize>,
}

impl Clock for Tournament {
    #[inline(always)]
    fn now(&self) -> f64 {
        self.now
    }

    #[inline(always)]
    fn set(&mut self, timer: usize, delay: f64) {
        self.spent = self.spent.filter(|&spent| spent != timer);
        let mut place = self.winners.len() / 2 + timer;
        let mut winner = ((self.now + delay).to_bits(), timer as u32);
        while place > 1 {
            self.winners[place] = winner;
            let rival = self.winners[place ^ 1];
            winner = select_unpredictable(rival.0 < winner.0, rival, winner);
            place /= 2;
        }
        self.winners[1] = winner;
    }

    #[inline(always)]
    fn cancel(&mut self, timer: usize) {
        self.set(timer, f64::INFINITY);
    }
}

pub(super) fn run(mut model: impl Model) -> f64 {
    let winners = vec![(f64::INFINITY.to_bits(), 0); 2 * model.timers().next_power_of_two()];
    let mut tournament = Tournament { now: 0.0, winners, spent: None };
    model.start(&mut tournament);
    while !model.tally().is_full() {
        let (time, timer) = tournament.winners[1];
        (tournament.now, tournament.spent) = (f64::from_bits(time), Some(timer as usize));
        model.handle(&mut tournament, timer as usize);
        if let Some(timer) = tournament.spent {
            tournament.cancel(timer);
        }
    }
    model.tally().mean()
}
