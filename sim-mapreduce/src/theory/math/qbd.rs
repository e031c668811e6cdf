//! Quasi-birth-death chains: states are (level, phase), and a transition moves at most one level.
//!
//! The low levels, which differ from each other, are eliminated one by one. Above them all levels are alike, so a
//! span of them is eliminated once and joined to a copy of itself, as in logarithmic reduction (Latouche and
//! Ramaswami, 1993). A million levels then cost about twice what a thousand do.

use super::matrix::{Matrix, add_scaled};

/// A chain without a top is cut at twice the height beyond which less than this share of the time is spent.
const NEGLIGIBLE_TAIL: f64 = 1e-10;
/// A chain without a top is given up if that takes more than two to this power levels.
const MOST_DOUBLINGS: usize = 48;

pub(crate) trait Qbd {
    type Phase: Copy + Ord;

    /// The phases of a level, in rising order. Every state must lead to the first phase of every level.
    fn phases(&self, level: u32) -> Vec<Self::Phase>;

    /// Calls `to` with the level, the phase and the rate of each transition. Those past the top are ignored.
    fn transitions(&self, level: u32, phase: Self::Phase, to: impl FnMut(u32, Self::Phase, f64));

    /// A level from which on all have the same phases and the same rates.
    fn repeats_from(&self) -> u32;

    /// The highest level, if there is one.
    fn top(&self) -> Option<u32>;
}

/// The rates from the phases of one level to those of another.
fn rates<C: Qbd>(chain: &C, from: u32, to: u32) -> Matrix {
    let (sources, targets) = (chain.phases(from), chain.phases(to));
    let mut rates = Matrix::zeros(sources.len(), targets.len());
    for (row, &source) in sources.iter().enumerate() {
        chain.transitions(from, source, |level, phase, rate| {
            if level == to && rate > 0.0 {
                rates[(row, targets.binary_search(&phase).expect("transitions lead to listed phases"))] += rate;
            }
        });
    }
    rates
}

/// The rates between a low and a high level, by way of the eliminated levels between them.
#[derive(Clone)]
struct Span {
    height: u64,
    low_to_low: Matrix,
    low_to_high: Matrix,
    high_to_low: Matrix,
    high_to_high: Matrix,
}

/// How to recover the level at which two spans were joined from the levels at their far ends.
struct Joint {
    /// Its height above the low end.
    height: u64,
    /// Whether the upper span was a copy of the lower one. If not, it was a single step.
    doubles: bool,
    /// The time spent at the joint for each second at the low end.
    per_low: Matrix,
    /// Likewise for the high end.
    per_high: Matrix,
}

impl Span {
    fn join(&self, within: &Matrix, upper: &Self) -> (Self, Joint) {
        let mut exits = self.high_to_low.row_sums();
        add_scaled(&mut exits, 1.0, &upper.low_to_high.row_sums());
        let sojourns = (within.clone() + &self.high_to_high + &upper.low_to_low).sojourns(exits);
        let (per_low, per_high) = (&self.low_to_high * &sojourns, &upper.high_to_low * &sojourns);
        let span = Self {
            height: self.height + upper.height,
            low_to_low: &per_low * &self.high_to_low + &self.low_to_low,
            low_to_high: &per_low * &upper.low_to_high,
            high_to_low: &per_high * &self.high_to_low,
            high_to_high: &per_high * &upper.low_to_high + &upper.high_to_high,
        };
        (span, Joint { height: self.height, doubles: self.height == upper.height, per_low, per_high })
    }

