//! The history of nodes that only break down and are repaired, which needs no engine.

use std::cmp::Reverse;
use std::collections::BinaryHeap;

use sim_core::{Calendar, Stream};

use super::{History, Source};
use crate::cluster::Totals;
use crate::engine::FailureMode;
use crate::model::Model;

pub(in crate::experiment) struct Renewals<'a> {
    model: &'a Model,
    source: Source,
}

impl<'a> Renewals<'a> {
    /// None if anything else takes nodes away or brings them, or if a repair is too long to be met by chance.
    pub(in crate::experiment) fn of(model: &'a Model) -> Option<Self> {
        let [source] = <[Source; 1]>::try_from(Source::of(model)).ok()?;
        let is_plain = source.mode == FailureMode::Node(None) && model.dependencies().next().is_none();
        (is_plain && Source::forgets_soon(&source.breakdowns.repair)).then_some(Self { model, source })
    }

    /// Adds about so many `outages` to a history, after at least a `warmup`. Returns the totals of the nodes over them.
    pub(in crate::experiment) fn fill(
        &self,
        history: &mut History,
        outages: f64,
        warmup: f64,
        stream: &mut Stream,
    ) -> Totals {
        let (nodes, breakdowns, cluster) = (self.source.units, &self.source.breakdowns, &self.model.cluster);
        let (mut path, mut due) = (history.begin(0.0, &Vec::from_iter(0..nodes), true), Calendar::new(nodes));
        history.script.reserve((2.4 * outages) as usize);
        (0..nodes).for_each(|node| due.set(node, breakdowns.uptime.sample(stream)));
        // Times are never negative, so their bits sort as they do.
        let crews = breakdowns.crews.map_or(0, |crews| nodes.min(crews as usize));
        let (mut free_from, mut are_up) = (BinaryHeap::from(vec![Reverse(0_u64); crews]), vec![true; nodes]);
        let (start, mut totals) = (self.source.memory().max(warmup), Totals::default());
        let end = start + outages / self.source.rate();
        for (until, weight) in [(start, 0.0), (end, 1.0)] {
            totals = Totals::default();
            // A storm that never ends is left out, and the history is then of no use.
            while path.now < until || !(history.is_settled(&path) || path.now >= 3.0 * end) {
                // Times that all but agree may come in either order.
                let (event, node) = (due.next_time().max(path.now), due.next_source());
                let now = history.due(&path).max(path.now).min(event);
                let (seconds, was_away) = (now - path.now, path.nodes_up < cluster.min_up);
                totals.seconds += seconds;
                totals.up_node_seconds += seconds * f64::from(path.nodes_up);
                totals.blackout_seconds += if was_away { seconds } else { 0.0 };
                history.advance(&mut path, now, weight, now < event);
                if now < event {
                    continue;
                }
                let fails = are_up[node];
                let time = if fails { &breakdowns.repair } else { &breakdowns.uptime }.sample(stream);
                let mut next = now + time;
                if let Some(mut crew) = free_from.peek_mut().filter(|_| fails) {
                    next = f64::from_bits(crew.0).max(now) + time;
                    crew.0 = next.to_bits();
                }
                due.set(node, next);
                are_up[node] = !fails;
                history.switch(&mut path, node as u32, !fails, weight);
                totals.breakdowns += u64::from(fails);
                totals.blackouts += u64::from(!was_away && path.nodes_up < cluster.min_up);
            }
            history.part(&mut path, weight);
        }
        let paid_node_seconds = totals.seconds * nodes as f64;
        Totals { paid_node_seconds, cost: cluster.price.unwrap_or(0.0) * paid_node_seconds / 3600.0, ..totals }
    }
}
