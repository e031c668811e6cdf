//! How often the intervals and bounds that a run shows hold the truth, and how often a right model is refuted.
//!
//! ```text
//! cargo run --release --example coverage [PART_OF_A_NAME [SEEDS [FIRST_SEED]]]
//! ```
//!
//! The truth is what the exact models say, for every metric that they give, or what a case states. Seeds from 1 on
//! were used to choose the rules' thresholds, so the default is 100 seeds from 1001 on.

use std::collections::BTreeMap;
use std::error::Error;

use sim_mapreduce::Metric;
use sim_mapreduce::experiment::{Marked, Precision};
use sim_scenarios::study::{self, Outcome, RunOptions, TOLERANCE};
use sim_scenarios::{Scenario, Setting};

struct Case {
    name: &'static str,
    /// A built-in scenario, and its changes. `rate` and `work` are short for their paths.
    base: &'static str,
    settings: &'static [&'static str],
    /// The mean response time, where no exact model gives it.
    response: Option<f64>,
    precision: Option<f64>,
}

const fn case(name: &'static str, base: &'static str, settings: &'static [&'static str]) -> Case {
    Case { name, base, settings, response: None, precision: None }
}

impl Case {
    const fn truth(self, response: f64) -> Self {
        Self { response: Some(response), ..self }
    }

    const fn precision(self, relative: f64) -> Self {
        Self { precision: Some(relative), ..self }
    }
}

const SHORT: &str = "run.until=Jobs(10000)";
const ONE_CLIENT: &str = "workload.arrivals=Clients(count: 1)";
const MONTHLY_OUTAGE: &str = r#"failures=(uptime: Exp(mean: "30days"), repair: Exp(mean: "1h"), recovery: Resume)"#;
const RARE_OUTAGES: &str = "failures=(uptime: Exp(mean: 60000), repair: Exp(mean: 1000), crews: 1, recovery: Resume)";

