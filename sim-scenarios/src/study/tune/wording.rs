//! A tuning's conclusion and warnings.

use std::path::PathBuf;

use sim_core::stats::Estimate;
use sim_mapreduce::Metric;
use sim_mapreduce::control::{Keda, Law, Signal};
use sim_mapreduce::experiment::{Claim, Marked};

use super::defaults::tracks_shuffles;
use super::{Judgement, TargetResult, Tuning};
use crate::Scenario;
use crate::output::format::{self, counted, number};
use crate::output::printable;
use crate::study::argument::{CHECKPOINT, OUT, SET, VARY};
use crate::study::recommendation::share_of_time;
use crate::study::{Metrics, Target};
use crate::text::words::{joined, limit, subject, the};

const SHUFFLE_TRACKING: &str = "control.law.shuffleTrackingTimeout";

pub(crate) fn get(metrics: &Metrics, metric: Metric) -> Option<Marked> {
    metrics.get(&metric).copied().flatten()
}

/// As in `208.4 ± 0.5`, or `0 (0 to 56)` if the interval is lopsided.
pub(crate) fn with_interval(estimate: Option<Marked>) -> String {
    let [mean, interval] = format::estimate(estimate);
    match estimate.and_then(|estimate| Some((estimate.mean - estimate.low?, estimate.half_width()?))) {
        _ if !interval.contains("to") => mean,
        Some((below, half)) if (below - half).abs() < 1e-6 * half => {
            let [half, _] = format::estimate(Some(Estimate { mean: half, low: Some(0.0), high: Some(2.0 * half) }));
            format!("{mean} ± {half}")
        }
        _ => format!("{mean} ({interval})"),
    }
}

/// A share of the time, or the bound on it if that is all that the table has.
fn share_or_bound(share: Marked) -> String {
    match share.claim() {
        Claim::AtMost(high) => format!("at most {}", share_of_time(high)),
        Claim::AtLeast(low) => format!("at least {}", share_of_time(low)),
        Claim::Unknown => "an unknown share".to_owned(),
        _ => share_of_time(share.mean),
    }
}

/// A warning if the HPA of `tuned` grows only on a full CPU. It cuts a reading to whole percents.
fn needs_a_full_cpu(tuned: &Scenario) -> Option<String> {
    let (Law::Hpa(hpa) | Law::Keda(Keda { hpa, .. })) = &tuned.model().control.as_ref()?.law else { return None };
    let level = hpa.level(&tuned.model().setup()).ok()? * (1.0 + hpa.tolerances()[0]);
    (hpa.signal == Signal::Cpu && hpa.others.is_empty() && (0.9901..1.0).contains(&level)).then(|| {
        format!(
            "the winner adds nodes only when the CPU reads 100%, which pods that wait for a disk or the network may never \
             show; to leave room, search lower targets with {VARY}"
        )
    })
}

/// A warning if shuffle output keeps the executors of `start` for good, which no other field can change.
fn held_by_output(start: &Scenario) -> Option<String> {
    let (model, workload) = (start.model(), &start.model().workload);
    let Law::DynamicAllocation(law) = &model.control.as_ref()?.law else { return None };
    let shuffles = workload.stages().any(|stage| !stage.after.is_empty())
        || workload.listed_stages().any(|stage| !stage.after.is_empty());
    (shuffles && tracks_shuffles(model) && law.shuffle_tracking_timeout.is_none()).then(|| {
        format!(
            "an executor stays for as long as its shuffle output is needed, however short its idle timeout; to let it \
             go, search `{SHUFFLE_TRACKING}` too with {VARY}"
        )
    })
}

/// A target in words, with a time over the SLO as a share of the `seconds` that were measured.
pub(super) fn aim(target: &Target, seconds: f64) -> String {
    let bound = match target.metric {
        Metric::SloViolationTime if target.at_most => {
            format!("at most {}", share_of_time(target.over(seconds).bound / seconds))
        }
        _ => limit(&Target { bound: format::rounded(target.bound), ..*target }),
    };
    format!("for {} to be {bound}", subject(target))
}

impl TargetResult {
    pub(crate) fn bound(&self) -> String {
        let (scale, unit) = if self.target.is_share_of_time { (100.0, "%") } else { (1.0, "") };
        format!("{}={}{unit}", if self.target.at_most { '<' } else { '>' }, number(scale * self.target.bound))
    }
}

