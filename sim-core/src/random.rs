use std::convert::Infallible;

use rand::{Rng, TryRng};

/// A stream of random numbers: SplitMix64 (Steele, Lea and Flood, 2014).
///
/// Its output is fixed by its definition, and it starts from one word, so every task can afford a
/// stream of its own. A [`Distribution`](crate::Distribution) draws from it.
// Not that of `rand_xoshiro`, whose seeding is inlined only by link-time optimisation, a third of the build's time.
#[derive(Clone, Debug)]
pub struct Stream(u64);

impl Stream {
    /// Takes a step, and scrambles the state by two rounds of a shift and a product.
    #[inline(always)]
    fn step(&mut self, rounds: [(u32, u64); 2]) -> u64 {
        self.0 = self.0.wrapping_add(0x9e37_79b9_7f4a_7c15);
        rounds.into_iter().fold(self.0, |bits, (shift, factor)| (bits ^ (bits >> shift)).wrapping_mul(factor))
    }
}

// Hidden, so that the version of `rand` is no part of the interface.
#[doc(hidden)]
impl TryRng for Stream {
    type Error = Infallible;

    #[inline(always)]
    fn try_next_u32(&mut self) -> Result<u32, Infallible> {
        Ok((self.step([(33, 0x62a9_d9ed_7997_05f5), (28, 0xcb24_d0a5_c88c_35b3)]) >> 32) as u32)
    }

    #[inline(always)]
    fn try_next_u64(&mut self) -> Result<u64, Infallible> {
        let bits = self.step([(30, 0xbf58_476d_1ce4_e5b9), (27, 0x94d0_49bb_1331_11eb)]);
        Ok(bits ^ (bits >> 31))
    }

    fn try_fill_bytes(&mut self, bytes: &mut [u8]) -> Result<(), Infallible> {
        rand::rand_core::utils::fill_bytes_via_next_word(bytes, || self.try_next_u64())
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
        Self(self.substream(number).next_u64())
    }

    /// A stream in the place of the child with this number. It costs no scrambling, and has no children.
    #[doc(hidden)]
    #[inline(always)]
    pub fn substream(self, number: u64) -> Stream {
        // An odd stride other than the generator's own keeps these off their parent's stream.
        const STRIDE: u64 = 0xd134_2543_de82_ef95;
        Stream(self.0.wrapping_add(number.wrapping_add(1).wrapping_mul(STRIDE)))
    }

    /// The stream at this place, from its start.
    #[inline]
    pub fn stream(self) -> Stream {
        Stream(self.0)
    }
}

#[cfg(test)]
mod tests {
    use rand::{RngExt, SeedableRng};

    use super::*;

    #[test]
    fn a_stream_is_splitmix64() {
        let (mut ours, mut theirs) = (Seed(7).stream(), rand_xoshiro::SplitMix64::seed_from_u64(7));
        for _ in 0..100 {
            assert_eq!((ours.next_u64(), ours.next_u32()), (theirs.next_u64(), theirs.next_u32()));
        }
    }

    #[test]
    fn neighbouring_streams_are_jointly_uniform() {
        type Pair = fn(u64) -> [Stream; 2];
        let neighbours: [Pair; 7] = [
            |n| [Seed::new(2 * n), Seed::new(2 * n + 1)].map(Seed::stream),
            |n| [Seed::new(1).child(2 * n), Seed::new(1).child(2 * n + 1)].map(Seed::stream),
            |n| [Seed::new(1).child(n), Seed::new(1).child(n).child(0)].map(Seed::stream),
            |n| [Seed::new(1).child(n).child(n + 1), Seed::new(1).child(n + 1).child(n)].map(Seed::stream),
            |n| [2 * n, 2 * n + 1].map(|number| Seed::new(1).substream(number)),
            |n| [11 << 32, 13 << 32].map(|number| Seed::new(1).child(n).substream(number)),
            |n| [2 * n, 2 * n + 1].map(|number| Seed::new(1).child(number).substream(11 << 32)),
        ];
        for pair in neighbours {
            let mut cells = [0.0_f64; 100];
            for n in 0..100_000 {
                let [first, second] = pair(n).map(|mut stream| (stream.random::<f64>() * 10.0) as usize);
                cells[10 * first + second] += 1.0;
            }
            let chi_square: f64 = cells.iter().map(|seen| (seen - 1000.0).powi(2) / 1000.0).sum();
            // The central 99.9% of chi-square with 99 degrees of freedom.
            assert!((59.0..152.0).contains(&chi_square), "{chi_square}");
        }
    }
}
