//! A long history of outages, simulated without the jobs, and cut into stretches that can be simulated apart.

use std::cmp::Reverse;
use std::collections::BinaryHeap;

use sim_core::{Calendar, Distribution, Stream};

use super::Strata;
use crate::model::draws::Unit;
use crate::model::{Breakdowns, Model, Outage};

/// Nodes or racks that fail and come back alike.
pub(super) struct Source {
    pub(super) unit: Unit,
    pub(super) breakdowns: Breakdowns,
    /// What follows the repair before the unit is up.
    pub(super) boot: Distribution,
    /// The nodes of each unit.
    pub(super) units: Vec<Vec<u32>>,
}

impl Source {
    pub(super) fn all(model: &Model) -> Vec<Self> {
        let (cluster, nodes) = (&model.cluster, model.cluster.nodes.max());
        let each_from = |first: u32| (first..nodes).map(|node| vec![node]).collect();
        let rack = |rack: u32| (rack..nodes).step_by(cluster.racks as usize).collect();
        let of =
            |unit, it: &Breakdowns, units| Self { unit, breakdowns: it.clone(), boot: Distribution::zero(), units };
        let breakdowns = model.failures.breakdowns.iter().map(|it| of(Unit::Node, it, each_from(0)));
        let racks =
            model.failures.racks.iter().map(|it| of(Unit::Rack, it, (0..cluster.racks.min(nodes)).map(rack).collect()));
        let spot = cluster.spot.iter().map(|spot| Self {
            boot: cluster.boot.clone(),
            ..of(
                Unit::Spot,
                &Breakdowns::new(spot.lifetime.clone(), spot.gone.clone(), None),
                each_from(spot.on_demand),
            )
        });
        breakdowns.chain(racks).chain(spot).filter(|source| !source.units.is_empty()).collect()
    }

    pub(super) fn mean_downtime(&self) -> f64 {
        self.breakdowns.repair.mean() + self.boot.mean()
    }

    /// The outages of single nodes that it begins in a second, if no repair waits.
    pub(super) fn rate(&self) -> f64 {
        self.units.iter().map(Vec::len).sum::<usize>() as f64 / (self.breakdowns.uptime.mean() + self.mean_downtime())
    }
}

/// A stretch that starts and ends with an ordinary queue.
#[derive(Clone, Copy, Default)]
pub(super) struct Stretch {
    pub(super) start: f64,
    pub(super) seconds: f64,
    /// The job-seconds that a fluid would spend in the cluster.
    pub(super) area: f64,
    /// The most nodes that are down in it.
    depth: u32,
}

/// The time integrals of a history, and its counts.
#[derive(Clone, Copy, Default)]
pub(super) struct Tally {
    pub(super) seconds: f64,
    pub(super) down_node_seconds: f64,
    /// Of the spot nodes, while they are not paid for.
    pub(super) gone_node_seconds: f64,
    pub(super) blackout_seconds: f64,
    pub(super) blackouts: u64,
    pub(super) breakdowns: u64,
    pub(super) rack_breakdowns: u64,
}

#[derive(Default)]
pub(super) struct History {
    /// In order of time, each with the latest end so far.
    outages: Vec<(Outage, f64)>,
    /// The stretches with too few nodes for an ordinary queue, and its return to that.
    pub(super) storms: Vec<Stretch>,
    /// The others, by about how many nodes are down.
    pub(super) calms: [Vec<Stretch>; 32],
    pub(super) tally: Tally,
}

