use std::sync::LazyLock;

use serde::{Deserialize, Serialize};

/// Durations are counted in nanoseconds, the clock's own resolution.
const TICKS: f64 = 1e9;

/// Longer durations, from 146 years up, are counted here and have no quantile.
const MAX_TICKS: u64 = 1 << 62;

/// An octave has 1,024 buckets, so a bucket's number is a float's exponent and the first ten bits of its fraction.
const BUCKET_SHIFT: u32 = f64::MANTISSA_DIGITS - 1 - 10;
const OCTAVE: usize = 1 << 10;

/// Fewer durations than this take less memory one by one than in counts.
const FEW: usize = 4096;

/// The bucket of so many `ticks`. All that is under one shares the first, and all that is too long the last.
fn number_of(ticks: f64) -> u32 {
    (ticks.clamp(0.5, MAX_TICKS as f64).to_bits() >> BUCKET_SHIFT) as u32
}

/// Counts durations to three significant figures, in memory that does not grow with their number.
#[derive(Clone, Debug)]
pub struct Recorder {
    /// The counts of the buckets from number `first` on.
    counts: Vec<u64>,
    first: usize,
    /// The buckets of the durations that fell outside those, until there are enough to widen them for.
    strays: Vec<u32>,
    least: f64,
    most: f64,
}

impl Default for Recorder {
    fn default() -> Self {
        Self { counts: Vec::new(), first: 0, strays: Vec::new(), least: f64::INFINITY, most: 0.0 }
    }
}

impl Recorder {
    /// Counts one duration, in seconds.
    #[inline]
    pub fn record(&mut self, seconds: f64) {
        self.record_all([seconds]);
    }

    /// Counts several.
    #[doc(hidden)]
    #[inline]
    pub fn record_all(&mut self, durations: impl IntoIterator<Item = f64>) {
        for seconds in durations {
            // A branch that is seldom taken, so that no duration waits for the one before.
            if seconds < self.least || seconds > self.most {
                self.widen(seconds);
            }
            let bucket = ((seconds * TICKS).to_bits() >> BUCKET_SHIFT) as usize;
            match self.counts.get_mut(bucket.wrapping_sub(self.first)) {
                Some(count) => *count += 1,
                None => self.record_stray(seconds),
            }
        }
    }

    #[cold]
    fn widen(&mut self, seconds: f64) {
        (self.least, self.most) = (self.least.min(seconds), self.most.max(seconds));
    }

    #[cold]
    fn record_stray(&mut self, seconds: f64) {
        self.strays.push(number_of(seconds * TICKS));
        if self.strays.len() == FEW {
            let counted = Vec::from_iter(self.counted());
            let (low, high) = counted.iter().fold((usize::MAX, 0), |ends, it| (ends.0.min(it.0), ends.1.max(it.0)));
            self.first = low / OCTAVE * OCTAVE;
            self.counts = vec![0; (high + 1).next_multiple_of(OCTAVE) - self.first];
            counted.into_iter().for_each(|(bucket, count)| self.counts[bucket - self.first] += count);
            self.strays.clear();
        }
    }

    /// Buckets and their counts, in two rising runs. A bucket may come more than once.
    fn counted(&self) -> impl Iterator<Item = (usize, u64)> {
        let counts = (self.first..).zip(self.counts.iter().copied()).filter(|&(_, count)| count > 0);
        let mut strays = self.strays.clone();
        strays.sort_unstable();
        counts.chain(strays.into_iter().map(|bucket| (bucket as usize, 1)))
    }

    /// What has been counted so far, in the buckets of an HDR histogram of three figures.
    pub fn histogram(&self) -> Histogram {
        static SCALE: LazyLock<hdrhistogram::Histogram<u8>> =
            LazyLock::new(|| hdrhistogram::Histogram::new(3).expect("three significant figures are supported"));
        let bucket = |(bucket, count): (usize, u64)| {
            let ticks = (f64::from_bits((bucket as u64) << BUCKET_SHIFT) as u64).min(MAX_TICKS);
            Bucket { start: SCALE.lowest_equivalent(ticks), end: SCALE.next_non_equivalent(ticks), count, below: 0 }
        };
        let mut histogram =
            Histogram { buckets: self.counted().map(bucket).collect(), least: self.least, most: self.most };
        histogram.join_equal_buckets();
        histogram
    }
}

#[derive(Clone, Copy, Debug, Default, PartialEq)]
struct Bucket {
    start: u64,
    end: u64,
    count: u64,
    /// The count of those before it.
    below: u64,
}

