//! The experiments behind the figures of Berekmeri (2015), on the simulated testbed.

use sim_mapreduce::cluster::Simulation;
use sim_mapreduce::control::linear::PlantModel;
use sim_mapreduce::control::{Adaptation, AdaptiveModel, Journal};

use super::{Folder, Harness};
use crate::document::Provenance;
use crate::report::closed_loop::{self, Trajectory, spread};
use crate::report::figure::{Axis, Figure, Mark, Panel, Series, plain};
use crate::report::over_time::{column, timeline};
use crate::study::{self, IdentifyOptions};
use crate::{Error, Result};

pub(super) const SWAPPED: &str = "Pi(preset: Swapped)";
pub(super) const SWAPPED_DYNAMIC: &str = "Pi(preset: Swapped, feedforward: Dynamic)";
pub(super) const EVENT_DYNAMIC: &str = "EventPi(feedforward: Dynamic)";
pub(super) const EVENT_STATIC: &str = "EventPi(feedforward: Static)";
pub(super) const GUARDIANS: [(&str, &str); 2] = [
    ("performance guardian", "MrCtrl(preset: PerformanceGuardian)"),
    ("availability guardian", "MrCtrl(preset: AvailabilityGuardian)"),
];

/// The figure's number, its scenario, and what it shows.
const OPEN_LOOP: [(&str, &str, &str); 5] = [
    ("4.2", "clients-ramp", "More clients on 20 nodes."),
    ("4.3", "nodes-ramp", "More nodes for 10 clients."),
    ("4.4 and 5.4", "limit-ramp", "A rising limit for 10 clients on 20 nodes."),
    ("5.2", "limited-clients-ramp", "More clients against a limit of 10."),
    ("5.3", "limited-nodes-ramp", "More nodes under a limit of 5."),
];

/// Likewise, with a label and a law for each curve.
type Loops = (&'static str, &'static str, &'static str, &'static [(&'static str, &'static str)]);

const CLOSED_LOOP: [Loops; 7] = [
    ("7.9", "load-step", "PI feedback, with both stable sets of gains.", &[("smooth", "Pi"), ("swapped", SWAPPED)]),
    (
        "7.10",
        "load-step",
        "Event-based feedback, beside PI with the same gains.",
        &[("EventPi", "EventPi"), ("Pi", SWAPPED)],
    ),
    (
        "7.11",
        "load-doubling",
        "PI with and without feedforward.",
        &[("dynamic feedforward", "Pi(feedforward: Dynamic)"), ("feedback alone", "Pi")],
    ),
    (
        "7.12",
        "load-doubling",
        "Dynamic feedforward, on events and at every sample.",
        &[("EventPi", EVENT_DYNAMIC), ("Pi", SWAPPED_DYNAMIC)],
    ),
    (
        "7.13",
        "small-and-large-steps",
        "Static feedforward on events.",
        &[("", "EventPi(feedforward: Static, feedforward_level: 4)")],
    ),
    (
        "7.14",
        "jitter",
        "A load that changes at every sample.",
        &[("Pi, dynamic feedforward", SWAPPED_DYNAMIC), ("EventPi, static feedforward", EVENT_STATIC)],
    ),
    (
        "7.16",
        "guardians",
        "Both guardians on the cluster, with at most 40 nodes. When the load falls, the linear model has them shed \
         nearly every node for a while, and the cluster pays for that.",
        &GUARDIANS,
    ),
];

fn figure(number: &str, scenario: &str, about: &str, panels: Vec<Panel>) -> Figure {
    let name = format!("figure-{}", number.split(' ').next().unwrap_or(number));
    timeline(&name, &format!("Figure {number}, from `{scenario}`. {about}"), panels)
}

