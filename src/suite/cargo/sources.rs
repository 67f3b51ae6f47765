//! Finds the file and the title behind the name that a test binary gives a test.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

use crate::record::TestId;
use crate::sandbox::Enclosure;
use crate::syntax::inline::normal_path;
use crate::syntax::{self, Collection, Language};
use crate::{files, text};

/// The workspace, as a run has left it.
pub struct Tree<'a>(pub &'a Enclosure);

/// The source files of one target.
#[derive(Default)]
pub struct Crate {
    /// By their modules' paths. The root's is empty.
    modules: BTreeMap<String, File>,
}

pub struct File {
    pub path: String,
    /// Whether only a build with tests takes it in.
    pub is_test_code: bool,
    /// The titles of the tests that are written in it.
    pub titles: BTreeSet<String>,
    /// Those that a condition may leave out.
    pub conditional: BTreeSet<String>,
}

impl Tree<'_> {
    /// From the repository's root, for a path as a sandboxed process gave it.
    pub fn relative(&self, path: &Path) -> Option<String> {
        let root = &self.0.inside().workspace;
        let real_root = root.canonicalize().unwrap_or_else(|_| root.clone());
        let path = PathBuf::from(format!("/{}", normal_path(&path.to_string_lossy())));
        let rest = path.strip_prefix(root).or_else(|_| path.strip_prefix(real_root)).ok()?;
        Some(rest.to_string_lossy().into_owned())
    }

    fn read(&self, path: &str) -> Option<String> {
        let root = self.0.host().workspace.canonicalize().ok()?;
        let file = root.join(path).canonicalize().ok().filter(|file| file.starts_with(&root))?;
        Some(String::from_utf8_lossy(&files::read_untrusted(&file)?).into_owned())
    }

    /// rustc names files from the root of the Cargo workspace, which is the package or above it.
    pub fn locate(&self, package: &Path, files: &[String]) -> Vec<String> {
        let sources = || files.iter().filter(|file| Path::new(file).is_relative());
        let holds_all = |folder: &&Path| {
            let exists = |file: &String| {
                self.relative(&folder.join(file))
                    .is_none_or(|it| self.0.host().workspace.join(it).exists())
            };
            sources().all(exists)
        };
        let mut inside = package.ancestors().take_while(|folder| self.relative(folder).is_some());
        let folder = inside.find(holds_all).unwrap_or(package);
        files.iter().filter_map(|file| self.relative(&folder.join(file))).collect()
    }

    /// `compiled` settles which of a module's possible files it is. Empty, any that exists will do.
    pub fn read_crate(&self, root: &str, compiled: &[String]) -> Crate {
        let mut modules = BTreeMap::new();
        let language = syntax::language_of("lib.rs").and_then(Language::inline_tests);
        let declaration = text::pattern(r"\bmod\s+\S+\s*;");
        let mut pending = vec![(String::new(), vec![root.to_owned()], true, false)];
        while let Some((name, chain, owns_folder, is_test_code)) = pending.pop() {
            let path = &chain[chain.len() - 1];
            let text = self.read(path).unwrap_or_default();
            let language = language.filter(|_| declaration.is_match(&text));
            let declared =
                language.map(|it| it.modules(path, &text, owns_folder)).unwrap_or_default();
            let language = language.filter(|_| declared.iter().any(|it| it.is_test_code));
            let seams = language.map(|it| it.seams(&text)).unwrap_or_default();
            for module in declared {
                let is_it = |file: &&String| {
                    !chain.contains(file)
                        && if compiled.is_empty() {
                            self.read(file).is_some()
                        } else {
                            compiled.contains(file)
                        }
                };
                let Some(file) = module.files.iter().find(is_it) else { continue };
                let is_seam = module.names.iter().any(|name| seams.contains(name));
                pending.push((
                    format!("{name}{}::", module.names.join("::")),
                    [&chain[..], std::slice::from_ref(file)].concat(),
                    module.owns_folder,
                    is_test_code || module.is_test_code && !is_seam,
                ));
            }
            modules.insert(name, File::new(path, &text, is_test_code));
        }
        // A macro such as `automod::dir!` or `include!` takes in files that no `mod` line names.
        let is_unplaced = |file: &&String| modules.values().all(|known| known.path != **file);
        let unplaced: Vec<&String> = compiled.iter().filter(is_unplaced).collect();
        for path in unplaced.into_iter().filter(|path| syntax::language_of(path).is_some()) {
            let text = self.read(path).unwrap_or_default();
            modules.insert(format!("?{path}"), File::new(path, &text, false));
        }
        Crate { modules }
    }
}

impl Crate {
    pub fn files(&self) -> impl Iterator<Item = &File> {
        self.modules.values()
    }

    /// The tests that a macro such as rstest's makes of one function are its cases.
    pub fn id(&self, name: &str) -> TestId {
        let holding = self.modules.iter().filter(|(module, _)| name.starts_with(*module));
        let Some((module, file)) = holding.max_by_key(|(module, _)| module.len()) else {
            return TestId::new(format!("::{name}"));
        };
        let title = &name[module.len()..];
        let taken_in = || {
            let unplaced = self.modules.iter().filter(|(module, _)| module.starts_with('?'));
            let found = unplaced.filter_map(|(_, file)| {
                let module = format!("{}::", Path::new(&file.path).file_stem()?.display());
                let below = title.rsplit_once(&module).and_then(|(_, rest)| file.id(rest));
                let included =
                    || title.rmatch_indices("::").find_map(|(at, _)| file.id(&title[at + 2..]));
                below
                    .map(|id| (true, id))
                    .or_else(|| Some((false, file.id(title).or_else(included)?)))
            });
            found.max().map(|(_, id)| id)
        };
        file.id(title)
            .or_else(taken_in)
            .unwrap_or_else(|| TestId::new(format!("{}::{title}", file.path)))
    }
}

impl File {
    fn new(path: &str, text: &str, is_test_code: bool) -> Self {
        // Most files have no test, and are not worth a parse.
        let language = syntax::language_of(path).filter(|_| text.contains("test"));
        let tests = language.map(|it| it.read(path, text, it.is_test_module(path)).tests);
        let (mut titles, mut conditional) = (BTreeSet::new(), BTreeSet::new());
        for test in tests.into_iter().flatten() {
            let Collection::Titles(own) = test.collection else { continue };
            if !test.function.body.skips.is_empty() {
                conditional.extend(own.iter().cloned());
            }
            titles.extend(own);
        }
        Self { path: path.to_owned(), is_test_code, titles, conditional }
    }

    fn id(&self, title: &str) -> Option<TestId> {
        if self.titles.contains(title) {
            return Some(TestId::new(format!("{}::{title}", self.path)));
        }
        let mut ends = title.match_indices("::").map(|(at, _)| at);
        let end = ends.find(|&at| self.titles.contains(&title[..at]))?;
        Some(TestId::new(format!("{}::{}[{}]", self.path, &title[..end], &title[end + 2..])))
    }
}
