//! Keeps the time over the SLO to its budget.

use super::time_scales::TimeScales;

/// The budget at which `caution` means what it says.
const USUAL: f64 = 0.01;
/// The share of the budget that is planned for. The rest is for what chance and the last hours bring.
const PLANNED: f64 = 0.7;
/// The price doubles for each window that is overspent, between these numbers of windows.
const OVERSPENT: (f64, f64) = (-3.0, 8.0);

/// The price of risk, from the budget and from how much of it has been spent.
pub(super) struct Budget {
    times: TimeScales,
    share: f64,
    /// The windows' worth of time over the SLO, beyond what was planned so far.
    overspent: f64,
}

impl Budget {
    pub(super) fn new(times: TimeScales, share: f64) -> Self {
        Self { times, share: share.max(1e-4), overspent: 0.0 }
    }

    /// Counts a sample that `is_over` the SLO or not.
    pub(super) fn spend(&mut self, is_over: bool) {
        let (times, over) = (self.times, f64::from(is_over));
        let windows = (over - PLANNED * self.share) * times.period / (times.window + times.target);
        self.overspent = (self.overspent + windows).clamp(OVERSPENT.0, OVERSPENT.1);
    }

    fn pace(&self) -> f64 {
        self.overspent.exp2()
    }

    /// The factor for a run that has lasted only so many `seconds`. Until the budget has grown to a few windows, one
    /// unforeseen violation would break it, and there would be no time to make up for that.
    pub(super) fn thinness(&self, seconds: f64) -> f64 {
        1.0 + 1.0 / (0.5 + self.share * seconds / (self.times.window + self.times.target))
    }

    /// The factor on the caution.
    pub(super) fn price(&self) -> f64 {
        self.pace() * (USUAL / self.share).max(1.0).sqrt()
    }

    /// The share of the time that bursts may take.
    pub(super) fn for_bursts(&self) -> f64 {
        self.share / self.pace().max(PLANNED)
    }
}
