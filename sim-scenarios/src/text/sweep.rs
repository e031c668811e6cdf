//! A sweep's points.

use std::collections::BTreeSet;

use sim_mapreduce::Metric;
use sim_mapreduce::experiment::Divergence;

use super::varied::Varied;
use super::words::{joined, spoken, the};
use crate::document::{Absence, Cell, Document, Documented, Provenance, Table, Value, display_as_document};
use crate::output::format::{self, counted, percent};
use crate::study::{Mode, Point, Prediction, PredictionCheck, Sweep, Verdict};

/// A sentence names this many points at most.
const NAMED: usize = 3;

/// The distinct values of a function of the points, as they first appear.
pub(crate) fn distinct(points: &[Point], of: impl Fn(&Point) -> String) -> Vec<String> {
    let mut seen = BTreeSet::new();
    points.iter().map(of).filter(|value| seen.insert(value.clone())).collect()
}

/// A path of the sweep.
pub(crate) struct SweptPath<'a> {
    pub(crate) path: &'a str,
    pub(crate) values: Vec<String>,
    pub(crate) field: Varied,
}

impl SweptPath<'_> {
    pub(crate) fn value(&self, point: &Point) -> String {
        self.field.quote(&point.value(self.path))
    }

    pub(crate) fn setting(&self, point: &Point) -> String {
        format!("{} = {}", self.field.name, self.value(point))
    }
}

