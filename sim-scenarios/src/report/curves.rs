//! Simulation and theory along one axis, drawn so that no curve is lost and the caption tells what is there.

use sim_core::stats::Estimate;

use super::figure::{Axis, Figure, Mark, Panel, STYLES, Series, plain};
use crate::document::{Absence, Provenance};

/// Curves that are closer than this share of the figure's height cannot be told apart.
const HAIRLINE: f64 = 0.004;

/// A value at each of a curve's places.
pub(super) type Values = Vec<Option<Estimate>>;

/// What has one colour and one entry in the legend.
pub(super) struct Curve {
    pub(super) label: String,
    /// They rise.
    pub(super) places: Vec<f64>,
    /// For each, whether it is there only to smooth theory, so that a line goes on where it has no value.
    pub(super) is_between: Vec<bool>,
    pub(super) simulated: Values,
    pub(super) exact: Values,
    pub(super) approximate: Values,
    /// The places that have no value, and why.
    pub(super) voids: Vec<(f64, Absence)>,
}

fn has(values: &Values) -> bool {
    values.iter().any(Option::is_some)
}

impl Curve {
    pub(super) fn is_empty(&self) -> bool {
        !has(&self.simulated) && !self.has_theory() && self.voids.is_empty()
    }

    fn has_theory(&self) -> bool {
        has(&self.exact) || has(&self.approximate)
    }

    fn series(&self, values: &Values, style: usize, mark: Mark, shift: f64) -> Series {
        let points = self
            .places
            .iter()
            .zip(values)
            .zip(&self.is_between)
            .filter(|(point, is_between)| point.1.is_some() || !**is_between);
        let points = points.map(|((place, value), _)| (place + shift, value.unwrap_or(plain(f64::NAN))));
        Series::new(&self.label, style, mark, points)
    }

    fn voids(&self, style: usize, is_across: bool, shift: f64) -> impl Iterator<Item = Series> {
        self.voids.iter().map(move |&(place, reason)| {
            Series::new("", style, Mark::Void { reason, is_across }, [(place + shift, plain(f64::NAN))])
        })
    }

    /// At each place, the simulated value and theory's.
    fn pairs(&self) -> impl Iterator<Item = [Option<f64>; 2]> {
        let at = |values: &Values, index: usize| Some(values.get(index).copied()??.mean);
        (0..self.places.len())
            .map(move |index| [at(&self.simulated, index), at(&self.exact, index).or(at(&self.approximate, index))])
    }

    fn means(&self) -> impl Iterator<Item = f64> {
        self.pairs().flatten().flatten()
    }

    /// Whether its simulated values coincide with those of `other`, and whether its theory does.
    fn likeness(&self, other: &Self, is_close: impl Fn(f64, f64) -> bool) -> [bool; 2] {
        let is_alike =
            |own: Option<f64>, other: Option<f64>| own.zip(other).map_or(own == other, |(a, b)| is_close(a, b));
        [0, 1].map(|part| {
            self.places == other.places
                && self.pairs().zip(other.pairs()).all(|(own, other)| is_alike(own[part], other[part]))
        })
    }
}

