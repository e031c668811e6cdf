//! `fleet-chain`: the nodes and the masters alone, with groups, spares, shocks and racks that fail.
//!
//! Neither depends on the jobs or on the other, so each has a small chain of its own.

mod masters;
mod nodes;
mod process;

use std::ops::Range;

pub(super) use masters::{Masters, State as MasterState};
use nodes::{Rules, Site};
pub(super) use process::{Cycle, Process, Unit};
use sim_core::Distribution;
use statrs::function::factorial::ln_binomial;

use super::math::phase_type::{Phase, Time};
use super::solution::{Attempt, Solution, at_most};
use super::system::{Nodes, RACKS_LEFT_OUT};
use crate::Metric;
use crate::model::{Model, ReplicaPlacement, Storage};

const MOST_STATES: u32 = 20_000;
const MOST_NODES: u32 = 10_000;
/// Of racks that share crews or shocks. Each at least doubles the states.
const MOST_LINKED_RACKS: u32 = 16;
const FITTED_PHASES: Phase = 4;

/// None for nodes that fail alone, which the simpler models cover.
pub(super) fn solve(model: &Model, nodes: &Nodes) -> Attempt {
    let failures = &model.failures;
    let is_needed = model.dependencies().next().is_some();
    let has_code = model.storage.as_ref().is_some_and(|storage| storage.code.is_some());
    let has_quorum = failures.breakdowns.is_some() && (nodes.min_up > 1 || has_code);
    (is_needed || has_quorum || failures.racks.is_some()).then_some(())?;
    let mut solution = Solution::new("fleet-chain", nodes.broken.clone());
    // A spare takes the lowest free number, and with it a rack, which a count of nodes cannot follow.
    let has_racks = failures.racks.is_some() && failures.spares == 0;
    solution.broken_assumptions.retain(|it| !(has_racks && failures.rack_outages.is_empty() && it == RACKS_LEFT_OUT));
    solution.exact = solution.broken_assumptions.is_empty();
    model.dependencies().for_each(|path| solution.models(path));
    let given = solution.broken_assumptions.len();
    let attempt = solution.attempt(|solution| {
        let (times, masters) = (Times::of(model, has_racks, solution)?, masters(model, solution)?);
        if !is_needed && solution.broken_assumptions.len() > given {
            return Err(String::new());
        }
        let limit = model.run.max_states.unwrap_or(0).max(MOST_STATES) as usize;
        let shares = times.shares(model, nodes.count(), limit)?;
        let [active, inactive] = masters.map_or(Ok([1.0, 0.0]), |masters| masters.shares(limit))?;
        let (few, enough) = shares.split_at(nodes.min_up as usize);
        let (few, enough) = (few.iter().sum::<f64>(), enough.iter().sum::<f64>());
        solution.set(Metric::NodesUp, shares.iter().zip(0..).map(|(share, up)| share * f64::from(up)).sum());
        solution.set_availability(Metric::ClusterAvailability, enough * active, few + enough * inactive);
        if let Some(storage) = model.storage.as_ref().filter(|storage| stays_at_random(model, storage)) {
            set_data(storage, &shares, solution);
        }
        Ok(())
    });
    attempt.filter(|attempt| is_needed || attempt.is_ok())
}

/// The phases of the time at `path`, or of a fit to it.
fn time(path: &str, time: &Distribution, solution: &mut Solution) -> Result<Time, String> {
    Time::exact(time).map(Ok).unwrap_or_else(|| {
        let cv = (time.second_moment() / time.mean().powi(2) - 1.0).max(0.0).sqrt();
        solution.assume(false, &format!("`{path}` is not phase-type, and is fitted by up to {FITTED_PHASES} phases"));
        let fit = (cv <= 1e4).then(|| Time::fit(time.mean(), cv, FITTED_PHASES));
        fit.ok_or_else(|| format!("`{path}` varies too much for a phase-type fit"))
    })
}

/// Likewise for the time until a failure. If that could be 0, failures could follow each other for ever.
fn uptime(path: &str, uptime: &Distribution, solution: &mut Solution) -> Result<Time, String> {
    Some(time(path, uptime, solution)?).filter(Time::is_positive).ok_or_else(|| format!("`{path}` can be 0"))
}

fn cycle(path: &str, [up, repair]: [&Distribution; 2], solution: &mut Solution) -> Result<Cycle, String> {
    let uptime = uptime(&format!("{path}.uptime"), up, solution)?;
    Ok(Cycle { uptime, repair: time(&format!("{path}.repair"), repair, solution)? })
}

/// The times of the nodes and of what strikes them.
struct Times {
    /// The numbers of each kind of node, and its cycle.
    kinds: Vec<(Range<u32>, Cycle)>,
    boot: Time,
    shocks: Vec<(Time, u32)>,
    racks: Option<Cycle>,
}

