//! Each claim of Berekmeri (2015) beside what the simulated testbed does.

use sim_core::stats::{Estimate, Jackknife};
use sim_mapreduce::Metric::{self, NodeHours, Reconfigurations, ResponseTime, ServiceAvailability, Throughput};
use sim_mapreduce::experiment::Marked;

use super::control_figures::{EVENT_DYNAMIC, EVENT_STATIC, GUARDIANS, SWAPPED, SWAPPED_DYNAMIC};
use super::score::with_half_width;
use super::{Folder, Harness};
use crate::output::format::{self, quote};
use crate::report::figure::plain;
use crate::study::{self, Identified, IdentifyOptions, Run};
use crate::{Error, Result};

const SLO_SECONDS: f64 = 125.0;
/// The thesis merges three runs of each experiment. So do we, for each of this many seeds.
const IDENTIFICATIONS: u32 = 8;

/// The values for which a claim holds.
type Range = (f64, f64);

fn near(claimed: f64) -> Range {
    (claimed - 0.1 * claimed.abs(), claimed + 0.1 * claimed.abs())
}

fn at_most(bound: f64) -> Range {
    (f64::NEG_INFINITY, bound)
}

fn at_least(bound: f64) -> Range {
    (bound, f64::INFINITY)
}

#[derive(Default)]
struct Claims(Vec<Vec<String>>);

impl Claims {
    fn judge(&mut self, claim: &str, measure: &str, (value, unit): (Estimate, &str), (least, most): Range) {
        let (low, high) = match (value.low, value.high) {
            (None, None) => (value.mean, value.mean),
            (low, high) => (low.unwrap_or(f64::NEG_INFINITY), high.unwrap_or(f64::INFINITY)),
        };
        let verdict = match () {
            () if least <= low && high <= most => "holds",
            () if high < least || most < low => "**fails**",
            () => "unclear",
        };
        let value = Marked::new(value, value.low.is_some() != value.high.is_some());
        self.0.push([claim, measure, &quote(Some(value), unit), verdict].map(str::to_owned).into());
    }
}

fn jackknife(run: &Run, metric: Metric) -> Result<Jackknife> {
    run.results.jackknife(metric).ok_or_else(|| Error::run(format_args!("{} has no {metric}", run.name)))
}

/// A function of one metric in two runs, replication by replication.
fn paired(runs: [&Run; 2], metric: Metric, function: impl Fn(f64, f64) -> f64) -> Result<Estimate> {
    let both = jackknife(runs[0], metric)?.zip(&jackknife(runs[1], metric)?, function);
    Ok(both.expect("the runs have as many replications").estimate())
}

fn scaled(run: &Run, metric: Metric, factor: f64) -> (Estimate, &'static str) {
    (run.metrics[&metric].map_or(plain(f64::NAN), |it| it.estimate).map(|value| value * factor), "")
}

fn minutes_over(run: &Run) -> (Estimate, &'static str) {
    (scaled(run, Metric::SloViolationTime, 1.0 / 60.0).0, "min")
}

fn under(harness: &Harness<'_>, scenario: &str, law: &str, settings: &[&str]) -> Result<Run> {
    harness.run(scenario, &[&[format!("control.law={law}").as_str()], settings].concat())
}

fn steady_state(harness: &Harness<'_>, claims: &mut Claims) -> Result<()> {
    let at = |clients: u32, nodes: u32, limit: u32| {
        let settings = [("workload.arrivals.count", clients), ("cluster.nodes", nodes), ("admission.max_jobs", limit)];
        let settings = settings.map(|(path, value)| format!("{path}={value}"));
        harness.run("operating-point", &settings.each_ref().map(String::as_str))
    };
    let (base, more_clients) = (at(10, 20, 100)?, at(15, 20, 100)?);
    let slope = paired([&more_clients, &base], ResponseTime, |high, low| (high - low) / 5.0)?;
    claims.judge("A client adds 10.28 s (7.3)", "from 10 to 15 clients", (slope, "s"), near(10.28));
    let (smaller, nearby, larger) = (at(10, 18, 100)?, at(10, 22, 100)?, at(10, 25, 100)?);
    for (claim, run, nodes) in [("A node saves 4.43 s (7.1)", &nearby, 22.0), ("", &smaller, 18.0), ("", &larger, 25.0)]
    {
        let slope = paired([run, &base], ResponseTime, |there, here| (there - here) / (nodes - 20.0))?;
        claims.judge(claim, &format!("from 20 to {nodes} nodes"), (slope, "s"), near(-4.43));
    }
    let lost = jackknife(&at(10, 20, 8)?, ServiceAvailability)?.map(|share| 50.0 * (share - 1.0)).estimate();
    let claim = "A client over the limit costs 2.87 points of availability (7.6)";
    claims.judge(claim, "10 clients and a limit of 8", (lost, "points"), near(-2.87));
    let gain = paired([&larger, &base], Throughput, |high, low| 100.0 * (high / low - 1.0))?;
    claims.judge(
        "Throughput saturates at 20 nodes (5.3)",
        "its gain at 25 nodes; 5% would count",
        (gain, "%"),
        at_most(5.0),
    );
    let late = paired([&at(40, 20, 100)?, &at(35, 20, 100)?], ResponseTime, |high, low| (high - low) / 5.0)?;
    let claim = "Response grows exponentially with many clients (4.1.1)";
    let measure = "a client's cost from 35 to 40; twice that near 10 would count";
    claims.judge(claim, measure, (late, "s"), at_least(2.0 * slope.mean));
    let change = paired([&at(10, 20, 5)?, &at(10, 5, 5)?], ServiceAvailability, |high, low| 100.0 * (high - low))?;
    let measure = "its gain from 5 to 20 nodes under a limit of 5; 2 points would count";
    claims.judge("Nodes do not affect availability (5.2.2)", measure, (change, "points"), (-2.0, 2.0));
    Ok(())
}