    /// The span from `base` to the top, and its joints from the first made to the last.
    fn to_top(chain: &impl Qbd, base: u32, within: &Matrix) -> Option<(Self, Vec<Joint>)> {
        let phases = chain.phases(base).len();
        let step = Self {
            height: 1,
            low_to_low: Matrix::zeros(phases, phases),
            low_to_high: rates(chain, base, base + 1),
            high_to_low: rates(chain, base + 1, base),
            high_to_high: Matrix::zeros(phases, phases),
        };
        let (mut span, mut joints) = (step.clone(), Vec::new());
        let mut extend = |span: &Self, upper: &Self| {
            let (joined, joint) = span.join(within, upper);
            let tail = joint.per_low.norm();
            joints.push(joint);
            (joined, tail)
        };
        let Some(height) = chain.top().map(|top| top - base) else {
            for _ in 0..MOST_DOUBLINGS {
                // Once it is small, `per_low` is the power of Neuts's matrix R that takes each level to the one
                // so much higher. Its norm therefore bounds the share of time spent beyond the joint.
                let (doubled, tail) = extend(&span, &span);
                if tail < NEGLIGIBLE_TAIL {
                    return Some((doubled, joints));
                }
                span = doubled;
            }
            return None;
        };
        for bit in (0..height.ilog2()).rev() {
            span = extend(&span, &span).0;
            if (height >> bit) & 1 == 1 {
                span = extend(&span, &step).0;
            }
        }
        Some((span, joints))
    }

    /// The weights of the two ends, given the rates within each.
    fn ends(&self, low: Matrix, high: Matrix) -> (Vec<f64>, Vec<f64>) {
        let (low, high) = (low + &self.low_to_low, high + &self.high_to_high);
        let solve = |kept: Matrix, out: &Matrix, other: Matrix, back: &Matrix| {
            let per_kept = out * &other.sojourns(back.row_sums());
            let kept = (&per_kept * back + &kept).stationary();
            (per_kept.weigh(&kept), kept)
        };
        // The rates towards the rarer end may have underflowed to zero, so that is the one to eliminate.
        if self.low_to_high.norm() > self.high_to_low.norm() {
            return solve(high, &self.high_to_low, low, &self.low_to_high);
        }
        let (high, low) = solve(low, &self.low_to_high, high, &self.high_to_low);
        (low, high)
    }
}

impl Joint {
    fn between(&self, low: &[f64], high: &[f64]) -> Vec<f64> {
        let mut weights = self.per_low.weigh(low);
        add_scaled(&mut weights, 1.0, &self.per_high.weigh(high));
        weights
    }
}

/// Several levels added up by phase: their weights, and their weights times a number that goes with each level.
#[derive(Clone)]
struct Levels {
    weights: Vec<f64>,
    moments: Vec<f64>,
}

impl Levels {
    fn one(level: f64, weights: Vec<f64>) -> Self {
        Self { moments: weights.iter().map(|weight| level * weight).collect(), weights }
    }

    /// Adds `other`, with each of its numbers raised by `shift`.
    fn add(&mut self, other: &Self, shift: f64) {
        add_scaled(&mut self.weights, 1.0, &other.weights);
        add_scaled(&mut self.moments, 1.0, &other.moments);
        add_scaled(&mut self.moments, shift, &other.weights);
    }

    /// All levels strictly between `low`, which is level `base`, and `high`, without visiting each.
    fn between(joints: &[Joint], base: f64, low: &[f64], high: &[f64]) -> Self {
        let mut sum = Self::one(0.0, vec![0.0; low.len()]);
        // The ends of all copies of the current span. Both are numbered by the level of their copy's low end.
        let (mut lows, mut highs) = (Self::one(base, low.to_vec()), Self::one(base, high.to_vec()));
        for joint in joints.iter().rev() {
            let height = joint.height as f64;
            let mut middles = Self {
                weights: joint.between(&lows.weights, &highs.weights),
                moments: joint.between(&lows.moments, &highs.moments),
            };
            sum.add(&middles, height);
            if joint.doubles {
                lows.add(&middles, height);
                middles.add(&highs, height);
            }
            highs = middles;
        }
        sum
    }
}

/// The stationary distribution of a [`Qbd`].
pub(crate) struct Stationary<P> {
    /// The phases of each level up to the base, which is the first that repeats or else the top.
    phases: Vec<Vec<P>>,
    /// One group for each of those levels. Then, unless the base is the top, the levels between them and the top.
    groups: Vec<Levels>,
    joints: Vec<Joint>,
    top: u64,
    total: f64,
}

