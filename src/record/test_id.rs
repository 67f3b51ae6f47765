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
    /// In a title, it stands for what is only known once the test runs.
    pub const COMPUTED: char = '…';

    pub fn new(id: impl Into<String>) -> Self {
        Self(id.into())
    }

    /// Free text, such as a JavaScript test's title, as one part of an id. It is put on one line,
    /// and a backslash keeps its `[` from opening a case and its `::` from ending the part.
    pub fn part(text: &str) -> String {
        let line = text.split_whitespace().collect::<Vec<_>>().join(" ");
        let mut part = line.replace('[', r"\[");
        while part.contains("::") {
            part = part.replace("::", r":\:");
        }
        // These would run into the `::` or the `[` that comes next.
        if part.ends_with([':', '\\']) {
            part.push(' ');
        }
        if part.is_empty() { "<anonymous>".to_owned() } else { part }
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
        let title = &title[..title.len() - self.case_length()];
        title.rsplit_once("::").map_or(title, |(_, name)| name)
    }

    /// The id of the test as it is written, which all of its parameter cases share.
    pub fn without_case(&self) -> Self {
        Self::new(&self.0[..self.0.len() - self.case_length()])
    }

    fn case_length(&self) -> usize {
        let title = self.title();
        let start = title.match_indices('[').find(|(at, _)| !title[..*at].ends_with('\\'));
        start.map_or(0, |(start, _)| title.len() - start)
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
    fn free_text_stays_one_part_with_no_case() {
        for text in ["a[0]", "[a] b", "std::vec", "a:::b", "note:", r"C:\", "a\n  b", ""] {
            let part = TestId::part(text);
            let id = TestId::new(format!("a.js::{part}::{part}"));
            let case = TestId::new(format!("{id}[1]"));
            assert_eq!((case.name(), &case.without_case()), (part.as_str(), &id), "{text}");
            assert_eq!(id.title().split("::").collect::<Vec<_>>(), [&part, &part]);
        }
        assert!(!TestId::new("a.js::a").covers(&TestId::new(r"a.js::a\[0]")));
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
