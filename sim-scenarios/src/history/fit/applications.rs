//! Job classes and arrivals that resemble recorded Spark applications.

use sim_mapreduce::model::{JobClass, Stage, TaskList};

use super::Fit;
use super::workload::{Sojourn, arrivals, short_run, with_mean};
use crate::history::spark::{Application, Submitted, submitted};
use crate::history::{fixed, grouped, mean};
use crate::output::format::rounded;
use crate::scenario::Draft;

fn works(list: &TaskList) -> impl Iterator<Item = f64> {
    (0..list.count()).map(|task| list.work(task))
}

fn work_of(run: &Submitted<'_>) -> f64 {
    run.job.stages().map(|stage| stage.work.total()).sum()
}

/// Adds a class for `runs` of one graph. A run's `size` takes up how it differs from the others, and a stage's `work`
/// how its tasks differ.
fn add_class(name: &str, runs: &[&Submitted<'_>], draft: &mut Draft, fits: &mut Vec<Fit>) {
    let path = format!("workload.jobs.{}", draft.spec.workload.jobs.len());
    let usual = runs.iter().map(|run| work_of(run)).sum::<f64>() / runs.len() as f64;
    let sizes: Vec<_> = runs.iter().map(|run| if work_of(run) > 0.0 { work_of(run) / usual } else { 1.0 }).collect();
    // What never varies needs no remark, and no row among the fits.
    let mut enter = |field: String, fit: Option<Fit>| match fit {
        Some(fit) if fit.fitted.constant().is_none() => fit.enter(&format!("{path}.{field}"), draft, fits),
        fit => fixed(fit.map_or(0.0, |fit| fit.mean)),
    };
    let size = enter("size".to_owned(), Fit::new(format!("{name}: size"), with_mean(sizes.clone(), 1.0), Vec::new()));
    let mut stages = Vec::new();
    for (number, first) in runs[0].job.stages().enumerate() {
        let all = || runs.iter().map(|run| &run.job.links[0].stages[number]);
        let title = |what: &str| format!("{name}, {}: {what}", first.name());
        // A class's stage needs a task, so the driver's last gets one without work.
        let counts = all().map(|stage| stage.work.count().max(1) as f64).collect();
        let recorded: Vec<_> = all().flat_map(|stage| works(&stage.work)).collect();
        let relative = all().zip(&sizes).flat_map(|(stage, size)| works(&stage.work).map(move |work| work / size));
        let work =
            mean(&recorded).and_then(|mean| Fit::new(title("work"), with_mean(relative.collect(), mean), Vec::new()));
        let delay = Fit::new(title("delay"), all().map(|stage| stage.delay).collect(), Vec::new());
        let mut enter = |field: &str, fit| enter(format!("stages.{number}.{field}"), fit);
        let mut stage =
            Stage::new(first.name(), enter("tasks", Fit::counts(title("tasks"), counts)), enter("work", work));
        (stage.after, stage.delay) = (first.after.clone(), enter("delay", delay));
        stage.first_wave = rounded(all().map(|stage| stage.first_wave).sum::<f64>() / runs.len() as f64);
        stages.push(stage);
    }
    let mut class = JobClass::new(name, stages);
    class.queue = (!draft.spec.cluster.queues.is_empty()).then(|| runs[0].class.to_owned());
    (class.weight, class.size) = (runs.len() as f64, size);
    draft.spec.workload.jobs.push(class);
}

/// Puts fitted classes and arrivals in place of the listed `applications` of `draft`. Its fits are added to `fits`.
/// Gives the measured times of what it takes for jobs.
pub(crate) fn fit_applications(applications: &[Application], draft: &mut Draft, fits: &mut Vec<Fit>) -> Vec<f64> {
    let mut all = submitted(applications, 0.0);
    all.sort_by_key(|run| run.start);
    let visit =
        |run: &Submitted<'_>| Sojourn { submit: run.start, finish: Some(run.start + (1000.0 * run.measured) as i64) };
    draft.spec.workload.arrivals = arrivals(&[all.iter().map(visit).collect()], draft, fits);
    for namesakes in grouped(&all, |run| run.class.to_lowercase()) {
        let graphs = grouped(namesakes, |&run| run.job.stages().map(|stage| &stage.after).collect::<Vec<_>>());
        for (number, runs) in (1..).zip(&graphs) {
            let name =
                if graphs.len() > 1 { format!("{}, graph {number}", runs[0].class) } else { runs[0].class.to_owned() };
            add_class(&name, runs, draft, fits);
        }
    }
    draft.spec.run = short_run(all.len(), applications.iter().map(Application::tasks).sum());
    all.iter().map(|run| run.measured).collect()
}
