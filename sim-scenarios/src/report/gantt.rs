use plotters::style::RGBColor;
use sim_mapreduce::cluster::{NodeState, Phase};

use super::figure::{Axis, Figure, Panel, Tile, colour};
use crate::document::Provenance;
use crate::output::format::number;
use crate::study::gantt::{Ending, Stretch};

/// The colours that the ways for a task to end leave for named stages.
const STAGE_STYLES: [usize; 4] = [0, 4, 2, 5];
const OTHER_STAGES: usize = 6;

/// Neighbouring jobs alternate between a colour and its tint.
fn tinted(RGBColor(red, green, blue): RGBColor, is_tint: bool) -> RGBColor {
    let [red, green, blue] =
        [red, green, blue].map(|channel| if is_tint { 255 - (255 - channel) / 5 * 3 } else { channel });
    RGBColor(red, green, blue)
}

pub(super) fn figure(stretch: &Stretch) -> Figure {
    let span = |from: f64, to: f64| (from.max(stretch.from) - stretch.from, to - stretch.from);
    let lanes = f64::from(stretch.lanes_per_node);
    let tile = |x, y, fill, label: &str| Tile { x, y, fill, text: String::new(), label: label.to_owned() };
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
    let mut named: Vec<_> = bars.iter().filter_map(|bar| Some((bar.run.stage, bar.stage.as_deref()?))).collect();
    named.sort_unstable();
    let mut names = Vec::new();
    for (_, name) in named {
        if names.len() < STAGE_STYLES.len() && !names.contains(&name) {
            names.push(name);
        }
    }
    let of_stage = |name| match names.iter().position(|&known| known == name) {
        Some(place) => (STAGE_STYLES[place], name),
        None => (OTHER_STAGES, "other stages"),
    };
    let bars = bars.into_iter().map(|bar| {
        let (style, label) = match (bar.ending, bar.run.phase) {
            (Ending::Interrupted, _) => (3, "interrupted"),
            (Ending::Failed, _) => (1, "failed"),
            (Ending::Killed, _) => (7, "killed"),
            (Ending::Normal, _) if let Some(name) = &bar.stage => of_stage(name),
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
        .of(Provenance::Simulated)
}
