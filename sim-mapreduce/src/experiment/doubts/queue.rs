//! The cluster as one queue, in the diffusion and fluid approximations.

use std::f64::consts::PI;

use sim_core::{Distribution, Level};

use super::Results;
use crate::experiment::OfferedLoad;
use crate::experiment::outages::RepairChain;
use crate::model::draws::{Change, Draws, Role};
use crate::model::{Arrivals, JobClass, Model, Until, Warmup};

/// Whether the scenario is the same at all times that are measured, but for chance and listed outages.
pub(in crate::experiment) fn is_stationary(model: &Model) -> bool {
    Draws::of(model).changes.iter().all(|change| match change {
        Change::Ends(_) => model.chooses_length(),
        Change::Repeats(_) => false,
        Change::Interrupts(_) | Change::Switches(_) => true,
    })
}

/// Whether the run is after the long run, and not after a given stretch of time such as a day from its start.
pub(in crate::experiment) fn is_long_run(model: &Model) -> bool {
    let warms_up = !matches!(model.run.warmup, Warmup::Off | Warmup::Jobs(0) | Warmup::Time(0.0));
    match model.run.until {
        // A number of jobs names no part of a cycle.
        Until::Jobs(_) | Until::Auto if !Draws::of(model).changes.iter().any(|it| matches!(it, Change::Ends(_))) => {
            true
        }
        Until::Time(_) if warms_up && model.control.is_none() && is_stationary(model) => true,
        _ => model.chooses_length(),
    }
}

/// The most clients, if the loop is closed.
pub(super) fn clients(model: &Model) -> Option<f64> {
    if let Arrivals::Clients { count, .. } = &model.workload.arrivals { Some(count.max().into()) } else { None }
}

/// The most jobs that the clients, or a limit that no law moves, let into the cluster.
pub(super) fn most_jobs(model: &Model) -> f64 {
    let limit = model.admission.max_jobs.as_ref().filter(|_| !model.limit_is_controlled()).map(|it| it.max().into());
    let clients = clients(model).filter(|_| !model.workload.has_class_arrivals());
    limit.into_iter().chain(clients).fold(f64::INFINITY, f64::min)
}

/// Whether something limits the jobs in the cluster.
pub(in crate::experiment) fn is_bounded(model: &Model) -> bool {
    most_jobs(model).is_finite() || model.limit_is_controlled() || patience(model).is_finite()
}

/// The longest mean time after which a class gives up waiting. Infinite if one never does.
fn patience(model: &Model) -> f64 {
    let of_class = |class: &JobClass| class.patience.as_ref().map_or(f64::INFINITY, |patience| patience.time.mean());
    model.workload.jobs.iter().map(of_class).reduce(f64::max).unwrap_or(f64::INFINITY)
}

/// The squared coefficient of variation.
pub(super) fn variability(time: &Distribution) -> f64 {
    if time.mean() > 0.0 { (time.second_moment() / time.mean().powi(2) - 1.0).max(0.0) } else { 0.0 }
}

/// The variance that a random level adds to its integral in a second, as a share of its mean squared.
fn modulation(level: &Level<f64>) -> f64 {
    let (mean, cycle) = (level.mean(f64::INFINITY), level.stays().map(|(stay, _)| stay).sum::<f64>());
    let of_state = |(stay, value): (f64, f64)| (value / mean - 1.0).powi(2) * stay * stay * (1.0 - stay / cycle);
    if level.is_random() { 2.0 * level.stays().map(of_state).sum::<f64>() / cycle } else { 0.0 }
}

#[derive(Clone)]
pub(in crate::experiment) struct Queue {
    pub(super) is_long_run: bool,
    /// Whether its mean load sets its relaxation. Under a law that is so only if it is too full to be helped.
    pub(super) has_own_pace: bool,
    /// Jobs offered a second, not counting those that are offered again.
    pub(in crate::experiment) rate: f64,
    /// That rate over the capacity.
    pub(in crate::experiment) load: f64,
    /// The mean number of jobs in the cluster, and the most that there can be.
    pub(super) jobs: f64,
    pub(in crate::experiment) most_jobs: f64,
    /// The mean time in which a job gives up waiting, or a client comes back.
    turnover: f64,
    /// The number of clients and their mean pause, if the loop is closed.
    pub(super) clients: Option<(f64, f64)>,
    /// The mean numbers of nodes paid for and up.
    pub(super) nodes: f64,
    pub(in crate::experiment) nodes_up: f64,
    /// The slots that a task can take, and the tasks that can run at full speed.
    pub(super) slots: f64,
    pub(super) cores: f64,
    /// The mean time that jobs were seen to lose to one another.
    pub(super) held_up: f64,
    /// The core-seconds and the tasks of a job.
    pub(super) work: f64,
    pub(super) tasks: f64,
    /// The sum of the squared coefficients of variation of the gaps and the jobs' work.
    burstiness: f64,
    /// What random levels, and what outages, add to the variance of the backlog in a second.
    modulation: f64,
    outages: f64,
}

