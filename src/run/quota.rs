//! The count of today's starts under each limit, kept in the cache for every run to share.
//!
//! Each start is a numbered file that only one can create, which holds across machines too.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime};

use super::pacer::Quota;
use crate::config::Limit;
use crate::digest;
use crate::files::{self, FileError};

const DAY: u64 = 24 * 60 * 60;

pub struct DailyCounts {
    folder: PathBuf,
    /// The time since 1970, so that a day is a day in UTC.
    clock: fn() -> Duration,
}

impl DailyCounts {
    pub fn in_cache(cache: &Path) -> Self {
        let clock = || SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default();
        Self { folder: cache.join("quota/days"), clock }
    }

    pub fn used(&self, limit: &Limit) -> u32 {
        u32::try_from(self.starts(limit.provider()).len()).unwrap_or(u32::MAX)
    }

    pub fn until_tomorrow(&self) -> Duration {
        Duration::from_secs(DAY - (self.clock)().as_secs() % DAY)
    }

    fn day(&self) -> u64 {
        (self.clock)().as_secs() / DAY
    }

    fn folder_of(&self, provider: &str) -> PathBuf {
        self.folder.join(self.day().to_string()).join(digest::sha256(provider))
    }

    fn starts(&self, provider: &str) -> BTreeSet<PathBuf> {
        files::list(&self.folder_of(provider)).into_iter().flatten().collect()
    }

    fn take_one(&self, provider: &str, most: u32) -> Result<Option<PathBuf>, FileError> {
        let (folder, taken) = (self.folder_of(provider), self.starts(provider));
        for start in (0..most).map(|number| folder.join(number.to_string())) {
            if !taken.contains(&start) && files::create_once(&start)? {
                return Ok(Some(start));
            }
        }
        Ok(None)
    }

    fn forget_past_days(&self) {
        for folder in files::list(&self.folder).unwrap_or_default() {
            let day = folder.file_name().and_then(|name| name.to_str()?.parse::<u64>().ok());
            if day.is_some_and(|day| day < self.day().saturating_sub(1)) {
                // Another run may be at it too.
                let _ = files::remove(&folder);
            }
        }
    }
}

impl Quota for DailyCounts {
    fn is_spent(&self, limit: &Limit) -> bool {
        limit.rpd.is_some_and(|most| self.used(limit) >= most.get())
    }

    fn take(&mut self, limits: &[&Limit]) -> Result<bool, FileError> {
        self.forget_past_days();
        let mut tightest: BTreeMap<&str, u32> = BTreeMap::new();
        for limit in limits {
            let most = tightest.entry(limit.provider()).or_insert(u32::MAX);
            *most = limit.rpd.map_or(*most, |rpd| rpd.get().min(*most));
        }
        let mut taken = Vec::new();
        for (provider, most) in tightest {
            let Some(start) = self.take_one(provider, most)? else {
                return taken.iter().try_for_each(|it: &PathBuf| files::remove(it)).map(|()| false);
            };
            taken.push(start);
        }
        Ok(true)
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
