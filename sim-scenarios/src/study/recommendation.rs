//! The contender to choose, and why, in words.

use sim_mapreduce::Metric;
use sim_mapreduce::experiment::Results;

use super::Run;
use super::compare::difference;
use crate::document::Provenance;
use crate::output::format::{self, number};
use crate::output::printable;
use crate::text::words::joined;

/// The seconds that a total is for.
pub(super) fn measured_seconds(results: &Results) -> f64 {
    results.replication_seconds()
}

/// Money if the nodes have a price, and else node-hours.
fn cost_metric(results: &Results) -> Metric {
    if results.model().cluster.price.is_some() { Metric::Cost } else { Metric::NodeHours }
}

/// A share of the time, as in `0.53%`.
pub(super) fn share_of_time(share: f64) -> String {
    let digits = if share < 0.1 { 100.0 } else { 10.0 };
    format!("{}%", (100.0 * share * digits).round() / digits)
}

fn budget(run: &Run) -> f64 {
    run.results.model().slo.unwrap_or_default().budget
}

/// The share of the time over the SLO: its mean, and the top of its interval.
fn over(run: &Run) -> (f64, Option<f64>) {
    let seconds = measured_seconds(&run.results);
    let estimate = run.metrics[&Metric::SloViolationTime];
    estimate.map_or((f64::NAN, None), |time| (time.mean / seconds, time.high.map(|high| high / seconds)))
}

pub(super) fn cost(run: &Run) -> f64 {
    run.metrics[&cost_metric(&run.results)].map_or(f64::INFINITY, |cost| cost.mean)
}

/// To turn jobs away is a way to keep the response time only if the SLO says so.
fn rejects_unasked(run: &Run) -> bool {
    let promised = run.results.model().slo.and_then(|slo| slo.availability);
    promised.is_none() && run.metrics[&Metric::ServiceAvailability].is_some_and(|admitted| admitted.mean < 1.0)
}

pub(super) fn is_within_budget(run: &Run) -> bool {
    over(run).0 <= budget(run) && !rejects_unasked(run)
}

/// Whether the mean time over the SLO is within the budget.
pub(super) fn keeps_budget(results: &Results) -> bool {
    let budget = results.model().slo.unwrap_or_default().budget * measured_seconds(results);
    results.estimate(Metric::SloViolationTime).is_some_and(|time| time.mean <= budget)
}

/// What `run` saves or costs beside `other`.
fn saving(run: &Run, other: &Run) -> String {
    let change = difference(&run.results, &other.results, cost_metric(&run.results));
    let share = (100.0 * (cost(run) / cost(other) - 1.0)).abs();
    match change.and_then(|change| change.interval()) {
        Some((low, high)) if low <= 0.0 && high >= 0.0 => "about the same as".to_owned(),
        _ => format!(
            "{share:.*}% {} than",
            usize::from(share < 10.0),
            if cost(run) < cost(other) { "less" } else { "more" }
        ),
    }
}

fn conduct(run: &Run) -> String {
    let rejects = if rejects_unasked(run) { " and rejects jobs" } else { "" };
    let over = Some(run.share_over_the_slo()).filter(|over| over.source == Provenance::Bound);
    format!(
        "is over the SLO {} of the time{rejects}",
        over.map_or_else(|| share_of_time(self::over(run).0), |bound| bound.brief())
    )
}

/// Whether the runs differ in something that is neither chosen nor paid for, such as the failures, or the cores of a
/// node at one price. The best of them is then only the luckiest.
pub(super) fn are_what_ifs(runs: &[Run]) -> bool {
    let first = runs[0].results.model();
    runs.iter().map(|run| run.results.model()).any(|model| {
        let [one, other] = [first, model].map(|model| &model.cluster);
        let has_other_nodes =
            (one.cores, one.contention, &one.groups) != (other.cores, other.contention, &other.groups);
        // A law brings its platform, and that its boot, so those count only under one law.
        let [one_law, other_law] = [first, model].map(|model| model.control.as_ref().map(|control| control.law.name()));
        let is_elsewhere = one_law == other_law && (one.boot != other.boot || first.platform() != model.platform());
        (has_other_nodes && one.price == other.price) || is_elsewhere || first.failures != model.failures
    })
}

