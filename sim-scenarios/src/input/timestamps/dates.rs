//! Columns of dates.

use jiff::Timestamp;
use jiff::civil::{DateTime, Time};
use jiff::fmt::strtime;
use jiff::tz::{Offset, TimeZone};

use super::spelling::{DateFields, DateOrder};
use super::zones::{self, StatedZone};
use super::{Stamps, TimeOptions, Timestamps};
use crate::{Error, Result};

/// Of two readings of years with two digits, one that spans this many times longer has the days for its years.
const LONGER: i64 = 5;

/// A column that is read as dates.
struct Dates<'a, 'b> {
    stamps: Stamps<'a>,
    options: &'b TimeOptions,
    /// Up to the first that is no date.
    spelt: Vec<DateFields>,
    /// Each from its row on.
    marks: Vec<(usize, StatedZone)>,
}

fn by_format(format: &str, text: &str) -> Option<(DateFields, StatedZone)> {
    let parts = strtime::parse(format, text).ok()?;
    if let Some(moment) = parts.timestamp() {
        return Some((Offset::UTC.to_datetime(moment).into(), StatedZone::Offset(Offset::UTC)));
    }
    // `%Y` takes two digits for a year of the first century.
    let date = parts.to_date().ok().filter(|date| date.year() >= 100)?;
    let clock = parts.hour().map_or(Some(Time::midnight()), |_| parts.to_time().ok())?;
    let offset =
        parts.offset().or_else(|| parts.iana_time_zone().and_then(|_| Some(parts.to_zoned_datetime().ok()?.offset())));
    Some((date.to_datetime(clock).into(), offset.map_or(StatedZone::None, StatedZone::Offset)))
}

pub(super) fn read(stamps: Stamps<'_>, options: &TimeOptions) -> Result<Timestamps> {
    let format = options.format.as_deref();
    if let Some(format) = format {
        let dates = Dates::new(stamps, options, |text| by_format(format, text));
        if dates.spelt.len() == stamps.count {
            return dates.placed(DateOrder::Year, &format!("dates as {format}"));
        } else if DateOrder::of(format).and(DateFields::new(&stamps.text(0))).is_none() {
            let error = dates.error(dates.spelt.len(), format_args!("does not fit the format {format:?}"));
            return Err(error.help("write the format as for strftime, as in \"%d/%m/%Y %H:%M\""));
        }
    }
    // A format that does not fit whole cells may still say whether the day or the month comes first.
    let dates = Dates::new(stamps, options, DateFields::new);
    let orders = dates.orders(format.and_then(DateOrder::of))?;
    let words: Vec<_> = orders.iter().map(|order| order.words()).collect();
    dates.placed(orders[0], &format!("dates with {}", words.join(" or ")))
}

impl<'a, 'b> Dates<'a, 'b> {
    fn new(
        stamps: Stamps<'a>,
        options: &'b TimeOptions,
        parse: impl Fn(&str) -> Option<(DateFields, StatedZone)>,
    ) -> Self {
        let mut dates = Self { stamps, options, spelt: Vec::new(), marks: Vec::new() };
        for (index, (spelt, mark)) in (0..stamps.count).map_while(|index| parse(&stamps.text(index))).enumerate() {
            dates.spelt.push(spelt);
            if dates.marks.last().is_none_or(|last| last.1 != mark) {
                dates.marks.push((index, mark));
            }
        }
        dates
    }

    fn error(&self, index: usize, cause: impl std::fmt::Display) -> Error {
        self.stamps.cell(index).error(format_args!("{:?} {cause}", self.stamps.text(index)))
    }

    /// Up to the first that does not fit `order`.
    fn locals(&self, order: DateOrder) -> impl Iterator<Item = DateTime> {
        self.spelt.iter().map_while(move |spelt| spelt.local(order))
    }

    /// The orders that fit every date. There must be one, and if there are several, they must agree.
    fn orders(&self, given: Option<DateOrder>) -> Result<Vec<DateOrder>> {
        let allowed = || DateOrder::ALL.into_iter().rev().filter(|&order| given.is_none_or(|given| given == order));
        let mut orders: Vec<_> = allowed().filter(|&order| self.locals(order).count() == self.stamps.count).collect();
        if orders.len() > 1 {
            let span = |&order: &DateOrder| {
                Some(self.locals(order).max()?.duration_since(self.locals(order).min()?).as_secs())
            };
            let least =
                |first| orders.iter().filter(|&&order| (order == DateOrder::Year) == first).filter_map(span).min();
            let [year_first, year_last] = [true, false].map(|first| least(first).unwrap_or(i64::MAX / LONGER));
            // An order that is unusual for such dates never wins by its span, but it can raise a doubt.
            let is_usual = |order| self.spelt[0].is_customary(order);
            orders.retain(|&order| match order {
                DateOrder::Year if is_usual(DateOrder::Year) => year_first <= LONGER * year_last,
                DateOrder::Year => LONGER * year_first < year_last,
                order => is_usual(order) && (year_last <= LONGER * year_first || !is_usual(DateOrder::Year)),
            });
        }
        let Some((&order, others)) = orders.split_first() else {
            let furthest =
                allowed().map(|order| self.locals(order).count()).max().unwrap_or(0).min(self.stamps.count - 1);
            let kind = given.map_or("spelt like those above it".to_owned(), |order| format!("with {}", order.words()));
            return Err(self
                .error(furthest, format_args!("is not a date {kind}"))
                .help("write dates as in 2024-03-31 17:45:00"));
        };
        for &other in others {
            let shifts =
                || self.locals(order).zip(self.locals(other)).map(|(one, other)| other.duration_since(one).as_secs());
            let harmless = shifts().next().filter(|_| !self.options.needs_true_dates && self.options.zone.is_none());
            if let Some(index) = shifts().position(|shift| shift != harmless.unwrap_or(0)) {
                let ([one, two], advice) =
                    ([order, other].map(DateOrder::words), self.options.given_as.advice("time_format", order.format()));
                let help = format_args!("for {one}, {advice}; for {two}, write {}", other.format());
                return Err(self.error(index, format_args!("is ambiguous: it can have {one} or {two}")).help(help));
            }
        }
        Ok(orders)
    }

