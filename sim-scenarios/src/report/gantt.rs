use plotters::style::RGBColor;
use sim_mapreduce::cluster::{NodeState, Phase};

use super::figure::{Axis, Figure, Panel, Tile, colour};
use crate::output::format::number;
use crate::study::gantt::{Ending, Stretch};

/// Neighbouring jobs alternate between a colour and its tint.
fn tinted(RGBColor(red, green, blue): RGBColor, is_tint: bool) -> RGBColor {
    let [red, green, blue] =
        [red, green, blue].map(|channel| if is_tint { 255 - (255 - channel) / 5 * 3 } else { channel });
    RGBColor(red, green, blue)
}

pub(super) fn figure(stretch: &Stretch) -> Figure {
    let span = |from: f64, to: f64| (from.max(stretch.from) - stretch.from, to - stretch.from);
    let lanes = f64::from(stretch.lanes_per_node);
    let tile = |x, y, fill, label| Tile { x, y, fill, text: String::new(), label };
    let gaps = stretch.gaps.iter().map(|gap| {
        let (fill, label) = if gap.state == NodeState::Down {
            (RGBColor(45, 45, 45), "node down")
        } else {
            (RGBColor(225, 225, 225), "node absent or booting")
        };
        tile(span(gap.from, gap.to), (f64::from(gap.node) - 0.5, f64::from(gap.node) + 0.5), fill, label)
    });
    let mut bars: Vec<_> = stretch.bars.iter().collect();
    bars.sort_by_key(|bar| (bar.run.job % 2, bar.run.phase == Phase::Reduce));
    let bars = bars.into_iter().map(|bar| {
        let (style, label) = match (bar.ending, bar.run.phase) {
            (Ending::Interrupted, _) => (3, "interrupted"),
            (Ending::Failed, _) => (1, "failed"),
            (Ending::Killed, _) => (7, "killed"),
            (Ending::Normal, Phase::Map) => (0, "map"),
            (Ending::Normal, Phase::Reduce) => (4, "shuffle and reduce"),
        };
        let top = f64::from(bar.run.node) - 0.45 + 0.9 * f64::from(bar.lane) / lanes;
        tile(
            span(bar.from, bar.to),
            (top, top + 0.9 / lanes),
            tinted(colour(style), bar.run.job % 2 == 1 && bar.ending == Ending::Normal),
            label,
        )
    });
    let y = Axis::categories("node", (0..stretch.nodes).map(|node| node.to_string()), true);
    let x = Axis {
        range: Some(span(stretch.from, stretch.to)),
        ..Axis::new(format!("seconds after t = {} s", number(stretch.from)))
    };
    let caption = "A stretch of the first replication, with a lane for each slot of the first nodes. Consecutive jobs alternate in shade.";
    Figure::new("gantt", caption, x, vec![Panel { y, tiles: bars.chain(gaps).collect(), ..Panel::default() }])
}
