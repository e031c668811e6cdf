//! The graphs of a workload, laid out for the engine: each stage knows those that wait for it.

use std::num::NonZero;
use std::ops::Range;

use rustc_hash::FxHashMap;
use sim_core::Distribution;

use crate::model::{Arrivals, ListedLink, ListedStage, Phase, Stage, TaskList, Workload};

#[derive(Default)]
pub(crate) struct Plan {
    pub(crate) graphs: Vec<Graph>,
    pub(crate) stage_plans: Vec<StagePlan>,
    /// Lists of stages, by their numbers within a graph.
    pub(crate) edges: Vec<u32>,
    /// The first graph of each class. Those of its chain follow it.
    first_graphs: Vec<u32>,
    /// The graphs of listed jobs with named stages, by job and link. Other listed jobs share graphs 0 and 1.
    listed: FxHashMap<(u64, u16), u32>,
}

/// The stages of one job, or of one link of a chain.
pub(crate) struct Graph {
    pub(crate) setup: Distribution,
    pub(crate) stage_plans: Range<u32>,
    /// In [`Plan::edges`], the stages that wait for no other.
    pub(crate) roots: Range<u32>,
    /// Whether each stage waits for the one before it, and for no other.
    pub(crate) is_path: bool,
    /// Whether the user named its stages.
    pub(crate) is_named: bool,
}

/// A stage as it is before any job has it.
pub(crate) struct StagePlan {
    /// Its place in its graph.
    pub(crate) number: u32,
    pub(crate) slot: Phase,
    /// Its tasks, unless they are drawn or listed for each job.
    pub(crate) tasks: Option<u32>,
    pub(crate) first_wave: f64,
    pub(crate) caches: bool,
    /// None for a listed job, which brings its own tasks.
    pub(crate) draws: Option<Draws>,
    /// In [`Plan::edges`], the stages that it waits for, and those that wait for it.
    pub(crate) inputs: Range<u32>,
    pub(crate) feeds: Range<u32>,
    /// Of a stage of reduces that slow-start applies to, how many stages before it its maps are.
    pub(crate) maps: Option<NonZero<u32>>,
    /// Of such maps, how many stages after them their reduces are.
    pub(crate) reduces: Option<NonZero<u32>>,
    pub(crate) has_delay: bool,
    /// Whether its tasks read a job's input, as opposed to another stage's output.
    pub(crate) is_maps: bool,
}

pub(crate) struct Draws {
    pub(crate) delay: Distribution,
    pub(crate) tasks: Distribution,
    pub(crate) shuffle: Option<Distribution>,
    pub(crate) work: Distribution,
}

/// A draw, rounded to the nearest count of at least 1.
#[inline]
pub(crate) fn whole_count(draw: f64) -> u32 {
    ((draw + 0.5) as u32).max(1)
}

impl StagePlan {
    /// Before it has a place in a graph.
    fn new(slot: Phase, first_wave: f64, has_delay: bool, draws: Option<Draws>) -> Self {
        Self {
            number: 0,
            slot,
            tasks: draws.as_ref().and_then(|draws| draws.tasks.constant()).map(whole_count),
            first_wave,
            caches: false,
            draws,
            inputs: 0..0,
            feeds: 0..0,
            maps: None,
            reduces: None,
            has_delay,
            is_maps: false,
        }
    }

    fn drawn(stage: &Stage) -> Self {
        let (tasks, shuffle, work) = (stage.tasks.clone(), stage.any_shuffle().cloned(), stage.work.clone());
        let draws =
            Draws { delay: stage.any_delay().cloned().unwrap_or_else(Distribution::zero), tasks, shuffle, work };
        Self::new(stage.slot, stage.first_wave, stage.any_delay().is_some(), Some(draws))
    }

    fn listed(stage: &ListedStage) -> Self {
        Self { caches: stage.caches, ..Self::new(stage.slot, stage.first_wave, stage.delay > 0.0, None) }
    }
}

impl Plan {
    pub(crate) fn new(workload: &Workload) -> Self {
        let mut plan = Self::default();
        for class in &workload.jobs {
            plan.first_graphs.push(plan.graphs.len() as u32);
            for link in &class.links {
                let stages = link.stages.iter().map(|stage| (&stage.after[..], StagePlan::drawn(stage)));
                plan.add(link.setup.clone(), link.stages[0].name.is_some(), stages);
            }
        }
        let Arrivals::Listed(list) = &workload.arrivals else { return plan };
        for count in 0..2 {
            let reduces = TaskList::Equal { count, work: 0.0 };
            plan.add_listed(&ListedStage::map_and_reduce(TaskList::default(), TaskList::default(), reduces));
        }
        for (number, job) in (0..).zip(&list.jobs) {
            for (place, link) in (0..).zip(&job.links).filter(|(_, link)| link.stages[0].name.is_some()) {
                plan.listed.insert((number, place), plan.graphs.len() as u32);
                plan.add_listed(&link.stages);
            }
        }
        plan
    }

    fn add_listed(&mut self, stages: &[ListedStage]) {
        let stage_plans = stages.iter().map(|stage| (&stage.after[..], StagePlan::listed(stage)));
        self.add(Distribution::zero(), stages[0].name.is_some(), stage_plans);
    }

    /// Each stage comes with the numbers of those that it waits for.
    fn add<'a>(&mut self, setup: Distribution, is_named: bool, stages: impl Iterator<Item = (&'a [usize], StagePlan)>) {
        let (first, mut roots, mut feeds) = (self.stage_plans.len(), Vec::new(), Vec::<Vec<u32>>::new());
        let mut is_path = true;
        for (number, (after, stage_plan)) in (0..).zip(stages) {
            after.iter().for_each(|&input| feeds[input].push(number));
            roots.extend(after.is_empty().then_some(number));
            feeds.push(Vec::new());
            is_path &= after == (number as usize).checked_sub(1).as_slice();
            // Early tasks hold slots while they wait. Only here can that not shut out what they wait for.
            let maps = match *after {
                [input] if stage_plan.slot == Phase::Reduce && !stage_plan.has_delay => {
                    let (maps, gap) = (&mut self.stage_plans[first + input], NonZero::new(number - input as u32));
                    gap.filter(|&gap| maps.is_maps && *maps.reduces.get_or_insert(gap) == gap)
                }
                _ => None,
            };
            let inputs = self.add_edges(after.iter().map(|&input| input as u32));
            let is_maps = after.is_empty() && stage_plan.slot == Phase::Map;
            self.stage_plans.push(StagePlan { number, inputs, maps, is_maps, ..stage_plan });
        }
        for (number, feeds) in feeds.into_iter().enumerate() {
            self.stage_plans[first + number].feeds = self.add_edges(feeds);
        }
        let (stage_plans, roots) = (first as u32..self.stage_plans.len() as u32, self.add_edges(roots));
        self.graphs.push(Graph { setup, stage_plans, roots, is_path, is_named });
    }

    fn add_edges(&mut self, stages: impl IntoIterator<Item = u32>) -> Range<u32> {
        let start = self.edges.len() as u32;
        self.edges.extend(stages);
        start..self.edges.len() as u32
    }

    #[inline]
    pub(crate) fn graph_of_class(&self, class: u32, link: u16) -> u32 {
        self.first_graphs[class as usize] + u32::from(link)
    }

    /// `link` is at this place in the chain of the job with this number.
    #[inline]
    pub(crate) fn graph_of_job(&self, number: u64, place: u16, link: &ListedLink) -> u32 {
        if link.stages[0].name.is_some() { self.listed[&(number, place)] } else { link.stages.len() as u32 - 1 }
    }
}
