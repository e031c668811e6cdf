//! What a typical run lacks of the long run, and how much more simulation would make up for it.
//!
//! It lacks the weightiest episodes, as many as should happen once between them. And since each replication starts
//! afresh, it lacks whatever should have been under way by then.

use super::allowance::MOST_ALLOWANCE;
use super::{Doubt, Effort, Evidence, Kind, Remedy, TOLERATED_BIAS, UNSEEN_BOUND, is_of_delay};
use crate::Metric;

/// A half-width beyond this share of a delay comes from an episode or two that were met by luck, and excuses no bias.
const WIDEST: f64 = 0.4;

/// Episodes of one size, as they bear on one metric. Together they make a compound Poisson sum.
#[derive(Clone, Copy)]
pub(super) struct Jump {
    /// How far one moves it, how many the whole run should meet, and how long one lasts.
    pub(super) size: f64,
    pub(super) count: f64,
    pub(super) seconds: f64,
}

/// The share of the episodes of so many `seconds` that a replication lacks, as none began before its start.
pub(super) fn not_begun(seconds: f64, warmup: f64, length: f64) -> f64 {
    let (at_start, at_end) = (seconds - warmup, (seconds - warmup - length).max(0.0));
    if at_start > 0.0 { at_start.min(length) / length * (at_start + at_end) / (2.0 * seconds) } else { 0.0 }
}

/// The least factor that `suffices`, in steps of 19%, up to a million.
fn least_factor(suffices: impl Fn(f64) -> bool) -> Option<f64> {
    let factors: [f64; 81] = std::array::from_fn(|step| (step as f64 / 4.0).exp2());
    factors.get(factors.partition_point(|&factor| !suffices(factor))).copied()
}

/// The effect and the count of the weightiest `jumps`, as far as a run `growth` times as large should meet one of them.
fn rarest(jumps: &[Jump], growth: f64) -> impl Iterator<Item = (f64, f64)> {
    jumps.iter().scan(1.0 / growth, |left, jump| {
        let count = jump.count.min(*left);
        *left -= count;
        (count > 0.0).then_some((jump.size, count))
    })
}

impl Evidence<'_> {
    /// The doubts from one cause. `transient` is the share of a measurement that the start still holds, given its warm-up
    /// and its length. For each metric, `bearing` gives how far all of the start would move it, and the jumps.
    pub(super) fn weigh(
        &self,
        kind: Kind,
        cause: &str,
        transient: &dyn Fn(f64, f64) -> f64,
        bearing: &dyn Fn(Metric) -> (f64, Vec<Jump>),
    ) -> Vec<Doubt> {
        let (warmup, length) = (self.results.warmup_length(), self.results.length());
        let doubt = |(&metric, &(value, half_width)): (&Metric, &(f64, f64))| {
            let (weight, mut jumps) = bearing(metric);
            jumps.retain(|jump| jump.size > 0.0 && jump.count > 0.0);
            jumps.sort_by(|a, b| b.size.total_cmp(&a.size));
            let of_start = |warmup: f64, length: f64| {
                let unbegun = jumps.iter().map(|it| it.size * it.count * not_begun(it.seconds, warmup, length));
                weight * transient(warmup, length).min(1.0) + unbegun.sum::<f64>()
            };
            let of_rarity = |growth: f64| rarest(&jumps, growth).map(|(effect, count)| effect * count).sum::<f64>();
            let variance_met = |growth: f64| {
                let mut unseen = rarest(&jumps, growth).map(|(_, count)| count);
                jumps.iter().map(|it| it.size.powi(2) * (it.count - unseen.next().unwrap_or(0.0))).sum::<f64>()
            };
            // The formulas may overrate every episode alike. The common ones then promise a wider interval than was
            // seen, and it is against that one that the rare ones count.
            let widest = if is_of_delay(metric) { WIDEST * value } else { f64::INFINITY };
            let (common, seen) = (variance_met(1.0), half_width.min(widest));
            let width = seen.max(1.5 * common.sqrt());
            // A larger run's interval widens by what it newly meets.
            let tolerated = |growth: f64| {
                TOLERATED_BIAS * ((width * width + 4.0 * (variance_met(growth) - common)) / growth).sqrt()
            };
            let is_early = |warmup: f64, length: f64, growth: f64, margin: f64| {
                margin * of_start(warmup, length) > TOLERATED_BIAS * seen * self.narrowing / growth.sqrt()
            };
            let remedy = || {
                let allowed = 0.5 * MOST_ALLOWANCE / UNSEEN_BOUND * value;
                let growth = least_factor(|growth| of_rarity(growth) < allowed.max(0.9 * tolerated(growth)))?;
                if growth > 1.0 && !is_early(warmup, length, growth, 1.0) {
                    return Some(Remedy::Simulate(Effort::more(growth)));
                }
                let longer = |factor: f64| {
                    let warmup = factor * factor * warmup.max(length / 64.0);
                    Effort { growth: 0.0, warmup, length: warmup.max(growth * length) }
                };
                // The present interval's width is only roughly known.
                let suffices = |it: Effort| !is_early(it.warmup, it.length, it.length / length, 4.0);
                least_factor(|factor| suffices(longer(factor))).map(|factor| Remedy::Simulate(longer(factor)))
            };
            let stands = is_early(warmup, length, 1.0, 1.0) || of_rarity(1.0) > tolerated(1.0);
            let beyond =
                "a million times as much simulation would not do, so go by an exact model or by another metric";
            let remedy = stands.then(remedy).flatten().unwrap_or_else(|| Remedy::change(beyond));
            let effect = Some(of_start(warmup, length) + of_rarity(1.0));
            Doubt { effect, stands, ..Doubt::new(kind, metric, cause, remedy) }
        };
        self.estimates.iter().map(doubt).collect()
    }
}
