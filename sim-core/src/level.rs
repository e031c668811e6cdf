use std::sync::Arc;

use rand::RngExt;
use rand_distr::Exp1;

use crate::parameter::within;
use crate::{MAX_TIME, ParameterError, Seed, Stream};

/// A value that steps at given times, once or in a cycle, or at random. Cheap to clone.
#[derive(Clone, Debug, PartialEq)]
pub struct Level<T> {
    /// Never empty; starts at time 0; times rise strictly and stay below the period.
    steps: Arc<[(f64, T)]>,
    period: Option<f64>,
    /// If so, the steps and the period lay the mean stays end to end, which has the same long-run mean.
    is_random: bool,
}

impl<T: Copy + PartialOrd> Level<T> {
    /// The same value for ever.
    pub fn fixed(value: T) -> Self {
        Self { steps: Arc::new([(0.0, value)]), period: None, is_random: false }
    }

    /// Each value from its time on. The first time is 0 and the others rise.
    pub fn steps(steps: Vec<(f64, T)>) -> Result<Self, ParameterError> {
        match steps.first() {
            None => return Err(ParameterError::new("", "the list is empty", "give a step, such as (0, 1)")),
            Some(&(time, _)) if time != 0.0 => {
                return Err(ParameterError::new(
                    0,
                    format!("the first step is at {time}"),
                    "start with a step at time 0",
                ));
            }
            Some(_) => {}
        }
        for index in 1..steps.len() {
            let (before, time) = (steps[index - 1].0, steps[index].0);
            if !(time > before && time <= MAX_TIME) {
                let reason = format!("a step at {time} follows one at {before}");
                return Err(ParameterError::new(index, reason, format!("make the times rise, up to {MAX_TIME:e} s")));
            }
        }
        Ok(Self { steps: steps.into(), period: None, is_random: false })
    }

    /// The steps, begun again every `period`.
    pub fn cycle(period: f64, steps: Vec<(f64, T)>) -> Result<Self, ParameterError> {
        within("period", period, 1e-6, MAX_TIME)?;
        let level = Self::steps(steps)?;
        if let Some(late) = level.steps.iter().position(|step| step.0 >= period) {
            let reason = format!("a step at {} is not inside the period of {period}", level.steps[late].0);
            return Err(ParameterError::new(late, reason, "count times from the start of the cycle"));
        }
        Ok(level.constant().map_or(Self { period: Some(period), ..level }, Self::fixed))
    }

    /// A Markov chain over `states`, each a mean stay and a value. It starts in the first, stays for an
    /// exponential time, and moves to any of the others with equal chance.
    pub fn markov(states: &[(f64, T)]) -> Result<Self, ParameterError> {
        let (mut steps, mut period) = (Vec::new(), 0.0);
        for (index, &(stay, value)) in states.iter().enumerate() {
            within(index, stay, 1e-3, 1e9)?;
            steps.push((period, value));
            period += stay;
        }
        if states.len() < 2 {
            return Err(ParameterError::new("", "there is nothing to switch between", "give two states or more"));
        }
        let level = Self::cycle(period, steps)?;
        Ok(Self { is_random: level.period.is_some(), ..level })
    }

    /// Its steps, and the time after which they repeat. For a random level these times are means.
    #[doc(hidden)]
    pub fn parts(&self) -> (&[(f64, T)], Option<f64>) {
        (&self.steps, self.period)
    }

    /// Whether chance decides its steps.
    pub fn is_random(&self) -> bool {
        self.is_random
    }

    /// The mean time between its steps, if chance decides them.
    #[doc(hidden)]
    pub fn mean_stay(&self) -> Option<f64> {
        self.period.filter(|_| self.is_random).map(|period| period / self.steps.len() as f64)
    }

    /// The mean stay and the value of each state, if chance decides its steps.
    #[doc(hidden)]
    pub fn stays(&self) -> impl Iterator<Item = (f64, T)> {
        let ends = self.steps.iter().skip(1).map(|step| step.0).chain(self.period);
        self.steps.iter().zip(ends).filter(|_| self.is_random).map(|(&(from, value), to)| (to - from, value))
    }

    /// Every value it can take.
    pub fn values(&self) -> impl Iterator<Item = T> {
        self.steps.iter().map(|step| step.1)
    }

