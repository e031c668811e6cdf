//! Each cause of outages, from the list of a scenario's draws.

use sim_core::{Distribution, Family};

use crate::engine::FailureMode;
use crate::engine::observers::Moments;
use crate::model::draws::{Draw, Draws, Role, Unit};
use crate::model::{Breakdowns, Model};

/// No warm-up lasts for more uptimes than this.
const MOST_CYCLES: f64 = 1000.0;

/// A time whose mean square is over so many times its squared mean takes too long to forget its start.
const MOST_SPREAD: f64 = 125.0;

/// Units that fail alike, with one of the times for which they are then away.
#[derive(Clone)]
pub(in crate::experiment) struct Source {
    pub(in crate::experiment) mode: FailureMode,
    pub(in crate::experiment) noun: &'static str,
    pub(in crate::experiment) breakdowns: Breakdowns,
    /// How many can fail, and the spares that cannot until they stand in.
    pub(in crate::experiment) units: usize,
    pub(super) spares: usize,
    /// How many can be down at no loss, and the share of the cluster that each further one takes.
    pub(super) reserve: usize,
    pub(in crate::experiment) weight: f64,
}

impl Source {
    /// Those of a cluster of so many `nodes`.
    pub(in crate::experiment) fn all(model: &Model, draws: &Draws, nodes: f64) -> Vec<Self> {
        let (failures, mut sources, mut shocks) = (&model.failures, Vec::new(), 0..);
        for uptime in &draws.fields {
            let Role::Uptime(unit) = uptime.role else { continue };
            let mode = match unit {
                Unit::Node => FailureMode::Node(None),
                Unit::Group(number) => FailureMode::Node(Some(number)),
                Unit::Rack => FailureMode::Rack,
                Unit::Spot => FailureMode::Spot,
                Unit::Master => FailureMode::Master,
                Unit::Shock => FailureMode::Shock(shocks.next().unwrap_or_default()),
            };
            let boots = unit == Unit::Spot || (failures.spares > 0 && !matches!(unit, Unit::Rack | Unit::Master));
            let is_its = |away: &&Draw| away.role == Role::Downtime(unit) || (boots && away.role == Role::Boot);
            let of_draw = |away| Self::new(model, nodes, mode, uptime.distribution, away);
            sources.extend(draws.fields.iter().filter(is_its).filter_map(of_draw));
        }
        let uncovered = failures.master.iter().filter(|master| master.standbys > 0 && master.coverage < 1.0);
        sources.extend(uncovered.map(|master| {
            let gap = master.uptime.mean() / (1.0 - master.coverage);
            Self::lone(FailureMode::Uncovered, "master", gap, master.repair.clone(), 1.0)
        }));
        sources
    }

    /// Those of a cluster at its largest.
    pub(in crate::experiment) fn of(model: &Model) -> Vec<Self> {
        Self::all(model, &Draws::of(model), model.cluster.nodes.max().into())
    }

    /// One unit that fails at random, with this mean `gap`.
    pub(super) fn lone(mode: FailureMode, noun: &'static str, gap: f64, away: Distribution, weight: f64) -> Self {
        let uptime = Distribution::exponential(gap.min(sim_core::MAX_TIME)).unwrap_or_else(|_| away.clone());
        Self { mode, noun, breakdowns: Breakdowns::new(uptime, away, None), units: 1, spares: 0, reserve: 0, weight }
    }

    /// None if there is no such unit.
    fn new(model: &Model, nodes: f64, mode: FailureMode, uptime: &Distribution, away: &Draw) -> Option<Self> {
        let (failures, is_repair) = (&model.failures, away.role != Role::Boot);
        let spares = if is_repair { failures.spares as usize } else { 0 };
        let (noun, units, weight, spares, reserve) = match mode {
            FailureMode::Node(group) => {
                // A spare is of the group whose number it takes.
                let numbers = model.node_kinds().find(|kind| kind.group == group)?.numbers;
                let units = (nodes + f64::from(failures.spares)).min(numbers.end.into()) - f64::from(numbers.start);
                ("node", units.min(nodes), 1.0 / nodes, spares, spares)
            }
            FailureMode::Rack => {
                let racks = f64::from(model.cluster.racks).min(nodes);
                ("rack", racks, 1.0 / racks, 0, 0)
            }
            FailureMode::Spot => {
                ("spot node", nodes - f64::from(model.cluster.spot.as_ref()?.on_demand), 1.0 / nodes, 0, 0)
            }
            FailureMode::Master if std::ptr::eq(away.distribution, &failures.master.as_ref()?.failover) => {
                ("master", 1.0, 1.0, 0, 0)
            }
            FailureMode::Master | FailureMode::Uncovered => {
                let standbys = failures.master.as_ref()?.standbys;
                ("master", f64::from(standbys + 1), 1.0, 0, standbys as usize)
            }
            FailureMode::Shock(kind) => {
                let struck = f64::from(failures.shocks[kind].nodes).min(nodes);
                ("struck node", 1.0, (struck - spares as f64).max(0.0) / nodes, 0, 0)
            }
        };
        let has_crews = is_repair && matches!(mode, FailureMode::Node(_));
        let crews = failures.breakdowns.as_ref().and_then(|it| it.crews).filter(|_| has_crews);
        let breakdowns = Breakdowns::new(uptime.clone(), away.distribution.clone(), crews);
        let (weight, units) = (weight * units / units.round(), units.round() as usize);
        (units > 0).then_some(Self { mode, noun, breakdowns, units, spares, reserve, weight })
    }

    /// About how many of them fail in a second.
    pub(in crate::experiment) fn rate(&self) -> f64 {
        self.units as f64 / (self.breakdowns.uptime.mean() + self.breakdowns.repair.mean())
    }

    /// Units that start new fail early if their uptimes vary much, and in step if they vary little.
    fn cycles_to_forget(&self) -> f64 {
        let Breakdowns { uptime, repair, .. } = &self.breakdowns;
        let cycle = Moments::of(uptime).plus(Moments::of(repair));
        let spread = cycle.variance / cycle.mean.powi(2);
        if matches!(uptime.family(), Family::Exp { .. }) { 0.0 } else { (8.0 * spread).max(0.5 / spread).max(4.0) }
    }

    /// Whether a history of plain draws from a `time` soon holds its long ones.
    pub(in crate::experiment) fn forgets_soon(time: &Distribution) -> bool {
        time.second_moment() <= MOST_SPREAD * time.mean().powi(2)
    }

    /// Whether units that all start new take longer to forget it than any warm-up lasts.
    pub(in crate::experiment) fn remembers_its_start(&self) -> bool {
        self.cycles_to_forget() > MOST_CYCLES
    }

    /// The time in which they forget it.
    pub(in crate::experiment) fn memory(&self) -> f64 {
        let Breakdowns { uptime, repair, crews } = &self.breakdowns;
        let queue = crews.map_or(1.0, |crews| (self.units as f64 / f64::from(crews)).max(1.0));
        let repairs = 5.0 * queue * repair.second_moment() / repair.mean().max(1e-300);
        repairs + self.cycles_to_forget().min(MOST_CYCLES) * (uptime.mean() + repair.mean())
    }
}
