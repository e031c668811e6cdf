//! The fewest nodes, crews or spares that meet some targets.
//!
//! The search doubles and then bisects, so it takes more to be no worse than fewer.

mod target;
mod trial;

use serde::Serialize;
use sim_mapreduce::experiment::Progress;
use sim_mapreduce::{Metric, theory};
pub use target::Target;
pub(crate) use trial::TargetCheck;
use trial::Trial;

use super::{Header, Outcome};
use crate::output::format::{counted, number};
use crate::study::argument::{MAX, MAX_REPLICATIONS, SET};
use crate::{Error, Result, Scenario};

/// The search gives up after this many doublings in a row that brought a target no nearer.
const STALLS: usize = 3;

/// No more spares than this are tried.
const MOST_SPARES: u32 = 256;

/// What is sized.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Resource {
    /// `cluster.nodes`.
    Nodes,
    /// `failures.crews`.
    Crews,
    /// `failures.spares`.
    Spares,
}

impl Resource {
    /// Each with the name that callers know it by.
    pub const NAMED: [(&str, Self); 3] = [("nodes", Self::Nodes), ("crews", Self::Crews), ("spares", Self::Spares)];

    fn path(self) -> &'static str {
        match self {
            Self::Nodes => "cluster.nodes",
            Self::Crews => "failures.crews",
            Self::Spares => "failures.spares",
        }
    }

    pub(crate) fn plural(self) -> &'static str {
        match self {
            Self::Nodes => "nodes",
            Self::Crews => "crews",
            Self::Spares => "spares",
        }
    }

    fn counted(self, size: u32) -> String {
        counted(size.into(), self.plural().trim_end_matches('s'))
    }
}

/// What to size, and for what.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct SizeOptions {
    /// All must be met.
    pub targets: Vec<Target>,
    /// What is sized.
    pub resource: Resource,
    /// The largest size to try.
    pub max: u32,
    /// The most replications to spend on a size whose interval straddles a target.
    pub max_replications: u32,
}

impl Default for SizeOptions {
    fn default() -> Self {
        Self { targets: Vec::new(), resource: Resource::Nodes, max: 100_000, max_replications: 256 }
    }
}

/// The result of sizing.
#[derive(Clone, Debug, Serialize)]
pub struct Sizing {
    /// The output's version.
    #[serde(flatten)]
    pub(crate) header: Header,
    /// The scenario's name.
    pub(crate) name: String,
    /// What was sized.
    pub(crate) resource: Resource,
    /// What had to be met.
    pub(crate) targets: Vec<Target>,
    /// The fewest that are shown to meet every target, if any do.
    pub(crate) size: Option<u32>,
    /// The answer in words, or why there is none.
    pub(crate) conclusion: String,
    /// Whether it was interrupted.
    pub(crate) partial: bool,
    /// The sizes that were tried, smallest first.
    pub(crate) trials: Vec<Trial>,
    /// Reasons for doubt.
    pub(crate) warnings: Vec<String>,
    /// The scenario's text.
    pub(crate) scenario: String,
    /// What each node costs an hour, if nodes are sized and all have one price.
    #[serde(skip)]
    pub(crate) price: Option<f64>,
}

enum Answer {
    Fewest(u32),
    Impossible(String),
    /// The fewest that seem to do, by a doubtful estimate.
    InDoubt(u32),
    Interrupted,
}

