//! The name of one test, the same for every runner.

use std::fmt;

use serde::{Deserialize, Serialize};

/// A file and a title path, as in `tests/test_cart.py::TestCart::test_total[empty]`.
///
/// An id with no title stands for the whole file, and one with no `[case]` for all of its cases.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(transparent)]
pub struct TestId(String);

impl TestId {
    pub fn new(id: impl Into<String>) -> Self {
        Self(id.into())
    }

    pub fn as_str(&self) -> &str {
        &self.0
    }

    /// The path from the repository's root.
    pub fn file(&self) -> &str {
        self.0.split_once("::").map_or(&self.0, |(file, _)| file)
    }

    /// Everything after the file; empty for a whole file.
    pub fn title(&self) -> &str {
        self.0.split_once("::").map_or("", |(_, title)| title)
    }

    /// The last part of the title, without its case: `test_total`.
    pub fn name(&self) -> &str {
        let title = self.title();
        let title = title.split_once('[').map_or(title, |(title, _)| title);
        title.rsplit_once("::").map_or(title, |(_, name)| name)
    }

    /// The id of the test as it is written, which all of its parameter cases share.
    pub fn without_case(&self) -> Self {
        let title = self.title();
        let case_length = title.find('[').map_or(0, |start| title.len() - start);
        Self::new(&self.0[..self.0.len() - case_length])
    }

    /// Whether `other` is this test, one of its cases, or a test in this class, file or folder.
    pub fn covers(&self, other: &Self) -> bool {
        other.0.strip_prefix(&self.0).is_some_and(|rest| {
            let is_path = self.title().is_empty();
            rest.is_empty()
                || rest.starts_with("::")
                || rest.starts_with(if is_path { '/' } else { '[' })
        })
    }
}

impl fmt::Display for TestId {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.pad(&self.0)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_case_may_hold_any_punctuation() {
        let id = TestId::new("a [1]/test_x.py::Cart::test_y[a::b [c]]");
        assert_eq!(id.file(), "a [1]/test_x.py");
        assert_eq!(id.name(), "test_y");
        assert_eq!(id.without_case().as_str(), "a [1]/test_x.py::Cart::test_y");
    }

    #[test]
    fn an_id_covers_what_is_inside_it_and_not_a_longer_name() {
        let case = TestId::new("tests/test_x.py::Cart::test_y[1]");
        for outer in
            ["tests", "tests/test_x.py", "tests/test_x.py::Cart", "tests/test_x.py::Cart::test_y"]
        {
            assert!(TestId::new(outer).covers(&case), "{outer}");
        }
        for other in ["test", "tests/test_x.py::Car", "tests/test_x.py::Cart::test_y[2]"] {
            assert!(!TestId::new(other).covers(&case), "{other}");
        }
    }
}
