//! Which of a table's series are meant. A wide table has a column for each, and a long one has labels that tell its
//! rows apart.

use rustc_hash::{FxHashMap, FxHashSet};

use super::measure::is_measure;
use super::{LevelOptions, TimeSeries};
use crate::Result;
use crate::input::reading::{evenness, gaps, usual_step};
use crate::input::selection::listed;
use crate::input::table::{Column, is_among};

/// Headings of labels, whose values may be numbers. InfluxDB numbers its series in `table`.
const LABELS: &str = "instance host hostname node pod container job service queue cluster region handler series metric \
                      name id tags field measurement code status_code query group unit table";

/// The rows of one series, in order of time.
pub(super) type Rows = Vec<u32>;

pub(super) fn is_named_as_label(column: Column<'_>) -> bool {
    let is_stated = column.table.labels.iter().flatten().any(|label| label == column.title);
    is_stated || LABELS.split(' ').any(|name| is_among(column.title, &[name]))
}

/// The columns that hold the values.
pub(super) fn columns<'a>(options: &LevelOptions, series: &TimeSeries<'a>) -> Result<Vec<Column<'a>>> {
    let table = series.table;
    if !options.columns.is_empty() {
        return options.columns.iter().map(|name| table.column(name)).collect();
    } else if let Some(usual) = series.column(options.usual_columns)?.or(series.column(&["value"]).ok().flatten()) {
        return Ok(vec![usual]);
    }
    let labels = || {
        options.labels.iter().chain(&table.labels).flatten().chain(options.selection.only.iter().map(|only| &only.0))
    };
    let having = |test: fn(&str) -> bool| -> Vec<_> {
        let free =
            series.columns.iter().copied().filter(|column| !labels().any(|name| is_among(column.title, &[name])));
        free.filter(|column| column.values().any(|cell| test(cell.text))).collect()
    };
    let mut found = having(is_measure);
    if found.is_empty() {
        // Such a column is refused at a cell, which says more.
        found = having(|text| text.starts_with(|c: char| c.is_ascii_digit()));
    }
    if options.sums && found.iter().any(|&column| !is_named_as_label(column)) {
        found.retain(|&column| !is_named_as_label(column));
    }
    match found.len() {
        0 => Err(table
            .error("no column besides the time has numbers")
            .help("if each row is one request, add `values: Events`")),
        2.. if !options.sums => {
            let named = listed(found.iter().map(|column| format!("`column: {:?}`", column.title)));
            let help = format!("name one, with {}; or add them up, with `sum: true`", named.replace("`, `", "` or `"));
            Err(table.error("several columns could hold the values").help(help))
        }
        _ => Ok(found),
    }
}

/// Whether `column` parts `rows` into series that run side by side, and is no remark on one series.
fn tells_apart(column: Column<'_>, is_text: bool, rows: &[u32], seconds: &[f64]) -> bool {
    let (text, times) = (|&row: &u32| column.of(row as usize).text, rows.iter().map(|&row| seconds[row as usize]));
    let pairs = || gaps(times.clone()).zip(rows.windows(2));
    let changes = || pairs().filter(|(_, pair)| text(&pair[0]) != text(&pair[1])).map(|change| change.0);
    let (is_named, is_unit) = (is_named_as_label(column), is_among(column.title, &["unit"]));
    // Series that are scraped together have their rows in bunches.
    let close = 0.1 * gaps(times.clone()).sum::<f64>() / (rows.len() - 1) as f64;
    let is_bunched =
        |gaps: &mut dyn Iterator<Item = f64>| 4 * gaps.filter(|&gap| gap <= close).count() + 1 >= rows.len();
    if !is_named && !is_text && !is_bunched(&mut gaps(times.clone())) {
        return false;
    } else if (is_named || is_text) && changes().any(|gap| gap == 0.0 || is_unit) {
        return true;
    }
    let (count, mut values) = (changes().count(), FxHashSet::default());
    let returns = rows.iter().all(|row| !values.insert(text(row)) || values.len() <= count.min(rows.len() / 2 + 1));
    let is_even = usual_step(times.clone()).is_some_and(|step| evenness(times.clone(), step) >= 0.9);
    let (rotates, is_full) = (4 * count >= 3 * (rows.len() - 1), !values.contains(""));
    let interleaves = is_named || (is_text && 2 * count >= rows.len()) || is_bunched(&mut changes());
    returns && (is_named || is_full) && if is_even { rotates && (is_named || is_text) } else { interleaves }
}

/// The rows of each series in `values`, and the labels that part them.
pub(super) fn groups<'a>(
    options: &LevelOptions,
    series: &TimeSeries<'a>,
    rows: Rows,
    values: &[Column<'a>],
) -> Result<(Vec<Rows>, Vec<Column<'a>>)> {
    let stated = options.labels.as_ref().or(series.table.labels.as_ref());
    let mut candidates = match stated {
        Some(names) => names.iter().map(|name| series.table.column(name)).collect::<Result<_>>()?,
        None => series.columns.clone(),
    };
    candidates.retain(|column| !column.is_constant() && values.iter().all(|used| used.index != column.index));
    let is_text = |column: Column<'a>| column.values().take(1000).any(|cell| !is_measure(cell.text));
    // The likeliest labels go first, so that a second metric is not taken for one. A name says more than a number.
    candidates.sort_by_cached_key(|&column| (!is_named_as_label(column), !is_text(column)));
    let (mut groups, mut labels) = (vec![rows], Vec::new());
    for (column, is_text) in candidates.into_iter().map(|column| (column, is_text(column))) {
        if stated.is_some() || groups.iter().any(|rows| tells_apart(column, is_text, rows, &series.timestamps.seconds))
        {
            let (mut parted, mut places) = (Vec::<Rows>::new(), FxHashMap::default());
            for (group, row) in
                groups.into_iter().enumerate().flat_map(|(group, rows)| rows.into_iter().map(move |row| (group, row)))
            {
                let place = *places.entry((group, column.of(row as usize).text)).or_insert(parted.len());
                parted.resize_with(places.len(), Vec::new);
                parted[place].push(row);
            }
            groups = parted;
            labels.push(column);
        }
    }
    Ok((groups, labels))
}

/// Refuses several `groups`, unless they are to be added up.
pub(super) fn refuse_several(options: &LevelOptions, groups: &[Rows], labels: &[Column<'_>]) -> Result<()> {
    let name = |label: &'_ Column<'_>, rows: &Rows| label.of(rows[0] as usize).text.to_owned();
    let differs = |label: &&Column<'_>| groups.iter().any(|rows| name(label, rows) != name(label, &groups[0]));
    let Some(label) = labels.iter().find(differs).filter(|_| !options.sums) else { return Ok(()) };
    let (names, choice) =
        (listed(groups.iter().map(|rows| name(label, rows))), format!("{}={}", label.title, name(label, &groups[0])));
    let cause = format_args!("the rows are of {} series, which `{}` tells apart: {names}", groups.len(), label.title);
    Err(label.error(cause).help(format_args!(
        "choose one with `where: {choice:?}`, or add them up with `sum: true`; if they are one series, add \
         `labels: []`, and if each row is one request, `values: Events`"
    )))
}
