//! A long history of outages, cut into stretches that can be simulated apart.

use serde::{Deserialize, Serialize};

use super::script::{Place, Script};
use crate::cluster::{Detail, EventKind};
use crate::engine::Engine;
use crate::model::Model;

/// The jobs as a fluid, which tells when an outage matters.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub(in crate::experiment) struct FluidQueue {
    pub(in crate::experiment) arrival_rate: f64,
    pub(in crate::experiment) most_jobs: f64,
    /// The nodes that the jobs keep busy. With no more than `calm_nodes` up, there is a storm.
    pub(in crate::experiment) busy_nodes: f64,
    pub(in crate::experiment) calm_nodes: f64,
    /// The node-seconds that a calm may lack, where short outages are too common to be storms.
    pub(in crate::experiment) slack: f64,
}

/// A stretch that starts and ends with an ordinary queue.
#[derive(Clone, Copy, Default)]
pub(in crate::experiment) struct Stretch {
    pub(in crate::experiment) start: f64,
    pub(in crate::experiment) seconds: f64,
    /// That of its path.
    pub(in crate::experiment) weight: f64,
    /// The job-seconds that a fluid would spend in the cluster.
    pub(in crate::experiment) area: f64,
    /// The last change of its path in the script.
    pub(in crate::experiment) last: u32,
    /// The most nodes that are down in it.
    depth: u32,
}

pub(in crate::experiment) struct History {
    queue: FluidQueue,
    /// The seconds in which an ordinary queue forgets its past, and the most of a calm that make one stretch.
    lead: f64,
    piece: f64,
    model: Model,
    /// Of each node and spare, as a share of the mean.
    speeds: Vec<f64>,
    pub(in crate::experiment) script: Script,
    /// The stretches with too few nodes for an ordinary queue, and its return to that.
    pub(in crate::experiment) storms: Vec<Stretch>,
    /// The others, by about how many nodes are down.
    pub(in crate::experiment) calms: [Vec<Stretch>; 32],
}

/// Where one path of the history stands.
#[derive(Clone, Default)]
pub(super) struct Cutter {
    pub(super) now: f64,
    place: Place,
    /// The nodes that are up, and their capacity in nodes of the mean speed.
    pub(super) nodes_up: u32,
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

impl History {
    pub(in crate::experiment) fn new(model: &Model, queue: FluidQueue, lead: f64, piece: f64) -> Self {
        let nodes = model.cluster.nodes.max() as usize;
        let mean = model.cluster.speeds().take(nodes).sum::<f64>() / nodes as f64;
        let speeds = model.cluster.speeds().take(nodes + model.failures.spares as usize).map(|it| it / mean).collect();
        Self {
            queue,
            lead,
            piece,
            model: model.clone(),
            speeds,
            script: Script::default(),
            storms: Vec::new(),
            calms: Default::default(),
        }
    }

    /// The mean number of jobs that pile up in so many `seconds` with no node up.
    pub(super) fn backlog(&self, seconds: f64) -> f64 {
        (self.queue.arrival_rate * seconds / 2.0).min(self.queue.most_jobs)
    }

    /// Drops the stretches so far.
    pub(in crate::experiment) fn clear(&mut self) {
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
    #[inline]
    fn flow(&self, path: &mut Cutter, time: f64) {
        let FluidQueue { calm_nodes, busy_nodes, arrival_rate, most_jobs, slack } = self.queue;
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
        let excess = path.arrears - self.queue.slack;
        if excess > 0.0 { path.now + excess / (path.up() - self.queue.calm_nodes) } else { 0.0 }
    }

    #[inline]
    pub(super) fn switch(&mut self, path: &mut Cutter, node: u32, is_up: bool, weight: f64) {
        if self.script.set_node(&mut path.place, path.now, node, is_up) {
            let speed = self.speeds[node as usize];
            path.capacity += if is_up { speed } else { -speed };
            path.nodes_up = if is_up { path.nodes_up + 1 } else { path.nodes_up - 1 };
            // Tasks on a failed node may be stuck there until the master notices.
            if self.model.hadoop.node_expiry > 0.0 && !is_up {
                self.begin_storm(path, weight);
                path.unsettled_until = path.unsettled_until.max(path.now + self.model.hadoop.node_expiry);
            }
        }
    }

    /// Begins the first path, on which the nodes that are `running` have always been so.
    pub(super) fn begin(&mut self, now: f64, running: &[usize], has_master: bool) -> Cutter {
        Cutter {
            now,
            place: self.script.begin(self.speeds.len(), running, has_master),
            nodes_up: running.len() as u32,
            capacity: running.iter().map(|&node| self.speeds[node]).sum(),
            open: Stretch { start: now, ..Stretch::default() },
            ..Cutter::default()
        }
    }

    /// When a storm begins or ends.
    #[inline]
    pub(super) fn due(&self, path: &Cutter) -> f64 {
        let FluidQueue { calm_nodes, slack, .. } = self.queue;
        match (path.is_storm, path.up() <= calm_nodes) {
            (true, false) => path.unsettled_until.max(self.drained(path)) + self.lead,
            (false, true) if path.arrears >= slack => path.now,
            (false, true) => path.now + (slack - path.arrears) / (calm_nodes - path.up()),
            _ => f64::INFINITY,
        }
    }

    /// Takes a path of this weight on to a `time`, which may be when it [was due](Self::due). Returns the job-seconds of
    /// a storm that ends then.
    #[inline]
    pub(super) fn advance(&mut self, path: &mut Cutter, time: f64, weight: f64, is_due: bool) -> f64 {
        let (piece, mut area) = (self.piece, 0.0);
        // A long spell with one set of nodes stands alone, so that it falls in its own stratum.
        if time - path.now > piece {
            self.part(path, weight);
        }
        self.flow(path, time);
        if is_due && path.is_storm {
            area = path.open.area;
            self.cut(path, weight);
            (path.is_storm, path.backlog) = (false, 0.0);
        } else if is_due {
            self.begin_storm(path, weight);
        } else if path.open.seconds > piece {
            self.part(path, weight);
        }
        area
    }

    /// Begins the first path where an engine is.
    pub(super) fn watch(&mut self, engine: &mut Engine) -> Cutter {
        engine.record(Detail::Jobs);
        self.begin(engine.time(), &engine.running_nodes(), engine.has_master())
    }

    /// [Advances](Self::advance) a path to where its engine is.
    pub(super) fn follow(&mut self, path: &mut Cutter, engine: &mut Engine, weight: f64, is_due: bool) -> f64 {
        let area = self.advance(path, engine.time(), weight, is_due);
        self.script.set_master(&mut path.place, path.now, engine.has_master());
        for event in engine.take_events() {
            if let EventKind::Node { node, state } = event.kind {
                self.switch(path, node, state.is_running(), weight);
            }
        }
        area
    }

    /// A storm is counted whole, by the paths that see its end.
    pub(super) fn part(&mut self, path: &mut Cutter, weight: f64) {
        if !path.is_storm {
            self.cut(path, weight);
        }
    }

    /// Whether an episode, or the history, may end.
    pub(super) fn is_settled(&self, path: &Cutter) -> bool {
        !path.is_storm && path.up() > self.queue.calm_nodes
    }
}
