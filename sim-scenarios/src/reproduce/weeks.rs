//! Two real weeks of arrivals, with invented jobs.
//!
//! The tables in `weeks/` are cut from `nyc_taxi.csv` and `elb_request_count_8c0756.csv` of the Numenta Anomaly
//! Benchmark, github.com/numenta/NAB at ea702d75, which is under the MIT licence.

use std::collections::BTreeMap;

use jiff::civil::DateTime;

use crate::{Result, Scenario, Setting};

const BOOT: i64 = 300;
/// The work of a job, over the cores of a node.
const NODE_SECONDS: f64 = (8.0 * 60.0 + 2.0 * 45.0) / 2.0;

pub(super) struct Week {
    pub(super) name: &'static str,
    pub(super) origin: &'static str,
    table: &'static str,
    /// The first day.
    from: &'static str,
    /// Jobs a second for each request in a row.
    scale: f64,
}

pub(super) const WEEKS: [Week; 2] = [
    Week {
        name: "taxi week",
        origin: "New York's taxi rides in the week from 15 September 2014, from the Numenta Anomaly Benchmark (MIT). \
                 The jobs are invented: 8 maps and 2 reduces, on nodes that boot in five minutes.",
        table: include_str!("weeks/taxi.csv"),
        from: "2014-09-15",
        scale: 3.2333e-6,
    },
    Week {
        name: "ELB week",
        origin: "The requests to a load balancer in the week from 17 April 2014, from the same benchmark, with the \
                 same jobs.",
        table: include_str!("weeks/elb.csv"),
        from: "2014-04-17",
        scale: 7.1772e-4,
    },
];

impl Week {
    /// The seconds at which each row starts, and its jobs a second.
    fn rates(&self) -> Vec<(i64, f64)> {
        let row = |line: &str| {
            let (time, count) = line.split_once(',')?;
            Some((time.parse::<DateTime>().ok()?, count.parse::<f64>().ok()?))
        };
        let rows: Vec<_> = self.table.lines().filter(|line| *line >= self.from).filter_map(row).collect();
        let since_start = |time: DateTime| time.duration_since(rows[0].0).as_secs();
        rows.iter().map(|&(time, count)| (since_start(time), count * self.scale)).collect()
    }

    /// The nodes of a schedule that knows the arrival rate: those that the load keeps busy, and `spare` times the root of
    /// that (Halfin and Whitt, 1981). It orders them a boot ahead.
    pub(super) fn schedule(&self, spare: f64) -> Setting {
        let size = |(time, rate): (i64, f64)| {
            let busy = rate * NODE_SECONDS;
            (time, (busy + spare * busy.sqrt()).round().max(2.0))
        };
        let sizes: Vec<_> = self.rates().into_iter().map(size).collect();
        let mut steps = BTreeMap::from([sizes[0]]);
        for pair in sizes.windows(2) {
            let (time, nodes) = pair[1];
            steps.insert(if nodes > pair[0].1 { (time - BOOT).max(0) } else { time }, nodes);
        }
        let steps: String = steps.iter().map(|(time, nodes)| format!("({time}, {nodes}),")).collect();
        Setting::new("cluster.nodes", format_args!("Steps([{steps}])"))
    }

    pub(super) fn scenario(&self) -> Result<Scenario> {
        let steps: String = self.rates().iter().map(|(time, rate)| format!("({time}, {rate:e}),")).collect();
        Scenario::parse(&format!(
            "(workload: (arrivals: Poisson(rate: Steps([{steps}])), jobs: [(setup: 15, size: LogNormal(mean: 1, cv: 0.3),
                map: (tasks: 8, work: LogNormal(mean: 60, cv: 0.3)), reduce: (tasks: 2, work: LogNormal(mean: 45, cv: 0.3)))]),
              cluster: (nodes: 20, cores: 2, slots: Shared(2), boot: {BOOT}),
              slo: (response_time: 420, period: 60, statistic: Percentile(95), budget: 0.01),
              sensors: (period: 60),
              control: (law: Planner, min_nodes: 2, max_nodes: 150),
              run: (until: Time(604800), warmup: Time(7200)))"
        ))
    }
}

#[cfg(test)]
mod tests {
    use sim_mapreduce::experiment::OfferedLoad;

    use super::*;

    #[test]
    fn a_schedule_grows_a_boot_ahead_and_shrinks_on_time() {
        // These keep 4, 16 and 9 nodes busy.
        let table = "2000-01-01 00:00:00,4\n2000-01-01 01:00:00,16\n2000-01-01 02:00:00,9";
        let week = Week { name: "", origin: "", table, from: "2000", scale: 1.0 / NODE_SECONDS };
        assert_eq!(week.schedule(1.0).to_string(), "cluster.nodes=Steps([(0, 6),(3300, 20),(7200, 12),])");
    }

    #[test]
    fn each_week_brings_about_three_jobs_a_minute() {
        for week in WEEKS {
            let rate = OfferedLoad::of(week.scenario().unwrap().model()).arrival_rate.unwrap();
            assert!((0.04..0.055).contains(&rate), "{}: {rate}", week.name);
        }
    }
}
