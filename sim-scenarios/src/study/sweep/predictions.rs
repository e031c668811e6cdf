//! A table of a user's own predictions: a row for each point, a column for each path or metric.

use std::collections::{BTreeMap, HashMap};
use std::path::Path;

use sim_mapreduce::Metric;

use super::Plan;
use super::axis::MAX_POINTS;
use crate::error::nearest;
use crate::input::series::UnitReader;
use crate::input::source::TextStream;
use crate::input::table::{self, Cell, Header, Table, Unread, is_among, is_gap, key, split_unit};
use crate::output::format::loss;
use crate::study::Prediction;
use crate::{Error, ErrorKind, Result, Scenario, Setting};

#[derive(Clone, Copy, PartialEq)]
enum Column<'a> {
    Path(&'a str, Option<&'a str>),
    Metric(Metric, Option<&'a str>),
    /// The distance of an availability from 1.
    Loss(Metric, Option<&'a str>),
    Model,
    Exact,
    Class,
}

/// The availability whose complement has this name, as in `1 - cluster_availability` or `cluster_unavailability`.
fn lost(name: &str) -> Option<Metric> {
    let is_named = |metric: &Metric| is_among(name, &[&loss(*metric), &metric.name().replace("avail", "unavail")]);
    let bare = is_among(name, &["unavailability"]).then_some(Metric::ClusterAvailability);
    bare.or_else(|| Metric::all().filter(|metric| metric.is_availability()).find(is_named))
}

fn column(title: &str) -> Option<Column<'_>> {
    let (name, unit) = split_unit(title);
    if let Some(metric) = lost(name) {
        return Some(Column::Loss(metric, unit));
    }
    // The brackets of `jobs[0]` are part of a path.
    let (path, unit) =
        if unit.is_some_and(|unit| unit.parse::<u32>().is_ok()) { (title, None) } else { (name.trim(), unit) };
    let is_path =
        path.contains('.') && path.starts_with(char::is_alphabetic) && !path.contains([' ', ',', ';', '\t', '|']);
    let others = [("model", Column::Model), ("exact", Column::Exact), ("class", Column::Class)];
    let mut named = Metric::all().map(|metric| (metric.name(), Column::Metric(metric, unit))).chain(others);
    let further = Metric::from_name(&name.trim().replace([' ', '-'], "_")).map(|metric| Column::Metric(metric, unit));
    further
        .or(named.find(|named| is_among(title, &[named.0])).map(|named| named.1))
        .or(is_path.then_some(Column::Path(path, unit)))
}

/// Reads the points in the file at `path`, each with its predictions. Rows with the same settings
/// share a point. Columns that are passed over become warnings of `scenario`.
pub fn read_predictions(path: &Path, scenario: &mut Scenario) -> Result<Vec<Plan>> {
    let source = TextStream::open(path)?;
    let file = &source.head;
    let score = |cells: &[&str], _: &[&str]| {
        // Under the wrong separator, a whole row is one cell and a spaced title is many.
        let known: Vec<_> = cells.iter().filter_map(|cell| column(cell)).collect();
        let has_metric = known.iter().any(|column| matches!(column, Column::Metric(..) | Column::Loss(..)));
        if has_metric { (1000 * known.len()).saturating_sub(cells.len() - known.len()) } else { 0 }
    };
    let header = Header::find(file, score).ok_or_else(|| {
        let first = file.text.split([',', ';', '\t', '\r', '\n']).find(|cell| nearest(cell, &metric_names()).is_some());
        let error = file.point(Error::input("no column is named after a metric"), 0..file.text.len());
        error.suggest(first.unwrap_or_default(), metric_names())
    })?;
    let (table, mut notes) = (Unread::new(source, header)?.load(&[], |_| true)?, Vec::new());
    let columns = columns(&table, &mut notes)?;
    scenario.add_source(path, notes);
    let default_name = path.file_stem().unwrap_or_default().to_string_lossy();
    let source = format!("{}, column", table.name);
    let (mut plans, mut places) = (Vec::<Plan>::new(), HashMap::new());
    for row in table.rows() {
        let (settings, prediction) = read_row(&table, row, &columns, &default_name)?;
        let settings: Vec<_> = settings.into_iter().map(|setting| setting.given_in(&source)).collect();
        let place = *places.entry(settings.iter().map(Setting::to_string).collect::<Vec<_>>()).or_insert(plans.len());
        if place == plans.len() {
            plans.push(Plan::from(settings));
        }
        if plans[place].own.iter().any(|other| other.model == prediction.model) {
            let help = "give each row its own settings, in columns such as `cluster.nodes`, or its own `model`";
            return Err(table.row_error(row, "an earlier row has the same model and settings").help(help));
        } else if plans.len() > MAX_POINTS {
            return Err(table
                .row_error(row, format_args!("this is over the limit of {MAX_POINTS} points"))
                .help("split the file"));
        }
        plans[place].own.push(prediction);
    }
    // A bad setting is the file's fault, and is told before any point has run.
    let refusal = |plan: &Plan| scenario.with(&plan.settings).err().filter(|error| error.kind() == ErrorKind::Input);
    plans.iter().filter(|plan| !plan.settings.is_empty()).find_map(refusal).map_or(Ok(plans), Err)
}

