//! Finds the values of some fields that make a simulation most like the measurements, and how well those fix them.
//!
//! It is least squares on logarithms, with a variance of its own for each quantity. The search is that of `tune`.

use std::ops::Range;

use nalgebra::{DMatrix, DVector};
use rayon::prelude::*;
use serde::Serialize;
use sim_mapreduce::experiment::Progress;

use super::rows::Rows;
use crate::study::argument::FIT;
use crate::study::tune::optimiser::{GENERATION, Optimiser};
use crate::study::tune::space::Space;
use crate::study::{Field, FieldRange};
use crate::{Error, Result, Scenario};

/// Every candidate runs these replications, so that all meet the same chances.
const SEARCHED: Range<u32> = 0..4;
/// The slopes are taken twice, on replications that share nothing.
const HALVES: [Range<u32>; 2] = [4..12, 12..20];
/// The generations that survey the ranges, and the further ones for each field.
const SURVEYS: u32 = 2;
const GENERATIONS_A_FIELD: u32 = 6;
/// A slope is taken between places this share of the range to either side.
const STRIDE: f64 = 0.06;
/// This share of a quantity's mean is added before the logarithm is taken, so that 0 has one.
const OFFSET: f64 = 0.1;
/// No measurement is taken to be surer than this, in the logarithm.
const LEAST_NOISE: f64 = 0.01;
/// A field is determined if its interval reaches at most this share of its value to either side.
const WIDEST: f64 = 0.25;
/// Two fields whose errors correlate by more than this stand in for each other.
const CONFOUNDED: f64 = 0.9;

/// A field that was fitted.
#[derive(Clone, Debug, Serialize)]
pub(crate) struct FittedField {
    pub(crate) path: String,
    /// The range that was searched.
    pub(crate) range: [f64; 2],
    pub(crate) value: f64,
    /// Its 95% interval, if the scenario is right in all else.
    pub(crate) low: f64,
    pub(crate) high: f64,
    /// Whether the measurements fix it.
    pub(crate) determined: bool,
    /// If not, the fields that can make up for it.
    pub(crate) confounded_with: Vec<String>,
    /// Whether it lies at an end of its range, past which there are valid values.
    pub(crate) at_edge: bool,
}

/// For each quantity and row, the logarithm of the simulated value less that of the measured one.
type Residuals = Vec<Vec<Option<f64>>>;

struct Problem<'a> {
    scenario: &'a Scenario,
    space: Space,
    rows: &'a Rows,
    /// How many rows are fitted to.
    count: usize,
    progress: &'a dyn Progress,
}

fn mean(values: impl Iterator<Item = f64>) -> Option<f64> {
    let (sum, count) = values.fold((0.0, 0.0), |(sum, count), value| (sum + value, count + 1.0));
    (count > 0.0).then(|| sum / count)
}

fn variance(residuals: &[Option<f64>]) -> f64 {
    mean(residuals.iter().flatten().map(|it| it * it)).unwrap_or(1.0).max(LEAST_NOISE * LEAST_NOISE)
}

/// How many neighbouring residuals tell as much as one alone, if each keeps a share of the last (AR(1)).
fn redundancy(residuals: &[Option<f64>]) -> f64 {
    let products = residuals.windows(2).filter_map(|pair| Some(pair[0]? * pair[1]?));
    let correlation = (mean(products).unwrap_or(0.0) / variance(residuals)).clamp(0.0, 0.95);
    (1.0 + correlation) / (1.0 - correlation)
}

