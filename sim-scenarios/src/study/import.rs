//! Turns job histories and failure logs into a scenario.

use std::path::PathBuf;

use serde::Serialize;
use sim_core::{Distribution, Level};
use sim_mapreduce::experiment::Progress;
use sim_mapreduce::model::{Arrivals, JobClass, Run, Stage, Until};

use super::replay::jobs_that_ran;
use super::{Header, Outcome, ReplayError, ReplayedJob};
use crate::history::fit::{self, Fit, Outages};
use crate::history::spark::{self, Application, ApplicationKind, Forecast};
use crate::history::{self, Demand, FileFacts, Job, LogColumns, Overheads, Playback, Records, Shape, Training};
use crate::output::file::{OutputFile, check_distinct};
use crate::output::format::{counted, number};
use crate::scenario::Draft;
use crate::study::argument::{AS, FIT, OUTAGES, WHERE};
use crate::{Error, Result, Scenario, Setting, text};

/// What to import, and how.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct ImportOptions {
    /// Job histories, topologies and failure logs: files or folders.
    pub files: Vec<PathBuf>,
    /// Where to write the scenario.
    pub out: Option<PathBuf>,
    /// Whether to fit job classes and arrivals, and not list the jobs.
    pub fit: bool,
    /// Whether to list the outages, and not fit uptimes and repairs.
    pub outages: bool,
    /// How many nodes the cluster had, if the files do not show them all.
    pub nodes: Option<u32>,
    /// What Spark's applications are taken for, in place of what their logs suggest.
    pub kind: Option<ApplicationKind>,
    /// How to read failure logs that are tables.
    pub columns: LogColumns,
    /// Changes to the scenario.
    pub settings: Vec<Setting>,
    /// Files that the caller will write, which must not be among those read.
    pub outputs: Vec<PathBuf>,
}

/// A scenario made from records, and how well it matches them.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct Import {
    /// The output's version.
    #[serde(flatten)]
    pub header: Header,
    /// The scenario's name.
    pub name: String,
    pub(crate) files: Vec<FileFacts>,
    shape: Shape,
    overheads: Option<Overheads>,
    pub(crate) fits: Vec<Fit>,
    /// How far off listed jobs are. The overheads come from the same jobs, so this is no test of prediction.
    pub error: Option<ReplayError>,
    /// What was passed over, and reasons for doubt.
    pub warnings: Vec<String>,
    /// The scenario's text.
    pub scenario: String,
    #[serde(skip)]
    pub(crate) jobs: Vec<ReplayedJob>,
    /// The replay of an only Spark application.
    #[serde(skip)]
    pub(crate) application: Option<Forecast>,
    #[serde(skip)]
    pub(crate) summary: Vec<String>,
    /// Whether it displays as the scenario, since that went to no file.
    #[serde(skip)]
    pub(crate) shows_scenario: bool,
}

