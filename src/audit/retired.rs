//! What the audited repository itself marks as deprecated, read on demand.

use std::{cell::OnceCell, cmp::Reverse, collections::BTreeMap, rc::Rc};

use super::Evidence;
use crate::change::BaseTree;
use crate::syntax::{Language, Source, text};

/// The most files that are read for one name.
const FILES_PER_NAME: usize = 64;
/// The most files that are read in all, which bounds the cost of a large patch.
const FILES_READ: usize = 400;
/// How many files may pass a name on before the one that defines it.
const REEXPORTS: usize = 2;

pub struct Retired<'a> {
    base: Option<&'a dyn BaseTree>,
    /// The base's paths, under each word by which an import may name them.
    index: OnceCell<BTreeMap<String, Vec<String>>>,
    texts: BTreeMap<String, Rc<str>>,
    sources: BTreeMap<String, Rc<Source>>,
}

/// Whether `name` is `whole` or something inside it.
pub fn is_within(name: &str, whole: &str) -> bool {
    name.strip_prefix(whole)
        .is_some_and(|rest| rest.is_empty() || rest.starts_with(['.', ':', '/', '#', '(']))
}

pub fn last_part(name: &str) -> &str {
    text::words(name).last().unwrap_or(name)
}

impl<'a> Retired<'a> {
    pub fn new(evidence: &Evidence<'a>) -> Self {
        Self {
            base: evidence.base,
            index: OnceCell::new(),
            texts: BTreeMap::new(),
            sources: BTreeMap::new(),
        }
    }

    /// The marked name that is this one or holds it, and its advice.
    pub fn find(&mut self, language: &dyn Language, name: &str) -> Option<(String, String)> {
        let mut name = name.to_owned();
        for _ in 0..=REEXPORTS {
            let mut origin = None;
            for path in self.candidates(language, &name) {
                let Some(source) = self.source(language, &path, &name) else { continue };
                if let Some(marked) = source.deprecated.iter().find(|it| is_within(&name, &it.name))
                {
                    return Some((marked.name.clone(), marked.advice.clone()));
                }
                if is_front(language, &path, &name) {
                    let mut imports =
                        source.uses.iter().filter(|it| it.is_import && it.name != name);
                    origin = origin.or(imports
                        .find(|it| last_part(&it.name) == last_part(&name))
                        .map(|it| it.name.clone()));
                }
            }
            name = origin?;
        }
        None
    }

    /// The files whose own name or folder is a part of the name, the closest first.
    fn candidates(&self, language: &dyn Language, name: &str) -> Vec<String> {
        let index = self.index.get_or_init(|| index(self.base));
        let parts: Vec<&str> = text::words(name).collect();
        let keys = parts.iter().copied().chain([""]);
        let mut paths: Vec<&String> =
            keys.filter_map(|it| index.get(it)).flatten().filter(|it| language.owns(it)).collect();
        paths.sort_unstable();
        paths.dedup();
        paths.sort_by_cached_key(|path| {
            let shared = text::words(path).filter(|it| parts.contains(it)).count();
            (Reverse(shared), text::words(path).count())
        });
        paths.into_iter().take(FILES_PER_NAME).cloned().collect()
    }

    /// Only a file that may mark the name, or pass it on, is worth parsing.
    fn source(&mut self, language: &dyn Language, path: &str, name: &str) -> Option<Rc<Source>> {
        if !self.texts.contains_key(path) && self.texts.len() < FILES_READ {
            let text = self.base?.read(path).and_then(|it| text::decode(&it)).unwrap_or_default();
            self.texts.insert(path.to_owned(), text.into());
        }
        let text = self.texts.get(path)?;
        let may_mark = text.contains("eprecat") || text.contains("RemovedIn");
        let is_named = || language.module_name(path).is_some_and(|it| text::mentions(name, it));
        let is_worth_it = if text::mentions(text, last_part(name)) {
            may_mark || is_front(language, path, name)
        } else {
            may_mark && is_named()
        };
        let read = || Rc::new(language.read(path, text, false));
        is_worth_it.then(|| Rc::clone(self.sources.entry(path.to_owned()).or_insert_with(read)))
    }
}

/// Whether the file is the module that the name is taken from.
fn is_front(language: &dyn Language, path: &str, name: &str) -> bool {
    let holder = text::words(name).collect::<Vec<_>>().into_iter().nth_back(1);
    let module = language.module_name(path);
    holder.is_some() && (module == holder || module == Some("lib"))
}

fn index(base: Option<&dyn BaseTree>) -> BTreeMap<String, Vec<String>> {
    let mut index: BTreeMap<String, Vec<String>> = BTreeMap::new();
    for path in base.map(BaseTree::paths).unwrap_or_default() {
        let Some(language) = crate::syntax::language_of(&path).filter(|it| !it.is_test_file(&path))
        else {
            continue;
        };
        let folder = path.rsplit('/').nth(1).filter(|_| language.imports_folders());
        let module = folder.or(language.module_name(&path)).map_or("", last_part);
        let stem = text::file_name(&path).split('.').next().unwrap_or_default();
        // What a package's root or a file at the top holds is named after the project.
        let is_root =
            !path.contains('/') || matches!(stem, "lib" | "index") && path.matches('/').count() < 4;
        for key in [Some(module), is_root.then_some("")].into_iter().flatten() {
            index.entry(key.to_owned()).or_default().push(path.clone());
        }
    }
    index
}
