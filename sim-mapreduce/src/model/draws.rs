//! Everything that a scenario leaves to chance, in one list.
//!
//! Each section is taken apart without `..`, so a new field does not compile until it is listed here or passed over.

use sim_core::{Distribution, Level};

use super::{
    Admission, Arrivals, Breakdowns, ClassArrivals, Cluster, Failures, Hadoop, JobClass, Link, Master, Patience,
    Placement, ReReplication, Shock, Spec, Spot, Stage, Storage, Stragglers, Workload,
};

/// What goes down and comes back.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Unit {
    Node,
    /// A node of the group with this number, where groups fail apart.
    Group(usize),
    Rack,
    Spot,
    Master,
    /// The nodes that one shock fails.
    Shock,
}

/// When a draw is made, and what waits for it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Role {
    /// The time to the next arrival.
    Gap,
    /// A client's pause before a job.
    Think,
    /// A client's pause after a rejection.
    Retry,
    /// The number of jobs in a session.
    SessionJobs,
    /// A wait of a job or a stage, which holds no slot.
    Delay,
    /// The factor on all the work of a job.
    Size,
    /// The number of tasks in a stage.
    Tasks,
    /// The work of a task, or a part of it.
    Work,
    /// The time for which an attempt holds a slot before it works.
    Launch,
    /// The factor on the time of a straggler.
    Slowdown,
    /// The time until a job gives up.
    Patience,
    /// The time until it then comes again.
    Backoff,
    Uptime(Unit),
    Downtime(Unit),
    Boot,
    /// The time to copy a block, or to write it anew.
    Replication,
}

/// A field that takes a distribution, and is in use.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Draw<'a> {
    /// Its path in the scenario, or its name within its class or stage.
    pub(crate) field: &'static str,
    pub(crate) role: Role,
    pub(crate) distribution: &'a Distribution,
    /// The number of its class. None if it concerns them all.
    pub(crate) class: Option<usize>,
    pub(crate) stage: Option<&'a Stage>,
}

/// A chance that no field's distribution stands for.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum ImplicitDraw {
    /// When Poisson arrivals come.
    Arrivals,
    /// What a job or an attempt turns out to be: of which class, failing or straggling.
    Jobs,
    /// Where replicas or tasks go.
    Placement,
    /// Which nodes a shock fails, and whether a failover is tried.
    Failures,
}

/// How a level changes with time.
#[derive(Clone, Debug, PartialEq)]
pub(crate) enum Change {
    /// For the last time at this moment.
    Ends(f64),
    /// By listed outages, of which the last ends at this moment.
    Interrupts(f64),
    /// In a cycle of this period.
    Repeats(f64),
    /// At random, among states with these mean stays.
    Switches(Vec<f64>),
}

/// The draws of a scenario, its other chances, and whatever in it changes with time.
#[derive(Default)]
pub(crate) struct Draws<'a> {
    pub(crate) fields: Vec<Draw<'a>>,
    pub(crate) implicit: Vec<ImplicitDraw>,
    pub(crate) changes: Vec<Change>,
}

impl Draw<'_> {
    pub(crate) fn is_random(&self) -> bool {
        self.distribution.constant().is_none()
    }

    /// Whether it is a part of what a job holds.
    pub(crate) fn shapes_jobs(&self) -> bool {
        matches!(self.role, Role::Delay | Role::Size | Role::Tasks | Role::Work | Role::Launch | Role::Slowdown)
    }

    /// Its name in a message.
    pub(crate) fn name(&self, spec: &Spec) -> String {
        let stage = self.stage.map(|stage| format!("{}.", stage.name())).unwrap_or_default();
        let class = self.class.map(|class| format!(" of {:?}", spec.workload.jobs[class].name)).unwrap_or_default();
        format!("`{stage}{}`{class}", self.field)
    }
}

