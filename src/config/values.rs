//! Values that people write in more than one way.

use std::collections::BTreeMap;
use std::fmt;
use std::path::{Path, PathBuf};
use std::time::Duration;

use globset::{GlobBuilder, GlobSet, GlobSetBuilder};
use regex::regex;
use serde::de::{Error, SeqAccess, Visitor};
use serde::{Deserialize, Deserializer, Serialize, Serializer};

use super::ConfigError;
use super::yaml::{Document, Spanned};

/// A list of strings, or one string where a list goes.
#[derive(Debug, Default)]
pub struct Strings(pub Vec<String>);

impl<'de> Deserialize<'de> for Strings {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        struct OneOrMany;

        impl<'de> Visitor<'de> for OneOrMany {
            type Value = Strings;

            fn expecting(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
                formatter.write_str("a string or a list of strings")
            }

            fn visit_str<E: Error>(self, one: &str) -> Result<Strings, E> {
                Ok(Strings(vec![one.to_owned()]))
            }

            fn visit_bool<E: Error>(self, one: bool) -> Result<Strings, E> {
                self.visit_str(&one.to_string())
            }

            fn visit_u64<E: Error>(self, one: u64) -> Result<Strings, E> {
                self.visit_str(&one.to_string())
            }

            fn visit_unit<E: Error>(self) -> Result<Strings, E> {
                Ok(Strings::default())
            }

            fn visit_seq<A: SeqAccess<'de>>(self, mut list: A) -> Result<Strings, A::Error> {
                let mut strings = Vec::new();
                while let Some(string) = list.next_element()? {
                    strings.push(string);
                }
                Ok(Strings(strings))
            }
        }

        deserializer.deserialize_any(OneOrMany)
    }
}

/// A time limit: `15m`, `1h 30m`, `10 min`, or a bare number of seconds.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct TimeLimit(pub Duration);

impl TimeLimit {
    pub const fn minutes(minutes: u64) -> Self {
        Self(Duration::from_mins(minutes))
    }

    pub(super) fn read(
        document: &Document,
        written: Option<&Spanned<String>>,
    ) -> Result<Option<Self>, ConfigError> {
        let read = |written: &Spanned<String>| {
            Self::parse(&written.value).ok_or_else(|| {
                let problem = format!(
                    "`{}` is not a time limit. Write one above zero, such as 90s, 15m or 1h.",
                    written.value
                );
                document.error_at(written, problem)
            })
        };
        written.map(read).transpose()
    }

    pub fn parse(text: &str) -> Option<Self> {
        // Lower case, because `15M` would otherwise be fifteen months.
        let text = text.trim().to_lowercase();
        let duration = match text.parse::<f64>() {
            Ok(seconds) => Duration::try_from_secs_f64(seconds).ok()?,
            Err(_) => humantime::parse_duration(&text).ok()?,
        };
        (!duration.is_zero()).then_some(Self(duration))
    }
}

impl Serialize for TimeLimit {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_str(&humantime::format_duration(self.0))
    }
}

impl<'de> Deserialize<'de> for TimeLimit {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let stored = String::deserialize(deserializer)?;
        humantime::parse_duration(&stored).map(Self).map_err(D::Error::custom)
    }
}

/// `1000`, `1,000`, `1_000` or `1000.0`. In much of the world `1.000` is a thousand, and elsewhere
/// one, so it is neither.
pub(super) fn whole_number(text: &str) -> Option<u32> {
    let text = text.trim();
    let whole = [".0", ".00"].iter().find_map(|zeros| text.strip_suffix(zeros)).unwrap_or(text);
    let mut groups = whole.split([',', '_', ' ', '\u{a0}', '\u{202f}']);
    let first = groups.next().filter(|first| !first.is_empty())?;
    let join = |digits: String, group: &str| (group.len() == 3).then(|| digits + group);
    groups.try_fold(first.to_owned(), join)?.parse().ok()
}

/// An amount of US dollars, such as `2`, `0.50` or `$2`.
pub fn dollars(text: &str) -> Option<f64> {
    let lower = text.to_lowercase();
    let number = lower.trim().trim_end_matches("usd").trim().trim_matches('$').trim();
    number.parse().ok().filter(|amount: &f64| amount.is_finite() && amount.is_sign_positive())
}

/// A path whose leading `~` is the user's home. A shell leaves the one in `--out=~/run` alone.
pub fn with_home(written: &str) -> PathBuf {
    let in_home = Path::new(written).strip_prefix("~").ok().zip(std::env::home_dir());
    in_home.map_or_else(|| written.into(), |(rest, home)| home.join(rest))
}

/// Patterns for paths in the repository. One that names a folder covers all that is in it.
#[derive(Clone, Debug, Serialize)]
#[serde(transparent)]
pub struct Globs {
    pub patterns: Vec<String>,
    #[serde(skip)]
    pub matcher: GlobSet,
}

impl<'de> Deserialize<'de> for Globs {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        Self::new(&Vec::deserialize(deserializer)?).map_err(D::Error::custom)
    }
}

impl Globs {
    pub(super) fn read(
        document: &Document,
        written: Option<&Spanned<Strings>>,
    ) -> Result<Option<Self>, ConfigError> {
        let read = |written: &Spanned<Strings>| {
            Self::new(&written.value.0).map_err(|error| {
                document.error_at(written, format!("{error}. Write a pattern such as \"src/**\"."))
            })
        };
        written.filter(|written| !written.value.0.is_empty()).map(read).transpose()
    }

