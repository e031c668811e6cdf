//! One series, written as many tools write it, is read back the same from each.

use jiff::tz::TimeZone;
use jiff::{SignedDuration, Timestamp};
use proptest::prelude::*;
use proptest::sample::select;

use super::*;
use crate::input::timestamps::{TimeOptions, parse_zone};

/// A heading, a format for strftime, and whether the cells leave the zone unsaid.
const TIME_FORMS: &[(&str, &str, bool)] = &[
    ("Time", "%Y-%m-%d %H:%M:%S", true),
    ("", "%Y-%m-%d %H:%M:%S%:z", false),
    ("_time", "%Y-%m-%dT%H:%M:%S%.3f%z", false),
    ("Label", "%Y/%m/%d %H:%M:%S", true),
    ("@timestamp", "%b %-d, %Y @ %H:%M:%S%.3f", true),
    ("when", "%a %b %d %H:%M:%S %Z %Y", false),
    ("time", "%Y-%m-%d %H:%M:%S %Q", false),
    ("time", "%d/%b/%Y:%H:%M:%S %z", false),
    ("time (mm/dd/yyyy)", "%-m/%-d/%y %-I:%M:%S %p", true),
    ("time", "%d.%m.%Y %H:%M:%S", true),
    ("time", "%Y%m%d%H%M%S", true),
    ("time", "%Y%m%dT%H%M%S%z", false),
    ("date|time", "%Y-%m-%d|%H:%M:%S", true),
    ("timestamp", "%s", false),
    ("Time", "%s000", false),
    ("ts_us", "%s000000", false),
    ("time", "%s000000000", false),
];

#[derive(Clone, Copy, Debug)]
enum Layout {
    Plain,
    PerMinute,
    UnitsInCells,
    Thousands,
    Query,
    Counts,
    CounterThatRestarts,
    /// Beside another series, from which `where` parts it.
    Long,
    /// In two halves, which `sum` adds up.
    LongHalves,
    WideHalves,
}

#[derive(Clone, Debug)]
struct Export {
    start: i64,
    step: i64,
    rates: Vec<u32>,
    zone: &'static str,
    time_form: (&'static str, &'static str, bool),
    layout: Layout,
    separator: u8,
    is_newest_first: bool,
    has_title: bool,
}

fn exports() -> impl Strategy<Value = Export> {
    use Layout::*;
    // Any time from 2015 to 2030, or just before the clocks go back or forward in Paris or New York.
    let start = prop_oneof![
        1_420_000_000..1_900_000_000_i64,
        select(vec![1_761_433_200, 1_743_289_200, 1_762_056_000, 1_741_496_400])
    ];
    let layouts = vec![
        Plain,
        PerMinute,
        UnitsInCells,
        Thousands,
        Query,
        Counts,
        CounterThatRestarts,
        Long,
        LongHalves,
        WideHalves,
    ];
    let series = (start, select(vec![10, 60, 900, 1800, 3600, 86_400]), prop::collection::vec(0..5000_u32, 10..40));
    let form = (select(vec!["UTC", "Europe/Paris", "America/New_York"]), select(TIME_FORMS), select(layouts));
    (series, form, select(b",;\t".to_vec()), any::<[bool; 2]>()).prop_map(
        |((start, step, rates), (zone, time_form, layout), separator, [is_newest_first, has_title])| Export {
            start,
            step,
            rates,
            zone,
            time_form,
            layout,
            separator,
            is_newest_first,
            has_title,
        },
    )
}