impl Judgement {
    /// What is wrong here, if anything is.
    fn fault(&self) -> Option<String> {
        let miss = |ruling: &TargetResult| {
            let value = with_interval(ruling.value);
            format!("{}{} with {value}", ruling.target.subject(), ruling.bound())
        };
        let misses: Vec<_> = self.targets.iter().filter(|ruling| !ruling.met).map(miss).collect();
        // An upper bound alone cannot show that a ceiling is passed.
        let is_open = |ruling: &TargetResult| {
            ruling.target.at_most
                && ruling.value.is_some_and(|of| of.estimate.low.is_none() && of.estimate.high.is_some())
        };
        let may_meet = self.targets.iter().all(|ruling| ruling.met || ruling.doubtful || is_open(ruling));
        let verb = if may_meet { "the run cannot tell whether it meets" } else { "it misses" };
        match &self.error {
            Some(error) => Some(format!("in {} it fails: {error}", self.name)),
            None => (!misses.is_empty()).then(|| format!("in {} {verb} {}", self.name, misses.join(" and "))),
        }
    }

    /// Whether every target that is not met may yet be.
    pub(super) fn is_only_in_doubt(&self) -> bool {
        self.error.is_none() && self.targets.iter().all(|ruling| ruling.met || ruling.doubtful)
    }

    fn saves(&self, cost: Metric) -> bool {
        get(&self.difference, cost).is_some_and(|change| !change.doubtful && change.high.unwrap_or(change.mean) < 0.0)
    }

    fn change(&self, cost: Metric) -> String {
        let [start, tuned] = [&self.start, &self.tuned].map(|of| format::estimate(get(of, cost))[0].clone());
        match get(&self.difference, cost) {
            None => format!("in {}, {cost} is {tuned}", self.name),
            change => {
                format!("in {}, {cost} goes from {start} to {tuned}, a change of {}", self.name, with_interval(change))
            }
        }
    }
}

impl Tuning {
    /// What to use, by the `first` scenario and by those that were held out.
    pub(super) fn recommend(&self, first: &Scenario) -> String {
        let Some(judged) = self.judgements.first().filter(|_| self.feasible) else {
            return format!("No setting of {} can be recommended.", self.law);
        };
        let mean = |metrics, metric| get(metrics, metric).map(|estimate| estimate.mean);
        let over = |of: &Judgement, metrics: &Metrics| {
            get(metrics, Metric::SloViolationTime).map(|time| time.map(|time| time / of.seconds))
        };
        let values =
            self.assumptions.iter().flat_map(|assumed| &assumed.changes).take(self.fields.len()).map(|change| {
                let unit = if change.unit == "s" { " s" } else { "" };
                format!("{} {}{unit}", change.path.trim_start_matches("control.law."), change.value)
            });
        let choice = match values.collect::<Vec<_>>().join(", ") {
            values if values.is_empty() => "as it is".to_owned(),
            values => format!("with {values}"),
        };
        let [start, tuned] = [&judged.start, &judged.tuned];
        let mut answer =
            format!("Use {} {choice}: {} is {}", self.law, the(self.cost), with_interval(get(tuned, self.cost)));
        if let Some((before, after)) =
            mean(start, self.cost).zip(mean(tuned, self.cost)).filter(|(a, b)| a != b && *a > 0.0)
        {
            let side = if after < before { "less" } else { "more" };
            answer += &format!(", {:.1}% {side} than at the start", 100.0 * (after / before - 1.0).abs());
        }
        let Some(share) = over(judged, tuned) else { return answer + "." };
        answer += &format!(", and it is over the SLO {} of the time", share_or_bound(share));
        if let Some(before) = over(judged, start).filter(|before| before.mean != share.mean) {
            answer += &format!(", against {}", share_or_bound(before));
        }
        let budget = first.model().slo.unwrap_or_default().budget;
        answer += &match share.mean <= budget {
            true => format!(". That is within the budget of {}.", share_of_time(budget)),
            false => format!(
                ". That meets the target, which was {}. To aim at a budget of {} instead, use `{SET} slo.budget={budget}`.",
                joined(judged.targets.iter().map(|ruling| aim(&ruling.target, judged.seconds))),
                share_of_time(budget)
            ),
        };
        for held_out in self.judgements.iter().filter(|judgement| judgement.held_out) {
            let share = over(held_out, &held_out.tuned)
                .map(|share| format!(", and is over the SLO {} of the time", share_or_bound(share)));
            let verdict = match held_out.feasible {
                true if held_out.targets.iter().all(|ruling| ruling.clearly_met) => "meets the targets",
                true => "just meets the targets",
                false => "is not shown to meet the targets",
            };
            answer += &format!(" In {}, which was held out, it {verdict}{}.", held_out.name, share.unwrap_or_default());
        }
        answer
    }