/// At most [`STYLES`] curves over a numeric axis: markers for the simulation, and lines for theory.
pub(super) fn along(name: String, x: Axis, y: Axis, curves: &[Curve]) -> Figure {
    let y = y.log_if_wide(curves.iter().flat_map(Curve::means));
    let height = |value: f64| if y.log { value.max(f64::MIN_POSITIVE).ln() } else { value };
    let heights = curves.iter().flat_map(Curve::means).filter(|&value| value > 0.0 || !y.log).map(height);
    let (least, most) = heights.fold((f64::MAX, f64::MIN), |span, next| (span.0.min(next), span.1.max(next)));
    let is_close = |a, b| (height(a) - height(b)).abs() <= HAIRLINE * (most - least) + 1e-12 * most.abs();
    let (mut lines, mut markers, mut twins) = (Vec::new(), Vec::new(), Vec::new());
    for (index, curve) in curves.iter().enumerate() {
        // One would hide the other, so both are drawn alike and the caption says so.
        let likeness = |other: &Curve| curve.likeness(other, is_close);
        let twin = curves[..index].iter().position(|other| likeness(other) == [true; 2]);
        // Dashes can be seen on a solid line of another colour, though.
        let is_hidden = |other: &Curve| has(&curve.simulated) || has(&curve.exact) == has(&other.exact);
        let hider = curves[..index].iter().position(|other| likeness(other) == [true; 2] && is_hidden(other));
        let style = hider.unwrap_or(index);
        let same_theory = curves[..index].iter().find(|other| curve.has_theory() && likeness(other)[1]);
        twins.extend(same_theory.or(twin.map(|twin| &curves[twin])).map(|other| match twin {
            Some(twin) => format!("“{}” coincides with “{}”.", curve.label, curves[twin].label),
            None => format!("“{}” has the same theory as “{}”.", curve.label, other.label),
        }));
        let mut draw = |values: &Values, source| {
            lines.extend(has(values).then(|| curve.series(values, style, Mark::Line, 0.0).of(source)));
        };
        // Where a model is exact only in part, its dashes run on along the solid stretch and leave no gap.
        let theory = curve.exact.iter().zip(&curve.approximate).map(|(exact, approximate)| exact.or(*approximate));
        draw(&theory.filter(|_| has(&curve.approximate)).collect(), Provenance::Approximate);
        draw(&curve.exact, Provenance::Exact);
        if curve.places.len() > 1 && !has(&curve.exact) {
            lines.push(Series { label: String::new(), ..curve.series(&curve.simulated, style, Mark::Dotted, 0.0) });
        }
        markers.push(curve.series(&curve.simulated, style, Mark::Points, 0.0).of(Provenance::Simulated));
        markers.extend(curve.voids(style, false, 0.0));
    }
    lines.sort_by_key(|line| line.source == Some(Provenance::Approximate));
    // The simulation is joined up only where no exact curve runs through it.
    if curves.iter().any(|curve| has(&curve.exact) && !has(&curve.simulated)) {
        lines.retain(|line| line.mark != Mark::Dotted);
    }
    let is_drawn = |source| lines.iter().any(|line| line.source == source && line.stretches().any(|length| length > 1));
    let has_lone = lines.iter().any(|line| line.mark != Mark::Dotted && line.stretches().any(|length| length == 1));
    let key = [
        (curves.iter().any(|curve| has(&curve.simulated)), "Filled markers are simulated."),
        (is_drawn(None), "Dotted lines only join them."),
        (is_drawn(Some(Provenance::Exact)), "Solid lines are exact theory."),
        (is_drawn(Some(Provenance::Approximate)), "Dashed lines are approximate theory."),
        (has_lone, "Hollow markers are theory at a single point."),
    ];
    let caption = sentences(key).chain(twins).collect::<Vec<_>>().join(" ");
    Figure::new(name, caption, x, vec![Panel::new(y, markers.into_iter().chain(lines).collect())])
}

/// At most [`STYLES`] curves over named settings, which have a row each.
pub(super) fn in_rows(name: String, rows: Axis, values: Axis, curves: &[Curve]) -> Figure {
    debug_assert!(curves.len() <= STYLES);
    let series = curves.iter().enumerate().flat_map(|(style, curve)| {
        let shift = 0.7 * ((style as f64 + 0.5) / curves.len() as f64 - 0.5);
        let draw = |(values, source)| curve.series(values, style, Mark::Across, shift).of(source);
        let parts = [
            (&curve.simulated, Provenance::Simulated),
            (&curve.exact, Provenance::Exact),
            (&curve.approximate, Provenance::Approximate),
        ];
        parts.map(draw).into_iter().chain(curve.voids(style, true, shift))
    });
    let key = [
        (curves.iter().any(|curve| has(&curve.simulated)), "Filled markers are simulated."),
        (curves.iter().any(Curve::has_theory), "Hollow markers are theory."),
    ];
    let x = values.log_if_wide(curves.iter().flat_map(Curve::means));
    Figure::new(name, sentences(key).collect::<Vec<_>>().join(" "), x, vec![Panel::new(rows, series.collect())])
}

fn sentences<const N: usize>(key: [(bool, &str); N]) -> impl Iterator<Item = String> {
    key.into_iter().filter(|entry| entry.0).map(|entry| entry.1.to_owned())
}
