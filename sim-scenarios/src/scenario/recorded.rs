//! `Csv(…)` and `Trace(…)`: the settings of a level or of jobs that a file records.

use sim_core::Level;
use sim_mapreduce::model::{JobList, limits};

use super::Context;
use super::kind::Kind;
use super::level::Quantity;
use super::quantities::BOOLEAN;
use super::value::{Field, Value};
use crate::Result;
use crate::input::reading::{Reading, duration};
use crate::input::selection::Selection;
use crate::input::series::{LevelOptions, Missing, Stamp, Unit, Values};
use crate::input::timestamps::{GivenAs, TimeOptions, parse_zone};
use crate::input::units::{parse_byte_rate, parse_bytes};
use crate::trace::{self, Conversion, Named, Trace};

const VALUES: [(&str, Values); 4] =
    [("Levels", Values::Levels), ("Counts", Values::Counts), ("Counter", Values::Counter), ("Events", Values::Events)];
const MISSING: [(&str, Missing); 3] = [("Hold", Missing::Hold), ("Zero", Missing::Zero), ("Mean", Missing::Mean)];
const STAMPS: [(&str, Stamp); 2] = [("Start", Stamp::Start), ("End", Stamp::End)];
/// A first submit time this late, three years, counts from some other start than the trace's.
const LATE_START: f64 = 1e8;

/// Text, or a number or a name as it is written, since a shell drops quotes.
fn word(value: Value<'_>) -> Result<String> {
    if value.text().contains(['"', '(', '[']) { value.string() } else { Ok(value.text().to_owned()) }
}

fn one_or_more<T>(value: Value<'_>, read: impl Fn(Value<'_>) -> Result<T>) -> Result<Vec<T>> {
    if value.text().starts_with('[') { value.list(read) } else { Ok(vec![read(value)?]) }
}

fn condition(value: Value<'_>) -> Result<(String, String)> {
    let text = value.string().unwrap_or_default();
    let (heading, wanted) =
        text.split_once('=').ok_or_else(|| value.expected("a heading and a value", "\"host=a\""))?;
    Ok((heading.trim().to_owned(), wanted.trim().trim_matches('"').to_owned()))
}

