//! Sums of martingale increments, which serve as control variates.
//!
//! An increment is a draw less its mean, or a count of events less the integral of their rate. Weighted by anything
//! that was known before it, its sum is a martingale, with mean zero whatever the queue does (Henderson and Glynn,
//! 2002). The weights here are 1, the jobs in the cluster and the work that has not started, and the sums are kept
//! apart for up to four *layers*, by the number of nodes down.

use crate::engine::totals::Totals;
use crate::model::Phase;
use crate::plan::{Plan, StagePlan};

/// What gives increments. The work of tasks has a kind for each kind of slot.
#[derive(Clone, Copy)]
pub(crate) enum Kind {
    Arrival,
    Job,
    MapWork,
    ReduceWork,
    Breakdown,
    Repair,
}

pub(crate) const KINDS: usize = 6;

/// A replication is cut into at most this many batches, and into at least half as many if it is long enough.
const MOST_BATCHES: usize = 128;

/// The completions in the shortest batch.
const SHORTEST_BATCH: u64 = 16;

#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Moments {
    pub(crate) mean: f64,
    pub(crate) variance: f64,
}

/// What is known of a model's inputs. Whatever is None or 0 here gives no increments.
#[derive(Clone, Debug, Default)]
pub(crate) struct Inputs {
    /// The constant rate of Poisson arrivals, or else the draw that sets the gap between two.
    pub(crate) arrival_rate: f64,
    pub(crate) gap: Option<Moments>,
    /// The work that a job is expected to have, once its class, its size and its numbers of tasks are drawn.
    pub(crate) job: Option<Moments>,
    /// Whether a task's work is unknown to all until it starts.
    pub(crate) work_is_hidden: bool,
    /// Whether every task that is admitted starts in the end.
    pub(crate) all_tasks_start: bool,
    /// Of one node that is up, and of one crew at work.
    pub(crate) breakdown_rate: f64,
    pub(crate) repair_rate: f64,
    /// The least number of nodes down in each layer after the first.
    pub(crate) layer_starts: Vec<u32>,
}

/// The sums of one layer.
#[derive(Clone, Copy, Default)]
pub(crate) struct Layer {
    /// For each kind, the increments under the three weights, and those of their squares.
    pub(crate) sums: [[f64; 4]; KINDS],
    /// The draws or events of each kind.
    pub(crate) counts: [u64; KINDS],
}

/// Everything up to the end of a batch.
#[derive(Clone)]
pub(crate) struct Checkpoint {
    pub(crate) totals: Totals,
    pub(crate) layers: Vec<Layer>,
    /// The layer and the weights at that moment.
    pub(crate) layer: usize,
    pub(crate) weights: [f64; 3],
}

#[derive(Clone)]
pub(crate) struct Controls {
    inputs: Inputs,
    /// The work of a task by its stage plan, before the job's size.
    tasks: Vec<Moments>,
    layers: Vec<Layer>,
    layer: usize,
    weights: [f64; 3],
    /// The rates of breakdowns and of repairs in the whole cluster.
    hazards: [f64; 2],
    /// The areas under the weights up to `since`, from when the layer and the hazards were last settled.
    areas: [f64; 3],
    since: f64,
    checkpoints: Vec<Checkpoint>,
    batch: u64,
    /// The count of completions that ends the batch.
    batch_end: u64,
}

impl Controls {
    #[inline(always)]
    fn advance(&mut self, now: f64) {
        let seconds = now - std::mem::replace(&mut self.since, now);
        self.areas = std::array::from_fn(|weight| self.areas[weight] + seconds * self.weights[weight]);
    }

    #[inline(always)]
    fn add(&mut self, kind: usize, increment: f64, of_square: f64) {
        let ([_, jobs, work], layer) = (self.weights, &mut self.layers[self.layer]);
        let terms = [increment, increment * jobs, increment * work, of_square];
        layer.sums[kind] = std::array::from_fn(|term| layer.sums[kind][term] + terms[term]);
        layer.counts[kind] += 1;
    }

    #[inline(always)]
    fn add_draw(&mut self, kind: usize, value: f64, Moments { mean, variance }: Moments) {
        if variance > 0.0 {
            self.add(kind, value - mean, (value - mean).powi(2) - variance);
        }
    }

    /// Takes the events that were expected off their counts.
    fn settle(&mut self, now: f64) {
        self.advance(now);
        let (areas, [breakdowns, repairs]) = (std::mem::take(&mut self.areas), self.hazards);
        let rates = [(Kind::Arrival, self.inputs.arrival_rate), (Kind::Breakdown, breakdowns), (Kind::Repair, repairs)];
        for (kind, rate) in rates {
            let sums = &mut self.layers[self.layer].sums[kind as usize];
            sums.iter_mut().zip(areas).for_each(|(sum, area)| *sum -= rate * area);
        }
    }

    fn checkpoint(&mut self, totals: Totals) -> Checkpoint {
        self.settle(totals.seconds);
        Checkpoint { totals, layers: self.layers.clone(), layer: self.layer, weights: self.weights }
    }

