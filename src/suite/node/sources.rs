//! The tests as the tree's files write them, which is what ids follow.
//!
//! A runner reports `adds 1 and 2` where the file says `adds ${a} and ${b}`. Its id is then
//! `adds … and …[adds 1 and 2]`: a case of the test that a diff shows.

use std::collections::BTreeMap;
use std::path::{Component, Path, PathBuf};

use crate::record::TestId;
use crate::{files, syntax};

/// Where compilers put their output.
const BUILD_FOLDERS: &[&str] =
    &["dist", "build", "out", "lib", "compiled", ".test-dist", "dist-test"];
const TYPESCRIPT: &[&str] = &["ts", "tsx", "mts", "cts"];

pub struct Sources<'a> {
    pub workspace: &'a Path,
    origins: BTreeMap<String, String>,
    written: BTreeMap<String, Written>,
}

/// The tests of one file.
pub struct Written {
    pub file: String,
    /// The parts of each one's title, in the file's order.
    pub tests: Vec<Vec<String>>,
}

impl<'a> Sources<'a> {
    pub fn new(workspace: &'a Path) -> Self {
        Self { workspace, origins: BTreeMap::new(), written: BTreeMap::new() }
    }

    /// Unset for a path that leads out of the workspace, as a forged report's may.
    pub fn text(&self, file: &str) -> Option<String> {
        let path = self.workspace.join(file).canonicalize().ok()?;
        let bytes = path
            .starts_with(self.workspace.canonicalize().ok()?)
            .then(|| files::read_untrusted(&path))??;
        Some(String::from_utf8_lossy(&bytes).into_owned())
    }

    /// The file that this one was compiled from, or else itself.
    pub fn origin(&mut self, file: &str) -> String {
        if !self.origins.contains_key(file) {
            let origin = self.mapped_origin(file).or_else(|| self.likely_origin(file));
            self.origins.insert(file.to_owned(), origin.unwrap_or_else(|| file.to_owned()));
        }
        self.origins[file].clone()
    }

    fn mapped_origin(&self, file: &str) -> Option<String> {
        let map: serde_json::Value =
            serde_json::from_str(&self.text(&format!("{file}.map"))?).ok()?;
        let [source] = map["sources"].as_array()?.as_slice() else { return None };
        let mut origin = PathBuf::new();
        for part in Path::new(file).with_file_name(source.as_str()?).components() {
            match part {
                Component::ParentDir => origin.pop().then_some(())?,
                Component::CurDir => {}
                _ => origin.push(part),
            }
        }
        origin.to_str().map(str::to_owned).filter(|origin| self.text(origin).is_some())
    }

    fn likely_origin(&self, file: &str) -> Option<String> {
        let stem = [".js", ".mjs", ".cjs"].iter().find_map(|ending| file.strip_suffix(ending))?;
        let parts: Vec<&str> = stem.split('/').collect();
        let built = parts.iter().position(|part| BUILD_FOLDERS.contains(part))?;
        let roots: [&[&str]; 3] = [&[], &["src"], &["test"]];
        let stems =
            roots.map(|root| [&parts[..built], root, &parts[built + 1..]].concat().join("/"));
        let mut paths =
            stems.iter().flat_map(|stem| TYPESCRIPT.iter().map(move |it| format!("{stem}.{it}")));
        paths.find(|path| self.workspace.join(path).is_file())
    }

    pub fn written_in(&mut self, file: &str) -> &Written {
        if !self.written.contains_key(file) {
            let text = self.text(file).unwrap_or_default();
            self.written.insert(file.to_owned(), Written::new(file, &text));
        }
        &self.written[file]
    }
}

impl Written {
    pub fn new(file: &str, text: &str) -> Self {
        let source = syntax::language_of(file).map(|language| language.read(file, text, true));
        let ids = source.iter().flat_map(|it| &it.tests).flat_map(|it| it.collection.ids(file));
        let tests = ids.map(|id| id.title().split("::").map(str::to_owned).collect()).collect();
        Self { file: file.to_owned(), tests }
    }

    /// Whether a test is written with these titles, and no others around it.
    pub fn has(&self, titles: &[String]) -> bool {
        let is_same = |test: &[String]| test.len() == titles.len() && begins_with(test, titles);
        self.tests.iter().any(|test| is_same(test))
    }