/// Reads histories and logs, and writes a scenario like them.
pub fn import(options: &ImportOptions, progress: &dyn Progress) -> Result<Import> {
    let out = options.out.as_deref().map(OutputFile::create).transpose()?;
    let records = Records::read(&options.files, &options.columns, options.kind)?;
    check_distinct(records.paths(), options.out.iter().chain(&options.outputs))?;
    let source = options.out.as_ref().or(options.files.first()).and_then(|path| path.file_name());
    let name = source.unwrap_or_default().to_string_lossy().split('.').next().unwrap_or_default().to_owned();
    let mut import = Import {
        header: Header::CURRENT,
        name: if name.is_empty() { "imported".to_owned() } else { name },
        files: records.files.clone(),
        shape: Shape::plain(1),
        overheads: None,
        fits: Vec::new(),
        error: None,
        warnings: records.notes.clone(),
        scenario: String::new(),
        jobs: Vec::new(),
        application: None,
        summary: Vec::new(),
        shows_scenario: options.out.is_none(),
    };
    let jobs = jobs_that_ran(&records, &mut import.warnings);
    let nodes = options.nodes.or(records.stated_nodes(&jobs));
    let outages = (!records.logs.is_empty()).then(|| Outages::of(&records.logs, nodes, &mut import.warnings));
    let outages = outages.transpose()?;
    let mut draft = match (&jobs[..], &records.applications[..]) {
        ([], []) => import.add_probe(outages.as_ref(), nodes)?,
        (jobs, []) => import.add_jobs(jobs, nodes, options.fit, progress)?,
        ([], applications) => import.add_applications(applications, options.nodes, options.fit, progress)?,
        _ => {
            return Err(Error::input("the files hold both Hadoop's jobs and Spark's applications")
                .help("import each kind by itself"));
        }
    };
    match outages {
        Some(outages) => import.add_failures(outages, options.outages, &mut draft)?,
        None if options.outages || !options.columns.only.is_empty() => {
            return Err(
                Error::input(format!("{OUTAGES} and {WHERE} are for failure logs, and none was read")).help("name one")
            );
        }
        None => {}
    }

    draft.heading.clone_from(&import.summary);
    let scenario = Scenario::parse(&draft.text()?)
        .map_err(|error| {
            error.help(format_args!("import less, or use {FIT} in place of listed jobs, and no {OUTAGES}"))
        })?
        .with(&options.settings)?;
    import.warnings.extend(scenario.warnings().iter().cloned());
    import.scenario = scenario.text().to_owned();
    if let Some(out) = out {
        out.finish(import.scenario.as_bytes())?;
    }
    Ok(import)
}

impl Import {
    fn add_probe(&mut self, outages: Option<&Outages>, nodes: Option<u32>) -> Result<Draft> {
        let nodes = outages.map(|outages| outages.nodes).or(nodes).filter(|&nodes| nodes > 0).ok_or_else(|| {
            Error::input("the files hold no job that ran, no outage and no node").help("name a history or a log")
        })?;
        self.shape = Shape::plain(nodes);
        // The stand-in is light, so that years of failures take seconds to run.
        let mut draft =
            history::draft(&self.name, Arrivals::Poisson { rate: Level::fixed(1.0 / 3600.0) }, self.shape, None);
        draft
            .spec
            .workload
            .jobs
            .push(JobClass::new("probe", vec![Stage::map(Distribution::one(), history::fixed(600.0))]));
        draft.remark("workload", "The files hold no jobs: put your own in place of these.");
        let days = outages.map_or(30.0, |outages| (outages.period / 86_400.0).ceil().clamp(1.0, 36_500.0));
        draft.spec.run = Run::new(Until::Time(days * 86_400.0));
        self.summary.push(format!("{}, with a stand-in for their jobs.", counted(nodes.into(), "node")));
        Ok(draft)
    }

    fn add_jobs(
        &mut self,
        jobs: &[&Job],
        nodes: Option<u32>,
        is_fitted: bool,
        progress: &dyn Progress,
    ) -> Result<Draft> {
        let clusters = history::clusters(jobs.iter().copied());
        let busiest = clusters.iter().max_by_key(|jobs| jobs.len()).expect("there are jobs");
        if clusters.len() > 1 {
            self.warnings.push(format!(
                "the jobs are from {} clusters or restarts of one; all get the shape of the one with the most jobs",
                clusters.len()
            ));
        }
        let overheads = Training::new(busiest, &clusters).overheads(progress)?;
        (self.shape, self.overheads) = (Shape::of(busiest, &clusters, nodes), Some(overheads));
        self.warnings.extend(self.shape.doubt(busiest));
        let (jobs, demands) = Demand::of_all(jobs);
        let (total, shape) = (counted(jobs.len() as u64, "job"), self.shape);
        if is_fitted {
            self.summary.push(format!("Classes and arrivals fitted to {total} on nodes × slots of {shape}."));
            self.tell_times(jobs.iter().filter_map(|job| job.measured()).collect());
            self.warnings.extend(overheads.gate.map(|_| {
                "the master prepared two jobs at a time; fitted jobs have no such wait, so bursts pass sooner"
                    .to_owned()
            }));
            Ok(fit::scenario(&self.name, &jobs, &demands, shape, overheads, &mut self.fits))
        } else {
            let played = Playback { demands: &demands, shape, overheads }.run(&self.name, &[], progress)?;
            self.jobs = ReplayedJob::all(&jobs, &played.times);
            self.warnings.extend(played.doubt);
            self.error = ReplayError::of(&self.jobs);
            self.summary.push(format!("{total} as recorded, on nodes × slots of {shape}."));
            if let Some(error) = self.error {
                self.summary.push(format!("With overheads from the same jobs, their times are off by {error}."));
            }
            Ok(played.draft)
        }
    }

