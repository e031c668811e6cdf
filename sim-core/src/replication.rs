use std::collections::BTreeMap;
use std::ops::Range;
use std::sync::Mutex;
use std::sync::atomic::{AtomicBool, Ordering};

use rayon::prelude::*;

/// Runs numbered replications on the current rayon pool and gathers them in the order of their
/// numbers, so that the outcome does not depend on the threads.
///
/// The first error in that order is returned. Nothing after it is gathered, and no further
/// replication is begun. Results are held only while an earlier one is under way.
pub fn replicate<T: Send, E: Send>(
    numbers: Range<u32>,
    run: impl Fn(u32) -> Result<T, E> + Sync,
    gather: impl FnMut(T) -> Result<(), E> + Send,
) -> Result<(), E> {
    let failed = AtomicBool::new(false);
    let shared = Mutex::new((numbers.start, BTreeMap::new(), gather, Ok(())));
    // Bridging hands the numbers out in order, where splitting the range would not.
    numbers.take_while(|_| !failed.load(Ordering::Relaxed)).par_bridge().for_each(|number| {
        let result = run(number);
        failed.fetch_or(result.is_err(), Ordering::Relaxed);
        let (next, early, gather, outcome) = &mut *shared.lock().expect("gathering does not panic");
        early.insert(number, result);
        while outcome.is_ok()
            && let Some(result) = early.remove(next)
        {
            *outcome = result.and_then(&mut *gather);
            *next += 1;
        }
        failed.fetch_or(outcome.is_err(), Ordering::Relaxed);
    });
    shared.into_inner().expect("gathering does not panic").3
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn results_arrive_in_order_up_to_the_first_error() {
        let pool = rayon::ThreadPoolBuilder::new().num_threads(4).build().unwrap();
        let mut seen = Vec::new();
        let run = |number: u32| {
            std::thread::sleep(std::time::Duration::from_micros(u64::from(number * 7919 % 500)));
            if number >= 60 { Err(number) } else { Ok(number) }
        };
        let gather = |number| {
            seen.push(number);
            Ok(())
        };
        assert_eq!(pool.install(|| replicate(10..100_000, run, gather)), Err(60));
        assert_eq!(seen, (10..60).collect::<Vec<_>>());
    }
}
