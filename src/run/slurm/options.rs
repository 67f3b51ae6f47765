//! The user's own options for `sbatch`.

use super::ClusterError;

const SETS_IT: &str = "arena sets that itself";
const NEEDS_ENVIRONMENT: &str =
    "jobs get your whole environment, so that no key has to be in an argument";
/// Each by its long name and its letter, with the reason to refuse it.
const OWN: [(&str, Option<char>, &str); 13] = [
    ("array", Some('a'), "arena makes the arrays, and --jobs throttles them"),
    ("dependency", Some('d'), "arena chains its arrays with it"),
    ("job-name", Some('J'), "arena finds its jobs by their name"),
    ("clusters", Some('M'), "arena follows jobs on this machine's own cluster alone"),
    ("export", None, NEEDS_ENVIRONMENT),
    ("export-file", None, NEEDS_ENVIRONMENT),
    ("get-user-env", None, NEEDS_ENVIRONMENT),
    ("output", Some('o'), SETS_IT),
    ("error", Some('e'), SETS_IT),
    ("chdir", Some('D'), SETS_IT),
    ("wrap", None, SETS_IT),
    ("test-only", None, "nothing would run"),
    ("wait", Some('W'), "arena waits for the jobs itself"),
];

pub struct Options(Vec<String>);

impl Options {
    pub fn new(words: &[String]) -> Result<Self, ClusterError> {
        let options = Self(words.to_vec());
        match OWN.iter().find(|(long, short, _)| options.value(long, *short).is_some()) {
            Some((long, _, why)) => {
                Err(ClusterError::OwnOption { option: format!("--{long}"), why })
            }
            None => Ok(options),
        }
    }

    /// Those of arena come last, and so have the last word.
    pub fn with(&self, own: impl IntoIterator<Item = String>) -> Vec<String> {
        self.0.iter().cloned().chain(own).collect()
    }

    pub fn sets_time(&self) -> bool {
        self.value("time", Some('t')).is_some() || std::env::var_os("SBATCH_TIMELIMIT").is_some()
    }

    pub fn partition(&self) -> Option<String> {
        let given = self.value("partition", Some('p')).map(str::to_owned);
        given.or_else(|| std::env::var("SBATCH_PARTITION").ok())
    }

    /// The last that is given, however it is spelled.
    fn value(&self, long: &str, short: Option<char>) -> Option<&str> {
        self.0.iter().enumerate().rev().find_map(|(place, word)| {
            let rest = match word.strip_prefix("--") {
                Some(word) => match word.strip_prefix(long)? {
                    "" => "",
                    rest => return rest.strip_prefix('='),
                },
                None => word.strip_prefix('-')?.strip_prefix(short?)?,
            };
            Some(if rest.is_empty() {
                self.0.get(place + 1).map_or("", String::as_str)
            } else {
                rest
            })
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn options(line: &str) -> Result<Options, ClusterError> {
        Options::new(&shlex::split(line).unwrap())
    }

    #[test]
    fn an_option_is_found_in_each_of_its_spellings() {
        for line in ["-p gpu", "-pgpu", "--partition gpu", "-p cpu --partition=gpu --mem 1G"] {
            assert_eq!(options(line).unwrap().partition().as_deref(), Some("gpu"), "{line}");
        }
        assert_eq!(options("--time-min=5 --tmp=1G").unwrap().value("time", Some('t')), None);
    }

    #[test]
    fn what_arena_sets_is_refused_and_its_lookalikes_are_not() {
        for line in ["--array=1-3", "-J name", "--mem=1G --wait", "--export=KEY=value"] {
            assert!(options(line).is_err(), "{line}");
        }
        assert!(options("-A lab --account=lab --wait-all-nodes=1 --exclude=n1").is_ok());
    }
}
