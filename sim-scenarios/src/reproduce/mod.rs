//! The studies behind `results/`. Each fills a folder of its own from built-in scenarios.

mod control_claims;
mod control_figures;
mod error_map;
mod exponential;
mod grid;
mod ke_figures;
mod lanl;
mod leaderboard;
mod many_tasks;
mod nines;
mod replicas;
mod score;
mod spares;
mod weeks;

use std::fmt::{self, Display};
use std::path::{Path, PathBuf};

use serde::Serialize;
use sim_mapreduce::Metric;
use sim_mapreduce::experiment::{Precision, Progress};

use crate::output::file;
use crate::report::figure::Figure;
use crate::study::{self, Axis, Header, Mode, Outcome, Plan, Run, RunOptions, Sweep, SweepOptions};
use crate::{Error, Result, Scenario, Setting};

type Study = fn(&Harness<'_>) -> Result<Folder>;

/// Each folder, what fills it, and the question that it answers.
const STUDIES: &[(&str, Study, &str)] = &[
    ("validation-grid", grid::study, "Do the exact models and the simulator agree?"),
    ("ke-figures", ke_figures::study, "What do Ke's figures show once the model is corrected?"),
    ("product-form-error", error_map::study, "Where does Ke's product form go wrong?"),
    ("many-tasks", many_tasks::study, "How wrong is Ke's model for jobs of several maps and reduces?"),
    ("nines", nines::study, "Does Ke's model hold from three nines to nine, and with log-normal repairs?"),
    ("spares", spares::study, "Do more than two spares pay, and how do three replicas compare with a 6+3 code?"),
    ("three-replicas", replicas::study, "Is three the right number of replicas?"),
    ("exponential-assumption", exponential::study, "How far off are exponential failure and repair times?"),
    ("berekmeri-figures", control_figures::study, "How do Berekmeri's experiments turn out on a task-level cluster?"),
    ("berekmeri-claims", control_claims::study, "Which of that thesis's claims hold?"),
    ("leaderboard", leaderboard::study, "Which control law is best, and where does `Planner` lose?"),
];

/// A quick run divides the jobs of every simulation by this.
const QUICK_DIVISOR: u64 = 200;

/// What [`reproduce`] wrote.
#[derive(Clone, Debug, Serialize)]
pub(crate) struct Reproduced {
    /// The output's version.
    #[serde(flatten)]
    pub(crate) header: Header,
    /// Whether the runs were cut short.
    pub(crate) quick: bool,
    /// The files.
    pub(crate) files: Vec<PathBuf>,
}

/// Rebuilds the study called `only`, or all of them, in a folder each under `root`.
pub(crate) fn reproduce(root: &Path, only: Option<&str>, quick: bool, progress: &dyn Progress) -> Result<Reproduced> {
    if let Some(name) = only.filter(|name| STUDIES.iter().all(|study| study.0 != *name)) {
        return Err(
            Error::input(format_args!("there is no study `{name}`")).suggest(name, STUDIES.iter().map(|study| study.0))
        );
    }
    file::create_folder(root)?;
    let mut written = Vec::new();
    for (name, study, _) in STUDIES.iter().filter(|study| only.is_none_or(|name| name == study.0)) {
        let Folder { title, mut text, mut files } = study(&Harness { quick, progress })?;
        let banner = if quick { "**This is a quick run, too short to draw conclusions from.** " } else { "" };
        text = format!("# {title}\n\n{banner}Made by `mrsim reproduce --only {name}`.\n\n{}\n", text.trim_end());
        files.push(("README.md".to_owned(), text.into_bytes()));
        file::create_folder(&root.join(name))?;
        for (file, content) in files {
            file::write(written.push_mut(root.join(name).join(file)), &content)?;
        }
    }
    if only.is_none() {
        file::write(written.push_mut(root.join("README.md")), index().as_bytes())?;
    }
    Ok(Reproduced { header: Header::CURRENT, quick, files: written })
}

fn index() -> String {
    let rows = STUDIES.iter().map(|(name, _, question)| format!("| [{name}]({name}/README.md) | {question} |\n"));
    let rows: String = rows.collect();
    format!(
        "# Results\n\nThe studies in the table are made by `mrsim reproduce`. One more has a command of its own, since it \
         runs real Spark:\n[spark-loop](spark-loop/README.md) asks whether a tuned policy saves what was promised.\n\n\
         | Study | Question |\n|---|---|\n{rows}"
    )
}

impl Outcome for Reproduced {}

impl Display for Reproduced {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        out.write_str(&self.files.iter().map(|path| format!("wrote {}", path.display())).collect::<Vec<_>>().join("\n"))
    }
}

/// What a study simulates with.
struct Harness<'a> {
    quick: bool,
    progress: &'a dyn Progress,
}

