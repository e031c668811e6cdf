//! Data loss by forced failures (Lewis and Böhm, 1984).
//!
//! Data is lost when a second and a third disk fail within minutes of the first. No state lies in between, so no
//! splitting makes that common. Instead a path is probed at even steps. Each probe forks it and makes such a failure
//! happen, weighted by its hazard over the step. The fork is followed, and probed in turn, until the damage is undone.
//! So as not to count it twice, a path scores nothing from such a failure of its own until that is undone.

use rand::RngExt;
use sim_core::Seed;

use super::problem::{Fractions, Problem};
use super::restart::{Cut, Terms};
use super::{Grow, Pilot, aim};
use crate::engine::{Engine, Threat};

/// The pilot watches so many breakdowns to find the usual damage, and as many to set the steps.
const PILOT_BREAKDOWNS: f64 = 64.0;

/// The *damage* is the most replicas that any block lacks on disk. This is what the pilot saw of one value of it.
#[derive(Clone, Copy, Default)]
struct Stays {
    seconds: f64,
    count: f64,
}

/// When to probe.
#[derive(Clone)]
struct Steps {
    /// With less damage than this, failures that add to it are common, and are left to chance.
    usual: u32,
    stays: Vec<Stays>,
    /// The first guess at a stay, and the mean time between breakdowns.
    guess: f64,
    longest: f64,
    /// Only the pilot adds to `stays`.
    learns: bool,
}

impl Steps {
    /// A stay holds about one probe.
    fn at(&self, damage: u32) -> f64 {
        let Stays { seconds, count } = self.stays[damage as usize];
        ((self.guess + seconds) / (1.0 + count)).min(self.longest)
    }
}

#[derive(Clone)]
struct Path {
    engine: Engine,
    weight: f64,
    /// The share of a step that is left until its next probe.
    until_probe: f64,
    /// It scores nothing until the damage is back at this.
    muted_above: Option<u32>,
}

/// One main path, which never ends, and its forks.
pub(super) struct Tree {
    main: Path,
    walk: Walk,
}

struct Walk {
    steps: Steps,
    seeds: Seed,
    probes: u64,
    work: f64,
    sums: Fractions,
}

/// Runs the pilot, and returns it with so many `trees`.
pub(super) fn plant(terms: Terms, trees: u32) -> Result<(Pilot, Vec<Tree>), Cut> {
    let (problem, longest) = (terms.problem, terms.problem.breakdown_gap());
    let stays = vec![Stays::default(); problem.pieces() as usize + 1];
    let steps = Steps { usual: u32::MAX, stays, guess: problem.copy_window(), longest, learns: true };
    let (mut pilot, seconds) = (Tree::new(problem, trees, steps), PILOT_BREAKDOWNS * longest);
    pilot.grow(seconds, terms)?;
    let (steps, before) = (&mut pilot.walk.steps, pilot.walk.work);
    let usual = (0..).zip(&steps.stays).max_by(|a, b| a.1.seconds.total_cmp(&b.1.seconds));
    steps.usual = usual.map_or(0, |usual| usual.0);
    pilot.grow(seconds, terms)?;
    let (work, steps) = (pilot.work(), Steps { learns: false, ..pilot.walk.steps });
    let pilot = Pilot {
        work,
        warmup: problem.memory() + problem.turnover(),
        work_rate: (work - before) / seconds,
        variance_rate: 0.0,
        slowest_cause: problem.slowest_breakdown(),
        is_complete: true,
    };
    Ok((pilot, (0..trees).map(|number| Tree::new(problem, number, steps.clone())).collect()))
}

impl Tree {
    fn new(problem: &Problem, number: u32, steps: Steps) -> Self {
        let (engine, seeds) = (problem.start(number).0, problem.fork_seeds(number));
        let main = Path { engine, weight: 1.0, until_probe: seeds.child(0).stream().random(), muted_above: None };
        Self { main, walk: Walk { steps, seeds, probes: 0, work: 0.0, sums: Fractions::default() } }
    }
}

impl Grow for Tree {
    fn work(&self) -> f64 {
        self.walk.work
    }

