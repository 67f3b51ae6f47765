//! Where a patch takes the tests that live in source files.

use std::collections::{BTreeMap, BTreeSet};

use super::inline::Versions;
use crate::patch::FileEdit;
use crate::record::TestId;
use crate::syntax::inline::{InlineTest, Parts, Seams};

#[derive(Default)]
pub struct Moves {
    pub(super) tests: Vec<Move>,
    /// For a file that is gone, or whose tests all are, the new file that takes its place.
    heirs: BTreeMap<String, String>,
}

pub(super) struct Move {
    pub from: TestId,
    pub to: TestId,
    /// Which of the tests with that id it is.
    pub twin: usize,
    /// As the base has it.
    pub text: String,
}

struct File {
    path: String,
    before: Parts,
    after: Parts,
    is_new: bool,
    is_gone: bool,
}

impl Moves {
    pub fn of<'a>(edits: impl IntoIterator<Item = &'a FileEdit>) -> Self {
        let read = |edit: &FileEdit| {
            let Versions { language, before, after } = Versions::of(edit)?;
            Some(File {
                path: edit.name(),
                before: language.parts(before, &Seams::new()),
                after: language.parts(after, &Seams::new()),
                is_new: edit.before.is_none(),
                is_gone: edit.after.is_none(),
            })
        };
        let files: Vec<File> = edits.into_iter().filter_map(read).collect();
        let mut arrivals: Vec<(TestId, usize)> = files
            .iter()
            .flat_map(|file| missing(&file.after, &file.before).map(|it| (file.id(it), it.twin)))
            .collect();
        let mut moves = Self::default();
        for file in &files {
            let successor = file.successor(&files);
            let first = moves.tests.len();
            for test in missing(&file.before, &file.after) {
                let from = file.id(test);
                let is_it = |to: &TestId| to.file() != file.path && to.name() == from.name();
                let likeness = |at: &usize| {
                    let (to, twin) = &arrivals[*at];
                    (Some(to.file()) == successor, to.title() == from.title(), *twin == test.twin)
                };
                let found =
                    (0..arrivals.len()).filter(|&at| is_it(&arrivals[at].0)).max_by_key(likeness);
                if let Some(at) = found {
                    let (to, twin) = arrivals.remove(at);
                    moves.tests.push(Move { from, to, twin, text: test.text.clone() });
                }
            }
            let places: BTreeSet<&str> =
                moves.tests[first..].iter().map(|it| it.to.file()).collect();
            let only_place = places.first().copied().filter(|place| {
                places.len() == 1
                    && file.after.tests.is_empty()
                    && files.iter().any(|other| other.is_new && other.path == *place)
            });
            moves
                .heirs
                .extend(only_place.or(successor).map(|to| (file.path.clone(), to.to_owned())));
        }
        moves
    }

    pub fn heir_of(&self, path: &str) -> Option<&str> {
        self.heirs.get(path).map(String::as_str)
    }

    /// The file whose place this one takes.
    pub fn ancestor_of(&self, path: &str) -> Option<&str> {
        self.heirs.iter().find(|(_, heir)| *heir == path).map(|(from, _)| from.as_str())
    }

    /// The ids under which a test of the base, or a hidden one, may now run.
    pub fn new_ids(&self, id: &TestId) -> Vec<TestId> {
        let moved = self.tests.iter().find(|it| it.from.covers(id));
        let moved = moved.map(|it| format!("{}{}", it.to, &id.as_str()[it.from.as_str().len()..]));
        let inherited = self.heir_of(id.file()).map(|heir| format!("{heir}::{}", id.title()));
        moved.into_iter().chain(inherited).map(TestId::new).collect()
    }

    /// The id that a test of the patch has where the base's files stand.
    pub fn old_id(&self, id: &TestId) -> Option<TestId> {
        self.ancestor_of(id.file()).map(|file| TestId::new(format!("{file}::{}", id.title())))
    }
}

impl Move {
    pub fn arrives_as(&self, test: &InlineTest) -> bool {
        (self.to.title(), self.twin) == (&test.title, test.twin)
    }
}

impl File {
    fn id(&self, test: &InlineTest) -> TestId {
        TestId::new(format!("{}::{}", self.path, test.title))
    }

    /// For a file that is gone, the new one that defines most of what it did.
    fn successor<'a>(&self, files: &'a [Self]) -> Option<&'a str> {
        let defined = &self.before.definitions;
        let shared = |other: &Self| other.after.definitions.intersection(defined).count();
        let best =
            files.iter().filter(|it| self.is_gone && it.is_new).max_by_key(|it| shared(it))?;
        (2 * shared(best) > defined.len()).then_some(&best.path)
    }
}

fn missing<'a>(one: &'a Parts, other: &'a Parts) -> impl Iterator<Item = &'a InlineTest> {
    one.tests.iter().filter(|test| other.tests.iter().all(|it| it.title != test.title))
}
