//! Survival functions of response times, and their quantiles.

use super::bisect;

/// The time that the given share of draws do not exceed. `mean` says where to look.
pub(crate) fn quantile(share: f64, mean: f64, survival: impl Fn(f64) -> f64) -> f64 {
    // By Markov's inequality it cannot lie higher.
    bisect(0.0, mean / (1.0 - share), |time| survival(time) > 1.0 - share)
}

/// The probability that two exponential phases in a row outlast `time`. The rates may be close or equal.
pub(crate) fn hypoexponential(first_rate: f64, second_rate: f64, time: f64) -> f64 {
    let (slow, gap) = (first_rate.min(second_rate) * time, (first_rate - second_rate).abs() * time);
    (-slow).exp() * (1.0 + slow * if gap > 0.0 { -(-gap).exp_m1() / gap } else { 1.0 })
}

/// The mean of `values[k]` for a Poisson count k, with zeros past their end.
pub(crate) fn poisson_mixture(mean: f64, values: &[f64]) -> f64 {
    let value = |count: usize| values.get(count).copied().unwrap_or(0.0);
    let mode = mean as usize;
    let (mut total, mut sum) = (1.0, value(mode));
    let mut add = |counts: &mut dyn Iterator<Item = (usize, f64)>| {
        let mut weight = 1.0;
        for (count, ratio) in counts {
            weight *= ratio;
            if weight < 1e-17 {
                break;
            }
            total += weight;
            sum += weight * value(count);
        }
    };
    add(&mut (mode + 1..).map(|count| (count, mean / count as f64)));
    add(&mut (0..mode).rev().map(|count| (count, (count + 1) as f64 / mean)));
    sum / total
}