    /// The value at time 0.
    pub fn initial(&self) -> T {
        self.steps[0].1
    }

    /// The value at `time`, unless chance decides its steps.
    pub fn at(&self, time: f64) -> T {
        let time = self.period.map_or(time, |period| time.rem_euclid(period));
        self.steps[self.steps.partition_point(|step| step.0 <= time).max(1) - 1].1
    }

    /// The value, if it never changes.
    pub fn constant(&self) -> Option<T> {
        self.values().all(|value| value == self.initial()).then(|| self.initial())
    }

    /// The value it keeps in the end, unless it goes on changing.
    pub fn last(&self) -> Option<T> {
        self.values().last().filter(|_| self.period.is_none())
    }

    /// The time of the last step, or infinity if it goes on changing.
    #[doc(hidden)]
    pub fn last_change(&self) -> f64 {
        self.steps.last().filter(|_| self.period.is_none()).map_or(f64::INFINITY, |step| step.0)
    }

    /// The least value.
    pub fn min(&self) -> T {
        self.values().fold(self.initial(), |least, value| if value < least { value } else { least })
    }

    /// The greatest value.
    pub fn max(&self) -> T {
        self.values().fold(self.initial(), |most, value| if value > most { value } else { most })
    }

    /// The length of the cycle, if it is one.
    pub fn period(&self) -> Option<f64> {
        self.period.filter(|_| !self.is_random)
    }

    /// A cycle as it goes on from `time`. Any other level is left as it is.
    #[doc(hidden)]
    #[must_use]
    pub fn rotated(&self, time: f64) -> Self {
        let Some(period) = self.period() else { return self.clone() };
        let phase = time.rem_euclid(period);
        let (past, coming) = self.steps.split_at(self.steps.partition_point(|step| step.0 <= phase));
        let later = |steps: &[(f64, T)], shift: f64| Vec::from_iter(steps.iter().map(|step| (step.0 + shift, step.1)));
        let mut steps = [vec![(0.0, self.at(phase))], later(coming, -phase), later(past, period - phase)].concat();
        steps.retain(|step| step.0 < period);
        steps.dedup_by(|next, step| next.0 <= step.0);
        Self { steps: steps.into(), ..self.clone() }
    }

    /// A cursor at time 0. Only a random level draws on `seed`.
    pub fn cursor(&self, seed: Seed) -> LevelCursor<T> {
        let (level, stream) = (self.clone(), seed.stream());
        let mut cursor = LevelCursor { level, stream, step: 0, cycle: 0.0, value: self.initial(), next_time: 0.0 };
        cursor.look_ahead();
        cursor
    }
}

impl<T: Copy + PartialOrd + Into<f64>> Level<T> {
    /// The time average over `0..horizon`, or in the long run if that is infinite or the level random.
    pub fn mean(&self, horizon: f64) -> f64 {
        let area = |end: f64| -> f64 {
            let ends = self.steps.iter().skip(1).map(|step| step.0).chain([end]);
            self.steps.iter().zip(ends).map(|(&(from, value), to)| value.into() * (to.min(end) - from).max(0.0)).sum()
        };
        match self.period {
            _ if horizon == 0.0 => self.initial().into(),
            Some(period) if horizon.is_infinite() || self.is_random => area(period) / period,
            Some(period) => ((horizon / period).floor() * area(period) + area(horizon % period)) / horizon,
            None if horizon.is_infinite() => self.steps[self.steps.len() - 1].1.into(),
            None => area(horizon) / horizon,
        }
    }
}

/// Walks through the steps of a [`Level`].
#[derive(Clone, Debug)]
pub struct LevelCursor<T> {
    level: Level<T>,
    stream: Stream,
    step: usize,
    /// Cycles are counted, not added up, so that rounding does not accumulate.
    cycle: f64,
    value: T,
    next_time: f64,
}

impl<T: Copy> LevelCursor<T> {
    /// The value of the current step.
    #[inline]
    pub fn value(&self) -> T {
        self.value
    }

    /// When the next step begins, or infinity.
    #[inline]
    pub fn next_time(&self) -> f64 {
        self.next_time
    }

