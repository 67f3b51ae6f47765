//! Reads a YAML file, and points at the line of whatever is wrong with it.

mod advice;

use std::fs::File;
use std::io::Read;
use std::path::{Path, PathBuf};

use serde::de::DeserializeOwned;
use serde::{Deserialize, Deserializer};

use super::{ConfigError, values};
use crate::files::FileContext;
use crate::text;

/// A value, and the line that it is written on.
#[derive(Clone, Debug)]
pub struct Spanned<T> {
    pub value: T,
    line: u64,
}

impl<T> Spanned<T> {
    /// Another value on the same line.
    pub fn with<U>(&self, value: U) -> Spanned<U> {
        Spanned { value, line: self.line }
    }
}

impl<'de, T: Deserialize<'de>> Deserialize<'de> for Spanned<T> {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let spanned = serde_saphyr::Spanned::deserialize(deserializer)?;
        Ok(Self { line: spanned.referenced.line(), value: spanned.value })
    }
}

const LARGEST_FILE_MB: u64 = 8;
const DEEPEST_NESTING: usize = 32;

pub struct Document {
    /// As the user gave it, for messages.
    path: PathBuf,
    /// Absolute. The paths that the file names start here.
    pub folder: PathBuf,
    text: String,
}

impl Document {
    pub fn read(path: &Path) -> Result<Self, ConfigError> {
        let text = with_line_feeds(&read_text(path)?);
        let parent = path.parent().filter(|parent| !parent.as_os_str().is_empty());
        let folder = parent.unwrap_or(Path::new(".")).canonicalize().cannot("find", path)?;
        Ok(Self { path: path.to_owned(), folder, text })
    }

    /// A file that is not on disk, and so can name no path.
    pub fn from_bytes(name: &Path, bytes: &[u8]) -> Result<Self, ConfigError> {
        let text = with_line_feeds(&decode(name, bytes)?);
        Ok(Self { path: name.to_owned(), folder: PathBuf::new(), text })
    }

    pub fn absolute_path(&self) -> PathBuf {
        self.folder.join(self.path.file_name().unwrap_or_default())
    }

    pub fn lines(&self) -> impl Iterator<Item = &str> {
        self.text.lines()
    }

    pub fn parse<T: DeserializeOwned>(&self) -> Result<T, ConfigError> {
        let options = serde_saphyr::options! {
            strict_booleans: true,
            with_snippet: false,
            // A lineup may well repeat one anchor a hundred times.
            budget: serde_saphyr::budget! { enforce_alias_anchor_ratio: false, max_depth: DEEPEST_NESTING },
        };
        serde_saphyr::from_str_with_options(&self.text, options).map_err(|error| {
            let line = error.location().map_or(0, |location| location.line());
            let lines: Vec<_> = self.lines().zip(0..line).map(|(text, _)| text).collect();
            self.error_on_line(line, advice::describe(error.without_snippet(), &lines))
        })
    }

    pub fn error(&self, problem: impl Into<String>) -> ConfigError {
        ConfigError::InFile { path: self.path.clone(), problem: problem.into() }
    }

    pub fn error_at<T>(&self, value: &Spanned<T>, problem: impl Into<String>) -> ConfigError {
        self.error_on_line(value.line, problem.into())
    }

    pub fn error_on_line(&self, line: u64, problem: String) -> ConfigError {
        let line = usize::try_from(line).unwrap_or(0);
        match line.checked_sub(1).and_then(|index| self.text.lines().nth(index)) {
            Some(excerpt) => {
                let problem = advice::paste_damage(excerpt).map_or(problem.clone(), |advice| {
                    format!("{}. {advice}", problem.trim_end_matches('.'))
                });
                let excerpt = text::shorten(excerpt, 160);
                ConfigError::AtLine { path: self.path.clone(), line, excerpt, problem }
            }
            None => self.error(problem),
        }
    }

    /// A path as this file writes it, made absolute.
    pub fn host_path(&self, written: &str) -> PathBuf {
        let path = self.folder.join(values::with_home(written));
        path.canonicalize().unwrap_or(path)
    }

    /// The path that `key` names, which must exist.
    pub fn existing_path(
        &self,
        key: &str,
        written: &Spanned<String>,
    ) -> Result<PathBuf, ConfigError> {
        let path = self.host_path(&written.value);
        if path.exists() && !written.value.is_empty() {
            return Ok(path);
        }
        let problem = format!(
            "`{key}` names `{}`, which does not exist. Paths are relative to {}.",
            written.value,
            self.folder.display()
        );
        Err(self.error_at(written, problem))
    }

    /// Refuses a word that is not one of `known`.
    pub fn expect_one_of<T>(
        &self,
        place: &Spanned<T>,
        (noun, word): (&str, &str),
        known: &[&str],
    ) -> Result<(), ConfigError> {
        if known.contains(&word) {
            return Ok(());
        }
        Err(self
            .error_at(place, format!("unknown {noun} `{word}`. {}", text::suggestion(word, known))))
    }
}

pub fn read_text(path: &Path) -> Result<String, ConfigError> {
    let mut bytes = Vec::new();
    let most = LARGEST_FILE_MB << 20;
    let read = File::open(path).and_then(|file| file.take(most + 1).read_to_end(&mut bytes));
    if read.cannot("read", path)? as u64 > most {
        let problem = format!(
            "this is larger than {LARGEST_FILE_MB} MB, the limit for a task, a lineup or a brief. \
             Check that it is the right file."
        );
        return Err(ConfigError::InFile { path: path.to_owned(), problem });
    }
    decode(path, &bytes)
}

fn with_line_feeds(text: &str) -> String {
    text.replace("\r\n", "\n").replace('\r', "\n")
}

fn decode(path: &Path, bytes: &[u8]) -> Result<String, ConfigError> {
    let bytes = text::without_byte_order_mark(bytes).into_owned();
    let problem = || "this is not UTF-8 text. Save the file as UTF-8.".to_owned();
    let text = String::from_utf8(bytes).ok().filter(|text| !text.contains('\0'));
    text.ok_or_else(|| ConfigError::InFile { path: path.to_owned(), problem: problem() })
}