    pub(super) fn conclude(&self) -> String {
        if self.partial {
            return format!(
                "Interrupted after {}, with no winner.",
                counted(self.candidates.len() as u64, "candidate")
            );
        }
        let (held_out, seen): (Vec<_>, Vec<_>) = self.judgements.iter().partition(|judgement| judgement.held_out);
        let faults = |of: &[&Judgement]| of.iter().filter_map(|one| one.fault()).collect::<Vec<_>>().join("; ");
        let start_meets =
            seen.iter().all(|one| !one.start.is_empty() && one.targets.iter().all(|ruling| ruling.met_at_start));
        let changes = seen.iter().map(|one| one.change(self.cost)).collect::<Vec<_>>().join("; ");
        let answer = match (self.feasible, self.settings.is_empty(), start_meets) {
            (true, true, _) => "Nothing was found that beats the starting point, which meets the targets.".to_owned(),
            (true, false, true) if !seen.iter().any(|one| one.saves(self.cost)) => {
                format!(
                    "The tuned law meets the targets on fresh seeds, but is not clearly cheaper than the start: {changes}."
                )
            }
            (true, false, true) => format!("The tuned law meets the targets on fresh seeds: {changes}."),
            (true, false, false) => {
                format!("The tuned law meets the targets on fresh seeds, and the starting point does not: {changes}.")
            }
            (false, ..) if seen.iter().all(|one| one.is_only_in_doubt()) => {
                format!("Cannot tell: on fresh seeds, {}. The warnings say what it would take.", faults(&seen))
            }
            (false, _, true) => {
                format!(
                    "Keep the starting point, which meets the targets. The winner failed on fresh seeds: {}.",
                    faults(&seen)
                )
            }
            (false, _, false) => format!(
                "Nothing feasible was found. Of the nearest, on fresh seeds: {}. Loosen a target, raise `control.min_nodes` \
                 or `control.max_nodes`, widen the ranges, try more candidates, or try another law.",
                faults(&seen)
            ),
        };
        match faults(&held_out) {
            _ if held_out.is_empty() || !self.feasible => answer,
            faults if faults.is_empty() => format!("{answer} It also meets them in all that was held out."),
            faults if held_out.iter().all(|one| one.is_only_in_doubt()) => {
                format!("{answer} Whether it carries over is open: {faults}.")
            }
            faults => format!("{answer} It does not carry over to what was held out: {faults}."),
        }
    }

    pub(super) fn doubts(&self, scenarios: &[Scenario], checkpoint: Option<&PathBuf>) -> Vec<String> {
        let mut doubts = Vec::new();
        if self.partial {
            doubts.push(checkpoint.map_or(format!("with {OUT} or {CHECKPOINT}, a tuning can resume"), |path| {
                format!("the same command resumes from {}", path.display())
            }));
        }
        doubts.extend(self.fields.iter().filter(|field| field.at_edge).map(|field| {
            format!(
                "the winner's {} lies on the edge of its range, {} to {}, and a better value may lie beyond; widen it \
                 with {VARY}",
                field.path,
                number(field.low),
                number(field.high)
            )
        }));
        doubts.extend(self.scenarios.first().filter(|_| self.feasible).and_then(needs_a_full_cpu));
        let saves_nothing = self.feasible && !self.judgements.iter().any(|judgement| judgement.saves(self.cost));
        if saves_nothing && self.fields.iter().all(|field| field.path != SHUFFLE_TRACKING) {
            doubts.extend(scenarios.iter().find_map(held_by_output));
        }
        let errors: Vec<_> = self.candidates.iter().filter_map(|candidate| candidate.error.as_ref()).collect();
        doubts.extend(errors.first().map(|first| {
            format!(
                "{} of {} candidates were invalid or halted; the first: {first}",
                errors.len(),
                self.candidates.len()
            )
        }));
        doubts.extend(scenarios.iter().filter(|scenario| !scenario.model().is_random()).map(|scenario| {
            format!("{}: chance plays no part, so fresh seeds test nothing; hold out another load", scenario.name())
        }));
        for judgement in &self.judgements {
            doubts.extend(judgement.warnings.iter().map(|warning| format!("{}: {warning}", judgement.name)));
        }
        doubts.iter().map(|doubt| printable(doubt)).collect()
    }
}
