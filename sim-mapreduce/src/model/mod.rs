//! What is simulated, or solved: a [`Spec`] is filled in, and checked once into a [`Model`].
//!
//! Types and fields mirror the scenario language. Times are seconds and rates are per second.

mod check;
mod check_hadoop;
mod check_mix;
mod check_stages;
mod cluster;
mod control;
mod dependability;
pub(crate) mod draws;
mod hadoop;
mod law_doubts;
#[doc(hidden)]
pub mod limits;
mod patience;
mod platform;
mod queues;
mod run;
mod stage;
mod storage;
mod workload;

use std::ops::Deref;
use std::sync::Arc;

pub use cluster::Cluster;
#[doc(hidden)]
pub use cluster::{Admission, Breakdowns, Failures, NodeGroup, Outage, RackOutage, Recovery, Scheduler, Slots, Spot};
pub use control::Control;
#[doc(hidden)]
pub use control::{Sensors, Slo, Statistic};
#[doc(hidden)]
pub use dependability::{Master, Shock};
pub(crate) use dependability::{hazard, is_continuous};
#[doc(hidden)]
pub use hadoop::{Hadoop, Speculation, Stragglers};
#[doc(hidden)]
pub use patience::{Patience, PatientUntil};
#[doc(hidden)]
pub use platform::{Departure, Output, Placement, Platform, Victim};
#[doc(hidden)]
pub use queues::Queue;
#[doc(hidden)]
pub use run::{Estimator, Run, Tail, Until, Warmup};
use sim_core::Level;
pub use stage::MapPhase;
#[doc(hidden)]
pub use stage::{Link, ListedLink, ListedStage, Phase, Stage};
#[doc(hidden)]
pub use storage::{Code, ReReplication, ReplicaPlacement, Storage};
pub use workload::{Arrivals, JobClass};
#[doc(hidden)]
pub use workload::{ClassArrivals, JobList, ListedJob, TaskList, Workload};

pub use crate::check::ModelError;

/// A description that has not been checked yet.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Spec {
    /// The jobs and how they arrive.
    pub workload: Workload,
    /// The nodes and how tasks get to them.
    pub cluster: Cluster,
    /// How nodes go down and come back.
    pub failures: Failures,
    /// What Hadoop does beyond the plain rules.
    pub hadoop: Hadoop,
    /// The data that maps read.
    pub storage: Option<Storage>,
    /// The proxy in front of the cluster.
    pub admission: Admission,
    /// What the service promises.
    pub slo: Option<Slo>,
    /// How the cluster is measured. An SLO or a law gets the default sensors if none are given.
    pub sensors: Option<Sensors>,
    /// The feedback loop. With one, the size and the proxy's limit above are plain starting values.
    pub control: Option<Control>,
    /// How long and how often to simulate.
    pub run: Run,
    /// Further percentiles, and a deadline.
    pub tail: Tail,
}

impl Spec {
    /// The given workload and size, with everything else at its default.
    pub fn new(arrivals: Arrivals, jobs: Vec<JobClass>, nodes: Level<u32>) -> Self {
        let until = if matches!(arrivals, Arrivals::Listed(_)) { Until::Drained } else { Until::Auto };
        Self {
            workload: Workload { arrivals, jobs, scale: Level::fixed(1.0) },
            cluster: Cluster::new(nodes),
            failures: Failures::default(),
            hadoop: Hadoop::default(),
            storage: None,
            admission: Admission::default(),
            slo: None,
            sensors: None,
            control: None,
            run: Run::new(until),
            tail: Tail::default(),
        }
    }

    /// So many nodes and no workload, for a study of their failures.
    pub fn without_jobs(nodes: Level<u32>) -> Self {
        let Workload { arrivals, jobs, .. } = Workload::none();
        Self::new(arrivals, jobs, nodes)
    }

    /// False if its workload is [`Workload::none`].
    pub fn has_jobs(&self) -> bool {
        !self.workload.is_none()
    }
}

/// A [`Spec`] that is known to be valid, and can be read but not changed. Cheap to clone.
#[derive(Clone, Debug, PartialEq)]
pub struct Model {
    spec: Arc<Spec>,
    chooses_length: bool,
    is_random: bool,
    random_roles: Arc<[draws::Role]>,
}

impl Model {
    /// Checks `spec`, and puts its listed jobs and outages in order of time.
    pub fn new(mut spec: Spec) -> Result<Self, ModelError> {
        if !spec.has_jobs() {
            dependability::time_the_run(&mut spec);
        }
        // Arrivals that come to an end have no long run to search for.
        let chooses_length = spec.run.until == Until::Auto && !spec.workload.arrivals.are_finite();
        if spec.run.until == Until::Auto {
            spec.run.until = Until::Jobs(Run::USUAL_JOBS);
        }
        check::spec(&spec)?;
        spec.failures.outages.sort_by(|a, b| a.at.total_cmp(&b.at));
        spec.failures.rack_outages.sort_by(|a, b| a.at.total_cmp(&b.at));
        if let Arrivals::Listed(list) = &mut spec.workload.arrivals
            && !list.jobs.is_sorted_by(|a, b| a.at <= b.at)
        {
            Arc::make_mut(list).sort();
        }
        let draws = draws::Draws::of(&spec);
        let (is_random, random_roles) = (draws.has_chance(), draws.random().map(|draw| draw.role).collect());
        Ok(Self { spec: Arc::new(spec), chooses_length, is_random, random_roles })
    }

    /// Whether it was given [`Until::Auto`], so that an experiment chooses the length. Its `run.until` is then
    /// [`Run::USUAL_JOBS`], for a replication that is run by itself.
    pub fn chooses_length(&self) -> bool {
        self.chooses_length
    }

    /// A copy of the description, to change and check again.
    pub fn to_spec(&self) -> Spec {
        let until = if self.chooses_length { Until::Auto } else { self.run.until };
        Spec { run: Run { until, ..self.run }, ..Spec::clone(self) }
    }

    /// The same model with another run, if that is valid.
    pub(crate) fn with_run(&self, run: Run) -> Option<Self> {
        Self::new(Spec { run, ..self.to_spec() }).ok()
    }

    /// Whether chance plays any part. If not, all replications are alike.
    pub fn is_random(&self) -> bool {
        self.is_random
    }

    /// The role of each of its [draws](draws::Draws) that is random.
    pub(crate) fn random_roles(&self) -> &[draws::Role] {
        &self.random_roles
    }

    /// Whether the proxy can ever turn a job away.
    #[doc(hidden)]
    pub fn can_reject(&self) -> bool {
        check::can_reject(self)
    }
}

impl Deref for Model {
    type Target = Spec;

    fn deref(&self) -> &Spec {
        &self.spec
    }
}
