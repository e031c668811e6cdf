//! A long history of outages, cut into stretches that can be simulated apart.

use super::Strata;
use super::script::{Place, Script};
use crate::cluster::{Detail, EventKind};
use crate::engine::Engine;
use crate::experiment::outages::Follower;
use crate::model::Model;

/// A stretch that starts and ends with an ordinary queue.
#[derive(Clone, Copy, Default)]
pub(super) struct Stretch {
    pub(super) start: f64,
    pub(super) seconds: f64,
    /// That of its path.
    pub(super) weight: f64,
    /// The job-seconds that a fluid would spend in the cluster.
    pub(super) area: f64,
    /// The last change of its path in the script.
    pub(super) last: u32,
    /// The most nodes that are down in it.
    depth: u32,
}

pub(super) struct History<'a> {
    strata: &'a Strata,
    model: &'a Model,
    /// Of each node and spare, as a share of the mean.
    speeds: Vec<f64>,
    pub(super) script: Script,
    /// The stretches with too few nodes for an ordinary queue, and its return to that.
    pub(super) storms: Vec<Stretch>,
    /// The others, by about how many nodes are down.
    pub(super) calms: [Vec<Stretch>; 32],
}

/// Where one path of the history stands.
#[derive(Clone, Default)]
pub(super) struct Cutter {
    now: f64,
    place: Place,
    /// The nodes that are up, and their capacity in nodes of the mean speed.
    nodes_up: u32,
    capacity: f64,
    open: Stretch,
    is_storm: bool,
    /// The jobs that a fluid queue would hold.
    backlog: f64,
    /// The node-seconds that a heavier load would be behind. It outlasts the true backlog.
    arrears: f64,
    /// The storm lasts at least until a lead-in after this.
    unsettled_until: f64,
}

impl Cutter {
    /// The capacity that tasks can start on.
    fn up(&self) -> f64 {
        if self.place.has_master() { self.capacity.max(0.0) } else { 0.0 }
    }
}

impl<'a> History<'a> {
    pub(super) fn new(model: &'a Model, strata: &'a Strata) -> Self {
        let nodes = model.cluster.nodes.max() as usize;
        let mean = model.cluster.speeds().take(nodes).sum::<f64>() / nodes as f64;
        let speeds = model.cluster.speeds().take(nodes + model.failures.spares as usize).map(|it| it / mean).collect();
        Self { strata, model, speeds, script: Script::default(), storms: Vec::new(), calms: Default::default() }
    }

    /// Drops the stretches so far.
    pub(super) fn clear(&mut self) {
        (self.storms, self.calms) = Default::default();
    }

    fn cut(&mut self, path: &mut Cutter, weight: f64) {
        let done = std::mem::replace(&mut path.open, Stretch { start: path.now, ..Stretch::default() });
        if done.seconds > 0.0 && weight > 0.0 {
            let stratum = if done.depth < 4 { done.depth } else { 2 + done.depth.ilog2() };
            let stretches = if path.is_storm { &mut self.storms } else { &mut self.calms[stratum as usize] };
            stretches.push(Stretch { weight, last: path.place.last(), ..done });
        }
    }

    fn begin_storm(&mut self, path: &mut Cutter, weight: f64) {
        if !path.is_storm {
            self.cut(path, weight);
            (path.is_storm, path.unsettled_until) = (true, path.now);
        }
    }

