//! Control variates: each total of a replication, less what the martingale increments of its inputs explain.
//!
//! The weights come from a regression over batches. Those for one group of replications are fitted on all the
//! others, so that the fit can neither bias the estimate nor flatter its interval. No queueing formula enters.

mod inputs;

use std::collections::BTreeMap;

pub(super) use inputs::{inputs, known_work};
use nalgebra::DMatrix;
use serde::{Deserialize, Serialize};
use sim_core::stats::{Estimate, Jackknife};

use super::doubts::{TOLERATED_BIAS, is_utilization};
use super::sample::fraction;
use crate::Metric;
use crate::cluster::Totals;
use crate::engine::observers::{Checkpoint, KINDS};
use crate::model::Model;
use crate::model::draws::Draws;

/// The means that are controlled.
const METRICS: [Metric; 9] = [
    Metric::ResponseTime,
    Metric::WaitingTime,
    Metric::Throughput,
    Metric::JobsInSystem,
    Metric::NodesUp,
    Metric::ServiceAvailability,
    Metric::ClusterAvailability,
    Metric::SlotUtilization,
    Metric::CpuUtilization,
];

/// A layer's columns: four sums of each kind, and the changes over the batch of six products of the weights.
const SUMS: usize = 4 * KINDS;
const COLUMNS: usize = SUMS + 6;

/// A sum over fewer events is mostly their expected number, and would pass for a constant.
const ENOUGH_EVENTS: u64 = 30;

/// With fewer groups, or fewer batches for each weight, the fit is not tried.
const ENOUGH_GROUPS: usize = 8;
const BATCHES_PER_WEIGHT: u64 = 4;

/// The controlled estimate is taken if its variance is at most this share of the plain one's.
const WORTHWHILE: f64 = 0.5;

/// It is refused if it lies outside the plain interval of this risk, which a wrong mean would cause.
const RISK_OF_DRIFT: f64 = 1e-4;

/// A column is dropped if the earlier ones leave less than this share of its sum of squares.
const LEAST_NOVELTY: f64 = 1e-9;

/// The sums are not used if their mean is this many standard deviations of Hotelling's statistic away from zero.
const MOST_DRIFT: f64 = 10.0;

/// Keeps columns that repeat others from making the normal equations singular.
const RIDGE: f64 = 1e-10;

/// What a regression needs of some batches.
///
/// A batch is a row: its completions, which stand for the constant; the columns of each layer; and then the top and
/// the bottom of each metric.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(super) struct Products {
    batches: u64,
    /// The events of each kind in each layer.
    counts: Vec<[u64; KINDS]>,
    /// The sum of the rows.
    sums: Vec<f64>,
    /// The sums of the products of two columns, as a lower triangle.
    products: Vec<f64>,
}

fn place(a: usize, b: usize) -> usize {
    a.max(b) * (a.max(b) + 1) / 2 + a.min(b)
}

/// The row of everything up to a checkpoint. A batch's row is the difference of two.
fn row(checkpoint: &Checkpoint, model: &Model) -> Vec<f64> {
    let (totals, [_, jobs, work]) = (&checkpoint.totals, checkpoint.weights);
    let ends = [1.0, jobs, work, jobs * jobs, work * work, jobs * work];
    let mut row = vec![totals.jobs.completed as f64];
    for (number, layer) in checkpoint.layers.iter().enumerate() {
        row.extend(layer.sums.as_flattened());
        row.extend(if number == checkpoint.layer { ends } else { [0.0; 6] });
    }
    row.extend(METRICS.iter().flat_map(|&metric| <[f64; 2]>::from(fraction(metric, totals, totals.jobs, 1.0, model))));
    row
}

impl Products {
    /// Of the batches between the checkpoints of one replication.
    pub(super) fn of(checkpoints: &[Checkpoint], model: &Model) -> Option<Self> {
        let (first, last) = (checkpoints.first()?, checkpoints.last()?);
        let rows: Vec<_> = checkpoints.iter().map(|checkpoint| row(checkpoint, model)).collect();
        let (mut sums, mut products) = (vec![0.0; rows[0].len()], vec![0.0; place(rows[0].len(), 0)]);
        for pair in rows.windows(2) {
            let batch: Vec<_> = pair[1].iter().zip(&pair[0]).map(|(end, start)| end - start).collect();
            for (column, &value) in batch.iter().enumerate().filter(|(_, value)| **value != 0.0) {
                sums[column] += value;
                let line = &mut products[place(column, 0)..=place(column, column)];
                line.iter_mut().zip(&batch).for_each(|(product, other)| *product += value * other);
            }
        }
        let layers = first.layers.iter().zip(&last.layers);
        let counts = layers.map(|(first, last)| std::array::from_fn(|kind| last.counts[kind] - first.counts[kind]));
        Some(Self { batches: rows.len() as u64 - 1, counts: counts.collect(), sums, products })
    }

