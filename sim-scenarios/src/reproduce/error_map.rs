//! Where the product form, which takes the queue and the failures as independent, goes wrong.

use plotters::style::RGBColor;
use sim_mapreduce::Metric::ResponseTime;

use super::{Folder, Harness, predicted};
use crate::Result;
use crate::output::format::percent;
use crate::report::figure::{Axis, Figure, Panel, Tile};
use crate::study::{Mode, Point};

const LOADS: [f64; 9] = [0.1, 0.2, 0.3, 0.4, 0.5, 0.6, 0.7, 0.8, 0.9];
const REPAIR_TIMES: [(f64, &str); 8] =
    [(0.01, "0.01"), (0.1, "0.1"), (1.0, "1"), (10.0, "10"), (1e2, "100"), (1e3, "1000"), (1e4, "1e4"), (1e5, "1e5")];
/// Jobs a second that three sound nodes can finish, in hundredths so that the rates come out round.
const CAPACITY: f64 = 525.0;

fn error(point: &Point, model: &str) -> f64 {
    predicted(point, model, ResponseTime) / predicted(point, "cluster-chain", ResponseTime) - 1.0
}

/// White for no error, to red at thirty times too high and to blue at thirty times too low.
fn shade(error: f64) -> RGBColor {
    let depth = (error.ln_1p().abs() / 30_f64.ln()).clamp(0.0, 1.0).powf(0.7);
    let [red, green, blue] = if error > 0.0 { [165.0, 45.0, 0.0] } else { [0.0, 70.0, 130.0] }
        .map(|full: f64| (250.0 + depth * (full - 250.0)) as u8);
    RGBColor(red, green, blue)
}

pub(super) fn study(harness: &Harness<'_>) -> Result<Folder> {
    let list = |values: Vec<String>| values.join(",");
    let failures = REPAIR_TIMES.map(|(time, _)| {
        format!("(uptime: Exp(mean: {}), repair: Exp(mean: {time}), crews: 1, recovery: Resume)", 10.0 * time)
    });
    let rates = LOADS.map(|load| ((10.0 * load).round() * CAPACITY / 1000.0).to_string());
    let axes =
        [format!("failures={}", list(failures.into())), format!("workload.arrivals.rate={}", list(rates.into()))];
    let sweep = harness.sweep(&harness.scenario("ke-three-nodes", &[])?, &[&axes[0], &axes[1]], Mode::Solve)?;

    let mut folder = Folder::new("The error of Ke's product form");
    folder.say(
        "Each cell is a model's mean response time against that of `cluster-chain`, which is exact. There are three nodes, one crew, map \
         and reduce rates of 3.5 a second and at most 500 jobs. Uptimes are ten times the repair times throughout, so every cell has the \
         same availability. Load is the arrival rate over what three sound nodes can finish.",
    );
    for (model, caption) in [
        (
            "ke-product-form",
            "`ke-product-form` is the limit of very slow repairs. With faster ones it is too high, because the queue never has the time to fill while nodes are down. At a load of 0.9 the nodes that are up on average cannot keep pace, and it is too low.",
        ),
        (
            "ke-stable-states",
            "`ke-stable-states` leaves out the states that cannot carry the load. That makes it too low where repairs are slow.",
        ),
    ] {
        let tiles = sweep.points.iter().enumerate().map(|(index, point)| {
            let (row, column, error) =
                ((index / LOADS.len()) as f64, (index % LOADS.len()) as f64, error(point, model));
            let text = if error.abs() < 0.005 {
                "0%".to_owned()
            } else {
                format!("{:+.0}%", 100.0 * error).replace('-', "−")
            };
            Tile {
                x: (column - 0.5, column + 0.5),
                y: (row - 0.5, row + 0.5),
                fill: shade(error),
                text,
                label: String::new(),
            }
        });
        let y = Axis::categories("mean repair time (s)", REPAIR_TIMES.map(|time| time.1.to_owned()), false);
        let x = Axis::categories("load", LOADS.map(|load| load.to_string()), false);
        folder.show(&Figure::new(model, caption, x, vec![Panel { y, tiles: tiles.collect(), ..Panel::default() }]));
    }
    let range = |model: &str| {
        let errors = || sweep.points.iter().map(|point| error(point, model));
        vec![
            format!("`{model}`"),
            percent(errors().fold(f64::INFINITY, f64::min)),
            percent(errors().fold(f64::NEG_INFINITY, f64::max)),
        ]
    };
    folder.table(
        &["Model", "Lowest error", "Highest error"],
        ["ke-product-form", "ke-stable-states", "ke-joint-chain"].map(range),
    );
    folder.say("The data is in `map.csv`.");
    folder.keep("map.csv", sweep, &[ResponseTime]);
    Ok(folder)
}
