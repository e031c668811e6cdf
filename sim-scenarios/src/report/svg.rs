//! Draws a figure.

use std::collections::BTreeSet;

use plotters::coord::Shift;
use plotters::prelude::*;
use plotters::style::text_anchor::{HPos, Pos, VPos};
use sim_core::stats::Estimate;

use super::figure::{Figure, Mark, Panel, Series, colour, is_bound};
use super::legend::Legend;
use super::scale::Scale;
use super::symbol::{self, Pixel};
use crate::document::Provenance;
use crate::output::printable;

/// Plotters rounds to whole units, so a pixel is several, which keeps curves smooth in print.
pub(super) const PX: i32 = 4;
const WIDTH: i32 = 720 * PX;
const RIGHT: i32 = 20 * PX;
const BOTTOM: i32 = 46 * PX;
const GAP: i32 = 9 * PX;
/// A line of bounds has at most so many arrows.
const ARROWS: usize = 6;
const LONGEST_LABEL: usize = 56;
/// The ink of targets and other straight guides.
pub(super) const RULE: RGBColor = RGBColor(40, 40, 40);

pub(super) type Area<'a> = DrawingArea<SVGBackend<'a>, Shift>;
pub(super) type DrawResult = Result<(), DrawingAreaErrorKind<std::io::Error>>;
type Chart<'a, 'b> = ChartContext<'a, SVGBackend<'b>, Cartesian2d<Scale, Scale>>;

pub(super) fn font() -> TextStyle<'static> {
    ("Helvetica, Arial, sans-serif", 16 * PX).into_font().color(&RGBColor(30, 30, 30))
}

/// A guess, since the reader's fonts are unknown.
pub(super) fn text_width(text: &str) -> i32 {
    text.chars().count() as i32 * 13 * PX / 2
}

/// Users' text as a label: printable, and short enough to fit.
pub(super) fn shortened(text: &str) -> String {
    let text: Vec<_> = printable(text).chars().collect();
    match text.len().checked_sub(LONGEST_LABEL) {
        Some(over @ 1..) => {
            text[..LONGEST_LABEL / 2].iter().chain(&['…']).chain(&text[LONGEST_LABEL / 2 + over + 1..]).collect()
        }
        _ => text.into_iter().collect(),
    }
}

impl Panel {
    /// Every coordinate along one axis that should be in view.
    fn extent(&self, horizontal: bool) -> impl Iterator<Item = f64> {
        let of_series =
            self.series.iter().flat_map(move |series| {
                let is_value = series.mark.is_across() == horizontal;
                let is_void = matches!(series.mark, Mark::Void { .. });
                let shown = series.points.iter().filter(move |point| is_void || point.1.mean.is_finite());
                shown.flat_map(move |&(place, value)| {
                    if is_value { [Some(value.mean), value.low, value.high] } else { [Some(place), None, None] }
                })
            });
        of_series.flatten().chain(if horizontal { &self.vlines } else { &self.hlines }.iter().copied())
    }
}

