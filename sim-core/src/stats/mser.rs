/// The observations in each batch of MSER-5.
pub const MSER_BATCH: usize = 5;

/// Where a series' initial transient ends.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Truncation {
    /// The batches to drop.
    pub batches: usize,
    /// False if the series was still drifting at its middle, so that a longer one is needed.
    pub settled: bool,
}

/// The marginal standard error rule (White, 1997) on a series of batch means: drop the start that
/// leaves the narrowest naive interval for the rest.
///
/// Only the first half is searched, because a short tail can be flat by chance.
pub fn mser(batch_means: &[f64]) -> Truncation {
    let half = batch_means.len() / 2;
    let (mut mean, mut squares) = (0.0, 0.0);
    let mut best = (f64::INFINITY, 0);
    // Welford's update, from the end backwards.
    for (dropped, &value) in batch_means.iter().enumerate().rev() {
        let kept = (batch_means.len() - dropped) as f64;
        let surprise = value - mean;
        mean += surprise / kept;
        squares += surprise * (value - mean);
        // The floor keeps rounding noise in a flat series from passing for a drift.
        let error = squares.max(kept * (1e-9 * mean).powi(2)) / (kept * kept);
        if dropped <= half && error <= best.0 {
            best = (error, dropped);
        }
    }
    Truncation { batches: best.1, settled: best.1 * 10 <= half * 9 }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_transient_is_cut_where_it_ends() {
        let series: Vec<f64> = (0..200).map(|i| if i < 30 { 0.0 } else { 10.0 + f64::from(i % 2) }).collect();
        assert_eq!(mser(&series), Truncation { batches: 30, settled: true });
    }

    #[test]
    fn a_flat_series_is_kept_whole() {
        let series: Vec<f64> = (0..200).map(|i| 0.1 + f64::from(i) * 1e-16).collect();
        assert_eq!(mser(&series), Truncation { batches: 0, settled: true });
    }

    #[test]
    fn a_trend_never_settles() {
        assert!(!mser(&(0..200).map(f64::from).collect::<Vec<_>>()).settled);
    }
}
