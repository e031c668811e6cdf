//! The stages that an application's end waited for, and the least that they can take.

use serde::Serialize;
use sim_mapreduce::model::ListedStage;

/// A stage that the application's end waited for. Its `driver` and `time` add up, over the path, to the whole time.
#[derive(Clone, Debug, Serialize)]
pub(crate) struct PathStage {
    pub(crate) stage: String,
    pub(crate) tasks: usize,
    /// The driver's time before it.
    pub(crate) driver: f64,
    /// From being ready to being done.
    pub(crate) time: f64,
    /// What it would take with a slot for every task.
    pub(crate) least_time: f64,
}

fn least_time(stage: &ListedStage) -> f64 {
    let longest = (0..stage.work.count()).map(|task| stage.work.work(task)).reduce(f64::max);
    longest.map_or(0.0, |longest| longest + stage.first_wave)
}

/// The longest path through the stages.
pub(super) fn least_time_in_all(stages: &[ListedStage]) -> f64 {
    let mut ends = Vec::<f64>::new();
    for stage in stages {
        ends.push(
            stage.after.iter().map(|&earlier| ends[earlier]).fold(0.0, f64::max) + stage.delay + least_time(stage),
        );
    }
    ends.into_iter().fold(0.0, f64::max)
}

/// From the stage that ended last, back through the one that each waited for longest.
pub(super) fn critical_path(stages: &[ListedStage], ends: &[f64]) -> Vec<PathStage> {
    let latest = |among: &mut dyn Iterator<Item = usize>| among.max_by(|&a, &b| ends[a].total_cmp(&ends[b]));
    let (mut path, mut next) = (Vec::new(), latest(&mut (0..stages.len())));
    while let Some(number) = next {
        let stage = &stages[number];
        next = latest(&mut stage.after.iter().copied());
        path.push(PathStage {
            stage: stage.name().to_owned(),
            tasks: stage.work.count(),
            driver: stage.delay,
            time: (ends[number] - next.map_or(0.0, |earlier| ends[earlier]) - stage.delay).max(0.0),
            least_time: least_time(stage),
        });
    }
    path.reverse();
    path
}
