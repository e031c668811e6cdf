//! Whether an application is one computation or serves a stream of requests, and which requests wait for each other.
//!
//! A request is the jobs of one micro-batch, or of one SQL query, or else one job. No event says what made the driver
//! submit it, so that is told from its properties and from when the others ended. Times are milliseconds.

use std::collections::{BTreeSet, HashMap, HashSet};

use serde::Serialize;

use super::log::SparkJob;
use crate::history::grouped;

/// A driver that has nothing else to do submits its next job within this time.
pub(super) const PROMPT: i64 = 1000;
/// One that is silent for this long probably waits for a clock or a person.
const PAUSE: i64 = 10_000;
/// The times after an end within which a submission is suspected of having waited for it.
const WINDOWS: [i64; 4] = [50, 250, 1000, 4000];
/// What has less than this probability is taken to be no chance.
const COINCIDENCE: f64 = 0.01;
/// The rate of ends is taken over so many of the latest.
const RECENT: usize = 10;
/// Fewer requests than this show no pattern.
const FEWEST: usize = 3;

/// What a Spark application is taken for.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum ApplicationKind {
    /// One computation, whose jobs wait for the earlier ones.
    Batch,
    /// A server, a notebook or a streaming query, whose jobs keep their arrival times.
    Stream,
}

impl ApplicationKind {
    /// Each with the name that callers know it by.
    pub const NAMED: [(&str, Self); 2] = [("batch", Self::Batch), ("stream", Self::Stream)];
}

/// When a job, or a request, was submitted and when its last stage ended.
#[derive(Clone, Copy)]
pub(super) struct Submission<'a> {
    pub(super) submit: i64,
    pub(super) end: i64,
    /// A request's first. None if the log lacks its start.
    pub(super) job: Option<&'a SparkJob>,
}

pub(super) struct Request<'a> {
    pub(super) span: Submission<'a>,
    /// In a stream, the earlier request that it waited for.
    pub(super) after: Option<usize>,
    /// Whether it comes no sooner than it did, however fast the others are.
    pub(super) keeps_time: bool,
}

pub(super) struct Requests<'a> {
    pub(super) kind: ApplicationKind,
    /// Why it is of that kind, as a clause.
    pub(super) evidence: &'static str,
    /// In the order of submission.
    pub(super) all: Vec<Request<'a>>,
    pub(super) of_job: Vec<usize>,
}

impl Request<'_> {
    fn group(&self) -> Option<u64> {
        self.span.job?.group
    }

    fn stream(&self) -> Option<u64> {
        Some(self.span.job?.micro_batch?.0)
    }
}

/// When a request ended, and its number.
type End = (i64, usize);

/// In order.
struct Ends(Vec<End>);