/// The occupied buckets of one or more [`Recorder`]s.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(from = "Stored", into = "Stored")]
pub struct Histogram {
    buckets: Vec<Bucket>,
    least: f64,
    most: f64,
}

/// A histogram in a file. Each bucket is its distance from the one before, its width and its count,
/// which repeat and so compress well.
#[derive(Serialize, Deserialize)]
struct Stored {
    buckets: Vec<[u64; 3]>,
    least: f64,
    most: f64,
}

impl From<Histogram> for Stored {
    fn from(Histogram { buckets, least, most }: Histogram) -> Self {
        let ends = [0].into_iter().chain(buckets.iter().map(|bucket| bucket.end));
        let store = |(bucket, end): (&Bucket, u64)| [bucket.start - end, bucket.end - bucket.start, bucket.count];
        Self { buckets: buckets.iter().zip(ends).map(store).collect(), least, most }
    }
}

impl From<Stored> for Histogram {
    fn from(Stored { buckets, least, most }: Stored) -> Self {
        let restore = |last: &mut Bucket, [gap, width, count]: [u64; 3]| {
            let (start, below) = (last.end.saturating_add(gap), last.below.saturating_add(last.count));
            *last = Bucket { start, end: start.saturating_add(width), count, below };
            Some(*last)
        };
        Self { buckets: buckets.into_iter().scan(Bucket::default(), restore).collect(), least, most }
    }
}

/// A quantile, and the bounds of the bucket it lies in.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub struct Quantile {
    /// The value, interpolated within its bucket so that it moves smoothly with the counts.
    pub value: f64,
    /// The least it can be.
    pub low: f64,
    /// The most it can be.
    pub high: f64,
}

impl Default for Histogram {
    fn default() -> Self {
        Self { buckets: Vec::new(), least: f64::INFINITY, most: 0.0 }
    }
}

impl Histogram {
    /// The number of durations counted.
    pub fn count(&self) -> u64 {
        self.count_before(u64::MAX)
    }

    /// Those in the buckets that start before so many ticks.
    fn count_before(&self, ticks: u64) -> u64 {
        let before = &self.buckets[..self.buckets.partition_point(|bucket| bucket.start < ticks)];
        before.last().map_or(0, |last| last.below + last.count)
    }

    /// With each duration counted so many times.
    #[doc(hidden)]
    #[must_use]
    pub fn times(mut self, weight: u64) -> Self {
        self.buckets.iter_mut().for_each(|it| (it.count, it.below) = (it.count * weight, it.below * weight));
        self
    }

