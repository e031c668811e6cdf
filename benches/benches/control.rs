//! Times a replication of the testbed's day under each law, beside the same day at a fixed size.
//!
//! `cargo bench -p mrsim-benches --bench control`

use std::error::Error;

use cpu_time::ProcessTime;
use sim_mapreduce::experiment::Experiment;
use sim_scenarios::Scenario;

const SETTINGS: [&str; 7] = [
    "control=None",
    "control.law=Pi",
    "control.law=EventPi(feedforward: Static)",
    "control.law=Planner",
    "control.law=MrCtrl",
    "control.law=MrCtrl(band: 0)",
    "control.law=MrCtrl(band: 0, adaptation: On)",
];

fn main() -> Result<(), Box<dyn Error>> {
    println!("{:46}{:>22}{:>16}", "setting", "CPU ms a replication", "over no law");
    let mut without_law = None;
    for setting in SETTINGS {
        let scenario = Scenario::load("day", &[setting.parse()?])?;
        let start = ProcessTime::now();
        let replications = Experiment::new(scenario.model()).run()?.replications();
        let each = 1e3 * start.elapsed().as_secs_f64() / f64::from(replications);
        println!("{setting:46}{each:22.1}{:16.2}", each / *without_law.get_or_insert(each));
    }
    Ok(())
}
