//! Ke's model has one task a phase. How wrong is it when the same work comes as several maps and reduces?

use sim_mapreduce::Metric::ResponseTime;
use sim_mapreduce::theory::Chain;

use super::{Folder, Harness, predicted};
use crate::Result;
use crate::document::Provenance;
use crate::output::format::{count, number, percent, quote};
use crate::report::figure::{Axis, Figure, Mark, Panel, Series, plain};
use crate::study::{self, Mode, Point};

/// Maps and reduces.
const SHAPES: [(u32, u32); 5] = [(1, 1), (2, 1), (4, 2), (8, 2), (16, 4)];
/// Each load, and its arrival rate. Three sound nodes can finish 5.25 jobs a second.
const LOADS: [(f64, &str); 5] = [(0.1, "0.525"), (0.3, "1.575"), (0.5, "2.625"), (0.7, "3.675"), (0.9, "4.725")];
const KE: &str = "ke-joint-chain";

fn jobs((maps, reduces): (u32, u32)) -> String {
    let phase = |tasks: u32| format!("(tasks: {tasks}, work: Exp(rate: {}))", 3.5 * f64::from(tasks));
    format!("[(map: {}, reduce: {})]", phase(maps), phase(reduces))
}

fn error(point: &Point) -> f64 {
    predicted(point, KE, ResponseTime) / predicted(point, Chain::NAME, ResponseTime) - 1.0
}

pub(super) fn study(harness: &Harness<'_>) -> Result<Folder> {
    let shapes = &SHAPES[..if harness.quick { 2 } else { SHAPES.len() }];
    let settings = ["admission.max_jobs=30", "run.max_states=1e6"];
    let shaped = format!("workload.jobs={}", shapes.iter().copied().map(jobs).collect::<Vec<_>>().join(","));
    let loaded = format!("workload.arrivals.rate={}", LOADS.map(|load| load.1).join(","));
    let sweep = harness.sweep(&harness.scenario("ke-three-nodes", &settings)?, &[&shaped, &loaded], Mode::Solve)?;
    let rows =
        || shapes.iter().map(|(maps, reduces)| format!("{maps} + {reduces}")).zip(sweep.points.chunks(LOADS.len()));

    let mut folder = Folder::new("Ke's model on jobs of many tasks");
    folder.say(
        "Ke's chain gives each job one node for one exponential map phase and one exponential reduce phase. Here a job's work stays the \
         same, 1/3.5 s in each phase, and is split into more and more exponential tasks. `ke-joint-chain` sees no difference. \
         `generated-chain` is exact for each split. There are three failing nodes and one crew, as in `ke-three-nodes`, and at most 30 \
         jobs. Load is the arrival rate over what three sound nodes can finish.",
    );
    let series = rows().enumerate().flat_map(|(style, (shape, points))| {
        let errors = LOADS.iter().zip(points).map(|(load, point)| (load.0, plain(100.0 * error(point))));
        [Mark::Line, Mark::Points].map(|mark| Series::new(&shape, style, mark, errors.clone()).of(Provenance::Exact))
    });
    let panel = Panel { hlines: vec![0.0], ..Panel::new(Axis::new("error of Ke's model (%)"), series.collect()) };
    let caption = "The error of Ke's mean response time, for each number of maps + reduces.";
    folder.show(&Figure::new("error", caption, Axis::new("load"), vec![panel]));

    let titles = LOADS.map(|load| format!("Load {}", load.0));
    let header: Vec<_> = ["Maps + reduces"].into_iter().chain(titles.iter().map(String::as_str)).collect();
    let time = |point: &Point, model| format!("{} s", number(predicted(point, model, ResponseTime)));
    let of_ke =
        ["Ke's model".to_owned()].into_iter().chain(sweep.points[..LOADS.len()].iter().map(|point| time(point, KE)));
    let exact = rows().map(|(shape, points)| {
        let cells = points.iter().map(|point| format!("{} ({})", time(point, Chain::NAME), percent(error(point))));
        [shape].into_iter().chain(cells).collect()
    });
    folder.say("The exact mean response times, with the error of Ke's model:");
    folder.table(&header, [of_ke.collect()].into_iter().chain(exact));
    folder.say(
        "Ke's model is too high for jobs of several tasks, and most so at light load, where a job can spread over idle nodes. Under \
         heavy load the time is mostly spent in the queue, which depends on the work and little on how it is split.",
    );

    let (widest, rate) =
        (format!("workload.jobs={}", jobs(shapes[shapes.len() - 1])), format!("workload.arrivals.rate={}", LOADS[2].1));
    let length = harness.jobs(50_000);
    let check = [&settings[..], &[&widest, &rate, &length]].concat();
    let states = study::generate(&harness.scenario("ke-three-nodes", &check)?, harness.progress)?.states();
    folder.say(format_args!(
        "The chain of the last row has {} states. As a check on it, simulation at a load of 0.5 gives {}. The data is in `tasks.csv`.",
        count(states as u64),
        quote(harness.run("ke-three-nodes", &check)?.metrics[&ResponseTime], "s"),
    ));
    folder.keep("tasks.csv", sweep, &[ResponseTime]);
    Ok(folder)
}
