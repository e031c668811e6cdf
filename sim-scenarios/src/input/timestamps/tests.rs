use super::*;
use crate::input::source::TextStream;
use crate::input::table::{Header, Unread};

/// Reads the column `time` of a table whose rows are `cells`, with bars between them.
fn read(heading: &str, cells: &str, options: &TimeOptions) -> Result<Vec<f64>> {
    let text = format!("{heading}\tx\n{}\t1\n", cells.replace('|', "\t1\n"));
    let source = TextStream::new("t".to_owned(), text.as_bytes())?;
    let header = Header::find(&source.head, |cells, _| usize::from(cells.last() == Some(&"x"))).unwrap();
    let table = Unread::new(source, header)?.load(&[], |_| true)?;
    let time = table.columns().filter(|column| column.title != "x").last().unwrap();
    Ok(TimeColumn::new(time).read(table.rows().len(), |row| row, options)?.seconds)
}

fn plain(cells: &str) -> Result<Vec<f64>> {
    read("time", cells, &TimeOptions::default())
}

fn in_zone(zone: &str, cells: &str) -> Result<Vec<f64>> {
    read("time", cells, &TimeOptions { zone: Some(parse_zone(zone)?), ..TimeOptions::default() })
}

#[track_caller]
fn assert_refused(result: Result<Vec<f64>>, phrases: &[&str]) {
    let message = result.unwrap_err().to_string();
    phrases.iter().for_each(|phrase| assert!(message.contains(phrase), "no {phrase:?} in:\n{message}"));
}

#[test]
fn every_spelling_of_the_same_half_hour_gives_the_same_seconds() {
    for cells in [
        "2024-03-12 23:30:00|2024-03-13T00:00:00",
        "2024-03-12T23:30:00Z|2024-03-13T02:00:00+02:00",
        "2024-03-12T23:30:00.000GMT|2024-03-12 18:30:00 -0530",
        "2024-03-12 23:30:00 +0000 UTC|2024-03-13T01:00+01:00[Europe/Paris]",
        "2024-03-31 01:45:00 CET|2024-03-31 03:15:00 CEST",
        "2024-03-10 01:45 America/New_York|2024-03-10 03:15 America/New_York",
        "2024-03-12 23:30 IST|2024-03-13 00:00 IST",
        "2024-03-12 23:30:00,250|2024-03-13 00:00:00,250",
        "3/12/2024 11:30 PM|3/13/2024",
        "3/12/2024, 11:30:00\u{202f}p.m.|3/13/2024, 12:00:00 AM",
        "12/03/24 23:30|13/03/24 0:00",
        "24/03/13 23:30:00|24/03/14 00:00:00",
        "12.03.2024 23:30:00|13.03.2024 00:00:00",
        "01.03.2024 23:30|02.03.2024 00:00",
        "12-Mar-24 23:30|13-Mar-24 00:00",
        "01/02/2024 10:00|01/02/2024 10:30",
        "Mar 12, 2024 @ 23:30:00.000|Mar 13, 2024 @ 00:00:00.000",
        "March 1st 2024, 23:30:00.000|March 2nd 2024, 00:00:00.000",
        "Sun Mar 10 01:45:00 PST 2024|Sun Mar 10 03:15:00 PDT 2024",
        "Tue Mar 12 23:30:00 2024|Wed Mar 13 00:00:00 +0000 2024",
        "Tue, 12 Mar 2024 23:30:00 GMT|Wed, 13 Mar 2024 00:00:00 GMT",
        "Tue Mar 12 2024 23:30:00 GMT+0000|Wed Mar 13 2024 01:00:00 GMT+0100 (Central European Standard Time)",
        "[12/Mar/2024:23:30:00 +0000]|[13/Mar/2024:00:00:00 +0000]",
        "202403122330|202403130000",
        "20240312233000.0|20240313000000.0",
        "20240312T233000Z|20240313T010000+01:00",
        "20240312 23:30|20240313-0000",
        "1710286200|1710288000",
        "1710286200.123|1710288000.123",
        "1710286200000|1710288000000",
        "1710286200000000|1710288000000000",
        "1710286200000000123|1710288000000000123",
        "0 days 00:00:00|0 days 00:30:00",
    ] {
        assert_eq!(plain(cells).map_err(|error| error.to_string()), Ok(vec![0.0, 1800.0]), "{cells}");
    }
    assert_eq!(plain("20240228|20240301").unwrap(), [0.0, 2.0 * 86_400.0]);
    assert_eq!(plain("2024031323|2024031401").unwrap(), [0.0, 7200.0]);
}

