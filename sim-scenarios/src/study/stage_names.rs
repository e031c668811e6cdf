//! What a run's events call the stages of its jobs.

use rustc_hash::FxHashMap;
use sim_mapreduce::cluster::EventKind;
use sim_mapreduce::model::Arrivals;
use sim_mapreduce::model::Model;

pub(crate) struct StageNames {
    /// None if no job has named stages.
    model: Option<Model>,
    /// The class of each job in the cluster, and the link of its chain that it is at.
    jobs: FxHashMap<u64, (u32, usize)>,
}

impl StageNames {
    pub(crate) fn new(model: &Model) -> Self {
        Self { model: model.workload.has_named_stages().then(|| model.clone()), jobs: FxHashMap::default() }
    }

    pub(crate) fn follow(&mut self, event: EventKind) {
        match event {
            _ if self.model.is_none() => {}
            EventKind::Admitted { job, class } => _ = self.jobs.insert(job, (class, 0)),
            EventKind::Chained { job, .. } => _ = self.jobs.entry(job).and_modify(|(_, link)| *link += 1),
            EventKind::Completed { job, .. } | EventKind::Failed { job, .. } => _ = self.jobs.remove(&job),
            _ => {}
        }
    }

    /// None if the job is written as map and reduce.
    pub(crate) fn name(&self, job: u64, stage: u32) -> Option<&str> {
        let &(class, link) = self.jobs.get(&job)?;
        let workload = &self.model.as_ref()?.workload;
        match &workload.arrivals {
            Arrivals::Listed(list) => &list.jobs.get(job as usize)?.links.get(link)?.stages.get(stage as usize)?.name,
            _ => &workload.jobs.get(class as usize)?.links.get(link)?.stages.get(stage as usize)?.name,
        }
        .as_deref()
    }
}
