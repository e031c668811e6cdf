//! Reads `lesson.ron`.

use std::ops::RangeInclusive;

use sim_mapreduce::Metric;

use super::dry_run::{DryRun, LessonChecks, Template};
use super::{Case, Curve, Knob, Lesson, Plot, settings};
use crate::Result;
use crate::input::text::TextFile;
use crate::scenario::document::RonDocument;
use crate::scenario::value::{Field, Value};
use crate::scenario::{Context, Scenario, params};

/// The newest version of the lesson format.
const FORMAT: u64 = 1;
/// The largest whole number that the page can hold exactly.
const MAX_SEED: u64 = (1 << 53) - 1;

pub(super) fn lesson(id: &str, text: TextFile, scenario: TextFile, checks: Option<&LessonChecks>) -> Result<Lesson> {
    let document = RonDocument::new(text)?;
    let root = document.root();
    check_format(root)?;
    let scenario = Scenario::read(RonDocument::new(scenario)?, Context::default(), &[])?;
    let [_, title, question, choices, answer, experiment, explanation, knobs, set, cases, plots, speed, steer] =
        root.fields([
            "format",
            "title",
            "question",
            "choices",
            "answer",
            "experiment",
            "explanation",
            "knobs",
            "set",
            "cases",
            "plots",
            "speed",
            "steer",
        ])?;
    let knob_places = knobs.required()?.list(Ok)?;
    let knobs = knob_list(knobs.required()?, &scenario)?;
    let shared = templates(set, &knobs)?;
    let dry_run = DryRun::new(&scenario, &knobs, &shared);
    let mut classes = Vec::new();
    let mut case = |name: String, own: Vec<Template<'_>>, place: Value<'_>| {
        let templates = [shared.clone(), own].concat();
        let start = dry_run.try_out(&templates, place, checks)?;
        classes.extend(start.model().workload.class_names().into_iter().map(str::to_owned));
        Ok(Case { name, templates: templates.into_iter().map(|template| template.text).collect() })
    };
    let cases = match cases.value {
        Some(cases) => list_of(cases, 1..=5, |value| {
            let [name, set] = value.section(["name", "set"])?;
            case(name.required()?.string()?, templates(set, &knobs)?, value)
        })?,
        None => vec![case("This cluster".to_owned(), Vec::new(), set.value.unwrap_or(knob_places[0]))?],
    };
    classes.sort();
    classes.dedup();
    let (seed, replications) = dry_run.sampling;
    let choices = list_of(choices.required()?, 2..=6, Value::string)?;
    let answer = answer.required().and_then(|value| match value.count()? {
        answer if (1..=choices.len()).contains(&answer) => Ok(answer),
        _ => Err(value.error("there is no such choice").help(format_args!("count from 1 to {}", choices.len()))),
    })?;
    let plots = list_of(plots.required()?, 1..=4, Ok)?;
    let mut lesson = Lesson {
        id: id.to_owned(),
        title: title.required()?.string()?,
        question: question.required()?.string()?,
        experiment: experiment.required()?.string()?,
        explanation: explanation.required()?.string()?,
        plots: plots.iter().map(|&value| plot(value, &classes, &scenario)).collect::<Result<_>>()?,
        speed: speed.or(1.0, |value| value.positive(Value::time))?,
        seed: seed & MAX_SEED,
        replications,
        choices,
        answer,
        knobs,
        cases,
        steer: steer.or(false, flag)?,
        stamp: String::new(),
        scenario,
    };
    lesson.stamp = lesson.fingerprint();
    if let Some(checks) = checks {
        lesson.check_nodes()?;
        for (index, place) in knob_places.into_iter().enumerate() {
            lesson.check_knob(index).map_err(|error| place.locate(error))?;
        }
        if let Some(place) = steer.value.filter(|_| lesson.steer) {
            lesson.check_steering().map_err(|error| place.locate(error))?;
        }
        for (index, place) in plots.into_iter().enumerate() {
            (checks.plot)(&lesson, index).map_err(|error| place.locate(error))?;
        }
    }
    Ok(lesson)
}

/// Comes before all other checks, since a newer format may have fields that are unknown here.
fn check_format(root: Value<'_>) -> Result<()> {
    let missing = || root.error("`format` is missing").help(format_args!("start the lesson with `format: {FORMAT},`"));
    let value = root.child("format").ok_or_else(missing)?;
    match value.count::<u64>()? {
        1..=FORMAT => Ok(()),
        0 => Err(value.error("there is no format 0").help("use 1")),
        newer => Err(value
            .error(format_args!("this lesson is in format {newer}, but this mrsim reads only up to format {FORMAT}"))
            .help("install a newer mrsim")),
    }
}

