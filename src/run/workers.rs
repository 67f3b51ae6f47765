//! Does a step for each of some items, on a few threads of its own.
//!
//! These steps wait for children and disks, so they would starve rayon's pool.

use std::num::NonZero;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::thread;

/// What the user asked for, or else the number of cores.
pub fn jobs_or_cores(jobs: Option<NonZero<usize>>) -> usize {
    jobs.or(thread::available_parallelism().ok()).map_or(1, NonZero::get)
}

/// Items are started in order, and the results come in that order.
pub fn side_by_side<T: Sync, R: Send>(
    items: &[T],
    jobs: usize,
    step: impl Fn(&T) -> R + Sync,
) -> Vec<R> {
    let next = AtomicUsize::new(0);
    let take = || {
        let place = next.fetch_add(1, Ordering::Relaxed);
        items.get(place).map(|item| (place, step(item)))
    };
    let work = || std::iter::from_fn(take).collect::<Vec<_>>();
    let mut done: Vec<_> = thread::scope(|scope| {
        let workers: Vec<_> = (0..jobs.min(items.len())).map(|_| scope.spawn(work)).collect();
        let joined = workers.into_iter().map(thread::ScopedJoinHandle::join);
        joined.flat_map(|it| it.unwrap_or_else(|bug| std::panic::resume_unwind(bug))).collect()
    });
    done.sort_by_key(|(place, _)| *place);
    done.into_iter().map(|(_, result)| result).collect()
}