impl Times {
    fn of(model: &Model, has_racks: bool, solution: &mut Solution) -> Result<Self, String> {
        let (failures, mut kinds) = (&model.failures, Vec::new());
        for kind in model.node_kinds().filter(|it| it.among(model.cluster.nodes.max() + failures.spares) > 0) {
            let [of_uptime, of_repair] = kind.paths(model);
            let (uptime, repair) =
                (uptime(&of_uptime, kind.uptime, solution)?, time(&of_repair, kind.repair, solution)?);
            kinds.push((kind.numbers, Cycle { uptime, repair }));
        }
        kinds.extend(kinds.is_empty().then(|| (0..u32::MAX, Cycle::sound())));
        let shocks = failures.shocks.iter().enumerate().map(|(index, shock)| {
            Ok((uptime(&format!("failures.shocks[{index}].every"), &shock.every, solution)?, shock.nodes))
        });
        let racks = failures.racks.as_ref().filter(|_| has_racks);
        Ok(Self {
            kinds,
            shocks: shocks.collect::<Result<_, String>>()?,
            boot: if failures.spares > 0 { time("cluster.boot", &model.cluster.boot, solution)? } else { Time::zero() },
            racks: racks.map(|it| cycle("failures.racks", [&it.uptime, &it.repair], solution)).transpose()?,
        })
    }

    /// The share of time with each number of nodes up. Parts that share nothing are independent, and are convolved.
    fn shares(&self, model: &Model, nodes: u32, limit: usize) -> Result<Vec<f64>, String> {
        at_most(MOST_NODES, nodes, "nodes")?;
        let (failures, racks) =
            (&model.failures, if self.racks.is_some() { model.cluster.racks.min(nodes) } else { 1 });
        let on = |rack: u32| {
            let below = move |end: u32| end.min(nodes).saturating_sub(rack).div_ceil(racks);
            self.kinds.iter().map(move |(numbers, cycle)| Site {
                cycle,
                rack: 0,
                nodes: below(numbers.end) - below(numbers.start),
                room: numbers.end - numbers.start,
            })
        };
        let crews = failures.breakdowns.as_ref().and_then(|it| it.crews).unwrap_or(u32::MAX);
        let parts: Vec<Vec<_>> = if crews < nodes || failures.spares > 0 || !self.shocks.is_empty() {
            at_most(MOST_LINKED_RACKS, racks, "racks that share crews or shocks")?;
            vec![(0..racks).flat_map(|rack| on(rack).map(move |site| Site { rack: rack as u16, ..site })).collect()]
        } else if self.racks.is_some() {
            (0..racks).map(|rack| on(rack).collect()).collect()
        } else {
            on(0).map(|site| vec![site]).collect()
        };
        let (boot, shocks, racks, mut whole) = (&self.boot, &self.shocks, self.racks.as_ref(), vec![1.0]);
        for alike in parts.chunk_by(|a, b| a == b) {
            let own = Rules { sites: &alike[0], crews, spares: failures.spares, boot, shocks, racks }.shares(limit)?;
            for _ in alike {
                let mut sum = vec![0.0; whole.len() + own.len() - 1];
                for (up, share) in whole.iter().enumerate() {
                    sum[up..].iter_mut().zip(&own).for_each(|(sum, own)| *sum += share * own);
                }
                whole = sum;
            }
        }
        Ok(whole)
    }
}

fn masters(model: &Model, solution: &mut Solution) -> Result<Option<Masters>, String> {
    let Some(master) = &model.failures.master else { return Ok(None) };
    let failover = if master.standbys > 0 { &master.failover } else { &Distribution::zero() };
    Ok(Some(Masters {
        count: master.standbys as usize + 1,
        cycle: cycle("failures.master", [&master.uptime, &master.repair], solution)?,
        failover: time("failures.master.failover", failover, solution)?,
        coverage: master.coverage,
    }))
}

/// Whether each block stays on nodes that are, for their failures, as good as picked at random.
fn stays_at_random(model: &Model, storage: &Storage) -> bool {
    let is_blind =
        storage.placement == ReplicaPlacement::Random || (model.failures.racks.is_none() && !model.groups_fail_apart());
    (is_blind || model.cluster.racks == 1) && storage.disk_loss == 0.0 && storage.re_replication.is_none()
}

/// With so many nodes up, the number of a block's pieces on them is hypergeometric.
fn set_data(storage: &Storage, shares: &[f64], solution: &mut Solution) {
    let (nodes, pieces) = (shares.len() as u64 - 1, u64::from(storage.pieces()));
    let mut sums = [0.0; 2];
    for (up, share) in (0..).zip(shares).filter(|_| pieces <= nodes) {
        for readable in 0..=pieces {
            let ways = ln_binomial(up, readable) + ln_binomial(nodes - up, pieces - readable);
            sums[usize::from(readable < storage.needed().into())] += share * (ways - ln_binomial(nodes, pieces)).exp();
        }
    }
    solution.set_availability(Metric::DataAvailability, sums[0], sums[1]);
    solution.set(Metric::Storage, f64::from(storage.pieces()) / f64::from(storage.needed()));
}
