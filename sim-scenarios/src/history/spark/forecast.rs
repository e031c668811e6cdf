//! An application's time, cost and job times as recorded, as simulated, and on other executors or under another policy.

use std::collections::HashMap;

use serde::{Deserialize, Serialize};
use sim_mapreduce::experiment::Progress;
use sim_mapreduce::model::{Spec, limits};

use super::application::Application;
use super::executors::{Timeline, area};
use super::path::{PathStage, critical_path, least_time_in_all};
use super::predictor::{Predictor, ReferenceRun, SizedRuns, average_figures, average_time};
use super::requests::ApplicationKind;
use super::simulated::{RunSummary, SimulatedRun};
use crate::history::Ending;
use crate::history::playback::{changed, scenario};
use crate::{Result, Setting};

/// The range was measured between sizes up to this many times apart.
pub(crate) const FURTHEST: u32 = 8;
/// Larger sizes are not tried once the time is within this factor of the least possible.
const NEAR_THE_LEAST: f64 = 1.05;
/// The executors over time are averaged over so many equal steps.
const STEPS: u32 = 120;

/// An application on some number of executors, or under a policy. Times are seconds.
#[derive(Clone, Copy, Debug, Serialize)]
pub(crate) struct Prediction {
    /// The most at once.
    pub(crate) executors: u32,
    pub(crate) time: f64,
    pub(crate) low: f64,
    pub(crate) high: f64,
    #[serde(flatten)]
    pub(crate) figures: RunSummary,
    /// The lower and the upper ends of their ranges.
    #[serde(skip)]
    pub(crate) bounds: [RunSummary; 2],
}

/// The mean number of executors in the step that starts at `time`.
#[derive(Clone, Copy, Debug, Serialize)]
pub(crate) struct ExecutorStep {
    pub(crate) time: f64,
    pub(crate) recorded: f64,
    pub(crate) simulated: f64,
    pub(crate) predicted: f64,
}

/// Another run that a forecast draws on.
#[derive(Clone, Debug, Serialize)]
pub(crate) struct OtherRun {
    pub(crate) id: String,
    pub(crate) executors: u32,
    pub(crate) measured: f64,
}

#[derive(Clone, Debug, Serialize)]
pub(crate) struct Forecast {
    pub(crate) id: String,
    pub(crate) kind: ApplicationKind,
    /// Why it was taken for that, as a clause.
    pub(crate) evidence: &'static str,
    /// Its queries, micro-batches and lone jobs, and how many of them wait for another.
    pub(crate) requests: usize,
    pub(crate) waiting_requests: usize,
    #[serde(skip)]
    pub(crate) ending: Ending,
    /// As recorded: the most executors at once, and the slots of each.
    pub(crate) executors: u32,
    pub(crate) slots: u32,
    pub(crate) stages: usize,
    pub(crate) tasks: usize,
    pub(crate) fetch_wait: f64,
    pub(crate) measured: f64,
    /// Whether it had dynamic allocation, and whether it had one number of executors throughout.
    pub(crate) has_policy: bool,
    #[serde(skip)]
    pub(crate) is_static: bool,
    /// Whether shuffle output keeps idle executors under the policy that is predicted.
    #[serde(skip)]
    pub(crate) is_held_by_output: bool,
    pub(crate) recorded: RunSummary,
    /// Its simulated time on the recorded executors.
    pub(crate) replayed: f64,
    /// Under its own policy if it had one, and else on the recorded executors.
    pub(crate) simulated: RunSummary,
    pub(crate) simulated_time: f64,
    /// Likewise, but with the settings that were asked for, and the ends of their ranges.
    pub(crate) predicted: RunSummary,
    pub(crate) predicted_low: RunSummary,
    pub(crate) predicted_high: RunSummary,
    /// On the cluster that was asked for, or else on the recorded executors.
    pub(crate) prediction: Prediction,
    #[serde(skip)]
    pub(crate) is_under_a_policy: bool,
    /// Empty if their number never changes once they have come.
    pub(crate) executors_over_time: Vec<ExecutorStep>,
    pub(crate) trained_on: Vec<OtherRun>,
    /// Its time with a slot for every task.
    pub(crate) least_time: f64,
    /// Those that the range was tested for, and the one that was asked for.
    pub(crate) sizes: Vec<Prediction>,
    /// Of the tested `sizes`, the one with the least executors × time², or for a stream × mean job time². Beyond it, 2%
    /// more executors save less than 1% of that time.
    pub(crate) knee: Option<u32>,
    /// Whether that is only the largest tested size, so that still more executors may pay.
    pub(crate) knee_is_limit: bool,
    /// Empty for a stream.
    pub(crate) critical_path: Vec<PathStage>,
}

