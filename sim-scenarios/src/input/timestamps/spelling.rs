//! The parts of one written date: its day, its clock and its zone.

use jiff::civil::{Date, DateTime, Time};
use jiff::fmt::strtime;
use jiff::fmt::temporal::Pieces;

use super::zones::StatedZone;

/// Which of a day's three fields is which.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum DateOrder {
    Year,
    Month,
    Day,
}

impl DateOrder {
    pub(super) const ALL: [Self; 3] = [Self::Year, Self::Month, Self::Day];

    /// The order in a format such as `%d/%m/%Y` or `dd/mm/yyyy`.
    pub(super) fn of(format: &str) -> Option<Self> {
        let letters = if format.contains('%') { format.to_owned() } else { format.to_lowercase() };
        let places = [letters.find(['Y', 'y'])?, letters.find(['m', 'b', 'B'])?, letters.find('d')?];
        places.into_iter().zip(Self::ALL).min_by_key(|place| place.0).map(|place| place.1)
    }

    pub(super) fn words(self) -> &'static str {
        ["the year first", "the month first", "the day first"][self as usize]
    }

    pub(super) fn format(self) -> &'static str {
        ["%Y/%m/%d", "%m/%d/%Y", "%d/%m/%Y"][self as usize]
    }
}

#[derive(Clone, Copy)]
enum Field {
    /// One digit or two.
    Short(i8),
    Year(i16),
    NamedMonth(i8),
}

/// A date whose fields may still be read in several orders.
#[derive(Clone, Copy)]
pub(super) struct DateFields {
    fields: [Field; 3],
    /// Dots are the mark of countries that put the day first.
    is_dotted: bool,
    clock: Time,
}

fn digits(text: &str) -> usize {
    text.bytes().take_while(u8::is_ascii_digit).count()
}

/// Where `h:mm` starts. Apache writes a colon after the year too.
fn clock_start(text: &str) -> Option<usize> {
    text.match_indices(':').find_map(|(colon, _)| {
        let start = text[..colon].trim_end_matches(|c: char| c.is_ascii_digit()).len();
        (1..=2).contains(&(colon - start)).then_some(start)
    })
}

/// The text before the clock, if there is one.
pub(super) fn day_of(text: &str) -> &str {
    &text[..clock_start(text).unwrap_or(text.len())]
}

/// The time of day that `text` starts with, and the rest.
fn clock(text: &str) -> Option<(Time, &str)> {
    let (numbers, rest) =
        text.split_at(text.find(|c: char| !c.is_ascii_digit() && !":.,".contains(c)).unwrap_or(text.len()));
    let numbers = numbers.trim_end_matches(',').replace(',', ".");
    let format = if numbers.matches(':').count() == 1 { "%H:%M" } else { "%H:%M:%S%.f" };
    let (time, rest) = (Time::strptime(format, numbers).ok()?, rest.trim_start());
    let (word, after) = rest.split_at(rest.find(|c: char| !c.is_alphabetic() && c != '.').unwrap_or(rest.len()));
    let is = |names: [&str; 2]| names.iter().any(|name| name.eq_ignore_ascii_case(word));
    let noon = match (is(["am", "a.m."]), is(["pm", "p.m."])) {
        (false, false) => return Some((time, rest)),
        _ if time.hour() > 12 => return None,
        (_, is_pm) => 12 * i8::from(is_pm),
    };
    Some((time.with().hour(time.hour() % 12 + noon).build().ok()?, after.trim_start()))
}

/// A date that starts as `20240313`, with the dashes and the `T` of ISO 8601.
fn expanded(text: &str) -> Option<String> {
    text.get(..4).filter(|_| digits(text) >= 8)?.parse().ok().filter(|year: &u16| (1970..2100).contains(year))?;
    // pandas ends whole numbers with `.0` in a column with an empty cell.
    let clock = text[8..].trim_end_matches(".0").trim_start_matches(['T', ' ', '_', '-']);
    Some([&text[..4], "-", &text[4..6], "-", &text[6..8], if clock.is_empty() { "" } else { "T" }, clock].concat())
}

fn fields(day: &str, year: &str) -> Option<[Field; 3]> {
    let mut fields = Vec::with_capacity(3);
    let words = day.trim_end_matches(['T', 't', ' ']).split(|c: char| !c.is_alphanumeric()).chain([year]);
    for word in words.filter(|word| !word.is_empty()) {
        let (number, letters) = word.split_at(digits(word));
        let named = |format| strtime::parse(format, word.get(..3)?).ok();
        match (number.len(), letters) {
            (4, "") => fields.push(Field::Year(number.parse().ok()?)),
            (1 | 2, "" | "st" | "nd" | "rd" | "th") => fields.push(Field::Short(number.parse().ok()?)),
            (0, _) if word == "at" || named("%a").is_some() => {}
            (0, _) => fields.push(Field::NamedMonth(named("%b")?.month()?)),
            _ => return None,
        }
    }
    fields.try_into().ok()
}

