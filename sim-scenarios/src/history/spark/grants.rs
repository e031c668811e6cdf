//! When the driver asked for each executor, and what the cluster granted.
//!
//! No event says so for sure. But Spark's law is known, so it is run on the tasks and the executors as they were recorded, and
//! its requests are matched with the arrivals in order.

use std::collections::{BTreeMap, HashMap, VecDeque};

use sim_mapreduce::control::{Controller, DynamicAllocation, Journal, Law, Observation, Setup};

use super::executors::START_UP;
use super::log::Log;
use crate::history::job::seconds;

/// Milliseconds between the rounds of Spark's `ExecutorAllocationManager`.
const ROUND: i64 = 100;

/// What changed within one round.
#[derive(Default)]
struct Changes {
    waiting: i64,
    running: i64,
    /// Each executor that came, and when.
    arrivals: Vec<(u64, i64)>,
    given_up: u32,
}

/// By the time of each round in which anything changed. An executor is given up `release` seconds before its removal.
fn changes(log: &Log, release: f64) -> BTreeMap<i64, Changes> {
    let (mut all, mut last_work) = (BTreeMap::<i64, Changes>::new(), HashMap::new());
    let round = |time: i64| (time + ROUND - 1) / ROUND * ROUND;
    for stage in log.stages.values() {
        let mut failures = HashMap::new();
        for attempt in &stage.attempts {
            let due = if attempt.is_copy { None } else { failures.remove(&attempt.task).or(stage.submit) };
            all.entry(round(due.unwrap_or(attempt.launch).min(attempt.launch))).or_default().waiting += 1;
            let launch = all.entry(round(attempt.launch)).or_default();
            (launch.waiting, launch.running) = (launch.waiting - 1, launch.running + 1);
            all.entry(round(attempt.finish)).or_default().running -= 1;
            failures.extend((!attempt.has_succeeded).then_some((attempt.task, attempt.finish)));
            let last = last_work.entry(attempt.executor).or_insert(attempt.finish);
            *last = attempt.finish.max(*last);
        }
    }
    for change in &log.executors {
        if change.is_added {
            last_work.entry(change.executor).or_insert(change.time);
            all.entry(round(change.time)).or_default().arrivals.push((change.executor, change.time));
        } else if let Some(last) = last_work.remove(&change.executor) {
            all.entry(round(last.max(change.time - (1000.0 * release) as i64))).or_default().given_up += 1;
        }
    }
    all
}

#[derive(Default)]
pub(super) struct Grants {
    /// For each executor but those of the start, the seconds from the request to its arrival.
    pub(super) boots: HashMap<u64, f64>,
    /// The executors of the start, if most of them came unasked. Amazon EMR preallocates so, and no property shows it.
    pub(super) preallocated: Option<u32>,
    /// The longest time for which the law wanted more than the most executors that there ever were, and had those.
    pub(super) starved: f64,
}

/// The driver as the log shows it. Times are milliseconds.
struct Driver {
    law: Box<dyn Controller>,
    origin: i64,
    seen: Observation,
    up: u32,
    /// When each executor that has yet to come was asked for. None for one of the start.
    requests: VecDeque<Option<i64>>,
}

impl Driver {
    /// The size that the law orders at `now`, when so many executors have been idle for too long.
    fn decide(&mut self, now: i64, expired: u32) -> u32 {
        let seen = &mut self.seen;
        (seen.time, seen.expired_nodes) = (seconds(now - self.origin), Some(expired));
        (seen.nodes, seen.nodes_booting) = (self.up + self.requests.len() as u32, self.requests.len() as u32);
        self.law.decide(seen, &mut Journal::default()).ok().and_then(|action| action.nodes).unwrap_or(0)
    }

    /// Makes the law's requests, as far as the cluster was ever seen to grant them, and says whether it wants more.
    fn ask(&mut self, now: i64, peak: u32) -> bool {
        let size = self.decide(now, 0);
        let outstanding = size.min(peak).saturating_sub(self.up) as usize;
        self.requests.resize(self.requests.len().max(outstanding), Some(now));
        size > peak
    }
}

impl Grants {
    /// Of an application that had at most `peak` executors, under `law` as `setup` bounds it.
    pub(super) fn of(log: &Log, law: &DynamicAllocation, setup: &Setup, release: f64, peak: u32) -> Self {
        let (changes, mut grants, mut setup) = (changes(log, release), Self::default(), setup.clone());
        (setup.period, setup.release) = (seconds(ROUND), release);
        let (Ok(law), Some(&origin)) = (Law::DynamicAllocation(law.clone()).build(&setup), changes.keys().next())
        else {
            return grants;
        };
        let requests = vec![None; setup.nodes.min(peak) as usize].into();
        let mut driver = Driver { law, origin, seen: Observation::default(), up: 0, requests };
        let first = changes.values().find_map(|round| round.arrivals.first()).map_or(origin, |arrival| arrival.1);
        let (mut before, mut unasked, mut is_starting, mut starved_since) = (origin, 0, true, None);
        for (now, Changes { waiting, running, arrivals, given_up }) in changes {
            loop {
                let due = (1000.0 * driver.law.next_deadline()).min((now - origin) as f64) as i64;
                before = (origin + due).max(before + ROUND);
                if before >= now {
                    break;
                }
                if driver.ask(before, peak) && driver.up >= peak {
                    starved_since.get_or_insert(before);
                }
            }
            // What has not come by now, and is no longer needed, was never granted.
            let is_stale = |request: &mut Option<i64>| seconds(now - request.unwrap_or(first)) > START_UP;
            while driver.seen.waiting_tasks == 0 && driver.requests.pop_front_if(is_stale).is_some() {}
            for (executor, arrival) in arrivals {
                driver.up += 1;
                match driver.requests.pop_front() {
                    Some(request) => grants.boots.extend(request.map(|at| (executor, seconds(arrival - at).max(0.0)))),
                    None if is_starting && seconds(arrival - first) <= START_UP => {
                        unasked += 1;
                        grants.preallocated = (2 * unasked > driver.up).then_some(driver.up).or(grants.preallocated);
                    }
                    None => {}
                }
            }
            driver.seen.waiting_tasks = driver.seen.waiting_tasks.saturating_add_signed(waiting);
            driver.seen.running_tasks = driver.seen.running_tasks.saturating_add_signed(running as i32);
            if given_up > 0 {
                driver.decide(now, given_up);
                (driver.up, is_starting) = (driver.up.saturating_sub(given_up), false);
            }
            grants.starved = starved_since.map_or(0.0, |since| seconds(now - since)).max(grants.starved);
            let is_starved = driver.ask(now, peak) && driver.up >= peak;
            (before, starved_since) = (now, is_starved.then(|| starved_since.unwrap_or(now)));
        }
        grants
    }
}
