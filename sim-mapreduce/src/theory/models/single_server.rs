//! A cluster with one slot: M/G/1 and GI/M/1 (Kleinrock, *Queueing Systems*, volume 1, 1975, chapters 5 and 6).

use super::nodes::NodeChain;
use crate::Metric;
use crate::theory::job::Moments;
use crate::theory::math::bisect;
use crate::theory::math::distribution::{growth, is_exponential};
use crate::theory::occupancy::NEGLIGIBLE;
use crate::theory::solution::{Attempt, stable};
use crate::theory::system::{Inflow, System};

pub(super) const UNLIMITED: &str = "jobs are rejected at `max_jobs`, and the model admits all";

/// Whether there is one slot, and the limit, if any, is far enough off to be left out at this load.
pub(super) fn fits(system: &System, load: f64) -> bool {
    let is_far = |limit: u32| load.powf(limit.into()) < 0.01;
    system.nodes.count() == 1 && system.queue_slots() == Some(1) && system.limit.is_none_or(is_far)
}

/// The mean wait in M/G/1, by the formula of Pollaczek and Khinchine.
pub(super) fn mean_wait(rate: f64, service: Moments) -> Result<f64, String> {
    stable(rate * service.mean)?;
    match service.square.is_finite() {
        true => Ok(rate * service.square / (2.0 * (1.0 - rate * service.mean))),
        false => Err("the mean wait is infinite, because the variance of the time that it waits for is".into()),
    }
}

/// A job's service is all its tasks in a row. On a node that fails, it also takes in the repairs that interrupt
/// it, and a job may arrive during a repair (Gaver, 1962; Avi-Itzhak and Naor, 1963).
pub(crate) fn mg1(system: &System) -> Attempt {
    let (jobs, breakdowns, work) = (&system.jobs, system.nodes.breakdowns, system.jobs.work());
    let (failure_rate, repair) = breakdowns.map_or((0.0, Moments::default()), |breakdowns| {
        (1.0 / breakdowns.uptime.mean(), Moments::of(&breakdowns.repair))
    });
    let stretch = 1.0 + failure_rate * repair.mean;
    let service = Moments {
        mean: work.mean * stretch,
        square: work.square * stretch.powi(2) + work.mean * failure_rate * repair.square,
    };
    let rate = system.poisson_rate().filter(|rate| fits(system, rate * service.mean))?;
    system.solution("mg1").attempt(|solution| {
        solution.assume(system.limit.is_none(), UNLIMITED);
        // The mean is the same in any order that is blind to the jobs' work and interrupts none of them.
        let one_setup = jobs.classes.iter().all(|class| class.setup == jobs.classes[0].setup);
        system.assume_setup_is_a_delay(solution, !(one_setup && jobs.are_single_tasks() && breakdowns.is_none()));
        if let Some(breakdowns) = breakdowns {
            solution.assume(is_exponential(&breakdowns.uptime), "uptimes are not exponential");
            system.assume_work_is_kept(solution);
            NodeChain::of(system.nodes).report(solution);
        }
        let wait = jobs.setup() + mean_wait(rate, service)? + failure_rate * repair.square / (2.0 * stretch);
        solution.set_flow(rate, wait + service.mean);
        solution.set(Metric::WaitingTime, wait);
        system.set_utilizations_at_full_speed(solution, rate, 1.0 / stretch);
        Ok(())
    })
}

/// An arrival finds the slot busy with the probability σ that solves σ = A*(μ(1 − σ)), where A* is the Laplace
/// transform of the gap. Its response time is exponential with the rate μ(1 − σ).
pub(crate) fn gim1(system: &System) -> Attempt {
    let Inflow::Open { rate, gap: Some(gap) } = system.source else { return None };
    let (jobs, work) = (&system.jobs, system.jobs.work().mean);
    fits(system, rate * work).then(|| system.solution_without_failures("gim1"))??.attempt(|solution| {
        stable(rate * work)?;
        let finds_idle = bisect(f64::EPSILON.powi(2), 1.0, |share| share < -growth(gap, -share / work));
        let finds_busy = 1.0 - finds_idle;
        solution.assume(jobs.are_exponential(), "the work of a job is not exponential");
        solution.assume(jobs.keep_their_order(), "setup times vary, which changes the gaps between jobs");
        let is_far = |limit: u32| jobs.setup() == 0.0 && finds_busy.powf(limit.into()) < NEGLIGIBLE;
        solution.assume(system.limit.is_none_or(is_far), UNLIMITED);
        let stay = work / finds_idle;
        solution.set_flow(rate, jobs.setup() + stay);
        solution.set(Metric::WaitingTime, jobs.setup() + finds_busy * stay);
        solution.set_quantiles(system.tail, jobs.setup(), stay, |time| (-time / stay).exp());
        system.set_utilizations_at_full_speed(solution, rate, 1.0);
        Ok(())
    })
}
