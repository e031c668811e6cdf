//! Turns a scenario into [`Rules`], and lists what had to be changed for that.

use sim_core::{Distribution, Family, Level};

use super::rules::{Group, Kind, LIMIT, LOAD, Patience, Rules, SCALE, Stage, Variant};
use crate::model::{Arrivals, JobClass, Model, PatientUntil, Phase as Slot, Recovery, Scheduler, Slots, limits};
use crate::theory::fleet::{Cycle, Masters};
use crate::theory::markov::Refusal;
use crate::theory::math::distribution::{counts, drawn};
use crate::theory::math::phase_type::Time;
use crate::theory::solution::left_out;
use crate::theory::system::{RACKS_LEFT_OUT, disturbances, settle};

/// Kinds of job times their stages.
const MOST_STAGES: usize = 2_000;
const MOST_NODES: u32 = 10_000;
const MOST_STARTS: f64 = 1e4;
/// A `size` with more values counts by its mean.
const MOST_SIZES: usize = 32;

struct Reader<'a> {
    model: &'a Model,
    variant: Variant<'a>,
    paths: Vec<String>,
    is_fitted: bool,
    /// How many of `broken` are approximations.
    assumed: usize,
    broken: Vec<String>,
}

impl Reader<'_> {
    fn assume(&mut self, holds: bool, otherwise: String) {
        if !holds && !self.broken.contains(&otherwise) {
            self.broken.push(otherwise);
            self.assumed += 1;
        }
    }

    fn shrunk(&self, count: u32) -> u32 {
        ((f64::from(count) * self.variant.shrink).round() as u32).max(count.min(1))
    }

    /// The factor on the rates at `path`.
    fn haste(&mut self, path: &str) -> f64 {
        if !self.paths.iter().any(|known| known == path) {
            self.paths.push(path.to_owned());
        }
        self.variant.hastened.filter(|hastened| hastened.0 == path).map_or(1.0, |hastened| hastened.1)
    }

    fn time(&mut self, path: &str, distribution: &Distribution) -> Result<Time, Refusal> {
        let mean = distribution.mean();
        if mean == 0.0 {
            return Ok(Time::zero());
        }
        let time = Time::exact(distribution).map(Ok).unwrap_or_else(|| {
            let cv = (distribution.second_moment() / mean / mean - 1.0).max(0.0).sqrt();
            if cv > 1e4 {
                return Err(Refusal::Unsolvable(format!("`{path}` varies too much for a phase-type fit")));
            }
            let time = Time::fit(mean, cv, self.variant.phases);
            let (phases, least) = (time.moves.len(), f64::from(self.variant.phases).sqrt().recip());
            let fit = match cv < least - 1e-9 {
                true => format!("its mean, and a cv of {least:.2} for its {cv:.2}"),
                false => "its mean and variance".to_owned(),
            };
            self.is_fitted = true;
            self.assume(false, format!("`{path}` is not phase-type, and a fit of {phases} phases has {fit}"));
            Ok(time)
        })?;
        Ok(time.times(1.0 / self.haste(path)))
    }

    /// The time until a failure. If that could be 0, failures could follow each other for ever.
    fn uptime(&mut self, path: &str, distribution: &Distribution) -> Result<Time, Refusal> {
        Some(self.time(path, distribution)?)
            .filter(Time::is_positive)
            .ok_or_else(|| Refusal::Unsolvable(format!("`{path}` can be 0")))
    }

    fn cycle(&mut self, path: &str, uptime: &Distribution, repair: &Distribution) -> Result<Cycle, Refusal> {
        Ok(Cycle {
            uptime: self.uptime(&format!("{path}.uptime"), uptime)?,
            repair: self.time(&format!("{path}.repair"), repair)?,
        })
    }

    fn shocks(&mut self) -> Result<Vec<(Time, u32)>, Refusal> {
        let shocks = self.model.failures.shocks.iter().enumerate();
        shocks
            .map(|(index, it)| Ok((self.uptime(&format!("failures.shocks[{index}].every"), &it.every)?, it.nodes)))
            .collect()
    }

    fn masters(&mut self) -> Result<Option<Masters>, Refusal> {
        let Some(master) = &self.model.failures.master else { return Ok(None) };
        let failover = if master.standbys > 0 { &master.failover } else { &Distribution::zero() };
        let (count, cycle) = (master.standbys + 1, self.cycle("failures.master", &master.uptime, &master.repair)?);
        if (cycle.uptime.start.len() as f64).powf(count.into()) > MOST_STARTS {
            return Err(Refusal::TooLarge(format!("{count} masters can start in over {MOST_STARTS} ways")));
        }
        let failover = self.time("failures.master.failover", failover)?;
        Ok(Some(Masters { count: count as usize, cycle, failover, coverage: master.coverage }))
    }

    /// The rate of leaving each state of a level, and its value there.
    fn level<T: Copy + PartialOrd + Into<f64>>(&mut self, path: &str, level: &Level<T>) -> (Vec<f64>, Vec<f64>) {
        if !level.is_random() {
            return (vec![0.0], vec![settle(self.model, path, level, &mut self.broken)]);
        }
        let rate = |(state, (stay, _))| self.haste(&format!("{path}, leaving state {state}")) / stay;
        (level.stays().enumerate().map(rate).collect(), level.values().map(Into::into).collect())
    }

    fn counted(&mut self, path: &str, level: &Level<u32>) -> (Vec<f64>, Vec<u32>) {
        let (switches, values) = self.level(path, level);
        (switches, values.iter().map(|value| self.shrunk(value.round() as u32)).collect())
    }

    fn counts(&self, distribution: &Distribution) -> Vec<(f64, u32)> {
        let counts = counts(distribution, limits::TASKS);
        let alike = counts.chunk_by(|a, b| self.shrunk(a.0) == self.shrunk(b.0));
        alike.map(|alike| (alike.iter().map(|entry| entry.1).sum(), self.shrunk(alike[0].0))).collect()
    }

    fn arrivals(&mut self, rules: &mut Rules) -> Result<(), Refusal> {
        let arrivals = &self.model.workload.arrivals;
        if self.model.workload.has_class_arrivals() {
            return Err(Refusal::Unsolvable("a class has arrivals of its own".into()));
        }
        match arrivals {
            Arrivals::Poisson { rate } | Arrivals::Sessions { rate, .. } => {
                let path = "workload.arrivals.rate";
                let (haste, (switches, rates)) = (self.haste(path), self.level(path, rate));
                rules.gaps = rates.iter().map(|rate| Time::exponential(rate * haste)).collect();
                (rules.clients, rules.switches[LOAD]) = (vec![0; rates.len()], switches);
            }
            Arrivals::Renewal { gap } => rules.gaps = vec![self.time("workload.arrivals.gap", gap)?],
            Arrivals::Clients { count, .. } => {
                (rules.switches[LOAD], rules.clients) = self.counted("workload.arrivals.count", count);
                rules.gaps = vec![Time::exponential(0.0); rules.clients.len()];
            }
            Arrivals::Listed(_) => return Err(Refusal::Unsolvable("the jobs are listed one by one".into())),
        }
        if let Arrivals::Sessions { jobs, .. } = arrivals {
            rules.session_jobs = self.counts(jobs);
        }
        if let Some(limit) = self.model.admission.max_jobs.as_ref().filter(|_| self.model.can_reject()) {
            (rules.switches[LIMIT], rules.limits) = self.counted("admission.max_jobs", limit);
        }
        if let Arrivals::Clients { think, retry, .. } | Arrivals::Sessions { think, retry, .. } = arrivals {
            rules.think = self.time("workload.arrivals.think", think)?;
            if self.model.can_reject() {
                rules.retry = self.time("workload.arrivals.retry", retry)?;
            }
        }
        Ok(())
    }

    fn jobs(&mut self, rules: &mut Rules) -> Result<(), Refusal> {
        let model = self.model;
        let (workload, total) = (&model.workload, model.workload.jobs.iter().map(|class| class.weight).sum::<f64>());
        for class in &workload.jobs {
            let patience = class.patience.as_ref().filter(|_| class.weight > 0.0).map(|patience| {
                let path = format!("workload.jobs.{}.patience", class.name);
                let pause = if patience.retries > 0 { &patience.pause } else { &Distribution::zero() };
                Ok(Patience {
                    time: self.time(&path, &patience.time)?,
                    ends_at_start: patience.until == PatientUntil::Start,
                    retries: patience.retries,
                    pause: self.time(&format!("{path}.pause"), pause)?,
                })
            });
            rules.patience.push(patience.transpose()?);
        }
        let scales;
        (rules.switches[SCALE], scales) = self.level("workload.scale", &workload.scale);
        for scale in scales {
            let first = rules.groups.len();
            for (number, class) in workload.jobs.iter().enumerate().filter(|class| class.1.weight > 0.0) {
                let path = format!("workload.jobs.{}", class.name);
                let setup = self.time(&format!("{path}.setup"), &class.links[0].setup)?;
                for (share, size) in self.sizes(&path, class) {
                    let stages = self.stages(&path, class, size * scale, rules)?;
                    let mut roots = stages.iter().filter(|stage| stage.after.is_empty());
                    let is_open = roots.all(|root| root.slot == 0 && root.delay.moves.is_empty());
                    let work = class.links[0].stages.iter().map(|stage| stage.tasks.mean() * stage.mean_work());
                    let rank = match rules.scheduler {
                        Scheduler::Priority | Scheduler::PreemptivePriority => u32::MAX - class.priority,
                        Scheduler::ShortestFirst => ((size * scale * work.sum::<f64>()) as f32).to_bits(),
                        Scheduler::Fifo | Scheduler::Fair | Scheduler::ReduceFirst | Scheduler::ShortestRemaining => 0,
                    };
                    let kind = (share * class.weight / total, rules.kinds.len() as u32);
                    let impatient = class.patience.as_ref().map(|_| number as u16);
                    let new = Group { rank, setup: setup.clone(), kinds: vec![kind], impatient, is_open };
                    let fits = |group: &&mut Group| {
                        is_open
                            && group.is_open
                            && (group.rank, &group.setup, group.impatient) == (rank, &setup, impatient)
                    };
                    match rules.groups[first..].iter_mut().find(fits) {
                        Some(group) => group.kinds.push(kind),
                        None => rules.groups.push(new),
                    }
                    if (rules.kinds.len() + 1) * stages.len() > MOST_STAGES {
                        return Err(Refusal::TooLarge(format!("its kinds of job have over {MOST_STAGES} stages")));
                    }
                    rules.kinds.push(Kind { class: number, stages });
                }
            }
            let arriving = (0..).zip(&mut rules.groups).skip(first).map(|(number, group)| {
                let share: f64 = group.kinds.iter().map(|kind| kind.0).sum();
                group.kinds.iter_mut().for_each(|kind| kind.0 /= share);
                (share, number)
            });
            rules.arriving.push(arriving.collect());
        }
        let is_alone = rules.limits.iter().all(|&limit| limit <= 1) || rules.clients.iter().max() == Some(&1);
        self.assume(
            rules.scheduler != Scheduler::ShortestFirst || is_alone,
            "`ShortestFirst` knows each job's work, and the chain ranks a job by the mean of its class".into(),
        );
        if rules.scheduler == Scheduler::ShortestRemaining && !is_alone {
            return Err(Refusal::Unsolvable("`ShortestRemaining` goes by the work left, which no phase tells".into()));
        }
        let known = ["cluster.groups", "cluster.scheduler", "patience"];
        self.broken.extend(model.hadoop_settings().filter(|path| !known.contains(path)).map(left_out));
        let repeats = match model.failures.recovery {
            Recovery::Restart => true,
            Recovery::Redraw => workload.jobs.iter().any(is_all_size),
            Recovery::Resume => false,
        };
        self.assume(
            (model.failures.breakdowns.is_none() && model.failures.racks.is_none()) || !repeats,
            "an interrupted task repeats the same work, and the chain draws it afresh (`Redraw`)".into(),
        );
        Ok(())
    }

    /// The values of a class's `size` with their chances.
    fn sizes(&mut self, path: &str, class: &JobClass) -> Vec<(f64, f64)> {
        fn values(size: &Distribution) -> Option<Vec<(f64, f64)>> {
            match (size.constant(), size.family()) {
                (Some(value), _) => Some(vec![(1.0, value)]),
                (_, Family::Empirical(values)) => {
                    Some(values.iter().map(|&x| (1.0 / values.len() as f64, x)).collect())
                }
                (_, Family::Mix(parts)) => drawn(parts).try_fold(Vec::new(), |mut all, (share, part)| {
                    all.extend(values(part)?.iter().map(|&(chance, value)| (share * chance, value)));
                    Some(all)
                }),
                _ => None,
            }
        }
        values(&class.size).filter(|values| values.len() <= MOST_SIZES).unwrap_or_else(|| {
            self.assume(is_all_size(class), format!("`{path}.size` varies, and the chain counts its mean"));
            vec![(1.0, class.size.mean())]
        })
    }

    fn stages(&mut self, path: &str, class: &JobClass, factor: f64, rules: &Rules) -> Result<Vec<Stage>, Refusal> {
        let stages = class.links[0].stages.iter().map(|stage| {
            let name = stage.name();
            let own = if stage.name.is_none() { format!("{path}.{name}") } else { format!("{path}.stages.{name}") };
            let mut optional = |field, time: Option<_>| {
                time.map_or(Ok(Time::zero()), |time| self.time(&format!("{own}.{field}"), time))
            };
            let (delay, shuffle) = (optional("delay", stage.any_delay())?, optional("shuffle", stage.any_shuffle())?);
            let work = match is_all_size(class) {
                true => self.time(&format!("{path}.size"), &class.size)?.times(stage.work.mean() / class.size.mean()),
                false => shuffle.then(&self.time(&format!("{own}.work"), &stage.work)?),
            };
            let keeps_work = rules.interrupts && rules.resumes || rules.scheduler.preempts();
            Ok(Stage {
                name: name.to_owned(),
                after: stage.after.clone(),
                slot: usize::from(
                    stage.slot == Slot::Reduce && matches!(self.model.cluster.slots, Slots::Split { .. }),
                ),
                delay,
                tasks: self.counts(&stage.tasks),
                remembers: keeps_work && !work.is_memoryless(),
                work: work.times(factor),
            })
        });
        stages.collect()
    }
}