impl<P: Copy + Ord> Stationary<P> {
    /// `None` if the chain has no top, and does not settle or comes too near to not settling.
    pub(crate) fn of(chain: &impl Qbd<Phase = P>) -> Option<Self> {
        let base = chain.repeats_from().min(chain.top().unwrap_or(u32::MAX));
        let mut within_base = rates(chain, 0, 0);
        let mut per_next = Vec::new();
        for level in 0..base {
            let up = rates(chain, level, level + 1);
            let times = &rates(chain, level + 1, level) * &within_base.sojourns(up.row_sums());
            within_base = &times * &up + &rates(chain, level + 1, level + 1);
            per_next.push(times);
        }

        let phases = (0..=base).map(|level| chain.phases(level)).collect();
        let (groups, joints, top) = if chain.top() == Some(base) {
            (descend(&per_next, within_base.stationary()).0, Vec::new(), u64::from(base))
        } else {
            let within = rates(chain, base, base);
            let (span, joints) = Span::to_top(chain, base, &within)?;
            let (low, mut high) = span.ends(within_base, within);
            let (mut groups, scale) = descend(&per_next, low);
            high.iter_mut().for_each(|weight| *weight *= scale);
            let top = u64::from(base) + span.height;
            groups.push(Levels::between(&joints, base.into(), &groups[base as usize].weights, &high));
            groups.push(Levels::one(top as f64, high));
            (groups, joints, top)
        };
        let total = groups.iter().flat_map(|group| &group.weights).sum();
        Some(Self { phases, groups, joints, top, total })
    }

    fn sum(&self, part: impl Fn(&Levels) -> &[f64], of: impl Fn(u32, P) -> f64) -> f64 {
        let terms = self.groups.iter().enumerate().flat_map(|(group, levels)| {
            let (level, of) = (group.min(self.phases.len() - 1), &of);
            self.phases[level].iter().zip(part(levels)).map(move |(&phase, weight)| weight * of(level as u32, phase))
        });
        terms.sum::<f64>() / self.total
    }

    /// The mean of a function of level and phase, which must not depend on the level where levels repeat.
    pub(crate) fn mean(&self, of: impl Fn(u32, P) -> f64) -> f64 {
        self.sum(|levels| &levels.weights, of)
    }

    /// The mean of the level times a function of the phase.
    pub(crate) fn mean_level(&self, of: impl Fn(P) -> f64) -> f64 {
        self.sum(|levels| &levels.moments, |_, phase| of(phase))
    }

    /// The mean height above the first level that repeats.
    pub(crate) fn mean_excess(&self) -> f64 {
        let (base, groups) = (self.phases.len() - 1, &self.groups[self.phases.len()..]);
        let excess = |(moment, weight): (&f64, &f64)| moment - base as f64 * weight;
        let terms = groups.iter().flat_map(|group| group.moments.iter().zip(&group.weights).map(excess));
        terms.fold(0.0, |sum, term| sum + term) / self.total
    }

    /// The probabilities of being below the top and at it.
    pub(crate) fn below_and_at_top(&self) -> (f64, f64) {
        let share = |groups: &[Levels]| groups.iter().flat_map(|group| &group.weights).sum::<f64>() / self.total;
        let (below, top) = self.groups.split_at(self.groups.len() - 1);
        (share(below), share(top))
    }

    /// An upper bound on the number of states.
    pub(crate) fn size(&self) -> u64 {
        (self.top + 1).saturating_mul(self.phases.iter().map(Vec::len).max().unwrap_or(0) as u64)
    }

    /// The level, phase and probability of every state, from the lowest level up.
    pub(crate) fn states(&self) -> impl Iterator<Item = (u32, P, f64)> {
        let base = self.phases.len() - 1;
        let mut levels: Vec<_> = self.groups[..=base].iter().map(|group| group.weights.clone()).collect();
        if let [_between, top] = &self.groups[base + 1..] {
            fill(&self.joints, &self.groups[base].weights, &top.weights, &mut levels);
            levels.push(top.weights.clone());
        }
        levels.into_iter().enumerate().flat_map(move |(level, weights)| {
            let phases = self.phases[level.min(base)].iter();
            phases.zip(weights).map(move |(&phase, weight)| (level as u32, phase, weight / self.total))
        })
    }
}