/// Finds the fewest nodes or crews that meet every target.
pub fn size(scenario: &Scenario, options: &SizeOptions, progress: &dyn Progress) -> Result<Sizing> {
    if options.resource != Resource::Nodes && scenario.model().failures.breakdowns.is_none() {
        return Err(Error::input(if options.resource == Resource::Crews {
            "crews have nothing to repair in this scenario"
        } else {
            "spares have nothing to replace in this scenario"
        })
        .help("add `failures: (uptime: …, repair: …)`"));
    }
    if scenario.model().control.is_some() {
        return Err(Error::input("a control law sizes this cluster")
            .help(format_args!("use {SET} control=None for a fixed size, or sweep `control.max_nodes`")));
    }
    let scenario = &scenario.measuring(options.targets.iter().map(|target| target.metric))?;
    let mut search = Search { scenario, options, progress, trials: Vec::new() };
    let answer = search.beyond_reach().map_or_else(|| search.run(), |why| Ok(Answer::Impossible(why)))?;
    let Search { mut trials, .. } = search;
    trials.sort_by_key(|trial| trial.size);
    let size = if let Answer::Fewest(size) = answer { Some(size) } else { None };
    let mut warnings = scenario.warnings().to_vec();
    if options.resource == Resource::Nodes && scenario.model().cluster.nodes.constant().is_none() {
        warnings.push("the steps of `cluster.nodes` were replaced by one fixed size".to_owned());
    }
    let is_smaller = |trial: &&Trial| size.is_none_or(|size| trial.size < size);
    warnings.extend(trials.iter().filter(is_smaller).find(|trial| trial.is_undecided()).map(|trial| {
        format!(
            "{} may be enough: an interval is doubtful or still straddles its target; raise {MAX_REPLICATIONS} or `run.until`",
            options.resource.counted(trial.size)
        )
    }));
    let last = match answer {
        Answer::Fewest(size) | Answer::InDoubt(size) => trials.iter().find(|trial| trial.size == size),
        Answer::Impossible(_) => trials.last().filter(|trial| trial.misses().any(|finding| finding.met.is_none())),
        Answer::Interrupted => None,
    };
    warnings.extend(last.iter().flat_map(|trial| trial.warnings.clone()));
    let cluster = &scenario.model().cluster;
    Ok(Sizing {
        header: Header::CURRENT,
        name: scenario.name().to_owned(),
        resource: options.resource,
        targets: options.targets.clone(),
        size,
        partial: matches!(answer, Answer::Interrupted),
        conclusion: match answer {
            Answer::Fewest(size) => format!("It takes {} to meet every target.", options.resource.counted(size)),
            Answer::Impossible(why) => why,
            Answer::InDoubt(size) => cannot_tell(size, &trials, options.resource),
            Answer::Interrupted => "The search was interrupted.".to_owned(),
        },
        trials,
        warnings,
        scenario: scenario.text().to_owned(),
        price: cluster.price.filter(|_| options.resource == Resource::Nodes && cluster.spot.is_none()),
    })
}

fn cannot_tell(size: u32, trials: &[Trial], resource: Resource) -> String {
    let findings = trials.iter().filter(|trial| trial.size == size).flat_map(|trial| &trial.targets);
    let why = findings.filter(|finding| finding.met.is_none()).map(|finding| match finding.doubts.is_empty() {
        true => format!("the run is too short to show {}", finding.target),
        false => finding.doubts.join("; also, "),
    });
    let shown = trials.iter().find(|trial| trial.targets.iter().all(|finding| finding.met == Some(true)));
    format!(
        "Cannot tell. The targets may be met with {}, but {}.{}",
        resource.counted(size),
        why.collect::<Vec<_>>().join("; also, "),
        shown
            .map(|trial| format!(" They are shown to be met with {}.", resource.counted(trial.size)))
            .unwrap_or_default()
    )
}

struct Search<'a> {
    scenario: &'a Scenario,
    options: &'a SizeOptions,
    progress: &'a dyn Progress,
    trials: Vec<Trial>,
}

