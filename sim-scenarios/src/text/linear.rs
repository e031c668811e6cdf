//! A linear plant, and a loop around it.

use std::fmt::{self, Display};

use sim_mapreduce::Metric;
use sim_mapreduce::control::linear::{OperatingPoint, TransferFunction};

use super::words::against_budget;
use crate::document::{Cell, Document, Documented, Provenance, Table, Value, display_as_document};
use crate::output::format::number;
use crate::study::linear::{Analysis, Channel, LinearLoop};

impl Channel {
    pub(super) fn document(
        channels: &[Self],
        OperatingPoint { nodes, clients, response_time }: OperatingPoint,
    ) -> Document {
        let polynomial = |terms: &[f64]| terms.iter().map(|&term| number(term)).collect::<Vec<_>>().join(", ");
        let fitted = |text| Cell::number(text, "", Provenance::Approximate);
        let rows = channels.iter().map(|channel| {
            let TransferFunction { delay, numerator, denominator } = &channel.function;
            let function = format!("z^-{delay} [{}] / [{}]", polynomial(numerator), polynomial(denominator));
            let [lag, dead] =
                [channel.time_constant, channel.dead_time].map(|time| fitted(format!("{} s", number(time))));
            [channel.input.into(), fitted(number(channel.gain)), Cell::unit(channel.unit), lag, dead, function.into()]
        });
        let header = ["input", "gain", "", "time constant", "dead time", "transfer function, in powers of 1/z"];
        let [nodes, clients, response_time] = [nodes, clients, response_time].map(number);
        let mut document = Document::default();
        document.say(format_args!("Near {nodes} nodes, {clients} clients and {response_time} s:"));
        document.show(Table::new(&header, "lrlrrl", rows));
        document
    }
}

impl Display for Analysis {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        let state = if self.stable { "stable" } else { "unstable" };
        let figures = [
            self.poles.first().map(|[re, im]| format!("largest pole {:.3}", re.hypot(*im))),
            self.phase_margin.filter(|_| self.stable).map(|degrees| format!("phase margin {degrees:.0}°")),
            self.gain_margin.filter(|_| self.stable).map(|factor| format!("gain margin {factor:.1}")),
        ];
        write!(out, "With kp {} and ki {}, the loop is {state}", number(self.kp), number(self.ki))?;
        figures.iter().flatten().try_for_each(|figure| write!(out, ", {figure}"))?;
        out.write_str(".")
    }
}

display_as_document!(LinearLoop);

impl Documented for LinearLoop {
    fn document(&self) -> Document {
        // The linear plant only stands in for the cluster.
        let value = |metric: Metric| self.metrics.get(&metric).map(|&value| Value::theory(value, metric.unit(), false));
        let [node_hours, changes] = [Metric::NodeHours, Metric::Reconfigurations].map(|it| number(self.metrics[&it]));
        let answer = [
            value(Metric::SloViolationTime).map(|time| against_budget(self.slo, time, self.seconds)),
            Some(format!(
                "On the linear plant, {} takes {node_hours} node-hours and {changes} reconfigurations.",
                self.name
            )),
            self.analysis.as_ref().map(Analysis::to_string),
        ];
        let mut document = Document::answering(answer.into_iter().flatten());
        document.append(Channel::document(&self.channels, self.model.operating_point));
        let row = |metric: Metric| Some([metric.to_string().into(), value(metric)?.point(), Cell::unit(metric.unit())]);
        document.show(Table::new(&["metric", "value", ""], "lrl", Metric::all().filter_map(row)));
        document
    }
}