impl Figure {
    pub(crate) fn svg(&self) -> String {
        let usual = if self.panels.len() > 1 { 135 * PX } else { 330 * PX };
        let heights: Vec<_> = self
            .panels
            .iter()
            .map(|panel| {
                if panel.y.ticks.is_empty() {
                    usual
                } else if self.panels.len() > 1 {
                    ((panel.y.ticks.len() * 24).max(panel.series.len() * 11) as i32 + 10) * PX
                } else {
                    // Markers that share a row need room to stand apart.
                    let styles: BTreeSet<_> = panel.series.iter().map(|series| series.style).collect();
                    let is_shared =
                        panel.series.iter().flat_map(|series| &series.points).any(|point| point.0.fract() != 0.0);
                    let row = if is_shared { (11 * styles.len() as i32).max(17) } else { 17 };
                    (panel.y.ticks.len() as i32 * row + 70).max(if panel.tiles.is_empty() { 0 } else { 280 }) * PX
                }
            })
            .zip(&self.panels)
            .map(|(height, panel)| height.max(text_width(&shortened(&panel.y.label)) * 5 / 4))
            .collect();
        let scales: Vec<_> = self
            .panels
            .iter()
            .map(|panel| Scale::fit(&panel.y, panel.extent(false), if self.panels.len() > 1 { 5 } else { 9 }))
            .collect();
        let widest = scales.iter().flat_map(|scale| &scale.ticks).map(|tick| text_width(&shortened(&tick.1))).max();
        let left = widest.unwrap_or(0) + 40 * PX;
        let legend = Legend::of(self, left.min(80 * PX), WIDTH - RIGHT);
        let height = legend.height() + heights.iter().sum::<i32>() + BOTTOM;
        let mut svg = String::new();
        let draw = |root: Area<'_>| {
            root.fill(&WHITE)?;
            legend.draw(&root)?;
            let x = Scale::fit(&self.x, self.panels.iter().flat_map(|panel| panel.extent(true)), 10);
            let mut rest = root.split_vertically(legend.height()).1;
            for (index, ((panel, y), height)) in self.panels.iter().zip(scales).zip(heights).enumerate() {
                let bottom = if index + 1 == self.panels.len() { BOTTOM } else { 0 };
                let area;
                (area, rest) = rest.split_vertically(height + bottom);
                let mut builder = ChartBuilder::on(&area);
                builder
                    .margin_top(GAP)
                    .margin_right(RIGHT)
                    .margin_left(4 * PX)
                    .y_label_area_size(left)
                    .x_label_area_size(bottom);
                let mut chart = builder.build_cartesian_2d(x.clone(), y)?;
                draw_frame(&mut chart, &self.x.label, panel)?;
                draw_data(&chart, &root, panel)?;
            }
            root.present()
        };
        draw(SVGBackend::with_string(&mut svg, (WIDTH as u32, height as u32)).into_drawing_area())
            .expect("drawing to a string cannot fail");
        let size = |scale: i32| format!("width=\"{}\" height=\"{}\"", WIDTH / scale, height / scale);
        svg.replacen(&size(1), &size(PX), 1).replace(" opacity=\"1\"", "")
    }
}

fn draw_frame(chart: &mut Chart<'_, '_>, x_label: &str, panel: &Panel) -> DrawResult {
    let mut mesh = chart.configure_mesh();
    if !panel.tiles.is_empty() {
        mesh.disable_mesh();
    }
    mesh.bold_line_style(RGBColor(230, 230, 230).stroke_width(PX as u32))
        .axis_style(RGBColor(90, 90, 90).stroke_width(PX as u32))
        .set_all_tick_mark_size(4 * PX)
        .label_style(font())
        .axis_desc_style(font())
        .x_desc(shortened(x_label))
        .y_desc(shortened(&panel.y.label))
        .draw()
}

fn draw_data(chart: &Chart<'_, '_>, root: &Area<'_>, panel: &Panel) -> DrawResult {
    for tile in &panel.tiles {
        let corners = [(tile.x.0, tile.y.0), (tile.x.1, tile.y.1)].map(|corner| chart.backend_coord(&corner));
        let [(left, right), (top, bottom)] =
            [(corners[0].0, corners[1].0), (corners[0].1, corners[1].1)].map(|(a, b)| (a.min(b), a.max(b)));
        // A hairline of white parts it from its neighbours.
        root.draw(&Rectangle::new(
            [(left, top + PX / 2), ((right - PX / 2).max(left + 1), bottom - PX / 2)],
            tile.fill.filled(),
        ))?;
        let ink = if u32::from(tile.fill.0) + u32::from(tile.fill.1) < 250 { &WHITE } else { &BLACK };
        if !tile.text.is_empty() {
            let centre = (left.midpoint(right), top.midpoint(bottom));
            root.draw(&Text::new(
                tile.text.as_str(),
                centre,
                font().color(ink).pos(Pos::new(HPos::Center, VPos::Center)),
            ))?;
        }
    }
    let (x, y) = (chart.x_range(), chart.y_range());
    let hlines = panel.hlines.iter().map(|&level| [(x.start, level), (x.end, level)]);
    for ends in hlines.chain(panel.vlines.iter().map(|&place| [(place, y.start), (place, y.end)])) {
        symbol::guide(root, &ends.map(|end| chart.backend_coord(&end)), RULE)?;
    }
    panel.series.iter().try_for_each(|series| draw_series(chart, root, series))
}

