//! M/G/1 with priorities and no pre-emption (Cobham, 1954). Shortest-first is its limit with a class for each
//! amount of work (Phipps, 1956).

use sim_core::{Distribution, Family};

use super::single_server::{UNLIMITED, fits, mean_wait};
use crate::Metric;
use crate::model::Scheduler;
use crate::theory::job::Jobs;
use crate::theory::math::distribution::drawn;
use crate::theory::solution::{Attempt, at_most};
use crate::theory::system::System;

/// A continuous range of work is cut into classes this wide. The error goes with the square of the width.
const WIDTH: f64 = 1.002;

/// Each takes some thousands of classes.
const MOST_KINDS: u32 = 100;

/// Jobs of one class that the scheduler does not tell apart.
struct Tier {
    /// The least goes first.
    key: f64,
    class: usize,
    /// Of the class's jobs.
    share: f64,
    work: f64,
}

pub(crate) fn solve(system: &System) -> Attempt {
    let (jobs, work) = (&system.jobs, system.jobs.work());
    let rate = system.poisson_rate().filter(|rate| system.favours_some_jobs() && fits(system, rate * work.mean))?;
    let by_work = system.nodes.scheduler == Scheduler::ShortestFirst;
    let name = if by_work { "mg1-shortest-first" } else { "mg1-priority" };
    system.solution_in_any_order_without_failures(name)?.attempt(|solution| {
        solution.assume(system.limit.is_none(), UNLIMITED);
        solution
            .assume(jobs.are_single_tasks(), "a job can be overtaken between its tasks, and the model has one task");
        solution.assume(jobs.keep_their_order(), "setup times vary, and the model adds them as a plain delay");
        let residual = mean_wait(rate, work)? * (1.0 - rate * work.mean);
        let tiers = if by_work { tiers_by_work(jobs)? } else { tiers_by_priority(jobs) };
        let mut wait = 0.0;
        for (class, slowdown) in jobs.classes.iter().zip(slowdowns(rate, jobs, tiers)) {
            let own = class.setup.mean() + residual * slowdown;
            wait += class.share * own;
            if jobs.classes.len() > 1 {
                let metrics = [(Metric::ResponseTime, own + class.work().mean), (Metric::WaitingTime, own)];
                solution.by_class.insert(class.name.to_owned(), metrics.into());
            }
        }
        solution.set_flow(rate, wait + work.mean);
        solution.set(Metric::WaitingTime, wait);
        system.set_utilizations_at_full_speed(solution, rate, 1.0);
        Ok(())
    })
}

/// For each class, the mean over its jobs of 1 / ((1 − the load ahead of its tier)(1 − the load up to and with it)).
fn slowdowns(rate: f64, jobs: &Jobs, mut tiers: Vec<Tier>) -> Vec<f64> {
    tiers.sort_by(|a, b| a.key.total_cmp(&b.key));
    let load = |tier: &Tier| rate * jobs.classes[tier.class].share * tier.share * tier.work;
    let (mut ahead, mut means) = (0.0, vec![0.0; jobs.classes.len()]);
    for equals in tiers.chunk_by(|a, b| a.key == b.key) {
        let with = ahead + equals.iter().map(load).sum::<f64>();
        equals.iter().for_each(|tier| means[tier.class] += tier.share / ((1.0 - ahead) * (1.0 - with)));
        ahead = with;
    }
    means
}

fn tiers_by_priority(jobs: &Jobs) -> Vec<Tier> {
    let tiers = jobs.classes.iter().enumerate();
    tiers.map(|(class, of)| Tier { key: -f64::from(of.priority), class, share: 1.0, work: of.work().mean }).collect()
}

fn tiers_by_work(jobs: &Jobs) -> Result<Vec<Tier>, String> {
    at_most(MOST_KINDS, jobs.classes.len() as u32, "classes")?;
    let mut tiers = Vec::new();
    for (index, class) in jobs.classes.iter().enumerate() {
        let shape =
            class.shape().ok_or("the work of a job is a sum or product of draws, whose distribution it lacks")?;
        let scale = if shape.mean() > 0.0 { class.work().mean / shape.mean() } else { 0.0 };
        let tier = |(value, share): (f64, f64)| Tier { key: value * scale, class: index, share, work: value * scale };
        tiers.extend(values(shape)?.into_iter().map(tier));
    }
    Ok(tiers)
}

/// Values and their probabilities that stand for a distribution, and have its mean.
fn values(distribution: &Distribution) -> Result<Vec<(f64, f64)>, String> {
    let mut found = Vec::new();
    match (distribution.family(), distribution.constant()) {
        (_, Some(value)) => found.push((value, 1.0)),
        (Family::Empirical(values), _) => found.extend(values.iter().map(|&x| (x, 1.0 / values.len() as f64))),
        (Family::Mix(parts), _) => {
            for (weight, part) in drawn(parts) {
                found.extend(values(part)?.into_iter().map(|(value, share)| (value, weight * share)));
                at_most(MOST_KINDS * 10_000, found.len() as u32, "amounts of work")?;
            }
        }
        _ => {
            let (mean, (mut low, most)) = (distribution.mean(), distribution.support());
            let mut left = 1.0;
            // The wait of the last few matters less than their work, which may be a heavy tail's.
            while left * (low / mean).max(1.0) > 1e-12 {
                let high = (low * WIDTH).max(mean * 1e-5).min(most);
                let beyond = distribution.survival(high);
                found.push(((low + high) / 2.0, left - beyond));
                (low, left) = (high, beyond);
            }
            let correction = mean / found.iter().map(|(value, share)| value * share).sum::<f64>();
            found.iter_mut().for_each(|(value, _)| *value *= correction);
        }
    }
    Ok(found)
}