/// What a spell of low capacity adds.
#[derive(Clone, Copy, Default)]
pub(super) struct Congestion {
    /// Job-seconds in the cluster.
    pub(super) area: f64,
    /// Jobs that are rejected, or that clients never get to submit.
    pub(super) lost: f64,
    /// Jobs that are held up.
    pub(super) touched: f64,
    /// The longest wait.
    pub(super) peak: f64,
}

impl Queue {
    /// None if no job completed.
    pub(in crate::experiment) fn of(results: &Results) -> Option<Self> {
        let (model, seen, offered) = (&results.model, &results.sample.measured, OfferedLoad::of(&results.model));
        let (cluster, completed) = (&model.cluster, seen.jobs.completed as f64);
        if !(completed > 0.0 && seen.seconds > 0.0 && seen.up_node_seconds > 0.0) {
            return None;
        }
        let (draws, limit) = (Draws::of(model), most_jobs(model));
        let (arrived, ended) = (seen.jobs.arrived as f64, completed + seen.jobs.failed as f64);
        // No sample shows more variability than this, whatever the tail.
        let seen_of = |variability: f64| variability.min(completed.sqrt());
        let (offers, gaps, most_jobs, level) = match &model.workload.arrivals {
            Arrivals::Poisson { rate } => (arrived.max(ended), 1.0, limit, modulation(rate)),
            Arrivals::Renewal { gap } => (arrived.max(ended), seen_of(variability(gap)), limit, 0.0),
            Arrivals::Listed(_) => (arrived.max(ended), 0.0, limit, 0.0),
            // Those whom the proxy turns away come back, so they queue outside it.
            Arrivals::Sessions { rate, jobs, .. } => {
                (ended, seen_of(jobs.mean().max(1.0) * (1.0 + variability(jobs))), f64::INFINITY, modulation(rate))
            }
            Arrivals::Clients { .. } => (ended, 1.0, limit, 0.0),
        };
        let clients = clients(model).map(|count| (count, draws.mean(Role::Think)));
        // Jobs that give up keep the queue to about those that arrive within their patience.
        let patience = patience(model);
        let most_jobs = most_jobs.min((seen.jobs.job_seconds + 2.0 * arrived.max(1.0) * patience) / seen.seconds);
        // Restarts and Hadoop's overheads are in what was busy, and not in what was offered.
        let busy = (seen.busy_slot_seconds / f64::from(cluster.slots.total()))
            .max(seen.busy_core_seconds / f64::from(cluster.cores))
            / seen.up_node_seconds;
        let (is_long_run, is_full) =
            (is_long_run(model), offered.offered_load.is_some_and(|it| (0.9..1.0).contains(&it)));
        let has_own_pace =
            if model.control.is_some() { is_long_run && is_full } else { is_long_run || is_stationary(model) };
        // A few jobs may have been busier by chance.
        let surely = (1.0 - 2.0 / completed.sqrt()).max(0.0) * busy;
        let load = match (offered.offered_load.filter(|_| has_own_pace), most_jobs.is_finite()) {
            (Some(offered), true) => offered.max(surely * offers / ended),
            (Some(offered), false) => offered.max(surely).min(1.0 - 1e-6),
            (None, _) => busy.min(0.98),
        };
        let (nodes, nodes_up) = (seen.paid_node_seconds / seen.seconds, seen.up_node_seconds / seen.seconds);
        // Spot nodes that are gone are not paid for.
        let nodes = if cluster.spot.is_some() && model.control.is_none() { offered.nodes } else { nodes };
        let chains = RepairChain::all(model, &draws, nodes);
        let (work, shares_cores) = (seen.jobs.work_seconds / completed, cluster.slots.total() > cluster.cores);
        let sizes = if work > 0.0 { seen.jobs.work_squares / completed / work.powi(2) - 1.0 } else { 0.0 };
        Some(Self {
            is_long_run,
            has_own_pace,
            rate: offers / seen.seconds,
            load,
            jobs: seen.jobs.job_seconds / seen.seconds,
            most_jobs,
            turnover: clients.map_or(patience, |(_, think)| patience.min(think)),
            clients,
            nodes,
            nodes_up,
            slots: (nodes.round() * f64::from(cluster.slots.for_maps())).max(1.0),
            cores: (nodes.round() * f64::from(cluster.cores.min(cluster.slots.total()))).max(1.0),
            held_up: (if shares_cores { seen.jobs.response_seconds } else { seen.jobs.waiting_seconds }) / completed,
            work,
            tasks: offered.tasks_per_job.max(1.0),
            burstiness: gaps + sizes.max(0.0),
            modulation: load.powi(2) * (level + modulation(&model.workload.scale)),
            outages: chains.iter().map(RepairChain::capacity_variance).sum(),
        })
    }