/// The levels from 0 to the base, given the base's weights; and the factor by which those were scaled, so that
/// no level overflows.
fn descend(per_next: &[Matrix], base: Vec<f64>) -> (Vec<Levels>, f64) {
    let mut levels = vec![(0.0, base)];
    for times in per_next.iter().rev() {
        let (log_scale, next) = &levels[levels.len() - 1];
        let mut weights = times.weigh(next);
        let sum = weights.iter().sum::<f64>().max(f64::MIN_POSITIVE);
        weights.iter_mut().for_each(|weight| *weight /= sum);
        levels.push((log_scale + sum.ln(), weights));
    }
    let largest = levels.iter().map(|level| level.0).fold(0.0, f64::max);
    let scaled = levels.into_iter().rev().enumerate().map(|(level, (log_scale, weights))| {
        let scale = (log_scale - largest).exp();
        Levels::one(level as f64, weights.into_iter().map(|weight| weight * scale).collect())
    });
    (scaled.collect(), (-largest).exp())
}

/// Appends the levels strictly between `low` and `high`.
fn fill(joints: &[Joint], low: &[f64], high: &[f64], levels: &mut Vec<Vec<f64>>) {
    let Some((joint, inner)) = joints.split_last() else { return };
    let middle = joint.between(low, high);
    fill(inner, low, &middle, levels);
    levels.push(middle.clone());
    if joint.doubles {
        fill(inner, &middle, high, levels);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Levels widen up to the third. All rates differ, and `load` scales those that lead up.
    struct Uneven {
        load: f64,
        top: Option<u32>,
    }

    impl Qbd for Uneven {
        type Phase = u32;

        fn phases(&self, level: u32) -> Vec<u32> {
            (0..=level.min(3)).collect()
        }

        fn transitions(&self, level: u32, phase: u32, mut to: impl FnMut(u32, u32, f64)) {
            for next in level.saturating_sub(1)..=level + 1 {
                for target in self.phases(next) {
                    let rate = f64::from(1 + (3 * phase + 5 * target + level.min(3)) % 7);
                    to(next, target, if next > level { self.load * rate } else { rate });
                }
            }
        }

        fn repeats_from(&self) -> u32 {
            3
        }

        fn top(&self) -> Option<u32> {
            self.top
        }
    }

    /// Eliminates every state of the whole generator, one at a time.
    fn solve_densely(chain: &Uneven, top: u32) -> Vec<(u32, u32, f64)> {
        let states: Vec<_> = (0..=top).flat_map(|level| (0..=level.min(3)).map(move |phase| (level, phase))).collect();
        let mut generator = Matrix::zeros(states.len(), states.len());
        for (from, &(level, phase)) in states.iter().enumerate() {
            chain.transitions(level, phase, |level, phase, rate| {
                if let Ok(to) = states.binary_search(&(level, phase)) {
                    generator[(from, to)] += rate;
                }
            });
        }
        states.iter().zip(generator.stationary()).map(|(&(level, phase), share)| (level, phase, share)).collect()
    }

    fn assert_close(fast: f64, slow: f64) {
        assert!((fast - slow).abs() <= 1e-11 * slow, "{fast:e} for {slow:e}");
    }

    #[test]
    fn every_state_matches_dense_elimination_however_rare() {
        for load in [1e-4, 0.5, 1.0, 1e4] {
            for top in (1..=20).chain([50]) {
                let chain = Uneven { load, top: Some(top) };
                let (fast, slow) = (Stationary::of(&chain).unwrap(), solve_densely(&chain, top));
                assert_eq!(fast.states().count(), slow.len());
                fast.states().zip(&slow).for_each(|(fast, slow)| assert_close(fast.2, slow.2));
                let mean = |of: &dyn Fn(u32, u32) -> u32| slow.iter().map(|s| f64::from(of(s.0, s.1)) * s.2).sum();
                assert_close(fast.mean(|_, phase| phase.into()), mean(&|_, phase| phase));
                assert_close(fast.mean_level(f64::from), mean(&|level, phase| level * phase));
                assert_close(fast.below_and_at_top().0, mean(&|level, _| u32::from(level < top)));
            }
        }
    }

    #[test]
    fn a_chain_without_a_top_is_cut_where_it_makes_no_difference() {
        let mean_level = |load, top| Stationary::of(&Uneven { load, top }).map(|chain| chain.mean_level(|_| 1.0));
        assert_close(mean_level(0.99, None).unwrap(), mean_level(0.99, Some(u32::MAX)).unwrap());
        assert_eq!(mean_level(1.01, None), None);
    }
}
