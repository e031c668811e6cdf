/// A ratio of two sums that forget.
#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Average {
    sum: f64,
    weight: f64,
}

impl Average {
    /// Keeps the share `keep` of the past, and adds to both sums.
    pub(super) fn add(&mut self, keep: f64, sum: f64, weight: f64) {
        // With nothing new, old knowledge is the best there is.
        if sum != 0.0 || weight != 0.0 {
            *self = Self { sum: keep * self.sum + sum, weight: keep * self.weight + weight };
        }
    }

    /// The ratio, if anything was weighed.
    pub(super) fn get(&self) -> Option<f64> {
        (self.weight > f64::EPSILON * self.sum.abs()).then(|| self.sum / self.weight)
    }

    /// The ratio, drawn toward a `prior` that counts for `weight`.
    pub(super) fn toward(&self, prior: f64, weight: f64) -> f64 {
        (self.sum + prior * weight) / (self.weight + weight)
    }
}
