//! Traces, recorded levels, predictions and measurements.

use std::fs;

use proptest::prelude::*;
use sim_scenarios::Scenario;
use sim_scenarios::study::{self, IdentifyOptions};

use crate::damage;
use crate::trial::{exercise, fuzz, report};

fn damaged(samples: &[&str]) -> impl Strategy<Value = String> + use<> {
    let european = samples.iter().map(|text| format!("A title\r\n\r\n{}", text.replace(',', ";").replace('.', ",")));
    damage::text(samples.iter().map(|&text| text.to_owned()).chain(european).collect())
}

fn run_with_table(folder: &std::path::Path, table: &str, scenario: &str) -> sim_scenarios::Result<()> {
    fs::write(folder.join("t.csv"), table).unwrap();
    fs::write(folder.join("a.ron"), scenario).unwrap();
    exercise(&Scenario::load(folder.join("a.ron"), &[])?)
}

#[test]
fn traces() {
    let samples = [
        "submit,class,maps,map_work (min),reduces,shuffle_work,reduce_work\n0,\"é \"\"t\"\"\",4,0.5,1,4,6\n0:01:30,q,2,2s,0,,\n",
        "submit,input (MB),shuffle_bytes,output_bytes\n2024-03-13 10:00:00,250,15MB,5e6\n2024-03-14T09:00:00Z,1,,400\n",
        "job0\t10\t10\t25000000\t15000000\t5000000\njob1\t20\t10\t1000\t0\t5000000\n",
    ];
    fuzz(300, damaged(&samples), |folder, table| {
        run_with_table(folder, &table, "(workload: (arrivals: Trace(path: \"t.csv\")), cluster: (nodes: 3))")
    });
}

#[test]
fn levels() {
    let samples = [
        "time,load (jobs/min)\n0,2\n30,null\n60,4.5\n",
        "Date,load\n3/13/2024 11:30 PM,1\n3/13/2024 11:31 PM,3\n",
        "timestamp,load\n1700000000000,1\n1700000060000,2\n",
    ];
    let levels = [["CSV", "1", "2"], ["0.1", "CSV", "2"], ["0.1", "1", "CSV"]];
    fuzz(
        200,
        (damaged(&samples), proptest::sample::select(levels.to_vec())),
        |folder, (table, [rate, scale, nodes])| {
            let workload =
                format!("arrivals: Poisson(rate: {rate}), scale: {scale}, jobs: [(map: (tasks: 1, work: 1))]");
            let scenario = format!("(workload: ({workload}), cluster: (nodes: {nodes}))");
            run_with_table(folder, &table, &scenario.replace("CSV", "Csv(path: \"t.csv\")"))
        },
    );
}

#[test]
fn predictions() {
    let sample = "model,workload.arrivals.rate,response_time (ms),cpu_utilization,throughput,exact\n\
                  mine,0.5,2000,50%,30/min,true\nmine,0.75,4.5s,0.75,,no\n";
    fuzz(100, damaged(&[sample]), |folder, table| {
        fs::write(folder.join("t.csv"), table).unwrap();
        let mut scenario = Scenario::load("mm1", &["run=(until: Time(50), replications: 2)".parse()?])?;
        let plans = study::read_predictions(&folder.join("t.csv"), &mut scenario)?;
        let mut options = study::SweepOptions::default();
        options.mode = study::Mode::Both;
        study::sweep(&scenario, &plans, &options, &crate::trial::Slices::new(40)).map(|sweep| report(&sweep))
    });
}

fn step_responses() -> String {
    let (mut table, mut response) = ("time,nodes,clients,response_time\n".to_owned(), 100.0);
    for step in 0..60 {
        let (nodes, clients) = (step / 6 % 2 * 5, step / 4 % 2 * 3);
        table += &format!("{},{},{},{response:.2}\n", 30 * step, 20 + nodes, 10 + clients);
        response = 40.0 + 0.6 * response - 1.5 * f64::from(nodes) + 2.0 * f64::from(clients);
    }
    table
}

fn identify(folder: &std::path::Path, table: String) -> sim_scenarios::Result<()> {
    fs::write(folder.join("t.csv"), table).unwrap();
    study::identify_from_csv(&[folder.join("t.csv")], &IdentifyOptions::default()).map(|outcome| report(&outcome))
}

#[test]
fn measurements() {
    fuzz(40, damaged(&[&step_responses()]), identify);
}

#[test]
fn the_largest_number_does_not_hang_a_plot() {
    fuzz(1, Just(step_responses().replace("1380,25,", "1380,1.7e308,")), identify);
}
