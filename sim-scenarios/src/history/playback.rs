//! Simulates recorded jobs. It knows them only as [`Demand`]s.

use std::path::Path;
use std::sync::Arc;

use sim_mapreduce::cluster::{Detail, Event, EventKind, Simulation};
use sim_mapreduce::experiment::Progress;
use sim_mapreduce::model::{Arrivals, JobList, ListedJob, ListedStage, Model, Spec, TaskList};

use super::overheads::Gate;
use super::{Demand, Overheads, Shape};
use crate::scenario::Draft;
use crate::trace::ListBuilder;
use crate::{Error, Result, Scenario, Setting};

/// How often the jobs are simulated for their waits at a gate to settle.
const MAX_ROUNDS: usize = 200;

pub(crate) struct Playback<'a> {
    /// At least one, in the order of submission.
    pub(crate) demands: &'a [Demand],
    pub(crate) shape: Shape,
    pub(crate) overheads: Overheads,
}

pub(crate) struct Played {
    /// Each job's seconds from submission to finish.
    pub(crate) times: Vec<f64>,
    /// A scenario that gives them.
    pub(crate) draft: Draft,
    pub(crate) doubt: Option<String>,
}

fn unclassed(jobs: Vec<ListedJob>) -> JobList {
    JobList::new(vec![String::new()], jobs)
}

/// One job of a `class`, which holds the place of recorded ones while settings are applied to a scenario's text.
pub(super) fn stand_in(class: &str) -> Arrivals {
    let job = ListedJob::new(0.0, vec![ListedStage::map(TaskList::Equal { count: 1, work: 1.0 })]);
    Arrivals::Listed(Arc::new(JobList::new(vec![class.to_owned()], vec![job])))
}

/// The values of `draft`, as `settings` change them in `cluster` and in the `other` sections.
pub(super) fn changed(draft: &Draft, settings: &[Setting], other: &[&str]) -> Result<Spec> {
    let is_open = |setting: &Setting| ["cluster"].iter().chain(other).any(|section| setting.is_within(section));
    if let Some(setting) = settings.iter().find(|setting| !is_open(setting)) {
        let other = other.join("` and `");
        return Err(Error::input(format_args!("`{}` cannot be set for recorded jobs", setting.path())).help(
            format_args!("set it when you run the imported scenario; here, only `cluster` and `{other}` can change"),
        ));
    }
    Ok(scenario(draft, settings)?.model().to_spec())
}

/// The `draft` with `settings`, whose paths are those of the working folder.
pub(super) fn scenario(draft: &Draft, settings: &[Setting]) -> Result<Scenario> {
    Scenario::from_text(&draft.text()?, "scenario", Path::new(""), false, settings)
}

/// Simulates a `list` on the cluster of `spec`, shows `watch` each event, and gives each job's finish.
pub(super) fn follow(
    spec: &Spec,
    list: JobList,
    replication: u32,
    progress: &dyn Progress,
    mut watch: impl FnMut(Event),
) -> Result<Vec<f64>> {
    let (mut spec, mut finishes) = (spec.clone(), vec![None; list.jobs.len()]);
    spec.workload.arrivals = Arrivals::Listed(Arc::new(list));
    let model = Model::new(spec)?;
    let mut simulation = Simulation::new(&model, replication);
    simulation.record(Detail::Jobs);
    while !simulation.is_over() {
        if progress.is_interrupted() {
            return Err(Error::run("interrupted"));
        }
        simulation.advance_toward(f64::INFINITY)?;
        for event in simulation.take_events() {
            match event.kind {
                EventKind::Completed { job, .. } => finishes[job as usize] = Some(event.time),
                _ => watch(event),
            }
        }
    }
    let unfinished = || Error::input("with these settings, some jobs do not complete").help("leave out a --set");
    finishes.into_iter().collect::<Option<_>>().ok_or_else(unfinished)
}

/// When each job first started a task, and when it finished.
fn simulate(spec: &Spec, jobs: &[ListedJob], progress: &dyn Progress) -> Result<Vec<(f64, f64)>> {
    let mut starts = vec![f64::NAN; jobs.len()];
    let finishes = follow(spec, unclassed(jobs.to_vec()), 0, progress, |event| {
        if let EventKind::Started { job } = event.kind {
            starts[job as usize] = event.time;
        }
    })?;
    Ok(starts.into_iter().zip(finishes).collect())
}

impl Playback<'_> {
    /// Sets how long each job takes to be ready, given the waits for a first slot in an earlier round.
    fn set_setups(&self, jobs: &mut [ListedJob], held_until: &[f64]) {
        let mut places = Gate::default();
        for ((job, demand), held_until) in jobs.iter_mut().zip(self.demands).zip(held_until) {
            let at_gate = places.next().zip(self.overheads.gate).map_or(0.0, |(freed, gate)| freed + gate - job.at);
            let first_task = self.overheads.setup().max(at_gate) + demand.chores;
            job.links[0].setup = ((first_task + self.overheads.spread_of(demand)) * 1000.0).round() / 1000.0;
            places.hold_until(held_until.max(job.at + first_task));
        }
    }

    /// Simulates the jobs, in a scenario with this `name` and changed by `settings`.
    pub(crate) fn run(&self, name: &str, settings: &[Setting], progress: &dyn Progress) -> Result<Played> {
        let mut draft = super::draft(name, stand_in(""), self.shape, Some(self.overheads));
        draft.spec = changed(&draft, settings, &["hadoop"])?;
        let listed = |demand: &Demand| {
            let tasks =
                |works: &[f64]| if works.is_empty() { TaskList::default() } else { TaskList::Each(works.into()) };
            let stages = ListedStage::map_and_reduce(tasks(&demand.map), tasks(&demand.shuffle), tasks(&demand.reduce));
            ListedJob::new(super::job::seconds(demand.submit - self.demands[0].submit), stages)
        };
        let mut jobs: Vec<_> = self.demands.iter().map(listed).collect();
        let setups = |jobs: &[ListedJob]| jobs.iter().map(|job| job.links[0].setup).collect::<Vec<_>>();

        // A job's wait at the gate depends on when earlier jobs get a slot, which only a simulation tells.
        self.set_setups(&mut jobs, &vec![0.0; self.demands.len()]);
        let mut rounds = 1..MAX_ROUNDS;
        let (spans, is_settled) = loop {
            let spans = simulate(&draft.spec, &jobs, progress)?;
            let held = |(job, &(start, _)): (&ListedJob, &(f64, f64))| {
                if start > job.at + job.links[0].setup + 1e-4 { start } else { 0.0 }
            };
            let mut next = jobs.clone();
            self.set_setups(&mut next, &jobs.iter().zip(&spans).map(held).collect::<Vec<_>>());
            let is_settled = setups(&next) == setups(&jobs);
            if is_settled || rounds.next().is_none() {
                break (spans, is_settled);
            }
            jobs = next;
        };
        let times = jobs.iter().zip(spans).map(|(job, (_, finish))| finish - job.at).collect();
        let mut classed = ListBuilder::default();
        jobs.into_iter().zip(self.demands).for_each(|(job, demand)| classed.push(job, &demand.class));
        draft.spec.workload.arrivals = Arrivals::Listed(Arc::new(classed.list));
        Ok(Played {
            times,
            draft,
            doubt: (!is_settled).then(|| {
                format!("the waits at the gate had not settled after {MAX_ROUNDS} rounds; replay a shorter period")
            }),
        })
    }
}
