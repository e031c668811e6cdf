//! The cluster from a given start.

use super::solve::standings;
use crate::document::{Cell, Document, Documented, Provenance, Table, Value, display_as_document};
use crate::output::format::{count, counted, number};
use crate::study::over_time::{MEASURES, measures};
use crate::study::{OverTime, Verdict};

impl OverTime {
    /// What kind of number the chain gives for the jobs, or else for the nodes.
    pub(crate) fn source(&self, of_jobs: bool) -> Provenance {
        Provenance::of_model(
            if of_jobs { &self.transient.broken_for_jobs } else { &self.transient.broken_for_nodes }.is_empty(),
        )
    }

    /// The mean time to the first outage, in a sentence.
    fn outage_in_words(&self) -> String {
        let outage = match self.horizon.min_nodes {
            1 => "no node up".to_owned(),
            nodes => format!("fewer than {nodes} nodes up"),
        };
        let Some(first) = &self.transient.first_outage else { return format!("No outage ({outage}) is within reach.") };
        let simulated = self.checks.iter().find(|check| check.time.is_none()).map_or(String::new(), |check| {
            let [mean, reach] = [check.simulated.mean, check.simulated.high.unwrap_or(f64::NAN) - check.simulated.mean];
            format!(" (simulated: {} ± {} s, {})", number(mean), number(reach), check.verdict)
        });
        format!(
            "The first outage ({outage}) comes after {} on average{simulated}.",
            Value::plain(first.mean, "s", self.source(false))
        )
    }
}

display_as_document!(OverTime);

impl Documented for OverTime {
    fn document(&self) -> Document {
        let (transient, start) = (&self.transient, self.horizon.start);
        let rows = transient.moments.iter().map(|moment| {
            let cells = MEASURES.into_iter().zip(measures(moment)).flat_map(|(measure, value)| {
                let check =
                    self.checks.iter().find(|check| (check.measure, check.time) == (measure, Some(moment.time)));
                let mark = |verdict| if verdict == Verdict::Differs { " differs" } else { "" };
                let simulated = check.map(|check| format!("{}{}", number(check.simulated.mean), mark(check.verdict)));
                let cells = [
                    value.map(|value| Value::plain(value, "", self.source(measure == MEASURES[3])).point()),
                    simulated.map(|text| Cell::number(text, "", Provenance::Simulated)),
                ];
                cells.into_iter().take(1 + usize::from(self.paths > 0))
            });
            [Some(number(moment.time).into())].into_iter().chain(cells).collect::<Vec<_>>()
        });
        let names =
            MEASURES.into_iter().flat_map(|name| [name, "simulated"].into_iter().take(1 + usize::from(self.paths > 0)));
        let header: Vec<_> = ["time (s)"].into_iter().chain(names).collect();
        let (jobs, down) = (counted(start.jobs.into(), "job"), counted(start.down.into(), "node"));
        let mut document = Document::answering([self.outage_in_words()]);
        document.say(format_args!("Over time, from {jobs} and {down} down:"));
        document.show(Table::new(&header, "", rows));
        let parts = [("nodes over time", &transient.broken_for_nodes), ("jobs over time", &transient.broken_for_jobs)];
        let parts = parts.into_iter().take(1 + usize::from(transient.without_jobs.is_none()));
        document.show(standings(parts.map(|(name, broken)| (name, broken.is_empty(), &**broken))));
        if self.paths > 0 {
            let [agree, differ, open] = [Verdict::Agrees, Verdict::Differs, Verdict::Inconclusive]
                .map(|verdict| self.checks.iter().filter(|check| check.verdict == verdict).count());
            let paths = count(self.paths.into());
            document.say(format_args!(
                "By {paths} paths, {agree} of these values agree, {differ} differ and {open} are open."
            ));
        }
        document
    }
}
