//! A saved login whose refresh token may work only once.
//!
//! A trial gets the access token alone, so nothing that it does can spend or replace the user's
//! login. A token that would not last is renewed first, by the agent's own program, away from the task.

use std::fs::{File, TryLockError};
use std::io::Write;
use std::path::PathBuf;
use std::sync::OnceLock;
use std::time::{Duration, SystemTime};

use base64::prelude::{BASE64_URL_SAFE_NO_PAD, Engine};
use serde_json::{Value, json};

use super::events::text;
use super::user;
use crate::files::{FileContext, FileError};
use crate::sandbox::{self, SandboxError};

/// Programs try to renew a token some minutes before it expires.
const MARGIN: Duration = Duration::from_mins(10);
/// A JSON Web Token whose one claim is `"exp": 1`.
const EXPIRED_TOKEN: &str = "e30.eyJleHAiOjF9.e30";
const LONGEST_TOKEN: usize = 16_000;

/// Where a login's file keeps what. All but `entry` and `beside` are keys within the entry.
pub struct Layout {
    /// The key of the one entry that the agent may have.
    pub entry: String,
    /// Other keys of the file that go with it.
    pub beside: &'static [&'static str],
    pub access: &'static str,
    pub refresh: &'static str,
    /// In milliseconds since 1970. Unset, the access token says when it expires.
    pub expiry: Option<&'static str>,
}

pub struct Login {
    /// The user's file.
    pub file: PathBuf,
    /// Its place in a private HOME.
    pub copy: PathBuf,
    layout: Layout,
    /// The refresh token that could not be renewed, and is not tried again.
    refused: OnceLock<String>,
}

/// The login as one trial gets it. While it is held no run renews the login, since that may revoke
/// the access token.
pub struct Loan {
    pub text: String,
    _lock: Option<File>,
}

impl Login {
    /// The login in this file, if it has one.
    pub fn find(file: PathBuf, copy: &str, layout: Layout) -> Option<Self> {
        let login = Self { file, copy: copy.into(), layout, refused: OnceLock::new() };
        (!text(&login.saved()[&login.layout.entry][login.layout.access]).is_empty())
            .then_some(login)
    }

    /// The part of the user's file that is this login, as it is now.
    pub fn saved(&self) -> Value {
        let all = user::settings(&self.file);
        let keys = self.layout.beside.iter().copied().chain([self.layout.entry.as_str()]);
        Value::Object(
            keys.filter_map(|key| Some((key.to_owned(), all.get(key)?.clone()))).collect(),
        )
    }

    /// None, if it has expired for good. `renew` lets the program start with the text that it is
    /// given, and returns the text that the program left.
    pub fn lend(
        &self,
        time_limit: Duration,
        renew: impl FnOnce(&str) -> Option<String>,
    ) -> Result<Option<Loan>, SandboxError> {
        // The folder is the lock, so that no file of ours is left among the user's.
        let lock = self.file.parent().and_then(|folder| File::open(folder).ok());
        let is_busy = |take: fn(&File) -> Result<(), TryLockError>| {
            matches!(lock.as_ref().map(take), Some(Err(TryLockError::WouldBlock)))
        };
        let mut renew = Some(renew);
        loop {
            if !is_busy(File::try_lock_shared) {
                if renew.is_none() || !self.wants_renewal(time_limit) {
                    return Ok(self.without_refresh_token().map(|text| Loan { text, _lock: lock }));
                }
                if !is_busy(File::try_lock) {
                    if let Some(renew) = renew.take().filter(|_| self.wants_renewal(time_limit)) {
                        self.renew(renew)?;
                    }
                    continue;
                }
                // Two that both kept their share would wait for each other.
                let _ = lock.as_ref().map(File::unlock);
            }
            if sandbox::is_interrupted() {
                return Err(SandboxError::Interrupted);
            }
            std::thread::sleep(Duration::from_millis(100));
        }
    }

    /// For an arena whose lock on the login other users of it cannot see.
    pub fn forgo_renewal(&self) {
        self.refused.get_or_init(|| self.refresh_token(&self.saved()).to_owned());
    }

