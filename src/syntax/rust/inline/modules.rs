//! Which files a file's `mod` lines name.

use super::plan::{is_for_tests, is_gated_inside, parse};
use crate::syntax::inline::{Module, normal_path};
use crate::syntax::rust::nodes;
use crate::syntax::tree::Node;

#[derive(Clone)]
struct Place {
    names: Vec<String>,
    /// Where a module with no `#[path]` lies.
    folder: String,
    /// What a `#[path]` is relative to.
    anchor: String,
    is_test_code: bool,
}

pub fn declared(path: &str, text: &str, owns_folder: bool) -> Vec<Module> {
    let (anchor, name) = path.rsplit_once('/').unwrap_or((".", path));
    let folder =
        if owns_folder || name == "mod.rs" { anchor } else { path.trim_end_matches(".rs") };
    let place = Place {
        names: Vec::new(),
        folder: folder.to_owned(),
        anchor: anchor.to_owned(),
        is_test_code: false,
    };
    let mut found = Vec::new();
    parse(text, |tree| gather(&tree.root, &place, &mut found));
    found
}

fn gather<'a>(list: &'a Node<'a>, around: &Place, found: &mut Vec<Module>) {
    let is_gated = around.is_test_code || is_gated_inside(list);
    for item in nodes::items(list) {
        let mut place = Place { is_test_code: is_gated || is_for_tests(&item), ..around.clone() };
        if item.node.kind != "mod_item" {
            found.extend(in_macro(item.node).into_iter().map(|name| place.module(name, &[])));
            continue;
        }
        let attributes = item.attributes.iter().filter(|it| matches!(it.path, "path" | "cfg_attr"));
        let paths: Vec<String> = attributes.filter_map(|it| it.string(Some("path"))).collect();
        let Some(body) = item.node.child("body") else {
            let mut module = place.module(item.name(), &paths);
            if item.attributes.iter().any(|it| it.path == "path") {
                module.files.truncate(paths.len());
            }
            found.push(module);
            continue;
        };
        place.names.push(item.name().to_owned());
        place.folder = match paths.first() {
            Some(path) => format!("{}/{path}", place.anchor),
            None => format!("{}/{}", place.folder, item.name().trim_start_matches("r#")),
        };
        place.anchor.clone_from(&place.folder);
        gather(body, &place, found);
    }
}

/// The modules that a macro such as `cfg_if!` declares.
fn in_macro<'a>(node: &'a Node<'a>) -> Vec<&'a str> {
    if !matches!(node.kind, "macro_invocation" | "expression_statement" | "foreign_mod_item") {
        return Vec::new();
    }
    let leaves = node.descendants().filter(|it| it.children.is_empty());
    let words: Vec<&str> = leaves.map(|it| it.text).collect();
    words.windows(3).filter(|it| it[0] == "mod" && it[2] == ";").map(|it| it[1]).collect()
}

impl Place {
    fn module(&self, name: &str, paths: &[String]) -> Module {
        let stem = format!("{}/{}", self.folder, name.trim_start_matches("r#"));
        let given = paths.iter().map(|path| format!("{}/{path}", self.anchor));
        let files = given.chain([format!("{stem}.rs"), format!("{stem}/mod.rs")]);
        Module {
            names: self.names.iter().cloned().chain([name.to_owned()]).collect(),
            files: files.map(|file| normal_path(&file)).collect(),
            owns_folder: !paths.is_empty(),
            is_test_code: self.is_test_code,
        }
    }
}
