//! The cluster as one queue for its slots: M/M/c/K, Erlang's loss system, processor sharing and closed clients.
//!
//! All are one birth-death chain over the number of jobs. It is exact for exponential work, and for any work while
//! no job waits for a slot, since the queue is then symmetric (Kelly, *Reversibility and Stochastic Networks*, 1979).

use sim_core::Family;

use crate::Metric;
use crate::theory::math::tail::{hypoexponential, poisson_mixture};
use crate::theory::occupancy::{NEGLIGIBLE, Occupancy};
use crate::theory::solution::{Attempt, Solution, State, States};
use crate::theory::system::{Inflow, System};

/// The quantiles of a finite queue take fifty steps for each slot, and are left out beyond this many.
const QUANTILE_SLOTS: u32 = 100_000;

struct Queue<'a> {
    system: &'a System<'a>,
    /// The most jobs that run at once.
    servers: u32,
    /// Whether there is a slot for every job that can be in the cluster.
    has_slots: bool,
    /// Whether there is a core for every job that runs.
    has_cores: bool,
    /// The mean time for which a job is counted while it has a core to itself.
    holding: f64,
    /// The mean time before it is counted.
    delay: f64,
}

impl<'a> Queue<'a> {
    fn fit(system: &'a System<'a>) -> Option<(Self, Solution)> {
        let slots = system.nodes.count() * system.queue_slots()?;
        let servers = system.most_jobs().map_or(slots, |jobs| jobs.min(slots));
        let (has_slots, has_cores) =
            (system.most_jobs() == Some(servers), system.nodes.hardware.has_cores_for(servers));
        let (work, setup) = (system.jobs.work().mean, system.jobs.setup());
        // Where no job ever slows another, setting up is just more of the time for which it holds its place.
        let (holding, delay) = if has_slots && has_cores { (setup + work, 0.0) } else { (work, setup) };
        let name = match system.source {
            Inflow::Clients { .. } => "closed-clients",
            Inflow::Open { .. } if !has_cores => "processor-sharing",
            Inflow::Open { .. } if has_slots => "erlang-loss",
            Inflow::Open { .. } => "mmck",
        };
        Some((Self { system, servers, has_slots, has_cores, holding, delay }, system.solution_without_failures(name)?))
    }

    fn completions(&self, jobs: u32) -> f64 {
        self.system.nodes.hardware.capacity(jobs.min(self.servers)) / self.holding
    }

    fn solve(&self, solution: &mut Solution) -> Result<Occupancy, String> {
        let Self { system, servers, delay, .. } = *self;
        let (jobs, hardware) = (&system.jobs, system.nodes.hardware);
        let occupancy = Occupancy::solve(system, delay, servers, |jobs| self.completions(jobs))?;
        let is_memoryless = jobs.are_exponential() && self.holding == jobs.work().mean;
        occupancy.report(system, delay, is_memoryless, solution);

        let delayed = occupancy.delayed(servers, self.completions(servers));
        let hardly_waits = delayed <= NEGLIGIBLE;
        // Clients who never pause keep the same number of tasks on every node, whatever their work.
        let is_always_full = matches!(system.source, Inflow::Clients { think, .. } if think.mean() + delay == 0.0);
        let mean_is_enough = is_memoryless || hardly_waits || is_always_full;
        solution.assume(mean_is_enough, "jobs wait for slots, and their work is not exponential");
        let cores = hardware.nodes.saturating_mul(hardware.cores);
        let shares_cores = !self.has_cores && occupancy.mean(|jobs| f64::from(jobs > cores)) > NEGLIGIBLE.powi(2);
        let stays_even = !shares_cores || hardware.nodes == 1 || is_always_full;
        solution.assume(stays_even, "tasks stay on their nodes, and the model keeps them evenly spread");
        if delay > 0.0 {
            system.assume_setup_is_a_delay(solution, !hardly_waits && !jobs.are_single_tasks());
        }

        // Waits and rejections too rare to change the other figures still depend on more than the mean work.
        if self.has_slots || is_memoryless || is_always_full || !hardly_waits {
            solution.set(Metric::WaitingTime, jobs.setup() + occupancy.beyond(servers) / occupancy.throughput);
        } else {
            solution.unset(Metric::ServiceAvailability);
        }
        if self.has_cores {
            system.set_utilizations_at_full_speed(solution, occupancy.throughput, hardware.nodes.into());
        } else {
            let busy = |most: u32| occupancy.mean(|jobs| jobs.min(most).into());
            system.set_utilizations(solution, busy(servers), busy(cores), hardware.nodes.into());
        }
        if !shares_cores && jobs.keep_their_order() {
            match hardly_waits {
                _ if is_memoryless && delayed > 0.0 && (!hardly_waits || occupancy.decay > 0.0) => {
                    self.set_quantiles_with_waits(&occupancy, delayed, solution)
                }
                true => self.set_quantiles_of_work(delayed, solution),
                false => {}
            }
        }
        Ok(occupancy)
    }