    fn lasts(&self, login: &Value, time: Duration) -> bool {
        let entry = &login[&self.layout.entry];
        let since_1970 = match self.layout.expiry {
            Some(key) => entry[key].as_u64().map(Duration::from_millis),
            None => {
                claims(text(&entry[self.layout.access]))["exp"].as_u64().map(Duration::from_secs)
            }
        };
        let now = SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default();
        since_1970.is_none_or(|expiry| expiry > now.saturating_add(time))
    }

    fn refresh_token<'a>(&self, login: &'a Value) -> &'a str {
        text(&login[&self.layout.entry][self.layout.refresh])
    }

    fn wants_renewal(&self, time_limit: Duration) -> bool {
        let saved = self.saved();
        let token = self.refresh_token(&saved);
        let age = self
            .file
            .metadata()
            .and_then(|file| file.modified())
            .ok()
            .and_then(|time| time.elapsed().ok());
        // A token that was only just issued lasts as long as any will.
        let is_new = age.is_some_and(|age| age < MARGIN) && self.lasts(&saved, MARGIN * 3);
        let is_renewable =
            !token.is_empty() && self.refused.get().is_none_or(|refused| refused != token);
        is_renewable && !is_new && !self.lasts(&saved, time_limit.saturating_add(MARGIN))
    }

    fn without_refresh_token(&self) -> Option<String> {
        let mut login = self.saved();
        let entry = login[&self.layout.entry].as_object_mut()?;
        entry.insert(self.layout.refresh.to_owned(), "".into());
        self.lasts(&login, Duration::ZERO).then(|| login.to_string())
    }

    fn renew(&self, program: impl FnOnce(&str) -> Option<String>) -> Result<(), FileError> {
        let (Layout { entry, access, expiry, .. }, saved) = (&self.layout, self.saved());
        let open = || File::options().write(true).open(&self.file);
        let mut expired = saved.clone();
        match expiry {
            Some(key) => expired[entry][key] = json!(1),
            None => expired[entry][access] = json!(EXPIRED_TOKEN),
        }
        // A token is not spent unless the new one can be saved.
        let left = open().ok().and_then(|_| program(&expired.to_string()));
        let Some(renewed) = left.and_then(|left| self.renewed(&left)) else {
            self.refused.get_or_init(|| self.refresh_token(&saved).to_owned());
            return Ok(());
        };
        let mut all = user::settings(&self.file);
        // The user may have logged in again meanwhile.
        if self.refresh_token(&all) != self.refresh_token(&saved) {
            return Ok(());
        }
        for key in [*access, self.layout.refresh, "id_token"].into_iter().chain(*expiry) {
            if let Some(value) = renewed[entry].get(key) {
                all[entry][key] = value.clone();
            }
        }
        // In place, so that its owner, its mode and any link or mount stay as they are.
        let write = || {
            let (mut file, text) = (open()?, format!("{all:#}\n"));
            file.write_all(text.as_bytes())?;
            file.set_len(text.len() as u64)?;
            file.sync_data()
        };
        write().cannot("save the renewed login in", &self.file)
    }

    /// The login in this text, if it is whole, unexpired and for the user's own account.
    pub fn renewed(&self, left: &str) -> Option<Value> {
        let (login, saved) = (user::parse_settings(left), self.saved());
        let (new, old) = (&login[&self.layout.entry], &saved[&self.layout.entry]);
        let is_token = |token: &str| {
            (1..=LONGEST_TOKEN).contains(&token.len())
                && token.bytes().all(|byte| byte.is_ascii_graphic())
        };
        let is_whole =
            [self.layout.access, self.layout.refresh].iter().all(|key| is_token(text(&new[key])))
                && new.get("id_token").is_none_or(|token| is_token(text(token)))
                && self.layout.expiry.is_none_or(|key| new[key].is_u64());
        let subject = |entry: &Value| claims(text(&entry[self.layout.access]))["sub"].clone();
        (is_whole && self.lasts(&login, Duration::ZERO) && subject(new) == subject(old))
            .then_some(login)
    }
}

/// What a JSON Web Token says of itself. Any other token says nothing.
fn claims(token: &str) -> Value {
    let encoded = token.split('.').nth(1).unwrap_or_default().trim_end_matches('=');
    serde_json::from_slice(&BASE64_URL_SAFE_NO_PAD.decode(encoded).unwrap_or_default())
        .unwrap_or_default()
}