fn setting(paths: &[SweptPath<'_>], point: &Point) -> String {
    paths.iter().map(|path| path.setting(point)).collect::<Vec<_>>().join(", ")
}

impl Point {
    pub(crate) fn simulated(&self, metric: Metric) -> Option<Value> {
        let value = Value::of(metric, *self.metrics.get(&metric)?).as_sure_as(self.unavailability.get(&metric));
        Some(value.unless(self.divergent.get(&metric)))
    }

    /// The models that predict `metric`, the user's own or the best first, and their values.
    fn predicted(&self, metric: Metric) -> impl Iterator<Item = (&Prediction, Value)> {
        let value = move |it: &Prediction| Some(Value::theory(*it.metrics.get(&metric)?, metric.unit(), it.exact));
        self.models.iter().filter_map(move |model| Some((model, value(model)?)))
    }

    /// The simulation's value if there was one, or else the best model's. None if that is no number.
    fn best(&self, metric: Metric) -> Option<Value> {
        self.simulated(metric).or_else(|| Some(self.predicted(metric).next()?.1)).filter(|value| value.amount.is_ok())
    }

    /// Why `metric` has no number here, if a reason is known.
    pub(crate) fn absence(&self, metric: Metric) -> Option<Absence> {
        let divergent = self.divergent.get(&metric).map(|&divergence| Absence::Divergent(divergence));
        divergent.or_else(|| self.simulated(metric)?.amount.err()).filter(|&absence| absence != Absence::Undefined)
    }
}

impl Sweep {
    /// The paths, each with a name in words that no other has.
    pub(crate) fn named_paths(&self) -> Vec<SweptPath<'_>> {
        let path = |path| {
            let values = distinct(&self.points, |point| point.value(path));
            SweptPath { path, field: Varied::new(path, &values), values }
        };
        let mut paths: Vec<_> = self.paths().into_iter().map(path).collect();
        let names: Vec<_> = paths.iter().map(|path| path.field.name.clone()).collect();
        for path in paths.iter_mut().filter(|path| names.iter().filter(|name| **name == path.field.name).count() > 1) {
            path.field.name = path.path.to_owned();
        }
        paths
    }

    /// How many checks of exact models agree, differ and are inconclusive.
    pub(crate) fn exact_verdicts(&self) -> [usize; 3] {
        let exact = || self.points.iter().flat_map(|point| &point.models).filter(|model| model.exact);
        [Verdict::Agrees, Verdict::Differs, Verdict::Inconclusive]
            .map(|verdict| exact().map(|model| model.count(verdict)).sum())
    }

    /// The points at which `metric` is least and greatest, in their order, unless it is the same at all.
    pub(crate) fn extremes(&self, metric: Metric) -> Option<[&Point; 2]> {
        let values =
            || self.points.iter().enumerate().filter_map(|(at, point)| Some((at, point.best(metric)?.drawn()?.mean)));
        let (least, most) =
            values().min_by(|a, b| a.1.total_cmp(&b.1)).zip(values().max_by(|a, b| a.1.total_cmp(&b.1)))?;
        (least.1 < most.1).then(|| [least.0.min(most.0), least.0.max(most.0)].map(|at| &self.points[at]))
    }

    /// How far `metric` moves, and how that is known.
    fn range(&self, metric: Metric, paths: &[SweptPath<'_>]) -> Option<String> {
        let value = |point: &Point| Some(spoken(metric, point.best(metric)?).brief());
        let at = |point: &Point| Some(format!("{} at {}", value(point)?, setting(paths, point)));
        let course = match self.extremes(metric) {
            Some([first, last]) => format!("goes from {} to {}", at(first)?, at(last)?),
            None if self.points.iter().all(|point| point.best(metric).is_some()) => {
                format!("is {} at every point", value(self.points.first()?)?)
            }
            None => format!("is {}", self.points.iter().find_map(at)?),
        };
        let sources: BTreeSet<_> = self.points.iter().filter_map(|point| Some(point.best(metric)?.source)).collect();
        let by = match (sources.contains(&Provenance::Exact), sources.contains(&Provenance::Approximate)) {
            _ if self.mode != Mode::Solve => "simulation",
            (true, true) => "theory that is partly approximate",
            (true, false) => "exact theory",
            (false, _) => "approximate theory",
        };
        Some(format!("By {by}, {} {course}.", the(metric)))
    }

    /// The models to show for `metric` at a point: the user's own, or else the best.
    fn judged<'a>(&'a self, point: &'a Point, metric: Metric) -> impl Iterator<Item = (&'a Prediction, Value)> {
        let models = point.predicted(metric).enumerate();
        models.filter(|(rank, (model, _))| *rank == 0 || self.own.contains(&model.model)).map(|(_, model)| model)
    }

    /// How each of the user's models fared on `metric`, or else the best of each point.
    fn agreements(&self, metric: Metric) -> Vec<String> {
        let models = || self.points.iter().flat_map(|point| self.judged(point, metric)).map(|(model, _)| model);
        let named = |name| self.agreement(metric, models().filter(|model| &model.model == name));
        match self.own.is_empty() {
            true => Vec::from_iter(self.agreement(metric, models())),
            false => self.own.iter().filter_map(named).collect(),
        }
    }

    fn agreement<'a>(&self, metric: Metric, models: impl Iterator<Item = &'a Prediction>) -> Option<String> {
        let checks = models.filter_map(|model| {
            Some((&model.model, model.checks.iter().find(|check| check.metric == metric)?.verdict))
        });
        let checks: Vec<_> = checks.collect();
        let first = checks.first()?.0;
        let model = if checks.iter().all(|check| check.0 == first) { first } else { "the best model" };
        let tolerance = format!("agrees with the simulation to within {}%", format::number(100.0 * self.tolerance));
        let verdicts = [
            (Verdict::Agrees, tolerance.as_str()),
            (Verdict::Differs, "differs from the simulation"),
            (Verdict::Inconclusive, "is undecided"),
        ];
        let counts = verdicts.into_iter().filter_map(|(verdict, words)| {
            let count = checks.iter().filter(|check| check.1 == verdict).count();
            (count > 0).then(|| format!("{words} at {}", counted(count as u64, "point")))
        });
        Some(format!("On {}, {model} {}.", the(metric), joined(counts)))
    }

    /// A sentence for each reason that `metric` has no number at some points.
    fn gaps(&self, metric: Metric, paths: &[SweptPath<'_>]) -> Vec<String> {
        let reasons = [
            (Absence::Divergent(Divergence::NoSteadyState), "There is no steady state".to_owned()),
            (Absence::Divergent(Divergence::Infinite), format!("In the long run {} is infinite", the(metric))),
            (Absence::Unknown, format!("The runs cannot tell {}", the(metric))),
        ];
        let sentence = |(absence, opening)| {
            let points = self.points.iter().filter(|point| point.absence(metric) == Some(absence));
            let mut places: Vec<_> = points.map(|point| format!("at {}", setting(paths, point))).collect();
            if places.len() > NAMED {
                let rest = places.split_off(NAMED - 1).len();
                places.push(format!("at {rest} more points"));
            }
            (!places.is_empty()).then(|| format!("{opening} {}.", joined(places)))
        };
        reasons.into_iter().filter_map(sentence).collect()
    }

    fn answer(&self) -> Vec<String> {
        let paths = self.named_paths();
        let [agree, differ, open] = self.exact_verdicts();
        let verdicts = (agree + differ + open > 0).then(|| {
            format!("The exact models agree in {agree} of their checks, differ in {differ} and leave {open} open.")
        });
        let cost = Some(&Metric::Cost).filter(|cost| !self.shown.contains(cost));
        let ranges = self.shown.iter().chain(cost).filter_map(|&metric| self.range(metric, &paths));
        let mut gaps = Vec::new();
        for gap in self.shown.iter().flat_map(|&metric| self.gaps(metric, &paths)) {
            gaps.extend((!gaps.contains(&gap)).then_some(gap));
        }
        self.shown
            .iter()
            .flat_map(|&metric| self.agreements(metric))
            .chain(ranges)
            .chain(gaps)
            .chain(verdicts)
            .collect()
    }

    /// The cells for one metric: the estimate, then what a model predicts.
    fn cells(&self, point: &Point, metric: Metric, predicted: Option<(&Prediction, Value)>) -> Vec<Cell> {
        let mut cells: Vec<_> = point.simulated(metric).iter().flat_map(Value::cells).collect();
        let lack = point.divergent.get(&metric).map(Divergence::to_string);
        if self.mode != Mode::Simulate {
            cells.extend(predicted.map_or([lack.into(), "none".into()], |(model, value)| {
                [value.point(), format!("{} ({})", model.model, value.source.name()).into()]
            }));
        }
        let check = predicted.and_then(|(model, _)| model.checks.iter().find(|check| check.metric == metric));
        let has_estimate =
            point.simulated(metric).is_some_and(|value| value.is_point()) || point.unavailability.contains_key(&metric);
        let error = check.and_then(|check| check.error).filter(|_| has_estimate).map(percent);
        cells.extend([error.into(), check.map(PredictionCheck::describe).into()]);
        cells
    }

    fn metric_table(&self, metric: Metric) -> Table {
        let paths = self.paths();
        let (titles, align) = match self.mode {
            Mode::Simulate => (vec![metric.name(), "95% interval"], "rl"),
            Mode::Solve => (vec![metric.name(), "model"], "rl"),
            Mode::Both => (vec![metric.name(), "95% interval", "predicted", "by", "error", "verdict"], "rlrlrl"),
        };
        let rows = self.points.iter().flat_map(|point| {
            let mut models = self.judged(point, metric);
            [models.next()].into_iter().chain(models.map(Some)).map(move |model| (point, model))
        });
        let rows = rows.map(|(point, model)| {
            let cells = if point.error.is_some() { vec!["failed".into()] } else { self.cells(point, metric, model) };
            paths.iter().map(|path| point.value(path).into()).chain(cells)
        });
        Table::new(&[&paths[..], &titles].concat(), &("r".repeat(paths.len()) + align), rows)
    }

    /// What splitting found of one metric, at the points where it did.
    fn loss_table(&self, metric: Metric) -> Table {
        let (paths, title) = (self.paths(), format::loss(metric));
        let row = |point: &Point| {
            let estimate = Value::of(metric, Some(*point.unavailability.get(&metric)?)).cells();
            Some(paths.iter().map(|path| point.value(path).into()).chain(estimate).collect::<Vec<_>>())
        };
        let header = [&paths[..], &[&title, "95% interval, by splitting"]].concat();
        Table::new(&header, &("r".repeat(paths.len()) + "rl"), self.points.iter().filter_map(row))
    }

    fn verdict_table(&self) -> Table {
        let mut counts = std::collections::BTreeMap::<_, [usize; 3]>::new();
        for model in self.points.iter().flat_map(|point| &point.models) {
            let sums = counts.entry((!model.exact, &model.model)).or_default();
            sums.iter_mut()
                .zip([Verdict::Agrees, Verdict::Differs, Verdict::Inconclusive])
                .for_each(|(sum, verdict)| *sum += model.count(verdict));
        }
        let rows = counts.into_iter().map(|((approximate, model), sums)| {
            [model.clone(), if approximate { "no" } else { "yes" }.to_owned()]
                .into_iter()
                .chain(sums.map(|sum| sum.to_string()))
        });
        Table::new(&["all checks of", "exact", "agree", "differ", "open"], "ll", rows)
    }
}

display_as_document!(Sweep);

impl Documented for Sweep {
    fn document(&self) -> Document {
        let mut document = Document::answering(self.answer());
        let partial = if self.partial { " (partial)" } else { "" };
        let resumed = (self.resumed > 0).then(|| format!(", {} of them from the checkpoint", self.resumed));
        let points = counted(self.points.len() as u64, "point");
        document.say(format_args!(
            "{}{partial}: {points}, seed {}{}",
            self.name,
            self.seed,
            resumed.unwrap_or_default()
        ));
        self.shown.iter().for_each(|&metric| document.show(self.metric_table(metric)));
        Metric::all().for_each(|metric| document.show(self.loss_table(metric)));
        if self.mode == Mode::Both {
            document.show(self.verdict_table());
        }
        document
    }
}