impl<'a> Draws<'a> {
    pub(crate) fn of(spec: &'a Spec) -> Self {
        let Spec {
            workload,
            cluster,
            failures,
            hadoop,
            storage,
            admission,
            slo: _,
            sensors: _,
            control,
            run: _,
            tail: _,
        } = spec;
        let (mut draws, (least, most), Admission { max_jobs }) = (Self::default(), spec.size_range(), admission);
        if spec.has_jobs() {
            draws.workload(workload);
        }
        draws.cluster(cluster, least < most || failures.spares > 0);
        draws.add_implicit(ImplicitDraw::Placement, spec.departure().placement == Placement::Random && most > 1);
        draws.failures(failures);
        for kind in spec.node_kinds().filter(|kind| kind.among(most.saturating_add(failures.spares)) > 0) {
            let Some(unit) = kind.group.map(Unit::Group) else { continue };
            draws.add("cluster.groups.uptime", Role::Uptime(unit), kind.uptime);
            draws.add("cluster.groups.repair", Role::Downtime(unit), kind.repair);
        }
        draws.hadoop(hadoop);
        storage.iter().for_each(|storage| draws.storage(storage));
        max_jobs.iter().chain(control.iter().flat_map(|it| &it.min_schedule)).for_each(|level| draws.level(level));
        draws
    }

    /// Whether chance plays any part.
    pub(crate) fn has_chance(&self) -> bool {
        self.random().next().is_some() || !self.implicit.is_empty() || self.rounds().next().is_some()
    }