    /// The seconds that the whole cluster needs for a job.
    fn service(&self) -> f64 {
        self.load / self.rate
    }

    /// The variance that the backlog gains in a second, where the backlog is in seconds of the whole cluster.
    fn variance(&self) -> f64 {
        self.load * self.service() * self.burstiness + self.modulation + self.outages
    }

    /// The seconds that a job takes if it has the cluster to itself.
    pub(in crate::experiment) fn job_length(&self) -> f64 {
        self.work / self.tasks.min(self.cores)
    }

    /// How many jobs it takes to keep the cluster busy.
    fn servers(&self) -> f64 {
        (self.cores / self.tasks).max(1.0)
    }

    /// How many jobs can wait.
    fn room(&self) -> f64 {
        (self.most_jobs - self.servers()).max(0.0)
    }

    /// The time in which a full queue drains.
    pub(super) fn longest_wait(&self) -> f64 {
        self.most_jobs * self.service()
    }

    /// The share of open arrivals that find no room in the long run, by reflected Brownian motion.
    pub(super) fn loss(&self) -> f64 {
        let drift = 1.0 - self.load + 1e-12;
        let loss = drift / (2.0 * drift * self.room() * self.service() / self.variance()).exp_m1();
        if self.clients.is_some() { 0.0 } else { loss.min(1.0) }
    }

    /// The most that it could be at another `load`, between outages. The diffusion's exponent is halved, since at a load of
    /// a half it is 1.44 times that of M/M/1.
    pub(super) fn most_loss_at(&self, load: f64) -> f64 {
        Self { load, outages: 0.0, ..self.clone() }.loss().sqrt()
    }

    /// The time in which the backlog forgets its past: the inverse of the spectral gap of reflected Brownian motion,
    /// between 0 and the limit. For M/M/1 it is about 4 / (1 − load)² service times.
    pub(super) fn relaxation(&self) -> f64 {
        let (variance, room) = (self.variance(), self.room() * self.service());
        let gap = (1.0 - self.load).powi(2) / (2.0 * variance) + PI * PI * variance / (2.0 * room * room);
        if gap > 0.0 { 1.0 / (gap + 1.0 / self.turnover) } else { 0.0 }
    }

    /// The same at another `load`, between outages.
    pub(in crate::experiment) fn relaxation_at(&self, load: f64) -> f64 {
        Self { load, outages: 0.0, ..self.clone() }.relaxation()
    }

    /// The mean number of jobs that wait at a `load`, for each unit of burstiness (Sakasegawa, 1977).
    fn waiting_at(&self, load: f64) -> f64 {
        if load < 1.0 { load.powf((2.0 * (self.servers() + 1.0)).sqrt()) / (2.0 * (1.0 - load)) } else { f64::INFINITY }
    }

    /// The mean wait in the long run.
    pub(super) fn wait(&self) -> f64 {
        let burstiness = self.variance() / (self.load * self.service());
        let waiting = (self.waiting_at(self.load) * burstiness).min(self.room());
        // The diffusion overrates slow swings of a capacity that is ample anyway.
        (waiting / self.rate).min(10.0 * self.held_up)
    }

    /// What follows if only the share `capacity` of the cluster is left for so many `seconds`: the backlog rises at
    /// the rate of the shortfall, and then drains.
    pub(super) fn overload(&self, capacity: f64, seconds: f64) -> Congestion {
        let shortfall = (1.0 - capacity / self.load).max(0.0);
        let (excess, room) = (shortfall * self.rate * seconds, (self.most_jobs - self.jobs).max(0.0));
        let backlog = excess.min(room);
        let draining = backlog * self.service() / (1.0 - self.load).max(0.01);
        let filling = if excess > 0.0 { seconds * backlog / excess } else { 0.0 };
        Congestion {
            area: backlog * (seconds + (draining - filling) / 2.0),
            lost: excess - backlog,
            touched: if excess > 0.0 { self.rate * (seconds + draining) - (excess - backlog) } else { 0.0 },
            peak: shortfall * seconds,
        }
    }

    /// Like [`Self::overload`], with the queueing and the slower jobs of a cluster that still copes.
    pub(super) fn congestion(&self, capacity: f64, seconds: f64) -> Congestion {
        let mut congestion = self.overload(capacity, seconds);
        let running = self.rate * self.work / self.tasks.min((capacity * self.cores).max(1.0));
        // A queue near its capacity has no time to reach its mean.
        let waiting = (self.waiting_at(self.load / capacity) * self.burstiness)
            .min((self.rate * seconds * self.burstiness).sqrt() / 2.0);
        let area = ((running + waiting).min(self.most_jobs) * seconds + congestion.area).min(self.most_jobs * seconds);
        congestion.area = congestion.area.max(area);
        congestion.touched = congestion.touched.max(self.rate * seconds * (waiting / (1.0 + waiting)));
        congestion
    }
}
