use std::collections::BTreeSet;

use rayon::prelude::*;
use sim_mapreduce::Metric;

use super::curves::{self, Curve};
use super::figure::{Axis, Figure, STYLES, plain};
use super::heat_map::{self, Side};
use super::svg::shortened;
use super::{Page, Report};
use crate::document::{Provenance, Value};
use crate::output::format::counted;
use crate::study::sweep::between::CurveSolver;
use crate::study::{Point, Prediction, Sweep};
use crate::text::sweep::{SweptPath, distinct};

/// The most figures for one metric.
const FIGURES: usize = 8;

/// Theory is solved at about so many places along the axis, and at no more than so many further ones in all.
const SMOOTH: usize = 48;
const MOST_BETWEEN: usize = 200;

/// Drawn besides the metrics that were asked for, if they vary.
const ALSO: [Metric; 5] = [
    Metric::ResponseTime,
    Metric::ResponseTimeP99,
    Metric::Throughput,
    Metric::ServiceAvailability,
    Metric::ClusterAvailability,
];

impl Report for Sweep {
    fn page(&self) -> Page {
        let varies = |metric: &Metric| self.extremes(*metric).is_some();
        let others = ALSO.into_iter().filter(|metric| !self.shown.contains(metric)).filter(varies);
        let layout = Layout::of(self);
        let of_metric = |metric| layout.figures(metric).into_iter().chain(layout.heat_map(metric));
        let figures = self.shown.iter().copied().chain(others).flat_map(of_metric).collect();
        Page::new(
            format!("{}: the effect of {}", self.name, layout.subject()),
            self,
            figures,
            vec![self.scenario.clone()],
        )
    }
}

/// The numeric path with the most values is the axis, and each setting of the others is a curve.
struct Layout<'a> {
    points: &'a [Point],
    /// The axis is first.
    paths: Vec<SweptPath<'a>>,
    /// Further points along the axis, which have only theory.
    between: Vec<Point>,
}

impl<'a> Layout<'a> {
    fn of(sweep: &'a Sweep) -> Self {
        let points = &sweep.points;
        let mut paths = sweep.named_paths();
        let rank = |at: &usize| (paths[*at].field.is_numeric && paths[*at].values.len() > 1, paths[*at].values.len());
        if let Some(axis) = (0..paths.len()).max_by_key(rank) {
            paths[..=axis].rotate_right(1);
        }
        let mut layout = Self { points, paths, between: Vec::new() };
        layout.between = CurveSolver::of(sweep).map(|between| layout.fill(&between)).unwrap_or_default();
        layout
    }

    fn fill(&self, between: &CurveSolver) -> Vec<Point> {
        let Some((axis, others)) = self.paths.split_first().filter(|paths| paths.0.field.is_numeric) else {
            return Vec::new();
        };
        let rest = |point: &Point| Vec::from_iter(others.iter().map(|path| point.value(path.path)));
        let mut points = Vec::from_iter(self.points.iter().map(|point| (rest(point), place(axis, point), point)));
        points.sort_by(|a, b| a.0.cmp(&b.0).then(a.1.total_cmp(&b.1)));
        let steps = (SMOOTH / axis.values.len()).min(MOST_BETWEEN / points.len().max(1));
        let is_log = self.x(axis).log;
        let fill = |pair: &[(Vec<String>, f64, &Point)]| {
            let (from, to) = (pair[0].1, pair[1].1);
            let at = |share: f64| if is_log { from * (to / from).powf(share) } else { from + share * (to - from) };
            let values = (1..steps).map(|step| axis.field.amount_at(at(step as f64 / steps as f64)));
            between.points([pair[0].2, pair[1].2], axis.path, &Vec::from_iter(values))
        };
        points.par_windows(2).flat_map_iter(fill).collect()
    }

