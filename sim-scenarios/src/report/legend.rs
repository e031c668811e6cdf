//! The legend, in rows above the panels, where it can cover no data. It ends with a key to the kinds of number.

use plotters::prelude::*;
use plotters::style::text_anchor::{HPos, Pos, VPos};

use super::figure::{Figure, Mark, Series, colour, is_bound};
use super::svg::{Area, DrawResult, PX, RULE, font, shortened, text_width};
use super::symbol::{self, Pixel};
use crate::document::{Absence, Provenance};

const ROW: i32 = 20 * PX;
const SAMPLE: i32 = 26 * PX;
/// The style of the key, which no series has.
const GREY_DOT: usize = 15;

#[derive(Clone, Copy, PartialEq)]
enum Sample {
    Line(usize, Option<Provenance>),
    Marker(usize, Option<Provenance>),
    Bound(usize),
    Void(Absence),
    Guide(RGBColor),
    Vline,
    Tile(RGBColor),
    /// The label stands alone.
    Blank,
}

impl Sample {
    /// What stands for the values of `series` that are no bounds, if it has any.
    fn of(series: &Series, style: usize) -> Option<Self> {
        series.points.iter().any(|point| point.1.mean.is_finite() && !is_bound(&point.1)).then(|| match series.mark {
            Mark::Line if series.stretches().any(|length| length > 1) => Self::Line(style, series.source),
            Mark::Dotted => Self::Guide(colour(style)),
            _ => Self::Marker(style, series.source),
        })
    }

    fn draw(self, area: &Area<'_>, (x, y): Pixel) -> DrawResult {
        let (middle, across) = ((x + SAMPLE / 2, y), [(x, y), (x + SAMPLE / 2, y), (x + SAMPLE, y)]);
        match self {
            Self::Line(style, source) => {
                if source == Some(Provenance::Simulated) {
                    symbol::least_band(area, &across, style)?;
                }
                symbol::line(area, &across, style, source)
            }
            Self::Marker(style, source) => symbol::marker(area, middle, style, source),
            Self::Bound(style) => symbol::bound(area, (middle.0, y + 6 * PX), (0, -1), style),
            Self::Void(reason) => {
                symbol::void(area, reason, [(middle.0, y + 7 * PX), (middle.0, y - 6 * PX)], (0, -1), GREY_DOT)
            }
            Self::Guide(ink) => symbol::guide(area, &across, ink),
            Self::Vline => symbol::guide(area, &[(middle.0, y - 8 * PX), (middle.0, y + 8 * PX)], RULE),
            Self::Tile(fill) => {
                area.draw(&Rectangle::new([(x + 6 * PX, y - 5 * PX), (x + SAMPLE, y + 5 * PX)], fill.filled()))
            }
            Self::Blank => Ok(()),
        }
    }
}

impl Figure {
    fn series(&self) -> impl Iterator<Item = &Series> {
        self.panels.iter().flat_map(|panel| &panel.series)
    }

    /// What is drawn, by name.
    fn named(&self) -> Vec<(String, Sample)> {
        let series = self.series().filter_map(|series| {
            let bound = series.points.iter().any(|point| is_bound(&point.1)).then_some(Sample::Bound(series.style));
            Some((series.label.as_str(), Sample::of(series, series.style).or(bound)?))
        });
        let others = self.panels.iter().flat_map(|panel| {
            let hline = panel.hlines.first().map(|_| (panel.hline_label.as_str(), Sample::Guide(RULE)));
            let vline = panel.vlines.first().map(|_| (panel.vline_label.as_str(), Sample::Vline));
            let tiles = panel.tiles.iter().map(|tile| (tile.label.as_str(), Sample::Tile(tile.fill)));
            [(panel.tile_label.as_str(), Sample::Blank)].into_iter().chain(tiles).chain(hline).chain(vline)
        });
        series
            .chain(others)
            .filter(|entry| !entry.0.is_empty())
            .map(|(label, sample)| (label.to_owned(), sample))
            .collect()
    }

    /// The kinds of number that are drawn.
    fn key(&self) -> Vec<(String, Sample)> {
        let mut sources: Vec<_> =
            self.series().filter_map(|series| Some((series.source?, Sample::of(series, GREY_DOT)?))).collect();
        let has_bound = self.series().flat_map(|series| &series.points).any(|point| is_bound(&point.1));
        sources.extend(has_bound.then_some((Provenance::Bound, Sample::Bound(GREY_DOT))));
        sources.extend(self.source.filter(|_| sources.is_empty()).map(|source| (source, Sample::Blank)));
        sources.sort_by_key(|entry| entry.0);
        let voids = self.series().filter_map(|series| match series.mark {
            Mark::Void { reason, .. } => Some((reason.to_string(), Sample::Void(reason))),
            _ => None,
        });
        sources.into_iter().map(|(source, sample)| (source.name().to_owned(), sample)).chain(voids).collect()
    }
}

pub(super) struct Legend {
    entries: Vec<(String, Vec<Sample>, Pixel)>,
}

impl Legend {
    /// Lays out the entries of `figure` between `left` and `right`. Entries with one label are merged.
    pub(super) fn of(figure: &Figure, left: i32, right: i32) -> Self {
        let named = figure.named();
        let mut key = figure.key();
        key.retain(|entry| named.iter().all(|other| other.0 != entry.0));
        if !key.is_empty() {
            key.insert(0, ("Numbers:".to_owned(), Sample::Blank));
        }
        let mut entries: Vec<(String, Vec<Sample>, _)> = Vec::new();
        let mut y = 4 * PX - ROW / 2;
        for group in [named, key] {
            let mut x = right;
            for (label, sample) in group {
                let label = shortened(&label);
                match entries.iter_mut().find(|entry| entry.0 == label) {
                    Some(entry) if matches!(sample, Sample::Tile(_)) || entry.1.contains(&sample) => {}
                    Some(entry) => entry.1.push(sample),
                    None => {
                        let width =
                            if sample == Sample::Blank { 0 } else { SAMPLE } + text_width(&label) * 9 / 8 + 24 * PX;
                        (x, y) = if x + width > right && x > left { (left, y + ROW) } else { (x, y) };
                        entries.push((label, vec![sample], (x, y)));
                        x += width;
                    }
                }
            }
        }
        Self { entries }
    }

    pub(super) fn height(&self) -> i32 {
        self.entries.last().map_or(0, |entry| entry.2.1 + ROW / 2)
    }

    pub(super) fn draw(&self, area: &Area<'_>) -> DrawResult {
        for &(ref label, ref samples, (x, y)) in &self.entries {
            samples.iter().try_for_each(|sample| sample.draw(area, (x, y)))?;
            let indent = if samples[..] == [Sample::Blank] { 0 } else { SAMPLE + 6 * PX };
            area.draw(&Text::new(label.as_str(), (x + indent, y), font().pos(Pos::new(HPos::Left, VPos::Center))))?;
        }
        Ok(())
    }
}
