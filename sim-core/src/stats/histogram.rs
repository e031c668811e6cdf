use serde::{Deserialize, Serialize};

/// Durations are counted in nanoseconds, the clock's own resolution.
const TICKS: f64 = 1e9;

/// Longer durations, from 146 years up, are counted here and have no quantile.
const MAX_TICKS: u64 = 1 << 62;

/// Counts durations to three significant figures, in memory that does not grow with their number.
#[derive(Clone, Debug)]
pub struct Recorder {
    counts: hdrhistogram::Histogram<u64>,
    least: f64,
    most: f64,
}

impl Default for Recorder {
    fn default() -> Self {
        let counts = hdrhistogram::Histogram::new(3).expect("three significant figures are supported");
        Self { counts, least: f64::INFINITY, most: 0.0 }
    }
}

impl Recorder {
    /// Counts one duration, in seconds.
    #[inline]
    pub fn record(&mut self, seconds: f64) {
        self.least = if seconds < self.least { seconds } else { self.least };
        self.most = if seconds > self.most { seconds } else { self.most };
        let ticks = ((seconds * TICKS) as i64 as u64).min(MAX_TICKS);
        self.counts.record(ticks).expect("the histogram resizes itself");
    }

    /// What has been counted so far.
    pub fn histogram(&self) -> Histogram {
        let bucket = |ticks: u64, count: u64| Bucket {
            start: self.counts.lowest_equivalent(ticks),
            end: self.counts.next_non_equivalent(ticks),
            count,
        };
        let recorded = self.counts.iter_recorded();
        let buckets = recorded.map(|step| bucket(step.value_iterated_to(), step.count_at_value())).collect();
        Histogram { buckets, least: self.least, most: self.most }
    }
}

#[derive(Clone, Copy, Debug, PartialEq)]
struct Bucket {
    start: u64,
    end: u64,
    count: u64,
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
        let restore = |end: &mut u64, [gap, width, count]: [u64; 3]| {
            let start = end.saturating_add(gap);
            *end = start.saturating_add(width);
            Some(Bucket { start, end: *end, count })
        };
        Self { buckets: buckets.into_iter().scan(0, restore).collect(), least, most }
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
        self.buckets.iter().map(|bucket| bucket.count).sum()
    }

    /// The sum of several histograms.
    pub fn merged<'a>(parts: impl IntoIterator<Item = &'a Self>) -> Self {
        let mut sum = Self::default();
        for part in parts {
            sum.buckets.extend(&part.buckets);
            // The stable sort finds the two sorted runs and merges them in linear time.
            sum.buckets.sort_by_key(|bucket| bucket.start);
            sum.buckets.dedup_by(|next, kept| {
                let same = next.start == kept.start;
                kept.count += if same { next.count } else { 0 };
                same
            });
            (sum.least, sum.most) = (sum.least.min(part.least), sum.most.max(part.most));
        }
        sum.buckets.shrink_to_fit();
        sum
    }

    /// The least duration that the given share of all durations do not exceed.
    pub fn quantile(&self, share: f64) -> Option<Quantile> {
        self.quantile_without(&Self::default(), share)
    }

    /// The quantile with `part`, which was merged into this histogram, left out.
    #[doc(hidden)]
    pub fn quantile_without(&self, part: &Self, share: f64) -> Option<Quantile> {
        let rank = share * (self.count() - part.count()) as f64;
        let mut left_out = part.buckets.iter().peekable();
        let mut below = 0.0;
        for bucket in self.buckets.iter().take_while(|bucket| bucket.start < MAX_TICKS) {
            let gone = left_out.next_if(|other| other.start == bucket.start).map_or(0, |other| other.count);
            let count = (bucket.count - gone) as f64;
            if count > 0.0 && below + count >= rank {
                let [low, high] =
                    [bucket.start, bucket.end].map(|ticks| (ticks as f64 / TICKS).clamp(self.least, self.most));
                return Some(Quantile { value: low + (high - low) * (rank - below) / count, low, high });
            }
            below += count;
        }
        None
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
}