impl History {
    /// Of the stretches that begin within so many `seconds` after `start`, when the nodes have forgotten being new.
    pub(super) fn new(
        model: &Model,
        sources: &[Source],
        strata: &Strata,
        [start, seconds]: [f64; 2],
        stream: &mut Stream,
    ) -> Self {
        let nodes = model.cluster.nodes.max() as usize;
        let speeds: Vec<f64> = model.cluster.speeds().take(nodes).collect();
        let mean_speed = speeds.iter().sum::<f64>() / nodes as f64;
        let speeds = Vec::from_iter(speeds.iter().map(|speed| speed / mean_speed));
        let mut cutter = Cutter::new(strata, nodes as u32, start..start + seconds);
        cutter.history.outages.reserve((1.1 * strata.outages()) as usize);
        // Each unit with its source, its nodes and whether it is up.
        let mut units =
            Vec::from_iter(sources.iter().flat_map(|it| it.units.iter().map(move |nodes| (it, nodes, true))));
        let mut due = Calendar::new(units.len());
        for (number, (source, ..)) in units.iter().enumerate() {
            due.set(number, source.breakdowns.uptime.sample(stream));
        }
        let crews = sources.iter().find_map(|source| source.breakdowns.crews.filter(|_| source.unit == Unit::Node));
        // Times are never negative, so their bits sort as they do.
        let mut free_from = BinaryHeap::from(vec![Reverse(0_u64); crews.map_or(0, |it| nodes.min(it as usize))]);
        let mut causes = vec![0_u8; nodes];
        while !cutter.is_done() {
            // Times that all but agree may come in either order.
            let (now, number) = (due.next_time().max(cutter.now), due.next_source());
            let (source, unit, fails) = units[number];
            cutter.advance_to(now);
            let mut end = now + if fails { 0.0 } else { source.breakdowns.uptime.sample(stream) };
            if fails {
                let repair = source.breakdowns.repair.sample(stream);
                end += repair + source.boot.sample(stream);
                if let Some(mut crew) = free_from.peek_mut().filter(|_| source.unit == Unit::Node) {
                    end = f64::from_bits(crew.0).max(now) + repair;
                    crew.0 = end.to_bits();
                }
                cutter.note_failure(source.unit, repair, now + model.hadoop.node_expiry);
            }
            due.set(number, end);
            units[number].2 = !fails;
            for &node in unit {
                let count = &mut causes[node as usize];
                *count = if fails { *count + 1 } else { *count - 1 };
                if *count == u8::from(fails) {
                    cutter.switch(fails, speeds[node as usize]);
                }
                if fails {
                    let outages = &mut cutter.history.outages;
                    let latest = outages.last().map_or(end, |last| last.1.max(end));
                    outages.push((Outage::new(node, now, end - now), latest));
                }
            }
        }
        cutter.history
    }

    /// The outages that touch a stretch of time, counted from its start.
    pub(super) fn outages_within(&self, from: f64, to: f64) -> Vec<Outage> {
        let (first, last) =
            (self.outages.partition_point(|it| it.1 <= from), self.outages.partition_point(|it| it.0.at < to));
        let touching = self.outages[first..last].iter().map(|it| it.0).filter(|it| it.at + it.down > from);
        touching.map(|it| Outage::new(it.node, (it.at - from).max(0.0), it.down - (from - it.at).max(0.0))).collect()
    }
}

/// Follows the nodes that are up, and cuts the time into storms and calms.
struct Cutter<'a> {
    strata: &'a Strata,
    history: History,
    counted: std::ops::Range<f64>,
    now: f64,
    nodes: u32,
    down: u32,
    /// The capacity that is up, in nodes of the mean speed.
    up: f64,
    open: Stretch,
    is_storm: bool,
    /// The jobs that a fluid queue would hold.
    backlog: f64,
    /// The node-seconds that a heavier load would be behind. It outlasts the true backlog.
    arrears: f64,
    /// The storm lasts at least until a lead-in after this.
    unsettled_until: f64,
}

impl<'a> Cutter<'a> {
    fn new(strata: &'a Strata, nodes: u32, counted: std::ops::Range<f64>) -> Self {
        let (history, open, up) = (History::default(), Stretch::default(), f64::from(nodes));
        let (now, backlog, arrears, unsettled_until) = (0.0, 0.0, 0.0, 0.0);
        Self {
            strata,
            history,
            counted,
            now,
            nodes,
            down: 0,
            up,
            open,
            is_storm: false,
            backlog,
            arrears,
            unsettled_until,
        }
    }

    /// A storm that never ends is left out, and the history is then of no use.
    fn is_done(&self) -> bool {
        self.open.start >= self.counted.end || self.now >= 3.0 * self.counted.end
    }