    pub(super) fn add(&mut self, other: &Self) {
        self.batches += other.batches;
        let counts = self.counts.as_flattened_mut().iter_mut().zip(other.counts.as_flattened());
        counts.for_each(|(count, other)| *count += other);
        let sums = self.sums.iter_mut().zip(&other.sums).chain(self.products.iter_mut().zip(&other.products));
        sums.for_each(|(sum, other)| *sum += other);
    }

    /// The constant, and the columns that rest on enough events. The change over a batch has mean zero only in the
    /// long run.
    fn usable_columns(&self, is_long_run: bool) -> Vec<usize> {
        let is_usable = |&column: &usize| {
            let (counts, term) = (&self.counts[(column - 1) / COLUMNS], (column - 1) % COLUMNS);
            let has_enough = |count: &u64| *count >= ENOUGH_EVENTS;
            // A draw that is as likely to take either of two values has a constant square, and only rounding is left.
            let rounding = match term < SUMS && term % 4 == 3 {
                true => 1e-12 * self.products[place(column - 3, column - 3)].powi(2) / counts[term / 4] as f64,
                false => 0.0,
            };
            self.products[place(column, column)] > rounding
                && if term < SUMS {
                    has_enough(&counts[term / 4])
                } else {
                    is_long_run && counts.iter().any(has_enough)
                }
        };
        [0].into_iter().chain((1..=COLUMNS * self.counts.len()).filter(is_usable)).collect()
    }

    /// Those of `columns` that the ones before them do not determine, by a Cholesky factorisation that skips the others.
    /// With them comes Hotelling's statistic, which is about their number if all have the mean zero.
    fn independent(&self, columns: impl Iterator<Item = usize>) -> (Vec<usize>, f64) {
        let (mut kept, mut rows, mut sums) = (Vec::new(), Vec::<Vec<f64>>::new(), Vec::new());
        let dot = |a: &[f64], b: &[f64]| a.iter().zip(b).map(|(a, b)| a * b).sum::<f64>();
        for column in columns {
            let mut row = Vec::new();
            for (&other, theirs) in kept.iter().zip(&rows) {
                row.push((self.products[place(column, other)] - dot(&row, theirs)) / theirs[row.len()]);
            }
            let (square, explained) = (self.products[place(column, column)], dot(&row, &row));
            if square - explained > LEAST_NOVELTY * square {
                sums.push((self.sums[column] - dot(&row, &sums)) / (square - explained).sqrt());
                row.push((square - explained).sqrt());
                kept.push(column);
                rows.push(row);
            }
        }
        (kept, dot(&sums, &sums))
    }

    /// The top and the bottom of each metric in one `group` of these batches, less what `columns` explain by the
    /// weights that fit the other batches.
    fn residuals(&self, group: &Self, columns: &[usize]) -> Option<Vec<f64>> {
        let first_total = self.sums.len() - 2 * METRICS.len();
        let of_others = |a, b| self.products[place(a, b)] - group.products[place(a, b)];
        let scales: Vec<_> = columns.iter().map(|&column| self.products[place(column, column)].sqrt()).collect();
        let normal = DMatrix::from_fn(columns.len(), columns.len(), |a, b| {
            of_others(columns[a], columns[b]) / (scales[a] * scales[b]) + if a == b { RIDGE } else { 0.0 }
        });
        let with_totals = |a: usize, total: usize| of_others(columns[a], first_total + total) / scales[a];
        let weights = normal.cholesky()?.solve(&DMatrix::from_fn(columns.len(), 2 * METRICS.len(), with_totals));
        let residual = |total: usize| {
            let explained = (1..columns.len()).map(|a| weights[(a, total)] * group.sums[columns[a]] / scales[a]);
            group.sums[first_total + total] - explained.sum::<f64>()
        };
        Some((0..2 * METRICS.len()).map(residual).collect())
    }
}

