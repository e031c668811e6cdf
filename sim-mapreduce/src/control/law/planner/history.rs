//! What has already happened to the readings to come: the responses in the window, and the ages of the jobs.

use std::collections::VecDeque;

use super::average::Average;
use super::time_scales::{MEDIUM, TimeScales};
use crate::control::Observation;

pub(super) struct History {
    times: TimeScales,
    /// The running totals of completions and of their response times at each sample of the window, newest first.
    totals: VecDeque<[f64; 2]>,
    /// The summed ages of the jobs in the cluster.
    pub(super) ages: f64,
    response: Average,
    age: Average,
    /// The log of the sensors' statistic over the window's mean: now, its mean and its mean square.
    skew: f64,
    skews: [Average; 2],
}

impl History {
    pub(super) fn new(times: TimeScales) -> Self {
        let (response, age, skews) = Default::default();
        Self { times, totals: [[0.0; 2]].into(), ages: 0.0, response, age, skew: 0.0, skews }
    }

    pub(super) fn observe(&mut self, seen: &Observation) {
        let (period, [count, sum], keep) = (seen.period, self.totals[0], self.times.keep(MEDIUM));
        self.totals.push_front([count + period.completions as f64, sum + period.response_seconds]);
        self.totals.truncate(((self.times.window / self.times.period).ceil() as usize).saturating_add(1));
        let most = f64::from(seen.jobs) * seen.oldest_job_age.unwrap_or(0.0);
        self.ages = (self.ages + period.job_seconds - period.response_seconds).min(most).max(0.0);
        self.response.add(keep, period.response_seconds, period.completions as f64);
        self.age.add(keep, self.ages, seen.jobs.into());
        if let Some(reading) = seen.response_time.filter(|&reading| reading > 0.0 && seen.window.response_seconds > 0.0)
        {
            self.skew = (reading * seen.window.completions as f64 / seen.window.response_seconds).ln();
            self.skews[0].add(keep, self.skew, 1.0);
            self.skews[1].add(keep, self.skew * self.skew, 1.0);
        }
    }

    /// The completions of the last `seconds`, and the sum of their response times.
    pub(super) fn latest(&self, seconds: f64) -> [f64; 2] {
        let last = self.totals.len() - 1;
        let back = (seconds / self.times.period).clamp(0.0, last as f64);
        let [near, far] = [back as usize, (back as usize + 1).min(last)].map(|index| self.totals[index]);
        [0, 1].map(|part| self.totals[0][part] - near[part] + back.fract() * (near[part] - far[part]))
    }

    /// The age of a job that finishes over the mean age of those in the cluster: 2 if all take equally long, and
    /// less the more they differ (the inspection paradox). Below 1 a giant's age would never seem to come due.
    pub(super) fn age_ratio(&self) -> f64 {
        self.response
            .get()
            .zip(self.age.get())
            .map_or(1.0, |(response, age)| (response / age.max(f64::MIN_POSITIVE)).clamp(1.0, 2.0))
    }

    /// The mean and the variance of the log of the statistic over the mean, once a share of the window is `renewed`.
    pub(super) fn skew(&self, renewed: f64) -> (f64, f64) {
        let [mean, square] = self.skews.map(|moment| moment.get().unwrap_or(0.0));
        (self.skew + renewed * (mean - self.skew), renewed * (square - mean * mean).max(0.0))
    }
}