    /// The tests that are written inside the suite or the test with these titles.
    pub fn below<'a>(&'a self, titles: &'a [String]) -> impl Iterator<Item = TestId> + 'a {
        let is_below = |test: &&Vec<String>| test.len() > titles.len() && begins_with(test, titles);
        self.tests.iter().filter(is_below).map(|test| self.id_of(test))
    }

    pub fn id(&self, titles: &[String]) -> TestId {
        let closeness = |test: &&Vec<String>| {
            let literal =
                test.iter().flat_map(|it| it.chars()).filter(|it| *it != TestId::COMPUTED);
            (test.len(), literal.count())
        };
        let exact = self.tests.iter().find(|test| *test == titles);
        let nearest =
            || self.tests.iter().filter(|it| may_run_as(it, titles)).max_by_key(closeness);
        let Some(test) = exact.or_else(nearest) else { return self.id_of(titles) };
        let case: Vec<&str> =
            titles.iter().filter(|title| !test.contains(title)).map(String::as_str).collect();
        let id = self.id_of(test);
        if case.is_empty() { id } else { TestId::new(format!("{id}[{}]", case.join(" > "))) }
    }

    fn id_of(&self, parts: &[String]) -> TestId {
        TestId::new(format!("{}::{}", self.file, parts.join("::")))
    }
}

fn begins_with(written: &[String], titles: &[String]) -> bool {
    written.iter().zip(titles).all(|(part, title)| fits(part, title))
}

/// A function that declares tests may be called inside suites that it knows nothing of.
fn may_run_as(written: &[String], titles: &[String]) -> bool {
    let Some(((name, groups), (title, around))) = written.split_last().zip(titles.split_last())
    else {
        return false;
    };
    let mut around = around.iter();
    fits(name, title) && groups.iter().all(|group| around.any(|title| fits(group, title)))
}

/// Whether the written title can come out as this one. A value may be empty or end in a blank, so
/// the spaces beside it do not count.
pub fn fits(written: &str, title: &str) -> bool {
    let Some((first, others)) = written.split_once(TestId::COMPUTED) else {
        return written == title;
    };
    let (middle, last) = others.rsplit_once(TestId::COMPUTED).unwrap_or(("", others));
    let inner = title.trim().strip_prefix(first.trim()).and_then(|it| it.strip_suffix(last.trim()));
    let mut pieces = middle.split(TestId::COMPUTED).map(str::trim);
    inner
        .and_then(|it| pieces.try_fold(it, |rest, piece| Some(rest.split_once(piece)?.1)))
        .is_some()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_reported_test_gets_the_id_of_the_test_that_is_written() {
        let text = "function shared() { it('works', run) }
            describe('sum', () => {
              it('adds 1 and 1', run)
              it.each(rows)('adds %i and %i', run)
              for (const name of names) it(name, run)
              it('reads a[0]', run)
            })
            describe.each(kinds)('a %s', () => { it('is empty', run); shared() })";
        let written = Written::new("a.test.js", text);
        let ids = [
            (["sum", "adds 1 and 1"], "sum::adds 1 and 1"),
            (["sum", "adds 2 and [3]"], r"sum::adds … and …[adds 2 and \[3]]"),
            (["sum", "anything"], "sum::…[anything]"),
            (["sum", "reads a[0]"], r"sum::reads a\[0]"),
            (["a set", "is empty"], "a …::is empty[a set]"),
            (["a set", "works"], "works[a set]"),
            (["elsewhere", "declared"], "elsewhere::declared"),
        ];
        for (titles, title) in ids {
            let id = written.id(&titles.map(TestId::part));
            assert_eq!(id.title(), title);
            let is_written =
                syntax::test_ids("a.test.js", text.as_bytes()).contains(&id.without_case());
            assert_eq!(is_written, titles[0] != "elsewhere", "{id}");
        }
    }

    #[test]
    fn a_compiled_test_belongs_to_its_source() {
        let root = tempfile::tempdir().unwrap();
        let write = |path: &str, text: &str| files::write(&root.path().join(path), text).unwrap();
        write("pkg/src/a.test.ts", "");
        write("checks/b.ts", "");
        write("gen/b.js.map", r#"{"sources": ["../checks/b.ts"]}"#);
        write("gen/c.js.map", r#"{"sources": ["../../c.ts"]}"#);
        let mut sources = Sources::new(root.path());
        let origins = ["pkg/dist/a.test.js", "gen/b.js", "gen/c.js"].map(|it| sources.origin(it));
        assert_eq!(origins, ["pkg/src/a.test.ts", "checks/b.ts", "gen/c.js"]);
    }
}
