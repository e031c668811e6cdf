use std::fmt::{self, Display};

use serde::Serialize;
use sim_mapreduce::experiment::OfferedLoad;
use sim_mapreduce::model::Arrivals;

use super::{Header, Outcome, TaskCounts};
use crate::Scenario;
use crate::output::format::{self, count, number};
use crate::output::printable;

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
    /// Reasons for doubt.
    pub warnings: Vec<String>,
    /// The scenario's text.
    pub scenario: String,
    /// The starting size, if a law sets the size from then on.
    #[serde(skip)]
    controlled_from: Option<u32>,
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
        tasks: listed.map(|jobs| TaskCounts {
            map: jobs.iter().map(|job| job.map.count() as u64).sum(),
            reduce: jobs.iter().map(|job| job.reduce.count() as u64).sum(),
        }),
        warnings: scenario.warnings().iter().cloned().chain(load.warning()).collect(),
        load,
        scenario: scenario.text().to_owned(),
        controlled_from: scenario.model().control.as_ref().map(|_| scenario.model().cluster.nodes.initial()),
    }
}

impl Outcome for Check {
    fn warnings(&self) -> &[String] {
        &self.warnings
    }
}

impl Display for Check {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        let load = &self.load;
        let offered = match (load.offered_load, self.clients) {
            (Some(offered), _) => format!("{} of the {}", number(offered), load.bottleneck),
            (None, Some(_)) => "never above 1: clients wait for their jobs".to_owned(),
            (None, None) => "undefined".to_owned(),
        };
        let listed = |(jobs, tasks): (u64, TaskCounts)| {
            format!("{}, with {} maps and {} reduces", count(jobs), count(tasks.map), count(tasks.reduce))
        };
        let bound = self.controlled_from.map(|nodes| format!(", at `control.max_nodes`; the run starts with {nodes}"));
        let rows = [
            ("jobs", self.jobs.zip(self.tasks).map(listed)),
            ("clients", self.clients.map(|clients| format!("up to {}", count(clients.into())))),
            ("arrival rate", load.arrival_rate.map(|rate| format!("{} jobs/s", number(rate)))),
            ("tasks a job", Some(number(load.tasks_per_job))),
            ("work a job", Some(format!("{} core-seconds", number(load.work_per_job)))),
            (
                "nodes up",
                Some(format!("{} of {}{}", number(load.nodes_up), number(load.nodes), bound.unwrap_or_default())),
            ),
            ("capacity", load.capacity.map(|capacity| format!("{} jobs/s at most", number(capacity)))),
            ("offered load", Some(offered)),
        ];
        let rows = rows.into_iter().filter_map(|(name, value)| Some([name.to_owned(), value?]));
        write!(out, "{} is valid.\n\n{}", printable(&self.name), format::table(&["on average", ""], "ll", rows))
    }
}