    /// The fields that do not always give the same value.
    pub(crate) fn random(&self) -> impl Iterator<Item = &Draw<'a>> {
        self.fields.iter().filter(|draw| draw.is_random())
    }

    /// The mean of the first field with this role, or else 0.
    pub(crate) fn mean(&self, role: Role) -> f64 {
        self.fields.iter().find(|draw| draw.role == role).map_or(0.0, |draw| draw.distribution.mean())
    }

    /// The longest mean outage, if chance has a part in the outages, and they can strike one of some units.
    pub(crate) fn downtime(&self, is_of: fn(Unit) -> bool) -> Option<f64> {
        let can_strike = self.fields.iter().any(|draw| matches!(draw.role, Role::Uptime(unit) if is_of(unit)));
        let is_by_chance = self.implicit.contains(&ImplicitDraw::Failures)
            || self.random().any(|draw| matches!(draw.role, Role::Uptime(_) | Role::Downtime(_) | Role::Boot));
        let outages = self.fields.iter().filter(|draw| matches!(draw.role, Role::Downtime(_) | Role::Boot));
        (can_strike && is_by_chance).then(|| outages.map(|draw| draw.distribution.mean()).fold(0.0, f64::max))
    }

    /// The mean stays of each level that switches at random.
    pub(crate) fn rounds(&self) -> impl Iterator<Item = &[f64]> {
        self.changes.iter().filter_map(|it| if let Change::Switches(stays) = it { Some(&stays[..]) } else { None })
    }

    /// The time of the last step or listed outage, if there is one.
    pub(crate) fn last_step(&self) -> Option<f64> {
        self.changes
            .iter()
            .filter_map(|it| if let Change::Ends(at) | Change::Interrupts(at) = *it { Some(at) } else { None })
            .reduce(f64::max)
    }

    /// The shortest time that holds every cycle whole, if there is a cycle. Periods that share none within 64 of the
    /// longest leave it at that one.
    pub(crate) fn period(&self) -> Option<f64> {
        let periods = self.changes.iter().filter_map(|it| if let Change::Repeats(of) = *it { Some(of) } else { None });
        let longest = periods.clone().reduce(f64::max)?;
        let holds_all = |time: &f64| periods.clone().all(|of| (time / of - (time / of).round()).abs() < 1e-6);
        Some((1..=64).map(|count| f64::from(count) * longest).find(holds_all).unwrap_or(longest))
    }

    fn add(&mut self, field: &'static str, role: Role, distribution: &'a Distribution) {
        self.fields.push(Draw { field, role, distribution, class: None, stage: None });
    }

    fn add_implicit(&mut self, draw: ImplicitDraw, is_drawn: bool) {
        self.implicit.extend(is_drawn.then_some(draw));
    }

    fn level<T: Copy + PartialOrd>(&mut self, level: &Level<T>) {
        self.changes.extend(match level.period() {
            _ if level.constant().is_some() => None,
            _ if level.is_random() => Some(Change::Switches(level.stays().map(|(stay, _)| stay).collect())),
            Some(period) => Some(Change::Repeats(period)),
            None => Some(Change::Ends(level.last_change())),
        });
    }

    fn poisson(&mut self, rate: &Level<f64>) {
        self.implicit.push(ImplicitDraw::Arrivals);
        self.level(rate);
    }

    fn workload(&mut self, Workload { arrivals, jobs, scale }: &'a Workload) {
        match arrivals {
            Arrivals::Poisson { rate } => self.poisson(rate),
            Arrivals::Renewal { gap } => self.add("workload.arrivals.gap", Role::Gap, gap),
            Arrivals::Clients { count, think, retry } => {
                self.level(count);
                self.pauses(think, retry);
            }
            Arrivals::Sessions { rate, jobs, think, retry } => {
                self.poisson(rate);
                self.add("workload.arrivals.jobs", Role::SessionJobs, jobs);
                self.pauses(think, retry);
            }
            Arrivals::Listed(list) => self.changes.push(Change::Ends(list.jobs.last().map_or(0.0, |job| job.at))),
        }
        self.level(scale);
        let is_mixed = jobs.iter().filter(|class| class.weight > 0.0).count() > 1;
        self.add_implicit(ImplicitDraw::Jobs, is_mixed || scale.is_random());
        for (number, class) in jobs.iter().enumerate() {
            let first = self.fields.len();
            self.class(class);
            self.fields[first..].iter_mut().for_each(|draw| draw.class = Some(number));
        }
    }

    fn pauses(&mut self, think: &'a Distribution, retry: &'a Distribution) {
        self.add("workload.arrivals.think", Role::Think, think);
        self.add("workload.arrivals.retry", Role::Retry, retry);
    }

    fn class(&mut self, class: &'a JobClass) {
        let JobClass {
            name: _,
            weight: _,
            priority: _,
            queue: _,
            size,
            patience,
            links,
            arrivals,
            slo_response_time: _,
        } = class;
        self.add("size", Role::Size, size);
        if let Some(Patience { time, until: _, retries, pause }) = patience {
            self.add("patience", Role::Patience, time);
            if *retries > 0 {
                self.add("patience.pause", Role::Backoff, pause);
            }
        }
        match arrivals {
            Some(ClassArrivals::Poisson(rate)) => self.poisson(rate),
            Some(ClassArrivals::Renewal(gap)) => self.add("arrivals.gap", Role::Gap, gap),
            Some(ClassArrivals::Timetable { period, at: _ }) => self.changes.push(Change::Repeats(*period)),
            None => {}
        }
        for Link { setup, stages } in links {
            self.add("setup", Role::Delay, setup);
            stages.iter().for_each(|stage| self.stage(stage));
        }
    }

    fn stage(&mut self, stage: &'a Stage) {
        let Stage { name: _, after: _, delay: _, slot: _, tasks, shuffle: _, work, first_wave: _ } = stage;
        let parts = [
            ("delay", Role::Delay, stage.any_delay()),
            ("tasks", Role::Tasks, Some(tasks)),
            ("shuffle", Role::Work, stage.any_shuffle()),
            ("work", Role::Work, Some(work)),
        ];
        self.fields.extend(parts.into_iter().filter_map(|(field, role, distribution)| {
            Some(Draw { field, role, distribution: distribution?, class: None, stage: Some(stage) })
        }));
    }

    fn cluster(&mut self, cluster: &'a Cluster, is_resized: bool) {
        let Cluster {
            nodes,
            min_up: _,
            cores: _,
            slots: _,
            queues: _,
            cold_start: _,
            scheduler: _,
            contention: _,
            boot,
            drain_timeout: _,
            groups: _,
            racks: _,
            price: _,
            billing_minimum: _,
            platform: _,
            shuffle_service: _,
            release: _,
            spot,
        } = cluster;
        self.level(nodes);
        if is_resized || spot.is_some() {
            self.add("cluster.boot", Role::Boot, boot);
        }
        if let Some(Spot { on_demand: _, price: _, lifetime, gone }) = spot {
            self.add("cluster.spot.lifetime", Role::Uptime(Unit::Spot), lifetime);
            self.add("cluster.spot.gone", Role::Downtime(Unit::Spot), gone);
        }
    }

    fn failures(&mut self, failures: &'a Failures) {
        let Failures { breakdowns, recovery: _, outages, racks, rack_outages, spares: _, shocks, master } = failures;
        for (breakdowns, unit, fields) in [
            (breakdowns, Unit::Node, ["failures.uptime", "failures.repair"]),
            (racks, Unit::Rack, ["failures.racks.uptime", "failures.racks.repair"]),
        ] {
            if let Some(Breakdowns { uptime, repair, crews: _ }) = breakdowns {
                self.add(fields[0], Role::Uptime(unit), uptime);
                self.add(fields[1], Role::Downtime(unit), repair);
            }
        }
        for Shock { every, nodes: _ } in shocks {
            self.add("failures.shocks.every", Role::Uptime(Unit::Shock), every);
        }
        if let Some(breakdowns) = breakdowns.as_ref().filter(|_| !shocks.is_empty()) {
            self.add("failures.repair", Role::Downtime(Unit::Shock), &breakdowns.repair);
            self.implicit.push(ImplicitDraw::Failures);
        }
        if let Some(Master { uptime, repair, standbys, failover, coverage }) = master {
            self.add("failures.master.uptime", Role::Uptime(Unit::Master), uptime);
            self.add("failures.master.repair", Role::Downtime(Unit::Master), repair);
            if *standbys > 0 {
                self.add("failures.master.failover", Role::Downtime(Unit::Master), failover);
                self.add_implicit(ImplicitDraw::Failures, 0.0 < *coverage && *coverage < 1.0);
            }
        }
        let ends = outages.iter().map(|it| it.at + it.down).chain(rack_outages.iter().map(|it| it.at + it.down));
        self.changes.extend(ends.reduce(f64::max).map(Change::Interrupts));
    }

    fn hadoop(&mut self, hadoop: &'a Hadoop) {
        let Hadoop {
            slow_start: _,
            ramp_up: _,
            heartbeat: _,
            heartbeat_per_node: _,
            job_launch,
            task_launch,
            reduce_launch,
            job_cleanup,
            node_expiry: _,
            rerun_maps: _,
            attempt_failure,
            max_attempts: _,
            stragglers,
            speculation: _,
        } = hadoop;
        self.add("hadoop.job_launch", Role::Delay, job_launch);
        self.add("hadoop.job_cleanup", Role::Delay, job_cleanup);
        self.add("hadoop.task_launch", Role::Launch, task_launch);
        reduce_launch.iter().for_each(|launch| self.add("hadoop.reduce_launch", Role::Launch, launch));
        self.add_implicit(ImplicitDraw::Jobs, *attempt_failure > 0.0 || stragglers.is_some());
        if let Some(Stragglers { share: _, slowdown }) = stragglers {
            self.add("hadoop.stragglers.slowdown", Role::Slowdown, slowdown);
        }
    }

    fn storage(&mut self, storage: &'a Storage) {
        let Storage {
            blocks: _,
            replicas: _,
            code: _,
            placement: _,
            rack_read: _,
            remote_read: _,
            locality_wait: _,
            read_timeout: _,
            disk_loss: _,
            re_replication,
            restore,
        } = storage;
        self.implicit.push(ImplicitDraw::Placement);
        if let Some(ReReplication { after: _, copy, streams: _ }) = re_replication {
            self.add("storage.re_replication.copy", Role::Replication, copy);
        }
        restore.iter().for_each(|time| self.add("storage.restore", Role::Replication, time));
    }
}