    /// Ends a batch, and joins the batches in pairs if there are too many.
    #[cold]
    pub(crate) fn end_batch(&mut self, totals: Totals) {
        let checkpoint = self.checkpoint(totals);
        self.checkpoints.push(checkpoint);
        if self.checkpoints.len() > MOST_BATCHES {
            self.checkpoints = std::mem::take(&mut self.checkpoints).into_iter().step_by(2).collect();
            self.batch *= 2;
        }
        self.batch_end = totals.jobs.completed + self.batch;
    }
}

impl Controls {
    /// At the start of a replication.
    pub(crate) fn new(inputs: Inputs, plan: &Plan) -> Self {
        let work = |stage_plan: &StagePlan| {
            let parts = stage_plan.draws.iter().flat_map(|draws| draws.shuffle.iter().chain([&draws.work]));
            parts.map(Moments::of).fold(Moments::default(), Moments::plus)
        };
        Self {
            layers: vec![Layer::default(); inputs.layer_starts.len() + 1],
            inputs,
            tasks: plan.stage_plans.iter().map(work).collect(),
            layer: 0,
            weights: [1.0, 0.0, 0.0],
            hazards: [0.0; 2],
            areas: [0.0; 3],
            since: 0.0,
            checkpoints: Vec::new(),
            batch: SHORTEST_BATCH,
            batch_end: u64::MAX,
        }
    }

    /// The ends of the batches, from the end of the warm-up to these `totals`.
    pub(crate) fn checkpoints(&self, totals: Totals) -> Vec<Checkpoint> {
        let mut copy = self.clone();
        let last = copy.checkpoint(totals);
        copy.checkpoints.push(last);
        copy.checkpoints
    }

    /// The work of a task with this stage plan and factor, as far as it is known before it starts.
    #[inline(always)]
    pub(crate) fn expected_work(&self, stage_plan: u32, factor: f64) -> Moments {
        let Moments { mean, variance } = self.tasks[stage_plan as usize];
        Moments { mean: mean * factor, variance: variance * factor * factor }
    }

    /// A job is submitted, and what sets the `next` has been drawn.
    #[inline(always)]
    pub(crate) fn note_arrival(&mut self, now: f64, next: impl FnOnce() -> f64) {
        self.advance(now);
        if self.inputs.arrival_rate > 0.0 {
            self.add(Kind::Arrival as usize, 1.0, 0.0);
        } else if let Some(gap) = self.inputs.gap {
            self.add_draw(Kind::Arrival as usize, next(), gap);
        }
    }

    /// One of so many `jobs` has the stages of its first link or of a later one, which are expected to hold so much `work`.
    #[inline(always)]
    pub(crate) fn note_link(&mut self, now: f64, is_first: bool, work: f64, jobs: u32) {
        if !is_first {
            self.advance(now);
        } else if let Some(job) = self.inputs.job {
            self.add_draw(Kind::Job as usize, work, job);
        }
        self.weights[1] = jobs.into();
        if self.inputs.all_tasks_start {
            self.weights[2] += work;
        }
    }

    /// A task takes a slot for the first time, with `work` to do.
    #[inline(always)]
    pub(crate) fn note_start(&mut self, now: f64, slot: Phase, work: f64, expected: Moments) {
        self.advance(now);
        // Rounding must not leave work where there is none.
        let left = self.weights[2] - expected.mean;
        self.weights[2] = if left > 1e-6 * expected.mean { left } else { 0.0 };
        if self.inputs.work_is_hidden {
            self.add_draw([Kind::MapWork, Kind::ReduceWork][slot as usize] as usize, work, expected);
        }
    }

    /// A job is the last of so many to have `completed`, and leaves so many `jobs`. Says whether that ends a batch.
    #[inline(always)]
    pub(crate) fn note_completion(&mut self, now: f64, completed: u64, jobs: u32) -> bool {
        self.advance(now);
        self.weights[1] = jobs.into();
        completed == self.batch_end
    }

    /// After a breakdown, a repair or some other timer, so many nodes are up and down, and so many crews at work.
    pub(crate) fn note_nodes(&mut self, now: f64, event: Option<Kind>, [up, down, crews]: [u32; 3]) {
        self.settle(now);
        match event {
            Some(kind @ Kind::Breakdown) if self.hazards[0] > 0.0 => self.add(kind as usize, 1.0, 0.0),
            Some(kind @ Kind::Repair) if self.hazards[1] > 0.0 => self.add(kind as usize, 1.0, 0.0),
            _ => {}
        }
        let Inputs { breakdown_rate, repair_rate, layer_starts, .. } = &self.inputs;
        self.hazards = [breakdown_rate * f64::from(up), repair_rate * f64::from(crews)];
        self.layer = layer_starts.partition_point(|&start| start <= down);
    }
}

impl Moments {
    pub(crate) fn of(distribution: &sim_core::Distribution) -> Self {
        Self::from_raw(distribution.mean(), distribution.second_moment())
    }

    /// From the mean and the mean of the square. A variance that is only rounding is 0.
    pub(crate) fn from_raw(mean: f64, square: f64) -> Self {
        let variance = square - mean * mean;
        Self { mean, variance: if variance > 1e-12 * square { variance } else { 0.0 } }
    }

    /// Of the sum of two independent draws.
    pub(crate) fn plus(self, other: Self) -> Self {
        Self { mean: self.mean + other.mean, variance: self.variance + other.variance }
    }

    pub(crate) fn square(self) -> f64 {
        self.variance + self.mean * self.mean
    }
}