    /// Moves to the next step, if there is one.
    pub fn advance(&mut self) {
        let steps = self.level.steps.len();
        if self.level.is_random {
            self.step = (self.step + self.stream.random_range(1..steps)) % steps;
        } else if self.step + 1 < steps {
            self.step += 1;
        } else if self.level.period.is_some() {
            (self.step, self.cycle) = (0, self.cycle + 1.0);
        }
        self.value = self.level.steps[self.step].1;
        self.look_ahead();
    }

    /// Moves to the same step, a whole number of cycles later.
    #[doc(hidden)]
    pub fn skip_cycles(&mut self, cycles: f64) {
        self.cycle += cycles;
        self.look_ahead();
    }

    /// Gives a random level a future of its own from `now` on. Its stays have no memory.
    #[doc(hidden)]
    pub fn redraw(&mut self, now: f64, seed: Seed) {
        self.stream = seed.stream();
        if self.level.is_random && self.next_time > crate::instant_end(now) {
            self.next_time = now;
            self.look_ahead();
        }
    }

    fn look_ahead(&mut self) {
        self.next_time = match (self.level.steps.get(self.step + 1), self.level.period) {
            (next, Some(period)) if self.level.is_random => {
                let mean_stay = next.map_or(period, |next| next.0) - self.level.steps[self.step].0;
                self.next_time + mean_stay * self.stream.sample::<f64, _>(Exp1)
            }
            (Some(next), period) => self.cycle * period.unwrap_or(0.0) + next.0,
            (None, Some(period)) => (self.cycle + 1.0) * period,
            (None, None) => f64::INFINITY,
        };
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_cycle_repeats_its_steps() {
        let level = Level::cycle(10.0, vec![(0.0, 1u32), (4.0, 6)]).unwrap();
        let mut cursor = level.cursor(Seed::new(1));
        for expected in [(1, 4.0), (6, 10.0), (1, 14.0), (6, 20.0)] {
            assert_eq!((cursor.value(), cursor.next_time()), expected);
            cursor.advance();
        }
        assert_eq!((level.mean(f64::INFINITY), level.mean(25.0), level.last()), (4.0, 3.6, None));
    }

    #[test]
    fn a_cycle_can_begin_at_any_time() {
        let cycle = |steps: &[(f64, u32)]| Level::cycle(10.0, steps.to_vec()).unwrap();
        let level = cycle(&[(0.0, 1), (4.0, 6)]);
        assert_eq!(level.rotated(25.0), cycle(&[(0.0, 6), (5.0, 1), (9.0, 6)]));
        assert_eq!(level.rotated(4.0), cycle(&[(0.0, 6), (6.0, 1)]));
        assert_eq!(level.rotated(0.0), level);
    }

    #[test]
    fn a_markov_level_shares_its_time_by_the_mean_stays() {
        let level = Level::markov(&[(1.0, 0u32), (3.0, 1), (6.0, 2)]).unwrap();
        let (mut cursor, mut now, mut times) = (level.cursor(Seed::new(1)), 0.0, [0.0; 3]);
        for _ in 0..300_000 {
            times[cursor.value() as usize] += cursor.next_time() - now;
            now = cursor.next_time();
            cursor.advance();
        }
        // Each state has 100,000 stays, so a share's standard error is under 0.4% of it.
        assert!(times.iter().zip([0.1, 0.3, 0.6]).all(|(time, share)| (time / now / share - 1.0).abs() < 0.015));
        assert_eq!((level.mean(5.0), level.period(), level.last()), (1.5, None, None));
    }

    #[test]
    fn steps_keep_their_last_value() {
        let level = Level::steps(vec![(0.0, 1.0), (4.0, 3.0)]).unwrap();
        assert_eq!((level.mean(2.0), level.mean(8.0), level.mean(f64::INFINITY)), (1.0, 2.0, 3.0));
    }

    #[test]
    fn steps_out_of_place_are_named() {
        assert_eq!(Level::steps(vec![(1.0, 1)]).unwrap_err().parameter, "0");
        assert_eq!(Level::steps(vec![(0.0, 1), (2.0, 1), (2.0, 3)]).unwrap_err().parameter, "2");
        assert_eq!(Level::cycle(2.0, vec![(0.0, 1), (2.0, 3)]).unwrap_err().parameter, "1");
    }
}
