use std::convert::Infallible;

use rand::{Rng, SeedableRng, TryRng};
use rand_xoshiro::SplitMix64;

/// A stream of random numbers: SplitMix64 (Steele, Lea and Flood, 2014).
///
/// Its output is fixed by its definition, and it starts from one word, so every task can afford a
/// stream of its own. A [`Distribution`](crate::Distribution) draws from it.
#[derive(Clone, Debug)]
pub struct Stream(SplitMix64);

// Hidden, so that the version of `rand` is no part of the interface.
#[doc(hidden)]
impl TryRng for Stream {
    type Error = Infallible;

    #[inline(always)]
    fn try_next_u32(&mut self) -> Result<u32, Infallible> {
        self.0.try_next_u32()
    }

    #[inline(always)]
    fn try_next_u64(&mut self) -> Result<u64, Infallible> {
        self.0.try_next_u64()
    }

    fn try_fill_bytes(&mut self, bytes: &mut [u8]) -> Result<(), Infallible> {
        self.0.try_fill_bytes(bytes)
    }
}

/// A place in a tree of independent random streams.
///
/// What is drawn under one child never shifts what is drawn under another. That is what keeps a
/// workload the same when the system it runs on changes (common random numbers).
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Seed(u64);

impl Seed {
    /// The root of the tree for a user's seed.
    pub fn new(seed: u64) -> Self {
        Self(seed).child(0)
    }

    /// The child with the given number.
    #[inline]
    #[must_use]
    pub fn child(self, number: u64) -> Self {
        // An odd stride other than the generator's own keeps children off their parent's stream.
        const STRIDE: u64 = 0xd134_2543_de82_ef95;
        Self(Self(self.0.wrapping_add(number.wrapping_add(1).wrapping_mul(STRIDE))).stream().next_u64())
    }

    /// The stream at this place, from its start.
    #[inline]
    pub fn stream(self) -> Stream {
        Stream(SplitMix64::from_seed(self.0.to_le_bytes()))
    }
}

#[cfg(test)]
mod tests {
    use rand::RngExt;

    use super::*;

    #[test]
    fn neighbouring_streams_are_jointly_uniform() {
        type Pair = fn(u64) -> (Seed, Seed);
        let neighbours: [Pair; 4] = [
            |n| (Seed::new(2 * n), Seed::new(2 * n + 1)),
            |n| (Seed::new(1).child(2 * n), Seed::new(1).child(2 * n + 1)),
            |n| (Seed::new(1).child(n), Seed::new(1).child(n).child(0)),
            |n| (Seed::new(1).child(n).child(n + 1), Seed::new(1).child(n + 1).child(n)),
        ];
        for pair in neighbours {
            let mut cells = [0.0_f64; 100];
            for n in 0..100_000 {
                let digit = |seed: Seed| (seed.stream().random::<f64>() * 10.0) as usize;
                cells[10 * digit(pair(n).0) + digit(pair(n).1)] += 1.0;
            }
            let chi_square: f64 = cells.iter().map(|seen| (seen - 1000.0).powi(2) / 1000.0).sum();
            // The central 99.9% of chi-square with 99 degrees of freedom.
            assert!((59.0..152.0).contains(&chi_square), "{chi_square}");
        }
    }
}