impl Ends {
    fn of(requests: &[Request<'_>]) -> Self {
        let mut ends: Vec<_> = requests.iter().map(|request| request.span.end).zip(0..).collect();
        ends.sort_unstable();
        Self(ends)
    }

    /// Those that had come when `request` was submitted at `time`, and the rest.
    fn around(&self, request: usize, time: i64) -> (&[End], &[End]) {
        self.0.split_at(self.0.partition_point(|&end| end < (time, request)))
    }

    /// The mean time between the ends before `time` or between those after, whichever is less, since a burst may have
    /// just begun. The first request came at `start`.
    fn spacing(&self, request: usize, time: i64, start: i64) -> f64 {
        let (earlier, later) = self.around(request, time);
        let since = earlier.len().checked_sub(RECENT + 1).map_or(start, |place| earlier[place].0);
        let ahead = later.get(RECENT - 1).map_or(f64::INFINITY, |end| (end.0 - time) as f64 / RECENT as f64);
        ahead.min((time - since) as f64 / earlier.len().clamp(1, RECENT) as f64)
    }

    /// The longest window in which submissions follow ends more often than by chance, if any.
    ///
    /// Independent arrivals are as likely to come just before another request's end as just after, so this is a sign
    /// test, at 2.5 standard deviations.
    fn window(&self, requests: &[Request<'_>]) -> Option<i64> {
        let spacing = (requests[requests.len() - 1].span.submit - requests[0].span.submit) / requests.len() as i64;
        let excess = |window: i64| {
            let (mut following, mut leading) = (0.0, 0.0);
            for (number, Request { span, .. }) in requests.iter().enumerate() {
                let (earlier, later) = self.around(number, span.submit);
                let next = later.iter().find(|end| end.1 != number);
                following += f64::from(earlier.last().is_some_and(|end| span.submit - end.0 <= window));
                leading += f64::from(next.is_some_and(|end| end.0 - span.submit <= window));
            }
            let is_clear = following >= 2.0 * leading && following - leading > 2.5 * f64::sqrt(following + leading);
            is_clear.then_some(following - leading)
        };
        let tried = WINDOWS.into_iter().filter(|&window| 2 * window <= spacing);
        let best = tried.rev().filter_map(|window| Some((excess(window)?, window))).max_by(|a, b| a.0.total_cmp(&b.0));
        best.map(|(_, window)| window)
    }
}

/// Each of `chances` is that of an independent request coming as soon after an end as one did. Gives the largest of
/// those that are too small, and too many, to be chance. It is 0 if there are none.
///
/// That any k of n requests each meet a chance of p has a probability of at most (np)^k / k!, by the union bound.
fn coincidence(chances: impl Iterator<Item = f64>) -> f64 {
    let mut chances: Vec<_> = chances.collect();
    chances.sort_by(f64::total_cmp);
    let (count, mut log_factorial, mut largest) = (chances.len() as f64, 0.0, 0.0);
    for (rank, chance) in (1..).map(f64::from).zip(chances).take_while(|&(_, chance)| chance <= COINCIDENCE) {
        log_factorial += rank.ln();
        if rank * (count * chance).ln() - log_factorial < COINCIDENCE.ln() {
            largest = chance;
        }
    }
    largest
}

/// Lets each request wait for the one that ended just before it, unless that may be chance.
fn link_by_times(requests: &mut [Request<'_>], ends: &Ends) {
    let (window, start, mut taken) = (ends.window(requests), requests[0].span.submit, HashSet::new());
    let chance = |number: usize, submit: i64, end: i64| match submit - end {
        // A log's times are whole milliseconds.
        gap @ ..=PROMPT => (gap + 1) as f64 / ends.spacing(number, submit, start),
        _ => 1.0,
    };
    let nearest = requests.iter().enumerate().filter_map(|(number, Request { span, .. })| {
        Some(chance(number, span.submit, ends.around(number, span.submit).0.last()?.0))
    });
    let coincidence = coincidence(nearest);
    for (number, request) in requests.iter_mut().enumerate() {
        let submit = request.span.submit;
        let is_near = |end: &&End| Some(submit - end.0) <= window || chance(number, submit, end.0) <= coincidence;
        let mut near = ends.around(number, submit).0.iter().rev().take(RECENT).take_while(is_near).map(|end| end.1);
        // Of several clients that each submit in turn, every one follows its own.
        request.after = near.clone().find(|other| !taken.contains(other)).or(near.next());
        request.keeps_time = request.after.is_none();
        taken.extend(request.after);
    }
}

/// Lets each request wait for the last of its streaming query, or of its job group. A group whose requests overlap
/// is only a label.
fn link_by_properties(requests: &mut [Request<'_>]) {
    let key = |&number: &usize| requests[number].stream().map(Ok).or(requests[number].group().map(Err));
    let sequences = grouped((0..requests.len()).filter(|number| key(number).is_some()), key);
    for sequence in sequences {
        if sequence.windows(2).all(|pair| requests[pair[0]].span.end <= requests[pair[1]].span.submit) {
            for pair in sequence.windows(2) {
                let (free, request) = (requests[pair[0]].span.end, &mut requests[pair[1]]);
                request.keeps_time = request.stream().is_some() || request.span.submit - free >= PAUSE;
                request.after = Some(pair[0]);
            }
        }
    }
}

/// What shows that the requests came from outside, if anything does.
fn sign_of_a_stream(requests: &[Request<'_>], ends: &Ends) -> Option<&'static str> {
    let micro_batches = requests.iter().filter(|request| request.stream().is_some()).count();
    let (mut busy_until, mut groups) = (requests[0].span.end, BTreeSet::from([requests[0].group()]));
    let (mut overlaps, mut pauses, mut idle) = (0, 0, 0);
    for (number, pair) in (1..).zip(requests.windows(2)) {
        let (previous, submit) = (pair[0].span.submit, pair[1].span.submit);
        // Threads that a driver starts together are no arrivals.
        let is_fanned_out =
            submit - previous <= PROMPT && ends.around(number, submit).0.last().is_none_or(|end| end.0 <= previous);
        let (gap, is_new_group) = (submit - busy_until, groups.insert(pair[1].group()));
        if pair[1].keeps_time && gap < 0 && !is_fanned_out {
            overlaps += 1;
        } else if pair[1].keeps_time && gap > 0 && (gap >= PAUSE || is_new_group) {
            (pauses, idle) = (pauses + 1, idle + gap);
        }
        busy_until = busy_until.max(pair[1].span.end);
    }
    let signs = [
        (micro_batches > 1, "it ran micro-batches"),
        (overlaps >= FEWEST.max(requests.len() / 4), "its jobs came while others ran, and not as they ended"),
        (pauses >= FEWEST && 2 * idle >= busy_until - requests[0].span.submit, "it mostly stood idle between jobs"),
    ];
    signs.into_iter().find_map(|(holds, sign)| holds.then_some(sign))
}

impl<'a> Requests<'a> {
    /// Of `jobs` in the order of submission.
    pub(super) fn new(jobs: impl Iterator<Item = Submission<'a>>, kind: Option<ApplicationKind>) -> Self {
        let (mut all, mut of_job, mut known) = (Vec::<Request<'a>>::new(), Vec::new(), HashMap::new());
        for span in jobs {
            let key = span.job.and_then(|job| job.micro_batch.map(Ok).or(job.root_query.map(Err)));
            let number = key.map_or(all.len(), |key| *known.entry(key).or_insert(all.len()));
            match all.get_mut(number) {
                Some(request) => request.span.end = request.span.end.max(span.end),
                None => all.push(Request { span, after: None, keeps_time: true }),
            }
            of_job.push(number);
        }
        let mut sign = None;
        if !all.is_empty() {
            let ends = Ends::of(&all);
            link_by_times(&mut all, &ends);
            link_by_properties(&mut all);
            sign = sign_of_a_stream(&all, &ends);
        }
        let (kind, evidence) = match (kind, sign) {
            (Some(kind), _) => (kind, "that was asked for"),
            (None, Some(sign)) => (ApplicationKind::Stream, sign),
            (None, None) => (ApplicationKind::Batch, "nothing shows that its jobs came from outside"),
        };
        if kind == ApplicationKind::Batch {
            all.iter_mut().for_each(|request| (request.after, request.keeps_time) = (None, false));
        }
        Self { kind, evidence, all, of_job }
    }
}