fn identification(harness: &Harness<'_>, claims: &mut Claims) -> Result<()> {
    let fit = |seed: u32| {
        let scenario =
            harness.scenario("operating-point", &["run.replications=3", &format!("run.seed={}", 10 * seed)])?;
        study::identify(&scenario, &IdentifyOptions::default(), harness.progress)
    };
    let fits = (1..=if harness.quick { 2 } else { IDENTIFICATIONS }).map(fit).collect::<Result<Vec<_>>>()?;
    let mean = |of: &dyn Fn(&Identified) -> f64| {
        Jackknife::ratio(fits.iter().map(|fit| (of(fit), 1.0))).map_or(plain(f64::NAN), |mean| mean.estimate())
    };
    let claim = "First-order models fit to 86.5% and 87.9% (7.2.1)";
    let training = mean(&|fit| fit.score().training.unwrap_or(0.0));
    claims.judge(claim, "one model of both inputs, on three merged runs", (training, "%"), at_least(near(86.5).0));
    let held_out = mean(&|fit| fit.score().held_out.unwrap_or(0.0));
    claims.judge("", "on steps that it was not fitted to", (held_out, "%"), at_least(near(86.5).0));
    for (channel, input, dead_time, lag) in [(0, "Nodes", 150.0, 355.0), (1, "Clients", 240.0, 129.0)] {
        let claim = format!("{input} act after {dead_time} s, with a lag of {lag} s (7.5)");
        claims.judge(&claim, "the dead time", (mean(&|fit| fit.channels[channel].dead_time), "s"), near(dead_time));
        claims.judge("", "the time constant", (mean(&|fit| fit.channels[channel].time_constant), "s"), near(lag));
    }
    Ok(())
}

fn feedback(harness: &Harness<'_>, claims: &mut Claims) -> Result<()> {
    let printed = harness.day("load-step", &["control.law=Pi(kp: 0.0012372, ki: 0.25584)"])?;
    let pole = printed.model().instability().map_or(0.0, |found| found.largest_pole);
    let claim = "The printed PI gains are stable (7.3.2.1)";
    claims.judge(claim, "the largest pole on the thesis's model", (plain(pole), ""), at_most(1.0));
    let mut fewer = |claim: &str, measure: &str, scenario: &str, laws: [&str; 2], factor: f64| {
        let runs = [under(harness, scenario, laws[0], &[])?, under(harness, scenario, laws[1], &[])?];
        let ratio = paired(runs.each_ref(), Reconfigurations, |timed, events| timed / events)?;
        claims.judge(claim, measure, (ratio, "times fewer"), at_least(factor));
        Ok::<_, Error>(())
    };
    fewer("Events halve the reconfigurations (7.3.2.2)", "10 to 15 clients", "load-step", [SWAPPED, "EventPi"], 2.0)?;
    let laws = [SWAPPED_DYNAMIC, EVENT_DYNAMIC];
    fewer("So does feedforward on events (7.3.3.2)", "10 to 20 clients", "load-doubling", laws, 2.0)?;
    let laws = [SWAPPED_DYNAMIC, EVENT_STATIC];
    fewer("Up to 30 times fewer under a varying load (7.3.3.2)", "`jitter`", "jitter", laws, 30.0)?;
    let [timed, events] =
        laws.map(|law| study::linear(&harness.day("jitter", &[&format!("control.law={law}")])?, None));
    let ratio = timed?.metrics[&Reconfigurations] / events?.metrics[&Reconfigurations];
    claims.judge("", "`jitter` on the linear plant", (plain(ratio), "times fewer"), at_least(30.0));

    let doubled = |law: &str, boot: &str| under(harness, "load-doubling", law, &[boot]).map(|run| minutes_over(&run));
    let claim = "Feedforward keeps the SLO at all times when clients double (7.3.3.1)";
    let law = "Pi(feedforward: Dynamic)";
    claims.judge(claim, "time over it", doubled(law, "cluster.boot=30")?, at_most(0.0));
    claims.judge("", "with a boot of 5 minutes", doubled(law, "cluster.boot=300")?, at_most(0.0));
    let runs = [under(harness, "load-doubling", law, &[])?, under(harness, "load-doubling", "Pi", &[])?];
    let saved = paired(runs.each_ref(), Metric::SloViolationTime, |with, without| 100.0 * (1.0 - with / without))?;
    let measure = "the share of the violation that it removes; half would count";
    claims.judge("Feedforward does much better than feedback alone (7.3.3.1)", measure, (saved, "%"), at_least(50.0));
    Ok(())
}