/// Whether the paired replications show `metric` to be higher in `run` than in `other`.
fn is_higher(run: &Run, other: &Run, metric: Metric) -> bool {
    difference(&run.results, &other.results, metric).is_some_and(|change| change.low.unwrap_or(change.mean) > 0.0)
}

/// Those of `runs` that are not shown to be higher in `metric` than another of them.
fn least<'a>(runs: &[&'a Run], metric: Metric) -> Vec<&'a Run> {
    runs.iter().copied().filter(|run| !runs.iter().any(|other| is_higher(run, other, metric))).collect()
}

/// The cheapest of two or more `runs` that keeps to its budget, if one does, and the answer in words.
pub(super) fn recommend(runs: &[Run]) -> (Option<String>, String) {
    let mut by_cost: Vec<_> = runs.iter().collect();
    by_cost.sort_by(|a, b| cost(a).total_cmp(&cost(b)));
    let name = |run: &Run| printable(&run.name);
    let names = |runs: &[&Run]| joined(runs.iter().map(|run| name(run)));
    let Some(place) = by_cost.iter().position(|run| is_within_budget(run)) else {
        let nearest = by_cost.iter().min_by(|a, b| over(a).0.total_cmp(&over(b).0)).expect("there are runs");
        let which = match &least(&by_cost, Metric::SloViolationTime)[..] {
            tied @ [_, _, ..] => format!("{} tie as the nearest, and {}", names(tied), name(nearest)),
            _ => format!("The nearest is {}, which", name(nearest)),
        };
        let answer = format!(
            "None keeps to the budget of {} of the time over the SLO. {which} {}; tune it, allow more nodes, or raise \
             `slo.budget`.",
            share_of_time(budget(nearest)),
            conduct(nearest)
        );
        return (None, answer);
    };
    let within: Vec<_> = by_cost.iter().copied().filter(|run| is_within_budget(run)).collect();
    let tied = least(&least(&within, cost_metric(&by_cost[place].results)), Metric::SloViolationTime);
    // Of those that cost the same, the one that keeps the SLO best goes first.
    let chosen = by_cost.iter().position(|run| tied.first().is_some_and(|first| std::ptr::eq(*first, *run)));
    by_cost[place..=chosen.unwrap_or(place)].rotate_right(1);
    let (best, metric) = (by_cost[place], cost_metric(&by_cost[place].results));
    let amount = format::estimate(best.metrics[&metric])[0].clone();
    let amount =
        if metric == Metric::NodeHours { format!("takes {amount} node-hours") } else { format!("costs {amount}") };
    let share = number(100.0 * budget(best));
    let choice = match tied.len() {
        ..2 => format!("Choose {}, the cheapest within the budget of {share}%: it", name(best)),
        _ => format!(
            "{} tie as the cheapest within the budget of {share}%, so any of them will do. The first",
            names(&tied)
        ),
    };
    let mut answer = format!("{choice} {amount} and {}.", conduct(best));
    let mut dearer = by_cost[place + 1..].iter().filter(|run| !tied.iter().any(|other| std::ptr::eq(*other, **run)));
    let next = dearer.clone().find(|run| is_within_budget(run)).or(dearer.next());
    let tempting = by_cost[..place].iter().min_by(|a, b| over(a).0.total_cmp(&over(b).0));
    for other in next.into_iter().chain(tempting) {
        answer += &format!(" It costs {} {}, which {}.", saving(best, other), name(other), conduct(other));
    }
    let is_doubtful = best.metrics[&Metric::SloViolationTime].is_some_and(|time| time.doubtful);
    let most = if is_doubtful {
        best.results.most_violation().map(|most| most / measured_seconds(&best.results))
    } else {
        over(best).1
    };
    if most.is_none_or(|most| most > budget(best)) {
        answer += " These replications do not rule out that it exceeds the budget; run more to be sure.";
    }
    (Some(best.name.clone()), answer)
}
