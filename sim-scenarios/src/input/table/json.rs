//! JSON as a table, with a row for each record of a list, or for each point of a monitoring tool's series.

use std::fmt;
use std::io::BufReader;
use std::mem::take;

use csv::StringRecord;
use serde::de::{self, DeserializeSeed, MapAccess, SeqAccess, Visitor};

use super::{Cells, MAX_COLUMNS, MAX_ROWS, Table, Unread};
use crate::input::source::TextStream;
use crate::{Error, Result};

/// The keys of the lists of Prometheus, CloudWatch, Datadog, InfluxDB, YARN, MapReduce and Slurm. A bare list has none.
const LISTS: [&str; 8] = ["", "result", "MetricDataResults", "Datapoints", "series", "app", "job", "jobs"];
/// Where a series has its points, and the headings of each one's values.
const POINTS: [(&[&str], [&str; 2]); 5] = [
    (&["values[][]"], ["time", "value"]),
    (&["pointlist[][]"], ["time", "value"]),
    (&["datapoints[][]"], ["value", "time"]),
    (&["Timestamps[]", "Values[]"], ["time", "value"]),
    (&["timestamps[]", "values[]"], ["time", "value"]),
];
/// The keys that tell a series from others, and the objects whose keys do.
const LABELS: [&str; 9] = ["metric.", "tags.", "Id", "Label", "name", "target", "expression", "scope", "interval"];

/// Builds a table while the JSON streams past.
#[derive(Default)]
struct Builder {
    table: Table,
    /// Of the value at hand, as in `time.start` or `values[][]`.
    path: String,
    /// The values under each path of the record at hand.
    record: Vec<(String, Cells)>,
    is_in_list: bool,
    has_list: bool,
}

impl Builder {
    fn scalar<E: de::Error>(&mut self, text: &str) -> Result<(), E> {
        let place = self.record.iter().rposition(|field| field.0 == self.path).unwrap_or(self.record.len());
        self.record.extend((place == self.record.len()).then(|| (self.path.clone(), Cells::default())));
        self.record[place].1.push(&text.replace(['\r', '\n'], " "));
        if place < MAX_COLUMNS { Ok(()) } else { Err(E::custom("a record has too many keys")) }
    }

    fn row<'a, E: de::Error>(&mut self, fields: impl Iterator<Item = (&'a str, &'a str)>) -> Result<(), E> {
        let Table { titles, cells, lines, .. } = &mut self.table;
        for (title, text) in fields {
            let index = titles.iter().position(|other| other == title).unwrap_or(titles.len());
            titles.extend((index == titles.len()).then(|| title.to_owned()));
            cells.resize_with(titles.len(), Cells::default);
            (cells[index].starts.len()..=lines.len())
                .for_each(|row| cells[index].push(if row < lines.len() { "" } else { text }));
        }
        lines.push(lines.len() as u32 + 2);
        let fits =
            lines.len() <= MAX_ROWS && titles.len() <= MAX_COLUMNS && lines.len() * titles.len() <= 20 * MAX_ROWS;
        if fits { Ok(()) } else { Err(E::custom("it has too many rows or keys")) }
    }

    fn end_record<E: de::Error>(&mut self) -> Result<(), E> {
        let record = take(&mut self.record);
        let field = |path: &&str| record.iter().find(|field| field.0 == *path).map(|field| &field.1);
        let points = POINTS
            .iter()
            .find_map(|(paths, titles)| Some((paths.iter().map(field).collect::<Option<Vec<_>>>()?, titles)));
        let Some((lists, titles)) = points else {
            let texts: Vec<_> = record.iter().map(|field| field.1.all().collect::<Vec<_>>().join(";")).collect();
            let is_empty_series = field(&"StatusCode").or(field(&"expression")).is_some();
            let fields = record.iter().zip(&texts).map(|(field, text)| (&*field.0, &**text));
            return if is_empty_series { Ok(()) } else { self.row(fields) };
        };
        let titles = field(&"columns[]").map_or(titles.to_vec(), |titles| titles.all().collect());
        let labels = record.iter().filter_map(|(path, cells)| {
            let name = LABELS
                .iter()
                .find_map(|label| path.strip_prefix(label).filter(|name| name.is_empty() != label.ends_with('.')))?;
            Some((if name.is_empty() || titles.contains(&name) { path } else { name }, cells.get(0)))
        });
        let (labels, known): (Vec<_>, _) = (labels.collect(), self.table.labels.get_or_insert_default());
        known.extend(
            labels.iter().map(|label| label.0.to_owned()).filter(|name| !known.contains(name)).collect::<Vec<_>>(),
        );
        // Points are lists in a list, or lie across lists of one length.
        let each = (titles.len() / lists.len()).max(1);
        if lists.iter().any(|list| list.starts.len() != lists[0].starts.len() / each * each) {
            return Err(E::custom("the times and values of a series do not pair up"));
        }
        (0..lists[0].starts.len() / each).try_for_each(|point| {
            let values = lists.iter().flat_map(|list| (0..each).map(move |part| list.get(point * each + part)));
            self.row(titles.iter().copied().zip(values).chain(labels.iter().copied()))
        })
    }
}