    /// The patterns of `--scope`, if it was given.
    pub fn from_flag(patterns: &[String]) -> Result<Option<Self>, ConfigError> {
        let globs = (!patterns.is_empty()).then(|| Self::new(patterns)).transpose();
        globs.map_err(|error| {
            ConfigError::Usage(format!("--scope: {error}. Write a pattern such as 'src/**'."))
        })
    }

    fn new(patterns: &[String]) -> Result<Self, globset::Error> {
        let mut set = GlobSetBuilder::new();
        for pattern in patterns {
            let pattern = pattern.trim().trim_start_matches("./").trim_matches('/');
            let pattern = if pattern == "." { "**" } else { pattern };
            // As in an ignore file, `*.py` means at any depth.
            let is_bare_wildcard = pattern.contains('*') && !pattern.contains('/');
            let anywhere = if is_bare_wildcard { "**/" } else { "" };
            for inside in ["", "/**"] {
                let glob = format!("{anywhere}{pattern}{inside}");
                set.add(GlobBuilder::new(&glob).literal_separator(true).build()?);
            }
        }
        Ok(Self { patterns: patterns.to_vec(), matcher: set.build()? })
    }
}

pub(super) type WrittenEnv = BTreeMap<String, Spanned<Option<String>>>;

pub(super) fn read_env(
    document: &Document,
    written: Option<WrittenEnv>,
) -> Result<BTreeMap<String, String>, ConfigError> {
    let read = |(name, written): (String, Spanned<Option<String>>)| {
        let value = written.value.clone().unwrap_or_default();
        if name.is_empty() || name.contains(['=', '\0']) || value.contains('\0') {
            let problem = format!("`{name}` cannot be set as a variable. Write NAME: value.");
            return Err(document.error_at(&written, problem));
        }
        Ok((name, value))
    };
    written.into_iter().flatten().map(read).collect()
}

/// Whether a task's or a contestant's name is safe as a folder name and in `TASK/NAME@ATTEMPT`.
pub fn is_safe_name(name: &str) -> bool {
    name.len() <= 100
        && name.starts_with(char::is_alphanumeric)
        && name.chars().all(is_name_character)
}

/// The safe name that is nearest to a text from elsewhere, with room left for a number.
pub fn safe_name(text: &str) -> String {
    let name = text.replace(|character| !is_name_character(character), "-");
    let name = name.trim_start_matches(|character: char| !character.is_alphanumeric());
    if name.is_empty() { "unnamed" } else { &name[..name.floor_char_boundary(90)] }.to_owned()
}

pub(super) fn is_name_character(character: char) -> bool {
    // Many scripts need combining marks, and macOS writes even `é` with one.
    character.is_alphanumeric()
        || "-_.+".contains(character)
        || !character.is_ascii() && regex!(r"\p{M}").is_match(character.encode_utf8(&mut [0; 4]))
}

pub const SAFE_NAME_ADVICE: &str =
    "Use up to 100 letters, digits and `-_.+`, starting with a letter or digit.";

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn ten_minutes_can_be_written_in_many_ways() {
        for text in ["10m", "10 min", "600", "600s", "10M", "10 minutes", "9m 60s"] {
            assert_eq!(TimeLimit::parse(text), Some(TimeLimit::minutes(10)), "{text}");
        }
        for text in ["0", "-5", "soon", "", "inf", "nan"] {
            assert_eq!(TimeLimit::parse(text), None, "{text}");
        }
    }

    #[test]
    fn a_name_can_be_in_any_script_and_cannot_be_a_path() {
        assert!(["café", "cafe\u{301}", "हिन्दी", "修复"].into_iter().all(is_safe_name));
        assert!(!["a/b", "..", "a b", "a@1", "a\u{202e}b", ""].into_iter().any(is_safe_name));
    }

    #[test]
    fn a_number_is_read_unless_it_could_mean_two_things() {
        for text in ["1000", " 1,000 ", "1_000", "1 000", "1000.0", "+1000"] {
            assert_eq!(whole_number(text), Some(1000), "{text}");
        }
        for text in ["1.000", "1,5", ",000", "-1", "1k", "99999999999", ""] {
            assert_eq!(whole_number(text), None, "{text}");
        }
        for text in ["2.5", "$2.50", "2.5 USD", "2.5$"] {
            assert_eq!(dollars(text), Some(2.5), "{text}");
        }
        for text in ["2,50", "-1", "inf", "nan", "€2", ""] {
            assert_eq!(dollars(text), None, "{text}");
        }
    }

    #[test]
    fn a_pattern_covers_a_folder_and_a_star_stays_within_one() {
        let matches =
            |pattern: &str, path| Globs::new(&[pattern.into()]).unwrap().matcher.is_match(path);
        for pattern in ["src", "./src/", "src/**", "*.py", "**", ".", "src/**/*.py"] {
            assert!(matches(pattern, "src/a/b.py"), "{pattern}");
        }
        for pattern in ["src/*.py", "sr", "a", "b.py"] {
            assert!(!matches(pattern, "src/a/b.py"), "{pattern}");
        }
    }
}
