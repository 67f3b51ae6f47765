//! A generated table of the deprecated names in a standard library.

use std::{collections::BTreeMap, ops::Bound, sync::OnceLock};

use super::{Deprecation, Version};

/// Rows of name, first version and advice, parted by tabs. They are read on first use.
pub struct Table {
    text: &'static str,
    /// What joins the parts of a name.
    separator: &'static str,
    entries: OnceLock<BTreeMap<&'static str, Deprecation>>,
}

impl Table {
    pub const fn new(text: &'static str, separator: &'static str) -> Self {
        Self { text, separator, entries: OnceLock::new() }
    }

    fn rows(&self) -> impl Iterator<Item = &'static str> {
        self.text.lines().filter(|line| !line.starts_with('#'))
    }

    pub fn names(&self) -> impl Iterator<Item = &'static str> {
        self.entries().keys().copied()
    }

    fn entries(&self) -> &BTreeMap<&'static str, Deprecation> {
        self.entries.get_or_init(|| self.rows().filter_map(parse).map(|it| (it.name, it)).collect())
    }

    /// The entry for exactly this name.
    pub fn get(&self, name: &str) -> Option<&Deprecation> {
        self.entries().get(name)
    }

    /// The entry for the name, or for the outermost module or type around it that has one.
    pub fn find(&self, name: &str) -> Option<&Deprecation> {
        let ends = name.match_indices(self.separator).map(|(end, _)| end).chain([name.len()]);
        ends.into_iter().find_map(|end| self.get(&name[..end]))
    }

    /// Whether the table has the type, its constructor or one of its members.
    pub fn has_any_within(&self, owner: &str) -> bool {
        let is_within = |start: &str| {
            let mut later = self
                .entries()
                .range::<str, _>((Bound::Included(start), Bound::Unbounded))
                .map_while(|(name, _)| name.strip_prefix(start));
            later.any(|rest| !rest.starts_with(char::is_alphanumeric))
        };
        is_within(owner) || is_within(&format!("new {owner}"))
    }

    /// Whether each row is well formed and has a name of its own.
    #[cfg(test)]
    pub fn loads_every_row(&self) -> bool {
        !self.entries().is_empty() && self.entries().len() == self.rows().count()
    }
}

/// The name of the overloads with so many parameters, as in `java.lang.String.getBytes(_, _)`.
pub fn overload(name: &str, arity: usize) -> String {
    format!("{name}({})", vec!["_"; arity].join(", "))
}

fn parse(row: &'static str) -> Option<Deprecation> {
    let (name, rest) = row.split_once('\t')?;
    let (since, advice) = rest.split_once('\t')?;
    Some(Deprecation { name, since: Version::parse(since)?, advice })
}
