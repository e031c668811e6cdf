//! Edits that know the tokens and brackets of RON, JSON and CSV, so that most results get past the syntax.

use std::ops::Range;

use proptest::collection::vec;
use proptest::prelude::*;
use proptest::sample::{Index, select};

const NUMBERS: &[&str] = &[
    "0",
    "0",
    "1",
    "1",
    "2",
    "3",
    "-1",
    "-0.0",
    "0.5",
    "0.999999999999",
    "1.000000001",
    "1e-3",
    "1e-9",
    "1e-30",
    "1e-300",
    "5e-324",
    "64",
    "65",
    "100",
    "1000",
    "1e9",
    "1e12",
    "1e15",
    "1e30",
    "1.7e308",
    "1e999",
    "NaN",
    "4294967295",
    "4294967296",
    "999999999999999",
    "9223372036854775807",
    "-9223372036854775808",
    "18446744073709551615",
];
const SCRAPS: &[&str] = &[
    "\"", "'", "\\", "(", ")", "[", "]", "{", "}", ",", ";", ":", ".", "=", "/", "/*", "//", "#", "r#", "%", "-", " ",
    "\t", "\n", "\r", "\0", "\u{1b}", "\u{85}", "\u{a0}", "\u{200e}", "\u{2028}", "\u{feff}", "é", "€", "名", "🦀",
];
const VALUES: &[&str] = &[
    "",
    "\"\"",
    "()",
    "[]",
    "{}",
    "None",
    "Some()",
    "Off",
    "null",
    "true",
    "'x'",
    "r\"x\"",
    "\"1ns\"",
    "\"1/0s\"",
    "\"1e308/ns\"",
    "\"999999999999years\"",
    "\"18446744073709551615s 1000ms\"",
    "9999-12-31",
    "0:00:00",
    "1,000",
];

#[derive(Clone, Debug)]
enum Edit {
    Number(&'static str),
    Value(&'static str),
    /// A value becomes another, of any sample.
    Graft(Index),
    Drop,
    Repeat,
    Insert(&'static str),
    Cut,
}

fn numbers(text: &str) -> Vec<Range<usize>> {
    let is_part = |c: char| c.is_ascii_alphanumeric() || "._".contains(c);
    let starts = text.match_indices(|c: char| c.is_ascii_digit()).map(|(at, _)| at);
    let end =
        |at: usize| text[at..].find(|c: char| !c.is_ascii_digit() && !"._e".contains(c)).map(|length| at + length);
    starts.filter(|&at| !text[..at].ends_with(is_part)).map(|at| at..end(at).unwrap_or(text.len())).collect()
}

/// What follows each of `marks`, up to the next separator outside brackets: a field, an item or a cell.
fn parts(text: &str, marks: &[char]) -> Vec<Range<usize>> {
    let part = |(at, _): (usize, &str)| {
        let mut depth = 0;
        let length = text[at + 1..].find(|c| {
            depth += i32::from("([{".contains(c)) - i32::from(")]}".contains(c));
            depth < 0 || (depth == 0 && ",;\t\n".contains(c))
        });
        at + 1..length.map_or(text.len(), |length| at + 1 + length)
    };
    text.match_indices(marks).map(part).collect()
}

fn values(text: &str) -> Vec<Range<usize>> {
    parts(text, if text.trim_end().ends_with([')', '}', ']']) { &[':'] } else { &[',', ';', '\t', '\n'] })
}

impl Edit {
    fn apply(&self, text: &mut String, place: Index, donor: &str) {
        let pick = |spans: Vec<Range<usize>>, place: Index| spans.get(place.index(spans.len().max(1))).cloned();
        let at = text.floor_char_boundary(place.index(text.len() + 1));
        let item = || pick(parts(text, &[',', '(', '[', '{', '\n']), place);
        let (span, new) = match *self {
            Self::Number(new) => (pick(numbers(text), place), new.to_owned()),
            Self::Value(new) => (pick(values(text), place), new.to_owned()),
            Self::Graft(other) => {
                (pick(values(text), place), donor[pick(values(donor), other).unwrap_or_default()].to_owned())
            }
            Self::Drop => (item().map(|span| span.start..text.ceil_char_boundary(span.end + 1)), String::new()),
            Self::Repeat => (item(), [&text[item().unwrap_or_default()]; 2].join(",")),
            Self::Insert(new) => (Some(at..at), new.to_owned()),
            Self::Cut => (Some(at..text.len()), String::new()),
        };
        text.replace_range(span.unwrap_or_default(), &new);
    }
}

/// One of the samples, after a few edits.
pub(crate) fn text(samples: Vec<String>) -> impl Strategy<Value = String> {
    let edit = prop_oneof![
        20 => select(NUMBERS).prop_map(Edit::Number),
        2 => select(VALUES).prop_map(Edit::Value),
        3 => any::<Index>().prop_map(Edit::Graft),
        3 => Just(Edit::Drop),
        1 => Just(Edit::Repeat),
        3 => select(SCRAPS).prop_map(Edit::Insert),
        1 => Just(Edit::Cut),
    ];
    (any::<[Index; 2]>(), vec((edit, any::<Index>()), 1..=3)).prop_map(move |([sample, donor], edits)| {
        let mut text = sample.get(&samples).clone();
        edits.iter().for_each(|(edit, place)| edit.apply(&mut text, *place, donor.get::<String>(&samples)));
        text
    })
}

/// One of the samples, with a few bytes changed.
pub(crate) fn bytes(samples: Vec<Vec<u8>>) -> impl Strategy<Value = Vec<u8>> {
    // Among Avro's numbers, which have no fixed length, a run of high bytes is a huge one.
    let patch = prop_oneof![vec(any::<u8>(), 0..=2), (1..=9_usize).prop_map(|length| vec![0xfe; length])];
    (select(samples), vec((any::<Index>(), patch), 1..=3)).prop_map(|(mut bytes, patches)| {
        for (place, patch) in patches {
            let at = place.index(bytes.len());
            bytes.splice(at..=at, patch);
        }
        bytes
    })
}