    /// Follows both fluid queues to `time`, with the capacity as it is.
    fn flow(&self, path: &mut Cutter, time: f64) {
        let Strata { calm_nodes, busy_nodes, arrival_rate, most_jobs, slack, .. } = *self.strata;
        let (up, seconds) = (path.up(), time - path.now);
        if up <= calm_nodes {
            let most = slack + 2.0 * most_jobs * busy_nodes / arrival_rate;
            path.arrears = (path.arrears + (calm_nodes - up) * seconds).min(most);
            path.unsettled_until =
                if path.arrears >= slack { path.unsettled_until.max(time) } else { path.unsettled_until };
        } else {
            path.unsettled_until = self.drained(path).min(time).max(path.unsettled_until);
            path.arrears = (path.arrears - (up - calm_nodes) * seconds).max(0.0);
        }
        let down = self.model.cluster.nodes.max().saturating_sub(path.nodes_up);
        (path.now, path.open.seconds, path.open.depth) = (time, path.open.seconds + seconds, path.open.depth.max(down));
        if path.is_storm {
            let (before, slope) = (path.backlog, arrival_rate * (1.0 - up / busy_nodes));
            path.backlog = (before + slope * seconds).clamp(0.0, most_jobs);
            let moving = if slope == 0.0 { 0.0 } else { (path.backlog - before) / slope };
            // Chance adds a queue of its own, which near a load of 1 has no time to reach its mean.
            let queue = (busy_nodes / (up - busy_nodes).max(0.0)).min((arrival_rate * seconds).sqrt());
            path.open.area += (before - path.backlog) * moving / 2.0 + (path.backlog + queue + busy_nodes) * seconds;
        }
    }

    /// When a path with nodes enough has worked its arrears off, or 0 if it has.
    fn drained(&self, path: &Cutter) -> f64 {
        let excess = path.arrears - self.strata.slack;
        if excess > 0.0 { path.now + excess / (path.up() - self.strata.calm_nodes) } else { 0.0 }
    }

    fn switch(&mut self, path: &mut Cutter, node: u32, is_up: bool, weight: f64) {
        if self.script.set_node(&mut path.place, path.now, node, is_up) {
            let speed = self.speeds[node as usize];
            path.capacity += if is_up { speed } else { -speed };
            path.nodes_up = if is_up { path.nodes_up + 1 } else { path.nodes_up - 1 };
            // Tasks on a failed node may be stuck there until the master notices.
            if !is_up && self.model.hadoop.node_expiry > 0.0 {
                self.begin_storm(path, weight);
                path.unsettled_until = path.unsettled_until.max(path.now + self.model.hadoop.node_expiry);
            }
        }
    }
}

impl Follower for History<'_> {
    type State = Cutter;

    fn begin(&mut self, engine: &mut Engine) -> Cutter {
        engine.record(Detail::Jobs);
        let (now, running) = (engine.time(), engine.running_nodes());
        Cutter {
            now,
            place: self.script.begin(self.speeds.len(), &running, engine.has_master()),
            nodes_up: running.len() as u32,
            capacity: running.iter().map(|&node| self.speeds[node]).sum(),
            open: Stretch { start: now, ..Stretch::default() },
            ..Cutter::default()
        }
    }

    /// When a storm begins or ends.
    fn due(&self, path: &Cutter) -> f64 {
        let Strata { calm_nodes, slack, lead, .. } = *self.strata;
        match (path.is_storm, path.up() <= calm_nodes) {
            (true, false) => path.unsettled_until.max(self.drained(path)) + lead,
            (false, true) if path.arrears >= slack => path.now,
            (false, true) => path.now + (slack - path.arrears) / (calm_nodes - path.up()),
            _ => f64::INFINITY,
        }
    }

    fn pass(&mut self, path: &mut Cutter, engine: &mut Engine, weight: f64, is_due: bool) -> f64 {
        let (piece, mut area) = (self.strata.piece, 0.0);
        // A long spell with one set of nodes stands alone, so that it falls in its own stratum.
        if engine.time() - path.now > piece {
            self.part(path, weight);
        }
        self.flow(path, engine.time());
        if is_due && path.is_storm {
            area = path.open.area;
            self.cut(path, weight);
            (path.is_storm, path.backlog) = (false, 0.0);
        } else if is_due {
            self.begin_storm(path, weight);
        } else if path.open.seconds > piece {
            self.part(path, weight);
        }
        self.script.set_master(&mut path.place, path.now, engine.has_master());
        for event in engine.take_events() {
            if let EventKind::Node { node, state } = event.kind {
                self.switch(path, node, state.is_running(), weight);
            }
        }
        area
    }

    /// A storm is counted whole, by the paths that see its end.
    fn part(&mut self, path: &mut Cutter, weight: f64) {
        if !path.is_storm {
            self.cut(path, weight);
        }
    }

    fn is_settled(&self, path: &Cutter) -> bool {
        !path.is_storm && path.up() > self.strata.calm_nodes
    }
}
