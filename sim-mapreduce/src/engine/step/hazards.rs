//! What it takes to force a rare outage: which failures are pending, how likely each is, and how much is down.

use rand::seq::SliceRandom;
use sim_core::{Distribution, Stream};

use super::Engine;
use crate::engine::fleet::NodeEvent;
use crate::engine::ids::NodeState;
use crate::engine::kernel::Timer;
use crate::model::hazard;

/// Of more failures than this, a sample stands for all, as each hazard takes time to work out.
const MOST_HAZARDS: usize = 32;

/// A way in which something goes down.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum FailureMode {
    /// A node of this group, or one beyond the groups that fail apart.
    Node(Option<usize>),
    Rack,
    Spot,
    /// Any failure of a master but the next.
    Master,
    /// The active master fails, and a standby that is up does not take over.
    Uncovered,
    Shock(usize),
}

/// A failure that could come now.
#[derive(Clone, Copy)]
pub(crate) struct Failure(Timer, FailureMode);

/// A repair, a boot or another wait that is under way.
#[derive(Clone, Copy)]
pub(crate) struct Downtime {
    timer: Timer,
    pub(crate) seconds: f64,
}

impl Engine {
    pub(super) fn mode_of(&self, timer: Timer) -> Option<FailureMode> {
        Some(match timer {
            Timer::Breakdown(node) => FailureMode::Node(self.model.node_kind(node)?.group),
            Timer::RackBreakdown(_) => FailureMode::Rack,
            Timer::Reclaim(_) => FailureMode::Spot,
            Timer::MasterBreakdown(_) => FailureMode::Master,
            Timer::Shock(kind) => FailureMode::Shock(kind),
            _ => return None,
        })
    }

    /// The mode of the next timer, if it is a failure. Whether a master's is covered shows only afterwards.
    pub(crate) fn next_failure(&self) -> Option<FailureMode> {
        self.mode_of(self.clock.peek()?)
    }

    /// Whether a standby is up, and yet only a repair will bring a master.
    pub(crate) fn is_uncovered(&self) -> bool {
        !self.has_master() && self.reserves()[1] > 0 && self.clock.pending().all(|it| it.0 != Timer::FailoverEnd)
    }

    /// The failures of a `mode`, each with its rate at a `time` before the next event. Those of [`FailureMode::Master`]
    /// may turn out to be uncovered.
    pub(crate) fn hazards(&self, mode: FailureMode, time: f64, stream: &mut Stream) -> Vec<(Failure, f64)> {
        let active = self.masters.as_ref().filter(|masters| masters.up() > 1).and_then(|masters| masters.active());
        let of = |(timer, from, _): (Timer, f64, f64)| {
            let share = match mode {
                FailureMode::Uncovered if timer == Timer::MasterBreakdown(active?) => {
                    1.0 - self.model.failures.master.as_ref()?.coverage
                }
                _ if self.mode_of(timer) == Some(mode) && from <= time => 1.0,
                _ => return None,
            };
            Some((timer, share, time - from))
        };
        let mut all = Vec::from_iter(self.clock.pending().filter_map(of));
        let weight = (all.len() as f64 / MOST_HAZARDS as f64).max(1.0);
        let rate =
            |&(timer, share, age): &_| Some((Failure(timer, mode), weight * share * hazard(self.length(timer)?, age)));
        all.partial_shuffle(stream, MOST_HAZARDS).0.iter().filter_map(rate).collect()
    }

    /// Has a failure come now. Advancing to the present settles it.
    pub(crate) fn bring_about(&mut self, Failure(timer, mode): Failure) {
        self.intervene(|engine| match (timer, mode) {
            (Timer::MasterBreakdown(master), FailureMode::Uncovered) => {
                engine.fail_master(master);
                [timer, Timer::FailoverEnd].into_iter().for_each(|timer| engine.clock.cancel(timer));
            }
            _ => engine.clock.after(0.0, timer),
        });
    }

    /// When the latest instant began.
    pub(crate) fn instant(&self) -> f64 {
        self.clock.now()
    }

    /// Those that began `since` a time, each with its distribution. A rack's goes by the timer of its next breakdown.
    pub(crate) fn downtimes(&self, since: f64) -> impl Iterator<Item = (Downtime, &Distribution)> {
        let timers = self.clock.pending_among(self.fleet.roster().all(NodeState::Down));
        let timers = timers.filter(move |it| it.1 >= since && self.mode_of(it.0).is_none());
        let timers = timers.filter_map(|(timer, from, end)| Some((timer, end - from, self.length(timer)?)));
        let racks =
            self.outages.racks_down(&self.clock).filter(move |it| it.1 >= since).filter_map(|(rack, from, end)| {
                Some((Timer::RackBreakdown(rack), end - from, &self.model.failures.racks.as_ref()?.repair))
            });
        timers.chain(racks).map(|(timer, seconds, length)| (Downtime { timer, seconds }, length))
    }

    /// Has a downtime that began in this instant last so many `seconds`.
    pub(crate) fn prolong(&mut self, downtime: Downtime, seconds: f64) {
        let Timer::RackBreakdown(rack) = downtime.timer else { return self.clock.after(seconds, downtime.timer) };
        let until = self.clock.now() + seconds;
        self.outages.end_repair_at(&mut self.clock, rack, until);
        self.nodes_on(rack).for_each(|node| self.move_node(node, NodeEvent::RackRedrawn(until)));
    }

    /// Adds to `counts` how many there are of each kind of thing that is down.
    pub(crate) fn count_down(&self, counts: &mut Vec<u32>) {
        let (roster, model) = (self.fleet.roster(), &self.model);
        counts.extend([NodeState::Down, NodeState::Booting].map(|state| roster.count(state)));
        if let Some(master) = &model.failures.master {
            counts.extend([master.standbys + 1 - self.reserves()[1], u32::from(!self.has_master())]);
        }
        if model.failures.racks.is_some() {
            counts.push(self.outages.racks_down(&self.clock).count() as u32);
        }
        counts.extend(self.blocks.iter().map(|blocks| blocks.settings().pieces() - blocks.fewest_replicas()[0]));
        for kind in model.node_kinds().filter(|kind| kind.group.is_some()) {
            counts
                .push(roster.all(NodeState::Down).filter(|&node| kind.numbers.contains(&(node as u32))).count() as u32);
        }
    }

    /// Holds up the tasks as if no master were active, or lets them start again.
    pub(crate) fn set_has_master(&mut self, has_master: bool) {
        self.intervene(|engine| {
            engine.fleet.set_has_master(engine.clock.now(), has_master);
            engine.work_left.rouse();
        });
    }
}
