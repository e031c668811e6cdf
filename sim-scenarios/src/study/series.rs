//! The cluster over time, at even steps.

use serde::{Deserialize, Serialize};
use sim_mapreduce::cluster::{Simulation, Totals};
use sim_mapreduce::experiment::OfferedLoad;
use sim_mapreduce::model::ListedLink;
use sim_mapreduce::model::{Arrivals, Model, Until};

use crate::study::argument::SERIES_STEP;
use crate::{Error, Result};

pub(super) const HEADER: &str = "replication,time,arrival_rate,throughput,rejection_rate,clients,jobs_in_system,\
queued_jobs,running_tasks,max_jobs,nodes,nodes_up,slot_utilization,cpu_utilization,response_time,\
sensed_response_time,sensed_availability\n";

const USUAL_ROWS: f64 = 200.0;
pub(super) const MOST_PICTURED_ROWS: usize = 2000;
const MAX_ROWS: u64 = 10_000_000;

/// Counts are as they stand at `time`; rates and means cover the step that ends there.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub(crate) struct SeriesRow {
    replication: u32,
    pub(crate) time: f64,
    pub(crate) arrival_rate: f64,
    pub(crate) throughput: f64,
    pub(crate) rejection_rate: f64,
    pub(crate) clients: Option<u32>,
    pub(crate) jobs_in_system: u32,
    pub(crate) queued_jobs: u32,
    pub(crate) running_tasks: u32,
    pub(crate) max_jobs: Option<u32>,
    pub(crate) nodes: u32,
    pub(crate) nodes_up: u32,
    pub(crate) slot_utilization: Option<f64>,
    pub(crate) cpu_utilization: Option<f64>,
    pub(crate) response_time: Option<f64>,
    /// The sensors' latest reading, if they run.
    pub(crate) sensed_response_time: Option<f64>,
    pub(crate) sensed_availability: Option<f64>,
}

/// Roughly how long a replication lasts.
fn expected_length(model: &Model) -> f64 {
    let load = OfferedLoad::of(model);
    let capacity = load.capacity.filter(|&capacity| capacity > 0.0).unwrap_or(f64::INFINITY);
    let rate = match &model.workload.arrivals {
        Arrivals::Clients { count, think, .. } => {
            let setup = model.workload.jobs.iter().map(|class| class.links[0].setup.mean()).fold(0.0, f64::max);
            f64::from(count.max()) / (think.mean() + setup + load.work_per_job / load.tasks_per_job)
        }
        Arrivals::Poisson { rate } if rate.last() == Some(0.0) => rate.max(),
        _ => load.arrival_rate.unwrap_or(f64::INFINITY),
    };
    match (model.run.until, &model.workload.arrivals) {
        (Until::Time(end), _) => end,
        (Until::Jobs(jobs), _) => jobs as f64 / rate.min(capacity),
        (_, Arrivals::Listed(list)) => {
            let first_tasks = |link: &ListedLink| link.stages.iter().map(|stage| stage.work.work(0)).sum::<f64>();
            let longest = list.jobs.iter().map(|job| job.at + job.links[0].setup + first_tasks(&job.links[0]));
            longest.fold(list.jobs.len() as f64 / capacity, f64::max)
        }
        (_, Arrivals::Poisson { rate } | Arrivals::Sessions { rate, .. }) => rate.last_change(),
        (_, Arrivals::Clients { count, .. }) => count.last_change(),
        _ => 0.0,
    }
}

/// The step that was asked for if it is workable, or else 1, 2 or 5 times a power of ten.
pub(super) fn step(model: &Model, asked: Option<f64>) -> Result<f64> {
    let length = expected_length(model);
    let Some(step) = asked else {
        let rough = Some(length / USUAL_ROWS).filter(|step| step.is_normal()).unwrap_or(1.0).max(1e-6);
        let decade = 10_f64.powf(rough.log10().floor());
        return Ok([5.0, 2.0].map(|digit| digit * decade).into_iter().find(|&step| step <= rough).unwrap_or(decade));
    };
    if step > 0.0 && (length / step <= MAX_ROWS as f64 || length.is_infinite()) {
        Ok(step)
    } else {
        Err(too_many_rows(step))
    }
}

fn too_many_rows(step: f64) -> Error {
    Error::input(format_args!("a series step of {step} s gives more than the limit of {MAX_ROWS} rows a replication"))
        .help(format_args!("use a longer {SERIES_STEP}"))
}

/// Takes one replication's rows.
pub(super) struct Sampler<'a> {
    model: &'a Model,
    replication: u32,
    step: f64,
    rows: u64,
    before: Totals,
}

impl<'a> Sampler<'a> {
    pub(super) fn new(model: &'a Model, replication: u32, step: f64) -> Self {
        Self { model, replication, step, rows: 0, before: Totals::default() }
    }

    pub(super) fn next_time(&self) -> f64 {
        (self.rows + 1) as f64 * self.step
    }

    /// Takes no more rows.
    pub(super) fn stop(&mut self) {
        self.step = f64::INFINITY;
    }

    /// A row, if a step or the replication has just ended.
    pub(super) fn sample(&mut self, simulation: &Simulation) -> Result<Option<SeriesRow>> {
        if self.step.is_infinite() || !(simulation.is_over() || simulation.has_reached(self.next_time())) {
            return Ok(None);
        }
        let (time, totals) = (self.next_time().min(simulation.time()), simulation.totals());
        let step = totals - std::mem::replace(&mut self.before, totals);
        self.rows += 1;
        if self.rows > MAX_ROWS {
            return Err(too_many_rows(self.step));
        }
        Ok(SeriesRow::new(self.model, self.replication, time, &step, simulation))
    }
}

impl SeriesRow {
    /// Of `simulation` as it is at `time`, after a `step` with these totals. None if that took no time.
    pub(super) fn new(
        model: &Model,
        replication: u32,
        time: f64,
        step: &Totals,
        simulation: &Simulation,
    ) -> Option<Self> {
        let now = simulation.snapshot();
        let ratio = |top: f64, bottom: f64| (bottom > 0.0).then(|| top / bottom);
        let share = |busy: f64, per_node: u32| {
            ratio(busy, step.up_node_seconds * f64::from(per_node)).map(|share| share.clamp(0.0, 1.0))
        };
        (step.seconds > 0.0).then(|| Self {
            replication,
            time,
            arrival_rate: step.jobs.arrived as f64 / step.seconds,
            throughput: step.jobs.completed as f64 / step.seconds,
            rejection_rate: step.jobs.rejected as f64 / step.seconds,
            clients: now.clients,
            jobs_in_system: now.jobs,
            queued_jobs: now.queued_jobs,
            running_tasks: now.running_tasks,
            max_jobs: now.max_jobs,
            nodes: now.size,
            nodes_up: now.nodes_up,
            slot_utilization: share(step.busy_slot_seconds, model.cluster.slots.total()),
            cpu_utilization: share(step.busy_core_seconds, model.cluster.cores),
            response_time: ratio(step.jobs.response_seconds, step.jobs.completed as f64),
            sensed_response_time: simulation.reading().and_then(|reading| reading.response_time),
            sensed_availability: simulation.reading().and_then(|reading| reading.availability),
        })
    }
}