#[rustfmt::skip]
const CASES: &[Case] = &[
    case("open: M/M/1 at 0.9", "mm1", &[]),
    case("open: M/M/1 at 0.9, to 1%", "mm1", &[]).precision(0.01),
    case("open: M/D/1 at 0.98", "mm1", &["rate=0.98", "work=1"]),
    case("open: log-normal work, cv 3", "mm1", &["rate=0.8", "work=LogNormal(mean: 1, cv: 3)"]),
    case("open: work of two values, to 1%", "mm1", &["rate=0.4", "work=Empirical([0.1, 1.4])"]).precision(0.01),
    case("open: M/M/1/60 at 0.9", "mm1", &["admission.max_jobs=60"]),
    case("open: Pareto 2.5", "mm1", &["rate=0.5", "work=Pareto(shape: 2.5, mean: 1)"]),
    case("open: Pareto sessions", "mm1", &["workload.arrivals=Sessions(rate: 0.05, jobs: Pareto(shape: 1.2, mean: 10), think: 0)"]).truth(2.003),
    case("open: ten failing nodes, to 1%", "ke-three-nodes", &["cluster.nodes=10", "run=()"]).precision(0.01),
    case("open, slow: an outage a month", "mm1", &["rate=0.5", MONTHLY_OUTAGE]).truth(12.006),
    case("open, slow: M/M/1 at 0.999", "mm1", &["rate=0.999"]),
    case("ordinary: M/M/1 at 0.9, 10,000 jobs", "mm1", &[SHORT]),
    case("ordinary: ke-three-nodes", "ke-three-nodes", &[]),
    case("relaxation: M/M/1 at 0.95, 10,000 jobs", "mm1", &["rate=0.95", SHORT]),
    case("relaxation: M/M/1 at 0.9, 2,000 jobs", "mm1", &["run.until=Jobs(2000)"]),
    case("relaxation: M/M/1 at 0.9, 1,000 runs of 200 jobs", "mm1", &["run=(until: Jobs(200), warmup: Jobs(100), replications: 1000)"]),
    case("relaxation: M/M/20 at 0.98, 10,000 jobs", "mm1", &["rate=19.6", "cluster.nodes=20", SHORT]),
    case("relaxation: M/M/1/300 at 1, 10,000 jobs", "mm1", &["rate=1", "admission.max_jobs=300", SHORT]),
    case("relaxation: M/M/2000 at 0.5, still filling", "mm1", &["rate=1000", "cluster.nodes=2000", "run=(until: Jobs(5000), warmup: Jobs(200))"]),
    case("precision: M/M/1 at 0.98, 10,000 jobs, to 5%", "mm1", &["rate=0.98", SHORT]).precision(0.05),
    case("precision: M/M/1 at 0.9, 500 jobs, to 3%", "mm1", &["run.until=Jobs(500)"]).precision(0.03),
    case("tails: Pareto 2.1", "mm1", &["rate=0.5", "work=Pareto(shape: 2.1, mean: 1)", SHORT]),
    case("tails: Pareto 3, 10,000 jobs", "mm1", &["rate=0.5", "work=Pareto(shape: 3, mean: 1)", SHORT]),
    case("tails: Pareto 4, 10,000 jobs", "mm1", &["rate=0.5", "work=Pareto(shape: 4, mean: 1)", SHORT]),
    case("tails: log-normal, cv 10", "mm1", &["rate=0.5", "work=LogNormal(mean: 1, cv: 10)", SHORT]),
    case("tails: log-normal, cv 2, 10,000 jobs", "mm1", &["rate=0.5", "work=LogNormal(mean: 1, cv: 2)", SHORT]),
    case("tails: Weibull 0.4, 10,000 jobs", "mm1", &["rate=0.5", "work=Weibull(shape: 0.4, mean: 1)", SHORT]),
    case("tails: one job in 100,000 is huge, 10,000 jobs", "mm1", &["rate=0.5", "work=Mix([(99999, Exp(mean: 1)), (1, 300)])", SHORT]),
    case("tails: Pareto 1.4 on a shared core, 10,000 jobs", "processor-sharing", &["work=Pareto(shape: 1.4, mean: 0.5)", "rate=1", SHORT]),
    case("infinite: Pareto 2", "mm1", &["rate=0.1", "work=Pareto(shape: 2, mean: 1)", SHORT]).truth(f64::INFINITY),
    case("infinite: log-normal work that restarts", "mm1", &[ONE_CLIENT, "work=LogNormal(mean: 1, cv: 1)", "failures=(uptime: Exp(mean: 10), repair: Exp(mean: 1))", SHORT]).truth(f64::INFINITY),
    case("tails: exponential work that restarts", "mm1", &[ONE_CLIENT, "failures=(uptime: Exp(mean: 1.4), repair: Exp(mean: 0.1))", SHORT]),
    case("outages: rare and long", "ke-three-nodes", &["rate=0.5", RARE_OUTAGES, "run.until=Jobs(100000)"]),
    case("outages: 10 in a run", "mm1", &["rate=0.5", "failures=(uptime: Exp(mean: 32000), repair: Exp(mean: 50), recovery: Resume)", SHORT]),
    case("outages: 100 in a run", "mm1", &["rate=0.5", "failures=(uptime: Exp(mean: 3200), repair: Exp(mean: 20), recovery: Resume)", SHORT]),
    case("outages: log-normal repairs", "mm1", &["rate=0.5", "failures=(uptime: Exp(mean: 200), repair: LogNormal(mean: 2, cv: 4), recovery: Resume)", SHORT]),
    case("outages: ke-three-nodes, 2,000 jobs", "ke-three-nodes", &["run.until=Jobs(2000)", "run.warmup=Jobs(1000)", "admission.max_jobs=100"]),
    case("outages: ke-three-nodes, 30,000 jobs", "ke-three-nodes", &["run.until=Jobs(30000)", "admission.max_jobs=100"]),
    case("rejections: M/M/1/35 at 0.8, 10,000 jobs", "mm1", &["rate=0.8", "admission.max_jobs=35", SHORT]),
    case("rejections: M/M/1/25 at 0.8, 10,000 jobs", "mm1", &["rate=0.8", "admission.max_jobs=25", SHORT]),
    case("nodes: in step", "mm1", &["rate=0.5", "cluster.nodes=3", "failures=(uptime: Uniform(low: 999, high: 1001), repair: 100, recovery: Resume)", SHORT]),
    case("nodes: Erlang uptimes, 10,000 jobs", "mm1", &["rate=0.5", "cluster.nodes=3", "failures=(uptime: Erlang(k: 30, mean: 1000), repair: 100, recovery: Resume)", SHORT]),
    case("nodes: 200 slow ones, 10,000 jobs", "mm1", &["rate=5", "cluster.nodes=200", "failures=(uptime: Exp(mean: 5000), repair: Exp(mean: 500), recovery: Resume)", SHORT]),
    case("nodes: Weibull uptimes, 10,000 jobs", "mm1", &["rate=0.5", "cluster.nodes=20", "failures=(uptime: Weibull(shape: 0.5, mean: 5000), repair: Exp(mean: 50), recovery: Resume)", SHORT]),
    case("clock: work of 10 µs, days apart", "mm1", &["rate=1e-6", "work=Exp(mean: 1e-5)", "run.until=Jobs(100000)"]),
];