#[cfg(test)]
mod tests {
    use std::sync::atomic::{AtomicUsize, Ordering};

    use super::*;
    use crate::files;

    const FAR: u64 = 99_999_999_999_999;
    const HOUR: Duration = Duration::from_hours(1);

    fn entry(generation: &str, expires: u64) -> Value {
        json!({"access": format!("a-{generation}"), "refresh": format!("r-{generation}"), "expires": expires})
    }

    fn login(expires: u64) -> (tempfile::TempDir, Login) {
        let scratch = tempfile::tempdir().unwrap();
        let file = scratch.path().join("auth.json");
        files::write_json(&file, &json!({"mine": entry("old", expires), "other": "kept"})).unwrap();
        let layout = Layout {
            entry: "mine".into(),
            beside: &[],
            access: "access",
            refresh: "refresh",
            expiry: Some("expires"),
        };
        (scratch, Login::find(file, "auth.json", layout).unwrap())
    }

    fn lent(loan: &Loan) -> Value {
        serde_json::from_str(&loan.text).unwrap()
    }

    #[test]
    fn a_token_that_lasts_is_lent_alone() {
        let (_scratch, login) = login(FAR);
        let loan = login.lend(HOUR, |_| panic!("it needs no renewal")).unwrap().unwrap();
        assert_eq!(
            lent(&loan),
            json!({"mine": {"access": "a-old", "refresh": "", "expires": FAR}})
        );
    }

    #[test]
    fn trials_that_start_together_renew_once_and_only_the_tokens_are_written_back() {
        let ((_scratch, login), renewals) = (login(5), AtomicUsize::new(0));
        let renew = |given: &str| {
            renewals.fetch_add(1, Ordering::Relaxed);
            assert!(given.contains("r-old") && !given.contains("kept"));
            let mut left = json!({"mine": entry("new", FAR), "other": "changed"});
            left["mine"]["url"] = "elsewhere".into();
            Some(left.to_string())
        };
        std::thread::scope(|scope| {
            for _ in 0..6 {
                scope.spawn(|| {
                    assert_eq!(
                        lent(&login.lend(HOUR, renew).unwrap().unwrap())["mine"]["access"],
                        "a-new"
                    );
                });
            }
        });
        assert_eq!(renewals.into_inner(), 1);
        assert_eq!(
            user::settings(&login.file),
            json!({"mine": entry("new", FAR), "other": "kept"})
        );
    }

    #[test]
    fn what_is_no_renewal_leaves_the_users_file_as_it_was() {
        let anothers = json!({"access": "e30.eyJzdWIiOiJ4In0.e30", "refresh": "r", "expires": FAR});
        let emptied = json!({"access": "a", "refresh": "", "expires": FAR});
        for left in [
            json!(null),
            json!("text"),
            entry("new", 7),
            entry("with space", FAR),
            emptied,
            anothers,
        ] {
            let (_scratch, login) = login(5);
            let before = user::file(&login.file);
            assert!(
                login.lend(HOUR, |_| Some(json!({"mine": left}).to_string())).unwrap().is_none()
            );
            assert!(login.lend(HOUR, |_| panic!("it was refused before")).unwrap().is_none());
            assert_eq!(user::file(&login.file), before, "{left}");
        }
    }

    #[test]
    fn a_login_that_the_user_made_meanwhile_stays() {
        let (_scratch, login) = login(5);
        let renew = |_: &str| {
            files::write_json(&login.file, &json!({"mine": entry("users", FAR)})).unwrap();
            Some(json!({"mine": entry("new", FAR)}).to_string())
        };
        assert_eq!(lent(&login.lend(HOUR, renew).unwrap().unwrap())["mine"]["access"], "a-users");
    }

    #[test]
    fn a_token_is_read_for_its_claims() {
        assert_eq!(claims(EXPIRED_TOKEN), json!({"exp": 1}));
        assert_eq!(claims("e30.eyJzdWIiOiJ4In0.e30"), json!({"sub": "x"}));
        assert_eq!(claims("sk-plain"), Value::Null);
    }
}
