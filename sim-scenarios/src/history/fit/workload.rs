//! Job classes and arrivals that resemble recorded jobs.

use std::collections::HashSet;

use sim_core::{Distribution, Family, Level};
use sim_mapreduce::model::{Arrivals, JobClass, Run, Stage, Until};
use unicode_normalization::UnicodeNormalization;

use super::Fit;
use crate::history::job::seconds;
use crate::history::{Demand, Job, Overheads, Shape, clusters, draft, fixed, grouped, mean};
use crate::output::format::rounded;
use crate::scenario::Draft;

/// More names than this are no classes that a person could edit.
pub(crate) const MAX_NAMES: usize = 24;
const LONGEST_NAME: usize = 60;
/// If open arrivals would have found the cluster busy this often and none did, the jobs waited for each other.
const MISSED_OVERLAPS: f64 = 5.0;

/// A name without the dates and serial numbers that set a job's runs apart.
pub(crate) fn stem(name: &str) -> String {
    let letters: Vec<_> = name.split_whitespace().collect::<Vec<_>>().join(" ").nfc().collect();
    let runs = letters.chunk_by(|a, b| a.is_ascii_digit() == b.is_ascii_digit());
    let kept = runs.flat_map(|run| if run[0].is_ascii_digit() && run.len() > 3 { &['#'] } else { run });
    kept.take(LONGEST_NAME).collect()
}

/// Classes jobs by their names if they have few, and else by their size. Either all of a class reduce, or none.
pub(crate) fn name_classes(jobs: &[&Job], demands: &mut [Demand]) {
    let stems: Vec<_> = jobs.iter().map(|job| stem(&job.name)).collect();
    let distinct = stems.iter().collect::<HashSet<_>>().len();
    let is_short = jobs.iter().all(|job| job.name.len() <= LONGEST_NAME && !job.name.contains('\n'));
    for (demand, stem) in demands.iter_mut().zip(stems) {
        let by_name = distinct <= MAX_NAMES && is_short && !stem.is_empty();
        demand.class = if by_name { stem } else { crate::trace::size_name(demand.map.len()).to_owned() };
    }
    let reducing: HashSet<_> =
        demands.iter().filter(|job| !job.reduce.is_empty()).map(|job| job.class.clone()).collect();
    for demand in demands.iter_mut().filter(|job| job.reduce.is_empty() && reducing.contains(&job.class)) {
        demand.class += ", maps only";
    }
}

type TaskWorks = fn(&Demand) -> &[f64];
const PHASES: [TaskWorks; 3] = [|job| &job.map, |job| &job.shuffle, |job| &job.reduce];

/// Sizes, counts and works are drawn independently, so their means must multiply to the recorded work.
pub(super) fn with_mean(values: Vec<f64>, wanted: f64) -> Vec<f64> {
    let factor = mean(&values).filter(|&mean| mean > 0.0).map_or(0.0, |mean| wanted / mean);
    values.into_iter().map(|value| value * factor).collect()
}

/// Adds a class. A job's `size` takes up how it differs from the others, and `work` how its tasks differ.
fn add_class(jobs: &[&Demand], overheads: Overheads, draft: &mut Draft, fits: &mut Vec<Fit>) {
    let name = &jobs[0].class;
    let means = PHASES.map(|phase| mean(&jobs.iter().flat_map(|job| phase(job)).copied().collect::<Vec<_>>()));
    let size = |job: &&Demand| {
        let usual: f64 =
            PHASES.iter().zip(means).map(|(phase, mean)| phase(job).len() as f64 * mean.unwrap_or(0.0)).sum();
        if job.work() > 0.0 { job.work() / usual } else { 1.0 }
    };
    let sizes: Vec<_> = jobs.iter().map(size).collect();
    let title = |what: &str| format!("{name}: {what}");
    let tasks =
        |phase: usize, what| Fit::counts(title(what), jobs.iter().map(|job| PHASES[phase](job).len() as f64).collect());
    let work = |phase: usize, what| {
        let works =
            jobs.iter().zip(&sizes).flat_map(|(job, size)| PHASES[phase](job).iter().map(move |work| work / size));
        Fit::new(title(what), with_mean(works.collect(), means[phase]?), Vec::new())
    };
    let path = format!("workload.jobs.{}", draft.spec.workload.jobs.len());
    let mut enter = |field: &str, fit: Option<Fit>| {
        fit.map_or_else(Distribution::zero, |fit| fit.enter(&format!("{path}.{field}"), draft, fits))
    };

    let size = (jobs.len() > 1).then(|| Fit::new(title("size"), with_mean(sizes.clone(), 1.0), Vec::new())).flatten();
    let size = if size.is_some() { enter("size", size) } else { Distribution::one() };
    let map = Stage::map(enter("map.tasks", tasks(0, "maps")), enter("map.work", work(0, "map work")));
    let reduce = (!jobs[0].reduce.is_empty()).then(|| {
        Stage::reduce(
            enter("reduce.tasks", tasks(2, "reduces")),
            enter("reduce.shuffle", work(1, "shuffle work")),
            enter("reduce.work", work(2, "reduce work")),
        )
    });
    let mut class = JobClass::new(name, Vec::from_iter(std::iter::once(map).chain(reduce)));
    let chores = mean(&jobs.iter().map(|job| job.chores + overheads.spread_of(job)).collect::<Vec<_>>()).unwrap_or(0.0);
    (class.weight, class.links[0].setup, class.size) =
        (jobs.len() as f64, fixed(rounded(overheads.setup() + chores)), size);
    draft.spec.workload.jobs.push(class);
}

