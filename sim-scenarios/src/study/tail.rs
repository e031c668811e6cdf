//! The response time at a ladder of percentiles, which the report draws and the JSON lists.

use serde::{Serialize, Serializer};
use sim_mapreduce::experiment::{Claim, Marked, Results};

/// A percentile is given only if at least this many jobs lie beyond it, or it is no higher than the 99th.
const JOBS_BEYOND: f64 = 100.0;

/// The time within which a share of the jobs finishes.
#[derive(Serialize)]
pub(crate) struct TailPoint {
    pub(crate) percentile: f64,
    #[serde(flatten)]
    pub(crate) time: Marked,
}

/// Ten points for each further nine, up to the 99.999th percentile.
pub(crate) fn tail(results: &Results) -> impl Iterator<Item = TailPoint> {
    let last = (results.measured().jobs.completed as f64 / JOBS_BEYOND).clamp(100.0, 1e5);
    let one_in = (1..).map(|step| 10_f64.powf(f64::from(step) / 10.0)).take_while(move |&jobs| jobs <= 1.001 * last);
    let percentiles = one_in.map(|jobs| (1e9 - 1e9 / jobs).round() / 1e7);
    let mut floor = None;
    percentiles.filter_map(move |percentile| {
        let time = raised(results.marked_quantile((percentile * 1e7).round() / 1e9)?, &mut floor);
        Some(TailPoint { percentile, time })
    })
}

/// What is a lower bound on one percentile is one on all above it too, so the bounds never fall.
fn raised(mut time: Marked, floor: &mut Option<f64>) -> Marked {
    if matches!(time.claim(), Claim::AtLeast(_)) && time.low < *floor {
        time.estimate.low = *floor;
    }
    *floor = time.low.or(*floor);
    time
}

/// It is worked out only here, since the points of a sweep and the trials of a search never need it.
pub(super) fn serialize<S: Serializer>(results: &Results, serializer: S) -> Result<S::Ok, S::Error> {
    serializer.collect_seq(tail(results))
}

#[cfg(test)]
mod tests {
    use sim_core::stats::Estimate;

    use super::*;

    #[test]
    fn lower_bounds_rise_with_the_percentile() {
        let time = |low, high: Option<f64>| Marked::new(Estimate { mean: 9.0, low: Some(low), high }, high.is_none());
        let (times, mut floor) = ([time(4.0, Some(10.0)), time(3.0, None), time(6.0, None), time(5.0, None)], None);
        assert_eq!(times.map(|time| raised(time, &mut floor).low), [4.0, 4.0, 6.0, 6.0].map(Some));
    }
}