    fn grow(&mut self, seconds: f64, terms: Terms) -> Result<Fractions, Cut> {
        let before = self.main.engine.totals();
        self.walk.follow(
            &mut self.main,
            &|engine| engine.time() >= before.seconds + seconds,
            before.seconds + seconds,
            terms,
        )?;
        self.walk.sums[0].1 = terms.problem.fractions(&(self.main.engine.totals() - before))[0].1;
        Ok(std::mem::take(&mut self.walk.sums))
    }
}

impl Walk {
    /// Takes a path on until it `is_over`, and not past `end`.
    fn follow(
        &mut self,
        path: &mut Path,
        is_over: &dyn Fn(&Engine) -> bool,
        end: f64,
        terms: Terms,
    ) -> Result<(), Cut> {
        let (mut last, mut totals) = (None, path.engine.totals());
        while !is_over(&path.engine) {
            terms.check(self.work)?;
            let (now, damage) = (path.engine.time(), path.engine.damage());
            path.muted_above = path.muted_above.filter(|&above| damage > above);
            let (scores, step) = (path.muted_above.is_none(), self.steps.at(damage));
            let is_forced = scores && damage >= self.steps.usual;
            let (probe, next) = (now + path.until_probe * step, path.engine.next_event_time().min(end));
            let is_probed = is_forced && probe < next;
            super::restart::advance(&mut path.engine, if is_probed { probe } else { next })?;
            let before = std::mem::replace(&mut totals, path.engine.totals());
            let gained = totals - before;
            self.work += 1.0 + terms.problem.work(&gained);
            if self.steps.learns && scores {
                let stays = &mut self.steps.stays[damage as usize];
                stays.seconds += gained.seconds;
                stays.count += f64::from(last != Some(damage));
            }
            last = scores.then_some(damage);
            if is_forced && gained.breakdowns > 0 && (gained.data.lost_blocks > 0 || path.engine.damage() > damage) {
                path.muted_above = Some(damage);
            } else if scores {
                self.sums[0].0 += path.weight * gained.data.lost_blocks as f64;
            }
            if is_probed {
                path.until_probe = 1.0;
                if terms.forks {
                    self.probe(path, step, terms)?;
                }
            } else if is_forced {
                path.until_probe = (path.until_probe - gained.seconds / step).max(0.0);
            }
        }
        Ok(())
    }

    /// Forces each kind of shock, and the loss of one disk that would add to the damage.
    fn probe(&mut self, parent: &Path, step: f64, terms: Terms) -> Result<(), Cut> {
        self.probes += 1;
        let (seed, damage) = (self.seeds.child(self.probes), parent.engine.damage());
        let (mut stream, threats) = (seed.child(0).stream(), parent.engine.threats());
        let (disks, shocks): (Vec<_>, Vec<_>) = threats.into_iter().partition(|it| matches!(it.0, Threat::Disk(_)));
        let of_disks: f64 = disks.iter().map(|disk| disk.1).sum();
        let mut point = of_disks * stream.random::<f64>();
        let disk = disks.iter().find(|disk| {
            point -= disk.1;
            point < 0.0
        });
        let forced = shocks.into_iter().chain(disk.map(|disk| (disk.0, of_disks)));
        for (number, (threat, hazard)) in (1..).zip(forced).filter(|it| it.1.1 > 0.0) {
            let aimed = match threat {
                Threat::Disk(node) => Some((vec![(node, true)], 1.0)),
                Threat::Shock(kind) => {
                    aim::shock(&parent.engine, parent.engine.model().failures.shocks[kind].nodes, &mut stream)
                }
            };
            let Some((victims, likelihood)) = aimed else { continue };
            self.work += parent.engine.fork_cost();
            let (engine, weight) = (parent.engine.fork(seed.child(number)), parent.weight * hazard * step * likelihood);
            // Boxed, since forks nest as deep as a block has pieces.
            let mut path = Box::new(Path { engine, weight, until_probe: stream.random(), muted_above: None });
            let before = path.engine.totals();
            path.engine.suffer(threat, &victims);
            let gained = path.engine.totals() - before;
            self.work += terms.problem.work(&gained);
            self.sums[0].0 += weight * gained.data.lost_blocks as f64;
            self.follow(&mut path, &|engine| engine.damage() <= damage, f64::INFINITY, terms)?;
        }
        Ok(())
    }
}
