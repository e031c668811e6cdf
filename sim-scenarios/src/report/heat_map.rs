//! A metric over two numbers, as a grid of shaded cells.

use plotters::style::RGBColor;

use super::figure::{Axis, Figure, Panel, Tile};
use crate::document::{Provenance, Value};
use crate::output::format::{brief, tidy};

/// From the lowest values to the highest. They darken steadily, so that they also read in grey.
const SHADES: [RGBColor; 7] = [
    RGBColor(253, 248, 214),
    RGBColor(212, 234, 186),
    RGBColor(150, 210, 184),
    RGBColor(92, 178, 190),
    RGBColor(50, 138, 184),
    RGBColor(38, 92, 160),
    RGBColor(24, 48, 112),
];
const NO_ESTIMATE: RGBColor = RGBColor(205, 205, 205);

/// A grid of up to so many columns and rows has room for a number in each cell, and for a tick at each.
const ROOM: [usize; 2] = [10, 20];

/// One side of the grid: its label, and the rising places of its cells.
pub(super) struct Side {
    pub(super) label: String,
    pub(super) places: Vec<f64>,
}

impl Side {
    fn axis(&self, room: usize) -> Axis {
        let mut axis = Axis::categories(&self.label, self.places.iter().map(|&place| brief(tidy(place), 4)), false);
        axis.ticks = axis.ticks.into_iter().step_by(self.places.len().div_ceil(room)).collect();
        axis
    }

    /// The two edges of the cell at `place`.
    fn edges(&self, place: f64) -> (f64, f64) {
        let cell = self.places.partition_point(|&other| other < place) as f64;
        (cell - 0.5, cell + 0.5)
    }
}

/// The `cells` each have their places on the two `sides`. `of` names their values.
pub(super) fn figure(name: String, of: Axis, sides: [Side; 2], mut cells: Vec<([f64; 2], Value)>) -> Figure {
    let estimate = |value: &Value| value.drawn().filter(|_| value.is_point()).map(|it| it.mean);
    // The legend names the shades in the order of the cells.
    cells.sort_by(|a, b| estimate(&a.1).unwrap_or(f64::INFINITY).total_cmp(&estimate(&b.1).unwrap_or(f64::INFINITY)));
    let estimates = || cells.iter().filter_map(|cell| estimate(&cell.1));
    // A few shades show far less than an axis does, so they turn logarithmic at the root of its range.
    let of = of.log_if_wide(estimates().map(|value| value * value));
    let height = |value: f64| if of.log { value.ln() } else { value };
    let heights = estimates().map(height).filter(|height| height.is_finite());
    let (least, most) = heights.fold((f64::INFINITY, f64::NEG_INFINITY), |span, it| (span.0.min(it), span.1.max(it)));
    let step = (most - least) / SHADES.len() as f64;
    let shade = |value: f64| (((height(value) - least) / step) as usize).min(SHADES.len() - 1);
    // As few figures as tell the ends of a shade apart.
    let figures = if of.log || step == 0.0 { 2 } else { ((most.abs() / step).log10().ceil() as usize + 1).clamp(2, 5) };
    let has_room = sides.iter().zip(ROOM).all(|(side, room)| side.places.len() <= room);
    let tile = |&([x, y], value): &([f64; 2], Value)| {
        let (fill, label) = match (estimate(&value), value.amount) {
            (Some(own), _) => {
                let alike = || estimates().filter(|&other| shade(other) == shade(own));
                let mut ends =
                    Vec::from_iter([alike().next(), alike().next_back()].map(|end| brief(end.unwrap_or(own), figures)));
                ends.dedup();
                (SHADES[shade(own)], ends.join(" to "))
            }
            (None, Ok(_)) => (NO_ESTIMATE, "only a bound".to_owned()),
            (None, Err(absence)) => (RGBColor(235, 235, 235), absence.to_string()),
        };
        let text = value.drawn().filter(|_| has_room).map(|drawn| {
            let sign = match value.source {
                Provenance::Bound if drawn.low.is_some() => "≥",
                Provenance::Bound => "≤",
                Provenance::Approximate => "≈",
                _ => "",
            };
            format!("{sign}{}", brief(drawn.mean, if drawn.mean < 0.01 && of.log { 2 } else { figures.max(3) }))
        });
        Tile { x: sides[0].edges(x), y: sides[1].edges(y), fill, text: text.unwrap_or_default(), label }
    };
    let (tiles, tile_label) = (cells.iter().map(tile).collect(), format!("{}:", of.label));
    let panel = Panel { y: sides[1].axis(ROOM[1]), tiles, tile_label, ..Panel::default() };
    let sources = || cells.iter().filter(|cell| cell.1.is_point()).map(|cell| cell.1.source);
    let source = sources().find(|&it| it == Provenance::Approximate).or(sources().next()).unwrap_or(Provenance::Bound);
    let is_mixed = sources().any(|other| other != source);
    Figure::new(name, format!("A darker cell has a higher {}.", of.label), sides[0].axis(ROOM[0]), vec![panel])
        .of(source)
        .noting(of.log, "The shades are logarithmic.")
        .noting(is_mixed, "Some cells are exact, and some approximate.")
}
