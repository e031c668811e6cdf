//! Birth-death chains on the states `0..=top`, given by `ratio(n)`: the rate from n to n + 1 over the rate back.

/// The stationary distribution.
pub(crate) fn stationary(top: u32, ratio: impl Fn(u32) -> f64) -> Vec<f64> {
    let steps: Vec<f64> = (0..top).map(|state| ratio(state).ln()).collect();
    let (mut mode, mut height, mut highest) = (0, 0.0, 0.0);
    for (state, step) in steps.iter().enumerate() {
        height += step;
        if height > highest {
            (mode, highest) = (state + 1, height);
        }
    }
    // Logarithms summed outwards from the mode cannot overflow, and are most precise where the weight is.
    let mut shares = vec![0.0; steps.len() + 1];
    (mode..steps.len()).for_each(|state| shares[state + 1] = shares[state] + steps[state]);
    (0..mode).rev().for_each(|state| shares[state] = shares[state + 1] - steps[state]);
    shares.iter_mut().for_each(|share| *share = share.exp());
    let total: f64 = shares.iter().sum();
    shares.iter_mut().for_each(|share| *share /= total);
    shares
}

/// The first state from which the weights rise again after falling to `depth` times an earlier peak.
pub(crate) fn valley(top: u32, depth: f64, ratio: impl Fn(u32) -> f64) -> Option<u32> {
    let mut below_peak = 0.0;
    (0..top).find(|&state| {
        let step = ratio(state).ln();
        let rises_again = step > 0.0 && below_peak < depth.ln();
        below_peak = (below_peak + step).min(0.0);
        rises_again
    })
}