#[test]
fn a_heading_or_a_format_says_what_the_cells_do_not() {
    let day = 86_400.0;
    for (heading, format, cells, gap) in [
        ("time (dd/mm/yyyy)", None, "01/02/2024|02/02/2024", day),
        ("time", Some("%m/%d/%Y"), "01/02/24 10:00|02/02/24 10:00", 31.0 * day),
        ("time", Some("%d%m%Y%H%M"), "130320241055|130320241100", 300.0),
        ("time", Some("%H:%M"), "23:55|00:00", 300.0),
        ("time_ms", None, "0|1500", 1.5),
        ("time (s)", None, "20240228|20240301", 73.0),
        ("time (epoch ms)", None, "1710286200000|1710286201000", 1.0),
        ("time (Europe/Paris)", None, "2024-03-31 01:00|2024-03-31 03:00", 3600.0),
        ("run_on\ttime", None, "2024-03-13\t9:00:00|2024-03-14\t9:00:00", day),
        ("date\ttime", None, "2024-03-13 00:00:00\t9:00 AM|2024-03-14\t09:00:00", day),
        ("date\ttime", Some("%Y%m%d %H%M"), "20240313\t0900|20240314\t0900", day),
    ] {
        let options = TimeOptions { format: format.map(str::to_owned), ..TimeOptions::default() };
        let seconds = read(heading, cells, &options).unwrap_or_else(|error| panic!("{error}"));
        assert_eq!(seconds[1] - seconds[0], gap, "{heading}: {cells}");
    }
}

#[test]
fn a_doubt_is_named_with_what_settles_it() {
    assert_refused(plain("01/02/2024|02/02/2024"), &["t:3", "the day first or the month first", "(%d/%m/%Y)"]);
    assert_refused(plain("25/03/21|26/09/24"), &["ambiguous", "the year first"]);
    assert_refused(plain("24.03.13|24.03.14"), &["ambiguous", "the year first"]);
    assert_refused(plain("1055|1100|1105"), &["ambiguous", "%H%M"]);
    assert_refused(plain("13032024|14032024"), &["ambiguous", "%d%m%Y"]);
    assert_refused(plain("2403131055|2403131100"), &["ambiguous", "%y%m%d%H%M"]);
    assert_eq!(plain("1000|1010|1020").unwrap()[2], 1020.0);
    assert_refused(read("day\ttime", "Mon\t9:00:00|Tue\t9:00:00", &TimeOptions::default()), &["start again"]);
    assert_refused(plain("2024-01-02|soon"), &["t:3", "not a date"]);
    assert_refused(plain("202403131055|202403131175|202403131205"), &["t:3", "not a date"]);
    assert_refused(plain("130320241055|130320241100"), &["neither a date nor a Unix time", "%d%m%Y"]);
    assert_refused(plain("1710286200|1710286260000|1710286320"), &["t:3", "not a Unix time in seconds"]);
    assert_refused(plain("1710286200|0|1710286320"), &["t:3", "not a Unix time"]);
    assert_refused(plain("1.71032E+12|1.71033E+12"), &["spreadsheet has rounded"]);
    assert_refused(plain("23:55|00:00"), &["h:mm or m:ss", "(%H:%M)"]);
    assert_refused(plain("23:00:00|01:00:00|22:00:00"), &["passed midnight", "`date` column"]);
    assert_refused(plain("2024-03-31 00:30 GMT|2024-03-31 02:00 IST"), &["IST", "Europe/Dublin"]);
    assert_eq!(in_zone("Europe/Dublin", "2024-03-31 00:30 GMT|2024-03-31 02:00 IST").unwrap(), [0.0, 1800.0]);
    assert_refused(in_zone("Europe/Paris", "2024-03-31 02:30"), &["does not exist in Europe/Paris"]);
    assert_refused(read("date\ttime", "2024-03-13\t900|2024-03-14\t900", &TimeOptions::default()), &["start again"]);
}

#[test]
fn clocks_pass_midnight_in_either_direction() {
    assert_eq!(plain("23:55:00|00:00:00|00:05:00").unwrap(), [86_100.0, 86_400.0, 86_700.0]);
    assert_eq!(plain("00:05:00|00:00:00|23:55:00").unwrap(), [86_700.0, 86_400.0, 86_100.0]);
    assert_eq!(plain("0:00:00|13:00:00|25:00:00").unwrap(), [0.0, 46_800.0, 90_000.0]);
    let read = ["0:01:30.5", "1:30 PM", "2-01:00:00", "1:30"].map(clock_seconds);
    assert_eq!(read, [Some(90.5), Some(48_600.0), Some(176_400.0), None]);
}

#[test]
fn the_hour_that_repeats_needs_a_zone_and_then_follows_the_rows() {
    let night = ["01:30", "02:00", "02:30", "02:00", "02:30", "03:00"].map(|clock| format!("2025-10-26 {clock}"));
    let half_hours = [0.0, 1800.0, 3600.0, 5400.0, 7200.0, 9000.0];
    assert_refused(plain(&night.join("|")), &["t:5", "hour repeats", "Europe/Paris"]);
    assert_eq!(in_zone("Europe/Berlin", &night.join("|")).unwrap(), half_hours);
    let newest_first: Vec<_> = night.iter().rev().cloned().collect();
    assert!(in_zone("Europe/Berlin", &newest_first.join("|")).unwrap().iter().eq(half_hours.iter().rev()));
    // No clock goes back on this night, so these rows are only out of order.
    assert_eq!(plain(&night.join("|").replace("-26", "-25")).unwrap()[3], 1800.0);
}