fn metric_names() -> Vec<&'static str> {
    Metric::all().map(Metric::name).collect()
}

fn columns<'a>(table: &'a Table, notes: &mut Vec<String>) -> Result<Vec<(table::Column<'a>, Column<'a>)>> {
    let mut columns: Vec<(_, Column<'a>)> = Vec::new();
    for place in table.columns() {
        let (title, letters) = (place.title, |name| key(name).collect::<String>());
        let is_slip = |name: &&'a str| strsim::osa_distance(&letters(title), &letters(name)) <= 2;
        match (column(title), metric_names().into_iter().find(is_slip)) {
            (Some(column), _) if columns.iter().any(|other| other.1 == column) => {
                return Err(place.error(format_args!("`{title}` is given twice")).help("keep one"));
            }
            (Some(column), _) => columns.push((place, column)),
            (None, Some(name)) => {
                return Err(place.error(format_args!("unknown column `{title}`")).suggest(name, [name]));
            }
            (None, None) if title.is_empty() => {}
            (None, None) => notes.push(format!(
                "the predictions' column {title:?} is not used: it is neither a metric nor a path such as cluster.nodes"
            )),
        }
    }
    Ok(columns)
}

fn read_row(
    table: &Table,
    row: usize,
    columns: &[(table::Column<'_>, Column<'_>)],
    default_name: &str,
) -> Result<(Vec<Setting>, Prediction)> {
    let (mut settings, mut metrics, mut name, mut exact) = (Vec::new(), BTreeMap::new(), default_name, false);
    let mut losses = BTreeMap::new();
    for &(place, column) in columns {
        let cell = place.of(row);
        match column {
            // `None` is a value of many settings.
            Column::Path(..) if is_gap(cell.text) && cell.text != "None" => {
                return Err(cell.error("the value is missing").help("give every row all its settings"));
            }
            Column::Path(path, unit) => settings.push(match (cell.as_number()?, unit) {
                (Some(_), Some(unit)) if unit.contains('/') => Setting::new(path, cell.rate(Some(unit))?),
                (Some(number), Some(unit)) => Setting::new(path, format!("\"{number}{unit}\"")),
                (Some(number), None) => Setting::new(path, number),
                (None, _) => Setting::new(path, cell.text),
            }),
            _ if is_gap(cell.text) => {}
            Column::Metric(metric, unit) => _ = metrics.insert(metric, value(cell, metric, unit)?),
            Column::Loss(metric, unit) => _ = losses.insert(metric, cell.share(unit)?),
            Column::Model => name = cell.text,
            Column::Class if cell.text.eq_ignore_ascii_case("all") => {}
            Column::Class => {
                let help = "keep the rows for all jobs; `mrsim run` gives each class's intervals";
                return Err(cell.error("a prediction for one class of jobs cannot be judged").help(help));
            }
            Column::Exact => {
                exact = match cell.text.to_lowercase().as_str() {
                    "true" | "yes" | "1" => true,
                    "false" | "no" | "0" => false,
                    _ => {
                        return Err(cell
                            .error(format_args!("{:?} is not true or false", cell.text))
                            .help("write true or false"));
                    }
                }
            }
        }
    }
    if let Some(metric) = losses.keys().find(|metric| metrics.contains_key(metric)) {
        return Err(table.row_error(row, format_args!("this row predicts {metric} twice")).help("keep one"));
    }
    metrics.extend(losses.iter().map(|(&metric, loss)| (metric, 1.0 - loss)));
    if metrics.is_empty() {
        return Err(table.row_error(row, "this row predicts nothing").help("fill in a value, or remove the row"));
    }
    let mut prediction = Prediction::new(name, exact, metrics);
    prediction.unavailability.extend(losses);
    Ok((settings, prediction))
}

fn value(cell: Cell<'_>, metric: Metric, unit: Option<&str>) -> Result<f64> {
    match metric.unit() {
        "s" => cell.time(unit),
        _ if metric.is_share() => cell.share(unit),
        "jobs/s" => cell.rate(unit),
        _ => UnitReader::under(cell.column).read(cell),
    }
}