pub(super) fn study(harness: &Harness<'_>) -> Result<Folder> {
    let mut folder = Folder::new("Berekmeri's experiments on the simulated testbed");
    folder.say(format_args!(
        "Each figure repeats an experiment of Berekmeri (2015) from the description in its text; where that gives no \
         schedule, the scenario in `scenarios/control/` has ours. {} [The claims](../berekmeri-claims/README.md) have \
         the numbers.",
        closed_loop::CAPTION
    ));
    folder.say("## Open loop");
    for (number, scenario, about) in OPEN_LOOP {
        let run = harness.run(scenario, &[])?;
        let mut panels = closed_loop::panels(&[Trajectory::of_run("", &run)]);
        if run.jobs.rejected == 0 {
            let rates = column(&run, |row| Some(60.0 * row.throughput), |rates| Some(plain(spread(rates)?.mean)));
            // Over the five minutes of the sensors' window, as the response is.
            let steps = rates.iter().take_while(|rate| rate.0 <= 300.0).count().max(1);
            let smooth = rates.windows(steps).map(|window| {
                (window[steps - 1].0, plain(window.iter().map(|rate| rate.1.mean).sum::<f64>() / steps as f64))
            });
            panels.push(Panel::new(
                Axis::new("jobs a minute"),
                vec![Series::new("", 0, Mark::Line, smooth).of(Provenance::Simulated)],
            ));
        }
        folder.show(&figure(number, scenario, about, panels));
    }
    folder.say("## Models");
    models(harness, &mut folder)?;
    folder.say("## Closed loop");
    for (number, scenario, about, laws) in CLOSED_LOOP {
        if number == "7.16" {
            let on_plant = |&(label, law): &(&str, &str)| {
                let scenario = harness.day(scenario, &[&format!("control.law={law}")])?;
                Ok(Trajectory::of_plant(label, &study::linear(&scenario, None)?))
            };
            let panels = closed_loop::panels(&laws.iter().map(on_plant).collect::<Result<Vec<_>>>()?);
            folder.show(&figure("7.15", scenario, "Both guardians on the thesis's linear plant.", panels));
        }
        let simulated = |&(label, law): &(&str, &str)| {
            Ok(Trajectory::of_run(label, &harness.run(scenario, &[&format!("control.law={law}")])?))
        };
        let panels = closed_loop::panels(&laws.iter().map(simulated).collect::<Result<Vec<_>>>()?);
        folder.show(&figure(number, scenario, about, panels));
    }
    Ok(folder)
}

fn models(harness: &Harness<'_>, folder: &mut Folder) -> Result<()> {
    let identified =
        study::identify(&harness.day("operating-point", &[])?, &IdentifyOptions::default(), harness.progress)?;
    let show_record = |folder: &mut Folder, number: &str, record: usize, input: &str| {
        let caption = format!("Figure {number}, from `mrsim identify operating-point`. Steps of {input}.");
        folder.show(&identified.record_figure(&format!("figure-{number}"), &caption, &identified.records[record]));
    };
    show_record(folder, "7.3", 0, "the size");
    show_record(folder, "7.4", 1, "the clients");
    folder.show(&adaptation(harness)?);
    show_record(folder, "7.6", 2, "the proxy's limit");
    let validations = [
        ("7.7", "limited-clients-ramp", &["admission.max_jobs=5", "run.until=Time(8970)"]),
        (
            "7.8",
            "limited-nodes-ramp",
            &["cluster.nodes=Steps([(0, 10), (2400, 20), (4800, 30)])", "run.until=Time(7200)"],
        ),
    ];
    for (number, scenario, settings) in validations {
        let modelled = study::linear::on_plant(&harness.day(scenario, settings)?, &PlantModel::default())?;
        let curves = [
            Trajectory::of_run("cluster", &harness.run(scenario, settings)?),
            Trajectory::of_plant("the thesis's linear model", &modelled),
        ];
        let about = "Under a limit of 5, the cluster is far from the operating point of 10 clients.";
        folder.show(&figure(number, scenario, about, closed_loop::panels(&curves)));
    }
    Ok(())
}

/// One replication, with the thesis's model as it stands and as recursive least squares adapts it.
fn adaptation(harness: &Harness<'_>) -> Result<Figure> {
    let sizes = "cluster.nodes=Steps([(0, 20), (7200, 28), (14400, 36), (21600, 24)])";
    let scenario = harness.day("day", &["control=None", "slo=None", "sensors.period=30", sizes])?;
    let (model, plant) = (scenario.model(), PlantModel::default());
    let fixed = study::linear::on_plant(&scenario, &plant)?;
    let reference = plant.operating_point.response_time;
    let mut adaptive =
        AdaptiveModel::new(&plant, Adaptation::default(), &model.setup(), reference).map_err(Error::run)?;
    let (mut simulation, mut lines) = (Simulation::new(model, 0), [Vec::new(), Vec::new()]);
    for time in fixed.samples[1..].iter().map(|sample| sample.time) {
        simulation.advance_to(time)?;
        let reading = simulation.reading().expect("a period has passed");
        let values = [reading.response_time, adaptive.update(reading, &mut Journal::default())];
        lines.iter_mut().zip(values).for_each(|(line, value)| line.extend(value.map(|value| (time, plain(value)))));
    }
    let mut panels = closed_loop::panels(&[Trajectory::of_plant("", &fixed)]);
    let response = &mut panels[2].series;
    let [measured, adapted] = lines;
    *response = vec![
        Series::new("cluster", 0, Mark::Line, measured).of(Provenance::Simulated),
        Series::new("fixed model", 2, Mark::Line, response[0].points.clone()).of(Provenance::Approximate),
        Series::new("adaptive model", 1, Mark::Line, adapted).of(Provenance::Approximate),
    ];
    Ok(figure("7.5", "day", "One replication without a law. The adaptive model predicts a sample ahead.", panels))
}