    fn mark(&self, index: usize) -> &StatedZone {
        &self.marks[self.marks.partition_point(|mark| mark.0 <= index) - 1].1
    }

    /// The zone of a date that names one, unless the column's own zone stands for it.
    fn own_zone(&self, index: usize, time: DateTime) -> Result<Option<TimeZone>> {
        let name = match self.mark(index) {
            StatedZone::None => return Ok(None),
            StatedZone::Offset(offset) => return Ok(Some(offset.to_time_zone())),
            StatedZone::Name(name) => name,
        };
        let given = self.options.zone.as_ref().and_then(|zone| {
            let infos = zones::showing(zone, time)?.map(|moment| zone.to_offset_info(moment));
            Some(infos.iter().find(|info| info.abbreviation().eq_ignore_ascii_case(name))?.offset().to_time_zone())
        });
        match given.or_else(|| zones::in_date(name)) {
            None if self.marks.len() > 1 || name.contains('/') => {
                let help = format_args!(
                    "name the place: for Ireland, {}",
                    self.options.given_as.advice("zone", "Europe/Dublin")
                );
                Err(self.error(index, format_args!("has a zone, {name}, whose offset is not known")).help(help))
            }
            zone => Ok(zone),
        }
    }

    fn placed(mut self, order: DateOrder, spelling: &str) -> Result<Timestamps> {
        let locals: Vec<_> =
            std::mem::take(&mut self.spelt).into_iter().filter_map(|spelt| spelt.local(order)).collect();
        let (count, usual) = (locals.len(), self.options.zone.clone().unwrap_or(TimeZone::UTC));
        let is_bare = self.options.zone.is_none() && self.marks == [(0, StatedZone::None)];
        let pairs = || (1..).zip(locals.windows(2));
        let steps = |way| pairs().filter(move |(_, pair)| pair[1].cmp(&pair[0]) == way).map(|step| step.0);
        let (rises, falls) = (steps(std::cmp::Ordering::Greater), steps(std::cmp::Ordering::Less));
        let is_falling = falls.clone().count() > rises.clone().count();
        let turns = if is_falling { rises } else { falls };
        // If few rows go against the rest, their order means something.
        let is_steady = turns.clone().count() <= 1 + count / 5;
        let repeated = |turn: usize| Some((turn, zones::repeating([locals[turn - 1], locals[turn]])?));
        if let Some((turn, zone)) = turns.take_while(|_| is_bare && is_steady).find_map(repeated) {
            return Err(self.options.repeated_hour(self.stamps.cell(turn), zone));
        }
        let (mut timestamps, mut before, mut guesses) = (vec![Timestamp::UNIX_EPOCH; count], None, 0);
        for index in (0..count).map(|index| if is_falling { count - 1 - index } else { index }) {
            let own = self.own_zone(index, locals[index])?;
            let zone = own.as_ref().unwrap_or(&usual);
            let [first, last] = zones::showing(zone, locals[index]).ok_or_else(|| {
                self.error(index, format_args!("does not exist in {}", zones::name(zone)))
                    .help("check the date, and the zone, whose clocks may skip an hour in spring")
            })?;
            // In the hour that repeats, the rows are in its second pass once they have gone back.
            let is_second = before.is_some_and(|before| first < before && before <= last);
            guesses += usize::from(first != last && !is_steady);
            timestamps[index] = if is_second { last } else { first };
            before = Some(timestamps[index]);
        }
        let earliest = (0..count).min_by_key(|&index| timestamps[index]).unwrap_or_default();
        let zone = self.options.zone.clone().or(self.own_zone(earliest, locals[earliest])?).unwrap_or(usual);
        drop(locals);
        let place = match self.mark(earliest) {
            _ if is_bare => "taken as UTC".to_owned(),
            StatedZone::Name(name) if self.options.zone.is_none() => format!("in {name}"),
            _ => format!("in {}", zones::name(&zone)),
        };
        let doubt = (guesses > 0).then(|| {
            format!(
                "{guesses} of its times lie in an hour that repeats, and may be an hour off: the rows are not in order"
            )
        });
        Ok(Timestamps { is_bare, doubt, ..Timestamps::dated(&timestamps, zone, format!("{spelling}, {place}")) })
    }
}
