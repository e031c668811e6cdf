//! Which stretches of a history are simulated with jobs.

use rand::RngExt;
use sim_core::Stream;

use super::Strata;
use crate::experiment::outages::{History, Stretch};

/// The share of a replication's events that go to calms. The rest go to storms.
const CALM_SHARE: f64 = 1.0 / 3.0;

/// It simulates at least so many calms.
const LEAST_CALMS: f64 = 2.0;

/// A stretch to simulate, and for how many like it it stands.
pub(super) struct Pick {
    pub(super) start: f64,
    pub(super) seconds: f64,
    pub(super) last: u32,
    pub(super) weight: f64,
    pub(super) is_calm: bool,
}

impl Strata {
    pub(super) fn pick(&self, history: &mut History, stream: &mut Stream) -> Vec<Pick> {
        let mut picks = Vec::new();
        history.storms.sort_unstable_by(|a, b| a.area.total_cmp(&b.area));
        let sum = |of: &dyn Fn(&Stretch) -> f64| history.storms.iter().map(|it| it.weight * of(it)).sum::<f64>();
        // Neyman's allocation: in proportion to the effect, over the root of the cost. But the storms that hold much of the
        // effect are not left out for their cost, which would hide it.
        let root = |storm: &Stretch| self.cost(storm.seconds).sqrt();
        let (neyman, least) =
            ((1.0 - CALM_SHARE) * self.events / sum(&|it| it.area * root(it)), self.storms / sum(&|it| it.area));
        let chance = |storm: &Stretch| storm.weight * storm.area * least.max(neyman / root(storm));
        self.pick_from(&history.storms, false, &chance, stream, &mut picks);
        let count = (CALM_SHARE * self.events / self.cost(self.piece)).max(LEAST_CALMS);
        let step = history.calms.iter().flatten().map(|calm| calm.weight * calm.seconds).sum::<f64>() / count;
        for calms in &history.calms {
            self.pick_from(calms, true, &|calm| calm.weight * calm.seconds / step, stream, &mut picks);
        }
        picks
    }

    /// Lays the `chance` of the stretches end to end, and picks one at random from about each unit of it. A calm is first
    /// cut into equal pieces.
    fn pick_from(
        &self,
        stretches: &[Stretch],
        is_calm: bool,
        chance: &dyn Fn(&Stretch) -> f64,
        stream: &mut Stream,
        picks: &mut Vec<Pick>,
    ) {
        let pieces = |stretch: &Stretch| if is_calm { (stretch.seconds / self.piece).ceil() } else { 1.0 };
        let piece = |stretch: &Stretch, number: f64, weight: f64| {
            let (seconds, weight) = (stretch.seconds / pieces(stretch), stretch.weight * weight);
            Pick { start: stretch.start + number * seconds, seconds, last: stretch.last, weight, is_calm }
        };
        let is_sure = |stretch: &&Stretch| chance(stretch) >= pieces(stretch);
        for stretch in stretches.iter().filter(is_sure) {
            picks.extend((0..pieces(stretch) as u64).map(|number| piece(stretch, number as f64, 1.0)));
        }
        let others = || stretches.iter().filter(|stretch| !is_sure(stretch));
        let total: f64 = others().map(chance).sum();
        let count = total.round().max(1.0);
        let (step, mut block, mut passed) = (total / count, 0.0, 0.0);
        let mut point = step * stream.random::<f64>();
        for stretch in others() {
            let (whole, each) = (chance(stretch), chance(stretch) / pieces(stretch));
            while point < passed + whole && block < count {
                picks.push(piece(stretch, ((point - passed) / each).floor(), step / each));
                block += 1.0;
                point = step * (block + stream.random::<f64>());
            }
            passed += whole;
        }
    }
}