/// The metrics that control variates make clearly sharper, by the `groups` that measured `seen` in all. An
/// availability comes as its distance from 1.
pub(super) fn fit(
    groups: &[&Products],
    seen: &Totals,
    is_long_run: bool,
    plain: impl Fn(Metric) -> Option<Jackknife>,
) -> Option<BTreeMap<Metric, Jackknife>> {
    let mut all = (*groups.first()?).clone();
    groups[1..].iter().for_each(|group| all.add(group));
    let usable = all.usable_columns(is_long_run);
    // Draws that fall far short of their known moments lack something rare, to which no fit would carry over.
    let (sums, drift) = all.independent(usable[1..].iter().copied().filter(|column| (column - 1) % COLUMNS < SUMS));
    if drift > sums.len() as f64 + MOST_DRIFT * (2.0 * sums.len() as f64).sqrt() || seen.jobs.completed == 0 {
        return None;
    }
    let (columns, _) = all.independent(usable.into_iter());
    if groups.len() < ENOUGH_GROUPS || all.batches < BATCHES_PER_WEIGHT * columns.len().max(COLUMNS) as u64 {
        return None;
    }
    let residuals: Vec<_> = groups.iter().map(|group| all.residuals(group, &columns)).collect::<Option<_>>()?;
    let sharper = |(number, metric): (usize, Metric)| {
        let plain = plain(metric)?;
        let with_top = |top: usize| Jackknife::ratio(residuals.iter().map(|it| (it[2 * top], it[2 * number + 1])));
        let direct = with_top(number)?;
        // By Little's law the area under the jobs stands for their times (Glynn and Whitt, 1989). It accrues in the batch
        // whose draws caused it, so they explain more of it.
        let is_little = metric == Metric::ResponseTime && is_long_run && seen.jobs.failed == 0;
        let area = METRICS.iter().position(|&it| it == Metric::JobsInSystem).filter(|_| is_little).and_then(with_top);
        let controlled = area.filter(|area| area.standard_error() < direct.standard_error()).unwrap_or(direct);
        let (low, high) = plain.skewed_estimate_at(RISK_OF_DRIFT).interval()?;
        let events = match metric {
            Metric::ServiceAvailability => seen.jobs.rejected,
            Metric::ClusterAvailability => seen.blackouts,
            _ => seen.jobs.completed,
        };
        (events >= 10 * ENOUGH_EVENTS
            && plain.standard_error() > 1e-9 * plain.value()
            && controlled.standard_error().powi(2) <= WORTHWHILE * plain.standard_error().powi(2)
            && (low.max(0.0)..=high).contains(&controlled.value()))
        .then_some((metric, controlled))
    };
    let mut fitted: BTreeMap<_, _> = METRICS.into_iter().enumerate().filter_map(sharper).collect();
    // A utilisation is a share of the nodes up. Where those resist control, as with rare long repairs, what is left of
    // its error would be mostly theirs, which the doubts about its plain interval do not weigh.
    let noise = |ratio: &Jackknife| ratio.standard_error() / ratio.value();
    if let Some(nodes) = plain(Metric::NodesUp).filter(|_| !fitted.contains_key(&Metric::NodesUp)) {
        fitted.retain(|&metric, ratio| !is_utilization(metric) || noise(&nodes) <= WORTHWHILE * noise(ratio));
    }
    Some(fitted)
}

/// A controlled metric with its interval.
///
/// Controls can explain all the noise that was seen, so the interval also allows for what was not: three more jobs,
/// repairs or bursts of rejections, and the bias that the plain interval may hide unmarked if the worst outages were not seen.
pub(super) fn estimate(controlled: &Jackknife, plain: &Jackknife, seen: &Totals, model: &Model) -> Estimate {
    let repair = model.failures.breakdowns.as_ref().map_or(0.0, |breakdowns| breakdowns.repair.mean());
    let lacks_outages = Draws::of(model).downtime(|_| true).is_some() && seen.blackouts < ENOUGH_EVENTS;
    let hidden = plain.estimate().half_width().filter(|_| lacks_outages).map_or(0.0, |it| TOLERATED_BIAS * it);
    let estimate @ Estimate { mean, low, high } = controlled.skewed_estimate();
    // A burst turns away about as many jobs as usually wait.
    let lacks_rejections = model.admission.max_jobs.is_some() && seen.jobs.rejected < 10 * ENOUGH_EVENTS;
    let jobs = 1.0 + if lacks_rejections { seen.jobs.waiting_seconds / seen.seconds } else { 0.0 };
    let unseen = 3.0 * mean * (jobs / seen.jobs.completed as f64).max(repair / seen.seconds) + hidden;
    Estimate { low: low.map(|low| low.min(mean - unseen)), high: high.map(|high| high.max(mean + unseen)), ..estimate }
}