impl Search<'_> {
    /// Why no number of nodes can do, if the crews set a ceiling that theory knows.
    fn beyond_reach(&self) -> Option<String> {
        let model = self.scenario.model();
        let breakdowns = model.failures.breakdowns.as_ref().filter(|_| self.options.resource == Resource::Nodes)?;
        let (crews, ceiling) = (breakdowns.crews?, theory::availability_ceiling(breakdowns));
        let exponential = [&breakdowns.uptime, &breakdowns.repair]
            .iter()
            .all(|time| matches!(time.family(), sim_core::Family::Exp { .. }));
        let too_high = |target: &&Target| {
            target.metric == Metric::ClusterAvailability && !target.at_most && target.bound >= ceiling
        };
        let target = self
            .options
            .targets
            .iter()
            .find(too_high)
            .filter(|_| exponential && model.failures.spares == 0 && !model.groups_fail_apart())?;
        Some(format!(
            "No number of nodes meets {target}: with {}, spares fail as fast as they are repaired, and availability stays below \
             1 - e^(-{}r/f) = {}. Add crews, or repair faster.",
            counted(crews.into(), "crew"),
            if crews == 1 { String::new() } else { crews.to_string() },
            number(ceiling),
        ))
    }

    /// Whether `size` seems enough. None if that was interrupted.
    fn try_size(&mut self, size: u32) -> Result<Option<bool>> {
        let trial =
            trial::run(self.scenario, size, self.options, self.progress)?.filter(|_| !self.progress.is_interrupted());
        Ok(trial.map(|trial| self.trials.push_mut(trial).seems_enough()))
    }

    fn run(&mut self) -> Result<Answer> {
        let (model, cluster) = (self.scenario.model(), &self.scenario.model().cluster);
        let useful = match self.options.resource {
            Resource::Nodes => (sim_mapreduce::model::limits::SLOTS / u64::from(cluster.slots.total())) as u32,
            Resource::Crews => cluster.nodes.max() + model.failures.spares,
            Resource::Spares => MOST_SPARES,
        };
        let mut least = match self.options.resource {
            Resource::Nodes => model.storage.as_ref().map_or(1, |storage| storage.pieces()).max(cluster.min_up),
            Resource::Crews => 1,
            Resource::Spares => 0,
        };
        let most = self.options.max.min(useful).max(1);
        let mut size = least.min(most);
        loop {
            match self.try_size(size)? {
                None => return Ok(Answer::Interrupted),
                Some(true) => break,
                Some(false) if size == most || self.has_stalled() => {
                    return Ok(Answer::Impossible(self.why_not(size == most)));
                }
                Some(false) => (least, size) = (size + 1, (2 * size).clamp(1, most)),
            }
        }
        while least < size {
            // The first size that is too near its target to be decided is likely to be one short.
            let undecided = Vec::from_iter(self.trials.iter().filter(|it| it.is_undecided()).map(|it| it.size + 1));
            let middle = if undecided == [least] { least } else { least.midpoint(size - 1) };
            match self.try_size(middle)? {
                None => return Ok(Answer::Interrupted),
                Some(true) => size = middle,
                Some(false) => least = middle + 1,
            }
        }
        let mut findings = self.trials.iter().filter(|trial| trial.size == size).flat_map(|trial| &trial.targets);
        if findings.clone().all(|finding| finding.met != Some(false))
            && findings.clone().any(|finding| finding.met.is_none())
        {
            return Ok(Answer::InDoubt(size));
        }
        Ok(findings.find(|finding| finding.met == Some(false)).map_or(Answer::Fewest(size), |broken| {
            let needed = self.options.resource.counted(size);
            Answer::Impossible(format!(
                "No size meets all the targets: the others take {needed}, and that is too many for {}.",
                broken.target
            ))
        }))
    }

    fn has_stalled(&self) -> bool {
        let doublings = self.trials.windows(2).rev().take(STALLS);
        self.options.resource == Resource::Nodes
            && doublings.filter(|pair| pair[1].has_stalled_since(&pair[0])).count() == STALLS
    }

    fn why_not(&self, at_limit: bool) -> String {
        let last = self.trials.last().expect("a size was tried");
        let states = last.misses().map(|finding| match (finding.value, finding.met) {
            (Some(value), Some(_)) => format!("{} is still {}", finding.target.metric, number(value.mean)),
            (Some(_), None) => format!("the run does not decide {}", finding.target),
            (None, _) => format!("{} has no value ({})", finding.target.metric, finding.source),
        });
        let state =
            format!("with {}, {}", self.options.resource.counted(last.size), states.collect::<Vec<_>>().join(" and "));
        match self.options.resource {
            _ if last.misses().all(|finding| finding.met.is_none()) => format!("Cannot tell: {state}."),
            Resource::Crews if last.size >= self.scenario.model().cluster.nodes.max() => {
                format!("No number of crews meets the targets: {state}, and there is a crew for every node. Add nodes.")
            }
            Resource::Spares if last.size == MOST_SPARES => {
                format!("Spares do not meet the targets: {state}. Add crews or nodes, or boot faster.")
            }
            _ if at_limit => {
                format!("No size up to the limit meets the targets: {state}. Raise {MAX}, or ease the targets.")
            }
            _ => format!(
                "No number of nodes meets the targets: {state}, and doubling them no longer helps. Something else sets the \
                 limit, such as the jobs' own length, the crews or the proxy."
            ),
        }
    }
}

impl Outcome for Sizing {
    fn warnings(&self) -> &[String] {
        &self.warnings
    }

    fn is_partial(&self) -> bool {
        self.partial
    }

    fn has_failed(&self) -> bool {
        self.size.is_none()
    }
}
