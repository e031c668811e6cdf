//! A distribution as a short list of values, fine enough for its tail.

use sim_core::Distribution;

/// Each bin ends at this multiple of its start.
const STEP: f64 = 1.25;

/// Draws that are rarer than this are taken not to happen.
const RAREST: f64 = 1e-40;

/// The draws between two values.
#[derive(Clone, Copy)]
pub(super) struct Bin {
    /// The least of them, and a typical one.
    pub(super) low: f64,
    pub(super) value: f64,
    /// The chance of one of them, and the chance of that or a larger one.
    pub(super) chance: f64,
    pub(super) survival: f64,
    /// Whether they lie further out than an exponential tail ever reaches.
    pub(super) is_outlier: bool,
}

/// The bins that can be drawn, in rising order. The first holds all the small values.
pub(super) fn bins(distribution: &Distribution) -> Vec<Bin> {
    let ((least, most), mean) = (distribution.support(), distribution.mean());
    let (mut bins, mut low, mut survival) = (Vec::new(), least.max(mean / 4.0), 1.0);
    while survival > RAREST && low > 0.0 {
        let beyond = if low * STEP > most { 0.0 } else { distribution.survival(low * STEP) };
        if survival > beyond {
            let (value, is_outlier) = ((low * STEP.sqrt()).min(most), low > 20.0 * mean);
            bins.push(Bin { low, value, chance: survival - beyond, survival, is_outlier });
        }
        (low, survival) = (low * STEP, beyond);
    }
    bins
}

/// The mean of the lesser of `time` and a draw.
pub(super) fn mean_up_to(bins: &[Bin], time: f64) -> f64 {
    bins.iter().map(|bin| bin.chance * bin.value.min(time)).sum()
}

/// The share of the mean square that lies in the rarest one of so many `draws`.
pub(super) fn unseen_share_of_square(distribution: &Distribution, draws: f64) -> f64 {
    let unseen = bins(distribution).into_iter().filter(|bin| bin.survival * draws < 1.0);
    unseen.map(|bin| bin.chance * bin.value * bin.value).sum::<f64>() / distribution.second_moment()
}