impl Harness<'_> {
    /// The setting for so many jobs a replication in a full run.
    fn jobs(&self, jobs: u64) -> String {
        format!("run.until=Jobs({})", if self.quick { jobs / QUICK_DIVISOR } else { jobs })
    }

    fn scenario(&self, example: &str, settings: &[&str]) -> Result<Scenario> {
        Scenario::built_in(example, &settings.iter().map(|setting| setting.parse()).collect::<Result<Vec<Setting>>>()?)
    }

    /// A built-in scenario with two replications in a quick run.
    fn day(&self, example: &str, settings: &[&str]) -> Result<Scenario> {
        self.scenario(example, &[settings, if self.quick { &["run.replications=2"] } else { &[] }].concat())
    }

    /// Simulates such a scenario, and keeps its time series.
    fn run(&self, example: &str, settings: &[&str]) -> Result<Run> {
        let options = RunOptions { pictures: true, ..RunOptions::default() };
        let run = study::run(&self.day(example, settings)?, &options, self.progress)?;
        if run.partial { Err(interrupted()) } else { Ok(run) }
    }

    /// A sweep over a grid, in which every point must succeed.
    fn sweep(&self, scenario: &Scenario, axes: &[&str], mode: Mode) -> Result<Sweep> {
        self.sweep_with(scenario, axes, &SweepOptions { mode, ..SweepOptions::default() })
    }

    /// Likewise, with `metric` by splitting to this share of itself, within a budget in replications.
    fn rare(&self, scenario: &Scenario, axes: &[&str], (metric, share, budget): (Metric, f64, u32)) -> Result<Sweep> {
        let precision =
            Some(if self.quick { Precision::rare(metric, 0.5, 2) } else { Precision::rare(metric, share, budget) });
        self.sweep_with(scenario, axes, &SweepOptions { mode: Mode::Simulate, precision, ..SweepOptions::default() })
    }

    fn sweep_with(&self, scenario: &Scenario, axes: &[&str], options: &SweepOptions) -> Result<Sweep> {
        let axes = axes.iter().map(|axis| axis.parse()).collect::<Result<Vec<Axis>>>()?;
        let plans: Vec<_> = Axis::grid(&axes)?.into_iter().map(Plan::from).collect();
        let sweep = study::sweep(scenario, &plans, options, self.progress)?;
        match sweep.points.iter().find_map(|point| point.error.as_ref()) {
            Some(error) => Err(Error::run(error)),
            None if sweep.partial => Err(interrupted()),
            None => Ok(sweep),
        }
    }
}

fn interrupted() -> Error {
    Error::run("interrupted").help("finished studies were written; --only does the others one by one")
}

/// A study's page in Markdown, and its other files.
struct Folder {
    title: &'static str,
    text: String,
    files: Vec<(String, Vec<u8>)>,
}

impl Folder {
    fn new(title: &'static str) -> Self {
        Self { title, text: String::new(), files: Vec::new() }
    }

    fn say(&mut self, paragraph: impl Display) {
        self.text += &format!("{paragraph}\n\n");
    }

    fn show(&mut self, figure: &Figure) {
        self.say(format_args!("![{}]({}.svg)\n\n{}", figure.name, figure.name, figure.caption));
        self.files.push((format!("{}.svg", figure.name), figure.svg().into_bytes()));
    }

    fn table(&mut self, header: &[&str], rows: impl IntoIterator<Item = Vec<String>>) {
        let line = |cells: &[String]| format!("| {} |", cells.join(" | "));
        let head = [header.iter().map(|&title| title.to_owned()).collect(), vec!["---".to_owned(); header.len()]];
        self.say(head.into_iter().chain(rows).map(|cells: Vec<_>| line(&cells)).collect::<Vec<_>>().join("\n"));
    }

    /// Keeps a sweep's tidy table, cut down to some metrics so that it stays small.
    fn keep(&mut self, name: &str, mut sweep: Sweep, metrics: &[Metric]) {
        for point in &mut sweep.points {
            point.metrics.retain(|metric, _| metrics.contains(metric));
            point.models.iter_mut().for_each(|model| model.metrics.retain(|metric, _| metrics.contains(metric)));
        }
        self.files.push((name.to_owned(), sweep.csv()));
    }
}

/// What a model predicts at a point; NaN if it does not.
fn predicted(point: &study::Point, model: &str, metric: Metric) -> f64 {
    let model = point.models.iter().find(|found| found.model == model);
    model.and_then(|model| model.metrics.get(&metric).copied()).unwrap_or(f64::NAN)
}

#[cfg(test)]
mod tests {
    #[test]
    fn every_study_runs_in_its_quick_form() {
        let root = tempfile::tempdir().unwrap();
        super::reproduce(root.path(), None, true, &()).unwrap();
        for (name, ..) in super::STUDIES {
            let page = std::fs::read_to_string(root.path().join(name).join("README.md")).unwrap();
            assert!(page.contains("quick run") && (page.contains("![") || page.contains("| --- |")), "{name}");
        }
    }

    #[test]
    fn the_stored_index_lists_every_study() {
        assert_eq!(std::fs::read_to_string("../results/README.md").unwrap(), super::index());
    }
}
