//! Times mrsim, with every statistic on, beside each peer on each workload, on one thread.
//!
//! `cargo bench -p mrsim-benches` runs all workloads; add `-- w3` for one.

use std::error::Error;
use std::path::Path;

use cpu_time::ProcessTime;
use mrsim_benches::{Engine, Workload};
use sim_mapreduce::Metric;
use sim_mapreduce::experiment::Experiment;
use sim_mapreduce::model::{Model, Until};
use sim_scenarios::Scenario;

/// The contenders take turns this often, so that a busy spell of the machine hits them all.
const ROUNDS: usize = 3;

/// The peers draw other numbers than mrsim, so their means differ by chance, but by less than this.
const TOLERANCE: f64 = 0.08;

/// What one contender took and found.
#[derive(Default)]
struct Timing {
    seconds: Vec<f64>,
    mean_response: f64,
}

impl Timing {
    fn time(&mut self, simulate: impl FnOnce() -> f64) {
        let start = ProcessTime::now();
        self.mean_response = simulate();
        self.seconds.push(start.elapsed().as_secs_f64());
        self.seconds.sort_by(f64::total_cmp);
    }

    fn median(&self) -> f64 {
        self.seconds[self.seconds.len() / 2]
    }
}

fn mrsim(model: &Model) -> f64 {
    let results = Experiment::new(model).run().expect("the workloads run to their end");
    results.estimate(Metric::ResponseTime).expect("jobs completed").mean
}

fn compare(workload: Workload) -> Result<(), Box<dyn Error>> {
    let name = workload.name();
    let path = Path::new(env!("CARGO_MANIFEST_DIR")).join(format!("workloads/{name}.ron"));
    let model = Scenario::load(path, &[])?.model().clone();
    let Until::Jobs(jobs) = model.run.until else { return Err(format!("{name} must end at a number of jobs").into()) };

    let (mut ours, mut peers) = (Timing::default(), Engine::ALL.map(|engine| (engine, Timing::default())));
    for _ in 0..ROUNDS {
        ours.time(|| mrsim(&model));
        peers.iter_mut().for_each(|(engine, timing)| timing.time(|| workload.simulate(*engine, jobs)));
    }

    let print = |who: &str, timing: &Timing| {
        let (rate, ratio) = (jobs as f64 / timing.median(), timing.median() / ours.median());
        println!("{name:10}{who:12}{:14.4}{rate:18.0}{ratio:14.2}", timing.mean_response);
    };
    print("mrsim", &ours);
    for (engine, timing) in &peers {
        print(&format!("{engine:?}").to_lowercase(), timing);
        if (timing.mean_response / ours.mean_response - 1.0).abs() > TOLERANCE {
            return Err(format!("mrsim and its peer disagree on the mean response time of {name}").into());
        }
    }
    Ok(())
}

fn main() -> Result<(), Box<dyn Error>> {
    rayon::ThreadPoolBuilder::new().num_threads(1).use_current_thread().build_global()?;
    // Cargo adds `--bench` to the names.
    let names: Vec<_> = std::env::args().skip(1).filter(|argument| !argument.starts_with('-')).collect();
    let known = Workload::ALL.map(Workload::name);
    if let Some(name) = names.iter().find(|name| !known.contains(&name.as_str())) {
        return Err(format!("no workload is named {name}; choose from {}", known.join(", ")).into());
    }
    println!(
        "{:10}{:12}{:>14}{:>18}{:>14}",
        "workload", "simulator", "mean response", "jobs/CPU-second", "mrsim's ratio"
    );
    let is_chosen = |workload: &Workload| names.is_empty() || names.iter().any(|name| name == workload.name());
    Workload::ALL.into_iter().filter(is_chosen).try_for_each(compare)
}
