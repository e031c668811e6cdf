//! A field that a sweep varies, in words and with a unit.

use crate::input::units::{parse_amount, parse_bytes};
use crate::output::format::tidy;

#[derive(Clone, Copy, PartialEq)]
enum Kind {
    Plain,
    Time,
    Rate,
    Size,
}
use Kind::{Plain, Rate, Size, Time};

/// How a path ends, leaving out a distribution's parameter, and what it is then called. The first that fits is used.
const FIELDS: &[(&str, &str, Kind)] = &[
    ("arrivals", "arrivals", Plain),
    ("arrivals.rate", "arrival rate", Rate),
    ("arrivals.gap", "time between arrivals", Time),
    ("arrivals.count", "clients", Plain),
    ("arrivals.jobs", "jobs in a session", Plain),
    ("think", "think time", Time),
    ("retry", "pause before a retry", Time),
    ("workload.scale", "factor on the work", Plain),
    ("map.tasks", "maps in a job", Plain),
    ("reduce.tasks", "reduces in a job", Plain),
    ("map.work", "work of a map", Time),
    ("reduce.work", "work of a reduce", Time),
    ("shuffle", "shuffle time", Time),
    ("cluster.cores", "cores on a node", Plain),
    ("slots.0", "slots on a node", Plain),
    ("slots.map", "map slots on a node", Plain),
    ("slots.reduce", "reduce slots on a node", Plain),
    ("boot", "boot time", Time),
    ("racks.uptime", "time to a rack's failure", Time),
    ("racks.repair", "repair time of a rack", Time),
    ("uptime", "time to failure", Time),
    ("repair", "repair time", Time),
    ("crews", "repair crews", Plain),
    ("max_jobs", "limit on the jobs inside", Plain),
    ("slo.response_time", "response time of the SLO", Time),
    ("slo.availability", "availability of the SLO", Plain),
    ("sensors.window", "sensor window", Time),
    ("sensors.period", "sensor period", Time),
    ("law.kp", "proportional gain kp", Plain),
    ("law.ki", "integral gain ki", Plain),
    ("law.reference", "reference response time", Time),
];

/// Other fields that are times. Their own names will do.
const TIMES: &str = "after anticipation at cool_down copy delay down drain_timeout heartbeat horizon job_cleanup job_launch \
    locality_wait memory node_expiry offset_time patience period read_timeout restore setup stabilization task_launch \
    timeout window work";

/// A section's name adds nothing to that of its field.
const SECTIONS: [&str; 10] =
    ["params", "workload", "cluster", "failures", "hadoop", "storage", "admission", "control", "run", "jobs"];

pub(crate) struct Varied {
    pub(crate) name: String,
    kind: Kind,
    /// The axis's unit, and how many seconds, events a second or bytes that is.
    unit: (&'static str, f64),
    pub(crate) is_numeric: bool,
}

fn bare(value: &str) -> &str {
    value.trim_matches('"')
}

fn amount(value: &str) -> Option<f64> {
    parse_amount(bare(value)).or_else(|_| parse_bytes(bare(value))).ok()
}

impl Varied {
    /// The field at `path`, which takes these `values`, as they were written.
    pub(crate) fn new(path: &str, values: &[String]) -> Self {
        let (name, known) = describe(path);
        let with_unit =
            values.iter().map(|value| bare(value)).find(|value| value.replace('_', "").parse::<f64>().is_err());
        let kind = match with_unit {
            Some(value) if value.contains('/') => Rate,
            Some(value) if parse_amount(value).is_ok() => Time,
            Some(value) if parse_bytes(value).is_ok() => Size,
            _ => known,
        };
        let most = values.iter().filter_map(|value| amount(value)).fold(0.0, f64::max);
        let units: &[_] = match kind {
            Time if with_unit.is_some() || most > 7200.0 => {
                &[("days", 86_400.0), ("h", 3600.0), ("min", 60.0), ("s", 1.0)]
            }
            Time => &[("s", 1.0)],
            Rate if with_unit.is_some() => {
                &[("1/s", 1.0), ("1/min", 1.0 / 60.0), ("1/h", 1.0 / 3600.0), ("1/day", 1.0 / 86_400.0)]
            }
            Rate => &[("1/s", 1.0)],
            Size => &[("GiB", 1_073_741_824.0), ("MiB", 1_048_576.0), ("bytes", 1.0)],
            Plain => &[("", 1.0)],
        };
        // The largest unit of which the axis spans a few.
        let enough = if kind == Rate { 0.5 } else { 3.0 };
        let unit = *units.iter().find(|unit| most >= enough * unit.1).unwrap_or(&units[units.len() - 1]);
        Self { name, kind, unit, is_numeric: values.iter().all(|value| amount(value).is_some()) }
    }

