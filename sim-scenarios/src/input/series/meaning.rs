//! Whether the numbers of a series are rates, counts or a counter, and in what unit.

use super::measure::{Unit, is_in, period_in};
use super::points::Points;
use super::{LevelOptions, TimeSeries, Values, naming};
use crate::Result;
use crate::input::table::{Cell, Column, is_among};

/// The headings of columns that name the series of a row.
const NAMES: &[&str] =
    &["name", "metric", "series", "field", "measurement", "label", "query", "expression", "target", "unit"];
const COUNTING: &str = "count counts cnt sum total hits invocations number num increase delta cumsum cumulative \
                        hourly daily weekly monthly interval period bucket";

/// What a series holds, by the user's word or else by the file's.
pub(super) struct Meaning {
    pub(super) kind: Values,
    pub(super) unit: Unit,
    /// The period of a row, if it is stated.
    pub(super) step: Option<f64>,
    /// Whether nothing says what the numbers are, so that they are taken for a rate per second.
    is_bare: bool,
    /// Whether a tool counted them in periods of a length that it does not give.
    lacks_period: bool,
}

fn unsettled(cell: Cell<'_>, sign: &str) -> crate::Error {
    cell.error(format_args!("this may be no rate per second: {sign}")).help(
        "add `values: Counts` if a row counts the events of its period, `values: Counter` if it is a running total, \
         `values: Events` if it is one request, or `values: Levels` if it is a rate",
    )
}

impl Meaning {
    /// Of the series whose first value is `first`.
    pub(super) fn new(options: &LevelOptions, series: &TimeSeries<'_>, first: Cell<'_>) -> Result<Self> {
        let (Column { table, index, title, .. }, width) = (first.column, first.column.table.columns().count());
        let above = table.above.iter().filter(|row| row.len() == width).map(|row| row[index].clone());
        let labels = series.columns.iter().filter(|column| is_among(column.title, NAMES)).map(|column| {
            match column.of(first.row).text {
                metric if column.title == "__name__" => format!("{metric}{{}}"),
                unit if is_among(column.title, &["unit"]) => format!("({unit})"),
                text => text.to_owned(),
            }
        });
        let names: Vec<_> = [title.to_owned()].into_iter().chain(above).chain(labels).collect();
        let units = || names.iter().map(|name| naming::unit(name));
        let per = units().find_map(|unit| unit.per);
        let named = Unit { per, ..units().find(|unit| unit.multiple != 1.0).unwrap_or_default() };
        let mut unit = match options.unit.clone() {
            Some(given) if given.noun.is_empty() && given.multiple == 1.0 => Unit { per: given.per, ..named },
            Some(given) => Unit { per: given.per.or(named.per), ..given },
            None => named,
        };
        unit.per = unit.per.or_else(|| period_in(first.text, &unit.noun));
        let is_settled = options.unit.is_some() || options.values == Some(Values::Levels);
        let mut headings = names.iter().filter(|name| *name == title || name.starts_with('('));
        if let Some(unknown) = headings.find_map(|name| naming::unknown_unit(name)).filter(|_| !is_settled) {
            let help = "give it, as with `unit: \"k jobs/min\"`; `values: Levels` takes the numbers as they stand";
            return Err(first.column.error(format_args!("{unknown:?} is not a known unit")).help(help));
        }
        if options.is_rate
            && !is_settled
            && options.values.is_none()
            && names.iter().any(|name| naming::is_computed(name))
        {
            let help = "give its unit, as with `unit: \"/min\"`; `values: Levels` takes the numbers as they stand";
            return Err(first.column.error("the arithmetic in this query hides its unit").help(help));
        }
        let words: Vec<_> = names.iter().flat_map(|name| naming::words(name)).collect();
        let has = |some: &str| words.iter().any(|word| is_in(word, some));
        // Kibana's buckets and CloudWatch's statistics have names of their own for a count.
        let is_count = (series.bucket.is_some() && is_among(title, &["count", "count of records"]))
            || (["Sum", "SampleCount"].contains(&title) && table.first_of(&["unit"]).is_some());
        let stated = names.iter().find_map(|name| naming::kind(name)).or(is_count.then_some((Values::Counts, None)));
        // Datadog gives the seconds that each point counts, and leaves out the points with none.
        let interval = table.first_of(&["interval"]).filter(|_| names.iter().any(|name| name.contains(".as_count()")));
        let interval = interval.and_then(|column| column.of(first.row).text.parse().ok()).filter(|&step| step > 0.0);
        let step = options.step.or(interval).or(series.period).or(series.bucket).or(stated.and_then(|stated| stated.1));
        let lacks_period = options.values.is_none() && step.is_none();
        let meaning = |kind, is_bare| {
            Ok(Self { kind, unit: unit.clone(), step, is_bare, lacks_period: lacks_period && kind == Values::Counts })
        };
        // CloudWatch, Datadog and Kibana give a statistic of each period, and have these marks.
        let has_mark = |mark: &str| table.columns().any(|column| column.title == mark);
        let is_statistic = table.above.iter().any(|row| row[0] == "StatusCode")
            || ["query", "expression"].into_iter().any(has_mark)
            || (table.labels.is_some() && has_mark("Id"))
            || series.bucket.is_some();
        let titled = table.above.iter().flatten().find_map(|text| naming::unit(text).per);
        match (options.values, stated, titled) {
            (Some(kind), ..) => meaning(kind, false),
            _ if !options.is_rate || (unit.per.is_some() && !(is_count && title == "Sum")) => {
                meaning(Values::Levels, false)
            }
            (_, Some((kind, _)), _) if unit.per.is_none() => meaning(kind, false),
            (.., Some(per)) => Err(first
                .error(format_args!("this has no unit, but the text above the header speaks of {per}"))
                .help(format_args!("add `unit: {per:?}`, or `unit: \"/s\"`"))),
            _ if has("rate irate") && !has("count") => meaning(Values::Levels, false),
            _ if has(COUNTING)
                || (naming::has_length(title) && !has("load"))
                || words.iter().any(|word| word.ends_with("count") && word != "account") =>
            {
                Err(unsettled(first, "it is named like a count or a total"))
            }
            _ if is_statistic => Err(unsettled(first, "the export does not say what it is")),
            _ => meaning(Values::Levels, !has("load")),
        }
    }