    fn add_applications(
        &mut self,
        applications: &[Application],
        nodes: Option<u32>,
        is_fitted: bool,
        progress: &dyn Progress,
    ) -> Result<Draft> {
        let (mut draft, shape) = spark::scenario(&self.name, applications, nodes, !is_fitted);
        let total = counted(applications.len() as u64, "Spark application");
        self.shape = shape;
        if is_fitted {
            let times = fit::fit_applications(applications, &mut draft, &mut self.fits);
            self.summary.push(format!("Classes and arrivals fitted to {total} on {shape} (executors × slots)."));
            self.tell_times(times);
        } else {
            let replayed = |run| Forecast::new(run, &[], &[], applications.len() == 1, progress);
            let mut forecasts = applications.iter().map(replayed).collect::<Result<Vec<_>>>()?;
            self.jobs = applications.iter().zip(&forecasts).map(|(run, of)| ReplayedJob::of(run, of)).collect();
            self.application = forecasts.pop().filter(|_| forecasts.is_empty());
            self.error = ReplayError::of(&self.jobs);
            self.summary.push(format!("{total} as recorded, on {shape} (executors × slots)."));
            self.summary.extend(match &self.jobs[..] {
                [only] => Some(format!(
                    "It took {:.1} s, and takes {:.1} s in the simulation.",
                    only.measured, only.simulated
                )),
                _ => self.error.map(|error| format!("Alone on its own executors, each is off by {error}.")),
            });
        }
        let streams = applications.iter().filter(|application| application.kind == ApplicationKind::Stream);
        let requests: usize = streams.clone().map(|stream| stream.requests.len()).sum();
        self.summary.extend(match &self.application {
            Some(only) => (only.requests > 1).then(|| text::spark::kind(only)),
            None => (requests > 0).then(|| {
                let (streams, requests) =
                    (counted(streams.count() as u64, "stream"), counted(requests as u64, "request"));
                format!("That includes {streams}, whose {requests} are jobs of their own. `{AS} batch` chains them.")
            }),
        });
        let barriers = applications.iter().filter_map(|run| Some((&run.id, run.barrier.as_ref()?)));
        self.warnings.extend(barriers.map(|(id, (stage, tasks))| {
            format!("{id}: {stage} is a barrier stage, which Spark fails on fewer than {tasks} slots or under a policy")
        }));
        Ok(draft)
    }

    fn tell_times(&mut self, measured: Vec<f64>) {
        if let Some((mean, median)) = history::mean(&measured).zip(history::quantile(measured, 0.5)) {
            self.summary
                .push(format!("Their measured response time has a mean of {mean:.1} s and a median of {median:.1} s."));
        }
    }

    fn add_failures(&mut self, outages: Outages, is_listed: bool, draft: &mut Draft) -> Result<()> {
        let (nodes, days) = (counted(outages.nodes.into(), "node"), number((outages.period / 8640.0).round() / 10.0));
        if is_listed { outages.listed(draft) } else { outages.fitted(draft, &mut self.fits) }?;
        let what = if is_listed { "Outages as logged for" } else { "Uptimes and repairs fitted to" };
        self.summary.push(format!("{what} {nodes} over {days} days."));
        let poor = self.fits.iter().filter(|fit| !fit.good && !is_listed);
        self.warnings.extend(poor.map(|fit| {
            format!(
                "no family fits the {} well (distance {:.2}); {OUTAGES} keeps the log as it is",
                fit.quantity, fit.distance
            )
        }));
        Ok(())
    }
}

impl Outcome for Import {
    fn warnings(&self) -> &[String] {
        &self.warnings
    }
}