    /// It leaves out the share `delayed` of the jobs that wait, and so the part of the tail that they could move.
    fn set_quantiles_of_work(&self, delayed: f64, solution: &mut Solution) {
        let (jobs, work) = (&self.system.jobs, self.system.jobs.work().mean);
        // A quantile may fall in a gap between the values of these two, where it has no one value.
        if let Some(shape) =
            jobs.shape().filter(|shape| !matches!(shape.family(), Family::Empirical(_) | Family::Mix(_)))
        {
            solution
                .set_quantiles(self.system.tail, jobs.setup(), work, |time| shape.survival(time / work * shape.mean()));
            solution.metrics.retain(|&metric, &mut value| {
                let beyond =
                    metric.quantile().map(|share| 1.0 - share).or((metric == Metric::DeadlineMisses).then_some(value));
                beyond.is_none_or(|share| delayed <= 1e-6 * share)
            });
        }
    }

    /// A job that finds n others waits for n − c + 1 completions by c busy servers, and is then served.
    fn set_quantiles_with_waits(&self, occupancy: &Occupancy, delayed: f64, solution: &mut Solution) {
        let (servers, busy_rate, own_rate) = (self.servers, self.completions(self.servers), 1.0 / self.holding);
        let mean = occupancy.beyond(0) / occupancy.throughput;
        if occupancy.decay > 0.0 {
            let wait_rate = busy_rate * (1.0 - occupancy.decay);
            solution.set_quantiles(self.system.tail, self.delay, mean, |time| {
                (1.0 - delayed) * (-own_rate * time).exp() + delayed * hypoexponential(wait_rate, own_rate, time)
            });
        } else if servers <= QUANTILE_SLOTS {
            // Uniformisation: at each of `busy_rate` ticks a second, a waiting job moves up by one, and a running
            // job ends with probability 1/c. `unfinished[k]` is the share of jobs that outlast k ticks.
            let queued = occupancy.shares[servers as usize + 1..].iter();
            let mut starts = queued.map(|share| share * busy_rate / occupancy.throughput);
            let (mut running, mut unfinished) = (1.0 - delayed, Vec::new());
            while starts.len() > 0 || running > 1e-20 {
                let ending = running / f64::from(servers);
                unfinished.push(ending);
                running += starts.next().unwrap_or(0.0) - ending;
            }
            // Summed from the far end, so that the smallest shares keep their digits.
            (1..unfinished.len()).rev().for_each(|tick| unfinished[tick - 1] += unfinished[tick]);
            solution.set_quantiles(self.system.tail, self.delay, mean, |time| {
                poisson_mixture(busy_rate * time, &unfinished)
            });
        }
    }
}

pub(crate) fn solve(system: &System) -> Attempt {
    let (queue, solution) = Queue::fit(system)?;
    solution.attempt(|solution| queue.solve(solution).map(drop))
}

/// Only where the chain is exact and counts every job, and no job has a reduce phase.
pub(crate) fn states(system: &System) -> Option<States> {
    let (queue, mut solution) = Queue::fit(system).filter(|fit| fit.0.delay == 0.0 && !system.jobs.have_reduces())?;
    let Occupancy { shares, decay, .. } = queue.solve(&mut solution).ok().filter(|_| solution.exact)?;
    let last = shares[shares.len() - 1];
    let tail_length = if decay > 0.0 { ((1e-18 / last).ln() / decay.ln()).ceil() as u64 } else { 0 };
    let tail = (1..=tail_length).map(|step| last * decay.powf(step as f64));
    let state = |jobs| State { jobs, reducing: 0, nodes_up: system.nodes.count() };
    let fits = tail_length.saturating_add(shares.len() as u64) <= States::LIMIT;
    fits.then(|| States::new(solution.model, true, (0..).map(state).zip(shares.into_iter().chain(tail))))
}