impl Export {
    /// The heading of the values, and the rows by the number of their step. Bars part the cells.
    fn values(&self) -> (&'static str, Vec<(usize, String)>) {
        let each = |cell: &dyn Fn(i64) -> String| {
            self.rates.iter().map(|&rate| cell(rate.into())).enumerate().collect::<Vec<_>>()
        };
        let both = |one: Vec<(usize, String)>, other| [one, other].concat();
        match self.layout {
            Layout::Plain => ("{handler=\"/m\", job=\"api\"}", each(&|rate| rate.to_string())),
            Layout::PerMinute => ("jobs (req/min)", each(&|rate| (60 * rate).to_string())),
            Layout::UnitsInCells => ("api", each(&|rate| format!("{} req/m", 60 * rate))),
            Layout::Thousands => (
                "api",
                each(&|rate| {
                    if rate < 1000 { format!("{rate} req/s") } else { format!("{:.4}K req/s", rate as f64 / 1e3) }
                }),
            ),
            Layout::Query => ("sum(increase(jobs_total{queue=\"a/h\"}[5m]))", each(&|rate| (300 * rate).to_string())),
            Layout::Counts => ("RequestCount", each(&|rate| (self.step * rate).to_string())),
            Layout::CounterThatRestarts => {
                let totals = self.rates.iter().enumerate().scan(1 << 40, |total: &mut i64, (index, &rate)| {
                    *total = if index == 4 { 0 } else { *total } + self.step * i64::from(rate);
                    Some((index + 1, total.to_string()))
                });
                ("jobs_total", both(vec![(0, (1_i64 << 40).to_string())], totals.collect()))
            }
            Layout::Long => ("host|value", both(each(&|rate| format!("a|{rate}")), each(&|_| "b|7".to_owned()))),
            Layout::LongHalves => (
                "host|value",
                both(each(&|rate| format!("1|{}", rate / 2)), each(&|rate| format!("2|{}", rate - rate / 2))),
            ),
            Layout::WideHalves => ("a|b", each(&|rate| format!("{}|{}", rate / 2, rate - rate / 2))),
        }
    }

    fn text(&self) -> Vec<u8> {
        let (heading, mut rows) = self.values();
        if self.is_newest_first {
            rows.reverse();
        }
        let (zone, start) = (TimeZone::get(self.zone).unwrap(), Timestamp::from_second(self.start).unwrap());
        let mut table = csv::WriterBuilder::new().delimiter(self.separator).flexible(true).from_writer(Vec::new());
        if self.has_title {
            table.write_record(["Load over time"]).unwrap();
        }
        table.write_record(format!("{}|{heading}", self.time_form.0).split('|')).unwrap();
        for (index, cells) in rows {
            let time = (start + SignedDuration::from_secs(self.step * index as i64)).to_zoned_datetime(zone.clone());
            table.write_record(format!("{}|{cells}", time.strftime(self.time_form.1)).split('|')).unwrap();
        }
        table.into_inner().unwrap()
    }

    fn options(&self) -> LevelOptions {
        let zone = self.time_form.2.then(|| parse_zone(self.zone).unwrap());
        let only = matches!(self.layout, Layout::Long).then(|| ("host".to_owned(), "a".to_owned()));
        let times = TimeOptions { zone, ..TimeOptions::default() };
        LevelOptions {
            selection: Selection { times, only: only.into_iter().collect(), ..Selection::default() },
            columns: Vec::new(),
            usual_columns: &[],
            labels: None,
            sums: matches!(self.layout, Layout::LongHalves | Layout::WideHalves),
            is_rate: true,
            values: match self.layout {
                Layout::Counts => Some(Values::Counts),
                Layout::CounterThatRestarts => Some(Values::Counter),
                _ => None,
            },
            unit: None,
            stamp: None,
            step: None,
            missing: None,
            scale: 1.0,
        }
    }
}

proptest! {
    #![proptest_config(ProptestConfig {
        cases: 1500,
        failure_persistence: None,
        rng_seed: proptest::test_runner::RngSeed::Fixed(1),
        ..ProptestConfig::default()
    })]

    #[test]
    fn a_series_is_read_back_from_every_form(export in exports()) {
        let file = tempfile::NamedTempFile::new().unwrap();
        std::fs::write(&file, export.text()).unwrap();
        let read = export.options().read(file.path()).map_err(|error| TestCaseError::fail(error.to_string()))?;
        prop_assert_eq!(read.length, Some((export.step * export.rates.len() as i64) as f64));
        prop_assert!(read.reading.holes.is_empty());
        prop_assert!(read.steps.iter().all(|step| step.0 % export.step as f64 == 0.0));
        for (index, &rate) in export.rates.iter().enumerate() {
            let time = (export.step * index as i64) as f64;
            let found = read.steps.iter().rfind(|step| step.0 <= time).unwrap().1;
            prop_assert!((found - f64::from(rate)).abs() < 1e-9, "{found} for {rate} at {time}");
        }
    }
}