impl Cells {
    fn all(&self) -> impl Iterator<Item = &str> {
        (0..self.starts.len()).map(|row| self.get(row))
    }
}

impl<'de> DeserializeSeed<'de> for &mut Builder {
    type Value = ();

    fn deserialize<D: de::Deserializer<'de>>(self, json: D) -> Result<(), D::Error> {
        json.deserialize_any(self)
    }
}

macro_rules! scalars {
    ($($visit:ident: $kind:ty),*) => {
        $(fn $visit<E: de::Error>(self, value: $kind) -> Result<(), E> { self.scalar(&value.to_string()) })*
    };
}

impl<'de> Visitor<'de> for &mut Builder {
    type Value = ();

    scalars!(visit_bool: bool, visit_i64: i64, visit_u64: u64, visit_f64: f64, visit_str: &str);

    fn expecting(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        out.write_str("JSON")
    }

    fn visit_unit<E: de::Error>(self) -> Result<(), E> {
        self.scalar("")
    }

    fn visit_map<A: MapAccess<'de>>(self, mut map: A) -> Result<(), A::Error> {
        let length = self.path.len();
        while let Some(key) = map.next_key::<String>()? {
            self.path.extend([if length > 0 { "." } else { "" }, &key]);
            map.next_value_seed(&mut *self)?;
            self.path.truncate(length);
        }
        Ok(())
    }

    fn visit_seq<A: SeqAccess<'de>>(self, mut items: A) -> Result<(), A::Error> {
        let (path, is_list) = (take(&mut self.path), !self.is_in_list);
        if is_list && LISTS.contains(&path.rsplit('.').next().unwrap_or_default()) {
            (self.is_in_list, self.has_list, self.record) = (true, true, Vec::new());
            while items.next_element_seed(&mut *self)?.is_some() {
                self.end_record()?;
            }
            self.is_in_list = false;
        } else {
            self.path = format!("{path}[]");
            while items.next_element_seed(&mut *self)?.is_some() {}
        }
        self.path = path;
        Ok(())
    }
}

impl Unread<'_> {
    /// Reads one JSON value or several in a row. One without a known list is itself a record.
    pub(crate) fn json(source: TextStream<'_>) -> Result<Self> {
        let (name, mut builder) = (source.head.name.clone(), Builder::default());
        let mut json = serde_json::Deserializer::from_reader(BufReader::new(source));
        while json.end().is_err() {
            let read = builder
                .deserialize(&mut json)
                .and_then(|()| if take(&mut builder.has_list) { Ok(()) } else { builder.end_record() });
            read.map_err(|error| {
                Error::input(format_args!("cannot read {name} as JSON: {error}")).help("save the whole answer again")
            })?;
            builder.record.clear();
        }
        let Table { titles, cells, lines, labels, .. } = builder.table;
        if titles.len() < 2 {
            return Err(Error::input(format_args!("{name} is JSON without records or series"))
                .help("check the query, and its range"));
        }
        let mut rows = lines.into_iter().enumerate();
        let next = move |record: &mut StringRecord| {
            let Some((row, line)) = rows.next() else { return Ok(None) };
            record.clear();
            record.extend(cells.iter().map(|cells| cells.get(row)));
            Ok(Some(line))
        };
        let name = format!("{name} (as a table)");
        Self::start(Table { name, separator: ',', header_line: 1, titles, labels, ..Table::default() }, Box::new(next))
    }
}
