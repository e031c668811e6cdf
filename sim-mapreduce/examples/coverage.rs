//! How often the 95% intervals cover the true mean and p99 of M/M/1 at load 0.9.
//!
//! ```text
//! cargo run --release -p sim-mapreduce --example coverage [CASE [SEEDS]]
//! ```
//!
//! All four cases, over the usual 200 seeds, come to more than four billion jobs.

use std::error::Error;

use sim_core::{Distribution, Level};
use sim_mapreduce::Metric;
use sim_mapreduce::experiment::{Experiment, Precision, Results};
use sim_mapreduce::model::{Arrivals, JobClass, MapPhase, Model, Spec, Until};

const LOAD: f64 = 0.9;

/// Response times in M/M/1 are exponential, with this mean.
const MEAN: f64 = 1.0 / (1.0 - LOAD);
const TRUTHS: [(Metric, f64); 2] =
    [(Metric::ResponseTime, MEAN), (Metric::ResponseTimeP99, MEAN * 2.0 * std::f64::consts::LN_10)];

struct Case {
    name: &'static str,
    jobs: u64,
    replications: u32,
    precision: Option<f64>,
}

const DEFAULTS: Case = Case { name: "defaults", jobs: 100_000, replications: 16, precision: None };
const CASES: [Case; 4] = [
    Case { name: "10000-jobs", jobs: 10_000, ..DEFAULTS },
    DEFAULTS,
    Case { name: "64-replications", replications: 64, ..DEFAULTS },
    Case { name: "precision", precision: Some(0.01), ..DEFAULTS },
];

impl Case {
    fn run(&self, seed: u64) -> Result<Results, Box<dyn Error>> {
        let job = JobClass::new("job", MapPhase::new(Distribution::one(), Distribution::exponential(1.0)?));
        let mut spec = Spec::new(Arrivals::Poisson { rate: Level::fixed(LOAD) }, vec![job], Level::fixed(1));
        (spec.run.until, spec.run.replications, spec.run.seed) = (Until::Jobs(self.jobs), self.replications, seed);
        let precision = self.precision.map(|relative| Precision::new(Metric::ResponseTime, relative, 10_000));
        Ok(Experiment::new(&Model::new(spec)?).precision(precision).run()?)
    }
}

/// Sums over the seeds, for one metric.
#[derive(Clone, Copy, Default)]
struct Tally {
    too_low: f64,
    too_high: f64,
    error: f64,
    half_width: f64,
}

fn study(case: &Case, seeds: u32) -> Result<(), Box<dyn Error>> {
    let (mut tallies, mut replications, mut warned) = ([Tally::default(); 2], 0, 0);
    for seed in 1..=seeds {
        let results = case.run(seed.into())?;
        replications += results.replications();
        warned += u32::from(!results.warnings().is_empty());
        for (tally, (metric, truth)) in tallies.iter_mut().zip(TRUTHS) {
            let estimate = results.estimate(metric).ok_or("no estimate")?;
            let (low, high) = estimate.interval().ok_or("no interval")?;
            tally.too_low += f64::from(high < truth);
            tally.too_high += f64::from(low > truth);
            tally.error += estimate.mean / truth - 1.0;
            tally.half_width += (high - low) / 2.0 / truth;
        }
    }
    let percent = |sum: f64| 100.0 * sum / f64::from(seeds);
    for (tally, (metric, _)) in tallies.into_iter().zip(TRUTHS) {
        println!(
            "| {} | `{metric}` | {:.1}% | {:.1}% | {:.1}% | {:+.2}% | {:.2}% | {:.0} | {warned} |",
            case.name,
            100.0 - percent(tally.too_low + tally.too_high),
            percent(tally.too_low),
            percent(tally.too_high),
            percent(tally.error),
            percent(tally.half_width),
            f64::from(replications) / f64::from(seeds),
        );
    }
    Ok(())
}

fn main() -> Result<(), Box<dyn Error>> {
    let mut arguments = std::env::args().skip(1);
    let (name, seeds) = (arguments.next(), arguments.next().map_or(Ok(200), |seeds| seeds.parse())?);
    let cases: Vec<_> = CASES.iter().filter(|case| name.as_ref().is_none_or(|name| name == case.name)).collect();
    if cases.is_empty() {
        return Err(format!("the cases are {}", CASES.map(|case| case.name).join(", ")).into());
    }
    println!("| Case | Metric | Covered | Too low | Too high | Mean error | Half-width | Replications | Warned |");
    println!("|---|---|--:|--:|--:|--:|--:|--:|--:|");
    cases.into_iter().try_for_each(|case| study(case, seeds))
}