/// For intervals and for bounds, the seeds that showed one and those in which it held.
#[derive(Default)]
struct Tally([(u32, u32); 2]);

impl Tally {
    fn add(&mut self, found: Marked, truth: f64) {
        let holds = found.low.is_none_or(|low| low <= truth * (1.0 + 1e-9))
            && found.high.is_none_or(|high| truth * (1.0 - 1e-9) <= high);
        let (shown, held) = &mut self.0[usize::from(found.doubtful)];
        (*shown, *held) = (*shown + 1, *held + u32::from(holds));
    }

    fn misses(&self) -> u32 {
        self.0.iter().map(|(shown, held)| shown - held).sum()
    }
}

fn setting(text: &str) -> Result<Setting, Box<dyn Error>> {
    let (path, value) = text.split_once('=').ok_or("a setting has a path and a value")?;
    let path = match path {
        "rate" => "workload.arrivals.rate",
        "work" => "workload.jobs[0].map.work",
        path => path,
    };
    Ok(Setting::new(path, value))
}

fn study(case: &Case, first: u32, seeds: u32) -> Result<(), Box<dyn Error>> {
    let settings: Vec<_> = case.settings.iter().map(|text| setting(text)).collect::<Result<_, _>>()?;
    let (scenario, mut options) = (Scenario::load(case.base, &settings)?, RunOptions::default());
    options.precision = case.precision.map(|relative| Precision::new(Metric::ResponseTime, relative, 4096));
    let solved = study::solve(&scenario).solutions.models;
    let exact = solved.iter().filter(|model| model.exact).flat_map(|model| model.metrics.clone());
    let truths: BTreeMap<_, _> = exact.chain(case.response.map(|truth| (Metric::ResponseTime, truth))).collect();
    let (mut tallies, mut refuted, is_open) = (BTreeMap::<Metric, Tally>::new(), 0, scenario.model().chooses_length());
    for seed in first..first + seeds {
        let scenario = scenario.with(&[Setting::new("run.seed", seed)])?;
        let run = if is_open {
            study::run(&scenario, &options, &())?
        } else {
            let validation = study::validate(&scenario, &[], TOLERANCE, &options, &())?;
            refuted += u32::from(validation.has_failed());
            validation.run
        };
        for (metric, &truth) in &truths {
            run.metrics[metric].iter().for_each(|&found| tallies.entry(*metric).or_default().add(found, truth));
        }
    }
    let response = tallies.remove(&Metric::ResponseTime).unwrap_or_default();
    let [intervals, bounds] =
        response.0.map(|(shown, held)| if shown > 0 { format!("{held} of {shown}") } else { String::new() });
    let worst = tallies.iter().max_by_key(|(_, tally)| tally.misses()).filter(|(_, tally)| tally.misses() > 0);
    let worst = worst.map(|(metric, tally)| format!("{} `{metric}`", tally.misses())).unwrap_or_default();
    let refuted = if is_open { String::new() } else { refuted.to_string() };
    println!("| {} | {intervals} | {bounds} | {worst} | {refuted} | {seeds} |", case.name);
    Ok(())
}

fn main() -> Result<(), Box<dyn Error>> {
    let mut arguments = std::env::args().skip(1);
    let part = arguments.next().unwrap_or_default();
    let mut number = |default: u32| arguments.next().map_or(Ok(default), |number| number.parse());
    let (seeds, first) = (number(100)?, number(1001)?);
    let cases: Vec<_> = CASES.iter().filter(|case| case.name.contains(&part)).collect();
    if cases.is_empty() {
        return Err(format!("no case has {part:?} in its name").into());
    }
    println!("| Case | Intervals that held | Bounds that held | Most misses of another metric | Refuted | Seeds |");
    println!("|---|--:|--:|---|--:|--:|");
    cases.into_iter().try_for_each(|case| study(case, first, seeds))
}