fn guardians(harness: &Harness<'_>, claims: &mut Claims) -> Result<()> {
    let stretch = ["run.warmup=Time(\"90min\")", "run.until=Time(\"180min\")"];
    let [performance, availability] = GUARDIANS.map(|(_, law)| under(harness, "guardians", law, &stretch));
    let (performance, availability) = (performance?, availability?);
    let [response, admitted] = [(ResponseTime, 1.0, "s"), (ServiceAvailability, 100.0, "%")]
        .map(|(metric, factor, unit)| move |run: &Run| (scaled(run, metric, factor).0, unit));
    let claim = "The performance guardian keeps 125 s when 40 nodes are too few (7.3.4)";
    claims.judge(claim, "its mean response to 35 clients", response(&performance), at_most(SLO_SECONDS));
    claims.judge("It gives up availability", "below 90%", admitted(&performance), at_most(90.0));
    claims.judge(
        "The availability guardian keeps 90% (7.3.4)",
        "its availability",
        admitted(&availability),
        at_least(90.0),
    );
    claims.judge("It gives up response time", "above 125 s", response(&availability), at_least(SLO_SECONDS));
    let modest = [stretch[0], stretch[1], "workload.arrivals.count=Steps([(0, 10), (3600, 14)])"];
    let nodes = scaled(&under(harness, "guardians", GUARDIANS[0].1, &modest)?, Metric::NodesUp, 1.0);
    claims.judge(
        "Four more clients use up 40 nodes (7.3.4)",
        "the mean size at 14 clients",
        nodes,
        at_least(near(40.0).0),
    );
    Ok(())
}

const LAWS: [&str; 12] = [
    "Pi",
    "Pi(feedforward: Static)",
    "Pi(feedforward: Dynamic)",
    "Pi(feedforward: Static, adaptation: On)",
    SWAPPED,
    SWAPPED_DYNAMIC,
    "EventPi",
    EVENT_STATIC,
    "Threshold",
    "Hpa",
    "Hpa(signal: ClientsPerNode)",
    "Hpa(signal: ResponseTime)",
];

pub(super) fn study(harness: &Harness<'_>) -> Result<Folder> {
    let mut claims = Claims::default();
    for part in [steady_state, identification, feedback, guardians] {
        part(harness, &mut claims)?;
    }
    let mut folder = Folder::new("Berekmeri's claims, measured");
    folder.say(
        "The cluster is the simulated testbed of `scenarios/control/`. Its parameters were chosen to match the thesis's \
         three gains, so those rows check the calibration. A claim that fails here may still have held on the thesis's \
         real cluster, whose software and noise we do not have. A claim holds if the whole 95% interval is within 10% of \
         its figure, or on the right side of its bound. The printed gains are unstable, so loops use the stable ones \
         described in [Control](../../docs/reference/control.md).",
    );
    folder.table(&["Claim", "Measure", "Measured", "Verdict"], claims.0);
    folder.say("## The laws side by side");
    folder.say(
        "Each cell is minutes over the SLO / node-hours / reconfigurations, with the 95% half-width of the first.",
    );
    let scenarios = ["load-step", "load-doubling", "day", "jitter", "drift"];
    let cell = |law: &str, scenario: &str| {
        let run = under(harness, scenario, law, &[])?;
        let over = run.results.marked(Metric::SloViolationTime).expect("each of them has an SLO");
        let minutes = over.map(|seconds| seconds / 60.0);
        let [hours, changes] = [NodeHours, Reconfigurations].map(|metric| scaled(&run, metric, 1.0).0.mean);
        Ok(format!("{} / {} / {changes:.0}", with_half_width(minutes, 1), format::number(hours.round())))
    };
    let row =
        |law: &str| [Ok(format!("`{law}`"))].into_iter().chain(scenarios.map(|scenario| cell(law, scenario))).collect();
    folder.table(&[&["Law"], &scenarios[..]].concat(), LAWS.into_iter().map(row).collect::<Result<Vec<_>>>()?);
    Ok(folder)
}
