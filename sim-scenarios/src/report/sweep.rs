use std::collections::BTreeSet;

use sim_core::stats::Estimate;
use sim_mapreduce::Metric;

use super::figure::{Axis, Figure, Mark, Panel, STYLES, Series, plain};
use super::{Page, Report};
use crate::output::format::{counted, number};
use crate::study::{Point, Prediction, Sweep, Verdict, telling};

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
        let varies = |metric: &Metric| self.extremes(*metric).is_some_and(|[least, most]| least.1 < most.1);
        let others = ALSO.into_iter().filter(|metric| !self.shown.contains(metric)).filter(varies);
        let figures = self.shown.iter().copied().chain(others).map(|metric| self.curves(metric)).collect();
        let ranges = self.shown.iter().filter_map(|&metric| {
            let [least, most] =
                self.extremes(metric)?.map(|(point, value)| format!("{} at {}", number(value), point.label()));
            Some(format!(
                "Over {}, {} goes from {least} to {most}.",
                counted(self.points.len() as u64, "point"),
                Axis::of(metric).label
            ))
        });
        let [agree, differ, open] = self.exact_verdicts();
        let verdicts = (agree + differ + open > 0).then(|| {
            format!("The exact models agree in {agree} of their checks, differ in {differ} and leave {open} open.")
        });
        Page::new(
            format!("{}: a sweep", self.name),
            self,
            ranges.chain(verdicts).collect(),
            figures,
            vec![self.scenario.clone()],
        )
    }
}

/// The simulation's value, or else the best model's.
fn best(point: &Point, metric: Metric) -> Option<f64> {
    let simulated = point.metrics.get(&metric).copied().flatten().map(|estimate| estimate.mean);
    simulated.or_else(|| point.models.iter().find_map(|model| model.metrics.get(&metric).copied()))
}

impl Sweep {
    /// How many checks of exact models agree, differ and are inconclusive.
    pub(crate) fn exact_verdicts(&self) -> [usize; 3] {
        let exact = || self.points.iter().flat_map(|point| &point.models).filter(|model| model.exact);
        [Verdict::Agrees, Verdict::Differs, Verdict::Inconclusive]
            .map(|verdict| exact().map(|model| model.count(verdict)).sum())
    }

    fn extremes(&self, metric: Metric) -> Option<[(&Point, f64); 2]> {
        let values = || self.points.iter().filter_map(|point| Some((point, best(point, metric)?)));
        Some([values().min_by(|a, b| a.1.total_cmp(&b.1))?, values().max_by(|a, b| a.1.total_cmp(&b.1))?])
    }

    /// The distinct values of a function of the points, as they first appear.
    fn distinct(&self, of: impl Fn(&Point) -> String) -> Vec<String> {
        let mut seen = BTreeSet::new();
        self.points.iter().map(of).filter(|value| seen.insert(value.clone())).collect()
    }

    /// One metric against the path with the most values, with a curve for each setting of the others.
    fn curves(&self, metric: Metric) -> Figure {
        let paths = self.paths();
        let values = |path: &str| self.distinct(|point| point.value(path));
        let is_numeric = |path: &str| values(path).iter().all(|value| value.parse::<f64>().is_ok());
        let along = paths.iter().copied().max_by_key(|path| (is_numeric(path), values(path).len())).unwrap_or_default();
        let (names, numeric) = (values(along), is_numeric(along));
        let place = |point: &Point| match numeric {
            true => point.value(along).parse().unwrap_or(f64::NAN),
            false => names.iter().position(|name| *name == point.value(along)).unwrap_or(0) as f64,
        };
        // A path that moves with the horizontal one makes no curve of its own.
        let is_free =
            |path: &&str| self.distinct(|point| point.value(along) + "\n" + &point.value(path)).len() > names.len();
        let others: Vec<_> = paths.iter().copied().filter(is_free).collect();
        let group = |point: &Point| {
            others.iter().map(|path| format!("{path} = {}", point.value(path))).collect::<Vec<_>>().join(", ")
        };
        let groups = self.distinct(group);
        let series = groups.iter().take(STYLES).enumerate().flat_map(|(style, name)| {
            let mut points: Vec<_> =
                self.points.iter().filter(|point| group(point) == *name).map(|point| (place(point), point)).collect();
            points.sort_by(|a, b| a.0.total_cmp(&b.0));
            group_series(&points, metric, (groups.len() > 1).then_some((name, style)), numeric)
        });
        let y = Axis::telling(metric);
        let x = if numeric {
            Axis::new(along).log_if_wide(self.points.iter().map(place))
        } else {
            Axis::categories(along, names.clone(), false)
        };
        let x = Axis { log: x.log && self.points.iter().all(|point| place(point) > 0.0), ..x };
        let mut caption = "Markers on solid lines are simulated; dashed lines are theory.".to_owned();
        if groups.len() > STYLES {
            caption += &format!(" Only the first {STYLES} of {} curves are drawn.", groups.len());
        }
        Figure::new(metric.name().replace('_', "-"), caption, x, vec![Panel::fitted(y, series.collect())])
    }
}

/// The simulation and theory along one curve: every model if it is the only curve, else the best.
fn group_series(
    points: &[(f64, &Point)],
    metric: Metric,
    group: Option<(&String, usize)>,
    joined: bool,
) -> Vec<Series> {
    let line = |value: &dyn Fn(&Point) -> Option<Estimate>| {
        points.iter().map(|&(place, point)| (place, value(point).unwrap_or(plain(f64::NAN)))).collect::<Vec<_>>()
    };
    let simulated = line(&|point| point.metrics.get(&metric).copied()?.map(|value| telling(metric, value)));
    let predicted = |model: &Prediction| {
        model.unavailability.get(&metric).or(model.metrics.get(&metric)).map(|&value| plain(value))
    };
    let (label, style) = group.map_or(("simulation", 0), |(name, style)| (name, style));
    let mut series: Vec<_> = [Mark::Points]
        .into_iter()
        .chain(joined.then_some(Mark::Line))
        .map(|mark| Series::new(label, style, mark, simulated.clone()))
        .collect();
    let theory = if joined { Mark::Dashed } else { Mark::Points };
    if group.is_some() {
        series.push(Series::new(label, style, theory, line(&|point| point.models.iter().find_map(predicted))));
        return series;
    }
    let mut seen = BTreeSet::new();
    let models = points.iter().flat_map(|point| &point.1.models).filter(|model| seen.insert(&model.model));
    // A model keeps its colour from figure to figure, whichever metrics it predicts.
    series.extend(models.zip((1..STYLES).cycle()).map(|(model, style)| {
        Series::new(
            &model.model,
            style,
            theory,
            line(&|point| point.models.iter().find(|other| other.model == model.model).and_then(predicted)),
        )
    }));
    series
}