    /// The sum of several histograms.
    pub fn merged<'a>(parts: impl IntoIterator<Item = &'a Self>) -> Self {
        let parts = Vec::from_iter(parts);
        let (least, most) =
            parts.iter().fold((f64::INFINITY, 0.0), |(least, most), it| (it.least.min(least), it.most.max(most)));
        let buckets = || parts.iter().flat_map(|part| &part.buckets);
        if parts.len() == 1 || parts.iter().map(|part| part.buckets.len()).sum::<usize>() < FEW {
            let mut sum = Self { buckets: buckets().copied().collect(), least, most };
            sum.join_equal_buckets();
            return sum;
        }
        // So many are sooner counted than sorted.
        let number = |bucket: &Bucket| number_of(bucket.start as f64) as usize;
        let ends =
            parts.iter().flat_map(|part| part.buckets.first().into_iter().chain(part.buckets.last())).map(number);
        let (first, last) = ends.fold((usize::MAX, 0), |(first, last), end| (first.min(end), last.max(end)));
        let mut counts = vec![0; last + 1 - first];
        buckets().for_each(|bucket| counts[number(bucket) - first] += bucket.count);
        Recorder { counts, first, strays: Vec::new(), least, most }.histogram()
    }

    fn join_equal_buckets(&mut self) {
        // The stable sort finds the sorted runs and merges them.
        self.buckets.sort_by_key(|bucket| bucket.start);
        self.buckets.dedup_by(|next, kept| {
            let same = next.start == kept.start;
            kept.count += if same { next.count } else { 0 };
            same
        });
        let mut sum = 0;
        self.buckets.iter_mut().for_each(|bucket| (bucket.below, sum) = (sum, sum + bucket.count));
    }

    /// The least duration that the given share of all durations do not exceed.
    pub fn quantile(&self, share: f64) -> Option<Quantile> {
        self.quantile_without(&Self::default(), share)
    }

    /// The quantile with `part`, which was merged into this histogram, left out.
    #[doc(hidden)]
    pub fn quantile_without(&self, part: &Self, share: f64) -> Option<Quantile> {
        let rank = share * (self.count() - part.count()) as f64;
        let through =
            |bucket: &Bucket| (bucket.below + bucket.count).saturating_sub(part.count_before(bucket.end)) as f64;
        let place = self.buckets.partition_point(|bucket| through(bucket) < rank || through(bucket) == 0.0);
        let bucket = self.buckets.get(place).filter(|bucket| bucket.start < MAX_TICKS)?;
        let below = bucket.below.saturating_sub(part.count_before(bucket.start)) as f64;
        let [low, high] = [bucket.start, bucket.end].map(|ticks| (ticks as f64 / TICKS).clamp(self.least, self.most));
        Some(Quantile { value: low + (high - low) * (rank - below) / (through(bucket) - below), low, high })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn histogram(values: impl IntoIterator<Item = f64>) -> Histogram {
        let mut recorder = Recorder::default();
        values.into_iter().for_each(|value| recorder.record(value));
        recorder.histogram()
    }

    #[test]
    fn microseconds_and_days_are_both_right_in_one_histogram() {
        let spread = |unit: f64| (1..=100).map(move |i| unit * f64::from(i));
        let both = histogram(spread(1e-6).chain(spread(86_400.0)));
        for (share, exact) in [(0.005, 1e-6), (0.25, 50e-6), (0.505, 86_400.0), (0.99, 98.0 * 86_400.0)] {
            let quantile = both.quantile(share).unwrap();
            assert!((quantile.value / exact - 1.0).abs() < 1.001e-3, "{quantile:?} for {exact}");
        }
    }

    #[test]
    fn large_parts_merge_into_what_one_recorder_counts_and_can_be_left_out_again() {
        let values = |part: u32| (0..3000).map(move |i| f64::from(i * (part + 1)).powi(3) * 1e-9);
        let parts = [0, 1, 2].map(|part| histogram(values(part)));
        let (all, two) = (Histogram::merged(&parts), histogram(values(0).chain(values(1))));
        assert_eq!(all, histogram((0..3).flat_map(values)));
        assert_eq!(parts[0].clone().times(2), Histogram::merged([&parts[0], &parts[0]]));
        for share in [0.0, 0.001, 0.5, 0.99] {
            assert_eq!(all.quantile_without(&parts[2], share), two.quantile(share));
        }
    }

    #[test]
    fn equal_values_have_exact_quantiles() {
        let quantile = histogram([7.3; 10]).quantile(0.95).unwrap();
        assert_eq!(quantile, Quantile { value: 7.3, low: 7.3, high: 7.3 });
    }

    #[test]
    fn merging_and_leaving_out_are_inverse() {
        let (a, b) = (histogram((0..500).map(f64::from)), histogram((250..400).map(f64::from)));
        let merged = Histogram::merged([&a, &b]);
        assert_eq!(merged, histogram((0..500).chain(250..400).map(f64::from)));
        assert_eq!(merged.quantile_without(&b, 0.7), a.quantile(0.7));
        assert_eq!(a.quantile_without(&a, 0.5), None);
    }

    #[test]
    fn a_quantile_beyond_the_range_is_unknown() {
        let long = histogram([1.0, 1e14]);
        assert!(long.quantile(0.5).is_some());
        assert_eq!(long.quantile(0.99), None);
    }

    #[test]
    fn the_buckets_are_those_of_an_hdr_histogram() {
        let (mut recorder, mut hdr) = (Recorder::default(), hdrhistogram::Histogram::<u64>::new(3).unwrap());
        let (exponent, mut stream) = (crate::Distribution::exponential(12.0).unwrap(), crate::Seed::new(1).stream());
        for number in 1..=5 * FEW {
            let seconds = if number % 7 == 0 { 0.0 } else { 1e-10 * exponent.sample(&mut stream).exp() };
            recorder.record(seconds);
            hdr.record(((seconds * TICKS) as u64).min(MAX_TICKS)).unwrap();
            if [10, FEW, 5 * FEW].contains(&number) {
                let expected =
                    hdr.iter_recorded().map(|it| (hdr.lowest_equivalent(it.value_iterated_to()), it.count_at_value()));
                let actual = recorder.histogram().buckets.into_iter().map(|bucket| (bucket.start, bucket.count));
                assert_eq!(Vec::from_iter(actual), Vec::from_iter(expected));
            }
        }
    }
}
