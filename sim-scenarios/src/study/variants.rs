//! The labelled scenarios of a comparison.

use std::path::PathBuf;

use sim_mapreduce::control::Law;

use crate::{Result, Scenario, Setting};

/// Each of `scenarios` at each point of `grid`. Then each of `laws` on the first scenario, once for each variation that
/// is not of the law. Scenarios of one name are told apart by their `sources`.
pub fn variants(
    sources: &[PathBuf],
    scenarios: &[Scenario],
    grid: &[Vec<Setting>],
    laws: &[Law],
) -> Result<Vec<(String, Scenario)>> {
    let label = |name: Option<String>, settings: &[Setting]| {
        name.into_iter().chain(settings.iter().map(ToString::to_string)).collect::<Vec<_>>().join(", ")
    };
    let mut all = Vec::new();
    for (source, scenario) in sources.iter().zip(scenarios) {
        let is_shared = scenarios.iter().filter(|other| other.name() == scenario.name()).count() > 1;
        let name = if is_shared { source.display().to_string() } else { scenario.name().to_owned() };
        for settings in grid {
            let law = scenario.model().control.as_ref().map_or("fixed size", |control| control.law.name());
            let name =
                if scenarios.len() > 1 { Some(name.clone()) } else { settings.is_empty().then(|| law.to_owned()) };
            let varied = if settings.is_empty() { scenario.clone() } else { scenario.with(settings)? };
            all.push((label(name, settings), varied));
        }
    }
    for (law, scenario) in laws.iter().flat_map(|law| scenarios.first().map(|first| (law, first))) {
        for settings in grid {
            let settings: Vec<_> = settings.iter().filter(|it| !it.is_within("control.law")).cloned().collect();
            let label = label(Some(law.name().to_owned()), &settings);
            if all.iter().all(|(known, _)| *known != label) {
                all.push((label, scenario.with(&settings)?.with_law(law.clone())?));
            }
        }
    }
    Ok(all)
}