fn selection([time, format, zone, from, to, only]: [Field<'_>; 6]) -> Result<Selection> {
    let (from, to) = (from.optional(word)?, to.optional(word)?);
    let times = TimeOptions {
        format: format.optional(word)?,
        zone: zone.optional(|zone| parse_zone(&word(zone)?).map_err(|error| zone.locate(error)))?,
        needs_true_dates: from.is_some() || to.is_some(),
        given_as: GivenAs::Field,
    };
    let only = only.or(Vec::new(), |only| one_or_more(only, condition))?;
    Ok(Selection { time: time.optional(word)?, times, from, to, only })
}

fn unit(value: Value<'_>) -> Result<Unit> {
    let unit = Unit::given(&word(value)?).ok_or_else(|| value.expected("a unit", "\"/min\""))?;
    unit.size().map(|_| unit).map_err(|error| value.locate(error))
}

pub(super) fn level<Q: Quantity>(value: Value<'_>, context: &mut Context) -> Result<Level<Q::Amount>> {
    let [path, column, scale, values, given_unit, step, stamp, missing, sum, labels, rows @ ..] = value.fields([
        "path",
        "column",
        "scale",
        "values",
        "unit",
        "step",
        "stamp",
        "missing",
        "sum",
        "labels",
        "time",
        "time_format",
        "zone",
        "from",
        "to",
        "where",
    ])?;
    let options = LevelOptions {
        selection: selection(rows)?,
        columns: column.or(Vec::new(), |column| one_or_more(column, word))?,
        usual_columns: Q::COLUMNS,
        labels: labels.optional(|labels| one_or_more(labels, word))?,
        sums: sum.or(false, |sum| BOOLEAN.read(sum, context))?,
        is_rate: Q::IS_RATE,
        values: values.optional(|values| values.choice("kind of values", &VALUES))?,
        unit: given_unit.optional(unit)?,
        stamp: stamp.optional(|stamp| stamp.choice("edge of a period", &STAMPS))?,
        step: step.optional(|step| step.positive(Value::time))?,
        missing: missing.optional(|missing| missing.choice("rule for missing rows", &MISSING))?,
        scale: scale.or(1.0, |scale| scale.positive(Value::number))?,
    };
    let (is_counted, is_events) =
        (options.values.is_some_and(|values| values != Values::Levels), options.values == Some(Values::Events));
    let has_period = options.unit.as_ref().is_some_and(|unit| unit.per.is_some());
    let misplaced = [
        (values, is_counted && !Q::IS_RATE, "this makes a rate, and this level is none"),
        (given_unit, is_events || (has_period && (is_counted || !Q::IS_RATE)), "only a column of rates has a period"),
        (stamp, is_events || options.values == Some(Values::Counter), "the rows of these values have no period"),
        (column, is_events, "with `values: Events`, only the times are read"),
        (missing, is_events, "with `values: Events`, a time without rows has no events"),
    ];
    if let Some((field, cause)) =
        misplaced.iter().find_map(|&(field, is_so, cause)| Some((field.value.filter(|_| is_so)?, cause)))
    {
        return Err(field.error(cause).help("leave it out"));
    }
    let recorded = options.read(&context.file(path.required()?)?)?;
    let recording = recorded.length.map(|length| (recorded.reading.path.clone(), length));
    let unseen = recording.filter(|recording| !context.recordings.contains(recording));
    context.recordings.extend(unseen);
    context.notes.extend(recorded.warnings);
    context.readings.push(recorded.reading);
    let mut steps: Vec<_> = recorded.steps.into_iter().map(|(time, amount)| (time, Q::recorded(amount))).collect();
    steps.dedup_by(|next, before| next.1 == before.1);
    Level::steps(steps).map_err(|error| value.refuse(&error))
}

fn conversion(
    [block_size, reduce_size, max_reduces, throughput, startup, scale]: [Field<'_>; 6],
) -> Result<Conversion> {
    let size = |value: Value<'_>| value.positive(|value| value.with_unit(parse_bytes));
    let mut conversion = Conversion::default();
    block_size.read_into(&mut conversion.block_size, size)?;
    reduce_size.read_into(&mut conversion.reduce_size, size)?;
    max_reduces.read_into(&mut conversion.max_reduces, |value| {
        value.positive(Value::number).and(value.count()).map(|count: u32| count.min(limits::TASKS))
    })?;
    throughput
        .read_into(&mut conversion.throughput, |value| value.positive(|value| value.with_unit(parse_byte_rate)))?;
    startup.read_into(&mut conversion.startup, |value| value.duration().and(value.time()))?;
    scale.read_into(&mut conversion.scale, |value| value.positive(Value::number))?;
    Ok(conversion)
}

fn named([run_time, start, end, tasks, processors, class]: [Field<'_>; 6]) -> Result<Named> {
    if let Some(twin) = tasks.value.and(processors.value) {
        return Err(twin.error("this is another name for `tasks`").help("keep one"));
    } else if let Some(edge) = run_time.value.and(end.value.or(start.value)) {
        return Err(edge.error("`run_time` gives the run time already").help("keep it, or `start` and `end`"));
    }
    let tasks = if tasks.value.is_some() { tasks } else { processors };
    let count = tasks.value.filter(|value| value.text().starts_with(|c: char| c.is_ascii_digit()));
    Ok(Named {
        run_time: run_time.optional(word)?,
        start: start.optional(word)?,
        end: end.optional(word)?,
        tasks: tasks.optional(word)?.filter(|_| count.is_none()),
        each: count.map(|count| count.positive(Value::number).and(count.count())).transpose()?,
        class: class.optional(word)?,
    })
}

pub(super) fn jobs(value: Value<'_>, context: &mut Context) -> Result<JobList> {
    let [
        path,
        origin,
        format,
        time,
        time_format,
        zone,
        from,
        to,
        only,
        run_time,
        start,
        end,
        tasks,
        processors,
        class,
        bytes @ ..,
    ] = value.fields([
        "path",
        "origin",
        "format",
        "time",
        "time_format",
        "zone",
        "from",
        "to",
        "where",
        "run_time",
        "start",
        "end",
        "tasks",
        "processors",
        "class",
        "block_size",
        "reduce_size",
        "max_reduces",
        "throughput",
        "startup",
        "scale",
    ])?;
    let options = trace::TraceOptions {
        selection: selection([time, time_format, zone, from, to, only])?,
        named: named([run_time, start, end, tasks, processors, class])?,
        conversion: conversion(bytes)?,
        is_swim: format.or(false, |format| format.choice("format", &[("Swim", true)]))?,
    };
    let Trace { mut list, timestamps, reading, first } =
        options.read(&context.file(path.required()?)?, &mut context.notes)?;
    let shift = origin.or(if options.selection.from.is_some() { first } else { 0.0 }, |origin| {
        match timestamps.find(&word(origin)?).map_err(|error| origin.locate(error))? {
            late if late > first => Err(origin
                .error("this is after the first job")
                .help(format_args!("use at most {}", timestamps.show(first)))),
            shift => Ok(shift),
        }
    })?;
    list.jobs.iter_mut().for_each(|job| job.at -= shift);
    if first - shift >= LATE_START {
        context.notes.push(format!(
            "the trace's first job comes after {} of idle time, which dilutes every time average; check the unit of \
             its times, which were read as {}, and if that is right, add `origin: {first}` to Trace",
            duration(first - shift),
            timestamps.spelling
        ));
    }
    context.readings.push(Reading { origin: timestamps.date(shift), ..reading });
    Ok(list)
}
