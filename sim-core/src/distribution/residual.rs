//! Drawing a time again, given that it has lasted so far.

use rand::RngExt;

use crate::{Distribution, Family, Stream};

/// Plain draws that may fall short before the survival function is inverted instead.
const DRAWS: usize = 16;

impl Distribution {
    /// Draws a value given that it is above `age`. None if no such value has a chance that an `f64` can hold.
    #[doc(hidden)]
    pub fn sample_above(&self, age: f64, stream: &mut Stream) -> Option<f64> {
        if let Family::Exp { .. } = self.family() {
            return Some(age.max(0.0) + self.sample(stream));
        }
        if let Family::Weibull { shape, .. } = *self.family() {
            // Its power `shape` is exponential, so the powers add. The larger is factored out, or they would overflow.
            let (fresh, age) = (self.sample(stream), age.max(0.0));
            let value = fresh.max(age) * (1.0 + (fresh.min(age) / fresh.max(age)).powf(shape)).powf(shape.recip());
            return (value > age).then_some(value);
        }
        // Each way is exact, so a mixture of them is too.
        (0..DRAWS).map(|_| self.sample(stream)).find(|&value| value > age).or_else(|| self.invert_above(age, stream))
    }

    /// Bisects on the bits of the value, which sort as it does, and so lands exactly on an atom.
    fn invert_above(&self, age: f64, stream: &mut Stream) -> Option<f64> {
        let (mut low, mut high) = (age.max(0.0).next_up().to_bits(), 1e300_f64.to_bits());
        let chance = self.survival(f64::from_bits(low)) * (1.0 - stream.random::<f64>());
        while high - low > 1 && chance > 0.0 {
            let middle = low.midpoint(high);
            *(if self.survival(f64::from_bits(middle)) >= chance { &mut low } else { &mut high }) = middle;
        }
        (chance > 0.0).then(|| f64::from_bits(low))
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::Seed;

    #[test]
    fn the_draws_follow_the_conditional_survival_function() {
        const COUNT: usize = 2000;
        let mut stream = Seed::new(1).stream();
        for (family, age, later) in [
            (Family::Exp { mean: 1.0 }, 50.0, 51.0),
            (Family::Erlang { k: 3, mean: 1.0 }, 8.0, 8.3),
            (Family::LogNormal { mean: 1.0, cv: 2.0 }, 0.5, 2.0),
            (Family::LogNormal { mean: 1.0, cv: 2.0 }, 300.0, 400.0),
            (Family::Weibull { shape: 3.0, mean: 1.0 }, 3.0, 3.05),
            (Family::Weibull { shape: 0.5, mean: 1.0 }, 40.0, 50.0),
            (Family::Pareto { shape: 1.5, mean: 1.0 }, 1e4, 2e4),
            (Family::Uniform { low: 0.0, high: 1.0 }, 0.99, 0.996),
        ] {
            let time = Distribution::new(family).unwrap();
            let draws: Vec<_> = (0..COUNT).map(|_| time.sample_above(age, &mut stream).unwrap()).collect();
            let share = draws.iter().filter(|&&draw| draw >= later).count() as f64 / COUNT as f64;
            let exact = time.survival(later) / time.survival(age);
            assert!(draws.iter().all(|&draw| draw > age));
            assert!((share - exact).abs() < 4.0 * (0.25 / COUNT as f64).sqrt(), "{time:?}: {share} for {exact}");
        }
    }

    #[test]
    fn a_rare_atom_is_hit_exactly() {
        let mut stream = Seed::new(1).stream();
        let time = Distribution::new(Family::Empirical([vec![1.0; 999], vec![7.3]].concat())).unwrap();
        assert_eq!([1.0, 7.3].map(|age| time.sample_above(age, &mut stream)), [Some(7.3), None]);
    }
}
