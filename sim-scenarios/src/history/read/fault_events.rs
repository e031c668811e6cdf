//! The InfiniteHBD trace: a JSON array of the starts and ends of faults.

use std::collections::{BTreeMap, VecDeque};
use std::io::BufRead;

use serde::Deserialize;

use super::source::{ByteStream, COPY_AGAIN};
use super::{Content, Fault};
use crate::Result;

const DAY: f64 = 86_400.0;
const MAX_EVENTS: usize = 10_000_000;

#[derive(Deserialize)]
struct Event {
    node_id: String,
    /// In days.
    event_time: f64,
    event_type: Edge,
}

/// Starts sort first, so that a fault of no length is open when it ends.
#[derive(Clone, Copy, Deserialize, PartialEq, Eq, PartialOrd, Ord)]
enum Edge {
    #[serde(rename = "fault_start")]
    Start,
    #[serde(rename = "fault_end")]
    End,
}

fn events(source: &mut ByteStream) -> Result<Vec<(u64, Event)>> {
    let mut events = Vec::new();
    loop {
        match source.next_token()? {
            Some(b'[') if events.is_empty() => source.consume(1),
            Some(b',') if !events.is_empty() => source.consume(1),
            Some(b']') => break,
            _ => return Err(source.error("the list of events breaks off here").help(COPY_AGAIN)),
        }
        events.extend(source.object::<Event>()?);
        if events.len() > MAX_EVENTS {
            return Err(source.error(format_args!("over the limit of {MAX_EVENTS} events")).help("split the file"));
        }
    }
    source.consume(1);
    match source.next_token()? {
        None => Ok(events),
        Some(_) => Err(source.error("there is more after the list of events").help("give each list its own file")),
    }
}

pub(super) fn read(source: &mut ByteStream, content: &mut Content) -> Result<()> {
    let mut events = events(source)?;
    events.sort_by(|(_, a), (_, b)| a.event_time.total_cmp(&b.event_time).then(a.event_type.cmp(&b.event_type)));
    let mut open = BTreeMap::<String, VecDeque<usize>>::new();
    for (line, Event { node_id, event_time, event_type }) in events {
        let (time, waiting) = (event_time * DAY, open.entry(node_id.clone()).or_default());
        if !(0.0..=sim_core::MAX_TIME).contains(&time) {
            return Err(source.error_at(line, "this event's time is out of range").help("give days from 0"));
        }
        if event_type == Edge::Start {
            waiting.push_back(content.faults.len());
            content.faults.push(Fault { system: String::new(), node: node_id, start: time, end: None });
        } else {
            let orphan = || source.error_at(line, "this fault ends without a start").help("add it, or remove the end");
            content.faults[waiting.pop_front().ok_or_else(orphan)?].end = Some(time);
        }
    }
    Ok(())
}
