//! What a run's jobs tell each other: costs, starts, pauses and refused logins. No file here is
//! ever edited, so none needs a lock.

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::time::Duration;

use super::orders::Orders;
use crate::config::Limit;
use crate::digest;
use crate::files::{self, FileError};
use crate::record::TrialId;
use crate::run::pacer::{Profile, Standing};
use crate::store::RunFolder;

pub struct Board {
    costs: PathBuf,
    starts: PathBuf,
    /// One submitter's alone: a resume may come with a new key, while older jobs still have the old.
    standings: PathBuf,
}

impl Board {
    pub fn of(run: &RunFolder, orders: &Orders) -> Self {
        Self::at(&run.jobs_folder().join("board"), &orders.submitter)
    }

    fn at(folder: &std::path::Path, submitter: &str) -> Self {
        Self {
            costs: folder.join("costs"),
            starts: folder.join("starts"),
            standings: folder.join(submitter),
        }
    }

    /// The sum is in the file's name, so that one listing gives the whole run's.
    pub fn tell_cost(&self, id: &TrialId, all_tries_usd: f64) -> Result<(), FileError> {
        if all_tries_usd <= 0.0 {
            return Ok(());
        }
        files::write(&self.costs.join(format!("{}_{all_tries_usd}", digest::cache_key(id))), "")
    }

    pub fn spent_usd(&self) -> f64 {
        let notes = files::list(&self.costs).unwrap_or_default();
        let mut costs: BTreeMap<&str, f64> = BTreeMap::new();
        for (trial, cost) in notes.iter().filter_map(|it| it.file_name()?.to_str()?.split_once('_'))
        {
            let most = costs.entry(trial).or_default();
            *most = most.max(cost.parse().unwrap_or(0.0));
        }
        costs.values().sum()
    }

    pub fn standing(&self, profile: &Profile) -> Standing {
        let mut all = Standing::default();
        for note in files::list(&self.standings.join(&profile.identity)).unwrap_or_default() {
            if let Ok(Standing { refusal, quiet_until }) = files::read_json(&note) {
                all.refusal = all.refusal.or(refusal);
                all.quiet_until = all.quiet_until.max(quiet_until);
            }
        }
        all
    }

    pub fn tell_standing(&self, profile: &Profile, standing: &Standing) -> Result<(), FileError> {
        if standing.refusal.is_none() && standing.quiet_until <= super::now() {
            return Ok(());
        }
        files::write_json(&self.standings.join(&profile.identity).join(super::token()), standing)
    }

    /// Each minute has `rpm` equal parts, and each part one start. Takes the present part under all
    /// of these limits, or else gives one whose part is taken, and how long that part lasts.
    pub fn take_start<'a>(
        &self,
        limits: &[&'a Limit],
        now: Duration,
    ) -> Result<Option<(&'a Limit, Duration)>, FileError> {
        let mut taken = Vec::new();
        for &limit in limits {
            let Some(rpm) = limit.rpm else { continue };
            let part = Duration::from_mins(1) / rpm.get();
            let key = digest::cache_key(&(limit.provider(), limit.is_one_model, rpm));
            let ticket = self.starts.join(format!("{key}_{}", now.as_nanos() / part.as_nanos()));
            if !files::create_once(&ticket)? {
                taken.iter().try_for_each(|ticket: &PathBuf| files::remove(ticket))?;
                return Ok(Some((limit, part)));
            }
            taken.push(ticket);
        }
        Ok(None)
    }
}

#[cfg(test)]
mod tests {
    use std::num::NonZero;

    use super::*;

    #[test]
    fn a_cost_counts_once_however_often_it_is_told() {
        let folder = tempfile::tempdir().unwrap();
        let board = Board::at(folder.path(), "a");
        for (attempt, cost) in [(1, 0.25), (1, 0.5), (1, 0.5), (2, 2.0), (3, 0.0)] {
            let id = TrialId { task: "t".into(), contestant: "c_d".into(), attempt };
            board.tell_cost(&id, cost).unwrap();
        }
        assert!((Board::at(folder.path(), "b").spent_usd() - 2.5).abs() < 1e-9);
    }

    #[test]
    fn a_start_takes_its_part_of_the_minute_under_every_limit_or_under_none() {
        let folder = tempfile::tempdir().unwrap();
        let board = Board::at(folder.path(), "a");
        let limit = |models: &str, rpm| Limit {
            models: models.into(),
            is_one_model: false,
            parallel: None,
            rpm: NonZero::new(rpm),
            rpd: None,
        };
        let (wide, narrow) = (limit("p", 6), limit("p/q", 2));
        let starts = |limits: &[&Limit], seconds| {
            board.take_start(limits, Duration::from_secs(seconds)).unwrap().is_none()
        };
        assert!(starts(&[&wide, &narrow], 1) && !starts(&[&wide], 9));
        assert!(!starts(&[&wide, &narrow], 11) && starts(&[&wide], 12));
        assert!(starts(&[&wide, &narrow], 30));
    }
}