/// A job's time in its cluster, in milliseconds.
pub(super) struct Sojourn {
    pub(super) submit: i64,
    pub(super) finish: Option<i64>,
}

/// From the jobs of each cluster, in the order of submission.
pub(super) fn arrivals(clusters: &[Vec<Sojourn>], draft: &mut Draft, fits: &mut Vec<Fit>) -> Arrivals {
    let pairs = || clusters.iter().flat_map(|jobs| jobs.windows(2));
    let gaps: Vec<_> = pairs().map(|pair| seconds(pair[1].submit - pair[0].submit)).collect();
    let span: f64 = gaps.iter().sum();
    if span == 0.0 {
        draft.remark("workload.arrivals", "The files show no gaps, so one job follows another.");
        return one_client(Distribution::zero());
    }
    let pause = |pair: &[Sojourn]| Some(seconds(pair[1].submit - pair[0].finish?)).filter(|&pause| pause >= 0.0);
    let pauses: Option<Vec<_>> = pairs().map(pause).collect();
    let busy_share = |pauses: &Vec<f64>| 1.0 - pauses.iter().sum::<f64>() / span;
    let pauses = pauses.filter(|pauses| busy_share(pauses) * gaps.len() as f64 >= MISSED_OVERLAPS);
    let fit =
        |what: &str, times| Fit::new(what.to_owned(), times, Vec::new()).expect("there is a gap, and gaps are times");
    if let Some(pauses) = pauses {
        return one_client(fit("pause between jobs", pauses).enter("workload.arrivals.think", draft, fits));
    }
    let fit = fit("gap between arrivals", gaps);
    let family = fit.fitted.family().clone();
    match (family, fit.enter("workload.arrivals.gap", draft, fits)) {
        (Family::Exp { mean }, _) => Arrivals::Poisson { rate: Level::fixed(rounded(mean.recip())) },
        (_, gap) => Arrivals::Renewal { gap },
    }
}

fn one_client(think: Distribution) -> Arrivals {
    Arrivals::clients(Level::fixed(1), think.clone(), think)
}

/// A scenario with fitted classes and arrivals, and a run that suits them. Its fits are added to `fits`.
pub(crate) fn scenario(
    name: &str,
    jobs: &[&Job],
    demands: &[Demand],
    shape: Shape,
    overheads: Overheads,
    fits: &mut Vec<Fit>,
) -> Draft {
    let mut draft = draft(name, one_client(Distribution::zero()), shape, Some(overheads));
    let visits = |jobs: Vec<&Job>| jobs.iter().map(|job| Sojourn { submit: job.submit, finish: job.finish }).collect();
    let visits: Vec<_> = clusters(jobs.iter().copied()).into_iter().map(visits).collect();
    draft.spec.workload.arrivals = arrivals(&visits, &mut draft, fits);
    grouped(demands, |&job| &job.class).iter().for_each(|jobs| add_class(jobs, overheads, &mut draft, fits));
    draft.spec.run = short_run(demands.len(), demands.iter().map(|job| job.map.len() + job.reduce.len()).sum());
    draft
}

/// About half a million tasks a replication, so that a first run takes seconds.
pub(super) fn short_run(jobs: usize, tasks: usize) -> Run {
    Run::new(Until::Jobs((500_000 * jobs / tasks.max(1)).clamp(100, 10_000).next_multiple_of(100) as u64))
}