/// Whether a job is one task of fixed work, whose time has the shape of a `size` that is of phase type.
fn is_all_size(class: &JobClass) -> bool {
    let [stage] = &class.links[0].stages[..] else { return false };
    let is_one_task = stage.tasks.support().1 < 1.5 && stage.any_shuffle().is_none() && stage.work.constant().is_some();
    is_one_task && class.size.mean() > 0.0 && Time::exact(&class.size).is_some()
}

impl Rules {
    pub(super) fn new(model: &Model, variant: Variant) -> Result<Self, Refusal> {
        let mut broken = disturbances(model);
        broken.retain(|it| model.dependencies().all(|path| *it != left_out(path)));
        broken.retain(|it| it != RACKS_LEFT_OUT || !model.failures.rack_outages.is_empty());
        let mut reader = Reader { model, variant, paths: Vec::new(), is_fitted: false, assumed: 0, broken };
        let (cluster, breakdowns) = (&model.cluster, model.failures.breakdowns.as_ref());
        let (resizing, sizes) = reader.counted("cluster.nodes", &cluster.nodes);
        let (most, is_resized) = (sizes.iter().copied().max().unwrap_or(0), sizes.len() > 1);
        if most.max(model.failures.spares) > MOST_NODES {
            return Err(Refusal::TooLarge(format!("{most} nodes are over its limit of {MOST_NODES}")));
        }
        let (failures, room) = (&model.failures, most.max(1) + reader.shrunk(model.failures.spares));
        let mut cycles = Vec::new();
        for kind in model.node_kinds().filter(|kind| kind.among(room) > 0) {
            let [uptime, repair] = kind.paths(model);
            let cycle =
                Cycle { uptime: reader.time(&uptime, kind.uptime)?, repair: reader.time(&repair, kind.repair)? };
            // The last kind stands for all the numbers from there on.
            cycles.extend(vec![cycle; if kind.numbers.end >= room { 1 } else { kind.among(room) as usize }]);
        }
        cycles.extend(cycles.is_empty().then(Cycle::sound));
        reader.assume(!is_resized || model.departure().timeout.is_none(), left_out("cluster.drain_timeout"));
        reader.assume(!is_resized || cluster.release == 0.0, left_out("cluster.release"));
        let mut speeds: Vec<_> = cluster.speeds().take(room as usize).collect();
        let are_alike = match breakdowns {
            Some(_) => cluster.slots.total() == 1 && cycles[0].uptime.is_memoryless(),
            None => cluster.slots.total() <= cluster.cores,
        };
        let fail_alike = failures.racks.is_none() && cycles.iter().all(|cycle| *cycle == cycles[0]);
        let has_jobs = variant.has_jobs && model.has_jobs();
        let is_pooled =
            !is_resized && fail_alike && (!has_jobs || are_alike && speeds.iter().all(|&speed| speed == speeds[0]));
        speeds.truncate(if is_pooled { 1 } else { usize::MAX });
        let mut rules = Self {
            switches: [vec![0.0], vec![0.0], vec![0.0], resizing],
            gaps: vec![Time::exponential(0.0)],
            clients: vec![0],
            session_jobs: Vec::new(),
            think: Time::zero(),
            retry: Time::zero(),
            limits: vec![u32::MAX],
            cut: variant.cut.map_or(u32::MAX, |cut| reader.shrunk(cut)),
            arriving: Vec::new(),
            groups: Vec::new(),
            kinds: Vec::new(),
            patience: Vec::new(),
            marks: variant.marks,
            sizes,
            speeds,
            slots: [cluster.slots.for_maps(), cluster.slots.total() - cluster.slots.for_maps()],
            cores: cluster.cores,
            contention: cluster.contention,
            scheduler: cluster.scheduler,
            cycles,
            spares: reader.shrunk(failures.spares) as usize,
            min_up: cluster.min_up,
            shocks: reader.shocks()?,
            racks: failures
                .racks
                .as_ref()
                .map(|it| reader.cycle("failures.racks", &it.uptime, &it.repair))
                .transpose()?
                .map(|cycle| (cluster.racks.min(room) as usize, cycle)),
            masters: reader.masters()?,
            boot: if is_resized || failures.spares > 0 {
                reader.time("cluster.boot", &cluster.boot)?
            } else {
                Time::zero()
            },
            crews: breakdowns.and_then(|breakdowns| breakdowns.crews).map_or(usize::MAX, |crews| crews as usize),
            is_pooled,
            interrupts: breakdowns.is_some() || failures.racks.is_some() || cluster.scheduler.preempts(),
            resumes: model.failures.recovery == Recovery::Resume,
            slow: 0.0,
            paths: Vec::new(),
            is_fitted: false,
            omits: false,
            broken: Vec::new(),
        };
        if has_jobs {
            reader.arrivals(&mut rules)?;
            reader.jobs(&mut rules)?;
        }
        let slow = rules.stages().flat_map(|stage| stage.work.paces()).fold(0.0, f64::max) / 30.0;
        let omits = reader.broken.len() > reader.assumed;
        Ok(Self { slow, omits, paths: reader.paths, is_fitted: reader.is_fitted, broken: reader.broken, ..rules })
    }
}