    fn unit(&self) -> String {
        match self.name == "arrival rate" {
            true => self.unit.0.replace('1', "jobs"),
            false => self.unit.0.to_owned(),
        }
    }

    /// As in `mean repair time (min)`.
    pub(crate) fn label(&self) -> String {
        if self.is_numeric && self.kind != Plain {
            format!("{} ({})", self.name, self.unit())
        } else {
            self.name.clone()
        }
    }

    /// Where `value` lies on the axis.
    pub(crate) fn place(&self, value: &str) -> Option<f64> {
        amount(value).filter(|_| self.is_numeric).map(|amount| tidy(amount / self.unit.1))
    }

    /// The value at a place on the axis, in seconds, events a second or bytes.
    pub(crate) fn amount_at(&self, place: f64) -> f64 {
        tidy(place * self.unit.1)
    }

    /// As in `10 min`: with the unit that it was written with, or else with the field's.
    pub(crate) fn quote(&self, value: &str) -> String {
        match (value.parse::<f64>(), self.kind) {
            (Ok(_), Time) => format!("{value} s"),
            (Ok(_), Rate) => format!("{value}/s"),
            _ => bare(value).to_owned(),
        }
    }
}

fn describe(path: &str) -> (String, Kind) {
    let path = path.to_lowercase();
    let mut parts: Vec<_> = path.split(['.', '[', ']']).filter(|part| !part.is_empty()).collect();
    let is_parameter = |last: &mut &str| {
        ["mean", "cv", "k", "shape"].contains(last) || (*last == "rate" && !path.ends_with("arrivals.rate"))
    };
    let parameter = parts.pop_if(is_parameter);
    // A job class other than the first is named.
    let class = match parts[..] {
        ["workload", "jobs", class, _, ..] => Some(parts.remove(2)).filter(|_| class != "0"),
        _ => None,
    };
    let known = FIELDS.iter().find(|field| parts.ends_with(&field.0.split('.').collect::<Vec<_>>()));
    let (name, kind) = known.map_or_else(
        || {
            let words: Vec<_> = parts.iter().copied().filter(|part| !SECTIONS.contains(part)).collect();
            let is_time = words.last().is_some_and(|last| TIMES.split_whitespace().any(|time| time == *last));
            let words = if words.is_empty() { &parts } else { &words };
            (words.join(" ").replace('_', " "), if is_time { Time } else { Plain })
        },
        |&(_, name, kind)| (name.to_owned(), kind),
    );
    let (name, kind) = match parameter {
        None => (name, kind),
        Some("mean") => (format!("mean {name}"), kind),
        Some("rate") => (format!("1 / mean {name}"), if kind == Time { Rate } else { Plain }),
        Some("cv") => (format!("coefficient of variation of {name}"), Plain),
        Some(other) => (format!("{other} of {name}"), Plain),
    };
    (class.map_or(name.clone(), |class| format!("{name}, class {class}")), kind)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_path_is_put_in_words_with_a_unit_that_suits_its_values() {
        for (path, values, label, last) in [
            ("workload.arrivals.rate", "0.1 0.5", "arrival rate (jobs/s)", Some(0.5)),
            ("workload.arrivals.rate", "1/min 6/min", "arrival rate (jobs/min)", Some(6.0)),
            ("workload.jobs[0].map.work.mean", "5s 10s \"20s\"", "mean work of a map (s)", Some(20.0)),
            ("workload.jobs.big.reduce.work", "30 90", "work of a reduce, class big (s)", Some(90.0)),
            ("failures.repair.mean", "90 30min 4h", "mean repair time (h)", Some(4.0)),
            ("failures.uptime.rate", "0.001 0.01", "1 / mean time to failure (1/s)", Some(0.01)),
            ("failures.repair.cv", "1 2", "coefficient of variation of repair time", Some(2.0)),
            ("hadoop.node_expiry", "60 600", "node expiry (s)", Some(600.0)),
            ("Cluster.Nodes", "1 1_000", "nodes", Some(1000.0)),
            ("cluster.boot", "5 Exp(mean:5)", "boot time", None),
            ("cluster.scheduler", "Fifo Fair", "scheduler", None),
        ] {
            let values: Vec<_> = values.split(' ').map(String::from).collect();
            let varied = Varied::new(path, &values);
            assert_eq!((varied.label().as_str(), varied.place(values.last().unwrap())), (label, last));
        }
    }
}
