//! The numbers behind the plots: estimates from replications, beside what theory predicts.
//!
//! The page sharpens a plot by asking again for more replications, so nothing is kept between requests.

use std::collections::BTreeMap;

use rayon::prelude::*;
use serde::Serialize;
use serde_json::{Value, json};
use sim_core::stats::Estimate;
use sim_mapreduce::Metric;
use sim_mapreduce::cluster::{Detail, EventKind, Simulation};
use sim_mapreduce::experiment::{Experiment, Marked, OfferedLoad, Probe, Progress, Results};
use sim_mapreduce::model::{Model, Until};
use sim_mapreduce::theory::{self, Solution};

use super::{Position, limits};
use crate::scenario::lesson::{Lesson, Plot};
use crate::study::Header;
use crate::{Error, Result, Scenario};

/// The 97.5th percentile of the normal distribution.
const Z: f64 = 1.959_963_984_540_054;
/// A law may take milliseconds for each decision.
const READINGS_PER_LOOK: f64 = 64.0;

/// Holds a replication to the lab's limits, and can sum up its response times.
#[derive(Default)]
struct LimitProbe {
    stride: Option<f64>,
    now: f64,
    is_warm: bool,
    jobs: f64,
    sum: f64,
    squares: f64,
}

impl Probe<Error> for LimitProbe {
    fn next_look(&self) -> f64 {
        self.stride.map_or(f64::INFINITY, |stride| (self.now + stride).next_up())
    }

    fn look(&mut self, simulation: &mut Simulation) -> Result<()> {
        self.now = simulation.time();
        for event in simulation.take_events() {
            match event.kind {
                EventKind::WarmedUp => self.is_warm = true,
                EventKind::Completed { arrival, .. } if self.is_warm => {
                    let response = event.time - arrival;
                    self.jobs += 1.0;
                    self.sum += response;
                    self.squares += response * response;
                }
                _ => {}
            }
        }
        within_backlog(simulation)
    }
}

impl LimitProbe {
    /// The interval of a first course in statistics, which is wrong here: it takes the jobs as independent.
    fn naive_estimate(&self) -> Estimate {
        let mean = self.sum / self.jobs;
        let variance = (self.squares - self.sum * mean).max(0.0) / (self.jobs - 1.0);
        let half_width = Z * (variance / self.jobs).sqrt();
        Estimate { mean, low: Some(mean - half_width), high: Some(mean + half_width) }
    }
}

pub(super) fn within_backlog(simulation: &Simulation) -> Result<()> {
    let snapshot = simulation.snapshot();
    if snapshot.jobs.max(snapshot.clients.unwrap_or(0)) > limits::BACKLOG { Err(limits::overloaded()) } else { Ok(()) }
}

/// Runs the first replications of `model`. With `Detail::Jobs`, it also gives each one's naive estimate.
fn simulate(model: &Model, most: u32, detail: Detail, progress: &dyn Progress) -> Result<(Results, Vec<Estimate>)> {
    let mut spec = model.to_spec();
    // The page sharpens by replications, so their length is fixed even where the scenario leaves it open.
    spec.run.until = model.run.until;
    spec.run.replications = spec.run.replications.min(most.clamp(1, limits::REPLICATIONS));
    let model = Model::new(spec).map_err(Error::input)?;
    let stride = model.control.as_ref().and(model.active_sensors()).map(|sensors| sensors.period * READINGS_PER_LOOK);
    let attach = |_, simulation: &mut Simulation| {
        simulation.record(detail);
        Ok(LimitProbe { stride, is_warm: simulation.is_warm(), ..LimitProbe::default() })
    };
    let mut runs = Vec::new();
    let results = Experiment::new(&model).progress(progress).run_probed(attach, |watch| {
        runs.extend((watch.jobs > 1.0).then(|| watch.naive_estimate()));
        Ok(())
    })?;
    if results.is_partial() { Err(limits::too_slow()) } else { Ok((results, runs)) }
}

pub(super) fn solve(model: &Model) -> Vec<Solution> {
    if limits::is_solvable(model) { theory::solve(model).models } else { Vec::new() }
}

fn exact(solutions: &[Solution], metric: Metric) -> Option<f64> {
    solutions.iter().filter(|solution| solution.exact).find_map(|solution| solution.metrics.get(&metric).copied())
}

fn marked(results: &Results, class: Option<usize>, metric: Metric) -> Option<Marked> {
    class.map_or_else(|| results.marked(metric), |class| results.class_marked(class, metric))
}

/// Every metric of one scenario. It is also the file that the editor downloads, so its keys stay.
pub(super) fn all(scenario: &Scenario, replications: u32, progress: &dyn Progress) -> Result<Value> {
    let (results, _) = simulate(scenario.model(), replications, Detail::Off, progress)?;
    let (model, done) = (scenario.model(), results.replications());
    let absent: BTreeMap<_, _> =
        Metric::of(model).filter_map(|metric| Some((metric, results.divergence(metric)?.to_string()))).collect();
    let metrics = |class: Option<usize>| {
        let wanted = Metric::of(model).filter(|metric| class.is_none() || metric.is_per_class());
        let found = wanted.map(|metric| (metric, marked(&results, class, metric)));
        found.filter(|(metric, value)| value.is_some() || absent.contains_key(metric)).collect::<BTreeMap<_, _>>()
    };
    let names = model.workload.class_names().into_iter();
    let classes = names.enumerate().map(|(class, name)| json!({ "name": name, "metrics": metrics(Some(class)) }));
    let is_partial = done < model.run.replications;
    let shortfall = limits::fewer_replications(model).filter(|_| done == limits::REPLICATIONS).or_else(|| {
        is_partial.then(|| format!("partial: only {done} of the {} replications have run", model.run.replications))
    });
    let brief =
        |solution: Solution| json!({ "model": solution.model, "exact": solution.exact, "metrics": solution.metrics });
    Ok(json!({
        "format": Header::CURRENT.format,
        "version": Header::CURRENT.version,
        "name": scenario.name(),
        "seed": model.run.seed,
        "replications": done,
        "partial": is_partial,
        "metrics": metrics(None),
        "absent": absent,
        "classes": classes.collect::<Vec<_>>(),
        "models": solve(model).into_iter().map(brief).collect::<Vec<_>>(),
        "warnings": shortfall.into_iter().chain(results.warnings()).collect::<Vec<_>>(),
        "scenario": scenario.text(),
    }))
}