/// A line without the points inside its level stretches, which only make the file larger.
fn corners(line: impl Iterator<Item = Pixel>) -> Vec<Pixel> {
    let mut kept: Vec<Pixel> = Vec::new();
    for point in line {
        if matches!(kept[..], [.., before, last] if before.1 == point.1 && last.1 == point.1) {
            kept.pop();
        }
        kept.push(point);
    }
    kept
}

fn draw_series(chart: &Chart<'_, '_>, root: &Area<'_>, series: &Series) -> DrawResult {
    let &Series { style, mark, source, .. } = series;
    let (ink, axes) = (colour(style), chart.as_coord_spec());
    let at = |place: f64, value: f64| if mark.is_across() { (value, place) } else { (place, value) };
    let pixel = |place: f64, value: f64| chart.backend_coord(&at(place, value));
    let towards = |sign: i32| if mark.is_across() { (sign, 0) } else { (0, -sign) };
    let can_show = |(x, y)| axes.x_spec().can_show(x) && axes.y_spec().can_show(y);
    // A marker that is too low for a logarithmic axis sits on its edge.
    let is_marker = matches!(mark, Mark::Points | Mark::Across);
    let is_shown = |&(place, value): &(f64, Estimate)| {
        can_show(at(place, if is_marker && value.mean >= 0.0 { f64::MAX } else { value.mean }))
    };
    if let Mark::Void { reason, .. } = mark {
        let ends = |place| [f64::MIN, f64::MAX].map(|value| pixel(place, value));
        return series.points.iter().try_for_each(|point| symbol::void(root, reason, ends(point.0), towards(1), style));
    }
    for bounds in series.points.split(|point| mark == Mark::Dotted || !is_shown(point) || !is_bound(&point.1)) {
        let path: Vec<_> = bounds.iter().map(|&(place, value)| pixel(place, value.mean)).collect();
        let is_joined = mark == Mark::Line && path.len() > 1;
        if is_joined {
            symbol::rim(root, &path, style)?;
        }
        for (&at, point) in path.iter().zip(bounds).step_by(if is_joined { path.len().div_ceil(ARROWS) } else { 1 }) {
            symbol::bound(root, at, towards(if point.1.low.is_some() { 1 } else { -1 }), style)?;
        }
    }
    for stretch in series.points.split(|point| !is_shown(point) || is_bound(&point.1)) {
        let line = stretch.iter().map(|&(place, value)| pixel(place, value.mean));
        let bars = stretch
            .iter()
            .filter_map(|&(place, value)| value.interval().map(|(low, high)| [pixel(place, low), pixel(place, high)]));
        match mark {
            Mark::Line if stretch.len() > 1 => {
                let line = corners(line);
                if bars.clone().any(|[low, high]| low.1 - high.1 > 6 * PX) {
                    let band = corners(bars.clone().map(|bar| bar[0]).chain(bars.rev().map(|bar| bar[1])));
                    root.draw(&Polygon::new(band, ink.mix(0.2)))?;
                } else if source == Some(Provenance::Simulated) {
                    symbol::least_band(root, &line, style)?;
                }
                symbol::line(root, &line, style, source)?;
            }
            Mark::Dotted => symbol::guide(root, &line.collect::<Vec<_>>(), ink)?,
            Mark::Ticks => {
                for (x, y) in line {
                    root.draw(&PathElement::new([(x, y - 4 * PX), (x, y + 4 * PX)], ink.stroke_width(PX as u32)))?;
                }
            }
            _ => {
                for bar in bars {
                    root.draw(&PathElement::new(bar, ink.stroke_width(7 * PX as u32 / 4)))?;
                }
                line.into_iter().try_for_each(|point| symbol::marker(root, point, style, source))?;
            }
        }
    }
    Ok(())
}
