//! Numerical forms of the choices that the thesis makes by eye.

/// The size at which throughput starts to saturate: the operating point of 5.3.
///
/// `throughputs` pairs sizes, in any order, with the throughput measured at a fixed load. The answer
/// is the smallest size past which each 1% more nodes never again brings `elasticity`% more
/// throughput; 0.75 suits the thesis's cluster. It is absent if throughput still grows at the last size.
pub fn saturation_point(throughputs: &[(u32, f64)], elasticity: f64) -> Option<u32> {
    let mut points: Vec<_> = throughputs.iter().filter(|&&(nodes, rate)| nodes > 0 && rate > 0.0).collect();
    points.sort_by_key(|(nodes, _)| nodes);
    points.dedup_by_key(|(nodes, _)| nodes);
    let is_flat = |pair: &&[&(u32, f64)]| {
        let ((few, slow), (many, fast)) = (*pair[0], *pair[1]);
        (fast / slow).ln() < elasticity * (f64::from(many) / f64::from(few)).ln()
    };
    points.windows(2).rev().take_while(is_flat).last().map(|pair| pair[0].0)
}

/// The shortest window that smooths the mean response time enough (5.1.2), in seconds.
///
/// `jobs` pairs finishing times, in any order, with response times in a steady state. The answer is
/// the least multiple of `period` for which no window is empty and the windows' means have a standard
/// deviation of at most `noise` times their mean. It is absent if the record is not ten such windows long.
pub fn window_size(jobs: &[(f64, f64)], period: f64, noise: f64) -> Option<f64> {
    const MIN_WINDOWS: usize = 10;
    const MAX_SAMPLES: f64 = 1e7;
    let finishes = || jobs.iter().map(|&(finish, _)| finish);
    let first = finishes().reduce(f64::min)?;
    let samples = ((finishes().reduce(f64::max)? - first) / period).floor();
    if !(1.0..=MAX_SAMPLES).contains(&samples) {
        return None;
    }
    // The count and the summed response time of the jobs before each sample.
    let mut totals = vec![(0.0, 0.0); samples as usize + 1];
    for &(finish, response) in jobs {
        if let Some((count, sum)) = totals.get_mut(((finish - first) / period) as usize + 1) {
            (*count, *sum) = (*count + 1.0, *sum + response);
        }
    }
    for i in 1..totals.len() {
        totals[i] = (totals[i].0 + totals[i - 1].0, totals[i].1 + totals[i - 1].1);
    }
    let is_smooth = |&width: &usize| {
        // Windows that mostly overlap add nothing, and skipping them keeps the search near linear.
        let spans = totals.iter().zip(&totals[width..]).step_by(width.div_ceil(30));
        let means = spans.map(|(from, to)| (to.0 > from.0).then(|| (to.1 - from.1) / (to.0 - from.0)));
        let spread = means.collect::<Option<Vec<_>>>().and_then(|means| mean_and_deviation(&means));
        spread.is_some_and(|(mean, deviation)| deviation <= noise * mean)
    };
    (1..=samples as usize / MIN_WINDOWS).find(is_smooth).map(|width| width as f64 * period)
}

/// The standard deviation of `readings` without those over two deviations from their median: the
/// detection level of 6.2.2. Absent with fewer than two readings.
pub(crate) fn noise_level(readings: &[f64]) -> Option<f64> {
    let (_, deviation) = mean_and_deviation(readings)?;
    let mut kept = readings.to_vec();
    kept.sort_by(f64::total_cmp);
    let median = kept[(kept.len() - 1) / 2].midpoint(kept[kept.len() / 2]);
    kept.retain(|reading| (reading - median).abs() <= 2.0 * deviation);
    mean_and_deviation(&kept).map(|(_, deviation)| deviation)
}

/// 6.9, divided by n as a mean must be, and 6.10.
fn mean_and_deviation(values: &[f64]) -> Option<(f64, f64)> {
    let count = values.len() as f64;
    let mean = values.iter().sum::<f64>() / count;
    let squares: f64 = values.iter().map(|value| (value - mean).powi(2)).sum();
    (values.len() > 1).then(|| (mean, (squares / (count - 1.0)).sqrt()))
}
