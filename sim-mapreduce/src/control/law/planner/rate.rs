//! A rate that holds for a while and then jumps, estimated from noisy counts.
//!
//! Each age of the last jump is a hypothesis, weighed by its evidence as in Adams and MacKay (2007). So the
//! estimate averages over hours of steady load, and still follows a large step within a few samples.

use std::collections::VecDeque;

use super::time_scales::ages;

/// The shapes of the gamma priors on the factor of a jump, and their weights. Most jumps are of some 50%, but a
/// load that was idle can grow by any factor.
const JUMPS: [(f64, f64); 2] = [(4.0, 1.0), (0.02, 0.01)];
/// At these odds on a jump, what came before it is forgotten.
const CERTAIN: f64 = 100.0;
/// The past is dropped by age only if this many events remain.
const ENOUGH: f64 = 100.0;
/// The most samples kept.
const SAMPLES: usize = 1 << 16;

/// The variance of a count: `dispersion` times its mean, plus `edges`, which guards against a few odd events.
#[derive(Clone, Copy, Debug)]
pub(super) struct Noise {
    pub(super) dispersion: f64,
    pub(super) edges: f64,
}

impl Noise {
    fn per_event(self, count: f64) -> f64 {
        (self.dispersion + self.edges / count.max(1.0)).max(1e-6)
    }
}

/// A value, and its variance over its square.
#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Belief {
    pub(super) value: f64,
    pub(super) cv_squared: f64,
}

/// Events for each unit of exposure.
pub(super) struct Rate {
    /// The chance of a jump in one sample.
    hazard: f64,
    /// How many samples are worth keeping.
    memory: usize,
    /// The running totals of events and exposure since the last certain jump, oldest first.
    totals: VecDeque<[f64; 2]>,
}

impl Rate {
    pub(super) fn new(hazard: f64, memory: f64) -> Self {
        Self { hazard, memory: memory.ceil() as usize, totals: [[0.0; 2]].into() }
    }

    /// The events and the exposure of the latest samples.
    fn latest(&self, samples: usize) -> [f64; 2] {
        let last = self.totals.len() - 1;
        [0, 1].map(|part| (self.totals[last][part] - self.totals[last - samples][part]).max(0.0))
    }

    /// Takes a sample. There is no estimate until there is some exposure.
    pub(super) fn update(&mut self, count: f64, exposure: f64, noise: Noise) -> Option<Belief> {
        let [counted, exposed] = self.totals[self.totals.len() - 1];
        self.totals.push_back([counted + count, exposed + exposure]);
        let is_stale = |rate: &Self| {
            let samples = rate.totals.len() - 1;
            samples > SAMPLES || (samples > rate.memory && rate.latest(samples - 1)[0] >= ENOUGH)
        };
        while is_stale(self) {
            self.totals.pop_front();
        }
        self.estimate(noise)
    }

    fn estimate(&mut self, noise: Noise) -> Option<Belief> {
        let samples = self.totals.len() - 1;
        let [count, exposure] = self.latest(samples);
        if exposure <= 0.0 {
            return None;
        }
        let steady = Belief { value: count.max(0.5) / exposure, cv_squared: noise.per_event(count) / count.max(1.0) };
        let jumps = ages(samples).flat_map(|age| JUMPS.map(|prior| (age, prior)));
        let mut cases = vec![(samples, 0.0, steady)];
        cases.extend(jumps.filter_map(|((age, stride), (shape, weight))| {
            let (evidence, estimate) = jump([count, exposure], self.latest(age), noise, shape)?;
            Some((age, evidence + (weight * self.hazard * stride as f64).ln(), estimate))
        }));
        let &(age, best, _) = cases.iter().max_by(|a, b| a.1.total_cmp(&b.1))?;
        if best > CERTAIN.ln() {
            self.totals.drain(..samples - age);
        }
        let [mut total, mut mean, mut square] = [0.0; 3];
        for (_, odds, Belief { value, cv_squared }) in cases {
            let weight = (odds - best).exp();
            total += weight;
            mean += weight * value;
            square += weight * value * value * (1.0 + cv_squared);
        }
        Some(Belief { value: mean / total, cv_squared: (square * total / (mean * mean) - 1.0).max(0.0) })
    }
}

/// The log of the Bayes factor for a jump just before the `recent` part of `all`, and the rate after it.
fn jump(all: [f64; 2], recent: [f64; 2], noise: Noise, shape: f64) -> Option<(f64, Belief)> {
    let before = all[1] - recent[1];
    if before <= 1e-9 * all[1] {
        return None;
    }
    let rate = (all[0] - recent[0]).max(0.5) / before;
    let (count, expected) = (recent[0], rate * recent[1]);
    let own = noise.per_event(count.max(expected));
    // The earlier rate is an estimate too, and its error adds to the noise.
    let scale = own + noise.per_event(rate * before) * recent[1] / before;
    let [seen, due] = [count, expected].map(|events| shape + events / scale);
    // The gamma-Poisson likelihood over the Poisson one, by Stirling's formula.
    let evidence = seen * (seen / due).ln() - seen + due - 0.5 * (seen / shape).ln();
    let [seen, due] = [count, expected].map(|events| shape + events / own);
    Some((evidence, Belief { value: rate * seen / due, cv_squared: 1.0 / seen }))
}

#[cfg(test)]
mod tests {
    use super::*;

    const POISSON: Noise = Noise { dispersion: 1.0, edges: 0.0 };

    fn after(counts: impl IntoIterator<Item = f64>) -> Belief {
        let mut rate = Rate::new(0.01, 200.0);
        counts.into_iter().filter_map(|count| rate.update(count, 1.0, POISSON)).last().unwrap()
    }

    #[test]
    fn noise_is_averaged_and_a_step_is_followed() {
        let noisy = || [7.0, 13.0].into_iter().cycle().take(200);
        let steady = after(noisy());
        assert!((steady.value - 10.0).abs() < 0.2 && steady.cv_squared < 0.005, "{steady:?}");
        let stepped = after(noisy().chain([25.0; 3]));
        assert!((stepped.value - 25.0).abs() < 3.0 && stepped.cv_squared > steady.cv_squared, "{stepped:?}");
    }

    #[test]
    fn a_load_that_was_idle_is_picked_up_at_once() {
        let woken = after([0.0; 200].into_iter().chain([5.0; 3]));
        assert!((2.5..6.0).contains(&woken.value), "{woken:?}");
    }
}
