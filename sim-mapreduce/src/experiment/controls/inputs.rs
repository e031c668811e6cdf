//! The means and hazards of a model's inputs, as far as they are known exactly.

use sim_core::{Distribution, Family};

use crate::engine::observers::{Inputs, Moments};
use crate::experiment::OfferedLoad;
use crate::model::draws::{Draws, Role, Unit};
use crate::model::{Arrivals, JobClass, Model, Scheduler};

/// The most values of a count of tasks that are added up for its moments.
const MOST_COUNTS: u32 = 10_000;

/// What control variates make of one of the scenario's [draws](crate::model::draws).
#[derive(Clone, Copy, PartialEq, Eq)]
enum Use {
    /// Its value less its mean is summed.
    Increment,
    /// The events that it ends are counted, less the integral of its hazard, if that is constant.
    Hazard,
    /// It changes which nodes can fail or wait for a crew, so that their hazards are no longer known.
    SpoilsHazards,
    /// Its noise is left in, which is always sound.
    None,
}

impl Use {
    fn of(role: Role) -> Self {
        match role {
            Role::Gap | Role::Size | Role::Tasks | Role::Work => Self::Increment,
            Role::Uptime(unit) | Role::Downtime(unit) => match unit {
                Unit::Node => Self::Hazard,
                Unit::Group(_) | Unit::Spot | Unit::Master | Unit::Shock => Self::SpoilsHazards,
                Unit::Rack => Self::None,
            },
            Role::Boot => Self::SpoilsHazards,
            Role::Think | Role::Retry | Role::SessionJobs | Role::Patience | Role::Backoff => Self::None,
            Role::Delay | Role::Launch | Role::Slowdown | Role::Replication => Self::None,
        }
    }
}

/// What can be controlled in `model`. None if nothing can.
pub(in crate::experiment) fn inputs(model: &Model) -> Option<Inputs> {
    let (workload, arrivals) = (&model.workload, &model.workload.arrivals);
    let draws = Draws::of(model);
    let of_use = |wanted: Use| draws.fields.iter().filter(move |draw| Use::of(draw.role) == wanted);
    if !model.has_jobs()
        || !model.is_random()
        || matches!(arrivals, Arrivals::Listed(_))
        || !of_use(Use::Increment).all(|draw| has_four_moments(draw.distribution))
    {
        return None;
    }
    // A job that gave up may come back, and a class may have a source of its own. Neither is the workload's arrival.
    let jobs_stay = !model.jobs_can_fail();
    let has_one_source = jobs_stay && !workload.has_class_arrivals();
    let (rate, gap) = match arrivals {
        // Where the rate changes, its integral between two arrivals is a unit exponential.
        Arrivals::Poisson { rate } => (rate.constant(), Some(Moments { mean: 1.0, variance: 1.0 })),
        _ => (None, draws.fields.iter().find(|draw| draw.role == Role::Gap).map(|it| Moments::of(it.distribution))),
    };
    let nodes_are_alike = model.control.is_none()
        && model.cluster.nodes.constant().is_some()
        && of_use(Use::SpoilsHazards).next().is_none();
    let hazards = Vec::from_iter(of_use(Use::Hazard).filter(|_| nodes_are_alike));
    let hazard = |role: Role| match hazards.iter().find(|draw| draw.role == role).map(|it| it.distribution.family()) {
        Some(Family::Exp { mean }) => 1.0 / mean,
        _ => 0.0,
    };
    let is_blind = matches!(
        model.cluster.scheduler,
        Scheduler::Fifo | Scheduler::Fair | Scheduler::ReduceFirst | Scheduler::Priority
    );
    Some(Inputs {
        arrival_rate: rate.filter(|_| has_one_source).unwrap_or(0.0),
        gap: gap.filter(|_| has_one_source),
        job: job_work(model).filter(|_| has_one_source),
        work_is_hidden: is_blind && !workload.has_first_waves() && model.cluster.cold_start == 0.0,
        all_tasks_start: jobs_stay,
        breakdown_rate: hazard(Role::Uptime(Unit::Node)),
        repair_rate: hazard(Role::Downtime(Unit::Node)),
        layer_starts: if hazards.is_empty() { Vec::new() } else { layer_starts(model) },
    })
}

/// The mean work of a job that completes, if that is known exactly.
pub(in crate::experiment) fn known_work(model: &Model) -> Option<f64> {
    inputs(model).filter(|inputs| inputs.work_is_hidden && !model.workload.has_chains())?.job.map(|job| job.mean)
}

/// The martingale increment of a square has a variance only then.
fn has_four_moments(draw: &Distribution) -> bool {
    match draw.family() {
        Family::Pareto { shape, .. } => *shape > 4.0,
        Family::Mix(parts) => parts.iter().all(|part| has_four_moments(&part.1)),
        _ => true,
    }
}

/// Four layers around the usual number of nodes down, each about a standard deviation wide.
fn layer_starts(model: &Model) -> Vec<u32> {
    let OfferedLoad { nodes, nodes_up, .. } = OfferedLoad::of(model);
    let (down, width) = (nodes - nodes_up, (nodes - nodes_up).min(nodes_up).sqrt().round().max(1.0));
    let first = (down - width).round().max(1.0);
    [0.0, 1.0, 2.0].map(|layer| (first + layer * width) as u32).into_iter().filter(|&it| it <= nodes as u32).collect()
}

/// Of the work that a job is expected to have in its first link, given its class, size and numbers of tasks.
fn job_work(model: &Model) -> Option<Moments> {
    let (classes, scale) = (&model.workload.jobs, model.workload.scale.constant()?);
    let weights: f64 = classes.iter().map(|class| class.weight).sum();
    let (mut mean, mut square) = (0.0, 0.0);
    for class in classes {
        let (share, unsized_work) = (class.weight / weights, work_before_size(class)?);
        mean += share * scale * class.size.mean() * unsized_work.mean;
        square += share * scale * scale * class.size.second_moment() * unsized_work.square();
    }
    Some(Moments::from_raw(mean, square))
}

fn work_before_size(class: &JobClass) -> Option<Moments> {
    class.links[0].stages.iter().try_fold(Moments::default(), |sum, stage| {
        let (count, each) = (whole_count(&stage.tasks)?, stage.mean_work());
        Some(sum.plus(Moments { mean: count.mean * each, variance: count.variance * each * each }))
    })
}

/// Of a draw that is rounded to the nearest count of at least 1. None if it reaches too far to add up.
fn whole_count(tasks: &Distribution) -> Option<Moments> {
    let rounded = |draw: f64| (draw + 0.5).floor().max(1.0);
    if let Some(count) = tasks.constant() {
        return Some(Moments { mean: rounded(count), variance: 0.0 });
    }
    if let Family::Empirical(values) = tasks.family() {
        let average = |power| values.iter().map(|&value| rounded(value).powi(power)).sum::<f64>() / values.len() as f64;
        return Some(Moments::from_raw(average(1), average(2)));
    }
    let tails = (2..=MOST_COUNTS).map(f64::from).map(|count| (count, tasks.survival(count - 0.5)));
    let add = |(mean, square), (count, tail): (f64, f64)| (mean + tail, square + (2.0 * count - 1.0) * tail);
    (tasks.survival(MOST_COUNTS.into()) < 1e-13).then(|| {
        let (mean, square) = tails.take_while(|tail| tail.1 > 1e-16).fold((1.0, 1.0), add);
        Moments::from_raw(mean, square)
    })
}
