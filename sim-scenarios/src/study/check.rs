use serde::Serialize;
use sim_mapreduce::experiment::OfferedLoad;
use sim_mapreduce::model::{Arrivals, Phase};

use super::{Header, Outcome, TaskCounts};
use crate::Scenario;
use crate::input::reading::Reading;

/// What a valid scenario asks of its cluster.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct Check {
    /// The output's version.
    #[serde(flatten)]
    pub header: Header,
    /// The scenario's name.
    pub name: String,
    /// Its load.
    #[serde(flatten)]
    pub load: OfferedLoad,
    /// The most clients, if arrivals are closed.
    pub clients: Option<u32>,
    /// The number of jobs, if they are listed or traced.
    pub jobs: Option<u64>,
    /// Their tasks.
    pub tasks: Option<TaskCounts>,
    /// How each table was read.
    pub(crate) files: Vec<Reading>,
    /// Reasons for doubt.
    pub warnings: Vec<String>,
    /// The scenario's text.
    pub scenario: String,
    #[serde(skip)]
    pub(crate) has_stages: bool,
    #[serde(skip)]
    pub(crate) has_jobs: bool,
    /// The starting size, if a law sets the size from then on.
    #[serde(skip)]
    pub(crate) controlled_from: Option<u32>,
}

/// States a scenario's offered load without running it.
pub fn check(scenario: &Scenario) -> Check {
    let load = OfferedLoad::of(scenario.model());
    let (clients, listed) = match &scenario.model().workload.arrivals {
        Arrivals::Clients { count, .. } => (Some(count.max()), None),
        Arrivals::Listed(list) => (None, Some(&list.jobs)),
        _ => (None, None),
    };
    Check {
        header: Header::CURRENT,
        name: scenario.name().to_owned(),
        clients,
        jobs: listed.map(|jobs| jobs.len() as u64),
        tasks: listed.map(|_| {
            let of_slot = |slot| scenario.model().workload.listed_stages().filter(move |stage| stage.slot == slot);
            let [map, reduce] =
                [Phase::Map, Phase::Reduce].map(|slot| of_slot(slot).map(|it| it.work.count() as u64).sum());
            TaskCounts { map, reduce }
        }),
        files: scenario.readings().to_vec(),
        warnings: scenario.warnings().iter().cloned().chain(load.warning()).collect(),
        load,
        scenario: scenario.text().to_owned(),
        has_jobs: scenario.model().has_jobs(),
        has_stages: scenario.model().workload.has_named_stages(),
        controlled_from: scenario.model().control.as_ref().map(|_| scenario.model().cluster.nodes.initial()),
    }
}

impl Outcome for Check {
    fn warnings(&self) -> &[String] {
        &self.warnings
    }
}