    /// None unless just two numbers vary, each by itself.
    fn heat_map(&self, metric: Metric) -> Option<Figure> {
        let [x, y] = Vec::from_iter(self.paths.iter().filter(|path| path.values.len() > 1))[..] else { return None };
        (x.field.is_numeric && y.field.is_numeric && self.points.len() > x.values.len()).then_some(())?;
        let side = |path: &SweptPath<'_>| {
            let mut places = Vec::from_iter(self.points.iter().map(|point| place(path, point)));
            places.sort_by(f64::total_cmp);
            places.dedup();
            Side { label: path.field.label(), places }
        };
        let value = |point: &Point| {
            let of = |model: &Prediction| Some(Value::theory(predicted(model, metric)?, metric.unit(), model.exact));
            let absent = || Some(Value { amount: Err(point.absence(metric)?), ..Value::of(metric, None) });
            simulated(point, metric).or_else(|| point.models.iter().find_map(of)).or_else(absent)
        };
        let cells = self.points.iter().filter_map(|point| Some(([x, y].map(|path| place(path, point)), value(point)?)));
        let name = format!("{}-map", metric.name().replace('_', "-"));
        Some(heat_map::figure(name, Axis::telling(metric), [x, y].map(side), cells.collect()))
    }

    fn subject(&self) -> String {
        let names: Vec<_> = self.paths.iter().map(|path| path.field.name.as_str()).collect();
        if (1..=3).contains(&names.len()) { names.join(" and ") } else { counted(names.len() as u64, "setting") }
    }

    fn figures(&self, metric: Metric) -> Vec<Figure> {
        let Some((axis, others)) = self.paths.split_first() else { return Vec::new() };
        // A path that moves with the axis makes no curve of its own.
        let is_free = |path: &&SweptPath<'_>| {
            distinct(self.points, |point| format!("{}\n{}", point.value(axis.path), point.value(path.path))).len()
                > axis.values.len()
        };
        let free: Vec<_> = others.iter().filter(is_free).collect();
        let label = |point: &Point, word: fn(&SweptPath<'a>, &Point) -> String| {
            free.iter().map(|path| word(path, point)).collect::<Vec<_>>().join(", ")
        };
        // Labels that were cut short could come out alike.
        let is_long =
            self.points.iter().map(|point| label(point, SweptPath::setting)).any(|label| shortened(&label) != label);
        let group = |point: &Point| label(point, if is_long { SweptPath::value } else { SweptPath::setting });
        let groups = distinct(self.points, group);
        let curves = groups.iter().take(FIGURES * STYLES).enumerate().flat_map(|(index, name)| {
            let points =
                self.points.iter().map(|point| (point, false)).chain(self.between.iter().map(|point| (point, true)));
            let points = points.filter(|(point, _)| group(point) == *name);
            let mut points: Vec<_> =
                points.map(|(point, is_between)| (place(axis, point), point, is_between)).collect();
            points.sort_by(|a, b| a.0.total_cmp(&b.0));
            let label = if is_long { format!("({}) {name}", index + 1) } else { name.clone() };
            if groups.len() > 1 { vec![best_curve(label, &points, metric)] } else { every_curve(&points, metric) }
        });
        let curves: Vec<_> = curves.filter(|curve| !curve.is_empty()).collect();
        let names: Vec<_> = free.iter().map(|path| path.field.name.as_str()).collect();
        let key = format!("The legend gives {}.", names.join(", "));
        let rest =
            format!("The figures hold the first {} of {} curves; the table has all.", FIGURES * STYLES, groups.len());
        let parts = curves.chunks(curves.len().div_ceil(curves.len().div_ceil(STYLES).max(1)).max(1));
        let figure = |(curves, number): (&[Curve], u32)| {
            let name = metric.name().replace('_', "-") + &if number > 1 { format!("-{number}") } else { String::new() };
            self.figure(name, axis, metric, curves).noting(is_long, &key).noting(groups.len() > FIGURES * STYLES, &rest)
        };
        parts.zip(1..).map(figure).collect()
    }

    fn figure(&self, name: String, axis: &SweptPath<'_>, metric: Metric, curves: &[Curve]) -> Figure {
        let (label, y) = (axis.field.label(), Axis::telling(metric));
        if !axis.field.is_numeric {
            let rows = Axis::categories(&label, axis.values.iter().map(|value| axis.field.quote(value)), true);
            return curves::in_rows(name, rows, y, curves);
        }
        curves::along(name, self.x(axis), y, curves)
    }

    fn x(&self, axis: &SweptPath<'_>) -> Axis {
        let (x, places) = (Axis::new(axis.field.label()), || self.points.iter().map(|point| place(axis, point)));
        if places().all(|place| place > 0.0) { x.log_if_wide(places()) } else { x }
    }
}

fn place(axis: &SweptPath<'_>, point: &Point) -> f64 {
    let value = point.value(axis.path);
    axis.field.place(&value).unwrap_or_else(|| axis.values.iter().position(|other| *other == value).unwrap_or(0) as f64)
}

/// A point with its place on the axis, and whether it lies between those of the sweep.
type Placed<'a> = (f64, &'a Point, bool);

/// An availability comes as its distance from 1.
fn simulated(point: &Point, metric: Metric) -> Option<Value> {
    let split = point.unavailability.get(&metric).map(|&lost| Value::of(metric, Some(lost)));
    split.or(point.simulated(metric).map(|value| if metric.is_availability() { value.complement() } else { value }))
}

/// Likewise.
fn predicted(model: &Prediction, metric: Metric) -> Option<f64> {
    model.unavailability.get(&metric).or(model.metrics.get(&metric)).copied()
}

/// The simulation's values, and the places that have none, beside `theory`.
fn with_simulation(theory: Curve, points: &[Placed<'_>], metric: Metric) -> Curve {
    let voids = points.iter().filter_map(|&(place, point, _)| Some((place, point.absence(metric)?))).collect();
    Curve { simulated: points.iter().map(|point| simulated(point.1, metric)?.drawn()).collect(), voids, ..theory }
}

/// At each point, the first model that is `chosen` and predicts `metric`.
fn theory(label: String, points: &[Placed<'_>], metric: Metric, chosen: impl Fn(&Prediction) -> bool) -> Curve {
    let values = |exact: bool| {
        let at = |point: &Point| {
            let model = point.models.iter().find(|model| chosen(model) && predicted(model, metric).is_some())?;
            predicted(model, metric).filter(|_| model.exact == exact).map(plain)
        };
        points.iter().map(|point| at(point.1)).collect()
    };
    let (places, is_between) = points.iter().map(|point| (point.0, point.2)).unzip();
    let (exact, approximate) = (values(true), values(false));
    Curve { label, places, is_between, simulated: Vec::new(), exact, approximate, voids: Vec::new() }
}

/// The simulation, with the best model at each point.
fn best_curve(label: String, points: &[Placed<'_>], metric: Metric) -> Curve {
    with_simulation(theory(label, points, metric, |_| true), points, metric)
}

/// The simulation, and each model by itself.
fn every_curve(points: &[Placed<'_>], metric: Metric) -> Vec<Curve> {
    let simulation =
        with_simulation(theory(Provenance::Simulated.name().to_owned(), points, metric, |_| false), points, metric);
    let mut seen = BTreeSet::new();
    let models = points
        .iter()
        .filter(|point| !point.2)
        .flat_map(|point| &point.1.models)
        .filter(|model| seen.insert(&model.model));
    let models = models.map(|model| theory(model.model.clone(), points, metric, |other| other.model == model.model));
    std::iter::once(simulation).chain(models).collect()
}
