//! The count of today's starts under each limit, kept in the cache for every run to share.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime};

use serde::{Deserialize, Serialize};

use super::pacer::Quota;
use crate::config::Limit;
use crate::files::{self, FileError};

const DAY: u64 = 24 * 60 * 60;

pub struct DailyCounts {
    file: PathBuf,
    /// The time since 1970, so that a day is a day in UTC.
    clock: fn() -> Duration,
}

#[derive(Default, Serialize, Deserialize)]
struct Counts {
    day: u64,
    starts: BTreeMap<String, u32>,
}

impl DailyCounts {
    pub fn in_cache(cache: &Path) -> Self {
        let clock = || SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default();
        Self { file: cache.join("quota/counts.json"), clock }
    }

    pub fn used(&self, limit: &Limit) -> u32 {
        self.today().used(limit)
    }

    pub fn until_tomorrow(&self) -> Duration {
        Duration::from_secs(DAY - (self.clock)().as_secs() % DAY)
    }

    fn today(&self) -> Counts {
        let day = (self.clock)().as_secs() / DAY;
        let stored = files::read_json::<Counts>(&self.file).ok();
        stored.filter(|counts| counts.day == day).unwrap_or(Counts { day, ..Counts::default() })
    }
}

impl Counts {
    fn used(&self, limit: &Limit) -> u32 {
        self.starts.get(limit.provider()).copied().unwrap_or(0)
    }

    fn is_spent(&self, limit: &Limit) -> bool {
        limit.rpd.is_some_and(|most| self.used(limit) >= most.get())
    }
}

impl Quota for DailyCounts {
    fn is_spent(&self, limit: &Limit) -> bool {
        self.today().is_spent(limit)
    }

    fn take(&mut self, limits: &[&Limit]) -> Result<bool, FileError> {
        let _counting = files::lock(&self.file.with_extension("lock"))?;
        let mut counts = self.today();
        if limits.iter().any(|limit| counts.is_spent(limit)) {
            return Ok(false);
        }
        for key in limits.iter().map(|limit| limit.provider()).collect::<BTreeSet<_>>() {
            *counts.starts.entry(key.to_owned()).or_default() += 1;
        }
        files::write_json(&self.file, &counts).map(|()| true)
    }
}

#[cfg(test)]
mod tests {
    use std::num::NonZero;

    use super::*;

    #[test]
    fn runs_at_once_share_one_count_which_starts_again_at_midnight() {
        let cache = tempfile::tempdir().unwrap();
        let at = |clock| DailyCounts { clock, ..DailyCounts::in_cache(cache.path()) };
        let evening = || Duration::from_secs(3 * DAY - 60);
        let rpd = NonZero::new(7);
        let limit =
            Limit { models: "p".into(), is_one_model: false, parallel: None, rpm: None, rpd };

        let granted: usize = std::thread::scope(|scope| {
            let run = || (0..5).filter(|_| at(evening).take(&[&limit, &limit]).unwrap()).count();
            [(); 4].map(|()| scope.spawn(run)).into_iter().map(|run| run.join().unwrap()).sum()
        });
        assert_eq!(granted, 7);
        assert!(at(evening).is_spent(&limit));
        assert_eq!(at(evening).until_tomorrow(), Duration::from_mins(1));
        assert_eq!(at(|| Duration::from_secs(3 * DAY)).used(&limit), 0);
    }
}