fn list_of<'a, T>(
    list: Value<'a>,
    lengths: RangeInclusive<usize>,
    read: impl FnMut(Value<'a>) -> Result<T>,
) -> Result<Vec<T>> {
    let items = list.list(Ok)?;
    if !lengths.contains(&items.len()) {
        let (least, most) = lengths.into_inner();
        return Err(list
            .error(format_args!("the list has {} entries", items.len()))
            .help(format!("give {least} to {most}")));
    }
    items.into_iter().map(read).collect()
}

fn flag(value: Value<'_>) -> Result<bool> {
    value.choice("truth value", &[("true", true), ("false", false)])
}

fn knob_list(list: Value<'_>, scenario: &Scenario) -> Result<Vec<Knob>> {
    let mut names = Vec::new();
    list_of(list, 1..=3, |value| {
        let [name, label, unit, hint, values, start, asked] =
            value.section(["name", "label", "unit", "hint", "values", "start", "asked"])?;
        let (place, values) = (name.required()?, values.required()?);
        let name = place.string()?;
        let is_word = name.starts_with(char::is_alphabetic) && name.chars().all(|c| c.is_alphanumeric() || c == '_');
        if !is_word || names.contains(&name) {
            return Err(place.error("a formula could not refer to this knob").help("use one word that no other has"));
        }
        names.push(name.clone());
        let numbers = list_of(values, 2..=12, Value::number)?;
        if !numbers.is_sorted_by(|a, b| a < b) {
            return Err(values.error("the values do not rise").help("list them from the lowest to the highest"));
        }
        let among = |value: Value<'_>| {
            let number = Some(value.number()?).filter(|number| numbers.contains(number));
            number.ok_or_else(|| value.error("this is not among the knob's `values`").help("use one of them"))
        };
        let start = start.or(numbers[0], among)?;
        Ok(Knob {
            label: label.or(name.clone(), Value::string)?,
            unit: unit.or(String::new(), Value::string)?,
            hint: hint.or(String::new(), Value::string)?,
            asked: asked.or(start, among)?,
            values: numbers,
            is_param: params::has(&scenario.document, &name),
            name,
            start,
        })
    })
}

fn templates<'a>(set: Field<'a>, knobs: &[Knob]) -> Result<Vec<Template<'a>>> {
    let starts: Vec<_> = knobs.iter().map(|knob| knob.start).collect();
    let template = |place: Value<'a>| {
        let text = place.string()?;
        settings(std::slice::from_ref(&text), knobs, &starts).map_err(|error| place.locate(error))?;
        Ok(Template { text, place })
    };
    set.or(Vec::new(), |list| list_of(list, 0..=20, template))
}

fn plot(value: Value<'_>, classes: &[String], scenario: &Scenario) -> Result<Plot> {
    let title = || value.fields(["title"]).and_then(|[title]| title.required()?.string());
    match value.variant("plot", &["Curve", "Little", "Runs"])? {
        "Curve" => curve(value, classes, scenario).map(Plot::Curve),
        "Little" => Ok(Plot::Little { title: title()? }),
        _ => Ok(Plot::Runs { title: title()? }),
    }
}

fn curve(value: Value<'_>, classes: &[String], scenario: &Scenario) -> Result<Curve> {
    let [title, metric, class, complement, log] = value.fields(["title", "metric", "class", "complement", "log"])?;
    let metrics: Vec<_> = Metric::of(scenario.model()).map(|metric| (metric.name(), metric)).collect();
    let metric = metric.required()?.choice("metric", &metrics)?;
    let class = class.optional(|value| {
        let name = value.string()?;
        if !metric.is_per_class() {
            return Err(value.error(format_args!("{metric} is not measured by class")).help("leave `class` out"));
        }
        let unknown =
            || value.error("the scenario has no such class").suggest(&name, classes.iter().map(String::as_str));
        if classes.contains(&name) { Ok(name) } else { Err(unknown()) }
    })?;
    let complement = complement.or(false, |value| match flag(value)? {
        true if !metric.is_share() => Err(value.error(format_args!("{metric} is no share")).help("leave this out")),
        complement => Ok(complement),
    })?;
    Ok(Curve { title: title.required()?.string()?, metric, class, complement, log: log.or(false, flag)? })
}