impl Problem<'_> {
    fn residuals(&self, place: &[f64], replications: Range<u32>) -> Result<Residuals> {
        let scenario = self.space.apply(self.scenario, Some(&self.space.values(place)))?;
        let paths = self.rows.simulate(scenario.model(), self.count, replications, self.progress)?;
        let column = |(column, (_, measured)): (usize, &(_, Vec<Option<f64>>))| {
            let measured = &measured[..self.count];
            let offset = (OFFSET * mean(measured.iter().flatten().copied()).unwrap_or(0.0)).max(1e-9);
            let log = |value: f64| (value + offset).ln();
            let simulated = |row: usize| mean(paths.iter().filter_map(|path| path[column][row]).map(log));
            measured.iter().enumerate().map(|(row, &value)| Some(simulated(row)? - log(value?))).collect()
        };
        Ok(self.rows.columns.iter().enumerate().map(column).collect())
    }

    /// Twice the negative logarithm of the likelihood. It is infinite where the scenario is invalid or halts.
    fn costs(&self, places: &[Vec<f64>]) -> Result<Vec<f64>> {
        let cost = |place: &Vec<f64>| {
            let Ok(residuals) = self.residuals(place, SEARCHED) else { return f64::INFINITY };
            let rows = self.rows.columns.iter().map(|column| column.1[..self.count].iter().flatten().count() as f64);
            rows.zip(&residuals).map(|(rows, residuals)| rows * variance(residuals).ln()).sum()
        };
        let costs = places.par_iter().map(cost).collect();
        if self.progress.is_interrupted() { Err(Error::run("interrupted")) } else { Ok(costs) }
    }

    fn generations(&self) -> u32 {
        GENERATIONS_A_FIELD * self.space.fields.len() as u32
    }

    fn search(&self) -> Result<Vec<f64>> {
        let places: Vec<_> = (0..SURVEYS * GENERATION).map(|number| self.space.probe(number)).collect();
        let mut tried: Vec<_> = self.costs(&places)?.into_iter().zip(places).collect();
        let best = |tried: &[(f64, Vec<f64>)]| {
            let (_, place) = tried.iter().min_by(|a, b| a.0.total_cmp(&b.0)).expect("there was a survey");
            self.space.between(place, place, 0.0)
        };
        let mut optimiser = Optimiser::new(&best(&tried), self.scenario.model().run.seed);
        for _ in 0..self.generations() {
            let places = optimiser.ask();
            let costs = self.costs(&places)?;
            let mut order: Vec<_> = (0..places.len()).collect();
            order.sort_by(|&a, &b| costs[a].total_cmp(&costs[b]));
            tried.extend(costs.into_iter().zip(places));
            if !optimiser.tell(&order) {
                break;
            }
        }
        Ok(best(&tried))
    }

    /// The slope of each residual in each field, in units of its quantity's `noise`.
    fn slopes(&self, place: &[f64], noise: &[f64], replications: &Range<u32>) -> Result<DMatrix<f64>> {
        let of_field = |field: usize| {
            let ends = [-STRIDE, STRIDE].map(|stride| (place[field] + stride).clamp(0.0, 1.0));
            let [below, above] = ends.map(|end| {
                let moved: Vec<_> = (0..place.len()).map(|it| if it == field { end } else { place[it] }).collect();
                // Beside a value that is invalid, nothing is learnt.
                self.residuals(&moved, replications.clone())
                    .unwrap_or_else(|_| vec![vec![None; self.count]; noise.len()])
            });
            let changes = below.iter().zip(&above).zip(noise).flat_map(|((below, above), noise)| {
                below.iter().zip(above).map(move |(&low, &high)| high.zip(low).map_or(0.0, |it| it.0 - it.1) / noise)
            });
            DVector::from_vec(changes.map(|change| change / (ends[1] - ends[0])).collect())
        };
        let columns: Vec<_> = (0..place.len()).map(of_field).collect();
        if self.progress.is_interrupted() {
            Err(Error::run("interrupted"))
        } else {
            Ok(DMatrix::from_columns(&columns))
        }
    }

    /// The inverse of the information (Gauss and Newton), in shares of the ranges.
    ///
    /// The simulation's own noise would pass for information in a slope times itself. So two independent slopes are
    /// multiplied, and each direction keeps only what exceeds two standard errors of that product.
    fn covariance(&self, place: &[f64]) -> Result<DMatrix<f64>> {
        let residuals = self.residuals(place, HALVES[0].clone())?;
        let noise: Vec<_> = residuals.iter().map(|column| (variance(column) * redundancy(column)).sqrt()).collect();
        let (first, second) = (self.slopes(place, &noise, &HALVES[0])?, self.slopes(place, &noise, &HALVES[1])?);
        let product = first.tr_mul(&second);
        let mut information = ((&product + product.transpose()) / 2.0).symmetric_eigen();
        for (value, direction) in information.eigenvalues.iter_mut().zip(information.eigenvectors.column_iter()) {
            let error = (&first * direction).component_mul(&(&second * direction)).norm();
            // With no information at all, the error is the whole range.
            *value = (*value - 2.0 * error).max(1.0).recip();
        }
        Ok(information.recompose())
    }

    fn unknown(&self, field: usize, place: &[f64], covariance: &DMatrix<f64>) -> FittedField {
        let error = |field: usize| covariance[(field, field)].sqrt();
        let at = |shift: f64| self.space.values(&vec![(place[field] + shift).clamp(0.0, 1.0); place.len()])[field];
        let [low, value, high] = [-1.96, 0.0, 1.96].map(|errors| at(errors * error(field)));
        let determined = 1.96 * error(field) < 0.5 && (high - low) / 2.0 <= WIDEST * value.abs();
        let is_confounded = |&other: &usize| {
            !determined && other != field && covariance[(field, other)].abs() > CONFOUNDED * error(field) * error(other)
        };
        let mut settled = self.space.fields[field].clone();
        settled.settle(value, self.scenario);
        let Field { path, at_edge, .. } = settled;
        let confounded = (0..place.len()).filter(is_confounded).map(|other| self.space.fields[other].path.clone());
        let range = [settled.low, settled.high];
        FittedField { path, range, value, low, high, determined, confounded_with: confounded.collect(), at_edge }
    }
}

/// With no range given, a field is sought within this factor of the scenario's value.
const REACH: f64 = 4.0;

fn field(FieldRange { path, ends }: &FieldRange, scenario: &Scenario) -> Result<Field> {
    let start = scenario.number_at(path);
    let around = start.filter(|&start| start > 0.0).map(|start| (start / REACH, start * REACH));
    let (low, high) = ends.or(around).ok_or_else(|| {
        Error::input(format_args!("the scenario has no number above 0 at `{path}` to start from"))
            .help(format_args!("give a range, as in {FIT} {path}=LOW..HIGH"))
    })?;
    Ok(Field::new(path, low, high, start))
}

/// `scenario` with the values in `ranges` that suit the first `count` of the `rows` best.
pub(super) fn fit(
    scenario: &Scenario,
    ranges: &[FieldRange],
    (rows, count): (&Rows, usize),
    progress: &dyn Progress,
) -> Result<(Scenario, Vec<FittedField>)> {
    let fields = ranges.iter().map(|range| field(range, scenario)).collect::<Result<_>>()?;
    let problem = Problem { scenario, space: Space::of(fields, &[scenario], FIT, |_| None)?, rows, count, progress };
    let searched = (SURVEYS + problem.generations()) * GENERATION * SEARCHED.len() as u32;
    progress.plan(searched + (1 + 4 * ranges.len() as u32) * HALVES[0].len() as u32);
    let place = problem.search()?;
    let covariance = problem.covariance(&place)?;
    let unknowns = (0..place.len()).map(|field| problem.unknown(field, &place, &covariance)).collect();
    Ok((problem.space.apply(scenario, Some(&problem.space.values(&place)))?, unknowns))
}