impl From<&SizedRuns> for Prediction {
    fn from(SizedRuns { executors, time, figures, .. }: &SizedRuns) -> Self {
        let bounds = [figures.low, figures.high];
        Self { executors: *executors, time: time.usual, low: time.low, high: time.high, figures: figures.usual, bounds }
    }
}

impl Prediction {
    /// The time that more executors are to shorten, and the ends of its range.
    pub(crate) fn delay(&self, kind: ApplicationKind) -> [f64; 3] {
        match kind {
            ApplicationKind::Batch => [self.time, self.low, self.high],
            ApplicationKind::Stream => [self.figures, self.bounds[0], self.bounds[1]].map(|it| it.mean_job_time),
        }
    }
}

/// 1, 2, 3, and then 4, 5 and 6 times each power of two.
fn ladder() -> impl Iterator<Item = u32> {
    (1..4).chain((0..).flat_map(|power| [4, 5, 6].map(|step| step << power))).take_while(|&size| size <= limits::NODES)
}

/// Whether a size is near enough to that of one of the runs, and has room for a barrier stage.
fn is_tested(predictor: &Predictor<'_>, cluster: &Spec, size: u32) -> bool {
    let is_near = |recorded: u32| size <= recorded.saturating_mul(FURTHEST) && recorded <= size * FURTHEST;
    let slots = size as usize * cluster.cluster.slots.total() as usize;
    predictor.runs.iter().any(|run| is_near(run.application.executors.peak()))
        && predictor.runs[0].application.barrier.as_ref().is_none_or(|barrier| barrier.1 <= slots)
}

/// The tested sizes until more gain nothing, and the `wanted` ones in any case.
fn sizes(predictor: &Predictor<'_>, cluster: &Spec, wanted: &[u32]) -> Result<Vec<Prediction>> {
    let application = predictor.runs[0].application;
    let least_time = least_time_in_all(&application.stages);
    let at = |size| predictor.on(cluster, |run| run.nodes(Some(size)));
    let (mut sizes, mut earlier) = (Vec::new(), HashMap::new());
    for size in ladder().filter(|&size| is_tested(predictor, cluster, size)) {
        let outlook = at(size)?;
        sizes.push(Prediction::from(&outlook));
        let SimulatedRun { time, figures, .. } = outlook.passages[0];
        let (time, is_least) = match application.kind {
            ApplicationKind::Batch => (time, time <= NEAR_THE_LEAST * least_time),
            ApplicationKind::Stream => {
                let half = earlier.get(&(size / 2)).copied();
                (figures.mean_job_time, half.is_some_and(|half| half <= NEAR_THE_LEAST * figures.mean_job_time))
            }
        };
        earlier.insert(size, time);
        let is_flat = earlier.get(&(size / 4)).is_some_and(|&earlier| earlier <= time);
        if wanted.iter().all(|&wanted| size >= wanted) && (is_least || is_flat) {
            break;
        }
    }
    for &size in wanted {
        if sizes.iter().all(|tried| tried.executors != size) {
            sizes.push(Prediction::from(&at(size)?));
        }
    }
    sizes.sort_by_key(|size| size.executors);
    Ok(sizes)
}

fn over_time(application: &Application, simulated: &[SimulatedRun], predicted: &[SimulatedRun]) -> Vec<ExecutorStep> {
    let passages = simulated.iter().chain(predicted);
    let step = passages.map(|simulated_run| simulated_run.time).fold(application.measured, f64::max) / f64::from(STEPS);
    let row = |number: u32| {
        let time = f64::from(number) * step;
        let level = |executors: &Timeline, end: f64| area(executors, time, end.min(time + step)) / step;
        let usual = |passages: &[SimulatedRun]| {
            passages.iter().map(|simulated_run| level(&simulated_run.executors, simulated_run.time)).sum::<f64>()
                / passages.len() as f64
        };
        let recorded = level(&application.executors.present, application.measured);
        ExecutorStep { time, recorded, simulated: usual(simulated), predicted: usual(predicted) }
    };
    (0..STEPS).map(row).collect()
}

