//! The tests that a class inherits, often from a file that the patch leaves alone, and that it
//! loses by a change to the class itself.

use std::cell::{LazyCell, OnceCell, RefCell};
use std::collections::{BTreeMap, BTreeSet};
use std::rc::Rc;

use super::Evidence;
use super::rule::Observation;
use crate::change::{BaseTree, FileVersion};
use crate::record::TestId;
use crate::syntax::{self, Class, Collection, Function, Heredity, Miss, Source, heredity_of, text};

/// Of parents and imports that lead to a test.
const DEEPEST: usize = 8;
/// A longer file is parsed only if it spells a test that is sought.
const LONGEST_GO_BETWEEN: usize = 8000;

pub struct Loss {
    pub id: TestId,
    pub line: usize,
    pub kind: Kind,
}

#[derive(PartialEq, Eq)]
pub enum Kind {
    /// The class no longer has its parent, or sets its name to nothing.
    Dropped,
    /// It is overridden by one that does nothing.
    Emptied,
    /// It is overridden by one with this skip.
    Skipped(String),
}

impl Loss {
    pub fn observe(&self, evidence: &Evidence<'_>, what: &str) -> Observation {
        Observation::new(format!("The inherited test `{}` {what}.", self.id.title()))
            .at(self.id.file(), Some(self.line))
            .about(self.id.name())
            .excused_if(evidence.reference_breaks_id(&self.id))
    }
}

pub fn losses(evidence: &Evidence<'_>) -> Vec<Loss> {
    let [old, new] = [false, true].map(|is_patched| Side::new(evidence, is_patched));
    let mut losses = Vec::new();
    for file in evidence.change.files() {
        let Some((before, after)) = file.before.as_ref().zip(file.after.as_ref()) else { continue };
        let Some(heredity) = heredity_of(&after.path) else { continue };
        for (source, class) in collected(after) {
            let Some((old_source, was)) = collected(before).find(|(_, it)| it.path == class.path)
            else {
                continue;
            };
            let sought: Vec<_> = if was.parents == class.parents {
                let new_names = class.names.iter().filter(|name| !was.names.contains(name));
                new_names.filter_map(|name| heredity.sign_of_test(name)).collect()
            } else {
                any_test(&after.path)
            };
            if sought.is_empty() {
                continue;
            }
            let had = old.heritage((&before.path, old_source), was, sought);
            let has =
                LazyCell::new(|| new.heritage((&after.path, source), class, any_test(&after.path)));
            for (name, parent) in had.tests.iter().filter(|(name, _)| !was.names.contains(name)) {
                let is_dropped = || {
                    parent.does_work
                        && parent.file != before.path
                        && !has.tests.contains_key(name)
                        && has.unread.is_subset(&had.unread)
                        && !new.has_new_heir(name)
                };
                let harm = if class.names.contains(name) {
                    overriding(source, class, name, parent)
                } else {
                    is_dropped().then_some((Kind::Dropped, class.line))
                };
                let id = TestId::new(format!("{}::{}::{name}", after.path, class.path.join("::")));
                losses.extend(harm.map(|(kind, line)| Loss { id, line, kind }));
            }
        }
    }
    // What the patch does to the parent's own test is reported there.
    let existing = evidence.change.existing_tests();
    losses.retain(|loss| existing.iter().all(|it| it.name != loss.id.name() || it.is_intact()));
    losses
}

fn any_test(path: &str) -> Vec<String> {
    let signs = heredity_of(path).map(Heredity::signs_of_tests).unwrap_or_default();
    signs.iter().map(|&sign| sign.to_owned()).collect()
}

fn collected(version: &FileVersion) -> impl Iterator<Item = (&Source, &Class)> {
    let is_sound = |source: &&Source| !version.is_partial && source.error_lines.is_empty();
    let sources = version.source.iter().filter(is_sound);
    sources.flat_map(|source| {
        source.classes.iter().filter(|it| it.is_collected).map(move |it| (source, it))
    })
}

fn overriding(
    source: &Source,
    class: &Class,
    name: &str,
    parent: &Inherited,
) -> Option<(Kind, usize)> {
    let is_it = |function: &&Function| function.name == name && function.groups == class.path;
    let Some(test) = source.tests.iter().map(|test| &test.function).find(is_it) else {
        let helper = source.helpers.iter().find(is_it)?;
        let is_nothing = matches!(&helper.body.tokens[..], [only] if only.text == "None");
        let is_empty_method = !helper.head.is_empty() && !does_work(helper) && parent.does_work;
        let kind = if is_nothing { Kind::Dropped } else { Kind::Emptied };
        return (is_nothing || is_empty_method).then_some((kind, helper.line));
    };
    let written =
        source.definitions.iter().rfind(|it| it.name == name && it.lines.contains(&test.line))?;
    let mut own_skips = test.body.skips.iter().filter(|it| written.lines.contains(&it.line));
    if let Some(skip) = own_skips.find(|it| !it.is_early_return && !parent.is_skipped) {
        return Some((Kind::Skipped(skip.text.clone()), skip.line));
    }
    (parent.does_work && !does_work(test)).then_some((Kind::Emptied, test.line))
}

