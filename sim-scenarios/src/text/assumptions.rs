//! What a choice between laws rests on, in sentences.

use sim_mapreduce::model::{Departure, Output, Victim};

use super::words::joined;
use crate::document::Value;
use crate::output::format::{number, with_unit};
use crate::study::{Assumptions, Change, Perturbation, StressTest};

fn leaving(Departure { victim, timeout, output, release, .. }: Departure) -> String {
    let node = match victim {
        Victim::Emptiest => "The emptiest node leaves first",
        Victim::Blind => "A node leaves whatever it runs",
        Victim::Idle => "Only an idle node leaves",
    };
    let tasks = match timeout {
        Some(timeout) => format!("its tasks are killed after {} s", number(timeout)),
        None => "no task is killed".to_owned(),
    };
    let output = match output {
        Output::Survives => "its output survives",
        Output::Holds => "it stays while its output is needed",
        Output::Lost => "its output is lost",
    };
    let release = (release > 0.0).then(|| format!("it takes {} s more to go", number(release)));
    format!("{node}: {}.", joined([tasks, output.to_owned()].into_iter().chain(release)))
}

fn change(Change { path, value, unit }: &Change) -> String {
    format!("{path} to {}", with_unit(value, unit))
}

fn stress(stress: &StressTest) -> String {
    let strain = match stress.strain {
        Perturbation::MoreLoad => "30% more load",
        Perturbation::SlowerBoot => "twice the boot",
    };
    let over = Some(Value::estimate(stress.over_slo, "").in_percent()).filter(|over| over.amount.is_ok());
    let over = over.map(|over| format!(", at {} of the time over the SLO", over.brief())).unwrap_or_default();
    format!("With {strain} the choice {}{over}.", if stress.holds { "still holds" } else { "does not hold" })
}

impl Assumptions {
    pub(super) fn sentences(&self) -> Vec<String> {
        let source =
            if self.boot_is_typical && self.boot > 0.0 { ", which is typical there (give `cluster.boot`)" } else { "" };
        let assumed = format!(
            "This assumes the platform {:?}, a decision every {} s, and a boot of {} s{source}. {}",
            self.platform,
            number(self.period),
            number(self.boot),
            leaving(self.departure)
        );
        let changes =
            (!self.changes.is_empty()).then(|| format!("It sets {}.", joined(self.changes.iter().map(change))));
        let stresses = self.stresses.iter().map(stress).collect::<Vec<_>>().join(" ");
        [Some(stresses).filter(|stresses| !stresses.is_empty()), Some(assumed), changes].into_iter().flatten().collect()
    }
}
