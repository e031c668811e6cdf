//! The one way in which every figure shows what kind of number it draws.

use std::f64::consts::TAU;

use plotters::element::DashedPathElement;
use plotters::prelude::*;

use super::figure::colour;
use super::svg::{Area, DrawResult, PX};
use crate::document::{Absence, Provenance};

pub(super) type Pixel = (i32, i32);

/// About so many crosses stand on a measured line.
const CROSSES: usize = 14;

fn pen(ink: RGBColor, quarters_of_a_pixel: i32) -> ShapeStyle {
    ink.stroke_width((quarters_of_a_pixel * PX / 4) as u32)
}

/// Filled if simulated, an outline if exact, a dashed outline if approximate, and a cross if measured. Each style has
/// a shape as well as a colour, for print in grey.
pub(super) fn marker(area: &Area<'_>, (x, y): Pixel, style: usize, source: Option<Provenance>) -> DrawResult {
    let (ink, is_hollow) = (colour(style), matches!(source, Some(Provenance::Exact | Provenance::Approximate)));
    // An outline is the larger, so that it still shows around a filled marker.
    let unit = if is_hollow { 3 * PX / 2 } else { PX };
    let polygon = |shape: &[Pixel]| shape.iter().map(|(dx, dy)| (x + dx * unit, y + dy * unit)).collect();
    let corners: Vec<_> = match (source, style % 5) {
        (Some(Provenance::Measured), _) => {
            let stroke = |dy| PathElement::new([(x - 4 * PX, y - dy), (x + 4 * PX, y + dy)], pen(ink, 7));
            return [4 * PX, -4 * PX].into_iter().try_for_each(|dy| area.draw(&stroke(dy)));
        }
        (Some(Provenance::Approximate), 0) => {
            let rim = |part: f64| (3.5 * f64::from(unit) * part).round() as i32;
            (0..24)
                .map(|step| (f64::from(step) * TAU / 24.0).sin_cos())
                .map(|(dx, dy)| (x + rim(dx), y + rim(dy)))
                .collect()
        }
        (_, 0) => {
            return area.draw(&Circle::new((x, y), 7 * unit / 2, if is_hollow { pen(ink, 5) } else { ink.filled() }));
        }
        (_, 1) => polygon(&[(-3, -3), (3, -3), (3, 3), (-3, 3)]),
        (_, 2) => polygon(&[(0, -5), (4, 3), (-4, 3)]),
        (_, 3) => polygon(&[(0, -5), (4, 0), (0, 5), (-4, 0)]),
        _ => polygon(&[(0, 5), (4, -3), (-4, -3)]),
    };
    match source {
        Some(Provenance::Exact) => area.draw(&PathElement::new([&corners, &corners[..2]].concat(), pen(ink, 5))),
        Some(Provenance::Approximate) => {
            area.draw(&DashedPathElement::new([&corners, &corners[..1]].concat(), 3 * PX, 2 * PX, pen(ink, 6)))
        }
        _ => area.draw(&Polygon::new(corners, ink)),
    }
}

/// Bare if exact, dashed if approximate, and with crosses if measured. A simulated line lies in a band.
pub(super) fn line(area: &Area<'_>, path: &[Pixel], style: usize, source: Option<Provenance>) -> DrawResult {
    match source {
        Some(Provenance::Approximate) => {
            area.draw(&DashedPathElement::new(path.to_vec(), 7 * PX, 5 * PX, pen(colour(style), 7)))
        }
        Some(Provenance::Measured) => {
            area.draw(&PathElement::new(path, pen(colour(style), 4)))?;
            let stride = path.len().div_ceil(CROSSES).max(3);
            path.iter().skip(stride / 2).step_by(stride).try_for_each(|&at| marker(area, at, style, source))
        }
        _ => area.draw(&PathElement::new(path, pen(colour(style), 7))),
    }
}

/// The band of a simulated line whose intervals are too narrow to be seen.
pub(super) fn least_band(area: &Area<'_>, path: &[Pixel], style: usize) -> DrawResult {
    area.draw(&PathElement::new(path, colour(style).mix(0.2).stroke_width(6 * PX as u32)))
}

/// What is no result: a target, or a line that leads the eye.
pub(super) fn guide(area: &Area<'_>, path: &[Pixel], ink: RGBColor) -> DrawResult {
    area.draw(&DashedPathElement::new(path.to_vec(), 3 * PX / 2, 3 * PX, pen(ink, 5)))
}

/// A point so many pixels `along` the unit vector `(dx, dy)` from `(x, y)`, and so many `aside`.
fn towards((x, y): Pixel, (dx, dy): Pixel) -> impl Fn(Pixel) -> Pixel {
    move |(along, aside)| (x + (along * dx + aside * dy) * PX, y + (along * dy + aside * dx) * PX)
}

/// A bar at a bound, and an arrow in the `direction` of the truth.
pub(super) fn bound(area: &Area<'_>, at: Pixel, direction: Pixel, style: usize) -> DrawResult {
    let strokes: [&[Pixel]; 3] = [&[(0, -5), (0, 5)], &[(0, 0), (12, 0)], &[(8, -3), (12, 0), (8, 3)]];
    strokes.into_iter().try_for_each(|stroke| {
        let path: Vec<_> = stroke.iter().copied().map(towards(at, direction)).collect();
        area.draw(&PathElement::new(path, pen(colour(style), 6)))
    })
}

/// What joins a row of bounds.
pub(super) fn rim(area: &Area<'_>, path: &[Pixel], style: usize) -> DrawResult {
    area.draw(&PathElement::new(path, pen(colour(style), 4)))
}

/// For a place without a value, whose axis runs in `direction` between two `ends`: arrowheads at the far end if the
/// value has no limit, and else a pale stripe, since it may lie anywhere.
pub(super) fn void(area: &Area<'_>, reason: Absence, ends: [Pixel; 2], direction: Pixel, style: usize) -> DrawResult {
    match reason {
        Absence::Divergent(_) => [0, -5].into_iter().try_for_each(|tip| {
            let path = [(tip - 5, -5), (tip, 0), (tip - 5, 5)].map(towards(ends[1], direction));
            area.draw(&PathElement::new(path, pen(colour(style), 6)))
        }),
        _ => area.draw(&PathElement::new(ends, colour(style).mix(0.15).stroke_width(7 * PX as u32))),
    }
}