impl From<DateTime> for DateFields {
    fn from(time: DateTime) -> Self {
        let fields = [Field::Year(time.year()), Field::Short(time.month()), Field::Short(time.day())];
        Self { fields, is_dotted: false, clock: time.time() }
    }
}

impl DateFields {
    /// With what the text says of its zone.
    pub(super) fn new(text: &str) -> Option<(Self, StatedZone)> {
        let expanded = expanded(text);
        let text = expanded.as_deref().unwrap_or(text.trim_start_matches('['));
        if text.as_bytes().get(4) == Some(&b'-')
            && let Ok(iso) = Pieces::parse(text)
            && iso.time_zone_annotation().is_none()
        {
            let mark = iso.to_numeric_offset().map_or(StatedZone::None, StatedZone::Offset);
            return Some((iso.date().to_datetime(iso.time().unwrap_or_default()).into(), mark));
        }
        let (day, (clock, rest)) = match clock_start(text) {
            Some(start) => (&text[..start], clock(&text[start..])?),
            None => (text, (Time::midnight(), "")),
        };
        // Java and `date` end with the year.
        let (zone, last) = rest.rsplit_once(' ').unwrap_or(("", rest));
        let (zone, year) = if last.len() == 4 && digits(last) == 4 { (zone, last) } else { (rest, "") };
        Some((Self { fields: fields(day, year)?, is_dotted: day.contains('.'), clock }, StatedZone::new(zone)?))
    }

    /// Whether anyone writes such fields in this order unasked.
    pub(super) fn is_customary(self, order: DateOrder) -> bool {
        match (order, self.fields) {
            (DateOrder::Year, [Field::Short(_), month, _]) => !self.is_dotted && matches!(month, Field::Short(_)),
            (DateOrder::Month, [Field::Short(_), ..]) => !self.is_dotted,
            _ => true,
        }
    }

    /// The time that the clock on the wall showed.
    pub(super) fn local(self, order: DateOrder) -> Option<DateTime> {
        let (year, month, day) = match (order, self.fields) {
            (DateOrder::Year, [year, month, day])
            | (DateOrder::Month, [month, day, year])
            | (DateOrder::Day, [day, month, year]) => (year, month, day),
        };
        let year = match year {
            Field::Year(year) => year,
            // As in POSIX, two digits are a year from 1969 to 2068.
            Field::Short(year) => i16::from(year) + if year < 69 { 2000 } else { 1900 },
            Field::NamedMonth(_) => return None,
        };
        let (Field::Short(month) | Field::NamedMonth(month), Field::Short(day)) = (month, day) else { return None };
        Some(Date::new(year, month, day).ok()?.to_datetime(self.clock))
    }
}

/// Whether `text` is a date in any known spelling.
pub(crate) fn is_date(text: &str) -> bool {
    DateFields::new(text).is_some_and(|(spelt, _)| DateOrder::ALL.iter().any(|&order| spelt.local(order).is_some()))
}

/// Seconds from `h:mm:ss`, where hours may pass 24 or days may come first, or from a time of day such as `9:30 PM`.
pub(crate) fn clock_seconds(text: &str) -> Option<f64> {
    let since_midnight = |time: Time| time.duration_since(Time::midnight()).as_secs_f64();
    // pandas writes `2 days 01:30:00`, and Slurm `2-01:30:00`.
    let (days, text) = [" days ", " day ", " days, ", " day, ", "-"]
        .iter()
        .find_map(|word| text.split_once(word))
        .unwrap_or(("0", text));
    let (hours, rest) = text.split_once(':')?;
    let elapsed = || {
        let time = Time::strptime("%H:%M:%S%.f", format!("0:{}", rest.replace(',', "."))).ok()?;
        Some(3600.0 * f64::from(hours.parse::<u32>().ok()?) + since_midnight(time))
    };
    let of_day = || clock(text).filter(|(_, rest)| rest.is_empty() && text.contains(char::is_alphabetic));
    Some(86_400.0 * f64::from(days.parse::<u32>().ok()?) + elapsed().or_else(|| Some(since_midnight(of_day()?.0)))?)
}
