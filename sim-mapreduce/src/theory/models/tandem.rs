//! Map slots and reduce slots as two queues in a row, for jobs with one task of each kind (Jackson, 1963).

use super::single_server::mean_wait;
use crate::Metric;
use crate::model::Slots;
use crate::theory::job::{Kind, Moments};
use crate::theory::math::tail::hypoexponential;
use crate::theory::occupancy::Occupancy;
use crate::theory::solution::{Attempt, Solution, at_most};
use crate::theory::system::{Inflow, System};

/// With a bounded number of jobs, the time grows with the square of the bound.
const JOBS: u32 = 5_000;

/// The slots of one kind.
struct Stage {
    servers: u32,
    work: Moments,
    is_exponential: bool,
}

impl Stage {
    fn completions(&self, jobs: u32) -> f64 {
        f64::from(jobs.min(self.servers)) / self.work.mean
    }

    /// The mean wait when the stage is fed by Poisson arrivals.
    fn wait(&self, system: &System, rate: f64) -> Result<f64, String> {
        match self.servers {
            1 => mean_wait(rate, self.work),
            servers => {
                Ok(Occupancy::solve(system, 0.0, servers, |jobs| self.completions(jobs))?.beyond(servers) / rate)
            }
        }
    }

    /// The logarithm of this stage's factor in the product form, for each number of jobs in it.
    fn log_factors(&self, most: u32) -> Vec<f64> {
        let mut factors = vec![0.0];
        (1..=most).for_each(|jobs| factors.push(factors[jobs as usize - 1] - self.completions(jobs).ln()));
        factors
    }
}

pub(crate) fn solve(system: &System) -> Attempt {
    let (nodes, jobs) = (system.nodes, &system.jobs);
    let [map, reduce] = [Kind::Map, Kind::Reduce].map(|kind| Stage {
        servers: nodes.count() * nodes.slots_for(kind),
        work: jobs.phase_work(kind),
        is_exponential: jobs.have_exponential(kind),
    });
    let has_two_stages = matches!(nodes.slots, Slots::Split { .. }) && map.work.mean > 0.0 && reduce.work.mean > 0.0;
    // With a slot of each kind for every job, the cluster is a plain queue.
    if !has_two_stages || !jobs.have_one_task_a_phase() || system.queue_slots().is_some() {
        return None;
    }
    system.solution_without_failures("tandem")?.attempt(|solution| {
        let has_cores = nodes.slots.total() <= nodes.hardware.cores
            || system.most_jobs().is_some_and(|jobs| jobs <= nodes.hardware.cores);
        solution.assume(has_cores, "maps and reduces share cores, and the model gives each its own");
        solution.assume(map.is_exponential, "map times are not independent and exponential with one mean");
        let throughput = match (system.most_jobs(), system.source) {
            (None, Inflow::Open { rate, gap }) => {
                solution.assume(gap.is_none(), "arrivals are not Poisson");
                open(system, rate, &map, &reduce, solution)?
            }
            (most, _) => bounded(system, most.expect("clients are a bound"), &map, &reduce, solution)?,
        };
        let busy = throughput * jobs.work().mean;
        if !has_cores && busy > f64::from(nodes.count()) * f64::from(nodes.hardware.cores) {
            return Err(format!("it would keep {busy:.3} cores busy, which is more than the cluster has"));
        }
        system.assume_setup_is_a_delay(solution, false);
        system.set_utilizations_at_full_speed(solution, throughput, nodes.count().into());
        Ok(())
    })
}

const REDUCES_VARY: &str = "reduce times are not independent and exponential with one mean";

/// Maps leave an M/M/c queue as a Poisson process (Burke, 1956), so each stage is solved alone.
fn open(system: &System, rate: f64, map: &Stage, reduce: &Stage, solution: &mut Solution) -> Result<f64, String> {
    let (jobs, setup) = (&system.jobs, system.jobs.setup());
    let is_mg1 = reduce.servers == 1 && jobs.classes.len() == 1;
    solution.assume(reduce.is_exponential || is_mg1, REDUCES_VARY);
    let map_wait = map.wait(system, rate)?;
    let (in_map, in_reduce) = (map_wait + map.work.mean, reduce.wait(system, rate)? + reduce.work.mean);
    solution.set_flow(rate, setup + in_map + in_reduce);
    solution.set(Metric::WaitingTime, setup + map_wait);
    // Where no job can overtake another, its two stays are independent and exponential (Reich, 1957).
    if [map, reduce].iter().all(|stage| stage.servers == 1 && stage.is_exponential) && jobs.keep_their_order() {
        solution.set_quantiles(system.tail, setup, in_map + in_reduce, |time| {
            hypoexponential(1.0 / in_map, 1.0 / in_reduce, time)
        });
    }
    Ok(rate)
}

/// The two stages act as one whose rate with n jobs is G(n − 1)/G(n), where G(n) sums the product form over the
/// ways to divide n between them (Chandy, Herzog and Woo, 1975).
fn bounded(system: &System, most: u32, map: &Stage, reduce: &Stage, solution: &mut Solution) -> Result<f64, String> {
    at_most(JOBS, most, "jobs at once")?;
    solution.assume(reduce.is_exponential, REDUCES_VARY);
    let (in_map, in_reduce) = (map.log_factors(most), reduce.log_factors(most));
    let (log_totals, queued_maps): (Vec<f64>, Vec<f64>) = (0..=most as usize)
        .map(|jobs| {
            let logs = (0..=jobs).map(|maps| in_map[maps] + in_reduce[jobs - maps]);
            let largest = logs.clone().fold(f64::MIN, f64::max);
            let (total, queued) = logs.zip(0u32..).fold((0.0, 0.0), |(total, queued), (log, maps)| {
                let weight = (log - largest).exp();
                (total + weight, queued + weight * f64::from(maps.saturating_sub(map.servers)))
            });
            (largest + total.ln(), queued / total)
        })
        .unzip();
    let completions = |jobs: u32| match jobs as usize {
        0 => 0.0,
        jobs => (log_totals[jobs - 1] - log_totals[jobs]).exp(),
    };
    let setup = system.jobs.setup();
    let occupancy = Occupancy::solve(system, setup, most, completions)?;
    occupancy.report(system, setup, false, solution);
    solution.set(Metric::WaitingTime, setup + occupancy.mean(|jobs| queued_maps[jobs as usize]) / occupancy.throughput);
    Ok(occupancy.throughput)
}
