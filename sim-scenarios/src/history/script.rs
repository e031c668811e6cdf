//! Writes scenarios as RON for people to edit. Text from the files only ever goes into strings.

use sim_mapreduce::model::Slots;

use super::{Demand, Overheads, Shape};
use crate::Setting;

pub(crate) fn quoted(text: &str) -> String {
    ron::to_string(text).expect("any text can be a RON string")
}

/// Numbers in brackets, wrapped to continue at `indent`.
pub(super) fn list(numbers: impl Iterator<Item = String>, indent: usize) -> String {
    let numbers: Vec<_> = numbers.collect();
    let lines: Vec<_> = numbers.chunks(10).map(|line| line.join(", ")).collect();
    format!("[{}]", lines.join(&format!(",\n{:indent$}", "")))
}

pub(super) fn listed(at: f64, setup: f64, demand: &Demand) -> String {
    let phases = [("map", &demand.map), ("shuffle", &demand.shuffle), ("reduce", &demand.reduce)];
    let phases = phases
        .into_iter()
        .filter(|(_, works)| !works.is_empty())
        .map(|(name, works)| format!(",\n                {name}: {}", list(works.iter().map(f64::to_string), 20)));
    format!("            (at: {at}, class: {}, setup: {setup}{}),", quoted(&demand.class), phases.collect::<String>())
}

pub(super) fn is_about_the_cluster(setting: &Setting) -> bool {
    let section = setting.path().split(['.', '[']).next().unwrap_or_default();
    ["cluster", "hadoop"].iter().any(|name| name.eq_ignore_ascii_case(section))
}

/// A whole scenario, around the lines of its `workload`.
pub(crate) fn scenario(name: &str, workload: &str, shape: Shape, overheads: Option<Overheads>) -> String {
    let slots = match shape.slots() {
        Slots::Split { map, reduce } => format!("Split(map: {map}, reduce: {reduce})"),
        shared => format!("Shared({})", shared.total()),
    };
    let mut text = format!("(\n    name: {},\n    workload: (\n{workload}\n    ),\n", quoted(name));
    if overheads.is_some() {
        text += "    // A core for each slot, since recorded work already includes what tasks cost each other.\n";
    }
    let (nodes, cores) = (shape.nodes, shape.slots().total());
    text += &format!("    cluster: (nodes: {nodes}, cores: {cores}, slots: {slots}, scheduler: Fifo),\n");
    if let Some(Overheads { launch, heartbeat, slow_start, .. }) = overheads {
        text += &format!("    hadoop: (slow_start: {slow_start}, heartbeat: {heartbeat}, task_launch: {launch}),\n");
    }
    text + ")\n"
}

/// Adds the lines of a section to a `scenario` that was written here.
pub(crate) fn append(scenario: &mut String, section: &str) {
    scenario.insert_str(scenario.trim_end().len() - 1, &format!("{section}\n"));
}