    fn switch(&mut self, fails: bool, speed: f64) {
        (self.down, self.up) = if fails { (self.down + 1, self.up - speed) } else { (self.down - 1, self.up + speed) };
        self.history.tally.blackouts += u64::from(self.down == self.nodes && self.counted.contains(&self.now));
    }

    /// Tasks on a failed node may be stuck there until `noticed`.
    fn note_failure(&mut self, unit: Unit, repair: f64, noticed: f64) {
        if noticed > self.now {
            self.begin_storm();
            self.unsettled_until = self.unsettled_until.max(noticed);
        }
        let tally = &mut self.history.tally;
        match unit {
            _ if !self.counted.contains(&self.now) => {}
            Unit::Node => tally.breakdowns += 1,
            Unit::Rack => tally.rack_breakdowns += 1,
            Unit::Spot => tally.gone_node_seconds += repair,
            Unit::Master | Unit::Shock | Unit::Group(_) => {
                unreachable!("a history is drawn only where nodes and racks fail alone")
            }
        }
    }

    fn begin_storm(&mut self) {
        if !self.is_storm {
            self.cut();
            self.is_storm = true;
        }
    }

    fn cut(&mut self) {
        let done = std::mem::replace(&mut self.open, Stretch { start: self.now, ..Stretch::default() });
        if done.seconds > 0.0 && self.counted.contains(&done.start) {
            let stratum = if done.depth < 4 { done.depth } else { 2 + done.depth.ilog2() };
            if self.is_storm { &mut self.history.storms } else { &mut self.history.calms[stratum as usize] }.push(done);
        }
    }

    fn advance_to(&mut self, time: f64) {
        let Strata { calm_nodes, busy_nodes, arrival_rate, most_jobs, lead, piece, .. } = *self.strata;
        let (tally, seconds) = (&mut self.history.tally, time - self.now);
        let counted = (time.min(self.counted.end) - self.now.max(self.counted.start)).max(0.0);
        tally.seconds += counted;
        tally.down_node_seconds += counted * f64::from(self.down);
        tally.blackout_seconds += if self.down == self.nodes { counted } else { 0.0 };
        if self.up <= calm_nodes {
            self.begin_storm();
            let most = 2.0 * most_jobs * busy_nodes / arrival_rate;
            self.arrears = (self.arrears + (calm_nodes - self.up) * seconds).min(most);
            self.unsettled_until = self.unsettled_until.max(time);
        } else if self.is_storm {
            let draining = (self.arrears / (self.up - calm_nodes)).min(seconds);
            self.arrears =
                if draining < seconds { 0.0 } else { (self.arrears - (self.up - calm_nodes) * seconds).max(0.0) };
            self.unsettled_until = self.unsettled_until.max(if draining > 0.0 { self.now + draining } else { 0.0 });
            if self.unsettled_until + lead < time {
                self.extend_to((self.unsettled_until + lead).max(self.now));
                self.cut();
                (self.is_storm, self.backlog) = (false, 0.0);
            }
        }
        // A long spell with one set of nodes stands alone, so that it falls in its own stratum.
        if !self.is_storm && time - self.now > piece {
            self.cut();
        }
        self.extend_to(time);
        if !self.is_storm && self.open.seconds > piece {
            self.cut();
        }
    }

    fn extend_to(&mut self, time: f64) {
        let Strata { busy_nodes, arrival_rate, most_jobs, .. } = *self.strata;
        let seconds = time - std::mem::replace(&mut self.now, time);
        (self.open.seconds, self.open.depth) = (self.open.seconds + seconds, self.open.depth.max(self.down));
        if self.is_storm {
            let (before, slope) = (self.backlog, arrival_rate * (1.0 - self.up / busy_nodes));
            self.backlog = (before + slope * seconds).clamp(0.0, most_jobs);
            let moving = if slope == 0.0 { 0.0 } else { (self.backlog - before) / slope };
            // Chance adds a queue of its own, which near a load of 1 has no time to reach its mean.
            let queue = (busy_nodes / (self.up - busy_nodes).max(0.0)).min((arrival_rate * seconds).sqrt());
            self.open.area += (before - self.backlog) * moving / 2.0 + (self.backlog + queue + busy_nodes) * seconds;
        }
    }
}
