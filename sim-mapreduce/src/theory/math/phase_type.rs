//! Times as sequences of exponential phases: exactly where a distribution is one, and by two moments elsewhere.

use sim_core::{Distribution, Family, Phases};

use super::distribution::{drawn, is_exponential};

pub(crate) type Phase = u16;

/// The phase of a time that has run out.
pub(crate) const OVER: Phase = Phase::MAX;

/// A distribution with more phases is fitted like any other.
const MOST_PHASES: usize = 1_000;

/// A phase-type distribution.
#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Time {
    /// The first phases with their chances. [`OVER`] stands for no time at all.
    pub(crate) start: Vec<(f64, Phase)>,
    /// For each phase, the next ones with their rates.
    pub(crate) moves: Vec<Vec<(f64, Phase)>>,
}

impl Time {
    pub(crate) fn zero() -> Self {
        Self { start: vec![(1.0, OVER)], moves: Vec::new() }
    }

    /// Whether it is never 0.
    pub(crate) fn is_positive(&self) -> bool {
        self.start.iter().all(|start| start.1 != OVER)
    }

    /// With a rate of 0 it never ends.
    pub(crate) fn exponential(rate: f64) -> Self {
        Self::erlang(1, rate)
    }

    fn erlang(phases: Phase, rate: f64) -> Self {
        let onward = |next| Vec::from_iter((rate > 0.0).then_some((rate, if next < phases { next } else { OVER })));
        Self { start: vec![(1.0, 0)], moves: (1..=phases).map(onward).collect() }
    }

    /// `None` if the distribution is not of phase type.
    pub(crate) fn exact(distribution: &Distribution) -> Option<Self> {
        let mean = distribution.mean();
        let erlang = |k: f64| (k.fract() == 0.0 && k <= MOST_PHASES as f64).then(|| Self::erlang(k as Phase, k / mean));
        match *distribution.family() {
            _ if mean == 0.0 => Some(Self::zero()),
            _ if is_exponential(distribution) => erlang(1.0),
            Family::Erlang { k, .. } => erlang(k.into()),
            Family::Gamma { shape, .. } => erlang(shape),
            Family::HyperExp { cv, .. } => Some(Self::fit(mean, cv, 2)),
            Family::PhaseType { ref start, ref rates } => {
                let (phases, count) = (Phases::new(start, rates), start.len() as Phase);
                let entries = |row: &Vec<f64>| {
                    row.iter().copied().zip((0..count).chain([OVER])).filter(|entry| entry.0 > 0.0).collect()
                };
                Some(Self { start: entries(&phases.start), moves: phases.moves.iter().map(entries).collect() })
            }
            Family::Mix(ref parts) => {
                let mut mix = Self { start: Vec::new(), moves: Vec::new() };
                for (share, part) in drawn(parts) {
                    let start = mix.absorb(&Self::exact(part)?);
                    mix.start.extend(start.into_iter().map(|(chance, phase)| (share * chance, phase)));
                    (mix.moves.len() <= MOST_PHASES).then_some(())?;
                }
                Some(mix)
            }
            _ => None,
        }
    }

    /// With this mean and, if so many phases can vary so little, this coefficient of variation: two balanced phases
    /// side by side above 1, and a mix of two Erlangs below (Tijms, *Stochastic Models*, 1994, appendix B).
    pub(crate) fn fit(mean: f64, cv: f64, most_phases: Phase) -> Self {
        let square = cv * cv;
        if square > 1.0 + 1e-12 {
            let short = (1.0 + ((square - 1.0) / (square + 1.0)).sqrt()) / 2.0;
            let moves = [short, 1.0 - short].map(|share| vec![(2.0 * share / mean, OVER)]);
            return Self { start: vec![(short, 0), (1.0 - short, 1)], moves: moves.into() };
        }
        let k = (1.0 / square - 1e-9).ceil().min(most_phases.into());
        if k * square <= 1.0 + 1e-9 {
            return Self::erlang(k as Phase, k / mean);
        }
        let skips = (k * square - (k * (1.0 + square) - k * k * square).sqrt()) / (1.0 + square);
        Self { start: vec![(1.0 - skips, 0), (skips, 1)], ..Self::erlang(k as Phase, (k - skips) / mean) }
    }

    /// Adds the phases of `other`, and gives its start by their new numbers.
    fn absorb(&mut self, other: &Self) -> Vec<(f64, Phase)> {
        let first = self.moves.len() as Phase;
        let shift = |row: &Vec<(f64, Phase)>| row.iter().map(|&(rate, to)| (rate, to.saturating_add(first))).collect();
        self.moves.extend(other.moves.iter().map(shift));
        shift(&other.start)
    }

    /// This time and then another.
    pub(crate) fn then(mut self, next: &Self) -> Self {
        let own = self.moves.len();
        let start = self.absorb(next);
        for row in self.moves[..own].iter_mut().chain([&mut self.start]) {
            let ends: Vec<_> = row.extract_if(.., |entry| entry.1 == OVER).collect();
            row.extend(ends.iter().flat_map(|end| start.iter().map(|&(chance, phase)| (end.0 * chance, phase))));
        }
        self
    }

    /// This time multiplied by `factor`.
    pub(crate) fn times(mut self, factor: f64) -> Self {
        self.moves.iter_mut().flatten().for_each(|entry| entry.0 /= factor);
        if factor == 0.0 { Self::zero() } else { self }
    }

    /// Whether what is left of it is always like the whole.
    pub(crate) fn is_memoryless(&self) -> bool {
        self.moves.len() == 1 && self.start.len() == 1
    }

    /// The rate of leaving each phase.
    pub(crate) fn paces(&self) -> impl Iterator<Item = f64> {
        self.moves.iter().map(|row| row.iter().map(|entry| entry.0).sum())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_fit_has_the_mean_and_the_variation_that_were_asked_for() {
        for (cv, reached) in [(3.0, 3.0), (1.0, 1.0), (0.8, 0.8), (0.5, 0.5), (0.4, 0.4), (0.0, 1.0 / 3.0)] {
            let time = Time::fit(2.0, cv, 9);
            let dense = |row: &[(f64, Phase)]| -> Vec<f64> {
                let to = |phase| row.iter().filter(|entry| usize::from(entry.1) == phase).map(|entry| entry.0).sum();
                (0..time.moves.len()).map(to).collect()
            };
            let mut rates: Vec<_> = time.moves.iter().map(|row| dense(row)).collect();
            time.paces().enumerate().for_each(|(phase, pace)| rates[phase][phase] = -pace);
            let fitted = Distribution::new(Family::PhaseType { start: dense(&time.start), rates }).unwrap();
            assert!((fitted.mean() - 2.0).abs() < 1e-12);
            assert!((fitted.second_moment() - 4.0 * (1.0 + reached * reached)).abs() < 1e-9, "{cv}");
        }
    }
}
