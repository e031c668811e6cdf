//! Time zones, and the hours that they skip and repeat.

use jiff::Timestamp;
use jiff::civil::DateTime;
use jiff::tz::{AmbiguousOffset, Offset, TimeZone};

use crate::{Error, Result};

/// Hours east of UTC. `CST` is China's too, but only a column that mixes names depends on the offset.
const ABBREVIATIONS: &str = "PST-8 PDT-7 MST-7 MDT-6 CST-6 CDT-5 EST-5 EDT-4 WET+0 WEST+1 BST+1 CET+1 CEST+2 EET+2 \
                             EEST+3 MSK+3 AEST+10 AEDT+11 NZST+12 NZDT+13";
/// One zone for each of the usual rules of daylight saving.
const CHANGING: &str = "Europe/Paris Europe/London Europe/Athens America/New_York Australia/Sydney Pacific/Auckland \
                        America/Santiago Africa/Cairo America/Sao_Paulo America/Havana Asia/Beirut Asia/Tehran";

/// What a date says of its zone.
#[derive(Clone, Debug, PartialEq)]
pub(super) enum StatedZone {
    None,
    Offset(Offset),
    /// As in `Europe/Paris` or `CET`.
    Name(String),
}

/// From `Z`, `UTC`, `+01`, `-0530` or `GMT+1:00`.
fn offset(text: &str) -> Option<Offset> {
    let (name, shift) = text.split_at(text.find(['+', '-']).unwrap_or(text.len()));
    ["", "Z", "UT", "UTC", "GMT"].iter().find(|utc| utc.eq_ignore_ascii_case(name.trim()))?;
    let Some((sign, shift)) = shift.split_at_checked(1) else { return (!name.is_empty()).then_some(Offset::UTC) };
    let (hours, minutes) = shift.split_once(':').or_else(|| shift.split_at_checked(2)).unwrap_or((shift, ""));
    let minutes: u8 = if minutes.is_empty() { 0 } else { minutes.parse().ok().filter(|&minutes| minutes < 60)? };
    let seconds = 3600 * i32::from(hours.parse::<u8>().ok()?) + 60 * i32::from(minutes);
    Offset::from_seconds(if sign == "-" { -seconds } else { seconds }).ok()
}

impl StatedZone {
    pub(super) fn new(text: &str) -> Option<Self> {
        let text = text.trim().trim_matches(['[', ']']);
        // Go, Java and JavaScript put a name after the offset.
        let first = text.split([' ', '[']).next().unwrap_or_default();
        let is_abbreviation = (3..=5).contains(&text.len()) && text.bytes().all(|letter| letter.is_ascii_alphabetic());
        match offset(text).or_else(|| offset(first)) {
            Some(offset) => Some(Self::Offset(offset)),
            None if text.is_empty() => Some(Self::None),
            None => (is_abbreviation || text.contains('/')).then(|| Self::Name(text.to_owned())),
        }
    }
}

fn abbreviated(name: &str) -> Option<TimeZone> {
    let name = name.to_ascii_uppercase();
    ABBREVIATIONS.split(' ').find_map(|known| offset(known.strip_prefix(&name)?)).map(Offset::to_time_zone)
}

/// The zone that a date names. `CET` is winter time there, though the zone of that name has summers too.
pub(super) fn in_date(name: &str) -> Option<TimeZone> {
    if name.contains('/') { TimeZone::get(name).ok() } else { abbreviated(name) }
}

/// A zone from `Europe/Paris`, `UTC` or `+01:00`.
pub(crate) fn parse_zone(text: &str) -> Result<TimeZone> {
    let text = text.trim();
    offset(text).map(TimeZone::fixed).or_else(|| TimeZone::get(text).ok()).or_else(|| abbreviated(text)).ok_or_else(
        || {
            Error::input(format_args!("{text:?} is not a time zone"))
                .help("write a name from the IANA database, such as Europe/Paris, or UTC, or an offset such as +01:00")
        },
    )
}

pub(super) fn name(zone: &TimeZone) -> String {
    match (zone.iana_name(), zone.to_fixed_offset()) {
        (Some(name), _) => name.to_owned(),
        (None, Ok(offset)) if !offset.is_zero() => format!("UTC{offset}"),
        _ => "UTC".to_owned(),
    }
}

/// The first and the last moment at which the clocks of `zone` show `time`. None if they skip it.
pub(super) fn showing(zone: &TimeZone, time: DateTime) -> Option<[Timestamp; 2]> {
    let offsets = match zone.to_ambiguous_timestamp(time).offset() {
        AmbiguousOffset::Unambiguous { offset } => return Some([offset.to_timestamp(time).ok()?; 2]),
        AmbiguousOffset::Fold { before, after } => [before, after],
        AmbiguousOffset::Gap { .. } => return None,
    };
    Some([offsets[0].to_timestamp(time).ok()?, offsets[1].to_timestamp(time).ok()?])
}

/// A zone with daylight saving that passes `test`, to tell whether times without a zone may be local ones.
fn changing(test: impl Fn(&TimeZone) -> bool) -> Option<&'static str> {
    CHANGING.split(' ').find(|name| TimeZone::get(name).is_ok_and(|zone| test(&zone)))
}

/// A zone whose clocks show each of `times` twice.
pub(super) fn repeating(times: [DateTime; 2]) -> Option<&'static str> {
    let repeats = |zone: &TimeZone, time| showing(zone, time).is_some_and(|[first, last]| first != last);
    let is_one_night = times[0].duration_since(times[1]).as_secs().abs() <= 3600;
    is_one_night.then(|| changing(|zone| times.iter().all(|&time| repeats(zone, time))))?
}

/// A zone whose clocks never show `time`.
pub(super) fn skipping(time: DateTime) -> Option<&'static str> {
    changing(|zone| showing(zone, time).is_none())
}
