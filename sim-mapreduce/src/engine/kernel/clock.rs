//! The present instant, and the timers that are set for later ones.

use sim_core::{Calendar, Distribution, Stream, Timers};

use super::{Timer, earlier};

#[derive(Clone)]
pub(crate) struct Clock {
    /// The start of the latest instant, and its end.
    now: f64,
    instant_end: f64,
    next_timer: f64,
    timers: Timers<Timer>,
    /// The ends of uptimes and repairs. Nearly every node always has one pending, so they are not sparse.
    health: Calendar,
    /// For each node, which it is, and the time from which it counts.
    health_timers: Vec<(Timer, f64)>,
}

impl Clock {
    pub(crate) fn new() -> Self {
        let (instant_end, timers, health) = (sim_core::instant_end(0.0), Timers::default(), Calendar::new(0));
        Self { now: 0.0, instant_end, next_timer: f64::INFINITY, timers, health, health_timers: Vec::new() }
    }

    #[inline(always)]
    pub(crate) fn now(&self) -> f64 {
        self.now
    }

    #[inline(always)]
    pub(crate) fn instant_end(&self) -> f64 {
        self.instant_end
    }

    #[inline(always)]
    pub(crate) fn set(&mut self, now: f64) {
        debug_assert!(now >= self.now, "time runs forward");
        (self.now, self.instant_end) = (now, sim_core::instant_end(now));
    }

    #[inline(always)]
    pub(crate) fn is_due(&self, time: f64) -> bool {
        time <= self.instant_end
    }

    #[inline(always)]
    pub(crate) fn next_timer(&self) -> f64 {
        self.next_timer
    }

    #[inline(always)]
    fn refresh(&mut self) {
        self.next_timer = earlier(self.timers.next_time(), self.health.next_time());
    }

    /// Sets a timer, or moves it. One that is set for infinity is cancelled.
    pub(crate) fn at(&mut self, time: f64, timer: Timer) {
        if time.is_finite() { self.between(time, time, timer) } else { self.cancel(timer) }
    }

    /// Sets a timer for the end of something that begins now.
    pub(crate) fn after(&mut self, length: f64, timer: Timer) {
        self.between(self.now, self.now + length, timer);
    }

    /// Sets a timer for the end of something that begins at `from`.
    #[inline]
    pub(crate) fn between(&mut self, from: f64, end: f64, timer: Timer) {
        if let Timer::Breakdown(node) | Timer::RepairEnd(node) = timer {
            if node >= self.health_timers.len() {
                self.health_timers.resize(node + 1, (timer, from));
                self.health.grow(node + 1);
            }
            self.health_timers[node] = (timer, from);
            self.health.set(node, end);
        } else {
            self.timers.schedule_from(timer, from, end);
        }
        self.refresh();
    }

    #[inline]
    pub(crate) fn cancel(&mut self, timer: Timer) {
        match timer {
            Timer::Breakdown(node) | Timer::RepairEnd(node) if self.health_timer(node).is_some() => {
                self.health.clear(node)
            }
            _ if self.timers.next_time().is_finite() => self.timers.cancel(timer),
            _ => {}
        }
        self.refresh();
    }

    /// A node's pending end of an uptime or a repair, with the time from which it counts and its own.
    #[inline]
    fn health_timer(&self, node: usize) -> Option<(Timer, f64, f64)> {
        let &(timer, from) = self.health_timers.get(node)?;
        Some((timer, from, self.health.time_of(node))).filter(|(.., end)| end.is_finite())
    }

    /// One of the timers that are due next.
    pub(crate) fn peek(&self) -> Option<Timer> {
        match self.health.next_time() < self.timers.next_time() {
            true => Some(self.health_timers[self.health.next_source()].0),
            false => self.timers.pending().find(|timer| timer.2 == self.next_timer).map(|timer| timer.0),
        }
    }

    /// Takes the first timer of this instant that comes after `previous`.
    #[inline]
    pub(crate) fn pop_due(&mut self, previous: Option<Timer>) -> Option<Timer> {
        self.is_due(self.next_timer).then_some(())?;
        let mut alone = None;
        while alone.is_none() && self.is_due(self.health.next_time()) {
            let (node, end) = (self.health.next_source(), self.health.next_time());
            let (timer, from) = self.health_timers[node];
            self.health.clear(node);
            self.refresh();
            // One that is not all that is due takes its turn among the others.
            match self.is_due(self.next_timer) || previous >= Some(timer) {
                true => self.timers.schedule_from(timer, from, end),
                false => alone = Some(timer),
            }
        }
        let timer = alone.or_else(|| self.timers.pop_due(self.now, previous));
        self.refresh();
        timer
    }

    /// The first time in this instant or after it that is `offset` periods past a multiple of `period`.
    #[inline]
    pub(crate) fn next_tick(&self, period: f64, offset: f64) -> f64 {
        let (now, width) = (self.now, self.instant_end - self.now);
        if period <= width {
            return now;
        }
        // `ceil` would be a call. These are fewer than 2^52, since a period is longer than an instant.
        let periods = (now - width) / period - offset;
        let whole = periods as i64;
        let tick = ((whole + i64::from((whole as f64) < periods)) as f64 + offset) * period;
        if tick > now { tick } else { now }
    }

    /// A new end for something of this `length` that began at `from`, given that it is not over. One that is due stays.
    pub(crate) fn redrawn(&self, length: &Distribution, from: f64, end: f64, stream: &mut Stream) -> f64 {
        if self.is_due(end) || length.constant().is_some() {
            return end;
        }
        length.sample_above(self.instant_end - from, stream).map_or(end, |length| from + length)
    }

    /// The timers that are set, each with the time from which it counts and its own. Sparse ones that are due are left out.
    pub(crate) fn pending(&self) -> impl Iterator<Item = (Timer, f64, f64)> {
        self.pending_among(0..self.health_timers.len())
    }

    /// Likewise, with the uptimes and repairs of only these `nodes`.
    pub(crate) fn pending_among(&self, nodes: impl Iterator<Item = usize>) -> impl Iterator<Item = (Timer, f64, f64)> {
        let health = nodes.filter_map(|node| self.health_timer(node));
        health.chain(self.timers.pending().filter(|&(.., end)| !self.is_due(end)))
    }

    /// Draws each timer again that ends something of a known `length`.
    pub(crate) fn fork<'a>(&mut self, stream: &mut Stream, length: impl Fn(Timer) -> Option<&'a Distribution>) {
        let redraw = |(timer, from, end)| Some((timer, from, self.redrawn(length(timer)?, from, end, stream)));
        for (timer, from, end) in Vec::from_iter(self.pending().filter_map(redraw)) {
            self.between(from, end, timer);
        }
    }
}