/// The bounds in the value of a whole `control` section.
#[derive(Deserialize)]
#[serde(rename = "Control")]
struct Bounds {
    #[serde(default = "one")]
    min_nodes: u32,
    max_nodes: u32,
}

fn one() -> u32 {
    1
}

/// The last setting of a whole `section`.
fn whole<'a>(settings: &'a [Setting], section: &str) -> Option<&'a Setting> {
    settings.iter().rfind(|setting| setting.path().eq_ignore_ascii_case(section))
}

/// The application's own cluster as `settings` change it, with its policy if it is to have one.
fn cluster(application: &Application, settings: &[Setting], has_policy: bool) -> Result<Spec> {
    let count = |path| settings.iter().rfind(|setting| setting.is_within(path))?.value().parse().ok();
    let bounds = whole(settings, "control").and_then(|setting| ron::from_str::<Bounds>(setting.value()).ok());
    let least = count("control.min_nodes").or(bounds.as_ref().map(|bounds| bounds.min_nodes));
    let most = count("control.max_nodes").or(bounds.map(|bounds| bounds.max_nodes));
    let frame = application.frame(has_policy);
    let given: Vec<_> = settings.iter().filter(|it| has_policy || !it.is_within("control")).cloned().collect();
    // Whatever bounds a policy file has, it can be read under these.
    let one_node = ["control.min_nodes", "control.max_nodes", "cluster.nodes"].map(|path| Setting::new(path, 1));
    let read = scenario(&frame, &[&given[..], &one_node].concat()).ok();
    // As in Spark, the executors of the start follow the bounds.
    let implied = match read.as_ref().and_then(|read| read.policy()).zip(frame.spec.control.as_ref()) {
        // A file takes the place of the whole recorded policy.
        Some((file, recorded)) => {
            let most = most.or(file.max_nodes).unwrap_or(recorded.max_nodes);
            let initial = file.nodes.unwrap_or(0).max(least.unwrap_or(file.min_nodes)).min(most);
            let control = format!("(law: DynamicAllocation(), max_nodes: {most})");
            vec![Setting::new("control", control), Setting::new("cluster.nodes", initial)]
        }
        None if least.or(most).is_some() => {
            vec![Setting::new("cluster.nodes", application.policy.initial(least, most))]
        }
        None => Vec::new(),
    };
    let other = if has_policy { ["control", "sensors"] } else { ["control", "hadoop"] };
    changed(&frame, &[implied, given].concat(), &other)
}