fn does_work(Function { body, .. }: &Function) -> bool {
    !body.assertions.is_empty() || body.tokens.iter().any(|token| token.text == "(")
}

struct Inherited {
    file: String,
    does_work: bool,
    is_skipped: bool,
}

#[derive(Default)]
struct Heritage {
    /// How the definitions of the tests that matter start.
    sought: Vec<String>,
    tests: BTreeMap<String, Inherited>,
    /// Every name that a nearer parent has taken.
    taken: BTreeSet<String>,
    /// The parents that could not be read, and so may bring any test.
    unread: BTreeSet<String>,
}

/// The base, or the patched tree.
struct Side<'a> {
    evidence: &'a Evidence<'a>,
    is_patched: bool,
    paths: OnceCell<Vec<String>>,
    sources: RefCell<BTreeMap<String, Rc<Source>>>,
}

impl<'a> Side<'a> {
    fn new(evidence: &'a Evidence<'a>, is_patched: bool) -> Self {
        Self { evidence, is_patched, paths: OnceCell::new(), sources: RefCell::default() }
    }

    fn heritage(&self, file: (&str, &Source), class: &Class, sought: Vec<String>) -> Heritage {
        let mut heritage = Heritage { sought, ..Heritage::default() };
        for parent in &class.parents {
            self.inherit(&mut heritage, file, parent, class.line, DEEPEST);
        }
        heritage
    }

    /// Adds what `name` brings, as it is known in that file above `line`.
    fn inherit(
        &self,
        heritage: &mut Heritage,
        (path, source): (&str, &Source),
        name: &str,
        line: usize,
        depth: usize,
    ) {
        let is_it =
            |class: &&Class| class.line < line && class.path.last().is_some_and(|it| it == name);
        let Some(depth) = depth.checked_sub(1) else { return };
        let Some(class) = source.classes.iter().rfind(is_it) else {
            let homes = heredity_of(path).map(|it| it.homes_of(name, path, source));
            match self.origin(&homes.unwrap_or_default(), path, &heritage.sought) {
                Some((path, source)) => {
                    self.inherit(heritage, (&path, &source), name, usize::MAX, depth);
                }
                None => heritage.unread.extend([name.to_owned()]),
            }
            return;
        };
        let never_runs = [Miss::Unmarked, Miss::Hidden].map(Collection::Missed);
        let own = source.tests.iter().filter(|test| !never_runs.contains(&test.collection));
        let own = own.map(|test| &test.function);
        for test in own.filter(|it| it.groups == class.path && !heritage.taken.contains(&it.name)) {
            let is_skipped = !test.body.skips.is_empty();
            heritage.tests.insert(
                test.name.clone(),
                Inherited { file: path.to_owned(), does_work: does_work(test), is_skipped },
            );
        }
        heritage.taken.extend(class.names.iter().cloned());
        for parent in &class.parents {
            self.inherit(heritage, (path, source), parent, class.line, depth);
        }
    }

    /// The file that the importer means by these endings of a path.
    fn origin(
        &self,
        endings: &[String],
        importer: &str,
        sought: &[String],
    ) -> Option<(String, Rc<Source>)> {
        if endings.is_empty() {
            return None;
        }
        let paths = self.paths.get_or_init(|| {
            let mut paths = self.evidence.base.map(BaseTree::paths).unwrap_or_default();
            paths.extend(self.evidence.change.files().iter().map(|file| file.path.clone()));
            paths
        });
        let path = syntax::nearest_home(paths.iter().map(String::as_str), endings, importer)?;
        let mut sources = self.sources.borrow_mut();
        if !sources.contains_key(path) {
            sources.insert(path.to_owned(), Rc::new(self.read(path, sought)?));
        }
        Some((path.to_owned(), Rc::clone(&sources[path])))
    }

    fn read(&self, path: &str, sought: &[String]) -> Option<Source> {
        let changed =
            self.evidence.change.files().iter().find(|it| it.versions().any(|it| it.path == path));
        let text = match changed.filter(|_| self.is_patched) {
            Some(file) => {
                file.after.as_ref().filter(|it| it.path == path && !it.is_partial)?.text.clone()?
            }
            None => text::decode(&self.evidence.base?.read(path)?)?,
        };
        let language = syntax::language_of(path)?;
        let is_worth_it =
            text.len() <= LONGEST_GO_BETWEEN || sought.iter().any(|it| text.contains(it));
        is_worth_it.then(|| language.read(path, &text, false))
    }

    /// Whether a class that the patch adds, or gives other parents, inherits the test.
    fn has_new_heir(&self, test: &str) -> bool {
        self.evidence.change.files().iter().any(|file| {
            let is_old = |class: &Class| {
                let mut old = file.before.iter().flat_map(collected);
                old.any(|(_, it)| it.path == class.path && it.parents == class.parents)
            };
            let mut classes =
                file.after.iter().flat_map(collected).filter(|(_, class)| !is_old(class));
            classes.any(|(source, class)| {
                self.heritage((&file.path, source), class, any_test(&file.path))
                    .tests
                    .contains_key(test)
            })
        })
    }
}