    /// Refuses numbers that were taken for a rate, and do not behave as one.
    pub(super) fn check(&self, points: &Points, first: Cell<'_>, is_dated: bool) -> Result<()> {
        let steps = || points.steps.windows(2).map(|pair| (pair[0].1, pair[1].1));
        let rises = steps().filter(|(before, after)| after > before).count();
        let falls = || steps().filter(|(before, after)| after < before);
        // A counter falls only when it restarts. A schedule that is written by hand has no dates, and often ramps up.
        let (least, for_each_fall) = if is_dated && points.steps.len() >= 4 { (2, 3) } else { (3, 8) };
        let is_rising =
            rises >= least.max(for_each_fall * falls().count()) && falls().all(|(before, after)| after < 0.5 * before);
        match self.is_bare {
            true if is_rising => Err(unsettled(first, "it only ever rises, but for restarts")),
            true if is_dated && points.steps.len() >= 10 && !points.is_even && points.empty.is_empty() => {
                Err(unsettled(first, "its rows are unevenly spaced"))
            }
            _ if self.lacks_period && points.steps.len() > 2 && !points.is_even => {
                Err(first.error("these counts are unevenly spaced, so their period is not known").help("add `step`"))
            }
            _ => Ok(()),
        }
    }

    /// In words.
    pub(super) fn words(&self, is_rate: bool) -> String {
        let kind = match (self.kind, self.unit.per.as_ref().map(|per| per[1..].trim())) {
            (Values::Counts, _) => "a count of events in each step",
            (Values::Counter, _) => "a counter, whose rate is taken",
            _ if !is_rate => "a level",
            (_, None) => "a rate, taken to be per second",
            (_, Some("s")) => "a rate per second",
            (_, Some("m" | "min")) => "a rate per minute",
            (_, Some("h")) => "a rate per hour",
            (_, Some("d")) => "a rate per day",
            (_, Some(period)) => &format!("a rate per {period}"),
        };
        if self.unit.multiple == 1.0 { kind.to_owned() } else { format!("{kind}, in units of {}", self.unit.multiple) }
    }
}
