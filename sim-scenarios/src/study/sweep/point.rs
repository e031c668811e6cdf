//! One point of a sweep.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};
use sim_mapreduce::Metric;
use sim_mapreduce::experiment::{Divergence, Marked, Method, OfferedLoad, Progress, RunLength};
use sim_mapreduce::model::Model;

use super::{Mode, SweepOptions};
use crate::study::sub_progress::SubProgress;
use crate::study::{self, Class, JobCounts, Metrics, Prediction, Run, RunOptions};
use crate::{Error, Result, Scenario, Setting};

/// A point that is still to be done.
#[derive(Clone, Debug, Default, PartialEq)]
#[non_exhaustive]
pub struct Plan {
    /// How it differs from the scenario.
    pub settings: Vec<Setting>,
    /// The user's own predictions for it.
    pub own: Vec<Prediction>,
}

impl From<Vec<Setting>> for Plan {
    fn from(settings: Vec<Setting>) -> Self {
        Self { settings, own: Vec::new() }
    }
}

/// What was found at one point. What its mode leaves out is empty.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
#[non_exhaustive]
pub struct Point {
    /// Each path and its value: a number where it is one, else text.
    pub(crate) set: Map<String, Value>,
    /// Why it has no results, if it has none.
    pub error: Option<String>,
    /// The replications that were run.
    pub replications: u32,
    /// What was chosen, if the scenario gives no `run.until`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub length: Option<RunLength>,
    /// The events in them.
    pub events: u64,
    /// What became of their jobs.
    pub jobs: Option<JobCounts>,
    /// The simulation's estimates.
    pub metrics: Metrics,
    /// The metrics that are None because they have no finite value.
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    pub divergent: BTreeMap<Metric, Divergence>,
    /// How each was made, unless that is plainly.
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    pub estimators: BTreeMap<Metric, Method>,
    /// The losses that splitting estimated. An availability is given as its distance from 1.
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    pub unavailability: BTreeMap<Metric, Marked>,
    /// The estimates for each class, if there are several.
    pub classes: Vec<Class>,
    /// The models' predictions.
    pub models: Vec<Prediction>,
    /// Reasons for doubt.
    pub warnings: Vec<String>,
}

impl Point {
    fn at(plan: &Plan) -> Self {
        let value = |text: &str| text.parse().map_or_else(|_| Value::from(text), Value::Number);
        let set = plan.settings.iter().map(|setting| (setting.path().to_owned(), value(setting.value())));
        Self { set: set.collect(), ..Self::default() }
    }

    pub(super) fn failed(plan: &Plan, error: &Error) -> Self {
        Self { error: Some(error.on_one_line()), ..Self::at(plan) }
    }

    /// Does the work. None if it was interrupted.
    pub(super) fn evaluate(
        scenario: &Scenario,
        plan: &Plan,
        options: &SweepOptions,
        progress: &dyn Progress,
    ) -> Result<Option<Self>> {
        let run_options = RunOptions { precision: options.precision, ..RunOptions::default() };
        let progress = SubProgress::new(progress, 1, scenario.model().run.replications);
        let simulated = |run: Run, models| {
            (!run.partial).then(|| Self {
                replications: run.replications,
                length: run.length,
                events: run.events,
                jobs: Some(run.jobs),
                metrics: run.metrics,
                divergent: run.divergent,
                estimators: run.estimators,
                unavailability: run.unavailability,
                classes: if run.classes.len() > 1 { run.classes } else { Vec::new() },
                models,
                warnings: run.warnings,
                ..Self::at(plan)
            })
        };
        Ok(match options.mode {
            Mode::Simulate => simulated(study::run(scenario, &run_options, &progress)?, Vec::new()),
            Mode::Both => {
                let validation = study::validate::one_of(
                    options.points,
                    scenario,
                    &plan.own,
                    options.tolerance,
                    &run_options,
                    &progress,
                )?;
                simulated(validation.run, validation.models)
            }
            Mode::Solve => {
                let solved = study::solve(scenario);
                let models = Prediction::all(&plan.own, &solved.solutions.models);
                let overloads = OfferedLoad::of(scenario.model()).overloads;
                let endless = Metric::of(scenario.model()).filter(|metric| overloads && metric.grows_with_backlog());
                let divergent = endless.map(|metric| (metric, Divergence::NoSteadyState)).collect();
                Some(Self { models, divergent, warnings: solved.warnings, ..Self::at(plan) })
            }
        })
    }

    /// A point that was kept, with a warning if that was before a length could be left open.
    pub(super) fn resumed(&self, model: &Model) -> Self {
        let is_open = model.chooses_length() && model.is_random() && self.replications > 1;
        let warning = "this point is from a checkpoint of an earlier mrsim, which ran 100,000 jobs a replication and \
                       chose no length; delete the checkpoint to do it again";
        let mut point = self.clone();
        point.warnings.extend((is_open && self.length.is_none()).then(|| warning.to_owned()));
        point
    }

    /// The value of `path` here, as it was written.
    pub fn value(&self, path: &str) -> String {
        self.set
            .get(path)
            .map_or(String::new(), |value| value.as_str().map_or_else(|| value.to_string(), str::to_owned))
    }

    /// Its settings, as in `cluster.nodes=3, failures.crews=1`.
    pub fn label(&self) -> String {
        self.set.keys().map(|path| format!("{path}={}", self.value(path))).collect::<Vec<_>>().join(", ")
    }
}
