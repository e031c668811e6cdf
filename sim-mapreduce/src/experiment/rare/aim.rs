//! Aims a forced shock at a block, by importance sampling.
//!
//! A shock loses data only if it strikes the nodes of one block and destroys their disks, which by chance it seldom
//! does. So a block is picked, some of its disks are destroyed for sure, and the rest of the shock is left to chance.

use rand::RngExt;
use rand::seq::{IndexedRandom, SliceRandom};
use sim_core::Stream;
use statrs::function::factorial::{binomial, ln_binomial};

use crate::engine::Engine;

/// The victims of a shock of so many `nodes`, each with whether it loses its disk, and how many times as likely they
/// are by chance as they were here. None if no replica is on a node that is up.
pub(super) fn shock(engine: &Engine, nodes: u32, stream: &mut Stream) -> Option<(Vec<(usize, bool)>, f64)> {
    let (storage, mut up) = (engine.model().storage.as_ref()?, engine.running_nodes());
    let (all, struck) = (up.len() as u64, up.len().min(nodes as usize));
    let exposed = |block: u32| {
        let holders = engine.replicas(block).iter().map(|&node| node as usize);
        Vec::from_iter(holders.filter(|node| up.binary_search(node).is_ok()))
    };
    let fewest = (storage.pieces() - engine.damage()) as usize;
    let targets = (0..storage.blocks).map(|block| (exposed(block), engine.replicas(block).len() <= fewest));
    let targets = Vec::from_iter(targets.filter(|target| !target.0.is_empty()));
    // The weakest blocks together are aimed at as often as all the others.
    let weakest = targets.iter().filter(|target| target.1).count();
    let share = |is_weakest: bool| 1.0 / if is_weakest { weakest } else { targets.len() - weakest } as f64;
    let holders = &targets.choose_weighted(stream, |target| share(target.1)).ok()?.0;
    let count = stream.random_range(1..=holders.len().min(struck));
    let mut victims = Vec::from_iter(holders.sample(stream, count).map(|&node| (node, true)));
    up.retain(|node| victims.iter().all(|victim| victim.0 != *node));
    let others = Vec::from_iter(up.sample(stream, struck - count).copied());
    victims.extend(others.into_iter().map(|node| (node, stream.random_bool(storage.disk_loss))));
    victims.shuffle(stream);

    // The chance that so many given nodes are all struck, and all lose their disks.
    let by_chance = |count: u64| {
        (ln_binomial(struck as u64, count) - ln_binomial(all, count)).exp() * storage.disk_loss.powi(count as i32)
    };
    // Any block and any of its destroyed disks could have been the ones that were aimed at.
    let bias = |holders: &[usize]| {
        let destroyed = holders.iter().filter(|&&node| victims.contains(&(node, true))).count() as u64;
        let ways =
            (1..=destroyed).map(|it| binomial(destroyed, it) / binomial(holders.len() as u64, it) / by_chance(it));
        ways.sum::<f64>() / holders.len().min(struck) as f64
    };
    let total: f64 = targets.iter().map(|target| share(target.1)).sum();
    let biased: f64 = targets.iter().map(|target| share(target.1) * bias(&target.0)).sum();
    Some((victims, total / biased))
}