impl Forecast {
    /// Of `application` on its own cluster as `settings` change it, with the help of `others` that are runs of the
    /// same. Other sizes are simulated too if it `wants_sizes`.
    pub(crate) fn new(
        application: &Application,
        others: &[&Application],
        settings: &[Setting],
        wants_sizes: bool,
        progress: &dyn Progress,
    ) -> Result<Self> {
        let sets = |path| settings.iter().any(|setting| setting.is_within(path));
        let is_law_off = whole(settings, "control").is_some_and(|setting| setting.value() == "None");
        let is_sized = is_law_off || sets("cluster.nodes") || whole(settings, "cluster").is_some();
        let is_under_a_policy = (sets("control") && !is_law_off) || (application.policy.is_on && !is_sized);
        let cluster = cluster(application, settings, is_under_a_policy)?;
        let is_batch = application.kind == ApplicationKind::Batch;
        let is_policy_changed = is_under_a_policy && !settings.is_empty();
        // Other runs tell how a batch's time follows its size, and nothing of policies or of other arrivals.
        let others = if is_batch && !is_policy_changed { others } else { &[] };
        let runs =
            std::iter::once(application).chain(others.iter().copied()).map(|run| ReferenceRun::new(run, progress));
        let predictor = Predictor::new(runs.collect::<Result<_>>()?, progress)?;

        let mut fixed = cluster.clone();
        if is_under_a_policy {
            fixed = application.frame(false).spec;
            (fixed.cluster.cores, fixed.cluster.slots) = (cluster.cluster.cores, cluster.cluster.slots);
        }
        let on_its_own = || predictor.on(&fixed, |_| application.nodes(None));
        let asked = &cluster.cluster.nodes;
        let outlook = match asked.constant() {
            _ if is_under_a_policy => predictor.under(&cluster)?,
            _ if !is_sized => on_its_own()?,
            Some(count) => predictor.on(&fixed, |run| run.nodes(Some(count)))?,
            None => predictor.on(&fixed, |_| asked.clone())?,
        };
        let unchanged = (is_under_a_policy && !is_policy_changed).then(on_its_own).transpose()?;
        let timed = unchanged.as_ref().unwrap_or(&outlook);

        let recorded = application.executors.peak();
        let wanted = [(recorded, is_tested(&predictor, &fixed, recorded)), (timed.executors, !is_under_a_policy)];
        let wanted: Vec<_> = wanted.into_iter().filter_map(|(size, is_wanted)| is_wanted.then_some(size)).collect();
        let sizes = if wants_sizes { sizes(&predictor, &fixed, &wanted)? } else { Vec::new() };
        let burden = |size: &&Prediction| f64::from(size.executors) * size.delay(application.kind)[0].powi(2);
        let tested = sizes.iter().filter(|size| is_tested(&predictor, &fixed, size.executors));
        let knee = tested.min_by(|a, b| burden(a).total_cmp(&burden(b))).map(|size| size.executors);
        let is_limit =
            |knee| ladder().find(|&size| size > knee).is_none_or(|next| !is_tested(&predictor, &fixed, next));

        let least_time = |run: &ReferenceRun<'_>| match run.application.ends_by_the_clock() {
            true => run.application.measured,
            false => least_time_in_all(&run.application.stages),
        };
        let ends: Vec<_> = timed.passages[0].spans.iter().map(|span| span.1).collect();
        let varies = is_under_a_policy || !application.executors.is_static;
        let other = |run: &&Application| OtherRun {
            id: run.id.clone(),
            executors: run.executors.peak(),
            measured: run.measured,
        };
        Ok(Self {
            id: application.id.clone(),
            kind: application.kind,
            evidence: application.evidence,
            requests: application.requests.len(),
            waiting_requests: application.waiting_requests(),
            ending: application.ending,
            executors: recorded,
            slots: application.executors.slots,
            stages: application.working_stages().count(),
            tasks: application.tasks(),
            fetch_wait: application.fetch_wait,
            measured: application.measured,
            has_policy: application.policy.is_on,
            is_held_by_output: application.policy.is_held_by_output(&cluster),
            is_static: application.executors.is_static,
            recorded: application.figures(),
            replayed: predictor.runs[0].replay.time,
            simulated: average_figures(&predictor.as_recorded),
            simulated_time: average_time(&predictor.as_recorded),
            predicted: outlook.figures.usual,
            predicted_low: outlook.figures.low,
            predicted_high: outlook.figures.high,
            prediction: Prediction::from(timed),
            is_under_a_policy,
            executors_over_time: match varies {
                true => over_time(application, &predictor.as_recorded, &outlook.passages),
                false => Vec::new(),
            },
            trained_on: others.iter().map(other).collect(),
            // A prediction is a mean over the runs, so only the least of their least times is sure to lie below it.
            least_time: predictor.runs.iter().map(least_time).fold(f64::INFINITY, f64::min),
            knee,
            knee_is_limit: knee.is_some_and(is_limit),
            sizes,
            critical_path: if is_batch { critical_path(&application.stages, &ends) } else { Vec::new() },
        })
    }

    /// Up to `count` stages of the critical path, those that take longest with the driver's time, in the path's order.
    pub(crate) fn longest_stages(&self, count: usize) -> Vec<&PathStage> {
        let mut stages: Vec<_> = self.critical_path.iter().enumerate().collect();
        stages.sort_by(|(_, a), (_, b)| (b.driver + b.time).total_cmp(&(a.driver + a.time)));
        stages.truncate(count);
        stages.sort_by_key(|&(place, _)| place);
        stages.into_iter().map(|(_, stage)| stage).collect()
    }
}