pub(super) fn runs(scenario: &Scenario, replications: u32, progress: &dyn Progress) -> Result<Value> {
    let (results, runs) = simulate(scenario.model(), replications, Detail::Jobs, progress)?;
    Ok(json!({
        "replications": results.replications(),
        "runs": runs,
        "together": Point::of(&results, None, Metric::ResponseTime),
        "theory": exact(&solve(scenario.model()), Metric::ResponseTime),
    }))
}

/// What one plot shows of one scenario.
#[derive(Serialize)]
pub(super) struct Point {
    #[serde(flatten)]
    estimate: Option<Marked>,
    /// Why there is no estimate, nor even a bound.
    #[serde(skip_serializing_if = "Option::is_none")]
    absent: Option<String>,
    theory: Option<f64>,
    /// For Little's law, the factors of the other side.
    #[serde(skip_serializing_if = "Option::is_none")]
    factors: Option<[f64; 2]>,
    /// For the share of the time with no node up, the outages that it rests on.
    #[serde(skip_serializing_if = "Option::is_none")]
    outages: Option<u64>,
}

impl Point {
    fn of(results: &Results, class: Option<usize>, metric: Metric) -> Option<Self> {
        let (estimate, absent) = (marked(results, class, metric), results.divergence(metric).map(|it| it.to_string()));
        let outages = (metric == Metric::ClusterAvailability).then(|| results.measured().blackouts);
        let point = Self { estimate, absent, theory: None, factors: None, outages };
        (point.estimate.is_some() || point.absent.is_some()).then_some(point)
    }
}

fn point(plot: &Plot, results: &Results, solutions: &[Solution]) -> Option<Point> {
    match plot {
        Plot::Curve(curve) => {
            let class = match &curve.class {
                Some(name) => Some(results.model().workload.class_names().iter().position(|class| class == name)?),
                None => None,
            };
            let point = Point::of(results, class, curve.metric)?;
            let theory = exact(solutions, curve.metric).filter(|_| class.is_none());
            Some(match curve.complement {
                true => {
                    let estimate = point.estimate.map(Marked::complement);
                    Point { estimate, theory: theory.map(|share| 1.0 - share), ..point }
                }
                false => Point { theory, ..point },
            })
        }
        Plot::Little { .. } => {
            let jobs = Point::of(results, None, Metric::JobsInSystem)?;
            let [rate, response] = [Metric::Throughput, Metric::ResponseTime].map(|metric| results.marked(metric));
            let Some((rate, response)) = rate.zip(response) else { return jobs.absent.is_some().then_some(jobs) };
            // One side of the law is no use without the other.
            let estimate = jobs.estimate.map(|it| Marked::new(*it, it.doubtful || rate.doubtful || response.doubtful));
            Some(Point { estimate, factors: Some([rate.mean, response.mean]), ..jobs })
        }
        Plot::Runs { .. } => None,
    }
}

/// A point for each of the lesson's plots. None for an overloaded queue that has no end or outgrows the lab.
pub(super) fn points(
    lesson: &Lesson,
    scenario: &Scenario,
    replications: u32,
    progress: &dyn Progress,
) -> Result<Option<Vec<Option<Point>>>> {
    limits::vet(scenario)?;
    let model = scenario.model();
    if has_no_steady_state(model) {
        return Ok(None);
    }
    let results = match simulate(model, replications, Detail::Off, progress) {
        Err(_) if OfferedLoad::of(model).overloads && !progress.is_interrupted() => return Ok(None),
        outcome => outcome?.0,
    };
    let solutions = solve(model);
    Ok(Some(lesson.plots.iter().map(|plot| point(plot, &results, &solutions)).collect()))
}

pub(super) fn has_no_steady_state(model: &Model) -> bool {
    OfferedLoad::of(model).overloads && matches!(model.run.until, Until::Jobs(_))
}

/// `points[case][value of the first knob][plot]`.
pub(super) fn curves(lesson: &Lesson, at: &Position, replications: u32, progress: &dyn Progress) -> Result<Value> {
    lesson.scenario(at.case, &at.knobs, at.seed)?;
    let points = |case: usize, value: f64| {
        points(lesson, &lesson.scenario(case, &[&[value], &at.knobs[1..]].concat(), at.seed)?, replications, progress)
    };
    let curve = |case| lesson.knobs[0].values.par_iter().map(|&value| points(case, value)).collect::<Result<Vec<_>>>();
    let curves = (0..lesson.cases.len()).into_par_iter().map(curve).collect::<Result<Vec<_>>>()?;
    Ok(json!({ "replications": replications, "points": curves }))
}
